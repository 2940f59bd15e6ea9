"""Common sparse matrices, and the form that every curvature and variance takes: a sum of squares."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgpref import limits
from pgpref.fitting._design import Design
from pgpref.fitting.profile import Floats
from pgpref.models.samplers._sampler import Stream

Numbers = NDArray[np.int64]

_CELLS_AT_ONCE = 1 << 20


def with_rows(columns: Numbers, values: Floats, width: int) -> Design:
    """From two arrays of one shape, which have a line for each row."""
    height, length = columns.shape
    return Design(length * np.arange(height + 1), columns.ravel(), values.ravel(), width)


def picking(columns: Numbers, width: int) -> Design:
    """Row r is 1 in `columns[r]`."""
    return Design(np.arange(len(columns) + 1), columns, np.ones(len(columns)), width)


def differences(first: Numbers, second: Numbers, width: int) -> Design:
    """Row r is 1 in `first[r]` and -1 in `second[r]`."""
    columns, values = np.empty((len(first), 2), np.int64), np.ones((len(first), 2))
    columns[:, 0], columns[:, 1], values[:, 1] = first, second, -1
    return with_rows(columns, values, width)


def summing(groups: Numbers, weights: Floats, count: int) -> Design:
    """Row g holds the weights of the members of group g."""
    members = groups.astype(np.min_scalar_type(count)).argsort(kind="stable")  # small types sort by radix
    return Design(
        np.searchsorted(groups[members], np.arange(count + 1)), members, weights[members], len(groups)
    )


def rows_of_entries(design: Design) -> Numbers:
    return np.repeat(np.arange(design.height), np.diff(design.starts))


def beside(designs: Sequence[Design]) -> Design:
    """Matrices of one height, side by side."""
    starts = np.sum([design.starts for design in designs], axis=0)
    columns, values = np.empty(starts[-1], np.int64), np.empty(starts[-1])
    free, width = starts[:-1].copy(), 0
    for design in designs:
        lengths = np.diff(design.starts)
        places = np.arange(len(design.columns)) + np.repeat(free - design.starts[:-1], lengths)
        columns[places], values[places] = design.columns + width, design.values
        free, width = free + lengths, width + design.width
    return Design(starts, columns, values, width)


def stacked(designs: Sequence[Design]) -> Design:
    """Matrices of one width, one below the other."""
    lengths = np.concatenate([[0], *[np.diff(design.starts) for design in designs]])
    columns, values = (
        np.concatenate([getattr(each, part) for each in designs]) for part in ("columns", "values")
    )
    return Design(lengths.cumsum(), columns, values, designs[0].width)


def from_dense(cells: Floats) -> Design:
    rows, columns = np.nonzero(cells)
    starts = np.searchsorted(rows, np.arange(len(cells) + 1))
    return Design(starts, np.ascontiguousarray(columns), cells[rows, columns], cells.shape[1])


class Squares(NamedTuple):
    """The weighted sum of each row times its transpose.

    With a `pool`, the rows have one more column, which stands for that whole vector. A ballot is compared
    with all the items that it leaves out, and would otherwise fill its row.
    """

    rows: Design
    weights: Floats
    pool: Floats | None = None

    def total(self) -> Floats:
        """The weighted sum of the rows themselves."""
        return self._folded(self.rows.sum_of_rows(self.weights))

    def diagonal(self) -> Floats:
        diagonal: Floats = self.rows.sum_of_rows(self.weights, 2)
        if self.pool is None:
            return diagonal
        in_pool = self.rows.times(np.append(np.zeros(len(self.pool)), 1))
        crossed: Floats = self.rows.sum_of_rows(self.weights * in_pool)
        folded: Floats = diagonal[:-1] + self.pool * (2 * crossed[:-1] + self.pool * crossed[-1])
        return folded

    def dense(self) -> Floats:
        return dense([self])

    def add_to(self, total: Floats) -> None:
        rows = self.rows
        matrix = total if self.pool is None else np.zeros((rows.width, rows.width))
        if len(rows.columns) < rows.height * max(rows.width / 6, 8):
            rows.add_squares(self.weights, matrix)
        else:
            for first in range(0, rows.height, step := _CELLS_AT_ONCE // rows.width + 1):
                limits.checkpoint()
                starts = rows.starts[first : first + step + 1]
                cells, entries = np.zeros((len(starts) - 1, rows.width)), slice(starts[0], starts[-1])
                lines = np.repeat(np.arange(len(cells)), np.diff(starts))
                cells[lines, rows.columns[entries]] = rows.values[entries]
                matrix += cells.T * self.weights[first : first + step] @ cells
        if self.pool is not None:
            total += self._folded(self._folded(matrix).T)

    def add_times(self, block: Floats, product: Floats) -> None:
        if self.pool is None:
            self.rows.add_squares_times(self.weights, block, product)
            return
        unfolded = np.zeros((len(block) + 1, block.shape[1]))
        self.rows.add_squares_times(self.weights, np.vstack([block, self.pool @ block]), unfolded)
        product += self._folded(unfolded)

    def noise(self, count: int, stream: Stream) -> Floats:
        """Random columns with this covariance."""
        draws = np.zeros((self.rows.width, count))
        self.rows.add_noise(self.weights, stream, draws)
        return self._folded(draws)

    def greatest(self, of_columns: Floats) -> Floats:
        """For each row, the greatest of these numbers among its own columns, or 0."""
        greatest: Floats = self.rows.greatest_by_row(
            of_columns if self.pool is None else np.append(of_columns, 0), 0
        )
        return greatest

    def scaled(self, factors: Floats | float) -> "Squares":
        return Squares(self.rows, self.weights * factors, self.pool)

    def _folded(self, lines: Floats) -> Floats:
        return lines if self.pool is None else lines[:-1] + np.multiply.outer(self.pool, lines[-1])


def dense(terms: Sequence[Squares]) -> Floats:
    size = terms[0].rows.width - (terms[0].pool is not None)
    matrix = np.zeros((size, size))
    for term in terms:
        term.add_to(matrix)
    return matrix


def diagonal(terms: Sequence[Squares]) -> Floats:
    return reduce(np.add, [term.diagonal() for term in terms])


def noise(terms: Sequence[Squares], count: int, stream: Stream) -> Floats:
    return reduce(np.add, (term.noise(count, stream) for term in terms))


def times(terms: Sequence[Squares], block: Floats) -> Floats:
    product = np.zeros(block.shape)
    for term in terms:
        term.add_times(block, product)
    return product


def sums_by(groups: Numbers, values: Floats, count: int = 0) -> Floats:
    return np.bincount(groups, values, count).astype(float, copy=False)


def product(left: Floats, right: Floats) -> Floats:
    """A matrix product that can be cancelled."""
    step = max(int(1e9 // (right.size + 1)), 16)
    if step >= len(left):
        return left @ right
    result = np.empty((len(left), right.shape[1]), right.dtype)
    for first in range(0, len(left), step):
        limits.checkpoint()
        np.matmul(left[first : first + step], right, out=result[first : first + step])
    return result
