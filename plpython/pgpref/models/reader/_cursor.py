# mypy: allow-untyped-decorators, no-warn-return-any, disable-error-code="attr-defined"
"""Step through stored JSON without making any Python object, for the loops that run once per row.

Numbers, escapes and what is skipped are checked only enough to stay within the text. On anything unexpected
the cursor *fails*: it moves to the end, where every loop stops. The text is then for the `json` module, which
is slow but has the last word, as on a key that is repeated.
"""

from json.decoder import scanstring
from typing import Any

import cython
from cython.cimports.cpython.bytes import PyBytes_AsString
from cython.cimports.cpython.unicode import PyUnicode_AsUTF8AndSize
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.stdlib import strtod
from cython.cimports.libc.string import memcmp, strcspn
from cython.cimports.pgpref.models.reader._cursor import StoredName

_OPENED = cython.declare(cython.int, 1 << 30)
_POWERS_OF_TEN = cython.declare(cython.longdouble[24])
for _power in range(24):
    _POWERS_OF_TEN[_power] = 10 * _POWERS_OF_TEN[_power - 1] if _power else 1


def place_of(name: StoredName, names: cython.pointer[StoredName], count: cython.int) -> cython.int:
    """By a plain search, which is the quickest among few. It gives -1 if the name is not there."""
    last = max(name.length - 1, 0)
    for place in range(count):
        own = names[place]
        is_like: cython.bint = own.length == name.length and (
            own.text[last] == name.text[last] or not own.length
        )
        if is_like and not memcmp(own.text, name.text, name.length):
            return place
    return -1


@cython.final
@cython.cclass
class Vocabulary:
    """A few words, numbered in their order as an enumeration's members are."""

    def __init__(self, words: bytes) -> None:
        self.owners = words.split()
        self.count = len(self.owners)
        for number in range(self.count):
            self.words[number] = StoredName(PyBytes_AsString(self.owners[number]), len(self.owners[number]))


def picked(text: str, wanted: dict[str, Any]) -> str:
    """An object with only the wanted keys. A key that maps to more of them is picked from in turn."""
    cursor = JsonCursor()
    cursor.start(text)
    fewer = cursor._picked(wanted)
    return fewer if cursor.is_done() else text


@cython.final
@cython.cclass
class JsonCursor:
    def start(self, text: str) -> cython.int:
        length: cython.Py_ssize_t = 0
        self.at = PyUnicode_AsUTF8AndSize(text, cython.address(length))
        self.end, self.has_failed, self.has_trusted = self.at + length, False, False
        self.text = text
        self.unescaped: list[bytes] | None = None
        return 0

    def fail(self) -> cython.bint:
        self.at, self.has_failed = self.end, True
        return False

    def peek(self) -> cython.char:
        while self.at[0] in (ord(" "), ord("\n"), ord("\t"), ord("\r")):
            self.at += 1
        return self.at[0]

    def take(self, expected: cython.char) -> cython.bint:
        if self.at[0] != expected and self.peek() != expected:
            return False
        self.at += 1
        return True

    def is_done(self) -> cython.bint:
        """Whether the whole text has been read."""
        return not (self.peek() or self.has_failed)

    def next_element(self, count: cython.Py_ssize_t) -> cython.bint:
        """Whether an array has another element, after the `count` that have been read."""
        if not count:
            return (self.take(ord("[")) or self.fail()) and not self.take(ord("]"))
        if self.take(ord(",")):
            return True
        return False if self.take(ord("]")) else self.fail()

    def _next_member(self, count: cython.Py_ssize_t, key: cython.pointer[StoredName]) -> cython.bint:
        if not (count or self.take(ord("{"))):
            return self.fail()
        if self.take(ord("}")):
            return False
        return ((not count or self.take(ord(","))) and self.name(key) and self.take(ord(":"))) or self.fail()

    def next_key(self, known: Vocabulary, seen: cython.p_int) -> cython.int:
        """The number of an object's next known key, or -1. `seen` starts at 0, and gains a bit for each."""
        key = cython.declare(StoredName)
        while self._next_member(seen[0], cython.address(key)):
            number = place_of(key, known.words, known.count)
            if number < 0:
                seen[0] |= _OPENED
                self.skip()
            elif seen[0] >> number & 1:
                self.fail()
            else:
                seen[0] |= 1 << number
                return number
        seen[0] &= ~_OPENED
        return -1

    def name(self, name: cython.pointer[StoredName]) -> cython.bint:
        if not self.take(ord('"')):
            return self.fail()
        start = at = self.at
        while at[0] != ord('"') and at[0] != ord("\\") and cython.cast(cython.uchar, at[0]) >= ord(" "):
            at += 1
        if at[0] != ord('"'):
            return self._escaped_name(name)
        name[0], self.at = StoredName(start, at - start), at + 1
        return True

    def _escaped_name(self, name: cython.pointer[StoredName]) -> cython.bint:
        start, self.has_trusted = self.at, True
        if not self._skip_string():
            return False
        try:
            plain: bytes = scanstring(start[: self.at - start].decode("utf-8"), 0)[0].encode()
        except ValueError:
            return self.fail()
        self.unescaped = self.unescaped or []
        self.unescaped.append(plain)
        name[0] = StoredName(PyBytes_AsString(plain), len(plain))
        return True

    def _skip_string(self) -> cython.bint:
        """From within it."""
        self.at += strcspn(self.at, b'"\\')
        while self.at[0] == ord("\\") and self.at[1]:
            self.at += 2 + strcspn(self.at + 2, b'"\\')
        return self.take(ord('"')) or self.fail()

    def choice(self, known: Vocabulary) -> cython.int:
        """The number of a string that must be known, or -1."""
        name = cython.declare(StoredName)
        number = place_of(name, known.words, known.count) if self.name(cython.address(name)) else -1
        if number < 0:
            self.fail()
        return number

    def number(self) -> float:
        """One division reads a plain decimal to within its last bit, several times as fast as strtod.

        It must not be negative.
        """
        if not ord("0") <= self.peek() <= ord("9"):
            return self.fail()
        start = at = self.at
        digits: uint64_t = 0
        point: cython.p_const_char = cython.NULL
        while not digits >> 60 and (ord("0") <= at[0] <= ord("9") or (at[0] == ord(".") and not point)):
            if at[0] == ord("."):
                point = at + 1
            else:
                digits = 10 * digits + (at[0] - ord("0"))
            at += 1
        if point and at - point < 24 and (at[0] == ord(",") or at[0] == ord("]") or at[0] == ord("}")):
            self.at = at
            return digits / _POWERS_OF_TEN[at - point]
        return strtod(start, cython.cast(cython.pp_char, cython.address(self.at)))

    def skip(self) -> cython.void:
        """Any value."""
        depth: cython.Py_ssize_t = 0
        self.has_trusted = True
        while True:
            self.at += strcspn(self.at, b'"[]{}') if depth else strcspn(self.at, b'"[]{},')
            if self.take(ord('"')):
                self._skip_string()
            elif self.take(ord("[")) or self.take(ord("{")):
                depth += 1
            elif depth and self.at[0]:
                self.at, depth = self.at + 1, depth - 1
            else:
                return

    def _picked(self, wanted: dict[str, Any]) -> str:
        key = cython.declare(StoredName)
        members: list[str] = []
        count = 0
        while self._next_member(count, cython.address(key)):
            name, start, count = key.text[: key.length].decode("utf-8"), self.at, count + 1
            if wanted.get(name) and self.peek() == ord("{"):
                members.append(f'"{name}":{self._picked(wanted[name])}')
                continue
            self.skip()
            if name in wanted:
                members.append(f'"{name}":{start[: self.at - start].decode("utf-8")}')
        return f"{{{','.join(members)}}}"
