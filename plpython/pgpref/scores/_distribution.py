# mypy: allow-untyped-decorators, no-warn-return-any
"""Questions about one score."""

import cython
from cython.cimports.libc.math import INFINITY, fabs
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref.scores._pieces import density_at, piece_mean, split_at
from cython.cimports.pgpref.scores._score_table import ScoreTable
from cython.cimports.pgpref.scores._types import Family, Point, Sides

from pgpref.scores._score_format import read_scores

ATOM, POLYNOMIAL = Family.ATOM, Family.POLYNOMIAL


@cython.cfunc
def _ordinal(x: float) -> cython.longlong:
    """Number the floats in order, so that bisection ends in 64 steps whatever the scale."""
    bits: cython.longlong = 0
    size = fabs(x)
    memcpy(cython.address(bits), cython.address(size), 8)
    return -bits if x < 0 else bits


@cython.cfunc
def _from_ordinal(ordinal: cython.longlong) -> float:
    bits: cython.longlong = -ordinal if ordinal < 0 else ordinal
    size = 0.0
    memcpy(cython.address(size), cython.address(bits), 8)
    return -size if ordinal < 0 else size


@cython.cclass
class Distribution:
    """The distribution of a stored score, given that its row exists."""

    table: ScoreTable

    def __init__(self, data: bytes) -> None:
        self.table = read_scores([data], False, 0)

    @cython.cfunc
    def sides(self, x: float) -> Sides:
        total = Sides(0, 0)
        for i in range(self.table.count):
            piece = self.table.pieces + i
            sides = Sides(1, 0) if x >= piece.high else split_at(piece, Point(x, 0))
            total.lower += piece.weight * sides.lower
            total.upper += piece.weight * sides.upper
            self.table.spend(200)
        return total

    def presence(self) -> float:
        return self.table.presence[0]

    def cdf(self, x: float) -> float:
        if x == -INFINITY:
            return 0.0
        sides = self.sides(x)
        return sides.lower if sides.lower <= 0.5 else 1 - sides.upper

    def density(self, x: float, from_above: cython.bint) -> float:
        """The limit of the density at x from one side. Atoms have none."""
        density = 0.0
        for i in range(self.table.count):
            piece = self.table.pieces + i
            if piece.low <= x < piece.high if from_above else piece.low < x <= piece.high:
                density += piece.weight * density_at(piece, x)
            self.table.spend(50)
        return density

    @cython.cfunc
    def reaches(self, x: float, p: float, slack: float) -> cython.bint:
        sides = self.sides(x)
        return sides.lower >= p * (1 - slack) if p <= 0.5 else sides.upper <= (1 - p) + slack * p

    def quantile(self, p: float) -> float:
        """The least x whose cdf is at least p."""
        pieces, least, most = self.table.pieces, INFINITY, -INFINITY
        for i in range(self.table.count):
            least, most = min(least, pieces[i].low), max(most, pieces[i].high)
        if p <= 0 or p >= 1:
            return least if p <= 0 else most
        if p == 0.5 and self.table.count == 1 and fabs(self.sides(pieces.centre).lower - p) < 2e-16:
            return pieces.centre
        short, enough = _ordinal(least) - 1, _ordinal(most)
        while short + 1 < enough:
            middle = (short >> 1) + (enough >> 1) + (short & enough & 1)
            if self.reaches(_from_ordinal(middle), p, 0):
                enough = middle
            else:
                short = middle
        x, previous_end = _from_ordinal(enough), -INFINITY
        # Several floats can share one cdf. Prefer 1 to 0.9999999999999998.
        rounded: float = float(f"{x:.15g}")
        if self.sides(rounded).lower == self.sides(x).lower and self.reaches(rounded, p, 0):
            x = rounded
        for i in range(self.table.count):
            if previous_end < pieces[i].high < x:
                previous_end = pieces[i].high
        # Weights such as 0.7 and 0.1 reach 0.8 only up to rounding, which must not carry x across a gap.
        return previous_end if previous_end > -INFINITY and self.reaches(previous_end, p, 1e-14) else x

    def mean(self) -> float:
        total = 0.0
        for i in range(self.table.count):
            total += self.table.pieces[i].weight * piece_mean(self.table.pieces + i)
            self.table.spend(500)
        return total

    def pieces(self) -> list[tuple[int, float, float, float]]:
        """The family, weight and support of each piece."""
        pieces = self.table.pieces
        return [
            (pieces[i].family, pieces[i].weight, pieces[i].low, pieces[i].high)
            for i in range(self.table.count)
        ]
