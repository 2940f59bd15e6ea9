# mypy: allow-untyped-decorators, no-warn-return-any
"""Templates on any word, with no schedule: every cut is a dimension from the first item to the last.

That is more arithmetic than the template engine's, but in tighter loops and with nothing to plan for a row.
Each state of the `Machine` has a *plane*, with a cell for each c1 <= c2 <= ..., the numbers of items above
the cuts. Cells are in colexicographic order, so a *line* is a run of c1. Zeros follow each line, and
begin the plane, for the loops that read past an end.
"""

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.string import memset
from cython.cimports.pgpref._memory import Arena, Buffer
from cython.cimports.pgpref.inference.rows._kernel import RowKernel
from cython.cimports.pgpref.inference.rows._machine import Machine, Placement, PlaneState
from cython.cimports.pgpref.inference.templates._arithmetic import satisfies
from cython.cimports.pgpref.inference.templates._schedule import cell_count
from cython.cimports.pgpref.models.reader._remainder import Remainder
from cython.cimports.pgpref.models.reader._stored_model import MALLOWS

from pgpref import limits

_CELL_SECONDS = cython.declare(cython.double, 0.3e-9)
_LINE_SECONDS = cython.declare(cython.double, 2e-9)
_PLANE_SECONDS = cython.declare(cython.double, 1e-8)
_ITEM_SECONDS = cython.declare(cython.double, 5e-8)
_SPARE_BYTES = cython.declare(cython.Py_ssize_t, 4 << 20)
_spare_cells = cython.declare(Buffer, Buffer(True))
_flag_memory = cython.declare(Buffer, Buffer(True))
# Cells go two at a time. Given a constant, a compiler would check each short line for overlaps first.
_PAIR = cython.declare(cython.Py_ssize_t, int("2"))

# Per line, for one block: its upper cut; the line from which an item of the block comes; and where the weight
# of its slots, and of its pin's, is.
_Lookup = cython.struct(cut=cython.p_int, source=cython.p_int, slots=cython.p_int, pin=cython.p_int)
# Those of a plane; `counts` says how many there are for each number of items. One cut makes one line.
_Lines = cython.struct(
    cuts=cython.int,
    cells=cython.Py_ssize_t,
    starts=cython.p_int,
    zeros=cython.p_int,
    counts=cython.p_int,
    blocks=_Lookup[7],
)
_Addend = cython.struct(
    cells=cython.p_double, cells_at=cython.p_int, weights=cython.p_double, weights_at=cython.p_int
)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _ranges_at(end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Where the sums of the slots before `end` stand, from each first slot. Zeros follow them."""
    return end * end // 4 * 2 + 4 * end


@cython.cfunc
def _lay_lines(
    memory: Arena, lines: cython.pointer[_Lines], cuts: cython.int, size: cython.int
) -> cython.void:
    count = cython.cast(cython.Py_ssize_t, cell_count(cuts - 1, size))
    starts = memory.ints(count)
    lines.starts, lines.zeros, lines.counts = starts, memory.ints(count), memory.ints(size + 1)
    for items in range(size + 1):
        lines.counts[items] = cython.cast(cython.int, cell_count(cuts - 1, items))
    place = cython.declare(cython.int[8])
    valid = cython.declare(cython.int[7])
    for block in range(cuts + 1):
        at = memory.ints(4 * count)
        lines.blocks[block] = _Lookup(at, at + count, at + 2 * count, at + 3 * count)
        place[block] = valid[block] = 0
    lines.cuts, lines.cells, place[cuts + 1] = cuts, 4, size
    for line in range(count):
        starts[line] = lines.cells
        lines.cells += (place[2] + 4) // 2 * 2
        for block in range(cuts + 1):
            lookup, top, end = lines.blocks[block], place[block], place[max(block, 1) + 1]
            # Adding an item to a block keeps the order of the lines, and reaches all where it has one.
            has_source = end > top or block == cuts
            lookup.cut[line], lookup.source[line] = top, starts[valid[block]] if has_source else 2
            lookup.slots[line] = top + (_ranges_at(end) if 0 < block < cuts else 0)
            lookup.pin[line] = top if has_source else -1
            valid[block] += has_source
        for block in range(2, cuts + 1):
            if place[block] < place[block + 1]:
                place[block] += 1
                break
            place[block] = 0


@cython.final
@cython.cclass
class Stencil(RowKernel):  # type: ignore[misc]
    """A machine's planes for so many items."""

    machine: Machine
    size: cython.int
    lines = cython.declare(_Lines[7])  # by the number of cuts
    planes: cython.p_int  # where each state's starts
    layer: cython.Py_ssize_t  # the cells of all the planes
    # For the item that is being inserted: its slots' chances, their sums from the top and to the bottom, and
    # the sums of all ranges.
    chances: cython.p_double
    heads: cython.p_double
    tails: cython.p_double
    ranges: cython.p_double
    zeros: cython.p_double  # ones come before them
    tables: Arena

    def __init__(self, machine: Machine, size: cython.int) -> None:
        self.name, self.machine, self.size = "templates", machine, size
        self.kept_bytes = 100 * machine.state_count * machine.letters
        self.seconds = _ITEM_SECONDS * size if machine.state_count >= 0 else INFINITY
        self.memory = 4.0 * size * size * (machine.most_cuts > 1)
        for n in range(machine.template_count):
            cuts, states = machine.numberings[n].cuts, machine.numberings[n].states
            cells, lines = cell_count(cuts, size), cell_count(cuts - 1, size)
            passes = states * max(cuts / 2.0, 1)
            self.seconds += passes * (_CELL_SECONDS * cell_count(cuts + 1, size) + _LINE_SECONDS * cells)
            self.seconds += states * size * _PLANE_SECONDS
            self.memory += 16 * states * (cells + 3 * lines)
            self.kept_bytes += 2000 + 30 * cuts * lines

    @cython.cfunc
    def lay_out(self) -> cython.void:
        """Not before the first row, which may go to the planner instead."""
        self.machine.build()
        tables, self.layer = Arena(True), 0
        self.planes = tables.ints(self.machine.state_count)
        memset(self.lines, 0, cython.sizeof(self.lines))
        for state in range(self.machine.state_count):
            cuts = self.machine.states[state].cuts
            if not self.lines[cuts].cuts:
                _lay_lines(tables, self.lines + cuts, cuts, self.size)
            self.planes[state] = self.layer
            self.layer += self.lines[cuts].cells
        self.tables = tables

    @cython.cfunc
    @cython.exceptval(-2, check=True)
    def chance(self, law: Remainder, word: cython.p_const_int) -> float:
        if self.tables is None:
            self.lay_out()
        machine, size, count = self.machine, self.size, self.machine.state_count
        # No item changes the order of earlier ones, and any run of a Mallows model is the same model.
        while size > 1 and machine.is_idle[word[size - 1]]:
            size -= 1
        is_mallows = law.kind == MALLOWS and law.model.tier_count <= law.model.leader_count + 1
        while size > 1 and machine.is_idle[word[0]] and is_mallows:
            size, word = size - 1, word + 1
        live = self.live_states(word, size)
        is_small = self.memory < _SPARE_BYTES
        ranges, stride = _ranges_at(size + 1) if machine.most_cuts > 1 else 0, (size + 7) // 2 * 2
        memory: Buffer = _spare_cells if is_small else Buffer()
        old = cython.cast(cython.p_double, memory.zeros(8 * (2 * self.layer + ranges + 5 * stride + 2)))
        new = old + self.layer
        self.ranges = new + self.layer
        self.chances = self.ranges + ranges + 2
        self.heads, self.tails = self.chances + stride, self.chances + 2 * stride
        self.zeros = self.chances + 4 * stride
        for state in range(count):
            old[self.planes[state] + 4] = 1
        for item in range(size):
            self.weigh(law, item)
            entry = machine.entries + machine.first_entry[word[item]]
            end = machine.entries + machine.first_entry[word[item] + 1]
            while entry < end:
                stop = entry + 1
                while stop < end and stop.target == entry.target:
                    stop += 1
                if live[count + entry.target]:
                    self.insert(entry, stop, live, old, new, item + 1)
                    if not is_small:
                        limits.checkpoint()
                entry = stop
            old, new, live = new, old, live + count
            if item & 63 == 63:
                limits.checkpoint()
        total = 0.0
        for state in range(count):
            if live[state]:
                total += self.collect(machine.states[state], old + self.planes[state], size)
        return min(total, 1)

    @cython.cfunc
    def live_states(self, word: cython.p_const_int, size: cython.int) -> cython.p_char:
        """After each number of items, whether a state lies on a way from a start to the event."""
        count: cython.Py_ssize_t = self.machine.state_count
        live = cython.cast(cython.p_char, _flag_memory.zeros(2 * count * (size + 1)))
        reached = live + count * (size + 1)
        links, first = self.machine.links, self.machine.first_link
        for state in range(count):
            reached[state] = self.machine.states[state].is_start
        for item in range(size):
            before = reached + count * item
            for n in range(first[word[item]], first[word[item] + 1]):
                before[count + links[n].target] |= before[links[n].source]
        for state in range(count):
            live[count * size + state] = (
                reached[count * size + state] and self.machine.states[state].clause_length > 0
            )
        for item in range(size - 1, -1, -1):
            before, now = reached + count * item, live + count * item
            for n in range(first[word[item]], first[word[item] + 1]):
                now[links[n].source] |= before[links[n].source] & now[count + links[n].target]
        return live

    @cython.cfunc
    @cython.exceptval(check=False)
    def weigh(self, law: Remainder, item: cython.int) -> cython.void:
        """Nothing is a difference, so small weights keep their relative accuracy."""
        chances, heads, tails = self.chances, self.heads, self.tails
        law.fill(item, chances)
        head, tail = 0.0, 0.0
        for slot in range(item + 1):
            head, tail = head + chances[slot], tail + chances[item - slot]
            heads[slot + 1], tails[item - slot] = head, tail
        (self.zeros - item - 1)[0] = 1
        before, pair = self.ranges, _PAIR
        for end in range(1, item + 2 if self.machine.most_cuts > 1 else 0):
            sums, ones, chance = self.ranges + _ranges_at(end), self.zeros - end, chances[end - 1]
            i: cython.Py_ssize_t = 0
            while i < end:
                a, b = before[i] + ones[i] * chance, before[i + 1] + ones[i + 1] * chance
                sums[i], sums[i + 1] = a, b
                i += pair
            before = sums

    @cython.cfunc
    @cython.exceptval(check=False)
    def insert(
        self,
        entry: cython.pointer[Placement],
        stop: cython.pointer[Placement],
        live: cython.p_char,
        old: cython.p_double,
        new: cython.p_double,
        size: cython.int,
    ) -> cython.void:
        """Fill one plane, for `size` items, from all the entries that lead to it."""
        state = self.machine.states[entry.target]
        lines = self.lines + state.cuts
        plane = new + self.planes[entry.target]
        nothing = _Addend(old, lines.zeros, self.zeros, lines.zeros)
        # The weights of the first two vary along a line. The others have one weight for it.
        addends = cython.declare(_Addend[4])
        addends[2] = addends[3] = nothing
        varying: cython.int = 0
        level: cython.int = 2
        while True:
            addends[0] = addends[1] = nothing
            while entry < stop and (varying < 2 if entry.block < 2 else level < 4):
                if live[entry.source]:
                    lookup = lines.blocks[entry.block]
                    addend = addends + (varying if entry.block < 2 else level)
                    varying, level = varying + (entry.block < 2), level + (entry.block >= 2)
                    addend[0] = _Addend(
                        old + self.planes[entry.source], lookup.source, self.heads, lookup.slots
                    )
                    if not entry.block:
                        addend.cells -= 1
                    elif entry.is_pin:
                        addend.weights, addend.weights_at = self.chances, lookup.pin
                    else:
                        addend.weights = (
                            self.tails if entry.block == state.cuts else self.ranges
                        ) + entry.skipped
                entry += 1
            # Each constant gives a loop of its own.
            if level == 2:
                _add_lines(lines, plane, addends, 2, size)
            elif level == 3:
                _add_lines(lines, plane, addends, 3, size)
            else:
                _add_lines(lines, plane, addends, 4, size)
            if entry == stop:
                return
            addends[2] = _Addend(plane, lines.starts, self.zeros - 1, lines.zeros)
            varying, level = 0, 3

    @cython.cfunc
    @cython.exceptval(check=False)
    def collect(self, state: PlaneState, plane: cython.p_double, size: cython.int) -> float:
        lines = self.lines + state.cuts
        ranks = cython.declare(cython.int[7])
        ranks[0], total = 0, 0.0
        for line in range(lines.counts[size]):
            cells, part = plane + lines.starts[line], 0.0
            for cut in range(2, state.cuts + 1):
                ranks[cut] = lines.blocks[cut].cut[line] + 1
            for i in range(ranks[2] if state.cuts > 1 else size + 1):
                ranks[1] = i + 1
                if not state.clauses[0] or satisfies(ranks + 1, state.clauses, state.clause_length):
                    part += cells[i]
            total += part
        return total


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _add_lines(
    lines: cython.pointer[_Lines],
    plane: cython.p_double,
    addends: cython.pointer[_Addend],
    count: cython.int,
    size: cython.int,
) -> cython.void:
    a, b, c, d = addends[0], addends[1], addends[2], addends[3]
    pair, starts = _PAIR, lines.starts
    ends = lines.blocks[2].cut if lines.cuts > 1 else cython.address(size)
    for line in range(lines.counts[size]):
        out = plane + starts[line]
        cells_a, weights_a = a.cells + a.cells_at[line], a.weights + a.weights_at[line]
        cells_b, weights_b = b.cells + b.cells_at[line], b.weights + b.weights_at[line]
        last: cython.Py_ssize_t = ends[line]
        cells_c, weight_c, cells_d, weight_d = out, 0.0, out, 0.0
        if count > 2:
            cells_c, weight_c = c.cells + c.cells_at[line], c.weights[c.weights_at[line]]
        if count > 3:
            cells_d, weight_d = d.cells + d.cells_at[line], d.weights[d.weights_at[line]]
        i: cython.Py_ssize_t = 0
        while True:
            j = i + 1
            x = cells_a[i] * weights_a[i] + cells_b[i] * weights_b[i]
            y = cells_a[j] * weights_a[j] + cells_b[j] * weights_b[j]
            if count > 2:
                x, y = x + cells_c[i] * weight_c, y + cells_c[j] * weight_c
            if count > 3:
                x, y = x + cells_d[i] * weight_d, y + cells_d[j] * weight_d
            out[i], out[j] = x, y
            i += pair
            if i > last:
                break
