"""Turn an event value into an event of the language with its labels."""

from collections import Counter
from collections.abc import Iterable

from pgpref import limits
from pgpref.events.factoring import FEW_PARTS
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
    fact_count,
    is_plain,
    is_universal,
    items_of,
    opposite,
    parsed,
)

MAX_FACTS = 100_000

FrozenItems = frozenset[str]


def is_translatable(value: EventValue, is_witness: bool = False) -> bool:
    """Whether one event of the language serves models of any items: to pass over is then to be false."""
    if isinstance(value, Fact):
        has_every = any(map(is_universal, value.places))
        return not (has_every or (is_witness and value.is_negated) or "" in value.places)
    if not isinstance(value, Connective):
        return True
    if value.is_aggregate:
        value = opposite(value) if value.fallback and not is_witness else value
        assert isinstance(value, Connective)
        return not value.is_and and all(is_translatable(part, True) for part in value.parts)
    is_allowed = value.is_and if is_witness else len(value.parts) <= FEW_PARTS
    return is_allowed and all(is_translatable(part, is_witness) for part in value.parts)


def translated(value: EventValue, prefix: str = "x") -> tuple[Event, dict[str, frozenset[str]]]:
    """The value must be narrowed, or translatable. Labels are the `prefix` and a number."""
    limits.require_at_most(fact_count(value), MAX_FACTS, "conditions on one model's items")
    translator = _Translator(prefix)
    event = translator.event(value)
    return event, {label.name: items for (items, _), label in translator.labels.items()}


class _Translator:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self.labels: dict[tuple[FrozenItems, int], Label] = {}

    def event(self, value: EventValue, is_witness: bool = False) -> Event:
        limits.checkpoint()
        if isinstance(value, bool):
            return Junction("and" if value else "or", ())
        if isinstance(value, Connective):
            parts = [self.event(part, is_witness or value.is_aggregate) for part in value.parts]
            denied = [part.part for part in parts if isinstance(part, Not)]
            if not value.is_and or len(denied) < 2:
                return Junction("and" if value.is_and else "or", tuple(parts))
            # The binder and the engines know more about unions.
            rest = [part for part in parts if not isinstance(part, Not)]
            return junction_of("and", [*rest, Not(Junction("or", tuple(denied)))])
        event = self._written(value) if isinstance(value, Written) else self._fact(value, is_witness)
        return Not(event) if value.is_negated else event

    def _labels_for(self, places: Iterable[Place], must_be_ranked: bool = False) -> list[Label]:
        """Equal sets get different labels here, since each chooses its own item."""
        labels = []
        seen: Counter[FrozenItems] = Counter()
        for place in places:
            if isinstance(place, str) and place:
                labels.append(Label(place, True, must_be_ranked))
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

    def _fact(self, fact: Fact, is_witness: bool) -> Event:
        labels = self._labels_for(fact.places, must_be_ranked=not is_witness and is_plain(fact.places))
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
        return RankComparison(Operand("last" if universal[0] else "first", labels[0]), operator, bound)
