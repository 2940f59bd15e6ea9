"""Conditioned and fitted models, beside an empty PL/Python function or `pgpref load`."""

import subprocess
import sys
from random import Random

from bench.harness import best_time

ELECTIONS = {"Dublin West": "preflib/00001-00000002.soi", "Dublin North": "preflib/00001-00000001.soi"}
PARTY_QUERY = "Q() :- posterior(v, _; a; b), parties(a, 'F.F.'), parties(b, 'F.G.')"
COPY = "CREATE TABLE copied AS SELECT model::text || '' AS model FROM posterior; DROP TABLE copied"


def run(bench):
    random = Random(bench.seed)
    with bench.connect() as db:
        db.execute("""
            CREATE FUNCTION empty(text[], float8) RETURNS float8 LANGUAGE plpython3u AS 'return 0.0';
            CREATE FUNCTION empty(pref.model) RETURNS float8 LANGUAGE plpython3u AS 'return 0.0';
            CREATE TABLE lists AS SELECT
                ARRAY(SELECT 'item' || n FROM generate_series(1, 10) AS n) AS ranking, random() AS phi
            FROM generate_series(1, 50000);
        """)
        call = bench.time(db, "SELECT sum(empty(ranking, phi)) FROM lists") / 50_000
        subsets(bench, db, random)
        spellings(bench, db, random)
        tied_draws(bench, db)
        top_three(bench, db, random, call)
        held_out(bench, db, random, call)
        for name, file in ELECTIONS.items() if bench.data else ():
            election(bench, db, name, bench.data / file)


def names(size):
    return [f"item{n}" for n in range(size)]


def subsets(bench, db, random, voters=2000):
    """Each voter has a reference order of their own, and has ordered each item with chance one half."""
    items = names(20)
    for phi, target in ((1.0, 25), (0.8, 600)):
        rows = [
            (
                random.sample(items, 20),
                phi,
                [item for item in random.sample(items, 20) if random.random() < 0.5],
            )
            for _ in range(voters)
        ]
        db.execute("DROP TABLE IF EXISTS shown; CREATE TABLE shown (model pref.model)")
        db.cursor().executemany(
            "INSERT INTO shown SELECT pref.given(pref.mallows(%s, %s), pref.ballot(%s::text[], 'unknown'))",
            rows,
        )
        floor = bench.time(db, "SELECT sum(empty(model)) FROM shown")
        for rule in ("borda", "plurality", "5-approval"):
            seconds = bench.time(db, "SELECT * FROM pref.expected_scores('shown', %s)", [rule], repeats=2)
            work = f"{rule}, {voters:,} voters who order half of 20 items, phi {phi:g}"
            bench.costs(work, seconds, "empty calls", floor, target)


def spellings(bench, db, random):
    """The same evidence as an event and as a ballot."""
    for kind, spread in (("mallows", 0.9), ("plackett_luce", 1.5)):
        tastes(db, random, kind, 40, spread)
        for event, ballot in {
            "above('item9', 'item3')": "pairs('{item9}', '{item3}')",
            "in_top('item9', 1)": "ballot('{item9}', 'last')",
        }.items():
            sql = "SELECT count(*) FROM tastes, pref.top_k(pref.given(model, pref.{}), 5)"
            as_event, as_ballot = (bench.time(db, sql.format(evidence)) for evidence in (event, ballot))
            bench.costs(f"top_k of five of {kind} on 40, given {event}", as_event, "a ballot", as_ballot, 3)


def tied_draws(bench, db):
    times = []
    for value in ("round(10 * random() + i)", "10 * random() + i"):
        db.execute(f"""
            DROP TABLE IF EXISTS chain;
            CREATE TABLE chain AS SELECT pref.draws_agg(d, i::text, {value}) AS model
            FROM generate_series(1, 4000) AS d, generate_series(1, 10) AS i
        """)
        sql = "SELECT count(*) FROM chain, pref.top_k(pref.given(model, pref.above('4', '5')), 3)"
        times.append(bench.time(db, sql))
    bench.costs("top_k of 4,000 draws with ties, given a pair", times[0], "without ties", times[1], 3)


def tastes(db, random, kind, size, spread):
    """A mixture of five. `spread` is phi, or for Plackett-Luce the deviation of the log worths."""
    parts = [
        [random.sample(names(size), size), spread]
        if kind == "mallows"
        else [names(size), [random.lognormvariate(0, spread) for _ in range(size)]]
        for _ in range(5)
    ]
    db.execute("DROP TABLE IF EXISTS tastes")
    db.execute(
        f"CREATE TABLE tastes AS SELECT pref.mixture(ARRAY[{', '.join([f'pref.{kind}(%s, %s)'] * 5)}],"
        " ARRAY[5, 4, 3, 2, 1]) AS model",
        [argument for part in parts for argument in part],
    )


def draws(db, count, seed):
    return [row for (row,) in db.execute("SELECT pref.sample(model, %s, %s) FROM tastes", [count, seed])]


def top_three(bench, db, random, call, users=6):
    """Half the users choose as the model would, and half at random, which it can find all but impossible."""
    sql = "SELECT item FROM tastes, pref.top_k(pref.given(model, pref.pairs(%s, %s)), 3, 0.02) LIMIT 3"
    for size, target in ((100, 100_000), (500, 500_000)):
        for kind, spread in (("mallows", 0.6), ("mallows", 0.9), ("mallows", 0.98), ("plackett_luce", 1.5)):
            tastes(db, random, kind, size, spread)
            times = []
            for user, ranking in enumerate(draws(db, users, bench.seed)):
                shown = random.sample(ranking, 10)
                pairs = [shown[n : n + 2] for n in range(0, 10, 2)]
                pairs = [sorted(pair, key=ranking.index) for pair in pairs] if user % 2 else pairs
                times.append(bench.time(db, sql, [*map(list, zip(*pairs, strict=True))], repeats=1))
            work = f"top three of {size} given five pairs, five of {kind} ({spread})"
            work += f"; slowest {max(times) / call:,.0f} calls"
            bench.costs(work, sum(times) / users, "an empty call", call, target)


def held_out(bench, db, random, call, ballots=50):
    tastes(db, random, "mallows", 100, 0.95)
    db.execute("CREATE TABLE unseen (ballot pref.ballot)")
    for ranking in draws(db, ballots, bench.seed):
        shown = sorted(random.sample(ranking, random.randint(2, 12)), key=ranking.index)
        db.execute("INSERT INTO unseen SELECT pref.ballot(%s::text[], 'unknown')", [shown])
    sql = "SELECT sum(pref.log_likelihood(model, ballot, 0.1)) FROM tastes, unseen"
    work = "log_likelihood to 0.1 of 2 to 12 of 100 items, five of mallows"
    bench.costs(work, bench.time(db, sql, repeats=1) / ballots, "an empty call", call)


def election(bench, db, name, path):
    def load():
        db.execute("DROP TABLE IF EXISTS cast_votes, cast_votes_items")
        command = [
            sys.executable.replace("bin/python", "bin/pgpref"),
            "load",
            str(path),
            "--table",
            "cast_votes",
        ]
        subprocess.run([*command, "--unranked", "last", "--dsn", bench.dsn], check=True, capture_output=True)

    def condition():
        db.execute("DROP TABLE IF EXISTS posterior")
        db.execute("""
            CREATE TABLE posterior AS
            SELECT id, voters, pref.given(model, ballot) AS model FROM cast_votes, fitted
        """)

    floor = best_time(load, 2)
    for kind in ("mallows", "plackett_luce"):
        db.execute(f"""
            DROP TABLE IF EXISTS fitted, parties;
            CREATE TABLE fitted AS SELECT pref.fit_{kind}(ballot, voters, 20) AS model
            FROM cast_votes WHERE id % 10 = 0;
            CREATE TABLE parties AS
            SELECT item, substring(item FROM '[^ ]+$') AS party FROM fitted, unnest(pref.items(model)) AS item
        """)
        times = {"conditioning every ballot": best_time(condition, 1)}
        for work, sql in {
            "Borda scores": "SELECT * FROM pref.expected_scores('posterior', 'borda')",
            "3-approval scores": "SELECT * FROM pref.expected_scores('posterior', '3-approval')",
            "a party query": f"SELECT * FROM pref.query($${PARTY_QUERY}$$)",
        }.items():
            times[work] = bench.time(db, sql, repeats=1)
        copy = best_time(lambda: db.execute(COPY), 1)
        bench.note(f"{name}, 20 of {kind}: storing the same texts afresh takes {copy / floor:.2g} loads")
        for work, seconds in times.items():
            bench.costs(f"{name}, 20 of {kind}: {work}", seconds, "pgpref load", floor, 6)
