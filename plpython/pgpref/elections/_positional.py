# mypy: allow-untyped-decorators, no-warn-return-any
"""The points that items expect from a positional rule, and their sums over sessions."""

from array import array
from collections.abc import Callable, Sequence

import cython
from cython.cimports.cpython.unicode import PyUnicode_AsUTF8AndSize
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.elections._interner import Interner
from cython.cimports.pgpref.models._insertion import InsertionRows, fill_upsets, work_back
from cython.cimports.pgpref.models._stored_mallows import scan

from pgpref import limits

MAX_SCORED_ITEMS = 1_000_000


@cython.cfunc
@cython.exceptval(check=False)
def _borda(
    size: cython.Py_ssize_t, phi: cython.double, scores: cython.p_double, upsets: cython.p_double
) -> cython.void:
    """Under Mallows, a Borda score is a sum over pairs, whose chances depend only on their gaps."""
    gap: cython.Py_ssize_t
    fill_upsets(upsets, size, phi, False)
    for gap in range(1, size):
        upsets[gap] += upsets[gap - 1]  # how many of the next `gap` items are expected to overtake an item
    for gap in range(size):
        scores[gap] = size - 1 - gap - upsets[size - 1 - gap] + upsets[gap]


@cython.final
@cython.cclass
class Sums:
    """Items are found by their bytes, so that a stored Mallows model is read without making any object."""

    rule: Callable[[int], list[float]]
    is_borda: cython.bint
    items: Interner  # each with its sum
    spans: Buffer
    scratch: Buffer
    # Of the latest model, since the next often has the same size and phi.
    points: cython.double[::1]
    scores: cython.double[::1]
    phi: cython.double

    def __init__(self, rule: Callable[[int], list[float]], is_borda: cython.bint) -> None:
        self.rule, self.is_borda = rule, is_borda
        self.items = Interner(1, MAX_SCORED_ITEMS, "items to score")
        self.spans, self.scratch = Buffer(), Buffer()
        self.points = array("d", rule(1))
        self.scores, self.phi = array("d", [0]), -1

    def add(self, items: Sequence[str], scores: Sequence[float], voters: cython.double) -> None:
        length: cython.Py_ssize_t = 0
        score: cython.double
        for item, score in zip(items, scores, strict=True):
            name: cython.p_const_char = PyUnicode_AsUTF8AndSize(item, cython.address(length))
            number: cython.Py_ssize_t = self.items.number(name, length)
            self.items.values(number)[0] += voters * score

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
            number: cython.Py_ssize_t = self.items.number(start + spans[2 * at], spans[2 * at + 1])
            self.items.values(number)[0] += voters * self.scores[at]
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
                work_back(
                    InsertionRows([phi] * size, None), scores, cython.cast(cython.p_longdouble, scratch)
                )
            self.phi = phi
        return 0

    def totals(self) -> list[tuple[str, float]]:
        number: cython.Py_ssize_t
        totals = []
        for number in range(self.items.count):
            if number % 10_000 == 0:
                limits.checkpoint()
            totals.append((self.items.text(number), self.items.values(number)[0]))
        return totals
