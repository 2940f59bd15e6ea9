"""The rankings against exact fractions and against scipy, on seeded random tables."""

import os
from random import Random

import numpy as np
import pytest
from scipy import stats

from tests.oracles.scores import Score, exact_ranks, numeric_ranks
from tests.scores.score_cases import any_score, check_rankings, polynomial_score

TABLES = int(os.environ.get("SCORE_TABLES", 25))


def test_polynomial_scores_are_exact_to_rounding(db):
    for seed in range(TABLES):
        random = Random(seed)
        scores = [polynomial_score(random) for _ in range(random.randint(1, 6))]
        check_rankings(db, scores, exact_ranks(scores), 3e-14)


@pytest.mark.parametrize("ascending", [False, True])
def test_any_mix_agrees_with_scipy(db, ascending):
    for seed in range(TABLES):
        random = Random(2 * seed + ascending)
        scores = [any_score(random) for _ in range(random.randint(2, 7))]
        check_rankings(db, scores, numeric_ranks(scores, ascending), 1e-9, f", ascending => {ascending}")


def test_many_overlapping_uniforms_are_exact_to_rounding(db):
    random = Random(1)
    spans = [(random.random(), random.uniform(0.5, 2)) for _ in range(40)]
    scores = [Score(f"pref.uniform({x}, {x + w})", [(1, stats.uniform(x, w))]) for x, w in spans]
    check_rankings(db, scores, numeric_ranks(scores), 1e-13)


def test_sampling_converges_on_the_exact_values(db):
    for seed in range(TABLES // 3):
        random = Random(seed)
        scores, ascending = [any_score(random) for _ in range(5)], seed % 2 == 1
        options = f", ascending => {ascending}, samples => 20000, seed => {seed}"
        check_rankings(db, scores, numeric_ranks(scores, ascending), 4.5 * 0.5 / np.sqrt(20000), options)
