"""fit_ratings and its readers, on Chatbot Arena, football, and simulated leagues and surveys."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

LEAGUE = """
    SELECT grp, a, b, cluster,
           (random() < 1 / (1 + exp(sin(b) - sin(a) - sin(cluster * (a - b)) / 2)))::int AS outcome
    FROM (SELECT n % {groups}, floor(random() * {size})::int, floor(random() * {size})::int,
                 n / {groups} % 500
          FROM generate_series(1, {groups} * {count}) AS n OFFSET 0) AS drawn (grp, a, b, cluster)
    WHERE a <> b
"""


def run(bench):
    with bench.connect() as db:
        for types in "text, text, float8", "pref.model, text, text", "integer":
            db.execute(f"CREATE FUNCTION empty({types}) RETURNS float8 LANGUAGE plpython3u AS 'return 0.0'")
        db.execute("SELECT setseed(%s)", [bench.seed % 1000 / 1000])
        if bench.data:
            arena(bench, db)
            football(bench, db)
        else:
            bench.note("Chatbot Arena and football: skipped, as no --data was given")
        for topic in clusters, survey, growth, small_fits:
            topic(bench, db)


def fit(source, options=""):
    return f"pref.fit_ratings($${source}$${options})"


def load(db, table, path):
    db.execute(f"CREATE TABLE {table}")
    with db.cursor().copy(f"COPY {table.split()[0]} FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(path.read_bytes())


def make(db, table, query):
    db.execute(f"DROP TABLE IF EXISTS {table}; CREATE UNLOGGED TABLE {table} AS {query}")
    db.execute(f"VACUUM ANALYZE {table}")


def ask_peer(bench, peer, query):
    """Its seconds to get the rows out of PostgreSQL, its seconds to fit them, and its answer."""
    with tempfile.NamedTemporaryFile() as file:
        start = time.perf_counter()
        subprocess.run(
            ["psql", "-Xq", bench.dsn, "-c", f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER)"],
            stdout=file,
            check=True,
        )
        export = time.perf_counter() - start
        command = [bench.peer_python, Path(__file__).with_name("_leaderboard_peers.py"), peer, file.name]
        printed = subprocess.check_output(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    reading, seconds, answer = json.loads(printed.splitlines()[-1])
    return export + reading, seconds, answer


def arena(bench, db):
    load(
        db,
        "pairs (a text, b text, wins int, losses int, ties int, both_bad int)",
        bench.data / "battles/arena_20240814.csv",
    )
    make(
        db,
        "battles",
        """SELECT a, b, outcome::float8 FROM pairs,
        LATERAL (VALUES (1, wins), (0, losses), (0.5, ties + both_bad)) AS v (outcome, games),
        generate_series(1, games) ORDER BY random()""",
    )
    board = f"SELECT r.* FROM {fit('TABLE battles')}, pref.ratings(model) AS r"
    seconds = bench.time(db, board)
    bare = bench.time(
        db, "SELECT count(*) FROM (SELECT a, b, outcome, count(*) FROM battles GROUP BY 1, 2, 3) AS counts"
    )
    bench.costs("Arena: from 1.67 million rows to the board", seconds, "their bare GROUP BY", bare, 1.3)
    if bench.peer_python:
        export, theirs, ratings = ask_peer(bench, "evalica", "TABLE battles")
        gap = max(abs(rating - ratings[item]) for item, rating, *_ in db.execute(board))
        bench.faster(f"The same (ratings within {gap:.0e})", seconds, "evalica, on lists in memory", theirs)
        bench.faster("The same", seconds, "evalica, with the export", export + theirs, 2)
    floor = bench.time(db, "SELECT sum(empty(a, b, outcome)) FROM battles", repeats=2)
    ungrouped = bench.time(db, "SELECT pref.fit_bradley_terry(a, b, outcome) FROM battles", repeats=2)
    bench.costs("Arena: fit_bradley_terry of the rows", ungrouped, "an empty call per row", floor, 1.5)

    make(db, "fitted", f"SELECT model FROM {fit('TABLE battles')}")
    joined = bench.time(db, "SELECT item, rating, se FROM fitted, pref.ratings(model)", repeats=20)
    nested = bench.time(
        db, "SELECT item, rating, se FROM pref.ratings((SELECT model FROM fitted))", repeats=20
    )
    bench.costs("Arena: ratings of a subquery, without ranks", nested, "the join form", joined, 3)
    fresh = "SELECT item, rating, se FROM pref.ratings((SELECT model FROM fitted), seed => {})"
    first = min(bench.time(db, fresh.format(seed), repeats=1) for seed in range(1, 20))
    bench.costs("The same, at the first reading of a model", first, "the join form", joined, 3)
    floor = bench.time(db, "SELECT sum(empty(model, a, b)) FROM fitted, (TABLE battles LIMIT 2000) AS games")
    asked = "SELECT sum(win) FROM fitted, (TABLE battles LIMIT 2000) AS games, pref.forecast(model, a, b)"
    bench.costs("Arena: 2,000 forecasts", bench.time(db, asked), "an empty call per row", floor)


def football(bench, db):
    load(
        db,
        "results (at date, a text, b text, goals_a int, goals_b int, neutral boolean)",
        bench.data / "games/football.csv",
    )
    make(db, "football", "SELECT a, b, (sign(goals_a - goals_b) + 1) / 2 AS outcome, at FROM results")
    given, estimated = (
        bench.time(db, f"SELECT count(*) FROM {fit('TABLE football', options)}", repeats=3)
        for options in (", prior_sd => 1.5, drift => 0.15", "")
    )
    if bench.peer_python:
        days = "SELECT a, b, outcome, at - date '1990-01-01' AS day FROM football ORDER BY at"
        whr, kickscore = (ask_peer(bench, peer, days)[1] for peer in ("whr", "kickscore"))
        bench.faster("Football over time, with given widths", given, "whr, 50 iterations", whr, 4)
        bench.faster("The same, with estimated widths", estimated, "whr, 50 iterations", whr, 1)
        bench.faster("The same", estimated, "kickscore", kickscore, 2)
    bench.costs("Football over time, with estimated widths", estimated, "given widths", given)


def clusters(bench, db):
    for size, count in [(10, 20_000), (50, 200_000)] if bench.peer_python else []:
        make(db, "games", LEAGUE.format(groups=1, size=size, count=count))
        model = fit("SELECT a, b, outcome, cluster FROM games", ", prior_sd => 'Infinity'")
        asked = f"SELECT se FROM {model}, pref.ratings(model, reference => '{{0}}') WHERE item = '1'"
        _, theirs, errors = ask_peer(bench, "statsmodels", "TABLE games")
        [(se,)] = db.execute(asked)
        work = (
            f"{count:,} games of {size} items in 500 clusters (errors within {abs(se / errors['1'] - 1):.1%})"
        )
        bench.faster(work, bench.time(db, asked), "statsmodels", theirs, 2)


def survey(bench, db):
    make(
        db,
        "entries",
        """SELECT contest, item, x1, x2, x3,
        rank() OVER (PARTITION BY contest ORDER BY ln(-ln(luck)) - x1 + x2 / 2 - sin(item)) AS rank
        FROM (SELECT contest, item, random() AS x1, random() AS x2, random() AS x3, random() AS luck
              FROM generate_series(1, 20000) AS contest, generate_series(1, 5) AS item) AS drawn""",
    )
    model = fit("TABLE entries", ", '{x1,x2,x3}'")
    asked = f"SELECT coefficient FROM {model}, pref.coefficients(model) WHERE name = 'x1'"
    if bench.peer_python:
        _, theirs, coefficients = ask_peer(bench, "xlogit", "TABLE entries")
        [(ours,)] = db.execute(asked)
        work = f"A rank-ordered logit of 100,000 entries (within {abs(ours - coefficients['x1']):.0e})"
        bench.faster(work, bench.time(db, asked), "xlogit", theirs, 2)
    make(db, "games", LEAGUE.format(groups=1, size=10, count=1_000))
    make(db, "fitted", f"SELECT model FROM {fit('SELECT a, b, outcome FROM games')}")
    margin = """SELECT percentile_cont(ARRAY[0.025, 0.975])
        WITHIN GROUP (ORDER BY pref.prob(r.model, pref.above('1', '2', '3')))
        FROM fitted, pref.replicates(model, 1000) AS r"""
    floor = bench.time(db, "SELECT sum(empty(n)) FROM generate_series(1, 20000) AS n")
    bench.costs(
        "1,000 replicates of an event on 10 items", bench.time(db, margin), "20,000 empty calls", floor, 1
    )


def growth(bench, db):
    def seconds(groups, size, count):
        make(db, "games", LEAGUE.format(groups=groups, size=size, count=count))
        return bench.time(db, f"SELECT count(*) FROM {fit('TABLE games')}", repeats=2)

    bench.costs(
        "A million games of 300 items, clustered",
        seconds(1, 300, 10**6),
        "a tenth of them",
        seconds(1, 300, 10**5),
        13,
    )
    bench.costs(
        "2,000 groups of 90 games", seconds(2_000, 10, 90), "a tenth of them", seconds(200, 10, 90), 13
    )
    bench.costs(
        "300,000 games of 10,000 items",
        seconds(1, 10_000, 300_000),
        "a tenth of both",
        seconds(1, 1_000, 30_000),
    )


def small_fits(bench, db):
    for groups, size, count in (5_000, 4, 10), (1_000, 10, 90):
        make(db, "games", LEAGUE.format(groups=groups, size=size, count=count))
        fits = "SELECT pref.fit_bradley_terry(a::text, b::text, outcome) AS model FROM games GROUP BY grp"
        floor = bench.time(db, "SELECT sum(empty(a::text, b::text, outcome)) FROM games", repeats=2)
        seconds = bench.time(db, f"SELECT count(model) FROM ({fits}) AS fits", repeats=2)
        bench.costs(
            f"{groups:,} fits of {count} games among {size} items", seconds, "an empty call per row", floor
        )
