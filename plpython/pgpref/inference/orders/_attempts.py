# mypy: allow-untyped-decorators, no-warn-return-any
# cython: infer_types=True
"""Exact draws given a partial order, however unlikely it is.

Each attempt succeeds with the order's probability divided by exp(`log_bound`). So a mixture needs no exact
masses: it attempts its components in proportion to weight times bound.
"""

import math
from array import array
from collections.abc import Sequence

import cython
from cython.cimports.libc.math import ldexpl, log, logl
from cython.cimports.libc.string import memcpy, memmove
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.models._sampler import RaceSampler, Sampler, Stream

from pgpref import limits
from pgpref.inference.orders._downsets import Downsets

# Arithmetic on subnormal long doubles is a hundred times slower.
_NEGLIGIBLE = cython.declare(cython.longdouble, ldexpl(1, -16300))
_GUIDES_PER_ITEM = cython.declare(cython.int, 16)


@cython.cclass
class Walk:
    """The way of some items, `members`, down their lattice."""

    left: cython.ulonglong[::1]
    first_edge: cython.int[::1]
    edge_item: cython.int[::1]
    edge_target: cython.int[::1]
    members: cython.int[::1]
    nodes: cython.int
    count: cython.int
    memory: Buffer
    finish: cython.p_longdouble  # the weight of all ways on from each state
    log_mass = cython.declare(cython.double, visibility="readonly")

    def __init__(self, downsets: Downsets, members: Sequence[int], size: int) -> None:
        if len(members) != downsets.left[0].bit_length() or not 0 <= min(members) <= max(members) < size:
            raise ValueError("the members do not fit the order")
        self.left, self.first_edge = downsets.left, downsets.first_edge
        self.edge_item, self.edge_target = downsets.edge_item, downsets.edge_target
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
        self.slots = slots = size - self.count + 2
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
                for slot in range(slots - 1):
                    row[slot] += self.weight(edge, slot)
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
    """Builds a ranking from the top, around its anchors, and gives up at the first item that is too early."""

    anchors: Anchors | None
    log_phi: cython.double
    free: cython.int
    named: cython.ulonglong
    bits: cython.ulonglong[::1]  # of each item, if it is named, and then of its betters
    masses: cython.double[::1]  # the sum of the first n powers of phi
    guide: cython.int[::1]  # where to start the search of `masses`
    scale: cython.double
    lists: cython.int[::1]  # the free items, and then those that are left
    log_bound = cython.declare(cython.double, visibility="readonly")

    def __init__(
        self,
        size: cython.int,
        phi: cython.double,
        places: Sequence[int],
        betters: Sequence[int],
        anchors: Anchors | None,
    ) -> None:
        Sampler.__init__(self, size, 8e-9 * size + 5e-8 * len(places))
        self.anchors, self.log_phi, self.named = (
            anchors,
            log(phi),
            (1 << cython.cast(object, len(places))) - 1,
        )
        self.log_bound = anchors.log_mass if anchors else 0
        bits = array("Q", [0]) * (2 * size)
        for number, (place, above) in enumerate(zip(places, betters, strict=True)):
            bits[2 * place], bits[2 * place + 1] = 1 << cython.cast(object, number), above
        free = sorted(set(range(size)).difference(anchors.members if anchors else ()))
        self.bits, self.free, self.lists = bits, len(free), array("i", [*free, *free, 0])
        self.masses, self.guide = (
            array("d", [0]) * (size + 1),
            array("i", [0]) * (_GUIDES_PER_ITEM * size + 1),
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
        left, masses = cython.address(self.lists[self.free]), cython.address(self.masses[0])
        memcpy(left, cython.address(self.lists[0]), 4 * self.free)
        waiting, count = self.named, self.free
        slot: cython.int = self.size
        edge: cython.int = 0
        spare: cython.double = 0  # how many inversions above the least this attempt can afford
        if self.anchors is not None:
            slot, spare = 0, log(stream.uniform()) / self.log_phi if self.log_phi else 1e300
            edge = self.anchors.step(stream, 0, cython.address(slot))
        item: cython.int
        for rank in range(self.size):
            if not waiting and rank >= self.depth:
                break
            if self.free - count == slot:
                item, home = (
                    self.anchors.members[self.anchors.edge_item[edge]],
                    self.anchors.homes[self.anchors.edge_item[edge]],
                )
                earlier: cython.int = 0
                while earlier < count and left[earlier] < item:
                    earlier += 1
                spare -= 2 * min(earlier, earlier + slot - home)
                if spare < 0:
                    return 1
                if self.anchors.edge_target[edge] + 1 < self.anchors.nodes:
                    edge = self.anchors.step(stream, self.anchors.edge_target[edge], cython.address(slot))
                else:
                    slot = self.size
            else:
                point = stream.uniform() * masses[count]
                index = self.guide[cython.cast(cython.int, point * self.scale)]
                while masses[index + 1] < point:
                    index += 1
                item = left[index]
                memmove(left + 1, left, 4 * index)
                left, count = left + 1, count - 1
            if waiting & self.bits[2 * item + 1]:
                return 1
            waiting &= ~self.bits[2 * item]
            ranking[rank] = item
        return 0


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
