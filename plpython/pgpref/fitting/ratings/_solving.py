# mypy: allow-untyped-decorators, no-warn-return-any
"""The small dense steps of Newton's method, for which a call of LAPACK costs more than the work."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import fabs, sqrt
from cython.cimports.pgpref.fitting._vectors import add_multiple


def inverse_root(matrix: cython.double[:, ::1], ridge: cython.double[::1]) -> Any:
    """The inverse of the Cholesky factor of the first len(ridge) rows and columns, with the ridge added."""
    size: cython.Py_ssize_t = ridge.shape[0]
    result = np.empty((size, size))
    rows: cython.double[:, ::1] = result
    # Gauss's elimination of the upper half leaves the inverse in the lower.
    for i in range(size):
        for j in range(size):
            rows[i, j] = matrix[i, j] if j >= i else 0
        rows[i, i] += ridge[i]
    for i in range(size):
        pivot: cython.double = rows[i, i]
        if not pivot > 0:
            raise np.linalg.LinAlgError
        rows[i, i] = 1
        for j in range(i + 1, size):
            factor: cython.double = -rows[i, j] / pivot
            add_multiple(cython.address(rows[j, 0]), factor, cython.address(rows[i, 0]), i + 1)
            add_multiple(cython.address(rows[j, j]), factor, cython.address(rows[i, j]), size - j)
        scale: cython.double = 1 / sqrt(pivot)
        for j in range(size):
            rows[i, j] = rows[i, j] * scale if j <= i else 0
    return result


def lengths(
    step: cython.double[::1], point: cython.double[::1], is_rating: cython.double[::1]
) -> tuple[float, float, float]:
    """The step's largest part (a coefficient's is relative), then the largest move and size of a rating."""
    size: cython.double = 0
    reach: cython.double = 0
    farthest: cython.double = 0
    for j in range(step.shape[0]):
        size = max(size, fabs(step[j]) / (1 if is_rating[j] else 1 + fabs(point[j])))
        reach, farthest = (
            max(reach, fabs(step[j]) * is_rating[j]),
            max(farthest, fabs(point[j]) * is_rating[j]),
        )
    return size, reach, farthest


def solve_chains(
    diagonal: cython.double[::1], links: cython.double[::1], block: cython.double[:, ::1]
) -> Any:
    """Solve a tridiagonal system, in which `links[j]` stands between j - 1 and j."""
    result = np.array(block)
    out: cython.double[:, ::1] = result
    pivots: cython.double[::1] = np.array(diagonal)
    size, count = block.shape[0], block.shape[1]
    for j in range(1, size):
        if links[j]:
            pivots[j] -= links[j] * links[j] / pivots[j - 1]
            add_multiple(
                cython.address(out[j, 0]), -links[j] / pivots[j - 1], cython.address(out[j - 1, 0]), count
            )
    for j in range(size - 1, -1, -1):
        if j + 1 < size and links[j + 1]:
            add_multiple(cython.address(out[j, 0]), -links[j + 1], cython.address(out[j + 1, 0]), count)
        inverse: cython.double = 1 / pivots[j]
        for k in range(count):
            out[j, k] *= inverse
    return result
