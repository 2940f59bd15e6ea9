"""Statements that keep each engine busy for a long time, for the tests and the benchmark of stopping."""

import time
from contextlib import suppress

import psycopg

SETUP = """
    CREATE FUNCTION names(n int) RETURNS text[] IMMUTABLE PARALLEL SAFE
        RETURN ARRAY(SELECT i::text FROM generate_series(1, n) AS i);
    CREATE FUNCTION mallows(n int) RETURNS pref.model IMMUTABLE PARALLEL SAFE
        RETURN pref.mallows(names(n), 0.99);
    -- Labels l0, l1 and so on, which share out n items in turn.
    CREATE FUNCTION labels(n int, count int) RETURNS jsonb IMMUTABLE PARALLEL SAFE RETURN (
        SELECT jsonb_object_agg('l' || label, members)
        FROM (SELECT i % count AS label, jsonb_agg(i::text) AS members
              FROM generate_series(1, n) AS i GROUP BY 1) AS t
    );
    CREATE TABLE sessions AS SELECT id, pref.mallows(names(700), 0.99 - id / 1e4) AS model
        FROM generate_series(1, 60) AS id;
    CREATE TABLE small AS SELECT id, pref.mallows(names(30), 0.9) AS model FROM generate_series(1, 20) AS id;
    CREATE TABLE items AS SELECT i::text AS item, i % 3 AS kind FROM generate_series(1, 700) AS i;
    CREATE TABLE ballots AS
        SELECT pref.ballot(ranking[:25], 'unknown') AS partial, pref.ballot(ranking, 'last') AS complete
        FROM pref.sample(pref.mallows(names(400), 0.999), 300, 1) AS ranking;
    CREATE TABLE scores AS
        SELECT id, pref.normal(sin(id), 1 + id % 7) AS score, pref.uniform(sin(id), 2 + cos(id)) AS flat
        FROM generate_series(1, 100000) AS id;
    ALTER TABLE sessions SET (parallel_workers = 2);
    ANALYZE sessions;  -- or autovacuum would change the plans part of the way through
"""
PAIRS = " or ".join(f"l{n} > l{n + 1}" for n in range(0, 60, 2))

STATEMENTS = {
    "templates": "SELECT pref.prob(model, 'l0 > l1 > l2', labels(700, 3)) FROM sessions",
    "subsets": """SELECT pref.prob(
        pref.plackett_luce(names(24), names(24)::float8[]), 'l0 > l1 > l2', labels(24, 3))""",
    "automaton": f"SELECT pref.prob(mallows(120), '{PAIRS}', labels(120, 60))",
    "top matchings": "SELECT count(*) FROM pref.top_matchings(mallows(90), 'l0 > l1 > l2', labels(90, 3))",
    "joint positions": """SELECT count(*) FROM pref.joint_positions(
        mallows(150), '{first(l0),last(l1),first(l2)}', labels(150, 3))""",
    "positions": "SELECT count(*) FROM pref.positions(mallows(2000))",
    "pairwise": """SELECT count(*) FROM pref.pairwise(
        pref.generalized_mallows(names(1000), array_fill(0.9, '{1000}')))""",
    "sample": "SELECT count(*) FROM pref.sample(mallows(1000), 100000, 1)",
    "parsing": """SELECT pref.prob(mallows(2), repeat('size > 1 or ', 8000) || n || ' = 0')
        FROM generate_series(1, 10000) AS n""",
    "query": """SELECT pref.confidence($$Q() :- sessions(s; a; b), sessions(s; b; c),
        items(a, 0), items(b, 1), items(c, 2)$$)""",
    "query across sessions": """SELECT pref.confidence($$Q() :- small(1; a; b), small(2; b; a), items(a, 0)$$,
        tolerance => 0.01)""",
    "count distribution": """SELECT pref.count_distribution(0.5 + n / 1e6, 500)
        FROM generate_series(1, 20000) AS n""",
    "fit, complete": "SELECT pref.fit_mallows(complete, 1, 8) FROM ballots",
    "fit, partial": "SELECT pref.fit_mallows(partial) FROM ballots",
    "fit, Plackett-Luce": "SELECT pref.fit_plackett_luce(complete) FROM ballots, generate_series(1, 100)",
    "sweep": "SELECT count(*) FROM pref.rank_summary('SELECT id, score FROM scores LIMIT 20000')",
    "sweep, uniform": "SELECT count(*) FROM pref.top_k('SELECT id, flat FROM scores LIMIT 20000', 5000)",
    "expected rank": """SELECT count(*) FROM pref.expected_rank(
        'SELECT id * 10 + n, score FROM scores, generate_series(0, 9) AS n')""",
    "Monte Carlo": """SELECT count(*) FROM pref.top_k(
        'SELECT id, score FROM scores LIMIT 2000', 10, samples => 1000000)""",
}


def overrun(db, statement, timeout):
    """How many seconds a statement runs past its timeout; None if it is answered or refused before that."""
    db.execute(f"SET statement_timeout = {round(timeout * 1000)}")
    start = time.perf_counter()
    with suppress(psycopg.errors.QueryCanceled, psycopg.errors.ProgramLimitExceeded):
        db.execute(statement)
    late = time.perf_counter() - start - timeout
    db.execute("RESET statement_timeout")
    return late if late > 0 else None
