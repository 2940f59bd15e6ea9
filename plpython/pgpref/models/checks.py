"""Checks of the items and numbers that models and ballots are made of."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.models.protocol import Items


def checked_items(items: Any, what: str = "ranking") -> Items:
    if not isinstance(items, list | tuple) or not items:
        raise BadValue(f"{what} must hold at least one item")
    limits.require_at_most(len(items), limits.MAX_ITEMS, "items")
    if set(map(type, items)) != {str}:
        raise BadValue(f"{what} must be a one-dimensional array of text, without NULL")
    if len(set(items)) != len(items):
        raise BadValue(f'{what} holds "{Counter(items).most_common(1)[0][0]}" more than once')
    return tuple(items)


def checked_numbers(values: Any, count: int, what: str, high: float = math.inf) -> tuple[float, ...]:
    """`count` finite numbers from 0 to `high`."""
    if not isinstance(values, list | tuple) or not set(map(type, values)) <= {float, int}:
        raise BadValue(f"{what} must be a one-dimensional array of numbers, without NULL")
    if len(values) != count:
        raise BadValue(f"{what} must have {count} elements, not {len(values)}")
    for value in values:
        if not 0 <= value <= high or value > 1e300:
            allowed = "finite and not negative" if high == math.inf else f"between 0 and {high:g}"
            raise BadValue(f"{what} must be {allowed}, not {value}")
    return tuple([value + 0.0 for value in values])


def wanted_items(items: Sequence[Any]) -> frozenset[str]:
    """As in a join, a NULL matches nothing."""
    if items and isinstance(items[0], list):
        raise BadValue("items must be a one-dimensional array")
    return frozenset(items) - {None}


def require_names(items: Iterable[str]) -> None:
    """For what is being built. Values that are already stored may hold an empty name."""
    if "" in items:
        raise BadValue(
            "an item's name must not be empty", hint="Leave blanks out, as with array_remove(items, '')."
        )


def checked_ascending(ascending: Any) -> bool:
    if type(ascending) is not bool:
        raise BadValue("ascending must be true or false")
    return ascending


def nearest_hint(name: str, items: Sequence[str], lister: str = "items") -> str:
    """A hint for a name that is not among the items."""
    from difflib import get_close_matches

    close = [item for item in items if item.strip().casefold() == name.strip().casefold()]
    # Matching takes quadratic time in a name's length, and cannot be cancelled.
    folded = {item.casefold(): item for item in items[:1000] if len(item) <= 50}
    close += [folded[match] for match in get_close_matches(name[:50].casefold(), folded, 1, 0.5)]
    return (f'Did you mean "{close[0]}"? ' if close else "") + f"pref.{lister}(model) lists them."
