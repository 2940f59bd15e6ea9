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
from cython.cimports.pgpref.inference.axis._census import MAX_FACTORS, MAX_PINS, Curves, Shares
from cython.cimports.pgpref.scores._types import LANES, MAX_NODES, Doubles

MOST_PINS = MAX_PINS


@cython.final
@cython.cclass
class CensusTable:
    def __init__(
        self,
        sizes: Sequence[int],
        open_ended: Sequence[bool],
        first_row: cython.int,
        allowed: Sequence[int],
        sums: Mapping[int, Sequence[int]],
    ) -> None:
        """`sizes` counts the powers of each variable, zones first and the first fastest. The last power of an
        `open_ended` zone stands for all higher ones. `allowed` has for each of its rows a bit per share that
        the row may take, and `sums` the cells of each census."""
        self.base: CensusTable = None  # type: ignore[assignment]
        self.first_row, self.stop_row = first_row, first_row + len(allowed)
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
        # The cells of a pin lie idle until some row can take it.
        taken: int = 0
        self.cells_per_row = 0.0
        for mask in allowed:
            taken |= mask >> self.pins
            idle: int = self.raised[self.cells - 1] >> self.pins & ~taken
            self.cells_per_row += self.cells / 2 ** idle.bit_count() / len(allowed)

    def build_on(self, base: "CensusTable", cells: Sequence[int]) -> None:
        """Start from the product over other rows. Each of its cells goes to one of these, or to -1."""
        if len(cells) != base.cells or max(cells) >= self.cells:
            raise ValueError("the cells do not fit the tables")
        self.base, self.base_memory = base, Buffer()
        self.base_cells = cython.cast(cython.p_int, self.base_memory.reserve(4 * base.cells))
        for cell in range(base.cells):
            self.base_cells[cell] = cells[cell]

    def start(self, size: cython.int) -> cython.void:
        self.size, self.rows_taken, self.pins_taken = size, 0, 0
        self.scale = 1.0 if self.base is None else self.base.scale
        self.table = cython.cast(Doubles, self.table_memory.zeros(8 * size * self.cells))
        for i in range(size if self.base is None else 0):
            self.table[i] = 1
        for cell in range(0 if self.base is None else self.base.cells):
            for i in range(size if self.base_cells[cell] >= 0 else 0):
                self.table[self.base_cells[cell] * size + i] += self.base.table[cell * size + i]

    def take(self, row: cython.int, shares: cython.pointer[Shares], nonzero: cython.int) -> cython.void:
        """Multiply in one row. `nonzero` has a bit for each of its shares that is set."""
        total = cython.declare(cython.double[LANES])
        staying = cython.declare(cython.double[MAX_NODES])
        factors = cython.declare(Doubles[MAX_FACTORS])
        offsets = cython.declare(cython.int[MAX_FACTORS])
        size, after = self.size, 2 * self.pins
        if nonzero == 1 << after and self.allowed[row - self.first_row] & nonzero:
            return
        nonzero &= self.allowed[row - self.first_row]
        self.pins_taken |= nonzero >> self.pins
        kind, count = -1, 0
        for cell in range(self.cells - 1, -1, -1):
            raised: cython.int = self.raised[cell]
            if raised >> self.pins & ~self.pins_taken:
                continue
            # Neighbouring cells mostly have the same terms.
            if kind != raised << 8 | self.saturated[cell]:
                kind, count = raised << 8 | self.saturated[cell], 0
                for i in range(size):
                    staying[i] = shares.lanes[after][i] if nonzero >> after else 0
                for share in range(after):
                    if (raised & nonzero) >> share & 1:
                        factors[count], offsets[count] = shares.lanes[share], self.strides[share] * size
                        count += 1
                    for i in range(size if (self.saturated[cell] & nonzero) >> share & 1 else 0):
                        staying[i] += shares.lanes[share][i]
            for block in range(size // LANES):
                own: Doubles = self.table + cell * size + block * LANES
                for i in range(LANES):
                    total[i] = own[i] * staying[block * LANES + i]
                for term in range(count):
                    lower: Doubles = own - offsets[term]
                    factor: Doubles = factors[term] + block * LANES
                    for i in range(LANES):
                        total[i] += lower[i] * factor[i]
                for i in range(LANES):
                    own[i] = total[i]
        self.rows_taken += 1
        largest = 0.0
        for at in range(0 if self.rows_taken % 16 else self.cells * size):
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
