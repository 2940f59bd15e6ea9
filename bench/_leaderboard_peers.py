"""Run by --peer-python, with a peer and a CSV file. Prints the seconds to read and to fit, and the answer.

Each peer gets its rows in memory, in the form that it reads fastest, before the clock of its fit starts.
"""

import json
import sys
import time

import numpy as np
import pandas as pd


def evalica(rows):
    import evalica

    sides = {1: evalica.Winner.X, 0: evalica.Winner.Y, 0.5: evalica.Winner.Draw}
    xs, ys, winners = rows.a.tolist(), rows.b.tolist(), [sides[outcome] for outcome in rows.outcome.tolist()]

    def fit():
        logs = np.log(evalica.bradley_terry(xs, ys, winners).scores)
        return (logs - logs.mean()).to_dict()

    return fit


def whr(rows):
    from whr import Base

    games = list(zip(rows.a, rows.b, rows.outcome.map({1: "B", 0: "W", 0.5: "D"}), rows.day, strict=True))

    def fit():
        base = Base(config={"w2": (0.15 * 400 / np.log(10)) ** 2 / 365})
        for game in games:
            base.create_game(*game)
        base.iterate(50)

    return fit


def kickscore(rows):
    import kickscore
    from kickscore.kernel import Constant, Wiener

    def fit():
        model = kickscore.TernaryModel(margin=0.4)
        for team in {*rows.a, *rows.b}:
            model.add_item(team, kernel=Constant(1.0) + Wiener(0.01, -1.0))
        for a, b, outcome, day in zip(rows.a, rows.b, rows.outcome, rows.day, strict=True):
            winner, loser = (b, a) if outcome == 0 else (a, b)
            model.observe([winner], [loser], t=day / 365, tie=outcome == 0.5)
        model.fit()

    return fit


def statsmodels(rows):
    from statsmodels.discrete.discrete_model import Logit

    items = np.arange(1, rows.a.max() + 1)
    design = 1.0 * np.equal.outer(rows.a.values, items) - np.equal.outer(rows.b.values, items)

    def fit():
        found = Logit(rows.outcome.values, design).fit(
            disp=0, cov_type="cluster", cov_kwds={"groups": rows.cluster.values}
        )
        return {"1": found.bse[0]}

    return fit


def xlogit(rows):
    """A ranking is a choice among all its entries, then among all but the first, and so on."""
    from xlogit import MultinomialLogit

    size, names = rows["rank"].max(), [name for name in rows if name.startswith("x")]
    stages = [
        rows.assign(choice=rows.contest * size + k, left=rows["rank"] > k, won=rows["rank"] == k + 1)
        for k in range(size - 1)
    ]
    long = pd.concat(stages).sort_values(["choice", "item"])

    def fit():
        model = MultinomialLogit()
        model.fit(
            long[names],
            long.won,
            names,
            long.item,
            long.choice,
            avail=long.left,
            fit_intercept=True,
            verbose=0,
        )
        return dict(zip(model.coeff_names, model.coeff_.tolist(), strict=True))

    return fit


PEERS = {peer.__name__: peer for peer in (evalica, whr, kickscore, statsmodels, xlogit)}
PEERS[sys.argv[1]](pd.read_csv(sys.argv[2], nrows=10))  # only to import the peer
start = time.perf_counter()
fit = PEERS[sys.argv[1]](pd.read_csv(sys.argv[2]))
reading, times = time.perf_counter() - start, []
while len(times) < 3 and sum(times) < 10:
    start = time.perf_counter()
    answer = fit()
    times.append(time.perf_counter() - start)
print(json.dumps([reading, min(times), answer]))
