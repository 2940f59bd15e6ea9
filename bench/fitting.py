"""Ballots, fits and expected scores, and the election example on Dublin West."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

from bench.harness import best_time, peak_memory

DUBLIN_WEST = "preflib/00001-00000002.soi"
EXAMPLE = Path(__file__).parent.parent / "examples/election.md"

# choix takes no weights and no truncated rankings, so each voter is a run of choices among the items left.
CHOIX = """
import json, sys, time
import choix, numpy
size, rows = json.load(sys.stdin)
choices = []
for voters, ranking in rows:
    stages = enumerate(ranking[: size - 1], 1)
    choices += [(item, [*set(range(size)).difference(ranking[:taken])]) for taken, item in stages] * voters
start = time.perf_counter()
worths = numpy.exp(choix.ilsr_top1(size, choices))
print(json.dumps([time.perf_counter() - start, list(worths / worths.sum())]))
"""


def run(bench):
    with bench.connect() as db:
        db.execute("""
            CREATE FUNCTION empty(model pref.model) RETURNS float8 LANGUAGE plpython3u AS 'return 0.0';
            CREATE FUNCTION empty(ballot pref.ballot) RETURNS float8 LANGUAGE plpython3u AS 'return 0.0';
            CREATE FUNCTION empty(items text[], x float8) RETURNS float8 LANGUAGE plpython3u AS 'return 0.0';
        """)
        if bench.data:
            dublin_west(bench, db)
        else:
            bench.note("Dublin West: skipped, as no --data was given")
        expected_scores(bench, db)
        constructors(bench, db)
        fits(bench, db)
        growth(bench, db)


def dublin_west(bench, db):
    program = Path(sys.executable).with_name("pgpref")
    command = [program, "load", bench.data / DUBLIN_WEST, "--table", "election", "--unranked", "last"]
    command += ["--replace", "--dsn", bench.dsn]
    load = "pgpref load", best_time(lambda: subprocess.run(command, check=True, capture_output=True))

    five_parts = "SELECT pref.fit_mallows(ballot, voters, 5) FROM election"
    bench.costs("Dublin West: five-part fit", bench.time(db, five_parts), *load, 30)
    steps = re.findall(r"^```sql\n(.*?)^```", EXAMPLE.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    _, parties, sizes, *middle, conditioning, question, _ = steps
    db.execute(parties)
    bench.costs("Dublin West: choose among five sizes", best_time(lambda: db.execute(sizes), 1), *load)
    for step in middle:
        db.execute(step)
    seconds = best_time(lambda: db.execute("DROP TABLE IF EXISTS opinions;" + conditioning))
    bench.costs("Dublin West: condition 10,335 ballots", seconds, *load)
    bench.costs("Dublin West: the party query", bench.time(db, question), *load, 30)

    worths = "SELECT pref.describe(pref.fit_plackett_luce(ballot, voters)) FROM election"
    if not bench.peer_python:
        bench.costs("Dublin West: Plackett-Luce fit", bench.time(db, worths), *load)
        return
    (fitted,) = db.execute(worths).fetchone()
    rows = db.execute("SELECT voters, ranking FROM election")
    numbered = [(voters, [*map(fitted["items"].index, ranking)]) for voters, ranking in rows]
    task = json.dumps([len(fitted["items"]), numbered])
    seconds, theirs = json.loads(
        subprocess.check_output([bench.peer_python, "-c", CHOIX], input=task, text=True)
    )
    gap = max(abs(ours - other) for ours, other in zip(fitted["worths"], theirs, strict=True))
    work = f"Dublin West: Plackett-Luce fit (worths within {gap:.0e})"
    bench.faster(work, bench.time(db, worths), "choix", seconds, 2)


def make_rankings(bench, db, count, size, shown=None, unranked="last"):
    """A table of noisy orders from three camps: the top `shown` items, or a subset of that many."""
    chance, items = random.Random(bench.seed), [f"item {number}" for number in range(size)]
    camps = [chance.sample(items, size) for _ in range(3)]
    db.execute("DROP TABLE IF EXISTS rankings")
    db.execute("CREATE TABLE rankings (id int, ranking text[], phi float8, ballot pref.ballot)")
    with db.cursor().copy("COPY rankings FROM STDIN") as copy:
        for row in range(count):
            camp = chance.choices(camps, [5, 3, 2])[0]
            places = chance.sample(range(size), shown) if unranked == "unknown" else range(size)
            ranking = [camp[place] for place in sorted(places, key=lambda p: chance.gauss(p, size / 4))][
                :shown
            ]
            copy.write_row(
                [row, ranking, chance.random(), json.dumps({"ranking": ranking, "unranked": unranked})]
            )
    db.execute("VACUUM ANALYZE rankings")


def expected_scores(bench, db):
    for count, size, target in (1_000, 80, 10), (100_000, 10, None):
        make_rankings(bench, db, count, size)
        db.execute("DROP TABLE IF EXISTS polls")
        db.execute("CREATE TABLE polls AS SELECT id, pref.mallows(ranking, phi) AS model FROM rankings")
        floor = "an empty call per row", bench.time(db, "SELECT sum(empty(model)) FROM polls", repeats=20)
        for rule in "borda", "3-approval":
            seconds = bench.time(db, f"SELECT * FROM pref.expected_scores('polls', '{rule}')", repeats=20)
            work = f"expected_scores, {rule}, {count:,} voters x {size} items"
            bench.costs(work, seconds, *floor, target if rule == "borda" else None)


def constructors(bench, db):
    for count, size in (20_000, 8), (100, 500):
        make_rankings(bench, db, count, size)
        floor = "an empty call per row", bench.time(db, "SELECT sum(empty(ranking, phi)) FROM rankings")
        long_rows = "unnest(ranking) WITH ORDINALITY AS u(item, rank)"
        for name, made in {
            "ballot": "pref.ballot(ranking, 'last')",
            "pairs": f"pref.pairs(ranking[:{size - 1}], ranking[2:])",
            "ballot_agg": f"(SELECT pref.ballot_agg(item, rank, 'last') FROM {long_rows})",
            "describe(ballot)": "pref.describe(ballot)",
        }.items():
            seconds = bench.time(db, f"SELECT count({made}) FROM rankings", repeats=3)
            bench.costs(f"{name}, {count:,} rows x {size} items", seconds, *floor)


def fits(bench, db):
    for count, size, shown, unranked in (
        (100, 5, 5, "last"),
        (1_000, 20, 20, "last"),
        (1_000, 500, 500, "last"),
        (5_000, 12, 5, "unknown"),
        (2_000, 500, 50, "unknown"),
    ):
        make_rankings(bench, db, count, size, shown, unranked)
        for call in "fit_mallows(ballot)", "fit_plackett_luce(ballot)":
            work = f"{call.split('(')[0]}, {count:,} ballots of {shown} among {size} items"
            floor = "SELECT sum(empty(ballot)) FROM rankings"
            bench.profile(work, f"SELECT pref.{call} FROM rankings", floor, "an empty call per row")


def growth(bench, db):
    make_rankings(bench, db, 200_000, 12, 8)
    for call, count in (
        ("fit_mallows(ballot)", 200_000),
        ("fit_plackett_luce(ballot)", 200_000),
        ("fit_mallows(ballot, 1, 3)", 50_000),
    ):
        seconds, growths = [], []
        for rows in count // 10, count:
            with bench.connect() as fresh:
                sql = f"SELECT pref.{call} FROM (SELECT ballot FROM rankings LIMIT %s) AS some_rows"
                fresh.execute(sql, [10])
                before = peak_memory(fresh)
                seconds.append(bench.time(fresh, sql, [rows], repeats=3))
                growths.append(peak_memory(fresh) - before)
        work = f"{call}, {count:,} ballots (memory +{growths[1]:.0f} MB against +{growths[0]:.1f} MB)"
        bench.costs(work, seconds[1], "a tenth of them", seconds[0], 13)
