# mypy: allow-untyped-decorators, no-warn-return-any
"""Plain Mallows on a few items, by counting the rankings at each distance from the reference.

The counts are a polynomial in phi, which depends on the word alone. Ranking its j-th letter first costs phi^j
and leaves a shorter word, so rows share one table. Counts are exact, so the table changes no answer.
"""

from collections.abc import Callable
from typing import Any

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.pgpref._memory import Buffer, HashTable
from cython.cimports.pgpref.events._automaton import ACCEPT, Automaton
from cython.cimports.pgpref.inference.rows._kernel import RowKernel
from cython.cimports.pgpref.models.reader._remainder import Remainder

MOST_ITEMS = 10
_MOST_POLYNOMIALS = cython.declare(cython.Py_ssize_t, 1 << 17)  # about 30 MB

# From a word, a kernel and a state to where the polynomial starts. A word has letter + 1 in each four bits.
_starts = cython.declare(HashTable, HashTable(2, 1, True))
_counts = cython.declare(Buffer, Buffer(True))
_used = cython.declare(cython.Py_ssize_t, 0)
_kernels = cython.declare(uint64_t, 0)
_Polynomial = cython.struct(counts=cython.int[64])
_ALL_RANKINGS = cython.declare(_Polynomial[11])


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _terms(size: cython.int) -> cython.int:
    """With zeros up to a multiple of four."""
    return size * (size - 1) // 8 * 4 + 4


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _add(total: cython.p_int, shorter: cython.p_int, size: cython.int) -> cython.void:
    for power in range(_terms(size - 1)):
        total[power] += shorter[power]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _value(counts: cython.p_int, size: cython.int, phi: float) -> float:
    """Horner's rule, four terms at a time."""
    total, square = 0.0, phi * phi
    for n in range(_terms(size) - 4, -1, -4):
        low, high = counts[n] + phi * counts[n + 1], counts[n + 2] + phi * counts[n + 3]
        total = total * (square * square) + (low + square * high)
    return total


_ALL_RANKINGS[0].counts[0] = 1
for _size in range(1, MOST_ITEMS + 1):
    for _first in range(_size):
        _add(cython.address(_ALL_RANKINGS[_size].counts[_first]), _ALL_RANKINGS[_size - 1].counts, _size)


@cython.final
@cython.cclass
class Polynomials(RowKernel):  # type: ignore[misc]
    automaton: Automaton
    number: uint64_t
    charge: Any

    def __init__(self, automaton: Automaton, size: int, charge: Callable[[int], None]) -> None:
        """The automaton grows with the rows. `charge` is told by how many bytes."""
        global _kernels
        if size > MOST_ITEMS:
            raise ValueError("too many items for their polynomials")
        _kernels += 1
        self.name, self.automaton, self.number = "polynomials", automaton, _kernels
        self.seconds, self.kept_bytes, self.charge = 5e-8 * size, 4000, charge

    @cython.cfunc
    @cython.exceptval(-2, check=True)
    def chance(self, law: Remainder, word: cython.p_const_int) -> float:
        global _used
        if _starts.count > _MOST_POLYNOMIALS:
            _starts.clear()
            _used = 0
        packed: uint64_t = 0
        self.automaton.reset_unread()
        for i in range(law.size):
            packed |= cython.cast(uint64_t, word[i] + 1) << 4 * i
            self.automaton.count_unread(word[i], 1)
        automaton, capacity = self.automaton, self.automaton.capacity
        counts, phi = self.polynomial(packed, law.size, self.automaton.start), law.entrants[0].number
        if grown := automaton.capacity - capacity:
            self.charge(grown * (automaton.state_bytes + 4 * automaton.settle + 20))
        return min(_value(counts, law.size, phi) / _value(_ALL_RANKINGS[law.size].counts, law.size, phi), 1)

    @cython.cfunc
    @cython.exceptval(check=True)
    def polynomial(self, word: uint64_t, size: cython.int, state: cython.int) -> cython.p_int:
        """It may move at the next call."""
        global _used
        if state == ACCEPT:
            return _ALL_RANKINGS[size].counts
        key = cython.declare(uint64_t[2], [word, self.number << 20 | state])
        entry = _starts.find(key)
        if entry >= 0:
            return cython.cast(cython.p_int, _counts.data) + _starts.records[3 * entry + 2]
        total = cython.declare(cython.int[64])
        memset(total, 0, cython.sizeof(total))
        total[0] = not size and self.automaton.accepts(state)
        shorter: cython.p_int = cython.NULL
        letter: cython.int = -1
        for first in range(size):
            # Any letter of a run leaves the same word.
            if cython.cast(cython.int, word >> 4 * first & 15) - 1 != letter:
                letter, shorter = (word >> 4 * first & 15) - 1, cython.NULL
                if after := self.automaton.read(state, letter):
                    low: uint64_t = (cython.cast(uint64_t, 1) << 4 * first) - 1
                    self.automaton.count_unread(letter, -1)
                    shorter = self.polynomial(word & low | word >> 4 & ~low, size - 1, after)
                    self.automaton.count_unread(letter, 1)
            if shorter:
                _add(total + first, shorter, size)
        kept = cython.cast(cython.p_int, _counts.reserve(4 * (_used + _terms(size)))) + _used
        entry = _starts.add(key)
        _starts.records[3 * entry + 2] = _used
        memcpy(kept, total, 4 * _terms(size))
        _used += _terms(size)
        return kept
