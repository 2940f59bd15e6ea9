# mypy: allow-untyped-decorators, no-warn-return-any, disable-error-code="attr-defined"
"""Mallows given a partial order, exactly.

A ranking is built from the top, and the next item is taken with weight phi^(items left before it in the
reference). The unnamed items between two named ones form a run. Only the number left in each run matters, and
the order within a run is Mallows whatever else happens.
"""

from array import array
from collections.abc import Sequence

import cython
from cython.cimports.libc.math import INFINITY, exp, log
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref._numbers import log_add
from cython.cimports.pgpref.inference.engines.orders._downsets import DownsetReader
from cython.cimports.pgpref.models.laws._insertion import fill_upsets

from pgpref import limits
from pgpref.inference.engines.orders._downsets import Downsets


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _times(a: cython.double, b: cython.double, in_logs: cython.bint) -> cython.double:
    return a + b if in_logs else a * b


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _plus(a: cython.double, b: cython.double, in_logs: cython.bint) -> cython.double:
    return log_add(a, b) if in_logs else a + b


@cython.final
@cython.cclass
class RunLattice(DownsetReader):  # type: ignore[misc]
    """A state is a node of the downsets and a way: how many are taken of each run, in mixed radix."""

    def __init__(self) -> None:
        self.cells, self.table_memory, self.phi, self.stride = Buffer(), Buffer(), -1.0, 0

    def tabulate(self, phi: float, size: cython.int) -> cython.int:
        """The six tables hold phi^n, the sum [n] of the powers below n, and 1 / [n]; and then their logs."""
        stride = size + 1
        if phi == self.phi and stride == self.stride:
            return 0
        self.tables = tables = cython.cast(cython.p_double, self.table_memory.reserve(48 * stride))
        power, total, log_phi = 1.0, 0.0, log(phi)
        for n in range(stride):
            mass = total if n else 1.0
            tables[n], tables[stride + n], tables[2 * stride + n] = power, mass, 1 / mass
            tables[3 * stride + n], tables[4 * stride + n] = n * log_phi if n else 0, log(mass)
            tables[5 * stride + n] = -tables[4 * stride + n]
            total, power = total + power, power * phi if power > 1e-300 else 0
        self.phi, self.stride = phi, stride
        return 0

    def arrange(self, first: cython.int, nodes: cython.int, named: cython.int, size: cython.int) -> float:
        """Find the runs between `places`, and give the steps of one pass.

        Items outside the span of the named ones do not change the mass. A `size` of 0 leaves them out.
        """
        self.first, self.nodes, self.named, self.is_whole = first, nodes, named, size > 0
        slot: cython.int
        for item in range(named):
            slot = item
            while slot and self.places[self.by_place[slot - 1]] > self.places[item]:
                self.by_place[slot] = self.by_place[slot - 1]
                slot -= 1
            self.by_place[slot] = item
        self.ways, self.runs = 1, 0
        start: cython.int = 0 if size else self.places[self.by_place[0]]
        for slot in range(named + 1):
            end: cython.int = self.places[self.by_place[slot]] if slot < named else size
            if end > start:
                self.run_length[self.runs], self.run_follows[self.runs] = end - start, slot
                self.ways *= end - start + 1
                self.runs += 1
            if slot < named:
                self.runs_before[self.by_place[slot]] = self.runs
            start = end + 1
        edges: cython.double = self.first_edge[first + nodes] - self.first_edge[first]
        return self.ways * (edges + nodes * (1.0 + self.runs)) + nodes * named

    def count_named(
        self, node: cython.int, before_item: cython.p_int, before_slot: cython.p_int
    ) -> cython.void:
        """How many named items are left before each, by its number and by its place among them."""
        before_slot[0] = 0
        for slot in range(self.named):
            item = self.by_place[slot]
            before_item[item] = before_slot[slot]
            before_slot[slot + 1] = before_slot[slot] + (self.left[self.first + node] >> item & 1)

    def log_mass(self) -> float:
        if self.ways > 1e6:
            limits.require_memory(8 * self.ways * self.nodes, "a ballot's lattice")
        self.strides[0] = 1
        for run in range(self.runs):
            self.strides[run + 1] = self.strides[run] * (self.run_length[run] + 1)
        for half in range(2):
            self.in_logs, self.power = half, self.tables + 3 * half * self.stride
            self.mass, self.share = self.power + self.stride, self.power + 2 * self.stride
            self.total = self.descend()
            if not half and self.total > (1e-150 if self.is_whole else 1e-280):
                return log(self.total)
        return self.total

    def descend(self) -> float:
        """Leave in each cell the chance of reaching it."""
        runs, ways, in_logs = self.runs, self.strides[self.runs], self.in_logs
        power, mass, share = self.power, self.mass, self.share
        cells = cython.cast(cython.p_double, self.cells.zeros(8 * ways * self.nodes))
        before_item, before_slot = cython.declare(cython.int[64]), cython.declare(cython.int[65])
        in_run, unnamed_before = cython.declare(cython.int[65]), cython.declare(cython.int[66])
        memcpy(in_run, self.run_length, 4 * runs)
        unnamed_before[0] = 0
        for here in range(ways * self.nodes if in_logs else 0):
            cells[here] = -INFINITY
        cells[0] = 0 if in_logs else 1
        for node in range(self.nodes - (not self.is_whole)):
            self.count_named(node, before_item, before_slot)
            first_edge, last_edge = self.first_edge[self.first + node], self.first_edge[self.first + node + 1]
            for way in range(ways):
                here = node * ways + way
                if here & 0x3FFF == 0x3FFF:
                    limits.checkpoint()
                for run in range(runs):
                    unnamed_before[run + 1] = unnamed_before[run] + in_run[run]
                value = _times(cells[here], share[before_slot[self.named] + unnamed_before[runs]], in_logs)
                for run in range(runs):
                    if in_run[run]:
                        weight = power[before_slot[self.run_follows[run]] + unnamed_before[run]]
                        weight = _times(value, _times(weight, mass[in_run[run]], in_logs), in_logs)
                        cells[here + self.strides[run]] = _plus(
                            cells[here + self.strides[run]], weight, in_logs
                        )
                for edge in range(first_edge, last_edge):
                    item, cell = self.edge_item[edge], self.edge_target[edge] * ways + way
                    weight = power[before_item[item] + unnamed_before[self.runs_before[item]]]
                    cells[cell] = _plus(cells[cell], _times(value, weight, in_logs), in_logs)
                # Count down like an odometer, which ends where it began.
                for run in range(runs):
                    if in_run[run]:
                        in_run[run] -= 1
                        break
                    in_run[run] = self.run_length[run]
        total = cells[self.nodes * ways - 1]
        for way in range(0 if self.is_whole else ways - 1):
            total = _plus(total, cells[(self.nodes - 1) * ways + way], in_logs)
        return total

    def ascend(
        self,
        points: cython.p_const_double,
        width: cython.Py_ssize_t,
        want_pairs: cython.bint,
        out: cython.p_double,
    ) -> cython.int:
        """After `log_mass` of the whole, add the chance of each move to the row of its slot.

        A named item's slot is its place. The nth item to be taken from a run has the run's nth place.
        The columns are ranks; or one, of `points`; or the slots that are next in line, in each other run.
        """
        runs, ways, in_logs = self.runs, self.strides[self.runs], self.in_logs
        cells = cython.cast(cython.p_double, self.cells.data)
        before_item, before_slot = cython.declare(cython.int[64]), cython.declare(cython.int[65])
        in_run, unnamed_before = cython.declare(cython.int[65]), cython.declare(cython.int[66])
        run_end, slots = cython.declare(cython.int[65]), cython.declare(cython.int[129])
        onward = cython.declare(cython.double[129])
        size: cython.int = self.named
        for run in range(runs):
            size += self.run_length[run]
            in_run[run], run_end[run] = 0, size - self.named + self.run_follows[run]
        unnamed_before[0] = 0
        scale: cython.double = -self.total if in_logs else 1 / self.total
        node: cython.int
        way: cython.Py_ssize_t
        for node in range(self.nodes - 1, -1, -1):
            self.count_named(node, before_item, before_slot)
            first_edge, last_edge = self.first_edge[self.first + node], self.first_edge[self.first + node + 1]
            for way in range(ways - 1, -1, -1):
                here = node * ways + way
                if here & 0xFFF == 0xFFF:
                    limits.checkpoint()
                moves: cython.int = 0
                for run in range(runs):
                    unnamed_before[run + 1] = unnamed_before[run] + in_run[run]
                    if in_run[run]:
                        weight = self.power[before_slot[self.run_follows[run]] + unnamed_before[run]]
                        weight = _times(weight, self.mass[in_run[run]], in_logs)
                        onward[moves] = _times(weight, cells[here + self.strides[run]], in_logs)
                        slots[moves] = run_end[run] - in_run[run]
                        moves += 1
                run_moves = moves
                for edge in range(first_edge, last_edge):
                    item = self.edge_item[edge]
                    weight = self.power[before_item[item] + unnamed_before[self.runs_before[item]]]
                    onward[moves] = _times(weight, cells[self.edge_target[edge] * ways + way], in_logs)
                    slots[moves] = self.places[item]
                    moves += 1
                count = before_slot[self.named] + unnamed_before[runs]
                reach = _times(_times(cells[here], self.share[count], in_logs), scale, in_logs)
                finish: cython.double = -INFINITY if in_logs else 0
                for move in range(moves):
                    finish = _plus(finish, onward[move], in_logs)
                    chance = exp(reach + onward[move]) if in_logs else reach * onward[move]
                    row = out + slots[move] * width
                    if points:
                        row[0] += chance * points[size - count]
                    elif want_pairs:
                        for other in range(run_moves):
                            row[slots[other]] += chance
                        for item in range(self.named):
                            row[self.places[item]] += chance * (self.left[self.first + node] >> item & 1)
                    elif size - count < width:
                        row[size - count] += chance
                cells[here] = _times(finish, self.share[count], in_logs) if moves else not in_logs
                for run in range(runs):
                    if in_run[run] < self.run_length[run]:
                        in_run[run] += 1
                        break
                    in_run[run] = 0
        return 0


@cython.final
@cython.cclass
class MallowsGiven:
    """Answers for one order after another. Pose each, take its `log_mass`, and then read one table."""

    def __init__(self) -> None:
        self.lattice, self.scratch = RunLattice(), Buffer()

    def pose(
        self,
        downsets: Downsets,
        nodes: cython.int,
        places: cython.p_const_int,
        named: cython.int,
        size: cython.int,
        phi: cython.double,
    ) -> float:
        """Give the steps of one pass. A negative size asks for the mass alone."""
        self.size = abs(size)
        self.lattice.tabulate(phi, self.size)
        self.lattice.use(downsets)
        for item in range(named):
            # Where all rankings are alike so is the reference, and the unnamed items can form one run.
            self.lattice.places[item] = item if phi == 1 else places[item]
            self.true_places[item] = places[item]
        return self.lattice.arrange(0, nodes, named, max(size, 0))

    def steps_and_cells(
        self, downsets: Downsets, places: Sequence[int], size: int, phi: float, is_whole: bool
    ) -> tuple[float, float]:
        """`pose`, for callers in Python. The downsets hold one lattice, of as many items as have places."""
        if not (0 < len(places) == len(set(places)) == downsets.left[0].bit_length() and 0 <= min(places)):
            raise ValueError("the places do not fit the order")
        if max(places) >= size:
            raise ValueError("a place is out of range")
        view: cython.int[::1] = array("i", places)
        nodes = len(downsets.left)
        steps = self.pose(
            downsets, nodes, cython.address(view[0]), len(places), size if is_whole else -size, phi
        )
        return steps, self.lattice.ways * nodes

    def log_mass(self) -> float:
        return self.lattice.log_mass()

    def per_item(
        self, points: cython.p_const_double, width: cython.Py_ssize_t, want_pairs: cython.bint
    ) -> cython.p_double:
        """A row for each item, with the columns of `RunLattice.ascend`. As much room again follows it."""
        items = cython.cast(cython.p_double, self.scratch.zeros(16 * self.size * width))
        slots = items + self.size * width
        self.lattice.ascend(points, width, want_pairs, slots)
        self.to_items(slots, width, items)
        return items

    def to_items(
        self, slots: cython.p_double, width: cython.Py_ssize_t, items: cython.p_double
    ) -> cython.int:
        """Mix the rows of each run's slots, going back through the insertions of its items."""
        lattice, power, mass = self.lattice, self.lattice.tables, self.lattice.tables + self.size + 1
        memset(items, 0, 8 * self.size * width)
        start: cython.int = 0
        last: cython.int
        for run in range(lattice.runs):
            rows = slots + (start + lattice.run_follows[run]) * width
            for last in range(lattice.run_length[run] - 1, 0, -1):
                if last * width > 1000:
                    limits.checkpoint()
                share, own = 1 / mass[last + 1], rows + last * width
                for column in range(width):
                    items[column] = share * own[column]
                for place in range(last):
                    row, taken = rows + place * width, share * power[last - place]
                    stays, moves = share * mass[last - place], taken * mass[place + 1]
                    for column in range(width):
                        items[column] += taken * row[column]
                        row[column] = stays * row[column] + moves * row[width + column]
                memcpy(own, items, 8 * width)
            start += lattice.run_length[run]
        if lattice.phi != 1:
            memcpy(items, slots, 8 * self.size * width)
            return 0
        for place in range(self.size if lattice.runs else 0):
            memcpy(items + place * width, slots + lattice.named * width, 8 * width)
        for item in range(lattice.named):
            memcpy(items + self.true_places[item] * width, slots + item * width, 8 * width)
        return 0

    def expected_points(self, points: Sequence[float]) -> list[float]:
        view: cython.double[::1] = array("d", [points[rank] for rank in range(self.size)])
        items = self.per_item(cython.address(view[0]), 1, False)
        return [items[item] for item in range(self.size)]

    def rank_chances(self, limit: cython.Py_ssize_t) -> list[list[float]]:
        limit = min(max(limit, 1), self.size)
        items = self.per_item(cython.NULL, limit, False)
        return [[items[item * limit + rank] for rank in range(limit)] for item in range(self.size)]

    def pair_chances(self) -> list[list[float]]:
        size: cython.Py_ssize_t = self.size
        lattice, items = self.lattice, self.per_item(cython.NULL, size, True)
        slots = items + size * size
        for place in range(size):
            for other in range(size):
                slots[other * size + place] = items[place * size + other]
        # An item that is above the next of a run is above all those that follow.
        start: cython.Py_ssize_t = 0
        for run in range(lattice.runs):
            first = start + lattice.run_follows[run]
            for cell in range((first + 1) * size, (first + lattice.run_length[run]) * size):
                slots[cell] += slots[cell - size]
            start += lattice.run_length[run]
        self.to_items(slots, size, items)
        upsets = slots
        fill_upsets(upsets, size, lattice.phi, False)
        named = {self.true_places[item] for item in range(lattice.named)}
        table, first = [], 0
        for place in range(size):
            limits.checkpoint()
            if place in named:
                first = first if lattice.phi == 1 else place + 1
            else:
                for other in range(first, place):
                    if other not in named:
                        items[other * size + place] = upsets[place - other]
                        items[place * size + other] = 1 - upsets[place - other]
            items[place * size + place] = 0
        for place in range(size):
            table.append([items[other * size + place] for other in range(size)])
        return table
