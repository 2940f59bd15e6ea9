"""Plackett-Luce beside the same sweep from a source, correlated normals beside numpy, and aggregates."""

import json
import subprocess

import numpy as np

from bench.harness import best_time
from pgpref.inference.engines.sampling.engine import trials_for_one

TOLERANCE = 0.003
VALUES_PER_BATCH = 1 << 16
PEER = """
import json, sys, time
import numpy as np
from winning.factor.topk import rank_probabilities
means, own, loadings = map(np.array, json.load(sys.stdin))
times = []
for _ in range(2):
    start = time.perf_counter()
    found = rank_probabilities(-means, D=own, V=loadings)
    times.append(time.perf_counter() - start)
print(json.dumps([min(times), found.tolist()]))
"""


def numpy_rank_chances(means, covariance, draws):
    """In batches that fit the processor's cache, which is faster than all at once."""
    size, random, factor = len(means), np.random.default_rng(0), np.linalg.cholesky(covariance).T
    counts, batch, offsets = np.zeros(size * size, int), VALUES_PER_BATCH // size, np.arange(size) * size
    for done in range(0, draws, batch):
        scores = random.standard_normal((min(batch, draws - done), size)) @ factor
        scores -= means
        counts += np.bincount((scores.argsort(axis=1) + offsets).ravel(), minlength=size * size)
    return counts / draws


def normals(bench, db):
    random, draws = np.random.default_rng(bench.seed), trials_for_one(TOLERANCE)
    for size in (10, 100):
        loadings = random.normal(size=(size, 2 * size))
        means, covariance = random.normal(size=size), loadings @ loadings.T / size
        db.execute(
            f"CREATE TABLE normals{size} AS SELECT pref.joint_normal(%s, %s, %s) AS model",
            [[str(n) for n in range(size)], means.tolist(), covariance.tolist()],
        )
        sql = f"SELECT sum(probability) FROM normals{size}, pref.positions(model, tolerance => {TOLERANCE})"
        peer = best_time(
            lambda means=means, covariance=covariance: numpy_rank_chances(means, covariance, draws)
        )
        work = f"rank chances of {size} correlated normals"
        bench.faster(work, bench.time(db, sql), "numpy, with as many draws", peer, 2)


def against_winning(bench, db):
    """It takes a covariance that is a diagonal plus one or two factors, and integrates."""
    random = np.random.default_rng(bench.seed)
    for size, factors in [(10, 1), (10, 2), (100, 1)]:
        means, own = random.normal(size=size), random.uniform(0.5, 1.5, size)
        loadings = random.normal(size=(size, factors)) / 2
        given = json.dumps([means.tolist(), own.tolist(), loadings.tolist()])
        peer = subprocess.run([bench.peer_python, "-c", PEER], input=given, capture_output=True, text=True)
        work = f"rank chances of {size} normals with {factors} factors"
        if peer.returncode:
            bench.note(f"{work}: winning gives no answer")
            continue
        seconds, expected = json.loads(peer.stdout)
        sql = f"SELECT * FROM pref.positions(pref.joint_normal(%s, %s, %s), tolerance => {TOLERANCE})"
        model = [
            [str(n) for n in range(size)],
            means.tolist(),
            (np.diag(own) + loadings @ loadings.T).tolist(),
        ]
        gap = max(abs(p - expected[int(item)][rank - 1]) for item, rank, p in db.execute(sql, model))
        bench.faster(f"{work} (agrees to {gap:.0e})", bench.time(db, sql, model, 2), "winning", seconds)


def plackett_luce(bench, db):
    db.execute(
        "CREATE TABLE racers AS SELECT n, exp(3 * random()) AS worth FROM generate_series(1, 1000) AS n"
    )
    db.execute("""CREATE TABLE race AS
        SELECT pref.plackett_luce(array_agg(n::text), array_agg(worth)) AS model FROM racers""")
    source = "'SELECT n, pref.exponential(worth) FROM racers'"
    for call, same in [
        ("positions(model)", f"rank_distribution({source}, ascending => true)"),
        ("positions(model, 10)", f"rank_distribution({source}, 10, ascending => true)"),
        ("top_k(model, 10)", f"top_k({source}, 10, ascending => true)"),
    ]:
        ours = bench.time(db, f"SELECT sum(probability) FROM race, pref.{call}", repeats=3)
        floor = bench.time(db, f"SELECT sum(probability) FROM pref.{same}", repeats=3)
        bench.costs(f"{call}, Plackett-Luce of 1,000 items", ours, "the sweep from a source", floor, 1.5)


def aggregates(bench, db):
    db.execute("CREATE FUNCTION empty(bigint, text, float8) RETURNS bigint LANGUAGE plpython3u AS 'return 0'")
    db.execute("""CREATE TABLE chain AS SELECT n / 100 AS draw, (n % 100)::text AS item, random() AS value, n
        FROM generate_series(0, 199999) AS n""")
    floor = bench.time(db, "SELECT count(empty(draw, item, value)) FROM chain", repeats=3)
    ballots = "(SELECT pref.ballot_agg((n % {0})::text, n + 1, 'last') FROM chain GROUP BY n / {0}) AS b"
    for work, sql in [
        ("draws_agg", "SELECT pref.draws_agg(draw, item, value) IS NULL FROM chain"),
        ("ballot_agg of 100 items", f"SELECT count(b) FROM {ballots.format(100)}"),
        ("ballot_agg of 10,000 items", f"SELECT count(b) FROM {ballots.format(10000)}"),
    ]:
        bench.costs(f"{work}, 200,000 rows", bench.time(db, sql, repeats=2), "empty calls", floor)


def run(bench):
    with bench.connect() as db:
        db.execute("SELECT setseed(%s)", [bench.seed % 1000 / 1000])
        normals(bench, db)
        if bench.peer_python:
            against_winning(bench, db)
        else:
            bench.note("correlated normals against winning: skipped, as it needs --peer-python")
        plackett_luce(bench, db)
        aggregates(bench, db)
