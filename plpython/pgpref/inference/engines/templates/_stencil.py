# mypy: allow-untyped-decorators, no-warn-return-any, disable-error-code="valid-type, attr-defined"
"""Templates on any word, with no schedule: every cut is a dimension from the first item to the last.

That is more arithmetic than a schedule's, but in tighter loops and with nothing to plan for a row.

Items are inserted in the reference order. Each state of the `Machine` has a *plane* of probabilities, with a
cell for each placing of its cuts: c1 <= c2 <= ..., the numbers of items above them. An item that goes into a
block moves the cuts below it down by one, and weighs the sum of the chances of that block's slots. So

    new[state][c] = sum, over the machine's placements, of old[source][c before the item] * weight.

A *line* is the cells that differ only in c1, and lies in adjacent memory. The inner loop adds whole lines,
two cells at a time and without a test, so it reads a little past their ends. Zeros are kept there.
"""

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.string import memset
from cython.cimports.pgpref._memory import Arena, Buffer
from cython.cimports.pgpref.inference.engines.shared._kernel import RowKernel
from cython.cimports.pgpref.inference.engines.templates._arithmetic import satisfies
from cython.cimports.pgpref.inference.engines.templates._machine import Machine, Placement, PlaneState
from cython.cimports.pgpref.inference.engines.templates._schedule import cell_count
from cython.cimports.pgpref.models.reader._remainder import Remainder
from cython.cimports.pgpref.models.reader._stored_model import MALLOWS

from pgpref import costs, limits

# Small rows share their memory, since fresh pages would cost as much as the arithmetic.
_SPARE_BYTES = cython.declare(cython.Py_ssize_t, 4 << 20)
_spare_cells = cython.declare(Buffer, Buffer(True))
_flag_memory = cython.declare(Buffer, Buffer(True))
# Hidden from the C compiler, which given a constant step would check each short line for overlaps first.
_TWO = cython.declare(cython.Py_ssize_t, int("2"))
# A plane starts with zeros. A line that no item can have come from is read from the middle of them.
_FIRST_CELL = cython.declare(cython.int, 4)
_NO_SOURCE = cython.declare(cython.int, 2)
_ITEMS_BETWEEN_BOUNDS = cython.declare(cython.int, 4)

# For one block, an array by line of: the cut above the block; the start of the line as it was before the
# block took an item; the index of the weight of the block's slots; and that of the slot of its pin.
_BlockByLine = cython.struct(cut=cython.p_int, source=cython.p_int, slots=cython.p_int, pin=cython.p_int)
# The layout of the planes with so many cuts. The first `in_use[n]` lines are those that n items can reach.
_Layout = cython.struct(
    cuts=cython.int,
    cells=cython.Py_ssize_t,
    starts=cython.p_int,
    all_zero=cython.p_int,
    in_use=cython.p_int,
    blocks=_BlockByLine[7],
)
# One term of the sum: for each line, cells from `cells_at[line]` times weights from `weights_at[line]`.
_Term = cython.struct(
    cells=cython.p_double, cells_at=cython.p_int, weights=cython.p_double, weights_at=cython.p_int
)
# The chances of the slots of the item in hand, and their sums: before each slot, from each slot on, and from
# each slot up to each end. `steps` is ones and then zeros, so `steps - n` starts with n ones.
_Weights = cython.struct(
    slots=cython.p_double,
    heads=cython.p_double,
    tails=cython.p_double,
    ranges=cython.p_double,
    steps=cython.p_double,
)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _ranges_at(end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Where the sums up to this end start in `ranges`: a triangle whose rows are padded to an even length."""
    return end * end // 4 * 2 + 4 * end


@cython.cfunc
def _lay_out(
    memory: Arena, layout: cython.pointer[_Layout], cuts: cython.int, size: cython.int
) -> cython.void:
    """Lines are in the order of their last cut, then the one before, so a new item only adds lines."""
    lines = cython.cast(cython.Py_ssize_t, cell_count(cuts - 1, size))
    starts = memory.ints(lines)
    layout.starts, layout.all_zero, layout.in_use = starts, memory.ints(lines), memory.ints(size + 1)
    for items in range(size + 1):
        layout.in_use[items] = cython.cast(cython.int, cell_count(cuts - 1, items))
    cut = cython.declare(cython.int[8])  # of the line in hand, where c1 is 0; the last is the bottom
    sources_taken = cython.declare(cython.int[7])
    for block in range(cuts + 1):
        at = memory.ints(4 * lines)
        layout.blocks[block] = _BlockByLine(at, at + lines, at + 2 * lines, at + 3 * lines)
        cut[block] = sources_taken[block] = 0
    layout.cuts, layout.cells, cut[cuts + 1] = cuts, _FIRST_CELL, size
    for line in range(lines):
        starts[line] = layout.cells
        layout.cells += (cut[2] + 4) // 2 * 2  # c1 runs up to c2; then at least two zeros, to an even length
        for block in range(cuts + 1):
            own, top, end = layout.blocks[block], cut[block], cut[max(block, 1) + 1]
            # Adding an item to a block keeps the order of the lines, and reaches all where it has one.
            has_source = end > top or block == cuts
            own.cut[line], own.source[line] = top, starts[sources_taken[block]] if has_source else _NO_SOURCE
            own.slots[line] = top + (_ranges_at(end) if 0 < block < cuts else 0)
            own.pin[line] = top if has_source else -1
            sources_taken[block] += has_source
        for block in range(2, cuts + 1):
            if cut[block] < cut[block + 1]:
                cut[block] += 1
                break
            cut[block] = 0


@cython.final
@cython.cclass
class Stencil(RowKernel):  # type: ignore[misc]
    """A machine's planes for so many items."""

    machine: Machine
    size: cython.int
    layouts = cython.declare(_Layout[7])  # by the number of cuts
    planes: cython.p_int  # where each state's starts
    all_cells: cython.Py_ssize_t
    weights: _Weights
    tables: Arena

    def __init__(self, machine: Machine, size: cython.int) -> None:
        self.name, self.machine, self.size = "templates as a stencil", machine, size
        self.kept_bytes = 100 * machine.state_count * machine.letters
        self.seconds = costs.STENCIL_ITEM * size if machine.state_count >= 0 else INFINITY
        self.memory = 4.0 * size * size * (machine.most_cuts > 1)
        for n in range(machine.template_count):
            cuts, states = machine.numberings[n].cuts, machine.numberings[n].states
            cells, lines = cell_count(cuts, size), cell_count(cuts - 1, size)
            # Summed over the items, the cells of a plane are those of one more cut, and its lines its cells.
            one_pass = costs.STENCIL_CELL * cell_count(cuts + 1, size) + costs.STENCIL_LINE * cells
            self.seconds += states * (max(cuts / 2.0, 1) * one_pass + size * costs.STENCIL_PLANE)
            self.memory += 16 * states * (cells + 3 * lines)
            self.kept_bytes += 2000 + 30 * cuts * lines

    @cython.cfunc
    def build(self) -> cython.void:
        """Not before the first row, since the plan may lose."""
        self.machine.build()
        tables, self.all_cells = Arena(True), 0
        self.planes = tables.ints(self.machine.state_count)
        memset(self.layouts, 0, cython.sizeof(self.layouts))
        for state in range(self.machine.state_count):
            cuts = self.machine.states[state].cuts
            if not self.layouts[cuts].cuts:
                _lay_out(tables, self.layouts + cuts, cuts, self.size)
            self.planes[state] = self.all_cells
            self.all_cells += self.layouts[cuts].cells
        self.tables = tables

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def chance(self, law: Remainder, word: cython.p_const_int, negligible: float) -> float:
        if self.tables is None:
            self.build()
        machine, size, states = self.machine, self.size, self.machine.state_count
        # No item changes the order of earlier ones, and any run of a Mallows model is the same model.
        while size > 1 and machine.is_idle[word[size - 1]]:
            size -= 1
        is_mallows = law.kind == MALLOWS and law.model.tier_count <= law.model.leader_count + 1
        while size > 1 and machine.is_idle[word[0]] and is_mallows:
            size, word = size - 1, word + 1
        live = self.live_states(word, size)
        is_small = self.memory < _SPARE_BYTES
        memory: Buffer = _spare_cells if is_small else Buffer()
        old = self.allocate(memory, size)
        new = old + self.all_cells
        for state in range(states):
            old[self.planes[state] + _FIRST_CELL] = 1
        for item in range(size):
            self.weigh(law, item)
            first = machine.entries + machine.first_entry[word[item]]
            end = machine.entries + machine.first_entry[word[item] + 1]
            while first < end:
                stop = first + 1
                while stop < end and stop.target == first.target:
                    stop += 1
                if live[states + first.target]:
                    self.fill_plane(first, stop, live, old, new, item + 1)
                    if not is_small:
                        limits.checkpoint()
                first = stop
            old, new, live = new, old, live + states
            if item & 63 == 63:
                limits.checkpoint()
            if negligible and item > 15 and not item % _ITEMS_BETWEEN_BOUNDS:
                if self.is_below(negligible, old, live, item + 1):
                    return 0
        total = 0.0
        for state in range(states):
            if live[state]:
                total += self.accepted(machine.states[state], old + self.planes[state], size)
        return min(total, 1)

    @cython.cfunc
    def allocate(self, memory: Buffer, size: cython.int) -> cython.p_double:
        """Zeros for the planes before and after an item, which it gives, and for the weights."""
        ranges, row = _ranges_at(size + 1) if self.machine.most_cuts > 1 else 0, (size + 7) // 2 * 2
        planes = cython.cast(cython.p_double, memory.zeros(8 * (2 * self.all_cells + ranges + 5 * row + 2)))
        slots = planes + 2 * self.all_cells + ranges + 2
        self.weights = _Weights(slots, slots + row, slots + 2 * row, slots - ranges - 2, slots + 4 * row)
        return planes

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
            accepts = self.machine.states[state].clause_length > 0
            live[count * size + state] = accepts and reached[count * size + state]
        for item in range(size - 1, -1, -1):
            before, now = reached + count * item, live + count * item
            for n in range(first[word[item]], first[word[item] + 1]):
                now[links[n].source] |= before[links[n].source] & now[count + links[n].target]
        return live

    @cython.cfunc
    @cython.exceptval(check=False)
    def weigh(self, law: Remainder, item: cython.int) -> cython.void:
        """Nothing is a difference, so small weights keep their relative accuracy."""
        slots, heads, tails, steps = (
            self.weights.slots,
            self.weights.heads,
            self.weights.tails,
            self.weights.steps,
        )
        law.fill(item, slots)
        head, tail = 0.0, 0.0
        for slot in range(item + 1):
            head, tail = head + slots[slot], tail + slots[item - slot]
            heads[slot + 1], tails[item - slot] = head, tail
        steps[-1 - item] = 1
        shorter, two = self.weights.ranges, _TWO
        for end in range(1, item + 2 if self.machine.most_cuts > 1 else 0):
            # Each range that starts before `end` gains the slot just before it.
            sums, is_before, gain = self.weights.ranges + _ranges_at(end), steps - end, slots[end - 1]
            i: cython.Py_ssize_t = 0
            while i < end:
                a, b = shorter[i] + is_before[i] * gain, shorter[i + 1] + is_before[i + 1] * gain
                sums[i], sums[i + 1] = a, b
                i += two
            shorter = sums

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def term_of(
        self, entry: cython.pointer[Placement], layout: cython.pointer[_Layout], old: cython.p_double
    ) -> _Term:
        block, cells = layout.blocks[entry.block], old + self.planes[entry.source]
        if not entry.block:  # an item above the first cut moves c1 too
            return _Term(cells - 1, block.source, self.weights.heads, block.slots)
        if entry.is_pin:
            return _Term(cells, block.source, self.weights.slots, block.pin)
        sums = self.weights.tails if entry.block == layout.cuts else self.weights.ranges
        return _Term(cells, block.source, sums + entry.skipped, block.slots)

    @cython.cfunc
    @cython.exceptval(check=False)
    def fill_plane(
        self,
        entry: cython.pointer[Placement],
        stop: cython.pointer[Placement],
        live: cython.p_char,
        old: cython.p_double,
        new: cython.p_double,
        size: cython.int,
    ) -> cython.void:
        """For `size` items, from the entries that lead to it. One pass over it adds up to four terms.

        Terms 0 and 1 are for the blocks beside the first cut, whose weights vary along a line. Terms 2 and
        3 have one weight for a whole line.
        """
        layout = self.layouts + self.machine.states[entry.target].cuts
        plane = new + self.planes[entry.target]
        nothing = _Term(old, layout.all_zero, self.weights.steps, layout.all_zero)
        terms = cython.declare(_Term[4])
        terms[2] = terms[3] = nothing
        next_varying: cython.int = 0
        next_constant: cython.int = 2
        while True:
            terms[0] = terms[1] = nothing
            while entry < stop and (next_varying < 2 if entry.block < 2 else next_constant < 4):
                if live[entry.source]:
                    terms[next_varying if entry.block < 2 else next_constant] = self.term_of(
                        entry, layout, old
                    )
                    next_varying += entry.block < 2
                    next_constant += entry.block >= 2
                entry += 1
            # With a literal count, each call is compiled to a loop of its own.
            if next_constant == 2:
                _add_lines(layout, plane, terms, 2, size)
            elif next_constant == 3:
                _add_lines(layout, plane, terms, 3, size)
            else:
                _add_lines(layout, plane, terms, 4, size)
            if entry == stop:
                return
            # A further pass starts from the plane so far, times one.
            terms[2] = _Term(plane, layout.starts, self.weights.steps - 1, layout.all_zero)
            next_varying, next_constant = 0, 3

    @cython.cfunc
    @cython.exceptval(check=False)
    def is_below(
        self, bound: float, planes: cython.p_double, live: cython.p_char, size: cython.int
    ) -> cython.bint:
        """Whether the result surely is. Later items only share out what the live cells now hold."""
        for state in range(self.machine.state_count):
            layout = self.layouts + self.machine.states[state].cuts
            for line in range(layout.in_use[size] if live[state] else 0):
                cells = planes + self.planes[state] + layout.starts[line]
                for i in range(layout.blocks[2].cut[line] + 1 if layout.cuts > 1 else size + 1):
                    bound -= cells[i]
                if bound < 0:
                    return False
        return True

    @cython.cfunc
    @cython.exceptval(check=False)
    def accepted(self, state: PlaneState, plane: cython.p_double, size: cython.int) -> float:
        """The sum of the cells in which the pins' ranks satisfy one of the state's clauses."""
        layout = self.layouts + state.cuts
        ranks = cython.declare(cython.int[7])
        ranks[0], total = 0, 0.0
        for line in range(layout.in_use[size]):
            cells, part = plane + layout.starts[line], 0.0
            for cut in range(2, state.cuts + 1):
                ranks[cut] = layout.blocks[cut].cut[line] + 1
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
    layout: cython.pointer[_Layout],
    plane: cython.p_double,
    terms: cython.pointer[_Term],
    count: cython.int,
    size: cython.int,
) -> cython.void:
    a, b, c, d = terms[0], terms[1], terms[2], terms[3]
    two, starts = _TWO, layout.starts
    ends = layout.blocks[2].cut if layout.cuts > 1 else cython.address(size)
    for line in range(layout.in_use[size]):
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
            i += two
            if i > last:
                break
