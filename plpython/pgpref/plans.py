"""The form in which every engine, and every law, proposes work. `inference.planner` chooses among it."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from pgpref import limits

T = TypeVar("T")
U = TypeVar("U")

# As the `planning` of an offer: make it only if no earlier offer gave a plan within the budgets.
LAST_RESORT = math.inf
CLOSED_FORM = "a closed form"


class Plan(NamedTuple, Generic[T]):
    """Work that is not yet done. Its seconds and bytes are estimated by counting, never by a clock.

    A plan that rows share runs to a kernel, and a plan for draws to a sampler. Their seconds are those of
    one row or one draw. A plan that samples its answer has a `tolerance`. `rivals` are those that lost to it.
    """

    name: str
    seconds: float
    run: Callable[[], T]
    memory: float = 0
    tolerance: float = 0
    rivals: "Sequence[Plan[Any]]" = ()

    def __str__(self) -> str:
        return f"{self.name}, about {self.seconds:.2g} s and {limits.format_bytes(self.memory)}"

    def then(self, finish: Callable[[T], U]) -> "Plan[U]":
        return Plan(self.name, self.seconds, lambda: finish(self.run()), *self[3:])


class Offer(NamedTuple, Generic[T]):
    """A plan that is not yet made, since making it takes about `planning` seconds.

    `make` is told the seconds that the plan must beat, and spends only a fraction of them. It gives None
    if it finds no plan.
    """

    planning: float
    make: Callable[[float], Plan[T] | None]

    def then(self, finish: Callable[[T], U]) -> "Offer[U]":
        def make(rival: float) -> Plan[U] | None:
            plan = self.make(rival)
            return plan.then(finish) if plan else None

        return Offer(self.planning, make)


Offers = Iterable[Offer[T]]


def ready(plan: Plan[T] | None) -> Offer[T]:
    return Offer(0, lambda _: plan)


def finished(name: str, result: T) -> Plan[T]:
    """For work whose cost shows only in doing it, and which was done within its rival's time."""
    return Plan(name, 0, lambda: result)
