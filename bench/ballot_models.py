"""How well each model, fitted to half the voters of an Irish election, foretells the other half."""

import numpy as np

from bench.harness import best_time
from pgpref.fitting.mallows import fit as mallows
from pgpref.fitting.mallows.likelihood import Covering
from pgpref.fitting.profile import from_ballots
from pgpref.fitting.ratings.rankings import Rankings
from pgpref.models import stored
from pgpref.models.ballots import from_ranking
from tests.fitting.fits import fit_ballots

ELECTIONS = {"Dublin West": "preflib/00001-00000002.soi", "Dublin North": "preflib/00001-00000001.soi"}
FITS = {
    "Mallows": lambda votes, count: mallows.fit(from_ballots(votes), count),
    "Plackett-Luce": lambda votes, count: fit_ballots(votes, components=count),
}


def run(bench):
    if not bench.data:
        bench.note("skipped, as no --data was given")
        return
    for election, file in ELECTIONS.items():
        seen, unseen = halves(bench.data / file, bench.seed)
        seconds = {}
        for kind, fit in FITS.items():
            for count in 1, 5, 15, 30:
                fitted = []
                seconds[kind, count] = best_time(lambda: fitted.append(fit(seen, count)), 1)  # noqa: B023
                per_voter, misplaced = held_out(stored.load(fitted[0].dump()), unseen)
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
    return [[*zip(ballots, half.tolist(), strict=True)] for half in (seen, voters - seen)]


def held_out(model, votes):
    """The log-likelihood per voter, and the share of first preferences that go to the wrong candidate."""
    profile, (luce, _) = from_ballots(votes), Rankings.of_ballots(votes, False).likelihood(None)
    rows, size = profile.covering, len(profile.items)
    chances, firsts = np.zeros(len(rows.voters)), np.zeros(size)
    for weight, part in model.parts or [(1, model)]:
        order = [profile.items.index(item) for item in part.items]
        first = np.empty(size)
        first[order] = part.law.worths or part.phi ** np.arange(size)
        if part.law.worths:
            logs = luce.logs(np.log(first))
        else:
            logs = Covering(rows, size, 1).logs(tuple(order), -np.log(part.phi or 1e-300))
        chances += weight * np.exp(logs)
        firsts += weight * first / first.sum()
    shares = rows.voters / rows.voters.sum()
    return shares @ np.log(chances), np.abs(
        firsts - np.bincount(rows.members[rows.starts[:-1]], shares)
    ).sum() / 2
