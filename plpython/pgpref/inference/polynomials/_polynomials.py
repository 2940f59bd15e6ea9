# mypy: allow-untyped-decorators, no-warn-return-any
"""The per-row path for small Mallows models.

Under Mallows, an event's probability is N(phi) / Z(phi), where N counts its rankings by their distance from
the reference. N depends only on the word, the reference order spelled in letters. Taking the j-th letter
first costs phi^j and leaves a shorter word, so all sessions draw on one table of polynomials, and a row
costs a scan of its stored text, a look-up and Horner's rule.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import factorial, prod

import cython
from cython.cimports.cpython.unicode import PyUnicode_AsUTF8AndSize
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.pgpref._memory import Buffer, HashTable
from cython.cimports.pgpref.events._automaton import Automaton
from cython.cimports.pgpref.models._stored_mallows import scan

from pgpref import limits

_MAX_KINDS = 15
_MAX_NAME_BYTES = 1024
# With more words than this, sessions would share too little.
_MAX_WORDS = 400_000
# A word takes four bits a letter, and 12! fits the 32 bits of a coefficient.
MAX_SIZE = 12
_MAX_SIZE = cython.declare(cython.int, MAX_SIZE)
_MAX_COEFFICIENTS = cython.declare(cython.Py_ssize_t, 16 << 20)

_offsets = cython.declare(HashTable, HashTable(2, 1, True))
_memory = cython.declare(Buffer, Buffer(True))
_coefficients = cython.declare(cython.p_uint, cython.NULL)
_used = cython.declare(cython.Py_ssize_t, 0)
_families = cython.declare(uint64_t, 0)
# Thirteen rows of 67: row n counts all the rankings of n items by distance.
_totals = cython.declare(cython.uint[871])


@cython.cfunc
def _count_all_rankings() -> cython.int:
    size: cython.int
    shift: cython.int
    power: cython.int
    _totals[0] = 1
    for size in range(1, _MAX_SIZE + 1):
        for shift in range(size):
            for power in range(_terms(size - 1)):
                _totals[67 * size + shift + power] += _totals[67 * (size - 1) + power]
    return 0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _terms(size: cython.int) -> cython.int:
    return size * (size - 1) // 2 + 1


_count_all_rankings()


def is_shared(counts: Collection[int]) -> bool:
    """Whether polynomials suit a model with this many items of each letter."""
    size = sum(counts)
    return size <= _MAX_SIZE and factorial(size) // prod(map(factorial, counts)) <= _MAX_WORDS


def can_scan(kinds: Mapping[str, int]) -> bool:
    # A character takes up to four bytes.
    return (
        max(kinds.values(), default=0) < _MAX_KINDS and 4 * max(map(len, kinds), default=0) <= _MAX_NAME_BYTES
    )


@cython.final
@cython.cclass
class Family:
    """The polynomials of one automaton. A word holds letter + 1 in each four bits, first letter lowest."""

    automaton: Automaton
    number: uint64_t

    def __init__(self, automaton: Automaton) -> None:
        global _families
        _families += 1
        self.number = _families
        self.automaton = automaton

    @cython.cfunc
    def _polynomial(self, word: uint64_t, size: cython.int, state: cython.int) -> cython.p_uint:
        """Valid until the next call."""
        global _coefficients, _used
        if state == 1:
            return _totals + 67 * size
        key = cython.declare(uint64_t[2], [word, self.number << 28 | state])
        entry: cython.Py_ssize_t = _offsets.find(key)
        if entry >= 0:
            return _coefficients + _offsets.records[3 * entry + 2]

        total = cython.declare(cython.uint[67])
        memset(total, 0, 4 * 67)
        total[0] = size == 0 and self.automaton.accepts(state)
        taken: cython.int
        power: cython.int
        for taken in range(size):
            letter: cython.int = (word >> 4 * taken & 15) - 1
            after: cython.int = self.automaton.read(state, letter)
            if after:
                low: uint64_t = (cython.cast(uint64_t, 1) << 4 * taken) - 1
                self.automaton.count_unread(letter, -1)
                rest: cython.p_uint = self._polynomial(word & low | word >> 4 & ~low, size - 1, after)
                self.automaton.count_unread(letter, 1)
                for power in range(_terms(size - 1)):
                    total[taken + power] += rest[power]

        if _offsets.count & 4095 == 4095:
            limits.checkpoint()
        _coefficients = cython.cast(cython.p_uint, _memory.reserve(4 * (_used + _terms(size))))
        entry = _offsets.add(key)
        _offsets.records[3 * entry + 2] = _used
        memcpy(_coefficients + _used, total, 4 * _terms(size))
        _used += _terms(size)
        return _coefficients + _used - _terms(size)

    @cython.cfunc
    def probability(self, word: uint64_t, size: cython.int, phi: cython.double) -> cython.double:
        global _used
        if _used > _MAX_COEFFICIENTS:
            _offsets.clear()
            _used = 0
        i: cython.int
        self.automaton.reset_unread()
        for i in range(size):
            self.automaton.count_unread((word >> 4 * i & 15) - 1, 1)
        counts: cython.p_uint = self._polynomial(word, size, self.automaton.start)
        hits: cython.double = 0
        total: cython.double = 0
        for i in range(_terms(size) - 1, -1, -1):
            hits = hits * phi + counts[i]
            total = total * phi + _totals[67 * size + i]
        return hits / total

    def at(self, letters: Sequence[int], phi: float) -> float:
        if len(letters) > _MAX_SIZE or max(letters) >= min(self.automaton.letters, _MAX_KINDS):
            raise ValueError("the word does not fit the polynomials")
        word = sum([letter + 1 << 4 * place for place, letter in enumerate(letters)])
        return self.probability(word, len(letters), phi)


@cython.final
@cython.cclass
class MallowsScanner:
    """Answers from a model's stored text if that is a small Mallows model, or else asks `general`."""

    names: HashTable
    families: dict[int, Family | None]
    family_for: Callable[[list[int]], Family]
    general: Callable[[str], float]

    def __init__(
        self,
        kinds: Mapping[str, int],
        family_for: Callable[[list[int]], Family],
        general: Callable[[str], float],
    ) -> None:
        """`kinds` gives items a small number; the others have 0.

        `family_for` takes how many items have each number. Its letters are the numbers present, in order.
        """
        key = cython.declare(uint64_t[128])
        encoded = [name.encode() for name in kinds]
        longest: cython.Py_ssize_t = max(map(len, encoded), default=0)
        if not can_scan(kinds):
            raise ValueError("the labels do not fit the scanner")
        self.names = HashTable((longest + 7) // 8, 1, True)
        for name, kind in zip(encoded, kinds.values(), strict=True):
            self._spell(name, len(name), key)
            entry: cython.Py_ssize_t = self.names.add(key)
            self.names.records[entry * self.names.width + self.names.key_words] = kind
        self.families = {}
        self.family_for = family_for
        self.general = general

    @cython.cfunc
    @cython.exceptval(check=False)
    def _spell(
        self, name: cython.p_const_char, length: cython.Py_ssize_t, key: cython.pointer[uint64_t]
    ) -> cython.void:
        at: cython.Py_ssize_t = 0
        i: cython.Py_ssize_t
        for i in range(self.names.key_words):
            packed: uint64_t = 0
            while at < min(length, 8 * i + 8):
                packed |= cython.cast(uint64_t, cython.cast(cython.uchar, name[at])) << 8 * (at & 7)
                at += 1
            key[i] = packed

    @cython.cfunc
    @cython.exceptval(check=False)
    def _kind(self, name: cython.p_const_char, length: cython.Py_ssize_t) -> cython.int:
        key = cython.declare(uint64_t[128])
        if length > 8 * self.names.key_words:
            return 0
        self._spell(name, length, key)
        entry: cython.Py_ssize_t = self.names.find(key)
        return 0 if entry < 0 else self.names.records[entry * self.names.width + self.names.key_words]

    def _family(self, tally: int) -> Family | None:
        if len(self.families) > 1000:
            self.families.clear()
        counts = [tally >> 4 * kind & 15 for kind in range(_MAX_KINDS)]
        family = self.families[tally] = self.family_for(counts) if is_shared(counts) else None
        return family

    def probability(self, model: str) -> float:
        answer: cython.double = self.known(model)
        return answer if answer >= 0 else self.general(model)

    @cython.ccall
    def known(self, model: str) -> cython.double:
        """The probability, or -1 if the polynomials do not give it."""
        spans = cython.declare(cython.int[24])
        kinds = cython.declare(cython.int[12])
        phi: cython.double = 0
        text: cython.p_const_char = PyUnicode_AsUTF8AndSize(model, cython.NULL)
        size: cython.int = scan(text, _MAX_SIZE, spans, cython.address(phi))
        if not size:
            return -1
        tally: uint64_t = 0
        i: cython.int
        for i in range(size):
            kinds[i] = self._kind(text + spans[2 * i], spans[2 * i + 1])
            tally += cython.cast(uint64_t, 1) << 4 * kinds[i]

        key: object = tally
        family = self.families[key] if key in self.families else self._family(key)  # type: ignore[arg-type]
        if family is None:
            return -1
        letters = cython.declare(uint64_t[15])
        present: cython.int = 0
        for i in range(15):
            present += tally >> 4 * i & 15 != 0
            letters[i] = present
        word: uint64_t = 0
        for i in range(size):
            word |= letters[kinds[i]] << 4 * i
        return cython.cast(Family, family).probability(word, size, phi)
