"""Exact inference over the sets of items that can lead a ranking.

A node is the set of items still to be ranked with the automaton's state; its value is the chance of the
event from there. Only nodes that are reachable and undecided exist, so evidence makes the work smaller.
Values are long doubles, whose range holds the likelihood of any ballot.
"""

from collections.abc import Sequence

import cython
from cython.cimports.libc.math import logl
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.pgpref.kernels.automaton import Automaton
from cython.cimports.pgpref.kernels.containers import Buffer, Table
from cython.cimports.pgpref.kernels.insertion import Rows

from pgpref import limits

MAX_SIZE = 64


class TooManyNodes(Exception):
    """The search stopped at its cap. Its argument estimates the full number."""


@cython.final
@cython.cclass
class Lattice:
    automaton: Automaton
    size: cython.int
    by_worth: cython.bint
    past_accept: cython.bint
    cap: cython.double
    deepest: cython.int
    word: cython.int[64]
    nodes_on_entry: cython.Py_ssize_t[65]
    tables: cython.p_longdouble
    table_memory: Buffer
    nodes: Table

    def __init__(
        self, automaton: Automaton, word: Sequence[int], law: object, past_accept: cython.bint = False
    ) -> None:
        """`law` is Rows, or Plackett-Luce worths. `past_accept` keeps the nodes that marginals need."""
        item: cython.int
        slot: cython.int
        if len(word) > MAX_SIZE or max(word) >= automaton.letters:
            raise ValueError("the word does not fit the lattice")
        self.automaton = automaton
        self.size = len(word)
        self.past_accept = past_accept
        self.nodes = Table(2, 2)
        self.table_memory = Buffer()
        self.tables = cython.cast(
            cython.p_longdouble, self.table_memory.zeros(16 * (2 * self.size + 1) * self.size)
        )
        self.by_worth = not isinstance(law, Rows)
        row: cython.p_longdouble = self.tables + 2 * self.size * self.size
        for item in range(self.size):
            self.word[item] = word[item]
            if self.by_worth:
                self.tables[item] = cython.cast(cython.double, law[item])  # type: ignore[index]
                continue
            # Per slot: the chances of taking it, and of going lower, given that no higher one is taken.
            cython.cast(Rows, law).fill(item, row)
            lower: cython.longdouble = 0
            for slot in range(item, -1, -1):
                reached: cython.longdouble = lower + row[slot]
                if reached > 0:
                    self.tables[2 * (item * self.size + slot)] = row[slot] / reached
                    self.tables[2 * (item * self.size + slot) + 1] = lower / reached
                lower = reached

    @cython.cfunc
    @cython.exceptval(check=False)
    def _moves(
        self, left: uint64_t, depth: cython.int, items: cython.p_int, chances: cython.p_longdouble
    ) -> cython.int:
        """List the items that can come next, with their chances, and say how many."""
        count: cython.int = 0
        item: cython.int
        mass: cython.longdouble = 0
        if self.by_worth:
            for item in range(self.size):
                if left >> item & 1:
                    mass += self.tables[item]
                    items[count] = item
                    count += 1
            for item in range(count):
                chances[item] = self.tables[items[item]] / mass
            return count
        # An item leads the rest if it takes the slot just below those ranked, and no later item does.
        mass = 1
        for item in range(self.size - 1, -1, -1):
            if not left >> item & 1:
                depth -= 1
                continue
            entry: cython.p_longdouble = self.tables + 2 * (item * self.size + depth)
            if entry[0] > 0:
                items[count] = item
                chances[count] = mass * entry[0]
                count += 1
            if entry[1] == 0:
                break
            mass *= entry[1]
        return count

    @cython.cfunc
    def _value(self, left: uint64_t, state: cython.int, depth: cython.int) -> cython.longdouble:
        if state == 0 or (state == 1 and not self.past_accept):
            return state
        if not left:
            return self.automaton.accepts(state)
        key = cython.declare(uint64_t[2], [left, state])
        node: cython.Py_ssize_t = self.nodes.find(key)
        if node < 0:
            node = self._expand(key, depth)
        return cython.cast(cython.p_longdouble, self.nodes.records)[2 * node + 1]

    @cython.cfunc
    def _expand(self, key: cython.pointer[uint64_t], depth: cython.int) -> cython.Py_ssize_t:
        """Add a node after all those below it, so that falling numbers are a topological order."""
        items = cython.declare(cython.int[64])
        chances = cython.declare(cython.longdouble[64])
        value: cython.longdouble = 0
        move: cython.int
        self.nodes_on_entry[depth] = self.nodes.count
        self.deepest = max(self.deepest, depth)
        for move in range(self._moves(key[0], depth, items, chances)):
            letter: cython.int = self.word[items[move]]
            state: cython.int = self.automaton.read(key[1], letter)
            if state:
                self.automaton.count_unread(letter, -1)
                value += chances[move] * self._value(key[0] ^ _bit(items[move]), state, depth + 1)
                self.automaton.count_unread(letter, 1)
        node: cython.Py_ssize_t = self.nodes.add(key)
        cython.cast(cython.p_longdouble, self.nodes.records)[2 * node + 1] = value
        if node & 1023 == 1023:
            limits.checkpoint()
            if node > self.cap:
                raise TooManyNodes(self._extrapolate(depth))
        return node

    def _extrapolate(self, depth: int) -> float:
        """The search is still in its first few branches: assume each grows it as those below did."""
        count: float = self.nodes.count
        unfinished = sum([self.nodes_on_entry[level] < count / 2 for level in range(1, depth + 1)])
        return float(count ** (1 + (unfinished + 0.5) / max(self.deepest + 1 - unfinished, 1)))

    @cython.cfunc
    def _all_unread(self, left: uint64_t) -> cython.int:
        """Tell the automaton which items are left, and give the number of those ranked."""
        depth: cython.int = self.size
        item: cython.int
        self.automaton.reset_unread()
        for item in range(self.size):
            if left >> item & 1:
                self.automaton.count_unread(self.word[item], 1)
                depth -= 1
        return depth

    @property
    def node_count(self) -> int:
        return int(self.nodes.count)

    def solve(self, cap: cython.double) -> tuple[float, float]:
        """The probability and its logarithm. After TooManyNodes, a call with a higher cap goes on."""
        self.cap = cap
        self._all_unread(_first(self.size))
        value: cython.longdouble = self._value(_first(self.size), self.automaton.start, 0)
        return value, logl(value)

    @cython.cfunc
    def _posterior(
        self,
        left: uint64_t,
        state: cython.int,
        items: cython.p_int,
        states: cython.p_int,
        shares: cython.p_double,
    ) -> cython.int:
        """Like `_moves`, given the event; also the state after each move. Needs a solved lattice."""
        chances = cython.declare(cython.longdouble[64])
        depth: cython.int = self._all_unread(left)
        count: cython.int = self._moves(left, depth, items, chances)
        total: cython.longdouble = 0
        move: cython.int
        for move in range(count):
            states[move] = self.automaton.read(state, self.word[items[move]])
            chances[move] *= self._value(left ^ _bit(items[move]), states[move], depth + 1)
            total += chances[move]
        for move in range(count):
            shares[move] = chances[move] / total
        return count

    def marginals(self, want_pairs: cython.bint) -> list[list[float]]:
        """`[item][rank - 1]` or `[better][worse]`, given the event. Needs `past_accept` and `solve`."""
        items = cython.declare(cython.int[64])
        states = cython.declare(cython.int[64])
        shares = cython.declare(cython.double[64])
        key = cython.declare(uint64_t[2])
        size: cython.int = self.size
        memory: Buffer = Buffer()
        table: cython.p_double = cython.cast(
            cython.p_double, memory.zeros(8 * (size * size + self.nodes.count))
        )
        visits: cython.p_double = table + size * size
        visits[self.nodes.count - 1] = 1
        node: cython.Py_ssize_t
        move: cython.int
        other: cython.int
        for node in range(self.nodes.count - 1, -1, -1):
            if node & 1023 == 1023:
                limits.checkpoint()
            if visits[node] == 0:
                continue
            left: uint64_t = self.nodes.records[4 * node]
            depth: cython.int = self._all_unread(left)
            for move in range(self._posterior(left, self.nodes.records[4 * node + 1], items, states, shares)):
                flow: cython.double = visits[node] * shares[move]
                key[0] = left ^ _bit(items[move])
                key[1] = states[move]
                if flow > 0 and key[0]:
                    visits[self.nodes.find(key)] += flow
                if want_pairs:
                    for other in range(size):
                        table[items[move] * size + other] += flow * (key[0] >> other & 1)
                else:
                    table[items[move] * size + depth] += flow
        return [[table[move * size + other] for other in range(size)] for move in range(size)]

    def draw(self, uniforms: Sequence[float]) -> list[int]:
        """One ranking given the event, from a uniform number per rank. Needs `solve`."""
        items = cython.declare(cython.int[64])
        states = cython.declare(cython.int[64])
        shares = cython.declare(cython.double[64])
        left: uint64_t = _first(self.size)
        state: cython.int = self.automaton.start
        move: cython.int
        ranking: list[int] = []
        while left:
            point: cython.double = uniforms[len(ranking)]
            chosen: cython.int = 0
            for move in range(self._posterior(left, state, items, states, shares)):
                if shares[move] > 0 and point >= 0:
                    chosen = move
                    point -= shares[move]
            ranking.append(items[chosen])
            left ^= _bit(items[chosen])
            state = states[chosen]
        return ranking


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _bit(item: cython.int) -> uint64_t:
    return cython.cast(uint64_t, 1) << item


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _first(count: cython.int) -> uint64_t:
    return (_bit(count - 1) << 1) - 1
