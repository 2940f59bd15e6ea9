from tests.workload.calls import Call, call, reals, text

SETUP = """
    CREATE TABLE games (a, b, outcome, games, features) AS VALUES
        ('a', 'b', 1::float8, 7::float8, '{1}'::float8[]),
        ('a', 'b', 0, 3, '{1}'), ('b', 'a', 0.5, 2.5, '{1}'),
        ('b', 'c', 1, 4, '{0}'), ('c', 'a', 1, 2, '{1}'), ('c', 'a', 0, 5, '{-1}'), ('d', 'c', 1, 1, '{0}');
    CREATE TABLE boards AS SELECT pref.fit_bradley_terry(a, b, outcome, games, features) AS model FROM games;
"""
BOARD = "(SELECT model FROM boards)"


class _LastReplicate(Call):
    """The binary form of an array holds its type's number, which differs between databases."""

    @property
    def sql(self):
        return f"SELECT models[cardinality(models)] AS model FROM ({super().sql}) AS fits (models)"


_KEYED_GAMES = "a", "b", "outcome", "games", "concat(a, b, outcome = 1)", "3"

CALLS = [
    call("fit_bradley_terry", "a", "b", "outcome", table="games"),
    call("fit_bradley_terry", "a", "b", "outcome", "games", "features", table="games"),
    _LastReplicate("bootstrap_bradley_terry", _KEYED_GAMES, "games"),
    _LastReplicate("bootstrap_bradley_terry", (*_KEYED_GAMES, "features"), "games"),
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


def _bootstrap(replicates):
    return f"""
        SELECT pref.bootstrap_bradley_terry(
            (i % 50)::text, (i % 49)::text, i % 3 / 2.0, 1, i::text, {replicates}
        )
        FROM generate_series(1, 20000) AS i
    """


LONG = {
    "bootstrap": _bootstrap(5_000),
    "fit, games": _ladder(10_000, "ARRAY[cos(i)]"),
    "fit, covariance": _ladder(2_000),
    "ratings": f"SELECT * FROM pref.ratings(({_ladder(100)}), tolerance => 0.001)",
}

TOO_MUCH = {
    "replicates": _bootstrap(1_000_000),
    "players": _ladder(20_000),
    "features": _ladder(2, "array_fill(1, '{1000}')"),
    "covariance": _ladder(2_000),
}
