"""SQL functions that ask a value of pref.event about a model."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import Any

from pgpref import limits
from pgpref._interner import Interner
from pgpref.caches import Shelf
from pgpref.events import values
from pgpref.events.binding import require_ranked
from pgpref.events.labels import read_labels
from pgpref.events.language import Event, labels_of, quoted_item, text_of
from pgpref.events.narrowing import Narrower
from pgpref.events.translation import is_translatable, translated
from pgpref.events.values import EventValue, Fact
from pgpref.inference.evidence import ballot_of
from pgpref.inference.questions.probability import Question
from pgpref.models import ballots, stored
from pgpref.server.functions import evidence, model_ranks
from pgpref.server.functions.event_language import answer

# With more conditions than this it pays to narrow the event to each model's items.
_FEW_FACTS = 64
_ITEMS_SHOWN = 10
_CHARACTERS_SHOWN = 1000

_serial_numbers = count()
_narrowed_questions: Shelf[tuple[int, frozenset[str]] | EventValue, Question] = Shelf()


class _ReadEvent:
    def __init__(self, text: str) -> None:
        self._serial_number = next(_serial_numbers)
        self._value = values.load(text)
        self._ballot: str | None = None

    @cached_property
    def shared(self) -> Question | None:
        """Its question for every model, if it has one."""
        is_shared = values.fact_count(self._value) <= _FEW_FACTS and is_translatable(self._value)
        return Question([translated(self._value)]) if is_shared else None

    @cached_property
    def _narrower(self) -> Narrower:
        return Narrower(self._value)

    @cached_property
    def _named(self) -> tuple[frozenset[str], Interner] | None:
        """Its items, unless no model could rank them all."""
        if len(named := values.named_items(self._value)) > limits.MAX_ITEMS:
            return None
        names = Interner(0, len(named), "items", True)
        for item in named:
            names.number_of(item)
        return frozenset(named), names

    def _ranked_by(self, model: str) -> frozenset[str] | None:
        """Its items, if the model ranks them all. It then means the same, whatever else the model ranks."""
        named = self._named
        return named[0] if named and stored.is_seen_to_rank(model, named[1]) else None

    def as_ballot(self, model: str) -> str:
        """The stored ballot that such models share, or else empty."""
        if (items := self._ranked_by(model)) is None:
            return ""
        if self._ballot is None:
            self._ballot = evidence.common_ballot(*translated(self._narrower.within(items, may_share=True)))
        return self._ballot

    def for_model(self, model: str) -> Question:
        if (items := self._ranked_by(model)) is None:
            items = stored.item_set(model)
        key = self._serial_number, items
        if (question := _narrowed_questions.get(key)) is None:
            value = self._narrower.within(items, may_share=True)
            size = 5000 + 100 * len(items) + 500 * values.fact_count(value)
            question = _narrowed_questions.get(value) or _narrowed_questions.keep(
                value, Question([translated(value)]), size
            )
            _narrowed_questions.keep(key, question, size)
        return question

    def spelled(self, items: Sequence[str], prefix: str = "x") -> tuple[Event, Mapping[str, frozenset[str]]]:
        """The event in the language, for a model of these items."""
        value = self._value
        is_narrow = isinstance(value, Fact) and values.is_plain(value.places) and "" not in value.places
        event, labels = translated(value if is_narrow else self._narrower.within(frozenset(items)), prefix)
        require_ranked(labels_of(event), items)
        return event, labels


# Keyed by the text, or by the head of a long one. Reading a text checks that its head belongs to it.
_asked: Shelf[str | bytes, _ReadEvent] = Shelf()


def _read(text: str) -> _ReadEvent:
    key = head.encode() if (head := values.head_of(text)) else text
    return _asked.get(key) or _asked.keep(key, _ReadEvent(text), 5000 + 20 * len(text))


def _find(text_or_head: str | bytes) -> _ReadEvent | None:
    return _asked.get(text_or_head) if isinstance(text_or_head, bytes) else _read(text_or_head)


def prob(model: str, text_or_head: str | bytes, tolerance: float, seed: int) -> str | None:
    if not (asked := _asked.get(text_or_head) or _find(text_or_head)):
        return None
    return answer(asked.shared or asked.for_model(model), model, tolerance, seed)


def _as_json(labels: Mapping[str, Any]) -> str:
    return stored.encode({name: sorted(items) for name, items in labels.items()})


def given(model: str, text_or_head: str | bytes) -> str | None:
    if not (asked := _find(text_or_head)):
        return None
    if text := evidence.plainly_given(model, asked.as_ballot(model)):
        return text
    event, labels = asked.spelled(items := stored.item_list(model))
    if ballot := ballot_of(event, labels, items):
        return evidence.given_ballot(model, ballots.dump(ballot))
    return evidence.given_event(model, text_of(event), _as_json(labels))


def joint_positions(
    model: str, terms: list[Any], labels: str, text_or_head: str | bytes
) -> Iterable[tuple[list[int | None], float]]:
    if not (asked := _find(text_or_head)):
        return ()
    own = read_labels(labels)
    prefix = "event "
    while any(name.startswith(prefix) for name in own):
        prefix += prefix
    event, more = asked.spelled(stored.item_list(model), prefix)
    return model_ranks.joint_positions(model, terms, _as_json({**own, **more}), text_of(event))


def explain(model: str, text: str) -> list[str]:
    event, labels = _read(text).spelled(stored.item_list(model))
    written = text_of(event)
    lines = [f"event: {written[:_CHARACTERS_SHOWN]}{' ...' * (len(written) > _CHARACTERS_SHOWN)}"]
    for name, items in labels.items():
        shown = ", ".join(map(quoted_item, sorted(items)[:_ITEMS_SHOWN])) or "no items"
        more = f" and {len(items) - _ITEMS_SHOWN:,} more" if len(items) > _ITEMS_SHOWN else ""
        lines.append(f"label {name}: {shown}{more}")
    return [*lines, *[f"method: {line}" for line in Question([(event, labels)]).explain(model)]]
