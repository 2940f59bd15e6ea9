"""The Bradley-Terry model of games between two items, with draws as half a win, and with features.

It is the Plackett-Luce model of ballots that rank two items: the log-odds that a beats b are the difference
of their log worths, plus each feature times its coefficient.
"""

import math
from collections.abc import Iterator

import numpy as np

from pgpref import limits
from pgpref.fitting._games import DistinctGames
from pgpref.fitting._resample import KeyedRows
from pgpref.fitting.ascent import Summit
from pgpref.fitting.covariance import inverse, model_shares
from pgpref.fitting.links import PRIOR_SD, Links, Numbers
from pgpref.fitting.profile import Flags, Floats, square_of_zeros
from pgpref.fitting.reports import Fitted, Progress, as_count, checked_total
from pgpref.fitting.worth_fit import WorthFit

# A feature of which less than this share is new, beside the items and earlier features, has no coefficient.
_LEAST_NOVELTY = 1e-6
# Log-odds past which a result that was foreseen has no say in the fit.
_CERTAIN = 15.0
_MAX_LOG_ODDS = 700.0  # whose exponential a double holds
_STALE_SCALE = 1e4


class GameLikelihood:
    """Items are numbered in the order of their names, and rows are in an order that depends only on them."""

    _latest: tuple[bytes, tuple[Floats, Floats, Floats]] | None

    def __init__(self, games: DistinctGames) -> None:
        self.items = tuple(sorted(games.numbers))
        task = f"fitting {len(games):,} distinct games"
        limits.require_memory(8 * len(games) * (5 * games.width + 12) + 2 * len(self.items) ** 2, task)
        records = np.empty((len(games), games.width + 2))
        games.copy_to(records)
        renumbered = np.argsort([games.numbers[item] for item in self.items])
        records[:, :2] = renumbered[records[:, :2].astype(int)]
        self.arrivals = _canonical_order(records[:, :-2])  # each row's number in `games`
        columns = records.T.take(self.arrivals, axis=1)
        counts, is_self_play = columns[-2] + columns[-1], columns[0] == columns[1]
        self.total = checked_total(float(counts.sum()), "games")
        self.rows_with_null = games.rows_with_null
        self.self_play = as_count(float(counts[is_self_play].sum()))
        if self.self_play:  # which can still say something of the features
            is_kept = ~is_self_play | columns[3:-2].any(axis=0)
            columns, counts, self.arrivals = columns[:, is_kept], counts[is_kept], self.arrivals[is_kept]
        self._a, self._b = columns[:2].astype(np.intp)
        self._outcomes = columns[2]
        self.units = np.abs(columns[3:-2]).max(axis=1, initial=1e-100)
        self._features = columns[3:-2] / self.units[:, None]
        self.has_coefficient = _are_novel(self._a, self._b, self._features, len(self.items))
        self._features = self._features[self.has_coefficient]
        self.weigh(counts)
        self.looks_averaged = self._looks_averaged()

    def weigh(self, counts: Floats) -> None:
        self.counts, self._latest = counts, None
        self._wins, self._losses = counts * self._outcomes, counts * (1 - self._outcomes)
        self.scales = np.append(self._per_item(counts) + 1e-9 * self.total, self._features**2 @ counts)

    def rescale(self, point: Floats, has_prior: Flags) -> bool:
        """Whether the scale of some coefficient was far too large, so that a climb stopped too soon.

        A game with an outlying feature sets the scale, but has no curvature once its result is certain.
        """
        if has_prior.all():
            return False
        (win, loss), scales = self._chances(point), self.scales[len(self.items) :]
        curvatures = np.maximum(self._features**2 @ (self.counts * win * loss), 1e-290)
        is_stale = (curvatures < scales / _STALE_SCALE) & ~has_prior
        scales[is_stale] = curvatures[is_stale]
        return bool(is_stale.any())

    def _looks_averaged(self) -> bool:
        """Whether most games are in rows that give one fraction, not a draw, for all of a pairing's games."""
        is_suspect = (self._outcomes % 0.5 > 0) & (self.counts > 1)
        if not is_suspect.any():
            return False
        _, pairing, rows = np.unique(self._a * len(self.items) + self._b, False, True, True)
        return bool(self.counts[is_suspect & (rows[pairing] == 1)].sum() > self.total / 2)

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
        return self._forecast(point)[1:]

    def _forecast(self, point: Floats) -> tuple[Floats, Floats, Floats]:
        """The log-odds and the chances. Newton's method asks twice at each point."""
        if self._latest is None or self._latest[0] != point.tobytes():
            log_odds = self._log_odds(point)
            odds = np.exp(log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS))
            loss = 1 / (1 + odds)
            self._latest = point.tobytes(), (log_odds, odds * loss, loss)
        return self._latest[1]

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        log_odds, win, loss = self._forecast(point)
        surprises = self._wins * loss - self._losses * win
        slope = np.append(self._per_item(surprises, -1), self._features @ surprises)
        upsets = self._losses @ log_odds.clip(0) - self._wins @ log_odds.clip(None, 0)
        return float(self.counts @ np.log(np.maximum(win, loss)) - upsets), slope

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
        return self._sum_of_squares(self.counts * win * loss)

    def seconds_for_moments(self) -> float:
        return 0.0  # no more than two steps of the fit

    def moments(self, point: Floats) -> tuple[Floats, Floats]:
        (win, loss), curvature = self._chances(point), self.curvature(point)
        variances, by_item = self.counts * win * loss, model_shares(curvature.diagonal())
        shares = np.maximum(by_item[self._a], by_item[self._b])
        for applies in self._features != 0:
            shares = np.maximum(shares, applies * model_shares(variances[applies].sum()))
        return curvature, self._sum_of_squares(self.counts * (self._outcomes - win) ** 2 + shares * variances)

    def unseen_scatter(self, point: Floats, bread: Floats) -> Floats | float:
        drawn = 4 * self._outcomes * (1 - self._outcomes)
        if not (drawn.any() or len(self._features)):
            return 0.0
        (win, loss), a, b, size = self._chances(point), self._a, self._b, len(self.items)
        variances = self.counts * win * loss
        doubts = bread[a, a] + bread[b, b] - 2 * bread[a, b]  # the model's variance of each log-odds
        # A few draws can be all that joins two sets of items, each of which has many other games.
        by_item = np.maximum(self._per_item(variances), 1e-300)
        joining = 1 / np.maximum(doubts - 1 / np.maximum(by_item[a], by_item[b]), 1e-300)
        shares = model_shares(joining) - model_shares(np.minimum(by_item[a], by_item[b]))
        scatter = self._sum_of_squares(drawn * shares.clip(0) * variances)
        if len(self._features):
            # Each rating fits some noise, which inflates the coefficients however many items there are.
            # This is the first term of that bias. An interval of two errors needs only half of its square.
            for row, feature in zip(bread[size:], self._features, strict=True):
                limits.checkpoint()
                doubts += feature * (2 * (row[a] - row[b]) + row[size:] @ self._features)
            dispersion = min(1, self.counts @ (self._outcomes - win) ** 2 / max(variances.sum(), 1e-300))
            pushes = dispersion * (variances * doubts).clip(0, 1) * (win - 0.5)
            bias = bread[size:] @ np.append(self._per_item(pushes, -1), self._features @ pushes)
            push = inverse(bread[size:, size:].copy()) @ bias
            scatter[size:, size:] += np.outer(push, push) / 2
        return scatter

    def unbounded(self, point: Floats) -> Flags:
        """The coefficients that rest only on games whose results they make certain."""
        none = np.zeros(len(self._features), bool)
        if not len(none):
            return none
        log_odds = self._forecast(point)[0]
        is_open = (np.abs(log_odds) < _CERTAIN) | (self._outcomes != (log_odds > 0))
        if is_open.all():
            return none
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
    return _reported(likelihood, *_maximum(likelihood, likelihood.links(), progress))


def bootstrap(games: DistinctGames, rows: KeyedRows, replicates: int, progress: Progress) -> Iterator[Fitted]:
    """The fits to `rows` as each replicate weighs them. They share all that does not depend on weights."""
    rows.require_one_meaning()
    likelihood = GameLikelihood(games)
    links, counts = likelihood.links(), np.empty((len(games), 2))
    whole, has_prior = _maximum(likelihood, links, progress)
    for replicate in range(1, replicates + 1):
        progress(f"replicate {replicate}")
        rows.sum_weights(replicate, counts)
        # A weight that underflowed would cut a link.
        likelihood.weigh((counts[:, 0] + counts[:, 1]).take(likelihood.arrivals).clip(1e-100))
        found = _maximum(likelihood, links, lambda _: None, Summit(whole.summit.point), has_prior)
        yield _reported(likelihood, *found, is_replicate=True)


def _maximum(
    likelihood: GameLikelihood,
    links: Links,
    progress: Progress,
    start: Summit | None = None,
    has_prior: Flags | None = None,
) -> tuple[WorthFit, Flags]:
    """The fit, and which coefficients needed a prior."""
    if has_prior is None:
        has_prior = np.zeros(likelihood.has_coefficient.sum(), bool)
    while True:
        found = WorthFit(likelihood, links, has_prior / PRIOR_SD**2, progress, likelihood.curvature, start)
        if (unbounded := likelihood.unbounded(found.summit.point) & ~has_prior).any():
            has_prior, start = has_prior | unbounded, None
            likelihood.weigh(likelihood.counts)
        elif likelihood.rescale(found.summit.point, has_prior):
            start = found.summit
        else:
            return found, has_prior


def _reported(
    likelihood: GameLikelihood, found: WorthFit, has_prior: Flags, is_replicate: bool = False
) -> Fitted:
    size, used = len(likelihood.items), np.flatnonzero(likelihood.has_coefficient)
    (model, report, uncertainty), errors = found.fitted(is_replicate)
    report = {"games": likelihood.total, **report}
    extras = {
        "rows_with_null": likelihood.rows_with_null,
        "outcomes_look_averaged": likelihood.looks_averaged,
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
