# mypy: allow-untyped-decorators, no-warn-return-any
"""The walk along the score axis that all exact rankings share.

Every result is, for each row, the integral of its density against a *field*: a sum or product of one
term per other row, which depends on that row's chance of being ahead. The axis is cut recursively. A
row joins the field on the widest panel on which it is smooth; the children interpolate that field,
add the rows that were still rough, and send back moments with which the parent integrates its rows.
So a kink or a narrow density costs a logarithmic number of panels to its own row, and none to others.
"""

import cython
from cython.cimports.libc.math import INFINITY, fabs, pow
from cython.cimports.libc.stdlib import free
from cython.cimports.libc.string import memset
from cython.cimports.pgpref.scores._gauss import accumulate, gauss_rule, integrate, lagrange, roughness
from cython.cimports.pgpref.scores._pieces import pole_power
from cython.cimports.pgpref.scores._score_table import ScoreTable
from cython.cimports.pgpref.scores._types import (
    FEW_MARKS,
    KEPT_SAMPLES,
    LANES,
    MAX_BLOCKS,
    MAX_NODES,
    Doubles,
    EntriesRef,
    Entry,
    EntryRef,
    Extent,
    ExtentRef,
    Family,
    Level,
    LevelRef,
    Point,
)
from cython.cimports.pgpref.scores.sweep._panels import (
    contains,
    densities,
    distance,
    is_all_there,
    measure,
    midpoint,
    reaches,
)

from pgpref.errors import NotExact, PastLimit

# Bounds on the last Legendre coefficients kept. The errors that result are far smaller.
POLYNOMIAL_TOLERANCE = 1e-12
GENERAL_TOLERANCE = 1e-9

# Far more panels than any convergent sweep needs: a pole or a heavy tail takes up to a few thousand.
SPARE_PANELS = cython.declare(cython.longlong, 1_000_000)
PANELS_PER_PIECE = cython.declare(cython.longlong, 5_000)
WAYS_OUT = "Give a tolerance, to sample instead, or bound extreme scores with pref.truncated."

# Within this distance of a pole, a density is a pure power.
POLE_ZONE = cython.declare(cython.double, 1e-200)


@cython.cclass
class Sweep:
    def __init__(self, table: ScoreTable, careful: cython.bint) -> None:
        """A `careful` sweep always uses the most nodes, and a tighter tolerance."""
        self.table, self.pieces, self.careful = table, table.pieces, careful
        self.tolerance = POLYNOMIAL_TOLERANCE
        self.has_atoms = False
        for i in range(table.count):
            # Plackett-Luce, which alone has Gumbel scores, promises more digits.
            if self.pieces[i].family > Family.POLYNOMIAL and self.pieces[i].family != Family.GUMBEL:
                self.tolerance = GENERAL_TOLERANCE / (100 if careful else 1)
            elif self.pieces[i].family == Family.ATOM:
                self.has_atoms = True
        # The rates at which Legendre coefficients must fall for 8 and for 16 nodes to do.
        self.rate_8, self.rate_16 = pow(self.tolerance, 1 / 6.0), pow(self.tolerance, 1 / 14.0)
        self.backwards, self.finished, self.panels = False, False, 0
        self.root = cython.cast(LevelRef, _zeroed(table, cython.sizeof(Level)))
        self.extents = cython.cast(
            ExtentRef, table.resize(cython.NULL, 0, (table.rows + 1) * cython.sizeof(Extent))
        )
        self.values = cython.cast(Doubles, _zeroed(table, 8 * (table.rows + 1)))
        self.copies = cython.cast(cython.p_int, table.resize(cython.NULL, 0, 4 * (table.rows + 1)))
        for row in range(table.rows):
            self.copies[row] = 1

    def __dealloc__(self) -> None:
        free(self.copies)
        free(self.extents)
        free(self.values)
        while self.root != cython.NULL:
            level, self.root = self.root, self.root.child
            free(level.rough.items)
            free(level.owed.items)
            free(level.taken.items)
            free(level.samples)
            for block in range(MAX_BLOCKS):
                free(level.product[block].block)
                free(level.factor[block].block)
                free(level.below[block].block)
            free(level)

    def visit(self, level: LevelRef) -> cython.void:
        raise NotImplementedError

    def run(self) -> cython.void:
        root, table, front, back = self.root, self.table, INFINITY, -INFINITY
        for row in range(table.rows):
            if self.copies[row]:
                entry = Entry(row, table.starts[row], table.starts[row + 1], False)
                self.append(cython.address(root.rough), entry)
        for i in range(table.count):
            front, back = min(front, self.pieces[i].front), max(back, self.pieces[i].back)
        root.rule, root.reach, root.panel.width = gauss_rule(LANES), INFINITY, INFINITY
        first, last = Point(back if self.backwards else front, 0), Point(front if self.backwards else back, 0)
        if self.has_atom(root, first.anchor):
            self.enter(root, first, first, True, 0)
        if front < back:
            self.enter(root, Point(front, 0), Point(back, 0), False, 0)
            if self.has_atom(root, last.anchor):
                self.enter(root, last, last, True, 0)

    def append(self, entries: EntriesRef, entry: Entry) -> cython.void:
        if entries.count == entries.capacity:
            size, capacity = cython.sizeof(Entry), entries.capacity + entries.capacity // 2 + 32
            block = self.table.resize(entries.items, size * entries.capacity, size * capacity)
            entries.items, entries.capacity = cython.cast(EntryRef, block), capacity
        entries.items[entries.count] = entry
        entries.count += 1

    def sample_room(self, level: LevelRef, size: cython.Py_ssize_t) -> Doubles:
        if size > level.sample_capacity:
            capacity = size + size // 2 + 512
            block = self.table.resize(level.samples, 8 * level.sample_capacity, 8 * capacity)
            level.samples, level.sample_capacity = cython.cast(Doubles, block), capacity
        return level.samples

    def sample_slot(self, level: LevelRef, index: cython.Py_ssize_t, size: cython.int) -> Doubles:
        """Room for the samples of a taken row. The rows from KEPT_SAMPLES on share one slot."""
        start: cython.Py_ssize_t = size * (index if index < KEPT_SAMPLES else KEPT_SAMPLES + 0)
        return self.sample_room(level, start + size) + start

    def extent(self, level: LevelRef, entry: EntryRef, with_tail: cython.bint) -> Extent:
        self.table.spend(20 + 300 * (entry.stop - entry.first))
        return measure(self.pieces, self.table.starts, entry, cython.address(level.panel), with_tail)

    def nodes_for(self, span: float, stubborn: cython.bint) -> cython.int:
        """The nodes that resolve a normal density on a panel `span` standard deviations wide."""
        if stubborn or span > 8 * self.rate_16:
            return MAX_NODES
        return 2 * LANES if span > 6 * self.rate_8 else LANES

    def inherited_nodes(self, level: LevelRef, is_leaf: cython.bint) -> cython.int:
        """The nodes that the parent's field needs on this panel. A leaf only integrates it."""
        if self.careful:
            return MAX_NODES
        parent = level.parent
        rate = level.fraction * parent.panel.width / parent.reach if level.fraction > 0 else 0
        nodes = MAX_NODES if rate > self.rate_16 else 2 * LANES if rate > self.rate_8 else LANES
        nodes = min(nodes, parent.rule.size)
        return max(nodes - LANES if is_leaf else nodes, LANES, parent.least_nodes)

    def choose_rule(self, level: LevelRef, nodes: cython.int) -> cython.void:
        parent = level.parent
        positions = cython.declare(cython.double[MAX_NODES])
        level.rule = gauss_rule(nodes)
        level.awaited = parent.awaited and level.fraction > 0
        level.varies = parent.varies and level.fraction > 0
        if parent.varies:
            for i in range(nodes):
                positions[i] = level.offset + level.fraction * level.rule.nodes[i]
            lagrange(parent.rule, positions, nodes, level.transfer[0])

    def set_reach(self, level: LevelRef, grew: cython.bint) -> cython.void:
        """Note whether the field `grew` by rows that vary, assuming that they only just passed."""
        level.reach = level.parent.reach if level.varies else INFINITY
        if grew:
            level.varies = True
            if level.rule.size > LANES:
                rate = pow(self.tolerance, 1.0 / (level.rule.size - 2))
                level.reach = min(level.reach, level.panel.width / (2 * rate))

    def sample(
        self,
        level: LevelRef,
        entry: EntryRef,
        extent: Extent,
        tolerance: float,
        density: Doubles,
        ahead: Doubles,
    ) -> cython.bint:
        """Evaluate a row's density and its mass ahead at the nodes, and say whether they resolve it."""
        rule = level.rule
        if extent.span == 0:
            for i in range(rule.size):
                density[i], ahead[i] = extent.inside, extent.ahead + extent.inside * rule.nodes[i]
            return True
        self.table.spend(1000 + 100 * (entry.stop - entry.first))
        densities(self.pieces, entry, cython.address(level.panel), rule, False, 0, density)
        mass = integrate(rule, density)
        if extent.inside > tolerance / 100 and not (
            roughness(rule, density) <= min(tolerance, mass / 100) and is_all_there(mass, extent)
        ):
            return False
        if 0 < mass < INFINITY:
            mass = extent.inside / mass
            for i in range(rule.size):
                density[i] *= mass
        else:
            for i in range(rule.size):
                density[i] = extent.inside
        accumulate(rule, density, ahead)
        for i in range(rule.size):
            ahead[i] += extent.ahead
        return True

    def inherit_field(self, level: LevelRef) -> cython.void:
        parent, nodes = level.parent, level.rule.size
        for i in range(nodes):
            level.field[i] = level.moments[i] = 0
        for j in range(parent.rule.size if parent.varies else 0):
            for i in range(nodes):
                level.field[i] += parent.field[j] * level.transfer[j][i]

    def rebase(self, level: LevelRef) -> cython.void:
        """Move the bulk of the field into `base`, where interpolation adds no noise to it."""
        first = level.field[0]
        level.base += first
        for i in range(level.rule.size):
            level.field[i] -= first

    def return_moments(self, level: LevelRef, factor: float) -> cython.void:
        parent = level.parent
        for j in range(parent.rule.size if parent.awaited and level.fraction > 0 else 0):
            total = 0.0
            for i in range(level.rule.size):
                total += level.transfer[j][i] * level.moments[i]
            parent.moments[j] += factor * level.fraction * total

    def descend(self, level: LevelRef) -> cython.void:
        """Cut the panel at kinks or else in half, and visit the parts."""
        panel = cython.address(level.panel)
        cuts = cython.declare(Point[FEW_MARKS])
        count = 0 if panel.tied else self.choose_cuts(level, cuts)
        if count == 0:
            power = self.least_pole(level) if panel.width < POLE_ZONE and not panel.tied else 0
            if power > 0:
                self.enter(level, panel.start, panel.end, True, power)
                return
            cuts[0], count = midpoint(panel.start, panel.end), 1
            if not min(distance(panel.start, cuts[0]), distance(cuts[0], panel.end)) > 1e-305:
                raise PastLimit(
                    f"the scores near {fabs(panel.low.anchor):g} are too narrow for float8 to rank"
                )
        self.enter_parts(level, cuts, count)

    def enter_parts(self, level: LevelRef, cuts: cython.pointer[Point], count: cython.int) -> cython.void:
        """Visit the stretches between the cuts, and a tied panel for each cut that has atoms."""
        for step in range(count + 1):
            part = count - step if self.backwards else step
            start = cuts[part - 1] if part > 0 else level.panel.start
            end = cuts[part] if part < count else level.panel.end
            self.enter(level, start, end, False, 0)
            cut = start if self.backwards else end
            if step == count or self.finished:
                return
            if not level.panel.tied and cut.offset == 0 and self.has_atom(level, cut.anchor):
                self.enter(level, cut, cut, True, 0)

    def enter(
        self, level: LevelRef, start: Point, end: Point, tied: cython.bint, power: float
    ) -> cython.void:
        if self.finished:
            return
        if level.child == cython.NULL:
            level.child = cython.cast(LevelRef, _zeroed(self.table, cython.sizeof(Level)))
            level.child.parent = level
        child, panel = level.child, cython.address(level.child.panel)
        panel[0] = level.panel
        if not level.panel.tied:
            panel.low, panel.high, panel.tied, panel.pole_power = start, end, tied, power
        panel.start, panel.end = Point(0, 0) if tied else start, Point(1, 0) if tied else end
        panel.width = distance(panel.start, panel.end)
        child.offset = distance(level.panel.start, start) / level.panel.width
        child.fraction = 0 if tied else panel.width / level.panel.width
        child.rough.count = child.owed.count = child.taken.count = child.least_nodes = 0
        self.panels += 1
        if self.panels > SPARE_PANELS + PANELS_PER_PIECE * self.table.count:
            raise NotExact("these scores cannot be ranked to within 1e-8", hint=WAYS_OUT)
        self.table.spend(2000)
        self.visit(child)

    def choose_cuts(self, level: LevelRef, cuts: cython.pointer[Point]) -> cython.int:
        """Of the kinks and ends of narrow pieces in the panel: all if they are few, or else the median."""
        marks = cython.declare(cython.double[32])
        panel, count, stride, wait = cython.address(level.panel), 0, 1, 0
        rows, index = level.rough.count + level.owed.count, -1
        # Once the sample has filled, a few hundred more rows, evenly spread, are enough.
        while (index := index + (1 if stride == 1 else 1 + rows // 256)) < rows:
            entry = _entry(level, index)
            self.table.spend(10 * (entry.stop - entry.first))
            for end in range(2 * entry.first, 2 * entry.stop):
                piece = self.pieces + end // 2
                mark = piece.back if end % 2 else piece.front
                if (
                    end % 2 == 0
                    and end > 2 * entry.first
                    and piece.low == (piece - 1).back == (piece - 1).high
                ):
                    continue
                if end % 2 and piece.family == Family.ATOM:
                    continue
                if piece.back - piece.front > panel.width / 2 or index >= level.rough.count:
                    mark = piece.high if end % 2 else piece.low
                if not contains(panel, mark):
                    continue
                # Keep an even sample, by thinning it whenever it fills.
                wait -= 1
                if wait <= 0:
                    marks[count] = mark
                    count += 1
                    if count == 32:
                        count, stride = 16, 2 * stride + 1
                        for i in range(16):
                            marks[i] = marks[2 * i + i % 2]
                    wait = stride
        for i in range(1, count):
            mark, place = marks[i], i
            while place > 0 and marks[place - 1] > mark:
                marks[place] = marks[place - 1]
                place -= 1
            marks[place] = mark
        if count > FEW_MARKS or rows > 2 * FEW_MARKS:
            cuts[0] = Point(marks[count // 2], 0) if count else Point(0, 0)
            return min(count, 1)
        chosen = 0
        for i in range(count):
            if i == 0 or marks[i] > marks[i - 1]:
                cuts[chosen] = Point(marks[i], 0)
                chosen += 1
        return chosen

    def has_atom(self, level: LevelRef, x: float) -> cython.bint:
        for index in range(level.rough.count + level.owed.count if self.has_atoms else 0):
            entry = _entry(level, index)
            self.table.spend(5 * (entry.stop - entry.first))
            for i in range(entry.first, entry.stop):
                if self.pieces[i].family == Family.ATOM and self.pieces[i].low == x:
                    return True
        return False

    def least_pole(self, level: LevelRef) -> float:
        """The power of the sharpest pole at an end of the panel, or 0 if that is not all there is to it."""
        panel, least = cython.address(level.panel), 1.0
        for i in range(self.table.count):
            piece = self.pieces + i
            if reaches(piece, panel, False):
                if piece.spread < 1e20 * POLE_ZONE:
                    return 0
                power = pole_power(piece, panel.low) + pole_power(piece, panel.high)
                least = min(least, power) if power > 0 else least
        return least if least < 1 else 0


@cython.cfunc
@cython.exceptval(check=False)
def _entry(level: LevelRef, index: cython.Py_ssize_t) -> EntryRef:
    """The rough rows, then the owed ones."""
    return (
        level.rough.items + index
        if index < level.rough.count
        else level.owed.items + (index - level.rough.count)
    )


@cython.cfunc
def _zeroed(table: ScoreTable, size: cython.Py_ssize_t) -> cython.p_void:
    return memset(table.resize(cython.NULL, 0, size), 0, size)
