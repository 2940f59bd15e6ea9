# mypy: allow-untyped-decorators, no-warn-return-any
"""Draw every score of a table, and sort the rows.

A draw is a Point, not one float: rounding it would invent ties wherever a score is narrow beside its
size, and with any atom at a pole.
"""

from collections.abc import Callable
from typing import Any

import cython
from cython.cimports.libc.math import exp, expm1, fabs, log, log1p, sqrt
from cython.cimports.libc.stdlib import free
from cython.cimports.pgpref.scores._pieces import exact_sum, invert, near_pole
from cython.cimports.pgpref.scores._score_table import ScoreTable, sort_ranked
from cython.cimports.pgpref.scores._types import Family, PieceRef, Point, Ranked


@cython.final
@cython.cclass
class _Variates:
    """Hands out one at a time what numpy draws in bulk."""

    refill: object
    values: cython.double[::1]
    left: cython.int

    def __init__(self, refill: Callable[[int], Any]) -> None:
        self.refill, self.left = refill, 0

    @cython.cfunc
    def take(self) -> float:
        if self.left == 0:
            self.values, self.left = self.refill(2048), 2048  # type: ignore[operator]
        self.left -= 1
        return self.values[self.left]


@cython.final
@cython.cclass
class ScoreDraws:
    """Orders of the rows of an arranged table, as if all exist. `random` is a numpy Generator."""

    table: ScoreTable
    uniform: _Variates
    normal: _Variates
    exponential: _Variates
    ranked: cython.pointer[Ranked]
    has_atoms: cython.bint

    def __init__(self, table: ScoreTable, random: Any) -> None:
        self.table, self.uniform = table, _Variates(random.random)
        self.normal = _Variates(random.standard_normal)
        self.exponential = _Variates(random.standard_exponential)
        for i in range(table.count):
            self.has_atoms = self.has_atoms or table.pieces[i].family == Family.ATOM
        size: cython.Py_ssize_t = 2 * (table.rows + 1) * cython.sizeof(Ranked)
        self.ranked = cython.cast(cython.pointer[Ranked], table.resize(cython.NULL, 0, size))

    def __dealloc__(self) -> None:
        free(self.ranked)

    def fill(self, orders: cython.int[:, ::1]) -> None:
        """Make each line an order of the rows, best first. Ties fall at random."""
        table, ranked, rows = self.table, self.ranked, self.table.rows
        if orders.shape[1] != rows:
            raise ValueError("the buffer does not fit the table")
        for line in range(orders.shape[0]):
            for row in range(rows):
                score = self.draw(self.choose_piece(row))
                score = exact_sum(score.anchor, score.offset)
                # The sort is stable, so shuffling the rows as they come breaks ties at random.
                place = row
                if self.has_atoms:
                    place = cython.cast(cython.int, self.uniform.take() * (row + 1))
                    ranked[row] = ranked[place]
                ranked[place] = Ranked(score.anchor, score.offset, row)
                table.spend(100)
            sort_ranked(table, ranked, ranked + rows, rows)
            for place in range(rows):
                orders[line, place] = ranked[place].row

    @cython.cfunc
    def choose_piece(self, row: cython.int) -> PieceRef:
        piece, count = self.table.pieces + self.table.starts[row], self.table.starts[row + 1]
        count -= self.table.starts[row]
        level = self.uniform.take() if count > 1 else 0
        while count > 1:
            half = count // 2
            piece += half if piece[half].before <= level else 0
            count -= half
        return piece

    @cython.cfunc
    def draw(self, piece: PieceRef) -> Point:
        if piece.family <= Family.FLAT:
            width = piece.high - piece.low
            return Point(piece.low, width * self.uniform.take() if width else 0)
        if piece.family == Family.POLYNOMIAL or piece.family >= Family.TO_BOX or piece.log_mass < -2:
            self.table.spend(5000)
            return invert(piece, self.uniform.take())
        while True:
            x = self.draw_family(piece)
            if (x.anchor - piece.low) + x.offset >= 0 and (piece.high - x.anchor) - x.offset >= 0:
                return x
            self.table.spend(100)

    @cython.cfunc
    def draw_family(self, piece: PieceRef) -> Point:
        """A draw that ignores any truncation."""
        family, origin, scale = piece.family, piece.origin, piece.scale
        if family == Family.NORMAL:
            return Point(origin, scale * self.normal.take())
        if family == Family.GUMBEL:
            return Point(origin, scale * log(self.exponential.take() + 1e-300))
        if family == Family.LOGNORMAL:
            power = piece.b + piece.a * self.normal.take()
            if fabs(power) < 0.5:
                return Point(piece.pivot, scale * expm1(power))
            return near_pole(origin, scale, power)
        if family == Family.GAMMA:
            return near_pole(origin, scale, self.log_gamma(piece.a))
        if family == Family.STUDENT:
            widening = sqrt(piece.a / 2) * exp(-self.log_gamma(piece.a / 2) / 2)
            return Point(origin, max(min(scale * widening * self.normal.take(), 1e306), -1e306))
        log_odds = self.log_gamma(piece.a) - self.log_gamma(piece.b)
        log_gap = -fabs(log_odds) - log1p(exp(-fabs(log_odds)))
        return near_pole(origin, scale, log_gap) if log_odds < 0 else near_pole(piece.pivot, -scale, log_gap)

    @cython.cfunc
    def log_gamma(self, shape: float) -> float:
        """The log of a gamma variate, by Marsaglia and Tsang's method. The variate itself may underflow."""
        if shape < 1:
            return self.log_gamma(shape + 1) - self.exponential.take() / shape
        mode = shape - 1 / 3.0
        while True:
            z = self.normal.take()
            step = z / sqrt(9 * mode)
            if step > -1:
                log_cube = 3 * log1p(step)
                if z * z / 2 + mode * (log_cube - step * (3 + step * (3 + step))) > -self.exponential.take():
                    return log(mode) + log_cube
