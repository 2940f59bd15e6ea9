# mypy: allow-untyped-decorators, no-warn-return-any
"""Seeded random rankings, and tests of an event on them."""

from collections.abc import Sequence

import cython
from cython.cimports.libc.math import log
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memmove
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.events._automaton import Automaton
from cython.cimports.pgpref.models._insertion import InsertionRows

from pgpref import limits

_GOLDEN = cython.declare(uint64_t, 0x9E3779B97F4A7C15)
_SCRAMBLE = cython.declare(uint64_t, 0xBF58476D1CE4E5B9)
_FINISH = cython.declare(uint64_t, 0x94D049BB133111EB)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _mix(value: uint64_t) -> uint64_t:
    value = (value ^ (value >> 30)) * _SCRAMBLE
    value = (value ^ (value >> 27)) * _FINISH
    return value ^ (value >> 31)


@cython.final
@cython.cclass
class Stream:
    """SplitMix64, which gives the same numbers in every version of Python."""

    state: uint64_t

    def __init__(self, seed: int) -> None:
        self.state = _mix(seed % (1 << 64))

    @cython.ccall
    @cython.exceptval(check=False)
    def uniform(self) -> cython.double:
        """Strictly between 0 and 1."""
        self.state += _GOLDEN
        return ((_mix(self.state) >> 12) + 0.5) / 4503599627370496.0


@cython.final
@cython.cclass
class Sampler:
    """Draws from InsertionRows, or from Plackett-Luce worths. A ranking lists item numbers, best first."""

    size: cython.Py_ssize_t
    by_worth: cython.bint
    table: cython.p_double  # the running sums of each row, or the logarithms of the worths
    keys: cython.p_double
    ranking: cython.p_int
    memory: Buffer

    def __init__(self, law: InsertionRows | Sequence[float]) -> None:
        self.by_worth = not isinstance(law, InsertionRows)
        self.size = len(law) if self.by_worth else cython.cast(InsertionRows, law).size
        self.memory = Buffer()
        cells: cython.Py_ssize_t = self.size if self.by_worth else self.size * (self.size + 1) // 2
        row: cython.p_longdouble = cython.cast(
            cython.p_longdouble, self.memory.reserve(28 * self.size + 8 * cells)
        )
        self.keys = cython.cast(cython.p_double, row + self.size)
        self.table = self.keys + self.size
        self.ranking = cython.cast(cython.p_int, self.table + cells)
        item: cython.Py_ssize_t
        slot: cython.Py_ssize_t
        for item in range(self.size):
            if self.by_worth:
                self.table[item] = log(law[item])
                continue
            if item > 1000:
                limits.checkpoint()
            cython.cast(InsertionRows, law).fill(item, row)
            total: cython.longdouble = 0
            for slot in range(item + 1):
                total += row[slot]
                self.table[item * (item + 1) // 2 + slot] = total

    @cython.cfunc
    @cython.exceptval(check=False)
    def _fill(self, stream: Stream) -> cython.void:
        item: cython.Py_ssize_t
        for item in range(self.size):
            point: cython.double = stream.uniform()
            steps: cython.p_double = self.table + item * (item + 1) // 2
            if self.by_worth:
                # A race of exponential clocks, sorted as it is run.
                point = log(-log(point)) - self.table[item]
                steps = self.keys
            slot: cython.Py_ssize_t = 0
            high: cython.Py_ssize_t = item
            while slot < high:
                middle: cython.Py_ssize_t = (slot + high) // 2
                if steps[middle] < point:
                    slot = middle + 1
                else:
                    high = middle
            if self.by_worth:
                memmove(steps + slot + 1, steps + slot, 8 * (item - slot))
                steps[slot] = point
            memmove(self.ranking + slot + 1, self.ranking + slot, 4 * (item - slot))
            self.ranking[slot] = item

    def draw(self, stream: Stream) -> list[int]:
        self._fill(stream)
        return [number for number in self.ranking[: self.size]]  # noqa: C416


@cython.final
@cython.cclass
class Judge:
    """Tests rankings of one word against an automaton."""

    automaton: Automaton
    size: cython.Py_ssize_t
    word: cython.p_int
    memory: Buffer

    def __init__(self, automaton: Automaton, word: Sequence[int]) -> None:
        if max(word) >= automaton.letters:
            raise ValueError("the word does not fit the automaton")
        self.automaton = automaton
        self.size = len(word)
        self.memory = Buffer()
        self.word = cython.cast(cython.p_int, self.memory.reserve(8 * self.size))
        i: cython.Py_ssize_t
        for i in range(self.size):
            self.word[i] = word[i]

    def holds(self, ranking: Sequence[int]) -> bool:
        i: cython.Py_ssize_t
        for i in range(self.size):
            self.word[self.size + i] = self.word[cython.cast(cython.size_t, ranking[i]) % self.size]
        return bool(self.automaton.matches(self.word + self.size, self.size))

    def holds_next(self, sampler: Sampler, stream: Stream) -> bool:
        """Test a fresh draw without making a list of it."""
        i: cython.Py_ssize_t
        if sampler.size != self.size:
            raise ValueError("the sampler does not fit the word")
        sampler._fill(stream)
        for i in range(self.size):
            self.word[self.size + i] = self.word[sampler.ranking[i]]
        return bool(self.automaton.matches(self.word + self.size, self.size))
