"""The tables for the workload's long and refused statements, and how late one stops."""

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
# The first call puts the package on the path.
FORGET_ANSWERS = """SELECT pref.mallows('{a}', 1);
    DO LANGUAGE plpython3u 'from pgpref import caches; caches.clear()'"""


def overrun(db, statement, timeout):
    """How many seconds a statement runs past its timeout; None if it is answered or refused before that."""
    db.execute(FORGET_ANSWERS)
    db.execute(f"SET statement_timeout = {round(timeout * 1000)}")
    start = time.perf_counter()
    with suppress(psycopg.errors.QueryCanceled, psycopg.errors.ProgramLimitExceeded):
        db.execute(statement)
    late = time.perf_counter() - start - timeout
    db.execute("RESET statement_timeout")
    return late if late > 0 else None
