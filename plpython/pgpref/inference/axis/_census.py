# mypy: allow-untyped-decorators, no-warn-return-any
# cython: infer_types=True
"""How many rows of a crowd arrive between some fixed times.

The times are *pins*, and the stretch that ends at each is its *zone*. The table holds the coefficients of a
product with one factor per row, and one variable for each zone and each pin. A pin's variable says that a
row arrives just then. A *census* is the sum of some coefficients.
"""

from collections.abc import Mapping, Sequence

import cython
from cython.cimports.libc.math import fabs
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.inference.axis._census import MAX_PINS, Curves, Shares
from cython.cimports.pgpref.scores._types import LANES, Doubles

MOST_PINS = MAX_PINS


@cython.final
@cython.cclass
class CensusTable:
    def __init__(
        self,
        sizes: Sequence[int],
        open_ended: Sequence[bool],
        allowed: Sequence[int],
        sums: Mapping[int, Sequence[int]],
    ) -> None:
        """`sizes` counts the powers of each variable, zones first and the first fastest. The last power of an
        `open_ended` zone stands for all higher ones. `allowed` has for each row a bit per share that it may
        take, and `sums` the cells of each census."""
        self.pins, self.cells, self.sums = len(open_ended), 1, list(sums.items())
        if not 0 < self.pins <= MAX_PINS or len(sizes) != 2 * self.pins:
            raise ValueError("the sizes do not fit the pins")
        self.memory, self.table_memory, self.stride_memory = Buffer(), Buffer(), Buffer()
        self.strides = cython.cast(cython.p_int, self.stride_memory.reserve(8 * self.pins))
        for variable in range(2 * self.pins):
            self.strides[variable] = self.cells
            self.cells *= sizes[variable]
        self.allowed = cython.cast(cython.p_int, self.memory.zeros(4 * len(allowed) + 2 * self.cells))
        self.raised = cython.cast(cython.p_uchar, self.allowed + len(allowed))
        self.saturated = self.raised + self.cells
        for row, mask in enumerate(allowed):
            self.allowed[row] = mask
        for variable in range(2 * self.pins):
            size: cython.int = sizes[variable]
            is_open: cython.bint = variable < self.pins and open_ended[variable]
            for cell in range(self.cells):
                power = cell // self.strides[variable] % size
                self.raised[cell] |= (power > 0) << variable
                self.saturated[cell] |= (is_open and power == size - 1) << variable

    def start(self, size: cython.int) -> cython.void:
        self.size, self.scale, self.rows_taken = size, 1.0, 0
        self.table = cython.cast(Doubles, self.table_memory.zeros(8 * size * self.cells))
        for i in range(size):
            self.table[i] = 1

    def take(self, row: cython.int, shares: cython.pointer[Shares], nonzero: cython.int) -> cython.void:
        """Multiply in one row. `nonzero` has a bit for each of its shares that is set."""
        total = cython.declare(cython.double[LANES])
        size, after = self.size, 2 * self.pins
        nonzero &= self.allowed[row]
        for cell in range(self.cells - 1, -1, -1):
            raised, saturated = self.raised[cell] & nonzero, (self.saturated[cell] | 1 << after) & nonzero
            for block in range(size // LANES):
                own = self.table + cell * size + block * LANES
                for i in range(LANES):
                    total[i] = 0
                for share in range(after + 1):
                    factor: Doubles = shares.lanes[share] + block * LANES
                    if raised >> share & 1:
                        lower = own - self.strides[share] * size
                        for i in range(LANES):
                            total[i] += lower[i] * factor[i]
                    if saturated >> share & 1:
                        for i in range(LANES):
                            total[i] += own[i] * factor[i]
                for i in range(LANES):
                    own[i] = total[i]
        self.rows_taken += 1
        largest = 0.0
        for at in range(0 if self.rows_taken % 8 else self.cells * size):
            largest = max(largest, fabs(self.table[at]))
        if 1e-305 < largest < 1e-20:
            self.scale *= largest
            for at in range(self.cells * size):
                self.table[at] /= largest

    def finish(self, censuses: Curves) -> cython.void:
        census: cython.int
        cell: cython.int
        for census, cells in self.sums:
            curve, largest = censuses + census, 0.0
            for i in range(self.size):
                curve.values[i] = 0
            for cell in cells:
                for i in range(self.size):
                    curve.values[i] += self.table[cell * self.size + i]
            for i in range(self.size):
                largest = max(largest, fabs(curve.values[i]))
            curve.scale = self.scale * largest
            for i in range(self.size if largest else 0):
                curve.values[i] /= largest
