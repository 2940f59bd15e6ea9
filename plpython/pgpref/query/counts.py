"""The distribution of the number of independent sessions in which something holds.

A balanced product of polynomials, each cut to the band of counts that a double can tell from zero.
The products are direct, not by FFT, so that the tails keep their relative accuracy.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgpref import limits

MAX_SESSIONS = 10_000_000

Floats = NDArray[np.float64]

_BATCH = 1 << 15
_LEAF = 128
_SLICE = 1024
_MANY_VOTERS = 2048
_NEGLIGIBLE = 1e-300
# Factors are scaled up by this so that no term is subnormal, which processors are slow at.
_SCALE = 2.0**500


class CountRange(NamedTuple):
    lowest: int
    probabilities: Floats


class Counts:
    def __init__(self) -> None:
        self.sessions = 0
        self._pending: list[Floats] = []
        self._pending_count = 0
        self._bands: list[tuple[int, CountRange]] = []  # each with its number of sessions, largest first

    @property
    def size(self) -> int:
        return 8 * self._pending_count + sum(band.probabilities.nbytes for _, band in self._bands)

    def add(self, chances: Floats, voters: Floats) -> None:
        self.sessions += int(voters.sum())
        limits.require_at_most(self.sessions, MAX_SESSIONS, "sessions in one count_distribution")
        chances, many = np.minimum(chances, 1), voters >= _MANY_VOTERS
        for chance, count in zip(chances[many].tolist(), map(int, voters[many]), strict=True):
            self._push(count, _binomial(count, chance))
        self._pending.append(np.repeat(chances[~many], voters[~many].astype(np.int64)))
        self._pending_count += len(self._pending[-1])
        if self._pending_count >= _BATCH:
            self._fold()

    def band(self) -> CountRange:
        self._fold()
        while len(self._bands) > 1:
            self._join_last()
        return self._bands[0][1] if self._bands else CountRange(0, np.ones(1))

    def _fold(self) -> None:
        chances = np.concatenate([np.empty(0), *self._pending])
        self._pending, self._pending_count = [], 0
        for start in range(0, len(chances), _BATCH):
            batch = chances[start : start + _BATCH]
            self._push(len(batch), _band_of(batch))

    def _push(self, count: int, band: CountRange) -> None:
        self._bands.append((count, band))
        while len(self._bands) > 1 and self._bands[-2][0] < 2 * self._bands[-1][0]:
            self._join_last()

    def _join_last(self) -> None:
        (count, band), (other_count, other) = self._bands[-2:]
        self._bands[-2:] = [(count + other_count, product(band, other))]


def product(first: CountRange, second: CountRange) -> CountRange:
    short, long = sorted([first.probabilities * _SCALE, second.probabilities * _SCALE], key=len)
    result = np.zeros(len(short) + len(long) - 1)
    for start in range(0, len(short), _SLICE):
        limits.checkpoint()
        part = np.convolve(long, short[start : start + _SLICE])
        result[start : start + len(part)] += part
    kept = np.flatnonzero(result > _NEGLIGIBLE * _SCALE * _SCALE)
    return CountRange(
        first.lowest + second.lowest + int(kept[0]), result[kept[0] : kept[-1] + 1] / _SCALE / _SCALE
    )


def _binomial(count: int, chance: float) -> CountRange:
    """By the ratios of neighbouring terms, outward from the mode."""
    if chance in (0, 1):
        return CountRange(count * int(chance), np.ones(1))
    mode = min(int((count + 1) * chance), count)
    reach = int(40 * (count * chance * (1 - chance)) ** 0.5) + 500
    above, below = np.arange(mode, min(mode + reach, count)), np.arange(mode, max(mode - reach, 0), -1)
    rising = np.cumprod((count - above) / (above + 1) * chance / (1 - chance))
    falling = np.cumprod(below / (count - below + 1) * (1 - chance) / chance)
    terms = np.concatenate([falling[::-1], [1.0], rising])
    return CountRange(mode - len(falling), terms / terms.sum())


def _band_of(chances: Floats) -> CountRange:
    """Small polynomials are built side by side, one session of each at a time."""
    depth = min(len(chances), _LEAF)
    padded = np.concatenate([chances, np.zeros(-len(chances) % depth)]).reshape(depth, -1)
    leaves = np.zeros((depth + 1, padded.shape[1]))
    leaves[0] = 1
    for done, chance in enumerate(padded, 1):
        matched = leaves[:done] * chance
        leaves[:done] *= 1 - chance
        leaves[1 : done + 1] += matched
    bands = [CountRange(0, leaf) for leaf in leaves.T]
    while len(bands) > 1:
        bands = [*map(product, bands[::2], bands[1::2]), *bands[len(bands) // 2 * 2 :]]
    return bands[0]
