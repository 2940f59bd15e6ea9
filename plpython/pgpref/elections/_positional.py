# mypy: allow-untyped-decorators, no-warn-return-any
"""The points that items expect from a positional rule, and their sums over sessions."""

from array import array
from collections.abc import Callable, Sequence

import cython
from cython.cimports.pgpref._interner import Interner
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.inference.rows._posterior import PosteriorRow

from pgpref import limits

MAX_SCORED_ITEMS = 1_000_000


@cython.final
@cython.cclass
class Sums:
    """Items are found by their bytes, so that a stored model is read without making any object."""

    rule: Callable[[int], list[float]]
    items: Interner  # each with its sum
    posterior: PosteriorRow
    # Of the latest prior.
    points: cython.double[::1]
    prior_number: cython.longlong
    numbers: Buffer

    def __init__(self, rule: Callable[[int], list[float]]) -> None:
        self.rule, self.items = rule, Interner(1, MAX_SCORED_ITEMS, "items to score")
        self.posterior, self.numbers = PosteriorRow(), Buffer()
        self.points, self.prior_number = array("d", rule(1)), -1

    def add(self, items: Sequence[str], scores: Sequence[float], voters: cython.double) -> None:
        score: cython.double
        for item, score in zip(items, scores, strict=True):
            number = self.items.number_of(item)
            self.items.values(number)[0] += voters * score

    def add_stored(self, text: str, voters: cython.double) -> bool:
        """Add a valid model, unless `PosteriorRow` declines it."""
        model = self.posterior.model
        if not model.read(text):
            return False
        if model.size != self.points.shape[0]:
            self.points = array("d", self.rule(model.size))
        scores: cython.p_double = self.posterior.expected_points(cython.address(self.points[0]))
        if not scores:
            return False
        numbers: cython.p_int = cython.cast(cython.p_int, self.numbers.reserve(4 * model.size))
        if model.prior_number != self.prior_number:
            for item in range(model.size):
                numbers[item] = self.items.number(model.names[item].text, model.names[item].length)
            self.prior_number = model.prior_number
        for item in range(model.size):
            self.items.values(numbers[item])[0] += voters * scores[item]
        return True

    def totals(self) -> list[tuple[str, float]]:
        totals = []
        for number in range(self.items.count):
            if number % 10_000 == 0:
                limits.checkpoint()
            totals.append((self.items.text(number), self.items.values(number)[0]))
        return totals
