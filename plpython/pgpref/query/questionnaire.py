"""Decode the question and the bindings that a rewritten query computes. Anyone may send any, so all
checks are here.

A *question* is `{"version": 2, "rules": [rule, ...], "by_digest": {digest: members}}`. Views store the SQL
that builds it, so every released version stays readable. Version 1 has no `version` and no places.

A rule has `events`, `each`, `distinct`, `unjoined`, `compared` and `hard`, as in `conditions.RuleEvents`, and
the `labels` and `items` (their members) that all its sessions share. A *binding* is
`[rule number, {label: [members or digest, ...]}]`, for each rule that reads the session.

The members of a label are items. Those of a name like "(a,b,#1)" are groundings, each of which has the
items of a, the items of b and the place #1. A number may follow, to tell two such names apart.
A label whose name ends like "x#1" is a set in first or last.
"""

import re
from collections.abc import Iterable
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue, PrefError
from pgpref.events.language import (
    Event,
    Junction,
    Label,
    Not,
    Operand,
    Pattern,
    RankComparison,
    labels_of,
    parse_event,
)
from pgpref.models import stored
from pgpref.query.groundings import COMPARISONS, Choices, FrozenItems, Grounding, is_place

VERSION = 2
BYTES_PER_CHARACTER = 30
SMALL_TEXT = 100_000
_SET_NAME = re.compile(r".*#\d+")


class AskedRule:
    def __init__(self, data: Any) -> None:
        require(type(data) is dict)
        texts = _strings(data.get("events", []))
        self.events = tuple(_guarded(parse_event(text)) if text else Junction("and", ()) for text in texts)
        self.names = [{label.name for label in labels_of(each) if not label.is_item} for each in self.events]
        self.each = _strings(data.get("each", []))
        self.distinct = [(a, b) for a, b in (_strings(each, 2) for each in _list(data.get("distinct", [])))]
        self.compared = [tuple(_strings(each, 3)) for each in _list(data.get("compared", []))]
        self.is_unjoined = bool(data.get("unjoined"))
        self.is_hard = bool(data.get("hard"))
        self.required = frozenset([*self.each, *(name for event in self.events for name in _needed(event))])
        labels = _strings(data.get("labels", []))
        members = _list(data.get("items", []), len(labels))
        self.fixed = [self.choices(name, [each]) for name, each in zip(labels, members, strict=True)]
        in_events = {name for names in self.names for name in names}
        self.labels = in_events.union(*self.distinct)
        require(in_events.issuperset(self.each) and not any(map(is_place, self.labels)))
        require(all(is_place(a) and symbol in COMPARISONS and is_place(b) for a, symbol, b in self.compared))

    def choices(self, name: str, member_lists: Iterable[Any]) -> Choices:
        if not name.startswith("("):
            require(not is_place(name))
            return Choices([name], [{name: frozenset().union(*map(_items, member_lists))}], self.required)
        names = [each for each in name[1:].partition(")")[0].split(",") if each]
        groundings = [_grounding(names, each) for members in member_lists for each in _list(members or [])]
        return Choices(names, groundings, self.required)


class Questionnaire:
    """Everything that one statement asks."""

    def __init__(self, text: str) -> None:
        require_room(len(text))
        data = stored.decode(text, "question")
        require(type(data) is dict)
        if data.get("version", 1) not in range(1, VERSION + 1):
            hint = "Install the same version of pgpref on every server, or create the view again."
            raise PrefError("this query was rewritten by a later pgpref", hint=hint, sqlstate="55000")
        self.rules = [AskedRule(rule) for rule in _list(data.get("rules"))]
        self._by_digest = data.get("by_digest") or {}
        require(type(self._by_digest) is dict)
        self._shared: dict[tuple[int, str, str], Choices] = {}

    def bind(self, binding: str) -> tuple[list[tuple[AskedRule, list[Choices]]], bool]:
        """Each rule of a binding with all its labels, and whether it holds any items, so may never recur."""
        rules, has_items = [], False
        for entry in stored.decode(f"[{binding}]", "question"):
            number, labels = _list(entry, 2)
            require(type(number) is int and 0 <= number < len(self.rules) and type(labels) is dict)
            rule = self.rules[number]
            choices = list(rule.fixed)
            for name, references in labels.items():
                if len(_list(references)) == 1 and type(references[0]) is str:
                    if (key := (number, name, references[0])) not in self._shared:
                        self._shared[key] = rule.choices(name, map(self._members, references))
                    choices.append(self._shared[key])
                else:
                    has_items |= any(type(each) is not str for each in references)
                    choices.append(rule.choices(name, map(self._members, references)))
            if rule.compared:
                names = {name for each in choices for name in each.names}
                require(all(a in names and b in names for a, _, b in rule.compared))
            rules.append((rule, choices))
        return rules, has_items

    def _members(self, reference: Any) -> Any:
        if type(reference) is not str:
            return reference
        if f'"{reference}"' not in self._by_digest:
            hint = "Copy the rows of a view that changes from one scan to the next into a table."
            raise BadValue("a relation gave different rows when the query read it again", hint=hint)
        return self._by_digest[f'"{reference}"']


def require_room(characters: int) -> None:
    if characters > SMALL_TEXT:
        hint = "Raise pref.max_memory. If each session has its own labels, give the sessions a key."
        limits.require_memory(BYTES_PER_CHARACTER * characters, "holding the query's labels", hint)


def malformed() -> BadValue:
    return BadValue("malformed question", hint="Use the SQL that pref.rewrite gives.")


def require(is_well_formed: bool) -> None:
    if not is_well_formed:
        raise malformed()


def _list(value: Any, length: int | None = None) -> list[Any]:
    require(type(value) is list and length in (None, len(value)))
    return value  # type: ignore[no-any-return]


def _strings(value: Any, length: int | None = None) -> list[str]:
    require(all(type(each) is str for each in _list(value, length)))
    return value  # type: ignore[no-any-return]


def _items(members: Any) -> FrozenItems:
    limits.checkpoint()
    return frozenset([item for item in _list(members or []) if type(item) is str])


def _grounding(names: list[str], values: Any) -> Grounding:
    pairs = list(zip(names, _list(values, len(names)), strict=True))
    require(all(type(value) is int for name, value in pairs if is_place(name)))
    return {name: value if is_place(name) else _items(value) for name, value in pairs}


def is_ranked(label: Label) -> RankComparison:
    return RankComparison(Operand("first", label), "<=", Operand("size"))


def _guarded(event: Event, positive: bool = True) -> Event:
    """An unranked item's rank is like NULL: neither a comparison of it nor the negation of one holds."""
    match event:
        case Not(part):
            return Not(_guarded(part, not positive))
        case Junction(word, parts):
            return Junction(word, tuple(_guarded(part, positive) for part in parts))
        case RankComparison():
            items = [each for each in labels_of(event) if each.is_item or not _SET_NAME.fullmatch(each.name)]
            if guards := [guard for guard in map(is_ranked, items) if not (positive and guard == event)]:
                return (
                    Junction("and", (event, *guards))
                    if positive
                    else Junction("or", (event, *map(Not, guards)))
                )
    return event


def _needed(event: Event) -> set[str]:
    """Labels without which the event fails."""
    match event:
        case Junction(word, parts) if parts:
            return (set.union if word == "and" else set.intersection)(*map(_needed, parts))
        case RankComparison(Operand(label=Label() as label)) if event == is_ranked(label):
            return set() if label.is_item else {label.name}
        case Pattern():
            return {label.name for label in labels_of(event) if not label.is_item}
    return set()
