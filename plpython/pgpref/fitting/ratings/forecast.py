"""The chances of one game, averaged over what the ratings and the coefficients might be."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pgpref.caches import memoized
from pgpref.errors import BadValue
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings.games import draw_chances
from pgpref.fitting.ratings.sample import MAX_FEATURE
from pgpref.fitting.ratings.stored import FIT_AGAIN, Rated, StoredFit
from pgpref.models.checks import nearest_hint

# A hundred steps of the trapezoid rule are within 1e-8 for this deviation of the log-odds.
_DEVIATION_PER_HUNDRED = 7
_MOST_HUNDREDS = 2_000  # which are within 2e-5 for any deviation


@memoized(lambda hundreds: 1_600 * hundreds + 300)
def _normal_nodes(hundreds: int) -> tuple[Floats, Floats]:
    """Points of a standard normal, and their masses."""
    nodes = np.linspace(-6.5, 6.5, 100 * hundreds + 1)
    densities = np.exp(-(nodes**2) / 2)
    return nodes, densities / densities.sum()


def forecast(fit: StoredFit, a: Sequence[str], b: Sequence[str], features: Any) -> tuple[float, float, float]:
    """The chances that team a wins, draws and loses."""
    win = draw = loss = 0.0
    for number, (rated, share) in enumerate(zip(fit.components, fit.shares.tolist(), strict=True)):
        if rated.draw_rate is None:
            raise BadValue("this model was fitted without the chance of a draw", hint=FIT_AGAIN)
        players = fit.numbers_of([*a, *b], number)
        values = _values_of(features, rated)
        row = np.array([*[1.0] * len(a), *[-1.0] * len(b), *values])
        mean, deviation = row @ np.append(rated.ratings[players], rated.coefficients), 0.0
        if fit.has_covariance:
            errors = row @ fit.factor(
                [fit.starts[number] + line for line in (*players, *range(len(rated.items), rated.width))]
            )
            deviation = math.sqrt(errors @ errors)
        nodes, masses = _normal_nodes(int(min(1 + deviation / _DEVIATION_PER_HUNDRED, _MOST_HUNDREDS)))
        odds = np.exp((mean + deviation * nodes).clip(-700, 700))
        behind = 1 / (1 + odds)
        ahead = odds * behind
        drawn = float(masses @ draw_chances(ahead * behind, rated.draw_rate)) if rated.draw_rate else 0.0
        win += share * max(float(masses @ ahead) - drawn / 2, 0)
        loss += share * max(float(masses @ behind) - drawn / 2, 0)
        draw += share * drawn
    return min(win, 1.0), draw, min(loss, 1.0)


def _values_of(features: Any, rated: Rated) -> list[float]:
    """A feature that is left out is 0."""
    if not isinstance(features, dict):
        raise BadValue("""features must be a JSON object, such as '{"home": 1}'""")
    for name, value in features.items():
        if name not in rated.features:
            hint = "It was fitted without features."
            if rated.features:
                hint = nearest_hint(name, rated.features, "coefficients")
            raise BadValue(f'the model has no feature "{name}"', hint=hint)
        if not isinstance(value, int | float) or not abs(value) < MAX_FEATURE:
            raise BadValue(
                f'the feature "{name}" must be a Boolean, or a number below {MAX_FEATURE:g} in size'
            )
    return [float(features.get(name, 0)) for name in rated.features]
