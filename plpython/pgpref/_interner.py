# mypy: allow-untyped-decorators, no-warn-return-any
"""Number distinct strings of bytes without making any Python object."""

import cython
from cython.cimports.cpython.unicode import PyUnicode_AsUTF8AndSize
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memcmp, memcpy, memset
from cython.cimports.pgpref._memory import Buffer, HashTable

from pgpref import limits

_MULTIPLIER = cython.declare(uint64_t, 0x5851F42D4C957F2D)
# Differs between processes, so that nobody can choose strings that collide.
_SALT = cython.declare(uint64_t, hash("salt") % (1 << 64))


@cython.final
@cython.cclass
class Interner:
    """Strings are numbered from 0 as they come, up to `limit`. Each has some doubles, which start at 0."""

    def __init__(self, doubles: cython.Py_ssize_t, limit: int, what: str, is_cache: bool = False) -> None:
        # A record is a hash, where the string ends in `strings`, and the doubles.
        self.table, self.strings = HashTable(1, 1 + doubles, is_cache), Buffer(is_cache)
        self.count, self.used, self.limit, self.what = 0, 0, limit, what

    def _search(
        self, string: cython.p_const_char, length: cython.Py_ssize_t, key: cython.pointer[uint64_t]
    ) -> cython.Py_ssize_t:
        """The string's number; or -1, with a key that is free for it."""
        mixed: uint64_t = _SALT + length
        word: uint64_t = 0
        at: cython.Py_ssize_t = 0
        while at + 8 <= length:
            memcpy(cython.address(word), string + at, 8)
            mixed, at = (mixed ^ mixed >> 29) * _MULTIPLIER + word, at + 8
        word = 0
        while at < length:
            word, at = word << 8 | cython.cast(cython.uchar, string[at]), at + 1
        key[0] = (mixed ^ mixed >> 29) * _MULTIPLIER + word
        while True:
            found: cython.Py_ssize_t = self.table.find(key)
            if found < 0 or (self.length(found) == length and not memcmp(self.string(found), string, length)):
                return found
            key[0] += _MULTIPLIER

    def find(self, string: cython.p_const_char, length: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """-1 if it is not there."""
        key: uint64_t = 0
        return self._search(string, length, cython.address(key))

    def number(self, string: cython.p_const_char, length: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """The string is added if it is new."""
        key: uint64_t = 0
        found = self._search(string, length, cython.address(key))
        if found >= 0:
            return found
        if self.count == self.limit:
            limits.require_at_most(self.count + 1, self.limit, self.what)
        strings: cython.p_char = cython.cast(cython.p_char, self.strings.reserve(self.used + length))
        memcpy(strings + self.used, string, length)
        found = self.table.add(cython.address(key))
        self.used += length
        self.count += 1
        self.table.records[found * self.table.width + 1] = self.used
        memset(self.values(found), 0, 8 * (self.table.width - 2))
        return found

    def number_of(self, text: str) -> cython.Py_ssize_t:
        length: cython.Py_ssize_t = 0
        string: cython.p_const_char = PyUnicode_AsUTF8AndSize(text, cython.address(length))
        return self.number(string, length)

    def clear(self) -> cython.int:
        # Slots for many more strings than there were would cost more to wipe than to make again.
        if self.table.mask > 64 * (self.count + 16):
            self.table = HashTable(1, self.table.width - 1, self.strings.is_cache)
        self.count = self.used = 0
        return self.table.clear()

    def string(self, number: cython.Py_ssize_t) -> cython.p_char:
        start: cython.Py_ssize_t = self.table.records[(number - 1) * self.table.width + 1] if number else 0
        return cython.cast(cython.p_char, self.strings.data) + start

    def length(self, number: cython.Py_ssize_t) -> cython.Py_ssize_t:
        end: cython.Py_ssize_t = self.table.records[number * self.table.width + 1]
        return cython.cast(cython.p_char, self.strings.data) + end - self.string(number)

    def values(self, number: cython.Py_ssize_t) -> cython.p_double:
        return cython.cast(cython.p_double, self.table.records + number * self.table.width + 2)

    def text(self, number: cython.Py_ssize_t) -> str:
        return self.string(number)[: self.length(number)].decode("utf-8")
