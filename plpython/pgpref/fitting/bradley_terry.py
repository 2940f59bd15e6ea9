"""The Bradley-Terry model of games between two items, with draws as half a win, and with features.

It is the Plackett-Luce model of ballots that rank two items: the log-odds that a beats b are the difference
of their log worths, plus each feature times its coefficient.
"""

import math

import numpy as np

from pgpref import limits
from pgpref.fitting._games import DistinctGames
from pgpref.fitting.covariance import model_shares
from pgpref.fitting.links import PRIOR_SD, Links, Numbers
from pgpref.fitting.profile import Flags, Floats, square_of_zeros
from pgpref.fitting.reports import Fitted, Progress, as_count, checked_total
from pgpref.fitting.worths import WorthFit

# A feature of which less than this share is new, beside the items and earlier features, has no coefficient.
_LEAST_NOVELTY = 1e-6
# Log-odds past which a result that was foreseen has no say in the fit.
_CERTAIN = 15.0


class GameLikelihood:
    """Items are numbered in the order of their names, and rows are in an order that depends only on them."""

    def __init__(self, games: DistinctGames) -> None:
        self.items = tuple(sorted(games.numbers))
        task = f"fitting {len(games):,} distinct games"
        limits.require_memory(8 * len(games) * (5 * games.width + 8) + 2 * len(self.items) ** 2, task)
        records = np.empty((len(games), games.width + 2))
        games.copy_to(records)
        renumbered = np.argsort([games.numbers[item] for item in self.items])
        records[:, :2] = renumbered[records[:, :2].astype(int)]
        columns = records.T.take(_canonical_order(records[:, :-2]), axis=1)
        counts, is_self_play = columns[-2] + columns[-1], columns[0] == columns[1]
        self.total = checked_total(float(counts.sum()), "games")
        self.self_play = as_count(float(counts[is_self_play].sum()))
        if self.self_play:  # which can still say something of the features
            is_kept = ~is_self_play | columns[3:-2].any(axis=0)
            columns, counts = columns[:, is_kept], counts[is_kept]
        self._a, self._b = columns[:2].astype(np.intp)
        self._outcomes, self._counts = columns[2], counts
        self._wins, self._losses = counts * self._outcomes, counts * (1 - self._outcomes)

        self.units = np.abs(columns[3:-2]).max(axis=1, initial=1e-100)
        self._features = columns[3:-2] / self.units[:, None]
        self.has_coefficient = _are_novel(self._a, self._b, self._features, len(self.items))
        self._features = self._features[self.has_coefficient]
        self.scales = np.append(self._per_item(counts) + 1e-9 * self.total, self._features**2 @ counts)

    def _per_item(self, values: Floats, sign: int = 1) -> Floats:
        size = len(self.items)
        return np.bincount(self._a, values, size) + float(sign) * np.bincount(self._b, values, size)

    def links(self) -> Links:
        """A draw is a win for both."""
        beats = square_of_zeros(len(self.items), np.uint8).view(bool)
        for winners, losers, wins in (self._a, self._b, self._wins), (self._b, self._a, self._losses):
            beats[winners[wins > 0], losers[wins > 0]] = True
        np.fill_diagonal(beats, False)
        return Links(beats)

    def _log_odds(self, point: Floats) -> Floats:
        limits.checkpoint()
        log_odds: Floats = point.take(self._a) - point.take(self._b)
        if len(self._features):
            log_odds += point[len(self.items) :] @ self._features
        return log_odds

    def _chances(self, point: Floats) -> tuple[Floats, Floats]:
        """Of a win and of a loss, each to full precision."""
        odds = np.exp(self._log_odds(point).clip(-700, 700))
        loss = 1 / (1 + odds)
        return odds * loss, loss

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        win, loss = self._chances(point)
        surprises = self._wins * loss - self._losses * win
        slope = np.append(self._per_item(surprises, -1), self._features @ surprises)
        return float(self._wins @ np.log(win) + self._losses @ np.log(loss)), slope

    def _sum_of_squares(self, weights: Floats) -> Floats:
        """The weighted sum, over games, of the gradient of the log-odds times its transpose."""
        limits.checkpoint()
        size, width = len(self.items), len(self.scales)
        pairs = np.bincount(self._a * width + self._b, -weights, width**2)
        matrix: Floats = np.asarray(pairs, float).reshape(width, width)
        for place, feature in enumerate(self._features, size):
            limits.checkpoint()
            matrix[place, :size] = self._per_item(weights * feature, -1)
            matrix[place, size:] = self._features @ (weights * feature) / 2
        np.fill_diagonal(matrix[:size, :size], 0)
        matrix = matrix + matrix.T
        np.fill_diagonal(matrix[:size, :size], -matrix[:size, :size].sum(axis=1))
        return matrix

    def curvature(self, point: Floats) -> Floats:
        win, loss = self._chances(point)
        return self._sum_of_squares(self._counts * win * loss)

    def seconds_for_moments(self) -> float:
        return 0.0  # no more than two steps of the fit

    def moments(self, point: Floats) -> tuple[Floats, Floats]:
        (win, loss), curvature = self._chances(point), self.curvature(point)
        variances, by_item = self._counts * win * loss, model_shares(curvature.diagonal())
        shares = np.maximum(by_item[self._a], by_item[self._b])
        for applies in self._features != 0:
            shares = np.maximum(shares, applies * model_shares(variances[applies].sum()))
        return curvature, self._sum_of_squares(
            self._counts * (self._outcomes - win) ** 2 + shares * variances
        )

    def unbounded(self, point: Floats) -> Flags:
        """The coefficients that rest only on games whose results they make certain."""
        if not len(self._features) or (is_open := np.abs(self._log_odds(point)) < _CERTAIN).all():
            return np.zeros(len(self._features), bool)
        return ~_are_novel(self._a[is_open], self._b[is_open], self._features[:, is_open], len(self.items))


def _canonical_order(rows: Floats) -> Numbers:
    """By a hash of each row, which is quicker than by column after column."""
    hashes = np.zeros(len(rows), np.uint64)
    for column in rows.T.view(np.uint64):
        limits.checkpoint()
        hashes ^= column
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes.argsort()


def _are_novel(a: Numbers, b: Numbers, features: Floats, size: int) -> Flags:
    """Which features are no combination of earlier ones and of differences between the two items.

    Sum a feature along some path to each item from the first of its league. It is a difference between items
    just when it is the difference of those sums.
    """
    is_novel = np.zeros(len(features), bool)
    if not len(features):
        return is_novel
    roots, sums = np.arange(size), np.zeros((len(features), size))
    while (roots[a] != roots[b]).any():
        for near, far, sign in (a, b, -1), (b, a, 1):
            limits.checkpoint()
            games = np.flatnonzero(roots[near] < roots[far])
            chosen = np.full(size, -1)
            chosen[far[games]] = games
            games = chosen[chosen >= 0]
            roots[far[games]] = roots[near[games]]
            sums[:, far[games]] = sums[:, near[games]] + sign * features[:, games]
    basis: list[Floats] = []
    for place, (feature, summed) in enumerate(zip(features, sums, strict=True)):
        rest = feature - (summed[a] - summed[b])
        for earlier in basis:
            limits.checkpoint()
            rest -= (rest @ earlier) * earlier
        length = math.sqrt(rest @ rest)
        if length > _LEAST_NOVELTY * math.sqrt(feature @ feature):
            is_novel[place] = True
            basis.append(rest / length)
    return is_novel


def fit(games: DistinctGames, progress: Progress = lambda _: None) -> Fitted | None:
    if not len(games):
        return None
    likelihood = GameLikelihood(games)
    links, size, used = likelihood.links(), len(likelihood.items), np.flatnonzero(likelihood.has_coefficient)
    has_prior = np.zeros(len(used), bool)
    while True:
        found = WorthFit(likelihood, links, has_prior / PRIOR_SD**2, progress, likelihood.curvature)
        if not (unbounded := likelihood.unbounded(found.summit.point) & ~has_prior).any():
            break
        has_prior |= unbounded

    (model, report, uncertainty), errors = found.fitted()
    report = {"games": likelihood.total, **report}
    extras = {
        "rows_with_null": games.rows_with_null,
        "self_play": likelihood.self_play,
        "redundant_features": (np.flatnonzero(~likelihood.has_coefficient) + 1).tolist(),
        "unbounded_features": (used[has_prior] + 1).tolist(),
    }
    report |= {key: value for key, value in extras.items() if value}
    if has_prior.any():
        report["maximised"] += f", times a normal prior with sd {PRIOR_SD:g} on each unbounded effect"
    coefficients: list[dict[str, float | None]] = [
        {"coefficient": None, "se": None} for _ in likelihood.units
    ]
    for place, feature in enumerate(used):
        unit = float(likelihood.units[feature])
        error = None if errors is None else float(errors[place]) / unit
        coefficients[feature] = {"coefficient": float(found.summit.point[size + place]) / unit, "se": error}
    if coefficients:
        report["coefficients"] = coefficients
    return Fitted(model, report, uncertainty)
