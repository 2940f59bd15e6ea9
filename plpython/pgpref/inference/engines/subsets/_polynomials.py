# mypy: allow-untyped-decorators, no-warn-return-any
"""Plain Mallows on a few items, by counting the rankings at each distance from the reference.

Those numbers are the coefficients of a polynomial in phi, which depends on the word alone. Ranking its j-th
letter first costs phi^j and leaves a shorter word, so rows share one table. Its integers are exact, so what
it holds changes no answer.
"""

from collections.abc import Callable
from typing import Any

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.pgpref._memory import Buffer, HashTable
from cython.cimports.pgpref.events._automaton import ACCEPT, Automaton
from cython.cimports.pgpref.inference.engines.shared._kernel import RowKernel
from cython.cimports.pgpref.models.reader._remainder import Remainder

from pgpref._memory import for_cache
from pgpref.caches import Shelf
from pgpref.inference.engines.shared.rows import MOST_KEPT_BYTES

_Polynomial = cython.struct(terms=cython.int[84])
_ALL_RANKINGS = cython.declare(_Polynomial[13])  # by the number of items
_tables: Shelf[object, Any] = Shelf()
_known_table = cython.declare(object, _tables.get)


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
def _value(terms: cython.p_int, size: cython.int, phi: float) -> float:
    """Horner's rule, four terms at a time."""
    total, square = 0.0, phi * phi
    for n in range(_terms(size) - 4, -1, -4):
        low, high = terms[n] + phi * terms[n + 1], terms[n + 2] + phi * terms[n + 3]
        total = total * (square * square) + (low + square * high)
    return total


_ALL_RANKINGS[0].terms[0] = 1
for _size in range(1, 13):
    for _first in range(_size):
        _add(cython.address(_ALL_RANKINGS[_size].terms[_first]), _ALL_RANKINGS[_size - 1].terms, _size)


@cython.final
@cython.cclass
class _PolynomialTable:
    automaton: Automaton
    starts: HashTable  # from a word and a state to where their polynomial starts in `terms`
    terms: Buffer
    used: cython.Py_ssize_t
    charged: cython.Py_ssize_t  # its bytes, as the cache knows them

    def __init__(self, automaton: Automaton) -> None:
        self.automaton, self.starts, self.terms = automaton, HashTable(2, 1, True), Buffer(True)

    @cython.cfunc
    @cython.exceptval(check=False)
    def size(self) -> cython.Py_ssize_t:
        states = self.automaton.capacity * (self.automaton.state_bytes + 4 * self.automaton.settle + 20)
        return states + 4 * self.used + 50 * self.starts.count

    @cython.cfunc
    @cython.exceptval(check=True)
    def polynomial(self, word: uint64_t, size: cython.int, state: cython.int) -> cython.p_int:
        """A word has letter + 1 in each four bits. The result may move at the next call."""
        if state == ACCEPT:
            return _ALL_RANKINGS[size].terms
        key = cython.declare(uint64_t[2], [word, state])
        entry = self.starts.find(key)
        if entry >= 0:
            return cython.cast(cython.p_int, self.terms.data) + self.starts.records[3 * entry + 2]
        total = cython.declare(_Polynomial)
        memset(total.terms, 0, cython.sizeof(total))
        total.terms[0] = not size and self.automaton.accepts(state)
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
                _add(cython.address(total.terms[first]), shorter, size)
        kept = cython.cast(cython.p_int, self.terms.reserve(4 * (self.used + _terms(size)))) + self.used
        entry = self.starts.add(key)
        self.starts.records[3 * entry + 2] = self.used
        memcpy(kept, total.terms, 4 * _terms(size))
        self.used += _terms(size)
        return kept


@cython.final
@cython.cclass
class Polynomials(RowKernel):  # type: ignore[misc]
    """Its table grows with the rows, so has a place of its own in the cache."""

    new_automaton: Any
    key: object

    def __init__(self, new_automaton: Callable[[], Any], size: int, seconds: float) -> None:
        if size > 12:
            raise ValueError("too many items for their polynomials")
        self.name, self.seconds, self.new_automaton, self.key = (
            "polynomials",
            seconds,
            new_automaton,
            object(),
        )

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def chance(self, law: Remainder, word: cython.p_const_int, negligible: float) -> float:
        table: _PolynomialTable = _known_table(self.key)
        if table is None:
            table = _PolynomialTable(for_cache(self.new_automaton))
        packed: uint64_t = 0
        table.automaton.reset_unread()
        for i in range(law.size):
            packed |= cython.cast(uint64_t, word[i] + 1) << 4 * i
            table.automaton.count_unread(word[i], 1)
        terms, phi = table.polynomial(packed, law.size, table.automaton.start), law.entrants[0].number
        if table.size() > table.charged:
            table.charged = table.size() * 3 // 2
            is_too_large = table.size() > MOST_KEPT_BYTES
            _tables.keep(self.key, None if is_too_large else table, 0 if is_too_large else table.charged)
        return min(_value(terms, law.size, phi) / _value(_ALL_RANKINGS[law.size].terms, law.size, phi), 1)
