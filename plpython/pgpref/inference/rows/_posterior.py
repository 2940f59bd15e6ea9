# mypy: allow-untyped-decorators, no-warn-return-any, disable-error-code="attr-defined, union-attr"
"""A ballot's likelihood, each item's expected points, and a sampler, for a stored row given its ballots."""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, exp, log
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref._numbers import log_add
from cython.cimports.pgpref.inference.engines.orders._runs import MallowsGiven
from cython.cimports.pgpref.inference.rows._row import StoredRow
from cython.cimports.pgpref.models.laws._insertion import fill_upsets, step_back
from cython.cimports.pgpref.models.laws._luce_points import luce_points
from cython.cimports.pgpref.models.reader._remainder import leaves_order
from cython.cimports.pgpref.models.reader._stored_model import MALLOWS, PLACKETT_LUCE, RIM

from pgpref import costs, limits
from pgpref.caches import Shelf
from pgpref.inference.engines.orders._downsets import downsets_of
from pgpref.inference.engines.sampling._mixed import MixedSampler
from pgpref.inference.refusals import UnsuitedRow
from pgpref.models.laws._insertion import InsertionRows
from pgpref.models.samplers._sampler import InsertionSampler, RaceSampler

# Past these, the evidence deserves plans of its own.
_MOST_STEPS = cython.declare(cython.double, costs.PLAN_EVIDENCE / costs.RUN_STEP)
_MOST_PASSES = cython.declare(cython.int, 64)  # over its pairs

_known_points: Shelf[object, bytes] = Shelf()


def _by_planner(worths: list[float], points: list[float]) -> list[float]:
    from pgpref.inference.components import Component
    from pgpref.inference.methods.tables import expected_points
    from pgpref.models.laws.plackett_luce import PlackettLuce

    law = PlackettLuce(tuple(map(str, range(len(worths)))), tuple(worths))
    return expected_points(Component(law), points, INFINITY)


@cython.final
@cython.cclass
class PosteriorRow(StoredRow):  # type: ignore[misc]
    def __init__(self) -> None:
        self.given, self.scratch = MallowsGiven(), Buffer(True)
        self.samplers: dict[object, object] = {}

    def log_likelihood(self, text: str, ballot: str) -> float | None:
        model = self.model
        if not (model.read(text) and model.add_ballot(ballot)):
            return None
        self.points, self.named, weights = cython.NULL, 0, 0.0
        for part in range(model.part_count):
            weights += model.parts[part].weight
        try:
            return min(self.average(0) - log(weights), 0.0)
        except UnsuitedRow:
            return None

    def is_surely_possible(self, text: str) -> bool:
        """Whether the model's ballots name its items and agree, and no ranking has chance 0 before them."""
        model = self.model
        if model.read(text) and self._finds_ranking():
            for part in range(model.part_count):
                law = model.parts[part]
                if law.weight and (law.kind == PLACKETT_LUCE or (law.kind == MALLOWS and law.numbers[0])):
                    return True
        return False

    def _finds_ranking(self) -> cython.bint:
        """Push the worse item of each pair below the better, until none moves or one leaves its tier."""
        model = self.model
        depths = cython.cast(cython.p_longlong, self.scratch.reserve(8 * model.size))
        for item in range(model.size):
            depths[item] = cython.cast(cython.longlong, max(model.tiers[item], 0)) << 32
        for _ in range(_MOST_PASSES):
            has_moved: cython.bint = False
            for pair in range(model.pair_count):
                better, worse = model.pairs[2 * pair], model.pairs[2 * pair + 1]
                if depths[worse] <= depths[better]:
                    depths[worse], has_moved = depths[better] + 1, True
                    if 0 <= model.tiers[worse] < depths[worse] >> 32:
                        return False
            if not has_moved:
                return True
        return False

    def expected_points(self, points: cython.p_const_double) -> cython.p_double:
        """Of each item of the model that has been read, or NULL if it does not suit."""
        self.points, self.named = points, 0
        try:
            return self.means if self.average(self.model.size) > -INFINITY else cython.NULL
        except UnsuitedRow:
            return cython.NULL

    def top_chances(self, text: str, k: int) -> list[tuple[str, float]] | None:
        """Each item with its chance of being among the first k."""
        if not self.model.read(text):
            return None
        size, memory = self.model.size, Buffer()
        points = cython.cast(cython.p_double, memory.zeros(8 * size))
        for rank in range(min(k, size)):
            points[rank] = 1
        chances = self.expected_points(points)
        if not chances:
            return None
        return [
            (item, min(max(chances[n], 0.0), 1.0) if k < size else 1.0)
            for n, item in enumerate(self.model.items())
        ]

    def answer_part(self, part: cython.int, values: cython.p_double) -> float:
        model, law = self.model, self.law
        if leaves_order(model, law.kind):
            return self._given_order(part, values)
        if not self.points:
            return 0
        own = cython.cast(cython.p_double, self.scratch.reserve(16 * law.size))
        memcpy(own, self.points + model.leader_count, 8 * law.size)
        if law.kind == PLACKETT_LUCE:
            self._luce_points(own, own + law.size)
        else:
            self._insertion_points(own, own + law.size)
        for place in range(law.size):
            values[law.entrants[place].item] = own[place]
        for rank in range(model.leader_count):
            values[model.leaders[rank]] = self.points[rank]
        return 0

    def _given_order(self, part: cython.int, values: cython.p_double) -> float:
        """Under Mallows, by the engine of orders."""
        model, law = self.model, self.model.parts[part]
        if law.kind != MALLOWS or (model.covers and model.tier_count > 1):
            raise UnsuitedRow
        if not self.named:
            self._read_order()
        places = cython.declare(cython.int[64])
        for place in range(model.size):
            for at in range(self.named):
                if self.members[at] == law.order[place]:
                    places[at] = place
        size, nodes = model.size if self.points else -model.size, len(self.downsets.left)
        if self.given.pose(self.downsets, nodes, places, self.named, size, law.numbers[0]) > _MOST_STEPS:
            raise UnsuitedRow
        log_mass = min(self.given.log_mass(), 0)
        if self.points and log_mass > -INFINITY:
            found = self.given.per_item(self.points, 1, False)
            for place in range(model.size):
                values[law.order[place]] = found[place]
        return log_mass

    def _read_order(self) -> cython.int:
        """Number the items that the evidence orders, and find their lattice."""
        model = self.model
        betters = cython.declare(cython.ulonglong[64])
        one: cython.ulonglong = 1
        for item in range(0 if model.covers else model.size):
            if model.tiers[item] >= 0:
                if self.named == 64:
                    raise UnsuitedRow
                at = self.named
                while at and model.tiers[self.members[at - 1]] > model.tiers[item]:
                    self.members[at], at = self.members[at - 1], at - 1
                self.members[at], self.named = item, self.named + 1
        for at in range(self.named):
            is_tied = at and model.tiers[self.members[at]] == model.tiers[self.members[at - 1]]
            betters[at] = betters[at - 1] if is_tied else (one << at) - 1
        better: cython.int = 0
        for side in range(2 * model.pair_count):
            at = 0
            while at < self.named and self.members[at] != model.pairs[side]:
                at += 1
            if at == self.named:
                if at == 64:
                    raise UnsuitedRow
                self.members[at], betters[at], self.named = model.pairs[side], 0, at + 1
            if side & 1:
                betters[at] |= one << better
            better = at
        self.downsets = downsets_of(tuple([betters[at] for at in range(self.named)]))
        if self.downsets is None:
            raise UnsuitedRow
        return 0

    def _insertion_points(self, points: cython.p_double, scratch: cython.p_double) -> cython.int:
        law, size = self.law, self.law.size
        least, step = points[size - 1], points[max(size - 2, 0)] - points[size - 1]
        is_mallows: cython.bint = law.kind == MALLOWS
        is_even: cython.bint = True
        place: cython.int
        for place in range(size):
            is_mallows &= law.entrants[place].width == place + 1
            is_even &= points[place] == least + step * (size - 1 - place)
        phi = law.entrants[0].number
        if is_mallows and is_even:
            # Such points are a sum over pairs, whose chances depend only on their gaps.
            fill_upsets(scratch, size, phi, False)
            for place in range(1, size):
                scratch[place] += scratch[place - 1]  # how many of the next items overtake an item
            for place in range(size):
                points[place] += step * (scratch[place] - scratch[size - 1 - place])
            return 0
        # Rows often have the same phi.
        key = (phi, cython.cast(cython.p_char, points)[: 8 * size]) if is_mallows and size > 12 else None
        if key is not None and (known := _known_points.get(key)) is not None:
            memcpy(points, cython.cast(cython.p_char, cython.cast(bytes, known)), 8 * size)
            return 0
        for place in range(size - 1, -1, -1):
            if place > 100:
                limits.checkpoint()
            law.fill(place, scratch)
            step_back(place, scratch, points)
        if key is not None:
            _known_points.keep(key, cython.cast(cython.p_char, points)[: 8 * size], 16 * size)
        return 0

    def _luce_points(self, points: cython.p_double, worths: cython.p_double) -> cython.int:
        """Ballots that leave the same items have the same answer, whatever the order of their leaders."""
        size = self.law.size
        for place in range(size):
            worths[place] = self.law.entrants[place].number
        if size <= 5:
            return luce_points(worths, size, points)
        key = cython.cast(cython.p_char, worths)[: 8 * size] + cython.cast(cython.p_char, points)[: 8 * size]
        if (known := _known_points.get(key)) is not None:
            memcpy(points, cython.cast(cython.p_char, cython.cast(bytes, known)), 8 * size)
            return 0
        if not luce_points(worths, size, points):
            scores = _by_planner([worths[n] for n in range(size)], [points[n] for n in range(size)])
            for place in range(size):
                points[place] = scores[place]
        _known_points.keep(key, cython.cast(cython.p_char, points)[: 8 * size], 24 * size)
        return 0

    def sampler(self, text: str) -> Any:
        """Or None. Those of different models share their parts, so none may be shortened."""
        model, law = self.model, self.law
        if not model.read(text):
            return None
        leaders = [model.leaders[rank] for rank in range(model.leader_count)]
        logs, parts, numbers = [], [], []
        for part in range(model.part_count):
            kind = model.parts[part].kind
            if kind == RIM or leaves_order(model, kind):
                return None
            log_weight = log(model.parts[part].weight) + law.narrow(part)
            if log_weight == -INFINITY:
                continue
            own_numbers = tuple([law.entrants[n].number for n in range(law.size)])
            windows = None
            if kind != PLACKETT_LUCE and model.tier_count > model.leader_count + 1:
                windows = tuple([(law.entrants[n].start, law.entrants[n].width) for n in range(law.size)])
            key = kind, own_numbers, windows
            if (own := self.samplers.get(key)) is None:
                own = (
                    RaceSampler(own_numbers)
                    if kind == PLACKETT_LUCE
                    else InsertionSampler(InsertionRows(own_numbers, windows))
                )
                self.samplers[key] = own
            logs.append(log_weight)
            parts.append(own)
            numbers.append(leaders + [law.entrants[n].item for n in range(law.size)])
        if not parts:
            return None
        total = -INFINITY
        for log_weight in logs:
            total = log_add(total, log_weight)
        return MixedSampler([exp(each - total) for each in logs], parts, numbers)
