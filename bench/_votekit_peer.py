"""Time VoteKit's FastSTV. Runs in the peer's Python; JSON in and out."""

import json
import sys
import time

import pandas
from votekit.elections import FastSTV
from votekit.pref_profile import RankProfile


def profile_of(rows):
    """From a data frame, which is several times faster than from its ballot objects."""
    longest = max(len(ranking) for _, ranking in rows)
    cells = {name: frozenset([name]) for _, ranking in rows for name in ranking}
    padded = [[*map(cells.get, ranking), *[frozenset("~")] * (longest - len(ranking))] for _, ranking in rows]
    frame = pandas.DataFrame(padded, columns=[f"Ranking_{rank + 1}" for rank in range(longest)])
    frame["Voter Set"] = [set()] * len(rows)
    frame["Weight"] = [float(voters) for voters, _ in rows]
    frame.index.name = "Ballot Index"
    return RankProfile(df=frame, candidates=sorted(cells), max_ranking_length=longest)


def timed(rows, seats):
    builds, counts = [], []
    for _ in range(3):
        start = time.perf_counter()
        profile = profile_of(rows)
        built = time.perf_counter()
        election = FastSTV(profile, n_seats=seats, tiebreak="random")
        builds.append(built - start)
        counts.append(time.perf_counter() - built)
    return min(builds), min(counts), sorted(name for group in election.get_elected() for name in group)


json.dump([timed(*task) for task in json.load(sys.stdin)], sys.stdout)
