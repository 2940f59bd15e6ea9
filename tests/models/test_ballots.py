"""Ballots and the fitting aggregates, through SQL."""

import math
import random
from itertools import permutations

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgpref.errors import PrefError
from pgpref.models import ballots
from tests.inference import random_cases
from tests.support import value

AGG = "SELECT pref.ballot_agg(i, r, {}) FROM (VALUES {}) v(i, r)"
AB = "pref.ballot('{a,b}', 'last')"


def fit(db, rows, call="fit_mallows(ballot, voters)"):
    """`rows` are (letters, unranked, voters)."""
    listed = ", ".join(f"(pref.ballot('{{{','.join(r)}}}', '{u}'), {n})" for r, u, n in rows)
    return value(db, f"SELECT pref.describe(pref.{call}) FROM (VALUES {listed}) v(ballot, voters)")


@pytest.fixture
def votes(db):
    """Three groups of ballots of mixed kinds, with fractional weights."""
    chance = random.Random(1)
    db.execute("CREATE TABLE votes (district int, ballot pref.ballot, voters float8)")
    for row in range(240):
        ranking = sorted("abcdefg", key=lambda item: ord(item) + chance.gauss(0, 2))[: chance.randint(2, 4)]
        unranked = "unknown" if row % 3 == 0 and chance.random() < 0.5 else "last"
        db.execute(
            "INSERT INTO votes VALUES (%s, pref.ballot(%s, %s), %s)",
            [row % 3, ranking, unranked, chance.random()],
        )
    return db


def test_ballots_describe_themselves(db):
    assert value(db, "SELECT pref.describe(pref.ballot('{b,a}', 'last'))") == {
        "ranking": ["b", "a"],
        "unranked": "last",
    }
    rows = "('e', 2), ('d', 2.0), ('b', 10), ('c', NULL), ('a', 0.5)"
    assert value(db, f"SELECT pref.describe(({AGG.format(repr('unknown'), rows)}))") == {
        "ranking": ["a", ["d", "e"], "b"],
        "unranked": "unknown",
        "omitted": ["c"],
    }
    assert value(db, "SELECT pref.describe(pref.pairs('{b,a,b}', '{c,c,c}'))") == {
        "pairs": [["a", "c"], ["b", "c"]]
    }


def test_equal_ballots_are_equal_however_they_were_built(db):
    long_rows = AGG.format("'last'", "('b', 7), ('a', 3)")
    assert value(db, f"SELECT ({long_rows}) = {AB}")
    assert value(db, "SELECT pref.ballot('[5:6]={a,b}', 'last') = " + AB)


def test_names_stay_names(db):
    items = ['"', "{a,b}", "NULL", "Ó Cuív", "\\", "1", " x\n"]
    described = value(db, "SELECT pref.describe(pref.fit_mallows(pref.ballot(%s, 'last')))", [items])
    assert described["items"] == items


def test_nothing_gives_null(db):
    assert value(db, "SELECT pref.ballot(NULL, 'last')") is None
    assert value(db, "SELECT pref.ballot_agg('a', 1, 'last') WHERE false") is None
    assert value(db, f"SELECT pref.fit_mallows({AB}) WHERE false") is None
    assert value(db, "SELECT pref.fit_mallows(NULL, NULL, NULL)") is None
    assert value(db, f"SELECT pref.fit_plackett_luce({AB}, n) FROM (VALUES (0), (NULL)) v(n)") is None
    assert value(db, "SELECT pref.fit_mallows(pref.ballot('{}', 'last'))") is None


@pytest.mark.parametrize(
    ("sql", "sqlstate", "message"),
    [
        ("SELECT pref.ballot('{a,a}', 'last')", "22023", '"a" more than once'),
        ("SELECT pref.ballot('{a,NULL}', 'last')", "22023", "without NULL"),
        ("SELECT pref.ballot('{{a,b},{c,d}}', 'last')", "22023", "one-dimensional"),
        ("SELECT pref.ballot('{a}', 'first')", "22023", "'last' or 'unknown'"),
        ("SELECT pref.ballot('{a}', NULL)", "22023", "not NULL"),
        (AGG.format("'last'", "('a', 0)"), "22023", "use NULL"),
        (AGG.format("'last'", "('a', -1)"), "22023", "use NULL"),
        (AGG.format("'last'", "('a', 'NaN'::numeric)"), "22023", "finite"),
        (AGG.format("'last'", "('a', 1), ('a', NULL)"), "22023", "more than once"),
        (AGG.format("'last'", "(NULL, 1)"), "22023", "must not be NULL"),
        (AGG.format("(ARRAY['last', 'unknown'])[r]", "('a', 1), ('b', 2)"), "22023", "the same in every row"),
        ("SELECT pref.ballot_agg(i::text, i, 'last') FROM generate_series(1, 100000) i", "54000", "10,000"),
        ("SELECT pref.pairs('{a,b,c,c}', '{b,c,a,d}')", "22023", '"b" > "c" > "a" > "b"'),
        ("SELECT pref.pairs('{a}', '{a}')", "22023", '"a" > "a"'),
        ("SELECT pref.pairs('{a,b}', '{c}')", "22023", "same length"),
        ("SELECT pref.pairs('{a}', '{NULL}')", "22023", "without NULL"),
        ("""SELECT '{"ranking": ["a", 1], "unranked": "last"}'::pref.ballot""", "22023", "array of text"),
        ("SELECT '[]'::pref.ballot", "22023", "malformed ballot"),
        (f"SELECT pref.fit_mallows({AB}, -1)", "22023", "voters must be"),
        (f"SELECT pref.fit_mallows({AB}, 'NaN')", "22023", "voters must be"),
        (f"SELECT pref.fit_plackett_luce({AB}, 5e-324)", "22023", "voters must sum"),
        (f"SELECT pref.fit_mallows({AB}, 1, 0)", "22023", "at least 1"),
        (f"SELECT pref.fit_mallows({AB}, 1, 101)", "54000", "limit of 100"),
        (
            f"SELECT pref.fit_mallows({AB}, 1, k) FROM generate_series(1, 2) k",
            "22023",
            "the same in every row",
        ),
        (
            "SELECT pref.fit_mallows(pref.ballot(ARRAY[i::text], 'last')) FROM generate_series(1, 10001) i",
            "54000",
            "items exceed",
        ),
        ("SELECT pref._fit_mallows_final(1)", "22023", "no aggregate is in progress"),
        ("SELECT pref._ballot_final('{a,first,last}')", "22023", "rank"),
    ],
)
def test_bad_input_names_its_cause(db, sql, sqlstate, message):
    with pytest.raises(psycopg.Error, match=message) as raised:
        db.execute(sql)
    assert raised.value.sqlstate == sqlstate


_KEYS = st.sampled_from(["ranking", "unranked", "omitted", "pairs"])
_JSON = st.recursive(
    st.sampled_from(["a", "b", "c", "last", "unknown", None, 1, 0.5]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=3),
)


@given(st.dictionaries(_KEYS, _JSON, max_size=3))
def test_a_forged_ballot_is_refused_or_survives_a_round_trip(data):
    for attempt in data, {"ranking": data.get("ranking"), "unranked": "last"}, {"pairs": data.get("pairs")}:
        try:
            ballot = ballots.from_json(attempt)
        except PrefError as error:
            assert error.sqlstate == "22023"
        else:
            assert ballots.load(ballots.dump(ballot)) == ballot


def test_two_items_have_a_closed_form(db):
    rows = [("ab", "last", 3), ("ba", "last", 1)]
    fitted = fit(db, rows)
    assert (fitted["items"], fitted["phi"]) == (["a", "b"], pytest.approx(1 / 3))
    assert fitted["fit"] == {
        "voters": 4,
        "maximised": "the likelihood",
        "log_likelihood": pytest.approx(3 * math.log(0.75) + math.log(0.25)),
        "converged": True,
        "iterations": 1,
        "centre_proven_best": True,
        "order_determined": True,
        "undetermined_items": [],
        "phi_at_bound": False,
    }
    assert fit(db, rows, "fit_plackett_luce(ballot, voters)")["worths"] == pytest.approx(
        [0.75, 0.25], abs=0.01
    )


@pytest.mark.parametrize(
    ("rows", "phi", "undetermined"),
    [
        ([("abc", "last", 5)], 0, ""),
        ([("abc", "last", 5), ("cba", "last", 5)], 1, "abc"),
        ([("a", "last", 5), ("bc", "last", 0)], 0, "bc"),
        ([("ab", "unknown", 2), ("bc", "unknown", 1)], 0, ""),
        ([("ab", "unknown", 2), ("ac", "unknown", 1)], 0, "bc"),
        ([("a", "unknown", 2), ("b", "unknown", 1)], 1, "ab"),
        ([("a", "last", 1)], 1, ""),
    ],
)
def test_the_report_says_what_the_data_leave_open(db, rows, phi, undetermined):
    fitted = fit(db, rows)
    assert fitted["phi"] == phi
    assert fitted["fit"]["phi_at_bound"]
    assert fitted["fit"]["undetermined_items"] == list(undetermined)
    assert fitted["fit"]["order_determined"] == (not undetermined)


def test_a_majority_cycle_leaves_the_order_undetermined(db):
    assert not fit(db, [(r, "last", 1) for r in ("abc", "bca", "cab")])["fit"]["order_determined"]


def test_an_item_that_nobody_ranks_is_still_fitted(db):
    ballot = AGG.format("'last'", "('b', 1), ('a', NULL)")
    assert value(db, f"SELECT pref.items(pref.fit_mallows(({ballot})))") == ["b", "a"]


@pytest.mark.parametrize(
    "call",
    ["fit_mallows(ballot, voters)", "fit_mallows(ballot, voters, 2)", "fit_plackett_luce(ballot, voters)"],
)
def test_neither_row_order_nor_plan_changes_a_fit(votes, call):
    grouped = (
        f"SELECT district, pref.{call} FROM (SELECT * FROM votes ORDER BY random()) v GROUP BY 1 ORDER BY 1"
    )
    votes.execute("SET enable_sort = off")
    hashed = votes.execute(grouped).fetchall()
    votes.execute("RESET enable_sort; SET enable_hashagg = off")
    assert votes.execute(grouped).fetchall() == hashed
    for district, model in hashed:
        assert value(votes, f"SELECT pref.{call} FROM votes WHERE district = {district}") == model


def test_voters_are_the_same_as_repeated_rows(db):
    weighted = fit(db, [("abc", "last", 2), ("b", "last", 1)])
    assert weighted == fit(
        db, [("abc", "last", 1), ("b", "last", 1), ("abc", "last", 1)], "fit_mallows(ballot)"
    )


def test_a_hash_aggregate_can_be_scanned_again(votes):
    votes.execute("SET enable_sort = off")
    sql = """
        SELECT (SELECT array_agg(model::text) FROM (
            SELECT district, pref.fit_mallows(ballot) AS model FROM votes GROUP BY 1 OFFSET 0
        ) fits WHERE district < n) FROM generate_series(3, 4) n
    """
    (first,), (second,) = votes.execute(sql).fetchall()
    assert first == second
    assert len(first) == 3


def test_a_fit_runs_in_a_parallel_worker(votes):
    sql = "SELECT pref.fit_mallows(ballot, voters) FROM votes"
    serial = value(votes, sql)
    setting = "debug_parallel_query" if votes.info.server_version >= 160000 else "force_parallel_mode"
    votes.execute(f"SET {setting} = on")
    assert "Gather" in votes.execute("EXPLAIN " + sql).fetchone()[0]
    assert value(votes, sql) == serial


def test_collecting_ballots_respects_the_memory_budget(db):
    sql = """
        SELECT pref.fit_mallows(pref.ballot(ARRAY['a' || i / 100, 'b' || mod(i, 100)], 'last'))
        FROM generate_series(1, %s) i
    """
    db.execute("SET pref.max_memory = '1MB'")
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="collecting the ballots"):
        db.execute(sql, [10_000])
    assert value(db, sql, [50]) is not None


def test_a_fit_can_report_its_progress(votes):
    notices = []
    votes.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    sql = "SELECT pref.fit_mallows(ballot, voters, 2) FROM votes WHERE district = 1"
    votes.execute(sql)
    assert not notices
    votes.execute("SET pref.progress_seconds = 0.001")
    votes.execute(sql)
    assert any(notice.startswith("fit_mallows: iteration") for notice in notices)


def test_ballots_can_all_hold_just_if_a_ranking_agrees_with_them():
    rng, verdicts = random.Random(0), set()
    for _ in range(300):
        items = random_cases.some_items(rng, 2, 5)
        cast, tests = zip(*[random_cases.some_ballot(rng, items) for _ in range(3)], strict=True)
        expected = any(all(agrees(ranking) for agrees in tests) for ranking in permutations(items))
        assert ballots.can_all_hold(cast, items) == expected, cast
        verdicts.add(expected)
    assert verdicts == {True, False}
