# mypy: allow-untyped-decorators, no-warn-return-any
"""Plackett-Luce given a partial order: the chances of ranks and of pairs.

Items race with exponential times. The named ones are a Markov chain down their lattice, which the others do
not notice. As in `_luce_ranks`, a rank's chance is an integral over the log of time, taken in equal steps.
"""

import math
from array import array
from collections.abc import Sequence

import cython
from cython.cimports.libc.math import exp, expm1, log
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.pgpref._memory import Arena
from cython.cimports.pgpref.inference.engines.orders._downsets import DownsetReader

from pgpref import limits
from pgpref.inference.engines.orders._attempts import LuceWalk
from pgpref.inference.engines.orders._downsets import Downsets

_MOST_LEVELS = cython.declare(cython.int, 16)  # of halving the items


@cython.final
@cython.cclass
class LuceGiven(DownsetReader):  # type: ignore[misc]
    members: cython.int[::1]
    others: cython.int[::1]
    levels: cython.int[::1]  # how many items each node has taken
    jumps: cython.double[::1]  # the chance of each edge, from its node
    log_pools: cython.double[::1]  # the rate at which each node is left
    log_worths: cython.double[::1]
    nodes: cython.int
    named: cython.int
    size: cython.Py_ssize_t
    limit: cython.Py_ssize_t
    arrivals: cython.p_double  # for each other item, its worth times the present time
    totals: cython.p_double

    def __init__(self, downsets: Downsets, members: Sequence[int], worths: Sequence[float]) -> None:
        self.jumps, self.log_pools = LuceWalk(downsets, members, worths).chain()
        self.use(downsets)
        self.nodes, self.named, self.size = len(downsets.left), len(members), len(worths)
        self.members, self.log_worths = array("i", members), array("d", map(math.log, worths))
        self.others = array("i", [*sorted(set(range(len(worths))).difference(members)), 0])
        self.levels = array("i", [len(members) - left.bit_count() for left in downsets.left])

    def _times(self, limit: int) -> tuple[float, float, int]:
        """The first log of time, the step, and the number of steps."""
        start, step = -max(self.log_worths) - log(self.size) - 32, 0.7 / math.sqrt(limit + 12)
        end = log(45 + log(self.size) + 3 * self.named) - min(self.log_worths)
        return start, step, int((end - start) / step) + 2

    def rank_steps(self, limit: int) -> float:
        others = self.size * (20 + 0.3 * limit) * (1 + math.log2(self.size))
        return self._times(limit)[2] * (others + 25 * len(self.jumps) + self.named**2 * limit)

    def rank_chances(self, limit: cython.Py_ssize_t) -> list[list[float]]:
        self.limit = limit = min(max(limit, 1), self.size)
        memory, count = Arena(), self.size - self.named
        self.totals, self.arrivals = memory.doubles(self.size * limit), memory.doubles(self.size)
        occupied, done = memory.doubles(5 * self.nodes), memory.doubles((_MOST_LEVELS + 2) * limit)
        start: cython.double
        step: cython.double
        steps: cython.int
        start, step, steps = self._times(limit)
        flux = cython.declare(cython.double[64])
        occupied[0] = 1
        for number in range(steps):
            limits.checkpoint()
            log_time = start + number * step
            self._advance(occupied, log_time, -expm1(-step) if number else 1)
            for other in range(count):
                self.arrivals[other] = exp(min(self.log_worths[self.others[other]] + log_time, 6.55))
            # `done` holds the chance that so many items have finished: of the others, then of the named.
            memset(done, 0, 8 * limit)
            done[0] = 1
            self._include(done, 0, count)
            memset(flux, 0, 8 * self.named)
            for node in range(self.nodes - 1):
                level = self.levels[node]
                if level >= limit:
                    break
                leaving = occupied[node] and occupied[node] * exp(self.log_pools[node] + log_time)
                for edge in range(self.first_edge[node], self.first_edge[node + 1]):
                    flux[self.edge_item[edge]] += leaving * self.jumps[edge]
                for item in range(self.named if self.levels[node + 1] > level else 0):
                    row = self.totals + self.members[item] * limit + level
                    for ahead in range(limit - level if flux[item] else 0):
                        row[ahead] += flux[item] * done[ahead]
                    flux[item] = 0
            memset(done, 0, 8 * limit)
            for node in range(self.nodes):
                if self.levels[node] < limit:
                    done[self.levels[node]] += occupied[node]
            if count:
                self._each_without_itself(done, 0, count)
        return [
            [step * self.totals[item * limit + rank] for rank in range(limit)] for item in range(self.size)
        ]

    @cython.cfunc
    def _advance(self, occupied: cython.p_double, log_time: float, share: float) -> cython.int:
        """Run the chain through this last share of the time, as a Poisson mixture of its jumps.

        Rates only fall along the way, so a node whose rate has long been passed is empty for good.
        """
        nodes, most = self.nodes, 0.0
        rates, now, then = occupied + nodes, occupied + 2 * nodes, occupied + 3 * nodes
        for node in range(nodes - 1):
            rates[node] = exp(min(self.log_pools[node] + log_time, 20))
            if rates[node] > 60 + 4 * self.named:
                rates[node] = occupied[node] = 0
            most = max(most, rates[node])
        if not most:
            return 0
        for node in range(nodes - 1):
            rates[node] /= most
        memcpy(now, occupied, 8 * nodes)
        memset(occupied, 0, 8 * nodes)
        weight, jumps = exp(-most * share), 0
        while weight > 1e-18 or jumps < most * share:
            memset(then, 0, 8 * nodes)
            for node in range(nodes):
                occupied[node] += weight * now[node]
                moving = now[node] * rates[node]
                then[node] += now[node] - moving
                for edge in range(self.first_edge[node], self.first_edge[node + 1] if moving else 0):
                    then[self.edge_target[edge]] += moving * self.jumps[edge]
            now, then, jumps = then, now, jumps + 1
            weight *= most * share / jumps
        return 0

    @cython.cfunc
    def _include(self, done: cython.p_double, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        if (end - start) * self.limit > 100_000:
            limits.checkpoint()
        rank: cython.Py_ssize_t
        for other in range(start, end):
            arrival = self.arrivals[other]
            gone = arrival - arrival * arrival / 2 if arrival < 1e-8 else -expm1(-arrival)
            still = 1 - gone if arrival < 1 else exp(-arrival)
            for rank in range(self.limit - 1, 0, -1):
                value = done[rank] * still + done[rank - 1] * gone
                done[rank] = value if value > 1e-200 else 0
            done[0] *= still if done[0] > 1e-200 else 0
        return 0

    @cython.cfunc
    def _each_without_itself(
        self, done: cython.p_double, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.int:
        """`done` counts all but these items. Halving them needs no division, which would lose digits."""
        if end - start == 1:
            row, density = (
                self.totals + self.others[start] * self.limit,
                self.arrivals[start] * exp(-self.arrivals[start]),
            )
            for rank in range(self.limit):
                row[rank] += density * done[rank]
            return 0
        middle, copy = (start + end) // 2, done + self.limit
        memcpy(copy, done, 8 * self.limit)
        self._include(copy, middle, end)
        self._each_without_itself(copy, start, middle)
        self._include(done, start, middle)
        return self._each_without_itself(done, middle, end)

    def pair_steps(self) -> float:
        return self.size * (50.0 * self.size + self.nodes * (20.0 + 3 * self.named))

    def pair_chances(self) -> list[list[float]]:
        size, memory, count = self.size, Arena(), self.size - self.named
        table, reach = memory.doubles(size * size), memory.doubles(self.nodes)
        # Each other item races the chain. One more pass, with no rival, orders the named items.
        for number in range(count + 1):
            limits.checkpoint()
            other = self.others[number]
            for rival in range(number if number < count else 0):
                odds = exp(self.log_worths[other] - self.log_worths[self.others[rival]])
                table[other * size + self.others[rival]] = 1 / (1 + 1 / odds)
                table[self.others[rival] * size + other] = 1 / (1 + odds)
            memset(reach, 0, 8 * self.nodes)
            reach[0] = 1
            for node in range(self.nodes - 1):
                odds = exp(self.log_worths[other] - self.log_pools[node]) if number < count else 0
                for item in range(self.named if odds else 0):
                    if self.left[node] >> item & 1:
                        table[other * size + self.members[item]] += reach[node] / (1 + 1 / odds)
                for edge in range(self.first_edge[node], self.first_edge[node + 1]):
                    chance, target = reach[node] / (1 + odds) * self.jumps[edge], self.edge_target[edge]
                    reach[target] += chance
                    row = table + self.members[self.edge_item[edge]] * size
                    if number < count:
                        row[other] += chance
                    for item in range(0 if number < count else self.named):
                        row[self.members[item]] += chance * (self.left[target] >> item & 1)
        return [[table[better * size + worse] for worse in range(size)] for better in range(size)]
