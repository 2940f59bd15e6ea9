# mypy: allow-untyped-decorators, no-warn-return-any
"""A sparse matrix by rows, with the products that a fit needs.

scipy's cannot sum the rows' squares in place, and each of its calls costs as much as a step of a small fit.
"""

from __future__ import annotations

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, sqrt
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.pgpref._paced import Paced
from cython.cimports.pgpref.fitting._vectors import add_multiple
from cython.cimports.pgpref.models.samplers._sampler import Stream

from pgpref import limits

Array = Any  # of numpy, which Cython must not read as a type


@cython.final
@cython.cclass
class Design(Paced):  # type: ignore[misc]
    """Row r has `values[e]` in `columns[e]`, for e from `starts[r]` to `starts[r + 1]`. No column repeats."""

    starts = cython.declare(object, visibility="readonly")
    columns = cython.declare(object, visibility="readonly")
    values = cython.declare(object, visibility="readonly")
    height = cython.declare(cython.Py_ssize_t, visibility="readonly")
    width = cython.declare(cython.Py_ssize_t, visibility="readonly")
    start: cython.longlong[::1]
    column: cython.longlong[::1]
    value: cython.double[::1]

    def __init__(self, starts: Array, columns: Array, values: Array, width: cython.Py_ssize_t) -> None:
        self.start = self.starts = starts
        self.column = self.columns = columns
        self.value = self.values = values
        self.height, self.width = self.start.shape[0] - 1, width

    def times(self, point: cython.double[::1]) -> Array:
        result = np.empty(self.height)
        out: cython.double[::1] = result
        for row in range(self.height):
            total: cython.double = 0
            for entry in range(self.start[row], self.start[row + 1]):
                total += self.value[entry] * point[self.column[entry]]
            out[row] = total
        self.spend(self.value.shape[0])
        return result

    def sum_of_rows(self, weights: cython.double[::1], power: cython.int = 1) -> Array:
        """The weighted sum of the rows, with each value raised to the power 0, 1 or 2."""
        result = np.zeros(self.width)
        out: cython.double[::1] = result
        for row in range(self.height):
            for entry in range(self.start[row], self.start[row + 1]):
                value: cython.double = self.value[entry]
                out[self.column[entry]] += weights[row] * (
                    value if power == 1 else value * value if power else 1
                )
        self.spend(self.value.shape[0])
        return result

    def add_squares(
        self,
        weights: cython.double[::1],
        out: cython.double[:, ::1],
        rows: cython.longlong[::1] = None,
        place: cython.longlong[::1] = None,
    ) -> None:
        """Add each row times its transpose to `out`, or only these `rows`, with column c at `place[c]`."""
        is_whole: cython.bint = rows is None
        for number in range(self.height if is_whole else rows.shape[0]):
            row: cython.Py_ssize_t = number if is_whole else rows[number]
            for first in range(self.start[row], self.start[row + 1]):
                self.spend(self.start[row + 1] - self.start[row])
                at: cython.Py_ssize_t = self.column[first]
                line: cython.p_double = cython.address(out[at if is_whole else place[at], 0])
                scaled: cython.double = weights[row] * self.value[first]
                for second in range(self.start[row], self.start[row + 1]):
                    at = self.column[second]
                    line[at if is_whole else place[at]] += scaled * self.value[second]

    def add_squares_times(
        self, weights: cython.double[::1], block: cython.double[:, ::1], out: cython.double[:, ::1]
    ) -> None:
        """Add the same sum times `block`, without forming it."""
        count: cython.Py_ssize_t = block.shape[1]
        scratch: cython.double[::1] = np.empty(count)
        along: cython.p_double = cython.address(scratch[0])
        for row in range(self.height):
            first: cython.longlong = self.start[row]
            if self.start[row + 1] == first + 2:  # a game or a step of a walk, in one pass
                self._add_pair_times(
                    first, weights[row], cython.address(block[0, 0]), cython.address(out[0, 0]), count
                )
                continue
            for k in range(count):
                along[k] = 0
            for entry in range(self.start[row], self.start[row + 1]):
                add_multiple(along, self.value[entry], cython.address(block[self.column[entry], 0]), count)
            self._spread(row, weights[row], along, out)

    @cython.cfunc
    @cython.inline
    def _add_pair_times(
        self,
        entry: cython.longlong,
        weight: cython.double,
        block: cython.p_double,
        out: cython.p_double,
        count: cython.Py_ssize_t,
    ) -> cython.int:
        a, b = self.column[entry] * count, self.column[entry + 1] * count
        of_a, of_b = self.value[entry], self.value[entry + 1]
        for k in range(count):
            along: cython.double = weight * (of_a * block[a + k] + of_b * block[b + k])
            out[a + k] += of_a * along
            out[b + k] += of_b * along
        return self.spend(count)

    def add_noise(self, weights: cython.double[::1], stream: Stream, out: cython.double[:, ::1]) -> None:
        """Add random columns whose covariance is that sum. Rows of negative weight are left out."""
        scratch: cython.double[::1] = np.empty(out.shape[1])
        bits: uint64_t = 0
        for row in range(self.height):
            if weights[row] > 0:
                for k in range(out.shape[1]):
                    bits = bits >> 1 if k & 63 else stream.bits()
                    scratch[k] = 2.0 * cython.cast(cython.int, bits & 1) - 1
                self._spread(row, sqrt(weights[row]), cython.address(scratch[0]), out)

    @cython.cfunc
    @cython.inline
    def _spread(
        self,
        row: cython.Py_ssize_t,
        weight: cython.double,
        along: cython.p_double,
        out: cython.double[:, ::1],
    ) -> cython.int:
        for entry in range(self.start[row], self.start[row + 1]):
            add_multiple(
                cython.address(out[self.column[entry], 0]), weight * self.value[entry], along, out.shape[1]
            )
        return self.spend(out.shape[1] * (1 + self.start[row + 1] - self.start[row]))

    def variances(self, covariance: cython.double[:, ::1]) -> Array:
        """Of each row times a point that has this covariance."""
        result = np.zeros(self.height)
        out: cython.double[::1] = result
        for row in range(self.height):
            for first in range(self.start[row], self.start[row + 1]):
                self.spend(self.start[row + 1] - self.start[row])
                for second in range(self.start[row], self.start[row + 1]):
                    cell: cython.double = covariance[self.column[first], self.column[second]]
                    out[row] += self.value[first] * self.value[second] * cell
        return result

    def greatest_by_row(self, of_columns: cython.double[::1], least: cython.double = -INFINITY) -> Array:
        """For each row, the greatest of these numbers among its columns."""
        result = np.empty(self.height)
        out: cython.double[::1] = result
        for row in range(self.height):
            out[row] = least
            for entry in range(self.start[row], self.start[row + 1]):
                out[row] = max(out[row], of_columns[self.column[entry]])
        return result

    def join(self, labels: cython.longlong[::1], parents: cython.longlong[::1]) -> None:
        """Merge the sets of the labels that share a row, and point each label at the least of its set.

        Columns with a negative label join nothing.
        """
        for row in range(self.height):
            root: cython.longlong = -1
            for entry in range(self.start[row], self.start[row + 1]):
                other: cython.longlong = labels[self.column[entry]]
                if other < 0:
                    continue
                while parents[other] != other:
                    parents[other] = parents[parents[other]]
                    other = parents[other]
                if root >= 0:
                    parents[max(root, other)] = min(root, other)
                root = min(root, other) if root >= 0 else other
        for label in range(parents.shape[0]):
            parents[label] = parents[parents[label]]

    def of(self, right: Design) -> Design:
        """The matrix product. Here a row may repeat a column. Cells that cancel are left out."""
        bound: cython.Py_ssize_t = 0
        for row in range(self.height):
            length: cython.Py_ssize_t = 0
            for entry in range(self.start[row], self.start[row + 1]):
                length += right.start[self.column[entry] + 1] - right.start[self.column[entry]]
            bound += min(length, right.width)
        if bound > 1 << 16:
            limits.require_memory(48 * bound, "the design of this fit")
        result = Design(
            np.zeros(self.height + 1, np.int64), np.empty(bound, np.int64), np.empty(bound), right.width
        )
        place: cython.longlong[::1] = np.full(right.width, -1)
        end: cython.Py_ssize_t = 0
        for row in range(self.height):
            begin: cython.Py_ssize_t = end
            for entry in range(self.start[row], self.start[row + 1]):
                for cell in range(right.start[self.column[entry]], right.start[self.column[entry] + 1]):
                    column = right.column[cell]
                    if place[column] < 0:
                        place[column], result.column[end], result.value[end] = end, column, 0
                        end += 1
                    result.value[place[column]] += self.value[entry] * right.value[cell]
            self.spend(4 * (1 + end - begin))
            kept: cython.Py_ssize_t = begin
            for cell in range(begin, end):
                place[result.column[cell]] = -1
                result.column[kept], result.value[kept] = result.column[cell], result.value[cell]
                kept += result.value[cell] != 0
            result.start[row + 1] = end = kept
        return Design(result.starts, result.columns[:end], result.values[:end], right.width)
