"""Choose among plans. This is the only place that compares them, holds them to the budgets, and refuses."""

import math
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any

from pgpref import costs, limits
from pgpref.errors import NotExact, OverBudget
from pgpref.inference.refusals import BY_SAMPLING, WAYS_OUT, NoExactMethod
from pgpref.models.protocol import Law
from pgpref.plans import LAST_RESORT, Offers, Plan, T

_NEGLIGIBLE_BYTES = 1 << 18
_seconds_of = attrgetter("seconds")


class _TooDear(OverBudget):
    def __init__(self, cheapest: Plan[Any], message: str, **fields: Any) -> None:
        super().__init__(message, **fields)
        self.cheapest = cheapest


def choose(
    offers: Offers[T], most_seconds: float = math.inf, law: Law | None = None, has_budgets: bool = True
) -> Plan[T]:
    """The quickest plan within the budgets. If it fails as it runs, the next takes over.

    `most_seconds` is the time of a rival elsewhere, such as sampling. The `law` says why there is no plan.
    A plan that is kept for later calls, whose settings may differ, has no budgets.
    """
    fitting, others, refusal = _compare(offers, most_seconds, has_budgets)
    if not fitting:
        raise _too_dear(others, most_seconds) if others else refusal or _no_plan(law)
    name, seconds, _, memory, tolerance, rivals = fitting[0]
    return Plan(
        name, seconds, partial(_run_first, fitting), memory, tolerance, [*rivals, *fitting[1:], *others]
    )


def allowance(seconds: float) -> tuple[float, ...]:
    """All that decides whether exact work gives way to sampling.

    It is part of the key of what such work keeps, so that no answer is exact only because it was cached.
    """
    return () if seconds == math.inf else (seconds, limits.Host.max_seconds(), limits.Host.max_memory())


def _compare(
    offers: Offers[T], most_seconds: float, has_budgets: bool
) -> tuple[list[Plan[T]], list[Plan[T]], OverBudget | None]:
    """The plans that fit, those that do not, and the first refusal that an engine gave."""
    fitting: list[Plan[T]] = []
    others: list[Plan[T]] = []
    best, refusal = math.inf, None
    for planning, make in offers:
        if planning > best or max(most_seconds, costs.BRIEF) < planning < LAST_RESORT:
            continue
        try:
            plan = make(min(best, most_seconds))
        except _TooDear as error:  # the offer made a choice of its own
            plan = None
            others.append(error.cheapest)
        except OverBudget as error:
            plan, refusal = None, refusal or error.with_traceback(None)
        if plan is None:
            continue
        if _is_in_time(plan, most_seconds, has_budgets) and (not has_budgets or _is_in_memory(plan)):
            fitting.append(plan)
            if not (best := min(best, plan.seconds)):
                break
        else:
            others.append(plan)
    fitting.sort(key=_seconds_of)
    return fitting, others, refusal


def _is_in_time(plan: Plan[Any], most_seconds: float, has_budgets: bool = True) -> bool:
    if plan.seconds <= costs.NEGLIGIBLE:
        return True
    return plan.seconds <= most_seconds and not (has_budgets and plan.seconds > limits.Host.max_seconds())


def _is_in_memory(plan: Plan[Any]) -> bool:
    return plan.memory <= _NEGLIGIBLE_BYTES or plan.memory <= limits.Host.max_memory()


def _run_first(plans: list[Plan[T]]) -> T:
    """The size of a lattice is only an estimate, and a quadrature may fail to settle."""
    *earlier, last = plans
    for plan in earlier:
        with suppress(OverBudget, NotExact):
            return plan.run()
    try:
        return last.run()
    except NotExact as error:
        raise NoExactMethod(error.message, error.detail) from None


def _too_dear(plans: list[Plan[Any]], most_seconds: float) -> OverBudget:
    in_time = [plan for plan in plans if _is_in_time(plan, most_seconds)]
    plan, seconds = min(in_time or plans, key=_seconds_of), limits.Host.max_seconds()
    if plan.tolerance:
        return _TooDear(
            plan,
            f"sampling to a tolerance of {plan.tolerance:g} would take about {plan.seconds:.3g} s,"
            f" and pref.max_seconds is {seconds:g}",
            hint="Give a larger tolerance, or raise pref.max_seconds.",
        )
    memory = limits.format_bytes(limits.Host.max_memory())
    setting = f"pref.max_memory ({memory})" if in_time else f"pref.max_seconds ({seconds:g})"
    return _TooDear(
        plan,
        f"exact inference would exceed {setting}",
        detail=f"The cheapest method is {plan}.",
        hint=WAYS_OUT,
    )


def _no_plan(law: Law | None) -> OverBudget:
    """For a law that the engine of subsets takes, it is only a matter of size."""
    if law and not law.steps():
        return NoExactMethod(law.cause)
    message = f"{(law or Law).cause} within pref.max_seconds ({limits.Host.max_seconds():g})"
    return OverBudget(message, hint=f"{BY_SAMPLING}.")
