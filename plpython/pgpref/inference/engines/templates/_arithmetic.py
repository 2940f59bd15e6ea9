# mypy: allow-untyped-decorators, no-warn-return-any
"""The arithmetic of the template engine: carry out a schedule's array updates.

The cuts of a cell, c1 <= c2 <= ..., count the ordinary items above each. Cells are in colexicographic order,
so c1 runs through adjacent memory and a cell's index does not depend on how many items there are.
"""

from collections.abc import Sequence

import cython
from cython.cimports.libc.math import logl
from cython.cimports.pgpref._memory import Arena, Buffer
from cython.cimports.pgpref._paced import Paced
from cython.cimports.pgpref.inference.engines.templates._schedule import (
    Move,
    Node,
    Schedule,
    cell_count,
    real,
)
from cython.cimports.pgpref.models.laws._insertion import InsertionRows

from pgpref import limits

_UNREACHED = cython.declare(cython.Py_ssize_t, 1 << 60)
# Small runs share their two layers, since fresh pages would cost as much as the arithmetic.
_SPARE_BYTES = cython.declare(cython.Py_ssize_t, 2 << 20)
_spare_old = cython.declare(Buffer, Buffer(True))
_spare_new = cython.declare(Buffer, Buffer(True))

# A clause is a list of bounds (a, b, most) on rank[a] - rank[b]; mark -1 has rank 0.
Clause = Sequence[tuple[int, int, int]]


def run(
    schedule: Schedule, rows: InsertionRows, clauses: Sequence[Clause], reported: int, extended: bool
) -> dict[tuple[int, ...], tuple[float, float]]:
    """The probability and its logarithm, by the ranks of the first `reported` marks, that a clause holds.

    The clauses must be disjoint. `extended` trades speed for a range down to 1e-4900.
    """
    if rows.size != len(schedule.first_move) - 1:
        raise ValueError("the rows do not fit the schedule")
    size: cython.double = schedule.peak_cells * (32 if extended else 16)
    if size > 1 << 18:
        limits.require_memory(size, "exact inference")
    state: _Run = _Run(schedule, rows, clauses, reported)
    if not schedule.endings:
        return {}
    if extended:
        return _execute(state, cython.cast(cython.longdouble, 0))
    return _execute(state, cython.cast(cython.double, 0))


@cython.final
@cython.cclass
class _Run(Paced):  # type: ignore[misc]
    """The working state of one execution."""

    schedule: Schedule
    rows: InsertionRows
    clauses: Sequence[Clause]
    reported: cython.int
    # Row r, from 1, holds the offset of each value of an array's r-th cut. Row 0 is all zeros.
    offsets: cython.p_Py_ssize_t
    stride: cython.Py_ssize_t
    source_offsets: cython.p_Py_ssize_t[25]
    target_offsets: cython.p_Py_ssize_t[25]
    move: cython.pointer[Move]
    flat: cython.int
    last_slot: cython.int
    memory: Arena

    def __init__(
        self, schedule: Schedule, rows: InsertionRows, clauses: Sequence[Clause], reported: cython.int
    ) -> None:
        self.schedule, self.rows, self.clauses, self.reported = schedule, rows, clauses, reported
        self.memory, self.stride = Arena(), rows.size + 2
        room: cython.p_void = self.memory.zeros(8 * (schedule.dimensions + 2) * self.stride)
        self.offsets = cython.cast(cython.p_Py_ssize_t, room)
        rank: cython.int
        for rank in range(1, schedule.dimensions + 2):
            row: cython.p_Py_ssize_t = self.offsets + rank * self.stride
            for cut in range(1, self.stride):
                # Entries that no array reaches must not overflow.
                row[cut] = cut if rank == 1 else min(row[cut - 1] + row[cut - self.stride], _UNREACHED)

    @cython.cfunc
    @cython.exceptval(check=False)
    def prepare(self, move: cython.pointer[Move]) -> cython.void:
        """Find what each working cut adds to the two indices, and how many low cuts just copy across."""
        source_rank: cython.int = 0
        target_rank: cython.int = 0
        dissolved: cython.int = 0
        cut: cython.int
        self.move = move
        self.flat = 0
        for cut in range(1, move.cuts + 1):
            self.source_offsets[cut] = self.target_offsets[cut] = self.offsets
            if move.in_source >> cut & 1:
                source_rank += 1
                self.source_offsets[cut] += source_rank * self.stride
            shift: cython.int = dissolved + (move.grows >> cut & 1)
            if move.in_target >> cut & 1:
                target_rank += 1
                self.target_offsets[cut] += target_rank * self.stride + shift
            dissolved += move.dissolves >> cut & 1
            if source_rank == target_rank == cut and shift == 0 and cut < move.at:
                self.flat = cut


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _weights(
    run: _Run, sums: cython.pointer[real], level: cython.int, top: cython.int
) -> cython.pointer[real]:
    """The move's weight for each value of this cut, given the next one's; NULL if it does not depend on it.

    `sums` holds the row of slot probabilities, its running sums, and then for each last slot the sums from
    every first slot. Nothing is a difference, so small weights keep their relative accuracy.
    """
    move: cython.pointer[Move] = run.move
    if level == move.at:
        if move.is_pin:
            return sums + move.pins_above
        last: cython.Py_ssize_t = top + move.pins_above
        if last == run.last_slot:
            return sums + 2 * run.stride + move.pins_above
        return sums + 3 * run.stride + last * (last + 1) // 2 + move.pins_above
    return sums + run.stride if level == 1 and move.at == 0 else cython.NULL


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _add_run(
    run: _Run,
    sums: cython.pointer[real],
    source: cython.pointer[real],
    target: cython.pointer[real],
    top: cython.int,
    scale: real,
) -> cython.void:
    """The innermost loop, over the first working cut."""
    weights: cython.pointer[real] = _weights(run, sums, 1, top)
    target += run.target_offsets[1][0]
    if weights and run.move.in_source & run.move.in_target & 2:
        for i in range(top + 1):
            target[i] += source[i] * weights[i]
    elif run.move.in_source & run.move.in_target & 2:
        for i in range(top + 1):
            target[i] += source[i] * scale
    elif run.move.in_target & 2:
        for i in range(top + 1):
            target[i] += source[0] * (weights[i] if weights else scale)
    else:
        step: cython.int = run.move.in_source >> 1 & 1
        total: real = 0
        for i in range(top + 1):
            total += source[i * step] * (weights[i] if weights else scale)
        target[0] += total


@cython.cfunc
def _add_level(
    run: _Run,
    sums: cython.pointer[real],
    source: cython.pointer[real],
    target: cython.pointer[real],
    level: cython.int,
    top: cython.int,
    scale: real,
) -> cython.int:
    """Apply the move for every value, up to `top`, of this cut and those above it in the ranking."""
    weights: cython.pointer[real] = _weights(run, sums, level, top)
    source_offsets: cython.p_Py_ssize_t = run.source_offsets[level]
    target_offsets: cython.p_Py_ssize_t = run.target_offsets[level]
    cut: cython.int
    for cut in range(top + 1):
        weight: real = weights[cut] if weights else scale
        if weight == 0:
            continue
        inner_source: cython.pointer[real] = source + source_offsets[cut]
        inner_target: cython.pointer[real] = target + target_offsets[cut]
        if level - 1 == run.flat:
            length: cython.Py_ssize_t = run.offsets[run.flat * run.stride + cut + 1]
            for i in range(length):
                inner_target[i] += inner_source[i] * weight
            run.spend(length)
        elif level == 2:
            _add_run(run, sums, inner_source, inner_target, cut, weight)
        else:
            _add_level(run, sums, inner_source, inner_target, level - 1, cut, weight)
    return run.spend(top * top)


@cython.cfunc
def _fill_sums(
    run: _Run, sums: cython.pointer[real], row: cython.p_longdouble, item: cython.int, inner: cython.bint
) -> cython.int:
    run.rows.fill(item, row)
    run.last_slot = item
    head: real = 0
    tail: real = 0
    for slot in range(item + 1):
        sums[slot] = row[slot]
        head += sums[slot]
        sums[run.stride + slot] = head
    for slot in range(item, -1, -1):
        tail += sums[slot]
        sums[2 * run.stride + slot] = tail
    ranges: cython.pointer[real] = sums + 3 * run.stride
    for last in range(item if inner else 0):
        weight: real = sums[last]
        for slot in range(last):
            ranges[slot] = ranges[slot - last] + weight
        ranges[last] = weight
        ranges += last + 1
        run.spend(last)
    return run.spend(20 * item)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _reals(data: cython.p_void, like: real) -> cython.pointer[real]:
    if real is cython.double:
        return cython.cast(cython.p_double, data)
    else:  # noqa: RET505 (Cython type-checks only the branch that applies)
        return cython.cast(cython.p_longdouble, data)


@cython.cfunc
def _execute(run: _Run, zero: real) -> dict:  # type: ignore[type-arg]
    schedule: Schedule = run.schedule
    size: cython.Py_ssize_t = run.rows.size
    layer_bytes: cython.Py_ssize_t = cython.cast(cython.Py_ssize_t, schedule.peak_cells) * cython.sizeof(zero)
    old: Buffer = _spare_old if layer_bytes <= _SPARE_BYTES else Buffer()
    new: Buffer = _spare_new if layer_bytes <= _SPARE_BYTES else Buffer()
    old.reserve(layer_bytes)
    new.reserve(layer_bytes)
    row: cython.p_longdouble = cython.cast(cython.p_longdouble, run.memory.zeros(16 * size))
    table: cython.Py_ssize_t = 3 * run.stride + (size * size // 2 if schedule.dimensions > 1 else 0)
    sums: cython.pointer[real] = _reals(run.memory.zeros(table * cython.sizeof(zero)), zero)
    nodes: cython.pointer[Node] = schedule.nodes
    item: cython.int
    for i in range(cython.cast(cython.int, schedule.first_node[1])):
        if nodes[i].is_useful:
            _reals(old.data, zero)[nodes[i].offset] = 1

    for item in range(size):
        cells: cython.Py_ssize_t = 0
        for i in range(
            cython.cast(cython.int, schedule.first_node[item + 1]),
            cython.cast(cython.int, schedule.first_node[item + 2]),
        ):
            if nodes[i].is_useful:
                cells = nodes[i].offset + cython.cast(
                    cython.Py_ssize_t, cell_count(nodes[i].dimensions, nodes[i].span)
                )
        new.zeros(cells * cython.sizeof(zero))
        filled: cython.int = 0
        for i in range(
            cython.cast(cython.int, schedule.first_move[item]),
            cython.cast(cython.int, schedule.first_move[item + 1]),
        ):
            move: cython.pointer[Move] = schedule.moves + i
            if not nodes[move.target].is_useful:
                continue
            source: cython.pointer[real] = _reals(old.data, zero) + nodes[move.source].offset
            target: cython.pointer[real] = _reals(new.data, zero) + nodes[move.target].offset
            if move.cuts == 0:
                target[0] += source[0]
                continue
            needed: cython.int = 2 if not move.is_pin and 0 < move.at < move.cuts else 1
            if filled < needed:
                _fill_sums(run, sums, row, item, needed == 2)
                filled = needed
            run.prepare(move)
            if move.cuts == 1:
                _add_run(run, sums, source, target, nodes[move.source].span, zero + 1)
            else:
                _add_level(run, sums, source, target, move.cuts, nodes[move.source].span, zero + 1)
        old, new = new, old
    return _collect(run, _reals(old.data, zero))


@cython.cfunc
def _collect(run: _Run, cells: cython.pointer[real]) -> dict:  # type: ignore[type-arg]
    schedule: Schedule = run.schedule
    flat = [
        number for clause in run.clauses for number in (len(clause), *[n for bound in clause for n in bound])
    ]
    bounds: cython.p_int = run.memory.copy(flat)
    length: cython.int = len(flat)
    cuts = cython.declare(cython.int[25])
    cut_of = cython.declare(cython.int[32])
    ranks = cython.declare(cython.int[33])
    places: dict[tuple[int, ...], int] = {}
    total_memory: Buffer = Buffer()
    totals: cython.p_longdouble = cython.NULL
    place: cython.Py_ssize_t = -1

    for number, ending in enumerate(schedule.endings):
        node: cython.pointer[Node] = schedule.nodes + cython.cast(
            cython.int, schedule.node_count - len(schedule.endings) + number
        )
        marks: cython.int = 0
        for i in range(node.dimensions):
            cuts[i] = 0
            for mark in range(ending[i].bit_length()):
                if ending[i] >> mark & 1:
                    cut_of[mark] = i
                    marks += 1
        cuts[node.dimensions] = node.span
        ranks[0] = 0
        for cell in range(
            node.offset, node.offset + cython.cast(cython.Py_ssize_t, cell_count(node.dimensions, node.span))
        ):
            for i in range(marks):
                ranks[i + 1] = cuts[cut_of[i]] + cut_of[i] + 1
            if cells[cell] > 0 and satisfies(ranks + 1, bounds, length):
                if run.reported or place < 0:
                    known: cython.Py_ssize_t = len(places)
                    place = places.setdefault(tuple([ranks[i + 1] for i in range(run.reported)]), known)
                    if place == known:
                        # Each entry will also be a Python tuple in a dictionary.
                        totals = cython.cast(cython.p_longdouble, total_memory.reserve(400 * (known + 1)))
                        totals[place] = 0
                    run.spend(200)
                totals[place] += cells[cell]
            run.spend(10 + length)
            for i in range(node.dimensions):
                if cuts[i] < cuts[i + 1]:
                    cuts[i] += 1
                    break
                cuts[i] = 0
    return {key: (totals[at], logl(totals[at])) for key, at in places.items()}


def satisfies(ranks: cython.p_int, bounds: cython.p_int, length: cython.int) -> cython.bint:
    """Whether some clause holds. In `bounds`, each is its number of bounds and then those."""
    clause: cython.p_int = bounds
    i: cython.int
    while clause < bounds + length:
        for i in range(1, 3 * clause[0], 3):
            if ranks[clause[i]] - ranks[clause[i + 1]] > clause[i + 2]:
                break
        else:
            return True
        clause += 1 + 3 * clause[0]
    return False
