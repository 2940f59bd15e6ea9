"""What a fitted model keeps of its uncertainty, or why it keeps none."""

from typing import Any

import numpy as np

from pgpref.fitting.ratings import history, matrices
from pgpref.fitting.ratings.covariance import Sandwich
from pgpref.fitting.ratings.estimate import RatingEstimate
from pgpref.fitting.ratings.matrices import Numbers, Squares
from pgpref.fitting.ratings.mixtures import MixedLikelihood
from pgpref.fitting.ratings.posterior import NoSummit
from pgpref.fitting.ratings.prior import DRIFT, MAIN_LEAGUE, WEAK_SD
from pgpref.fitting.reports import FRACTIONS

_MEMBERS_PER_COMPONENT = 20


def packed(estimate: RatingEstimate, places: Numbers) -> tuple[dict[str, Any], dict[str, Any]]:
    """The stored form, with the wanted variables in the order of `places`, and what the report says of it."""
    layout, count, sandwich = estimate.layout, estimate.options.components, None
    kept, report = dict[str, Any](), dict[str, Any]()
    if not (reason := _why_none(estimate)):
        subjects = layout.subjects if count == 1 else estimate.wanted
        sandwich = Sandwich(
            estimate.likelihood, estimate.prior, estimate.solver, estimate.found, subjects, estimate.wanted
        )
        if estimate.prior_sd() == np.inf and (direction := sandwich.open_direction()) is not None:
            raise estimate.refusal(NoSummit(direction, False))
        units = np.concatenate(
            [*[np.ones(layout.size), estimate.units] * count, np.ones(count * (count > 1))]
        )
        if isinstance(estimate.likelihood, MixedLikelihood):
            units /= estimate.likelihood.widenings(estimate.found.summit.point)
        added = _unmeasured(estimate) + _bias(estimate) + estimate.doubt_of_summit
        kept, report["covariance"] = sandwich.packed(added, units, places)
        if estimate.solver.is_damped and count > 1:
            kept, reason = {}, "the data cannot tell so many components apart"
        elif not kept:
            reason = "the counts or the features differ too much in size"
        elif len(unjudged := sandwich.scatter.unjudged):
            report["too_few_clusters"] = estimate.names(unjudged)
    if reason:
        report["covariance"], sandwich = f"none: {reason}", None
    if estimate.data.sample.times is not None:
        kept["history"] = history.packed(layout, estimate.found.summit.point, places[: layout.size], sandwich)
    return kept, report


def _why_none(estimate: RatingEstimate) -> str | None:
    count = estimate.options.components
    if estimate.data.sample.has_fractions:
        return FRACTIONS
    if not estimate.has_curvature():
        return "the rankings are too long, or the mixture too large"
    if count > 1 and estimate.likelihood.sample.counts.sum() < _MEMBERS_PER_COMPONENT * count:
        return f"there are too few voters or clusters to judge {count} components"
    return None


def _bias(estimate: RatingEstimate) -> list[Squares]:
    """Coefficients are off by about the share of the results that the ratings use up, as in any logistic fit.

    That does not shrink as a league grows, if each item keeps its few games.
    """
    layout, prior = estimate.layout, estimate.prior
    if not layout.features or estimate.options.components > 1:
        return []
    used = estimate.found.measured[DRIFT:] @ prior.is_open[DRIFT:] if prior.is_open[-1] else layout.size
    # The share is of the true coefficient, of which the estimate keeps only the rest.
    share = min(used / max(estimate.data.decisions(estimate.single.sample.masses()) - used, 1e-300), 0.5)
    row = np.append(np.zeros(layout.size), share * estimate.found.summit.point[layout.nodes :])
    return [Squares(matrices.from_dense(row[None]), np.ones(1))]


def _unmeasured(estimate: RatingEstimate) -> list[Squares]:
    """Errors that no result bears on: each league's mean, and each item's drift since it was seen."""
    layout, leagues = estimate.layout, estimate.leagues
    sets = estimate.prior.shifts[estimate.wanted] + 1
    sizes = np.maximum(np.bincount(sets), 1)
    variances = 1 / sizes
    if leagues.any():
        # A few stray items may be ordinary ones that have not met the rest. A large league is a world apart.
        members, firsts = np.bincount(leagues), np.unique(leagues, return_index=True)[1]
        chances_of_straying = 1 - estimate.are_largest / estimate.are_largest.sum()
        ratings = np.arange(estimate.options.components)[:, None] * layout.width + firsts
        variances[sets[ratings]] += chances_of_straying * 2 * members / (members + members[0])
    precisions = (estimate.prior.precisions / estimate.found.dispersions)[MAIN_LEAGUE:][estimate.are_largest]
    variances /= np.clip(precisions.min(), WEAK_SD**-2, 1)
    variances[0] = 0
    terms = [Squares(matrices.summing(sets, np.ones(len(sets)), len(variances)), variances)]
    if layout.span:
        drifts = estimate.drift() ** 2 * layout.idle_years()
        terms.append(Squares(matrices.picking(np.arange(layout.size), len(sets)), drifts))
    return terms
