# mypy: allow-untyped-decorators, no-warn-return-any
"""A list of equally likely rankings with ties. A draw holds, for each item, how many others beat it."""

from array import array
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import cython
from cython.cimports.libc.stdlib import qsort
from cython.cimports.libc.string import memset
from cython.cimports.pgpref.models.samplers._sampler import Sampler, Stream

from pgpref import costs, limits
from pgpref.errors import BadValue

Valued = cython.struct(value=cython.double, item=cython.Py_ssize_t)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _by_value(first: cython.p_const_void, second: cython.p_const_void) -> cython.int:
    a, b = cython.cast(cython.p_double, first)[0], cython.cast(cython.p_double, second)[0]
    return (a > b) - (a < b)


@cython.cfunc
@cython.inline
def _poll(draw: cython.Py_ssize_t, work: cython.Py_ssize_t) -> cython.int:
    if draw & 1023 == 1023 or work > 1000:
        limits.checkpoint()
    return 0


def of_values(values: cython.double[:, ::1]) -> Any:
    """From a row per draw, in which the lower value wins."""
    size = values.shape[1]
    result = array("H", [0]) * (values.shape[0] * size)
    ranks: cython.ushort[::1] = result
    scratch: cython.double[::1] = array("d", [0]) * (2 * size)
    row = cython.cast(cython.pointer[Valued], cython.address(scratch[0]))
    for draw in range(values.shape[0]):
        _poll(draw, size)
        for item in range(size):
            row[item] = Valued(values[draw, item], item)
        qsort(row, size, cython.sizeof(Valued), _by_value)
        ahead: cython.Py_ssize_t = 0
        for place in range(size):
            ahead = ahead if row[place].value == row[ahead].value else place
            ranks[draw * size + row[place].item] = ahead
    return DrawTable(result.tobytes(), size)


@cython.final
@cython.cclass
class DrawTable:
    def __init__(self, data: bytes, size: cython.Py_ssize_t) -> None:
        """`data` holds 16-bit numbers, draw after draw."""
        self.data, self.size = data, size
        self.count = len(data) // (2 * size) if size > 0 else 0
        self.ranks = cython.cast(cython.p_ushort, cython.cast(cython.p_char, data))
        self.ties = array("i", [0]) * max(size, 1)
        is_valid: cython.bint = 0 < 2 * size * self.count == len(data)
        for cell in range(size * self.count):
            is_valid &= self.ranks[cell] < size
        for draw in range(self.count if is_valid else 0):
            ties = _count_ties(self, draw)
            ahead: cython.Py_ssize_t = 0
            for rank in range(size):
                is_valid &= ties[rank] == 0 or rank == ahead
                ahead += ties[rank]
        if not is_valid:
            raise BadValue("malformed draws: each must hold, for each item, the number of items above it")

    def order(self, draw: cython.Py_ssize_t, ranking: cython.p_int) -> cython.bint:
        """List the items of a draw, best first. Tell whether any tie."""
        ranks, placed = self.ranks + draw * self.size, cython.address(self.ties[0])
        memset(placed, 0, 4 * self.size)
        tied: cython.int = 0
        for item in range(self.size):
            ranking[ranks[item] + placed[ranks[item]]] = item
            tied |= placed[ranks[item]]
            placed[ranks[item]] += 1
        return tied != 0

    def row(self, draw: int) -> bytes:
        return self.data[2 * self.size * draw : 2 * self.size * (draw + 1)]

    def restricted(self, items: Sequence[int]) -> Any:
        kept: cython.int[::1] = array("i", [item % self.size for item in items])
        size = kept.shape[0]
        result = array("H", [0]) * (self.count * size)
        ranks: cython.ushort[::1] = result
        ahead = cython.address(self.ties[0])
        for draw in range(self.count):
            _poll(draw, self.size)
            old = self.ranks + draw * self.size
            memset(ahead, 0, 4 * self.size)
            for item in range(size):
                ahead[old[kept[item]]] += 1
            total: cython.int = 0
            for rank in range(self.size):
                total += ahead[rank]
                ahead[rank] = total - ahead[rank]
            for item in range(size):
                ranks[draw * size + item] = ahead[old[kept[item]]]
        return DrawTable(result.tobytes(), size)

    def rank_chances(self, limit: cython.Py_ssize_t) -> list[list[float]]:
        sums: cython.double[::1] = array("d", [0]) * (self.size * limit)
        for draw in range(self.count):
            _poll(draw, self.size)
            ranks, ties = self.ranks + draw * self.size, _count_ties(self, draw)
            for item in range(self.size):
                first: cython.Py_ssize_t = ranks[item]
                for rank in range(first, min(first + ties[first], limit)):
                    sums[item * limit + rank] += 1.0 / ties[first]
        return [[sums[n * limit + r] / self.count for r in range(limit)] for n in range(self.size)]

    def expected_points(self, points: Sequence[float]) -> list[float]:
        if len(points) != self.size:
            raise ValueError("each rank needs its points")
        own: cython.double[::1] = array("d", points)
        before: cython.double[::1] = array("d", accumulate(points, initial=0.0))
        sums: cython.double[::1] = array("d", [0]) * self.size
        for draw in range(self.count):
            _poll(draw, self.size)
            ranks, ties = self.ranks + draw * self.size, _count_ties(self, draw)
            for item in range(self.size):
                first, tied = ranks[item], ties[ranks[item]]
                sums[item] += own[first] if tied == 1 else (before[first + tied] - before[first]) / tied
        return [sums[n] / self.count for n in range(self.size)]

    def pair_chances(self) -> list[list[float]]:
        size, table = self.size, []
        counts: cython.int[::1] = array("i", [0]) * size
        halves = cython.address(counts[0])
        for item in range(size):
            limits.checkpoint()
            memset(halves, 0, 4 * size)
            for draw in range(self.count):
                ranks = self.ranks + draw * size
                own: cython.ushort = ranks[item]
                for other in range(size):
                    halves[other] += (own < ranks[other]) + (own <= ranks[other])
            halves[item] = 0
            table.append([halves[n] / (2.0 * self.count) for n in range(size)])
        return table


@cython.cfunc
@cython.exceptval(check=False)
def _count_ties(table: DrawTable, draw: cython.Py_ssize_t) -> cython.p_int:
    """How many items of a draw have each rank."""
    ties = cython.address(table.ties[0])
    memset(ties, 0, 4 * table.size)
    for item in range(table.size):
        ties[table.ranks[draw * table.size + item]] += 1
    return ties


@cython.final
@cython.cclass
class DrawSampler(Sampler):  # type: ignore[misc]
    table: DrawTable

    def __init__(self, table: DrawTable) -> None:
        Sampler.__init__(self, table.size, costs.DRAWN_ITEM + 2 * costs.DRAW_BYTE * table.size)
        self.table = table

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def fill(self, stream: Stream, ranking: cython.p_int) -> cython.int:
        draw = cython.cast(cython.Py_ssize_t, stream.bits() % self.table.count)
        for rank in range(self.size if self.table.order(draw, ranking) else 0):
            item = ranking[rank]
            first: cython.Py_ssize_t = self.table.ranks[draw * self.size + item]
            if first < rank:
                place = first + cython.cast(cython.Py_ssize_t, stream.bits() % (rank - first + 1))
                ranking[rank] = ranking[place]
                ranking[place] = item
        return 0
