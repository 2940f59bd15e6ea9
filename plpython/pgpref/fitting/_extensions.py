# mypy: allow-untyped-decorators, no-warn-return-any
"""Sums over all the rankings that agree with a partial order, for many ballots at once.

A ranking is built from the top. The sets of a ballot's items that can be left over form a lattice, which
does not depend on the model: it is built once, and shared by ballots of the same shape.
"""

from array import array

import cython
from cython.cimports.libc.math import INFINITY, exp, log, log1p

from pgpref import limits

MAX_NAMED = 64


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _log_add(a: cython.double, b: cython.double) -> cython.double:
    if a < b:
        a, b = b, a
    return a if b == -INFINITY else a + log1p(exp(b - a))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _flow(
    cell: cython.double, value: cython.double, a: cython.double, b: cython.double, in_logs: cython.bint
) -> cython.double:
    return _log_add(cell, value + a + b) if in_logs else cell + value * a * b


class Builder:
    """Node n is the set `left[n]`, as bits; its edges run from `first_edge[n]` to `first_edge[n + 1]`."""

    def __init__(self) -> None:
        self.left, self.first_edge = array("Q"), array("i", [0])
        self.edge_item, self.edge_target = array("i"), array("i")
        self.edges_tried = 0

    def add(self, above: tuple[int, ...], max_edges: cython.Py_ssize_t) -> tuple[int, int]:
        """The first node and the node count for items whose betters are the bits of `above`; 0s if too large.

        Edge targets count from the first node, and always lie after their source.
        """
        size: cython.int = len(above)
        betters: cython.ulonglong[::1] = array("Q", above)
        item: cython.int
        one: cython.ulonglong = 1
        nodes: list[int] = [(one << size - 1) * 2 - 1]
        numbers: dict[int, int] = {}
        ends: list[int] = []
        items: list[int] = []
        targets: list[int] = []
        left: cython.ulonglong
        for left in nodes:
            for item in range(size):
                if left >> item & 1 and not left & betters[item]:
                    rest = int(left ^ one << item)
                    if rest not in numbers:
                        numbers[rest] = len(nodes)
                        nodes.append(rest)
                    items.append(item)
                    targets.append(numbers[rest])
            ends.append(len(self.edge_item) + len(items))
            if len(ends) % 1024 == 1:
                limits.checkpoint()
            if len(items) > max_edges:
                self.edges_tried += len(items)
                return 0, 0
        self.edges_tried += len(items)
        self.left.extend(nodes)
        self.first_edge.extend(ends)
        self.edge_item.extend(items)
        self.edge_target.extend(targets)
        return len(self.left) - len(nodes), len(nodes)


@cython.final
@cython.cclass
class Lattices:
    """Ballot b names members[starts[b]:starts[b + 1]], and has node_counts[b] nodes from first_nodes[b]."""

    left: cython.ulonglong[::1]
    first_edge: cython.int[::1]
    edge_item: cython.int[::1]
    edge_target: cython.int[::1]
    starts: cython.longlong[::1]
    members: cython.int[::1]
    first_nodes: cython.int[::1]
    node_counts: cython.int[::1]
    cells: cython.double[::1]
    work: cython.longlong

    # The ballot in hand, in the order of the centre. Unnamed items between two named ones form a run.
    by_position: cython.int[64]
    runs_before: cython.int[64]
    run_length: cython.int[64]
    run_follows: cython.int[64]
    run_count: cython.int

    def __init__(
        self,
        builder: Builder,
        starts: cython.longlong[::1],
        members: cython.int[::1],
        first_nodes: cython.int[::1],
        node_counts: cython.int[::1],
    ) -> None:
        self.left, self.first_edge = builder.left, builder.first_edge
        self.edge_item, self.edge_target = builder.edge_item, builder.edge_target
        self.starts, self.members = starts, members
        self.first_nodes, self.node_counts = first_nodes, node_counts
        self.cells = array("d", [0])
        self.work = 0

    @cython.cfunc
    @cython.inline
    def _spend(self, steps: cython.longlong) -> cython.int:
        self.work += steps
        if self.work > 200_000:
            self.work = 0
            limits.checkpoint()
        return 0

    @cython.cfunc
    def _reserve(self, count: cython.double) -> cython.void:
        if count > self.cells.shape[0]:
            limits.require_memory(8 * count, "the likelihood of one ballot")
            self.cells = array("d", [0]) * int(count)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _arrange(self, row: cython.Py_ssize_t, position: cython.int[::1]) -> cython.double:
        """Find the runs, and return the number of ways in which they can be partly used."""
        start: cython.Py_ssize_t = self.starts[row]
        size: cython.int = self.starts[row + 1] - start
        places = cython.declare(cython.int[64])
        item: cython.int
        slot: cython.int
        for item in range(size):
            here: cython.int = position[self.members[start + item]]
            slot = item
            while slot and places[slot - 1] > here:
                places[slot], self.by_position[slot] = places[slot - 1], self.by_position[slot - 1]
                slot -= 1
            places[slot], self.by_position[slot] = here, item
        ways: cython.double = 1
        self.run_count = 0
        for slot in range(size):
            if slot and places[slot] > places[slot - 1] + 1:
                self.run_length[self.run_count] = places[slot] - places[slot - 1] - 1
                self.run_follows[self.run_count] = slot
                ways *= places[slot] - places[slot - 1]
                self.run_count += 1
            self.runs_before[self.by_position[slot]] = self.run_count
        return ways

    def mallows_steps(self, position: cython.int[::1]) -> float:
        """The work of one call of `mallows` on every ballot."""
        row: cython.Py_ssize_t
        steps: cython.double = 0
        for row in range(self.first_nodes.shape[0]):
            self._spend(16)
            ways: cython.double = self._arrange(row, position)
            first: cython.int = self.first_nodes[row]
            nodes: cython.int = self.node_counts[row]
            edges: cython.double = self.first_edge[first + nodes] - self.first_edge[first]
            steps += ways * (edges + nodes * (1.0 + self.run_count))
            steps += nodes * (self.starts[row + 1] - self.starts[row])
        return steps

    def mallows(
        self,
        position: cython.int[::1],
        tables: cython.double[:, :, ::1],
        a: cython.int,
        b: cython.int,
        out: cython.double[::1],
    ) -> None:
        """The log-likelihood of each ballot that names item a or b, or of all if a is negative.

        tables[0] holds phi^n, the sum [n] of the powers below n, and 1 / [n]; tables[1] holds their logs.
        """
        row: cython.Py_ssize_t
        entry: cython.Py_ssize_t
        for row in range(out.shape[0]):
            wanted: cython.bint = a < 0
            for entry in range(self.starts[row], self.starts[row + 1]):
                wanted |= self.members[entry] == a or self.members[entry] == b
            if wanted:
                ways: cython.double = self._arrange(row, position)
                self._reserve(ways * self.node_counts[row])
                chance: cython.double = self._sum(row, cython.cast(cython.Py_ssize_t, ways), tables, False)
                if chance > 1e-280:
                    out[row] = log(chance)
                else:
                    out[row] = self._sum(row, cython.cast(cython.Py_ssize_t, ways), tables, True)

    @cython.cfunc
    def _sum(
        self,
        row: cython.Py_ssize_t,
        ways: cython.Py_ssize_t,
        tables: cython.double[:, :, ::1],
        in_logs: cython.bint,
    ) -> cython.double:
        """The next item is taken with weight phi^(items left before it in the centre).

        Only the number of items left in each run matters, and items outside the named ones' span not at all.
        """
        size: cython.int = self.starts[row + 1] - self.starts[row]
        first: cython.int = self.first_nodes[row]
        nodes: cython.int = self.node_counts[row]
        runs: cython.int = self.run_count
        power: cython.p_double = cython.address(tables[in_logs, 0, 0])
        mass: cython.p_double = cython.address(tables[in_logs, 1, 0])
        share: cython.p_double = cython.address(tables[in_logs, 2, 0])
        cells: cython.p_double = cython.address(self.cells[0])
        named_before_item = cython.declare(cython.int[64])
        named_before_slot = cython.declare(cython.int[64])
        unnamed_before = cython.declare(cython.int[65])
        in_run = cython.declare(cython.int[64])
        strides = cython.declare(cython.Py_ssize_t[65])
        node: cython.int
        slot: cython.int
        run: cython.int
        edge: cython.int
        way: cython.Py_ssize_t
        nothing: cython.double = -INFINITY if in_logs else 0

        strides[0], unnamed_before[0] = 1, 0
        for run in range(runs):
            strides[run + 1] = strides[run] * (self.run_length[run] + 1)
            in_run[run] = self.run_length[run]
        for way in range(ways * nodes):
            cells[way] = nothing
        cells[0] = 0 if in_logs else 1
        for node in range(nodes - 1):
            named: cython.int = 0
            for slot in range(size):
                named_before_slot[slot] = named_before_item[self.by_position[slot]] = named
                named += self.left[first + node] >> self.by_position[slot] & 1
            for way in range(ways):
                self._spend(1)
                here: cython.Py_ssize_t = node * ways + way
                for run in range(runs):
                    unnamed_before[run + 1] = unnamed_before[run] + in_run[run]
                scale: cython.double = share[named + unnamed_before[runs]]
                value: cython.double = cells[here] + scale if in_logs else cells[here] * scale
                for run in range(runs):
                    if in_run[run]:
                        ahead: cython.int = named_before_slot[self.run_follows[run]] + unnamed_before[run]
                        cell: cython.Py_ssize_t = here + strides[run]
                        cells[cell] = _flow(cells[cell], value, power[ahead], mass[in_run[run]], in_logs)
                for edge in range(self.first_edge[first + node], self.first_edge[first + node + 1]):
                    item: cython.int = self.edge_item[edge]
                    ahead = named_before_item[item] + unnamed_before[self.runs_before[item]]
                    cell = self.edge_target[edge] * ways + way
                    cells[cell] = _flow(cells[cell], value, power[ahead], mass[1], in_logs)
                # Count down like an odometer, which ends where it began.
                for run in range(runs):
                    if in_run[run]:
                        in_run[run] -= 1
                        break
                    in_run[run] = self.run_length[run]
        total: cython.double = nothing
        for way in range((nodes - 1) * ways, nodes * ways):
            total = _flow(total, cells[way], mass[1], mass[1], in_logs)
        return total

    def plackett_luce(
        self,
        logs: cython.double[::1],
        worths: cython.double[::1],
        voters: cython.double[::1],
        slope: cython.double[::1],
        out: cython.double[::1],
    ) -> None:
        """Each ballot's log-likelihood. The weighted gradient in the log worths is added to `slope`."""
        row: cython.Py_ssize_t
        node: cython.int
        edge: cython.int
        item: cython.int
        for row in range(voters.shape[0]):
            start: cython.Py_ssize_t = self.starts[row]
            size: cython.int = self.starts[row + 1] - start
            first: cython.int = self.first_nodes[row]
            nodes: cython.int = self.node_counts[row]
            self._reserve(3.0 * nodes)
            pool: cython.p_double = cython.address(self.cells[0])
            finish: cython.p_double = pool + nodes  # the log of the chance to go on in agreement
            visit: cython.p_double = finish + nodes  # the chance to pass here, given the ballot

            finish[nodes - 1] = visit[nodes - 1] = 0
            for node in range(nodes - 2, -1, -1):
                self._spend(size)
                pool[node], finish[node], visit[node] = 0, -INFINITY, 0
                for item in range(size):
                    if self.left[first + node] >> item & 1:
                        pool[node] += worths[self.members[start + item]]
                for edge in range(self.first_edge[first + node], self.first_edge[first + node + 1]):
                    step: cython.double = logs[self.members[start + self.edge_item[edge]]]
                    finish[node] = _log_add(finish[node], step + finish[self.edge_target[edge]])
                finish[node] -= log(pool[node])
            out[row] = finish[0]

            visit[0] = voters[row]
            for node in range(nodes - 1):
                self._spend(size)
                for item in range(size):
                    if self.left[first + node] >> item & 1:
                        member: cython.int = self.members[start + item]
                        slope[member] -= visit[node] * (worths[member] / pool[node])
                base: cython.double = finish[node] + log(pool[node])
                for edge in range(self.first_edge[first + node], self.first_edge[first + node + 1]):
                    member = self.members[start + self.edge_item[edge]]
                    taken: cython.double = visit[node] * exp(
                        logs[member] + finish[self.edge_target[edge]] - base
                    )
                    visit[self.edge_target[edge]] += taken
                    slope[member] += taken
