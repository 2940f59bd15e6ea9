"""Write a set of rows as few products of sets.

A row is a witness: one value for each of its variables. A product holds a set in place of a value, and stands
for every row that can be chosen from it. No step depends on the order of the rows.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from pgpref import limits
from pgpref.events.values import Place, Quantified, items_of, place_of

WitnessRow = tuple[Place, ...]
FrozenItems = frozenset[str]

# Splitting compares every two products.
_MOST_TO_SPLIT = 500
# A set for each row would double the cost of witnesses that form no product.
_MOST_LONE_ROWS_TO_COMPLETE = 10_000


class FreeColumn(NamedTuple):
    """A column whose values can be gathered under a quantifier.

    A row in which it equals one of its `rivals` is false, so such rows may be added at will.
    """

    column: int
    quantifier: str
    rivals: tuple[int, ...] = ()

    def can_merge(self, place: Place) -> bool:
        return isinstance(place, str) or place.quantifier == self.quantifier


def products_of(rows: Collection[WitnessRow], variables: Sequence[FreeColumn]) -> Collection[WitnessRow]:
    rows = _merged(rows, variables)
    for variable in variables:
        if 2 < len(rows) <= _MOST_TO_SPLIT:
            others = [other for other in variables if other is not variable]
            rows = min(rows, _merged(set(_split(rows, variable)), [*others, variable]), key=len)
    return rows


def completed(sets: Collection[tuple[FrozenItems, list[str]]]) -> list[FrozenItems]:
    """Add to each set its spare items where that makes it equal to more of the others.

    This gives a product back the diagonal that `a <> b` took out.
    """
    universe = frozenset().union(*{items for items, _ in sets})
    choices = []
    popularity: Counter[FrozenItems] = Counter()
    for items, spare in sets:
        limits.checkpoint()
        missing = [item for item in spare if item in universe and item not in items]
        choices.append((items, items.union(missing) if missing else items))
        popularity[items] += 1
        if missing:
            popularity[choices[-1][1]] += 1
    return [wide if popularity[wide] > popularity[items] else items for items, wide in choices]


def _merged(rows: Collection[WitnessRow], variables: Sequence[FreeColumn]) -> Collection[WitnessRow]:
    before = len(rows) + 1
    while 1 < len(rows) < before:
        before = len(rows)
        for variable in variables:
            rows = _merged_along(rows, variable)
    return rows


def _merged_along(rows: Collection[WitnessRow], variable: FreeColumn) -> set[WitnessRow]:
    """Rows that differ only in this variable are one."""
    column, after = variable.column, variable.column + 1
    merged: set[WitnessRow] = set()
    groups: defaultdict[WitnessRow, list[str]] = defaultdict(list)
    for number, row in enumerate(rows):
        if not number & 1023:
            limits.checkpoint()
        place = row[column]
        if isinstance(place, str):
            groups[row[:column] + row[after:]].append(place)
        elif variable.can_merge(place):
            groups[row[:column] + row[after:]] += place.items
        else:
            merged.add(row)

    rivals = [rival - (rival > column) for rival in variable.rivals]
    sets: dict[WitnessRow, tuple[FrozenItems, list[str]]] = {}
    for rest, members in groups.items():
        limits.checkpoint()
        if len(members) == 1 and len(groups) > _MOST_LONE_ROWS_TO_COMPLETE:
            merged.add((*rest[:column], members[0], *rest[column:]))
        else:
            sets[rest] = frozenset(members), [item for n in rivals if isinstance(item := rest[n], str)]
    for rest, items in zip(sets, completed(sets.values()), strict=True):
        limits.checkpoint()
        merged.add((*rest[:column], place_of(variable.quantifier, items), *rest[column:]))
    return merged


def _split(rows: Collection[WitnessRow], variable: FreeColumn) -> Iterator[WitnessRow]:
    """Replace a set that is the union of others by the least of those, so that products may overlap."""
    column = variable.column
    subsets_of: dict[FrozenItems, list[FrozenItems]] = {}
    least: list[FrozenItems] = []
    for items in sorted({items_of(row[column]) for row in rows if variable.can_merge(row[column])}, key=len):
        limits.checkpoint()
        subsets = [subset for subset in least if subset < items]
        if frozenset().union(*subsets) == items:
            subsets_of[items] = subsets
        else:
            least.append(items)
    for row in rows:
        place = row[column]
        if isinstance(place, Quantified) and variable.can_merge(place) and place.items in subsets_of:
            for subset in subsets_of[place.items]:
                yield (*row[:column], place_of(variable.quantifier, subset), *row[column + 1 :])
        else:
            yield row
