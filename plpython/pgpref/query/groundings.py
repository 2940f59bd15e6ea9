"""Combine the groundings of a rule's labels, once they are cut down to the items that a model ranks.

A *place* is the position of a value in SQL's order of all the values that it is joined or compared with.
Places let attributes of any type be compared here, for a few items, and not in SQL, for the whole catalogue.
"""

import operator
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from pgpref import limits
from pgpref.errors import PastLimit

MAX_ALTERNATIVES = 10_000
# Past this many it is cheaper to cut the labels down to each model's items first.
FEW_ALTERNATIVES = 64
COMPARISONS = {"<": operator.lt, "<=": operator.le, "<>": operator.ne, ">=": operator.ge, ">": operator.gt}

FrozenItems = frozenset[str]
Grounding = dict[str, Any]  # the items of each label, and the number of each place


def is_place(name: str) -> bool:
    return name.startswith("#")


def require_few(alternatives: int) -> None:
    if alternatives > MAX_ALTERNATIVES:
        raise PastLimit(
            f"the query's groundings for one session exceed the limit of {MAX_ALTERNATIVES:,}",
            hint="Use fewer variables that link items, or put one of them in the head.",
        )


class Choices:
    """The items of one label, or the groundings of several, of which any one may be chosen."""

    def __init__(self, names: list[str], groundings: list[Grounding], required: Collection[str]) -> None:
        self.names = names
        self.groundings = groundings
        self._labels = [name for name in names if not is_place(name)]
        self._required = [name for name in names if name in required]
        self.size = sum([len(each[name]) for each in groundings for name in self._labels])

    @cached_property
    def _by_item(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for number, grounding in enumerate(self.groundings):
            limits.checkpoint()
            for item in grounding[self._required[0]]:
                index.setdefault(item, []).append(number)
        return index

    def within(self, items: FrozenItems) -> list[Grounding]:
        groundings = self.groundings
        if self._required and len(groundings) > FEW_ALTERNATIVES:
            numbers = {number for item in items for number in self._by_item.get(item, ())}
            groundings = [groundings[number] for number in sorted(numbers)]
        by_value = {}
        for grounding in groundings:
            cut = grounding.copy()
            for name in self._labels:
                cut[name] &= items
            if all(map(cut.get, self._required)):
                by_value[tuple(cut.values())] = cut
        return list(by_value.values())


def joined(relations: Sequence[list[Grounding]], compared: Sequence[tuple[str, ...]]) -> list[Grounding]:
    """The natural join of the relations, under the comparisons of places, without the places."""
    if not all(relations):
        return []
    rows: list[Grounding] = [{}]
    pending = list(compared)
    unmerged: list[Grounding] = []
    for number, relation in enumerate(relations, 1):
        held = {**rows[0], **relation[0]}
        tests = [test for test in pending if test[0] in held and test[2] in held]
        pending = [test for test in pending if test not in tests]
        awaited = {
            name for names in [*pending, *(later[0] for later in relations[number:])] for name in names
        }
        kept = [name for name in held if name in awaited or not is_place(name)]
        # Once nothing more is asked of an item's attributes, its groundings need not stay apart.
        unmerged += [relation[0]] * any(map(is_place, relation[0]))
        settled = [
            name for each in unmerged[::-1] if awaited.isdisjoint(each) for name in each if name in kept
        ]
        unmerged = [each for each in unmerged if not awaited.isdisjoint(each)]
        matches: Iterable[Grounding] = _matches(rows, relation, tests)
        for label in settled or [""]:
            matches = rows = _merged(matches, kept, label)
        if not rows:
            break
    return rows


def _matches(
    rows: list[Grounding], relation: list[Grounding], tests: list[tuple[str, ...]]
) -> Iterator[Grounding]:
    shared = [name for name in relation[0] if name in rows[0]]
    by_shared: dict[tuple[Any, ...], list[Grounding]] = {}
    for grounding in relation:
        by_shared.setdefault(tuple([grounding[name] for name in shared]), []).append(grounding)
    for row in rows:
        limits.checkpoint()
        both = [row | other for other in by_shared.get(tuple([row[name] for name in shared]), ())]
        for left, symbol, right in tests:
            both = [each for each in both if COMPARISONS[symbol](each[left], each[right])]
        yield from both


def _merged(rows: Iterable[Grounding], names: list[str], label: str) -> list[Grounding]:
    """Keep only these names. Rows that differ in nothing but `label` become one, with all their items."""
    others = [name for name in names if name != label]
    unions: dict[tuple[Any, ...], set[str]] = {}
    for row in rows:
        if (key := tuple([row[name] for name in others])) not in unions:
            unions[key] = set()
            require_few(len(unions))
        unions[key].update(row.get(label, ()) if label else ())
    return [
        dict(zip(others, key, strict=True)) | ({label: frozenset(items)} if label else {})
        for key, items in unions.items()
    ]
