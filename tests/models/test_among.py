"""The order of some items alone, against the enumeration of all rankings."""

import math
import os
from collections import Counter
from itertools import permutations
from random import Random

import psycopg
import pytest

from pgpref.events.language import parse_event
from pgpref.inference.questions import draws, rank_tables
from pgpref.inference.questions.given import given
from pgpref.inference.questions.likelihood import log_likelihood
from pgpref.inference.questions.probability import Question
from pgpref.models import ballots, stored
from pgpref.models.among import among
from pgpref.models.mixture import mixture
from tests.inference import random_cases as cases
from tests.oracles import enumeration
from tests.support import value

SEEDS = range(int(os.environ.get("SEEDS", 8)))
MALLOWS = "pref.mallows(ARRAY(SELECT n::text FROM generate_series(1, {}) AS n), 0.9)"


def close(expected):
    return pytest.approx(expected, abs=1e-7)


def projected(distribution, shown):
    fewer = Counter()
    for ranking, chance in distribution.items():
        fewer[tuple(item for item in ranking if item in shown)] += chance
    return fewer


def some_part(rng, items, shown):
    model, distribution = cases.some_model(rng, items, extra=("draws", "scores"))
    return among(model, {*shown, "stranger"}), projected(distribution, shown)


def some_case(rng):
    """It may be mixed, conditioned and narrowed again."""
    items = cases.some_items(rng, 2, 5)
    shown = rng.sample(items, rng.randint(1, len(items) - 1) if rng.random() < 0.3 else len(items) - 1)
    model, distribution = some_part(rng, items, shown)
    if rng.random() < 0.2:
        other, own = some_part(rng, [*shown, "other"], shown)
        model, distribution = mixture([model, other], [1, 2]), enumeration.mixed([distribution, own], [1, 2])
    ballot, agrees = cases.some_ballot(rng, shown)
    evidence = {"ballot": ballots.to_json(ballot)}
    if rng.random() < 0.5:
        event, labels = cases.some_event(rng, shown, 1), cases.some_labels(rng, shown)
        evidence = {"event": enumeration.text(event), "labels": labels}

        def agrees(ranking):
            return enumeration.holds(event, ranking, labels)

    if rng.random() < 0.5 and enumeration.chance(distribution, agrees) > 1e-3:
        model = given(stored.dump(model), evidence)
        distribution = enumeration.conditioned(distribution, agrees)
    if rng.random() < 0.2 and shown[1:]:
        model, distribution = among(model, {*shown[1:]}), projected(distribution, shown[1:])
    return stored.dump(model), distribution


@pytest.mark.parametrize("seed", SEEDS)
def test_every_question_agrees_with_enumeration(seed):
    rng = Random(seed)
    for _ in range(6):
        text, distribution = some_case(rng)
        model = stored.load(text)
        items = list(model.items)

        def chance(test, distribution=distribution):
            return enumeration.chance(distribution, test)

        for _ in range(4):
            event, labels = cases.some_event(rng, items), cases.some_labels(rng, items)
            found = Question([(parse_event(enumeration.text(event)), labels)]).probability(text)
            assert found == close(chance(lambda r, e=event, own=labels: enumeration.holds(e, r, own))), text
        ballot, agrees = cases.some_ballot(rng, items)
        assert math.exp(log_likelihood(text, ballots.dump(ballot))) == close(chance(agrees))
        for item, ranks, wins in zip(
            items, rank_tables.positions(model), rank_tables.pairwise(model), strict=True
        ):
            places = [(ranking.index(item), ranking, p) for ranking, p in distribution.items()]
            assert ranks == close([sum(p for at, _, p in places if at == n) for n in range(len(items))])
            assert wins == close([sum(p for at, r, p in places if other in r[at + 1 :]) for other in items])
        drawn = Counter(map(tuple, draws.sample(model, 2000, seed)))
        assert all(abs(drawn[ranking] / 2000 - p) < 0.05 for ranking, p in distribution.items()), text


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_a_ballot_allows_just_the_orders_that_it_did(seed):
    rng, uniform = Random(seed), '{"kind":"mallows","items":%s,"phi":1}'
    for _ in range(40):
        items = cases.some_items(rng, 2, 5)
        shown, (ballot, agrees) = rng.sample(items, rng.randint(1, len(items))), cases.some_ballot(rng, items)
        allowed = projected(dict.fromkeys(filter(agrees, permutations(items)), 1), shown)
        fewer = ballots.dump(ballots.among(ballot, {*shown}))
        share = math.exp(log_likelihood(uniform % stored.encode(shown), fewer))
        assert share * math.factorial(len(shown)) == close(len(allowed)), (ballot, shown)


def test_kinds_that_are_closed_keep_their_kind(db):
    luce = "pref.plackett_luce('{a,b,c,d}', '{9,3,2,1}')"
    normals = "pref.joint_normal('{%s}', '{%s}', '{%s}')"
    for model, expected in [
        (luce, "pref.plackett_luce('{b,d}', '{3,1}')"),
        ("pref.mallows('{a,b,d,c}', 0.5)", "pref.mallows('{b,d}', 0.5)"),
        (normals % ("a,b,d", "1,2,0", "{3,1,0},{1,2,1},{0,1,4}"), normals % ("b,d", "2,0", "{2,1},{1,4}")),
        (
            f"pref.given(pref.mixture(ARRAY[{luce}], '{{1}}'), pref.pairs('{{d}}', '{{b}}'))",
            "pref.given(pref.mixture(ARRAY[pref.plackett_luce('{b,d}', '{3,1}')], '{1}'),"
            " pref.pairs('{d}', '{b}'))",
        ),
        ("pref.ballot('{a,d,b}', 'last')", "pref.ballot('{d,b}', 'last')"),
        ("pref.pairs('{d,a}', '{a,b}')", "pref.pairs('{d}', '{b}')"),
    ]:
        found, wanted = db.execute(f"SELECT pref.among({model}, '{{d,NULL,b,new,d}}'), {expected}").fetchone()
        assert found == wanted


def test_a_fit_keeps_its_uncertainty(db):
    db.execute("""CREATE TABLE fit AS SELECT model FROM pref.fit_ratings($$SELECT * FROM (VALUES
        ('a', 'b', 30, 20), ('b', 'c', 25, 20), ('c', 'a', 10, 20)) AS v (a, b, wins, losses)$$)""")
    forecast = "SELECT win FROM fit, pref.forecast({}, 'b', 'c')"
    fewer = "pref.among(model, '{b,c}')"
    assert value(db, forecast.format(fewer)) == pytest.approx(value(db, forecast.format("model")), abs=1e-6)
    assert value(db, f"SELECT count(se) FROM fit, pref.ratings({fewer})") == 2
    replicates = "SELECT pref.items(pref.among(r.model, '{c,b}')) FROM fit, pref.replicates(model, 1) AS r"
    assert sorted(value(db, replicates)) == ["b", "c"]


def test_segments_see_through_it(db):
    tastes = "pref.mixture(ARRAY[pref.mallows('{a,b,c}', 0.5), pref.mallows('{c,b,a}', 0.5)], '{1,1}')"
    order = "pref.above('c', 'a')"
    segments = "SELECT component, weight, cardinality(pref.items(model)) FROM pref.segments({})"
    for model in (
        f"pref.among(pref.given({tastes}, {order}), '{{a,c}}')",
        f"pref.given(pref.among({tastes}, '{{a,c}}'), {order})",
    ):
        rows = db.execute(segments.format(model)).fetchall()
        assert rows == [(2, close(16 / 21), 2), (1, close(5 / 21), 2)]


def test_many_items_are_exact_for_orders_and_sampled_for_ranks(db):
    evens = "ARRAY(SELECT n::text FROM generate_series(2, 400, 2) AS n)"
    db.execute(f"CREATE TABLE t AS SELECT m AS whole, pref.among(m, {evens}) FROM {MALLOWS.format(400)} AS m")
    order = "$$'8' > '4' > '6'$$"
    assert value(db, f"SELECT pref.prob(among, {order}) - pref.prob(whole, {order}) FROM t") == close(0)
    with pytest.raises(psycopg.Error) as refusal:
        db.execute("SELECT pref.prob(among, pref.in_top('100', 90)) FROM t")
    assert "tolerance" in refusal.value.diag.message_hint
    first = value(db, "SELECT pref.prob(among, pref.in_top('2', 1)) FROM t")
    sampled = "SELECT probability FROM t, pref.top_k(among, 1, tolerance => 0.02) WHERE item = '2'"
    assert value(db, sampled) == pytest.approx(first, abs=0.02)


def test_clicks_on_hidden_items_leave_plackett_luce_exact(db):
    db.execute("""CREATE TABLE t AS SELECT pref.plackett_luce(array_agg(n::text), array_agg(n)) AS model,
        array_agg(n::text) FILTER (WHERE n > 4) AS unseen FROM generate_series(1, 300) AS n""")
    top = "SELECT item, probability FROM t, pref.top_k(pref.among({}, unseen), 3)"
    clicked = db.execute(top.format("pref.given(model, pref.pairs('{1,2}', '{3,4}'))")).fetchall()
    assert dict(clicked) == close(dict(db.execute(top.format("model")).fetchall()))


@pytest.mark.parametrize(
    "call",
    [
        f"pref.among({MALLOWS.format(3)}, '{{x}}')",
        f"pref.among({MALLOWS.format(3)}, '{{}}')",
        f"pref.among({MALLOWS.format(3)}, '{{{{1,2}}}}')",
        f"pref.given(pref.among({MALLOWS.format(3)}, '{{1,3}}'), pref.ballot('{{2}}', 'last'))",
        f"pref.prob(pref.among({MALLOWS.format(3)}, '{{1,3}}'), pref.above('1', '2'))",
        """'{"kind":"among","items":["x"],"model":{"kind":"mallows","items":["a"],"phi":1}}'::pref.model""",
    ],
)
def test_slips_are_refused(db, call):
    with pytest.raises(psycopg.errors.InvalidParameterValue):
        db.execute(f"SELECT {call}")
