"""Mixtures of Mallows models by expectation-maximisation (Murphy and Martin, 2003), with restarts."""

import random
from typing import NamedTuple

import numpy as np

from pgpref.fitting.mallows.kemeny import Centre
from pgpref.fitting.mallows.objectives import MallowsPart, Objective
from pgpref.fitting.memberships import parts_of
from pgpref.fitting.profile import Floats
from pgpref.fitting.reports import Progress

MAX_ITERATIONS = 3_000
# An iteration that gains less than this in log-likelihood per voter ends the fit.
TOLERANCE = 1e-8
_MAX_LOOSENINGS = 10


class Estimate(NamedTuple):
    components: tuple[MallowsPart, ...]
    shares: Floats
    value: float = -np.inf
    iterations: int = 0
    converged: bool = False
    centres: tuple[Centre, ...] = ()  # from the last thorough search


def expect(
    objective: Objective, components: tuple[MallowsPart, ...], shares: Floats
) -> tuple[Floats, Floats]:
    """The log-likelihood of each ballot, and each component's part in each ballot."""
    return parts_of(
        objective.logs(component) + np.log(share) for component, share in zip(components, shares, strict=True)
    )


class Em:
    def __init__(self, objective: Objective, voters: Floats, progress: Progress) -> None:
        self._objective, self._voters, self._progress = objective, voters, progress
        self._chance = random.Random(0)

    def run(self, estimate: Estimate, iterations: int, thorough: bool = False) -> Estimate:
        """Iterate until nothing is gained. Centres cost the most to move, so they move every few steps."""
        objective, voters = self._objective, self._voters
        components, shares, centres = estimate.components, estimate.shares, estimate.centres
        logs, parts = expect(objective, components, shares)
        value, stalled, converged, done = float(voters @ logs), False, False, 0
        while done < iterations and not converged:
            is_last_check = stalled and thorough
            moves = stalled or done < 3 or done % (4 if done < 40 else 16) == 0
            weights = parts * voters
            if moves:
                centres = tuple(
                    objective.best_centre(*each, is_last_check)
                    for each in zip(components, weights, strict=True)
                )
                components = tuple(
                    MallowsPart(centre.order, old.theta)
                    for centre, old in zip(centres, components, strict=True)
                )
            components = tuple(
                MallowsPart(old.order, objective.best_theta(old, weight, is_last_check))
                for old, weight in zip(components, weights, strict=True)
            )
            shares = weights.sum(axis=1) / voters.sum()
            logs, parts = expect(objective, components, shares)
            before, value = value, float(voters @ logs)
            is_flat = value - before <= TOLERANCE * float(voters.sum())
            converged, stalled, done = stalled and is_flat, is_flat, done + 1
            self._progress(f"iteration {estimate.iterations + done}, log-likelihood {value:.10g}")
        return Estimate(components, shares, value, estimate.iterations + done, converged, centres)

    def search(self, pooled: MallowsPart, count: int, starts: int) -> Estimate:
        """The best of several starts, and then of attempts to replace one component of the best."""
        tried = sorted((self.run(self._seeded(pooled, (), count), 6) for _ in range(starts)), key=_value)
        best = max(map(self._loosen, tried[-(starts // 8 + 1) :]), key=_value)
        for attempt in range(starts // 2):
            dropped = attempt % count
            kept = best.components[:dropped] + best.components[dropped + 1 :]
            best = max(best, self._loosen(self.run(self._seeded(pooled, kept, count), 6)), key=_value)
        return best

    def _loosen(self, estimate: Estimate) -> Estimate:
        """EM weighs ballots by their fit to a centre, so it clings to it. Try moves on the likelihood."""
        objective = self._objective
        for _ in range(_MAX_LOOSENINGS if type(objective) is Objective else 0):
            components = list(estimate.components)
            for number, (order, theta) in enumerate(estimate.components):
                _, parts = expect(objective, tuple(components), estimate.shares)
                moved = objective.covering.best_move(order, theta, parts[number], self._voters)
                components[number] = MallowsPart(moved, theta)
            if tuple(components) == estimate.components:
                break
            estimate = self.run(estimate._replace(components=tuple(components)), 2)
        return self.run(estimate, 12)

    def _seeded(self, pooled: MallowsPart, components: tuple[MallowsPart, ...], count: int) -> Estimate:
        """Add components around ballots drawn at random, favouring those that are explained worst so far."""
        objective, voters = self._objective, self._voters
        theta = min(max(pooled.theta, 2 / len(pooled.order)), 2.0)
        flat = objective.logs(MallowsPart(pooled.order, 0.0))
        best_logs = np.full(len(voters), -np.inf)
        for place in range(count):
            if place == len(components):
                # The flat model's log-likelihood measures how much a ballot says.
                appeal = voters * (np.maximum(-best_logs, 1e-9) ** 2 if place else 1e-9 - flat)
                cumulative = np.cumsum(appeal)
                weights = 1e-3 * voters / voters.sum()
                weights[np.searchsorted(cumulative, self._chance.random() * cumulative[-1])] += 1
                start = MallowsPart(objective.first_order(weights), theta)
                components += (start,)
            best_logs = np.maximum(best_logs, objective.logs(components[place]))
        return Estimate(components, np.full(count, 1 / count))


def _value(estimate: Estimate) -> float:
    return estimate.value
