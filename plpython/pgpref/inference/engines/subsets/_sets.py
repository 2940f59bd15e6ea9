# mypy: allow-untyped-decorators, no-warn-return-any
"""Any event on a few items, given any order among them, by the sets of items that have yet to be ranked.

With the items sorted by letter, the sets and the event's states make the same graph for every row. Only the
weights differ. The next rank goes to an item with its share of the worths; or with the chance that it is
inserted just below those of the ranked items that come before it in the reference order.
"""

from collections.abc import Sequence

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.inference.engines.shared._kernel import RowKernel
from cython.cimports.pgpref.inference.engines.shared._states import HOLDS, StateGraph
from cython.cimports.pgpref.models.reader._remainder import Remainder
from cython.cimports.pgpref.models.reader._stored_model import PLACKETT_LUCE

from pgpref import costs
from pgpref.inference.refusals import UnsuitedRow

_values = cython.declare(Buffer, Buffer(True))
_BITS = cython.declare(cython.uchar[4096])
for _mask in range(1, 4096):
    _BITS[_mask] = _BITS[_mask >> 1] + (_mask & 1)

# An item, by its place among the letters. Its sets are of such places.
_SortedItem = cython.struct(
    earlier=cython.uint, below=cython.uint, chances=cython.double[24], tails=cython.double[24]
)
_places = cython.declare(_SortedItem[24])


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _count(mask: cython.uint) -> cython.int:
    return _BITS[mask] if mask < 4096 else _BITS[mask & 4095] + _BITS[mask >> 12]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _lowest(mask: cython.uint) -> cython.int:
    return _count(~mask & (mask - 1))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _weight(place: cython.int, left: cython.uint) -> float:
    return _places[place].chances[_count(_places[place].earlier & ~left)]


@cython.final
@cython.cclass
class SetKernel(RowKernel):  # type: ignore[misc]
    """The graph has a cohort for each item. Without `has_order` it takes only insertion models."""

    graph: StateGraph
    has_order: cython.bint
    starts: cython.int[24]  # the first place of each letter
    lefts: cython.p_uint  # per vertex
    table_memory: Buffer

    def __init__(self, graph: StateGraph, letter_sizes: Sequence[int], has_order: bool) -> None:
        size = sum(letter_sizes)
        if size > 24:
            raise ValueError("too many items for their sets")
        self.graph, self.has_order, self.table_memory = graph, has_order, Buffer(True)
        for letter in range(len(letter_sizes)):
            self.starts[letter] = sum(letter_sizes[:letter])
        self.lefts = cython.cast(cython.p_uint, self.table_memory.zeros(4 * graph.vertex_count))
        products: cython.int = 0
        for v in range(1, graph.vertex_count):
            jump = graph.jumps[graph.vertices[v].first]
            products += graph.vertices[v].level == HOLDS and not has_order
            self.lefts[v] = self.lefts[jump.target] | cython.cast(cython.uint, 1) << jump.cohort
        self.name, sets = "subsets", has_order << size
        self.seconds = costs.SET_JUMP * (graph.jump_count + size * (size + (sets + products) / 3))
        self.kept_bytes = 24 * (graph.vertex_count + graph.jump_count)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def chance(self, law: Remainder, word: cython.p_const_int, negligible: float) -> float:
        count: cython.int = self.graph.vertex_count
        sets: cython.Py_ssize_t = self.has_order << law.size if self.has_order else 0
        values = cython.cast(cython.p_double, _values.reserve(8 * count + 20 * sets))
        # Per set: the chance of ranking it as the order demands, and the sum of its worths.
        masses, totals = values + count, values + count + sets
        if not self.place(law, word):
            raise UnsuitedRow
        is_luce: cython.bint = law.kind == PLACKETT_LUCE
        if sets:
            _fill_masses(masses, totals, sets, is_luce)
        values[0] = 1
        for v in range(1, count):
            vertex, left = self.graph.vertices[v], self.lefts[v]
            if sets and (vertex.level == HOLDS or not masses[left]):
                values[v] = masses[left]
            elif vertex.level == HOLDS:
                values[v] = _unranked_mass(left)
            else:
                jumps, total = self.graph.jumps + vertex.first, 0.0
                for i in range(vertex.count):
                    total += _weight(jumps[i].cohort, left) * values[jumps[i].target]
                values[v] = total / totals[left] if is_luce else total
        joint, mass = values[count - 1] if count > 1 else 0, masses[sets - 1] if sets else 1
        self.mass = mass
        if mass < 1e-20 and joint < 1e-280:
            raise UnsuitedRow  # the lattice has a wider range than doubles
        return min(joint / mass, 1)

    @cython.cfunc
    @cython.exceptval(check=False)
    def place(self, law: Remainder, word: cython.p_const_int) -> cython.bint:
        """False if a product of weights might leave the range of doubles, or the order is not of entrants."""
        cursors = cython.declare(cython.int[24])
        places = cython.declare(cython.int[24])
        memcpy(cursors, self.starts, cython.sizeof(cursors))
        earlier: cython.uint = 0
        for i in range(law.size):
            places[i] = cursors[word[i]]
            cursors[word[i]] += 1
            own = cython.address(_places[places[i]])
            own.earlier, own.below = earlier, 0
            if law.kind == PLACKETT_LUCE:
                own.chances[0] = law.entrants[i].number
                if not 1e-15 < own.chances[0] < 1e200:
                    return False
                continue
            earlier |= cython.cast(cython.uint, 1) << places[i]
            law.fill(i, own.chances)
            tail = 0.0
            for slot in range(i, -1, -1):
                tail += own.chances[slot]
                own.tails[slot] = tail
        model = law.model
        for i in range(law.size if self.has_order and model.tier_count > 1 else 0):
            tier = model.tiers[law.entrants[i].item]
            for j in range(law.size if tier >= 0 else 0):
                _places[places[i]].below |= (model.tiers[law.entrants[j].item] > tier) << places[j]
        for pair in range(model.pair_count):
            better, worse = model.pairs[2 * pair], model.pairs[2 * pair + 1]
            high, low = _entrant(law, better), _entrant(law, worse)
            if min(high, low) >= 0:
                _places[places[high]].below |= 1 << places[low]
            elif model.tiers[better] > model.tiers[worse]:
                return False
        return True


@cython.cfunc
@cython.exceptval(check=False)
def _entrant(law: Remainder, item: cython.int) -> cython.int:
    """-1 for a leader."""
    for i in range(law.size):
        if law.entrants[i].item == item:
            return i
    return -1


@cython.cfunc
@cython.exceptval(check=False)
def _unranked_mass(left: cython.uint) -> float:
    """The chance that each of these items is inserted below the ranked ones that come before it."""
    mass, rest = 1.0, left
    while rest:
        own = cython.address(_places[_lowest(rest)])
        mass *= own.tails[_count(own.earlier & ~left)]
        rest &= rest - 1
    return mass


@cython.cfunc
@cython.exceptval(check=False)
def _fill_masses(
    masses: cython.p_double, totals: cython.p_double, sets: cython.uint, is_luce: cython.bint
) -> cython.void:
    # The items that are below some item of a set. Unless it holds them all, no ranking leaves that set.
    blocked = cython.cast(cython.p_uint, totals + sets)
    masses[0], totals[0], blocked[0] = 1, 0, 0
    left: cython.uint
    for left in range(1, sets):
        own, smaller = cython.address(_places[_lowest(left)]), left & (left - 1)
        blocked[left] = blocked[smaller] | own.below
        free: cython.uint = 0 if blocked[left] & ~left else left & ~blocked[left]
        total = 0.0
        while free:
            fewer = free & (free - 1)
            total += _weight(_lowest(free), left) * masses[left ^ free ^ fewer]
            free = fewer
        if is_luce:
            totals[left] = totals[smaller] + own.chances[0]
            total /= totals[left]
        masses[left] = total
