"""What the fits of games and of ballots share: from a concave likelihood to worths and their covariance."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from pgpref import limits
from pgpref.fitting import covariance
from pgpref.fitting.ascent import MAX_LOG, Climber, Summit
from pgpref.fitting.links import PRIOR_SD, Links, WeakPrior
from pgpref.fitting.profile import Floats
from pgpref.fitting.reports import MAX_NAMED_IN_REPORT, REPLICATE, Fitted, Progress
from pgpref.models.laws.plackett_luce import PlackettLuce
from pgpref.models.protocol import Items

_MAX_ITERATIONS = 5_000
_MAX_NEWTON_STEPS = 200
_TOLERANCE = 1e-10
_ROUNDING = 1e-15
_DOUBT_OF_PRIOR = 4.0  # the log of the factor by which its precision may be off


class ConcaveLikelihood(Protocol):
    """A point holds the items' log worths, then any coefficients. `scales` is the order of its curvature."""

    items: Items
    scales: Floats

    def __call__(self, point: Floats, /) -> tuple[float, Floats]:
        """The log-likelihood and its gradient."""

    def moments(self, point: Floats, /) -> tuple[Floats, Floats]:
        """The curvature, which is minus the second derivatives, and the scatter: the gradient's variance."""

    def unseen_scatter(self, point: Floats, bread: Floats, /) -> Floats | float:
        """What to add to the scatter where few results hide an error. `bread` is the curvature's inverse."""

    def seconds_for_moments(self) -> float: ...


class WorthFit:
    """The maximum of a likelihood, under a weak prior where it has none.

    `precisions` are those of the coefficients' priors. Given a cheap `curvature`, Newton's method is used.
    """

    def __init__(
        self,
        likelihood: ConcaveLikelihood,
        links: Links,
        precisions: Floats,
        progress: Progress,
        curvature: Callable[[Floats], Floats] | None = None,
        start: Summit | None = None,
    ) -> None:
        self._likelihood, self._links, self._size = likelihood, links, len(likelihood.items)
        self._prior = WeakPrior(links.blocks, links.leagues, PRIOR_SD, precisions)
        self._is_too_wide, sd = False, PRIOR_SD
        while np.abs((summit := self._climb(progress, curvature, start)).point[: self._size]).max() > MAX_LOG:
            self._prior = WeakPrior(np.arange(self._size), links.leagues, sd, precisions)
            self._is_too_wide, sd, start = True, sd / 2, None
        self.summit, logs = summit, summit.point[: self._size]
        logs -= (np.bincount(links.leagues, logs) / np.bincount(links.leagues))[links.leagues]

    def _climb(
        self, progress: Progress, curvature: Callable[[Floats], Floats] | None, start: Summit | None
    ) -> Summit:
        prior, size = self._prior, self._size

        def with_prior(point: Floats) -> tuple[float, Floats]:
            (value, slope), pull = self._likelihood(point), prior.pull(point)
            return value - float(point @ pull) / 2, slope - pull

        function = with_prior if prior.diagonal().any() else self._likelihood
        climber = Climber(function, self._likelihood.scales + prior.diagonal(), size, progress)
        summit = start._replace(point=start.point.copy()) if start else Summit(np.zeros(len(climber.scales)))
        if curvature is None or size > covariance.MAX_ITEMS:
            return climber.climb(summit, _MAX_ITERATIONS, _TOLERANCE)
        # Newton's steps cost the cube of the size, so L-BFGS first gets about the time of a few.
        if size > 200 and (summit := climber.climb(summit, size**2 // 20_000, _TOLERANCE)).converged:
            return summit
        self._require_squares()
        anchored = self._anchored(prior.precision())
        summit = climber.climb(summit, _MAX_NEWTON_STEPS, 10 * _ROUNDING, lambda at: curvature(at) + anchored)
        # With counts of very different sizes, rounding can keep Newton's steps from ever getting small.
        return summit if summit.converged else climber.climb(summit, _MAX_NEWTON_STEPS, _TOLERANCE)

    def _require_squares(self) -> None:
        limits.require_memory(
            80 * len(self._likelihood.scales) ** 2, f"the covariance of {self._size:,} items"
        )

    def _anchored(self, precision: Floats) -> Floats:
        """Shifting a whole league changes nothing, so its best observed item is held in place."""
        scales = self._likelihood.scales + precision.diagonal()
        by_scale = np.argsort(-scales[: self._size], kind="stable")
        anchors = by_scale[np.unique(self._links.leagues[by_scale], return_index=True)[1]]
        held = _ROUNDING * scales
        held[anchors], held[self._size :] = scales[anchors], 0
        return precision + np.diag(held)

    def covariance(self) -> Floats:
        self._require_squares()
        curvature, scatter = self._likelihood.moments(self.summit.point)
        precision = self._prior.precision()
        curvature += self._anchored(precision)
        bread = covariance.inverse(curvature)
        scatter += self._likelihood.unseen_scatter(self.summit.point, bread)
        scatter += precision + np.diag(_ROUNDING * self._likelihood.scales)
        # The prior's width is a guess. Another would move all the items that it places, and so the mean.
        pull = self._prior.pull(self.summit.point)
        placed = 1 - np.bincount(self._links.blocks).max() / self._size
        scatter += (_DOUBT_OF_PRIOR * placed) ** 2 * np.outer(pull, pull)
        return covariance.sandwich(bread, scatter, self._links.leagues)

    def fitted(self, is_replicate: bool = False) -> tuple[Fitted, Floats | None]:
        """The model, best item first, and the standard errors of the coefficients if a covariance is kept."""
        items, size, logs = self._likelihood.items, self._size, self.summit.point[: self._size]
        model, order = by_worth(items, logs)
        kept, errors, uncertainty = "full", None, {}
        if is_replicate:
            kept = REPLICATE
        elif size > covariance.MAX_ITEMS:
            kept = f"none: there are more than {covariance.MAX_ITEMS:,} items"
        elif self._likelihood.seconds_for_moments() > limits.Host.max_seconds():
            kept = "none: it would take longer than pref.max_seconds"
        else:
            with np.errstate(over="ignore", invalid="ignore"):
                matrix = self.covariance()
            uncertainty = covariance.pack(matrix[np.ix_(order, order)])
            if uncertainty and np.isfinite(matrix).all():
                errors = np.sqrt(np.abs(matrix.diagonal()[size:]))
            else:
                kept, uncertainty = "none: the counts or the features differ too much in size", {}
        report = {
            "maximised": "the likelihood" + self._account_of_prior(),
            "log_likelihood": self._likelihood(self.summit.point)[0] + 0.0,
            "converged": self.summit.converged,
            "iterations": self.summit.iterations,
            "worths_determined": not (self._is_too_wide or self._links.blocks.any()),
            "covariance": kept,
        }
        for kind, numbers in self._links.doubts().items():
            report[kind] = [items[number] for number in numbers[:MAX_NAMED_IN_REPORT]]
        return Fitted(model, report, uncertainty), errors

    def _account_of_prior(self) -> str:
        prior = f", times a normal prior with sd {self._prior.sd:g} on"
        if self._is_too_wide:
            return f"{prior} each log worth, because the best worths are too far apart to be stored"
        if self._prior.diagonal()[: self._size].any():
            return f"{prior} the level of each set of items whose results against the rest are one-sided"
        return ""


def by_worth(items: Items, logs: Floats) -> tuple[PlackettLuce, list[int]]:
    """The model, best item first, with worths that sum to 1, and the items' numbers in that order."""
    order = np.argsort(-logs.round(9), kind="stable").tolist()
    worths = np.exp(logs[order])
    return PlackettLuce(tuple(items[item] for item in order), tuple((worths / worths.sum()).tolist())), order
