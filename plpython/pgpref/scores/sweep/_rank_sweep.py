# mypy: allow-untyped-decorators, no-warn-return-any
"""Positional probabilities, from the generating function of Li and Deshpande (VLDB 2010).

The field is the product over rows of 1 - p + p z, where p is the row's chance of being ahead. Dividing
a row out of it and integrating against its density gives that row's chance of each rank.
"""

import cython
from cython.cimports.libc.limits import INT_MAX
from cython.cimports.libc.math import fabs, pow, sqrt
from cython.cimports.libc.stdlib import free
from cython.cimports.libc.string import memset
from cython.cimports.pgpref.scores._score_table import ScoreTable
from cython.cimports.pgpref.scores._types import (
    KEPT_SAMPLES,
    LANES,
    MAX_BLOCKS,
    MAX_NODES,
    WIDEST_SPAN,
    BandRef,
    Doubles,
    LevelRef,
)
from cython.cimports.pgpref.scores.sweep._bands import (
    add_mixed,
    add_quotients,
    band_roughness,
    convolve,
    multiply,
    reset,
    set_binomial,
    set_constant,
    trim,
)
from cython.cimports.pgpref.scores.sweep._panels import ends_within, narrowed
from cython.cimports.pgpref.scores.sweep._sweep import Sweep

from pgpref import costs, limits

# With no more ranks than this, looking for equal rows costs more than it can save.
FEW_RANKS = 64
# A chance this small is as good as none.
STILL = cython.declare(cython.double, 1e-17)

_ONES = cython.declare(cython.double[8], [1, 1, 1, 1, 1, 1, 1, 1])


@cython.cclass
class RankSweep(Sweep):  # type: ignore[misc]
    """Subclasses `collect` each row's chances, given that it exists, of the first `limit` ranks."""

    def __init__(self, table: ScoreTable, careful: cython.bint, limit: cython.int, merge: bool) -> None:
        """With `merge`, equal rows are swept as one: n of them share n ranks, which would cost n squared."""
        Sweep.__init__(self, table, careful)
        self.limit = min(limit, table.rows)
        self.twins: dict[int, int] = (
            table.merge_twins(self.copies) if merge and self.limit > FEW_RANKS else {}
        )
        size: cython.Py_ssize_t = 8 * (4 * table.rows + 12)
        self.columns = cython.cast(Doubles, memset(table.resize(cython.NULL, 0, size), 0, size))
        self.scratch = self.columns + table.rows + 2
        self.pairs = self.scratch + table.rows + 4
        self.root.cap = INT_MAX
        set_constant(table, self.root.product, _ONES)

    def __dealloc__(self) -> None:
        free(self.columns)
        for block in range(MAX_BLOCKS):
            free(self.spare[block].block)
            free(self.inherited[block].block)

    def collect(self, row: cython.int, low: cython.int, high: cython.int) -> cython.void:
        """Take scratch[low:high] as a part of the row's result."""
        raise NotImplementedError

    def complete(self, row: cython.int) -> cython.void:
        """No more is coming for this row. Some rows end without this call."""

    def require_room(self, rows: float, width: float) -> cython.void:
        """Refuse early if results for this many ranks of this many rows cannot be held."""

    def visit(self, level: LevelRef) -> cython.void:
        shift = self.sort_rows(level)
        if shift > self.limit:
            self.finished = True
            return
        if level.rough.count == 0 and not (level.parent.awaited and level.fraction > 0):
            return
        moving, ranks, nodes, drift, variance = 0, 0, 0, 0.0, 0.0
        is_leaf: cython.bint = True
        for index in range(level.rough.count):
            entry, extent = level.rough.items + index, self.extents[index]
            if extent.span > WIDEST_SPAN:
                is_leaf = False
                continue
            presence = self.table.presence[entry.row]
            chance = presence * (extent.ahead + extent.inside / 2)
            moving += extent.inside > 0
            ranks += self.copies[entry.row] if extent.inside > 0 else 0
            drift += self.copies[entry.row] * presence * extent.inside
            variance += self.copies[entry.row] * chance * (1 - chance)
            nodes = max(nodes, self.nodes_for(extent.span, entry.stubborn))
        # The field is as smooth as a normal density over the standard deviations that its count moves by.
        # A leaf only integrates it, which Gauss nodes do to twice the degree at which they interpolate.
        swing = (level.drift + drift) / sqrt(level.variance + variance + 1) / (3 if is_leaf else 1)
        feasible: cython.bint = swing <= 11 * pow(self.tolerance, 1 / 22.0)
        if feasible and moving * variance > 1e6:
            seconds = costs.SWEPT_CHANCE * moving * min(ranks, self.limit)
            limits.require_seconds(seconds, f"ranking {ranks:,} rows that overlap")
            self.require_room(moving, 16 * sqrt(variance))
        nodes = max(nodes, self.nodes_for(swing, False)) if feasible else 0
        least = self.inherited_nodes(level, False)
        self.choose_rule(level, max(nodes, self.inherited_nodes(level, is_leaf and feasible)))
        self.inherit(level)
        self.absorb(level, shift, feasible)
        lacks_nodes: cython.bint = level.rough.count > 0 and level.rule.size < least
        if lacks_nodes or (level.taken.count and not self.is_resolved(level)):
            level.taken.count, level.least_nodes = 0, min(level.rule.size + LANES, MAX_NODES)
            shift = self.sort_rows(level)
            self.choose_rule(level, least)
            self.inherit(level)
            self.absorb(level, shift, False)
        if level.taken.count:
            level.drift += drift
            level.variance += variance
            level.awaited = True
        self.set_reach(level, level.taken.count > 0)
        self.settle(level)

    def sort_rows(self, level: LevelRef) -> cython.int:
        """Measure the parent's rough rows, keep those that can matter, and count those surely ahead."""
        parent, panel = level.parent, cython.address(level.panel)
        shift = 0
        likeliest: float = 0
        level.rough.count = 0
        for index in range(parent.rough.count):
            entry = narrowed(self.pieces, parent.rough.items + index, panel, False)
            extent, presence = (
                self.extent(level, cython.address(entry), False),
                self.table.presence[entry.row],
            )
            if extent.inside > STILL:
                likeliest = max(likeliest, presence * (extent.ahead + extent.inside))
            elif presence * extent.ahead <= STILL:
                continue
            elif presence == 1 and extent.behind <= STILL:
                shift += self.copies[entry.row]
                continue
            else:
                extent.inside = extent.span = 0
            self.extents[level.rough.count] = extent
            self.append(cython.address(level.rough), entry)
        # Rows are divided out from the lowest power up while their chances are at most 1/2,
        # and then no power past the limit is needed.
        is_free = not (parent.awaited and level.fraction > 0)
        level.cap = self.limit + 1 if likeliest <= 0.5 and is_free else parent.cap
        level.drift, level.variance = parent.drift * level.fraction, parent.variance
        return shift

    def inherit(self, level: LevelRef) -> cython.void:
        parent, table = level.parent, self.table
        for block in range(level.rule.size // LANES):
            band: BandRef = self.inherited + block
            reset(table, band, 0, 0)
            if not parent.varies:
                set_constant(table, self.spare, _ONES)
                convolve(table, parent.product, self.spare, band, level.cap)
                continue
            for source in range(parent.rule.size // LANES):
                matrix = cython.address(level.transfer[LANES * source][LANES * block])
                add_mixed(table, parent.product + source, matrix, MAX_NODES, band)
            trim(band, level.cap)

    def absorb(self, level: LevelRef, shift: cython.int, smooth_too: cython.bint) -> cython.void:
        """Multiply the constant rows into the field and, if `smooth_too`, take the smooth ones."""
        table, nodes, kept = self.table, level.rule.size, 0
        constant = cython.declare(cython.double[LANES])
        for block in range(nodes // LANES):
            set_constant(table, level.factor + block, _ONES)
            level.factor[block].low = shift
        for index in range(level.rough.count):
            entry, extent = level.rough.items[index], self.extents[index]
            presence = table.presence[entry.row]
            if extent.inside == 0:
                for lane in range(LANES):
                    constant[lane] = presence * extent.ahead
                for block in range(nodes // LANES):
                    self.multiply_row(level.factor + block, entry.row, constant, level.cap)
                continue
            if smooth_too and extent.span <= WIDEST_SPAN:
                density = self.sample_slot(level, level.taken.count, 2 * nodes)
                if self.sample(
                    level, cython.address(entry), extent, self.tolerance, density, density + nodes
                ):
                    for i in range(nodes):
                        density[nodes + i] *= presence
                    for block in range(nodes // LANES):
                        chances = density + nodes + LANES * block
                        self.multiply_row(level.factor + block, entry.row, chances, level.cap)
                    self.append(cython.address(level.taken), entry)
                    continue
                entry.stubborn = True
            level.rough.items[kept] = entry
            kept += 1
        level.rough.count = kept
        for block in range(nodes // LANES):
            convolve(table, self.inherited + block, level.factor + block, level.product + block, level.cap)

    def multiply_row(self, band: BandRef, row: cython.int, chances: Doubles, cap: cython.int) -> cython.void:
        if self.copies[row] == 1:
            multiply(self.table, band, chances, cap)
            return
        set_binomial(self.table, self.spare, chances, self.copies[row])
        convolve(self.table, band, self.spare, self.spare + 1, cap)
        band[0], self.spare[1] = self.spare[1], band[0]

    def is_resolved(self, level: LevelRef) -> cython.bint:
        blocks, error = level.rule.size // LANES, 0.0
        for k in range(2):
            error += band_roughness(level.product, blocks, level.rule.highest[k])
        if level.rough.count or self.careful:
            return error <= 10 * self.tolerance
        return error <= (10 if blocks == MAX_BLOCKS else 1) * sqrt(self.tolerance)

    def settle(self, level: LevelRef) -> cython.void:
        """Get the moments of the rows left to the children, and integrate the rows taken here."""
        table, rule, blocks = self.table, level.rule, level.rule.size // LANES
        for block in range(blocks):
            set_constant(table, level.below + block, rule.weights + LANES * block)
            level.below[block].size = level.rough.count == 0
        if _chance_within(level.product, 0, self.limit) < STILL and not level.varies:
            self.finished = True
        elif level.rough.count:
            self.descend(level)
        low, high, panel = INT_MAX, 0, cython.address(level.panel)
        for block in range(blocks if level.taken.count else 0):
            band: BandRef = self.spare + block
            convolve(table, level.product + block, level.below + block, band, level.cap)
            if band.size:
                low, high = min(low, band.low - 1), max(high, band.low + band.size)
        for index in range(level.taken.count if low < high else 0):
            entry, density = level.taken.items + index, self.samples_of(level, index)
            memset(self.pairs + 2 * low, 0, 16 * (high - low))
            for block in range(blocks):
                if self.spare[block].size:
                    chances = density + rule.size + LANES * block
                    add_quotients(self.spare + block, chances, density + LANES * block, self.pairs)
            present = self.copies[entry.row] * table.presence[entry.row]
            first, stop = max(low, 0), min(high, self.limit)
            pairs, scratch, columns = self.pairs, self.scratch, self.columns
            for power in range(first, stop):
                scratch[power] = pairs[2 * power] + pairs[2 * power + 1]
            for power in range(first, stop):
                columns[power] += present * scratch[power]
            if first < stop:
                self.collect(entry.row, first, stop)
            table.spend(10 * (high - low))
            if entry.stop == table.starts[entry.row + 1] and ends_within(self.pieces, entry, panel):
                self.complete(entry.row)
        self.send_up(level)
        if (
            _chance_within(level.product + blocks - 1, LANES - 1, self.limit) < STILL * 10
            and level.rough.count == 0
        ):
            self.finished = True

    def samples_of(self, level: LevelRef, index: cython.Py_ssize_t) -> Doubles:
        """A taken row's density at the nodes, then its chance of being ahead."""
        nodes, entry = level.rule.size, level.taken.items + index
        density = self.sample_slot(level, index, 2 * nodes)
        if index >= KEPT_SAMPLES:
            self.sample(
                level, entry, self.extent(level, entry, False), self.tolerance, density, density + nodes
            )
            for i in range(nodes):
                density[nodes + i] *= self.table.presence[entry.row]
        return density

    def send_up(self, level: LevelRef) -> cython.void:
        """Add to the parent's moments those of everything that its field lacks on this panel."""
        parent, table = level.parent, self.table
        if not (parent.awaited and level.fraction > 0):
            return
        matrix = cython.declare(cython.double[LANES][LANES])
        for block in range(level.rule.size // LANES):
            convolve(table, level.below + block, level.factor + block, self.spare, level.cap)
            for target in range(parent.rule.size // LANES):
                for j in range(LANES):
                    for i in range(LANES):
                        matrix[j][i] = level.fraction * level.transfer[LANES * target + i][LANES * block + j]
                add_mixed(table, self.spare, cython.address(matrix[0][0]), LANES, parent.below + target)

    def column_error(self) -> float:
        """How far the chances of any rank are from summing to the chance that it is filled."""
        table, band = self.table, cython.address(self.inherited[0])
        chances = cython.declare(cython.double[LANES])
        set_constant(table, band, _ONES)
        for row in range(table.rows):
            if table.presence[row] == 1:
                band.low += 1
            elif band.size and self.copies[row]:
                for lane in range(LANES):
                    chances[lane] = table.presence[row]
                self.multiply_row(band, row, chances, self.limit)
        filled = 1.0
        error: float = 0
        for power in range(self.limit):
            if 0 <= power - band.low < band.size:
                filled -= band.terms[LANES * (power - band.low)]
            miss = fabs(self.columns[power] - filled)
            error = max(error, miss if miss < 1 else 1.0)
        return error


@cython.cfunc
def _chance_within(band: BandRef, lane: cython.int, limit: cython.int) -> float:
    """The chance, at one node, that at most `limit` rows are ahead."""
    total = 0.0
    for index in range(min(band.size, limit + 1 - band.low)):
        total += fabs(band.terms[LANES * index + lane])
    return total
