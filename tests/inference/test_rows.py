"""The per-row path, from stored text to a probability, against enumeration and the planner."""

import math
import os
from contextlib import suppress
from functools import partial
from random import Random

import pytest

from pgpref import caches, limits
from pgpref._cache import held_bytes
from pgpref.errors import OverBudget
from pgpref.events.binding import Condition
from pgpref.events.language import parse_event
from pgpref.inference.conditioning import components_of
from pgpref.inference.engines.subsets import rows as subsets
from pgpref.inference.engines.templates import rows as templates
from pgpref.inference.engines.templates.cases import USUAL_EFFORT
from pgpref.inference.methods import rows
from pgpref.inference.methods.events import probability
from pgpref.inference.questions.probability import Question
from pgpref.inference.refusals import UnsuitedRow
from pgpref.inference.rows._events import EventRow
from pgpref.models import ballots, stored
from pgpref.models.conditioned import given
from pgpref.models.laws.mallows import generalized_mallows, mallows
from pgpref.models.laws.plackett_luce import plackett_luce
from pgpref.models.mixture import mixture
from pgpref.plans import Offer
from tests.inference import random_cases as cases
from tests.oracles import enumeration

SEEDS = range(int(os.environ.get("SEEDS", 6)))


def close(value):
    return pytest.approx(value, rel=1e-11, abs=1e-300)


def condition_of(event, labels):
    return Condition([(parse_event(event), labels)])


def path_of(event, labels):
    """It gives None for a row that needs plans of its own."""
    row = EventRow(condition_of(event, labels), None)

    def by_kernels(text):
        with suppress(UnsuitedRow):
            return (plan := row.plan(text)) and plan.run()

    return by_kernels


def by_planner(model, event, labels):
    condition = condition_of(event, labels)
    return math.fsum(
        math.exp(part.log_weight) * probability(part, condition) for part in components_of(model)
    )


def some_law(rng, items):
    if rng.random() < 0.3:
        items, worths = rng.sample(items, len(items)), [10 ** rng.uniform(-3, 3) for _ in items]
        return plackett_luce(items, worths), enumeration.plackett_luce_distribution(items, worths)
    model, rows = cases.some_insertion_model(rng, items)
    return model, enumeration.insertion_distribution(model.items, rows)


def some_row(rng, items):
    """A law or a mixture, given up to two ballots of which one at most ranks."""
    model, distribution = some_law(rng, items)
    if rng.random() < 0.4:
        parts, distributions = zip(*[some_law(rng, items) for _ in range(3)], strict=True)
        weights = [rng.random(), rng.choice([0, 1]), 2]
        model, distribution = mixture(parts, weights), enumeration.mixed(distributions, weights)
    has_ranking = False
    for _ in range(rng.choice([0, 1, 1, 2])):
        ballot, agrees = cases.some_ballot(rng, items)
        if enumeration.chance(distribution, agrees) and (ballot.pairs or not has_ranking):
            has_ranking |= not ballot.pairs
            model = given(model, {"ballot": ballots.to_json(ballot)})
            distribution = enumeration.conditioned(distribution, agrees)
    return model, distribution


@pytest.fixture(params=["as planned", "stencils", "opposites", "sets"])
def kernels(request, monkeypatch):
    """On so few items the plans would seldom choose anything but polynomials or a stencil."""

    def forced(event, family, has_order):
        if has_order or family == rows.PLACKETT_LUCE or isinstance(event.formula, bool):
            return planned(event, family, has_order)
        if request.param == "sets":
            return [Offer(0, partial(subsets._by_sets, event, False))]
        return (
            rows._by_opposite(event)
            if request.param == "opposites"
            else [templates.offer(event, USUAL_EFFORT)]
        )

    planned = rows.offers
    if request.param != "as planned":
        monkeypatch.setattr(rows, "offers", forced)
    caches.clear()
    yield
    caches.clear()


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_of_every_kind_against_enumeration(seed, kernels):
    rng, passed_over = Random(seed), 0
    for _ in range(30):
        items = cases.some_items(rng, 1, 5)
        event, labels = cases.some_event(rng, items, rng.randint(0, 2)), cases.some_labels(rng, items)
        known, holds = (
            path_of(enumeration.text(event), labels),
            partial(enumeration.holds, event, labels=labels),
        )
        for _ in range(4):
            model, distribution = some_row(rng, items)
            answer = known(stored.dump(model))
            passed_over += answer is None
            assert answer in (None, close(enumeration.chance(distribution, holds))), (model, event, labels)
    assert passed_over < 12


@pytest.mark.parametrize("seed", SEEDS)
def test_larger_rows_against_the_planner(seed, kernels):
    rng, answered = Random(seed), 0
    for _ in range(8):
        items = cases.some_items(rng, 8, 13)
        event, labels = enumeration.text(cases.some_event(rng, items, 1)), cases.some_labels(rng, items)
        model, _ = cases.some_insertion_model(rng, items)
        if rng.random() < 0.5 and not model.to_json().get("insertion") and 0 not in model.law.weights:
            model = given(model, {"ballot": ballots.to_json(cases.some_ballot(rng, items)[0])})
        answer = path_of(event, labels)(stored.dump(model))
        answered += answer is not None
        assert answer in (None, close(by_planner(model, event, labels))), (model, event, labels)
    assert answered >= 4


@pytest.mark.parametrize("size", range(1, 11))
def test_polynomials_against_the_planner(size):
    rng, items = Random(size), [str(n) for n in range(size)]
    labels = {name: items[n::3] for n, name in enumerate("xyz")}
    for event in "x > y > z", "not x > y > z", "x > y, x > z":
        path = EventRow(condition_of(event, labels), None)
        for phi in 0, 1e-12, rng.random(), 1:
            model = mallows(rng.sample(items, size), phi)
            assert path.quick(stored.dump(model)) == close(by_planner(model, event, labels))
            assert path.plan(stored.dump(model)).name == "polynomials" or size < 3
        both = mixture([model, mallows(items, 0.4)], [1, 2])
        for ranking in [items[-1]], [items[-2:]]:
            model = given(both, {"ballot": {"ranking": ranking, "unranked": "last"}})
            assert path.quick(stored.dump(model)) == close(by_planner(model, event, labels))


def test_polynomials_are_the_same_whatever_their_table_holds():
    rng, items = Random(1), [*"abcdefghij"]
    texts = [stored.dump(mallows(rng.sample(items, 10), rng.random())) for _ in range(500)]
    answers = []
    for _ in range(3):
        caches.clear()
        known = path_of("x > y > z", {"x": "abc", "y": "def", "z": "ghij"})
        answers.append({text: known(text) for text in rng.sample(texts, len(texts))})
    assert all(each == answers[0] for each in answers)


@pytest.mark.parametrize("positions", [range(12), range(0, 60, 5)])
def test_a_large_stencil_and_the_schedule_that_may_replace_it_agree(positions):
    items = [str(n) for n in range(60)]
    labels = {name: [items[n] for n in positions[start::4]] for start, name in enumerate("wxyz")}
    model, event = stored.dump(mallows(items, 0.9)), "w > x > y > z"
    by_stencil, question = path_of(event, labels)(model), Question([(parse_event(event), labels)])
    assert question.probability(model) == close(by_stencil)


@pytest.mark.parametrize("size", [20, 51, 130])
@pytest.mark.parametrize("event", ["x > y > z", "not x > y > z", "x > y, x > z", "last(x) < first(y) + 9"])
def test_many_items_against_the_planner(event, size):
    rng, items = Random(size), [str(n) for n in range(size)]
    labels = {name: items[n::4] for n, name in enumerate("xyz")}
    known, order = path_of(event, labels), rng.sample(items, size)
    against_the_chain = sorted(items, key=lambda item: -(int(item) % 4))
    for model in (
        mallows(order, 0.8),
        mallows(against_the_chain, 0.1),
        generalized_mallows(order, [rng.random() for _ in items]),
        given(mallows(order, 0.9), {"ballot": {"ranking": ["3", ["2", "6", "7"]], "unranked": "last"}}),
    ):
        assert known(stored.dump(model)) == close(by_planner(model, event, labels))


@pytest.mark.parametrize("size", [8, 28, 120])
def test_plackett_luce_of_any_size_against_the_planner(size):
    rng, items = Random(size), [str(n) for n in range(size)]
    labels = {name: items[n::4] for n, name in enumerate("xyz")}
    known = path_of("not x > y > z", labels)
    for _ in range(2):
        model = plackett_luce(rng.sample(items, size), [10 ** rng.uniform(-2, 2) for _ in items])
        expected = by_planner(model, "not x > y > z", labels)
        assert known(stored.dump(model)) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("size", [15, 19, 45])
@pytest.mark.parametrize(
    "event",
    [
        "first(x) <= 5",
        "first('1') > 6",
        "last(x) <= size - 2",
        "first(x) + 2 < first(y)",
        "last('2') > size - 3",
    ],
)
def test_plackett_luce_with_a_rank_condition_against_the_planner(event, size):
    rng, items = Random(size), [str(n) for n in range(size)]
    labels = {"x": items[::4], "y": items[1:8:2]}
    known = path_of(event, labels)
    for spread in 0, 2, 0.5:
        model = plackett_luce(rng.sample(items, size), [10 ** rng.uniform(-spread, spread) for _ in items])
        answer = known(stored.dump(model))
        assert answer == pytest.approx(by_planner(model, event, labels), rel=1e-9, abs=0)
    caches.clear()
    assert path_of(event, labels)(stored.dump(model)) == answer


def test_a_key_that_is_repeated_after_a_report_is_left_to_the_parser():
    text = stored.encode({**mallows(["a", "b"], 1).to_json(), "fit": {"note": '}"', "more": {}}})
    known = path_of("'a' > 'b'", {})
    assert known(text) == 0.5
    assert known(text[:-1] + ',"phi":0}') is None


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_text_gives_a_probability_or_is_passed_over(seed):
    rng = Random(seed)
    for _ in range(30):
        items = cases.some_items(rng, 1, 5)
        known, text = (
            path_of("x > y > z", cases.some_labels(rng, items)),
            stored.dump(some_row(rng, items)[0]),
        )
        for _ in range(100):
            start, other = rng.randrange(len(text)), rng.randrange(len(text))
            patch = rng.choice(["", text[other : other + rng.randint(1, 30)], *'[]{}",.\\0a', "1e999", "0.0"])
            damaged = text[:start] + patch + text[start + rng.choice([0, 1, 1, 4, 20, len(text)]) :]
            answer = known(damaged)
            assert answer is None or 0 <= answer <= 1, damaged


def test_no_answer_depends_on_the_rows_before():
    rng = Random(1)
    items = [*"abcde"]
    labels = {"x": "ab", "y": "c", "z": "de"}
    texts = [stored.dump(some_row(rng, items)[0]) for _ in range(40)]
    texts += [
        stored.dump(mallows(rng.sample([*items, *map(str, range(n))], n + 5), 0.9)) for n in range(0, 60, 3)
    ]
    alone = {}
    for row in texts:
        caches.clear()
        alone[row] = Question([(parse_event("x > y > z"), labels)]).probability(row)
    shared = Question([(parse_event("x > y > z"), labels)])
    assert all(shared.probability(row) == alone[row] for row in rng.choices(texts, k=300))


def test_a_large_row_keeps_to_the_budgets(monkeypatch):
    items = [str(n) for n in range(500)]
    labels = {name: items[n::4] for n, name in enumerate("xyz")}
    model = stored.dump(mallows(items, 0.99))
    for budget, low in ("max_seconds", 0.002), ("max_memory", 1 << 19):
        with monkeypatch.context() as patch, pytest.raises(OverBudget, match=budget):
            patch.setattr(limits.Host, budget, lambda low=low: low)
            Question([(parse_event("x > y > z"), labels)]).probability(model)


@pytest.mark.parametrize("tiny", [1e-9, 1e-30, 1e-100, 1e-300])
@pytest.mark.parametrize(
    "ballot",
    [
        {"pairs": [["f", "a"], ["e", "b"]]},
        {"ranking": ["f", "e"], "unranked": "last"},
        {"ranking": [["e", "f"], "d"], "unranked": "last"},
    ],
)
def test_evidence_too_unlikely_for_a_double(ballot, tiny):
    items, labels = [*"abcdef"], {"x": "ce", "y": "d", "z": "ab"}
    laws = [
        mallows(items, tiny),
        generalized_mallows(items, [tiny, 0.5] * 3),
        plackett_luce(items, [1, 2, 3, 4, tiny, 3 * tiny]),
    ]
    question = Question([(parse_event("x > y > z"), labels)])
    for prior in (*laws, mixture(laws, [1, 1, 1])):
        model = given(prior, {"ballot": ballot})
        expected = by_planner(model, "x > y > z", labels)
        assert question.probability(stored.dump(model)) == pytest.approx(expected, rel=1e-10, abs=1e-280)


def test_a_large_row_looks_for_a_cancel_after_each_item(monkeypatch):
    items, polls = [str(n) for n in range(400)], []
    known = path_of("x > y > z", {name: items[n::3] for n, name in enumerate("xyz")})
    known(stored.dump(mallows(items, 0.5)))
    model = stored.dump(mallows(items, 0.9))
    monkeypatch.setattr(limits.Host, "poll", lambda: polls.append(1))
    assert known(model) > 0
    assert len(polls) >= len(items)


def test_plans_that_are_kept_count_against_no_budget(monkeypatch):
    def least_budget():
        """The least budget, in MB, within which the large row is answered."""
        return next(size for size in range(1, 2000) if fits(size))

    def fits(megabytes):
        with monkeypatch.context() as patch, suppress(OverBudget):
            patch.setattr(limits.Host, "max_memory", lambda: megabytes << 20)
            return known(large) > 0
        return False

    items = [str(n) for n in range(450)]
    labels = {name: items[n::4] for n, name in enumerate("xyz")}
    known, large = path_of("x > y > z", labels), stored.dump(mallows(items, 0.9))
    before = least_budget()
    assert before > 1
    for size in 12, 13, 14:
        assert known(stored.dump(given(mallows(items[:size], 0.5), {"ballot": {"pairs": [["3", "0"]]}}))) > 0
    assert least_budget() == before


def test_the_table_of_polynomials_is_charged_to_the_cache_as_it_grows():
    items, rng = list("abcdefgh"), Random(0)
    question = Question([(parse_event("x > y > z or z > y > x"), {"x": "ab", "y": "cd", "z": "ef"})])
    caches.clear()
    for _ in range(100):
        question.probability(stored.dump(mallows(rng.sample(items, 8), 0.5)))
    assert "polynomials" in question.explain(stored.dump(mallows(items, 0.5)))[0]
    assert held_bytes() > 100_000
