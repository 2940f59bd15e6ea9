"""Expected scores under a positional rule, summed over sessions. The highest is the most expected winner."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pgpref import limits
from pgpref.arguments import checked_tolerance
from pgpref.caches import Shelf
from pgpref.elections._positional import Sums
from pgpref.errors import BadValue
from pgpref.inference.questions.rank_tables import expected_points_within
from pgpref.models import stored
from pgpref.models.distinct_ballots import sorted_in_steps
from pgpref.models.protocol import Items

MAX_POINTS = 1e100

PointsRule = Callable[[int], list[float]]  # the points of each rank, given the number of items
ItemPoints = tuple[Items, list[float]]


def borda(size: int) -> list[float]:
    return [*map(float, range(size - 1, -1, -1))]


def named_rule(name: str, others: str = "") -> PointsRule:
    """`others` are the caller's own rules, for the hint."""
    match name.lower():
        case "borda":
            return borda
        case "plurality":
            return rule_of([1.0])
        case "veto":
            return lambda size: [1.0] * (size - 1) + [0.0]
        case other if approval := re.fullmatch(r"([1-9][0-9]{0,8})-approval", other):
            return rule_of([1.0] * min(int(approval[1]), limits.MAX_ITEMS))
    raise BadValue(
        f'unknown rule "{name}"',
        hint=f"Use {others}'plurality', 'borda', 'veto', '3-approval' or the like, "
        "or points as in ARRAY[3, 2, 1].",
    )


def rule_of(points: Sequence[Any]) -> PointsRule:
    """Ranks past the end of `points` get none."""
    if not points or not all(type(each) is float and abs(each) <= MAX_POINTS for each in points):
        raise BadValue("points must be a one-dimensional array of at least one finite number, without NULL")
    return lambda size: [*points[:size], *[0.0] * (size - len(points))]


def expected_scores(
    sessions: Iterable[tuple[str, float]], rule: PointsRule, tolerance: float = 0, seed: int = 0
) -> list[tuple[str, float]]:
    """`sessions` holds stored models and their voters. The best item comes first."""
    checked_tolerance(tolerance)
    sums = Sums(rule)
    cache: Shelf[str, ItemPoints] = Shelf()
    for text, voters in sessions:
        if sums.add_stored(text, voters):
            continue
        limits.checkpoint()
        if (known := cache.get(text)) is None:
            model = stored.load(text)
            points = expected_points_within(model, rule(len(model.items)), tolerance, seed)
            known = cache.keep(text, (model.items, points), len(text) + 100 * len(points))
        sums.add(*known, voters)
    return list(sorted_in_steps(sums.totals(), key=lambda each: (-each[1], each[0])))
