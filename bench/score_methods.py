"""The experiments of Li and Deshpande (VLDB 2010): Kendall distance to the true ranking, against time.

Rows are ranked by PRF with weights 1 / rank. The plot goes to build/score_methods.png.
"""

import time
from pathlib import Path

import numpy as np
from scipy import special

ROWS = 1000
WEIGHTS = [1 / rank for rank in range(1, ROWS + 1)]
# The score and the further arguments of each method, and the sizes at which it runs.
METHODS = {
    "default": ("score", "", [None]),
    "spline": ("pref.spline(score, {})", "", [2, 4, 8, 16]),
    "discretization": ("pref.discretize(score, {})", "", [2, 8, 32]),
    "Monte Carlo": ("score", ", samples => {}, seed => 1", [100, 1000, 10_000, 40_000]),
}


def gaussians(random):
    """30% of the rows are uncertain, with a mean sd of 5, truncated at 7 sd. The rest are certain."""
    means, sds = random.uniform(0, 1000, ROWS), random.uniform(2, 8, ROWS) * (random.random(ROWS) < 0.3)
    return means, sds, reference_values(means, sds)


def reference_values(means, sds):
    """Independent of the engine: E[1 / rank] is the integral over z of E[z ^ rows ahead]."""
    z, z_weights = (np.polynomial.legendre.leggauss(200) + np.array([[1], [0]])) / 2
    nodes, weights = (np.polynomial.legendre.leggauss(6) + np.array([[1], [0]])) / 2
    uncertain, certain = sds > 0, np.sort(means[sds == 0])
    cuts = np.unique(np.concatenate([certain, np.arange(-60.0, 1061)]))
    x = np.concatenate([means[~uncertain], (cuts[:-1, None] + np.diff(cuts)[:, None] * nodes).ravel()])
    x_weights = np.concatenate([np.zeros(len(certain)), (np.diff(cuts)[:, None] * weights).ravel()])
    standard = (x - means[uncertain, None]) / sds[uncertain, None]
    ahead, mass = special.ndtr(-standard), np.exp(-(standard**2) / 2) * x_weights
    mass /= mass.sum(axis=1, keepdims=True)
    certain_ahead = len(certain) - np.searchsorted(certain, x, side="right")
    values = np.zeros(ROWS)
    for point, weight in zip(z, z_weights, strict=True):
        factors = 1 - (1 - point) * ahead
        field = weight * factors.prod(axis=0) * point**certain_ahead
        values[uncertain] += (mass / factors) @ field
        values[~uncertain] += field[: len(certain)]
    return values


def order_d(d):
    """Equal sds, so the true order is that of the means."""
    means = np.arange(1, ROWS + 1) * 10.0**-d
    return means, np.ones(ROWS), means


def reversals(values, truth):
    """Pairs that are reversed; a pair that is tied counts half."""
    ordered = values[np.argsort(truth)]
    earlier, later = (ordered[index] for index in np.triu_indices(len(ordered), 1))
    return float(np.sum(earlier > later) + np.sum(earlier == later) / 2)


def curves(db, means, sds, truth):
    db.execute("DROP TABLE IF EXISTS t")
    db.execute(
        """CREATE TABLE t AS SELECT id, pref.truncated(pref.normal(m, s), m - 7 * s, m + 7 * s) AS score
        FROM unnest(%s::float8[], %s::float8[]) WITH ORDINALITY u(m, s, id)""",
        [means.tolist(), sds.tolist()],
    )
    for method, (score, arguments, sizes) in METHODS.items():
        points = []
        for size in sizes:
            sql = f"SELECT value FROM pref.prf(%s, %s{arguments.format(size)}) ORDER BY id::int"
            start = time.perf_counter()
            values = db.execute(sql, [f"SELECT id, {score.format(size)} FROM t", WEIGHTS]).fetchall()
            points.append((time.perf_counter() - start, reversals(np.ravel(values), truth)))
        yield method, points


def plot(results, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 5.2), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True, sharey=True).ravel()
    for axes, (name, methods) in zip(panels, results.items(), strict=True):
        for (method, points), marker in zip(methods.items(), "*os^", strict=True):
            size = 13 if method == "default" else 4
            axes.plot(*zip(*points, strict=True), marker=marker, markersize=size, label=method, clip_on=False)
        axes.set(title=name, xscale="log")
        axes.set_yscale("symlog", linthresh=1)
        axes.grid(alpha=0.25)
    panels[0].set_ylim(0, 1e6)
    figure.supxlabel("seconds through SQL", size="medium")
    figure.supylabel("pairs out of order (Kendall distance)", size="medium")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=110, metadata={"Software": None})


def run(bench):
    sets = {"1,000 Gaussians": gaussians(np.random.default_rng(bench.seed))}
    sets |= {f"ORDER-{d}": order_d(d) for d in range(1, 6)}
    with bench.connect() as db:
        db.execute("SELECT pref.top_k('VALUES (1, pref.spline(pref.normal(0, 1), 2))', 1, samples => 1)")
        results = {name: dict(curves(db, *data)) for name, data in sets.items()}
    for name, methods in results.items():
        [(seconds, distance)] = methods["default"]
        for method, points in list(methods.items())[1:]:
            # The cheapest run that is as good as any.
            other_seconds, other_distance = min(points, key=lambda point: point[::-1])
            peer = f"{method}, {other_distance:,.0f} reversals"
            bench.faster(f"{name}, {distance:,.0f} reversals", seconds, peer, other_seconds)
    plot(results, Path("build/score_methods.png"))
