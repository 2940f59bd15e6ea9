"""The engine along the score axis: every plan against enumeration of orders, and large cases by counting."""

import math
import os
from collections import Counter
from fractions import Fraction
from itertools import pairwise
from random import Random

import pytest
from scipy import integrate, special, stats

from pgpref.events.binding import Condition, pose
from pgpref.events.language import parse_event
from pgpref.inference.engines.axis.engine import LawAxis
from pgpref.inference.masses import ABSOLUTE, RELATIVE
from pgpref.inference.methods.events import along_axis
from pgpref.inference.planner import choose
from pgpref.inference.questions.probability import Question
from pgpref.inference.refusals import NoExactMethod
from pgpref.models import stored
from pgpref.models.laws.plackett_luce import plackett_luce
from pgpref.models.protocol import Scores
from pgpref.scores.stored import pack
from tests.inference import random_cases as cases
from tests.oracles import enumeration, orders
from tests.scores import score_cases

SEEDS = range(int(os.environ.get("SEEDS", 6)))
CERTAIN, UNIFORM, NORMAL, EXPONENTIAL, BETA, STUDENT_T = 1, 2, 3, 5, 8, 9


def problem_of(event, labels, items):
    return pose([Condition([(parse_event(event), labels)])], items)


def names(count):
    return [f"i{number}" for number in range(count)]


def chain_of(items):
    return " > ".join(f"'{item}'" for item in items)


def plan_for(problem, law, log_scale):
    return choose(along_axis(LawAxis(problem, law, log_scale), problem.formula))


def by_worths(event, labels, worths):
    return plan_for(problem_of(event, labels, names(len(worths))), worths, RELATIVE).run()


def by_scores(event, labels, scores, want_log=False):
    problem = problem_of(event, labels, names(len(scores)))
    return plan_for(problem, Scores(scores, False), RELATIVE if want_log else ABSOLUTE).run()


def every_plan(problem, law, log_scale):
    """The planner's choice, and the quick ones among those that it would pass over."""
    axis = LawAxis(problem, law, log_scale)
    offers = () if isinstance(problem.formula, bool) else axis.offers(problem.formula)
    others = filter(None, [offer.make(math.inf) for offer in offers])
    return [plan_for(problem, law, log_scale), *[plan for plan in others if plan.seconds < 0.02]]


def some_tree(rng, items):
    """A tree of disjoint labels, as a pattern or as comparisons, and perhaps negated."""
    shuffled = rng.sample(items, len(items))
    cuts = sorted(rng.sample(range(1, len(items)), rng.randint(1, 3)))
    labels = {name: shuffled[a:b] for name, (a, b) in zip("wxyz", pairwise([0, *cuts, None]), strict=False)}
    nodes, is_chain = list(labels), rng.random() < 0.5
    edges = [
        (nodes[n - 1], nodes[n]) if is_chain else tuple(rng.sample([rng.choice(nodes[:n]), nodes[n]], 2))
        for n in range(1, len(nodes))
    ]
    event = "pattern", edges
    if rng.random() < 0.5:
        ends = [rng.choice([("last", "first")] * 3 + [("first", "first"), ("last", "last")]) for _ in edges]
        event = "and", *[("<", (p, a, 0), (q, b, 0)) for (a, b), (p, q) in zip(edges, ends, strict=True)]
    return ("not", event) if rng.random() < 0.4 else event, labels


def some_question(rng, items):
    if rng.random() < 0.3:
        return some_tree(rng, items)
    # Most items have no label, or they would make no crowd.
    labelled = rng.sample(items, rng.choice([2, 3, len(items)]))
    return cases.some_event(rng, labelled, rng.choice([0, 1, 1, 2])), cases.some_labels(rng, labelled)


def check_questions(rng, items, law, distribution, rel, count=25):
    for _ in range(count):
        event, labels = some_question(rng, items)
        expected = enumeration.chance(distribution, lambda r, e=event, n=labels: enumeration.holds(e, r, n))
        problem = problem_of(enumeration.text(event), labels, items)
        for plan in every_plan(problem, law, ABSOLUTE):
            assert plan.run().value == pytest.approx(expected, abs=1e-9), (plan.name, event, labels)
        for plan in every_plan(problem, law, RELATIVE) if rel else ():
            assert plan.run().value == pytest.approx(expected, rel=rel, abs=0), (plan.name, event, labels)


def stored_scores(db, scores):
    return [db.execute(f"SELECT pref._score_send({score})").fetchone()[0] for score in scores]


def always_there(rng, some_score):
    while "maybe" in (score := some_score(rng)).sql:
        pass
    return score


@pytest.mark.parametrize("seed", SEEDS)
def test_plackett_luce_keeps_ten_digits(seed):
    rng, items = Random(seed), names(6)
    spread = [1, 3, 12][seed % 3]
    worths = [
        10 ** rng.choice([0, rng.uniform(-spread, spread), rng.uniform(-spread, spread)]) for _ in items
    ]
    distribution = enumeration.plackett_luce_distribution(items, worths)
    check_questions(rng, items, worths, distribution, 1e-10)


@pytest.mark.parametrize("seed", SEEDS)
def test_atoms_ties_and_kinks(db, seed):
    rng, items, ascending = Random(seed), names(5), seed % 2 == 1
    scores = [always_there(rng, score_cases.polynomial_score) for _ in range(4)]
    scores.append(rng.choice(scores))
    exact = orders.exact_orders(dict(zip(items, scores, strict=True)))
    assert sum(exact.values()) == 1
    distribution = {order[::-1] if ascending else order: float(p) for order, p in exact.items()}
    check_questions(rng, items, Scores(stored_scores(db, scores), ascending), distribution, 1e-8)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_normal_scores(seed):
    rng = Random(seed)
    normals = {item: (rng.uniform(-1, 1), rng.uniform(0.5, 1.3)) for item in names(5)}
    law = Scores([pack(NORMAL, *normal) for normal in normals.values()], False)
    check_questions(rng, names(5), law, orders.normal_orders(normals), None)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_poles_that_make_plackett_luce(seed):
    """Beta(w, 1) is exp(-t) for an exponential time t of rate w."""
    rng, items = Random(seed), names(5)
    worths = [10 ** rng.uniform(-3, 0.5) for _ in items]
    law = Scores([pack(BETA, worth, 1) for worth in worths], False)
    check_questions(rng, items, law, enumeration.plackett_luce_distribution(items, worths), None, 8)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_family_against_the_sweep(db, seed):
    rng, items = Random(seed), names(4)
    scores = [always_there(rng, score_cases.any_score) for _ in items]
    table = score_cases.rank_table(db, score_cases.source(scores), 4)
    law = Scores(stored_scores(db, scores), False)
    labels = {"x": items[1:]}
    for event, expected in [
        ("first('i0') <= 2", table[0, :2].sum()),
        ("first('i1') = 1", table[1, 0]),
        ("x > 'i0' and 'i0' > x", table[0, 1:3].sum()),
    ]:
        for plan in every_plan(problem_of(event, labels, items), law, ABSOLUTE):
            assert plan.run().value == pytest.approx(expected, abs=1e-8), (plan.name, event, scores)


def in_uniform_order(sizes):
    """The chance of a chain of labels when all orders are alike, by the label of each next item."""
    chances = {0: Fraction(1)}
    # Items of the labels already passed no longer matter, so the state is what is left of the later ones.
    states = {tuple(sizes): Fraction(1)}
    while states:
        after = Counter()
        for left, chance in states.items():
            if not left:
                chances[1] = chances.get(1, 0) + chance
            for label, count in enumerate(left if all(left) else ()):
                rest = left[1:] if label == 0 else (*left[:label], count - 1, *left[label + 1 :])
                after[rest] += chance * count / sum(left)
        states = after
    return float(chances[1])


def nearly_alike(kind, count):
    """No two are equal, so that none can stand for another."""
    return [pack(*kind[:-1], kind[-1] * (1 + 1e-14 * n)) for n in range(count)]


@pytest.mark.parametrize("kind", [(NORMAL, 0, 1), (STUDENT_T, 1, 0, 1), (BETA, 0.5, 2)])
def test_a_chain_of_five_labels(kind):
    sizes = [1, 6, 2, 7, 1]
    items = iter(names(1000))
    labels = {name: [next(items) for _ in range(size)] for name, size in zip("vwxyz", sizes, strict=True)}
    got = by_scores("v > w > x > y > z", labels, nearly_alike(kind, 1000)).value
    assert got == pytest.approx(in_uniform_order(sizes), abs=1e-9)


def test_a_chain_over_a_thousand_labelled_items():
    items = names(1000)
    labels = {"x": items[:1], "y": items[1:-1], "z": items[-1:]}
    expected = 1 / 2 - 1 / 1000
    assert by_scores("x > y > z", labels, nearly_alike((NORMAL, 0, 1), 1000)).value == pytest.approx(expected)
    worths = [1 + 1e-15 * n for n in range(1000)]
    assert by_worths("x > y > z", labels, worths).value == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    "event, expected",
    [
        ("first(x) <= 10", 1 - math.comb(290, 20) / math.comb(300, 20)),
        ("last(x) >= size - 2", 1 - math.comb(297, 20) / math.comb(300, 20)),
        ("last(x) <= 25", math.comb(25, 20) / math.comb(300, 20)),
        ("2 <= first('i0') <= 3", 2 / 300),
        ("first('i0') = first('i1') + 1", 1 / 300),
        ("first('i0') <= 5 and first('i1') <= 5 and 'i2' > 'i3'", 5 * 4 / (300 * 299) / 2),
        ("first('i0') <= 2 and first('i1') <= 4", 2 * 3 / (300 * 299)),
        ("'i0' > 'i1' and last(pair) < first(rest) and first('i2') <= 4", 2 / (300 * 299 * 298)),
    ],
)
def test_ranks_among_many(event, expected):
    items = names(300)
    labels = {"x": items[:20], "pair": items[:2], "rest": items[2:]}
    worths = [1 + 1e-15 * n for n in range(300)]
    assert by_worths(event, labels, worths).value == pytest.approx(expected, rel=1e-10)


def test_sixteen_labelled_items_among_many():
    """Of the top four, one is of x and none of y; and a pattern that is no tree."""
    items = names(200)
    labels = {"x": items[:6], "y": items[6:12]}
    event = "first(x) <= 4 and first(y) > 4 and 'i12' > 'i13' > 'i15', 'i12' > 'i14' > 'i15'"
    expected = (math.comb(194, 4) - math.comb(188, 4)) / math.comb(200, 4) * 2 / 24
    got = by_scores(event, labels, nearly_alike((UNIFORM, 0, 1), 16) + [pack(UNIFORM, 0, 1)] * 184).value
    assert got == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("kind", [(NORMAL, 0, 1), (CERTAIN, 1), (STUDENT_T, 0.5, 0, 1)])
def test_ballots_too_unlikely_for_a_double(kind):
    count = 200 if kind[0] != STUDENT_T else 60
    scores, items = [pack(*kind)] * count, names(count)
    assert by_scores(chain_of(items), {}, scores, True).log == pytest.approx(
        -math.lgamma(count + 1), abs=1e-8
    )


def test_tiers_and_leaders():
    items = names(300)
    tiers = {"a": items[:1], "b": items[1:30], "c": items[30:100], "d": items[100:]}
    event = " and ".join(f"not {worse} > {better}" for better, worse in pairwise(tiers))
    expected = sum(math.lgamma(len(tier) + 1) for tier in tiers.values()) - math.lgamma(301)
    assert by_worths(event, tiers, [3.0] * 300).log == pytest.approx(expected, abs=1e-10)
    assert by_scores(event, tiers, [pack(UNIFORM, 0, 1)] * 300, True).log == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("gap", [5, 15, 45])
def test_upsets_far_in_the_tails(gap):
    got = by_scores("'i0' > 'i1'", {}, [pack(NORMAL, 0, 1), pack(NORMAL, gap, 1)], True)
    assert got.log == pytest.approx(special.log_ndtr(-gap / math.sqrt(2)), abs=1e-8)


def test_the_impossible_is_told_from_the_far_fetched():
    assert by_scores("'i0' > 'i1'", {}, [pack(UNIFORM, -2, 0), pack(EXPONENTIAL, 1)], True) == (0, -math.inf)
    far = [pack(NORMAL, 0, 1), pack(NORMAL, 200, 1)]
    assert by_scores("'i0' > 'i1'", {}, far).value == 0
    with pytest.raises(NoExactMethod, match="possible, but too unlikely"):
        by_scores("'i0' > 'i1'", {}, far, True)


def test_a_heavy_tail_against_quadrature():
    scores = [pack(STUDENT_T, 0.7, 0, 1), pack(NORMAL, 1, 0.01), pack(EXPONENTIAL, 2)]
    expected = integrate.quad(
        lambda x: stats.t.sf(x, 0.7) * stats.norm.pdf(x, 1, 0.01) * -math.expm1(-2 * x), 0.9, 1.1
    )[0]
    assert by_scores(chain_of(names(3)), {}, scores).value == pytest.approx(expected, abs=1e-9)


def test_worths_at_the_ends_of_float8():
    assert by_worths("'i0' > 'i1'", {}, [1e-300, 1e300]).log == pytest.approx(-600 * math.log(10))
    got = by_worths("x > 'i2'", {"x": names(2)}, [1e308, 1e308, 1e308])
    assert got.value == pytest.approx(2 / 3)
    got = by_worths("'i0' > 'i2', 'i1' > 'i2'", {}, [1e-300, 1e-300, 1e300])
    assert got.log == pytest.approx(math.log(2) - 1200 * math.log(10))


def test_a_rank_too_unlikely_for_a_double():
    items = names(1500)
    got = by_worths("last(x) <= 402", {"x": items[:400]}, [1.0] * 1500)
    assert got.log == pytest.approx(math.log(math.comb(402, 400)) - math.log(math.comb(1500, 400)), abs=1e-10)


def test_a_large_label_in_the_top_given_other_items():
    items = names(100)
    event = "first(x) <= 5 and 'i0' > 'i1' and 'i2' > 'i3'"
    got = by_worths(event, {"x": items[70:]}, [1 + 1e-15 * n for n in range(100)])
    assert got.value == pytest.approx((1 - math.comb(70, 5) / math.comb(100, 5)) / 4, rel=1e-10)


def test_nested_top_sets_need_no_integral_for_each_rank():
    items, sizes = [f"i{n}" for n in range(200)], (2, 4, 6, 8)
    event = parse_event(" and ".join(f"last(top{size}) <= {size}" for size in sizes))
    question = Question([(event, {f"top{size}": items[:size] for size in sizes})])
    uniform = stored.dump(plackett_luce(items, [1.0] * 200))
    assert question.probability(uniform) == pytest.approx(2**4 / math.perm(200, 8), rel=1e-9)
