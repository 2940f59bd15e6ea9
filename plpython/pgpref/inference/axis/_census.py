# mypy: allow-untyped-decorators, no-warn-return-any
"""How many rows of a crowd arrive between some fixed times.

The times are *pins*, and the stretch that ends at each is its *zone*. The table holds the coefficients of a
product with one factor per row, and one variable for each zone and each pin. A pin's variable says that a
row arrives just then. A *census* is the sum of some coefficients. A *flag* says that some row has taken one
of certain shares, and the table has a *layer* of cells for each set of flags.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import cython
from cython.cimports.pgpref._memory import Arena, Buffer
from cython.cimports.pgpref.inference.axis._census import MAX_FACTORS, MAX_FLAGS, MAX_PINS, Curves, Shares
from cython.cimports.pgpref.inference.axis._grids import Wide, Wides, narrow
from cython.cimports.pgpref.scores._types import MAX_NODES, Doubles

MOST_PINS = MAX_PINS
MOST_FLAGS = MAX_FLAGS

Real = cython.fused_type(cython.double, cython.longdouble)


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
        flags: Sequence[Sequence[int]] = (),
    ) -> None:
        """`sizes` counts the powers of each variable, zones first and the first fastest. The last power of an
        `open_ended` zone stands for all higher ones. `allowed` has for each of its rows a bit per share that
        the row may take, and `sums` the cells of each census, counted on through the layers. Each of the
        `flags` has for each row the shares that set it."""
        self.base: CensusTable
        self.first_row, self.stop_row = first_row, first_row + len(allowed)
        self.pins, self.cells, self.sums = len(open_ended), 1, list(sums.items())
        if not 0 < self.pins <= MAX_PINS or len(sizes) != 2 * self.pins or len(flags) > MAX_FLAGS:
            raise ValueError("the sizes do not fit the pins")
        self.memory, self.table_memory = Arena(), Buffer()
        self.strides, self.allowed = self.memory.ints(2 * self.pins), self.memory.copy(allowed)
        for variable in range(2 * self.pins):
            self.strides[variable] = self.cells
            self.cells *= sizes[variable]
        self.raised, self.saturated = self.memory.ints(self.cells), self.memory.ints(self.cells)
        for variable in range(2 * self.pins):
            size: cython.int = sizes[variable]
            is_open: cython.bint = variable < self.pins and open_ended[variable]
            for cell in range(self.cells):
                power = cell // self.strides[variable] % size
                self.raised[cell] |= (power > 0) << variable
                self.saturated[cell] |= (is_open and power == size - 1) << variable
        self.layers = 1 << len(flags)
        self.flags = cython.cast(cython.p_uchar, self.memory.zeros(MAX_FACTORS * len(allowed)))
        for flag, masks in enumerate(flags):
            for row in range(len(allowed)):
                for share in range(MAX_FACTORS):
                    self.flags[row * MAX_FACTORS + share] |= (masks[row] >> share & 1) << flag
        # The cells of a pin lie idle until some row can take it, and so do those of a flag.
        taken: int = 0
        live: int = 0
        self.cells_per_row = 0.0
        for row, mask in enumerate(allowed):
            taken |= mask >> self.pins
            idle: int = self.raised[self.cells - 1] >> self.pins & ~taken
            own: int = sum([bool(masks[row]) << flag for flag, masks in enumerate(flags)])
            live |= own
            passes = 2 ** live.bit_count() * (1 + own.bit_count() / 2)
            self.cells_per_row += passes * self.cells / 2 ** idle.bit_count() / len(allowed)

    def build_on(self, base: CensusTable, cells: Sequence[int]) -> None:
        """Start from the product over other rows. Each of its cells goes to one of these, or to -1."""
        if len(cells) != base.cells or max(cells) >= self.cells:
            raise ValueError("the cells do not fit the tables")
        self.base, self.base_cells = base, self.memory.copy(cells)

    def start(self, size: cython.int, is_wide: cython.bint) -> cython.void:
        """A table that `is_wide` is slower, and holds chances far below 1e-308."""
        self.size, self.is_wide, self.pins_taken, self.flags_set = size, is_wide, 0, 0
        width: cython.Py_ssize_t = cython.sizeof(Wide) if is_wide else 8
        self.table = self.table_memory.zeros(width * size * self.cells * self.layers)
        base: cython.p_void = cython.NULL if self.base is None else self.base.table
        if is_wide:
            _inherit(self, cython.cast(Wides, self.table), cython.cast(Wides, base))
        else:
            _inherit(self, cython.cast(Doubles, self.table), cython.cast(Doubles, base))

    def take(self, row: cython.int, shares: cython.pointer[Shares], nonzero: cython.int) -> cython.void:
        """Multiply in one row. `nonzero` has a bit for each of its shares that is set."""
        allowed = nonzero & self.allowed[row - self.first_row]
        flags = self.flags + (row - self.first_row) * MAX_FACTORS
        if allowed == nonzero == 1 << 2 * self.pins and not flags[2 * self.pins]:
            return
        self.pins_taken |= allowed >> self.pins
        if self.layers == 1:
            _multiply_layer(self, 0, 0, shares, allowed)
            return
        live = self.flags_set
        for layer in range(live, -1, -1):
            # The shares that lead to each other layer go first, while this one is as it was.
            left: cython.int = 0 if layer & ~live else allowed
            staying: cython.int = 0
            for share in range(2 * self.pins + 1):
                if not left >> share & 1:
                    continue
                target: cython.int = layer | flags[share]
                alike: cython.int = 0
                for other in range(share, 2 * self.pins + 1):
                    alike |= left & ((layer | flags[other]) == target) << other
                left &= ~alike
                if target == layer:
                    staying = alike
                else:
                    self.flags_set |= target
                    _multiply_layer(self, target, layer, shares, alike)
            if not layer & ~live:
                _multiply_layer(self, layer, layer, shares, staying)

    def finish(self, censuses: Curves) -> cython.void:
        totals = cython.declare(cython.longdouble[MAX_NODES])
        census: cython.int
        cell: cython.int
        for census, cells in self.sums:
            for i in range(self.size):
                totals[i] = 0
            for cell in cells:
                for i in range(self.size):
                    at = cell * self.size + i
                    totals[i] += (
                        cython.cast(Wides, self.table)[at]
                        if self.is_wide
                        else cython.cast(Doubles, self.table)[at]
                    )
            censuses[census].scale = narrow(totals, self.size, censuses[census].values)


@cython.cfunc
@cython.exceptval(check=False)
def _inherit(table: CensusTable, cells: cython.pointer[Real], base: cython.pointer[Real]) -> cython.void:
    size = table.size
    if table.base is None:
        for i in range(size):
            cells[i] = 1
        return
    for cell in range(table.base.cells):
        for i in range(size if table.base_cells[cell] >= 0 else 0):
            cells[table.base_cells[cell] * size + i] += base[cell * size + i]


@cython.cfunc
@cython.exceptval(check=False)
def _multiply_layer(
    table: CensusTable,
    target: cython.int,
    source: cython.int,
    shares: cython.pointer[Shares],
    nonzero: cython.int,
) -> cython.void:
    length: cython.Py_ssize_t = table.cells * table.size
    if table.is_wide:
        wides = cython.cast(Wides, table.table)
        _multiply(table, wides + target * length, wides + source * length, shares, nonzero)
    else:
        doubles = cython.cast(Doubles, table.table)
        _multiply(table, doubles + target * length, doubles + source * length, shares, nonzero)


@cython.cfunc
@cython.exceptval(check=False)
def _multiply(
    table: CensusTable,
    cells: cython.pointer[Real],
    source: cython.pointer[Real],
    shares: cython.pointer[Shares],
    nonzero: cython.int,
) -> cython.void:
    """Add the product of the source to the cells, or replace them by it if they are the source."""
    staying = cython.declare(cython.double[MAX_NODES])
    factors = cython.declare(Doubles[MAX_FACTORS])
    offsets = cython.declare(cython.int[MAX_FACTORS])
    # A multiple of 8, which lets the compiler unroll the loops.
    size: cython.Py_ssize_t = table.size & ~7
    after = 2 * table.pins
    kind, count = -1, 0
    for cell in range(table.cells - 1, -1, -1):
        raised: cython.int = table.raised[cell]
        saturated: cython.int = table.saturated[cell]
        if raised >> table.pins & ~table.pins_taken:
            continue
        # Neighbouring cells mostly have the same terms.
        if kind != raised << 8 | saturated:
            kind, count = raised << 8 | saturated, 0
            for i in range(size):
                staying[i] = shares.lanes[after][i] if nonzero >> after else 0
            for share in range(after):
                if (raised & nonzero) >> share & 1:
                    factors[count], offsets[count] = shares.lanes[share], table.strides[share] * size
                    count += 1
                for i in range(size if (saturated & nonzero) >> share & 1 else 0):
                    staying[i] += shares.lanes[share][i]
        own = cells + cell * size
        same = source + cell * size
        if own == same:
            for i in range(size):
                own[i] *= staying[i]
        else:
            for i in range(size):
                own[i] += same[i] * staying[i]
        for term in range(count):
            lower = same - offsets[term]
            factor: Doubles = factors[term]
            for i in range(size):
                own[i] += lower[i] * factor[i]
