"""fit_ratings, and the readers that need what only it stores, through SQL."""

import json
from datetime import date

import numpy as np
import psycopg
import pytest
from scipy import integrate, special, stats

from tests.support import value

GAMES = """
    CREATE TABLE games AS
    SELECT n % 5 AS a, (n + 1 + n / 5 % 4) % 5 AS b,
           (sign(round(sin(n * n) + (n % 5) / 6.0)) + 1) / 2 AS outcome, 1 + n % 7 AS weight,
           n % 23 AS cluster, date '2020-01-01' + n AS at, n % 3 = 0 AS home, n % 2 AS grp
    FROM generate_series(1, 600) AS n;
    CREATE TABLE entries AS
    SELECT n AS contest, item, 1 + abs(hashtext(item || n)) % 3 + (item > 'b')::int AS rank, n / 3 AS cluster
    FROM generate_series(1, 300) AS n, unnest('{a,b,c,d}'::text[]) AS item WHERE hashtext(n || item) % 4 <> 0
"""


@pytest.fixture
def db(db):
    db.execute(GAMES)
    return db


def fit(source, options=""):
    return f"(SELECT model FROM pref.fit_ratings($source${source}$source${options}))"


def board(db, model):
    return np.array(db.execute(f"SELECT rating, se FROM pref.ratings({model}) ORDER BY item").fetchall())


def test_the_aggregates_are_short_forms(db):
    of_ballots = """SELECT pref.fit_plackett_luce(ballot)
        FROM (SELECT pref.ballot_agg(item, {}) AS ballot FROM entries GROUP BY contest) AS ballots"""
    pairs = [
        ("SELECT outcome, b, a FROM games", "SELECT pref.fit_bradley_terry(a, b, outcome) FROM games"),
        (
            "SELECT pref.ballot_agg(item, rank, 'last') FROM entries GROUP BY contest",
            of_ballots.format("rank, 'last'"),
        ),
        (
            "SELECT contest, item, nullif(rank, 4) AS rank FROM entries",
            of_ballots.format("nullif(rank, 4), 'unknown'"),
        ),
    ]
    for source, aggregate in pairs:
        assert board(db, fit(source)) == pytest.approx(board(db, f"({aggregate})"), abs=1e-6)


def test_spellings_of_the_same_games_give_the_same_board(db):
    plain = board(db, fit("SELECT a, b, outcome FROM games"))
    for source in [
        "SELECT ARRAY[a] AS a, b::text, outcome, 40 AS weight FROM games",
        "SELECT a::numeric, b::numeric, outcome, count(*) AS games FROM games GROUP BY 1, 2, 3",
        """SELECT a, b, count(*) FILTER (WHERE outcome = 1) AS wins,
            count(*) FILTER (WHERE outcome = 0) AS losses,
            count(*) FILTER (WHERE outcome = 0.5) AS draws FROM games GROUP BY a, b""",
    ]:
        assert board(db, fit(source)) == pytest.approx(plain, abs=1e-6)


def test_every_option_works_with_the_others_and_row_order_leaves_no_trace(db):
    source = """SELECT ARRAY[a, 5 + cluster % 2] AS a, ARRAY[b, 6 - cluster % 2] AS b, outcome, weight, at,
        home, grp, md5(cluster::text) AS cluster FROM games"""
    call = "SELECT * FROM pref.fit_ratings(%s, '{home}')"
    fits = db.execute(call, [source]).fetchall()
    assert [grp for _, grp in fits] == ["0", "1"]
    assert db.execute(call, [source + " ORDER BY random()"]).fetchall() == fits
    assert value(db, call.replace("*", "model"), [source + " WHERE grp = 1"]) == fits[1][0]
    report = json.loads(fits[0][0])["fit"]
    assert (report["games"], report["clusters"], report["covariance"]) == (300, 23, "full")


def test_a_mixture_depends_only_on_the_ratios_of_weights(db):
    source = "SELECT *, {} * (1 + cluster % 3) AS weight FROM entries"
    sql = "SELECT array_agg(weight ORDER BY segment) FROM pref.segments({})"
    small, large = (
        value(db, sql.format(fit(source.format(scale), ", components => 2"))) for scale in (0.001, 900)
    )
    assert small == pytest.approx(large, abs=1e-6)


def test_rows_with_a_null_are_counted(db, notices):
    model = fit("SELECT a, nullif(b, 1) AS b, outcome, nullif(weight, 7) AS weight FROM games")
    left_out = value(db, "SELECT count(*) FROM games WHERE b = 1 OR weight = 7")
    assert value(db, f"SELECT pref.describe({model}) -> 'fit' -> 'games'") == 600 - left_out
    assert f"left out ({left_out})" in notices[0]
    assert value(db, f"SELECT {fit('SELECT a, b, outcome FROM games WHERE false')}") is None


def test_too_few_clusters_get_a_message_and_a_wide_interval(db, notices):
    few = board(db, fit("SELECT a, b, outcome, cluster % 2 AS cluster FROM games", ", prior_sd => 2"))
    assert "too few clusters" in notices[0]
    assert (few[:, 1] > 4 * board(db, fit("SELECT a, b, outcome FROM games"))[:, 1]).all()


def test_history_gives_back_the_dates_in_any_time_zone(db, notices):
    db.execute("SET TimeZone = 'America/Los_Angeles'")
    source = "SELECT a, b, outcome, at FROM games UNION ALL VALUES (9, 1, 1, date '2010-05-05')"
    first, last = db.execute(
        f"SELECT min(at)::date, max(at)::date FROM pref.history({fit(source)})"
    ).fetchone()
    assert (first, last) == (date(2010, 5, 5), value(db, "SELECT max(at) FROM games"))
    assert 'no result for years ("9")' in notices[0]


def test_a_retired_champion_keeps_its_rating_but_takes_no_rank(db, notices):
    champion = "SELECT 9, 1, 1, date '2000-05-05' FROM generate_series(1, 200)"
    model = fit(f"SELECT a, b, outcome, at FROM games UNION ALL {champion}", ", drift => 0.1")
    for each in model, f"pref.among({model}, '{{1,2,9}}')":
        *active, last = db.execute(f"SELECT item, rating, p_first, rank_low FROM pref.ratings({each})")
        assert (last[0], *last[2:]) == ("9", 0, len(active) + 1)
        assert last[1] > active[0][1]
        assert value(db, f"SELECT rank_low FROM pref.rank_sets({each}) WHERE item = '9'") == len(active) + 1
        strongest = dict(db.execute(f"SELECT * FROM pref.top_k(pref.strengths({each}), 1, 0.01)").fetchall())
        assert strongest == {item: pytest.approx(first, abs=0.02) for item, _, first, _ in active}
        assert 'left out ("9")' in notices[-1]
    assert value(db, f"SELECT pref.items(pref.strengths(pref.among({model}, '{{9}}')))") == ["9"]


@pytest.mark.parametrize(("other", "count"), [(0.62, 1), (1, 0)])
def test_an_outcome_of_a_half_among_averages_is_pointed_out(db, notices, other, count):
    rows = f"SELECT 1 AS a, 2 AS b, unnest(ARRAY[0.5, {other}]) AS outcome, 100 AS games"
    db.execute(f"SELECT {fit(rows)}")
    assert sum("exactly 0.5 is a draw" in notice for notice in notices) == count


def test_a_forecast_averages_over_the_doubt_of_the_ratings(db):
    model = fit("SELECT 'a' AS a, 'b' AS b, 5 AS wins, 1 AS losses")
    lead, se = db.execute(
        f"SELECT rating, se FROM pref.ratings({model}, reference => '{{b}}') LIMIT 1"
    ).fetchone()
    expected, _ = integrate.quad(lambda z: stats.norm.pdf(z) * special.expit(lead + se * z), -9, 9)
    found = db.execute(f"SELECT * FROM pref.forecast({model}, 'a', 'b')").fetchone()
    assert found == pytest.approx((expected, 0, 1 - expected), abs=1e-7)


def test_a_misspelt_feature_is_told_where_features_are_listed(db):
    model = fit("SELECT a, b, outcome, home FROM games", ", '{home}'")
    with pytest.raises(psycopg.DataError, match=r'mean "home"\? pref.coefficients'):
        db.execute(f"""SELECT pref.forecast({model}, '1', '2', '{{"hom": 1}}')""")


@pytest.mark.parametrize("home", [300, 1e50])
def test_a_forecast_is_right_where_the_doubt_is_vast(db, home):
    model = fit("SELECT a, b, outcome, home FROM games", ", '{home}'")
    effect, se = db.execute(f"SELECT coefficient, se FROM pref.coefficients({model})").fetchone()
    expected, _ = integrate.quad(
        lambda luck: stats.logistic.pdf(luck) * stats.norm.sf(luck, home * effect, home * se), -40, 40
    )
    found = value(
        db, f"""SELECT win + draw / 2 FROM pref.forecast({model}, '1', '1', '{{"home": {home}}}')"""
    )
    assert found == pytest.approx(expected, abs=2e-5)


def test_a_feature_may_have_the_name_of_an_inner_column(db):
    source = "SELECT contest, item, rank, sin(contest * ascii(item)) AS {} FROM entries"
    plain, *others = (
        board(db, fit(source.format(name), f", '{{{name}}}'")) for name in ("x", "is_unranked", "repeats")
    )
    assert all((other == plain).all() for other in others)


def test_replicates_have_the_errors_of_the_fit(db):
    model = fit("SELECT a, b, outcome, home, weight, cluster FROM games", ", '{home}'")
    db.execute(f"CREATE TABLE worlds AS SELECT * FROM pref.replicates({model}, 2000, 5)")
    spreads = (
        "SELECT avg(rating), stddev(rating) FROM worlds, pref.ratings(model) GROUP BY item ORDER BY item"
    )
    assert np.array(db.execute(spreads).fetchall()) == pytest.approx(board(db, model), abs=0.01)
    se = value(db, f"SELECT se FROM pref.coefficients({model}) WHERE name = 'home'")
    assert value(db, "SELECT stddev(coefficient) FROM worlds, pref.coefficients(model)") == pytest.approx(
        se, rel=0.06
    )
    forecast = """pref.forecast({}, '4', '0', '{{"home": true}}')"""
    means = db.execute(
        f"SELECT avg(win), avg(draw), stddev(draw) FROM worlds, {forecast.format('model')}"
    ).fetchone()
    assert means[:2] == pytest.approx(
        db.execute(f"SELECT win, draw FROM {forecast.format(model)}").fetchone(), abs=0.004
    )
    assert means[2] > 0.015
    first = f"SELECT model FROM pref.replicates({model}, 3, 5) WHERE replicate = 3"
    assert value(db, first) == value(db, "SELECT model FROM worlds WHERE replicate = 3")


def test_groups_that_were_fitted_apart_have_independent_replicates(db):
    db.execute("""CREATE TABLE chances AS
        SELECT grp, replicate, pref.prob(r.model, pref.above('1', '2')) AS chance
        FROM pref.fit_ratings('SELECT a, b, outcome, grp FROM games'), pref.replicates(model, 500) AS r""")
    pairs = "chances AS x JOIN chances AS y ON x.replicate = y.replicate AND x.grp < y.grp"
    assert abs(value(db, f"SELECT corr(x.chance, y.chance) FROM {pairs}")) < 0.15


def test_segments_keep_their_identity_in_replicates_and_after_evidence(db):
    db.execute("""
        CREATE TABLE votes AS SELECT pref.ballot(ranking, 'last') AS ballot
        FROM (VALUES ('{9,3,1,1}'::float8[], 305), ('{1,1,3,9}', 300)) AS camps (worths, size),
             pref.sample(pref.plackett_luce('{100%,"q\\"",c,d}', worths), size, size) AS ranking;
        CREATE TABLE fits AS SELECT model FROM pref.fit_ratings('TABLE votes', components => 2)
    """)
    leaders = """
        SELECT DISTINCT segment, (SELECT item FROM pref.ratings(s.model) ORDER BY rating DESC LIMIT 1)
        FROM fits, {}, pref.segments(r.model) AS s ORDER BY 1"""
    of_fit = db.execute(leaders.format("LATERAL (SELECT model) AS r")).fetchall()
    assert db.execute(leaders.format("pref.replicates(model, 50) AS r")).fetchall() == of_fit
    clicked = f"pref.given(model, pref.ballot(ARRAY[$${of_fit[1][1]}$$], 'last'))"
    rows = db.execute(
        f"SELECT weight, component FROM fits, pref.segments({clicked}) ORDER BY segment"
    ).fetchall()
    joint = value(
        db,
        f"""SELECT array_agg(weight * probability ORDER BY segment) FROM fits, pref.segments(model) AS s,
            pref.top_k(s.model, 1) WHERE item = $${of_fit[1][1]}$$""",
    )
    assert rows == [(pytest.approx(joint[1] / sum(joint)), 2), (pytest.approx(joint[0] / sum(joint)), 1)]


GAME = "SELECT 'x' AS a, 'y' AS b, 1 AS outcome"
ENTRIES = "SELECT * FROM (VALUES {}) AS v (contest, item, rank, weight)"
MISTAKES = [
    (fit("SELECT 1 AS a, 2 AS b, 1.5 AS outcome"), "outcome must be from 0 to 1, not 1.5"),
    (fit("SELECT 1 AS a, 2 AS b, 'NaN'::float8 AS outcome"), "outcome must .* not NaN"),
    (fit("SELECT 1 AS a, 2 AS b, 1 AS wins, -1 AS losses"), "losses must be"),
    (fit("SELECT 1 AS a, 2 AS b, 1 AS wins"), "must be a game"),
    (fit("SELECT '{}'::int[] AS a, 2 AS b, 1 AS outcome"), "team in the column a is empty"),
    (fit("SELECT ARRAY[1, NULL] AS a, 2 AS b, 1 AS outcome"), "without NULL"),
    (fit("SELECT ARRAY[1, 1] AS a, 2 AS b, 1 AS outcome"), 'holds "1" more than once'),
    (fit("SELECT '' AS a, 2 AS b, 1 AS outcome"), "must not be empty"),
    (fit(f"{GAME}, -2 AS weight"), "weight must be"),
    (fit(f"{GAME}, 2 AS judge"), '"judge" is unknown'),
    (fit(f"{GAME}, 2020 AS at"), "must be a date"),
    (fit(f"{GAME}, date 'infinity' AS at"), "finite date"),
    (fit(f"{GAME}, 'NaN'::float8 AS z", ", '{z}'"), 'feature "z" must be'),
    (fit(GAME, ", '{z}'"), 'no column for the feature "z"'),
    (fit(GAME, ", '{weight}'"), "another meaning"),
    (fit(GAME, ", prior_sd => 0"), "prior_sd must be"),
    (fit(GAME, ", drift => 1"), "drift needs"),
    (fit(GAME, ", components => 2"), "cannot tell components apart"),
    (fit("SELECT a, b, outcome, at, cluster FROM games", ", components => 2"), "over time"),
    (fit("SELECT pref.ballot('{a}', 'last'), 1 AS z", ", '{z}'"), "a ballot has no features"),
    (fit(ENTRIES.format("(1, 'a', 1, 1), (1, 'a', 2, 1)")), 'holds "a" more than once'),
    (fit(ENTRIES.format("(1, 'a', 1, 1), (1, 'a', 1, 1)")), 'holds "a" more than once'),
    (fit(ENTRIES.format("(1, 'a', 0, 1), (1, 'b', 1, 1)")), 'rank of "a" must be above 0'),
    (fit(ENTRIES.format("(1, 'a', 1, 1), (1, 'b', 2, 2)")), "the same weight"),
    (f"pref.forecast({fit(GAME)}, 'x', 'z')", 'does not rank "z"'),
    (f"pref.forecast({fit(GAME)}, '{{}}'::text[], ARRAY['x'])", "a team"),
    (f"""pref.forecast({fit(GAME)}, 'x', 'y', '{{"home": 1}}')""", 'no feature "home"'),
    (f"pref.history({fit(GAME)})", "not fitted over time"),
    (f"pref.replicates({fit(GAME)}, 0)", "at least 1"),
    ("pref.replicates(pref.fit_mallows(pref.ballot('{a,b}', 'last')), 5)", "pref.resample"),
    ("pref.rank_sets(pref.mallows('{a,b}', 0.5))", "need estimates with errors"),
]


def test_mistakes(db):
    for call, message in MISTAKES:
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
            db.execute(f"SELECT {call}")
