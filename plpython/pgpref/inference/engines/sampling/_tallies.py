# mypy: allow-untyped-decorators, no-warn-return-any
"""Averages over random rankings."""

from array import array
from collections.abc import Sequence

import cython
from cython.cimports.pgpref.models.samplers._sampler import Sampler, Stream


def rank_shares(
    sampler: Sampler, stream: Stream, trials: cython.int, limit: cython.Py_ssize_t
) -> list[list[float]]:
    """`[item][rank - 1]`, for the first `limit` ranks."""
    size = sampler.size
    limit = min(limit, size)
    sampler.shorten(limit)
    cells: cython.int[::1] = array("i", [0]) * (size * limit)
    counts = cython.address(cells[0])
    for _ in range(trials):
        ranking = sampler.next(stream)
        for rank in range(limit):
            counts[rank * size + ranking[rank]] += 1
    total: cython.double = trials
    return [[counts[r * size + item] / total for r in range(limit)] for item in range(size)]


def pair_shares(sampler: Sampler, stream: Stream, trials: cython.int) -> list[list[float]]:
    """`[better][worse]`."""
    size = sampler.size
    sampler.shorten(size)
    cells: cython.int[::1] = array("i", [0]) * (size * size + size)
    wins = cython.address(cells[0])
    rank_of = wins + size * size
    for _ in range(trials):
        ranking = sampler.next(stream)
        sampler.spend(0.1 * size * size)
        for rank in range(size):
            rank_of[ranking[rank]] = rank
        for item in range(size):
            row, own = wins + item * size, rank_of[item]
            for other in range(item):
                row[other] += own < rank_of[other]
    total: cython.double = trials
    return [
        [(wins[a * size + b] if b <= a else trials - wins[b * size + a]) / total for b in range(size)]
        for a in range(size)
    ]


def mean_points(sampler: Sampler, stream: Stream, trials: cython.int, points: Sequence[float]) -> list[float]:
    """Of each item, given the points of the first ranks."""
    worth: cython.double[::1] = array("d", points[: sampler.size])
    sampler.shorten(len(points))
    sums: cython.double[::1] = array("d", [0]) * sampler.size
    for _ in range(trials):
        ranking = sampler.next(stream)
        for rank in range(worth.shape[0]):
            sums[ranking[rank]] += worth[rank]
    return [sums[item] / trials for item in range(sampler.size)]
