"""The values of pref.event: formulas over items that are data, and their stored form.

A value is stored as JSON, or is an event of the language that needs no labels. A long one starts with a
digest of the rest, by which a row can name it without reading it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from json.encoder import encode_basestring as quoted
from typing import Any, NamedTuple

from pgpref import limits
from pgpref.caches import memoized
from pgpref.errors import BadValue
from pgpref.events.labels import members_of
from pgpref.events.language import Event, is_stored_value, labels_of, parse_event
from pgpref.models import stored
from pgpref.syntax import MAX_NESTING

SOME, EVERY, EVERY_OTHER = "some", "every", "every_other"
# Whether a distinct choice exists is found by trying them all.
MAX_DISTINCT_PLACES = 6

# No stored value holds this character, so it can stand between them.
SEPARATOR = "\x1e"
_DIGEST_START = '{"digest":"'
_HEAD_LENGTH = len(_DIGEST_START) + 34
_LONG_BYTES = 400
# By whether it is an "and", and an aggregate. Stored values spell any_of as "or", which keeps their meaning.
_KEYS = {(True, False): "and", (False, False): "either", (True, True): "all_of", (False, True): "or"}
_PLAIN_CHAIN = re.compile(r'\{"above":\["([^"\\\0-\x1f]*+(?:","[^"\\\0-\x1f]*+)*+)"\]\}')


class Quantified(NamedTuple):
    """Some of the items, every one, or every one but the item that it is compared with."""

    quantifier: str
    items: frozenset[str]


Place = str | Quantified
Edges = tuple[tuple[int, int], ...]


class Fact(NamedTuple):
    """The places come in this order; or in that of the `edges`; or the only one is within the `top` ranks.

    A set stands for those of its items that the model ranks. "Every" stands only where the order of the
    quantifiers makes no difference: in no pattern, and in no chain with "some" between its ends.

    With `is_distinct`, a choice that compares an item with itself is no witness, instead of a false one.
    """

    places: tuple[Place, ...]
    top: int | None = None
    edges: Edges | None = None
    is_negated: bool = False
    is_distinct: bool = False

    @property
    def order(self) -> Edges:
        return self.edges or tuple([(n - 1, n) for n in range(1, len(self.places))])


class Written(NamedTuple):
    """An event of the language, with the labels that it uses."""

    text: str
    labels: tuple[tuple[str, frozenset[str]], ...]
    is_negated: bool = False


class Connective(NamedTuple):
    """An aggregate passes over the parts that name an item which the model lacks, and has a `fallback`.

    That is its value if it passes over them all and stands in no other aggregate: false, unless negated.
    """

    is_and: bool
    parts: tuple[EventValue, ...]
    fallback: bool | None = None

    @property
    def is_aggregate(self) -> bool:
        return self.fallback is not None


EventValue = bool | Fact | Written | Connective

parsed = memoized(lambda text: 500 + 50 * len(text))(lambda text: parse_event(text, is_strict=True))


def items_of(place: Place) -> frozenset[str]:
    return frozenset([place]) if isinstance(place, str) else place.items


def place_of(quantifier: str, items: frozenset[str]) -> Place:
    return (
        next(iter(items)) if len(items) == 1 and quantifier != EVERY_OTHER else Quantified(quantifier, items)
    )


def is_universal(place: Place) -> bool:
    return not isinstance(place, str) and place.quantifier != SOME


def is_existential(place: Place) -> bool:
    return not isinstance(place, str) and place.quantifier == SOME


def is_plain(places: Iterable[Place]) -> bool:
    return Quantified not in map(type, places)


def skips_equal_items(fact: Fact) -> bool:
    return fact.is_distinct or any(type(p) is Quantified and p.quantifier == EVERY_OTHER for p in fact.places)


def comparable(edges: Iterable[tuple[int, int]]) -> dict[int, set[int]]:
    """For each place, the others that these edges put above or below it."""
    above: defaultdict[int, set[int]] = defaultdict(set)
    for better, worse in edges:
        above[worse].add(better)
    others: defaultdict[int, set[int]] = defaultdict(set)
    for place, parents in above.items():
        reached = list(parents)
        for better in reached:
            reached += above.get(better, set()).difference(reached)
            if better != place:
                others[place].add(better)
                others[better].add(place)
    return others


def written(text: str, labels: Mapping[str, Iterable[str]]) -> Written:
    event: Event = parsed(text)
    names = sorted({label.name for label in labels_of(event) if not label.is_item})
    return Written(text, tuple([(name, frozenset(members_of(labels, name))) for name in names]))


def connected(is_and: bool, parts: Iterable[EventValue]) -> EventValue:
    """The parts keep their order, from which factoring learns the role of each item."""
    flat: list[EventValue] = []
    for part in parts:
        if part is (not is_and):
            return part
        if isinstance(part, Connective) and part.is_and == is_and and not part.is_aggregate:
            flat += part.parts
        elif part is not is_and:
            flat.append(part)
    return Connective(is_and, tuple(flat)) if len(flat) > 1 else flat[0] if flat else is_and


def aggregated(is_and: bool, witnesses: Sequence[EventValue]) -> EventValue:
    if (not is_and) in witnesses:
        return not is_and
    return Connective(is_and, tuple(witnesses), False) if any(w is not is_and for w in witnesses) else is_and


def opposite(value: EventValue) -> EventValue:
    limits.checkpoint()
    if isinstance(value, bool):
        return not value
    if isinstance(value, Connective):
        fallback = not value.fallback if value.is_aggregate else None
        return Connective(not value.is_and, tuple(map(opposite, value.parts)), fallback)
    return value._replace(is_negated=not value.is_negated)


def leaves(value: EventValue) -> Iterator[Fact | Written]:
    if isinstance(value, Connective):
        for part in value.parts:
            yield from leaves(part)
    elif not isinstance(value, bool):
        yield value


def named_items(value: EventValue) -> set[str]:
    """The items of its facts, and the members of its labels."""
    named: set[str] = set()
    for leaf in leaves(value):
        named.update(*(map(items_of, leaf.places) if isinstance(leaf, Fact) else dict(leaf.labels).values()))
    return named


def fact_count(value: EventValue) -> int:
    return sum(1 for _ in leaves(value))


def dump(value: EventValue) -> str:
    text = json_of(value)
    if len(text.encode()) <= _LONG_BYTES:
        return text
    return _head_for(text[1:]) + text[1:]


def _head_for(rest: str) -> str:
    from hashlib import blake2b

    return f'{_DIGEST_START}{blake2b(rest.encode(), digest_size=16).hexdigest()}",'


def head_of(text: str) -> str | None:
    """The start of a long value, which no other valid value has."""
    return text[:_HEAD_LENGTH] if text.startswith(_DIGEST_START) else None


def json_of(value: EventValue, depth: int = 0) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Connective):
        if value.fallback:
            return f'{{"not":{json_of(opposite(value), depth + 1)}}}'
        limits.require_at_most(depth + 1, MAX_NESTING, "levels of events within events")
        parts = []
        for part in value.parts:
            limits.checkpoint()
            parts.append(json_of(part, depth + 1))
        return f'{{"{_KEYS[value.is_and, value.is_aggregate]}":[{",".join(parts)}]}}'
    if isinstance(value, Written):
        labels = ",".join([f"{quoted(name)}:{_array(items)}" for name, items in value.labels])
        text = f'{{"event":{quoted(value.text)},"labels":{{{labels}}}}}'
    else:
        places = ",".join(
            [quoted(p) if isinstance(p, str) else f'{{"{p[0]}":{_array(p[1])}}}' for p in value.places]
        )
        if value.top is not None:
            text = f'{{"in_top":[{places},{value.top}]}}'
        elif value.edges:
            text = f'{{"pattern":[{places}],"edges":{stored.encode(value.edges)}}}'
        else:
            text = f'{{"above":[{places}]}}'
        if value.is_distinct:
            text = f'{text[:-1]},"distinct":true}}'
    return f'{{"not":{text}}}' if value.is_negated else text


def _array(items: frozenset[str]) -> str:
    return f"[{','.join(map(quoted, sorted(items)))}]"


def load(text: str) -> EventValue:
    if (head := head_of(text)) and head != _head_for(text[_HEAD_LENGTH:]):
        raise BadValue("malformed event: its digest does not match", hint="After an edit, remove the digest.")
    if plain := _PLAIN_CHAIN.fullmatch(text):
        return Fact(tuple(plain[1].split('","')))
    if len(text) > 100_000:
        limits.require_memory(30 * len(text), "reading the event")
    if is_stored_value(text):
        return _from_json(stored.decode(text, "event"), 0)
    if SEPARATOR in text:
        raise BadValue("malformed event: it holds a control character")
    return written(text, {})


def _from_json(data: Any, depth: int) -> EventValue:
    limits.checkpoint()
    # A "not" is a level here, but only a leaf has one when the value is written out.
    if depth > MAX_NESTING:
        limits.require_at_most(depth - 1, MAX_NESTING, "levels of events within events")
    if isinstance(data, dict):
        data.pop("digest", None)
    match data:
        case bool():
            return data
        case {"distinct": True, **rest}:
            fact = _from_json(rest, depth)
            if isinstance(fact, Fact) and len(fact.places) <= MAX_DISTINCT_PLACES:
                return fact._replace(is_distinct=True)
        case {"above": list(places)} if len(data) == 1:
            fact = Fact(tuple(map(_place, places)))
            if not (any(map(is_universal, fact.places)) and any(map(is_existential, fact.places[1:-1]))):
                return fact if places else True
        case {"in_top": [place, int(top)]} if len(data) == 1 and type(top) is int and abs(top) <= 1 << 31:
            return Fact((_place(place),), top)
        case {"pattern": list(places), "edges": list(edges)} if len(data) == 2 and _joins(edges, len(places)):
            fact = Fact(tuple(map(_place, places)), None, tuple(map(tuple, edges)))
            if not any(map(is_universal, fact.places)):
                return fact
        case {"event": str(text), "labels": dict(labels)} if len(data) == 2:
            if all(map(_are_items, labels.values())):
                return written(text, labels)
        case {"not": part} if len(data) == 1:
            return opposite(_from_json(part, depth + 1))
        case {"and": list(parts)} | {"either": list(parts)} if len(data) == 1:
            return connected("and" in data, [_from_json(part, depth + 1) for part in parts])
        case {"all_of": list(parts)} | {"or": list(parts)} if len(data) == 1:
            return aggregated("all_of" in data, [_from_json(part, depth + 1) for part in parts])
    raise _malformed()


def _place(data: Any) -> Place:
    if isinstance(data, str):
        return data
    if isinstance(data, dict) and len(data) == 1:
        [(quantifier, items)] = data.items()
        if quantifier in (SOME, EVERY, EVERY_OTHER) and items and _are_items(items):
            return place_of(quantifier, frozenset(items))
    raise _malformed()


def _are_items(data: Any) -> bool:
    return isinstance(data, list) and set(map(type, data)) <= {str}


def _joins(edges: list[Any], count: int) -> bool:
    """Whether these are edges that reach each of so many places, and no other."""
    are_pairs = all(isinstance(edge, list) and [*map(type, edge)] == [int, int] for edge in edges)
    return count > 0 and are_pairs and {end for edge in edges for end in edge} == set(range(count))


def _malformed() -> BadValue:
    return BadValue("malformed event", hint="Build events with pref.above, pref.in_top and their relatives.")
