# mypy: allow-untyped-decorators, no-warn-return-any
"""The states through which a ranking can pass on its way to satisfying an event.

A state is the items that have yet to arrive, the state of the event's automaton, and that of a `RankClock`.
Items of one *cohort* are interchangeable, so only their number is kept. States that cannot lead to the event
are left out. The last vertex is the start.
"""

from collections.abc import Sequence
from typing import Any

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.pgpref._memory import Arena, Buffer, HashTable
from cython.cimports.pgpref._paced import Paced
from cython.cimports.pgpref.events._automaton import ACCEPT, REJECT, Automaton
from cython.cimports.pgpref.inference.engines.shared._states import FREE, HOLDS, Jump, Vertex

from pgpref.errors import OverBudget

# The search recurses once for each item.
MAX_ARRIVALS = 2000

_DEAD = cython.declare(cython.int, -1)


@cython.final
@cython.cclass
class StateGraph:
    def __init__(self) -> None:
        self.vertex_memory, self.jump_memory = Buffer(), Buffer()
        self.vertex_count = self.jump_count = 0
        self.append(HOLDS, cython.NULL, 0)

    def append(self, level: cython.int, jumps: cython.pointer[Jump], count: cython.int) -> cython.int:
        size: cython.Py_ssize_t = cython.sizeof(Jump) * (self.jump_count + count)
        self.jumps = cython.cast(cython.pointer[Jump], self.jump_memory.reserve(size))
        size = cython.sizeof(Vertex) * (self.vertex_count + 1)
        self.vertices = cython.cast(cython.pointer[Vertex], self.vertex_memory.reserve(size))
        for i in range(count):
            self.jumps[self.jump_count + i] = jumps[i]
        self.vertices[self.vertex_count] = Vertex(self.jump_count, count, level)
        self.jump_count += count
        self.vertex_count += 1
        return self.vertex_count - 1

    def add_pivots(self, level: cython.int, pivots: Sequence[tuple[int, int]]) -> int:
        """A vertex at which only censuses choose. A pivot is a target, with a census if that is vertex 0."""
        memory: Buffer = Buffer()
        jumps = cython.cast(cython.pointer[Jump], memory.reserve(len(pivots) * cython.sizeof(Jump)))
        for i, (target, census) in enumerate(pivots):
            jumps[i] = Jump(target, -1, 1, census)
        return self.append(level, jumps, len(pivots))

    def censuses(self) -> set[int]:
        return {self.jumps[i].census for i in range(self.jump_count) if self.jumps[i].census >= 0}

    def jumps_by_level(self) -> dict[int, int]:
        counts = cython.declare(cython.int[64])
        for level in range(64):
            counts[level] = 0
        for i in range(self.vertex_count):
            counts[max(self.vertices[i].level, FREE) + 1] += self.vertices[i].count
        return {level - 1: counts[level] for level in range(64) if counts[level]}


class _TooManyStates(Exception):
    pass


@cython.final
@cython.cclass
class _StateSearch(Paced):  # type: ignore[misc]
    graph: StateGraph
    automaton: Automaton
    clock: Any
    cohorts: cython.int
    letters: cython.p_int
    leaders: cython.p_int
    stops_clock: cython.p_int
    anchors: cython.p_int  # per cohort, a bit for each of the clock's anchors whose label holds it
    anchored: cython.int[32]  # per anchor, its items that have yet to arrive
    last_anchors: cython.int
    key: cython.pointer[uint64_t]
    left: cython.p_ushort
    waiting: cython.int
    known: HashTable
    pending: cython.pointer[Jump]
    pending_count: cython.Py_ssize_t
    most_work: float
    memory: Arena
    pending_memory: Buffer

    def __init__(
        self, automaton: Automaton, cohorts: Sequence[tuple[int, int, int]], clock: Any, most_work: float
    ) -> None:
        self.graph, self.automaton, self.clock, self.most_work = StateGraph(), automaton, clock, most_work
        self.cohorts = len(cohorts)
        words: cython.int = 1 + (self.cohorts + 3) // 4
        self.memory, self.pending_memory, self.known = Arena(), Buffer(), HashTable(words, 1)
        self.key = cython.cast(cython.pointer[uint64_t], self.memory.zeros(8 * words))
        self.left = cython.cast(cython.p_ushort, self.key + 1)
        self.letters, self.leaders = self.memory.ints(self.cohorts), self.memory.ints(self.cohorts)
        self.anchors, self.stops_clock = self.memory.ints(self.cohorts), self.memory.ints(self.cohorts)
        automaton.reset_unread()
        for letter, count in clock.unread() if clock else ():
            automaton.count_unread(letter, count)
        for cohort, (letter, count, leader) in enumerate(cohorts):
            self.letters[cohort], self.leaders[cohort] = letter, leader
            self.stops_clock[cohort] = clock.deciding_letters >> letter & 1 if clock else 0
            for number, term in enumerate(clock.anchors if clock else ()):
                self.anchors[cohort] |= (term.letters >> letter & 1) << number
                self.last_anchors |= term.is_last << number
            self.change(cohort, count)

    @cython.cfunc
    @cython.exceptval(check=False)
    def change(self, cohort: cython.int, count: cython.int) -> cython.int:
        """Change how many of a cohort are to come, and give the anchors that its arrival would set."""
        self.left[cohort] += count
        self.waiting += count
        self.automaton.count_unread(self.letters[cohort], count)
        fired = self.anchors[cohort]
        for number in range(32 if fired else 0):
            if fired >> number & 1:
                self.anchored[number] += count
                if self.last_anchors >> number & 1 and self.anchored[number]:
                    fired ^= 1 << number
        return fired

    @cython.cfunc
    @cython.exceptval(-2, check=True)
    def visit(self, state: cython.int, reading: cython.int) -> cython.int:
        """The vertex of the items left, with these states of the automaton and the clock."""
        if not self.waiting and reading == FREE:
            return 0 if self.automaton.accepts(state) else _DEAD
        self.key[0] = cython.cast(uint64_t, state) << 32 | cython.cast(cython.uint, reading)
        count = self.known.count
        number = self.known.add(self.key)
        slot = (number + 1) * self.known.width - 1
        self.spend(30 + 6 * self.known.width)
        if number < count:
            return cython.cast(cython.int, self.known.records[slot])
        first = self.pending_count
        for cohort in range(self.cohorts):
            copies: cython.int = self.left[cohort]
            leader = self.leaders[cohort]
            if not copies or (leader >= 0 and self.left[leader]):
                continue
            states = self.automaton.states.count
            after = self.automaton.read(state, self.letters[cohort])
            self.spend(10 + (self.automaton.states.count > states) * 100 + self.automaton.state_bytes // 4)
            if after == REJECT:
                continue
            fired = self.change(cohort, -1)
            if reading == FREE:
                self.push(self.visit(after, FREE), cohort, copies, -1)
            elif after == ACCEPT or (
                (self.stops_clock[cohort] or not self.waiting) and not self.clock.awaits_crowd(reading)
            ):
                self.push(self.visit(after, FREE), cohort, copies, self.clock.census_so_far(reading))
            else:
                self.tick(after, reading, self.clock.arrivals(reading, fired), cohort, copies)
            self.change(cohort, 1)
            if state == ACCEPT:
                break
        if reading != FREE:
            self.tick(state, reading, self.clock.arrivals(reading, None), -1, 1)
        vertex = _DEAD
        if self.pending_count > first:
            level = HOLDS if state == ACCEPT else FREE if reading == FREE else self.clock.level(reading)
            vertex = self.graph.append(level, self.pending + first, self.pending_count - first)
        self.pending_count = first
        self.known.records[slot] = vertex
        return vertex

    @cython.cfunc
    def tick(
        self, state: cython.int, reading: cython.int, ticks: list[Any], cohort: cython.int, copies: cython.int
    ) -> cython.void:
        for following, letters, census in ticks:
            self.spend(150)
            after = state
            for letter in letters:
                after = self.automaton.read(after, letter)
                self.automaton.count_unread(letter, -1)
            is_over = following == FREE or after == ACCEPT
            if after != REJECT and (is_over or not (self.waiting or self.clock.awaits_crowd(following))):
                closing = self.clock.census_so_far(reading) if census < 0 else census
                self.push(self.visit(after, FREE), cohort, copies, closing)
            elif after != REJECT:
                self.push(self.visit(after, following), cohort, copies, -1)
            for letter in letters:
                self.automaton.count_unread(letter, 1)

    @cython.cfunc
    def push(
        self, target: cython.int, cohort: cython.int, copies: cython.int, census: cython.int
    ) -> cython.void:
        if target != _DEAD:
            self.pending_count += 1
            room = self.pending_memory.reserve(self.pending_count * cython.sizeof(Jump))
            self.pending = cython.cast(cython.pointer[Jump], room)
            self.pending[self.pending_count - 1] = Jump(target, cohort, copies, census)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def poll(self) -> cython.int:
        if self.work > self.most_work:
            raise _TooManyStates
        return Paced.poll(self)


def state_graph(
    automaton: Automaton, cohorts: Sequence[tuple[int, int, int]], clock: Any, most_seconds: float
) -> StateGraph | None:
    """A cohort is a letter, a count, and a cohort that the event puts ahead of it or else -1.

    None if the search takes too long. The graph of an impossible event has no jumps.
    """
    if sum([count for _, count, _ in cohorts]) > MAX_ARRIVALS:
        return None
    search: _StateSearch = _StateSearch(automaton, cohorts, clock, most_seconds * 1e9)
    try:
        start = search.visit(automaton.start, 0 if clock else FREE)
    except (_TooManyStates, OverBudget):
        return None
    return StateGraph() if start == _DEAD else search.graph
