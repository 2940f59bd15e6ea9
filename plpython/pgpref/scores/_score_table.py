# mypy: allow-untyped-decorators, no-warn-return-any
"""The pieces of every row of a ranking, and the ledger of the memory and work spent on it."""

import cython
from cython.cimports.libc.stdlib import free, qsort, realloc
from cython.cimports.libc.string import memcmp, memcpy, memset
from cython.cimports.pgpref._paced import Paced
from cython.cimports.pgpref.scores._pieces import cut_tails, mirror
from cython.cimports.pgpref.scores._types import Doubles, Piece, PieceRef, Ranked

from pgpref import limits
from pgpref.errors import PrefError

MAX_TABLE_PIECES = 200_000_000
# What the interpreter holds for a row: its id, its stored score and its results.
BYTES_PER_ROW = 300
LONG_TABLE = 20_000


def in_row(error: PrefError, row: int) -> PrefError:
    """Note which row an error is about, for whoever knows its id."""
    vars(error)["row"] = row
    return error


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _by_front(first: cython.p_const_void, second: cython.p_const_void) -> cython.int:
    a, b = cython.cast(PieceRef, first), cython.cast(PieceRef, second)
    return (a.front > b.front) - (a.front < b.front) or (a.back > b.back) - (a.back < b.back)


@cython.cclass
class ScoreTable(Paced):  # type: ignore[misc]
    """Filled by `score_format`. Once arranged, the better of two scores is the lower."""

    def __init__(self, rows: cython.int, shape_room: cython.Py_ssize_t) -> None:
        self.rows = self.count = self.shapes_used = 0
        self.original_rows: list[int] | None = None
        self.approved = 1 << 18  # less is not worth a look at the setting
        self.held = BYTES_PER_ROW * rows
        self.capacity = rows + 1
        self.starts = cython.cast(cython.p_int, self.resize(cython.NULL, 0, 4 * (rows + 1)))
        self.presence = cython.cast(Doubles, self.resize(cython.NULL, 0, 8 * (rows + 1)))
        self.pieces = cython.cast(PieceRef, self.resize(cython.NULL, 0, self.capacity * cython.sizeof(Piece)))
        self.shapes = cython.cast(Doubles, self.resize(cython.NULL, 0, 8 * (shape_room + 1)))
        self.starts[0] = 0

    def __dealloc__(self) -> None:
        free(self.starts)
        free(self.presence)
        free(self.pieces)
        free(self.shapes)

    def resize(
        self, block: cython.p_void, old_size: cython.Py_ssize_t, size: cython.Py_ssize_t
    ) -> cython.p_void:
        """realloc, within pref.max_memory. On an error the old block still belongs to the caller."""
        self.held += size - old_size
        if self.held > self.approved:
            limits.require_memory(self.held, "this ranking")
            self.approved = 1.05 * self.held
        block = realloc(block, size)
        if block == cython.NULL:
            raise MemoryError
        return block

    def add_piece(self) -> PieceRef:
        """Room for one more piece. This can move the others."""
        if self.count == self.capacity:
            limits.require_at_most(self.count, MAX_TABLE_PIECES, "pieces of scores")
            size: cython.Py_ssize_t = cython.sizeof(Piece)
            capacity = self.capacity + self.capacity // 2 + 16
            self.pieces = cython.cast(
                PieceRef, self.resize(self.pieces, size * self.capacity, size * capacity)
            )
            self.capacity = capacity
        self.spend(50)
        self.count += 1
        # Equal scores must have equal bytes, for merge_twins.
        return cython.cast(PieceRef, memset(self.pieces + self.count - 1, 0, cython.sizeof(Piece)))

    def add_shape(self, size: cython.int) -> Doubles:
        self.shapes_used += size
        return self.shapes + self.shapes_used - size

    def normalise(self, first: cython.int) -> float:
        """Scale the weights from piece `first` on to sum to 1, drop those of 0, and return the old sum."""
        total, kept = 0.0, first
        for i in range(first, self.count):
            total += self.pieces[i].weight
        for i in range(first, self.count):
            self.pieces[i].weight /= total
            if self.pieces[i].weight > 1e-300:
                if kept != i:
                    self.pieces[kept] = self.pieces[i]
                kept += 1
        self.count = kept
        return total

    def end_row(self, presence: float) -> cython.void:
        self.presence[self.rows] = presence
        self.rows += 1
        self.starts[self.rows] = self.count

    def arrange(self, reverse: cython.bint, negligible: float) -> cython.void:
        """Turn the axis if need be, cut the tails and put each row's pieces in order."""
        for row in range(self.rows):
            pieces, count = self.pieces + self.starts[row], self.starts[row + 1] - self.starts[row]
            in_order: cython.bint = True
            for i in range(count // 2 if reverse else 0):
                spare = pieces[i]
                pieces[i] = pieces[count - 1 - i]
                pieces[count - 1 - i] = spare
            for i in range(count):
                if reverse:
                    mirror(pieces + i)
                try:
                    cut_tails(pieces + i, negligible)
                except PrefError as error:
                    raise in_row(error, row) from None
                in_order = in_order and (i == 0 or _by_front(pieces + i - 1, pieces + i) <= 0)
                self.spend(500)
            if not in_order:
                qsort(pieces, count, cython.sizeof(Piece), _by_front)
            before = after = 0.0
            for i in range(count):
                pieces[i].before, pieces[count - 1 - i].after = before, after
                before += pieces[i].weight
                after += pieces[count - 1 - i].weight

    def merge_twins(self, copies: cython.p_int) -> object:
        """Count each row among the copies of the first with its score. Return that twin for the others."""
        firsts: dict[int, int] = {}
        twins: dict[int, int] = {}
        limits.require_memory(self.held + 150.0 * self.rows, "this ranking")
        for row in range(self.rows):
            count = self.starts[row + 1] - self.starts[row]
            start = cython.cast(cython.p_char, self.pieces + self.starts[row])
            size: cython.Py_ssize_t = count * cython.sizeof(Piece)
            first: cython.int = firsts.setdefault(hash((start[:size], self.presence[row])), row)
            if (
                first != row
                and self.presence[first] == self.presence[row]
                and self.starts[first + 1] - self.starts[first] == count
                and memcmp(self.pieces + self.starts[first], start, size) == 0
            ):
                copies[first] += 1
                copies[row], twins[row] = 0, first
            self.spend(200 + size)
        return twins

    def localise(self) -> None:
        """Renumber the rows along the axis, so that a sweep of a long table reads memory in order."""
        if self.count < LONG_TABLE or self.original_rows is not None:
            return
        order = self.order([0.0] * self.rows, 1)
        limits.require_memory(self.held + self.count * cython.sizeof(Piece), "this ranking")
        moved = ScoreTable(self.rows, 0)
        for row in order:
            old: cython.int = row
            for i in range(self.starts[old], self.starts[old + 1]):
                moved.add_piece()[0] = self.pieces[i]
            moved.end_row(self.presence[old])
        self.pieces, moved.pieces = moved.pieces, self.pieces
        self.starts, moved.starts = moved.starts, self.starts
        self.presence, moved.presence = moved.presence, self.presence
        self.capacity, self.original_rows = moved.capacity, order

    def original_row(self, row: cython.int) -> int:
        if not 0 <= row < self.rows:
            raise IndexError("no such row")
        return row if self.original_rows is None else self.original_rows[row]

    def presences(self) -> list[float]:
        return [self.presence[row] for row in range(self.rows)]

    def unconditional(self, values: list[float], are_chances: cython.bint) -> list[float]:
        """Multiply values by the chance that each row exists."""
        results = []
        for row in range(min(self.rows, len(values))):
            value: float = values[row]
            if are_chances:
                # Rounding errors must not decide the order of rows that are sure, or hopeless.
                value = 1 if value > 1 - 1e-13 else value if value > 1e-15 else 0
            results.append(self.presence[row] * value if value else 0.0)
            self.spend(30)
        return results

    def order(self, keys: list[float], sign: float) -> list[int]:
        """The rows by increasing sign * key and, where those are equal, by their typical score."""
        if len(keys) != self.rows:
            raise ValueError("there must be a key for each row")
        size: cython.Py_ssize_t = 2 * (self.rows + 1) * cython.sizeof(Ranked)
        ranked = cython.cast(cython.pointer[Ranked], self.resize(cython.NULL, 0, size))
        try:
            for row in range(self.rows):
                key: float = keys[row]
                ranked[row] = Ranked(sign * key, 0, row)
                for i in range(self.starts[row], self.starts[row + 1]):
                    ranked[row].second_key += self.pieces[i].weight * self.pieces[i].centre
                self.spend(50)
            sort_ranked(self, ranked, ranked + self.rows, self.rows)
            return [ranked[place].row for place in range(self.rows)]
        finally:
            free(ranked)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _precedes(a: cython.pointer[Ranked], b: cython.pointer[Ranked]) -> cython.bint:
    return a.second_key < b.second_key if a.key == b.key else a.key < b.key


def sort_ranked(
    table: ScoreTable, rows: cython.pointer[Ranked], spare: cython.pointer[Ranked], count: cython.int
) -> cython.void:
    """Unlike qsort, this is stable and can be cancelled."""
    if count <= 16:
        for done in range(1, count):
            spare[0], out = rows[done], rows + done
            while out > rows and _precedes(spare, out - 1):
                out[0] = (out - 1)[0]
                out -= 1
            out[0] = spare[0]
        return
    half = count // 2
    sort_ranked(table, rows, spare, half)
    sort_ranked(table, rows + half, spare, count - half)
    memcpy(spare, rows, half * cython.sizeof(Ranked))
    left, right, out = spare, rows + half, rows
    while out < right:
        from_right: cython.int = right < rows + count and _precedes(right, left)
        out[0] = (right if from_right else left)[0]
        right += from_right
        left += 1 - from_right
        out += 1
    table.spend(10 * count)
