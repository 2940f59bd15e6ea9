"""Other ways to divide the members of a mixture, which fit about as well as the best one.

Another sample could prefer one of them, and the curvature at the best summit cannot show that.
"""

from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np

from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings import matrices
from pgpref.fitting.ratings.ascent import Summit
from pgpref.fitting.ratings.matrices import Squares
from pgpref.fitting.ratings.mixtures import MixedLikelihood

_HOPELESS_LEAD = 3.0  # in standard errors
# Near a summit, the error of the lead over another point is their distance in standard errors.
_LEAST_DISTANCE = 1.0


class _Contender:
    def __init__(self, mixed: MixedLikelihood, summit: Summit) -> None:
        self.summit, self._sample = summit, mixed.sample
        self.logs, self.parts = mixed.logs_and_parts(summit.point)

    def error_of_lead(self, other: "_Contender") -> float:
        """The standard error of the difference of the two log-likelihoods (Vuong, 1989)."""
        masses, gaps = self._sample.masses(), self.logs - other.logs
        return float(np.sqrt(masses * self._sample.weights @ (gaps - masses @ gaps / masses.sum()) ** 2))

    def lead(self, other: "_Contender") -> float:
        return (self.summit.value - other.summit.value) / max(self.error_of_lead(other), 1e-300)


def best_and_rivals(
    mixed: MixedLikelihood, starts: Sequence[Summit], finish: Callable[[Summit], Summit]
) -> tuple[Summit, list[Squares]]:
    """Finish each start that has a chance. The term is the variance of not knowing which summit is best."""
    first, *others = sorted(starts, key=lambda start: -start.value)
    found = [_Contender(mixed, finish(first))]

    def is_new(contender: _Contender) -> bool:
        is_apart = all(known.error_of_lead(contender) > _LEAST_DISTANCE for known in found)
        return is_apart and found[0].lead(contender) < _HOPELESS_LEAD

    for start in others:
        if is_new(_Contender(mixed, start)) and is_new(contender := _Contender(mixed, finish(start))):
            found = sorted([*found, contender], key=lambda each: -each.summit.value)
    best, *rivals = found
    if not rivals:
        return best.summit, []
    chances = np.array([NormalDist().cdf(-best.lead(rival)) for rival in rivals])
    odds = chances / (1 - chances)
    moves = np.array([_numbered_like(mixed, rival, best) - best.summit.point for rival in rivals])
    return best.summit, [Squares(matrices.from_dense(moves), odds / (1 + odds.sum()))]


def _numbered_like(mixed: MixedLikelihood, rival: _Contender, best: _Contender) -> Floats:
    """The rival's point, with its components in the order that leaves the most members where they were."""
    from scipy.optimize import linear_sum_assignment

    _, order = linear_sum_assignment(best.parts * mixed.sample.masses() @ rival.parts.T, maximize=True)
    lines, _ = mixed.split(rival.summit.point)
    return np.append(lines[order], rival.summit.point[lines.size :][order])
