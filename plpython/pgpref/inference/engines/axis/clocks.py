"""Ranks among a crowd of items that are only counted.

Each comparison of distances becomes a comparison of order with a *phantom*: a letter that arrives straight
after a given rank, or a given number of ranks after its *anchor*. The clock knows how many ranks are left
until each phantom. It does not watch the crowd arrive. It sees only the *pivots*, the arrivals at which a
phantom is due or an anchor is set, and says how many of the crowd must lie between them. So conditions on one
top k share a pivot.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from itertools import accumulate, product
from operator import and_
from typing import NamedTuple

from pgpref.errors import OverBudget
from pgpref.events import formula as algebra
from pgpref.events.formula import ORIGIN, Formula, Gap, RankTerm
from pgpref.inference.engines.axis._census import MOST_PIVOTS, CensusTable

_FREE = -1
_MOST_CELLS = 100_000


class CrowdPivot(NamedTuple):
    """From `least` to `most` of the crowd arrived since the last pivot. This one may be theirs too."""

    least: int
    most: float
    is_crowd: bool = False


class _Reading(NamedTuple):
    """A phantom's distance counts the crowd from the last pivot: None until anchored, and 0 once past."""

    pivots: tuple[CrowdPivot, ...]
    distances: tuple[int | None, ...]
    awaits_crowd: bool

    @property
    def deadline(self) -> float:
        return min(filter(None, self.distances), default=math.inf)


# The most of the crowd that can have arrived at a pivot: since the one before, and in all.
Bound = tuple[float, float]
# The next reading, the letters to give the automaton, and the census of the pivots if this is one.
Tick = tuple[int, list[int], int]


def deciding_letters(formula: Formula) -> int:
    """Those whose first item decides every comparison of distances."""
    gaps = algebra.metric_gaps(formula)
    return reduce(and_, [gap.a.letters if gap.b == ORIGIN and not gap.a.is_last else 0 for gap in gaps])


class RankClock:
    """Readings are numbered from 0. If the crowd's letter has a label, only its first item may matter."""

    def __init__(
        self, formula: Formula, sole: int, letters: int, crowd: int, crowd_size: int, is_labelled: bool
    ):
        self._phantoms: dict[tuple[RankTerm, int], int] = {}
        self._first_phantom, self._sole = letters, sole
        self._crowd, self._crowd_size = crowd, crowd_size
        self.formula = algebra.replace_metric_gaps(formula, self._by_order)
        self.deciding_letters = deciding_letters(formula)
        self.letters = letters + len(self._phantoms)
        self.anchors = list(dict.fromkeys([anchor for anchor, _ in self._phantoms if anchor != ORIGIN]))
        distances = tuple([distance if anchor == ORIGIN else None for anchor, distance in self._phantoms])
        self._readings = [_Reading((), distances, is_labelled)]
        self._numbers = {self._readings[0]: 0}
        self._censuses: dict[tuple[CrowdPivot, ...], int] = {}
        self._ticks: dict[tuple[int, int | None], list[Tick]] = {}
        self._so_far: dict[int, int] = {}

    def _by_order(self, gap: Gap) -> Formula:
        if gap.most < 0:
            return algebra.negate(self._by_order(Gap(gap.b, gap.a, -gap.most - 1)))
        letter = self._phantoms.setdefault((gap.b, gap.most), self._first_phantom + len(self._phantoms))
        self._sole |= 1 << letter
        return algebra.gap(gap.a, RankTerm(1 << letter), -1, self._sole, 3)

    def unread(self) -> list[tuple[int, int]]:
        """The letters that it gives the automaton, with their counts. The crowd never runs out."""
        return [(self._crowd, 3), *[(letter, 1) for letter in self._phantoms.values()]]

    def level(self, reading: int) -> int:
        return len(self._readings[reading].pivots)

    def awaits_crowd(self, reading: int) -> bool:
        return self._readings[reading].awaits_crowd

    def census_so_far(self, reading: int) -> int:
        """For an arrival after which ranks no longer matter: that no phantom was due before it."""
        if reading not in self._so_far:
            now = self._readings[reading]
            most = 0 if now.awaits_crowd else now.deadline - 1
            last = CrowdPivot(0, most if most < self._crowd_size else math.inf)
            self._so_far[reading] = self._census((*now.pivots, last))
        return self._so_far[reading]

    def _census(self, pivots: tuple[CrowdPivot, ...]) -> int:
        if len(pivots) > MOST_PIVOTS:
            raise OverBudget("too many ranks")
        return self._censuses.setdefault(pivots, len(self._censuses))

    def arrivals(self, reading: int, anchors: int | None) -> list[Tick]:
        """What may follow when a tracked item arrives and sets these anchors; for None, a counted one."""
        if (reading, anchors) not in self._ticks:
            now = self._readings[reading]
            self._ticks[reading, anchors] = [
                self._tick(now, pivot, anchors or 0)
                for pivot in self._pivots(now, anchors)
                if pivot is None or pivot.least + pivot.is_crowd <= self._crowd_size
            ]
        return self._ticks[reading, anchors]

    def _pivots(self, now: _Reading, anchors: int | None) -> list[CrowdPivot | None]:
        if now.awaits_crowd:
            return [CrowdPivot(0, 0, True) if anchors is None else None]
        sets_anchor = anchors and any(self._started(now, anchors))
        if math.isinf(now.deadline):
            return [] if anchors is None else [CrowdPivot(0, math.inf) if sets_anchor else None]
        spare = int(now.deadline) - 1
        if sets_anchor:
            return [CrowdPivot(count, count) for count in range(spare + 1)]
        due = CrowdPivot(spare, spare, anchors is None)
        return [due, None] if spare and anchors is not None else [due]

    def _started(self, now: _Reading, anchors: int) -> list[bool]:
        return [
            distance is None and anchors >> self.anchors.index(anchor) & 1 == 1
            for distance, (anchor, _) in zip(now.distances, self._phantoms, strict=True)
        ]

    def _tick(self, now: _Reading, pivot: CrowdPivot | None, anchors: int) -> Tick:
        ranks = 1 + (pivot.least if pivot else 0)
        letters = [self._crowd] if pivot and now.awaits_crowd else []
        distances: list[int | None] = []
        for distance, starts, ((_, length), letter) in zip(
            now.distances, self._started(now, anchors), self._phantoms.items(), strict=True
        ):
            letters += [letter] * (distance == ranks)
            distances.append(length if starts else distance and distance - ranks)
        pivots = (*now.pivots, pivot) if pivot else now.pivots
        after = _Reading(pivots, tuple(distances), now.awaits_crowd and not pivot)
        census = self._census(pivots) if pivot else -1
        if not after.awaits_crowd and distances.count(0) == len(distances):
            return _FREE, letters, census
        if self._numbers.setdefault(after, len(self._readings)) == len(self._readings):
            self._readings.append(after)
        return self._numbers[after], letters, census

    def tables(self, used: Collection[int]) -> tuple[list[CensusTable], list[Bound]] | None:
        """The tables for these censuses, and the bounds at each pivot."""
        wanted = {census: pivots for pivots, census in self._censuses.items() if census in used}
        depths = sorted({len(pivots) for pivots in wanted.values()})
        tables = []
        for depth in depths:
            own = {census: pivots for census, pivots in wanted.items() if len(pivots) == depth}
            zones = list(zip(*own.values(), strict=True))
            open_ended = [any(math.isinf(pivot.most) for pivot in zone) for zone in zones]
            sizes = [
                1 + is_open + int(max([pivot.most for pivot in zone if pivot.most < math.inf], default=-1))
                for zone, is_open in zip(zones, open_ended, strict=True)
            ]
            sizes += [1 + any(pivot.is_crowd for pivot in zone) for zone in zones]
            if math.prod(sizes) > _MOST_CELLS:
                return None
            sums = {census: _cells(pivots, sizes) for census, pivots in own.items()}
            tables.append(CensusTable(sizes, open_ended, 0, [-1] * self._crowd_size, sums))
        return tables, bounds_of([[pivot.most for pivot in pivots] for pivots in wanted.values()])


def bounds_of(counts: Iterable[Sequence[float]]) -> list[Bound]:
    """From the most that each census allows in each of its zones."""
    bounds: list[Bound] = []
    for own in counts:
        bounds += [(0, 0)] * (len(own) - len(bounds))
        for pivot, (count, total) in enumerate(zip(own, accumulate(own), strict=True)):
            bounds[pivot] = max(bounds[pivot][0], count), max(bounds[pivot][1], total)
    return bounds


def cell_of(powers: Collection[int], sizes: Collection[int]) -> int:
    cell, stride = 0, 1
    for power, size in zip(powers, sizes, strict=True):
        cell += power * stride
        stride *= size
    return cell


def _cells(pivots: tuple[CrowdPivot, ...], sizes: list[int]) -> list[int]:
    counts = [
        range(pivot.least, int(min(pivot.most + 1, size))) for pivot, size in zip(pivots, sizes, strict=False)
    ]
    return [cell_of([*powers, *[pivot.is_crowd for pivot in pivots]], sizes) for powers in product(*counts)]
