# mypy: allow-untyped-decorators, no-warn-return-any
"""Expected ranks (PRF-l). The field is the expected number of rows ahead."""

import cython
from cython.cimports.libc.math import fabs
from cython.cimports.pgpref.scores._types import KEPT_SAMPLES, MAX_NODES, WIDEST_SPAN, LevelRef
from cython.cimports.pgpref.scores.sweep._panels import narrowed
from cython.cimports.pgpref.scores.sweep._sweep import Sweep


@cython.cclass
class MeanRanks(Sweep):  # type: ignore[misc]
    @cython.cfunc
    def visit(self, level: LevelRef) -> cython.void:
        parent, presence, nodes = level.parent, self.table.presence, self.inherited_nodes(level, False)
        level.base = parent.base
        for index in range(parent.rough.count):
            entry = narrowed(self.pieces, parent.rough.items + index, cython.address(level.panel), False)
            extent = self.extent(level, cython.address(entry), False)
            if extent.inside == 0:
                level.base += presence[entry.row] * extent.ahead
                continue
            if extent.span <= WIDEST_SPAN:
                nodes = max(nodes, self.nodes_for(extent.span, entry.stubborn))
            self.extents[level.rough.count] = extent
            self.append(cython.address(level.rough), entry)
        if level.rough.count == 0 and not (parent.awaited and level.fraction > 0):
            return
        self.choose_rule(level, nodes)
        self.inherit_field(level)
        self.absorb(level)
        if level.rough.count:
            self.descend(level)
        else:
            for i in range(nodes):
                level.moments[i] = level.rule.weights[i] * (level.base + level.field[i])
        self.settle(level)
        self.return_moments(level, 1)

    @cython.cfunc
    def absorb(self, level: LevelRef) -> cython.void:
        ahead = cython.declare(cython.double[MAX_NODES])
        rule, kept = level.rule, 0
        for index in range(level.rough.count):
            entry, extent = level.rough.items[index], self.extents[index]
            if extent.span <= WIDEST_SPAN:
                density = self.sample_slot(level, level.taken.count, rule.size)
                if self.sample(level, cython.address(entry), extent, self.tolerance, density, ahead):
                    presence = self.table.presence[entry.row]
                    for i in range(rule.size):
                        level.field[i] += presence * ahead[i]
                    # The row is in the field too, and is not ahead of itself.
                    self.values[entry.row] -= presence * extent.inside * (extent.ahead + extent.inside / 2)
                    self.append(cython.address(level.taken), entry)
                    continue
                entry.stubborn = True
            level.rough.items[kept] = entry
            kept += 1
        level.rough.count = kept
        level.awaited = level.awaited or level.taken.count > 0
        self.set_reach(level, level.taken.count > 0)
        self.rebase(level)

    @cython.cfunc
    def settle(self, level: LevelRef) -> cython.void:
        ahead = cython.declare(cython.double[MAX_NODES])
        for index in range(level.taken.count):
            entry, density = level.taken.items + index, self.sample_slot(level, index, level.rule.size)
            if index >= KEPT_SAMPLES:
                self.sample(level, entry, self.extent(level, entry, False), self.tolerance, density, ahead)
            total = 0.0
            for i in range(level.rule.size):
                total += density[i] * level.moments[i]
            self.values[entry.row] += total

    def solve(self) -> float:
        """Return the relative miss of the identity that, of each two rows that exist, one is ahead."""
        self.run()
        rows = pairs = ahead = 0.0
        for row in range(self.table.rows):
            presence = self.table.presence[row]
            pairs += presence * rows
            rows += presence
            ahead += presence * self.values[row]
        return fabs(ahead - pairs) / (pairs + 1)

    def results(self) -> list[float]:
        return [1 + max(self.values[row], 0.0) for row in range(self.table.rows)]
