# mypy: allow-untyped-decorators, no-warn-return-any
"""The points that items expect from a positional rule, and their sums over sessions."""

from array import array
from collections.abc import Callable, Sequence

import cython
from cython.cimports.cpython.unicode import PyUnicode_AsUTF8AndSize
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memcmp, memcpy
from cython.cimports.pgpref._memory import Buffer, HashTable
from cython.cimports.pgpref.models._insertion import InsertionRows
from cython.cimports.pgpref.models._stored_mallows import scan

from pgpref import limits

MAX_SCORED_ITEMS = 1_000_000
_MULTIPLIER = cython.declare(uint64_t, 0x5851F42D4C957F2D)


@cython.cfunc
def _work_back(rows: InsertionRows, worth: cython.p_double, row: cython.p_longdouble) -> cython.int:
    """Turn the points of each rank into the expected points of each item.

    Going back through the insertions, `worth` holds what an item at each place will get in the end.
    """
    item: cython.Py_ssize_t
    place: cython.Py_ssize_t
    for item in range(rows.size - 1, -1, -1):
        if item > 100:
            limits.checkpoint()
        rows.fill(item, row)
        own: cython.double = row[item] * worth[item]
        overtaken: cython.double = 0
        for place in range(item):
            chance: cython.double = row[place]
            own += chance * worth[place]
            overtaken += chance
            worth[place] += overtaken * (worth[place + 1] - worth[place])
        worth[item] = own
    return 0


@cython.cfunc
@cython.exceptval(check=False)
def _borda(
    size: cython.Py_ssize_t, phi: cython.double, scores: cython.p_double, upsets: cython.p_double
) -> cython.void:
    """Under Mallows, a Borda score is a sum over pairs, whose chances depend only on their gaps."""
    gap: cython.Py_ssize_t
    power: cython.double = 1
    mass: cython.double = 1
    masses: cython.double = 0
    upsets[0] = 0  # how many of the next n items are expected to overtake an item
    for gap in range(1, size):
        power = power * phi if power > 1e-290 else 0
        masses += mass
        upsets[gap] = upsets[gap - 1] + power * masses / (mass * (mass + power))
        mass += power
    for gap in range(size):
        scores[gap] = size - 1 - gap - upsets[size - 1 - gap] + upsets[gap]


def expected_points(rows: InsertionRows, points: Sequence[float]) -> list[float]:
    if not 0 < len(points) == rows.size:
        raise ValueError("each rank needs its points")
    scores, scratch = array("d", points), Buffer()
    worth: cython.double[::1] = scores
    _work_back(
        rows, cython.address(worth[0]), cython.cast(cython.p_longdouble, scratch.reserve(16 * rows.size))
    )
    return scores.tolist()


@cython.final
@cython.cclass
class Sums:
    """Items are found by their bytes, so that a stored Mallows model is read without making any object."""

    rule: Callable[[int], list[float]]
    is_borda: cython.bint
    items: HashTable  # a hash, where the name starts in `names`, its length, and the bits of its sum
    names: Buffer
    names_size: cython.Py_ssize_t
    spans: Buffer
    scratch: Buffer
    # Of the latest model, since the next often has the same size and phi.
    points: cython.double[::1]
    scores: cython.double[::1]
    phi: cython.double

    def __init__(self, rule: Callable[[int], list[float]], is_borda: cython.bint) -> None:
        self.rule, self.is_borda = rule, is_borda
        self.items, self.names, self.spans, self.scratch = HashTable(1, 3), Buffer(), Buffer(), Buffer()
        self.names_size, self.points = 0, array("d", rule(1))
        self.scores, self.phi = array("d", [0]), -1

    @cython.cfunc
    @cython.exceptval(-1)
    def _number(self, name: cython.p_const_char, length: cython.Py_ssize_t) -> cython.Py_ssize_t:
        key: uint64_t = 0
        word: uint64_t = 0
        at: cython.Py_ssize_t = 0
        while at + 8 <= length:
            memcpy(cython.address(word), name + at, 8)
            key, at = (key ^ key >> 29) * _MULTIPLIER + word, at + 8
        word = 0
        while at < length:
            word, at = word << 8 | cython.cast(cython.uchar, name[at]), at + 1
        key = (key ^ key >> 29) * _MULTIPLIER + word
        while True:
            number: cython.Py_ssize_t = self.items.find(cython.address(key))
            if number < 0:
                break
            record: cython.pointer[uint64_t] = self.items.records + 4 * number
            if cython.cast(cython.Py_ssize_t, record[2]) == length:
                if not memcmp(cython.cast(cython.p_char, self.names.data) + record[1], name, length):
                    return number
            key += _MULTIPLIER
            limits.checkpoint()
        limits.require_at_most(self.items.count + 1, MAX_SCORED_ITEMS, "items to score")
        names: cython.p_char = cython.cast(cython.p_char, self.names.reserve(self.names_size + length))
        memcpy(names + self.names_size, name, length)
        number = self.items.add(cython.address(key))
        record = self.items.records + 4 * number
        record[1], record[2] = self.names_size, length
        self._sum(number)[0] = 0
        self.names_size += length
        return number

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _sum(self, number: cython.Py_ssize_t) -> cython.p_double:
        return cython.cast(cython.p_double, self.items.records + 4 * number + 3)

    def add(self, items: Sequence[str], scores: Sequence[float], voters: cython.double) -> None:
        length: cython.Py_ssize_t = 0
        score: cython.double
        for item, score in zip(items, scores, strict=True):
            name: cython.p_const_char = PyUnicode_AsUTF8AndSize(item, cython.address(length))
            number: cython.Py_ssize_t = self._number(name, length)
            self._sum(number)[0] += voters * score

    def add_mallows(self, model: str, voters: cython.double) -> bool:
        """Add a valid model if it is Mallows, as `stored.dump` writes it, without escapes or a report."""
        length: cython.Py_ssize_t = 0
        start: cython.p_const_char = PyUnicode_AsUTF8AndSize(model, cython.address(length))
        spans: cython.p_int = cython.cast(cython.p_int, self.spans.reserve(4 * length))
        phi: cython.double = 0
        size: cython.int = scan(start, length, spans, cython.address(phi))
        if not size:
            return False
        at: cython.int
        self._score(size, phi)
        for at in range(size):
            number: cython.Py_ssize_t = self._number(start + spans[2 * at], spans[2 * at + 1])
            self._sum(number)[0] += voters * self.scores[at]
        return True

    @cython.cfunc
    def _score(self, size: cython.Py_ssize_t, phi: cython.double) -> cython.int:
        if size != self.points.shape[0]:
            self.points, self.scores, self.phi = array("d", self.rule(size)), array("d", bytes(8 * size)), -1
        if phi != self.phi:
            scores: cython.p_double = cython.address(self.scores[0])
            scratch: cython.p_void = self.scratch.reserve(16 * size)
            if self.is_borda:
                _borda(size, phi, scores, cython.cast(cython.p_double, scratch))
            else:
                memcpy(scores, cython.address(self.points[0]), 8 * size)
                _work_back(
                    InsertionRows([phi] * size, None), scores, cython.cast(cython.p_longdouble, scratch)
                )
            self.phi = phi
        return 0

    def totals(self) -> list[tuple[str, float]]:
        names: cython.p_char = cython.cast(cython.p_char, self.names.data)
        number: cython.Py_ssize_t
        totals = []
        for number in range(self.items.count):
            if number % 10_000 == 0:
                limits.checkpoint()
            record: cython.pointer[uint64_t] = self.items.records + 4 * number
            totals.append((names[record[1] : record[1] + record[2]].decode("utf-8"), self._sum(number)[0]))
        return totals
