# mypy: allow-untyped-decorators, no-warn-return-any
"""The samplers of models that are made of others."""

from array import array
from itertools import accumulate

import cython
from cython.cimports.pgpref.models.samplers._sampler import Sampler, Stream

from pgpref import costs


@cython.final
@cython.cclass
class MixedSampler(Sampler):  # type: ignore[misc]
    """Draws from one of its parts.

    Each part has a list of all item numbers: first those that take the top ranks, then those that it orders.
    With `by_attempts`, a part that rejects its attempt gives up its turn.
    """

    parts: list[Sampler]
    bounds: cython.double[::1]
    numbers: cython.int[::1]
    by_attempts: cython.bint

    def __init__(
        self, weights: list[float], parts: list[Sampler], numbers: list[list[int]], by_attempts: bool = False
    ) -> None:
        seconds = sum([weight * part.seconds for weight, part in zip(weights, parts, strict=True)])
        Sampler.__init__(self, len(numbers[0]), seconds + costs.DRAWN_COMPONENT)
        self.parts, self.bounds = parts, array("d", [*accumulate(weights[: len(parts) - 1]), 1.0])
        self.numbers, self.by_attempts = (
            array("i", [number for own in numbers for number in own]),
            by_attempts,
        )

    def shorten(self, depth: int) -> None:
        Sampler.shorten(self, depth)
        for part in self.parts:
            part.shorten(depth - self.size + part.size)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def fill(self, stream: Stream, ranking: cython.p_int) -> cython.int:
        point: cython.double = stream.uniform()
        chosen: cython.Py_ssize_t = 0
        while self.bounds[chosen] < point:
            chosen += 1
        part: Sampler = self.parts[chosen]
        while not part.attempt(stream):
            if self.by_attempts:
                return 1
        known: cython.Py_ssize_t = self.size - part.size
        numbers: cython.p_int = cython.address(self.numbers[chosen * self.size])
        for rank in range(known):
            ranking[rank] = numbers[rank]
        for rank in range(known, self.depth):
            ranking[rank] = numbers[known + part.ranking[rank - known]]
        return 0


@cython.final
@cython.cclass
class ShownSampler(Sampler):  # type: ignore[misc]
    """Draws from a sampler of all the items, and keeps those that are shown."""

    whole: Sampler
    numbers: cython.int[::1]  # among those shown, or -1

    def __init__(self, whole: Sampler, items: tuple[str, ...], shown: tuple[str, ...]) -> None:
        Sampler.__init__(self, len(shown), whole.seconds)
        number_of = {item: number for number, item in enumerate(shown)}
        self.whole, self.numbers = whole, array("i", [number_of.get(item, -1) for item in items])

    def shorten(self, depth: int) -> None:
        Sampler.shorten(self, depth)
        self.whole.shorten(self.depth + self.whole.size - self.size)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def fill(self, stream: Stream, ranking: cython.p_int) -> cython.int:
        drawn: cython.p_int = self.whole.next(stream)
        found: cython.Py_ssize_t = 0
        while found < self.depth:
            ranking[found] = self.numbers[drawn[0]]
            found, drawn = found + (ranking[found] >= 0), drawn + 1
        return 0
