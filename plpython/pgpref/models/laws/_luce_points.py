# mypy: allow-untyped-decorators, no-warn-return-any
"""Expected points under Plackett-Luce, where they need no integral."""

from array import array
from collections.abc import Sequence

import cython
from cython.cimports.libc.string import memcpy, memset

from pgpref import limits

_MOST_PAIRED_ITEMS = cython.declare(cython.int, 3000)  # with more, the sweep is quicker


def luce_points(worths: cython.p_const_double, size: cython.int, points: cython.p_double) -> cython.bint:
    """Turn the points of each rank into those of each item, or give False and leave them."""
    least, step = points[size - 1], points[max(size - 2, 0)] - points[size - 1]
    limit: cython.int = 0
    is_even: cython.bint = True
    for rank in range(size):
        limit = rank + 1 if points[rank] != least else limit
        is_even &= points[rank] == least + step * (size - 1 - rank)
    if limit <= 1:
        extra, total = points[0] - least, 0.0
        for item in range(size):
            total += worths[item]
        for item in range(size):
            points[item] = least + extra * (worths[item] / total)
    elif is_even and size <= _MOST_PAIRED_ITEMS:
        memset(points, 0, 8 * size)
        for item in range(size):
            if item > 1000:
                limits.checkpoint()
            for other in range(item):
                points[item] += worths[item] / (worths[item] + worths[other])
                points[other] += worths[other] / (worths[item] + worths[other])
        for item in range(size):
            points[item] = least + step * points[item]
    elif size <= 13:
        _by_subsets(worths, size, points, limit)
    else:
        return False
    return True


@cython.cfunc
@cython.exceptval(check=False)
def _by_subsets(
    worths: cython.p_const_double, size: cython.int, points: cython.p_double, limit: cython.int
) -> cython.void:
    """`reach` has the chance that each set of items takes the top ranks."""
    reach, scores = cython.declare(cython.double[8192]), cython.declare(cython.double[13])
    left = cython.declare(cython.int[14])
    memset(reach, 0, 8 << size)
    reach[0], least = 1, points[size - 1]
    for item in range(size):
        scores[item] = least
    for taken in range(1 << size):
        count: cython.int = 0
        for item in range(size if reach[taken] else 0):
            left[count] = item
            count += not taken >> item & 1
        pool = 0.0
        for at in range(count):
            pool += worths[left[at]]
        for at in range(count):
            chance = reach[taken] * (worths[left[at]] / pool)
            scores[left[at]] += chance * (points[size - count] - least)
            reach[taken | 1 << left[at]] += chance if size - count + 1 < limit else 0
    memcpy(points, scores, 8 * size)


def expected_points(worths: Sequence[float], points: Sequence[float]) -> list[float] | None:
    if not 0 < len(points) == len(worths):
        raise ValueError("each rank needs its points")
    scores = array("d", points)
    view: cython.double[::1] = scores
    own: cython.double[::1] = array("d", worths)
    return (
        scores.tolist() if luce_points(cython.address(own[0]), len(worths), cython.address(view[0])) else None
    )
