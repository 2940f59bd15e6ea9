"""Which variables of a witness's shape can range over a set, and the event that a product of sets is."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from pgpref import limits
from pgpref.events.products import FreeColumn, WitnessRow
from pgpref.events.values import (
    EVERY,
    MAX_DISTINCT_PLACES,
    SOME,
    Connective,
    EventValue,
    Fact,
    Place,
    comparable,
    connected,
    is_existential,
    is_plain,
    is_universal,
    items_of,
    skips_equal_items,
)

# Ordering a row's variables is quadratic.
_MOST_TO_ORDER = 50


def filled(shape: EventValue, places: Iterator[Place]) -> EventValue:
    if isinstance(shape, Fact):
        return Fact(tuple(islice(places, len(shape.places))), *shape[1:])
    if isinstance(shape, Connective):
        return Connective(shape.is_and, tuple([filled(part, places) for part in shape.parts]), shape.fallback)
    return shape


class _Use(NamedTuple):
    """One place of a variable. `takes` is the quantifier under which it can hold a set, if any.

    Its fact `is_required` if it is a plain order that the witness cannot lack.
    """

    takes: str | None
    is_better: bool
    is_worse: bool
    is_required: bool


class Roles:
    """ "Some x" passes through "and" and "or" to a single use of x. It passes to many uses if all of them
    want x high, or all low, since one item then serves them all, or if an "or" is all that joins them. Under
    "not" it turns into "every". A variable that is used only in required orders is a node of their pattern.

    Rows that compare an item with itself are the *diagonal*, which `a <> b` takes out of a product. They are
    false, so can be put back. But a false witness is not one that is passed over. So unless all items are
    ranked, they go back only into one order that had none of them, which is then marked as distinct.
    """

    def __init__(
        self, shape: EventValue, variable_of: Sequence[int], rows: Collection[WitnessRow], are_ranked: bool
    ) -> None:
        self._shape = shape
        self.first_columns = sorted(set(variable_of))
        number = {column: n for n, column in enumerate(self.first_columns)}
        self._variable_of = [number[column] for column in variable_of]
        conjuncts: Sequence[EventValue] = [shape]
        if isinstance(shape, Connective) and shape.is_and and not shape.is_aggregate:
            conjuncts = shape.parts
        # Per conjunct that is a required order: its first column.
        self._required: dict[int, int] = {}
        uses: list[list[_Use]] = [[] for _ in number]
        edges: list[tuple[int, int]] = []
        rows_with_sets = [row for row in rows if not is_plain(row)]
        start = 0
        for n, part in enumerate(conjuncts):
            for fact, is_nested in _facts(part):
                limits.checkpoint()
                end, order = start + len(fact.places), fact.order
                own = self._variable_of[start:end]
                cases = [fact._replace(places=row[start:end]) for row in rows_with_sets]
                has_every = any(is_universal(place) for case in cases for place in case.places)
                # Where a set's items are not passed over alike, no one of them can stand for the others.
                is_fixed = is_nested or (
                    not are_ranked and fact is not shape and any(map(skips_equal_items, [fact, *cases]))
                )
                if fact is part and order and not is_fixed and (fact is shape or not fact.is_negated):
                    edges += [(own[better], own[worse]) for better, worse in order]
                    if not (has_every or fact.is_negated):
                        self._required[n] = start
                takes = [None] * len(own) if is_fixed else _quantifiers(fact, cases, has_every)
                betters, worses = {edge[0] for edge in order}, {edge[1] for edge in order}
                for at, variable in enumerate(own):
                    is_better = at in betters or fact.top is not None
                    uses[variable].append(_Use(takes[at], is_better, at in worses, n in self._required))
                start = end

        rivals = comparable(edges) if len(uses) <= _MOST_TO_ORDER else {}
        self._rival_pairs = [(a, b) for a in rivals for b in rivals[a] if a < b]
        is_pair = isinstance(shape, Fact) and len(uses) == 2
        is_one_order = (is_pair or len(self._required) == len(conjuncts)) and len(uses) <= MAX_DISTINCT_PLACES
        self._marks_distinct = not are_ranked and is_one_order and not self._holds_diagonal(rows)
        self.may_add_diagonal = are_ranked or self._marks_distinct
        if not self.may_add_diagonal or (isinstance(shape, Fact) and shape.is_negated):
            rivals = {}

        self._nodes = {n for n, own in enumerate(uses) if len(own) > 1 and all(u.is_required for u in own)}
        self.variables = [
            FreeColumn(n, quantifier, tuple(rivals.get(n, ())))
            for n in reversed(range(len(uses)))
            if (quantifier := SOME if n in self._nodes else _common_quantifier(uses[n], _is_flat_or(shape)))
        ]

    def _holds_diagonal(self, rows: Collection[WitnessRow]) -> bool:
        if isinstance(self._shape, Fact) and self._shape.is_distinct:
            return False
        for a, b in self._rival_pairs:
            limits.checkpoint()
            first, second = self.first_columns[a], self.first_columns[b]
            if any(_overlap(row[first], row[second]) for row in rows):
                return True
        return False

    def event(self, product: WitnessRow) -> EventValue:
        limits.checkpoint()
        value = filled(self._shape, map(product.__getitem__, self._variable_of))
        is_distinct = self._marks_distinct and any(
            _overlap(product[a], product[b]) for a, b in self._rival_pairs
        )
        if isinstance(value, Fact):
            return value._replace(is_distinct=True) if is_distinct and not skips_equal_items(value) else value
        needs_pattern = is_distinct or not is_plain([product[n] for n in self._nodes])
        if not (needs_pattern and isinstance(value, Connective)):
            return value
        node_of: dict[tuple[int, int], int] = {}
        edges = []
        for n, start in self._required.items():
            fact = value.parts[n]
            assert isinstance(fact, Fact)
            nodes = []
            for column in range(start, start + len(fact.places)):
                variable = self._variable_of[column]
                is_shared = variable in self._nodes or isinstance(product[variable], str)
                nodes.append(node_of.setdefault((variable, -1 if is_shared else column), len(node_of)))
            edges += [(nodes[better], nodes[worse]) for better, worse in fact.order]
        is_chain = edges == list(pairwise(range(len(node_of))))
        places = tuple([product[n] for n, _ in node_of])
        pattern = Fact(places, edges=None if is_chain else tuple(edges), is_distinct=is_distinct)
        rest = [part for n, part in enumerate(value.parts) if n not in self._required]
        return connected(True, [pattern, *rest])


def _facts(shape: EventValue, is_nested: bool = False) -> Iterator[tuple[Fact, bool]]:
    """Each fact, and whether it stands in an aggregate."""
    if isinstance(shape, Fact):
        yield shape, is_nested
    elif isinstance(shape, Connective):
        for part in shape.parts:
            yield from _facts(part, is_nested or shape.is_aggregate)


def _is_flat_or(shape: EventValue) -> bool:
    return isinstance(shape, Connective) and not shape.is_and and Connective not in map(type, shape.parts)


def _overlap(first: Place, second: Place) -> bool:
    if isinstance(first, str):
        return first == second if isinstance(second, str) else first in second.items
    return not first.items.isdisjoint(items_of(second))


def _quantifiers(fact: Fact, cases: list[Fact], has_every: bool) -> list[str | None]:
    """What each place can take, so that the order of the quantifiers still makes no difference."""
    size = len(fact.places)
    if not fact.is_negated:
        if has_every and fact.is_distinct:
            return [None] * size
        return [None if has_every and 0 < at < size - 1 else SOME for at in range(size)]
    has_inner_some = any(is_existential(place) for case in cases for place in case.places[1:-1])
    return [None if fact.edges or has_inner_some or (fact.is_distinct and size > 2) else EVERY] * size


def _common_quantifier(uses: Sequence[_Use], is_or: bool) -> str | None:
    pulls_both_ways = any(use.is_better for use in uses) and any(use.is_worse for use in uses)
    if len({use.takes for use in uses}) > 1 or (pulls_both_ways and len(uses) > 1 and not is_or):
        return None
    return uses[0].takes
