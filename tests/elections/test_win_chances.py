"""win_chances, against closed forms, enumeration and repeated polls."""

from collections import Counter
from itertools import permutations, product
from math import prod

import numpy as np
import psycopg
import pytest
from scipy import stats

from pgpref.elections import simulation
from tests.elections.test_tally import source
from tests.oracles import counting
from tests.support import pgpref, value


def chances(db, arguments, params=None):
    return {item: rest for item, *rest in db.execute(f"SELECT * FROM pref.win_chances({arguments})", params)}


@pytest.mark.parametrize(("a", "b"), [(52, 48), (3, 0), (5300, 5000)])
def test_a_poll_of_two_follows_the_beta_distribution(db, a, b):
    share = stats.beta(a + 0.5, b + 0.5)
    polled = source(("a", a), ("b", b), ("", 40))
    for rule in ["'plurality'", "'instant-runoff'", "'stv'", "'copeland'", "ARRAY[2, 1]"]:
        chance, low, high = chances(db, f"{polled}, {rule}")["a"]
        assert chance == pytest.approx(share.sf(0.5), abs=0.01)
        assert share.cdf([low, high]) == pytest.approx([0.025, 0.975 if b else 1], abs=0.006)


def test_a_partial_count_follows_the_beta_binomial_distribution(db):
    rest = stats.betabinom(20, 42.5, 38.5)
    chance, *share = chances(db, f"{source(('a', 42), ('b', 38))}, 'plurality', electorate => 100")["a"]
    assert chance == pytest.approx(rest.sf(8) + rest.pmf(8) / 2, abs=0.01)
    assert share == pytest.approx((42 + rest.ppf([0.025, 0.975])) / 100, abs=0.011)


def test_a_full_count_is_exact_unless_it_needs_a_lot(db):
    clear = f"{source(('a', 3), ('b', 1))}, 'stv', electorate => 4, tolerance => 0"
    assert chances(db, clear) == {"a": [1, 0.75, 0.75], "b": [0, 0.25, 0.25]}
    tied = f"{source(('a', 2), ('b', 2))}, 'stv', electorate => 4"
    assert chances(db, tied)["a"] == pytest.approx([0.5, 0.5, 0.5], abs=0.01)
    with pytest.raises(psycopg.errors.FeatureNotSupported):
        chances(db, f"{tied}, tolerance => 0")


def test_chances_sum_to_the_seats_in_any_order_of_rows(db):
    rows = [("a,b", 30), ("b,c", 25), ("c,a,d", 22), ("d,c", 20), ("a,d", 4)]
    found = chances(db, f"{source(*rows)}, 'stv', seats => 2, tolerance => 0.05")
    assert sum(chance for chance, _, _ in found.values()) == pytest.approx(2)
    assert found == chances(db, f"{source(*rows[::-1])}, 'stv', seats => 2, tolerance => 0.05")
    assert found != chances(db, f"{source(*rows)}, 'stv', seats => 2, tolerance => 0.05, seed => 1")


def test_survey_weights_do_not_pass_for_a_larger_sample(db):
    plain = chances(db, f"{source(('a', 52), ('b', 48))}, 'plurality'")
    weighted = (
        "SELECT pref.ballot(ARRAY[name], 'last'), voters, 1000 AS weight FROM (VALUES ('a', 52), ('b', 48)) v"
    )
    assert chances(db, "%s, 'plurality'", [f"{weighted} (name, voters)"])["a"] == pytest.approx(plain["a"])


def test_ballots_that_leave_items_unknown_have_chances_but_no_shares(db):
    games = "$$SELECT pref.pairs('{a}', ARRAY[worse]), 30 AS games FROM unnest('{b,c}'::text[]) worse$$"
    assert chances(db, f"{games}, 'copeland'")["a"] == [1, None, None]


@pytest.mark.parametrize("tolerance", [0.03, 0.05])
def test_stopping_early_keeps_the_tolerance(tolerance):
    *early, last = simulation.looks(tolerance)
    stops = {
        n: [k for k in range(n + 1) if n == last or simulation.is_enough(np.array([k / n]), n, tolerance)]
        for n in {*early, last}
    }
    assert 0 in stops[early[0]]
    for chance in np.linspace(0.01, 0.5, 50):
        wrong = [(k, n) for n in stops for k in stops[n] if abs(k / n - chance) > tolerance]
        assert stats.binom.pmf(*np.transpose(wrong), chance).sum() < 0.001


def mallows(centre, phi):
    weights = {
        ranking: phi
        ** sum(centre.index(x) > centre.index(y) for i, x in enumerate(ranking) for y in ranking[i:])
        for ranking in permutations(centre)
    }
    return [(ranking, weight / sum(weights.values())) for ranking, weight in weights.items()]


@pytest.mark.parametrize("rule", ["borda", "copeland"])
def test_voters_with_models_match_enumeration(db, rule):
    expected = Counter()
    for outcome in product(mallows("abc", 0.5), mallows("abc", 0.5), mallows("cba", 0.3)):
        papers = [(ranking, weight) for (ranking, _), weight in zip(outcome, [1, 1, 2], strict=True)]
        wins = counting.head_to_head([([*zip(ranking)], "last", weight) for ranking, weight in papers], "abc")
        scores = (
            counting.positional(papers, "abc", [2, 1]) if rule == "borda" else counting.copeland(wins, "abc")
        )
        best = [name for name in "abc" if scores[name] == max(scores.values())]
        for name in best:
            expected[name] += prod(chance for _, chance in outcome) / len(best)
    models = "ARRAY[pref.mallows('{a,b,c}', 0.5), pref.mallows('{c,b,a}', 0.3)]"
    found = chances(db, f"{models}, '{{2,1}}', '{rule}', weights => '{{1,2}}'")
    assert {name: row[0] for name, row in found.items()} == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("voters", "worth"), [(3, 0.7), (1_000_001, 0.5003)])
def test_voters_with_one_model_follow_the_binomial_distribution(db, voters, worth):
    model = f"pref.plackett_luce('{{b,a}}', ARRAY[1 - {worth}, {worth}])"
    chance, *share = chances(db, f"$$SELECT {model}, {voters} AS voters$$, 'instant-runoff'")["a"]
    votes = stats.binom(voters, worth)
    assert chance == pytest.approx(votes.sf(voters // 2), abs=0.01)
    assert share == pytest.approx(votes.ppf([0.025, 0.975]) / voters, abs=5e-5)


@pytest.mark.parametrize(
    "model",
    [
        "pref.joint_normal('{a,b,c}', '{1,0,0.9}', '{{1,0.5,0},{0.5,1,0},{0,0,2}}')",
        "pref.model_agg(item, pref.normal(x, 1)) FROM (VALUES ('c', 1), ('a', 1.2), ('b', 0)) v (item, x)",
        """pref.draws_agg(n, item, x)
            FROM generate_series(1, 5) n, LATERAL (VALUES ('b', n), ('a', 3), ('c', 0)) v (item, x)""",
    ],
)
def test_many_voters_with_a_model_of_scores(db, model):
    db.execute(f"CREATE TABLE t (voters, model) AS SELECT 100, {model}")
    first = value(db, "SELECT probability FROM t, pref.top_k(model, 1, 0.003) WHERE item = 'a'")
    share = chances(db, "'TABLE t', 'plurality', tolerance => 0.03")["a"][1:]
    assert share == pytest.approx(stats.binom(100, first).ppf([0.025, 0.975]) / 100, abs=0.011)


def test_models_that_are_certain_give_the_tally(db):
    db.execute("""CREATE TABLE t AS SELECT pref.ballot(r::text[], 'last') AS ballot, voters
        FROM (VALUES ('{a,b,c,d}', 8), ('{b,c,d,a}', 3), ('{c,b,a,d}', 5), ('{d,c,b,a}', 4)) v (r, voters)""")
    models = "SELECT pref.given(pref.mallows('{d,a,c,b}', 0.9), ballot), voters FROM t"
    for rule, seats in [("instant-runoff", 1), ("stv", 2), ("plurality", 1)]:
        elected = f"SELECT array_agg(DISTINCT item) FROM pref.tally('TABLE t', '{rule}', {seats})"
        found = chances(db, f"%s, '{rule}', seats => {seats}", [models])
        assert sorted(name for name in found if found[name][0]) == value(
            db, f"{elected} WHERE status = 'elected'"
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"{source(('a', 1.5))}, 'borda'", "must be a whole number"),
        (f"{source(('a', 5))}, 'borda', 4", "smaller than the 5 voters"),
        (f"{source(('a', 0))}, 'borda'", "no voters"),
        (f"{source(('a', 5))}, 'borda', tolerance => 1", "tolerance must be"),
        (f"{source(('a', 5))}, 'borda', seed => NULL", "seed must not be NULL"),
        ("$$SELECT pref.mallows('{a,b}', 1), 5 AS voters$$, 'borda', 1000", "not a sample"),
        ("$$VALUES (pref.mallows('{a,b}', 1)), (pref.mallows('{a,c}', 1))$$, 'stv'", "needs first choices"),
    ],
)
def test_refusals(db, arguments, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        chances(db, arguments)


@pytest.mark.parametrize("design", ["simple", "half of the electorate", "weighted"])
def test_share_intervals_cover_over_polls_of_burlington(server, db, shared, design):
    pgpref(
        server, db, "load", shared / "data/preflib/00005-00000002.toi", "--table", "t", "--unranked", "last"
    )
    firsts = dict(db.execute("SELECT item, votes FROM pref.tally('TABLE t', 'plurality') WHERE votes > 1000"))
    short = (
        """SELECT coalesce(pref.ballot(ranking[:1], 'last'), ballot)::text COLLATE "C", sum(voters) FROM t"""
    )
    ballots, voters = zip(*db.execute(f"{short} GROUP BY 1 ORDER BY 1"), strict=True)
    voters, random, covered = np.array(voters), np.random.default_rng(0), []
    weights = np.array([4.0 if design == "weighted" and '["Bob' in ballot else 1.0 for ballot in ballots])
    electorate = 8980 if design == "half of the electorate" else None
    for seed in range(100):
        if electorate:
            polled = random.multivariate_hypergeometric(voters, electorate // 2)
        else:
            polled = random.multinomial(400, voters / weights / (voters / weights).sum())
        found = chances(
            db,
            "%s::text[]::pref.ballot[], %s::float8[], 'plurality', %s::int, 1, 0.2, %s, %s::float8[]",
            [[*ballots], polled.tolist(), electorate, seed, weights.tolist()],
        )
        covered += [found[name][1] <= votes / 8980 <= found[name][2] for name, votes in firsts.items()]
    assert 0.92 <= np.mean(covered) <= 0.98


POLL = """
    SELECT pref.ballot(ARRAY[item], 'last'), {}
    FROM (VALUES ('A', 11), ('B', 9)) AS poll (item, n), generate_series(1, n)
"""


def test_a_weight_is_never_taken_for_a_count(db):
    leader = "SELECT probability FROM pref.win_chances(%s, 'plurality') LIMIT 1"
    unweighted, weighted = (
        db.execute(leader, [POLL.format(column)]).fetchone() for column in ("1 AS voters", "5000 AS weight")
    )
    assert weighted == unweighted == (pytest.approx(0.67, abs=0.03),)


@pytest.mark.parametrize("name", ["person_id", "pw", "pweight", "finalwt2", "n"])
def test_nothing_is_inferred_from_a_place_or_from_part_of_a_name(db, name):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=f'"{name}" is unknown'):
        chances(db, "%s, 'plurality'", [POLL.format(f"n AS {name}")])


def test_a_source_without_ballots_has_its_columns_listed(db):
    with pytest.raises(psycopg.errors.InvalidParameterValue) as refusal:
        db.execute("SELECT * FROM pref.tally($$SELECT ARRAY['a'] AS ranking, 1 AS voters$$, 'plurality')")
    assert refusal.value.diag.message_detail == "The source's columns are: ranking text[], voters int4."


def test_a_full_weighted_count_has_the_quota_of_the_tally(db):
    source = """
        SELECT pref.ballot(ranking::text[], 'last'), voters, 2 AS weight
        FROM (VALUES ('{A,B}', 4), ('{B}', 1), ('{C}', 2)) AS votes (ranking, voters)
    """
    counted = db.execute("SELECT item FROM pref.tally(%s, 'stv', 2) WHERE status = 'elected'", [source])
    sure = db.execute("SELECT item FROM pref.win_chances(%s, 'stv', 7, 2) WHERE probability = 1", [source])
    assert set(sure) == set(counted) == {("A",), ("B",)}


FITS = {
    "plackett_luce": "pref.fit_plackett_luce(ballot, voters)",
    "mallows": "pref.fit_mallows(ballot, voters)",
    "two camps": "pref.fit_mallows(ballot, voters, 2)",
}


@pytest.fixture(params=FITS)
def fitted(db, request):
    """The long name makes the text of a fit long enough to be cut short before it is parsed."""
    db.execute(f"""
        CREATE TABLE poll AS SELECT pref.ballot(r::text[] || repeat('c', 700) || repeat('d', 700)
            || repeat('e', 700), 'last') AS ballot, voters
        FROM (VALUES ('{{a,b}}', 60), ('{{b,a}}', 40)) AS v (r, voters);
        CREATE TABLE fitted AS SELECT {FITS[request.param]} AS model FROM poll""")


def test_a_fit_is_not_the_truth_about_many_voters(db, fitted):
    for query in [
        "SELECT model, 100000 AS voters FROM fitted",
        "SELECT model, n AS weight FROM fitted, generate_series(1, 50) AS n",
        "SELECT pref.given(model, $$'a' > 'b' OR 'b' > 'a'$$), 50 AS voters FROM fitted",
        "SELECT pref.given(model, pref.ballot('{a}', 'unknown')), 100000 AS voters FROM fitted",
        "SELECT pref.mixture(ARRAY[model, pref.mallows(pref.items(model), 1)], ARRAY[n, 1]), 5 AS voters "
        "FROM fitted, generate_series(1, 10) AS n",
    ]:
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=r"(?s)fitted to 100 .*replicates"):
            chances(db, "%s, 'plurality'", [query])
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="fitted to 100 "):
        chances(db, "ARRAY(TABLE fitted), '{1000}', 'plurality'")


def test_a_fit_serves_for_a_few_voters_and_to_complete_its_own_ballots(db, fitted):
    first = value(db, "SELECT probability FROM fitted, pref.top_k(model, 1) WHERE item = 'a'")
    assert chances(db, "'TABLE fitted', 'plurality'")["a"][0] == pytest.approx(first, abs=0.01)
    completed = "SELECT pref.given(model, ballot), voters FROM fitted, poll"
    assert chances(db, "%s, 'plurality'", [completed])["a"] == pytest.approx([1, 0.6, 0.6])
