"""Sampled answers against exact ones."""

import math
from random import Random

import pytest

from pgpref import limits
from pgpref.errors import OverBudget
from pgpref.events.language import parse_event
from pgpref.inference.question import Question
from pgpref.inference.sampling.estimates import any_of, estimate
from pgpref.models import rankings, stored
from tests.inference import random_cases as cases
from tests.oracles import enumeration


def mallows(size, phi):
    return rankings.mallows([str(n) for n in range(size)], phi)


@pytest.mark.parametrize("seed", range(20))
def test_the_bound_covers_the_exact_value(seed):
    rng = Random(seed)
    items = cases.some_items(rng, 4, 5)
    model, _ = cases.some_model(rng, items)
    question = Question(
        [(parse_event(enumeration.text(cases.some_event(rng, items))), cases.some_labels(rng, items))]
    )
    exact, voters = question.probability(stored.dump(model)), rng.choice([1, 1, 7])
    one, some = estimate(model, question.condition, voters, 0.05, seed)
    assert abs(one - exact) <= 0.05
    assert abs(some - any_of(exact, voters)) <= 0.05


def test_errors_do_not_pile_up_over_sessions():
    model, question = mallows(8, 0.3), Question([(parse_event("'5' > '1'"), {})])
    exact = question.probability(stored.dump(model))
    misses = [1 - estimate(model, question.condition, 1, 0.1, seed)[1] for seed in range(30)]
    assert abs(1 - math.prod(misses) - any_of(exact, 30)) <= 0.1


def test_sampling_is_only_for_what_is_past_the_budget(monkeypatch):
    labels = {name: [str(n) for n in range(start, 90, 9)] for start, name in enumerate("abcd")}
    question, model = Question([(parse_event("d > c > b > a"), labels)]), stored.dump(mallows(90, 0.5))
    with monkeypatch.context() as patch:
        patch.setattr(limits.Host, "max_memory", lambda: 1 << 20)
        with pytest.raises(OverBudget):
            question.estimate(model, 1, 0, 0)
        sampled, _, was_sampled = question.estimate(model, 1, 0.02, 0)
        assert "tolerance" in question.method(model)
    exact, _, again = question.estimate(model, 1, 0.02, 0)
    assert (was_sampled, again) == (True, False)
    assert abs(sampled - exact) <= 0.02
