"""Probabilities that may be too small for a float."""

import math
from collections.abc import Sequence
from typing import NamedTuple

# Below this a double has lost digits, so a logarithm must come from extended precision.
TINY = 1e-280

# Engines take a `log_scale`: their error must be small beside the probability or beside exp(log_scale).
# A ratio gives the log of its denominator.
ABSOLUTE, RELATIVE = 0.0, -math.inf


class Mass(NamedTuple):
    """A probability, with a logarithm that stays accurate where the probability underflows."""

    value: float
    log: float


def mass_of(value: float) -> Mass:
    return Mass(value, math.log(value) if value else -math.inf)


def mass_from(log: float) -> Mass:
    return Mass(math.exp(log), log)


def log_sum(logs: Sequence[float]) -> float:
    top = max(logs, default=-math.inf)
    return top if math.isinf(top) else top + math.log(math.fsum([math.exp(log - top) for log in logs]))
