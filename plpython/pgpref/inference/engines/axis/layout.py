"""What the ways of integrating share: the items by letter, and the form of their result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from pgpref.events.automata import labels_in
from pgpref.events.formula import Formula, bits
from pgpref.inference.engines.axis._grids import AxisGrid, AxisIntegral

# The items of each letter, by number.
Members = Mapping[int, Sequence[int]]


class Integration(NamedTuple):
    """Its grid must hold the items `rows`. `cost(grid, nodes)` gives one pass's steps and bytes."""

    name: str
    rows: list[int]
    groups: list[tuple[int, float]]
    integral: AxisIntegral
    cost: Callable[[AxisGrid, int], tuple[float, float]]


class RowList:
    """Lays out the rows of a grid, group by group."""

    def __init__(self) -> None:
        self.rows: list[int] = []
        self.groups: list[tuple[int, float]] = []

    def add(self, items: Iterable[int]) -> tuple[int, int]:
        start = len(self.rows)
        self.rows += items
        return start, len(self.rows)

    def end_group(self, horizon: float) -> None:
        if len(self.rows) > (self.groups[-1][0] if self.groups else 0):
            self.groups.append((len(self.rows), horizon))


def members_of(word: Sequence[int]) -> dict[int, list[int]]:
    members: dict[int, list[int]] = {}
    for item, letter in enumerate(word):
        members.setdefault(letter, []).append(item)
    return members


def items_in(label: int, members: Members) -> list[int]:
    return [item for letter in bits(label) for item in members[letter]]


def merged_letters(formula: Formula, members: Members, with_unlabelled: bool) -> dict[int, list[int]]:
    """Of the letters that the formula cannot tell apart, the first takes all the items."""
    labels_of: dict[int, list[int]] = {letter: [] for letter in members} if with_unlabelled else {}
    for number, label in enumerate(labels_in(formula)):
        for letter in bits(label):
            labels_of.setdefault(letter, []).append(number)
    first_with: dict[tuple[int, ...], int] = {}
    merged: dict[int, list[int]] = {}
    for letter, labels in labels_of.items():
        merged.setdefault(first_with.setdefault(tuple(labels), letter), []).extend(members[letter])
    return merged
