"""Scores and locations as SQL values: order, equality, JSON and the domains' checks."""

import itertools
import math
import struct
from random import Random

import pytest
from psycopg import errors

from tests.scores.score_cases import any_score, polynomial_score
from tests.server.test_upgrade import new_database, released  # noqa: F401
from tests.support import psql, run, value

RISING = [
    "truncated(pref.student_t(1, 0, 1), '-inf', 0)",
    "normal(-5, 1)",
    "certain(-3)",
    "student_t(1, -1, 9)",  # no mean, so by its median
    "beta(1, 3)",
    "uniform(-10, 12)",
    "maybe(pref.gamma(2, 1), 0.1)",
    "discrete('{0,10}', '{0.7,0.3}')",
    "normal(5, 1)",
]
PLACES = ["point('{-5,0}')", "disc('{-1,-2}', 9)", "box('{-2,0}', '{0,1}')", "round_gaussian('{3,0.1}', 1)"]


@pytest.mark.parametrize(("kind", "rising"), [("score", RISING), ("location", PLACES)])
def test_they_sort_by_their_means(db, kind, rising):
    db.execute(f"SET search_path = ''; CREATE TEMP TABLE t (n int, s pref.{kind} UNIQUE)")
    db.execute("INSERT INTO t VALUES " + ",".join(f"({n}, pref.{s})" for n, s in [*enumerate(rising)][::-1]))
    assert value(db, "SELECT array_agg(n ORDER BY s) FROM t") == list(range(len(rising)))
    same = [f"(a.s {sign} b.s) = (a.n {sign} b.n)" for sign in ("<", "<=", "=", "<>", ">=", ">")]
    same += ["(greatest(a.s, b.s) = a.s) = (a.n >= b.n)", "(ARRAY[a.s] < ARRAY[b.s]) = (a.n < b.n)"]
    assert value(db, f"SELECT bool_and({' AND '.join(same)}) FROM t AS a, t AS b")
    assert value(db, f"SELECT min(s) = pref.{rising[0]} AND max(s) = pref.{rising[-1]} FROM t")
    db.execute("SET enable_seqscan = off")
    lookup = f"SELECT n FROM t WHERE s = pref.{rising[2]}"
    assert "t_s_key" in str(db.execute(f"EXPLAIN {lookup}").fetchall())
    assert value(db, lookup) == 2
    with pytest.raises(errors.UniqueViolation):
        db.execute(f"INSERT INTO t VALUES (0, pref.{rising[1]})")


def test_the_quick_order_is_the_general_one(db):
    sizes = [0.0, 5e-324, 1e-300, 0.1, 1.0, 1 + 2**-52, 2.0, 1e299]
    db.execute(
        """CREATE TABLE t AS SELECT s FROM unnest(%s::float8[]) AS m, unnest(ARRAY[
            pref.certain(m), pref.normal(m, 0), pref.normal(m, 1e-3), pref.normal(m, 1e9), pref.uniform(m, m)
        ]) AS s""",
        [[*sizes, *(-size for size in sizes)]],
    )
    same = "sign(pref._compare_scores(a.s, b.s)) = pref._compare_any_scores(a.s, b.s)"
    assert value(db, f"SELECT count(*) FILTER (WHERE {same}) FROM t AS a, t AS b") == 80**2


@pytest.mark.parametrize("without", ["hashagg", "sort", "nestloop", "hashjoin"])
def test_equal_means_do_not_make_equal_scores(db, without):
    db.execute(f"""CREATE TABLE t (s pref.score) PARTITION BY HASH (s);
        CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO t SELECT pref.normal(0, g % 3) FROM generate_series(1, 12) g; ANALYZE t;
        SET enable_{without} = off""")
    assert db.execute("SELECT count(*) FROM t GROUP BY s").fetchall() == [(4,)] * 3
    assert value(db, "SELECT count(DISTINCT s) FROM t") == 3
    assert value(db, "SELECT count(*) FROM t AS a FULL JOIN t AS b USING (s)") == 48


def test_what_a_dump_of_the_last_release_says_still_runs(db):
    db.execute("""CREATE TABLE t (s pref.score PRIMARY KEY); CREATE INDEX ON t USING btree (s bytea_ops);
        CREATE VIEW v AS SELECT s FROM t WHERE (s)::bytea > (pref.certain(0))::bytea ORDER BY s USING <;
        INSERT INTO t VALUES (pref.certain(2)), (pref.certain(-1))""")
    assert value(db, "SELECT array_agg(pref.mean(s)) FROM v") == [-1, 2]


def test_an_upgraded_exclusion_constraint_holds_and_can_be_restored(released):  # noqa: F811
    server = released[0]
    with new_database(server, "excluded", "VERSION '0.1.0'") as db:
        db.execute("""CREATE TABLE t (n int, s pref.score, EXCLUDE (n WITH =, s WITH =));
            INSERT INTO t SELECT 1, pref.certain(x) FROM generate_series(-9, 9) AS x""")
    with server.connect("excluded") as db, new_database(server, "restored", None) as restored:
        db.execute("ALTER EXTENSION pgpref UPDATE")
        psql(server, restored, input=run(server, db, "pg_dump"))
        for each in (db, restored):
            each.execute("INSERT INTO t VALUES (2, pref.certain(-3))")
            with pytest.raises(errors.ExclusionViolation):
                each.execute("INSERT INTO t VALUES (1, pref.certain(-3))")


def test_json_casts_back_exactly(db):
    db.execute("SET extra_float_digits = -15")
    scores = [make(Random(seed)) for seed in range(40) for make in (any_score, polynomial_score)]
    scores += ["pref.normal(1e300, 5e-324)", "pref.truncated(pref.normal(0, 1), '-inf', 1)"]
    for kind, sql in [("score", s) for s in scores] + [("location", f"pref.{s}") for s in PLACES + RISING]:
        checks = f"""to_jsonb(s) = pref.describe(s) AND s::jsonb = pref.describe(s)
            AND to_jsonb(t) -> 's' = s::jsonb AND to_jsonb(ARRAY[s]) -> 0 = s::jsonb
            AND s::jsonb::pref.{kind} = s AND to_json(s)::pref.{kind} = s"""
        assert value(db, f"SELECT {checks} FROM (SELECT {sql}::pref.{kind} AS s) AS t"), sql
    assert value(db, "SELECT 'null'::jsonb::pref.score") is None


def test_bad_json_names_its_cause(db):
    for text, cause in [
        ("3", 'known "kind"'),
        ('{"kind": ["normal"]}', 'known "kind"'),
        ('{"kind": "normal", "mean": 0}', "keys mean, sd"),
        ('{"kind": "normal", "mean": 0, "sd": 1, "p": 0.5}', "keys mean, sd"),
        ('{"kind": "normal", "mean": true, "sd": 1}', '"mean" must be a number'),
        ('{"kind": "normal", "mean": 1e999, "sd": 1}', "mean must be finite"),
        ('{"kind": "normal", "mean": 0, "sd": -1}', "sd must not be negative"),
        ('{"kind": "discrete", "points": 1, "probabilities": [1]}', "list of numbers"),
        ('{"kind": "piecewise", "breaks": [0, 1, 2], "coefficients": [[1], [1, 2]]}', "same number"),
        ('{"kind": "mixture", "weights": [1], "scores": 1}', "must be a list"),
        ('{"kind": "maybe", "p": 1, "score": null}', 'known "kind"'),
        ('{"kind": "point", "coordinates": [1]}', "not a score"),
        ("[" * 2000 + "]" * 2000, "too deeply|known"),  # newer Pythons can parse this
    ]:
        with pytest.raises(errors.InvalidParameterValue, match=cause):
            value(db, "SELECT %s::jsonb::pref.score", [text])
    with pytest.raises(errors.InvalidParameterValue, match="Cast it to jsonb"):
        value(db, """SELECT '{"kind": "certain", "x": 1}'::pref.score""")


def test_the_quick_check_passes_only_valid_scores(db):
    sizes = [0.0, 5e-324, 1.0, 1.5, 2.0, 8e298, 1.1e300, math.inf, math.nan]
    numbers = [*sizes, *(-size for size in sizes)]
    forms = [form for n in range(3) for form in itertools.product(range(5), *[numbers] * n)]
    packed = [struct.pack(f">{len(form)}d", *form) for form in forms]
    passed = value(
        db, "SELECT array_agg(b) FROM unnest(%s::bytea[]) b WHERE pref._is_plain_score(b)", [packed]
    )
    assert value(db, "SELECT bool_and(pref._check_score(b)) FROM unnest(%s::bytea[]) b", [passed])
    common = [(1, -2), (2, -2, -1), (2, -1, 1), (2, 1, 1.5), (3, -1, 2)]
    assert {struct.pack(f">{len(form)}d", *form) for form in common} <= set(passed)


def test_no_function_returns_a_score_without_its_check(db):
    unchecked = """SELECT proname FROM pg_proc JOIN pg_language AS l ON l.oid = prolang
        WHERE prorettype = ANY ('{pref.score,pref.location,pref.score[],pref.location[]}'::regtype[])
            AND lanname IN ('internal', 'c')"""
    assert db.execute(unchecked).fetchall() == []
    db.execute("CREATE TABLE t (s pref.score, ss pref.score[])")
    for bad in (r"('\x00', NULL)", r"(NULL, ARRAY['\x00'::pref.score_bytes])", "(pref.point('{1}'), NULL)"):
        with pytest.raises(errors.InvalidParameterValue):
            db.execute(f"INSERT INTO t VALUES {bad}")


def test_an_owner_without_usage_can_maintain_an_index_of_scores(db):
    db.execute("""
        CREATE ROLE keeper; REVOKE USAGE ON SCHEMA pref FROM PUBLIC;
        CREATE TABLE t AS SELECT n, score, ARRAY[score] AS scores
        FROM generate_series(1, 20) AS n,
            LATERAL (VALUES (pref.gamma(n, 1)), (pref.normal(n, 1))) AS v (score);
        CREATE UNIQUE INDEX ON t (score); CREATE INDEX ON t (scores); CREATE INDEX by_n ON t (n);
        ALTER TABLE t OWNER TO keeper
    """)
    try:
        for role in ("NONE", "keeper"):
            db.execute(f"SET ROLE {role}")
            for statement in ("ANALYZE t", "VACUUM FULL t", "REINDEX TABLE t", "UPDATE t SET n = -n"):
                db.execute(statement)
        assert db.execute("SELECT sum(n) FROM (SELECT n FROM t ORDER BY score LIMIT 4) AS s").fetchone() == (
            6,
        )
    finally:
        db.execute("RESET ROLE; DROP TABLE t; DROP ROLE keeper")
