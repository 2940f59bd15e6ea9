"""Rankings of uncertain scores: against the `winning` package, across kinds of score, and as tables grow."""

import json
import subprocess

from bench.harness import best_time, peak_memory

PEER = """
import json, sys, time
import numpy as np
from winning.factor.topk import rank_probabilities, top_k_probabilities
means, sds, k = json.load(sys.stdin)
means, variances, times = -np.array(means), np.array(sds) ** 2, []
while len(times) < 3 and sum(times) < 4:
    start = time.perf_counter()
    found = top_k_probabilities(means, k, D=variances) if k else rank_probabilities(means, D=variances)[:, 0]
    times.append(time.perf_counter() - start)
print(json.dumps([min(times), found.tolist()]))
"""

NORMAL = "pref.normal(mean, sd)"
UNIFORM = "pref.uniform(mean - 1.7 * sd, mean + 1.7 * sd)"
OWN_BINS = """pref.histogram(ARRAY[mean - 2.5 * sd, mean - 1.5 * sd, mean - sd / 2, mean + sd / 2,
    mean + 1.5 * sd, mean + 2.5 * sd], '{1,4,6,4,1}')"""
SHARED_BINS = """pref.histogram('{-5,-4,-3,-2,-1,0,1,2,3,4,5}',
    ARRAY(SELECT exp(-least(((x - 0.5 - mean) / sd) ^ 2 / 2, 50)) FROM generate_series(-4, 5) x))"""
KINDS = {
    "uniforms": UNIFORM,
    "histograms on 10 shared bins": SHARED_BINS,
    "histograms on 5 bins of their own": OWN_BINS,
    "mixed kinds": f"""CASE id % 5 WHEN 0 THEN {NORMAL} WHEN 1 THEN {UNIFORM} WHEN 2 THEN {OWN_BINS}
        WHEN 3 THEN pref.certain(mean) ELSE pref.maybe(pref.student_t(5, mean, sd), 0.8) END""",
}
CALLS = {
    "top-10": "top_k({}, 10)",
    "rank_summary": "rank_summary({})",
    "prf_exp": "prf_exp({}, 0.9)",
    "expected_rank": "expected_rank({})",
}


def make_table(db, name, rows, per_unit=None):
    """Means are standard normal, so that all rows overlap, or spread at `per_unit` rows to a unit."""
    mean = (
        "sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random())"
        if per_unit is None
        else f"random() * {rows / per_unit}"
    )
    columns = f"id, {mean} AS mean, 0.5 + random() AS sd"
    db.execute(f"CREATE TABLE {name} AS SELECT {columns} FROM generate_series(1, {rows}) id")
    db.execute(f"VACUUM ANALYZE {name}")


def ranking(call, table, score=NORMAL):
    return f"SELECT count(*) FROM pref.{call.format(f'$$SELECT id, {score} FROM {table}$$')}"


def against_winning(bench, db):
    for table, k, call, value in [
        ("t1000", 10, "top_k({}, 10)", "probability"),
        ("t10000", 10, "top_k({}, 10)", "probability"),
        ("t1000", 0, "rank_summary({})", "p_first"),
    ]:
        means, sds = db.execute(
            f"SELECT array_agg(mean ORDER BY id), array_agg(sd ORDER BY id) FROM {table}"
        ).fetchone()
        peer = subprocess.run(
            [bench.peer_python, "-c", PEER],
            input=json.dumps([means, sds, k]),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        peer_seconds, expected = json.loads(peer.stdout)
        sql = ranking(call, table).replace("count(*)", f"id::int, {value}")
        gap = max(abs(got - expected[row - 1]) for row, got in db.execute(sql))
        work = f"{'top-10' if k else 'rank_summary'} of {len(means):,} normals (agrees to {gap:.0e})"
        bench.faster(work, bench.time(db, sql), "winning", peer_seconds, 15)
    seconds = bench.time(db, ranking("rank_distribution({})", "t1000"))
    bench.faster("rank_distribution of 1,000 normals, as rows", seconds, "winning", peer_seconds, 15)


def across_kinds(bench, db):
    for number, score in enumerate([NORMAL, *KINDS.values()]):
        for table in ("t1000", "t10000"):
            db.execute(f"CREATE TABLE {table}_{number} AS SELECT id, {score} AS score FROM {table}")
    for name, rows in [
        ("top-10", 10_000),
        ("rank_summary", 1000),
        ("expected_rank", 10_000),
        ("prf_exp", 10_000),
    ]:
        floor = bench.time(db, ranking(CALLS[name], f"t{rows}_0", "score"))
        for number, kind in enumerate(KINDS, 1):
            seconds = bench.time(db, ranking(CALLS[name], f"t{rows}_{number}", "score"), repeats=3)
            bench.costs(f"{name} of {rows:,} {kind}", seconds, "normals", floor, 3)


def ties_and_losses(bench, db):
    for name, call in CALLS.items():
        few, many = (
            bench.time(db, ranking(call, table, "pref.certain(id % 5)"), repeats=2)
            for table in ("t1000", "t10000")
        )
        bench.costs(f"{name} of 10,000 rows on five values", many, "1,000", few, 13)
    for table in ("t10", "t10000"):
        loss, best = (bench.time(db, ranking(call, table)) for call in ("expected_loss({})", "top_k({}, 1)"))
        bench.costs(f"expected_loss of {int(table[1:]):,} normals", loss, "top-1", best)


def small_rankings(bench, db):
    db.execute("CREATE FUNCTION trivial() RETURNS int LANGUAGE plpython3u AS 'return 1'")
    floor = best_time(lambda: db.execute("SELECT trivial()").fetchall(), 2000)
    for name, call in CALLS.items():
        sql = ranking(call.replace("10", "3"), "t10").replace("count(*)", "*")
        bench.costs(
            f"{name.replace('10', '3')} of 10 normals",
            bench.time(db, sql, repeats=2000),
            "a trivial PL/Python call",
            floor,
            10,
        )


def growth(bench):
    for name, call in CALLS.items():
        runs = []
        for table in ("long100000", "long1000000"):
            with bench.connect() as db:
                db.execute(ranking(call, "t10"))
                idle = peak_memory(db)
                runs.append((bench.time(db, ranking(call, table), repeats=2), peak_memory(db)))
        (small, small_memory), (large, large_memory) = runs
        memory = (
            f"peak {large_memory:.0f} MB, {(large_memory - idle) / (small_memory - idle):.1f}x the memory"
        )
        bench.costs(f"{name} of 1,000,000 normals ({memory})", large, "100,000", small, 13)


def other_functions(bench, db):
    db.execute("CREATE FUNCTION empty(float8, float8) RETURNS float8 LANGUAGE plpython3u AS 'return 1.0'")
    floor = bench.time(db, "SELECT count(empty(mean, sd)) FROM t10000")
    for call in [
        NORMAL,
        "pref.gamma(sd, 2)",
        "pref.from_interval(mean, mean - sd, mean + 2, 0.95)",
        OWN_BINS,
        f"pref.truncated({NORMAL}, 0, 9)",
        f"pref.mixture(ARRAY[{NORMAL}, {UNIFORM}], '{{1,2}}')",
        f"pref.cdf({NORMAL}, 0)",
        f"pref.quantile({NORMAL}, 0.9)",
        f"pref.mean({NORMAL})",
        f"pref.describe({NORMAL})",
    ]:
        seconds = bench.time(db, f"SELECT count({call}) FROM t10000", repeats=3)
        bench.costs(f"{call.split('(')[0]} on 10,000 rows", seconds, "an empty PL/Python call", floor)
    places = """CASE id % 3 WHEN 0 THEN pref.disc(ARRAY[mean, sd], 0.01)
        WHEN 1 THEN pref.box(ARRAY[mean, sd], ARRAY[mean + 0.02, sd + 0.01])
        ELSE pref.round_gaussian(ARRAY[mean, sd], 0.01) END"""
    preferred = "ARRAY(SELECT id::text FROM {} ORDER BY mean + sd DESC LIMIT 30)"
    for table, rows in [("t10", 10), ("t1000", 1000)]:
        arrays = f"SELECT array_agg(id) i, array_agg({NORMAL}) s FROM {table}"
        floor_sql = ranking(CALLS["top-10"].replace("10", "3"), table)
        for name, sql in [
            ("prf", ranking("prf({}, '{{3,2,1}}')", table)),
            ("knn", ranking("knn({}, '{{0,1}}', 3)", table, places)),
            (
                "top_k from arrays",
                f"SELECT count(*) FROM ({arrays}) a, pref.top_k(i, s, 3)",
            ),
            ("top_k by 1,000 samples", ranking("top_k({}, 3, samples => 1000)", table)),
            ("fit_prf", ranking(f"fit_prf({{}}, {preferred.format(table)})", table)),
            ("fit_prf_exp", ranking(f"fit_prf_exp({{}}, {preferred.format(table)})", table)),
            (
                "approximate_prf",
                f"SELECT * FROM pref.approximate_prf(ARRAY(SELECT 1.0 / id FROM {table}), 6)",
            ),
        ]:
            bench.profile(f"{name}, {rows:,} rows", sql, floor_sql, "top-3")


def run(bench):
    with bench.connect() as db:
        db.execute("SELECT setseed(%s)", [bench.seed % 10**6 / 10**6])
        for rows in (10, 1000, 10_000):
            make_table(db, f"t{rows}", rows)
        for rows in (100_000, 1_000_000):
            make_table(db, f"long{rows}", rows, per_unit=5)
        if bench.peer_python:
            against_winning(bench, db)
        else:
            bench.note("scores against winning: skipped, as it needs --peer-python")
        across_kinds(bench, db)
        ties_and_losses(bench, db)
        small_rankings(bench, db)
        other_functions(bench, db)
    growth(bench)
