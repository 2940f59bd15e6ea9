"""The sampling error of a poll whose voters came in clusters, such as whole precincts.

The scatter of the clusters about their mean gives the error, by the jackknife. Few clusters say little about
that scatter, so the error follows Student's t. For first preferences, it is never taken for less than that of
independent voters.
"""

import math

import numpy as np
from scipy import sparse, special

from pgpref.elections._box import BallotBox, BallotCode
from pgpref.elections.cast import ClusterRows
from pgpref.elections.simulation import LEVEL, Reals
from pgpref.errors import BadValue

_TELLING_SUPPORTERS = 10  # with this many effective voters, a candidate's own scatter counts for half


class Clusters:
    """`votes` and `squares` are those of each ballot in the box, with weights that average 1.

    A camp is the ballots that start alike. A design effect is a variance over that of independent voters.
    """

    def __init__(
        self, rows: ClusterRows, box: BallotBox, votes: Reals, squares: Reals, unseen: int | None
    ) -> None:
        self._box, self._votes, self._squares, self._unseen = box, votes, squares, unseen
        total = votes.sum()
        _, numbers = np.unique(rows.clusters, return_inverse=True)
        table = sparse.csr_array(
            (np.multiply(rows.votes, total / np.sum(rows.votes)), (numbers, rows.ballots))
        )
        sizes = table.sum(axis=1)
        if total - sizes.max() <= 1e-9 * total:
            raise BadValue(
                "all the voters are in one cluster, which shows nothing of how clusters differ",
                hint="If the voters were drawn one by one, leave the column cluster out.",
            )
        # Each cluster's votes, scaled by how far the shares move when it is left out.
        leverage = total / (total - sizes) * math.sqrt(1 - 1 / len(sizes))
        self._pulls = table.multiply(leverage[:, None]).tocsr()
        # Uneven sizes and weights leave fewer effective clusters and voters, by Kish's formula.
        self._clusters, self._voters = total**2 / (sizes @ sizes), total**2 / squares.sum()
        self._freedom = max(self._clusters - 1, 1)
        # The unseen voters come in clusters too, whose own mean adds to the error.
        self._reach = 1 if unseen is None else 1 + total / unseen
        self._camp_starts = np.flatnonzero(np.asarray(box.shared) < 2)
        self._design_effect = self._effect_on_camps()
        self.seconds = 1e-9 * (15 * len(sizes) + 3 * table.nnz + 25 * len(votes))  # of one draw
        self.width = len(sizes) + len(votes)

    def draw(self, count: int, random: np.random.Generator, imagined: Reals) -> Reals:
        """The votes of `count` electorates, for each ballot and then for each part of one `imagined` voter.

        A ballot's votes may be below 0, though no camp's are. That is how an electorate can lie beyond all of
        the few clusters that were seen.
        """
        total = self._votes.sum()
        errors = random.standard_normal((count, self._pulls.shape[0])) @ self._pulls
        if self._design_effect < 1:
            errors += random.standard_normal(errors.shape) * np.sqrt(
                (1 - self._design_effect) * self._squares
            )
        errors -= np.outer(errors.sum(axis=1), self._votes / total)
        errors *= np.sqrt(self._reach * self._freedom / random.chisquare(self._freedom, (count, 1)))
        drawn = self._votes + errors
        is_possible = np.add.reduceat(drawn, self._camp_starts, axis=1) > 0
        drawn *= np.repeat(is_possible, np.diff(self._camp_starts, append=len(self._votes)), axis=1)
        weight = total / self._voters * max(self._design_effect, 1)
        drawn = np.hstack([drawn, weight * random.standard_gamma(imagined, (count, len(imagined)))])
        if self._unseen is not None:
            drawn *= self._unseen / drawn.sum(axis=1, keepdims=True)
            drawn[:, : len(self._votes)] += self._votes
        return drawn

    def share_effects(self, size: int) -> Reals:
        """By how much clusters multiply the variance of each candidate's share, after Korn and Graubard."""
        clustered, independent = self._variances(_first_preferences(self._box, size))
        own, pooled = clustered / np.maximum(independent, 1e-9), max(self._design_effect, 1)
        # A small candidate's strongholds may all have been missed, so lean on what the others show.
        supporters = self._voters * independent / self._squares.sum() / pooled
        effects = own + np.maximum(pooled - own, 0) / (1 + supporters / _TELLING_SUPPORTERS)
        wide, narrow = special.stdtrit([self._freedom, max(self._voters - 1, 1)], (1 + LEVEL) / 2)
        effects = np.maximum(effects, 1) * max(wide / narrow, 1) ** 2
        # At worst, a cluster is as good as one voter.
        return np.minimum(effects, max(self._voters / self._clusters, 1)) * self._reach  # type: ignore[no-any-return]

    def _effect_on_camps(self) -> float:
        """With only one camp, nothing shows that a cluster is more than one voter."""
        ballots = len(self._votes)
        if len(self._camp_starts) == 1:
            return float(self._voters / self._clusters)
        camps = sparse.csc_array(
            (np.ones(ballots), np.arange(ballots), np.append(self._camp_starts, ballots))
        )
        clustered, independent = self._variances(camps)
        return float(clustered.sum() / independent.sum())

    def _variances(self, parts: sparse.csc_array) -> tuple[Reals, Reals]:
        """Of each column's votes less its share of them all: in clusters, and for independent voters.

        `parts` holds the part of each ballot that goes to each column.
        """
        shares = self._votes @ parts / ((self._votes @ parts).sum() or 1)
        own, squares = self._pulls @ parts, self._squares @ parts
        sizes = own.sum(axis=1)
        clustered = own.power(2).sum(axis=0) - 2 * shares * (sizes @ own) + shares**2 * (sizes @ sizes)
        return clustered, squares - 2 * shares * squares + shares**2 * squares.sum()


def _first_preferences(box: BallotBox, size: int) -> sparse.csc_array:
    """The part of each ballot that each candidate gets, which is less than 1 in a tie."""
    entries, at = np.asarray(box.entries), np.asarray(box.starts) + 1
    ballots = np.flatnonzero(entries[at] != BallotCode.END)
    rows, candidates = [ballots], [entries[at[ballots]]]
    while len(ballots := ballots[candidates[-1] >= BallotCode.TIED]):
        candidates.append(entries[at[ballots] + len(rows)])
        rows.append(ballots)
    row, column = np.concatenate(rows), np.concatenate(candidates) % int(BallotCode.TIED)
    return sparse.csc_array((1 / np.bincount(row)[row], (row, column)), shape=(len(at), size))
