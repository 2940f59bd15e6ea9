"""What the planner asks of an engine: a plan with its cost, which gives a probability when it is run."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pgpref import limits
from pgpref.errors import OverBudget
from pgpref.models.protocol import Law

BY_SAMPLING = "Give a tolerance, as in tolerance => 0.01, to sample instead"
WAYS_OUT = f"{BY_SAMPLING}, or raise the setting."


class NoExactMethod(OverBudget):
    """No budget would do. Whoever samples when past a budget samples here too."""

    sqlstate = "0A000"

    def __init__(self, message: str, detail: str | None = None) -> None:
        super().__init__(message, detail=detail, hint=f"{BY_SAMPLING}.")


def no_method(law: Law) -> OverBudget:
    """An event that is past the engines of a law that has them is a matter of size."""
    if not law.steps():
        return NoExactMethod(law.cause)
    message = f"{law.cause} within pref.max_seconds ({limits.Host.max_seconds():g})"
    return OverBudget(message, hint=f"{BY_SAMPLING}.")


class Mass(NamedTuple):
    """A probability, with a logarithm that stays accurate where the probability underflows."""

    value: float
    log: float


def log_sum(logs: Sequence[float]) -> float:
    top = max(logs, default=-math.inf)
    return top if math.isinf(top) else top + math.log(math.fsum([math.exp(log - top) for log in logs]))


class Method(NamedTuple):
    """`run(log_scale)` gives the probability, with an error that is small beside it or beside exp(log_scale).

    So 0 asks for absolute accuracy, and -inf for a logarithm. A ratio needs the log of its denominator.
    """

    name: str
    seconds: float
    memory: float
    run: Callable[[float], Mass]

    def __str__(self) -> str:
        return summary(self.name, self.seconds, self.memory)


def summary(name: str, seconds: float, memory: float) -> str:
    return f"{name}, about {seconds:.2g} s and {limits.format_bytes(memory)}"


def mass_of(value: float) -> Mass:
    return Mass(value, math.log(value) if value else -math.inf)


def mass_from(log: float) -> Mass:
    return Mass(math.exp(log), log)
