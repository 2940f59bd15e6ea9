"""Leaderboards and bootstrap weights, through SQL."""

import json
import os
from xml.etree import ElementTree

import psycopg
import pytest
from scipy import stats

from pgpref import limits
from pgpref.models import stored
from tests.query.test_query_sizes import needs_proc, peak_megabytes
from tests.support import pgpref, value

LEAGUE = "('a', 'b', 1, 60), ('a', 'b', 0, 40), ('b', 'c', 1, 70), ('b', 'c', 0, 30), ('c', 'a', 0.5, 50)"


def fit(rows):
    return f"(SELECT pref.fit_bradley_terry(a, b, y, n) FROM (VALUES {rows}) AS v (a, b, y, n))"


def board(db, model, options=""):
    cursor = db.cursor(row_factory=psycopg.rows.namedtuple_row)
    return {row.item: row for row in cursor.execute(f"SELECT * FROM pref.ratings({model}{options})")}


def test_a_board_is_centred_and_best_first(db, notices):
    rows = board(db, fit(LEAGUE), ", 0.8")
    assert list(rows) == ["a", "b", "c"]
    assert sum(row.rating for row in rows.values()) == pytest.approx(0, abs=1e-12)
    assert sum(row.p_first for row in rows.values()) == pytest.approx(1)
    assert rows["a"].high - rows["a"].rating == pytest.approx(1.2815516 * rows["a"].se)
    assert (rows["c"].rank_low, rows["c"].rank_high) == (3, 3)
    assert not notices


def test_strengths_use_the_error_of_the_difference(db):
    rows = board(db, fit(LEAGUE), ", reference => '{b}'")
    assert (rows["b"].rating, rows["b"].se) == (0, 0)
    stronger = value(db, f"SELECT pref.prob(pref.strengths({fit(LEAGUE)}), $$'a' > 'b'$$)")
    assert stronger == pytest.approx(stats.norm.cdf(rows["a"].rating / rows["a"].se), rel=1e-6)


def test_a_newcomer_leaves_the_others_ranks_sharp(db, notices):
    rows = board(db, fit("('a', 'b', 0.6, 1e4), ('b', 'c', 0.6, 1e4), ('new', 'b', 1, 1)"))
    assert rows["new"].se > 5 * board(db, fit("('a', 'b', 0.6, 1e4), ('b', 'c', 0.6, 1e4)"))["a"].se
    assert [(rows[item].rank_low, rows[item].rank_high) for item in ("new", *"abc")] == [
        (1, 4),
        (1, 2),
        (2, 3),
        (3, 4),
    ]


def test_items_that_no_result_joins_are_named(db, notices):
    model = fit(f"{LEAGUE}, ('a', 'y', 1, 2), ('p', 'q', 0.5, 900), ('idle', 'a', 1, 0)")
    assert value(db, f"SELECT pref.describe({model}) -> 'fit' -> 'not_connected'") == ["idle", "p", "q"]
    [notice] = notices
    assert '"idle", "p", "q"' in notice


def test_rows_that_say_nothing_are_counted_and_move_nothing(db, notices):
    model = fit(f"{LEAGUE}, ('a', 'a', 1, 7), ('a', NULL, 1, 1), ('a', 'b', NULL, 1), ('a', 'b', 1, NULL)")
    report = value(db, f"SELECT pref.describe({model}) -> 'fit'")
    assert (report["games"], report["self_play"], report["rows_with_null"]) == (257, 7, 3)
    assert len(notices) == 2
    clean = board(db, fit(LEAGUE))
    for item, row in board(db, model).items():
        assert row[1:] == pytest.approx(clean[item][1:], rel=1e-3)


def test_a_count_that_is_not_whole_gives_no_interval(db, notices):
    whole, broken = (
        board(db, fit(f"('a', 'b', 1, {wins}), ('a', 'b', 0, 800)"))["a"] for wins in (1000, 1000.5)
    )
    assert broken.rating == pytest.approx(whole.rating, abs=1e-3)
    assert set(broken[2:]) == {None}
    assert "column named weight" in notices[0]


@pytest.mark.parametrize("key", ["n", "n::bigint", "md5(n::text)::uuid", "date '2020-01-01' + n"])
def test_keys_of_any_type_and_boolean_outcomes(db, key):
    db.execute(f"CREATE TABLE keys AS SELECT n, {key} AS key FROM generate_series(1, 3) AS n")
    games = "FROM keys AS a JOIN keys AS b ON a.n < b.n, generate_series(0, 2) AS g"
    as_text = value(db, f"SELECT pref.fit_bradley_terry(a.key::text, b.key::text, (g > 0)::int) {games}")
    db.execute("SET DateStyle = German")
    assert value(db, f"SELECT pref.fit_bradley_terry(a.key, b.key, g > 0) {games}") == as_text


def test_no_games_give_null(db):
    for rows in "('a', 'b', 1, 0)", "(NULL, 'b', 1, 1)":
        assert value(db, f"SELECT {fit(rows)}") is None
        assert board(db, fit(rows)) == {}
    assert list(board(db, fit("('a', 'a', 1, 1)"))) == ["a"]


def test_only_draws_still_leave_some_doubt(db):
    few, many = (board(db, fit(f"('a', 'b', 0.5, {count})"))["a"] for count in (2, 200))
    assert few.rating == many.rating == 0
    assert few.se > 0.3
    assert 0.002 < many.se < 0.02
    assert (many.rank_low, many.rank_high) == (1, 2)


def test_ballots_that_say_nothing_point_to_the_fit_of_games(db, notices):
    report = value(
        db,
        """SELECT pref.describe(pref.fit_plackett_luce(ballot::pref.ballot, voters)) -> 'fit' FROM (VALUES
            ('{"ranking":["a","b"],"unranked":"last"}', 3), ('{"ranking":["b"],"unranked":"last"}', 1),
            ('{"ranking":[["a","b"]],"unranked":"last"}', 90), ('{"ranking":[],"unranked":"last"}', 4),
            ('{"ranking":["a"],"unranked":"unknown"}', 2)) AS v (ballot, voters)""",
    )
    assert (report["voters"], report["silent_voters"]) == (100, 96)
    assert "fit_bradley_terry" in notices[0]


def test_many_groups_send_few_notices(db, notices):
    sql = """SELECT pref.fit_bradley_terry(a, b, 1) FROM generate_series(1, 50) AS n,
        LATERAL (VALUES ('a', 'b'), ('x' || n % {}, 'y')) AS v (a, b) GROUP BY n"""
    db.execute(sql.format(1))
    assert len(notices) == 1
    db.execute(sql.format(50))
    assert len(notices) == 12
    assert "not shown" in notices[-1]


def test_neither_row_order_nor_plan_changes_a_fit(db):
    db.execute("""
        CREATE TABLE games AS SELECT n % 3 AS league, (n % 7)::text AS a, (n % 11)::text AS b,
            n / 5 % 3 / 2.0 AS y, 1 + sin(n) AS games, ARRAY[n % 2 - 0.3] AS x
        FROM generate_series(1, 9000) AS n
    """)
    grouped = """SELECT pref.fit_bradley_terry(a, b, y, games, x)
        FROM (SELECT * FROM games ORDER BY random()) AS shuffled GROUP BY league ORDER BY league"""
    db.execute("SET enable_sort = off")
    hashed = db.execute(grouped).fetchall()
    db.execute("RESET enable_sort; SET enable_hashagg = off")
    assert db.execute(grouped).fetchall() == hashed


@pytest.mark.parametrize(
    "features",
    ["'{}'", "'[0:0]={1}'", "CASE WHEN y > 0 THEN ARRAY[sin(n), nullif(floor(n) % 9, 0), -0.0] END"],
)
def test_games_that_wait_are_the_same_as_games_sent_at_once(db, features):
    db.execute(r"""
        CREATE TABLE games AS
        SELECT names[1 + n % 5] AS a, names[1 + n / 5 % 6] AS b, n % 7 / 6.0 AS y, n / 3.0 AS n
        FROM generate_series(1, 999) AS n,
            (SELECT ARRAY['0', E'two\nlines', '東京', E'\r\\%', ' ', NULL]) AS v (names)
    """)
    db.execute("SET extra_float_digits = -10; SET bytea_output = escape")
    db.execute("""
        CREATE AGGREGATE at_once(text, text, float8, float8, float8[]) (
            SFUNC = pref._send_games, STYPE = text, INITCOND = '', FINALFUNC = pref._fit_bradley_terry_final
        )
    """)
    waiting, at_once = db.execute(
        f"SELECT pref.fit_bradley_terry(a, b, y, n, {features}), at_once(a, b, y, n, {features}) FROM games"
    ).fetchone()
    assert waiting == at_once
    assert len(json.loads(waiting)["items"]) == 5


def test_a_hash_aggregate_can_be_scanned_again(db):
    db.execute("SET enable_sort = off")
    (first,), (second,) = db.execute("""
        SELECT (SELECT array_agg(pref.describe(model) -> 'fit' -> 'games' ORDER BY few) FROM (
            SELECT n < 4 AS few, pref.fit_bradley_terry('a', 'b', n % 2) AS model
            FROM generate_series(1, 200) AS n GROUP BY 1 OFFSET 0
        ) AS fits WHERE few::int < again) FROM generate_series(2, 3) AS again
    """)
    assert first == second == [197, 3]


def test_names_may_have_any_collation(db):
    sql = """SELECT pref.items(pref.fit_bradley_terry(a, b, 0.7))
        FROM (VALUES ('b' COLLATE "C", 'a' COLLATE "POSIX")) AS v (a, b)"""
    assert value(db, sql) == ["b", "a"]


def test_ranks_are_drawn_only_if_they_are_read(db):
    db.execute(f"CREATE TABLE fits AS SELECT {fit(LEAGUE)} AS model")
    sql = "SELECT count({}) FROM fits, pref.ratings(model, tolerance => -1)"
    assert value(db, sql.format("se")) == 3
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="tolerance"):
        db.execute(sql.format("p_first"))


@needs_proc
@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="AddressSanitizer holds on to freed memory")
def test_a_large_board_is_refused_before_its_memory_is_taken(server, db):
    db.execute("""CREATE TABLE fits AS
        SELECT pref.fit_bradley_terry(n % 1500, n * 7 % 1499, n % 3 > 0) AS model
        FROM generate_series(1, 9000) AS n""")
    with server.connect(db.info.dbname) as fresh:
        fresh.execute(f"SELECT pref.strengths({fit(LEAGUE)}); SET pref.max_memory = '32MB'")
        before = peak_megabytes(fresh)
        for call in "ratings", "strengths", "rank_sets":
            with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="max_memory"):
                fresh.execute(f"SELECT pref.{call}(model) FROM fits")
        assert peak_megabytes(fresh) - before < 2 * 32


def test_writing_a_covariance_looks_for_a_cancel_at_each_row(monkeypatch):
    rows, polls = [[1.0], [0.5, 1.0], [0.0, 0.0, 2.0]], []
    model = stored.build("joint_normal", ["a", "b", "c"], [0, 0, 0], rows)
    monkeypatch.setattr(limits.Host, "poll", lambda: polls.append(1))
    assert json.loads(stored.dump(model))["covariance"] == rows
    assert len(polls) == 3


@pytest.mark.parametrize("aggregate", ["fit_mallows", "fit_plackett_luce"])
def test_a_composite_likelihood_is_announced(db, aggregate):
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    db.execute(f"""SELECT pref.{aggregate}(ballot) FROM (
        SELECT pref.pairs(array_agg((n % 25)::text), array_agg((30 + 2 * n % 31)::text)) AS ballot
        FROM generate_series(1, 75) AS n
    ) AS tangled""")
    assert any("pairs were fitted as separate ballots" in notice for notice in notices)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("fit_bradley_terry('a', 'b', 'NaN'::float8)", "outcome must be"),
        ("fit_bradley_terry('a', '', 1)", "must not be empty"),
        ("fit_bradley_terry('a', 'b', 1, 1, x) FROM (VALUES ('{1}'::int[]), ('{{1}}')) v (x)", "one-dim"),
        ("fit_bradley_terry('a', 'b', 1, -1)", "games must be"),
        ("fit_bradley_terry('a', 'b', 1, 1e-200)", "games must sum"),
        ("fit_bradley_terry('a', 'b', 1, 1, '{Infinity}')", "features must be"),
        ("fit_bradley_terry('a', 'b', 1, 1, '{{1}}')", "one-dimensional"),
        (
            "fit_bradley_terry('a', 'b', 1, 1, array_fill(1, ARRAY[n])) FROM generate_series(0, 1) n",
            "as many",
        ),
        (f"ratings({fit(LEAGUE)}, 95)", "level must be"),
        (f"ratings({fit(LEAGUE)}, reference => '{{A}}')", 'Did you mean "a"'),
        ("ratings(pref.mallows('{a,b}', 0.5))", "has no ratings"),
        ("strengths(pref.plackett_luce('{a,b}', '{2,1}'))", "(?s)no covariance.*Fit it again"),
        ("resample(-1, 'x', 1)", "voters must be"),
    ],
)
def test_mistakes(db, call, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        db.execute(f"SELECT pref.{call}")


@pytest.mark.parametrize("damage", [{"factor": "AAAA"}, {"factor": 3}, {"scale": "x"}, {"factor": "/" * 32}])
def test_a_damaged_covariance_is_refused(db, damage):
    data = json.loads(value(db, f"SELECT {fit(LEAGUE)}"))
    data["uncertainty"] |= damage
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="malformed covariance"):
        db.execute("SELECT pref.ratings(%s)", [json.dumps(data)])


def test_describe_leaves_the_covariance_out(db):
    assert set(value(db, f"SELECT pref.describe({fit(LEAGUE)})")) == {"kind", "items", "worths", "fit"}


@pytest.mark.parametrize("voters", [0.05, 1, 3.5, 1e9])
def test_resampled_weights_are_independent_gammas(db, voters):
    weights = value(
        db,
        """SELECT array_agg(pref.resample(%s, k::text, r) ORDER BY k, r)
        FROM generate_series(1, 100) AS k, generate_series(1, 100) AS r""",
        [voters],
    )
    assert len(set(weights)) == 10_000
    assert stats.kstest(weights, stats.gamma(voters).cdf).pvalue > 0.001
    for lag in 1, 100:
        assert abs(stats.spearmanr(weights[lag:], weights[:-lag]).statistic) < 0.04


def test_the_bootstrap_agrees_with_the_standard_errors(db):
    spread = value(
        db,
        f"""SELECT stddev(rating) FROM (
            SELECT pref.fit_bradley_terry(a, b, y, pref.resample(n, concat(a, b, y), r)) AS model
            FROM (VALUES {LEAGUE}) AS v (a, b, y, n), generate_series(1, 400) AS r GROUP BY r
        ) AS fits, pref.ratings(model) WHERE item = 'a'""",
    )
    assert spread == pytest.approx(board(db, fit(LEAGUE))["a"].se, rel=0.12)


@pytest.mark.parametrize(
    ("columns", "caption"),
    [
        ("*", "rating, with its 90% interval"),
        ("item, rating, low, high", "rating, with its interval"),
        ("item, 99 * rating AS rating, 99 * low AS low, 99 * high AS high, se", "rating, with its interval"),
    ],
)
def test_the_picture_names_its_level(server, db, tmp_path, columns, caption):
    query = f"SELECT {columns} FROM pref.ratings({fit(LEAGUE)}, 0.9) ORDER BY 2"
    done = pgpref(server, db, "plot", "ratings", query, "-o", tmp_path / "out.svg")
    assert (done.returncode, done.stderr) == (0, "")
    texts = [element.text for element in ElementTree.parse(tmp_path / "out.svg").findall(".//{*}text")]
    assert [text for text in texts if text in ("a", "b", "c")] == ["a", "b", "c"]
    assert caption in texts
    assert ("rank 3" in texts) == (columns == "*")


@pytest.mark.parametrize("fit", ["fit_mallows(ballot, w)", "fit_plackett_luce(ballot, w)"])
def test_a_fit_of_ballots_counts_the_rows_that_it_leaves_out(db, notices, fit):
    db.execute("""
        CREATE TABLE votes (ballot, w) AS VALUES
            (NULL, 1), (pref.ballot('{a,b}', 'last'), NULL), (pref.ballot('{a,b}', 'last'), 2),
            (pref.ballot('{b,a}', 'last'), 1)
    """)
    report = value(db, f"SELECT pref.describe(pref.{fit}) -> 'fit' FROM votes")
    assert (report["voters"], report["rows_with_null"]) == (3, 2)
    assert "left out (2)" in notices[0]


@pytest.mark.parametrize(
    "fit",
    [
        "fit_mallows(NULL)",
        "fit_plackett_luce(NULL)",
        "fit_bradley_terry('a', 'b', NULL::int)",
    ],
)
def test_a_fit_that_leaves_out_every_row_says_so(db, notices, fit):
    assert value(db, f"SELECT pref.{fit} FROM generate_series(1, 3)") is None
    assert "left out (3)" in notices[0]
