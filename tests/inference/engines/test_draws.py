"""Draws with ties, whose ways of breaking are tried one by one or else planned for."""

import math
from random import Random

import pytest

from pgpref import costs
from pgpref.events.language import parse_event
from pgpref.inference.conditioning import components_of
from pgpref.inference.questions import rank_tables
from pgpref.inference.questions.probability import Question
from pgpref.models import stored
from pgpref.models.conditioned import Conditioned
from tests.inference import random_cases as cases
from tests.inference.engines.test_templates_and_subsets import SEEDS, close
from tests.oracles import enumeration


@pytest.mark.parametrize("tie_step", [costs.TIE_STEP, 1e-5], ids=["tried", "planned"])
@pytest.mark.parametrize("seed", SEEDS)
def test_events_and_evidence_on_tied_draws(seed, tie_step, monkeypatch):
    monkeypatch.setattr(costs, "TIE_STEP", tie_step)
    rng = Random(seed)
    for _ in range(25):
        items = cases.some_items(rng, 2, 5)
        values = [[rng.randrange(3) for _ in items] for _ in range(4)]
        model = cases.draws_of(items, values)
        each = [enumeration.sorted_distribution(items, [[(v, 1)] for v in row]) for row in values]
        distribution = enumeration.mixed(each, [1] * len(values))
        event, labels = cases.some_event(rng, items), cases.some_labels(rng, items)
        holds = {ranking: enumeration.holds(event, ranking, labels) for ranking in distribution}
        chance, text = enumeration.chance(distribution, holds.get), enumeration.text(event)
        assert Question([(parse_event(text), labels)]).probability(stored.dump(model)) == close(chance)
        if chance:
            after = enumeration.conditioned(distribution, holds.get)
            table = rank_tables.positions(Conditioned(model, [{"event": text, "labels": labels}]))
            for item, row in zip(model.items, table, strict=True):
                ranks = range(len(items))
                assert row == close([sum(p for r, p in after.items() if r[n] == item) for n in ranks])


def test_small_ties_make_few_components():
    rng, items = Random(0), list("abcdefgh")
    model = cases.draws_of(items, [[rng.randrange(12) for _ in items] for _ in range(2000)])
    assert len(components_of(Conditioned(model, [{"event": "'a' > 'b'", "labels": {}}]))) < 12


def test_a_tie_of_sixty():
    items = [str(n) for n in range(60)]
    model, labels = cases.draws_of(items, [[0] * 60]), {"x": items[:20], "y": items[20:40]}
    question = Question([(parse_event("last(x) < first(y) or first(x) = 60"), labels)])
    assert question.probability(stored.dump(model)) == pytest.approx(1 / math.comb(40, 20))
