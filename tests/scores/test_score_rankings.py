"""The ranking functions as users call them: sources, groups, errors, limits and learning."""

import csv
import math
from decimal import Decimal
from random import Random

import numpy as np
import psycopg
import pytest
from psycopg import errors
from scipy import integrate, stats

from tests.scores.score_cases import column

THREE = "VALUES ('a', pref.certain(1)), ('b', pref.certain(3)), ('c', pref.certain(2))"
SPREAD = "SELECT g, pref.normal(sin(g) * 3, 1.6 + cos(7 * g) * 1.5) FROM generate_series(0, 39) g"


def rows(db, call, *arguments):
    return db.execute(f"SELECT * FROM pref.{call}", arguments or None).fetchall()


def rounded(found):
    return [tuple(round(x, 12) if isinstance(x, float) else x for x in row) for row in found]


def test_the_best_comes_first(db):
    assert rows(db, "top_k(%s, 2)", THREE) == [("b", 1, None), ("c", 1, None), ("a", 0, None)]
    assert [row[0] for row in rows(db, "top_k(%s, 1, ascending => true)", THREE)] == ["a", "c", "b"]
    assert rounded(rows(db, "prf(%s, '{1,-3}')", THREE)) == [("b", 1, None), ("a", 0, None), ("c", -3, None)]
    assert rounded(rows(db, "rank_distribution(%s, 2)", THREE)) == [("b", 1, 1, None), ("c", 2, 1, None)]
    assert rounded(rows(db, "rank_summary(%s)", THREE))[1] == ("c", 2, 0.5, 0, 2, 2, None)


def test_rank_intervals_are_quantiles(db):
    equal = "SELECT g, pref.normal(0, 1) FROM generate_series(1, 40) g"
    assert {row[4:6] for row in rows(db, "rank_summary(%s)", equal)} == {(1, 39)}
    assert {row[4:6] for row in rows(db, "rank_summary(%s, 0.42)", equal)} == {(12, 29)}


def test_arrays_give_the_same_as_a_query_and_keep_the_type(db):
    scores = "ARRAY[pref.normal(0, 1), NULL, pref.uniform(0, 2)]"
    query = f"SELECT * FROM unnest('{{1.5,7,9}}'::numeric[], {scores})"
    for name, parameter in [
        ("top_k", ", 1"),
        ("prf", ", ARRAY[2, 1]"),
        ("prf_exp", ", 0.5"),
        ("expected_rank", ", ascending => true"),
        ("rank_distribution", ""),
        ("rank_summary", ", samples => 50, seed => 3"),
        ("knn", ", ARRAY[1], 1"),
    ]:
        expected = [(Decimal(row[0]), *row[1:-1]) for row in rows(db, f"{name}(%s{parameter})", query)]
        assert rows(db, f"{name}('[5:7]={{1.5,7,9}}'::numeric[], {scores}{parameter})") == expected


def test_groups_are_ranked_apart(db):
    query = "SELECT g % 2, pref.certain(g), nullif(g / 2, 0) FROM generate_series(0, 5) g;  "
    found = [(key, group) for key, chance, group in rows(db, "top_k(%s, 1)", query) if chance]
    assert found == [("1", "1"), ("1", "2"), ("1", None)]


def test_null_scores_are_skipped_with_one_notice(db):
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    query = "VALUES (1, NULL, 'x'), (2, pref.certain(1), 'x'), (3, NULL, 'y') -- a comment"
    assert rounded(rows(db, "rank_summary(%s)", query)) == [("2", 1, 1, 1, 1, 1, "x")]
    assert notices == ["pgpref skipped 2 rows with a NULL score"]
    assert rows(db, "top_k('SELECT 1, pref.certain(1) WHERE false', 1)") == []
    assert rows(db, "top_k('{}'::int[], '{}', 1)") == []


def test_bad_calls_name_their_cause(db):
    for call, cause in [
        ("top_k('VALUES (1, pref.certain(1)), (1, NULL)', 1)", 'id "1" appears more than once'),
        ("top_k('VALUES (NULL, pref.certain(1))', 1)", "id is NULL"),
        ("top_k('VALUES (1, 2.5)', 1)", "must be a pref.score, not numeric"),
        ("top_k('VALUES (1)', 1)", "two or three columns"),
        ("top_k('VALUES (1, pref.certain(1), 2, 3)', 1)", "two or three columns"),
        ("top_k('VALUES (1, pref.point(ARRAY[1]))', 1)", "not a score"),
        ("top_k(NULL, 1)", "must be a query"),
        ("top_k(ARRAY[1, 2], ARRAY[pref.certain(1)], 1)", "2 ids but 1 scores"),
        ("top_k(ARRAY[[1]], ARRAY[pref.certain(1)], 1)", "one-dimensional"),
        ("top_k(%s, 0)", "k must be at least 1"),
        ("top_k(%s, 1, samples => 0)", "samples must be at least 1"),
        ("top_k(%s, 1, NULL::boolean)", "must not be NULL"),
        ("prf(%s, '{1,NaN}')", "finite numbers"),
        ("prf(%s, '{1,NULL}')", "finite numbers"),
        ("prf_exp(%s, 0)", "alpha must be above 0"),
        ("rank_summary(%s, 95)", "level must be"),
        ("rank_distribution(%s, 0)", "max_rank"),
        ("knn(%s, '{0,0}', 1)", "has 2 coordinates"),
        ("fit_prf(%s, '{a,z}')", '"z" has no score'),
        ("fit_prf_exp(%s, '{a,a}')", "more than once"),
    ]:
        with pytest.raises(errors.InvalidParameterValue, match=f"^pgpref: .*{cause}"):
            rows(db, call, *[THREE] * call.count("%s"))
    with pytest.raises(errors.UndefinedTable):
        rows(db, "top_k('TABLE missing', 1)")


def test_the_source_runs_with_the_callers_rights_and_path(db):
    db.execute("""
        CREATE SCHEMA mine; CREATE TABLE mine.t AS SELECT g, pref.certain(g) FROM generate_series(1, 3) g;
        CREATE TABLE mine.secret AS TABLE mine.t;
        CREATE AGGREGATE mine.array_agg(text) (SFUNC = textcat, STYPE = text);
        ALTER TABLE mine.t ENABLE ROW LEVEL SECURITY; CREATE POLICY low ON mine.t USING (g < 3);
        GRANT USAGE ON SCHEMA mine TO PUBLIC; GRANT SELECT ON mine.t TO PUBLIC;
        SET search_path = mine, pref, pg_catalog; SET ROLE pg_monitor;
        SET default_transaction_read_only = on""")
    assert rows(db, "top_k('TABLE t', 1)") == [("2", 1, None), ("1", 0, None)]
    with pytest.raises(errors.InsufficientPrivilege):
        rows(db, "top_k('TABLE secret', 1)")


def test_a_kept_plan_never_goes_stale(db):
    def ids(source="SELECT id, pref.certain(1) FROM t"):
        [found] = {tuple(row[0] for row in rows(db, "top_k(%s, 1)", source)) for _ in range(4)}
        return found

    db.execute("CREATE SCHEMA early; CREATE SCHEMA earliest; SET search_path = earliest, early, public")
    db.execute("CREATE TABLE public.t AS SELECT 'old' AS id")
    assert ids() == ("old",)
    db.execute("UPDATE t SET id = 'updated'")
    assert ids() == ("updated",)
    db.execute("CREATE TABLE early.t AS SELECT 'shadow' AS id")
    assert ids() == ("shadow",)
    with db.transaction():
        db.execute("CREATE TABLE earliest.t AS SELECT 'uncommitted' AS id")
        assert ids() == ("uncommitted",)
    db.execute("SET search_path = public")
    assert ids() == ("updated",)
    month = "SELECT extract(month FROM date '01/02/2020'), pref.certain(1)"
    for style, expected in [("MDY", "1"), ("DMY", "2")]:
        db.execute(f"SET DateStyle = {style}")
        assert ids(month) == (expected,)
    assert ids() == ("updated",)
    db.execute("SET ROLE pg_monitor")
    with pytest.raises(errors.InsufficientPrivilege):
        ids()


def test_a_kept_plan_follows_other_connections_and_row_security(server, db):
    def ids():
        found = (rows(db, "top_k('SELECT id, pref.certain(1) FROM t', 1)") for _ in range(4))
        return {row[0] for each in found for row in each}

    db.execute("""
        CREATE SCHEMA early; SET search_path = early, public;
        CREATE TABLE public.t (id) AS VALUES ('pg_monitor'), ('secret');
        GRANT SELECT ON t TO PUBLIC; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON t USING (id = current_user)
    """)
    for role, seen in [("NONE", {"pg_monitor", "secret"}), ("pg_monitor", {"pg_monitor"})] * 2:
        db.execute(f"SET ROLE {role}")
        assert ids() == seen
    db.execute("RESET ROLE")
    assert len(ids()) == 2
    with server.connect(db.info.dbname) as other:
        other.execute("CREATE TABLE early.t AS SELECT 'shadow' AS id")
    assert ids() == {"shadow"}


def test_a_seed_fixes_the_sample_in_any_row_order(db):
    def sample(order, seed):
        return sorted(
            rows(db, f"expected_rank(%s, samples => 100, seed => {seed})", f"{SPREAD} ORDER BY {order}")
        )

    assert sample("g", 1) == sample("-g", 1) != sample("g", -1)


def test_sampled_summaries_of_a_long_table(db):
    query = "SELECT g, pref.uniform(g, g + 0.5) FROM generate_series(1, 3000) g"
    found = rows(db, "rank_summary(%s, 0.9, true, 3)", query)
    assert [(int(row[0]), row[4], row[5]) for row in found] == [(g, g, g) for g in range(1, 3001)]


@pytest.mark.parametrize(
    "call",
    [
        "rank_summary('SELECT g, pref.uniform(g / 1e4, 2) FROM generate_series(1, 6000) g')",
        "prf_exp('SELECT g, pref.student_t(0.1, g, 1) FROM generate_series(1, 20000) g', 0.5)",
        "top_k('VALUES (1, pref.beta(1, 2)), (2, pref.certain(0))', 1, samples => 500000000)",
    ],
)
def test_a_timeout_stops_a_ranking(db, call):
    db.execute("SET statement_timeout = 700")
    with pytest.raises(errors.QueryCanceled):
        rows(db, call)
    assert len(rows(db, "top_k(%s, 1)", THREE)) == 3


def test_memory_is_limited(db):
    db.execute("SET pref.max_memory = '20MB'")
    for call in (
        "top_k('SELECT g, pref.certain(g) FROM (SELECT generate_series(1, 2e9) g) s', 1)",
        "rank_summary('SELECT g, pref.normal(g / 1e9, 1) FROM generate_series(1, 20000) g')",
        """top_k($$SELECT g, pref.histogram(ARRAY(SELECT generate_series(0, 200)), array_fill(1, '{200}'))
            FROM generate_series(1, 1000) g$$, 1)""",
    ):
        with pytest.raises(errors.ProgramLimitExceeded, match=r"pref\.max_memory"):
            rows(db, call)


def test_a_hopeless_ranking_is_refused_at_once(db):
    db.execute("SET pref.max_seconds = 1")
    with pytest.raises(errors.ProgramLimitExceeded, match="rows that overlap"):
        rows(db, "top_k('SELECT g, pref.normal(g / 1e9, 1) FROM generate_series(1, 50000) g', 25000)")
    # Rows that may not exist widen the ranks of those behind them, but do not overlap them.
    query = "SELECT g, pref.maybe(pref.certain(g), 0.5) FROM generate_series(1, 10000) g"
    assert rows(db, "rank_summary(%s)", query)[-1][1] == pytest.approx(1 + 9999 / 2)


def chance_nearer(db, location, radius, point):
    """The chance that a location is within `radius` of the point."""
    query = f"VALUES (0, pref.{location}), (1, pref.point(ARRAY[{point[0] + radius}, {point[1]}]))"
    return column(db, "probability", "knn(%s, %s, 1)", query, list(point))[0]


def box_within(radius, x, y, width, height):
    def overlap(t):
        half = math.sqrt(max(radius**2 - t**2, 0))
        return max(min(half, y + height) - max(-half, y), 0)

    kinks = [sign * math.sqrt(max(radius**2 - t**2, 0)) for t in (0, y, y + height) for sign in (-1, 1)]
    return integrate.quad(overlap, x, x + width, epsabs=1e-11, points=kinks)[0] / (width * height)


def disc_within(radius, apart, size):
    def lens_part(r, other):
        angle = math.acos(np.clip((apart**2 + r**2 - other**2) / (2 * r * apart + 1e-99), -1, 1))
        return r**2 * (angle - math.sin(2 * angle) / 2)

    return (lens_part(radius, size) + lens_part(size, radius)) / (math.pi * size**2)


def test_distances_in_the_plane(db):
    for seed in range(40):
        random = Random(seed)
        x, y = (random.choice([0.0, random.uniform(-2, 2)]) for _ in range(2))
        w, h, point = random.uniform(0.1, 3), random.uniform(0.1, 3), (1.0, -2.0)
        corner, radius = f"ARRAY[{x + 1}, {y - 2}]", abs(math.hypot(x, y) + random.uniform(-0.7, 1) * w)
        expected = {
            f"box({corner}, ARRAY[{x + 1 + w}, {y - 2 + h}])": box_within(radius, x, y, w, h),
            f"disc({corner}, {w})": disc_within(radius, math.hypot(x, y), w),
            f"round_gaussian({corner}, {w})": stats.ncx2.cdf(
                (radius / w) ** 2, 2, (math.hypot(x, y) / w) ** 2
            ),
        }
        for location, chance in expected.items():
            assert chance_nearer(db, location, radius, point) == pytest.approx(chance, abs=1e-8), location


@pytest.mark.parametrize(
    ("location", "radius", "chance"),
    [
        ("box('{3,-4}', '{3,12}')", 5, 0.5),
        ("box('{3,4}', '{3,4}')", 5, 0.5),
        ("box('{1e6,0}', '{1000000.0009765625,0.001}')", 1e6 + 2**-12, 0.25),
        ("box('{3,0}', '{3.00000000001,8}')", 5, 0.5),
        ("disc('{0,1e6}', 1e-3)", 1e6, 0.5),
        ("disc('{1,0}', 1)", 2**0.5, (math.pi - 1) / math.pi),
        ("round_gaussian('{1e6,0}', 0.125)", 1e6 + 0.125, stats.norm.cdf(1 - 0.125 / 2e6)),
    ],
)
def test_thin_and_far_shapes(db, location, radius, chance):
    assert chance_nearer(db, location, radius, (0.0, 0.0)) == pytest.approx(chance, abs=2e-9)


def test_nearest_on_a_line_and_by_sampling(db):
    line = "VALUES (0, pref.normal(1, 2)), (1, pref.certain(-1)), (2, pref.maybe(pref.gamma(0.5, 1), 0))"
    within = stats.norm.cdf(2, 1, 2) - stats.norm.cdf(-1, 1, 2)
    assert column(db, "probability", "knn(%s, '{0.5}', 1)", line) == pytest.approx([within, 1 - within, 0])
    plane = """SELECT g, CASE g % 3 WHEN 0 THEN pref.box(c, ARRAY[c[1] + 2, c[2] + 1])
            WHEN 1 THEN pref.disc(c, 1) ELSE pref.round_gaussian(c, 0.5) END
        FROM generate_series(1, 12) g, LATERAL (SELECT ARRAY[sin(g), cos(3 * g)]) v(c)"""
    sampled = column(db, "probability", "knn(%s, '{0,0}', 3, samples => 10000)", plane)
    assert column(db, "probability", "knn(%s, '{0,0}', 3)", plane) == pytest.approx(sampled, abs=0.02)


def order(db, call, *arguments):
    return [row[0] for row in rows(db, call, SPREAD, *arguments)]


def test_weights_are_learnt_from_an_order(db):
    truth = order(db, "prf(%s, %s)", [1 / math.log(rank + 2) for rank in range(30)])
    [(weights, distance)] = rows(db, "fit_prf(%s, %s)", SPREAD, truth)
    assert (distance, weights[0], sorted(weights, reverse=True)) == (0, pytest.approx(1), weights)
    assert order(db, "prf(%s, %s)", weights) == truth != order(db, "expected_rank(%s)")
    assert rows(db, "fit_prf(%s, '{a,c,b}')", THREE)[0][1] >= 0.5


def test_alpha_is_learnt_from_an_order(db):
    truth = order(db, "prf_exp(%s, 0.83)")
    assert rows(db, "fit_prf_exp(%s, %s)", SPREAD, truth) == [(pytest.approx(0.83, abs=0.01), 0)]


def test_prf_exp_terms_approximate_a_prf_within_the_reported_error(db):
    weights = [1 / math.log2(rank + 1) for rank in range(1, 41)]
    terms = rows(db, "approximate_prf(%s, 4, max_rank => 40)", weights)
    total = sum(c * column(db, "value", "prf_exp(%s, %s)", SPREAD, alpha) for alpha, c, _ in terms)
    assert np.abs(total - column(db, "value", "prf(%s, %s)", SPREAD, weights)).max() <= terms[0][2] < 2e-3
    exact = [2 * 0.9**rank - 0.5**rank for rank in range(1, 30)]
    assert np.array(rows(db, "approximate_prf(%s, 2, 29)", exact)) == pytest.approx(
        np.array([[0.9, 2, 0], [0.5, -1, 0]]), abs=1e-6
    )


@pytest.mark.parametrize(
    ("weights", "terms", "at_most"),
    [
        ([25.0, 18, 15, 12, 10, 8, 6, 4, 2, 1], 8, 1),
        ([1.0], 3, 1e-4),
        ([1.0] * 10, 10, 0.4),
        ([1 / math.log2(rank + 1) for rank in range(1, 1001)], 8, 0.07),
    ],
)
def test_the_error_of_an_approximation_holds_past_the_array(db, weights, terms, at_most):
    found = rows(db, "approximate_prf(%s, %s)", list(map(float, weights)), terms)
    ranks = np.concatenate([np.arange(1, 200_000), 10 ** np.arange(6, 10)])
    misses = sum(c * alpha**ranks for alpha, c, _ in found) - np.pad(weights, (0, len(ranks) - len(weights)))
    assert np.abs(misses).max() <= found[0][2] < at_most


def test_an_error_about_a_row_names_its_id(db):
    for call, bad in [
        ("top_k(%s, 1)", "point('{1}')"),
        ("top_k(%s, 1, samples => 10)", "student_t(0.01, 0, 1)"),
        ("knn(%s, '{0}', 1)", "point('{1,2}')"),
        ("fit_prf_exp(%s, '{a,z}')", "point('{1}')"),
        ("expected_loss(%s)", "maybe(pref.certain(1), 0.5)"),
        ("expected_loss(%s)", "student_t(1, 0, 1)"),
    ]:
        source = f"VALUES ('z', pref.certain(0), 7), ('b', pref.{bad}, 7), ('a', pref.certain(0), 7)"
        with pytest.raises(psycopg.Error, match='id "b", in group "7"'):
            rows(db, call, source)


@pytest.mark.parametrize(
    ("file", "score", "options", "best", "count"),
    [
        ("pisa2018.csv", "normal(c3::float8, c4::float8)", "", "Estonia", 37),
        (
            "TravelTime2011.1dec.csv",
            "normal(c2::float8, c3::float8 / 1.645)",
            ", ascending => true",
            "South Dakota",
            51,
        ),
        (
            "arena_hard_leaderboard_20240731.csv",
            "from_interval(c1::float8, c2::float8, c3::float8, 0.95)",
            "",
            "gpt-4-turbo-2024-04-09",
            60,
        ),
    ],
)
def test_public_tables_rank_from_copy(db, shared, file, score, options, best, count):
    text = (shared / "data" / "scores" / file).read_text(encoding="utf-8")
    header = next(csv.reader([text.splitlines()[0]]))
    db.execute(f"CREATE TABLE t ({', '.join(f'c{i} text' for i in range(len(header)))})")
    with psycopg.ClientCursor(db).copy("COPY t FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(text)
    found = rows(db, f"rank_summary(%s{options})", f"SELECT c{int(header[0] == 'Rank')}, pref.{score} FROM t")
    assert (found[0][0], len(found)) == (best, count)
    assert sum(row[1] for row in found) == pytest.approx(count * (count + 1) / 2)


@pytest.mark.parametrize("point", [[0.0, 0.0], [2.0, 0.5], [30.0, -7.0]])
def test_the_farthest_are_those_that_are_not_nearest(db, point):
    places = """VALUES ('van', pref.disc('{2,1}', 1.5)), ('bike', pref.round_gaussian('{0,2}', 0.5)),
        ('depot', pref.point('{-2,-1}')), ('truck', pref.box('{1,-3}', '{4,0}'))"""
    ask = "SELECT id, probability FROM pref.knn(%s, %s, %s, ascending => %s)"
    for k in (1, 2, 3):
        others = {name: 1 - p for name, p in db.execute(ask, [places, point, 4 - k, False])}
        assert dict(db.execute(ask, [places, point, k, True]).fetchall()) == pytest.approx(others, abs=1e-8)


def test_a_third_column_that_parts_all_rows_draws_a_notice(db, notices):
    source = "SELECT n, pref.normal(n, 1), {} FROM generate_series(1, 4) AS n"
    db.execute("SELECT * FROM pref.top_k(%s, 1)", [source.format("n / 2")])
    assert not notices
    db.execute("SELECT * FROM pref.top_k(%s, 1)", [source.format("n / 10.0")])
    assert "alone in its group" in notices[0]


def test_a_model_sent_as_text_is_not_run_as_a_query(db):
    (model,) = db.execute("SELECT pref.mallows('{a,b}', 0.5)::text").fetchone()
    with pytest.raises(psycopg.errors.SyntaxError, match=r"is a pref\.model"):
        db.execute("SELECT * FROM pref.top_k(%s::text, 1)", [model])


def test_a_tolerance_samples_only_what_cannot_be_exact(db):
    db.execute(
        "CREATE TABLE crowd AS SELECT id, pref.normal(id / 1e4, 1) FROM generate_series(1, 4000) AS id"
    )
    ask = "SELECT probability FROM pref.top_k('TABLE crowd', 2000{}) ORDER BY id"
    exact = [p for (p,) in db.execute(ask.format(""))]
    assert [p for (p,) in db.execute(ask.format(", tolerance => 0.2"))] == exact
    db.execute("SET pref.max_seconds = 0.017")
    with pytest.raises(psycopg.errors.ProgramLimitExceeded):
        db.execute(ask.format(""))
    sampled = [p for (p,) in db.execute(ask.format(", tolerance => 0.2"))]
    assert sampled != exact
    assert np.mean(np.abs(np.subtract(sampled, exact)) > 0.2) < 0.005
