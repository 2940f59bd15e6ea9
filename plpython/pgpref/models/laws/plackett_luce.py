"""Plackett-Luce: each rank goes to a remaining item in proportion to its worth."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from pgpref import costs, limits
from pgpref.errors import BadValue
from pgpref.models.checks import checked_items, checked_numbers
from pgpref.models.protocol import ChanceTable, Items, Law, Model, Narrowed, Tiers, leaders_of
from pgpref.models.samplers._sampler import RaceSampler
from pgpref.plans import CLOSED_FORM, Plan

if TYPE_CHECKING:
    from pgpref.scores._score_table import ScoreTable

# Past this, the sweep makes a table in half the time, though tiny chances lose their digits.
_MAX_RACED_CELLS = 40_000
_FEWEST_RACED_ITEMS = 8  # with fewer, the lattice is quick and has every digit


class PlackettLuce(Law, Model):
    worths: tuple[float, ...]
    cause = "the event labels too many items, or names too many ranks, for an exact answer"

    def __init__(self, items: Items, worths: tuple[float, ...]) -> None:
        self.items, self.worths = items, worths

    def to_json(self) -> dict[str, Any]:
        return {"kind": "plackett_luce", "items": self.items, "worths": self.worths}

    def sampler(self) -> RaceSampler:
        return RaceSampler(self.worths)

    def steps(self) -> tuple[float, ...]:
        return self.worths

    def restricted(self, keep: Items) -> PlackettLuce:
        worth_of = dict(zip(self.items, self.worths, strict=True))
        return PlackettLuce(keep, tuple([worth_of[item] for item in keep]))

    def within_tiers(self, tiers: Tiers) -> Narrowed:
        leaders, rest = leaders_of(tiers), dict(zip(self.items, self.worths, strict=True))
        worths = [rest.pop(item) for item in leaders][::-1]
        totals = list(accumulate(worths, initial=math.fsum(rest.values())))[1:]
        log_mass = math.fsum([*map(math.log, worths), *[-math.log(total) for total in totals]])
        return Narrowed(
            leaders, PlackettLuce(tuple(rest), tuple(rest.values())), log_mass, tiers[len(leaders) :]
        )

    def score_table(self) -> ScoreTable:
        from pgpref.scores._score_format import read_worths
        from pgpref.scores.sweep.exact import NEGLIGIBLE_TAIL

        return read_worths([*map(math.log, self.worths)], NEGLIGIBLE_TAIL)  # type: ignore[no-any-return]

    def rank_chances(self, limit: int) -> Plan[ChanceTable] | None:
        size, total = len(self.items), math.fsum(self.worths)
        if limit == 1:
            return Plan(CLOSED_FORM, 0, lambda: [[worth / total] for worth in self.worths])
        if size < _FEWEST_RACED_ITEMS or size * limit > _MAX_RACED_CELLS:
            return None
        from pgpref.models.laws._luce_ranks import rank_chances

        seconds = (
            costs.RACED_RANK * size * (170 + min(limit + 50, 20 * math.sqrt(size))) * math.sqrt(limit + 12)
        )
        return Plan(CLOSED_FORM, seconds, lambda: rank_chances(self.worths, limit))

    def pair_chances(self) -> Plan[ChanceTable]:
        size = len(self.items)
        return Plan(CLOSED_FORM, costs.CLOSED_PAIR * size * size, lambda: [*map(self._wins, range(size))])

    def _wins(self, number: int) -> list[float]:
        limits.checkpoint()
        worth = self.worths[number]
        row = [worth / (worth + other) for other in self.worths]
        row[number] = 0.0
        return row

    def expected_points(self, points: Sequence[float]) -> list[float] | None:
        from pgpref.models.laws._luce_points import expected_points

        return expected_points(self.worths, points)


def plackett_luce(items: Any, worths: Any) -> PlackettLuce:
    model = PlackettLuce(checked_items(items, "items"), checked_numbers(worths, len(items), "worths"))
    if not all(model.worths):
        raise BadValue("worths must be above 0")
    return model
