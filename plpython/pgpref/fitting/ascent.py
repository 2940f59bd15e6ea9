"""Climbing to the top of a smooth function, by L-BFGS or Newton's method.

They are written out because importing scipy.optimize takes longer than most fits.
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
_LAST_NEWTON_STEP = 1e-6  # which leaves an error of about its square

Function = Callable[[Floats], tuple[float, Floats]]


class Summit(NamedTuple):
    point: Floats
    value: float = -np.inf
    iterations: int = 0
    converged: bool = False


class Climber(NamedTuple):
    """`function` gives a value and its gradient, and `scales` the order of its curvature on each axis.

    The first `logs` coordinates are log worths. A climb stops early if one leaves their range.
    """

    function: Function
    scales: Floats
    logs: int
    progress: Progress

    def climb(
        self,
        start: Summit,
        iterations: int,
        tolerance: float,
        curvature: Callable[[Floats], Floats] | None = None,
    ) -> Summit:
        """Go on until no slope is above `tolerance` times its scale. Newton's method needs `curvature`."""
        point, done = start.point, start.iterations
        value, slope = self.function(point)
        history: deque[tuple[Floats, Floats]] = deque(maxlen=_REMEMBERED_STEPS)
        while not (converged := bool((np.abs(slope) <= tolerance * self.scales * self._sizes(point)).all())):
            if done == start.iterations + iterations or np.abs(point[: self.logs]).max() > MAX_LOG:
                break
            done += 1
            self.progress(f"iteration {done}, log-likelihood {value:.10g}")
            if curvature is None:
                step = _direction(slope, self.scales, history)
            else:
                matrix, units = equilibrated(curvature(point))
                step = units * np.linalg.solve(matrix, units * slope)
                if (np.abs(step) < _LAST_NEWTON_STEP * self._sizes(point)).all():
                    return Summit(point + step, value, done, True)
            step *= _MAX_STEP / max(_MAX_STEP, np.abs(step[: self.logs]).max())
            for _ in range(60):
                limits.checkpoint()
                new_value, new_slope = self.function(point + step)
                # Near the top a gain is lost in rounding, but a slope that still rises shows one.
                is_level = new_value >= value - 1e-9 * abs(value)
                if (is_level and new_slope @ step >= 0) or new_value >= value + 1e-4 * (slope @ step):
                    break
                # Where rounding hides both, a short Newton step is trusted.
                is_hidden = slope @ step < 1e-15 * abs(value)
                if curvature and is_level and is_hidden and np.abs(step[: self.logs]).max() < 0.5:
                    break
                step /= 2
            else:
                break
            if (slope - new_slope) @ step > 0:
                history.append((step, slope - new_slope))
            point, value, slope = point + step, new_value, new_slope
        return Summit(point, value, done, converged)

    def _sizes(self, point: Floats) -> Floats:
        """Log worths are sought to an absolute precision, and large coefficients to a relative one."""
        sizes = np.ones(len(point))
        sizes[self.logs :] += np.abs(point[self.logs :])
        return sizes


def equilibrated(curvature: Floats) -> tuple[Floats, Floats]:
    """The matrix, changed in place to units in which its diagonal is a shade over 1, and those units.

    The excess keeps rounding from making it singular.
    """
    units = 1 / np.sqrt(np.maximum(curvature.diagonal(), 1e-300))
    curvature *= units
    curvature *= units[:, None]
    np.fill_diagonal(curvature, 1 + 2e-15)
    return curvature, units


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
