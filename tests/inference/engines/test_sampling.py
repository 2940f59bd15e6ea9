"""Sampled answers against exact ones, and the choice between the two."""

import math
from random import Random

import numpy as np
import pytest
from scipy.stats import binom

from pgpref import limits
from pgpref.errors import OverBudget
from pgpref.events.language import parse_event
from pgpref.inference.engines.sampling import _tallies
from pgpref.inference.engines.sampling.engine import any_of, plan_event, trials_for, trials_for_one
from pgpref.inference.questions import rank_tables
from pgpref.inference.questions.draws import sampler_of
from pgpref.inference.questions.probability import Question
from pgpref.models import stored
from pgpref.models.conditioned import given
from pgpref.models.laws.mallows import mallows
from pgpref.models.mixture import mixture
from pgpref.models.samplers._sampler import Stream
from tests.inference import random_cases as cases
from tests.oracles import enumeration


def numbered(size, phi):
    return mallows([str(n) for n in range(size)], phi)


def estimate(model, question, voters, tolerance, seed):
    trials = trials_for(tolerance)
    return plan_event(
        sampler_of(model), question.condition, model.items, voters, trials, tolerance, seed
    ).run()


@pytest.mark.parametrize("seed", range(20))
def test_the_bound_covers_the_exact_value(seed):
    rng, exact = Random(seed), 0
    while not 0.03 < exact < 0.8:
        items = cases.some_items(rng, 4, 5)
        model, _ = cases.some_model(rng, items)
        event = parse_event(enumeration.text(cases.some_event(rng, items)))
        question = Question([(event, cases.some_labels(rng, items))])
        exact = question.probability(stored.dump(model))
    voters = rng.choice([1, 1, 3])
    one, some = estimate(model, question, voters, 0.02, seed)
    assert abs(one - exact) <= 0.02
    assert abs(some - any_of(exact, voters)) <= 0.02


def test_errors_do_not_pile_up_over_sessions():
    model, question = numbered(8, 0.3), Question([(parse_event("'5' > '1'"), {})])
    exact = any_of(question.probability(stored.dump(model)), 30)
    misses = [1 - estimate(model, question, 1, 0.1, seed)[1] for seed in range(30)]
    assert 0.2 < exact < 0.8
    assert abs(1 - math.prod(misses) - exact) <= 0.1


@pytest.mark.parametrize("tolerance", [0.5, 0.2, 0.05, 0.01, 0.003])
def test_one_model_misses_its_tolerance_at_most_once_in_a_thousand(tolerance):
    trials, p = trials_for_one(tolerance), np.linspace(0, 1, 2001)
    above = binom.sf(np.floor((p + tolerance) * trials), trials, p)
    below = binom.cdf(np.ceil((p - tolerance) * trials) - 1, trials, p)
    assert (above + below).max() <= 0.001


@pytest.mark.parametrize("seed", range(10))
def test_sampled_tables(seed):
    rng = Random(seed)
    model, _ = cases.some_model(rng, cases.some_items(rng, 3, 5))
    sampler, stream, trials = sampler_of(model), Stream(seed), trials_for_one(0.02)
    for sampled, exact in [
        (_tallies.rank_shares(sampler, stream, trials, 2), rank_tables.positions(model, 2)),
        (_tallies.pair_shares(sampler, stream, trials), rank_tables.pairwise(model)),
        (_tallies.mean_points(sampler, stream, trials, [1.0, 1.0]), rank_tables.top_k(model, 2)),
    ]:
        assert np.abs(np.subtract(sampled, exact)).max() <= 0.025, model


def test_sampling_is_for_what_is_past_the_budget_or_slower_whatever_is_cached(monkeypatch):
    labels = {name: [str(n) for n in range(start * 6, 90, 24)] for start, name in enumerate("abcd")}
    question, model = Question([(parse_event("d > c > b > a"), labels)]), stored.dump(numbered(90, 0.8))
    exact, _, was_sampled = question.estimate(model, 1, 0.001, 0)
    assert 0.05 < exact < 0.95 and not was_sampled
    assert question.probability(model) == exact
    assert question.estimate(model, 1, 0.1, 0)[2]
    monkeypatch.setattr(limits.Host, "max_memory", lambda: 1 << 20)
    sampled, _, was_sampled = question.estimate(model, 1, 0.005, 0)
    assert was_sampled and abs(sampled - exact) <= 0.005
    assert "tolerance" in question.explain(model)[0]
    with pytest.raises(OverBudget, match=r"pref\.max_memory"):
        question.estimate(stored.dump(numbered(90, 0.6)), 1, 0, 0)


@pytest.mark.parametrize("score", ["normal(0, 1)", "uniform(0, 1)"])
def test_the_first_draw_given_a_ballot_follows_the_seed(db, score):
    prior = f"(SELECT pref.model_agg(item, pref.{score}) FROM unnest('{{a,b,c,d}}'::text[]) AS item)"
    model = f"pref.given({prior}, pref.pairs('{{a}}', '{{b}}'))"
    draws = f"generate_series(1, 200) AS seed, pref.sample({model}, 1, seed)"
    assert db.execute(f"SELECT count(DISTINCT sample) FROM {draws}").fetchone() == (12,)


def test_rare_attempts_are_kept_where_rejection_is_rarer():
    items = [str(number) for number in range(300)]
    prior = mixture([mallows(items, 0.97), mallows(Random(0).sample(items, 300), 0.97)], [1, 1])
    clicks = {"ballot": {"pairs": [[str(n), str(n + 1)] for n in range(100, 122, 2)]}}
    sampler = sampler_of(given(prior, clicks))
    assert sampler.seconds < 2**11 * sampler_of(prior).seconds / 3
