"""The cost of each reader on each kind of model as the items grow, plotted to build/cliffs.png.

One more item should neither double the cost nor halve it. A step that seems to is timed again.
"""

import time
from itertools import count, pairwise
from pathlib import Path

import psycopg
from matplotlib.figure import Figure

SIZES = [*range(6, 27), 32, 33, 48, 64, 65, 100, 101, 200, 201]
LAST_SECONDS = 0.1  # a curve ends at its first point past this
NOISE_SECONDS = 1e-3  # added to both ends of a step
MOST_STEP = 2

# Each call has parameters of its own, so that no answer is cached. `near` is the item so far down the list.
SETUP = """
CREATE FUNCTION names(size int) RETURNS text[]
    RETURN ARRAY(SELECT n::text FROM generate_series(1, size) AS n);
CREATE FUNCTION near(size int, shares float8[]) RETURNS text[]
    RETURN ARRAY(SELECT ceil(size * share)::text FROM unnest(shares) AS share);
CREATE FUNCTION numbers(size int, salt float8) RETURNS float8[]
    RETURN ARRAY(SELECT 0.6 + 0.3 * sin(n) + salt FROM generate_series(1, size) AS n);
CREATE TABLE one (model pref.model);
"""
MALLOWS = "pref.mallows(names({n}), 0.8 + {salt})"
LUCE = "pref.plackett_luce(names({n}), numbers({n}, {salt}))"
SCORES = """(SELECT pref.model_agg(item, pref.normal(mean, 0.3))
    FROM unnest(names({n}), numbers({n}, {salt})) AS t (item, mean))"""
EVIDENCE = {
    "a top three": "pref.ballot(near({n}, '{{0.5,0.1,0.9}}'), 'last')",
    "two pairs": "pref.pairs(near({n}, '{{0.7,0.3}}'), near({n}, '{{0.1,0.9}}'))",
    "the order of five": "pref.ballot(near({n}, '{{0.5,0.1,0.9,0.3,0.7}}'), 'unknown')",
    "an event": "'x > y', jsonb_build_object('x', near({n}, '{{0.7,0.9}}'), 'y', near({n}, '{{0.1,0.3}}'))",
}
KINDS = {
    "Mallows": MALLOWS,
    "generalized Mallows": "pref.generalized_mallows(names({n}), numbers({n}, {salt}))",
    "Plackett-Luce": LUCE,
    "mixture": f"pref.mixture(ARRAY[{MALLOWS}, {LUCE}], ARRAY[1, 2])",
    "scores": SCORES,
    "correlated normals, to 0.05": """pref.joint_normal(names({n}), numbers({n}, {salt}), ARRAY(
        SELECT ARRAY(SELECT least(a, b) FROM generate_series(1, {n}) AS b)
        FROM generate_series(1, {n}) AS a))""",
    "draws": """(SELECT pref.draws_agg(draw, item, sin(draw * item::int * (1 + {salt})))
        FROM generate_series(1, 50) AS draw, unnest(names({n})) AS item)""",
    "scores given a top three": f"pref.given({SCORES}, {EVIDENCE['a top three']})",
    **{
        f"{name} given {evidence}": f"pref.given({prior}, {EVIDENCE[evidence]})"
        for name, prior in (("Mallows", MALLOWS), ("Plackett-Luce", LUCE))
        for evidence in EVIDENCE
    },
}
READERS = {
    "prob": "SELECT pref.prob(model, $$'2' > '4' > '3'$$, '{{}}'::jsonb, {tolerance}) FROM one",
    "top_k": "SELECT count(*) FROM one, pref.top_k(model, 5, {tolerance})",
    "positions": "SELECT count(*) FROM one, pref.positions(model, NULL, {tolerance})",
    "pairwise": "SELECT count(*) FROM one, pref.pairwise(model, {tolerance})",
    "rank_summary": "SELECT count(*) FROM one, pref.rank_summary(model, 0.9, {tolerance})",
    "expected_scores": "SELECT count(*) FROM pref.expected_scores('one', 'borda', {tolerance})",
    "log_likelihood": "SELECT pref.log_likelihood(model, pref.pairs('{{4}}', '{{2}}'), {tolerance}) FROM one",
    "sample": "SELECT count(*) FROM one, pref.sample(model, 100)",
}
_salts = count()


def run(bench):
    figure = Figure(figsize=(18, 15), layout="constrained")
    with bench.connect() as db:
        db.execute(SETUP + "SET pref.max_seconds = 2; SET synchronous_commit = off")
        for kind, axes in zip(KINDS, figure.subplots(4, 4, sharex=True, sharey=True).flat, strict=True):
            curves = {reader: sweep(db, kind, reader) for reader in READERS}
            for reader, curve in curves.items():
                axes.loglog(curve.keys(), curve.values(), ".-", label=reader)
            axes.set(title=kind)
            _, size, reader = max((*step, reader) for reader in curves for step in steps(curves[reader]))
            low, high = sorted([curves[reader][n] + NOISE_SECONDS for n in (size, size + 1)])
            work = f"{kind}: the worst step, {reader} at {size} and {size + 1} items"
            bench.costs(work, high, "the cheaper", low, MOST_STEP)
    figure.axes[0].legend()
    figure.supxlabel("items")
    figure.supylabel("seconds")
    Path("build").mkdir(exist_ok=True)
    figure.savefig("build/cliffs.png", dpi=90)


def steps(curve):
    """How many times the dearer of two neighbouring sizes costs the cheaper, and the smaller size."""
    for size, larger in pairwise(curve):
        if larger == size + 1:
            ratio = (curve[larger] + NOISE_SECONDS) / (curve[size] + NOISE_SECONDS)
            yield max(ratio, 1 / ratio), size


def sweep(db, kind, reader):
    curve = {}
    for size in SIZES:
        curve[size] = seconds(db, kind, reader, size)
        if curve[size] > LAST_SECONDS:
            break
    for _ in range(2):
        for size in {n + more for ratio, n in steps(curve) if ratio > 0.8 * MOST_STEP for more in (0, 1)}:
            curve[size] = (
                min(curve[size], seconds(db, kind, reader, size)) if curve[size] < 1 else curve[size]
            )
    return curve


def seconds(db, kind, reader, size):
    """A refusal counts as the budget that it met."""
    model = KINDS[kind].format(n=size, salt=f"{next(_salts)}e-7")
    db.execute(f"DELETE FROM one; INSERT INTO one SELECT {model}")
    start = time.perf_counter()
    try:
        db.execute(READERS[reader].format(tolerance=0.05 if "correlated" in kind else 0))
    except (psycopg.errors.ProgramLimitExceeded, psycopg.errors.FeatureNotSupported):
        return 2.0
    return time.perf_counter() - start
