"""Read back the question and the bindings that a rewritten query computes, as questions for the engines.

A question is `{"rules": [rule, ...], "by_digest": {digest: piece}}`. A rule has `events`, `each`, `hard`
and `distinct`, as in `conditions.Conditions`, and the `labels` and `items` that all its sessions share. A
binding is `[rule number, {label: [piece or digest, ...]}]`, for each rule that reads the session. A piece
lists items or, for a label named like "(a,b)", groundings, each of which lists the items of a and of b.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from hashlib import blake2b
from itertools import product
from math import prod
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue, PastLimit
from pgpref.events.language import Event, Junction, Pattern, labels_of, parse_event
from pgpref.inference.question import Question
from pgpref.models import stored

MAX_ALTERNATIVES = 10_000
# Past these sizes it is cheaper to cut the labels down to each model's items first.
_FEW_ALTERNATIVES = 64
_FEW_ITEMS = 1000
_BYTES_PER_CHARACTER = 30
_SMALL_TEXT = 100_000

Items = frozenset[str]
Labels = dict[str, Items | None]  # None is every item


class _Choices:
    """The values of one label, or the groundings of several, of which any one may be chosen."""

    def __init__(self, name: str, pieces: Iterable[Any], required: Items) -> None:
        self.options: list[dict[str, Items]]
        if name.startswith("("):
            names = name[1:-1].split(",")
            self.options = [
                dict(zip(names, map(_items, grounding), strict=True))
                for piece in pieces
                for grounding in piece or ()
            ]
        else:
            names = [name]
            self.options = [{name: frozenset().union(*map(_items, pieces))}]
        self.size = sum(len(items) for option in self.options for items in option.values())
        self._required = [name for name in names if name in required]

    @cached_property
    def _by_item(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for number, option in enumerate(self.options):
            limits.checkpoint()
            for item in option[self._required[0]]:
                index.setdefault(item, []).append(number)
        return index

    def within(self, items: Items) -> list[dict[str, Items]]:
        options = self.options
        if self._required and len(options) > _FEW_ALTERNATIVES:
            numbers = {number for item in items for number in self._by_item.get(item, ())}
            options = [options[number] for number in sorted(numbers)]
        cut = [{name: label & items for name, label in option.items()} for option in options]
        by_value = {tuple(option.values()): option for option in cut if all(map(option.get, self._required))}
        return list(by_value.values())


class AskedRule:
    def __init__(self, data: dict[str, Any]) -> None:
        self.events = [parse_event(text) if text else Junction("and", ()) for text in data.get("events", ())]
        self.names = [{label.name for label in labels_of(each) if not label.is_item} for each in self.events]
        self.each = [str(name) for name in data.get("each", ())]
        self.distinct = [(str(first), str(second)) for first, second in data.get("distinct", ())]
        self.is_hard = bool(data.get("hard"))
        self.required = frozenset([*self.each, *(name for event in self.events for name in _nodes(event))])
        fixed = zip(data.get("labels", ()), data.get("items", ()), strict=True)
        self.fixed = [_Choices(name, [piece], self.required) for name, piece in fixed]


class BoundRule:
    """A rule with the labels of one session, or of one combination of sessions."""

    def __init__(self, rule: AskedRule, varying: list[_Choices]) -> None:
        self.rule = rule
        self.choices = [*rule.fixed, *varying]

    @property
    def needs_items(self) -> bool:
        count = prod(len(choices.options) for choices in self.choices)
        return bool(self.rule.each or self.rule.distinct) or count > _FEW_ALTERNATIVES

    def alternatives(self, items_by_session: Sequence[Items] | None) -> Iterator[Labels]:
        """The rule holds when its events do under any of these. Items are optional unless `needs_items`."""
        rule = self.rule
        unlabelled: Labels = {name: None for names in rule.names for name in names}
        if items_by_session is None:
            options = [choices.options for choices in self.choices]
        else:
            every_item = frozenset().union(*items_by_session)
            options = [choices.within(every_item) for choices in self.choices]
        require_few(prod(map(len, options)))
        for chosen in product(*options):
            limits.checkpoint()
            labels = unlabelled | {name: items for option in chosen for name, items in option.items()}
            if items_by_session is None or not (rule.each or rule.distinct):
                yield labels
                continue
            ranged = {name: every_item if items is None else items for name, items in labels.items()}
            for names, items in zip(rule.names, items_by_session, strict=True):
                ranged |= {name: ranged[name] & items for name in names & rule.required}
            yield from map(dict, _grounded(ranged, rule))


class Questionnaire:
    """Everything that one statement asks."""

    def __init__(self, text: str) -> None:
        if len(text) > _SMALL_TEXT:
            hint = "Raise pref.max_memory. If each session has its own labels, give the sessions a key."
            limits.require_memory(_BYTES_PER_CHARACTER * len(text), "holding the query's labels", hint)
        with Untrusted():
            data = json.loads(text)
            self.rules = [AskedRule(rule) for rule in data["rules"]]
            self._pieces = dict(data.get("by_digest") or {})
        self._shared: dict[tuple[object, ...], _Choices] = {}

    def bind(self, binding: str) -> tuple[list[BoundRule], bool]:
        """The rules of a binding, and whether it holds any items itself, so may never recur."""
        rules, has_items = [], False
        with Untrusted():
            for number, labels in json.loads(f"[{binding}]"):
                rule, varying = self.rules[number], []
                for name, pieces in labels.items():
                    inline = any(type(piece) is not str for piece in pieces)
                    has_items |= inline
                    key = (number, name, *pieces) if len(pieces) == 1 and not inline else ()
                    if (choices := self._shared.get(key)) is None:
                        choices = _Choices(name, map(self._piece, pieces), rule.required)
                    if key:
                        self._shared[key] = choices
                    varying.append(choices)
                rules.append(BoundRule(rule, varying))
        return rules, has_items

    def _piece(self, piece: Any) -> Any:
        if type(piece) is not str:
            return piece
        if f'"{piece}"' not in self._pieces:
            hint = "Copy the rows of a view that changes from one scan to the next into a table."
            raise BadValue("a relation gave different rows when the query read it again", hint=hint)
        return self._pieces[f'"{piece}"']


class SessionQuestion:
    """What one binding asks of a model. `charge` is told the size of each question that is kept.

    With `is_fleeting`, it will not be kept for long, so building it on whole labels would not pay.
    """

    def __init__(
        self, questions: Questionnaire, binding: str, charge: Callable[[int], None], is_fleeting: bool = False
    ) -> None:
        self._rules, has_items = questions.bind(binding)
        self._charge = charge
        self._by_items: dict[Items, Question] = {}
        size = sum(choices.size for rule in self._rules for choices in rule.choices)
        needs_items = any(rule.needs_items for rule in self._rules) or (
            (has_items or is_fleeting) and size > _FEW_ITEMS
        )
        self.for_every_model = None if needs_items else self._question(None)

    def for_model(self, model: str) -> Question:
        if self.for_every_model is not None:
            return self.for_every_model
        items = frozenset(stored.load(model).items)
        if items not in self._by_items:
            self._by_items[items] = self._question([items])
        return self._by_items[items]

    def _question(self, items: list[Items] | None) -> Question:
        alternatives: list[tuple[Event, Labels]] = []
        with Untrusted():
            for bound in self._rules:
                for labels in bound.alternatives(items):
                    alternatives.append((bound.rule.events[0], labels))
                    require_few(len(alternatives))
        sizes = (len(label or ()) + 10 for _, labels in alternatives for label in labels.values())
        self._charge(100 + sum(sizes) + sum(map(len, items or ())))
        return Question(alternatives)

    @property
    def is_itemwise(self) -> bool:
        return not any(bound.rule.is_hard for bound in self._rules)


def require_few(alternatives: int) -> None:
    if alternatives > MAX_ALTERNATIVES:
        raise PastLimit(
            f"the query's groundings for one session exceed the limit of {MAX_ALTERNATIVES:,}",
            hint="Use fewer variables that link items, or put one of them in the head.",
        )


def seed_from(*parts: object) -> int:
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=7).digest())


def _items(piece: Iterable[Any] | None) -> Items:
    limits.checkpoint()
    return frozenset(item for item in piece or () if type(item) is str)


def _nodes(event: Event) -> set[str]:
    """The labels of the pattern, which fails if any of them is empty."""
    if isinstance(event, Pattern):
        return {label.name for label in labels_of(event) if not label.is_item}
    if isinstance(event, Junction) and event.parts:
        return (set.union if event.operator == "and" else set.intersection)(*map(_nodes, event.parts))
    return set()


def _grounded(labels: dict[str, Items], rule: AskedRule) -> Iterator[dict[str, Items]]:
    """Fix variables to single items, until those that must differ have no item in common."""
    limits.checkpoint()
    if not all(labels[name] for name in rule.required):
        return
    clashes = [pair for pair in rule.distinct if not labels[pair[0]].isdisjoint(labels[pair[1]])]
    undecided = [name for name in rule.each if len(labels[name]) > 1] + [
        name for pair in clashes for name in pair
    ]
    if not undecided:
        yield labels
        return
    name = min(undecided, key=lambda name: (len(labels[name]) > 1, -undecided.count(name), len(labels[name])))
    others = [second if first == name else first for first, second in clashes if name in (first, second)]
    for item in sorted(labels[name]):
        only = frozenset([item])
        rest = {other: labels[other] - only for other in others}
        if all(rest.values()) and name not in rest:
            yield from _grounded(labels | rest | {name: only}, rule)


class Untrusted:
    """Anyone may call the internal functions, so what they are given is not trusted to have its shape."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, ValueError | TypeError | LookupError | AttributeError | RecursionError):
            raise BadValue("malformed question", hint="Use the SQL that pref.rewrite gives.") from None
