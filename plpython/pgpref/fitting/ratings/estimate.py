"""Finding the ratings: from data and options to a likelihood, a prior, and the most probable point."""

from typing import NamedTuple

import numpy as np

from pgpref.errors import BadValue, PastLimit
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings import covariance, features, matrices, posterior, prior
from pgpref.fitting.ratings.ascent import MAX_LOG, Climber, Summit
from pgpref.fitting.ratings.games import GameLikelihood, Games
from pgpref.fitting.ratings.matrices import Numbers, Squares
from pgpref.fitting.ratings.mixtures import MixedLikelihood
from pgpref.fitting.ratings.pairings import Pairings
from pgpref.fitting.ratings.posterior import NoSummit, Posterior
from pgpref.fitting.ratings.prior import DRIFT, MAIN_LEAGUE, WEAK_SD
from pgpref.fitting.ratings.rankings import RankingLikelihood, Rankings
from pgpref.fitting.ratings.rivals import best_and_rivals
from pgpref.fitting.ratings.sample import Likelihood
from pgpref.fitting.ratings.solver import CurvatureSolver
from pgpref.fitting.reports import MAX_NAMED_IN_REPORT, Progress, named

_MAX_CURVATURE_CELLS = 6e6
_NEWTON_STEPS_OF_MIXTURES = 60
# A shorter ladder does not mislead the prior, and nor does one on which the prior decides next to nothing.
_FEWEST_RUNGS, _LEAST_UNMEASURED = 12, 0.3
# Ratings spread this much further where opponents were matched, and the plain prior took them to be equal.
# Below this, long Swiss tournaments would pass for ladders.
_COLLAPSE = 1.35
_LEAST_MATCHED_SD = 1.0


class FitOptions(NamedTuple):
    """Widths that are None are estimated."""

    features: tuple[str, ...] = ()
    prior_sd: float | None = None
    drift: float | None = None
    components: int = 1


class RatingEstimate:
    """`single` is the likelihood of one component, and `likelihood` that of the whole model.

    Features are divided by their `units`. The model keeps the `wanted` variables: the last ratings, the
    coefficients and, of a mixture, the weights. All leagues that `are_largest` are treated alike, since only
    their items' names set their order.
    """

    single: GameLikelihood | RankingLikelihood
    likelihood: Likelihood

    def __init__(self, data: Games | Rankings, options: FitOptions, progress: Progress) -> None:
        self.data, self.options, self._progress = data, options, progress
        self.units = np.abs(data.features).max(axis=0, initial=1e-100)
        self.units[~data.features.any(axis=0)] = 1
        scaled = data._replace(features=data.features / self.units)
        self.single, self.layout = scaled.likelihood(options.drift)
        layout = self.layout
        self.wanted = np.concatenate([layout.last_nodes, np.arange(layout.nodes, layout.width)])
        if not data.sample.has_fractions and options.components == 1:
            covariance.require_memory(layout.width, len(self.wanted))
        self.likelihood, self.solver = self.single, CurvatureSolver(layout.elimination_stages())
        contrasts = self._contrasts()
        self.leagues = prior.leagues_of(layout, contrasts)
        members = np.bincount(self.leagues)
        self.are_largest = members == members[0]
        self.effects = features.typical_effects(scaled.features, layout, contrasts)
        self.prior = prior.for_ratings(
            layout, self.leagues, contrasts, self.effects, options.prior_sd, options.drift
        )
        self.is_matched, self.doubt_of_summit = False, list[Squares]()
        try:
            self.found = self._climb(np.zeros(layout.width))
            if options.components > 1:
                self.found = self._mixed(self.found.summit.point)
            elif self.prior.has_open_league() and layout.size >= _FEWEST_RUNGS:
                self._allow_for_matching(contrasts)
        except NoSummit as runaway:
            raise self.refusal(runaway) from None

    def has_curvature(self) -> bool:
        return self.likelihood.curvature_cells() <= _MAX_CURVATURE_CELLS

    def _contrasts(self) -> list[Squares]:
        """Rows that show which variables the observations compare."""
        start, sample = np.zeros(self.layout.width), self.single.sample
        if self.has_curvature():
            return self.single.curvature(start, np.ones(len(sample.counts)))
        if self.layout.features or sample.times is not None or self.options.prior_sd == np.inf:
            raise PastLimit(
                "these rankings compare too many pairs for features, dates or a fit without a prior",
                hint="Shorten the rankings.",
            )
        no_rows = Squares(matrices.picking(np.empty(0, np.int64), len(start)), np.empty(0))
        return [no_rows, self.single.evaluate(start).slopes]

    def _scales(self, point: Floats) -> Floats:
        """About the diagonal of the curvature, from the slopes alone."""
        (rows, slopes, pool), sample = self.single.evaluate(point).slopes, self.single.sample
        return Squares(rows, slopes**2 * sample.counts * sample.weights, pool).diagonal()

    def _climb(self, start: Floats) -> Posterior:
        if self.has_curvature():
            return posterior.climb(self.single, self.prior, self.solver, Summit(start), self._progress)
        self.prior.close(WEAK_SD)
        masses, precisions = self.single.sample.masses(), self.prior.penalty().weights

        def objective(point: Floats) -> tuple[float, Floats]:
            logs, slopes = self.single.evaluate(point)
            value = float(masses @ logs - precisions @ point**2 / 2)
            return value, slopes.scaled(masses).total() - precisions * point

        climber = Climber(objective, self._scales(start) + precisions, self._progress)
        return Posterior(climber.climb(Summit(start), 5_000, 1e-8))

    def _allow_for_matching(self, contrasts: list[Squares]) -> None:
        """Where only near equals meet, close results look like a level field, and the prior gets too narrow.

        A prior that centres each item on its opponents then spreads the ratings far wider, and takes over
        in those leagues.
        """
        layout, masses, plain = self.layout, self.single.sample.masses(), self.found
        if (self.prior.sizes - 1 - plain.measured)[MAIN_LEAGUE:].max() < _LEAST_UNMEASURED:
            return
        are_single = (masses == 1).all()
        meetings = contrasts if are_single else self.single.curvature(np.zeros(layout.width), masses)
        if any(term.pool is not None for term in meetings):  # some ballots compare all the items
            return
        if not (pairings := Pairings(layout, meetings)).has_far_ends(self.leagues):
            return
        are_ladders = (pairings.measured(self.leagues) >= _FEWEST_RUNGS) | self.are_largest
        least_spreads = _COLLAPSE * pairings.spreads(plain.summit.point, self.leagues)
        while are_ladders.any() and not self.is_matched:
            matched = self.prior.about(pairings.expectations(), ~are_ladders)
            solver = CurvatureSolver(layout.elimination_stages())
            found = posterior.climb(self.single, matched, solver, Summit(plain.summit.point), self._progress)
            have_spread = pairings.spreads(found.summit.point, self.leagues) > least_spreads
            if have_spread[are_ladders].all():
                self.prior, self.solver, self.found, self.is_matched = matched, solver, found, True
                self._allow_for_newcomers()
            are_ladders &= have_spread

    def _allow_for_newcomers(self) -> None:
        """Settled items lie very near the mean of their opponents, but one that has just joined need not."""
        if self.prior.precisions[MAIN_LEAGUE:].max() <= _LEAST_MATCHED_SD**-2 or self.found.is_narrowed:
            return
        wider, start = self.prior.at_least(_LEAST_MATCHED_SD), Summit(self.found.summit.point)
        try:
            found = posterior.climb(self.single, wider, self.solver, start, self._progress)
        except NoSummit:  # only the narrower prior keeps the ratings near enough to be stored
            self.found = self.found._replace(is_narrowed=True)
        else:
            self.prior.precisions, self.found = wider.precisions, self.found._replace(summit=found.summit)

    def _mixed(self, pooled: Floats) -> Posterior:
        """The spread of the pooled ratings says little of each component's, so their prior is weak."""
        count = self.options.components
        self.likelihood = mixed = MixedLikelihood(self.single, count, len(pooled))
        self.prior.close(WEAK_SD)
        self.prior, self.wanted = self.prior.for_mixture(count), np.arange(count * (len(pooled) + 1))
        self.solver = CurvatureSolver(np.zeros(len(self.wanted)))
        starts, finish = mixed.search(pooled, self._scales(pooled), self.prior, self._progress)
        best, self.doubt_of_summit = best_and_rivals(mixed, starts, finish)
        if not self.has_curvature():
            return Posterior(best)
        return posterior.climb(
            mixed, self.prior, self.solver, best, self._progress, _NEWTON_STEPS_OF_MIXTURES
        )

    def prior_sd(self) -> float:
        precision = float(self.prior.precisions[MAIN_LEAGUE:][self.are_largest].min())
        return precision**-0.5 if precision else np.inf

    def drift(self) -> float:
        if self.prior.is_open[DRIFT]:
            return float((self.prior.precisions[DRIFT] * self.layout.span) ** -0.5)
        return self.options.drift or 0.0

    def names(self, subjects: Numbers) -> list[str]:
        """Of the first few of these items and features."""
        names = (*self.data.items, *self.options.features) if len(subjects) else ()
        return [names[subject] for subject in subjects[:MAX_NAMED_IN_REPORT]]

    def refusal(self, runaway: NoSummit) -> BadValue:
        if runaway.is_finite:
            message = f"some ratings lie more than {MAX_LOG:g} from their mean, which a model cannot store"
            return BadValue(message, hint="Give a smaller prior_sd, or none.")
        layout, count = self.layout, self.options.components
        moves = runaway.direction[: count * layout.width].reshape(count, -1)
        moves[:, : layout.nodes] -= np.median(moves[:, : layout.nodes], axis=1, keepdims=True)
        lengths = np.abs(moves).max(axis=0)
        subjects = np.unique(layout.subjects[lengths >= lengths.max() / 2])
        return BadValue(
            f"without a prior, the results do not fix a finite value for {named(self.names(subjects))}",
            detail="That happens where some items never lost to the others or never beat them, "
            "where partners always play together, and where a feature foretells its results.",
            hint="Leave out prior_sd, and the prior is estimated from the data.",
        )
