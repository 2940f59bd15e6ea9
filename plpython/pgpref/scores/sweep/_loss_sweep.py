# mypy: allow-untyped-decorators, no-warn-return-any
"""Expected losses. A row's loss is its mean less that of the best score, so one integral serves all rows.

The field is log G(x), where G is the chance that no row is ahead of x. For any pivot c, the best score
has the mean c + (the integral of G behind c) - (the integral of 1 - G ahead of c). A tail too thin to
change a rank can still hold much of a mean, so front tails are kept, and end in a closed form.
"""

import cython
from cython.cimports.libc.math import INFINITY, exp, expm1, fabs, isfinite, log, log1p
from cython.cimports.pgpref.scores._gauss import integrate, roughness
from cython.cimports.pgpref.scores._pieces import mirror, piece_mean, restrict_to, split_at
from cython.cimports.pgpref.scores._score_table import ScoreTable
from cython.cimports.pgpref.scores._types import (
    MAX_NODES,
    WIDEST_SPAN,
    Doubles,
    EntryRef,
    Extent,
    Family,
    LevelRef,
    Piece,
    PieceRef,
    Point,
    Sides,
)
from cython.cimports.pgpref.scores.sweep._panels import narrowed
from cython.cimports.pgpref.scores.sweep._sweep import Sweep

from pgpref.errors import BadValue
from pgpref.scores._score_table import in_row

# The roughness allowed, as a share of a function's size, or of a row's spread over the panel's width.
TOLERANCE = cython.declare(cython.double, 1e-10)
# Once log G is this low, the rest of the axis adds nothing.
LOG_HOPELESS = cython.declare(cython.double, -70)


@cython.cclass
class ExpectedLosses(Sweep):  # type: ignore[misc]
    mirrored: cython.bint
    pivot: Point
    past_pivot: float  # the mean of the best score, less the pivot

    def __init__(self, table: ScoreTable, mirrored: cython.bint) -> None:
        Sweep.__init__(self, table, False)
        self.mirrored, self.has_atoms = mirrored, False  # an atom has no width to integrate over

    @cython.cfunc
    def visit(self, level: LevelRef) -> cython.void:
        parent, panel = level.parent, cython.address(level.panel)
        if panel.tied:
            return
        self.choose_rule(level, MAX_NODES)
        self.inherit_field(level)
        level.base, level.reach = parent.base, parent.reach
        at_start = 0.0
        for index in range(parent.rough.count):
            entry = narrowed(self.pieces, parent.rough.items + index, panel, True)
            extent = self.extent(level, cython.address(entry), True)
            log_behind = _log_upper(Sides(extent.ahead, extent.inside + extent.behind))
            if extent.inside == 0:
                level.base += log_behind
            else:
                at_start += log_behind
                self.extents[level.rough.count] = extent
                self.append(cython.address(level.rough), entry)
        if level.base + at_start < LOG_HOPELESS:
            self.finished = True
            return
        kept = 0
        for index in range(level.rough.count):
            if not self.absorb(level, level.rough.items + index, self.extents[index]):
                level.rough.items[kept] = level.rough.items[index]
                kept += 1
        level.rough.count = kept
        if kept or not self.add_integral(level):
            self.descend(level)

    @cython.cfunc
    def absorb(self, level: LevelRef, entry: EntryRef, extent: Extent) -> cython.bint:
        """Add a row to the field if it is smooth here. `level.reach` is the least spread of such rows."""
        terms = cython.declare(cython.double[MAX_NODES])
        panel, spread = cython.address(level.panel), INFINITY
        for i in range(entry.first, entry.stop):
            if self.pieces[i].family != Family.ATOM:
                spread = min(spread, self.pieces[i].spread)
        allowed = TOLERANCE * spread / panel.width
        is_still: cython.bint = extent.inside < 1e-10 * min(allowed, TOLERANCE) * extent.behind
        if is_still:
            level.base += _log_upper(Sides(extent.ahead, extent.behind))
            return True
        if extent.span > WIDEST_SPAN:
            return False
        self.log_behind(level, entry, terms)
        # The nodes must see the row's mass pass, or a steep tail could hide at an end of the panel.
        seen = exp(terms[0]) * -expm1(terms[MAX_NODES - 1] - terms[0])
        is_smooth: cython.bint = roughness(level.rule, terms) <= allowed - TOLERANCE * terms[0]
        if not (is_smooth and seen + allowed >= extent.inside / 2):
            return False
        for i in range(MAX_NODES):
            level.field[i] += terms[i]
        level.varies, level.reach = True, min(level.reach, spread)
        return True

    @cython.cfunc
    def log_behind(self, level: LevelRef, entry: EntryRef, out: Doubles) -> cython.void:
        """The log of the row's chance of lying behind each node."""
        panel = cython.address(level.panel)
        self.table.spend(5000 * (entry.stop - entry.first))
        for node in range(MAX_NODES):
            x = Point(panel.start.anchor, panel.start.offset + panel.width * level.rule.nodes[node])
            total = Sides(self.pieces[entry.first].before, self.pieces[entry.stop - 1].after)
            for i in range(entry.first, entry.stop):
                sides = split_at(self.pieces + i, x)
                total.lower += self.pieces[i].weight * sides.lower
                total.upper += self.pieces[i].weight * sides.upper
            out[node] = _log_upper(total)

    @cython.cfunc
    def add_integral(self, level: LevelRef) -> cython.bint:
        """Integrate a complete field, if the nodes resolve it. The pivot follows until G is below 1/2."""
        values = cython.declare(cython.double[MAX_NODES])
        first, last = level.base + level.field[0], level.base + level.field[MAX_NODES - 1]
        is_ahead: cython.bint = first > -log(2)
        for i in range(MAX_NODES):
            log_chance = min(level.base + level.field[i], 0.0)
            values[i] = expm1(log_chance) if is_ahead else exp(log_chance)
        mean, width = integrate(level.rule, values), level.panel.width
        # The log of G can be smooth, and yet so steep that G is spent before the first node.
        at_start = first + (first - level.base - level.field[1]) / 2
        if first - last > 20 and at_start > LOG_HOPELESS:
            return False
        if roughness(level.rule, values) > TOLERANCE * (fabs(mean) + 1e-6 * level.reach / width):
            return False
        self.past_pivot += mean * width
        if is_ahead:
            self.pivot = level.panel.end
        return True

    @cython.cfunc
    def mean_of(self, piece: PieceRef) -> float:
        unmoved: Piece = piece[0]
        self.table.spend(500)
        if not self.mirrored:
            return piece_mean(piece)
        mirror(cython.address(unmoved))
        return -piece_mean(cython.address(unmoved))

    def results(self) -> list[float]:
        table, front = self.table, INFINITY
        for i in range(table.count):
            front = min(front, self.pieces[i].front)
        self.pivot, self.past_pivot = Point(front, 0), 0
        for row in range(table.rows):
            if table.presence[row] < 1:
                hint = "Give it a score for the case that it is missing, with pref.mixture."
                raise in_row(BadValue("a row that may not exist has no expected loss", hint=hint), row)
            for i in range(table.starts[row], table.starts[row + 1]):
                tail: Piece = self.pieces[i]
                self.values[row] += tail.weight * self.mean_of(cython.address(tail))
                if tail.low < front and (tail.family == Family.STUDENT or tail.family == Family.LOGNORMAL):
                    share = exp(restrict_to(cython.address(tail), -INFINITY, front))
                    if share > 1e-200:
                        self.past_pivot -= tail.weight * share * (front - self.mean_of(cython.address(tail)))
            if not isfinite(self.values[row]):
                hint = "Bound it with pref.truncated."
                raise in_row(BadValue("a score with no finite mean makes losses infinite", hint=hint), row)
        if table.rows == 1:
            return [0.0]
        self.run()
        best = self.pivot.offset + self.past_pivot
        return [max((self.values[row] - self.pivot.anchor) - best, 0.0) for row in range(table.rows)]


@cython.cfunc
@cython.exceptval(check=False)
def _log_upper(sides: Sides) -> float:
    return log1p(-sides.lower) if sides.lower < 0.5 else log(sides.upper + 1e-300)
