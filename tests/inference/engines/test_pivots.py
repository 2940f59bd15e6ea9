"""Conditions on first and last items take few pivots, so that they stay quick however large their labels."""

import math
import os
from itertools import combinations
from random import Random

import pytest

from pgpref.inference.engines.axis.distributions import ScoreTimes, WorthTimes
from pgpref.inference.engines.axis.layout import members_of
from pgpref.inference.engines.axis.pivots import pivot_choices
from pgpref.inference.engines.axis.terms import term_integration
from pgpref.inference.masses import RELATIVE
from pgpref.scores.stored import pack
from tests.inference.engines.test_axis import (
    NORMAL,
    always_there,
    by_scores,
    by_worths,
    names,
    problem_of,
    stored_scores,
)
from tests.oracles import enumeration, orders
from tests.scores import score_cases

SEEDS = range(int(os.environ.get("SEEDS", 3)))
PATTERNS = ["xy", "xy yz", "xy xz yw zw", "xy wy yz", "xz yz yw", "xy yz xw"]


def some_condition(rng, depth):
    if depth:
        parts = [some_condition(rng, rng.randrange(depth)) for _ in range(2)]
        return rng.choice(["and", "or"]), *parts
    a, b = [(rng.choice(["first", "last"]), rng.choice("xyzw"), 0) for _ in range(2)]
    name = dict(zip("xyzw", rng.sample("xyzw", 4), strict=True))
    pattern = "pattern", [(name[edge[0]], name[edge[1]]) for edge in rng.choice(PATTERNS).split()]
    atom = rng.choice([("<", a, b), ("<", a, b), ("<=", a, b), pattern, pattern, ("<", a, (*b[:2], 2))])
    return ("not", atom) if rng.random() < 0.3 else atom


def check_conditions(rng, items, times, distribution, rel):
    checked = 0
    while checked < 15:
        event = some_condition(rng, rng.choice([1, 1, 2]))
        labels = {name: rng.sample(items, rng.choice([1, 2, 2, 3])) for name in "xyzw"}
        problem = problem_of(enumeration.text(event), labels, items)
        formula, sole = problem.formula, problem.alphabet.sole
        if isinstance(formula, bool) or not any(each.sightings() for each in pivot_choices(formula, sole)):
            continue
        plan = term_integration(formula, members_of(problem.word), sole, False, 1)
        if plan is None or (method := times.plan(plan, RELATIVE, math.inf)).seconds > 0.3:
            continue
        expected = enumeration.chance(distribution, lambda r, e=event, n=labels: enumeration.holds(e, r, n))
        got = 0 if plan.integral.is_impossible() else method.run().value
        assert got == pytest.approx(expected, rel=rel, abs=0), (enumeration.text(event), labels)
        checked += 1


@pytest.mark.parametrize("seed", SEEDS)
def test_sightings_keep_ten_digits_under_plackett_luce(seed):
    rng, items, spread = Random(seed), names(6), [1, 2, 5][seed % 3]
    worths = [10 ** rng.uniform(-spread, spread) for _ in items]
    distribution = enumeration.plackett_luce_distribution(items, worths)
    check_conditions(rng, items, WorthTimes(worths), distribution, 1e-10)


@pytest.mark.parametrize("seed", SEEDS)
def test_sightings_with_atoms_and_ties(db, seed):
    rng, items = Random(seed), names(5)
    scores = [always_there(rng, score_cases.polynomial_score) for _ in range(4)]
    scores.append(rng.choice(scores))
    distribution = {
        o: float(p) for o, p in orders.exact_orders(dict(zip(items, scores, strict=True))).items()
    }
    check_conditions(rng, items, ScoreTimes(stored_scores(db, scores), False), distribution, 1e-8)


def by_places(holds):
    """When all orders of 60 items are alike. `holds` sees the ranks of x, which has two, and of the rest."""
    verdicts = [holds(x, [rank for rank in range(60) if rank not in x]) for x in combinations(range(60), 2)]
    return sum(verdicts) / len(verdicts)


@pytest.mark.parametrize(
    "event, expected",
    [
        ("first(a) < first(b) and last(a) < last(b)", 20 * 20 / (40 * 39)),
        ("first(a) < first(b) and last(b) < last(a)", 20 * 19 / (40 * 39)),
        ("last(a) < first(b) or last(b) < first(a)", 2 / math.comb(40, 20)),
        ("first(a) = 1 and last(b) = size", 20 * 20 / (60 * 59)),
        ("x > y and y > x", by_places(lambda x, y: x[0] < y[-1] and y[0] < x[1])),
        ("x > y > x2 and first(x) <= 3", by_places(lambda x, y: x[1] > x[0] + 1 and x[0] < 3)),
    ],
)
def test_large_labels_that_form_no_tree(event, expected):
    items = names(60)
    labels = {"a": items[:20], "b": items[20:40], "x": items[:2], "x2": items[:2], "y": items[2:]}
    worths = [1 + 1e-15 * n for n in range(60)]
    assert by_worths(event, labels, worths).value == pytest.approx(expected, rel=1e-10, abs=0)
    scores = [pack(NORMAL, 0, 1 + 1e-14 * n) for n in range(60)]
    assert by_scores(event, labels, scores).value == pytest.approx(expected, abs=1e-9)
