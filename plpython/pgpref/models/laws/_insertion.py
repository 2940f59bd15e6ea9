# mypy: allow-untyped-decorators, no-warn-return-any
"""The insertion probabilities of a repeated insertion model, and its marginals."""

from array import array
from collections.abc import Sequence

import cython
from cython.cimports.libc.math import ldexpl
from cython.cimports.libc.string import memset
from cython.cimports.pgpref._memory import Arena

from pgpref import limits

# Arithmetic on subnormal long doubles is a hundred times slower.
_NEGLIGIBLE = cython.declare(cython.longdouble, ldexpl(1, -16300))


@cython.final
@cython.cclass
class InsertionRows:
    """Item i may take the slots of its window, (start, width), or else any of its i + 1 slots.

    Its weights are either phi, the ratio of each slot's weight to the next one's, or a weight per slot.
    """

    def __init__(
        self, weights: Sequence[float | Sequence[float]], windows: Sequence[tuple[int, int]] | None
    ) -> None:
        self.size = len(weights)
        self.weights = weights
        self.windows = windows

    def fill(self, item: cython.Py_ssize_t, row: cython.p_longdouble) -> cython.int:
        start: cython.Py_ssize_t = 0
        width: cython.Py_ssize_t = item + 1
        if self.windows is not None:
            start, width = self.windows[item]
        if start < 0 or width < 1 or start + width > item + 1:
            raise ValueError("a window lies outside its row")
        memset(row, 0, (item + 1) * cython.sizeof(cython.longdouble))
        row += start
        total: cython.longdouble = 0
        own = self.weights[item]
        if isinstance(own, float):
            # Normalised powers: the closed form of their sum cancels near phi = 1.
            phi: cython.double = own
            power: cython.longdouble = 1
            for slot in range(width - 1, -1, -1):
                row[slot] = power
                total += power
                power *= phi
                if power < _NEGLIGIBLE:
                    break
        else:
            for slot in range(width):
                row[slot] = cython.cast(cython.double, own[slot])
                total += row[slot]
        total = 1 / total
        for slot in range(width):
            row[slot] *= total
        return 0


def marginals(rows: InsertionRows, limit: cython.Py_ssize_t, want_pairs: cython.bint) -> list[list[float]]:
    """`[item][rank - 1]` or, with `want_pairs`, `[better][worse]`, by following each item down.

    No item ever moves up, so the first `limit` ranks need no others. Pairs need them all.
    """
    size: cython.Py_ssize_t = rows.size
    limit = size if want_pairs else min(max(limit, 1), size)
    memory: Arena = Arena()
    row: cython.p_longdouble = cython.cast(cython.p_longdouble, memory.zeros(16 * size))
    above, below, before = memory.doubles(size), memory.doubles(size), memory.doubles(size)
    places, pairs = memory.doubles(size * limit), memory.doubles(size * limit * want_pairs)
    for new in range(size):
        if new > 100:
            limits.checkpoint()
        rows.fill(new, row)
        # The chances that the new item goes above, and below, the item at place p.
        total: cython.longdouble = 0
        for p in range(new):
            total += row[p]
            above[p] = total
        total = 0
        for p in range(new, 0, -1):
            total += row[p]
            below[p - 1] = total
        for old in range(new):
            place: cython.p_double = places + old * limit
            if want_pairs:
                overtaken: cython.double = 0
                kept: cython.double = 0
                for p in range(new):
                    overtaken += place[p] * above[p]
                    kept += place[p] * below[p]
                pairs[new * size + old] = overtaken
                pairs[old * size + new] = kept
            for p in range(min(new, limit)):
                before[p] = place[p] * above[p]
                place[p] *= below[p]
            for p in range(min(new, limit - 1)):
                place[p + 1] += before[p]
        for p in range(min(new + 1, limit)):
            places[new * limit + p] = row[p]
    table: cython.p_double = pairs if want_pairs else places
    result = []
    for old in range(size):
        limits.checkpoint()
        result.append([table[old * limit + p] for p in range(limit)])
    return result


def step_back(item: cython.Py_ssize_t, chances: cython.p_double, worth: cython.p_double) -> cython.void:
    """Undo one insertion. `worth` holds what an item at each place will get in the end.

    Going back through all of them turns the points of each rank into the expected points of each item.
    """
    own: cython.double = chances[item] * worth[item]
    overtaken: cython.double = 0
    for place in range(item):
        own += chances[place] * worth[place]
        overtaken += chances[place]
        worth[place] += overtaken * (worth[place + 1] - worth[place])
    worth[item] = own


def expected_points(rows: InsertionRows, points: Sequence[float]) -> list[float]:
    if not 0 < len(points) == rows.size:
        raise ValueError("each rank needs its points")
    scores, scratch = array("d", points), Arena()
    worth: cython.double[::1] = scores
    row, chances = cython.cast(cython.p_longdouble, scratch.zeros(16 * rows.size)), scratch.doubles(rows.size)
    for item in range(rows.size - 1, -1, -1):
        if item > 100:
            limits.checkpoint()
        rows.fill(item, row)
        for place in range(item + 1):
            chances[place] = row[place]
        step_back(item, chances, cython.address(worth[0]))
    return scores.tolist()


def fill_upsets(
    out: cython.p_double, size: cython.Py_ssize_t, phi: cython.double, is_scaled: cython.bint
) -> cython.void:
    """Under Mallows, the chance that an item overtakes the one `gap` places before it, for each gap.

    A scaled chance is divided by phi ^ gap, and so never underflows.
    """
    power: cython.double = 1
    mass: cython.double = 1
    masses: cython.double = 0
    out[0] = 0
    for gap in range(1, size):
        power = power * phi if power > 1e-307 else 0
        masses += mass
        out[gap] = (1 if is_scaled else power) * masses / (mass * (mass + power))
        mass += power


def upsets(size: cython.Py_ssize_t, phi: float, is_scaled: bool = False) -> Sequence[float]:
    chances = array("d", bytes(8 * max(size, 1)))
    view: cython.double[::1] = chances
    fill_upsets(cython.address(view[0]), size, phi, is_scaled)
    return chances
