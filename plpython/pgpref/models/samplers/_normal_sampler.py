# mypy: allow-untyped-decorators, no-warn-return-any
"""Rankings by correlated normal scores, drawn LANES at a time so that every loop is a vector loop."""

from array import array
from collections.abc import Sequence
from typing import Any

import cython
from cython.cimports.libc.math import M_PI, erfc, exp, fabs, log, sqrt
from cython.cimports.libc.stdint import int64_t, uint64_t
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref.models.samplers._normal_sampler import LANES
from cython.cimports.pgpref.models.samplers._sampler import Sampler, Stream

from pgpref import costs, limits

# Marsaglia and Tsang's ziggurat: 256 layers of equal area under the bell, by their half-widths.
_edges = cython.declare(cython.double[257])
_heights = cython.declare(cython.double[257])


@cython.cfunc
def _stack_layers() -> cython.int:
    tail: cython.double = 3.654152885361009
    area = tail * exp(-tail * tail / 2) + sqrt(M_PI / 2) * erfc(tail / sqrt(2))
    _edges[1], _heights[1] = tail, exp(-tail * tail / 2)
    _edges[0], _edges[256], _heights[256] = area / _heights[1], 0, 1
    for layer in range(2, 256):
        _heights[layer] = _heights[layer - 1] + area / _edges[layer - 1]
        _edges[layer] = sqrt(-2 * log(_heights[layer]))
    return 0


_stack_layers()


@cython.cfunc
@cython.exceptval(check=False)
def _fill_normal(stream: Stream, out: cython.p_double, count: cython.Py_ssize_t) -> cython.void:
    done: cython.Py_ssize_t = 0
    layer: cython.int = 0
    x: cython.double = 0
    while done < count:
        # Nearly every point lies well inside its layer. With no calls, this loop stays in registers.
        while done < count:
            bits: uint64_t = stream.bits()
            layer = bits & 255
            x = (cython.cast(int64_t, bits) >> 11) * 2.220446049250313e-16 * _edges[layer]
            if fabs(x) >= _edges[layer + 1]:
                break
            out[done] = x
            done += 1
        else:
            return
        if layer == 0:
            beyond = -log(stream.uniform()) / _edges[1]
            while -2 * log(stream.uniform()) < beyond * beyond:
                beyond = -log(stream.uniform()) / _edges[1]
            x = _edges[1] + beyond if x > 0 else -_edges[1] - beyond
        elif _heights[layer] + stream.uniform() * (_heights[layer + 1] - _heights[layer]) >= exp(-x * x / 2):
            continue
        out[done] = x
        done += 1


def _comparators(size: cython.int) -> Any:
    """Batcher's merge exchange (Knuth, algorithm 5.2.2M): pairs of places which, put in order, sort all."""
    pairs = array("i", [0, 0])
    top: cython.int = 1
    while 2 * top < size:
        top *= 2
    p: cython.int = top
    while p:
        q: cython.int = top
        r: cython.int = 0
        d: cython.int = p
        while d:
            for i in range(size - d):
                if i & p == r:
                    pairs.extend((i, i + d))
            d, q, r = q - p, q // 2, p
        p //= 2
    return pairs


@cython.final
@cython.cclass
class NormalSampler(Sampler):  # type: ignore[misc]
    """Orders items by increasing mean + F z.

    A sorting network has no branches, so it sorts all lanes at once. It sorts keys: short floats whose lowest
    bits are the item's number. Where the other bits of two keys are equal, the true scores decide.
    """

    means: cython.double[::1]
    # F is nearly triangular. Rows of like length go in pairs, and a pair's columns in tiles of four.
    pairs: cython.int[:, ::1]  # two items, and their number of tiles
    tiles: cython.double[::1]
    comparators: cython.int[::1]
    noise: cython.double[::1]
    scores: cython.double[::1]
    keys: cython.float[::1]
    centre: cython.double
    scale: cython.double
    mask: cython.uint
    lane: cython.int
    source: Stream  # of the lanes

    def __init__(self, means: Sequence[float], factor: cython.double[::1]) -> None:
        size: cython.int = len(means)
        if factor.shape[0] != size * size:
            raise ValueError("the factor does not fit the means")
        lengths: cython.int[::1] = array("i", [0]) * size
        largest: cython.double = 1e-300
        for cell in range(factor.shape[0]):
            if factor[cell]:
                lengths[cell // size], largest = cell % size + 1, max(largest, fabs(factor[cell]))
        order = sorted(range(size), key=list(lengths).__getitem__)
        pairs, tiles = array("i"), array("d")
        item: cython.int
        for number in range(0, size, 2):
            limits.checkpoint()
            both = order[number], order[min(number + 1, size - 1)]
            count: cython.int = (lengths[cython.cast(cython.int, both[1])] + 3) // 4
            pairs.extend((*both, count))
            for tile in range(count):
                for item in both:
                    for column in range(4 * tile, 4 * tile + 4):
                        tiles.append(factor[item * size + column] if column < size else 0)
        Sampler.__init__(self, size, costs.DRAWN_NORMAL * size + costs.NORMAL_PRODUCT * len(tiles))
        self.pairs = memoryview(pairs).cast("B").cast("i", (len(pairs) // 3, 3))
        self.means, self.tiles = array("d", [mean + 0.0 for mean in means]), tiles + array("d", [0])
        self.noise = array("d", [0]) * (LANES * (max(lengths) + 4))
        self.scores, self.keys = array("d", [0]) * (LANES * size), array("f", [0]) * (LANES * size)
        self.centre = sorted(means)[size // 2]
        self.scale = 1 / max(largest, max(means) - min(means))
        self.comparators, self.lane = _comparators(size), LANES
        self.mask = (1 << len(means).bit_length()) - 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def _draw_scores(self, stream: Stream) -> cython.void:
        noise, f = cython.address(self.noise[0]), cython.address(self.tiles[0])
        _fill_normal(stream, noise, self.noise.shape[0] - 4 * LANES)
        upper = cython.declare(cython.double[LANES])
        lower = cython.declare(cython.double[LANES])
        for pair in range(self.pairs.shape[0]):
            first, second, z = self.pairs[pair, 0], self.pairs[pair, 1], noise
            for lane in range(LANES):
                upper[lane], lower[lane] = self.means[first], self.means[second]
            for _ in range(self.pairs[pair, 2]):
                for lane in range(LANES):
                    a, b, c, d = z[lane], z[LANES + lane], z[2 * LANES + lane], z[3 * LANES + lane]
                    upper[lane] += (f[0] * a + f[1] * b) + (f[2] * c + f[3] * d)
                    lower[lane] += (f[4] * a + f[5] * b) + (f[6] * c + f[7] * d)
                f, z = f + 8, z + 4 * LANES
            self._keep(first, upper)
            self._keep(second, lower)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _keep(self, item: cython.int, scores: cython.p_double) -> cython.void:
        keys = cython.declare(cython.float[LANES])
        bits = cython.declare(cython.uint[LANES])
        for lane in range(LANES):
            keys[lane] = (scores[lane] - self.centre) * self.scale
        memcpy(bits, keys, 4 * LANES)
        for lane in range(LANES):
            bits[lane] = bits[lane] & ~self.mask | item
        memcpy(cython.address(self.keys[item * LANES]), bits, 4 * LANES)
        memcpy(cython.address(self.scores[item * LANES]), scores, 8 * LANES)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _sort_keys(self) -> cython.void:
        keys, places = cython.address(self.keys[0]), cython.address(self.comparators[0])
        for pair in range(self.comparators.shape[0] // 2):
            first, second = keys + LANES * places[2 * pair], keys + LANES * places[2 * pair + 1]
            for lane in range(LANES):
                # Two separate tests become the processor's minimum and maximum, and not a branch.
                a, b = first[lane], second[lane]
                first[lane], second[lane] = a if a < b else b, a if a > b else b

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def fill(self, stream: Stream, ranking: cython.p_int) -> cython.int:
        if self.lane == LANES or stream is not self.source:
            self._draw_scores(stream)
            self._sort_keys()
            self.lane, self.source = 0, stream
        keys, scores = cython.address(self.keys[self.lane]), cython.address(self.scores[self.lane])
        mask, size = self.mask, self.size
        self.lane += 1
        bits: cython.uint = 0
        before: cython.uint = ~bits
        for rank in range(size):
            memcpy(cython.address(bits), keys + rank * LANES, 4)
            ranking[rank] = bits & mask
            if bits ^ before <= mask:
                _settle(ranking, rank, scores, stream)
            before = bits
        return 0


@cython.cfunc
@cython.exceptval(check=False)
def _settle(
    ranking: cython.p_int, rank: cython.Py_ssize_t, scores: cython.p_double, stream: Stream
) -> cython.void:
    """Move the item at this rank up to where its score belongs, and to a random place among its equals."""
    item = ranking[rank]
    while rank and scores[LANES * ranking[rank - 1]] > scores[LANES * item]:
        ranking[rank] = ranking[rank - 1]
        rank -= 1
    equals: cython.Py_ssize_t = 0
    while equals < rank and scores[LANES * ranking[rank - 1 - equals]] == scores[LANES * item]:
        equals += 1
    place = rank - cython.cast(cython.Py_ssize_t, stream.uniform() * (equals + 1))
    ranking[rank] = ranking[place]
    ranking[place] = item
