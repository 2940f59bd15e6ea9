"""The fitting aggregates stop when they are told to."""

import psycopg
import pytest

from tests.support import value

AB = "pref.ballot('{a,b}', 'last')"


@pytest.mark.parametrize(
    ("call", "ballot", "rows", "size"),
    [
        ("fit_mallows(ballot, 1, 60)", "pref.ballot(ranking, 'last')", 3_000, 12),
        ("fit_mallows(ballot)", "pref.ballot(ranking, 'last')", 30, 4_000),
        ("fit_mallows(ballot)", "pref.ballot(ranking[:100], 'unknown')", 100, 2_000),
        ("fit_mallows(ballot)", "pref.ballot(ranking[:5], 'unknown')", 1_000, 16),
        ("fit_plackett_luce(ballot)", "pref.pairs(array_fill(ranking[1], '{14}'), ranking[2:15])", 200, 30),
        ("fit_plackett_luce(ballot, 1, 20)", "pref.ballot(ranking, 'last')", 3_000, 12),
        (
            "fit_plackett_luce(ballot)",
            "(SELECT pref.ballot_agg(i, n / 50 + 1, 'last') FROM unnest(ranking) WITH ORDINALITY u(i, n))",
            2_000,
            200,
        ),
    ],
)
def test_a_long_fit_can_be_stopped(db, call, ballot, rows, size):
    db.execute(f"""
        CREATE TABLE votes AS SELECT {ballot} AS ballot FROM (
            SELECT ARRAY(SELECT i::text FROM generate_series(1, {size}) i ORDER BY md5(i || ' ' || v))
            FROM generate_series(1, {rows}) v OFFSET 0
        ) AS drawn(ranking)
    """)
    small_fit = f"SELECT pref.items(pref.fit_mallows({AB}))"
    db.execute(small_fit)
    db.execute("SET statement_timeout = 200; SET log_min_messages = fatal; SET pref.max_seconds = 1e6")
    with pytest.raises(psycopg.errors.QueryCanceled):
        db.execute(f"SELECT pref.{call} FROM votes")
    assert value(db, small_fit) == ["a", "b"]
