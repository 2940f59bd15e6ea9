"""SQL functions that draw in a psql cell."""

import math
from itertools import pairwise
from typing import Any

from pgpref import limits
from pgpref.arguments import checked_count
from pgpref.models.checks import checked_numbers

MAX_VALUES = 2_000_000

_BARS = "▁▂▃▄▅▆▇█"


def sparkline(values: list[Any] | None, width: int | None) -> str | None:
    if values is None:
        return None
    if width is not None:
        checked_count(width, "width")
    limits.require_at_most(len(values), MAX_VALUES, "values")
    heights = checked_numbers(values, len(values), "the values")
    limits.checkpoint()
    if width is not None and width < len(heights):
        # Means, since sums would draw ripples where the runs differ in length.
        edges = [len(heights) * bar // width for bar in range(width + 1)]
        heights = tuple(math.fsum(heights[start:end]) / (end - start) for start, end in pairwise(edges))
    tallest = max(heights, default=0) or 1
    return "".join([_BARS[round(height / tallest * (len(_BARS) - 1))] for height in heights])
