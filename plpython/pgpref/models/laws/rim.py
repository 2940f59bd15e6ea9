"""Repeated insertion models that are given as a matrix."""

import math
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.models.checks import checked_items, checked_numbers
from pgpref.models.laws.insertion import Insertion
from pgpref.models.protocol import Items, Model

# Probabilities typed to six decimals still pass; they are rescaled to sum to 1 where they are used.
SUM_TOLERANCE = 1e-6


class Rim(Model):
    """Row i holds the probabilities of the i + 1 slots that item i can take, best first."""

    def __init__(self, items: Items, rows: tuple[tuple[float, ...], ...]) -> None:
        self.items, self.rows = items, rows

    @property
    def law(self) -> Insertion:
        return Insertion(self.items, self.rows)

    def to_json(self) -> dict[str, Any]:
        return {"kind": "rim", "items": self.items, "insertion": self.rows}


def rim(items: Any, insertion: Any) -> Rim:
    """Rows may be padded with zeros to a square."""
    size = len(checked_items(items))
    if not isinstance(insertion, list | tuple) or len(insertion) != size:
        raise BadValue(f"insertion must be a {size} x {size} array, one row per item")
    rows = []
    for number, given in enumerate(insertion, 1):
        limits.checkpoint()
        what = f"row {number} of insertion"
        is_bare = isinstance(given, list | tuple) and len(given) == number
        row = checked_numbers(given, number if is_bare else size, what, 1)
        if any(row[number:]):
            raise BadValue(f"{what} must be 0 after its first {number} elements")
        if abs(math.fsum(row) - 1) > SUM_TOLERANCE:
            raise BadValue(f"{what} sums to {math.fsum(row):.9g}, not 1")
        rows.append(row[:number])
    return Rim(tuple(items), tuple(rows))
