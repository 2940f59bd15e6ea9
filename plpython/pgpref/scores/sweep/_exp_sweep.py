# mypy: allow-untyped-decorators, no-warn-return-any
"""PRF-e, in logarithms. The field is log E[alpha ^ rows ahead], a sum over rows.

A row far down a table owes most of its value to the rare worlds in which it scores far above its mean.
So the rows still `owed` their integral keep their front tails, and each is followed until what remains is
negligible beside its own value. Sweeping from the back finds a lower bound of that value early.
"""

import cython
from cython.cimports.libc.math import INFINITY, exp, expm1, fabs, log, log1p
from cython.cimports.libc.stdlib import free
from cython.cimports.pgpref.scores._gauss import accumulate, integrate, lagrange, roughness
from cython.cimports.pgpref.scores._pieces import log_lower
from cython.cimports.pgpref.scores._score_table import ScoreTable
from cython.cimports.pgpref.scores._types import (
    LANES,
    MAX_NODES,
    WIDEST_SPAN,
    Doubles,
    Entry,
    EntryRef,
    Extent,
    LevelRef,
    PieceRef,
    Point,
)
from cython.cimports.pgpref.scores.sweep._panels import densities, is_all_there, narrowed, reaches, span_of
from cython.cimports.pgpref.scores.sweep._sweep import Sweep

# The log of the share of a row's value that a panel may hold and still be skipped.
LOG_NEGLIGIBLE = cython.declare(cython.double, -32)
# Nodes cannot vouch for a function whose values on a panel differ by more than this factor.
WIDEST_RANGE = cython.declare(cython.double, 1e20)


@cython.cclass
class ExponentialValues(Sweep):  # type: ignore[misc]
    alpha: float
    log_alpha: float
    bounds: Doubles  # a lower bound of each log value
    log_masses: Doubles  # for each owed row of the panel in hand, the log of about its mass up to the end
    twins: dict[int, int]  # for a row that is not swept, the equal one that is
    bottom: float  # the whole field at the end of the panel in hand; level.top is that at its start
    shrunk: cython.double[MAX_NODES]  # exp(field - top) at the nodes of the panel in hand

    def __init__(self, table: ScoreTable, careful: cython.bint, alpha: float) -> None:
        Sweep.__init__(self, table, careful)
        self.alpha, self.log_alpha, self.backwards = alpha, log(alpha), True
        self.bounds = cython.cast(Doubles, table.resize(cython.NULL, 0, 16 * (table.rows + 1)))
        self.log_masses = self.bounds + table.rows
        # The rounding errors of equal rows would all add up.
        self.twins = table.merge_twins(self.copies)

    def __dealloc__(self) -> None:
        free(self.bounds)

    @cython.cfunc
    def factor(self, row: cython.int, ahead: float, behind: float) -> float:
        presence = self.table.presence[row]
        return (1 - presence) + presence * (behind + self.alpha * ahead)

    @cython.cfunc
    def log_factor(self, row: cython.int, ahead: float, behind: float) -> float:
        if ahead == 0:
            return 0
        if behind == 0 and self.table.presence[row] == 1:
            return self.log_alpha
        return log(self.factor(row, ahead, behind))

    @cython.cfunc
    def add_value(self, row: cython.int, log_part: float) -> cython.void:
        known = self.values[row]
        if log_part > -INFINITY:
            self.values[row] = max(known, log_part) + log1p(exp(-fabs(known - log_part)))
            self.bounds[row] = max(self.bounds[row], self.values[row])

    @cython.cfunc
    def visit(self, level: LevelRef) -> cython.void:
        parent = level.parent
        nodes = self.sort_rough(level)
        nodes = max(nodes, self.sort_owed(level))
        is_awaited: cython.bint = parent.awaited and level.fraction > 0
        if level.owed.count == 0 and not is_awaited:
            return
        drop = level.top - self.bottom
        self.choose_rule(level, max(nodes, self.nodes_for(drop / 2, False)) if drop < 40 else nodes)
        self.inherit_field(level)
        self.absorb(level)
        is_resolved: cython.bint = level.rough.count == 0
        for i in range(level.rule.size if is_resolved else 0):
            self.shrunk[i] = exp((level.base - level.top) + level.field[i])
        self.take(level)
        if is_resolved and is_awaited:
            is_resolved = drop < 20 and self.is_integrable(level, self.shrunk)
        if is_resolved and level.owed.count == 0:
            for i in range(level.rule.size):
                level.moments[i] = level.rule.weights[i] * self.shrunk[i]
        elif level.owed.count or level.awaited:
            self.descend(level)
        self.settle(level)
        self.return_moments(level, exp(level.top - parent.top))

    @cython.cfunc
    def sort_rough(self, level: LevelRef) -> cython.int:
        """Measure the rough rows, find the whole field at both ends, and return the nodes needed."""
        parent, nodes, top, bottom = level.parent, self.inherited_nodes(level, False), 0.0, 0.0
        passed: cython.int = 0
        level.base = parent.base
        for index in range(parent.rough.count):
            entry = narrowed(self.pieces, parent.rough.items + index, cython.address(level.panel), False)
            extent = self.extent(level, cython.address(entry), False)
            at_start = self.log_factor(entry.row, extent.ahead, extent.inside + extent.behind)
            copies = self.copies[entry.row]
            if extent.inside == 0:
                # Counting equal terms keeps rounding errors from piling up over a million rows.
                passed += copies if at_start == self.log_alpha else 0
                level.base += copies * at_start if at_start != self.log_alpha else 0
                continue
            at_end = self.log_factor(entry.row, extent.ahead + extent.inside, extent.behind)
            top += copies * at_start
            bottom += copies * at_end
            if extent.span <= WIDEST_SPAN:
                nodes = max(nodes, self.nodes_for(max(extent.span, 3 * (at_start - at_end)), entry.stubborn))
            self.extents[level.rough.count] = extent
            self.append(cython.address(level.rough), entry)
        level.base += passed * self.log_alpha
        if parent.varies:
            ends = cython.declare(cython.double[2], [level.offset, level.offset + level.fraction])
            basis = cython.declare(cython.double[MAX_NODES][MAX_NODES])
            lagrange(parent.rule, ends, 2, basis[0])
            for j in range(parent.rule.size):
                top += basis[j][0] * parent.field[j]
                bottom += basis[j][1] * parent.field[j]
        level.top, self.bottom = level.base + top, level.base + bottom
        return nodes

    @cython.cfunc
    def sort_owed(self, level: LevelRef) -> cython.int:
        """Keep the owed rows for which this panel can matter, and return the nodes that they need."""
        parent, panel, nodes = level.parent, cython.address(level.panel), 0
        for index in range(parent.owed.count):
            entry = narrowed(self.pieces, parent.owed.items + index, panel, True)
            row, to_start, to_end, span = entry.row, -INFINITY, -INFINITY, 0.0
            self.table.spend(20 + 300 * (entry.stop - entry.first))
            for i in range(entry.first, entry.stop):
                piece = self.pieces + i
                if reaches(piece, panel, True):
                    log_weight = log(piece.weight) if piece.weight < 1 else 0
                    to_start = max(to_start, log_weight + self.log_share(piece, panel.low))
                    to_end = max(to_end, log_weight + self.log_share(piece, panel.high))
                    span = max(span, span_of(piece, panel))
            if panel.tied:
                # The share of a tie that is already ahead bounds the value, as any other mass would.
                extent = self.extent(level, cython.address(entry), True)
                to_start = log(extent.ahead)
                to_end = log(extent.inside) if extent.inside > 1e-300 else -INFINITY
            if to_end == -INFINITY:
                continue
            self.bounds[row] = max(self.bounds[row], to_start + level.top, to_end + self.bottom)
            if self.matters(level, row, to_end):
                if span <= WIDEST_SPAN:
                    nodes = max(nodes, self.nodes_for(span * (1 - to_end), entry.stubborn))
                self.log_masses[level.owed.count] = to_end if span <= WIDEST_SPAN else INFINITY
                self.append(cython.address(level.owed), entry)
        return nodes

    @cython.cfunc
    def log_share(self, piece: PieceRef, x: Point) -> float:
        """The log of a piece's share up to x."""
        if (x.anchor - piece.back) + x.offset >= 0:
            return 0
        return -INFINITY if (x.anchor - piece.low) + x.offset <= 0 else log_lower(piece, x)

    @cython.cfunc
    def absorb(self, level: LevelRef) -> cython.void:
        density = cython.declare(cython.double[MAX_NODES])
        terms = cython.declare(cython.double[MAX_NODES])
        product = cython.declare(cython.double[MAX_NODES])
        rule, count, kept = level.rule, level.rough.count, 0
        # A line that changes by less than this share has a smooth logarithm, so needs no check of its own.
        gentle = 3 * (self.rate_8 if rule.size == LANES else self.rate_16)
        for i in range(rule.size):
            product[i] = 1
        for index in range(count):
            entry, extent = level.rough.items[index], self.extents[index]
            copies = self.copies[entry.row]
            # Many copies join the field only where their sum is small enough to interpolate.
            if extent.span <= WIDEST_SPAN and (
                copies == 1 or copies * extent.inside * (1 - self.alpha) < 100
            ):
                least = self.factor(entry.row, extent.ahead + extent.inside, extent.behind)
                is_gentle: cython.bint = extent.inside * (1 - self.alpha) <= gentle * least
                if extent.span == 0 and is_gentle and least > 1e-100 and copies == 1:
                    self.factors(level, entry.row, extent, density, 1, terms)
                    for i in range(rule.size):
                        product[i] *= terms[i]
                    if product[rule.size - 1] < 1e-100:  # the least
                        self.add_logs(level, product)
                    continue
                if self.sample(level, cython.address(entry), extent, self.tolerance * least, density, terms):
                    self.factors(level, entry.row, extent, density, 1, terms)
                    for i in range(rule.size):
                        terms[i] = log(terms[i])
                    if roughness(rule, terms) <= self.tolerance * (1 - terms[0]):
                        for i in range(rule.size):
                            level.field[i] += copies * terms[i]
                        continue
                entry.stubborn = True
            level.rough.items[kept] = entry
            kept += 1
        if product[rule.size - 1] < 1:
            self.add_logs(level, product)
        level.rough.count = kept
        self.set_reach(level, kept < count)
        self.rebase(level)

    @cython.cfunc
    def add_logs(self, level: LevelRef, product: Doubles) -> cython.void:
        for i in range(level.rule.size):
            level.field[i] += log(product[i])
            product[i] = 1

    @cython.cfunc
    def factors(
        self, level: LevelRef, row: cython.int, extent: Extent, density: Doubles, scale: float, out: Doubles
    ) -> cython.void:
        """The row's factor at the nodes, where `scale` times `density` is its density."""
        least = self.factor(row, extent.ahead + extent.inside, extent.behind)
        slope = self.table.presence[row] * (1 - self.alpha)
        if extent.span == 0:
            for i in range(level.rule.size):
                out[i] = least + slope * extent.inside * (1 - level.rule.nodes[i])
            return
        accumulate(level.rule, density, out)
        mass = integrate(level.rule, density)
        for i in range(level.rule.size):
            out[i] = least + slope * scale * max(mass - out[i], 0.0)

    @cython.cfunc
    def weights_of(
        self, level: LevelRef, entry: EntryRef, extent: Extent, log_mass: float, out: Doubles
    ) -> cython.bint:
        """The row's density over its own factor and exp(log_mass). False if the nodes miss some mass."""
        own = cython.declare(cython.double[MAX_NODES])
        scale = exp(log_mass)
        self.table.spend(1000)
        densities(self.pieces, entry, cython.address(level.panel), level.rule, True, -log_mass, out)
        self.factors(level, entry.row, extent, out, scale, own)
        mass = scale * integrate(level.rule, out)
        for i in range(level.rule.size):
            out[i] /= own[i]
        return is_all_there(mass, extent)

    @cython.cfunc
    def matters(self, level: LevelRef, row: cython.int, log_mass: float) -> cython.bint:
        # The field holds the row's own factor, which is at least alpha.
        return log_mass + level.top - self.log_alpha > self.bounds[row] + LOG_NEGLIGIBLE

    @cython.cfunc
    def is_integrable(self, level: LevelRef, values: Doubles) -> cython.bint:
        loose = self.tolerance * (1 if self.careful else 100 if self.tolerance > 1e-12 else 1e5)
        return roughness(level.rule, values) <= loose * integrate(level.rule, values)

    @cython.cfunc
    def take(self, level: LevelRef) -> cython.void:
        """Integrate owed rows against a complete field at once, or take them to wait for its moments."""
        rule, kept = level.rule, 0
        is_complete: cython.bint = level.rough.count == 0
        for index in range(level.owed.count):
            entry, log_mass = level.owed.items[index], self.log_masses[index]
            if log_mass < INFINITY:
                extent = self.extent(level, cython.address(entry), True)
                if log_mass > -600 and not self.matters(level, entry.row, log(extent.inside)):
                    continue
                slot = (rule.size + 1) * level.taken.count
                values = self.sample_room(level, slot + rule.size + 1) + slot
                is_whole = self.weights_of(level, cython.address(entry), extent, log_mass, values)
                values[rule.size] = log_mass
                least, most = INFINITY, 0.0
                for i in range(rule.size):
                    values[i] *= self.shrunk[i] if is_complete else 1
                    least, most = min(least, values[i]), max(most, values[i])
                # In the units of `values`, the error that the row's value can afford.
                allowed = self.tolerance / 10 * exp(self.bounds[entry.row] - log_mass - level.top)
                if is_whole and 0 < most <= WIDEST_RANGE * least:
                    is_fine: cython.bint = roughness(rule, values) <= max(allowed, self.tolerance * least)
                    if is_complete and (is_fine or self.is_integrable(level, values)):
                        self.add_value(entry.row, log(integrate(rule, values)) + log_mass + level.top)
                        continue
                    if is_fine:
                        self.append(cython.address(level.taken), entry)
                        continue
                entry.stubborn = True
            level.owed.items[kept] = entry
            kept += 1
        level.owed.count = kept
        if level.taken.count:
            level.awaited = True
            self.set_reach(level, True)

    @cython.cfunc
    def settle(self, level: LevelRef) -> cython.void:
        nodes = level.rule.size
        for index in range(level.taken.count):
            values, total = level.samples + (nodes + 1) * index, 0.0
            for i in range(nodes):
                total += values[i] * level.moments[i]
            if total > 0:
                self.add_value(level.taken.items[index].row, log(total) + values[nodes] + level.top)

    def solve(self) -> float:
        """Return how far, relatively, the values miss the sum of alpha^rank over the ranks filled."""
        table, front = self.table, INFINITY
        for i in range(table.count):
            front = min(front, self.pieces[i].front)
        for row in range(table.rows):
            if self.copies[row]:
                entry = Entry(row, table.starts[row], table.starts[row + 1], False)
                self.append(cython.address(self.root.owed), entry)
            # Ahead of every cut tail, the field is 0.
            self.values[row] = self.bounds[row] = -INFINITY
            for i in range(table.starts[row], table.starts[row + 1]):
                if self.pieces[i].low < front:
                    self.add_value(
                        row, log(self.pieces[i].weight) + log_lower(self.pieces + i, Point(front, 0))
                    )
            table.spend(200)
        self.run()
        for copy, twin in self.twins.items():
            self.values[copy] = self.values[twin]
        total = log_all = 0.0
        for row in range(table.rows):
            total += table.presence[row] * exp(self.values[row])
            log_all += log1p(-table.presence[row] * (1 - self.alpha))
        expected = -expm1(log_all)
        return fabs(total * (1 - self.alpha) - expected) / expected if expected > 0 else 0.0

    def results(self) -> list[float]:
        """The log of each row's value."""
        return [
            log(self.table.presence[row]) + self.log_alpha + self.values[row]
            for row in range(self.table.rows)
        ]
