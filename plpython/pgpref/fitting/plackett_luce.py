"""Maximum likelihood for the Plackett-Luce model and its mixtures."""

import random
from typing import Any

import numpy as np

from pgpref import limits
from pgpref.fitting.ascent import Climber, Summit
from pgpref.fitting.links import PRIOR_SD, Links
from pgpref.fitting.luce_likelihood import BallotLikelihood
from pgpref.fitting.mixtures import parts_of
from pgpref.fitting.profile import Floats, Profile
from pgpref.fitting.reports import Fitted, Progress
from pgpref.fitting.worth_fit import WorthFit, by_worth
from pgpref.models.mixture import Mixture

_FIRST_ITERATIONS = 25
_MAX_ITERATIONS = 2_000
_TOLERANCE = 1e-4
# Budgets are in entries of ballots visited, not in seconds, so that a fit never depends on the machine.
_STEPS_FOR_STARTS = 1e8
_STEPS_PER_CALL = 5e3
_STEPS_PER_SECOND = 1e8


def fit(profile: Profile, count: int = 1, progress: Progress = lambda _: None) -> Fitted:
    likelihood = BallotLikelihood(profile)
    single = WorthFit(likelihood, Links(profile.beats()), np.zeros(0), progress)
    if count == 1:
        fitted, _ = single.fitted()
    else:
        entries = len(profile.covering.members) + len(profile.partial.members)
        fitted = _MixtureFit(likelihood, count, progress).search(single.summit.point, entries)
    if split := likelihood.split_ballots:
        report = fitted.report
        composite = f"a composite likelihood, which takes the pairs of large ballots ({split:,}) as separate"
        report["maximised"] = report["maximised"].replace("the likelihood", f"{composite} ballots", 1)
        report["composite_log_likelihood"], report["log_likelihood"] = report["log_likelihood"], None
    return fitted


class _MixtureFit:
    """A point has a row for each component: its log worths, then the log of its weight.

    The gradient is that of the components' likelihoods with each ballot shared out, as in a step of EM.
    A component often gives some item no chance at all, so a weak prior is always there.
    """

    def __init__(self, likelihood: BallotLikelihood, count: int, progress: Progress) -> None:
        self._likelihood, self._count, self._progress = likelihood, count, progress
        self._voters, self._chance = likelihood.voters, random.Random(0)
        # Weights that were scaled down to fractions must not leave the prior in charge.
        self._precision = min(1.0, float(self._voters.mean())) / PRIOR_SD**2

    def _expect(self, rows: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, the components' weights, and each component's voters for each ballot."""
        log_shares = rows[:, -1] - np.logaddexp.reduce(rows[:, -1])
        logs, parts = parts_of(
            self._likelihood.of_each_ballot(row[:-1]) + log_share
            for row, log_share in zip(rows, log_shares, strict=True)
        )
        parts *= self._voters
        return float(self._voters @ logs), np.exp(log_shares), parts

    def _objective(self, point: Floats) -> tuple[float, Floats]:
        rows = point.reshape(self._count, -1)
        value, shares, parts = self._expect(rows)
        slopes = [self._likelihood(row[:-1], part)[1] for row, part in zip(rows, parts, strict=True)]
        slope = np.column_stack([slopes, parts.sum(axis=1) - shares * self._voters.sum()]).ravel()
        return value - self._precision * float(point @ point) / 2, slope - self._precision * point

    def _seeded(self, pooled: Floats) -> Summit:
        nudges = [[0.6 * self._chance.random() - 0.3 for _ in pooled] for _ in range(self._count)]
        return Summit(np.column_stack([pooled + nudges, np.zeros(self._count)]).ravel())

    def search(self, pooled: Floats, entries: int) -> Fitted:
        count, items = self._count, self._likelihood.items
        task = f"fitting {count} components to {len(self._voters):,} ballots"
        limits.require_memory(24 * count * len(self._voters) + 400 * count * len(items), task)
        steps = 2 * count * (entries + len(items) + _STEPS_PER_CALL)
        starts = int(min(max(_STEPS_FOR_STARTS / (_FIRST_ITERATIONS * steps), 3), 12))
        limits.require_seconds(steps * (starts * _FIRST_ITERATIONS + 100) / _STEPS_PER_SECOND, task)

        scales = np.tile(np.append(self._likelihood.scales, self._voters.sum()), count) / count
        climber = Climber(self._objective, scales + self._precision, len(scales), self._progress)
        pooled = np.clip(pooled, -4 * PRIOR_SD, 4 * PRIOR_SD)
        tried = [climber.climb(self._seeded(pooled), _FIRST_ITERATIONS, _TOLERANCE) for _ in range(starts)]
        summit = climber.climb(max(tried, key=lambda each: each.value), _MAX_ITERATIONS, _TOLERANCE)

        rows = summit.point.reshape(count, -1)
        value, shares, _ = self._expect(rows)
        order = np.argsort(-shares, kind="stable")
        components = tuple(by_worth(items, row[:-1])[0] for row in rows[order])
        report: dict[str, Any] = {
            "maximised": f"the likelihood, times a normal prior with sd {self._precision**-0.5:g} on each "
            "log worth and log weight",
            "log_likelihood": value + 0.0,
            "converged": summit.converged,
            "iterations": summit.iterations,
        }
        return Fitted(Mixture(components[0].items, components, tuple(shares[order].tolist())), report)
