# mypy: allow-untyped-decorators, no-warn-return-any
"""The chance that so many items of a crowd arrive between some fixed times, the *pivots*.

The pivots divide time into *places*: the zone that ends at each pivot, each pivot itself, and all that comes
after the last. With two pivots, places are numbered in this order:

    zone 0 | pivot 0 | zone 1 | pivot 1 | after
      0         2         1        3        4

Each item is a row, and its *share* of a place is its chance of arriving there, or at a pivot its density.
Give every place but the last a variable, and multiply over the rows

    share[0] * x0 + share[1] * x1 + share[2] * x2 + share[3] * x3 + share[4].

The coefficient of x0^3 x1^5 x2 is then the density of three items before pivot 0, one at it, and five more
before pivot 1. A *cell* of the table holds one coefficient, for each quadrature node of the last pivot. A
*census* is the sum of the cells that satisfy an event.

An event may also ask whether any item of some label lies in certain places. Such a question is a *flag*, and
the table has a *layer* of cells for each combination of flags that are set.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import cython
from cython.cimports.pgpref._memory import Arena, Buffer
from cython.cimports.pgpref.inference.engines.axis._census import (
    MAX_FLAGS,
    MAX_PIVOTS,
    MAX_PLACES,
    Curves,
    Shares,
)
from cython.cimports.pgpref.inference.engines.axis._grids import Wide, Wides, narrow
from cython.cimports.pgpref.scores._types import MAX_NODES, Doubles

MOST_PIVOTS = MAX_PIVOTS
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
        """A table for the rows from `first_row` on.

        sizes: how many powers of each variable are kept, from 0.
        open_ended: for each zone, whether its last power stands for all higher ones too.
        allowed: for each row, a bit for each place in which it may lie.
        sums: for each census, its cells, numbered on through the layers.
        flags: for each flag and row, a bit for each place in which that row sets it.
        """
        self.base: CensusTable
        self.first_row, self.stop_row = first_row, first_row + len(allowed)
        self.pivots, self.sums = len(open_ended), list(sums.items())
        if not 0 < self.pivots <= MAX_PIVOTS or len(sizes) != 2 * self.pivots or len(flags) > MAX_FLAGS:
            raise ValueError("the sizes do not fit the pivots")
        self.memory, self.table_memory = Arena(), Buffer()
        self.allowed, self.layers = self.memory.copy(allowed), 1 << len(flags)
        self._number_cells(sizes, open_ended)
        self.flags = cython.cast(cython.p_uchar, self.memory.zeros(MAX_PLACES * len(allowed)))
        for flag, places in enumerate(flags):
            for row in range(len(allowed)):
                for place in range(MAX_PLACES):
                    self.flags[row * MAX_PLACES + place] |= (places[row] >> place & 1) << flag
        self.cells_per_row = self._work_per_row(allowed, flags)

    def _number_cells(self, sizes: Sequence[int], open_ended: Sequence[bool]) -> None:
        """In mixed radix, with the first variable fastest."""
        self.strides, self.cells = self.memory.ints(2 * self.pivots), 1
        for variable in range(2 * self.pivots):
            self.strides[variable] = self.cells
            self.cells *= sizes[variable]
        self.positive, self.saturated = self.memory.ints(self.cells), self.memory.ints(self.cells)
        for variable in range(2 * self.pivots):
            size: cython.int = sizes[variable]
            is_open: cython.bint = variable < self.pivots and open_ended[variable]
            for cell in range(self.cells):
                power = cell // self.strides[variable] % size
                self.positive[cell] |= (power > 0) << variable
                self.saturated[cell] |= (is_open and power == size - 1) << variable

    def _work_per_row(self, allowed: Sequence[int], flags: Sequence[Sequence[int]]) -> float:
        """In cells. Those of a pivot stay 0 until some row can lie at it, and so do the layers of a flag."""
        pivots_in_table: int = self.positive[self.cells - 1] >> self.pivots
        pivots_taken: int = 0
        flags_set: int = 0
        total = 0.0
        for row, places in enumerate(allowed):
            own_flags: int = sum([bool(setting[row]) << flag for flag, setting in enumerate(flags)])
            pivots_taken |= places >> self.pivots
            flags_set |= own_flags
            passes = 2 ** flags_set.bit_count() * (1 + own_flags.bit_count() / 2)
            total += passes * self.cells / 2 ** (pivots_in_table & ~pivots_taken).bit_count()
        return total / max(len(allowed), 1)

    def build_on(self, base: CensusTable, cells: Sequence[int]) -> None:
        """Start from the product over other rows. Each of its cells goes to one of these, or to -1."""
        if len(cells) != base.cells or max(cells) >= self.cells:
            raise ValueError("the cells do not fit the tables")
        self.base, self.base_cells = base, self.memory.copy(cells)

    def start(self, nodes: cython.int, is_wide: cython.bint) -> cython.void:
        """Begin a new product. A table that `is_wide` is slower, and holds chances far below 1e-308."""
        self.nodes, self.is_wide, self.pivots_taken, self.flags_set = nodes, is_wide, 0, 0
        width: cython.Py_ssize_t = cython.sizeof(Wide) if is_wide else 8
        self.table = self.table_memory.zeros(width * nodes * self.cells * self.layers)
        base: cython.p_void = cython.NULL if self.base is None else self.base.table
        if is_wide:
            _inherit(self, cython.cast(Wides, self.table), cython.cast(Wides, base))
        else:
            _inherit(self, cython.cast(Doubles, self.table), cython.cast(Doubles, base))

    def take(self, row: cython.int, shares: cython.pointer[Shares], nonzero: cython.int) -> cython.void:
        """Multiply in one row. `nonzero` has a bit for each place in which it has a share."""
        places, after = nonzero & self.allowed[row - self.first_row], 2 * self.pivots
        flags_of = self.flags + (row - self.first_row) * MAX_PLACES
        if places == nonzero == 1 << after and not flags_of[after]:
            return  # its factor is 1
        self.pivots_taken |= places >> self.pivots
        if self.layers == 1:
            _multiply_layer(self, 0, 0, shares, places)
            return
        flags_before = self.flags_set
        # A row only sets flags, so going down leaves each layer as it was until its turn.
        for layer in range(flags_before, -1, -1):
            if layer & ~flags_before:
                continue
            undone = places
            staying: cython.int = 0
            for place in range(after + 1):
                if not undone >> place & 1:
                    continue
                target: cython.int = layer | flags_of[place]
                leading_there: cython.int = 0
                for other in range(place, after + 1):
                    leading_there |= undone & ((layer | flags_of[other]) == target) << other
                undone &= ~leading_there
                if target == layer:
                    staying = leading_there
                else:
                    self.flags_set |= target
                    _multiply_layer(self, target, layer, shares, leading_there)
            _multiply_layer(self, layer, layer, shares, staying)

    def finish(self, censuses: Curves) -> cython.void:
        """Sum the cells of each census, at each node."""
        totals = cython.declare(cython.longdouble[MAX_NODES])
        census: cython.int
        cell: cython.int
        for census, cells in self.sums:
            for i in range(self.nodes):
                totals[i] = 0
            for cell in cells:
                for i in range(self.nodes):
                    at = cell * self.nodes + i
                    totals[i] += (
                        cython.cast(Wides, self.table)[at]
                        if self.is_wide
                        else cython.cast(Doubles, self.table)[at]
                    )
            censuses[census].scale = narrow(totals, self.nodes, censuses[census].values)


@cython.cfunc
@cython.exceptval(check=False)
def _inherit(table: CensusTable, cells: cython.pointer[Real], base: cython.pointer[Real]) -> cython.void:
    """Start as the base's product, or as 1."""
    size = table.nodes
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
    places: cython.int,
) -> cython.void:
    length: cython.Py_ssize_t = table.cells * table.nodes
    if table.is_wide:
        wides = cython.cast(Wides, table.table)
        _multiply(table, wides + target * length, wides + source * length, shares, places)
    else:
        doubles = cython.cast(Doubles, table.table)
        _multiply(table, doubles + target * length, doubles + source * length, shares, places)


@cython.cfunc
@cython.exceptval(check=False)
def _multiply(
    table: CensusTable,
    cells: cython.pointer[Real],
    source: cython.pointer[Real],
    shares: cython.pointer[Shares],
    places: cython.int,
) -> cython.void:
    """Add the source times a row's factor to the cells, or replace them by that if they are the source.

    A cell gains from the cell with one power less of each variable. It keeps itself where the row comes after
    the last pivot, or falls in a zone whose power is saturated.
    """
    staying = cython.declare(cython.double[MAX_NODES])
    factors = cython.declare(Doubles[MAX_PLACES])
    offsets = cython.declare(cython.int[MAX_PLACES])
    nodes: cython.Py_ssize_t = table.nodes & ~7  # no change, but the compiler now unrolls the loops
    after = 2 * table.pivots
    last_powers, terms = -1, 0
    for cell in range(table.cells - 1, -1, -1):
        positive: cython.int = table.positive[cell]
        saturated: cython.int = table.saturated[cell]
        if positive >> table.pivots & ~table.pivots_taken:
            continue
        # Neighbouring cells mostly have the same terms.
        if last_powers != positive << 8 | saturated:
            last_powers, terms = positive << 8 | saturated, 0
            for i in range(nodes):
                staying[i] = shares.by_node[after][i] if places >> after else 0
            for place in range(after):
                if (positive & places) >> place & 1:
                    factors[terms], offsets[terms] = shares.by_node[place], table.strides[place] * nodes
                    terms += 1
                for i in range(nodes if (saturated & places) >> place & 1 else 0):
                    staying[i] += shares.by_node[place][i]
        own = cells + cell * nodes
        same = source + cell * nodes
        if own == same:
            for i in range(nodes):
                own[i] *= staying[i]
        else:
            for i in range(nodes):
                own[i] += same[i] * staying[i]
        for term in range(terms):
            lower = same - offsets[term]
            factor: Doubles = factors[term]
            for i in range(nodes):
                own[i] += lower[i] * factor[i]
