"""marked_ballot, head_to_head and tally, against a plain count."""

import json
from collections import Counter
from fractions import Fraction

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.oracles import counting
from tests.support import pgpref, value

NAMES = ["a", "b", "Zoë", 'say "x"', "e, ]", "f"]
ARRAYS = "%s::text[]::pref.ballot[], %s::float8[]"
WHOLE = st.integers(0, 6)
TENTHS = st.integers(0, 12).map(lambda tenths: Fraction(tenths, 10))


@st.composite
def tiers(draw):
    found = []
    for name in draw(st.lists(st.sampled_from(NAMES), unique=True)):
        if found and len(found[-1]) < 3 and draw(st.integers(0, 3)) == 3:
            found[-1].append(name)
        else:
            found.append([name])
    return found


def elections(unranked=("last",)):
    def of(voters):
        return st.lists(st.tuples(tiers(), st.sampled_from(unranked), voters), min_size=1, max_size=14)

    return (of(WHOLE) | of(TENTHS)).filter(candidates_of)


def candidates_of(ballots):
    return sorted({name for ranks, _, _ in ballots for tier in ranks for name in tier})


def papers_of(ballots):
    return [paper for ranks, _, voters in ballots for paper in counting.untied(ranks, voters)]


def arrays_of(ballots):
    def stored(ranks, unranked):
        ranking = [tier if len(tier) > 1 else tier[0] for tier in ranks]
        return json.dumps({"ranking": ranking, "unranked": unranked}, ensure_ascii=False, separators=",:")

    return [stored(ranks, unranked) for ranks, unranked, _ in ballots], [float(b[2]) for b in ballots]


def nearly(votes):
    return pytest.approx({name: float(each) for name, each in votes.items()}, abs=1e-11)


def source(*rows):
    listed = ", ".join(f"(pref.ballot('{{{ranking}}}', 'last'), {voters})" for ranking, voters in rows)
    return f"$$SELECT * FROM (VALUES {listed}) AS v (ballot, voters)$$"


def test_rounds_match_a_plain_count(db):
    @settings(max_examples=250)
    @given(elections(), st.integers(0, 4))
    def check(ballots, seats):
        candidates = candidates_of(ballots)
        seats = min(seats, len(candidates))
        rows = db.execute(
            f"SELECT * FROM pref.tally({ARRAYS}, %s, %s::int)",
            [*arrays_of(ballots), "stv" if seats else "instant-runoff", seats or 1],
        ).fetchall()
        table = {(number, name): (votes, status) for number, name, votes, status, _, _ in rows}
        merged = Counter()
        for ranks, _, voters in ballots:
            merged[repr(ranks)] += voters
        droop = None if not seats else "whole" if all(n == int(n) for n in merged.values()) else "exact"

        def lot(number, tied):
            """Who then lost their votes or their surplus, or else won the runoff."""
            if number == rows[-1][0]:
                [chosen] = [name for name in tied if table[number, name][1] == "elected"]
            else:
                [chosen] = [n for n in tied if table.get((number + 1, n), [-1])[0] < table[number, n][0]]
            return chosen

        expected = list(counting.rounds(papers_of(ballots), candidates, seats or 1, droop, lot))
        assert len(expected) == rows[-1][0]
        statuses = {}
        for number, (votes, decided, tie_breaks) in enumerate(expected, 1):
            statuses |= decided
            own = [row for row in rows if row[0] == number]
            assert {row[1]: row[2] for row in own} == nearly(votes)
            assert sum(row[2] for row in own) == pytest.approx(float(sum(merged.values())))
            assert all(row[3] == statuses.get(row[1], "continuing") for row in own if row[1])
            assert {row[1]: row[4] for row in own if row[4]} == tie_breaks

    check()


def test_positional_rules_match_a_plain_count(db):
    @settings(max_examples=120)
    @given(
        elections(),
        st.sampled_from(["plurality", "borda", "veto", "2-approval", [3.0, -1.0, 0.5], [1.0] * 6]),
        WHOLE,
    )
    def check(ballots, rule, seats):
        candidates = candidates_of(ballots)
        size, seats = len(candidates), seats % len(candidates) + 1
        named = {"plurality": [1], "borda": range(size)[::-1], "veto": [1] * (size - 1), "2-approval": [1, 1]}
        points, cast = (named[rule], "text") if isinstance(rule, str) else (rule, "float8[]")
        sql = f"SELECT item, votes, status, tie_break FROM pref.tally({ARRAYS}, %s::{cast}, %s::int)"
        rows = db.execute(sql, [*arrays_of(ballots), rule, seats]).fetchall()
        scores = counting.positional(papers_of(ballots), candidates, points, rule in ("borda", "veto"))
        assert {row[0]: row[1] for row in rows} == nearly(scores)
        elected = [scores[row[0]] for row in rows if row[2] == "elected"]
        others = [scores[row[0]] for row in rows if row[2] == "eliminated"]
        assert (len(elected), len(others)) == (seats, size - seats)
        assert all(min(elected) >= score for score in others)
        tied = {name for name in candidates if scores[name] == min(elected) and min(elected) in others}
        assert {row[0] for row in rows if row[3] == "lot"} == tied

    check()


def test_pairs_match_a_plain_count(db):
    @settings(max_examples=100)
    @given(elections(("last", "unknown")))
    def check(ballots):
        candidates, arrays = candidates_of(ballots), arrays_of(ballots)
        wins = counting.head_to_head(ballots, candidates)
        found = db.execute(f"SELECT * FROM pref.head_to_head({ARRAYS})", arrays)
        assert {(better, worse): voters for better, worse, voters in found} == nearly(wins)
        found = db.execute(
            f"SELECT item, votes FROM pref.tally({ARRAYS}, 'copeland') WHERE item > ''", arrays
        )
        assert dict(found) == nearly(counting.copeland(wins, candidates))
        scores = f"SELECT item, votes FROM pref.tally({ARRAYS}, %s) WHERE item > ''"
        assert dict(db.execute(scores, [*arrays, "schulze"])) == counting.schulze(wins, candidates)
        assert dict(db.execute(scores, [*arrays, "ranked-pairs"])) in counting.ranked_pairs(wins, candidates)

    check()


def test_all_who_reach_the_quota_receive_nothing_more(db):
    votes = source(("a,b,c", 40), ("b,d", 26), ("c", 15), ("d", 18))
    found = db.execute(
        f"SELECT round, item, votes, status FROM pref.tally({votes}, 'stv', 3) WHERE round = 2"
    )
    assert {row[1]: row[2:] for row in found if row[3] == "elected"} == {
        "a": (25, "elected"),
        "b": (26, "elected"),
        "c": (pytest.approx(30), "elected"),
    }


def test_a_wide_tie_does_not_split_without_end(db):
    tie = "SELECT pref.ballot_agg(n::text, 1, 'last'), 1000 AS voters FROM generate_series(1, 60) AS n"
    firsts = "SELECT pref.ballot(ARRAY[n::text], 'last'), n * n FROM generate_series(1, 60) AS n"
    found = db.execute(
        "SELECT DISTINCT item::int FROM pref.tally(%s, 'stv', 25) WHERE status = 'elected' ORDER BY 1",
        [f"{tie} UNION ALL {firsts}"],
    )
    assert [item for (item,) in found] == [*range(36, 61)]


@pytest.mark.parametrize("rule", ["schulze", "ranked-pairs"])
def test_a_cycle_goes_by_its_margins_and_by_lot_only_if_they_are_equal(db, rule):
    winners = f"""SELECT item, bool_or(tie_break = 'lot') OVER (PARTITION BY seed), status
        FROM generate_series(1, 30) AS seed, pref.tally({{}}, '{rule}', seed => seed)"""
    for voters, expected in [((8, 6, 5), {("a", None)}), ((5, 5, 5), {(name, True) for name in "abc"})]:
        cycle = source(*zip(["a,b,c", "b,c,a", "c,a,b"], voters, strict=True))
        assert {row[:2] for row in db.execute(winners.format(cycle)) if row[2] == "elected"} == expected


def test_pairwise_choices_count_with_what_follows_from_them(db):
    found = db.execute("""SELECT better || worse, voters FROM pref.head_to_head($$
        SELECT pref.pairs('{a,b,a}', '{b,c,d}'), 2 AS voters UNION ALL SELECT pref.pairs('{d}', '{a}'), 1
    $$) WHERE voters > 0""")
    assert dict(found) == {"ab": 2, "ac": 2, "ad": 2, "bc": 2, "da": 1}


@pytest.mark.parametrize("ballot", ["pref.ballot('{b,c,a}', 'unknown')", "pref.pairs('{c,b}', '{a,c}')"])
def test_a_ballot_that_leaves_nothing_unknown_has_a_first_choice(db, ballot):
    scores = f"SELECT item, votes FROM pref.tally($$SELECT {ballot}$$, 'borda')"
    assert db.execute(scores).fetchall() == [("b", 2), ("c", 1), ("a", 0), (None, 0)]
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="needs first choices"):
        db.execute(scores.replace(ballot, f"{ballot} UNION ALL SELECT pref.ballot('{{d}}', 'last')"))


def test_a_lot_is_announced_and_follows_the_seed_alone(db):
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    winners = """
        SELECT array_agg(item ORDER BY seed) FROM generate_series(1, 200) AS seed,
            pref.tally({}, 'plurality', seed => seed) WHERE status = 'elected' AND tie_break = 'lot'"""
    found = value(db, winners.format(source(("a", 2), ("b", 2), ("c", 1))))
    assert found == value(db, winners.format(source(("c", 1), ("b", 1), ("a", 2), ("b", 1))))
    assert 75 < found.count("a") == 200 - found.count("b") < 125
    assert set(notices) == {"pgpref broke 1 tie by lot"}


def test_rounding_neither_makes_nor_hides_a_tie(db):
    tie_breaks = "SELECT array_agg(DISTINCT tie_break) FROM pref.tally({}, 'plurality') WHERE item > ''"
    assert value(db, tie_breaks.format(source(("a", 10**14), ("b", 10**14 + 1)))) == [None]
    tenths = """$$SELECT pref.ballot('{a}', 'last'), 0.1 AS voters FROM generate_series(1, 100000)
        UNION ALL SELECT pref.ballot('{b}', 'last'), 10000$$"""
    assert value(db, tie_breaks.format(tenths)) == ["lot"]


@pytest.mark.parametrize(
    ("arguments", "ranking"),
    [
        ("ARRAY[' b ', NULL, E'b\\t', '  ', 'a\u00a0']", ["b", "a"]),
        ("ARRAY['Zo\u00eb', 'Zoe\u0308']", ["Zoë"]),
        ("'{a,\" over \",b,under,c}', skip => '{\"over \"}', stop => '{under}'", ["a", "b"]),
        ("'{a,NULL,b}', stop => '{\"\"}'", ["a"]),
        ("'{a}', NULL, NULL", ["a"]),
        ('\'{a,NULL,b,"",c,NULL,"",d}\', max_skips => 1', ["a", "b", "c"]),
        ("'{a,under,NULL,b}', '{under}', '{}', 1", ["a"]),
        ("'{a,NULL,a,NULL,b}', max_skips => 1", ["a", "b"]),
        ("'{NULL,a}', max_skips => 0", []),
        ("'{x,x}', '{x}'", []),
        ("'{}'", []),
        ("NULL", None),
    ],
)
def test_marks(db, arguments, ranking):
    same = f"SELECT pref.marked_ballot({arguments}) IS NOT DISTINCT FROM pref.ballot(%s::text[], 'last')"
    assert value(db, same, [ranking])


@pytest.mark.parametrize(
    "query",
    [
        "TABLE t",
        "SELECT voters, ballot FROM t;",
        "SELECT ballot, voters::numeric AS games FROM t",
        "SELECT ballot, id FROM t, generate_series(1, voters)",
        "SELECT ballot, voters AS weight FROM t",
        "SELECT ballot, 0.5 AS weight, 2 * voters AS voters FROM t",
        "SELECT ballot, voters FROM t UNION ALL SELECT NULL, 4 UNION ALL SELECT ballot, NULL FROM t",
    ],
)
def test_every_shape_of_source_gives_one_count(db, query):
    db.execute("""CREATE TABLE t (id, voters, ranking, ballot) AS
        SELECT id, n, r::text[], pref.ballot(r::text[], 'last')
        FROM (VALUES (70, 3, '{a}'), (80, 2, '{b,a}'), (90, 1, '{}')) AS v (id, n, r)""")
    found = db.execute("SELECT item, votes FROM pref.tally(%s, 'plurality')", [query])
    assert found.fetchall() == [("a", 3), ("b", 2), (None, 1)]


A = "pref.ballot('{a,b}', 'last')"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (f"tally($$SELECT {A}, 'ten' AS voters$$, 'stv')", '"voters" must be a number, not text'),
        (f"tally($$SELECT {A}, 70 AS age$$, 'stv')", r'(?s)"age" is unknown.*voters \(or games\), weight'),
        (f"tally($$SELECT {A}, 2$$, 'stv')", '"[?]column[?]" is unknown'),
        (f"tally($$SELECT {A}, 2 AS survey_weight$$, 'stv')", '"survey_weight" is unknown'),
        (f"tally($$SELECT {A}, 2 AS \"Voters\"$$, 'stv')", '"Voters" is unknown'),
        (f"tally($$SELECT {A}, 2 AS ranking$$, 'stv')", r'"ranking" must be text\[\], not int4'),
        (f"tally($$SELECT {A}, 1 AS games, 2 AS voters$$, 'stv')", "more than one column for the voters"),
        (f"tally($$SELECT {A}, {A}$$, 'stv')", "more than one column for the ballot"),
        ("tally($$SELECT ARRAY['a'] AS ballot$$, 'stv')", r"must be a pref.ballot, not text\[\]"),
        ("tally($$SELECT 3 AS voters$$, 'stv')", "exactly one column"),
        ("tally($$SELECT$$, 'stv')", "exactly one column"),
        ("head_to_head($$SELECT pref.mallows('{a}', 1)$$)", "is a pref.model, and cannot be used here"),
        (f"tally($$SELECT {A}, -1 AS voters$$, 'stv')", "not -1"),
        (f"tally($$SELECT {A}, 'NaN'::float8 AS weight$$, 'stv')", "not nan"),
        (f"tally($$SELECT {A}$$, 'irv')", "unknown rule"),
        (f"tally($$SELECT {A}$$, NULL::text)", "rule must not be NULL"),
        (f"tally($$SELECT {A}$$, 'stv', 3)", "3 seats but only 2"),
        (f"tally($$SELECT {A}$$, 'stv', 0)", "at least 1"),
        (f"tally($$SELECT {A}$$, 'instant-runoff', 2)", "fills one seat"),
        (f"tally(ARRAY[{A}], '{{1,2}}', 'stv')", "1 ballots but 2 voters"),
        (f"head_to_head(ARRAY[[{A}]])", "one-dimensional"),
        ("marked_ballot('{a}', max_skips => -1)", "at least 0"),
        ("marked_ballot('{{a}}')", "one-dimensional"),
        ("marked_ballot('{a}', '{x}', '{x}')", "both skip and stop"),
    ],
)
def test_refusals(db, call, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        db.execute(f"SELECT * FROM pref.{call}")


def test_nothing_to_count(db):
    assert db.execute(f"SELECT * FROM pref.tally($$SELECT {A} WHERE false$$, 'stv')").fetchall() == []
    assert db.execute("SELECT * FROM pref.head_to_head(NULL::pref.ballot[])").fetchall() == []
    assert db.execute(f"SELECT item, votes FROM pref.tally({source(('', 3))}, 'stv')").fetchall() == [
        (None, 3)
    ]


def test_a_candidate_whom_nobody_ranks_still_stands(db):
    ballot = "SELECT pref.ballot_agg(item, rank, 'last') FROM (VALUES ('a', 1), ('b', NULL)) v (item, rank)"
    found = db.execute("SELECT item, votes FROM pref.tally(%s, 'plurality')", [ballot])
    assert found.fetchall() == [("a", 1), ("b", 0), (None, 0)]


@pytest.mark.parametrize(("file", "seats"), [("00005-00000002.toi", 0), ("00028-00000001.soi", 3)])
def test_real_elections_match_a_plain_count(server, db, shared, file, seats):
    pgpref(server, db, "load", shared / "data/preflib" / file, "--table", "t", "--unranked", "last")
    ballots = [
        ([tier if isinstance(tier, list) else [tier] for tier in ranking], "last", voters)
        for ranking, voters in db.execute("SELECT pref.describe(ballot) -> 'ranking', voters FROM t")
    ]
    droop, rule = ("whole", "stv") if seats else (None, "instant-runoff")
    expected = counting.rounds(
        papers_of(ballots), candidates_of(ballots), seats or 1, droop, lambda _, t: min(t)
    )
    found = db.execute(
        "SELECT round, item, votes FROM pref.tally('TABLE t', %s, %s::int)", [rule, seats or 1]
    )
    assert {(number, item): votes for number, item, votes in found} == pytest.approx(
        {(n, item): float(each) for n, (votes, *_) in enumerate(expected, 1) for item, each in votes.items()}
    )
