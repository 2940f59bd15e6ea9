"""bootstrap_bradley_terry against one fit for each replicate of resample."""

import json

import psycopg
import pytest

from tests.support import value


@pytest.fixture
def games(db):
    """With shared keys, repeated games, NULLs, self-play, an item that never lost and one without a game."""
    db.execute("""
        CREATE TABLE games AS
        SELECT (n % 5)::text AS a, (n / 5 % 4)::text AS b, n % 7 % 3 / 2.0 AS y,
               CASE WHEN n > 200 THEN n % 4 * 1.5 ELSE 1 END AS count,
               'é' || nullif(CASE WHEN n > 200 THEN n ELSE n % 40 END, 9) AS key, ARRAY[1, n % 3, 2] AS x
        FROM generate_series(1, 400) AS n
        UNION ALL VALUES ('new', '1', 1, 1, 'k', '{1,0,2}'::int[]), ('idle', '1', 1, 0, 'k', '{1,0,2}')
    """)


@pytest.mark.parametrize("features", ["", ", x"])
def test_each_replicate_is_the_fit_with_the_weights_of_resample(db, games, features):
    together = db.execute(
        f"SELECT unnest(pref.bootstrap_bradley_terry(a, b, y, count, key, 5{features})) FROM games"
    ).fetchall()
    apart = db.execute(f"""
        SELECT pref.fit_bradley_terry(a, b, y, pref.resample(count, key, r){features})
        FROM games, generate_series(1, 5) AS r GROUP BY r ORDER BY r
    """).fetchall()
    for models in zip(together, apart, strict=True):
        ours, theirs = (json.loads(text) for (text,) in models)
        assert ours["items"] == theirs["items"]
        assert ours["worths"] == pytest.approx(theirs["worths"], rel=1e-8)
        assert ours["fit"]["rows_with_null"] == theirs["fit"]["rows_with_null"] == 5
        first, second = ([c["coefficient"] for c in m["fit"].get("coefficients", [])] for m in (ours, theirs))
        assert first == pytest.approx(second, abs=1e-8)


def test_the_order_of_rows_leaves_no_trace(db, games):
    query = "SELECT pref.bootstrap_bradley_terry(a, b, y, count, key, 3 ORDER BY {})::text FROM games"
    assert value(db, query.format("key")) == value(db, query.format("b DESC, y"))


def test_replicates_give_ratings_without_a_notice(db, games):
    db.execute("CREATE TABLE t AS SELECT pref.bootstrap_bradley_terry(a, b, y, count, key, 3) FROM games")
    heard = []
    db.add_notice_handler(heard.append)
    counts = db.execute(
        "SELECT count(rating), count(se) FROM t, unnest(bootstrap_bradley_terry) AS m, pref.ratings(m)"
    ).fetchone()
    assert (counts, heard) == ((21, 0), [])


@pytest.mark.parametrize("rows", ["false", "count = 0", "key IS NULL"])
def test_no_games_give_null(db, games, rows):
    assert (
        value(db, f"SELECT pref.bootstrap_bradley_terry(a, b, y, count, key, 3) FROM games WHERE {rows}")
        is None
    )


@pytest.mark.parametrize(
    ("replicates", "message"),
    [
        ("0", "at least 1"),
        ("NULL", "not NULL"),
        ("10001", "10,000"),
        ("length(key || a)", "the same in every"),
    ],
)
def test_mistakes(db, games, replicates, message):
    with pytest.raises(psycopg.Error, match=message):
        db.execute(f"SELECT pref.bootstrap_bradley_terry(a, b, y, count, key, {replicates}) FROM games")


@pytest.mark.parametrize("order", ["ASC", "DESC"])
def test_counted_rows_cannot_share_a_key(db, order):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match='several rows have the key "Kim"'):
        db.execute(f"""
            SELECT pref.bootstrap_bradley_terry('a', 'b', y, count, judge, 3 ORDER BY count {order})
            FROM (VALUES (1, 1, 'Kim'), (0, 7, 'Kim'), (0, 3, 'Lee')) AS counted (y, count, judge)
        """)
