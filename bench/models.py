"""The functions on ranking models, per row and on one large model, beside empty PL/Python calls."""

import statistics

from bench.harness import best_time

ROWS = 200_000
LABELS = """'{"a": ["i1", "i4", "i7"], "b": ["i2", "i5", "i8"], "c": ["i3", "i6", "i9"]}'"""
CHAIN = f"'a > b > c', {LABELS}"
TERMS = "'{first(a), last(b)}'"
BALLOT = "pref.ballot('{i3, i1, i2}', 'last')"
SUBSET = "pref.ballot('{i3, i1, i2}', 'unknown')"
TOP_THREE = "(SELECT count(*) FROM pref.top_k(model, 3))"
GIVEN_A_PAIR = "pref.given(model, pref.pairs('{i3}', '{i1}'))"
GIVEN_OTHERWISE = {
    "given above": "pref.given(model, pref.above('i3', 'i1'))",
    "given in_top": "pref.given(model, pref.in_top('i3', 1))",
    "given a pair, and then another": f"pref.given({GIVEN_A_PAIR}, pref.pairs('{{i4}}', '{{i5}}'))",
}
ALL_OF = "(SELECT pref.all_of(pref.above('i' || n, 'i' || n + 1)) FROM generate_series(1, 4) AS n)"
# Each takes a row of a table that `add_models` made.
PER_ROW = {
    "mallows": "pref.mallows(ranking, phi)",
    "generalized_mallows": "pref.generalized_mallows(ranking, numbers)",
    "plackett_luce": "pref.plackett_luce(ranking, numbers)",
    "mixture": "pref.mixture(ARRAY[model, model], '{1, 2}')",
    "given a top-3 ballot": f"pref.given(model, {BALLOT})",
    "given a subset ballot": f"pref.given(model, {SUBSET})",
    "given an event": f"pref.given(model, {CHAIN})",
    "items": "pref.items(model)",
    "describe": "pref.describe(model)",
    "likelihood": "pref.likelihood(model, ranking)",
    "log_likelihood": f"pref.log_likelihood(model, {BALLOT})",
    "prob": f"pref.prob(model, {CHAIN})",
    "prob of a rank": """pref.prob(model, $$first('i1') <= 3$$)""",
    "prob of all_of": f"pref.prob(model, {ALL_OF})",
    "positions": "(SELECT count(*) FROM pref.positions(model))",
    "pairwise": "(SELECT count(*) FROM pref.pairwise(model))",
    "sample of 100": "(SELECT count(*) FROM pref.sample(model, 100, id))",
    "joint_positions": f"(SELECT count(*) FROM pref.joint_positions(model, {TERMS}, {LABELS}))",
    "top_matchings": f"(SELECT count(*) FROM pref.top_matchings(model, 'a > b', {LABELS}))",
    "rim": """pref.rim(ranking, ARRAY(
        SELECT ARRAY(SELECT (j <= i)::int / i::float8 FROM generate_subscripts(ranking, 1) AS j)
        FROM generate_subscripts(ranking, 1) AS i))""",
}


def add_models(db, name, count, size):
    db.execute(f"""
        CREATE UNLOGGED TABLE {name} AS
        SELECT *, pref.mallows(ranking, phi) AS model, array_fill(phi, ARRAY[{size}]) AS numbers
        FROM (
            SELECT id, 0.01 + 0.99 * random() AS phi,
                ARRAY(SELECT 'i' || n FROM generate_series(1, {size}) AS n ORDER BY random(), id) AS ranking
            FROM generate_series(1, {count}) AS id
        ) AS rows
    """)
    db.execute(f"VACUUM ANALYZE {name}")


def first_call(bench, sql):
    times = []
    for _ in range(9):
        with bench.connect() as db:
            times.append(best_time(lambda db=db: db.execute(sql).fetchall(), 1))
    return statistics.median(times)


def run(bench):
    with bench.connect() as db:
        db.execute("SELECT setseed(%s)", [bench.seed % 1000 / 1000])
        db.execute("CREATE FUNCTION empty(text[], float8) RETURNS float8 LANGUAGE plpython3u AS 'return 0.0'")
        add_models(db, "many", ROWS, 10)
        add_models(db, "small", 2000, 10)
        add_models(db, "large", 10, 200)
        empty = first_call(bench, "SELECT empty('{}', 0)")
        for name, call in {"prob": PER_ROW["prob"], "top_k": TOP_THREE}.items():
            cold = first_call(bench, f"SELECT {call} FROM small WHERE id = 1")
            bench.costs(f"first {name} on a connection", cold, "first empty call", empty, 2.5)
        add_models(db, "eleven", 20_000, 11)
        floor = bench.time(db, "SELECT count(empty(ranking, phi)) FROM eleven")
        for name, call, target in (("top_k", TOP_THREE, 20), ("given a pair", GIVEN_A_PAIR, 6)):
            seconds = bench.time(db, f"SELECT count({call}) FROM eleven")
            bench.costs(f"{name}, 20,000 models of 11 items", seconds, "empty calls", floor, target)
        as_ballot = bench.time(db, f"SELECT count({GIVEN_A_PAIR}) FROM eleven")
        for name, call in GIVEN_OTHERWISE.items():
            seconds = bench.time(db, f"SELECT count({call}) FROM eleven")
            bench.costs(f"{name}, on the same", seconds, "given a pair", as_ballot, 3)
        floor = bench.time(db, "SELECT count(empty(ranking, phi)) FROM many")
        warm = bench.time(db, f"SELECT count({PER_ROW['prob']}) FROM many")
        bench.costs(f"prob, {ROWS:,} models of 10 items", warm, "empty calls", floor)
    for table, size in [("small", "2,000 x 10"), ("large", "10 x 200")]:
        for name, call in PER_ROW.items():
            floor_sql = f"SELECT count(empty(ranking, phi)) FROM {table}"
            bench.profile(f"{name}, {size}", f"SELECT count({call}) FROM {table}", floor_sql, "empty calls")
