"""One event over many rows, each with its own order and parameters, in empty PL/Python calls."""

import json
import subprocess
import sys
from pathlib import Path

from bench.harness import best_time

CHAIN = "Q() :- sessions(v; a; b), sessions(v; b; c), things(a, 0), things(b, 1), things(c, 2)"
NUMBERS = "ARRAY(SELECT {} FROM unnest(ranking))"
MALLOWS = "pref.mallows(ranking, phi)"
LUCE = f"pref.plackett_luce(ranking, {NUMBERS.format('100 ^ random()')})"
MODELS = {
    "Mallows": MALLOWS,
    "generalized Mallows": f"pref.generalized_mallows(ranking, {NUMBERS.format('random()')})",
    "Plackett-Luce": LUCE,
    "Mallows given a top three": f"pref.given({MALLOWS}, pref.ballot(other[1:3], 'last'))",
    "Mallows given two pairs": f"pref.given({MALLOWS}, pref.pairs(other[1:2], other[3:4]))",
    "Plackett-Luce given two pairs": f"pref.given({LUCE}, pref.pairs(other[1:2], other[3:4]))",
    "a mixture of both": f"pref.mixture(ARRAY[{MALLOWS}, {LUCE}], ARRAY[phi, 1])",
    "normal scores": """(SELECT pref.model_agg(item, pref.normal(3 * random(), 0.5 + random()))
        FROM unnest(ranking) AS item)""",
}
# The model, its items, the rows, and the target.
LINES = [
    ("Mallows", 10, 50_000, None),
    *[("Mallows", size, 20_000, 7) for size in (12, 16, 20)],
    ("Mallows", 50, 3_000, 30),
    ("generalized Mallows", 10, 20_000, 7),
    ("Plackett-Luce", 10, 20_000, 10),
    ("Plackett-Luce", 20, 5_000, 30),
    ("Mallows given a top three", 10, 10_000, 10),
    ("Mallows given two pairs", 10, 5_000, 10),
    ("Plackett-Luce given two pairs", 10, 2_000, None),
    ("a mixture of both", 10, 5_000, None),
    ("normal scores", 9, 1_000, 100),
]
ELECTIONS = {"Dublin West": "preflib/00001-00000002.soi", "Dublin North": "preflib/00001-00000001.soi"}
PARTY_QUERY = """Q() :- opinions(v),
    first(x: party(x, 'F.F.')) < first(y: party(y, 'Lab')),
    first(x: party(x, 'F.F.')) < first(z: party(z, 'F.G.'))"""


def run(bench):
    with bench.connect() as db:
        db.execute("SELECT setseed(%s)", [bench.seed % 1000 / 1000])
        db.execute("""
            CREATE FUNCTION empty(text[], float8) RETURNS float8 LANGUAGE plpython3u IMMUTABLE AS 'return 0.0'
        """)
        for line in LINES:
            chain(bench, db, *line)
        if not bench.data:
            return bench.note("Irish elections: skipped, as no --data was given")
        for name, file in ELECTIONS.items():
            election(bench, db, name, bench.data / file)
    return None


def chain(bench, db, model, size, rows, target):
    shuffled = (
        f"ARRAY(SELECT 'item' || n + 0 * id FROM generate_series(0, {size - 1}) AS n ORDER BY random())"
    )
    db.execute(f"""
        DROP TABLE IF EXISTS raw, sessions, things;
        CREATE UNLOGGED TABLE raw AS SELECT id, random() AS phi, {shuffled} AS ranking, {shuffled} AS other
        FROM generate_series(1, {rows}) AS id;
        CREATE UNLOGGED TABLE sessions AS SELECT id, {MODELS[model]} AS model FROM raw;
        CREATE TABLE things AS SELECT 'item' || n AS item, n % 4 AS kind
        FROM generate_series(0, {size - 1}) AS n;
    """)
    db.execute("VACUUM ANALYZE raw, sessions, things")
    floor = bench.time(db, "SELECT sum(empty(ranking, phi)) FROM raw")
    labels = json.dumps({name: [f"item{n}" for n in range(kind, size, 4)] for kind, name in enumerate("xyz")})
    for way, sql in {
        "query": f"SELECT * FROM pref.query($${CHAIN}$$)",
        "prob of a text": f"SELECT sum(pref.prob(model, 'x > y > z', '{labels}')) FROM sessions",
        "prob of a value": f"SELECT sum(pref.prob(model, pref.event('x > y > z', '{labels}'))) FROM sessions",
    }.items():
        bench.costs(
            f"{model}, {size} items, {way}", unseen_time(bench, sql, "sessions"), "empty calls", floor, target
        )


def unseen_time(bench, sql, table):
    """Slow answers are kept, so each timing has a connection of its own, which has seen only a few rows."""
    times = []
    for _ in range(3):
        with bench.connect() as db:
            with db.transaction(force_rollback=True):
                db.execute(f"DELETE FROM {table} WHERE id > 20")
                db.execute(sql)
            times.append(bench.time(db, sql, repeats=1))
    return min(times)


def election(bench, db, name, path):
    command = [Path(sys.executable).with_name("pgpref"), "load", path, "--table", "election"]
    command += ["--unranked", "last", "--replace", "--dsn", bench.dsn]
    load = best_time(lambda: subprocess.run(command, check=True, capture_output=True), 2)
    db.execute(r"""
        DROP TABLE IF EXISTS party;
        CREATE TABLE party AS SELECT DISTINCT name, substring(name FROM '\S+$') AS party
        FROM election, unnest(ranking) AS name;
        ANALYZE party;
    """)
    for kind, fit in ("Mallows", "fit_mallows"), ("Plackett-Luce", "fit_plackett_luce"):
        # The cost of a query does not depend on how well the mixture fits.
        db.execute(f"""
            DROP TABLE IF EXISTS opinions;
            CREATE UNLOGGED TABLE opinions AS WITH electorate AS MATERIALIZED (
                SELECT pref.mixture(array_agg(model), array_agg(random())) AS model
                FROM (SELECT pref.{fit}(ballot, voters) AS model FROM election GROUP BY id % 20) AS parts
            )
            SELECT id, voters, pref.given(model, ballot) AS model FROM election, electorate;
            SELECT pref.register('opinions', session => ARRAY['id'], voters => 'voters');
            ANALYZE opinions;
        """)
        seconds = unseen_time(bench, f"SELECT * FROM pref.query($${PARTY_QUERY}$$)", "opinions")
        bench.costs(f"{name} under 20 of {kind}: the party query", seconds, "pgpref load", load, 6)
