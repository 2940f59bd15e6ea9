"""Mallows and Plackett-Luce given ballots on some items, by each method, against enumeration."""

import math
import operator
from collections import Counter
from random import Random

import pytest

from pgpref.elections import positional
from pgpref.errors import BadValue
from pgpref.events.language import parse_event
from pgpref.inference import conditioning
from pgpref.inference.components import Component
from pgpref.inference.engines.sampling import boxes
from pgpref.inference.engines.sampling import engine as estimates
from pgpref.inference.engines.shared._judge import RejectingSampler, judge_for
from pgpref.inference.questions import draws as drawing
from pgpref.inference.questions import given as giving
from pgpref.inference.questions import likelihood, rank_tables
from pgpref.inference.questions.probability import Question
from pgpref.inference.rows._posterior import PosteriorRow
from pgpref.models import ballots, stored
from pgpref.models.conditioned import Conditioned
from pgpref.models.laws.independent_scores import independent_scores
from pgpref.models.laws.mallows import mallows
from pgpref.models.laws.plackett_luce import plackett_luce
from pgpref.models.mixture import mixture
from pgpref.models.samplers._sampler import Stream
from pgpref.scores.stored import from_description
from tests.inference import random_cases as cases
from tests.oracles import enumeration

SEEDS = range(3)


def some_law(rng, items, kinds):
    order, kind = rng.sample(items, len(items)), rng.choice(kinds)
    if kind == "luce":
        worths = [10 ** rng.uniform(-2, 2) for _ in items]
        return plackett_luce(order, worths), enumeration.plackett_luce_distribution(order, worths)
    model, rows = cases.some_insertion_model(rng, items)
    if kind == "mallows":
        model = mallows(order, cases.some_phi(rng))
        rows = enumeration.mallows_rows([model.phi] * len(items))
    return model, enumeration.insertion_distribution(model.items, rows)


def posteriors(seed, count, most_items=7):
    """The prior, its ballots, their chance, and the model and distribution given them."""
    rng = Random(seed)
    for _ in range(count):
        items = [name.replace("a", 'a"\\') for name in cases.some_items(rng, 2, most_items)]
        kinds = rng.choice([["mallows"], ["mallows"], ["luce"], ["mallows", "luce", "any"]])
        parts, distributions = zip(
            *[some_law(rng, items, kinds) for _ in range(rng.randint(1, 3))], strict=True
        )
        weights = [rng.random(), rng.choice([0, 1]), 2][: len(parts)]
        prior, distribution = (
            mixture(parts, weights) if parts[1:] else parts[0],
            enumeration.mixed(distributions, weights),
        )
        cast, tests = zip(*[cases.some_ballot(rng, items) for _ in range(rng.choice([1, 1, 2]))], strict=True)

        def agrees(ranking, tests=tests):
            return all(test(ranking) for test in tests)

        model = Conditioned(prior, [{"ballot": ballots.to_json(ballot)} for ballot in cast])
        chance = enumeration.chance(distribution, agrees)
        if len(cast) == 1:
            log = likelihood.log_likelihood(stored.dump(prior), ballots.dump(cast[0]))
            assert math.exp(log) == pytest.approx(chance, rel=1e-9, abs=0), model
        if chance:
            after = {ranking: p / chance for ranking, p in distribution.items() if p and agrees(ranking)}
            yield rng, prior, cast, chance, model, after
        else:
            with pytest.raises(BadValue, match="impossible"):
                giving.check(model)


@pytest.mark.parametrize("seed", SEEDS)
def test_tables_and_scores(seed):
    for rng, _, _, _, model, distribution in posteriors(seed, 40):
        size = len(model.items)
        ranks, pairs = ([[0.0] * size for _ in range(size)] for _ in range(2))
        for ranking, p in distribution.items():
            numbers = [*map(model.items.index, ranking)]
            for rank, item in enumerate(numbers):
                ranks[item][rank] += p
                for other in numbers[rank + 1 :]:
                    pairs[item][other] += p
        assert rank_tables.positions(model) == [pytest.approx(row, rel=1e-8, abs=1e-14) for row in ranks], (
            model
        )
        assert rank_tables.pairwise(model) == [pytest.approx(row, rel=1e-8, abs=1e-15) for row in pairs], (
            model
        )
        for points in (
            positional.borda(size),
            [1.0, 1.0, *[0.0] * size][:size],
            [rng.random() for _ in ranks],
        ):
            expected = [sum(map(operator.mul, row, points)) for row in ranks]
            assert rank_tables.expected_points(model, points) == pytest.approx(expected), model
            scores = dict(
                positional.expected_scores([(stored.dump(model), 0.5)] * 2, positional.rule_of(points))
            )
            assert [*map(scores.get, model.items)] == pytest.approx(expected), model


def assert_follows(sampler, items, distribution, depth, seed, draws=4000):
    expected = Counter()
    for ranking, p in distribution.items():
        expected[ranking[:depth]] += draws * p
    drawn = [items[number] for number in sampler.draw(Stream(seed), draws)]
    seen = Counter([tuple(drawn[start : start + depth]) for start in range(0, len(drawn), len(items))])
    assert seen.keys() <= expected.keys()
    assert all(abs(seen[top] - mean) <= 5 * math.sqrt(mean) + 4 for top, mean in expected.items())


@pytest.mark.parametrize("seed", SEEDS)
def test_attempts_give_the_distribution_and_the_mass(seed):
    posterior = PosteriorRow()
    for rng, prior, cast, chance, model, distribution in posteriors(seed, 60, 6):
        if sampler := posterior.sampler(stored.dump(model)):
            assert_follows(sampler, posterior.model.items(), distribution, len(model.items), seed)
        if found := drawing.attempts_given(prior, cast):
            sampler, log_bound = found
            hits, attempts = sampler.successes(Stream(seed), 10_000, 1_000_000)
            assert math.exp(log_bound) * hits / attempts == pytest.approx(chance, rel=0.05, abs=0), model
            for depth in (len(model.items), rng.randint(1, 2)):
                sampler.shorten(depth)
                assert_follows(sampler, model.items, distribution, depth, seed)


@pytest.mark.parametrize("phi", [0.01, 0.6, 0.95])
def test_sampling_agrees_with_the_lattice_on_evidence_that_is_all_but_impossible(phi):
    items = [str(n) for n in range(120)]
    pairs = ballots.from_pairs(["119", "60"], ["1", "3"])
    model = Conditioned(mallows(items, phi), [{"ballot": ballots.to_json(pairs)}])
    tops = Counter(item for ranking in drawing.sample(model, 3000, 1) for item in ranking[:10])
    assert [tops[item] / 3000 for item in items] == pytest.approx(rank_tables.top_k(model, 10), abs=0.04)
    sampler, log_bound = drawing.attempts_given(model.prior, [pairs])
    hits, attempts = sampler.successes(Stream(1), 5000, 10**6)
    exact = conditioning.log_likelihood(conditioning.components_of(model.prior), pairs)
    assert log_bound + math.log(hits / attempts) == pytest.approx(exact, abs=0.06)


@pytest.mark.parametrize("tolerance", [0.99, 0.5, 0.1, 0.02, 0.001])
def test_the_successes_for_a_log_likelihood_bound_its_error(tolerance):
    from scipy.stats import gamma, nbinom

    wanted = estimates.successes_for(tolerance)
    low, high = wanted * math.exp(-tolerance), wanted * math.exp(tolerance)
    assert gamma.cdf(low, wanted) + gamma.sf(high, wanted) <= estimates.FAILURE_CHANCE
    for p in (0.999, 0.9, 0.5, 0.1, 1e-4):
        misses = nbinom.cdf(low / p - wanted, wanted, p) + nbinom.sf(high / p - wanted, wanted, p)
        assert misses <= estimates.FAILURE_CHANCE


def test_a_ballot_past_every_exact_method_has_a_bounded_likelihood():
    """Whatever the order of 11 items, a twelfth goes in one of 12 places."""
    items = [str(n) for n in range(100)]
    text, shown = stored.dump(mallows(items, 0.97)), Random(1).sample(items[::8], 12)

    def chance(ranking):
        return math.exp(
            likelihood.log_likelihood(text, ballots.dump(ballots.from_ranking(ranking, "unknown")), 0.2)
        )

    places = [chance([*shown[1 : n + 1], shown[0], *shown[n + 1 :]]) for n in range(12)]
    assert math.log(sum(places) / chance(shown[1:])) == pytest.approx(0, abs=0.25)


@pytest.mark.parametrize("spread", [0, 2, 100])
def test_plackett_luce_tables_of_many_items_agree_with_each_other_and_with_events(spread):
    rng, items = Random(spread), [str(n) for n in range(60)]
    prior = plackett_luce(items, [10 ** rng.uniform(-spread, spread) for _ in items])
    model = Conditioned(prior, [{"ballot": ballots.to_json(ballots.from_ranking(items[:25], "unknown"))}])
    ranks, pairs = rank_tables.positions(model), rank_tables.pairwise(model)
    assert [*map(sum, ranks), *map(sum, zip(*ranks, strict=True))] == pytest.approx([1] * 120, abs=1e-10)
    wins = [sum(map(operator.mul, row, positional.borda(60))) for row in ranks]
    assert wins == pytest.approx([*map(sum, pairs)], abs=1e-8)
    assert rank_tables.positions(model, 3) == [pytest.approx(row[:3], abs=1e-10) for row in ranks]
    above = Question([(parse_event("'40' > '12'"), {})]).probability(stored.dump(model))
    assert pairs[40][12] == pytest.approx(above, abs=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_cover_of_tied_scores_loses_nothing(seed):
    rng = Random(seed)
    for _ in range(25):
        items = cases.some_items(rng, 3, 4)
        prior, distribution = cases.some_model(rng, items, 0, ["scores"] * 99)
        ballot, agrees = cases.some_ballot(rng, items)
        component = conditioning.after_ballot(Component(prior.law), ballot)
        if prior.law.scores() and component.links and (chance := enumeration.chance(distribution, agrees)):
            cover, log_bound = boxes.covering_sampler(prior.items, prior.scores(), component.links)
            sampler = RejectingSampler(cover, judge_for(component.problem()), 1)
            hits, attempts = sampler.successes(Stream(seed), 5000, 10**6)
            assert math.exp(log_bound) * hits / attempts == pytest.approx(chance, rel=0.06), prior
            assert_follows(
                sampler, prior.items, enumeration.conditioned(distribution, agrees), len(items), seed
            )


@pytest.mark.parametrize("ascending", [True, False])
def test_a_league_given_unlikely_leaders(ascending):
    items = [str(n) for n in range(30)]
    means = [(n if ascending else -n) / 3 for n in range(30)]
    scores = [from_description({"kind": "normal", "mean": mean, "sd": 1}) for mean in means]
    prior, ballot = (
        independent_scores(items, scores, ascending),
        ballots.from_ranking(["25", "3", "12"], "last"),
    )
    sampler, log_bound = drawing.attempts_given(prior, [ballot])
    hits, attempts = sampler.successes(Stream(1), 5000, 100_000)
    exact = conditioning.log_likelihood(conditioning.components_of(prior), ballot)
    assert exact < -20 and log_bound + math.log(hits / attempts) == pytest.approx(exact, abs=0.06)
    model = Conditioned(prior, [{"ballot": ballots.to_json(ballot)}])
    fourth = Question([(parse_event("first('0') = 4"), {})]).probability(stored.dump(model))
    assert sum(ranking[3] == "0" for ranking in drawing.sample(model, 5000, 1)) == pytest.approx(
        5000 * fourth, abs=130
    )
