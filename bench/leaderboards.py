"""Leaderboards from the 1.67 million battles of Chatbot Arena, and from simulated leagues."""

import json
import subprocess
from pathlib import Path

ARENA = "battles/arena_20240814.csv"
BOARD = """
    SELECT * FROM pref.ratings((
        SELECT pref.fit_bradley_terry(a, b, outcome, games)
        FROM (SELECT a, b, outcome, count(*) AS games FROM battles GROUP BY 1, 2, 3) AS counts
    ))
"""
BOOTSTRAP = """
    SELECT count(model) FROM (
        SELECT pref.fit_bradley_terry(a, b, outcome, pref.resample(games, key, replicate)) AS model
        FROM counts, generate_series(1, 200) AS replicate GROUP BY replicate
    ) AS fits
"""
AT_ONCE = "SELECT cardinality(pref.bootstrap_bradley_terry(a, b, outcome, games, key, 200)) FROM counts"


def run(bench):
    with bench.connect() as db:
        for types in "text, text, float8", "float8, text, bigint", "pref.model, text":
            db.execute(f"CREATE FUNCTION empty({types}) RETURNS float8 LANGUAGE plpython3u AS 'return 0.0'")
        if bench.data:
            arena(bench, db)
        else:
            bench.note("Chatbot Arena: skipped, as no --data was given")
        leagues(bench, db)


def arena(bench, db):
    db.execute("CREATE TABLE pairs (a text, b text, wins int, losses int, ties int, both_bad int)")
    with db.cursor().copy("COPY pairs FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write((bench.data / ARENA).read_bytes())
    db.execute("""
        CREATE TABLE counts AS
        SELECT a, b, outcome::float8, games::float8, (row_number() OVER ())::text AS key
        FROM pairs, LATERAL (VALUES (1, wins), (0, losses), (0.5, ties + both_bad)) AS v (outcome, games)
        WHERE games > 0;
        CREATE UNLOGGED TABLE battles AS
        SELECT a, b, outcome FROM counts, generate_series(1, games::int) ORDER BY random()
    """)
    db.execute("VACUUM ANALYZE")
    board, bootstrap = bench.time(db, BOARD, repeats=3), bench.time(db, BOOTSTRAP, repeats=1)
    at_once = bench.time(db, AT_ONCE, repeats=3)
    if bench.peer_python:
        command = [bench.peer_python, Path(__file__).with_name("_leaderboard_peers.py"), bench.data / ARENA]
        peers, ours = json.loads(subprocess.check_output(command)), db.execute(BOARD).fetchall()
        for peer, (seconds, theirs) in peers.items():
            gap = max(abs(rating - theirs[item]) for item, rating, *_ in ours)
            bench.faster(f"Arena: rows to ratings and ranks (within {gap:.0e})", board, peer, seconds, 2)
        bench.costs("Arena: 200 bootstrap fits", at_once, "one fit by evalica", peers["evalica"][0], 1)
    two_calls = "SELECT sum(empty(a, b, empty(games, key, n))) FROM counts, generate_series(1, 200) AS n"
    floor = bench.time(db, two_calls, repeats=1)
    bench.costs("Arena: 200 fits by resample and GROUP BY", bootstrap, "two empty calls per row", floor)

    floor = (
        "an empty call per row",
        bench.time(db, "SELECT sum(empty(a, b, outcome)) FROM battles", repeats=2),
    )
    ungrouped = bench.time(db, "SELECT pref.fit_bradley_terry(a, b, outcome) FROM battles", repeats=2)
    bench.costs("Arena: a fit of ungrouped rows", ungrouped, *floor, 1.5)

    db.execute(
        "CREATE TABLE fitted AS SELECT pref.fit_bradley_terry(a, b, outcome, games) AS model FROM counts"
    )
    asked = "SELECT sum({}(model, $$'gpt-4-0314' > 'claude-1'$$)) FROM fitted, generate_series(1, 2000)"
    floor = "an empty call per row", bench.time(db, asked.format("empty"))
    bench.costs(
        "Arena: prob of a model with its covariance", bench.time(db, asked.format("pref.prob")), *floor
    )


def leagues(bench, db):
    db.execute("SELECT setseed(%s)", [bench.seed % 1000 / 1000])
    for groups, size, count, features in (
        (1_000, 10, 90, ""),
        (1, 130, 300_000, ", 1, x"),
        (1, 2_000, 100_000, ""),
        (1, 10_000, 300_000, ""),
    ):
        db.execute(f"""
            DROP TABLE IF EXISTS games;
            CREATE UNLOGGED TABLE games AS
            SELECT league, a::text, b::text, ARRAY[1, random()] AS x,
                   (random() < 1 / (1 + exp(sin(b) - sin(a))))::int::float8 AS outcome
            FROM (SELECT n % {groups}, floor(random() * {size}), floor(random() * {size})
                  FROM generate_series(1, {groups * count}) AS n OFFSET 0) AS drawn (league, a, b)
            WHERE a <> b
        """)
        fits = f"SELECT pref.fit_bradley_terry(a, b, outcome{features}) AS model FROM games GROUP BY league"
        work = f"{groups:,} x {count:,} games among {size:,} items{', 2 features' * bool(features)}"
        floor = bench.time(db, "SELECT sum(empty(a, b, outcome)) FROM games", repeats=2)
        seconds = bench.time(db, f"SELECT count(model) FROM ({fits}) AS fits", repeats=1)
        bench.costs(work, seconds, "an empty call per row", floor)
