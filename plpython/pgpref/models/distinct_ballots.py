"""Ballots as they arrive in an aggregate: each distinct one is kept once, with its voters."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from itertools import islice
from typing import Any, TypeVar

from pgpref import limits
from pgpref.errors import BadValue

MAX_BALLOTS = 10_000_000
MAX_VOTERS = 1e15
_BYTES_PER_ENTRY = 160
_SORTED_AT_ONCE = 20_000

Value = TypeVar("Value", bound=str | tuple[str, float])


class DistinctBallots:
    """Voters are summed exactly and ballots come out sorted, so the order of the rows leaves no trace."""

    __slots__ = ("_voters", "has_fractions", "rows_with_null", "size")

    def __init__(self) -> None:
        self._voters: dict[str, int | Fraction] = {}
        self.has_fractions = False
        self.rows_with_null = 0
        self.size = 0  # bytes, roughly

    def __len__(self) -> int:
        return len(self._voters)

    def add(self, ballot: str, voters: float) -> int:
        """Returns the bytes that this added."""
        if not 0 <= voters <= MAX_VOTERS:
            raise BadValue(f"voters must be from 0 to {MAX_VOTERS:g}, not {voters:g}")
        exact = int(voters) if voters.is_integer() else Fraction(voters)
        added = 0
        self.has_fractions |= not voters.is_integer()
        before = self._voters.get(ballot)
        self._voters[ballot] = exact if before is None else before + exact
        if before is None:
            if len(self._voters) > MAX_BALLOTS:
                limits.require_at_most(len(self._voters), MAX_BALLOTS, "distinct ballots")
            added += len(ballot) + _BYTES_PER_ENTRY
        self.size += added
        return added

    def __iter__(self) -> Iterator[tuple[str, float]]:
        return ((ballot, float(self._voters[ballot])) for ballot in sorted_in_steps(self._voters))


def sorted_in_steps(values: Iterable[Value], key: Callable[[Value], Any] | None = None) -> Iterator[Value]:
    """One sort of millions of values could not be cancelled."""
    unsorted, runs = iter(values), []
    while run := sorted(islice(unsorted, _SORTED_AT_ONCE), key=key):
        limits.checkpoint()
        runs.append(run)
    for value in heapq.merge(*runs, key=key):
        limits.checkpoint()
        yield value
