# mypy: allow-untyped-decorators, no-warn-return-any
"""An event as an automaton that reads a ranking from the top. States are made as they are reached.

The symbols are the letters; then for each label, "its last item has just been read"; then `settle`, which
says that no other label has run out. A state is a vector of slots: a verdict per gate of the formula, a flag
per pattern node, and a clock per gap. A decided gate clears the slots below it, so that states which differ
only in what no longer matters are one state. `automata` lays out the gates.
"""

from collections.abc import Sequence

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.pgpref._memory import Arena, Buffer, HashTable

from pgpref import limits

MATCH, GAP, NOT, AND, OR = range(5)
ORIGIN_TERM = -1

_MATCH = cython.declare(cython.int, 0)
_GAP = cython.declare(cython.int, 1)
_NOT = cython.declare(cython.int, 2)
_AND = cython.declare(cython.int, 3)
_OR = cython.declare(cython.int, 4)
_OPEN = cython.declare(cython.int, 0)
_FALSE = cython.declare(cython.int, 1)
_TRUE = cython.declare(cython.int, 2)
# Every gate starts with its kind, its length in `code`, its first slot and its number of slots.
_HEADER = cython.declare(cython.int, 4)
# Sharing progress takes time quadratic in the size of a union.
_MOST_SLOTS_TO_SHARE = cython.declare(cython.int, 1000)


@cython.final
@cython.cclass
class Automaton:
    def __init__(self, code: Sequence[int], member: bytes, letters: cython.int) -> None:
        """`member[letter * labels + label]` says whether items of that letter carry that label."""
        i: cython.Py_ssize_t
        self.letters = letters
        self.labels = len(member) // letters
        self.settle = letters + self.labels
        self.member_bytes = member
        self.member = member
        self.memory = Arena()
        self.code, self.unread = self.memory.copy(code), self.memory.ints(self.labels)

        # The labels of letter n stand from label_lists[n] up to label_lists[n + 1], in the same array.
        self.label_lists = self.memory.ints(letters + 1 + member.count(1))
        end: cython.int = letters + 1
        for i in range(letters):
            self.label_lists[i] = end
            for label in range(self.labels):
                if self.member[i * self.labels + label]:
                    self.label_lists[end] = label
                    end += 1
        self.label_lists[letters] = end

        self.state_bytes = (2 * self.code[3] + 7) // 8 * 8
        self.states = HashTable(self.state_bytes // 8)
        self.capacity = 0
        self.scratch = cython.cast(cython.p_short, self.memory.zeros(self.state_bytes))
        for i in (_FALSE, _TRUE):
            self.scratch[0] = i
            self._intern()
        self.scratch[0] = _OPEN
        self._advance(self.code, -1)
        self.start = self._intern()

    def _fires(self, term: cython.int, symbol: cython.int) -> cython.bint:
        """A term is a label, for its first item, or `labels` more for its last; -1 is rank 0."""
        if term < 0 or symbol < 0:
            return term == symbol
        if term >= self.labels:
            return term - self.labels == symbol - self.letters
        return symbol < self.letters and self.member[symbol * self.labels + term] != 0

    def _advance_match(self, gate: cython.p_int, symbol: cython.int) -> cython.int:
        """A node is (label, is leaf, count, parents' slots). Children go first: no item fills an edge."""
        node: cython.p_int = gate + _HEADER
        verdict: cython.int = _TRUE
        slot: cython.int
        parent: cython.int
        for slot in range(gate[2] + 1, gate[2] + gate[3]):
            if not self.scratch[slot]:
                if self._fires(node[0] + self.labels, symbol):
                    return _FALSE
                # A leaf whose parents are matched is sure to be, so long as its label has items left.
                is_due: cython.bint = node[1] if symbol == self.settle else self._fires(node[0], symbol)
                for parent in range(node[2] if is_due else 0):
                    is_due &= self.scratch[node[3 + parent]]
                self.scratch[slot] = is_due
                if not is_due:
                    verdict = _OPEN
            node += 3 + node[2]
        return verdict

    def _advance_gap(self, gate: cython.p_int, symbol: cython.int) -> cython.int:
        """rank(a) - rank(b) <= most. The clock counts up from 1 once a is read, or down from -1 once b is."""
        clock: cython.p_short = self.scratch + gate[2] + 1
        most: cython.int = gate[_HEADER + 2]
        if 0 <= symbol < self.letters:
            clock[0] += (clock[0] > 0) - (clock[0] < 0)
        if clock[0] == 0 and self._fires(gate[_HEADER], symbol):
            clock[0] = 1
        if clock[0] > 0:
            if 1 - clock[0] <= most:
                return _TRUE
            return _FALSE if self._fires(gate[_HEADER + 1], symbol) else _OPEN
        if clock[0] == 0 and self._fires(gate[_HEADER + 1], symbol):
            clock[0] = -1
        if clock[0] < 0:
            if -1 - clock[0] > most:
                return _FALSE
            return _TRUE if self._fires(gate[_HEADER], symbol) else _OPEN
        return _OPEN

    def _share_progress(self, gate: cython.p_int) -> cython.void:
        """Let each pattern of a union skip to where a twin has got, if the rest of the two is the same.

        That leaves the event as it is, and makes one state of those that differ only in which twin led.
        """
        if gate[0] == _MATCH or gate[0] == _GAP:
            return
        leader: cython.p_int = gate + _HEADER
        while leader < gate + gate[1]:
            if self.scratch[leader[2]] == _OPEN and leader[0] != _MATCH:
                self._share_progress(leader)
            elif gate[0] == _OR and leader[0] == _MATCH and self._has_progress(leader):
                twin: cython.p_int = gate + _HEADER
                while twin < gate + gate[1]:
                    if twin != leader and twin[0] == _MATCH and self._can_follow(twin, leader):
                        memcpy(self.scratch + twin[2], self.scratch + leader[2], 2 * leader[3])
                    twin += twin[1]
            leader += leader[1]

    def _has_progress(self, pattern: cython.p_int) -> cython.bint:
        slot: cython.int
        for slot in range(pattern[2] + 1, pattern[2] + pattern[3]):
            if self.scratch[slot]:
                return True
        return False

    def _can_follow(self, twin: cython.p_int, leader: cython.p_int) -> cython.bint:
        if twin[1] != leader[1] or twin[3] != leader[3]:
            return False
        at: cython.int = _HEADER
        node: cython.int
        i: cython.int
        for node in range(1, leader[3]):
            if twin[at + 2] != leader[at + 2]:
                return False
            if not self.scratch[leader[2] + node]:
                if self.scratch[twin[2] + node] or twin[at] != leader[at]:
                    return False
                for i in range(at + 3, at + 3 + leader[at + 2]):
                    if twin[i] - twin[2] != leader[i] - leader[2]:
                        return False
            at += 3 + leader[at + 2]
        return True

    def _advance(self, gate: cython.p_int, symbol: cython.int) -> cython.int:
        """Feed a symbol to the gate's slots in `scratch`, and give its verdict."""
        verdict: cython.int = self.scratch[gate[2]]
        if verdict != _OPEN:
            return verdict
        if gate[0] == _MATCH:
            verdict = self._advance_match(gate, symbol)
        elif gate[0] == _GAP:
            verdict = self._advance_gap(gate, symbol)
        elif gate[0] == _NOT:
            verdict = self._advance(gate + _HEADER, symbol)
            if verdict != _OPEN:
                verdict = _TRUE + _FALSE - verdict
        else:
            decisive: cython.int = _FALSE if gate[0] == _AND else _TRUE
            verdict = _TRUE + _FALSE - decisive
            part: cython.p_int = gate + _HEADER
            while part < gate + gate[1] and verdict != decisive:
                outcome: cython.int = self._advance(part, symbol)
                if outcome == decisive or outcome == _OPEN:
                    verdict = outcome
                part += part[1]
        if verdict != _OPEN:
            memset(self.scratch + gate[2], 0, 2 * gate[3])
            self.scratch[gate[2]] = verdict
        return verdict

    def _at_end(self, gate: cython.p_int, slots: cython.p_short) -> cython.bint:
        if slots[gate[2]] != _OPEN or gate[0] == _MATCH:
            return slots[gate[2]] == _TRUE
        if gate[0] == _GAP:
            return slots[gate[2] + 1] > 0
        if gate[0] == _NOT:
            return not self._at_end(gate + _HEADER, slots)
        part: cython.p_int = gate + _HEADER
        while part < gate + gate[1]:
            if self._at_end(part, slots) != (gate[0] == _AND):
                return gate[0] != _AND
            part += part[1]
        return gate[0] == _AND

    def _intern(self) -> cython.int:
        state: cython.Py_ssize_t = self.states.add(cython.cast(cython.pointer[uint64_t], self.scratch))
        if state >= self.capacity:
            self._widen(max(16, 2 * self.capacity))
        return state

    def _widen(self, capacity: cython.Py_ssize_t) -> cython.int:
        """`transitions` is laid out by symbol, so a run of states under one symbol stays in the cache."""
        memory: Buffer = Buffer(self.memory.is_cache)
        wider: cython.p_int = cython.cast(cython.p_int, memory.reserve(4 * capacity * (self.settle + 1)))
        for symbol in range(self.settle + 1):
            if capacity > 100_000:
                limits.checkpoint()
            memset(wider + symbol * capacity, 255, 4 * capacity)
            if self.capacity:
                memcpy(
                    wider + symbol * capacity, self.transitions + symbol * self.capacity, 4 * self.capacity
                )
        self.transition_memory, self.capacity = memory, capacity
        self.transitions: cython.p_int = wider
        return 0

    def step(self, state: cython.int, symbol: cython.int) -> cython.int:
        target: cython.int = self.transitions[symbol * self.capacity + state]
        if target < 0:
            memcpy(self.scratch, self.states.records + state * self.states.width, self.state_bytes)
            self._advance(self.code, symbol)
            if self.scratch[0] == _OPEN and self.code[3] < _MOST_SLOTS_TO_SHARE:
                self._share_progress(self.code)
            target = self._intern()
            self.transitions[symbol * self.capacity + state] = target
        return target

    def accepts(self, state: cython.int) -> cython.bint:
        """Whether the event holds if the ranking ends here."""
        return self._at_end(
            self.code, cython.cast(cython.p_short, self.states.records + state * self.states.width)
        )

    def last_edges(self, state: cython.int, labels: cython.p_int, most: cython.int) -> cython.int:
        """List as (better, worse) labels the edges that would alone complete the event, and count them."""
        slots: cython.p_short = cython.cast(cython.p_short, self.states.records + state * self.states.width)
        gate: cython.p_int = self.code + _HEADER * (self.code[0] == _OR)
        count: cython.int = 0
        slot: cython.int
        while gate < self.code + self.code[1] and count < most:
            node: cython.p_int = gate + _HEADER
            unmatched: cython.int = 0
            is_leaf: cython.bint = True
            is_open_pattern: cython.bint = gate[0] == _MATCH and slots[gate[2]] == _OPEN
            for slot in range(gate[2] + 1, gate[2] + gate[3] if is_open_pattern else 0):
                if not slots[slot]:
                    labels[2 * count + (unmatched == 0)] = node[0]
                    unmatched += 1
                    is_leaf = node[1]
                node += 3 + node[2]
            # Children go first, so the second of two unmatched nodes is a leaf or the first's parent.
            count += unmatched == 2 and not is_leaf
            gate += gate[1]
        return count

    def reset_unread(self) -> cython.void:
        memset(self.unread, 0, 4 * self.labels)

    def count_unread(self, letter: cython.int, change: cython.int) -> cython.void:
        """Keep count of the items still to come, by which `read` knows a label's last item."""
        for i in range(self.label_lists[letter], self.label_lists[letter + 1]):
            self.unread[self.label_lists[i]] += change

    def read(self, state: cython.int, letter: cython.int) -> cython.int:
        """The state after one of the unread items."""
        state = self.step(state, letter)
        for i in range(self.label_lists[letter], self.label_lists[letter + 1]):
            if self.unread[self.label_lists[i]] == 1:
                state = self.step(state, self.letters + self.label_lists[i])
        return self.step(state, self.settle)

    def matches(self, word: cython.p_int, size: cython.Py_ssize_t) -> cython.bint:
        """Run over a whole ranking without making states, of which random rankings would make ever more."""
        self.reset_unread()
        for at in range(size):
            self.count_unread(word[at], 1)
        memcpy(self.scratch, self.states.records + self.start * self.states.width, self.state_bytes)
        for at in range(size):
            if self._advance(self.code, word[at]) != _OPEN:
                break
            self.count_unread(word[at], -1)
            for i in range(self.label_lists[word[at]], self.label_lists[word[at] + 1]):
                if self.unread[self.label_lists[i]] == 0:
                    self._advance(self.code, self.letters + self.label_lists[i])
        return self._at_end(self.code, self.scratch)
