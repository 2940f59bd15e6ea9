"""Independent scores given a partial order: boxes that cover it closely, to draw from and reject.

A box gives each side of the links an interval. Halving one narrows its neighbours, which sheds rankings that
disagree. The boxes stay disjoint and lose none that agree, so the draws are exact.
"""

import math
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from pgpref import costs, limits
from pgpref.errors import BadValue
from pgpref.inference.components import Precedences
from pgpref.inference.engines.sampling._masses import log_within
from pgpref.inference.engines.sampling._mixed import MixedSampler
from pgpref.inference.masses import log_sum
from pgpref.models.laws.independent_scores import IndependentScores
from pgpref.models.protocol import Items, Scores
from pgpref.models.samplers._sampler import Sampler, SuppliedSampler
from pgpref.scores import stored
from pgpref.scores._distribution import Distribution
from pgpref.scores._score_format import KINDS, read_scores

_MAX_SIDES = 12
_MAX_CUTS = 300
_LEAST_GAIN = 0.003  # of all that is left

Interval = tuple[float, float]


class Box(NamedTuple):
    log_mass: float
    intervals: tuple[Interval, ...]


class Cover:
    def __init__(self, sides: Sequence[list[bytes]], rises: Sequence[tuple[int, int]]) -> None:
        """In each rise, the scores of the first side are below those of the second."""
        self._sides, self._rises = sides, rises
        tables = [read_scores(scores, False, 0) for scores in sides]
        self._masses = [cache(partial(log_within, table)) for table in tables]

    def boxes(self) -> list[Box]:
        whole = self._box([(-math.inf, math.inf)] * len(self._sides))
        cuts = {whole: self._best_cut(whole)}
        for _ in range(_MAX_CUTS):
            limits.checkpoint()
            box = max(cuts, key=lambda box: cuts[box][0], default=None)
            if box is None or cuts[box][0] < log_sum([each.log_mass for each in cuts]) + math.log(
                _LEAST_GAIN
            ):
                break
            cuts.update({half: self._best_cut(half) for half in cuts.pop(box)[1]})
        return [*cuts]

    def _box(self, intervals: list[Interval]) -> Box:
        for _ in self._sides:
            before = intervals.copy()
            for lower, upper in self._rises:
                (least, high), (low, most) = intervals[lower], intervals[upper]
                intervals[lower], intervals[upper] = (least, min(high, most)), (max(low, least), most)
            if intervals == before:
                break
        logs = [mass(*interval) for mass, interval in zip(self._masses, intervals, strict=True)]
        return Box(sum(logs), tuple(intervals))

    def _best_cut(self, box: Box) -> tuple[float, list[Box]]:
        """The log of the mass that it sheds, and the halves."""
        best: tuple[float, list[Box]] = -math.inf, []
        for number, (scores, (low, high)) in enumerate(zip(self._sides, box.intervals, strict=True)):
            if len(scores) == 1 and low < (middle := _middle(scores[0], low, high)) < high:
                before, after = box.intervals[:number], box.intervals[number + 1 :]
                halves = [self._box([*before, half, *after]) for half in ((low, middle), (middle, high))]
                kept = sum([math.exp(half.log_mass - box.log_mass) for half in halves])
                if kept < 1 and (shed := box.log_mass + math.log1p(-kept)) > best[0]:
                    best = shed, [half for half in halves if half.log_mass > -math.inf]
        return best


def _middle(score: bytes, low: float, high: float) -> float:
    """A little off the median, since a score may have an atom there or at a round number beside it."""
    try:
        inside = Distribution(_truncated(score, low, high))
    except BadValue:
        return low
    median = inside.quantile(0.5)
    return float(median + math.ulp(median) * (4099 if inside.cdf(median) < 1 else -4099))


def _truncated(score: bytes, low: float, high: float) -> bytes:
    is_whole = (low, high) == (-math.inf, math.inf)
    return score if is_whole else stored.pack(KINDS["truncated"][0], low, high) + score


def covering_sampler(items: Items, scores: Scores, links: Precedences) -> tuple[Sampler, float] | None:
    """A sampler of the scores given that they lie in the cover, and the log-probability of that."""
    sides = [*dict.fromkeys([tuple(side) for link in links for side in link])]
    side_of = {item: number for number, side in enumerate(sides) for item in side}
    score_of = dict(zip(items, scores.stored, strict=True))
    if len(sides) > _MAX_SIDES or len(side_of) < sum(map(len, sides)) or side_of.keys() - score_of.keys():
        return None
    rises = [(side_of[better[0]], side_of[worse[0]]) for better, worse in links]
    rises = rises if scores.ascending else [(worse, better) for better, worse in rises]
    boxes = Cover([[score_of[item] for item in side] for side in sides], rises).boxes()
    if (total := log_sum([box.log_mass for box in boxes])) == -math.inf:
        return None

    @cache
    def sampler_in(box: Box) -> Sampler:
        cut = [
            _truncated(score, *box.intervals[side_of[item]]) if item in side_of else score
            for item, score in score_of.items()
        ]
        return IndependentScores(items, cut, scores.ascending).sampler()

    def when_needed(box: Box) -> Sampler:
        seconds = costs.BOXED_ITEM * len(items) + costs.BOXED_SIDE * len(sides)
        return SuppliedSampler(len(items), seconds, lambda stream: sampler_in(box).draw(stream, 8))

    boxes.sort(reverse=True)
    weights, numbers = [math.exp(box.log_mass - total) for box in boxes], [*range(len(items))]
    return MixedSampler(weights, [*map(when_needed, boxes)], [numbers] * len(boxes)), total
