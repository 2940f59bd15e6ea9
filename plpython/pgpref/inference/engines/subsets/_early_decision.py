# mypy: allow-untyped-decorators, no-warn-return-any
"""See early that a union of patterns will hold, in whatever order the remaining items come.

A pattern that lacks only one edge, a > b, fails only if no remaining a comes before a remaining b. When the
patterns' demands of that kind form a cycle, they cannot all fail. Most states of a wide union end this way.
"""

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.events._automaton import Automaton
from cython.cimports.pgpref.inference.engines.subsets._early_decision import Verdict

_MULTIPLIER = cython.declare(uint64_t, 0x5851F42D4C957F2D)


@cython.final
@cython.cclass
class EarlyDecision:
    """Lattices may share one if they have the same automaton and word."""

    def __init__(self, automaton: Automaton) -> None:
        self.automaton, self.memory = automaton, Buffer()
        self.betters: uint64_t[64]
        self.worses: uint64_t[64]
        self.recent: Verdict[256]
        self.edge_count = self.known = 0

    def catch_up(self, holders: cython.pointer[uint64_t]) -> cython.int:
        """Note the last edges of the automaton's new states. `holders` has each label's items."""
        count: cython.Py_ssize_t = self.automaton.states.count
        labels = cython.declare(cython.int[128])
        self.edges_of = cython.cast(cython.pointer[uint64_t], self.memory.reserve(8 * count))
        for state in range(self.known, count):
            self.edges_of[state] = 0
            for i in range(self.automaton.last_edges(state, labels, 64)):
                self.edges_of[state] |= self._edge_bit(holders[labels[2 * i]], holders[labels[2 * i + 1]])
        self.known = count
        return 0

    def _edge_bit(self, betters: uint64_t, worses: uint64_t) -> uint64_t:
        """Edges past the 64th have no bit, so the decision may come later."""
        edge: cython.int = 0
        while edge < self.edge_count and (self.betters[edge] != betters or self.worses[edge] != worses):
            edge += 1
        if edge == 64:
            return 0
        self.betters[edge], self.worses[edge] = betters, worses
        self.edge_count = max(self.edge_count, edge + 1)
        return cython.cast(uint64_t, 1) << edge

    def is_sure(self, state: cython.int, remaining: uint64_t) -> cython.bint:
        edges: uint64_t = self.edges_of[state]
        if not edges:
            return False
        # The states of one set have few different edges between them.
        recent: cython.pointer[Verdict] = self.recent + (edges * _MULTIPLIER >> 56)
        if recent.edges != edges or recent.remaining != remaining:
            recent[0] = Verdict(edges, remaining, self._has_cycle(edges, remaining))
        return recent.is_sure

    def _has_cycle(self, edges: uint64_t, remaining: uint64_t) -> cython.bint:
        """Take away the items that complete no edge by coming next, until none is left or none can go."""
        while remaining:
            held: uint64_t = 0
            for edge in range(self.edge_count):
                worses: uint64_t = remaining & self.worses[edge] & -(edges >> edge & 1)
                # An item that is the only b cannot come before itself.
                others: uint64_t = ~worses | -cython.cast(uint64_t, worses & (worses - 1) != 0)
                held |= self.betters[edge] & others & -cython.cast(uint64_t, worses != 0)
            if not remaining & ~held:
                return True
            remaining &= held
        return False
