"""The one fit of games, ballots and contests: from the data to a model with its report and its covariance."""

from typing import Any

import numpy as np

from pgpref.errors import BadValue
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings import stored, uncertainty
from pgpref.fitting.ratings.estimate import FitOptions, RatingEstimate
from pgpref.fitting.ratings.games import GameLikelihood, Games
from pgpref.fitting.ratings.matrices import Numbers
from pgpref.fitting.ratings.mixtures import MixedLikelihood
from pgpref.fitting.ratings.rankings import RankingLikelihood, Rankings
from pgpref.fitting.reports import Fitted, Progress, checked_total

__all__ = ["FitOptions", "fit"]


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
        return _model(RatingEstimate(data, options, progress))


def _model(estimate: RatingEstimate) -> Fitted:
    """Components go largest first, and the items of each best first, with the retired ones last."""
    layout, items = estimate.layout, estimate.data.items
    points, shares = estimate.found.summit.point[None], np.ones(1)
    if isinstance(estimate.likelihood, MixedLikelihood):
        points, shares = estimate.likelihood.split(estimate.found.summit.point)
    by_share, width = (-shares).argsort(kind="stable"), layout.size + layout.features
    laws, places = [], []
    for number in by_share.tolist():
        ratings = points[number, layout.last_nodes]
        order = np.lexsort((-ratings.round(9), layout.are_retired()))
        laws.append(stored.law_of(tuple([items[item] for item in order.tolist()]), ratings[order]))
        places += [number * width + order, number * width + np.arange(layout.size, width)]
    places += [points.size + by_share] if len(laws) > 1 else []
    report = _report(estimate)
    kept, of_covariance = uncertainty.packed(estimate, np.concatenate(places))
    errors = kept.get("scale", [None] * width * len(laws))
    terms = [
        _terms(estimate, points[number], errors[place * width + layout.size : (place + 1) * width])
        for place, number in enumerate(by_share.tolist())
    ]
    if len(laws) == 1:
        return Fitted(laws[0], report | of_covariance | terms[0], kept)
    model = {"kind": "mixture", "weights": shares[by_share].tolist(), "components": laws}
    return Fitted(model, report | of_covariance | ({"components": terms} if any(terms) else {}), kept)


def _terms(estimate: RatingEstimate, point: Floats, errors: list[float | None]) -> dict[str, Any]:
    """What a forecast needs beside the worths."""
    layout, terms = estimate.layout, dict[str, Any]()
    if isinstance(estimate.single, GameLikelihood):
        terms |= estimate.single.draw_terms(point)
    if estimate.prior.shifts[: layout.nodes].min() < 0:
        terms["mean_rating"] = float(point[layout.last_nodes].mean())
    if names := estimate.options.features:
        values = (point[layout.nodes :] / estimate.units).tolist()
        terms["coefficients"] = [
            {"name": name, "coefficient": value if effect else None, "se": error if effect else None}
            for name, value, error, effect in zip(names, values, errors, estimate.effects, strict=True)
        ]
    return terms


def _report(estimate: RatingEstimate) -> dict[str, Any]:
    summit, sample, layout, width = (
        estimate.found.summit,
        estimate.data.sample,
        estimate.layout,
        estimate.prior_sd(),
    )
    noun = "games" if isinstance(estimate.data, Games) else "voters"
    value = float(estimate.likelihood.sample.masses() @ estimate.likelihood.logs(summit.point)) + 0.0
    total = float(f"{sample.counts.sum():.15g}")  # the shares of a count add up to it only to rounding
    report: dict[str, Any] = {
        noun: checked_total(total, noun),
        "maximised": "the likelihood" + ", times a normal prior" * (width < np.inf),
        "log_likelihood": value,
        "converged": summit.converged,
        "iterations": summit.iterations,
        "prior_sd": width if width < np.inf else None,
        "prior_estimated": estimate.prior.has_open_league(),
    }
    if isinstance(estimate.single, RankingLikelihood) and (split := estimate.single.split_ballots):
        composite = f"a composite likelihood, which splits large ballots ({split:,}) into their pairs"
        report["maximised"] = report["maximised"].replace("the likelihood", composite)
        report["log_likelihood"], report["composite_log_likelihood"] = None, value
    if sample.times is not None:
        report["drift"] = estimate.drift()
    if (clusters := estimate.single.sample.clusters) is not None:
        report["clusters"] = int(clusters.max()) + 1
    findings = {
        **estimate.data.idle_counts(),
        "matched_opponents": estimate.is_matched,
        "compressed": estimate.found.is_narrowed,
        "not_connected": estimate.names(estimate.leagues.nonzero()[0]),
        "retired": layout.span and estimate.names(_retired(estimate)),
        "redundant_features": layout.features
        and estimate.names(layout.size + np.flatnonzero(estimate.effects == 0)),
    }
    return report | {key: found for key, found in findings.items() if found}


def _retired(estimate: RatingEstimate) -> Numbers:
    """Best first."""
    retired = np.flatnonzero(estimate.layout.are_retired())
    return retired[np.argsort(-estimate.found.summit.point[estimate.layout.last_nodes[retired]])]
