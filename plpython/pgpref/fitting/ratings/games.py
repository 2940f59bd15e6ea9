"""The Bradley-Terry likelihood: a's log-odds are a's ratings less b's, plus the features' effects."""

from typing import NamedTuple

import numpy as np

from pgpref import limits
from pgpref.fitting._design import Design
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings import matrices
from pgpref.fitting.ratings._games import DistinctGames
from pgpref.fitting.ratings._logistic import logistic
from pgpref.fitting.ratings.layout import PointLayout
from pgpref.fitting.ratings.matrices import Squares
from pgpref.fitting.ratings.sample import LogsAndSlopes, Sample, in_canonical_order
from pgpref.fitting.reports import as_count
from pgpref.models.protocol import Items


class Games(NamedTuple):
    """A row of `sides` is 1 for each of a's members and -1 for each of b's. An outcome is a's share.

    Until it is `tidied`, a row may repeat a column.
    """

    items: Items
    sides: Design
    outcomes: Floats
    features: Floats
    sample: Sample
    has_shares: bool = False  # which `tidied` has parted into wins and losses

    @staticmethod
    def of_aggregate(games: DistinctGames) -> "Games":
        items = tuple(sorted(games.numbers))
        limits.require_memory(
            8 * len(games) * (5 * games.width + 40), f"fitting {len(games):,} distinct games"
        )
        records = np.empty((len(games), max(games.width, 3) + 2))
        if len(games):
            games.copy_to(records)
        renumbered = np.argsort([games.numbers[item] for item in items])
        a, b = renumbered[records[:, :2].astype(int)].T
        sides = matrices.differences(a, b, len(items))
        sample = Sample(
            records[:, -2] + records[:, -1], np.ones(len(games)), has_fractions=games.has_fractions
        )
        return Games(items, sides, records[:, 2].copy(), records[:, 3:-2], sample)

    def tidied(self) -> "Games":
        """Only wins, draws and losses, in an order that does not depend on that of the rows."""
        sides, outcomes, sample = self.sides, self.outcomes, self.sample
        # Any other outcome is that share of wins, and the rest are losses.
        is_share = outcomes % 0.5 > 0
        rows = np.append(np.arange(len(outcomes)), np.flatnonzero(is_share))
        counts = np.append(
            sample.counts * np.where(is_share, outcomes, 1), (sample.counts * (1 - outcomes))[is_share]
        )
        outcomes = np.append(np.where(is_share, 1, outcomes), np.zeros(len(rows) - len(outcomes)))
        sample = sample.select(rows)._replace(counts=counts)
        pairings = sides.times(np.floor(2.0**40 * np.sin(np.arange(sides.width) + 1.0)))
        order = in_canonical_order(pairings[rows], outcomes, *self.features[rows].T, *sample[:4])
        if sample.times is not None:  # a team's games then touch ratings that lie together in memory
            firsts = sides.greatest_by_row(np.arange(sides.width, dtype=float), 0)[rows[order]]
            order = order[firsts.astype(np.uint16).argsort(kind="stable")]
        order = order[(counts * sample.weights)[order] > 0]
        rows = rows[order]
        sides = matrices.picking(rows, sides.height).of(sides)  # in which a player on both sides cancels
        kept = sides, outcomes[order], self.features[rows], sample.select(order)
        return Games(self.items, *kept, bool(is_share.any()))

    def decisions(self, masses: Floats) -> float:
        return float(masses.sum())

    def idle_counts(self) -> dict[str, float]:
        counts = self.sample.counts
        return {
            "self_play": as_count(float(counts @ (np.diff(self.sides.starts) == 0))),
            "draws_among_shares": self.has_shares and as_count(float(counts @ (self.outcomes == 0.5))),
        }

    def likelihood(self, drift: float | None) -> tuple["GameLikelihood", PointLayout]:
        sides, sample = self.sides, self.sample.normalised()
        games = matrices.rows_of_entries(sides)
        layout = PointLayout(len(self.items), self.features.shape[1], sample, sides.columns, games, drift)
        design = Design(sides.starts, layout.nodes_of_entries, sides.values, layout.nodes)
        if layout.features:
            design = matrices.beside([design, matrices.from_dense(self.features)])
        return GameLikelihood(design, self.outcomes, sample), layout


class GameLikelihood:
    def __init__(self, design: Design, outcomes: Floats, sample: Sample) -> None:
        self._design, self._outcomes, self.sample = design, outcomes, sample
        self._point = self._logs = self._slopes = self._spreads = np.empty(0)

    def _at(self, point: Floats) -> "GameLikelihood":
        """Each point is asked about twice. A game's *spread* is the product of its sides' expected shares."""
        if self._point is not point:
            self._logs, self._slopes, self._spreads = logistic(self._design.times(point), self._outcomes)
            self._point = point
        return self

    def logs(self, point: Floats) -> Floats:
        return self._at(point)._logs

    def evaluate(self, point: Floats) -> LogsAndSlopes:
        self._at(point)
        return LogsAndSlopes(self._logs, Squares(self._design, self._slopes))

    def curvature(self, point: Floats, masses: Floats) -> list[Squares]:
        return [Squares(self._design, masses * self._at(point)._spreads)]

    def curvature_cells(self) -> float:
        return 0  # the design is there already

    def drawn_mass(self) -> float:
        return float((self.sample.counts * self.sample.weights) @ (self._outcomes == 0.5))

    def drawn_variances(self) -> Floats:
        drawn = self.sample.masses() * (self._outcomes == 0.5)
        return Squares(self._design, drawn / 4).diagonal() if drawn.any() else np.empty(0)

    def dispersion(self, point: Floats) -> float:
        """A draw lies nearer the expected share than a win or a loss. Two decided games keep this above 0."""
        variance = float(self.sample.masses() @ self._at(point)._spreads)
        return (max(variance - self.drawn_mass() / 4, 0) + 0.5) / (variance + 0.5)

    def draw_terms(self, point: Floats) -> dict[str, float]:
        """The chance of a draw between equals at which the model expects as many draws as there were."""
        if not (drawn := self.drawn_mass()):
            return {"draw_rate": 0.0}
        of_games, masses = self._at(point)._spreads, self.sample.masses()
        # Nearby shares are pooled, since each step of the search would otherwise pass over all games.
        bins = (np.sqrt(np.abs(1 - 4 * of_games)) * 200).astype(np.int64)
        pooled = np.bincount(bins, masses)
        spreads = np.bincount(bins, masses * of_games) / np.maximum(pooled, 1e-300)
        # No results make a draw certain: at most they count as if half a game had been decided.
        low, high = 0.0, min(max(1 - 0.5 / float(pooled.sum()), 0.5), 1 - 1e-6)
        for _ in range(4):
            rates = np.linspace(low, high, 65)
            place = int((draw_chances(spreads, rates[1:-1, None]) @ pooled < drawn).sum())
            low, high = rates[place], rates[place + 1]
        rate = float(low + high) / 2
        chances = draw_chances(of_games, rate)
        misses, (_, weights, clusters, *_) = (self._outcomes == 0.5) - chances, self.sample
        variance = masses * weights @ (chances * (1 - chances))
        if clusters is not None:
            variance = max(variance, (np.bincount(clusters, masses * misses) ** 2).sum())
        nudged = draw_chances(spreads, rate + 1e-4 * rate * (1 - rate)) - draw_chances(spreads, rate)
        return {
            "draw_rate": rate,
            "draw_se": min(float(variance**0.5 / max(float(1e4 * nudged @ pooled), 1e-300)), 3.0),
        }


def draw_chances(spreads: Floats, rate: Floats | float) -> Floats:
    """The chance of a draw, given the product of the sides' expected shares, and that chance between equals.

    It is in proportion to the chance of a win times that of a loss (Rao and Kupper, 1967), and takes equally
    from both, so that it leaves the expected shares as they are.
    """
    factor = 4 * rate / (1 - rate) ** 2
    middle = 1 + factor / 2
    chances: Floats = (
        2 * factor * spreads / (middle + np.sqrt(1 + factor + factor**2 * np.abs(0.25 - spreads)))
    )
    return chances
