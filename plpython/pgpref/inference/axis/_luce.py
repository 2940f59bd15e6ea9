# mypy: allow-untyped-decorators, no-warn-return-any
# cython: infer_types=True
"""One event under many Plackett-Luce models, with no Python object made for any. `luce` plans it."""

from collections.abc import Sequence

import cython
from cython.cimports.libc.math import exp
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.inference.axis._grids import AxisIntegral, Wide, Wides
from cython.cimports.pgpref.inference.axis._states import StateGraph
from cython.cimports.pgpref.inference.axis._worth_grid import WorthGrid


@cython.final
@cython.cclass
class LuceKernel:
    def __init__(
        self,
        counts: Sequence[int],
        slots: Sequence[int],
        seconds: float,
        graph: StateGraph | None,
        integral: AxisIntegral | None,
        grid: WorthGrid | None,
        agreement: float,
    ) -> None:
        """With the items sorted by letter, `slots` gives each one's cohort in the graph or, if that is None,
        its row in the grid. An item that does not matter has -1."""
        self.size, self.letters, self.cohorts = len(slots), len(counts), max(slots) + 1
        self.graph = graph
        self.integral: AxisIntegral = integral
        self.grid: WorthGrid = grid
        self.seconds, self.agreement, self.memory = seconds, agreement, Buffer()
        room: cython.Py_ssize_t = cython.sizeof(Wide) * self.cohorts + 4 * self.size + 8 * self.letters + 4
        self.rates = cython.cast(Wides, self.memory.zeros(room))
        self.slots = cython.cast(cython.p_int, self.rates + self.cohorts)
        self.starts = self.slots + self.size
        self.cursors = self.starts + self.letters + 1
        for item in range(self.size):
            self.slots[item] = slots[item]
        for letter in range(self.letters):
            self.starts[letter + 1] = self.starts[letter] + counts[letter]

    def probability(self, worths: cython.p_const_double, word: cython.p_const_int) -> float:
        """Of `size` items. It is -1 if the letters are not the planned ones, or the worths span 1e300."""
        memcpy(self.cursors, self.starts, 4 * self.letters)
        for cohort in range(self.cohorts):
            self.rates[cohort] = 0
        for item in range(self.size):
            letter: cython.int = word[item]
            if not 0 <= letter < self.letters or self.cursors[letter] == self.starts[letter + 1]:
                return -1
            slot = self.slots[self.cursors[letter]]
            self.cursors[letter] += 1
            if slot >= 0:
                self.rates[slot] += worths[item]
        if self.graph is not None:
            return min(self.graph.race(self.rates), 1)
        for row in range(self.cohorts):
            self.grid.worths[row] = self.rates[row]
        return exp(self.integral.settled(self.grid, 0, self.agreement)) if self.grid.lay_out() else -1

    def of(self, worths: cython.double[::1], word: cython.int[::1]) -> float:
        """`probability`, for callers in Python."""
        if worths.shape[0] != self.size or word.shape[0] != self.size:
            return -1
        return self.probability(cython.address(worths[0]), cython.address(word[0]))
