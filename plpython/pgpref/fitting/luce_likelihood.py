"""The Plackett-Luce log-likelihood of ballots of every kind, and its derivatives in the log worths."""

from collections.abc import Iterator

import numpy as np

from pgpref import limits
from pgpref.fitting._plackett_luce import LuceRankings
from pgpref.fitting.covariance import model_shares
from pgpref.fitting.lattices import LatticeSet
from pgpref.fitting.profile import BallotRows, Floats, Profile, square_of_zeros

_NUDGE = 1e-6
_ADDED_BALLOTS = 3.5
_SECONDS_PER_PAIR = 2e-9


class BallotLikelihood:
    """Items that a ballot does not mention drop out of it, and unconnected clusters of pairs are independent.

    `voters` runs over the covering ballots, the other rankings, and then the ballots of several pairs.
    """

    def __init__(self, profile: Profile) -> None:
        self.items, partial, self._squares = profile.items, profile.partial, profile.squares
        has_pairs = partial.pairwise & (np.diff(partial.starts) > 2)
        self._rankings = (profile.covering, True), (partial.select(~has_pairs), False)
        pairwise = partial.select(has_pairs)
        groups = profile.covering, self._rankings[1][0], pairwise
        self.voters = np.concatenate([rows.voters for rows in groups])
        self._ends = np.cumsum([len(rows.voters) for rows in groups[:2]])
        covering, others = (
            np.bincount(rows.members, np.repeat(rows.voters, np.diff(rows.starts)), len(self.items))
            for rows in (profile.covering, partial)
        )
        self.scales: Floats = covering + others + np.full(len(self.items), 1e-9 * self.voters.sum())
        self._appearances = self.scales - covering + profile.covering.voters.sum()

        self._clusters, self.split_ballots = LatticeSet(), 0
        owners: list[int] = []
        for ballot, (members, _, _) in enumerate(pairwise.each()):
            is_split = False
            for cluster in _clusters_of(members):
                if not self._clusters.add(cluster, [], True):
                    is_split = True
                    for first in range(0, len(cluster), 2):
                        self._clusters.add(cluster[first : first + 2], [], True)
            self.split_ballots += is_split
            owners += [ballot] * (len(self._clusters.starts) - 1 - len(owners))
        self._lattices, self._owners = self._clusters.lattices(), np.array(owners, int)

    def _kernels(self, worths: Floats) -> list[LuceRankings]:
        return [
            LuceRankings(rows.starts, rows.members, rows.below, rest_is_last, worths)
            for rows, rest_is_last in self._rankings
        ]

    def _by_kind(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        first, second = self._ends
        return values[:first], values[first:second], values[second:]

    def __call__(self, logs: Floats, voters: Floats | None = None) -> tuple[float, Floats]:
        worths, slope = np.exp(logs), np.zeros(len(logs))
        *of_rankings, of_pairs = self._by_kind(self.voters if voters is None else voters)
        weights, values = of_pairs[self._owners], np.empty(len(self._owners))
        self._lattices.plackett_luce(logs, worths, weights, slope, values)
        value = float(weights @ values)
        for kernel, weights in zip(self._kernels(worths), of_rankings, strict=True):
            value += kernel.add_slope(weights, slope)
        return value, slope

    def of_each_ballot(self, logs: Floats) -> Floats:
        worths, result, values = np.exp(logs), np.empty(len(self.voters)), np.empty(len(self._owners))
        *of_rankings, of_pairs = self._by_kind(result)
        for kernel, out in zip(self._kernels(worths), of_rankings, strict=True):
            kernel.write_logs(out)
        self._lattices.plackett_luce(logs, worths, np.zeros(len(values)), np.zeros(len(logs)), values)
        of_pairs[:] = np.bincount(self._owners, values, len(of_pairs))
        return result

    def unseen_scatter(self, point: Floats, bread: Floats) -> float:
        return 0.0  # ballots have neither draws nor features

    def seconds_for_moments(self) -> float:
        return _SECONDS_PER_PAIR * sum(rows.pair_count() for rows, _ in self._rankings)

    def moments(self, logs: Floats) -> tuple[Floats, Floats]:
        size, worths = len(logs), np.exp(logs)
        seconds, products = square_of_zeros(size + 1, np.float64), square_of_zeros(size + 1, np.float64)
        for kernel, (rows, _) in zip(self._kernels(worths), self._rankings, strict=True):
            kernel.add_moments(rows.voters, seconds, products)
        if len(self._owners):
            self._add_moments_of_pairs(logs, seconds, products)
        curvature, scatter = (
            _with_zero_sums(sign * (sums[:-1, :-1] + np.outer(sums[-1, :-1] + sums[-1, -1] * worths, worths)))
            for sign, sums in ((-1, seconds), (1, products))
        )
        if self._squares:
            return curvature, self._scatter_of_survey(logs, self._squares)
        # A ballot can have more curvature than an even game's 1/4, but is still only one observation.
        excess = np.clip(curvature.diagonal() / self._appearances - 1 / 4, 0, 1)
        shares = model_shares(np.minimum(curvature.diagonal(), self.scales / 4))
        shares += _ADDED_BALLOTS * excess / np.maximum(self._appearances, 1)
        scatter += _with_zero_sums(np.minimum(curvature, 0) * np.maximum.outer(shares, shares) / 2)
        return curvature, scatter

    def _scatter_of_survey(self, logs: Floats, squares: tuple[BallotRows, BallotRows]) -> Floats:
        """Each row is one respondent. In these units the squares sum to Kish's effective sample size."""
        unit = float(sum(rows.voters.sum() for rows in squares) / self.voters.sum())
        covering, partial = (rows._replace(voters=rows.voters / unit / unit) for rows in squares)
        return unit * unit * BallotLikelihood(Profile(self.items, covering, partial)).moments(logs)[1]

    def _add_moments_of_pairs(self, logs: Floats, seconds: Floats, products: Floats) -> None:
        """With each entry as an item, one pass gives each cluster's slopes, and a nudge their change."""
        lattices, members = self._clusters.lattices(apart=True), np.asarray(self._clusters.members)
        lengths = np.diff(self._clusters.starts)
        places = np.arange(len(members)) - np.repeat(self._clusters.starts[:-1], lengths)
        owners, voters = np.repeat(self._owners, lengths), self._by_kind(self.voters)[2]

        def slopes_at(point: Floats) -> Floats:
            slopes = np.zeros(len(point))
            lattices.plackett_luce(
                point, np.exp(point), np.ones(len(lengths)), slopes, np.empty(len(lengths))
            )
            return slopes

        slopes = slopes_at(logs[members])
        for place in range(lengths.max() - 1):
            changes = (slopes_at(logs[members] + _NUDGE * (places == place)) - slopes) / _NUDGE
            later = np.flatnonzero(places > place)
            nudged = members[later - places[later] + place]
            np.add.at(seconds, (nudged, members[later]), voters[owners[later]] * changes[later])

        cells, cell_of = np.unique(owners * len(logs) + members, return_inverse=True)
        owners, items = np.divmod(cells, len(logs))
        slopes = np.bincount(cell_of, slopes).astype(float)
        first, ends = np.arange(len(cells)), np.searchsorted(owners, owners, side="right")
        for gap in range(1, len(logs)):
            limits.checkpoint()
            first = first[first + gap < ends[first]]
            weights = voters[owners[first]] * slopes[first] * slopes[first + gap]
            np.add.at(products, (items[first], items[first + gap]), weights)


def _with_zero_sums(pairs: Floats) -> Floats:
    """The symmetric matrix of these halves. Only differences of log worths matter, so each row sums to 0."""
    limits.checkpoint()
    matrix = pairs + pairs.T
    np.fill_diagonal(matrix, 0)
    np.fill_diagonal(matrix, -matrix.sum(axis=1))
    return matrix


def _clusters_of(members: list[int]) -> Iterator[list[int]]:
    pairs = list(zip(members[::2], members[1::2], strict=True))
    groups = {item: [item] for item in members}
    for better, worse in pairs:
        small, large = sorted((groups[better], groups[worse]), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
    clusters: dict[int, list[int]] = {}
    for pair in pairs:
        clusters.setdefault(groups[pair[0]][0], []).extend(pair)
    yield from clusters.values()
