"""The kinds of ranking model, as plain values, and the constructors that validate them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pgpref import limits
from pgpref.errors import BadValue

MAX_COMPONENTS = 1_000
# Probabilities typed to six decimals still pass; they are rescaled to sum to 1 where they are used.
SUM_TOLERANCE = 1e-6

Items = tuple[str, ...]


class Mallows(NamedTuple):
    items: Items
    phi: float


class GeneralizedMallows(NamedTuple):
    items: Items
    phis: tuple[float, ...]


class Rim(NamedTuple):
    """Row i holds the probabilities of the i + 1 slots that item i can take, best first."""

    items: Items
    insertion: tuple[tuple[float, ...], ...]


class PlackettLuce(NamedTuple):
    items: Items
    worths: tuple[float, ...]


class Mixture(NamedTuple):
    """`items` are in the order of the first component; every component ranks the same set."""

    items: Items
    components: tuple[Model, ...]
    weights: tuple[float, ...]


class Conditioned(NamedTuple):
    """`evidence` holds {"ballot": ...} and {"event": ..., "labels": ...} objects, as they are stored."""

    items: Items
    prior: Model
    evidence: tuple[Mapping[str, Any], ...]


Model = Mallows | GeneralizedMallows | Rim | PlackettLuce | Mixture | Conditioned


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


def mallows(items: Any, phi: Any) -> Mallows:
    if type(phi) not in (float, int) or not 0 <= phi <= 1:
        raise BadValue(f"phi must be between 0 and 1, not {phi}")
    return Mallows(checked_items(items), phi + 0.0)


def generalized_mallows(items: Any, phis: Any) -> GeneralizedMallows:
    return GeneralizedMallows(checked_items(items), checked_numbers(phis, len(items), "phis", 1))


def rim(items: Any, insertion: Any) -> Rim:
    """Rows may be padded with zeros to a square."""
    size = len(checked_items(items))
    if not isinstance(insertion, list | tuple) or len(insertion) != size:
        raise BadValue(f"insertion must be a {size} x {size} array, one row per item")
    rows = []
    for number, given in enumerate(insertion, 1):
        limits.checkpoint()
        what = f"row {number} of insertion"
        is_bare = isinstance(given, list | tuple) and len(given) == number
        row = checked_numbers(given, number if is_bare else size, what, 1)
        if any(row[number:]):
            raise BadValue(f"{what} must be 0 after its first {number} elements")
        if abs(math.fsum(row) - 1) > SUM_TOLERANCE:
            raise BadValue(f"{what} sums to {math.fsum(row):.9g}, not 1")
        rows.append(row[:number])
    return Rim(tuple(items), tuple(rows))


def plackett_luce(items: Any, worths: Any) -> PlackettLuce:
    model = PlackettLuce(checked_items(items, "items"), checked_numbers(worths, len(items), "worths"))
    if not all(model.worths):
        raise BadValue("worths must be above 0")
    return model


def mixture(components: Sequence[Model], weights: Any) -> Mixture:
    """Weights are relative: they are rescaled to sum to 1 where they are used."""
    limits.require_at_most(len(components), MAX_COMPONENTS, "components")
    shares = checked_numbers(weights, len(components), "weights")
    if not any(shares):
        raise BadValue("a mixture needs a component whose weight is above 0")
    items = components[0].items
    for component in components:
        if odd := set(component.items).symmetric_difference(items):
            raise BadValue(f'the components of a mixture must rank the same items; not all rank "{min(odd)}"')
    return Mixture(items, tuple(components), shares)
