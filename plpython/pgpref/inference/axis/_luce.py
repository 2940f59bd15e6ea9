# mypy: allow-untyped-decorators, no-warn-return-any
"""One event under many Plackett-Luce models, with no Python object made for any. `luce` plans it."""

from collections.abc import Sequence
from itertools import accumulate

import cython
from cython.cimports.libc.math import INFINITY, exp
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref._memory import Arena
from cython.cimports.pgpref.inference.axis._grids import AxisIntegral, Wide, Wides
from cython.cimports.pgpref.inference.axis._states import StateGraph
from cython.cimports.pgpref.inference.axis._worth_grid import WorthGrid
from cython.cimports.pgpref.inference.rows._kernel import RowKernel
from cython.cimports.pgpref.models.reader._remainder import Remainder

from pgpref.errors import NotExact


@cython.final
@cython.cclass
class LuceKernel(RowKernel):  # type: ignore[misc]
    size: cython.int
    letters: cython.int
    graph: StateGraph | None
    integral: AxisIntegral
    grid: WorthGrid
    agreement: float
    cohorts: cython.int
    slots: cython.p_int
    starts: cython.p_int
    cursors: cython.p_int
    rates: Wides
    tables: Arena

    def __init__(
        self,
        counts: Sequence[int],
        slots: Sequence[int],
        seconds: float,
        memory: float,
        graph: StateGraph | None,
        integral: AxisIntegral | None,
        grid: WorthGrid | None,
        agreement: float,
    ) -> None:
        """With the items sorted by letter, `slots` gives each one's cohort in the graph or, if that is None,
        its row in the grid. An item that does not matter has -1."""
        self.size, self.letters, self.cohorts = len(slots), len(counts), max(slots) + 1
        self.name = "subsets of the labelled items" if graph else "an integral along the score axis"
        self.graph = graph
        self.integral = integral
        self.grid = grid
        self.seconds, self.agreement, self.tables = seconds, agreement, Arena()
        self.memory, self.kept_bytes = memory, 1e4 + 2 * memory
        self.rates = cython.cast(Wides, self.tables.zeros(cython.sizeof(Wide) * self.cohorts))
        self.slots, self.cursors = self.tables.copy(slots), self.tables.ints(self.letters)
        self.starts = self.tables.copy([0, *accumulate(counts)])

    @cython.cfunc
    @cython.exceptval(-2, check=True)
    def chance(self, law: Remainder, word: cython.p_const_int) -> float:
        memcpy(self.cursors, self.starts, 4 * self.letters)
        for cohort in range(self.cohorts):
            self.rates[cohort] = 0
        for item in range(self.size):
            letter: cython.int = word[item]
            slot = self.slots[self.cursors[letter]]
            self.cursors[letter] += 1
            if slot >= 0:
                self.rates[slot] += law.entrants[item].number
        if self.graph is not None:
            return min(self.graph.race(self.rates), 1)
        least, most = self.rates[0], self.rates[0]
        for row in range(self.cohorts):
            self.grid.worths[row] = self.rates[row]
            least, most = min(least, self.rates[row]), max(most, self.rates[row])
        # The work grows with the range, which the plan's estimate did not foresee.
        if most > 1e12 * least:
            return -1
        try:
            return (
                exp(self.integral.settled(self.grid, self.agreement, -INFINITY))
                if self.grid.lay_out()
                else -1
            )
        except NotExact:
            return -1
