"""Weighted ballots over numbered items, in the flat arrays that the kernels read."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count, pairwise, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgpref import limits
from pgpref.fitting._ballot_rows import BallotScanner
from pgpref.models.ballots import Ballot
from pgpref.models.protocol import Items

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Flags = NDArray[np.bool_]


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

    def entries_of(self, ballots: NDArray[np.intp]) -> NDArray[np.intp]:
        lengths = np.diff(self.starts)[ballots]
        offsets: NDArray[np.intp] = np.repeat(self.starts[ballots] - lengths.cumsum() + lengths, lengths)
        return offsets + np.arange(len(offsets))

    def take(self, ballots: NDArray[np.intp]) -> BallotRows:
        limits.checkpoint()
        entries, starts = self.entries_of(ballots), np.append(0, np.diff(self.starts)[ballots].cumsum())
        return BallotRows(
            starts, self.members[entries], self.below[entries], self.pairwise[ballots], self.voters[ballots]
        )

    def select(self, chosen: Flags) -> BallotRows:
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def are_silent(self, size: int) -> Flags:
        """Which ballots are blank, or tie all of that many items."""
        is_silent: Flags = self.starts[:-1] == self.starts[1:]
        is_silent[~is_silent] = self.below[self.starts[:-1][~is_silent]] == size
        return is_silent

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
    """`covering` ballots put every item in a tier, the unranked in the last. `partial` ones do not."""

    items: Items
    covering: BallotRows
    partial: BallotRows

    def voters(self) -> Floats:
        return np.concatenate([self.covering.voters, self.partial.voters])


def square_of_zeros(size: int) -> Floats:
    """Touching fresh memory is slow enough to hold up a cancel, so it is done here, a little at a time."""
    square = np.empty((size, size))
    for start in range(0, size, 64):
        limits.checkpoint()
        square[start : start + 64] = 0
    return square


def from_ballots(ballots: Iterable[tuple[Ballot, float]]) -> Profile:
    items, rows, rest_is_last = numbered(ballots)
    covers = rest_is_last | ((np.diff(rows.starts) == len(items)) & ~rows.pairwise)
    return Profile(items, rows.select(covers), rows.select(~covers))


def numbered(ballots: Iterable[tuple[Ballot, float]]) -> tuple[Items, BallotRows, Flags]:
    """The items in the order of their names, the ballots, and which of them put the unranked last.

    A ballot without voters only adds its items.
    """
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
    return items, rows._replace(members=renumbered[rows.members]), np.asarray(rest_is_last).view(bool)
