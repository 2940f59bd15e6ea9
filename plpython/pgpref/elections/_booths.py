# mypy: allow-untyped-decorators, no-warn-return-any
"""Fill in the ballots of voters who draw their rankings one by one."""

from array import array

import cython
from cython.cimports.pgpref.models.samplers._sampler import Sampler, Stream

from pgpref import limits


@cython.final
@cython.cclass
class Booths:
    samplers: list[Sampler]
    layout: object  # for each sampler: its first ballot, its end, and the candidate of each of its items

    def __init__(self) -> None:
        self.samplers, self.layout = [], array("i")

    def add(self, sampler: Sampler, candidates: list[int], start: int, end: int) -> None:
        if len(candidates) != sampler.size or start < 0:
            raise ValueError("the candidates do not fit the sampler")
        self.samplers.append(sampler)
        self.layout.extend([start, end, *candidates])  # type: ignore[attr-defined]

    def fill(self, stream: Stream, entries: cython.ushort[:, :, ::1]) -> None:
        """`entries[election, ballot]` takes a ranking after its first entry."""
        layout: cython.int[::1] = self.layout
        at: cython.Py_ssize_t = 0
        sampler: Sampler
        for sampler in self.samplers:
            limits.checkpoint()
            if layout[at + 1] > entries.shape[1] or sampler.size >= entries.shape[2]:
                raise ValueError("the ballots do not fit their voters")
            for election in range(entries.shape[0]):
                for ballot in range(layout[at], layout[at + 1]):
                    ranking = sampler.next(stream)
                    for rank in range(sampler.size):
                        entries[election, ballot, rank + 1] = layout[at + 2 + ranking[rank]]
            at += 2 + sampler.size
