# mypy: allow-untyped-decorators, no-warn-return-any, disable-error-code="valid-type"
"""Plackett-Luce as a race of exponential times. They have no memory, so a graph needs no integral."""

from collections.abc import Sequence
from itertools import accumulate

import cython
from cython.cimports.libc.math import INFINITY, exp, logl
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref._memory import Arena, Buffer
from cython.cimports.pgpref.inference.engines.axis._grids import AxisIntegral, Wide, Wides
from cython.cimports.pgpref.inference.engines.axis._worth_grid import WorthGrid
from cython.cimports.pgpref.inference.engines.shared._kernel import RowKernel
from cython.cimports.pgpref.inference.engines.shared._states import HOLDS, StateGraph
from cython.cimports.pgpref.models.reader._remainder import Remainder

from pgpref import costs, limits
from pgpref.errors import NotExact
from pgpref.inference.refusals import UnsuitedRow

Real = cython.fused_type(cython.double, cython.longdouble)


@cython.cclass
class _WorthKernel(RowKernel):  # type: ignore[misc]
    """Sums a row's worths into `rates`. With the items sorted by letter, `slots` has each one's, or -1."""

    size: cython.int
    letters: cython.int
    rate_count: cython.int
    slots: cython.p_int
    starts: cython.p_int
    cursors: cython.p_int
    rates: Wides
    tables: Arena

    def __init__(self, letter_sizes: Sequence[int], slots: Sequence[int]) -> None:
        self.size, self.letters, self.rate_count = len(slots), len(letter_sizes), max(slots) + 1
        self.tables = Arena()
        self.rates = cython.cast(Wides, self.tables.zeros(cython.sizeof(Wide) * self.rate_count))
        self.slots, self.cursors = self.tables.copy(slots), self.tables.ints(self.letters)
        self.starts = self.tables.copy([0, *accumulate(letter_sizes)])

    @cython.cfunc
    @cython.exceptval(check=False)
    def take_rates(self, law: Remainder, word: cython.p_const_int) -> cython.void:
        memcpy(self.cursors, self.starts, 4 * self.letters)
        for slot in range(self.rate_count):
            self.rates[slot] = 0
        for item in range(self.size):
            letter: cython.int = word[item]
            slot = self.slots[self.cursors[letter]]
            self.cursors[letter] += 1
            if slot >= 0:
                self.rates[slot] += law.entrants[item].number


@cython.cfunc
@cython.exceptval(check=False)
def _spread(rates: Wides, count: cython.int) -> Wide:
    """The largest rate over the least."""
    least, most = rates[0], rates[0]
    for slot in range(count):
        least, most = min(least, rates[slot]), max(most, rates[slot])
    return most / least


@cython.final
@cython.cclass
class RaceKernel(_WorthKernel):
    """A slot is a cohort of the graph."""

    graph: StateGraph
    values: Buffer

    def __init__(self, letter_sizes: Sequence[int], slots: Sequence[int], graph: StateGraph) -> None:
        _WorthKernel.__init__(self, letter_sizes, slots)
        self.name, self.graph, self.values = "subsets of the labelled items", graph, Buffer()
        self.seconds, self.memory = costs.RACE_JUMP * graph.jump_count, 44 * graph.vertex_count
        self.memory += 16 * graph.jump_count
        self.kept_bytes = 1e4 + self.memory

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def chance(self, law: Remainder, word: cython.p_const_int, negligible: float) -> float:
        self.take_rates(law, word)
        return self.race()

    def log_chance(self, worths_by_cohort: Sequence[Sequence[float]]) -> float:
        for cohort, worths in enumerate(worths_by_cohort):
            self.rates[cohort] = 0
            for worth in worths:
                self.rates[cohort] += cython.cast(cython.double, worth)
        return logl(self.race())

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def race(self) -> Wide:
        """Doubles are several times as quick, and serve unless the rates or the result near their range."""
        count = self.rate_count
        room = self.values.reserve(cython.sizeof(Wide) * (count + 2 * self.graph.vertex_count))
        if _spread(self.rates, count) < 1e50:
            chance = _race(self.graph, self.rates, count, cython.cast(cython.p_double, room))
            if chance > 1e-200:
                return chance
        return _race(self.graph, self.rates, count, cython.cast(Wides, room))


@cython.cfunc
@cython.exceptval(-1, check=True)
def _race(graph: StateGraph, worths: Wides, count: cython.int, room: cython.pointer[Real]) -> Wide:
    """Each cohort comes next with its share of the rates of all the items that are still to come."""
    rates, chances, rates_left = room, room + count, room + count + graph.vertex_count
    for cohort in range(count):
        rates[cohort] = worths[cohort] / worths[0]
    chances[0], rates_left[0] = 1, 0
    for v in range(1, graph.vertex_count):
        vertex = graph.vertices[v]
        jumps = graph.jumps + vertex.first
        rates_left[v] = rates[jumps.cohort] + rates_left[jumps.target]
        total: Real = 0
        for i in range(vertex.count):
            total += jumps[i].copies * rates[jumps[i].cohort] * chances[jumps[i].target]
        chances[v] = 1 if vertex.level == HOLDS else total / rates_left[v]
        if not v & 0xFFFF:
            limits.checkpoint()
    return min(chances[graph.vertex_count - 1], 1) if graph.vertex_count > 1 else 0


@cython.final
@cython.cclass
class IntegralKernel(_WorthKernel):
    """A slot is a row of the grid."""

    integral: AxisIntegral
    grid: WorthGrid
    agreement: float

    def __init__(
        self,
        letter_sizes: Sequence[int],
        slots: Sequence[int],
        name: str,
        cost: tuple[float, float],
        integral: AxisIntegral,
        grid: WorthGrid,
        agreement: float,
    ) -> None:
        _WorthKernel.__init__(self, letter_sizes, slots)
        self.name, self.integral, self.grid, self.agreement = name, integral, grid, agreement
        self.seconds, self.memory = cost
        self.kept_bytes = 1e4 + 2 * self.memory

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def chance(self, law: Remainder, word: cython.p_const_int, negligible: float) -> float:
        self.take_rates(law, word)
        for row in range(self.rate_count):
            self.grid.worths[row] = self.rates[row]
        # The work grows with the spread, which the plan's estimate did not foresee.
        if _spread(self.rates, self.rate_count) > 1e12 or not self.grid.lay_out():
            raise UnsuitedRow
        try:
            return exp(self.integral.settled(self.grid, self.agreement, -INFINITY))
        except NotExact:
            raise UnsuitedRow from None
