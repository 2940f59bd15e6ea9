"""Replicates of fits that are alike, or that left a feature out."""

import json

import numpy as np
import pytest

from pgpref.fitting.ratings.replicates import replicates
from tests.fitting.fits import fit_columns, opened
from tests.support import value


def test_groups_with_like_results_do_not_share_their_errors(db):
    db.execute("""CREATE TABLE chances AS
        SELECT grp, replicate, pref.prob(r.model, pref.above('x', 'y')) AS chance
        FROM pref.fit_ratings($$SELECT 'x' AS a, 'y' AS b, * FROM (VALUES
            (0, 60, 40), (1, 60, 40), (2, 40, 60), (3, 50, 50), (4, 60, 60), (5, 120, 80)
        ) AS v (grp, wins, losses)
        $$, prior_sd => 'Infinity'), pref.replicates(model, 500) AS r""")
    correlations = """SELECT corr(x.chance, y.chance) FROM chances AS x JOIN chances AS y USING (replicate)
        WHERE x.grp < y.grp GROUP BY x.grp, y.grp"""
    assert value(db, f"SELECT max(abs(corr)) FROM ({correlations}) AS pairs") < 0.2


@pytest.mark.parametrize("components", [1, 2])
def test_a_feature_that_was_left_out_has_no_coefficient(db, components):
    db.execute("""CREATE TABLE entries AS
        SELECT n AS contest, item, place AS rank, 20 + n % 50 AS age, sin(n * ascii(item)) AS price
        FROM (VALUES ('{9,3,1,1}'::float8[], 0), ('{1,1,3,9}', 300)) AS camps (worths, first),
             pref.sample(pref.plackett_luce('{a,b,c,d}', worths), 300, first)
                 WITH ORDINALITY AS s (ranking, id),
             LATERAL (SELECT first + id AS n) AS person,
             unnest(ranking) WITH ORDINALITY AS r (item, place)""")
    fit = f"pref.fit_ratings('TABLE entries', '{{age,price}}', components => {components})"
    db.execute(f"CREATE TABLE fit AS SELECT model FROM {fit}")
    coefficients = "pref.segments({}.model) AS s, pref.coefficients(s.model) WHERE segment = 1"
    se = value(db, f"SELECT se FROM fit, {coefficients.format('fit')} AND name = 'price'")
    spreads = f"""SELECT name, stddev(coefficient)
        FROM fit, pref.replicates(fit.model, 400) AS r, {coefficients.format("r")} GROUP BY name"""
    assert dict(db.execute(spreads).fetchall()) == {"age": None, "price": pytest.approx(se, rel=0.15)}


def test_a_small_segment_has_the_errors_of_a_fit_to_its_people_alone():
    """The tastes are so far apart that nobody's segment is in doubt."""
    people = np.repeat(np.arange(100), 20)
    liking = np.where(people < 6, -1, 1)[:, None] * np.arange(4)
    liking = liking + np.random.default_rng(0).gumbel(size=liking.shape)
    liking += np.random.default_rng(1).normal(0, 0.5, (100, 4))[people]
    contests, items = np.divmod(np.arange(liking.size), 4)
    ranks = (-liking).argsort().argsort().ravel() + 1
    columns = {"contest": contests, "item": items, "rank": ranks, "cluster": people[contests]}
    mixed = opened(fit_columns(columns, components=2))
    alone = opened(fit_columns({name: cells[people[contests] < 6] for name, cells in columns.items()}))
    gap = np.array([1, 0, 0, -1])
    se = np.linalg.norm(gap @ mixed.factor(range(4, 8)))
    assert se == pytest.approx(np.linalg.norm(gap @ alone.factor()), rel=0.15)


def test_margins_allow_for_other_divisions_that_fit_as_well():
    """Two components must join two of three like camps, and the sample's luck decides which."""
    chance, camps, held = np.random.default_rng(0), np.log(1 + 8 * np.eye(3).repeat(2, axis=1)), []
    for _ in range(15):
        liking = camps[chance.integers(0, 3, 1_000)] + chance.gumbel(size=(1_000, 6))
        contests, items = np.divmod(np.arange(liking.size), 6)
        columns = {"contest": contests, "item": items, "rank": (-liking).argsort().argsort().ravel() + 1}
        favourites = [
            sum(
                weight * np.array(law["worths"])[np.argsort(law["items"])]
                for weight, law in zip(model["weights"], model["components"], strict=True)
            )
            for model in map(json.loads, replicates(opened(fit_columns(columns, components=2)), 200, 0))
        ]
        low, high = np.quantile(favourites, [0.025, 0.975], axis=0)
        held.append((low <= 1 / 6) & (high >= 1 / 6))
    assert np.mean(held) >= 0.85  # one summit's curvature alone holds a third
