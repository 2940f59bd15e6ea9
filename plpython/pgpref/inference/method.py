"""What the planner asks of an engine: a plan with its cost, which gives a probability when it is run."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pgpref import limits


class Mass(NamedTuple):
    """A probability, with a logarithm that stays accurate where the probability underflows."""

    value: float
    log: float


def log_sum(logs: Sequence[float]) -> float:
    top = max(logs, default=-math.inf)
    return top if math.isinf(top) else top + math.log(math.fsum([math.exp(log - top) for log in logs]))


class Method(NamedTuple):
    """`run(extended)` gives the probability; `extended` asks for a logarithm that holds below TINY."""

    name: str
    seconds: float
    memory: float
    run: Callable[[bool], Mass]

    def __str__(self) -> str:
        return f"{self.name}, about {self.seconds:.2g} s and {limits.format_bytes(self.memory)}"


def mass_of(value: float) -> Mass:
    return Mass(value, math.log(value) if value else -math.inf)
