"""Factor the witnesses of any_of and all_of back into labels.

A witness is a *shape*, its formula with the items left out, and a row of those items. The rows of one shape
are written as products, and each product becomes one formula over sets. "All" is "not any not". In an
aggregate every step is an equivalence on any ranking, whichever witnesses its model passes over. Once an
event is narrowed to a model, all its items are ranked, and it is factored again with more freedom.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import chain

from pgpref import limits
from pgpref.events.products import WitnessRow, completed, products_of
from pgpref.events.roles import Roles, filled
from pgpref.events.values import (
    EVERY,
    EVERY_OTHER,
    SOME,
    Connective,
    EventValue,
    Fact,
    Place,
    Quantified,
    aggregated,
    connected,
    is_plain,
    json_of,
    leaves,
    opposite,
)

# The binder does as well with a few parts, and keeps their items' roles.
FEW_PARTS = 8
# Comparing the ways in which rows repeat their items is quadratic.
_MOST_TO_COMPARE = 50
_NOT_ABOVE = Fact(("", ""), is_negated=True)


class Witnesses:
    """A set of events, which may be known to name only ranked items."""

    def __init__(self, values: Iterable[EventValue] = (), are_ranked: bool = False) -> None:
        self._are_ranked = are_ranked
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
            for shape, rows in _alternatives(
                opposite(whole) if is_and else whole, all_rows, self._are_ranked
            ):
                limits.checkpoint()
                tables[shape].append(rows)
        parts: set[EventValue] = set()
        for shape, row_sets in tables.items():
            rows = row_sets[0] if len(row_sets) == 1 else set().union(*row_sets)
            for part in _factored(shape, rows, self._are_ranked):
                limits.checkpoint()
                parts.add(opposite(part) if is_and else part)
        return (connected if self._are_ranked else aggregated)(is_and, sorted(parts, key=_in_stored_order))


def simplified(value: EventValue) -> EventValue:
    """For a value that is narrowed."""
    if isinstance(value, Connective) and len(value.parts) > FEW_PARTS:
        value = Witnesses(value.parts, are_ranked=True).joined(value.is_and)
    return connected(value.is_and, map(simplified, value.parts)) if isinstance(value, Connective) else value


def _in_stored_order(value: EventValue) -> str:
    limits.checkpoint()
    return json_of(value)


def _shape_of(value: EventValue, places: list[Place]) -> EventValue:
    if isinstance(value, Fact):
        places += value.places
        return Fact(("",) * len(value.places), value.top, value.edges, value.is_negated, value.is_distinct)
    if isinstance(value, Connective):
        parts = tuple([_shape_of(part, places) for part in value.parts])
        # Within an aggregate, another has no use for its fallback.
        return parts[0] if len(parts) == 1 else Connective(value.is_and, parts, value.fallback and False)
    return value


def _width(shape: EventValue) -> int:
    return sum([len(leaf.places) for leaf in leaves(shape) if isinstance(leaf, Fact)])


def _alternatives(
    shape: EventValue, rows: Collection[WitnessRow], are_ranked: bool
) -> Iterator[tuple[EventValue, Collection[WitnessRow]]]:
    """Take apart the witnesses that are themselves an "or", unless their parts are passed over together."""
    if isinstance(shape, Connective) and not shape.is_and and (are_ranked or shape.is_aggregate):
        start = 0
        for part in shape.parts:
            end = start + _width(part)
            yield from _alternatives(part, {row[start:end] for row in rows}, are_ranked)
            start = end
    elif are_ranked and isinstance(shape, Fact) and shape.is_negated and len(shape.places) > 2:
        pairs, with_sets = _as_pairs(shape, rows)
        yield from [(_NOT_ABOVE, pairs), (shape, with_sets)]
    else:
        yield shape, rows


def _as_pairs(shape: Fact, rows: Collection[WitnessRow]) -> tuple[set[WitnessRow], list[WitnessRow]]:
    """An order is its pairs, unless two of them must agree on an item from a set. Those rows are left."""
    pairs: set[WitnessRow] = set()
    left = []
    order = shape.order
    joints = [place for place, edges in Counter(chain.from_iterable(order)).items() if edges > 1]
    for row in rows:
        limits.checkpoint()
        if all(isinstance(row[place], str) for place in joints):
            pairs.update([(row[better], row[worse]) for better, worse in order])
        else:
            left.append(row)
    return pairs, left


def _factored(shape: EventValue, rows: Collection[WitnessRow], are_ranked: bool) -> Iterator[EventValue]:
    """Events of which one holds just if a witness does."""
    if len(rows) <= 1:
        yield from (filled(shape, iter(row)) for row in rows)
    elif not isinstance(shape, Fact):
        for variable_of, own in _by_repeats(rows).items():
            roles = Roles(shape, variable_of, own, are_ranked)
            narrow = {tuple([row[column] for column in roles.first_columns]) for row in own}
            yield from map(roles.event, products_of(narrow, roles.variables))
    elif shape.is_negated and shape.order and all(map(is_plain, rows)):
        yield from _factored_orders(shape, rows, are_ranked)
    else:
        yield from _factored_fact(shape, rows, are_ranked)


def _factored_orders(shape: Fact, rows: Collection[WitnessRow], are_ranked: bool) -> Iterable[EventValue]:
    """For orders of particular items that must all hold.

    A pair that follows from others can go only if the items between its two are known to be ranked.
    """
    try:
        needed = _without_implied_pairs(rows if shape == _NOT_ABOVE else _as_pairs(shape, rows)[0])
    except CycleError:
        return [True] if are_ranked else _factored_fact(shape, rows, are_ranked)
    products = list(_factored_fact(_NOT_ABOVE, needed, are_ranked))
    # The engines follow an order among particular items more cheaply than many small labels.
    if 2 * len(products) > len(needed):
        return (filled(shape, iter(row)) for row in (needed if are_ranked else rows))
    if are_ranked or (shape == _NOT_ABOVE and len(needed) == len(rows)):
        return products
    return _factored_fact(shape, rows, are_ranked)


def _factored_fact(shape: Fact, rows: Collection[WitnessRow], are_ranked: bool) -> Iterator[EventValue]:
    roles = Roles(shape, range(len(shape.places)), rows, are_ranked)
    if len(shape.places) == 2 and not shape.edges and roles.may_add_diagonal:
        for column in (0, 1):
            rows = _with_diagonal(rows, column, SOME if shape.is_negated else EVERY)
    return map(roles.event, products_of(rows, roles.variables))


def _without_implied_pairs(rows: Collection[WitnessRow]) -> Collection[WitnessRow]:
    """Of pairs that must all hold, keep those that do not follow from others."""
    kept: list[WitnessRow] = []
    below: defaultdict[Place, list[Place]] = defaultdict(list)
    for number, row in enumerate(rows):
        if not number & 1023:
            limits.checkpoint()
        below[row[0]].append(row[1])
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
