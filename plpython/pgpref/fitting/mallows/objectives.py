"""What a Mallows fit maximises, and the steps that raise it: one for the centre, one for theta.

Weights run over the covering ballots, then the partial ones. No step ever lowers the weighted sum.
"""

from typing import NamedTuple

import numpy as np

from pgpref import limits
from pgpref.fitting.mallows import kemeny
from pgpref.fitting.mallows._consensus import GapSearch
from pgpref.fitting.mallows.kemeny import Centre, Order
from pgpref.fitting.mallows.likelihood import MAX_THETA, ByPairs, Covering, Summed, ThetaCurve
from pgpref.fitting.profile import Floats

# At theta = 0 every centre is as good as any other, so a search there looks just beside it.
_LEAST_THETA = 1e-4
_ROUNDING = 1e-12
_GAP_PATIENCE = 25


class MallowsPart(NamedTuple):
    order: Order
    theta: float


class Objective:
    """The likelihood when all ballots are covering. The best centre does not depend on theta."""

    def __init__(self, covering: Covering, covering_count: int) -> None:
        self.covering, self.split = covering, covering_count

    def logs(self, component: MallowsPart) -> Floats:
        return self.covering.logs(*component)

    def curve(self, order: Order, weights: Floats) -> ThetaCurve:
        return self.covering.curve(order, weights[: self.split])

    def best_theta(self, component: MallowsPart, weights: Floats, thorough: bool) -> float:
        return self.covering.best_theta(component.order, weights)

    def first_order(self, weights: Floats) -> Order:
        margins = self.covering.margins(weights)
        return kemeny.solve(margins, kemeny.by_score(margins), _ROUNDING * weights.sum(), False).order

    def best_centre(self, component: MallowsPart, weights: Floats, thorough: bool) -> Centre:
        return kemeny.solve(
            self.covering.margins(weights), component.order, _ROUNDING * weights.sum(), thorough
        )


class _WithPartial(Objective):
    partial: ByPairs | Summed

    def logs(self, component: MallowsPart) -> Floats:
        return np.concatenate([self.covering.logs(*component), self.partial.logs(*component)])

    def curve(self, order: Order, weights: Floats) -> ThetaCurve:
        covering, partial = super().curve(order, weights), self.partial.curve(order, weights[self.split :])
        return lambda theta: covering(theta) + partial(theta)

    def best_theta(self, component: MallowsPart, weights: Floats, thorough: bool) -> float:
        return _climb(self.curve(component.order, weights), component.theta, 100 if thorough else 1)

    def _direct_margins(self, weights: Floats) -> Floats:
        return self.covering.margins(weights[: self.split]) if self.split else np.zeros((0, 0))


class Composite(_WithPartial):
    """Covering ballots exactly, and partial ones pair by pair."""

    partial: ByPairs

    def __init__(self, covering: Covering, covering_count: int, partial: ByPairs) -> None:
        super().__init__(covering, covering_count)
        self.partial = partial

    def first_order(self, weights: Floats) -> Order:
        margins, totals = self.partial.margins_and_totals(weights[self.split :])
        scores, meetings = margins.sum(axis=1), totals.sum(axis=1)
        if self.split:
            scores += self._direct_margins(weights).sum(axis=1)
            meetings += weights[: self.split].sum() * len(scores)
        # Least-squares ratings, by Jacobi's method: an item is rated by whom it met, not only by its wins.
        ratings = np.zeros(len(scores))
        for _ in range(min(200, 2 + 10**8 // totals.size)):
            limits.checkpoint()
            ratings += 0.7 * ((scores + totals @ ratings) / np.maximum(meetings, 1e-300) - ratings)
        return tuple(np.argsort(-ratings.round(12), kind="stable").tolist())

    def best_centre(self, component: MallowsPart, weights: Floats, thorough: bool) -> Centre:
        margins, totals = self.partial.margins_and_totals(weights[self.split :])
        search = GapSearch(totals, margins, self._direct_margins(weights))
        theta = max(component.theta, _LEAST_THETA)
        by_gap = self.partial.by_gap(theta)
        even, odd = (by_gap + by_gap[::-1]) / 2, (by_gap - by_gap[::-1]) / 2
        order, loose = np.array(component.order, np.int32), np.zeros(len(margins), np.uint8)
        tolerance = _ROUNDING * weights.sum() * len(order) * (1 + theta * len(order))
        search.sweep(order, theta, even, odd, _GAP_PATIENCE, tolerance, loose)
        return Centre(tuple(order.tolist()), False, loose.view(bool))


class ExactLikelihood(_WithPartial):
    """The likelihood of ballots of any kind. With a `patience` of 0 the centre stays where it is."""

    partial: Summed

    def __init__(self, covering: Covering, covering_count: int, partial: Summed, patience: int) -> None:
        super().__init__(covering, covering_count)
        self.partial, self.patience = partial, patience

    def best_centre(self, component: MallowsPart, weights: Floats, thorough: bool) -> Centre:
        """Walk each item both ways until `patience` steps bring nothing, and leave it at its best place."""
        order, theta = component.order, max(component.theta, _LEAST_THETA)
        loose = np.zeros(len(order), bool)
        if not (self.patience and thorough):
            return Centre(order, False, loose)
        direct, partial_weights = self._direct_margins(weights), weights[self.split :]
        logs = self.partial.logs(order, theta)
        tolerance = _ROUNDING * float(partial_weights @ (1 - logs) + weights.sum())
        for item in component.order:
            best = -np.inf, order, logs
            for step in -1, 1:
                trial, trial_logs, place, gain, idle = list(order), logs, order.index(item), 0.0, 0
                while 0 <= place + step < len(order) and idle < self.patience:
                    limits.checkpoint()
                    other = trial[place + step]
                    trial[place], trial[place + step] = other, item
                    before, trial_logs = (
                        trial_logs,
                        self.partial.after_swap(trial_logs, (*trial,), theta, item, other),
                    )
                    gain += float(partial_weights @ (trial_logs - before))
                    gain -= step * theta * direct[item, other] if self.split else 0
                    place, idle = place + step, idle + 1
                    if gain > best[0]:
                        best, idle = (gain, tuple(trial), trial_logs), 0 if gain > tolerance else idle
            loose[item] = best[0] >= -tolerance
            if best[0] > tolerance:
                _, order, logs = best
        return Centre(order, False, loose)


def _climb(curve: ThetaCurve, theta: float, steps: int) -> float:
    """Newton's method on differences, from 0 to MAX_THETA, halving each step until it gains."""
    value = curve(theta)
    for _ in range(steps):
        limits.checkpoint()
        if theta > 5 and curve(MAX_THETA) >= value:
            return MAX_THETA
        scale = theta + 0.01
        nudge = 1e-4 * scale
        lower, higher = curve(theta - nudge), curve(theta + nudge)
        slope, bend = (higher - lower) / (2 * nudge), (2 * value - higher - lower) / nudge**2
        reach = theta + 0.5
        step = slope / bend if bend * reach > abs(slope) else reach if slope > 0 else -reach
        step = min(max(step, -theta), MAX_THETA - theta)
        while abs(step) > 1e-7 * scale and (trial := curve(theta + step)) < value:
            step /= 2
        if abs(step) <= 1e-7 * scale:
            break
        theta, value = theta + step, trial
    return theta
