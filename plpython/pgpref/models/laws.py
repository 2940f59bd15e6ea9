"""The two forms to which every simple model reduces, and what a ballot that covers all items does to them."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from pgpref import limits
from pgpref.models._insertion import InsertionRows
from pgpref.models.rankings import GeneralizedMallows, Items, Mallows, PlackettLuce, Rim

Shape = float | tuple[float, ...]
Window = tuple[int, int]


class Insertion(NamedTuple):
    """A repeated insertion model, as `_insertion.InsertionRows` takes it. A Mallows model also has `phi`."""

    items: Items
    shapes: tuple[Shape, ...]
    windows: tuple[Window, ...] | None = None
    phi: float | None = None


Law = Insertion | PlackettLuce


def law_of(model: Mallows | GeneralizedMallows | Rim | PlackettLuce) -> Law:
    if isinstance(model, Mallows):
        return Insertion(model.items, (model.phi,) * len(model.items), phi=model.phi)
    return model if isinstance(model, PlackettLuce) else Insertion(model.items, model[1])


def kernel_form(law: Law) -> InsertionRows | tuple[float, ...]:
    return law.worths if isinstance(law, PlackettLuce) else InsertionRows(law.shapes, law.windows)


def within_tiers(law: Insertion, tier_of: Mapping[str, int]) -> tuple[Insertion | None, float]:
    """The law given that lower tiers rank higher, and the log-probability of that.

    Each item must be inserted among the earlier items of its own tier, whose slots are known whatever their
    order. So the result is again an insertion model, with narrower windows.
    """
    tiers: list[int] = []
    slots = {}
    for number, item in enumerate(law.items):
        place = bisect_right(tiers, tier_of[item])
        slots[number] = range(bisect_left(tiers, tier_of[item]), place + 1)
        tiers.insert(place, tier_of[item])
    return within_slots(law, slots)


def windows_of(law: Insertion) -> tuple[Window, ...]:
    return law.windows or tuple([(0, slots) for slots in range(1, len(law.shapes) + 1)])


def within_slots(law: Insertion, slots: Mapping[int, range]) -> tuple[Insertion | None, float]:
    """The law given that some items, by number, take one of these slots, and the log-probability of that."""
    shapes, windows = list(law.shapes), list(windows_of(law))
    log_mass = 0.0
    for number, allowed in slots.items():
        shape, (old_start, old_width) = shapes[number], windows[number]
        start, end = max(allowed.start, old_start), min(allowed.stop, old_start + old_width)
        if start >= end:
            return None, -math.inf
        if isinstance(shape, float):
            skipped = old_start + old_width - end
            log_mass += skipped and (skipped * math.log(shape) if shape else -math.inf)
            log_mass += math.log(_geometric_sum(shape, end - start) / _geometric_sum(shape, old_width))
        else:
            limits.checkpoint()
            shapes[number] = kept = shape[start - old_start : end - old_start]
            log_mass += math.log(math.fsum(kept) / math.fsum(shape)) if any(kept) else -math.inf
        windows[number] = start, end - start
    return (None if log_mass == -math.inf else Insertion(law.items, tuple(shapes), tuple(windows))), log_mass


def _geometric_sum(phi: float, terms: int) -> float:
    if phi in (0, 1):
        return terms if phi else 1
    return math.expm1(terms * math.log(phi)) / (phi - 1)


def without_leaders(law: Insertion, leaders: Items) -> Insertion:
    """The law of the other items, where the windows already put `leaders` on top."""
    gone = set(leaders)
    items: list[str] = []
    shapes: list[Shape] = []
    windows: list[Window] = []
    for number, (item, shape, (start, width)) in enumerate(zip(*law[:2], windows_of(law), strict=True)):
        if item not in gone:
            windows.append((start - (number - len(items)), width))
            items.append(item)
            shapes.append(shape)
    if any(width <= number for number, (_, width) in enumerate(windows)):
        return Insertion(tuple(items), tuple(shapes), tuple(windows))
    is_mallows = shapes and isinstance(shapes[0], float) and shapes.count(shapes[0]) == len(shapes)
    phi = shapes[0] if is_mallows else None
    return Insertion(tuple(items), tuple(shapes), phi=phi if isinstance(phi, float) else None)


def after_leaders(law: PlackettLuce, leaders: Items) -> tuple[PlackettLuce, float]:
    """The law of the other items, and the log-probability that `leaders` come first, in that order."""
    rest = dict(zip(law.items, law.worths, strict=True))
    worths = [rest.pop(item) for item in leaders][::-1]
    totals = list(accumulate(worths, initial=math.fsum(rest.values())))[1:]
    log_mass = math.fsum(
        [math.log(worth) - math.log(total) for worth, total in zip(worths, totals, strict=True)]
    )
    return PlackettLuce(tuple(rest), tuple(rest.values())), log_mass


def restricted(law: PlackettLuce, keep: Items) -> PlackettLuce:
    """Under Plackett-Luce, the order of some items does not depend on the others."""
    worth_of = dict(zip(law.items, law.worths, strict=True))
    return PlackettLuce(keep, tuple([worth_of[item] for item in keep]))
