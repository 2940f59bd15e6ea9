# mypy: allow-untyped-decorators, no-warn-return-any
"""Test an event on each of a list of draws. Ties are broken at random, so try each way to break them.

A *tier* is some items that tie. If all its orders leave the automaton in one state, it stays a tie. Otherwise
each of its items in turn goes first, and the others still tie.
"""

from collections.abc import Sequence

import cython
from cython.cimports.libc.string import memcpy, memmove, memset
from cython.cimports.pgpref._memory import Arena
from cython.cimports.pgpref._paced import Paced
from cython.cimports.pgpref.events._automaton import ACCEPT, Automaton
from cython.cimports.pgpref.models.laws._draw_table import DrawTable

from pgpref import costs, limits

_SEVERAL = cython.declare(cython.int, -1)
_MOST_STATE_BYTES = cython.declare(cython.Py_ssize_t, 4 << 20)


class _TooManyWays(Exception):
    pass


@cython.final
@cython.cclass
class Sieve(Paced):  # type: ignore[misc]
    """`share` is the chance of the event, but for the `hard` draws, each of which is quicker to plan for.

    Those are listed by their letters and tiers, which decide their chance. With `keeps_draws`, `kept` has the
    draws in which the event holds, as the data of a table, by how many of them weigh as much as a whole draw.
    """

    share = cython.declare(cython.double, visibility="readonly")
    hard = cython.declare(dict, visibility="readonly")
    kept = cython.declare(dict, visibility="readonly")
    automaton: Automaton
    size: cython.int
    word: cython.p_int
    by_letter: cython.p_int
    keeps_draws: cython.bint
    memory: Arena
    # Of the draw in hand.
    row: cython.p_ushort  # as a table holds it
    ranking: cython.p_int  # each tier is sorted by letter
    letters: cython.p_int  # of each rank, at first
    ends: cython.p_int  # of each rank's tier
    found: list[tuple[float, bytes]]
    steps_left: float

    def __init__(
        self, automaton: Automaton, word: Sequence[int], table: DrawTable, keeps_draws: bool
    ) -> None:
        if table.size != len(word) or max(word) >= automaton.letters:
            raise ValueError("the draws do not fit the word")
        self.automaton, self.size, self.keeps_draws, self.memory = automaton, len(word), keeps_draws, Arena()
        self.word = self.memory.copy(word)
        self.by_letter = self.memory.copy(sorted(range(self.size), key=word.__getitem__))
        self.row = cython.cast(cython.p_ushort, self.memory.zeros(2 * self.size))
        self.ranking, self.letters = self.memory.ints(self.size), self.memory.ints(2 * self.size)
        self.ends = self.letters + self.size
        self.hard, self.kept, self.found = {}, {}, []
        self.sift(table)

    @cython.cfunc
    def sift(self, table: DrawTable) -> cython.void:
        most_steps: float = (costs.PLAN_EVENT + costs.PLAN_EVENT_ITEM * self.size) / costs.TIE_STEP
        total: cython.longdouble = 0
        kept_rows: cython.Py_ssize_t = 0
        for draw in range(table.count):
            self.spend(30 * self.size)
            self.steps_left = most_steps
            if self.take_up(table.ranks + draw * self.size):
                total += self.tied_chance(draw)
            elif self.automaton.matches(self.letters, self.size):
                total += self.keep(1)
            while self.found:
                ways, row = self.found.pop()
                if ways not in self.kept:
                    self.kept[ways] = bytearray()
                self.kept[ways] += row
                kept_rows += 1
                if not kept_rows & 4095:
                    limits.require_memory(4.0 * kept_rows * self.size, "evidence on draws")
        self.share = total / table.count

    @cython.cfunc
    @cython.exceptval(check=False)
    def take_up(self, row: cython.p_const_ushort) -> cython.bint:
        """Tell whether items of different letters tie."""
        memcpy(self.row, row, 2 * self.size)
        memset(self.ends, 0, 4 * self.size)
        rank: cython.int
        for n in range(self.size):
            item = self.by_letter[n]
            rank = row[item] + self.ends[row[item]]
            self.ranking[rank], self.letters[rank] = item, self.word[item]
            self.ends[row[item]] += 1
        is_mixed: cython.bint = False
        for rank in range(self.size):
            first: cython.int = row[self.ranking[rank]]
            self.ends[rank] = first + self.ends[first] if rank == first else self.ends[first]
            is_mixed |= self.letters[rank] != self.letters[first]
        return is_mixed

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def tied_chance(self, draw: cython.Py_ssize_t) -> float:
        """0 for a hard draw."""
        problem: bytes = cython.cast(cython.p_char, self.letters)[: 8 * self.size]
        automaton = self.automaton
        if problem not in self.hard and automaton.states.count * automaton.state_bytes < _MOST_STATE_BYTES:
            automaton.reset_unread()
            self.count_unread(0, self.size, 1)
            try:
                return self.chance(0, automaton.start, 1)
            except _TooManyWays:
                self.found = []
        self.hard.setdefault(problem, []).append(draw)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def chance(self, rank: cython.int, state: cython.int, ways: float) -> float:
        """Given the order of the ranks before this one, which is one of so many `ways`."""
        if state <= ACCEPT or rank == self.size:
            return self.keep(ways) if self.automaton.accepts(state) else 0
        total, found, end = 0.0, 0.0, self.ends[rank]
        after = self.past_tier(rank, end, state)
        if after != _SEVERAL:
            self.count_unread(rank, end, -1)
            found = self.chance(end, after, ways)
            self.count_unread(rank, end, 1)
            return found
        for at in range(rank, end):
            if self.keeps_draws or self.starts_letter(rank, at):
                after = self.put_first(rank, at, state)
                self.push_down(rank + 1, end, 1)
                found = self.chance(rank + 1, after, ways * (end - rank))
                self.push_down(rank + 1, end, -1)
                self.put_back(rank, at)
            total += found
        return total / (end - rank)

    @cython.cfunc
    @cython.exceptval(-2, check=False)
    def past_tier(self, rank: cython.int, end: cython.int, state: cython.int) -> cython.int:
        """The state after these ranks, unless their orders lead to several."""
        if state <= ACCEPT or rank == end:
            return state
        common = _SEVERAL
        for at in range(rank, end):
            if self.starts_letter(rank, at):
                after = self.past_tier(rank + 1, end, self.put_first(rank, at, state))
                self.put_back(rank, at)
                if after == _SEVERAL or (at > rank and after != common):
                    return _SEVERAL
                common = after
                if self.word[self.ranking[at]] == self.word[self.ranking[end - 1]]:
                    break
        return common

    @cython.cfunc
    @cython.exceptval(check=False)
    def starts_letter(self, rank: cython.int, at: cython.int) -> cython.bint:
        return at == rank or self.word[self.ranking[at]] != self.word[self.ranking[at - 1]]

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def put_first(self, rank: cython.int, at: cython.int, state: cython.int) -> cython.int:
        """Move an item up to this rank, and give the state after it."""
        self.spend(30)
        self.steps_left -= 1 + (self.ends[rank] - rank) / 32.0
        if self.steps_left < 0:
            raise _TooManyWays
        item = self.ranking[at]
        memmove(self.ranking + rank + 1, self.ranking + rank, 4 * (at - rank))
        self.ranking[rank] = item
        after = self.automaton.read(state, self.word[item])
        self.count_unread(rank, rank + 1, -1)
        return after

    @cython.cfunc
    @cython.exceptval(check=False)
    def put_back(self, rank: cython.int, at: cython.int) -> cython.void:
        self.count_unread(rank, rank + 1, 1)
        item = self.ranking[rank]
        memmove(self.ranking + rank, self.ranking + rank + 1, 4 * (at - rank))
        self.ranking[at] = item

    @cython.cfunc
    @cython.exceptval(check=False)
    def count_unread(self, start: cython.int, end: cython.int, change: cython.int) -> cython.void:
        for rank in range(start, end):
            self.automaton.count_unread(self.word[self.ranking[rank]], change)

    @cython.cfunc
    @cython.exceptval(check=False)
    def push_down(self, start: cython.int, end: cython.int, change: cython.int) -> cython.void:
        for rank in range(start, end):
            self.row[self.ranking[rank]] += change

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def keep(self, ways: float) -> float:
        if self.keeps_draws:
            # Every later question reads the row again.
            self.steps_left -= 10 + self.size
            self.found.append((ways, cython.cast(cython.p_char, self.row)[: 2 * self.size]))
        return 1
