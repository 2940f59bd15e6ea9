"""Estimates by sampling, with a bound that holds however many sessions feed an answer.

A session's estimate is a mean of N independent trials. The product of such means over sessions is an average,
over all ways of lining the trials up, of means of N independent worlds. So Hoeffding's bound for N worlds
holds for 1 - prod(1 - estimate), and N does not grow with the sessions.
"""

import math
from collections.abc import Callable

from pgpref import costs, limits
from pgpref.arguments import checked_tolerance
from pgpref.errors import OverBudget
from pgpref.events.binding import Condition, pose
from pgpref.inference.engines.shared._judge import judge_for
from pgpref.models.protocol import Items
from pgpref.models.samplers._sampler import Sampler, Stream
from pgpref.plans import Plan, T

FAILURE_CHANCE = 0.001
_NORMAL_QUANTILE = 3.290527  # with half of that chance above it
_PILOT_SUCCESSES = 10
_SAMPLING = "sampling"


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


def successes_for(tolerance: float) -> int:
    """Enough for the log of a gamma variable of this shape to be that near the log of its mean."""
    return math.ceil((_NORMAL_QUANTILE / max(tolerance, 1e-8)) ** 2 + 4 / max(tolerance, 1e-8))


def plan_event(
    sampler: Sampler,
    condition: Condition,
    items: Items,
    voters: int,
    trials: int,
    tolerance: float,
    seed: int,
) -> Plan[tuple[float, float]]:
    """For the probability for one voter, and for any of the voters."""
    stream, judge, most = Stream(seed), judge_for(pose([condition], items)), min(max(voters, 1), 1 << 62)
    seconds = trials * (sampler.seconds + costs.JUDGED_ITEM * len(items) * condition.union.label_count)
    if most > 1 and seconds <= limits.Host.max_seconds():
        found, pilot = judge.tries(sampler, stream, 1, trials)
        seconds *= min(most, pilot) if found else most

    def run() -> tuple[float, float]:
        hits, draws = judge.tries(sampler, stream, trials, most)
        return hits / draws, hits / trials if voters else 0.0

    return Plan(_SAMPLING, seconds, run, tolerance=tolerance)


def plan_table(
    sampler: Sampler, tally: Callable[[Sampler, int], T], tally_seconds: float, trials: int, tolerance: float
) -> Plan[T]:
    def run() -> T:
        limits.require_at_most(trials, 2**31 - 1, "draws")
        return tally(sampler, trials)

    return Plan(_SAMPLING, trials * (sampler.seconds + tally_seconds), run, tolerance=tolerance)


def plan_log_likelihood(attempts: Sampler, log_bound: float, tolerance: float, seed: int) -> Plan[float]:
    """From the attempts that it takes to draw so many rankings that agree with a ballot.

    The relative error of such a count is no wider than that of a gamma variable, whatever the probability.
    """
    attempts.shorten(1)
    wanted, each = successes_for(tolerance), attempts.seconds / 2
    # The pilot stops where the whole would be past the budget.
    most = math.ceil(min(_PILOT_SUCCESSES * limits.Host.max_seconds() / wanted, 2 * costs.PILOT) / each)
    hits, tried = attempts.successes(Stream(~seed), _PILOT_SUCCESSES, most)
    if not hits:
        raise OverBudget(
            "the ballot is past the reach of exact inference, and too unlikely to sample",
            detail=f"None of {tried:,} draws agrees with it.",
            hint="Give a larger tolerance, raise pref.max_seconds, or shorten the ballot.",
        )

    def run() -> float:
        return min(log_bound + math.log(wanted / attempts.successes(Stream(seed), wanted, 1 << 62)[1]), 0.0)

    return Plan(_SAMPLING, wanted * each * tried / hits, run, tolerance=tolerance)
