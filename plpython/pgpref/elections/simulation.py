"""Count simulated elections until every candidate's chance is known to a tolerance."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgpref import limits
from pgpref.elections._box import BallotBox
from pgpref.elections._count import Count
from pgpref.elections.rules import VotingRule
from pgpref.errors import NotExact, OverBudget
from pgpref.inference.engines.sampling.engine import FAILURE_CHANCE

LEVEL = 0.95

_EARLY_LOOKS = 5
_FEWEST_ELECTIONS = 400  # for the percentiles of shares
_QUANTILE = NormalDist().inv_cdf

Reals = NDArray[np.float64]
Share = tuple[float | None, float | None]  # an interval for the share of first preferences
Chance = tuple[str, float, float | None, float | None]


class Elections(NamedTuple):
    """`draw(n)` gives a box and n rows of weights, for `Count.run`, in about n times `seconds`."""

    draw: Callable[[int], tuple[BallotBox, Reals]]
    at_once: int
    seconds: float


def counting_seconds(rule: VotingRule, size: int, ballots: int, entries: int) -> float:
    """Roughly, and the same on any machine."""
    if rule.points:
        return 1e-9 * (10 * ballots + 2 * entries + 3 * size * rule.seats)
    per_entry = 3 if rule.needs_first_choices else 2 + entries / ballots / 2
    per_pair = 4 + size if rule.name in ("schulze", "ranked-pairs") else 4
    return 1e-9 * (10 * ballots + per_entry * entries + per_pair * size * size)


def generator(seed: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(seed % (1 << 64)))


def looks(tolerance: float) -> list[int]:
    """After how many elections to see whether they are enough. The last number always is.

    Half the chance of failure goes to the last look, and half to the others, which end a lopsided race.
    """
    spread = _QUANTILE(1 - FAILURE_CHANCE / 4) / 2
    most = math.ceil(min((spread / tolerance) * (spread / tolerance) + 2 / tolerance, 1e18))
    fewest = max(math.ceil(min(12 / tolerance, most)), _FEWEST_ELECTIONS)  # enough if one candidate wins all
    return [max(most >> halvings, fewest) for halvings in range(_EARLY_LOOKS, -1, -1)]


def is_enough(found: Reals, elections: int, tolerance: float) -> bool:
    """Whether an early look rules out chances that are `tolerance` away from the frequencies.

    A binomial tail is at most the normal tail at the root of its deviance, one success nearer the mean.
    """
    frequencies = np.concatenate([found, 1 - found])
    frequencies = frequencies[frequencies + tolerance < 1]
    seen, true = frequencies + 1 / elections, frequencies + tolerance
    if (seen >= true).any():
        return False
    divergence = seen * np.log(seen / true) + (1 - seen) * np.log((1 - seen) / (1 - true))
    return bool((2 * elections * divergence >= _QUANTILE(FAILURE_CHANCE / 4 / _EARLY_LOOKS) ** 2).all())


def chances(count: Count, elections: Elections, tolerance: float, subject: str) -> Reals:
    if not tolerance:
        raise NotExact("these chances of winning can only be simulated", hint="Give a tolerance above 0.")
    elected, done = np.zeros(count.size), 0
    for due in looks(tolerance):
        task = f"simulating {due:,} elections of {subject}, for a tolerance of {tolerance:g},"
        try:
            limits.require_seconds(due * elections.seconds, task)
        except OverBudget as refusal:
            refusal.hint = (
                "Raise pref.max_seconds, or the tolerance: twice as much takes a quarter of the time."
            )
            raise
        while done < due:
            limits.checkpoint()
            batch = min(elections.at_once, due - done)
            elected += count.run(*elections.draw(batch))
            done += batch
        if is_enough(elected / done, done, tolerance):
            break
    return elected / done


def central_interval(draws: Reals) -> tuple[float, float]:
    tail = int((1 - LEVEL) / 2 * (len(draws) - 1))
    low, high = np.partition(draws, [tail, -1 - tail])[[tail, -1 - tail]]
    return float(low), float(high)


def likeliest_first(candidates: list[str], found: Reals, shares: list[Share]) -> list[Chance]:
    columns = zip(candidates, found.tolist(), shares, strict=True)
    rows = [(name, chance, *share) for name, chance, share in columns]
    return sorted(rows, key=lambda row: (-row[1], -(row[3] or 0), row[0]))
