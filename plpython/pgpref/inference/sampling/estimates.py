"""Estimates by sampling, with a bound that holds however many sessions feed an answer.

A session's estimate is a mean of N independent trials. The product of such means over sessions is an average,
over all ways of lining the trials up, of means of N independent worlds. So Hoeffding's bound for N worlds
holds for 1 - prod(1 - estimate), and N does not grow with the sessions.
"""

import math
from collections.abc import Sequence

from pgpref import limits
from pgpref.events.binding import Condition
from pgpref.inference.evidence import Component
from pgpref.inference.sampling._draws import Stream
from pgpref.inference.sampling.sources import SECONDS_PER_DRAWN_ITEM, Source

FAILURE_CHANCE = 0.001


def any_of(probability: float, voters: int) -> float:
    return float(voters > 0) if probability >= 1 else -math.expm1(voters * math.log1p(-probability))


def trials_for(tolerance: float) -> int:
    return math.ceil(min(math.log(2 / FAILURE_CHANCE) / 2 / tolerance / tolerance, 1e18))


def estimate(
    components: Sequence[Component], condition: Condition, voters: int, tolerance: float, seed: int
) -> tuple[float, float]:
    """The probability for one voter, and for any of the voters."""
    trials, stream = trials_for(tolerance), Stream(seed)
    size = len(components[0].law.items)
    seconds_per_draw = 1e-6 + SECONDS_PER_DRAWN_ITEM * size * (1 + condition.union.label_count / 20)
    task = f"sampling to a tolerance of {tolerance:g}"
    limits.require_seconds(2 * trials * seconds_per_draw, task)
    source = Source(components, 2 * trials, condition)

    pilot = next((draws for draws in range(1, trials + 1) if source.holds_next(stream)), voters)
    limits.require_seconds(trials * min(voters, pilot) * seconds_per_draw, task)
    hits = draws = 0
    for _ in range(trials):
        for _ in range(max(voters, 1)):
            draws += 1
            if source.holds_next(stream):
                hits += 1
                break
    return hits / draws, hits / trials if voters else 0.0
