"""Factor the witnesses of any_of and all_of back into labels.

A witness is a *shape*, its formula with the items left out, and a row of those items. The rows of one shape
are written as products, and each product becomes one formula over sets. "All" is "not any not". Every step
is an equivalence on any ranking, whichever of the items it holds.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain, islice, pairwise
from typing import NamedTuple

from pgpref import limits
from pgpref.events.products import FreeColumn, WitnessRow, completed, products_of
from pgpref.events.values import (
    EVERY,
    EVERY_OTHER,
    SOME,
    Connective,
    EventValue,
    Fact,
    Place,
    Quantified,
    connected,
    is_universal,
    json_of,
    leaves,
    opposite,
)

# The binder does as well with a few parts, and keeps their items' roles.
_FEW_PARTS = 8
# Comparing the ways in which rows repeat their items, or ordering a row's variables, is quadratic.
_MOST_TO_COMPARE = 50
_NOT_ABOVE = Fact(("", ""), is_negated=True)


class Witnesses:
    """A set of events."""

    def __init__(self, values: Iterable[EventValue] = ()) -> None:
        self._rows: defaultdict[EventValue, set[WitnessRow]] = defaultdict(set)
        self._shared: dict[Place, Place] = {}
        for value in values:
            limits.checkpoint()
            self.add(value)

    def add(self, value: EventValue) -> bool:
        """Whether it is new."""
        places: list[Place] = []
        rows = self._rows[_shape_of(value, places)]
        known = len(rows)
        rows.add(tuple(map(self._shared.setdefault, places, places)))
        return len(rows) > known

    def joined(self, is_and: bool) -> EventValue:
        """The event that all of them hold, or any."""
        tables: defaultdict[EventValue, list[Collection[WitnessRow]]] = defaultdict(list)
        for whole, all_rows in self._rows.items():
            for shape, rows in _alternatives(opposite(whole) if is_and else whole, all_rows):
                limits.checkpoint()
                tables[shape].append(rows)
        parts: set[EventValue] = set()
        for shape, row_sets in tables.items():
            for part in _factored(shape, row_sets[0] if len(row_sets) == 1 else set().union(*row_sets)):
                limits.checkpoint()
                parts.add(opposite(part) if is_and else part)
        return connected(is_and, sorted(parts, key=_in_stored_order))


def simplified(value: EventValue) -> EventValue:
    if isinstance(value, Connective) and len(value.parts) > _FEW_PARTS:
        value = Witnesses(value.parts).joined(value.is_and)
    return connected(value.is_and, map(simplified, value.parts)) if isinstance(value, Connective) else value


def _in_stored_order(value: EventValue) -> str:
    limits.checkpoint()
    return json_of(value)


def _shape_of(value: EventValue, places: list[Place]) -> EventValue:
    if isinstance(value, Fact):
        places += value.places
        return Fact(("",) * len(value.places), value.top, value.edges, value.is_negated)
    if isinstance(value, Connective):
        return Connective(value.is_and, tuple([_shape_of(part, places) for part in value.parts]))
    return value


def _filled(shape: EventValue, places: Iterator[Place]) -> EventValue:
    if isinstance(shape, Fact):
        return Fact(tuple(islice(places, len(shape.places))), shape.top, shape.edges, shape.is_negated)
    if isinstance(shape, Connective):
        return Connective(shape.is_and, tuple([_filled(part, places) for part in shape.parts]))
    return shape


def _width(shape: EventValue) -> int:
    return sum([len(leaf.places) for leaf in leaves(shape) if isinstance(leaf, Fact)])


def _alternatives(
    shape: EventValue, rows: Collection[WitnessRow]
) -> Iterator[tuple[EventValue, Collection[WitnessRow]]]:
    """Take apart the witnesses that are themselves an "or"."""
    if isinstance(shape, Connective) and not shape.is_and:
        start = 0
        for part in shape.parts:
            end = start + _width(part)
            yield from _alternatives(part, {row[start:end] for row in rows})
            start = end
    elif isinstance(shape, Fact) and shape.is_negated and len(shape.places) > 2:
        pairs: set[WitnessRow] = set()
        with_sets = []
        # An order is its pairs, unless two of them must agree on an item from a set.
        order = shape.order
        joints = [place for place, edges in Counter(chain.from_iterable(order)).items() if edges > 1]
        for row in rows:
            limits.checkpoint()
            if all(isinstance(row[place], str) for place in joints):
                pairs.update([(row[better], row[worse]) for better, worse in order])
            else:
                with_sets.append(row)
        yield from [(_NOT_ABOVE, pairs), (shape, with_sets)]
    else:
        yield shape, rows


def _is_plain(row: WitnessRow) -> bool:
    return Quantified not in map(type, row)


def _factored(shape: EventValue, rows: Collection[WitnessRow]) -> Iterator[EventValue]:
    """Events of which one holds just if a witness does."""
    if len(rows) <= 1:
        yield from (_filled(shape, iter(row)) for row in rows)
    elif isinstance(shape, Fact):
        yield from _factored_fact(shape, rows)
    else:
        for variable_of, own in _by_repeats(rows).items():
            roles = _Roles(shape, variable_of, own)
            narrow = {tuple([row[column] for column in roles.first_columns]) for row in own}
            yield from map(roles.event, products_of(narrow, roles.variables))


def _factored_fact(shape: Fact, rows: Collection[WitnessRow]) -> Iterator[EventValue]:
    if shape == _NOT_ABOVE:
        try:
            rows = _without_implied_pairs(rows)
        except CycleError:
            yield True
            return
    if len(shape.places) == 2 and not shape.edges:
        for column in (0, 1):
            rows = _with_diagonal(rows, column, SOME if shape.is_negated else EVERY)
    products = products_of(rows, _Roles(shape, range(len(shape.places)), ()).variables)
    # The engines follow an order among particular items more cheaply than many small labels.
    if shape == _NOT_ABOVE and 2 * len(products) > len(rows) and all(map(_is_plain, rows)):
        products = rows
    yield from (_filled(shape, iter(row)) for row in products)


def _without_implied_pairs(rows: Collection[WitnessRow]) -> Collection[WitnessRow]:
    """Of pairs that must all hold, keep those that do not follow from others."""
    kept: list[WitnessRow] = []
    below: defaultdict[Place, list[Place]] = defaultdict(list)
    for number, row in enumerate(rows):
        if not number & 1023:
            limits.checkpoint()
        if isinstance(row[0], str) and isinstance(row[1], str):
            below[row[0]].append(row[1])
        else:
            kept.append(row)
    if len(set(below).union(*below.values())) > limits.MAX_ITEMS:
        return rows
    bit: dict[Place, int] = {}
    reach: dict[Place, int] = {}
    for item in TopologicalSorter(below).static_order():
        limits.checkpoint()
        near = far = 0
        for worse in below.get(item, ()):
            near |= bit[worse]
            far |= reach[worse]
        bit[item], reach[item] = 1 << len(bit), near | far
        kept += [(item, worse) for worse in below.get(item, ()) if not far & bit[worse]]
    return kept


def _with_diagonal(rows: Collection[WitnessRow], column: int, quantifier: str) -> Collection[WitnessRow]:
    """An inner aggregate leaves sets that lack the outer item, as in "a is above every other candidate"."""
    sets: dict[WitnessRow, tuple[frozenset[str], list[str]]] = {}
    for row in rows:
        own, other = row[column], row[1 - column]
        if isinstance(own, str) or not isinstance(other, str):
            continue
        if own.quantifier == quantifier and other not in own.items:
            sets[row] = own.items, [other]
    if not sets:
        return rows
    wide = dict(zip(sets, completed(sets.values()), strict=True))
    with_own_item = {items for row, items in wide.items() if row[1 - column] in items}
    result = {row for row in rows if wide.get(row) not in with_own_item}
    for row, items in wide.items():
        if items in with_own_item:
            place = Quantified(SOME if quantifier == SOME else EVERY_OTHER, items)
            result.add((row[0], place) if column else (place, row[1]))
    return result


def _by_repeats(rows: Collection[WitnessRow]) -> dict[tuple[int, ...], list[WitnessRow]]:
    """Group rows by which of their columns are one variable, named by its first column.

    A row that repeats more items than others do may do so by chance, so it joins their groups.
    """
    groups: defaultdict[tuple[int, ...], list[WitnessRow]] = defaultdict(list)
    for row in rows:
        limits.checkpoint()
        first: dict[str, int] = {}
        repeats = [first.setdefault(p, n) if isinstance(p, str) else n for n, p in enumerate(row)]
        groups[tuple(repeats)].append(row)
    if len(groups) > _MOST_TO_COMPARE:
        return groups
    coarser = {
        fine: [other for other in groups if all(other[n] == other[same] for n, same in enumerate(fine))]
        for fine in groups
    }
    covered = {other for fine, others in coarser.items() for other in others if other != fine}
    return {
        fine: [row for other in others for row in groups[other]]
        for fine, others in coarser.items()
        if fine not in covered
    }


class _Use(NamedTuple):
    """One place of a variable. A fact `is_required` if it is a plain order that the witness cannot lack."""

    fact: Fact
    is_better: bool
    is_worse: bool
    is_required: bool


class _Roles:
    """Which variables of a shape can range over a set, and the event that results.

    "Some x" passes through "and" and "or" to a single use of x. It passes to many uses if all of them want x
    high, or all low, since one item then serves them all. Under "not" it turns into "every". A variable that
    is used only in required orders is a node of the pattern that they form.
    """

    def __init__(self, shape: EventValue, variable_of: Sequence[int], rows: Collection[WitnessRow]) -> None:
        self._shape = shape
        self.first_columns = sorted(set(variable_of))
        number = {column: n for n, column in enumerate(self.first_columns)}
        self._variable_of = [number[column] for column in variable_of]
        self._conjuncts = shape.parts if isinstance(shape, Connective) else (shape,)
        # Per conjunct that is a required order: its first column.
        self._required: dict[int, int] = {}
        uses: list[list[_Use]] = [[] for _ in number]
        above: defaultdict[int, set[int]] = defaultdict(set)
        start = 0
        for n, part in enumerate(self._conjuncts):
            for fact in leaves(part):
                limits.checkpoint()
                if not isinstance(fact, Fact):
                    continue
                end, order = start + len(fact.places), fact.order
                own = self._variable_of[start:end]
                if fact is part and order and not fact.is_negated:
                    for better, worse in order:
                        above[own[worse]].add(own[better])
                    if not any(is_universal(place) for row in rows for place in row[start:end]):
                        self._required[n] = start
                betters, worses = {edge[0] for edge in order}, {edge[1] for edge in order}
                for at, variable in enumerate(own):
                    is_better = at in betters or fact.top is not None
                    uses[variable].append(_Use(fact, is_better, at in worses, n in self._required))
                start = end

        self._nodes = {n for n, own in enumerate(uses) if len(own) > 1 and all(u.is_required for u in own)}
        rivals = _comparable(above) if len(uses) <= _MOST_TO_COMPARE else {}
        self.variables = [
            FreeColumn(n, quantifier, tuple(rivals.get(n, ())))
            for n in reversed(range(len(uses)))
            if (quantifier := SOME if n in self._nodes else _quantifier(uses[n]))
        ]

    def event(self, product: WitnessRow) -> EventValue:
        limits.checkpoint()
        value = _filled(self._shape, map(product.__getitem__, self._variable_of))
        if not isinstance(value, Connective) or _is_plain(tuple([product[n] for n in self._nodes])):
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
        pattern = Fact(tuple([product[n] for n, _ in node_of]), None, None if is_chain else tuple(edges))
        rest = [part for n, part in enumerate(value.parts) if n not in self._required]
        return connected(True, [pattern, *rest])


def _quantifier(uses: Sequence[_Use]) -> str | None:
    pulls_both_ways = any(use.is_better for use in uses) and any(use.is_worse for use in uses)
    if not any(use.fact.is_negated for use in uses):
        return SOME if len(uses) == 1 or not pulls_both_ways else None
    takes_every = all(
        use.fact.is_negated and len(use.fact.places) <= 2 and not use.fact.edges for use in uses
    )
    return EVERY if takes_every and not pulls_both_ways else None


def _comparable(above: dict[int, set[int]]) -> dict[int, set[int]]:
    """For each variable, the others that the required orders put above or below it."""
    comparable: defaultdict[int, set[int]] = defaultdict(set)
    for variable, parents in above.items():
        reached = list(parents)
        for better in reached:
            reached += above.get(better, set()).difference(reached)
            if better != variable:
                comparable[variable].add(better)
                comparable[better].add(variable)
    return comparable
