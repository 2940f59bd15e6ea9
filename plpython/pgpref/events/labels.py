"""The members of an event's labels, as users give them."""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

from pgpref import limits
from pgpref.errors import BadValue, UndefinedLabel
from pgpref.models import stored

T = TypeVar("T")

# Items are compared in their text form, so a number keeps the digits that it was written with.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_TEXT = {str}
_SCALARS = {str, bool, type(None)}


def read_labels(text: str) -> dict[str, list[str]]:
    labels = stored.decode(text, "labels", cls=lambda: _DECODER)
    limits.checkpoint()
    return checked_labels(labels)


def checked_labels(labels: Any) -> dict[str, list[str]]:
    """Labels from JSON whose numbers were read as text."""
    if not isinstance(labels, dict):
        raise BadValue("labels must be a JSON object", hint='Write it as {"label": ["item", "item"]}.')
    checked: dict[str, list[str]] = {}
    for name, members in labels.items():
        # As in a join, NULL matches nothing; jsonb_agg of no rows is NULL too.
        members = [] if members is None else members
        if not isinstance(members, list) or not (kinds := set(map(type, members))) <= _SCALARS:
            raise BadValue(f'label "{name}" must be an array of items')
        if kinds != _TEXT:
            members = [str(m).lower() if isinstance(m, bool) else m for m in members if m is not None]
        checked[name] = members
    return checked


def members_of(labels: Mapping[str, T], name: str) -> T:
    if name not in labels:
        known = ", ".join(sorted(labels)[:20]) or "none"
        raise UndefinedLabel(
            name,
            hint=f"Add it to labels (defined: {known}), or write '{name}' in single quotes if it is an item.",
        )
    return labels[name]
