"""The one fit of games, ballots and contests: from the data to a model with its report and its covariance."""

from typing import Any, NamedTuple

import numpy as np

from pgpref.errors import BadValue, PastLimit
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings import covariance, features, history, matrices, posterior, prior, stored
from pgpref.fitting.ratings.ascent import MAX_LOG, Climber, Summit
from pgpref.fitting.ratings.games import GameLikelihood, Games
from pgpref.fitting.ratings.matrices import Numbers, Squares
from pgpref.fitting.ratings.mixtures import MixedLikelihood
from pgpref.fitting.ratings.posterior import NoSummit, Posterior
from pgpref.fitting.ratings.prior import DRIFT, MAIN_LEAGUE, WEAK_SD
from pgpref.fitting.ratings.rankings import RankingLikelihood, Rankings
from pgpref.fitting.ratings.sample import Likelihood
from pgpref.fitting.ratings.scatter import ENOUGH_CLUSTERS
from pgpref.fitting.ratings.solver import Solver
from pgpref.fitting.reports import FRACTIONS, MAX_NAMED_IN_REPORT, Fitted, Progress, checked_total, named

_MAX_CURVATURE_CELLS = 6e6
_NEWTON_STEPS_OF_MIXTURES = 60


class FitOptions(NamedTuple):
    """Widths that are None are estimated."""

    features: tuple[str, ...] = ()
    prior_sd: float | None = None
    drift: float | None = None
    components: int = 1


def fit(data: Games | Rankings, options: FitOptions, progress: Progress = lambda _: None) -> Fitted | None:
    """None if there are no observations."""
    data = data.tidied()
    if not data.items or not len(data.sample.counts):
        return None
    if options.components > 1 and data.sample.times is not None:
        raise BadValue("a mixture cannot be fitted over time", hint="Leave out the column at, or components.")
    if options.components > 1 and isinstance(data, Games) and data.sample.clusters is None:
        hint = "Give the source a column named cluster, which says whose choice each game is."
        raise BadValue("single games cannot tell components apart", hint=hint)
    with np.errstate(under="ignore", over="ignore"):
        return _Fit(data, options, progress).fitted()


class _Fit:
    def __init__(self, data: Games | Rankings, options: FitOptions, progress: Progress) -> None:
        self._data, self._options, self._progress = data, options, progress
        self._units = np.abs(data.features).max(axis=0, initial=1e-100)
        scaled = data._replace(features=data.features / self._units)
        self._single: GameLikelihood | RankingLikelihood
        self._single, self._layout = scaled.likelihood(options.drift)
        layout, self._count = self._layout, options.components
        self._subjects = layout.subjects
        self._wanted = np.append(layout.last_nodes, layout.nodes + np.arange(layout.features))
        if self._count > 1:
            self._subjects = self._wanted = np.arange(self._count * (layout.width + 1))
        if not data.sample.has_fractions and self._count == 1:
            covariance.require_memory(layout.width, len(self._wanted))
        contrasts = self._contrasts()
        self._leagues = prior.leagues_of(layout, contrasts)
        self._effects = features.typical_effects(scaled.features, layout, contrasts)
        self._prior = prior.for_ratings(
            layout, self._leagues, contrasts, self._effects, options.prior_sd, options.drift
        )
        self._likelihood: Likelihood = self._single
        self._solver = Solver(layout.elimination_stages())
        try:
            self._found = self._climb(Summit(np.zeros(layout.width)), contrasts)
            if self._count > 1:
                self._found = self._mixed(self._found.summit.point, contrasts)
        except NoSummit as runaway:
            raise self._refusal(runaway) from None

    def _contrasts(self) -> list[Squares]:
        """Rows that show which variables the observations compare."""
        start, sample = np.zeros(self._layout.width), self._single.sample
        if self._single.curvature_cells() <= _MAX_CURVATURE_CELLS:
            return self._single.curvature(start, np.ones(len(sample.counts)))
        if self._layout.features or sample.times is not None or self._options.prior_sd == np.inf:
            raise PastLimit(
                "these rankings compare too many pairs for features, dates or a fit without a prior",
                hint="Shorten the rankings.",
            )
        slopes = self._single.evaluate(start).slopes
        return [Squares(matrices.picking(np.empty(0, np.int64), len(start)), np.empty(0)), slopes]

    def _climb(self, start: Summit, contrasts: list[Squares], steps: int = posterior.MAX_STEPS) -> Posterior:
        likelihood, self._has_curvature = (
            self._likelihood,
            self._likelihood.curvature_cells() <= _MAX_CURVATURE_CELLS,
        )
        if self._has_curvature:
            return posterior.climb(likelihood, self._prior, self._solver, start, self._progress, steps)
        self._prior.precisions[self._prior.is_open] = WEAK_SD**-2
        if likelihood is self._single:
            masses, precisions = (
                likelihood.sample.counts * likelihood.sample.weights,
                self._prior.penalty().weights,
            )

            def objective(point: Floats) -> tuple[float, Floats]:
                logs, slopes = likelihood.evaluate(point)
                return float(masses @ logs - precisions @ point**2 / 2), slopes.scaled(
                    masses
                ).total() - precisions * point

            scales = contrasts[1].scaled(masses).diagonal() + precisions
            start = Climber(objective, scales, self._progress).climb(start, 5_000, 1e-8)
        return Posterior(start, np.zeros(0))

    def _mixed(self, pooled: Floats, contrasts: list[Squares]) -> Posterior:
        sample = self._single.sample
        rows, slopes, pool = self._single.evaluate(pooled).slopes
        scales = Squares(rows, slopes**2 * sample.counts * sample.weights, pool).diagonal()
        self._likelihood = mixed = MixedLikelihood(self._single, self._count, len(pooled))
        self._prior, self._solver = self._prior.for_mixture(self._count), Solver(np.zeros(len(self._wanted)))
        return self._climb(
            mixed.search(pooled, scales, self._prior, self._progress), contrasts, _NEWTON_STEPS_OF_MIXTURES
        )

    def _names(self, subjects: Numbers) -> list[str]:
        names = (*self._data.items, *self._options.features)
        return [names[subject] for subject in subjects[:MAX_NAMED_IN_REPORT]]

    def _refusal(self, runaway: NoSummit) -> BadValue:
        if runaway.is_finite:
            message = f"some ratings lie more than {MAX_LOG:g} from their mean, which a model cannot store"
            return BadValue(message, hint="Give a smaller prior_sd, or none.")
        layout, moves = self._layout, runaway.direction[: self._layout.width]
        moves[: layout.nodes] -= np.median(moves[: layout.nodes])
        subjects = np.unique(layout.subjects[np.abs(moves) >= np.abs(moves).max() / 2])
        return BadValue(
            f"without a prior, the results do not fix a finite value for {named(self._names(subjects))}",
            detail="That happens where some items never lost to the others or never beat them, "
            "where partners always play together, and where a feature foretells its results.",
            hint="Leave out prior_sd, and the prior is estimated from the data.",
        )

    def fitted(self) -> Fitted:
        layout, summit, size = self._layout, self._found.summit, self._layout.size
        lines, shares = summit.point[None], np.ones(1)
        if isinstance(self._likelihood, MixedLikelihood):
            lines, shares = self._likelihood.split(summit.point)
        by_share, board = np.argsort(-shares, kind="stable"), self._wanted[: size + layout.features]
        orders = [np.argsort(-line[board[:size]].round(9), kind="stable") for line in lines]
        places = [k * len(board) + np.append(orders[k], np.arange(size, len(board))) for k in by_share]
        if self._count > 1:
            places.append(lines.size + by_share)
        report = self._report()
        uncertainty = self._uncertainty(np.concatenate(places), orders[0], report)
        errors = np.array(uncertainty.get("scale", []))
        laws, terms = [], []
        for place, k in enumerate(by_share):
            ratings = lines[k][board[:size]]
            laws.append(
                stored.law_of(tuple([self._data.items[item] for item in orders[k]]), ratings[orders[k]])
            )
            terms.append(self._terms(lines[k], errors[place * len(board) + size :]))
        if self._count == 1:
            return Fitted(laws[0], report | terms[0], uncertainty)
        model = {"kind": "mixture", "weights": shares[by_share].tolist(), "components": laws}
        return Fitted(model, report | ({"components": terms} if any(terms) else {}), uncertainty)

    def _terms(self, point: Floats, errors: Floats) -> dict[str, Any]:
        """What a forecast needs beside the worths."""
        terms: dict[str, Any] = {}
        if isinstance(self._single, GameLikelihood):
            terms |= self._single.draw_terms(point)
        if (self._prior.shifts[: self._layout.nodes] < 0).any():
            terms["mean_rating"] = float(point[self._layout.last_nodes].mean())
        if names := self._options.features:
            values = (point[self._layout.nodes :] / self._units).tolist()
            terms["coefficients"] = [
                {"name": name, "coefficient": value if effect else None, "se": error if effect else None}
                for name, value, error, effect in zip(
                    names, values, errors.tolist() or [None] * len(names), self._effects, strict=False
                )
            ]
        return terms

    def _width(self) -> float:
        precision = float(self._prior.precisions[MAIN_LEAGUE])
        return precision**-0.5 if precision else np.inf

    def _drift(self) -> float:
        if self._prior.is_open[DRIFT]:
            return float((self._prior.precisions[DRIFT] * self._layout.span) ** -0.5)
        return self._options.drift or 0.0

    def _report(self) -> dict[str, Any]:
        summit, sample, likelihood = self._found.summit, self._data.sample, self._likelihood
        noun = "games" if isinstance(self._data, Games) else "voters"
        value = float(likelihood.sample.counts * likelihood.sample.weights @ self._log_likelihoods()) + 0.0
        report: dict[str, Any] = {
            noun: checked_total(round_off(float(sample.counts.sum())), noun),
            "maximised": "the likelihood" + ", times a normal prior" * (self._width() < np.inf),
            "log_likelihood": value,
            "converged": summit.converged,
            "iterations": summit.iterations,
            "prior_sd": self._width() if self._width() < np.inf else None,
            "prior_estimated": bool(
                self._prior.is_open[MAIN_LEAGUE] and self._has_curvature and self._count == 1
            ),
        }
        if isinstance(self._single, RankingLikelihood) and (split := self._single.split_ballots):
            composite = f"a composite likelihood, which splits large ballots ({split:,}) into their pairs"
            report["maximised"] = report["maximised"].replace("the likelihood", composite)
            report["log_likelihood"], report["composite_log_likelihood"] = None, value
        if sample.times is not None:
            report["drift"] = self._drift()
        if (clusters := self._single.sample.clusters) is not None:
            report["clusters"] = int(clusters.max()) + 1
        extras = {
            **self._data.idle_counts(),
            "not_connected": self._names(np.flatnonzero(self._leagues)),
            "long_idle": self._names(self._long_idle()),
            "redundant_features": self._names(self._layout.size + np.flatnonzero(self._effects == 0)),
        }
        return report | {key: value for key, value in extras.items() if value}

    def _long_idle(self) -> Numbers:
        """Best first, the items that have been unseen for over two years and a quarter of the time."""
        layout = self._layout
        idle = np.flatnonzero(layout.idle_years() > max(2, layout.span / 4))
        return idle[np.argsort(-self._found.summit.point[layout.last_nodes[idle]])]

    def _log_likelihoods(self) -> Floats:
        if isinstance(self._likelihood, MixedLikelihood):
            return self._likelihood.logs(self._found.summit.point)
        return self._likelihood.evaluate(self._found.summit.point).logs

    def _why_no_covariance(self) -> str | None:
        if self._data.sample.has_fractions:
            return FRACTIONS
        if not self._has_curvature:
            return "the rankings are too long, or the mixture too large"
        if self._count > 1 and self._likelihood.sample.counts.sum() < 4 * ENOUGH_CLUSTERS * self._count:
            return f"there are too few voters or clusters to judge {self._count} components"
        return None

    def _uncertainty(self, places: Numbers, order: Numbers, report: dict[str, Any]) -> dict[str, Any]:
        """It also tells the report what was kept."""
        layout, point, kept, sandwich = self._layout, self._found.summit.point, dict[str, Any](), None
        if not (reason := self._why_no_covariance()):
            sandwich = covariance.Sandwich(
                self._likelihood, self._prior, self._solver, self._found, self._subjects, self._wanted
            )
            if self._width() == np.inf and (direction := sandwich.open_direction()) is not None:
                raise self._refusal(NoSummit(direction, False))
            units = np.ones(len(self._wanted))
            units[: self._count * (layout.size + layout.features)] = np.tile(
                np.append(units[: layout.size], self._units), self._count
            )
            kept, report["covariance"] = sandwich.packed(self._unmeasured(), units, places)
            if self._solver.is_damped and self._count > 1:
                kept, reason = {}, "the data cannot tell so many components apart"
            elif not kept:
                reason = "the counts or the features differ too much in size"
            elif len(unjudged := sandwich.scatter.unjudged):
                report["too_few_clusters"] = self._names(unjudged)
        if reason:
            report["covariance"], sandwich = f"none: {reason}", None
        if self._data.sample.times is not None:
            kept["history"] = history.packed(layout, point, order, sandwich)
        return kept

    def _unmeasured(self) -> list[Squares]:
        """Errors that no result bears on: each league's mean, and each item's drift since it was seen."""
        layout, shifts = self._layout, self._prior.shifts[self._wanted]
        # A few stray items may be ordinary ones that have not met the rest. A large league is a world apart.
        sizes = np.bincount(shifts + 1).clip(1)
        is_stray = np.bincount(shifts + 1, self._prior.groups[self._wanted] > MAIN_LEAGUE) > 0
        is_stray[shifts[: layout.size][self._leagues > 0] + 1] = True
        apart = is_stray * 2 * sizes / (sizes + (self._leagues == 0).sum())
        variances = min(max(self._width(), 1.0), WEAK_SD) ** 2 * (1 / sizes + apart)
        variances[0] = 0
        terms = [Squares(matrices.summing(shifts + 1, np.ones(len(shifts)), len(variances)), variances)]
        if layout.span:
            drifts = self._drift() ** 2 * layout.idle_years()
            terms.append(Squares(matrices.picking(np.arange(layout.size), len(shifts)), drifts))
        return terms


def round_off(total: float) -> float:
    """Shares of a count add up to it only to rounding."""
    return float(f"{total:.15g}")
