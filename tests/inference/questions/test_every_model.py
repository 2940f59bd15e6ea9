"""Every kind of model, nested, through every reader, against enumeration."""

import math
import operator
from collections import Counter
from random import Random

import pytest

from pgpref.events.language import parse_event, parse_operand
from pgpref.inference import conditioning
from pgpref.inference.engines.subsets import engine as subsets
from pgpref.inference.questions import draws as drawing
from pgpref.inference.questions import joint_ranks, rank_tables
from pgpref.inference.questions.probability import Question
from pgpref.models import ballots, stored
from pgpref.models.conditioned import Conditioned
from pgpref.models.laws.mallows import mallows
from tests.inference import random_cases as cases
from tests.inference.engines.test_templates_and_subsets import SEEDS, close
from tests.oracles import enumeration


def random_models(seed, count):
    rng = Random(seed)
    for _ in range(count):
        items = cases.some_items(rng, 1, 5)
        model, distribution = cases.some_model(rng, items)
        yield rng, stored.load(stored.dump(model)), distribution


@pytest.mark.parametrize("seed", SEEDS)
def test_scores_with_ties_through_every_reader(seed):
    rng = Random(seed)
    for _ in range(4):
        items = cases.some_items(rng, 2, 4)
        model, distribution = cases.some_model(rng, items, 2, ["scores"] * 9)
        model, ranks = stored.load(stored.dump(model)), range(len(items))
        chances = [
            [enumeration.chance(distribution, lambda r, i=i, n=n: r[n] == i) for n in ranks]
            for i in model.items
        ]
        assert rank_tables.positions(model) == [pytest.approx(row, abs=1e-8) for row in chances], model
        assert rank_tables.top_k(model, 2) == pytest.approx([sum(row[:2]) for row in chances], abs=1e-8), (
            model
        )
        wins = [sum(map(operator.mul, row, reversed(ranks))) for row in chances]
        assert [*map(sum, rank_tables.pairwise(model))] == pytest.approx(wins, abs=1e-7), model
        ballot, agrees = cases.some_ballot(rng, items)
        log = conditioning.log_likelihood(conditioning.components_of(model), ballot)
        assert math.exp(log) == pytest.approx(enumeration.chance(distribution, agrees), abs=1e-8), model


def totals(distribution, key):
    result = Counter()
    for ranking, p in distribution.items():
        if p and (value := key(ranking)) is not None:
            result[value] += p
    return dict(result)


@pytest.mark.parametrize("seed", SEEDS)
def test_events_and_ballots(seed):
    for rng, model, distribution in random_models(seed, 40):
        event, labels = cases.some_event(rng, model.items), cases.some_labels(rng, model.items)
        answer = Question([(parse_event(enumeration.text(event)), labels)]).probability(stored.dump(model))
        verdicts = {ranking: enumeration.holds(event, ranking, labels) for ranking in distribution}
        assert answer == close(enumeration.chance(distribution, verdicts.get)), (model, event, labels)
        ballot, agrees = cases.some_ballot(rng, model.items)
        log = conditioning.log_likelihood(conditioning.components_of(model), ballot)
        assert math.exp(log) == close(enumeration.chance(distribution, agrees)), (model, ballot)


@pytest.mark.parametrize("has_lattice", [True, False])
@pytest.mark.parametrize("seed", SEEDS)
def test_positions_and_pairs(seed, has_lattice, monkeypatch):
    if not has_lattice:
        monkeypatch.setattr(subsets, "table_offers", lambda *_: ())
    for rng, model, distribution in random_models(seed, 10):
        positions, pairs = rank_tables.positions(model), rank_tables.pairwise(model)
        for i, item in enumerate(model.items):
            ranks = totals(distribution, lambda ranking, item=item: ranking.index(item))
            assert positions[i] == close([ranks.get(rank, 0) for rank in range(len(model.items))]), model
            below = [
                totals(distribution, lambda r, a=item, b=b: r.index(a) < r.index(b)) for b in model.items
            ]
            assert pairs[i] == close([shares.get(True, 0) for shares in below]), model
        size, k = len(model.items), rng.randint(1, 4)
        assert rank_tables.positions(model, k) == [close(row[:k]) for row in positions], model
        assert rank_tables.top_k(model, k) == pytest.approx([sum(row[:k]) for row in positions]), model
        for points in ([*map(float, range(size))], [rng.random() for _ in range(size)]):
            expected = [sum(map(operator.mul, row, points)) for row in positions]
            assert rank_tables.expected_points(model, points) == pytest.approx(expected), model


@pytest.mark.parametrize("seed", SEEDS)
def test_joint_positions(seed):
    for rng, model, distribution in random_models(seed, 15):
        event, labels = cases.some_event(rng, model.items, 1), cases.some_labels(rng, model.items)
        terms = [cases.some_term(rng, model.items) for _ in range(rng.randint(1, 3))]

        def ranks(ranking, event=event, labels=labels, terms=terms):
            values = [enumeration.value(term, ranking, labels) for term in terms]
            if enumeration.holds(event, ranking, labels):
                return tuple(None if math.isinf(value) else value for value in values)
            return None

        operands = [parse_operand(enumeration.operand_text(term)) for term in terms]
        joint = joint_ranks.joint_positions(model, operands, parse_event(enumeration.text(event)), labels)
        assert joint == close(totals(distribution, ranks)), (model, terms, event, labels)


@pytest.mark.parametrize("seed", SEEDS)
def test_top_matchings(seed):
    for rng, model, distribution in random_models(seed, 15):
        pattern, labels = cases.some_pattern(rng, model.items), cases.some_labels(rng, model.items)

        def top(ranking, edges=pattern[1], labels=labels):
            found = enumeration.matchings(edges, ranking, labels)
            best = min(found, key=lambda match: sum(map(ranking.index, match.values())), default=None)
            return best and frozenset((node.strip("'"), item) for node, item in best.items())

        rows = joint_ranks.top_matchings(
            stored.dump(model), model.items, parse_event(enumeration.text(pattern)), labels
        )
        assert {frozenset(items.items()): p for items, p in rows} == close(totals(distribution, top))


@pytest.mark.parametrize("seed", SEEDS)
def test_samples_follow_the_distribution(seed):
    draws = 4000
    for _, model, distribution in random_models(seed, 6):
        seen = Counter(map(tuple, drawing.sample(model, draws, seed)))
        for ranking, p in distribution.items():
            assert abs(seen[ranking] - draws * p) <= 5 * math.sqrt(draws * p) + 3 * (p > 0), model


def test_samples_given_unlikely_evidence_on_many_items():
    items = [str(n) for n in range(70)]
    pairs = {"ballot": ballots.to_json(ballots.from_pairs(["12"], ["2"]))}
    model = Conditioned(mallows(items, 0.1), (pairs,))
    drawn = list(drawing.sample(model, 150, 1))
    assert all(ranking.index("12") < ranking.index("2") for ranking in drawn)
    exact = Question([(parse_event("'12' > '7'"), {})]).probability(stored.dump(model))
    assert sum(r.index("12") < r.index("7") for r in drawn) / 150 == pytest.approx(exact, abs=0.13)


def test_evidence_far_below_the_range_of_a_double():
    items = [str(n) for n in range(400)]
    pairs = {"ballot": ballots.to_json(ballots.from_pairs(["399"], ["0"]))}
    model = Conditioned(mallows(items, 0.1), (pairs,))
    (component,) = conditioning.components_of(model)
    assert component.mass.log == close(math.log(399 - 400 * 0.1) + 399 * math.log(0.1))
    assert Question([(parse_event("'399' > '0'"), {})]).probability(stored.dump(model)) == close(1)


def test_a_sure_winner_of_a_mixture_has_the_chance_one(db):
    mixture = "pref.mixture(ARRAY[pref.mallows('{a,b,c}', 0.5), pref.mallows('{c,b,a}', 0.1)], '{1,1}')"
    summary = f"pref.rank_summary(pref.given({mixture}, pref.ballot('{{a}}', 'last')))"
    assert db.execute(f"SELECT max(p_first) FROM {summary}").fetchone() == (1,)
