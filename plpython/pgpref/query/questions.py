"""Turn the rules that read a session, with their labels, into a question for the engines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import product
from math import prod

from pgpref import limits
from pgpref.events.language import Event
from pgpref.inference.questions.probability import Question
from pgpref.query.distinct import Conjuncts, LabelSets, Pair, item_by_item, ordered
from pgpref.query.groundings import (
    FEW_ALTERNATIVES,
    MAX_ALTERNATIVES,
    Choices,
    FrozenItems,
    Grounding,
    joined,
    require_few,
)
from pgpref.query.questionnaire import AskedRule, Questionnaire, require

# Past this size it is cheaper to cut a label that serves few sessions down to each model's items first.
_FEW_ITEMS = 1000


def alternatives(
    rule: AskedRule, choices: list[Choices], items_by_session: Sequence[FrozenItems]
) -> Iterator[tuple[Conjuncts, LabelSets]]:
    """In models of these items, the rule holds when the events of any alternative do under its labels."""
    every_item = frozenset().union(*items_by_session)
    for events, labels, distinct in _combined(rule, [each.within(every_item) for each in choices]):
        if not (rule.each or distinct):
            yield events, labels
            continue
        ranged = {
            name: every_item if items is None else items
            for name, items in labels.items()
            if name in rule.labels
        }
        for names, items in zip(rule.names, items_by_session, strict=True):
            ranged |= {name: ranged[name] & items for name in names & rule.required}
        yield from ((events, each) for each in item_by_item(ranged, distinct, rule.each, rule.required))


def _alternatives_for_any_items(
    rule: AskedRule, choices: list[Choices]
) -> list[tuple[Conjuncts, LabelSets]] | None:
    relations, most = [each.groundings for each in choices], FEW_ALTERNATIVES
    if rule.is_unjoined:  # joining leaves fewer, and for labels that vary it is done for each binding
        most = MAX_ALTERNATIVES if choices == rule.fixed else 4 * FEW_ALTERNATIVES
    if rule.each or prod(map(len, relations)) > most:
        return None
    combined = list(_combined(rule, relations))
    if len(combined) > FEW_ALTERNATIVES or any(distinct for _, _, distinct in combined):
        return None
    return [(events, labels) for events, labels, _ in combined]


def _combined(
    rule: AskedRule, relations: list[list[Grounding]]
) -> Iterator[tuple[Conjuncts, LabelSets, list[Pair]]]:
    if rule.is_unjoined:
        relations = [joined(relations, rule.compared)]
    require_few(prod(map(len, relations)))
    for chosen in product(*relations):
        limits.checkpoint()
        labels: LabelSets = dict.fromkeys(rule.labels)
        for grounding in chosen:
            labels |= grounding
        yield (
            ordered(rule.events, labels, rule.distinct, rule.each)
            if rule.distinct
            else (rule.events, labels, [])
        )


class SessionQuestion:
    """What one binding asks of a model.

    With `is_fleeting`, it will not be kept for long, so building it on whole labels would not pay.
    """

    def __init__(self, questions: Questionnaire, binding: str, is_fleeting: bool = False) -> None:
        self._rules, has_items = questions.bind(binding)
        require(all(len(rule.events) == 1 for rule, _ in self._rules))
        self.for_any_items: Question | None = None
        self.size = len(binding)  # roughly, in items
        if (has_items or is_fleeting) and sum(
            each.size for _, choices in self._rules for each in choices
        ) > _FEW_ITEMS:
            return
        found: list[tuple[Conjuncts, LabelSets]] = []
        for rule, choices in self._rules:
            if (own := _alternatives_for_any_items(rule, choices)) is None:
                return
            found += own
        self.for_any_items, size = _question(found)
        self.size += size

    def for_items(self, items: FrozenItems) -> tuple[Question, int]:
        """The question for models of these items, and its size."""
        return _question(
            each for rule, choices in self._rules for each in alternatives(rule, choices, [items])
        )

    @property
    def is_itemwise(self) -> bool:
        return not any(rule.is_hard for rule, _ in self._rules)


def _question(found: Iterable[tuple[Conjuncts, LabelSets]]) -> tuple[Question, int]:
    listed: list[tuple[Event, LabelSets]] = []
    for (event,), labels in found:
        listed.append((event, labels))
        require_few(len(listed))
    sizes = [len(items) for _, labels in listed for items in labels.values() if type(items) is frozenset]
    return Question(listed), 100 + sum(sizes) + 10 * len(sizes)


def seed_from(*parts: object) -> int:
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=7).digest())
