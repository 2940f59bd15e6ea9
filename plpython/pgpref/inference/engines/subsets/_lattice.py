# mypy: allow-untyped-decorators, no-warn-return-any
"""Exact inference over the sets of items that can lead a ranking.

Layer d holds each set of d items that can take the top ranks with the event still open, and for each such
set the automaton's states with their masses. Only what is reachable exists, so evidence shrinks the work.
Each set has a scale in a long double, whose range holds the likelihood of any ballot. The masses within a set
are doubles, which are faster. One that would underflow is raised to a floor, and that error is summed.
"""

from collections.abc import Sequence

import cython
from cython.cimports.libc.math import logl
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.pgpref._memory import Arena, Buffer, HashTable
from cython.cimports.pgpref._paced import Paced
from cython.cimports.pgpref.events._automaton import ACCEPT, REJECT, Automaton
from cython.cimports.pgpref.inference.engines.subsets._early_decision import EarlyDecision
from cython.cimports.pgpref.inference.engines.subsets._lattice import Inflow, Leaders
from cython.cimports.pgpref.inference.engines.subsets._leaders import Growth, LeaderSets

from pgpref import limits
from pgpref.errors import NotExact

_FLOOR = cython.declare(cython.double, 1e-305)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _bit(item: cython.int) -> uint64_t:
    return cython.cast(uint64_t, 1) << item


@cython.final
@cython.cclass
class _Layer:
    depth: cython.int
    sets: HashTable
    entries: cython.Py_ssize_t
    released: cython.Py_ssize_t
    states: cython.p_int
    masses: cython.p_double
    state_memory: Buffer
    mass_memory: Buffer

    def __init__(self, depth: cython.int) -> None:
        self.depth = depth
        self.sets = HashTable(1, cython.sizeof(Leaders) // 8 - 1)
        self.state_memory = Buffer()
        self.mass_memory = Buffer()

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def at(self, number: cython.Py_ssize_t) -> cython.pointer[Leaders]:
        return cython.cast(cython.pointer[Leaders], self.sets.records) + number

    @cython.cfunc
    def make_room(self, count: cython.Py_ssize_t) -> cython.int:
        limit: cython.Py_ssize_t = 0x7FFFFFFF
        if self.entries + count > limit:
            limits.require_at_most(self.entries + count, limit, "states in one layer")
        self.states = cython.cast(cython.p_int, self.state_memory.reserve(4 * (self.entries + count)))
        self.masses = cython.cast(cython.p_double, self.mass_memory.reserve(8 * (self.entries + count)))
        return 0

    @cython.cfunc
    def release(self, first: cython.Py_ssize_t) -> cython.int:
        """Free the entries before `first`. The others keep their numbers."""
        self.states = cython.cast(cython.p_int, self.state_memory.drop(4 * (first - self.released))) - first
        self.masses = cython.cast(cython.p_double, self.mass_memory.drop(8 * (first - self.released))) - first
        self.released = first
        return 0


@cython.final
@cython.cclass
class Lattice(Paced):  # type: ignore[misc]
    """`sizes` lists the sets and the entries of each finished layer, and `work` counts the steps taken."""

    sizes = cython.declare(list, visibility="readonly")
    automaton: Automaton
    early_decision: EarlyDecision
    leader_sets: LeaderSets
    size: cython.int
    keeps_all: cython.bint
    accepted: cython.longdouble
    faint: cython.longdouble  # about the most that the floor has added to that
    layers: list[_Layer]
    unfinished: _Layer
    next_source: cython.Py_ssize_t
    word: cython.int[64]
    edges: Inflow[64]
    holders: cython.pointer[uint64_t]  # per label, its items
    ends: cython.p_int
    sums: cython.p_double  # per state
    touched: cython.p_int
    capacity: cython.Py_ssize_t
    memory: Arena
    sum_memory: Buffer
    touched_memory: Buffer

    def __init__(
        self,
        automaton: Automaton,
        early_decision: EarlyDecision,
        word: Sequence[int],
        leader_sets: LeaderSets,
        keeps_all: cython.bint,
    ) -> None:
        """`keeps_all` keeps what `marginals` and `draw` need, which tell every set from every other."""
        if len(word) != leader_sets.size or max(word) >= automaton.letters:
            raise ValueError("the word does not fit the lattice")
        size: cython.int = len(word)
        self.automaton, self.size, self.keeps_all = automaton, size, keeps_all
        self.early_decision, self.leader_sets = early_decision, leader_sets
        self.memory, self.sum_memory, self.touched_memory = Arena(), Buffer(), Buffer()
        self.holders = cython.cast(cython.pointer[uint64_t], self.memory.zeros(8 * automaton.labels))
        self.ends = self.memory.ints(automaton.labels + 1)
        for item in range(size):
            letter: cython.int = word[item]
            self.word[item] = letter
            for i in range(automaton.label_lists[letter], automaton.label_lists[letter + 1]):
                self.holders[automaton.label_lists[i]] |= _bit(item)

        first: _Layer = _Layer(0)
        nobody: uint64_t = 0
        self._fit_states()
        self.sums[automaton.start] = 1
        self.touched[0] = automaton.start
        self._store(first, first.sets.add(cython.address(nobody)), 1, 1)
        self.layers, self.sizes, self.unfinished = [first], [(1, first.entries)], _Layer(1)

    @cython.cfunc
    def _fit_states(self) -> cython.int:
        known: cython.Py_ssize_t = self.capacity
        self.capacity = self.automaton.capacity
        self.sums = cython.cast(cython.p_double, self.sum_memory.reserve(8 * self.capacity))
        self.touched = cython.cast(cython.p_int, self.touched_memory.reserve(8 * self.capacity + 4))
        for state in range(known, self.capacity):
            self.sums[state] = 0
        return 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def _find_edges(self, layer: _Layer, target: uint64_t) -> cython.int:
        """List the sets of the layer that grow into the target, with the weight of doing so."""
        count: cython.int = 0
        slot: cython.int = 0
        for item in range(self.size):
            if target >> item & 1:
                before: uint64_t = self.leader_sets.without(target, item)
                number: cython.Py_ssize_t = layer.sets.find(cython.address(before))
                weight: cython.longdouble = self.leader_sets.weight(item, slot, layer.depth)
                if number >= self.next_source and layer.at(number).count and weight > 0:
                    self.edges[count] = Inflow(weight * layer.at(number).scale, layer.at(number), item)
                    count += 1
                slot += 1
        return count

    @cython.cfunc
    @cython.exceptval(check=False)
    def _find_ends(self, item: cython.int, target: uint64_t) -> cython.void:
        """List the symbols that say of which labels this item is the last, then -1."""
        lists: cython.p_int = self.automaton.label_lists
        end: cython.p_int = self.ends
        for i in range(lists[self.word[item]], lists[self.word[item] + 1]):
            if not self.holders[lists[i]] & ~target:
                end[0] = self.automaton.letters + lists[i]
                end += 1
        end[0] = -1

    @cython.cfunc
    @cython.inline
    def _step(self, state: cython.int, symbol: cython.int) -> cython.int:
        known: cython.int = self.automaton.transitions[symbol * self.capacity + state]
        if known < 0:
            known = self.automaton.step(state, symbol)
            self.work += 100 + self.automaton.state_bytes
            if self.automaton.capacity != self.capacity:
                self._fit_states()
        return known

    @cython.cfunc
    @cython.inline
    def _unsettled(self, state: cython.int, item: cython.int) -> cython.int:
        """The state after the item and its ends."""
        end: cython.p_int = self.ends
        state = self._step(state, self.word[item])
        while end[0] >= 0:
            state = self._step(state, end[0])
            end += 1
        return state

    @cython.cfunc
    def _after(self, state: cython.int, item: cython.int) -> cython.int:
        return self._step(self._unsettled(state, item), self.automaton.settle)

    @cython.cfunc
    def _gather(self, old: _Layer, new: _Layer, number: cython.Py_ssize_t) -> cython.int:
        """Fill a new set from the sets one smaller."""
        target: uint64_t = new.at(number).items
        edge_count: cython.int = self._find_edges(old, target)
        scale: cython.longdouble = 0
        count: cython.int = 0
        e: cython.int
        entry: cython.Py_ssize_t
        for e in range(edge_count):
            scale = max(scale, self.edges[e].weight)
        for e in range(edge_count if scale > 0 else 0):
            source: cython.pointer[Leaders] = self.edges[e].source
            weight: cython.double = self.edges[e].weight / scale
            item: cython.int = self.edges[e].item
            self._find_ends(item, target)
            self.work += source.count + 30
            for entry in range(source.first, source.first + source.count):
                state: cython.int = self._unsettled(old.states[entry], item)
                mass: cython.double = max(weight * old.masses[entry], _FLOOR)
                self.touched[count] = state
                count += self.sums[state] == 0
                self.sums[state] += mass
        reached: cython.int = count
        for e in range(reached):
            unsettled: cython.int = self.touched[e]
            state = self._step(unsettled, self.automaton.settle)
            if state != unsettled:
                self.touched[count] = state
                count += self.sums[state] == 0
                self.sums[state] += self.sums[unsettled]
                self.sums[unsettled] = 0
        return self._store(new, number, count, scale)

    @cython.cfunc
    def _store(
        self, layer: _Layer, number: cython.Py_ssize_t, count: cython.int, scale: cython.longdouble
    ) -> cython.int:
        """Move the touched states from `sums` to the set, but for those that decide the event."""
        leaders: cython.pointer[Leaders] = layer.at(number)
        remaining: uint64_t = ((_bit(self.size - 1) << 1) - 1) ^ leaders.items
        is_complete: cython.bint = not remaining
        largest: cython.double = 0
        decided: cython.double = 0
        faint: cython.double = 0
        layer.make_room(count)
        if not self.keeps_all:
            self.early_decision.catch_up(self.holders)
        self.work += 8 * count
        leaders.first = layer.entries
        for i in range(count):
            state: cython.int = self.touched[i]
            mass: cython.double = self.sums[state]
            self.sums[state] = 0
            if is_complete:
                holds: cython.bint = self.automaton.accepts(state)
                is_kept: cython.bint = holds & self.keeps_all
            else:
                holds = not self.keeps_all and (state == ACCEPT) | self.early_decision.is_sure(
                    state, remaining
                )
                is_kept = (state != REJECT) & (not holds)
            is_kept &= mass > 0
            decided += mass * holds
            if mass < 1e15 * _FLOOR and (is_kept or holds):
                faint += min(mass, 1e3 * _FLOOR)
            layer.states[layer.entries] = state
            layer.masses[layer.entries] = mass
            layer.entries += is_kept
            largest = max(largest, mass * is_kept)
        rest: cython.longdouble = (
            self.leader_sets.rest(leaders.items) if decided or faint or not self.leader_sets.is_open else 1
        )
        if not (rest or is_complete):
            layer.entries = leaders.first
        self.accepted += scale * decided * (1 if self.leader_sets.by_worth else rest)
        self.faint += scale * faint * (1 if self.leader_sets.by_worth else rest)
        leaders.count = layer.entries - leaders.first
        for i in range(leaders.first, layer.entries):
            layer.masses[i] /= largest
        leaders.scale = scale * largest / (rest if self.leader_sets.by_worth and not is_complete else 1)
        return 0

    @cython.cfunc
    def _can_grow(self, layer: _Layer, source: cython.pointer[Leaders], growth: Growth) -> cython.bint:
        entry: cython.Py_ssize_t
        self._find_ends(growth.item, growth.leaders)
        for entry in range(source.first, source.first + source.count):
            if self._after(layer.states[entry], growth.item):
                return True
        return False

    def solve(self, most_work: cython.double) -> tuple[float, float] | None:
        """The probability and its logarithm, or None past `most_work`. A later call goes on from there."""
        way: cython.int
        while len(self.sizes) <= self.size and self.sizes[len(self.sizes) - 1][1]:
            old: _Layer = self.layers[len(self.layers) - 1]
            new: _Layer = self.unfinished
            while self.next_source < old.sets.count:
                if self.work > most_work:
                    return None
                source: cython.pointer[Leaders] = old.at(self.next_source)
                for way in range(self.leader_sets.grow(source.items) if source.count else 0):
                    growth: Growth = self.leader_sets.growths[way]
                    if self._can_grow(old, source, growth):
                        known: cython.Py_ssize_t = new.sets.count
                        if new.sets.add(cython.address(growth.leaders)) == known:
                            self._gather(old, new, known)
                            self.work += 100 + self.leader_sets.steps_per_item * self.size
                    self.spend(1)
                self.next_source += 1
                # Every set that this one grows into has been filled, so its entries can go.
                if not self.keeps_all and source.first - old.released > max(old.entries // 8, 1 << 20):
                    old.release(source.first)
            self.layers = [*self.layers, new] if self.keeps_all else [new]
            self.sizes.append((new.sets.count, new.entries))
            self.unfinished, self.next_source = _Layer(new.depth + 1), 0
        return self.accepted, logl(self.accepted)

    def has_lost_digits(self) -> bool:
        """Whether it is finished, and its result cannot be used. That takes a probability below 1e-280."""
        is_finished = len(self.sizes) > self.size or not self.sizes[len(self.sizes) - 1][1]
        return is_finished and bool(self.faint > 1e-12 * self.accepted)

    def _require_mass(self) -> None:
        """Evidence can be possible, yet past the range of a long double. Then the last layers are missing."""
        if not self.accepted:
            raise NotExact("the evidence is too unlikely to compute exactly under this model")

    def marginals(self, want_pairs: cython.bint) -> list[list[float]]:
        """`[item][rank - 1]` or `[better][worse]`, given the event, by sending its mass back up."""
        self._require_mass()
        size: cython.int = self.size
        table_memory, new_memory = Arena(), Arena()
        new: _Layer = self.layers[size]
        # Each entry has a share of the event, per unit of its mass.
        table, new_shares = table_memory.doubles(size * size), new_memory.doubles(new.entries)
        depth: cython.int
        for entry in range(new.entries):
            new_shares[entry] = new.at(0).scale / self.accepted
        for depth in range(size - 1, -1, -1):
            old: _Layer = self.layers[depth]
            old_memory = Arena()
            old_shares = old_memory.doubles(old.entries)
            for number in range(new.sets.count):
                target: cython.pointer[Leaders] = new.at(number)
                if number & 255 == 255:
                    limits.checkpoint()
                if not (target.count and target.scale):
                    continue
                scale: cython.longdouble = target.scale
                if self.leader_sets.by_worth and depth < size - 1:
                    scale *= self.leader_sets.rest(target.items)
                for entry in range(target.first, target.first + target.count):
                    self.sums[new.states[entry]] = new_shares[entry]
                for e in range(self._find_edges(old, target.items)):
                    edge: Inflow = self.edges[e]
                    flow: cython.double = 0
                    self._find_ends(edge.item, target.items)
                    for entry in range(edge.source.first, edge.source.first + edge.source.count):
                        share: cython.double = (
                            self.sums[self._after(old.states[entry], edge.item)] * edge.weight / scale
                        )
                        old_shares[entry] += share
                        flow += share * old.masses[entry]
                    if want_pairs:
                        for other in range(size):
                            table[edge.item * size + other] += flow * (~target.items >> other & 1)
                    else:
                        table[edge.item * size + depth] += flow
                for entry in range(target.first, target.first + target.count):
                    self.sums[new.states[entry]] = 0
            new, new_memory, new_shares = old, old_memory, old_shares
        return [[table[e * size + other] for other in range(size)] for e in range(size)]

    def draw(self, uniforms: Sequence[float]) -> list[int]:
        """One ranking given the event, from the bottom up, with a uniform number per rank."""
        self._require_mass()
        leaders: uint64_t = (_bit(self.size - 1) << 1) - 1
        state: cython.int = -1
        depth: cython.int
        entry: cython.Py_ssize_t
        ranking = []
        for depth in range(self.size - 1, -1, -1):
            layer: _Layer = self.layers[depth]
            point: cython.double = uniforms[depth]
            total: cython.longdouble = 0
            chosen_item: cython.int = 0
            chosen_state: cython.int = 0
            edge_count: cython.int = self._find_edges(layer, leaders)
            goal: cython.longdouble = -1
            # The first pass finds the total, and the second where the point falls in it.
            for _ in range(2):
                for e in range(edge_count):
                    edge: Inflow = self.edges[e]
                    self._find_ends(edge.item, leaders)
                    for entry in range(edge.source.first, edge.source.first + edge.source.count):
                        after: cython.int = self._after(layer.states[entry], edge.item)
                        if self.automaton.accepts(after) if state < 0 else after == state:
                            if total <= goal:
                                chosen_item, chosen_state = edge.item, layer.states[entry]
                            total += edge.weight * layer.masses[entry]
                goal, total = point * total, 0
            ranking.append(chosen_item)
            leaders ^= _bit(chosen_item)
            state = chosen_state
        return ranking[::-1]
