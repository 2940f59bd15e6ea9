"""Plackett-Luce rank chances keep their leading digits, however small they are."""

import math

import numpy as np
import pytest

from pgpref.models.laws._luce_ranks import rank_chances


def by_subsets(worths):
    """Sum over the set of items that are placed so far."""
    size = len(worths)
    table, reached = np.zeros((size, size)), [1.0] + [0.0] * (2**size - 1)
    for placed in range(2**size - 1):
        rest = [item for item in range(size) if not placed >> item & 1]
        total = math.fsum(worths[item] for item in rest)
        for item in rest:
            chance = reached[placed] * (worths[item] / total)
            table[item, placed.bit_count()] += chance
            reached[placed | 1 << item] += chance
    return table


@pytest.mark.parametrize("spread", [0.5, 3, 10, 40, 200])
@pytest.mark.parametrize(("size", "limit"), [(1, 1), (2, 2), (9, 9), (9, 3)])
def test_random_worths(spread, size, limit):
    worths = np.exp(np.random.default_rng(size).normal(0, spread, size).clip(-690, 690)).tolist()
    np.testing.assert_allclose(rank_chances(worths, limit), by_subsets(worths)[:, :limit], 1e-10, 1e-290)


@pytest.mark.parametrize("worth", [1e-30, 0.01, 1.5, 60.0, 1e6])
@pytest.mark.parametrize("limit", [5, 300])
def test_one_item_among_many_equal_ones(worth, limit):
    others = np.arange(299.0, -1, -1)
    unplaced = np.cumprod(np.concatenate([[1], (others / (others + worth))[:-1]]))
    expected = (unplaced * worth / (others + worth))[:limit]
    table = rank_chances([worth] + [1.0] * 299, limit)
    np.testing.assert_allclose(table[0], expected, 1e-10, 1e-290)
    np.testing.assert_allclose(np.sum(table, axis=0), 1, 1e-12)
