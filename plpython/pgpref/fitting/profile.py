"""Weighted ballots over numbered items, in the flat arrays that the kernels read."""

from __future__ import annotations

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count, pairwise, repeat
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pgpref import limits
from pgpref.fitting._ballot_rows import BallotScanner
from pgpref.models.ballots import Ballot
from pgpref.models.protocol import Items

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Flags = NDArray[np.bool_]
Number = TypeVar("Number", np.uint8, np.float64)


class BallotRows(NamedTuple):
    """Ballot b is the entries starts[b]:starts[b + 1] of `members`: its items, best first.

    The next tier begins `below[entry]` entries on. A `pairwise` ballot lists better, worse, better, worse...
    """

    starts: NDArray[np.longlong]
    members: Ints
    below: Ints
    pairwise: Flags
    voters: Floats

    def scanner(self) -> BallotScanner:
        return BallotScanner(self.starts, self.members, self.below, self.pairwise.view(np.uint8))

    def select(self, chosen: Flags) -> BallotRows:
        if chosen.all():
            return self
        limits.checkpoint()
        lengths = np.diff(self.starts)
        entries = np.repeat(chosen, lengths)
        starts = np.append(0, np.cumsum(lengths[chosen])).astype(np.longlong)
        return BallotRows(
            starts, self.members[entries], self.below[entries], self.pairwise[chosen], self.voters[chosen]
        )

    def each(self) -> Iterator[tuple[list[int], list[int], bool]]:
        """The members, the `below` and the `pairwise` of one ballot after another."""
        for (start, stop), is_pairwise in zip(pairwise(self.starts.data), self.pairwise.data, strict=True):
            limits.checkpoint()
            yield self.members[start:stop].tolist(), self.below[start:stop].tolist(), bool(is_pairwise)

    def pair_count(self) -> float:
        """A bound on the pairs that a pass over these ballots visits."""
        lengths = np.diff(self.starts).astype(float)
        return float(np.where(self.pairwise, lengths, lengths * (lengths + 1) / 2).sum())


class RowsBuilder:
    def __init__(self) -> None:
        self._starts, self._members, self._below = array("q", [0]), array("i"), array("i")
        self._pairwise, self._voters = array("B"), array("d")

    def add(
        self, members: Iterable[int], voters: float, ties: Iterable[int] = (), is_pairwise: bool = False
    ) -> None:
        """`ties` holds the size of every tier, and may be left out if all are 1."""
        self._members.extend(members)
        for size in ties:
            self._below.extend(range(size, 0, -1))
        self._below.extend(repeat(1, len(self._members) - len(self._below)))
        self._starts.append(len(self._members))
        self._pairwise.append(is_pairwise)
        self._voters.append(voters)

    def rows(self) -> BallotRows:
        starts, members, below = map(np.asarray, (self._starts, self._members, self._below))
        return BallotRows(
            starts, members, below, np.asarray(self._pairwise).view(bool), np.asarray(self._voters)
        )


class Profile(NamedTuple):
    """`covering` ballots put every item in a tier, the unranked in the last. `partial` ones do not.

    If the voters are sums of survey weights, `squares` has the same ballots with the sums of their squares.
    """

    items: Items
    covering: BallotRows
    partial: BallotRows
    squares: tuple[BallotRows, BallotRows] | None = None

    def voters(self) -> Floats:
        return np.concatenate([self.covering.voters, self.partial.voters])

    def silent_voters(self) -> float:
        """The weight of the ballots that order no two items."""
        starts, _, below, _, voters = self.covering
        is_silent = starts[:-1] == starts[1:]
        is_silent[~is_silent] = below[starts[:-1][~is_silent]] == len(self.items)
        return math.fsum(voters[is_silent].data)

    def beats(self) -> Flags:
        """A graph with a path from a to b wherever ballots chain a above b."""
        size = len(self.items)
        limits.require_memory(2 * size**2, f"comparing {size:,} items")
        graph = square_of_zeros(size, np.uint8)
        for rows, rest_is_last in (self.covering, True), (self.partial, False):
            rows.scanner().mark_wins(rest_is_last, graph, np.full(size, -1, np.longlong))
        return graph.view(bool)


def square_of_zeros(size: int, dtype: type[Number]) -> NDArray[Number]:
    """Touching fresh memory is slow enough to hold up a cancel, so it is done here, a little at a time."""
    square = np.empty((size, size), dtype)
    for start in range(0, size, 64):
        limits.checkpoint()
        square[start : start + 64] = 0
    return square


def from_ballots(ballots: Iterable[tuple[Ballot, float]], squares: Iterable[float] | None = None) -> Profile:
    """Items are numbered in the order of their names. A ballot without voters only adds its items."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    number = numbers.__getitem__
    builder, rest_is_last = RowsBuilder(), array("B")
    for ballot, voters in ballots:
        limits.checkpoint()
        members = [*map(number, chain.from_iterable(ballot.pairs or ballot.tiers))]
        for item in ballot.omitted:
            number(item)
        if len(numbers) > limits.MAX_ITEMS:
            limits.require_at_most(len(numbers), limits.MAX_ITEMS, "items")
        if not voters:
            continue
        # A lone tier with the rest unknown says nothing, just as a blank ballot does.
        is_blank = ballot.unranked == "unknown" and not ballot.pairs and len(ballot.tiers) < 2
        ties = map(len, ballot.tiers) if len(members) > len(ballot.tiers) and not is_blank else ()
        builder.add(() if is_blank else members, voters, ties, bool(ballot.pairs))
        rest_is_last.append(is_blank or ballot.unranked == "last")

    items = tuple(sorted(numbers))
    renumbered = np.argsort([*map(number, items)]).astype(np.int32)
    rows = builder.rows()
    rows = rows._replace(members=renumbered[rows.members])
    covers = np.asarray(rest_is_last).view(bool) | ((np.diff(rows.starts) == len(items)) & ~rows.pairwise)
    covering, partial = rows.select(covers), rows.select(~covers)
    if squares is None:
        return Profile(items, covering, partial)
    sums = np.fromiter(squares, float)
    squared = covering._replace(voters=sums[covers]), partial._replace(voters=sums[~covers])
    return Profile(items, covering, partial, squared)
