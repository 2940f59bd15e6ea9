# mypy: allow-untyped-decorators, no-warn-return-any, disable-error-code="union-attr"
"""Exact draws given a partial order, however unlikely it is.

Each attempt succeeds with the order's probability divided by exp(`log_bound`). So a mixture needs no exact
masses: it attempts its components in proportion to weight times bound.
"""

import math
from array import array
from bisect import bisect_left
from collections.abc import Sequence

import cython
from cython.cimports.libc.math import ldexpl, log, logl
from cython.cimports.libc.string import memcpy, memmove
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.inference.engines.orders._downsets import DownsetReader
from cython.cimports.pgpref.models.samplers._sampler import RaceSampler, Sampler, Stream

from pgpref import costs, limits
from pgpref.inference.engines.orders._downsets import Downsets

# Arithmetic on subnormal long doubles is a hundred times slower.
_NEGLIGIBLE = cython.declare(cython.longdouble, ldexpl(1, -16300))
_GUIDES_PER_ITEM = cython.declare(cython.int, 32)


@cython.cclass
class Walk(DownsetReader):  # type: ignore[misc]
    """The way of some items, `members`, down their lattice."""

    members: cython.int[::1]
    nodes: cython.int
    count: cython.int
    memory: Buffer
    finish: cython.p_longdouble  # the weight of all ways on from each state
    log_mass = cython.declare(cython.double, visibility="readonly")

    def __init__(self, downsets: Downsets, members: Sequence[int], size: int) -> None:
        if len(members) != downsets.left[0].bit_length() or not 0 <= min(members) <= max(members) < size:
            raise ValueError("the members do not fit the order")
        self.use(downsets)
        self.members, self.nodes, self.count = array("i", members), len(downsets.left), len(members)
        self.memory = Buffer()


@cython.final
@cython.cclass
class Anchors(Walk):
    """Places for some items of a Mallows model among the others, which are free.

    An anchor with s free items above it, where the reference has h, is out of order with at least |s - h| of
    them, and with just so many if they are in the reference order. Places are drawn as if they were.
    """

    slots: cython.Py_ssize_t
    power: cython.p_longdouble
    homes: cython.int[64]
    ahead: cython.int[::1]  # for each edge, the anchors left that the reference puts before its item

    def __init__(
        self, downsets: Downsets, members: Sequence[int], size: cython.int, phi: cython.double
    ) -> None:
        Walk.__init__(self, downsets, members, size)
        slots: cython.Py_ssize_t = size - self.count + 2
        self.slots = slots
        self.power = cython.cast(cython.p_longdouble, self.memory.zeros(16 * (size + 1 + self.nodes * slots)))
        self.finish, self.ahead = self.power + size + 1, array("i", downsets.edge_item)
        power: cython.longdouble = 1
        mass: cython.double = 0
        self.log_mass = 0
        for n in range(size):
            self.power[n] = power
            mass += power
            self.log_mass -= log(mass) if n >= size - self.count else 0
            power = power * phi if power > _NEGLIGIBLE else 0
        for item in range(self.count):
            self.homes[item] = self.members[item]
            for other in range(self.count):
                self.homes[item] -= self.members[other] < self.members[item]
        for slot in range(slots - 1):
            self.finish[(self.nodes - 1) * slots + slot] = 1
        node: cython.int
        for node in range(self.nodes - 2, -1, -1):
            limits.checkpoint()
            row = self.finish + node * slots
            for edge in range(self.first_edge[node], self.first_edge[node + 1]):
                self.ahead[edge] = 0
                for other in range(self.count):
                    is_earlier = self.members[other] < self.members[self.edge_item[edge]]
                    self.ahead[edge] += is_earlier and self.left[node] >> other & 1
                onward, home = self.finish + self.edge_target[edge] * slots, self.homes[self.edge_item[edge]]
                powers = self.power + self.ahead[edge]
                for slot in range(slots - 1):
                    row[slot] += powers[slot - home if slot > home else home - slot] * onward[slot]
            for slot in range(slots - 2, -1, -1):
                row[slot] += row[slot + 1]
        self.log_mass += logl(self.finish[0])

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def weight(self, edge: cython.int, slot: cython.Py_ssize_t) -> cython.longdouble:
        shift: cython.int = slot - self.homes[self.edge_item[edge]]
        return (
            self.power[abs(shift) + self.ahead[edge]]
            * self.finish[self.edge_target[edge] * self.slots + slot]
        )

    @cython.cfunc
    @cython.exceptval(check=False)
    def step(self, stream: Stream, node: cython.int, slot: cython.p_int) -> cython.int:
        """Draw the next anchor's edge, and move `slot` on to its place."""
        row = self.finish + node * self.slots
        low: cython.Py_ssize_t = slot[0]
        point, span = stream.uniform() * row[low], self.slots - 1 - low
        while span > 1:
            low, span = low + (span >> 1) * (row[low + (span >> 1)] > point), span - (span >> 1)
        slot[0], point, chosen = low, point - row[low + 1], self.first_edge[node]
        if chosen + 1 < self.first_edge[node + 1]:
            for edge in range(self.first_edge[node], self.first_edge[node + 1]):
                weight = self.weight(edge, low)
                chosen = edge if weight and point >= 0 else chosen
                point -= weight
        return chosen


@cython.final
@cython.cclass
class MallowsAttempts(Sampler):  # type: ignore[misc]
    """Builds a ranking from the top, around its anchors, and gives up at the first item that is too early.

    An attempt follows only the named items. Each has a key: twice the free items that are left before it in
    the reference, less one for an anchor, which no free draw may hit.
    """

    anchors: Anchors | None
    log_phi: cython.double
    named: cython.int
    betters: cython.ulonglong[64]
    first_keys: cython.short[64]
    numbers: cython.int[64]  # among the named, of each anchor
    masses: cython.double[::1]  # the sum of the first n powers of phi
    guide: cython.short[::1]  # where to start the search of `masses`
    scale: cython.double
    free: cython.int
    lists: cython.int[::1]  # the free items, and then those that are left
    log_bound = cython.declare(cython.double, visibility="readonly")

    def __init__(
        self,
        size: cython.int,
        phi: cython.double,
        places: list[int],
        betters: Sequence[int],
        anchors: Anchors | None,
    ) -> None:
        if len(places) > 64 or size > 16_000 or not 0 <= min(places) <= max(places) < size:
            raise ValueError("the places do not fit the model")
        Sampler.__init__(self, size, costs.ATTEMPTED_ITEM * size + costs.ATTEMPTED_NAMED_ITEM * len(places))
        self.anchors, self.log_phi, self.named = anchors, log(phi), len(places)
        self.log_bound = anchors.log_mass if anchors else 0
        anchored = [anchors.members[n] for n in range(anchors.count)] if anchors else []
        free = sorted(set(range(size)).difference(anchored))
        self.free, self.lists = len(free), array("i", [*free, *free, 0])
        for number in range(64):
            self.first_keys[number] = -1
        for number, place in enumerate(places):
            self.betters[number] = betters[number]
            self.first_keys[number] = 2 * bisect_left(free, place) - (place in anchored)
        for number, place in enumerate(anchored):
            self.numbers[number] = places.index(place)
        self.masses, self.guide = (
            array("d", [0]) * (size + 1),
            array("h", [0]) * (_GUIDES_PER_ITEM * size + 1),
        )
        for n in range(size):
            self.masses[n + 1] = 1 + phi * self.masses[n]
        self.scale = _GUIDES_PER_ITEM * size / self.masses[size]
        index: cython.int = 0
        for cell in range(_GUIDES_PER_ITEM * size + 1):
            while index + 1 < size and self.masses[index + 1] * self.scale < cell - 1e-6:
                index += 1
            self.guide[cell] = index

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def fill(self, stream: Stream, ranking: cython.p_int) -> cython.int:
        masses, guide, scale = cython.address(self.masses[0]), cython.address(self.guide[0]), self.scale
        keys = cython.declare(cython.short[64])
        memcpy(keys, self.first_keys, 128)
        one: cython.ulonglong = 1
        waiting, count, lanes = (one << self.named - 1) * 2 - 1, self.free, (self.named + 7) & 120
        slot: cython.int = self.size
        edge: cython.int = 0
        spare: cython.double = 0  # how many inversions above the least this attempt can afford
        if self.anchors is not None:
            slot, spare = 0, log(stream.uniform()) / self.log_phi if self.log_phi else 1e300
            edge = self.anchors.step(stream, 0, cython.address(slot))
        number: cython.int
        # `ranking` first takes each free item's place among those left, and each anchor's complement.
        for rank in range(self.size):
            if not waiting and rank >= self.depth:
                break
            if self.free - count == slot:
                anchor, node = self.anchors.edge_item[edge], self.anchors.edge_target[edge]
                number, ranking[rank] = self.numbers[anchor], ~self.anchors.members[anchor]
                spare -= keys[number] + 1 + 2 * min(slot - self.anchors.homes[anchor], 0)
                if spare < 0:
                    return 1
                if node + 1 < self.anchors.nodes:
                    edge = self.anchors.step(stream, node, cython.address(slot))
                else:
                    slot = self.size
            else:
                point = cython.cast(cython.longlong, stream.bits() >> 11) * 2.0**-53 * masses[count]
                index = guide[cython.cast(cython.int, point * scale)]
                while masses[index + 1] < point:
                    index += 1
                ranking[rank], count, number = index, count - 1, _take(keys, lanes, 2 * index)
                if number < 0:
                    continue
                keys[number] = -1
            if waiting & self.betters[number]:
                return 1
            waiting ^= one << number
        left = cython.address(self.lists[self.free])
        memcpy(left, cython.address(self.lists[0]), 4 * self.free)
        for rank in range(self.depth):
            if (place := ranking[rank]) < 0:
                ranking[rank] = ~place
            else:
                ranking[rank] = left[place]
                memmove(left + 1, left, 4 * place)
                left += 1
        return 0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _take(keys: cython.p_short, lanes: cython.int, taken: cython.short) -> cython.short:
    """Move up the keys that follow this one, and give its number, or -1. The loop becomes vector code."""
    hit: cython.short = 0
    number: cython.short = 0
    lane: cython.int
    for lane in range(lanes):
        number += 1
        hit |= number & -cython.cast(cython.short, keys[lane] == taken)
        keys[lane] -= 2 * (keys[lane] > taken)
    return hit - 1


@cython.final
@cython.cclass
class LuceWalk(Walk):
    """Plackett-Luce on some items alone. The wait for the next does not depend on which one it is."""

    worths: cython.double[::1]
    pools: cython.p_longdouble

    def __init__(self, downsets: Downsets, members: Sequence[int], worths: Sequence[float]) -> None:
        Walk.__init__(self, downsets, members, len(worths))
        self.worths = array("d", [worths[member] for member in members])
        self.finish = cython.cast(cython.p_longdouble, self.memory.zeros(32 * self.nodes))
        self.pools = self.finish + self.nodes
        self.finish[self.nodes - 1] = 1
        node: cython.int
        for node in range(self.nodes - 2, -1, -1):
            for edge in range(self.first_edge[node], self.first_edge[node + 1]):
                self.pools[node] = self.worths[self.edge_item[edge]] + self.pools[self.edge_target[edge]]
                self.finish[node] += self.weight(edge)
            self.finish[node] /= self.pools[node]
        self.log_mass = logl(self.finish[0])

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def weight(self, edge: cython.int) -> cython.longdouble:
        return self.worths[self.edge_item[edge]] * self.finish[self.edge_target[edge]]

    def chain(self) -> tuple[Sequence[float], Sequence[float]]:
        """Given the order: the chance of each edge from its node, and the log of each node's rate."""
        jumps, log_pools = array("d"), array("d")
        for node in range(self.nodes - 1):
            total = self.finish[node] * self.pools[node]
            log_pools.append(logl(self.pools[node]))
            for edge in range(self.first_edge[node], self.first_edge[node + 1]):
                jumps.append(self.weight(edge) / total if total else 0)
        return jumps, log_pools

    @cython.cfunc
    @cython.exceptval(check=False)
    def fill_times(self, stream: Stream, log_times: cython.p_double) -> cython.void:
        time: cython.longdouble = 0
        node: cython.int = 0
        for _ in range(self.count):
            time -= log(stream.uniform()) / self.pools[node]
            point, chosen = stream.uniform() * self.finish[node] * self.pools[node], self.first_edge[node]
            for edge in range(self.first_edge[node], self.first_edge[node + 1]):
                weight = self.weight(edge)
                chosen = edge if weight and point >= 0 else chosen
                point -= weight
            log_time = log(time) if 1e-300 < time < 1e300 else logl(time)
            log_times[self.members[self.edge_item[chosen]]], node = log_time, self.edge_target[chosen]


@cython.final
@cython.cclass
class LuceDraws(RaceSampler):  # type: ignore[misc]
    """Walks that share no item are independent, and no attempt fails."""

    walks: list[LuceWalk]
    log_bound = cython.declare(cython.double, visibility="readonly")

    def __init__(self, worths: Sequence[float], walks: list[LuceWalk]) -> None:
        RaceSampler.__init__(self, worths)
        self.walks, self.log_bound = walks, math.fsum([walk.log_mass for walk in walks])

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def fill(self, stream: Stream, ranking: cython.p_int) -> cython.int:
        walk: LuceWalk
        for walk in self.walks:
            walk.fill_times(stream, cython.address(self.known_times[0]))
        return RaceSampler.fill(self, stream, ranking)
