"""The order of scores and locations, for the kinds that SQL cannot compare by itself."""

import math

from pgpref.caches import memoized
from pgpref.scores import stored
from pgpref.scores._distribution import Distribution
from pgpref.server.functions.scores import check_any, stored_bytes


@memoized(lambda value: 300 + 2 * len(value))
def _sort_key(value: str) -> tuple[list[float], bytes]:
    """Indexes store this order, so it must never change."""
    data = stored_bytes(value)
    check_any(data)
    if centre := stored.centre(data):
        return centre, data
    score = Distribution(data)
    return [score.quantile(0.5) if math.isnan(mean := score.mean()) else mean], data


def compare(first: str, second: str) -> int:
    a, b = _sort_key(first), _sort_key(second)
    return (a > b) - (a < b)
