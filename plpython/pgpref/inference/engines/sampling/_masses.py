# mypy: allow-untyped-decorators, no-warn-return-any
"""The chance that some scores all lie in an interval, which keeps its digits in either tail."""

from cython.cimports.libc.math import INFINITY, log
from cython.cimports.pgpref.scores._pieces import split_at
from cython.cimports.pgpref.scores._score_table import ScoreTable
from cython.cimports.pgpref.scores._types import Point, Sides


def log_within(table: ScoreTable, low: float, high: float) -> float:
    """Of every row, for the interval without `low`."""
    total = 0.0
    for row in range(table.rows):
        mass = 0.0
        for i in range(table.starts[row], table.starts[row + 1]):
            piece = table.pieces + i
            if low < piece.high and high >= piece.low:
                start = Sides(0, 1) if low < piece.low or low == -INFINITY else split_at(piece, Point(low, 0))
                end = Sides(1, 0) if high >= piece.high else split_at(piece, Point(high, 0))
                mass += piece.weight * (
                    end.lower - start.lower if end.lower < 0.5 else start.upper - end.upper
                )
            table.spend(400)
        total += log(mass) if mass > 0 else -INFINITY
    return total
