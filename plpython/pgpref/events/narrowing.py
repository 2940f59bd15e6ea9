"""What an event value says of a model with certain items, once the witnesses that it lacks are passed over.

The result has no aggregates, and each of its places holds an item of the model.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise, product

from pgpref import limits
from pgpref.events.binding import UnrankedItem
from pgpref.events.factoring import FEW_PARTS, simplified
from pgpref.events.values import (
    Connective,
    EventValue,
    Fact,
    Place,
    Quantified,
    Written,
    comparable,
    connected,
    fact_count,
    is_plain,
    is_universal,
    items_of,
    opposite,
    place_of,
    skips_equal_items,
)

FrozenItems = frozenset[str]


class Narrower:
    """Narrows an event to the items of one model after another, reading only the parts that name them."""

    def __init__(self, value: EventValue) -> None:
        self._value = value
        self._is_small = fact_count(value) <= FEW_PARTS
        self._always: list[int] = []
        self._by_item: defaultdict[str, list[int]] = defaultdict(list)
        if isinstance(value, Connective) and value.is_aggregate and not self._is_small:
            for number, witness in enumerate(value.parts):
                limits.checkpoint()
                if needed := _needed_items(witness):
                    for item in needed:
                        self._by_item[item].append(number)
                else:
                    self._always.append(number)

    def within(self, items: FrozenItems, may_share: bool = False) -> EventValue:
        """With `may_share`, a small event keeps its sets whole, so that many models get the same result."""
        value = self._value
        if isinstance(value, Connective) and self._by_item:
            numbers = set(self._always).union(*[self._by_item.get(item, ()) for item in items])
            value = value._replace(parts=tuple([value.parts[number] for number in sorted(numbers)]))
        keeps_sets = may_share and self._is_small
        narrowed = _Narrowing(items, keeps_sets).outermost(value)
        return narrowed if keeps_sets else simplified(narrowed)


def _needed_items(witness: EventValue) -> FrozenItems | None:
    """Items of which one must be ranked, or else the witness is passed over."""
    parts = witness.parts if isinstance(witness, Connective) and not witness.is_aggregate else (witness,)
    places = [place for part in parts if isinstance(part, Fact) for place in part.places]
    return min(map(items_of, places), key=len, default=None)


class _Narrowing:
    def __init__(self, ranked: FrozenItems, keeps_sets: bool) -> None:
        self._ranked, self._keeps_sets = ranked, keeps_sets

    def outermost(self, value: EventValue) -> EventValue:
        if isinstance(value, Connective) and not value.is_aggregate:
            return connected(value.is_and, [*map(self.outermost, value.parts)])
        if (narrowed := self._witness(value)) is not None:
            return narrowed
        if isinstance(value, Connective):
            return bool(value.fallback)
        assert isinstance(value, Fact)
        if is_plain(value.places):
            for item in value.places:
                if isinstance(item, str) and item not in self._ranked:
                    raise UnrankedItem(item, sorted(self._ranked))
        # A fact about sets is an aggregate by itself.
        return value.is_negated

    def _witness(self, value: EventValue) -> EventValue | None:
        """None if it is passed over."""
        limits.checkpoint()
        if isinstance(value, Fact):
            return self._fact(value)
        if isinstance(value, Connective):
            kept = [part for part in map(self._witness, value.parts) if part is not None]
            needed = 1 if value.is_aggregate else len(value.parts)
            return connected(value.is_and, kept) if len(kept) >= needed else None
        if isinstance(value, Written) and not self._keeps_sets:
            return value._replace(labels=tuple([(name, own & self._ranked) for name, own in value.labels]))
        return value

    def _fact(self, fact: Fact) -> EventValue | None:
        sets = [items_of(place) & self._ranked for place in fact.places]
        is_distinct = skips_equal_items(fact)
        if is_distinct and len(sets) == 2:
            sets = [own - other if len(other) == 1 else own for own, other in (sets, sets[::-1])]
        if not all(sets) or (is_distinct and not _has_distinct_choice(sets, fact.order)):
            return None
        places = fact.places
        if is_distinct or not self._keeps_sets:
            places = tuple(map(_with_items, places, sets))
        if len(places) <= 2 or not any(map(is_universal, places)):
            return Fact(places, fact.top, fact.edges, fact.is_negated)
        chain = connected(True, map(Fact, pairwise(places)))
        return opposite(chain) if fact.is_negated else chain


def _with_items(place: Place, items: FrozenItems) -> Place:
    return place_of(place.quantifier, items) if isinstance(place, Quantified) else place


def _has_distinct_choice(sets: list[FrozenItems], edges: Iterable[tuple[int, int]]) -> bool:
    """Whether an item can be chosen from each set so that none is compared with itself."""
    # A set with an item for every place always has one to spare.
    scarce = [place for place, items in enumerate(sets) if len(items) < len(sets)]
    rivals = comparable(edges)
    pairs = [(i, j) for i, a in enumerate(scarce) for j, b in enumerate(scarce[:i]) if b in rivals[a]]
    choices = product(*[sets[place] for place in scarce])
    return any(all(choice[i] != choice[j] for i, j in pairs) for choice in choices)
