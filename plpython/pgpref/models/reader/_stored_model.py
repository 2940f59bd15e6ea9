# mypy: allow-untyped-decorators, no-warn-return-any
"""Read a stored model without making any Python object, for the loops that run once per row.

It takes insertion models, Plackett-Luce and mixtures of those, given one ranked ballot and any pairs, as
`stored.dump` writes them. Any other text, valid or not, is left to the JSON parser.
"""

import json

import cython
from cython.cimports.cpython.unicode import PyUnicode_AsUTF8AndSize
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.stdlib import strtod
from cython.cimports.libc.string import memcmp, memcpy, memset
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.models.reader._stored_model import (
    GENERALIZED_MALLOWS,
    MALLOWS,
    PLACKETT_LUCE,
    RIM,
    StoredLaw,
    StoredName,
)

from pgpref import limits

_MOST_BYTES = cython.declare(cython.Py_ssize_t, 4 << 20)
_MOST_ITEMS = cython.declare(cython.int, limits.MAX_ITEMS)
# Differs between processes, so that nobody can choose names that collide.
_SALT = cython.declare(uint64_t, hash("salt") % (1 << 64))
_MULTIPLIER = cython.declare(uint64_t, 0x5851F42D4C957F2D)
_POWERS_OF_TEN = cython.declare(cython.longdouble[24])
for _power in range(24):
    _POWERS_OF_TEN[_power] = 10 * _POWERS_OF_TEN[_power - 1] if _power else 1


@cython.final
@cython.cclass
class NameIndex:
    """Finds a name's place in an array, which it does not own."""

    def __init__(self) -> None:
        self.memory = Buffer(True)

    def index(self, names: cython.pointer[StoredName], count: cython.int) -> cython.bint:
        """Whether the names are distinct."""
        self.names, self.mask = names, 15
        while self.mask // 3 < cython.cast(cython.size_t, count):
            self.mask = 2 * self.mask + 1
        self.slots = cython.cast(cython.p_int, self.memory.zeros(4 * (self.mask + 1)))
        for number in range(count):
            slot = self._slot(names[number])
            if slot[0]:
                return False
            slot[0] = number + 1
        return True

    def _slot(self, name: StoredName) -> cython.p_int:
        mixed = _SALT
        for i in range(name.length):
            mixed = (mixed ^ cython.cast(cython.uchar, name.text[i])) * _MULTIPLIER
        at: cython.size_t = mixed >> 32 & self.mask
        while self.slots[at]:
            known = self.names[self.slots[at] - 1]
            if known.length == name.length and not memcmp(known.text, name.text, name.length):
                break
            at = (at + 1) & self.mask
        return self.slots + at

    def find(self, name: StoredName) -> cython.int:
        """-1 if it is not there."""
        return self._slot(name)[0] - 1


@cython.final
@cython.cclass
class StoredModel:
    """The last model that was read. Every text ends in a NUL, at which each step below stops."""

    def __init__(self) -> None:
        self.index, self.is_indexed = NameIndex(), False
        self.known_items: frozenset[str] | None = None
        self.size = self.prior_length = self.prior_number = 0
        self.text_memory, self.prior_memory, self.pair_memory = Buffer(True), Buffer(True), Buffer(True)

    def read(self, model: str) -> cython.bint:
        """False if it is for the JSON parser. A prior that repeats the last one is not read again."""
        length: cython.Py_ssize_t = 0
        start: cython.p_const_char = PyUnicode_AsUTF8AndSize(model, cython.address(length))
        self.at = start
        is_conditioned = self._take(b'{"kind":"conditioned","prior":')
        prior, rest = self.at, length - (self.at - start)
        if not 0 < self.prior_length <= rest or memcmp(prior, self.text_memory.data, self.prior_length):
            if length > _MOST_BYTES or not self._prior(rest):
                return False
        self.at = prior + self.prior_length
        memset(self.tiers, 0, 4 * self.size)
        self.tier_count, self.covers, self.has_ranking = 1, True, False
        self.leader_count = self.pair_count = 0
        if is_conditioned:
            if length > _MOST_BYTES or not self._take(b',"evidence":[{"ballot":') or not self._ballot():
                return False
            while self._take(b'},{"ballot":'):
                if not self._ballot():
                    return False
            if not self._take(b"}]}"):
                return False
        return self.at == start + length

    def add_ballot(self, ballot: str) -> cython.bint:
        """More evidence for a model that has been read. If it gives False, read the model again."""
        self.at = PyUnicode_AsUTF8AndSize(ballot, cython.NULL)
        return self.prior_length and len(ballot) <= _MOST_BYTES and self._ballot() and not self.at[0]

    def items(self) -> tuple[str, ...]:
        names = [self.names[i].text[: self.names[i].length].decode("utf-8") for i in range(self.size)]
        return tuple([json.loads(f'"{name}"', strict=False) if "\\" in name else name for name in names])

    def item_set(self) -> frozenset[str]:
        if self.known_items is None:
            self.known_items = frozenset(self.items())
        return self.known_items

    def _take(self, expected: cython.p_const_char) -> cython.bint:
        at = self.at
        while expected[0]:
            if at[0] != expected[0]:
                return False
            at, expected = at + 1, expected + 1
        self.at = at
        return True

    def _name(self, name: cython.pointer[StoredName]) -> cython.bint:
        """Only the two escapes that have no other spelling are taken."""
        if not self._take(b'"'):
            return False
        at = self.at
        while at[0] != ord('"'):
            if at[0] == ord("\\") and (at[1] == ord('"') or at[1] == ord("\\")):
                at += 1
            elif at[0] == ord("\\") or not at[0]:
                return False
            at += 1
        name[0] = StoredName(self.at, at - self.at)
        self.at = at + 1
        return True

    def _item(self) -> cython.int:
        """The number of the item that is named next, or -1."""
        name = cython.declare(StoredName)
        self.is_indexed = self.is_indexed or self.index.index(self.names, self.size)
        return self.index.find(name) if self.is_indexed and self._name(cython.address(name)) else -1

    def _number(self, most: float) -> cython.bint:
        """One division reads a plain decimal to within its last bit, several times as fast as strtod."""
        at: cython.p_const_char = self.at
        digits: uint64_t = 0
        point: cython.p_const_char = cython.NULL
        while not digits >> 60 and (ord("0") <= at[0] <= ord("9") or (at[0] == ord(".") and not point)):
            if at[0] == ord("."):
                point = at + 1
            else:
                digits = 10 * digits + (at[0] - ord("0"))
            at += 1
        if at == self.at:
            return False
        if point and at - point < 24 and (at[0] == ord(",") or at[0] == ord("]") or at[0] == ord("}")):
            number: float = digits / _POWERS_OF_TEN[at - point]
        else:
            end: cython.p_char = cython.NULL
            number = strtod(self.at, cython.address(end))
            at = end
        self.at, self.free_number[0] = at, number
        self.free_number += 1
        return number <= most

    def _numbers(self, count: cython.int, most: float) -> cython.bint:
        for i in range(count):
            if not (self._take(b"," if i else b"[") and self._number(most)):
                return False
        return self._take(b"]")

    def _end(self) -> cython.bint:
        """Close a model, past the report of its fit if it has one."""
        depth: cython.int = self._take(b',"fit":{')
        name = cython.declare(StoredName)
        while depth and self.at[0]:
            if self.at[0] != ord('"'):
                depth += (self.at[0] == ord("{")) - (self.at[0] == ord("}"))
                self.at += 1
            elif not self._name(cython.address(name)):
                return False
        return self._take(b"}")

    def _law(self, weight: float) -> cython.bint:
        part = StoredLaw(MALLOWS, weight, self.free_order, self.free_number)
        if not self._take(b'{"kind":"'):
            return False
        if self._take(b"generalized_mallows"):
            part.kind = GENERALIZED_MALLOWS
        elif self._take(b"plackett_luce"):
            part.kind = PLACKETT_LUCE
        elif self._take(b"rim"):
            part.kind = RIM
        elif not self._take(b"mallows"):
            return False
        size: cython.int = 0
        while size < _MOST_ITEMS and (self._take(b",") if size else self._take(b'","items":[')):
            if self.part_count:
                part.order[size] = self._item()
            else:
                part.order[size] = size if self._name(self.names + size) else -1
            if part.order[size] < 0:
                return False
            size += 1
        if not size or (self.part_count and not (size == self.size and _is_permutation(part.order, size))):
            return False
        if part.kind == MALLOWS:
            is_read = self._take(b'],"phi":') and self._number(1)
        elif part.kind == GENERALIZED_MALLOWS:
            is_read = self._take(b'],"phis":') and self._numbers(size, 1)
        elif part.kind == PLACKETT_LUCE:
            is_read = self._take(b'],"worths":') and self._numbers(size, 1e300)
            for i in range(size if is_read else 0):
                is_read &= part.numbers[i] > 0
        else:
            is_read = self._take(b'],"insertion":')
            for i in range(size):
                is_read = is_read and self._take(b"," if i else b"[") and self._numbers(i + 1, 1)
            is_read = is_read and self._take(b"]")
        self.size, self.parts[self.part_count] = size, part
        self.free_order += size
        self.part_count += 1
        return is_read and self._end()

    def _prior(self, length: cython.Py_ssize_t) -> cython.bint:
        """Read it from a copy, to which the names point and with which the next row is compared."""
        text = cython.cast(cython.p_char, self.text_memory.reserve(length + 1))
        memcpy(text, self.at, length + 1)
        # A name takes at least three characters, a number two, and a law more than twenty.
        items, numbers, laws = min(length // 3, _MOST_ITEMS) + 1, length // 2 + 1, length // 20 + 1
        room = (cython.sizeof(StoredName) + 8) * items + cython.sizeof(StoredLaw) * laws + 12 * numbers
        self.names = cython.cast(cython.pointer[StoredName], self.prior_memory.reserve(room))
        self.parts = cython.cast(cython.pointer[StoredLaw], self.names + items)
        self.free_number = weights = cython.cast(cython.p_double, self.parts + laws)
        self.tiers = cython.cast(cython.p_int, weights + numbers)
        self.leaders, self.free_order = self.tiers + items, self.tiers + 2 * items
        self.at, self.prior_length, self.part_count, self.is_indexed = text, 0, 0, False
        self.prior_number += 1
        self.known_items = None
        if self._take(b'{"kind":"mixture","weights":['):
            while self._number(1e300) and self._take(b","):
                pass
            for i in range(self.free_number - weights):
                if not (
                    (self._take(b",") if i else self._take(b'],"components":[')) and self._law(weights[i])
                ):
                    return False
            if not (self.part_count and self._take(b"]") and self._end()):
                return False
        elif not self._law(1):
            return False
        self.prior_length = self.at - text
        return True

    def _ballot(self) -> cython.bint:
        if self._take(b'{"pairs":['):
            return self._pairs()
        return not self.has_ranking and self._take(b'{"ranking":[') and self._ranking()

    def _pairs(self) -> cython.bint:
        while self._take(b"["):
            self.pairs = cython.cast(cython.p_int, self.pair_memory.reserve(8 * self.pair_count + 8))
            pair = self.pairs + 2 * self.pair_count
            pair[0] = self._item()
            pair[1] = self._item() if self._take(b",") else -1
            if min(pair[0], pair[1]) < 0 or pair[0] == pair[1] or not self._take(b"]"):
                return False
            self.pair_count += 1
            self._take(b",")
        return self._take(b"]}")

    def _ranking(self) -> cython.bint:
        memset(self.tiers, 255, 4 * self.size)
        self.has_ranking, self.tier_count = True, 0
        ranked: cython.int = 0
        while not self._take(b'],"unranked":"'):
            if ranked and not self._take(b","):
                return False
            is_tie = self._take(b"[")
            while True:
                item = self._item()
                if item < 0 or self.tiers[item] >= 0:
                    return False
                self.tiers[item] = self.tier_count
                ranked += 1
                if not (is_tie and self._take(b",")):
                    break
            if is_tie and not self._take(b"]"):
                return False
            self.tier_count += 1
            if ranked == self.tier_count:
                self.leaders[self.leader_count] = item
                self.leader_count += 1
        is_last = self._take(b'last"')
        self.covers = is_last or ranked == self.size
        self.leader_count = min(self.leader_count, self.size - 1) if self.covers else 0
        if is_last and ranked < self.size:
            for item in range(self.size):
                if self.tiers[item] < 0:
                    self.tiers[item] = self.tier_count
            self.tier_count += 1
        if not (is_last or self._take(b'unknown"')):
            return False
        if self._take(b',"omitted":['):
            name = cython.declare(StoredName)
            while self._name(cython.address(name)) and self._take(b","):
                pass
            return self._take(b"]}")
        return self._take(b"}")


@cython.cfunc
@cython.exceptval(check=False)
def _is_permutation(order: cython.p_int, size: cython.int) -> cython.bint:
    """Of numbers below `size`. A high bit marks each number that has been met."""
    met: cython.int = 1 << 30
    for i in range(size):
        order[order[i] & ~met] |= met
    for i in range(size):
        if order[i] < met:
            return False
        order[i] -= met
    return True
