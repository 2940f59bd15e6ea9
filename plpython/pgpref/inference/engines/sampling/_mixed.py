# mypy: allow-untyped-decorators, no-warn-return-any
"""The sampler of a mixture."""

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
