"""Run by --peer-python: prints the seconds and ratings of evalica and arena-rank on one row per battle."""

import json
import sys
import time

import evalica
import numpy as np
import pandas as pd
from arena_rank.models.bradley_terry import BradleyTerry
from arena_rank.utils.data_utils import PairDataset

counts = pd.read_csv(sys.argv[1]).rename(columns={"wins_a": "a", "wins_b": "b"})
counts = counts.melt(["model_a", "model_b"], var_name="winner")
rows = counts.loc[counts.index.repeat(counts.value)].sample(frac=1, random_state=0).reset_index(drop=True)
rows["winner"] = rows.winner.map({"a": "model_a", "b": "model_b", "ties": "tie", "both_bad": "both_bad"})
sides = {"model_a": evalica.Winner.X, "model_b": evalica.Winner.Y}
winners = [sides.get(winner, evalica.Winner.Draw) for winner in rows.winner]
# Each peer gets its rows in memory, in the form that it reads fastest.
xs, ys = rows.model_a.tolist(), rows.model_b.tolist()


def by_evalica():
    return np.log(evalica.bradley_terry(xs, ys, winners).scores).to_dict()


def by_arena_rank():
    dataset = PairDataset.from_pandas(rows)
    result = BradleyTerry(len(dataset.competitors)).compute_ratings_and_cis(dataset)
    return dict(zip(result["competitors"], (np.log(10) / 400 * result["ratings"]).tolist(), strict=True))


results = {}
for name, fit in ("evalica", by_evalica), ("arena-rank", by_arena_rank):
    times = []
    for _ in range(2):  # the first call compiles
        start = time.perf_counter()
        ratings = fit()
        times.append(time.perf_counter() - start)
    mean = np.mean(list(ratings.values()))
    results[name] = min(times), {item: rating - mean for item, rating in ratings.items()}
print(json.dumps(results))
