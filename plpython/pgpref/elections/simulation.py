"""Count simulated elections until every candidate's chance is known to a tolerance."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgpref import limits
from pgpref.elections._box import BallotBox
from pgpref.elections._count import Count
from pgpref.elections.rules import VotingRule
from pgpref.errors import NotExact
from pgpref.inference.sampling.estimates import FAILURE_CHANCE

LEVEL = 0.95

_EARLY_LOOKS = 5
_FEWEST_ELECTIONS = 1_000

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
    return 1e-9 * (10 * ballots + per_entry * entries + 4 * size * size)


def chances(count: Count, elections: Elections, tolerance: float, hint: str) -> Reals:
    """Half the chance of failure goes to Hoeffding's bound at the end, and half to looks on the way.

    A look ends the simulation if Chernoff's bound already holds, as it soon does in a race that is not close.
    """
    if not tolerance:
        raise NotExact("these chances of winning can only be simulated", hint="Give a tolerance above 0.")
    most = math.ceil(min(math.log(4 / FAILURE_CHANCE) / 2 / tolerance / tolerance, 1e18))
    elected, done = np.zeros(count.size), 0
    for halvings in range(_EARLY_LOOKS, -1, -1):
        due = max(most >> halvings, _FEWEST_ELECTIONS)
        limits.require_seconds(due * elections.seconds, f"simulating {due:,} elections {hint}")
        while done < due:
            limits.checkpoint()
            batch = min(elections.at_once, due - done)
            elected += count.run(*elections.draw(batch))
            done += batch
        if done * _least_surprise(elected / done, tolerance) >= math.log(4 * _EARLY_LOOKS / FAILURE_CHANCE):
            break
    return elected / done


def _least_surprise(found: Reals, tolerance: float) -> float:
    """The least divergence of a frequency from a chance that is `tolerance` away from it."""
    seen = np.clip(np.concatenate([found, 1 - found]), 1e-300, None)
    seen = seen[seen + tolerance < 1]
    true = seen + tolerance
    divergence = seen * np.log(seen / true) + (1 - seen) * np.log((1 - seen) / (1 - true))
    return float(divergence.min(initial=math.inf))


def central_interval(draws: Reals) -> tuple[float, float]:
    tail = int((1 - LEVEL) / 2 * (len(draws) - 1))
    low, high = np.partition(draws, [tail, -1 - tail])[[tail, -1 - tail]]
    return float(low), float(high)


def likeliest_first(candidates: list[str], found: Reals, shares: list[Share]) -> list[Chance]:
    columns = zip(candidates, found.tolist(), shares, strict=True)
    rows = [(name, chance, *share) for name, chance, share in columns]
    return sorted(rows, key=lambda row: (-row[1], -(row[3] or 0), row[0]))
