"""Estimates by sampling, with a bound that holds however many sessions feed an answer.

A session's estimate is a mean of N independent trials. The product of such means over sessions is an average,
over all ways of lining the trials up, of means of N independent worlds. So Hoeffding's bound for N worlds
holds for 1 - prod(1 - estimate), and N does not grow with the sessions.
"""

import math

from pgpref import limits
from pgpref.events.binding import Condition
from pgpref.inference.sampling.sources import judge_of, sampler_of
from pgpref.models._sampler import Stream
from pgpref.models.protocol import Model

FAILURE_CHANCE = 0.001


def any_of(probability: float, voters: int) -> float:
    return float(voters > 0) if probability >= 1 else -math.expm1(voters * math.log1p(-probability))


def trials_for(tolerance: float) -> int:
    return math.ceil(min(math.log(2 / FAILURE_CHANCE) / 2 / tolerance / tolerance, 1e18))


def estimate(
    model: Model, condition: Condition, voters: int, tolerance: float, seed: int
) -> tuple[float, float]:
    """The probability for one voter, and for any of the voters."""
    trials, stream = trials_for(tolerance), Stream(seed)
    sampler, judge = sampler_of(model), judge_of([condition], model.items)
    seconds = trials * (sampler.seconds + 2e-9 * len(model.items) * condition.union.label_count)
    task = f"sampling to a tolerance of {tolerance:g}"
    limits.require_seconds(2 * seconds, task)
    if voters > 1:
        found, pilot = judge.tries(sampler, stream, 1, trials)
        limits.require_seconds(seconds * min(voters, pilot if found else voters), task)
    hits, draws = judge.tries(sampler, stream, trials, min(max(voters, 1), 1 << 62))
    return hits / draws, hits / trials if voters else 0.0
