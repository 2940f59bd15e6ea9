from tests.workload.calls import MIXTURE, call, reals, text

SETUP = """
    CREATE TABLE games (a, b, outcome, games, features) AS VALUES
        ('a', 'b', 1::float8, 7::float8, '{1}'::float8[]),
        ('a', 'b', 0, 3, '{1}'), ('b', 'a', 0.5, 2, '{1}'),
        ('b', 'c', 1, 4, '{0}'), ('c', 'a', 1, 2, '{1}'), ('c', 'a', 0, 5, '{-1}'), ('d', 'c', 1, 1, '{0}');
    CREATE TABLE boards AS SELECT pref.fit_bradley_terry(a, b, outcome, games, features) AS model FROM games;
"""
BOARD = "(SELECT model FROM boards)"

DATED = "SELECT a, b, outcome, games, pg_catalog.to_timestamp(pg_catalog.exp(games)) AS at FROM games"
HISTORY = f"(SELECT model FROM pref.fit_ratings({text(DATED)}))"

CALLS = [
    call("fit_bradley_terry", "a", "b", "outcome", table="games"),
    call("fit_bradley_terry", "a", "b", "outcome", "games", "features", table="games"),
    call("fit_bradley_terry", "ascii(a)", "ascii(b)", "outcome = 1", table="games"),
    call("fit_bradley_terry", "ascii(a)", "ascii(b)", "outcome", "games", table="games"),
    call("fit_bradley_terry", "ascii(a)", "ascii(b)", "outcome", "games", "features", table="games"),
    call("fit_ratings", text(DATED), "'{}'::text[]", *reals(1.5, 0.2), "1"),
    call("forecast", BOARD, text("a"), text("b"), """'{"1": 1}'::jsonb"""),
    call("forecast", BOARD, "'{a,c}'::text[]", "'{b,d}'::text[]"),
    call("history", HISTORY),
    call("rank_sets", BOARD, *reals(0.9), "false", "1::bigint"),
    call("replicates", BOARD, "3", "1::bigint"),
    call("segments", MIXTURE),
    call("ratings", BOARD, *reals(0.9, 0.05), "1::bigint", "'{a,b}'::text[]"),
    call("coefficients", BOARD),
    call("strengths", BOARD),
    call("resample", *reals(2.5), text("row 1"), "7::bigint"),
]


def _ladder(size, features="'{}'"):
    return f"""
        SELECT pref.fit_bradley_terry(i::text, (i + 1)::text, 0.5 + sin(i) / 3, 1, {features})
        FROM generate_series(1, {size - 1}) AS i
    """


def _league(size, games, columns=""):
    source = f"SELECT i % {size} AS a, hashint4(i) % {size // 2} + {size // 2} AS b, i % 3 > 0 AS outcome"
    return f"SELECT model FROM pref.fit_ratings($${source}{columns} FROM generate_series(1, {games}) AS i$$)"


LONG = {
    "fit, games": _ladder(10_000, "ARRAY[cos(i)]"),
    "fit, covariance": _ladder(2_000),
    "fit, over time": _league(1_000, 50_000, ", date '2000-01-01' + i / 10 AS at"),
    "ratings": f"SELECT * FROM pref.ratings(({_ladder(100)}), tolerance => 0.0003)",
    "rank sets": f"SELECT * FROM pref.rank_sets(({_ladder(200)}), simultaneous => false)",
    "replicates": f"SELECT count(*) FROM pref.replicates(({_ladder(100)}), 500000)",
}

TOO_MUCH = {
    "replicates": f"SELECT pref.replicates(({_ladder(3)}), 2000000)",
    "players": _ladder(20_000),
    "features": _ladder(2, "array_fill(1, '{1000}')"),
    "covariance": _ladder(2_000),
    "rows of a source": _league(100, 500_000, ", i AS cluster"),
}
