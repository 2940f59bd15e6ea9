"""Turn an event value into an event of the language with its labels, for all models or for one."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from pgpref import limits
from pgpref.events.factoring import simplified
from pgpref.events.language import (
    Event,
    Junction,
    Label,
    Not,
    Operand,
    Pattern,
    RankComparison,
    junction_of,
    relabelled,
)
from pgpref.events.values import (
    EVERY_OTHER,
    SOME,
    Connective,
    EventValue,
    Fact,
    Place,
    Quantified,
    Written,
    connected,
    fact_count,
    is_universal,
    items_of,
    parsed,
    place_of,
)

MAX_FACTS = 100_000

FrozenItems = frozenset[str]


def translated(
    value: EventValue, is_narrowed: bool = False, prefix: str = "x"
) -> tuple[Event, dict[str, frozenset[str]]]:
    """`is_narrowed` says that the model ranks all of its items. Labels are the `prefix` and a number."""
    limits.require_at_most(fact_count(value), MAX_FACTS, "conditions on one model's items")
    translator = _Translator(is_narrowed, prefix)
    event = translator.event(value)
    return event, {label.name: items for (items, _), label in translator.labels.items()}


class _Translator:
    def __init__(self, is_narrowed: bool, prefix: str) -> None:
        self._is_narrowed = is_narrowed
        self._prefix = prefix
        self.labels: dict[tuple[FrozenItems, int], Label] = {}

    def event(self, value: EventValue) -> Event:
        limits.checkpoint()
        if isinstance(value, bool):
            return Junction("and" if value else "or", ())
        if isinstance(value, Connective):
            parts = list(map(self.event, value.parts))
            denied = [part.part for part in parts if isinstance(part, Not)]
            if not value.is_and or len(denied) < 2:
                return Junction("and" if value.is_and else "or", tuple(parts))
            # The binder and the engines know more about unions.
            rest = [part for part in parts if not isinstance(part, Not)]
            return junction_of("and", [*rest, Not(Junction("or", tuple(denied)))])
        event = self._written(value) if isinstance(value, Written) else self._fact(value)
        return Not(event) if value.is_negated else event

    def _labels_for(self, places: Iterable[Place]) -> list[Label]:
        """Equal sets get different labels here, since each chooses its own item."""
        labels = []
        seen: Counter[FrozenItems] = Counter()
        for place in places:
            if isinstance(place, str) and place:
                labels.append(Label(place, is_item=True))
            else:
                items = items_of(place)
                seen[items] += 1
                fresh = Label(f"{self._prefix}{len(self.labels) + 1}")
                labels.append(self.labels.setdefault((items, seen[items]), fresh))
        return labels

    def _written(self, value: Written) -> Event:
        labels = self._labels_for([Quantified(SOME, items) for _, items in value.labels])
        new = {Label(name): label for (name, _), label in zip(value.labels, labels, strict=True)}
        return relabelled(parsed(value.text), new)

    def _fact(self, fact: Fact) -> Event:
        labels = self._labels_for(fact.places)
        universal = list(map(is_universal, fact.places))
        if len(labels) > 1 or fact.edges:
            if not any(universal):
                return Pattern(tuple([(labels[better], labels[worse]) for better, worse in fact.order]))
            may_be_equal = any(isinstance(p, Quantified) and p.quantifier == EVERY_OTHER for p in fact.places)
            operator, bound = (
                "<=" if may_be_equal else "<",
                Operand("first" if universal[1] else "last", labels[1]),
            )
        else:
            operator, bound = "<=", Operand("size") if fact.top is None else Operand("zero", None, fact.top)
        parts: list[Event] = [
            RankComparison(Operand("last" if universal[0] else "first", labels[0]), operator, bound)
        ]
        for label, place in zip(labels, fact.places, strict=True):
            if is_universal(place) and not self._is_narrowed:
                count = Operand("zero", None, len(items_of(place)))
                parts.append(RankComparison(Operand("count", label), ">=", count))
        return junction_of("and", parts)


class Narrower:
    """Narrows an event to the items of one model after another, reading only the parts that name them."""

    def __init__(self, value: EventValue) -> None:
        whole = value if isinstance(value, Connective) else Connective(False, (value,))
        self._is_and, self._parts = whole.is_and, whole.parts
        self._always: list[int] = []
        self._by_item: defaultdict[str, list[int]] = defaultdict(list)
        for number, part in enumerate(self._parts):
            limits.checkpoint()
            if anchor := self._anchor(part):
                for item in anchor:
                    self._by_item[item].append(number)
            else:
                self._always.append(number)

    def _anchor(self, part: EventValue) -> FrozenItems | None:
        """Items of which one must be ranked for the part to matter."""
        inner = part.parts if isinstance(part, Connective) else (part,)
        facts = [fact for fact in inner if isinstance(fact, Fact) and fact.is_negated == self._is_and]
        return min([items_of(place) for fact in facts for place in fact.places], key=len, default=None)

    def within(self, items: FrozenItems) -> EventValue:
        numbers = set(self._always).union(*[self._by_item.get(item, ()) for item in items])
        return simplified(
            connected(self._is_and, [_narrowed(self._parts[n], items) for n in sorted(numbers)])
        )


def _narrowed(value: EventValue, ranked: FrozenItems) -> EventValue:
    limits.checkpoint()
    if isinstance(value, Connective):
        return connected(value.is_and, (_narrowed(part, ranked) for part in value.parts))
    if isinstance(value, Written):
        return value._replace(labels=tuple([(name, items & ranked) for name, items in value.labels]))
    if isinstance(value, bool):
        return value
    places = []
    for place in value.places:
        if isinstance(place, Quantified) and place.quantifier == SOME and (kept := place.items & ranked):
            place = place_of(SOME, kept)
        elif not items_of(place) <= ranked:
            return value.is_negated
        places.append(place)
    return value._replace(places=tuple(places))
