"""Counts beside VoteKit, the cost of chances of winning, and how often their intervals cover."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from bench.harness import best_time
from pgpref.elections import cast, polls, simulation
from pgpref.elections.rules import voting_rule

FILES = {"dublin": "00001-00000002.soi", "burlington": "00005-00000002.toi"}
EMPTY_CALLS = 200_000
POLLS = 200
POLLED = 1_000


def run(bench):
    with bench.connect() as db:
        db.execute("CREATE FUNCTION empty(float8) RETURNS float8 LANGUAGE plpython3u AS 'return 0.0'")
        calls = bench.time(db, f"SELECT sum(empty(n)) FROM generate_series(1, {EMPTY_CALLS}) AS n", repeats=3)
        generated(bench, db, calls / EMPTY_CALLS)
        if not bench.data:
            return bench.note("Real elections: skipped, as no --data was given")
        load(bench, db)
        chances(bench, db, calls / EMPTY_CALLS)
        if bench.peer_python:
            votekit(bench, db)
        else:
            bench.note("VoteKit: skipped, as no --peer-python was given")
        for table in FILES:
            coverage(bench, db, table)
    return None


def generated(bench, db, call):
    for size, length, rows in [(12, 8, 100_000), (1_000, 10, 20_000)]:
        random = np.random.default_rng(bench.seed)
        popularity = np.linspace(0, 3, size) + random.gumbel(size=(rows, size))
        db.execute("CREATE TABLE marks (marks text[])")
        with db.cursor().copy("COPY marks FROM STDIN") as copy:
            for ranking in np.argsort(-popularity, axis=1)[:, :length].tolist():
                copy.write_row([[f"Candidate {number}" for number in ranking]])
        floor = "an empty call per row", rows * call
        db.execute("CREATE TABLE papers AS SELECT pref.marked_ballot(marks) FROM marks")
        seconds = bench.time(db, "SELECT count(pref.marked_ballot(marks)) FROM marks", repeats=1)
        bench.costs(f"marked_ballot, {rows:,} rows of {length} marks", seconds, *floor)
        for rule in ["'borda'", "'copeland'", "'stv', 5"]:
            seconds = bench.time(db, f"SELECT count(*) FROM pref.tally('TABLE papers', {rule})", repeats=2)
            bench.costs(f"tally {rule}, {rows:,} ballots, {size:,} candidates", seconds, *floor)
        db.execute("DROP TABLE marks, papers")
    for size, voters in [(6, 5), (10, 100), (5, 1_000_000)]:
        model = f"pref.mallows(ARRAY(SELECT generate_series(1, {size})::text), {1 - 1 / voters})"
        source = f"$$SELECT {model}, {voters} AS voters$$"
        sql = f"SELECT * FROM pref.win_chances({source}, 'borda', seed => {bench.seed})"
        work = f"win_chances, a close race of {size} among {voters:,} voters with models"
        bench.costs(work, bench.time(db, sql, repeats=1 if size > 6 else 2), "an empty call", call)


def load(bench, db):
    for table, name in FILES.items():
        options = f"--table={table}", "--unranked=last", f"--dsn={bench.dsn}"
        command = Path(sys.executable).with_name("pgpref"), "load", bench.data / "preflib" / name, *options
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    db.execute("CREATE TABLE records (rank1 text, rank2 text, rank3 text, voters int)")
    with db.cursor().copy("COPY records FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write((bench.data / "records/minneapolis_2013.csv").read_bytes())
    db.execute(f"""
        CREATE TABLE minneapolis AS
            SELECT pref.marked_ballot(ARRAY[rank1, rank2, rank3], '{{undervote,overvote}}') AS ballot, voters
            FROM records;
        SELECT setseed({bench.seed % 1000 / 1000});
        CREATE TABLE poll AS SELECT ballot, count(*) AS voters FROM (
            SELECT ballot FROM dublin, generate_series(1, voters) ORDER BY random() LIMIT {POLLED}
        ) AS polled GROUP BY ballot;
        -- A dead heat takes the most simulated elections, so give the runner-up what they lack.
        CREATE TABLE dead_heat AS TABLE poll UNION ALL (
            SELECT pref.ballot(ARRAY[item], 'last'), (max(votes) OVER (PARTITION BY round) - votes)::bigint
            FROM pref.tally('TABLE poll', 'instant-runoff') WHERE item > '' ORDER BY round DESC, votes LIMIT 1
        )""")


def chances(bench, db, call):
    sample = f"{POLLED:,} Dublin West ballots"
    described = {"poll": sample, "dead_heat": f"{sample} made a dead heat", "dublin": "all of Dublin West"}
    for table, options, target in [
        ("poll", "'instant-runoff'", 1_000_000),
        ("dead_heat", "'instant-runoff'", 1_000_000),
        ("dead_heat", "'instant-runoff', electorate => 29988", None),
        ("poll", "'stv', seats => 3", None),
        ("poll", "'copeland'", None),
        ("dublin", "'instant-runoff'", None),
    ]:
        sql = f"SELECT * FROM pref.win_chances('TABLE {table}', {options}, seed => {bench.seed})"
        work = f"win_chances {options}, {described[table]}"
        bench.costs(work, bench.time(db, sql, repeats=2), "an empty call", call, target)


def votekit(bench, db):
    races = [("dublin", "stv", 3), ("dublin", "instant-runoff", 1), ("minneapolis", "instant-runoff", 1)]
    races.append(("poll", "instant-runoff", 1))
    rankings = """
        SELECT sum(voters)::int, pref.describe(ballot) -> 'ranking' FROM {}
        WHERE ballot <> pref.ballot('{{}}', 'last') GROUP BY 2"""
    tasks = [(db.execute(rankings.format(table)).fetchall(), seats) for table, _, seats in races]
    command = bench.peer_python, Path(__file__).with_name("_votekit_peer.py")
    peer = subprocess.run(command, input=json.dumps(tasks), stdout=subprocess.PIPE, text=True, check=True)
    for (table, rule, seats), (building, counting, winners) in zip(
        races, json.loads(peer.stdout), strict=True
    ):
        sql = f"SELECT item, status FROM pref.tally('TABLE {table}', '{rule}', {seats})"
        assert {item for item, status in db.execute(sql) if status == "elected"} == set(winners)
        work = f"tally '{rule}', {table}"
        bench.faster(work, bench.time(db, sql), "VoteKit's profile and FastSTV", building + counting, 5)
        if seats == 1:
            bench.faster(f"one simulated runoff, {table}", one_runoff(db, table), "FastSTV", counting, 50)


def one_runoff(db, table):
    """Seconds to draw an electorate and count it."""
    texts, voters = map(
        list, zip(*db.execute(f"SELECT ballot::text, voters::float8 FROM {table}"), strict=True)
    )
    rule, random = voting_rule("instant-runoff", 1), simulation.generator(0)
    ballots = cast.read([(texts, voters, [1.0] * len(texts))], rule)
    votes, count = np.array(ballots.votes), rule.new_count(len(ballots.candidates), 0)
    poll = polls.Poll(votes, votes, 0 * votes, None)
    return best_time(lambda: count.run(ballots.box, poll.draw(100, random))) / 100


def coverage(bench, db, table):
    """Shares depend only on first preferences, so like ballots are merged to save time."""
    short = f"""SELECT coalesce(pref.ballot(ranking[:1], 'last'), ballot)::text COLLATE "C", sum(voters)
        FROM {table} GROUP BY 1 ORDER BY 1"""
    ballots, voters = zip(*db.execute(short), strict=True)
    voters, random = np.array(voters), np.random.default_rng(bench.seed)
    truth = dict(
        db.execute(f"SELECT item, votes FROM pref.tally('TABLE {table}', 'plurality') WHERE item > ''")
    )
    sql = """SELECT item, share_low, share_high FROM pref.win_chances(
        %s::text[]::pref.ballot[], %s::float8[], 'plurality', %s::int, 1, 0.5, %s::int, %s::float8[])"""
    even, uneven, total = np.ones(len(voters)), 1.0 + np.arange(len(voters)) % 3, int(voters.sum())
    for design, polled, electorate, weights in [
        ("of 200", 200, None, even),
        ("of 1,000", 1_000, None, even),
        ("of 1,000 with weights", 1_000, None, uneven),
        ("of half the electorate", total // 2, total, even),
    ]:
        covered = dict.fromkeys(truth, 0)
        for seed in range(POLLS):
            if electorate:
                counts = random.multivariate_hypergeometric(voters, polled)
            else:
                counts = random.multinomial(polled, voters / weights / (voters / weights).sum())
            for item, low, high in db.execute(
                sql, [[*ballots], counts.tolist(), electorate, seed, weights.tolist()]
            ):
                covered[item] += low <= truth[item] / total <= high
        rates = np.array([*covered.values()]) / POLLS
        verdict = "met" if 0.92 <= rates.mean() <= 0.98 else "MISSED"
        bench.note(
            f"{table}, {POLLS} polls {design}: share intervals cover {rates.mean():.1%} "
            f"({rates.min():.1%} to {rates.max():.1%} by candidate); 92 to 98%: {verdict}"
        )
