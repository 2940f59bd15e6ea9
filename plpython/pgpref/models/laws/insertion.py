"""The law of every repeated insertion model, and what a ballot that covers all items does to it."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence

from pgpref import costs, limits
from pgpref.models.laws import _insertion
from pgpref.models.protocol import ChanceTable, Items, Law, Narrowed, Tiers, leaders_of
from pgpref.models.samplers._sampler import InsertionSampler
from pgpref.plans import CLOSED_FORM, Plan

SlotWeights = float | tuple[float, ...]
Window = tuple[int, int]


class Insertion(Law):
    """Weights and windows are as `_insertion.InsertionRows` takes them."""

    def __init__(
        self,
        items: Items,
        weights: tuple[SlotWeights, ...],
        windows: tuple[Window, ...] | None = None,
        phi: float | None = None,
    ) -> None:
        self.items, self.weights, self.windows, self.phi = items, weights, windows, phi

    def all_windows(self) -> tuple[Window, ...]:
        return self.windows or tuple([(0, slots) for slots in range(1, len(self.weights) + 1)])

    def sampler(self) -> InsertionSampler:
        return InsertionSampler(self.steps())

    def insertion(self) -> Insertion:
        return self

    def steps(self) -> _insertion.InsertionRows:
        return _insertion.InsertionRows(self.weights, self.windows)

    def within_tiers(self, tiers: Tiers) -> Narrowed | None:
        """Each item must be inserted among the earlier items of its own tier.

        Their slots are known whatever their order, so the result is an insertion model with narrower windows.
        """
        tier_of = {item: number for number, tier in enumerate(tiers) for item in tier}
        inserted: list[int] = []
        slots = {}
        for number, item in enumerate(self.items):
            place = bisect_right(inserted, tier_of[item])
            slots[number] = range(bisect_left(inserted, tier_of[item]), place + 1)
            inserted.insert(place, tier_of[item])
        (law, log_mass), leaders = within_slots(self, slots), leaders_of(tiers)
        return Narrowed(leaders, _without_leaders(law, leaders), log_mass) if law else None

    def rank_chances(self, limit: int) -> Plan[ChanceTable]:
        size = len(self.items)
        return Plan(
            CLOSED_FORM,
            size * size * (costs.INSERTED_SLOT + costs.INSERTED_RANK * limit),
            lambda: _insertion.marginals(self.steps(), limit, False),
        )

    def pair_chances(self) -> Plan[ChanceTable]:
        size, phi = len(self.items), self.phi
        if phi is None:
            return Plan(
                CLOSED_FORM,
                2 * costs.INSERTED_RANK * size**3,
                lambda: _insertion.marginals(self.steps(), size, True),
            )
        upsets = list(_insertion.upsets(size, phi))
        holds = [1 - upset for upset in upsets]
        return Plan(
            CLOSED_FORM,
            costs.COPIED_CELL * size * size,
            lambda: [upsets[n::-1] + holds[1 : size - n] for n in range(size)],
        )

    def expected_points(self, points: Sequence[float]) -> list[float]:
        return _insertion.expected_points(self.steps(), points)


def within_slots(law: Insertion, slots: Mapping[int, range]) -> tuple[Insertion | None, float]:
    """The law given that some items, by number, take one of these slots, and the log-probability of that."""
    weights, windows = list(law.weights), list(law.all_windows())
    log_mass = 0.0
    for number, allowed in slots.items():
        own, (old_start, old_width) = weights[number], windows[number]
        start, end = max(allowed.start, old_start), min(allowed.stop, old_start + old_width)
        if start >= end:
            return None, -math.inf
        if isinstance(own, float):
            skipped = old_start + old_width - end
            log_mass += skipped and (skipped * math.log(own) if own else -math.inf)
            log_mass += math.log(_geometric_sum(own, end - start) / _geometric_sum(own, old_width))
        else:
            limits.checkpoint()
            weights[number] = kept = own[start - old_start : end - old_start]
            log_mass += math.log(math.fsum(kept) / math.fsum(own)) if any(kept) else -math.inf
        windows[number] = start, end - start
    return (None if log_mass == -math.inf else Insertion(law.items, tuple(weights), tuple(windows))), log_mass


def _geometric_sum(phi: float, terms: int) -> float:
    if phi in (0, 1):
        return terms if phi else 1
    return math.expm1(terms * math.log(phi)) / (phi - 1)


def _without_leaders(law: Insertion, leaders: Items) -> Insertion:
    """The law of the other items, where the windows already put `leaders` on top."""
    gone = set(leaders)
    items: list[str] = []
    weights: list[SlotWeights] = []
    windows: list[Window] = []
    rows = zip(law.items, law.weights, law.all_windows(), strict=True)
    for number, (item, own, (start, width)) in enumerate(rows):
        if item not in gone:
            windows.append((start - (number - len(items)), width))
            items.append(item)
            weights.append(own)
    if any(width <= number for number, (_, width) in enumerate(windows)):
        return Insertion(tuple(items), tuple(weights), tuple(windows))
    is_mallows = weights and isinstance(weights[0], float) and weights.count(weights[0]) == len(weights)
    phi = weights[0] if is_mallows else None
    return Insertion(tuple(items), tuple(weights), phi=phi if isinstance(phi, float) else None)
