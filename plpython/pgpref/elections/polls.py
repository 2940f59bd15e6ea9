"""Chances of winning from a random sample of the ballots, by Rubin's Bayesian bootstrap.

The electorate's share of each distinct ballot is a gamma variable whose shape is the ballot's voters.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pgpref import limits
from pgpref.elections import cast, simulation
from pgpref.elections._box import BallotBox, BallotCode
from pgpref.elections.rules import VotingRule, voting_rule
from pgpref.elections.simulation import Chance, Reals, Share
from pgpref.errors import BadValue

if TYPE_CHECKING:
    from pgpref.elections.clusters import Clusters

_WEIGHTS_AT_ONCE = 1 << 17
_SHARE_DRAWS = 10_000


class Poll(NamedTuple):
    """Kinds of ballot, as in `CastBallots`, with weights that average 1.

    `prior` adds imagined voters, who shape the guess at the `unseen` voters but are not counted themselves.
    """

    votes: Reals
    squares: Reals
    prior: Reals
    unseen: int | None

    def draw(self, count: int, random: np.random.Generator) -> Reals:
        """The votes of `count` electorates. Survey weights shrink a shape to Kish's effective sample size."""
        weight = self.squares.sum() / self.votes.sum()
        means = self.votes + self.prior * weight
        variances = self.squares + self.prior * weight * weight
        scales = np.divide(variances, means, out=np.ones(len(means)), where=variances > 0)
        shares = random.standard_gamma(means / scales, (count, len(means)))
        if (scales != 1).any():
            shares *= scales
        if self.unseen is None:
            return shares
        shares /= shares.sum(axis=1, keepdims=True)
        return self.votes + random.multinomial(self.unseen, shares)


def win_chances(
    batches: Iterable[cast.Batch], rule: VotingRule, electorate: int | None, tolerance: float, seed: int
) -> list[Chance]:
    ballots = cast.read(batches, rule)
    size, voters = len(ballots.candidates), round(ballots.voters)
    if electorate is not None and electorate < voters:
        raise BadValue(
            f"the electorate of {electorate:,} is smaller than the {voters:,} voters in the source"
        )
    if not size:
        return []
    if not voters:
        raise BadValue("the source has no voters")
    limits.require_memory(2 * ballots.box.entries.nbytes + 140 * len(ballots.votes), "simulating this poll")
    unseen = None if electorate is None else electorate - voters
    # A full count keeps the tally's votes, since Droop's quota rounds them.
    mean_weight = 1 if unseen == 0 else np.sum(ballots.votes) / voters
    votes, squares = np.divide(ballots.votes, mean_weight), np.divide(ballots.squares, mean_weight**2)
    random = simulation.generator(seed)
    clusters = None
    if ballots.rows and unseen != 0:
        from pgpref.elections.clusters import Clusters  # only this needs scipy

        clusters = Clusters(ballots.rows, ballots.box, votes, squares, unseen)
    found = _chances(
        ballots.box, Poll(votes, squares, 0 * votes, unseen), clusters, size, rule, tolerance, random
    )
    shares: list[Share] = [(None, None)] * size
    if not ballots.has_unknown:
        firsts = _first_preferences(ballots.box, votes, size), _first_preferences(ballots.box, squares, size)
        effects = clusters.share_effects(size) if clusters else [None] * size
        shares = [_share(item, *firsts, effect, unseen, random) for item, effect in enumerate(effects)]
    return simulation.likeliest_first(ballots.candidates, found, shares)


def _chances(
    box: BallotBox,
    poll: Poll,
    clusters: "Clusters | None",
    size: int,
    rule: VotingRule,
    tolerance: float,
    random: np.random.Generator,
) -> Reals:
    count = rule.new_count(size, int(random.integers(1 << 63)))
    if poll.unseen == 0:
        elected = cast.count_once(count, box, poll.votes)
        if not count.lots:
            return np.array(elected, float)
    # One imagined voter, shared among the candidates, keeps a handful of like ballots from being certain.
    lone = np.column_stack(
        [np.full(size, BallotCode.REST_LAST), np.arange(size), np.full(size, BallotCode.END)]
    )
    box = BallotBox(
        np.append(box.entries, lone.astype(np.uint16)),
        np.append(box.starts, len(box.entries) + 3 * np.arange(size)),
        np.append(box.shared, np.zeros(size, np.uint16)),
    )
    votes, squares, prior = (np.pad(column, (0, size)) for column in poll[:3])
    prior[-size:] = 1 / size
    poll = Poll(votes, squares, prior, poll.unseen)
    drawing = clusters.seconds if clusters else len(votes) * (15e-9 if poll.unseen is None else 120e-9)
    elections = simulation.Elections(
        lambda batch: (
            box,
            clusters.draw(batch, random, prior[-size:]) if clusters else poll.draw(batch, random),
        ),
        _WEIGHTS_AT_ONCE // (clusters.width if clusters else len(votes)) + 1,
        drawing + simulation.counting_seconds(rule, size, len(votes), len(box.entries)),
    )
    return simulation.chances(count, elections, tolerance, f"{len(votes) - size:,} distinct ballots")


def _first_preferences(box: BallotBox, weights: Reals, size: int) -> Reals:
    """Each candidate's, and last the blank ballots."""
    count = voting_rule("plurality", 1).new_count(size, 0)
    cast.count_once(count, box, weights)
    return np.array([row[1] for row in next(count.last_rounds())])


def _share(
    item: int,
    votes: Reals,
    squares: Reals,
    cluster_effect: float | None,
    unseen: int | None,
    random: np.random.Generator,
) -> Share:
    """Jeffreys's interval, for the candidate against the rest. One prior for all would favour the small."""
    limits.checkpoint()
    kinds = np.ones(len(votes), int)  # the candidate's own, the others', and blank
    kinds[item], kinds[-1] = 0, 2
    votes, squares = (np.bincount(kinds, column).astype(float) for column in (votes, squares))
    poll = Poll(votes, squares, np.array([0.5, 0.5, 0]), unseen)
    if not poll.votes[:2].any():
        return None, None
    if cluster_effect:
        drawn = poll._replace(squares=squares * cluster_effect, unseen=None).draw(_SHARE_DRAWS, random)
        drawn = drawn if unseen is None else votes + unseen * drawn / drawn.sum(axis=1, keepdims=True)
    else:
        drawn = poll.draw(1 if unseen == 0 else _SHARE_DRAWS, random)
    low, high = simulation.central_interval(drawn[:, 0] / (drawn[:, 0] + drawn[:, 1]))
    return low if poll.votes[0] else 0.0, high if poll.votes[1] else 1.0
