# mypy: allow-untyped-decorators, no-warn-return-any, disable-error-code="attr-defined, union-attr"
"""From the text of a model given ballots to its likelihood, scores or sampler, for tables of many rows.

Whatever it declines goes through `evidence.components_of`, which takes any model.
"""

from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, exp, log
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref._numbers import log_add
from cython.cimports.pgpref.inference.orders._runs import MallowsGiven
from cython.cimports.pgpref.models.laws._insertion import fill_upsets, step_back
from cython.cimports.pgpref.models.laws._luce_points import luce_points
from cython.cimports.pgpref.models.reader._remainder import Remainder, leaves_order
from cython.cimports.pgpref.models.reader._stored_model import MALLOWS, PLACKETT_LUCE, RIM, StoredModel

from pgpref import limits
from pgpref.caches import SizedCache
from pgpref.inference import component_tables
from pgpref.inference.evidence import Component
from pgpref.inference.orders.engine import downsets_of
from pgpref.inference.sampling._draws import MixedSampler
from pgpref.models.laws._insertion import InsertionRows
from pgpref.models.laws.plackett_luce import PlackettLuce
from pgpref.models.samplers._sampler import InsertionSampler, RaceSampler

_DECLINED = cython.declare(cython.double, 1)  # no logarithm of a probability
_MOST_STEPS = cython.declare(cython.double, 1e6)  # past which other methods deserve a look


@cython.final
@cython.cclass
class Posterior:
    def __init__(self) -> None:
        self.model = StoredModel()
        self.rest, self.given = Remainder(self.model), MallowsGiven()
        self.memory = Buffer(True)
        self.known_scores: object = SizedCache(32 << 20)
        self.samplers: dict[object, object] = {}

    def _read_order(self) -> cython.bint:
        """Number the items that the evidence orders, and find their lattice, if there is one to use."""
        model, self.named = self.model, 0
        if model.covers and model.tier_count > 1:
            return False
        betters = cython.declare(cython.ulonglong[64])
        one: cython.ulonglong = 1
        for item in range(0 if model.covers else model.size):
            if model.tiers[item] >= 0:
                if self.named == 64:
                    return False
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
                    return False
                self.members[at], betters[at], self.named = model.pairs[side], 0, at + 1
            if side & 1:
                betters[at] |= one << better
            better = at
        self.downsets = downsets_of(tuple([betters[at] for at in range(self.named)]))
        return self.downsets is not None

    def _weigh(self, part: cython.int, is_whole: cython.bint) -> float:
        """The evidence's log-probability under a part, which is left in `given` if `named`, else `rest`."""
        model, law = self.model, self.model.parts[part]
        if not leaves_order(model, law.kind):
            self.named = 0
            return min(self.rest.narrow(part), 0)
        if law.kind != MALLOWS or not (self.named or self._read_order()):
            return _DECLINED
        places = cython.declare(cython.int[64])
        for place in range(model.size):
            for at in range(self.named):
                if self.members[at] == law.order[place]:
                    places[at] = place
        size, nodes = model.size if is_whole else -model.size, len(self.downsets.left)
        if self.given.pose(self.downsets, nodes, places, self.named, size, law.numbers[0]) > _MOST_STEPS:
            return _DECLINED
        return min(self.given.log_mass(), 0)

    def log_likelihood(self, text: str, ballot: str) -> float | None:
        model = self.model
        if text.startswith('{"kind":"conditioned"') or not (model.read(text) and model.add_ballot(ballot)):
            return None
        self.named, total, weights = 0, -INFINITY, 0.0
        for part in range(model.part_count):
            limits.checkpoint()
            if (log_mass := self._weigh(part, False)) == _DECLINED:
                return None
            total = log_add(total, log(model.parts[part].weight) + log_mass)
            weights += model.parts[part].weight
        return min(total - log(weights), 0.0)

    def expected_points(self, points: cython.p_const_double) -> cython.p_double:
        """Of each item of the model that has been read, or NULL."""
        model, size, leaders = self.model, self.model.size, self.model.leader_count
        scores = cython.cast(cython.p_double, self.memory.zeros(24 * size))
        own, scratch = scores + size, scores + 2 * size
        self.named, total = 0, -INFINITY
        for part in range(model.part_count):
            if part or size > 100:
                limits.checkpoint()
            if (log_mass := self._weigh(part, True)) == _DECLINED:
                return cython.NULL
            log_weight = log(model.parts[part].weight) + log_mass
            if log_weight == -INFINITY:
                continue
            kept, share = 0.0, 1.0
            if total > -INFINITY:
                both = log_add(total, log_weight)
                kept, share, log_weight = exp(total - both), exp(log_weight - both), both
            total = log_weight
            if self.named:
                found, order = self.given.per_item(points, 1, False), model.parts[part].order
                for place in range(size):
                    scores[order[place]] = kept * scores[order[place]] + share * found[place]
                continue
            memcpy(own, points + leaders, 8 * self.rest.size)
            if self.rest.kind == PLACKETT_LUCE:
                self._luce_points(own, scratch)
            else:
                self._insertion_points(own, scratch)
            for place in range(self.rest.size):
                item = self.rest.entrants[place].item
                scores[item] = kept * scores[item] + share * own[place]
        for rank in range(leaders):
            scores[model.leaders[rank]] = points[rank]
        return scores if total > -INFINITY else cython.NULL

    def _insertion_points(self, points: cython.p_double, scratch: cython.p_double) -> cython.int:
        rest, size = self.rest, self.rest.size
        least, step = points[size - 1], points[max(size - 2, 0)] - points[size - 1]
        is_mallows: cython.bint = rest.kind == MALLOWS
        is_even: cython.bint = True
        place: cython.int
        for place in range(size):
            is_mallows &= rest.entrants[place].width == place + 1
            is_even &= points[place] == least + step * (size - 1 - place)
        phi = rest.entrants[0].number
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
        if key is not None and (known := self.known_scores.get(key)) is not None:
            memcpy(points, cython.cast(cython.p_char, cython.cast(bytes, known)), 8 * size)
            return 0
        for place in range(size - 1, -1, -1):
            if place > 100:
                limits.checkpoint()
            rest.fill(place, scratch)
            step_back(place, scratch, points)
        if key is not None:
            self.known_scores.keep(key, cython.cast(cython.p_char, points)[: 8 * size], 16 * size)
        return 0

    def _luce_points(self, points: cython.p_double, worths: cython.p_double) -> cython.int:
        """Ballots that leave the same items have the same answer, whatever the order of their leaders."""
        size = self.rest.size
        for place in range(size):
            worths[place] = self.rest.entrants[place].number
        if size <= 5:
            return luce_points(worths, size, points)
        key = cython.cast(cython.p_char, worths)[: 8 * size] + cython.cast(cython.p_char, points)[: 8 * size]
        if (known := self.known_scores.get(key)) is not None:
            memcpy(points, cython.cast(cython.p_char, cython.cast(bytes, known)), 8 * size)
            return 0
        if not luce_points(worths, size, points):
            law = PlackettLuce(tuple(map(str, range(size))), tuple([worths[n] for n in range(size)]))
            scores = component_tables.expected_points(
                Component(law), [points[n] for n in range(size)], INFINITY
            )
            for place in range(size):
                points[place] = scores[place]
        self.known_scores.keep(key, cython.cast(cython.p_char, points)[: 8 * size], 24 * size)
        return 0

    def sampler(self, text: str) -> Any:
        """Or None. Those of different models share their parts, so none may be shortened."""
        model, rest = self.model, self.rest
        if not model.read(text):
            return None
        leaders = [model.leaders[rank] for rank in range(model.leader_count)]
        logs, parts, numbers = [], [], []
        for part in range(model.part_count):
            kind = model.parts[part].kind
            if kind == RIM or leaves_order(model, kind):
                return None
            log_weight = log(model.parts[part].weight) + rest.narrow(part)
            if log_weight == -INFINITY:
                continue
            shapes = tuple([rest.entrants[n].number for n in range(rest.size)])
            windows = None
            if kind != PLACKETT_LUCE and model.tier_count > model.leader_count + 1:
                windows = tuple([(rest.entrants[n].start, rest.entrants[n].width) for n in range(rest.size)])
            key = kind, shapes, windows
            if (own := self.samplers.get(key)) is None:
                own = (
                    RaceSampler(shapes)
                    if kind == PLACKETT_LUCE
                    else InsertionSampler(InsertionRows(shapes, windows))
                )
                self.samplers[key] = own
            logs.append(log_weight)
            parts.append(own)
            numbers.append(leaders + [rest.entrants[n].item for n in range(rest.size)])
        if not parts:
            return None
        total = -INFINITY
        for log_weight in logs:
            total = log_add(total, log_weight)
        return MixedSampler([exp(each - total) for each in logs], parts, numbers)
