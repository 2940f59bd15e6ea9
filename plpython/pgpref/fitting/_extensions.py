# mypy: allow-untyped-decorators, no-warn-return-any
"""Sums over all the rankings that agree with a partial order, for many ballots at once."""

from array import array

import cython
from cython.cimports.libc.math import INFINITY, exp, log
from cython.cimports.pgpref._numbers import log_add
from cython.cimports.pgpref._paced import Paced
from cython.cimports.pgpref.inference.engines.orders._runs import RunLattice

from pgpref import limits
from pgpref.inference.engines.orders._downsets import Downsets


@cython.final
@cython.cclass
class Lattices(Paced):  # type: ignore[misc]
    """Ballot b names members[starts[b]:starts[b + 1]], and has node_counts[b] nodes from first_nodes[b]."""

    starts: cython.longlong[::1]
    members: cython.int[::1]
    first_nodes: cython.int[::1]
    node_counts: cython.int[::1]
    cells: cython.double[::1]
    runs: RunLattice

    def __init__(
        self,
        downsets: Downsets,
        starts: cython.longlong[::1],
        members: cython.int[::1],
        first_nodes: cython.int[::1],
        node_counts: cython.int[::1],
    ) -> None:
        self.starts, self.members = starts, members
        self.first_nodes, self.node_counts = first_nodes, node_counts
        self.cells = array("d", [0])
        self.runs = RunLattice()
        self.runs.use(downsets)

    @cython.cfunc
    def _reserve(self, count: cython.double) -> cython.void:
        if count > self.cells.shape[0]:
            limits.require_memory(8 * count, "the likelihood of one ballot")
            self.cells = array("d", [0]) * int(count)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _arrange(self, row: cython.Py_ssize_t, position: cython.int[::1]) -> cython.double:
        start: cython.Py_ssize_t = self.starts[row]
        named: cython.int = self.starts[row + 1] - start
        for item in range(named):
            self.runs.places[item] = position[self.members[start + item]]
        return self.runs.arrange(self.first_nodes[row], self.node_counts[row], named, 0)

    def mallows_steps(self, position: cython.int[::1]) -> float:
        """The work of one call of `mallows` on every ballot."""
        steps: cython.double = 0
        for row in range(self.first_nodes.shape[0]):
            self.spend(16)
            steps += self._arrange(row, position)
        return steps

    def mallows(
        self,
        position: cython.int[::1],
        theta: cython.double,
        a: cython.int,
        b: cython.int,
        out: cython.double[::1],
    ) -> None:
        """The log-likelihood of each ballot that names item a or b, or of all if a is negative."""
        self.runs.tabulate(exp(-theta), position.shape[0])
        entry: cython.Py_ssize_t
        for row in range(out.shape[0]):
            wanted: cython.bint = a < 0
            for entry in range(self.starts[row], self.starts[row + 1]):
                wanted |= self.members[entry] == a or self.members[entry] == b
            if wanted:
                self.spend(min(self._arrange(row, position), 1e6))
                out[row] = self.runs.log_mass()

    def plackett_luce(
        self,
        logs: cython.double[::1],
        worths: cython.double[::1],
        slope: cython.double[::1],
        out: cython.double[::1],
    ) -> None:
        """Each ballot's log-likelihood. Its gradient in the log worths is added to `slope`."""
        runs: RunLattice = self.runs
        node: cython.int
        for row in range(out.shape[0]):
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
                self.spend(size)
                pool[node], finish[node], visit[node] = 0, -INFINITY, 0
                for item in range(size):
                    if runs.left[first + node] >> item & 1:
                        pool[node] += worths[self.members[start + item]]
                for edge in range(runs.first_edge[first + node], runs.first_edge[first + node + 1]):
                    step: cython.double = logs[self.members[start + runs.edge_item[edge]]]
                    finish[node] = log_add(finish[node], step + finish[runs.edge_target[edge]])
                finish[node] -= log(pool[node])
            out[row] = finish[0]

            visit[0] = 1
            for node in range(nodes - 1):
                self.spend(size)
                for item in range(size):
                    if runs.left[first + node] >> item & 1:
                        member: cython.int = self.members[start + item]
                        slope[member] -= visit[node] * (worths[member] / pool[node])
                base: cython.double = finish[node] + log(pool[node])
                for edge in range(runs.first_edge[first + node], runs.first_edge[first + node + 1]):
                    member = self.members[start + runs.edge_item[edge]]
                    taken: cython.double = visit[node] * exp(
                        logs[member] + finish[runs.edge_target[edge]] - base
                    )
                    visit[runs.edge_target[edge]] += taken
                    slope[member] += taken
