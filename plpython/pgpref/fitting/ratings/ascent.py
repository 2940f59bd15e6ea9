"""Climbing to a top of a smooth function by L-BFGS, where its curvature is too costly or has the wrong sign.

It is written out because importing scipy.optimize takes longer than most fits.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgpref import limits
from pgpref.fitting.profile import Floats
from pgpref.fitting.reports import Progress

# Log worths within this bound leave room for every sum and ratio of worths in a double.
MAX_LOG = 300.0
_MAX_STEP = 4.0
_REMEMBERED_STEPS = 20

Function = Callable[[Floats], tuple[float, Floats]]


class Summit(NamedTuple):
    point: Floats
    value: float = -np.inf
    iterations: int = 0
    converged: bool = False


class Climber(NamedTuple):
    """`function` gives a value and its gradient, and `scales` the order of its curvature on each axis."""

    function: Function
    scales: Floats
    progress: Progress

    def climb(self, start: Summit, iterations: int, tolerance: float) -> Summit:
        """Go on until no slope is above `tolerance` times its scale."""
        point, done = start.point, start.iterations
        value, slope = self.function(point)
        history: deque[tuple[Floats, Floats]] = deque(maxlen=_REMEMBERED_STEPS)
        while not (converged := bool((np.abs(slope) <= tolerance * self.scales).all())):
            if done == start.iterations + iterations or np.abs(point).max() > MAX_LOG:
                break
            done += 1
            self.progress(f"iteration {done}, log-likelihood {value:.10g}")
            step = _direction(slope, self.scales, history)
            step *= _MAX_STEP / max(_MAX_STEP, np.abs(step).max())
            for _ in range(60):
                limits.checkpoint()
                new_value, new_slope = self.function(point + step)
                # Near the top a gain is lost in rounding, but a slope that still rises shows one.
                is_level = new_value >= value - 1e-9 * abs(value)
                if (is_level and new_slope @ step >= 0) or new_value >= value + 1e-4 * (slope @ step):
                    break
                step /= 2
            else:
                break
            if (slope - new_slope) @ step > 0:
                history.append((step, slope - new_slope))
            point, value, slope = point + step, new_value, new_slope
        return Summit(point, value, done, converged)


def _direction(slope: Floats, scales: Floats, history: deque[tuple[Floats, Floats]]) -> Floats:
    direction, factors = slope.copy(), []
    for step, change in reversed(history):
        factors.append(step @ direction / (step @ change))
        direction -= factors[-1] * change
    direction /= scales
    if history:
        step, change = history[-1]
        direction *= step @ change / (change @ (change / scales))
    for step, change in history:
        direction += (factors.pop() - change @ direction / (step @ change)) * step
    return direction
