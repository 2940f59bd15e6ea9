"""How well each model, fitted to half the voters of an Irish election, foretells the other half."""

import numpy as np

from bench.harness import best_time
from pgpref.fitting import mallows, plackett_luce
from pgpref.fitting.luce_likelihood import BallotLikelihood
from pgpref.fitting.mallows.likelihood import Covering
from pgpref.fitting.profile import from_ballots
from pgpref.models.ballots import from_ranking

ELECTIONS = {"Dublin West": "preflib/00001-00000002.soi", "Dublin North": "preflib/00001-00000001.soi"}
FITS = {"Mallows": (mallows.fit, (1, 5, 15, 30)), "Plackett-Luce": (plackett_luce.fit, (1, 5, 15, 30))}


def run(bench):
    if not bench.data:
        bench.note("skipped, as no --data was given")
        return
    for election, file in ELECTIONS.items():
        seen, unseen = halves(bench.data / file, bench.seed)
        seconds = {}
        for kind, (fit, counts) in FITS.items():
            for count in counts:
                fitted = []
                seconds[kind, count] = best_time(lambda: fitted.append(fit(seen, count)), 1)  # noqa: B023
                per_voter, misplaced = held_out(fitted[0].model, unseen)
                bench.note(
                    f"{election}, {count} of {kind}: {per_voter:.3f} per held-out voter, "
                    f"{misplaced:.1%} of first preferences misplaced, {seconds[kind, count]:.2g} s"
                )
        work = f"{election}: 15 of Plackett-Luce"
        bench.faster(work, seconds["Plackett-Luce", 15], "30 of Mallows", seconds["Mallows", 30], 2)


def halves(path, seed):
    rows = [line.split(":") for line in path.read_text("utf-8").splitlines() if not line.startswith("#")]
    ballots = [from_ranking(order.strip().split(","), "last") for _, order in rows]
    voters = np.array([int(count) for count, _ in rows])
    seen = np.random.default_rng(seed).binomial(voters, 0.5)
    return [from_ballots(zip(ballots, half.tolist(), strict=True)) for half in (seen, voters - seen)]


def held_out(model, profile):
    """The log-likelihood per voter, and the share of first preferences that go to the wrong candidate."""
    rows, size = profile.covering, len(profile.items)
    chances, firsts = np.zeros(len(rows.voters)), np.zeros(size)
    for weight, part in model.parts or [(1, model)]:
        order = [profile.items.index(item) for item in part.items]
        first = np.empty(size)
        first[order] = part.law.worths or part.phi ** np.arange(size)
        if part.law.worths:
            logs = BallotLikelihood(profile).of_each_ballot(np.log(first))
        else:
            logs = Covering(rows, size, 1).logs(tuple(order), -np.log(part.phi or 1e-300))
        chances += weight * np.exp(logs)
        firsts += weight * first / first.sum()
    shares = rows.voters / rows.voters.sum()
    return shares @ np.log(chances), np.abs(
        firsts - np.bincount(rows.members[rows.starts[:-1]], shares)
    ).sum() / 2
