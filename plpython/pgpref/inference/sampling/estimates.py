"""Estimates by sampling, with a bound that holds however many sessions feed an answer.

A session's estimate is a mean of N independent trials. The product of such means over sessions is an average,
over all ways of lining the trials up, of means of N independent worlds. So Hoeffding's bound for N worlds
holds for 1 - prod(1 - estimate), and N does not grow with the sessions.
"""

import math
from collections.abc import Callable
from contextlib import suppress

from pgpref import limits
from pgpref.arguments import checked_tolerance
from pgpref.errors import OverBudget
from pgpref.events.binding import Condition
from pgpref.inference.evidence import checked_ballot, components_of, log_likelihood
from pgpref.inference.sampling.sources import attempts_given, judge_of, rejecting_by, sampler_of
from pgpref.models.ballots import Ballot
from pgpref.models.protocol import Items, Model, T, Work
from pgpref.models.samplers._sampler import SECONDS_PER_DRAWN_ITEM, Sampler, Stream

FAILURE_CHANCE = 0.001
_NORMAL_QUANTILE = 3.290527  # with half of that chance above it
_NEVER_SAMPLED_SECONDS = 0.005
_PILOT_SUCCESSES, _PILOT_SECONDS = 10, 2


def any_of(probability: float, voters: float) -> float:
    return float(voters > 0) if probability >= 1 else -math.expm1(voters * math.log1p(-probability))


def trials_for(tolerance: float) -> int:
    return math.ceil(min(math.log(2 / FAILURE_CHANCE) / 2 / tolerance / tolerance, 1e18))


def trials_for_one(tolerance: float) -> int:
    """Enough for a share of independent draws from one model, which is binomial.

    Its tails lie within those of a normal of variance 1 / (4 N), moved by one draw. That takes 29% fewer
    draws than Hoeffding's bound.
    """
    checked_tolerance(tolerance)
    return math.ceil((_NORMAL_QUANTILE / 2 / max(tolerance, 1e-9)) ** 2 + 2 / max(tolerance, 1e-9))


def exact_or_sampled(
    model: Model, tolerance: float, exact: Callable[[float], T], sampled: Callable[[Sampler], Work[T]]
) -> tuple[T, bool]:
    """The cheaper of the two, and whether that was sampling.

    `exact` refuses work that would take more than the seconds that it is given. The choice rests on
    estimates alone, never on a clock, so a call always goes the same way.
    """
    if not tolerance:
        return exact(math.inf), False
    least = _NEVER_SAMPLED_SECONDS + trials_for_one(tolerance) * SECONDS_PER_DRAWN_ITEM * len(model.items)
    with suppress(OverBudget):
        return exact(least), False
    plan, budget = sampled(sampler_of(model)), limits.Host.max_seconds()
    if plan.seconds > min(2 * least, budget):
        with suppress(OverBudget):
            return exact(plan.seconds), False
    if plan.seconds > budget:
        raise _too_fine(tolerance, plan.seconds)
    return plan.run(), True


def _too_fine(tolerance: float, seconds: float) -> OverBudget:
    return OverBudget(
        f"sampling to a tolerance of {tolerance:g} would take about {seconds:.3g} s,"
        f" and pref.max_seconds is {limits.Host.max_seconds():g}",
        hint="Give a larger tolerance, or raise pref.max_seconds.",
    )


def log_likelihood_within(model: Model, ballot: Ballot, tolerance: float, seed: int) -> float:
    """Exact, or from the attempts that it takes to draw so many rankings that agree with the ballot.

    The relative error of such a count is no wider than that of a gamma variable, whatever the probability.
    """

    def exact(seconds: float) -> float:
        return log_likelihood(components_of(model, seconds), ballot, seconds)

    checked_ballot(ballot, model.items)
    wanted = successes_for(tolerance)
    least = _NEVER_SAMPLED_SECONDS + wanted * SECONDS_PER_DRAWN_ITEM * len(model.items)
    with suppress(OverBudget):
        return exact(least)
    sampler, log_bound = attempts_given(model, [ballot]) or (rejecting_by(model, ballot), 0.0)
    sampler.shorten(1)
    budget, each = limits.Host.max_seconds(), sampler.seconds / 2
    # The pilot stops where the whole would be past the budget.
    most = math.ceil(min(_PILOT_SUCCESSES * budget / wanted, _PILOT_SECONDS) / each)
    hits, attempts = sampler.successes(Stream(~seed), _PILOT_SUCCESSES, most)
    seconds = wanted * each * attempts / hits if hits else math.inf
    if seconds > min(2 * least, budget):
        try:
            return exact(seconds)
        except OverBudget as refusal:
            if not hits:
                refusal.detail = (
                    f"Sampling will not do either: none of {attempts:,} draws agrees with the ballot."
                )
                refusal.hint = "Give a larger tolerance, raise pref.max_seconds, or shorten the ballot."
                raise
    if seconds > budget:
        raise _too_fine(tolerance, seconds)
    _, attempts = sampler.successes(Stream(seed), wanted, 1 << 62)
    return min(log_bound + math.log(wanted / attempts), 0.0)


def successes_for(tolerance: float) -> int:
    """Enough for the log of a gamma variable of this shape to be that near the log of its mean."""
    return math.ceil((_NORMAL_QUANTILE / max(tolerance, 1e-8)) ** 2 + 4 / max(tolerance, 1e-8))


def plan_estimate(
    sampler: Sampler, condition: Condition, items: Items, voters: int, trials: int, seed: int
) -> Work[tuple[float, float]]:
    """For the probability for one voter, and for any of the voters."""
    stream, judge, most = Stream(seed), judge_of([condition], items), min(max(voters, 1), 1 << 62)
    seconds = trials * (sampler.seconds + 2e-9 * len(items) * condition.union.label_count)
    if most > 1 and seconds <= limits.Host.max_seconds():
        found, pilot = judge.tries(sampler, stream, 1, trials)
        seconds *= min(most, pilot) if found else most

    def run() -> tuple[float, float]:
        hits, draws = judge.tries(sampler, stream, trials, most)
        return hits / draws, hits / trials if voters else 0.0

    return Work(seconds, run)
