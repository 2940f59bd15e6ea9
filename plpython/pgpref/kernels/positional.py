"""The points that items expect from a positional rule, and their sums over sessions."""

from array import array
from collections.abc import Sequence

import cython
from cython.cimports.pgpref.kernels.containers import Buffer
from cython.cimports.pgpref.kernels.insertion import Rows

from pgpref import limits

MAX_SCORED_ITEMS = 1_000_000


def expected_points(rows: Rows, points: Sequence[float]) -> list[float]:
    """Work back through the insertions, keeping what an item at each place will get in the end."""
    if len(points) != rows.size:
        raise ValueError("each rank needs its points")
    memory: Buffer = Buffer()
    row: cython.p_longdouble = cython.cast(cython.p_longdouble, memory.reserve(16 * rows.size))
    worth: cython.double[::1] = array("d", points)
    expected = [0.0] * rows.size
    item: cython.Py_ssize_t
    place: cython.Py_ssize_t
    for item in range(rows.size - 1, -1, -1):
        if item > 100:
            limits.checkpoint()
        rows.fill(item, row)
        own: cython.double = row[item] * worth[item]
        overtaken: cython.double = 0
        for place in range(item):
            chance: cython.double = row[place]
            own += chance * worth[place]
            overtaken += chance
            worth[place] += overtaken * (worth[place + 1] - worth[place])
        expected[item] = own
    return expected


@cython.final
@cython.cclass
class Sums:
    numbers: dict[str, int]
    sums: Buffer
    scratch: Buffer

    def __init__(self) -> None:
        self.numbers, self.sums, self.scratch = {}, Buffer(), Buffer()

    @cython.cfunc
    def _add(self, item: str, score: cython.double) -> cython.int:
        known = self.numbers.get(item)
        number: cython.Py_ssize_t = len(self.numbers) if known is None else known
        if known is None:
            limits.require_at_most(number + 1, MAX_SCORED_ITEMS, "items to score")
            cython.cast(cython.p_double, self.sums.reserve(8 * number + 8))[number] = 0
            self.numbers[item] = number
        cython.cast(cython.p_double, self.sums.data)[number] += score
        return 0

    def add(self, items: Sequence[str], scores: Sequence[float], voters: cython.double) -> None:
        score: cython.double
        for item, score in zip(items, scores, strict=True):
            self._add(item, voters * score)

    def add_borda(self, items: list[str], phi: cython.double, voters: cython.double) -> None:
        """Under Mallows, a Borda score is a sum over pairs, whose chances depend only on their gaps."""
        size: cython.Py_ssize_t = len(items)
        upsets: cython.p_double = cython.cast(cython.p_double, self.scratch.reserve(8 * size + 8))
        gap: cython.Py_ssize_t
        power: cython.double = 1
        mass: cython.double = 1
        masses: cython.double = 0
        upsets[0] = 0  # how many of the next n items are expected to overtake an item
        for gap in range(1, size):
            power = power * phi if power > 1e-290 else 0
            masses += mass
            upsets[gap] = upsets[gap - 1] + power * masses / (mass * (mass + power))
            mass += power
        for gap in range(size):
            after: cython.Py_ssize_t = size - 1 - gap
            self._add(items[gap], voters * (after - upsets[after] + upsets[gap]))

    def scores(self) -> list[tuple[str, float]]:
        sums: cython.p_double = cython.cast(cython.p_double, self.sums.data)
        return [(item, sums[cython.cast(cython.Py_ssize_t, number)]) for item, number in self.numbers.items()]
