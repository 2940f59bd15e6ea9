"""SQL functions that build values of pref.event."""

from typing import Any

import plpy

from pgpref import limits
from pgpref.caches import Shelf
from pgpref.errors import BadValue
from pgpref.events import values
from pgpref.events.factoring import Witnesses
from pgpref.events.labels import read_labels
from pgpref.events.language import is_stored_value
from pgpref.events.values import SEPARATOR, Fact
from pgpref.server.functions.event_language import pointing_into
from pgpref.server.postgres import backend
from pgpref.server.postgres.aggregate_states import AggregateStates, handle_of
from pgpref.server.postgres.json_casts import json_cast

MAX_WITNESSES = 2_000_000
# With the room that factoring needs if it can merge nothing.
_BYTES_PER_WITNESS, _BYTES_PER_CHARACTER = 750, 6

_last_built = ""
_warned_statement = 0  # a correlated subquery would warn for each row
_valid: Shelf[str, bool] = Shelf()
_written: Shelf[tuple[str, str], str] = Shelf()
_small_results: Shelf[tuple[str, bool], str] = Shelf()


def _built(text: str) -> str:
    """The domain checks each result at once, and need not read what was just written."""
    global _last_built
    _last_built = text
    return text


def check(text: str) -> bool:
    global _last_built
    is_new, _last_built = text == _last_built, ""
    if (text and is_new) or _valid.get(text):
        return True
    with pointing_into(text):
        values.load(text)
    return _valid.keep(text, True, len(text))


def as_json(text: str) -> str:
    """Without the digest, which holds only for the spacing and the order of keys that it was made with."""
    return values.json_of(values.load(text))


@json_cast
def from_json(text: str) -> str:
    if not is_stored_value(text):
        raise BadValue("the JSON of an event is an object, true or false")
    return _built(values.dump(values.load(text)))


def _flat(array: list[Any], what: str) -> list[Any]:
    if array and isinstance(array[0], list):
        raise BadValue(f"{what} must be a one-dimensional array")
    return array


def above(items: list[Any]) -> str | None:
    if None in _flat(items, "items"):
        return None
    return _built(values.dump(Fact(tuple(items)) if items else True))


def in_top(item: str, k: int) -> str:
    return _built(values.dump(Fact((item,), k)))


def event(text: str, labels: str) -> str:
    if (known := _written.get((text, labels))) is None:
        with pointing_into(text):
            known = values.dump(values.written(text, read_labels(labels)))
        _written.keep((text, labels), known, len(text) + len(labels) + len(known))
    return _built(known)


def conjunction(events: list[Any]) -> str | None:
    return _connected(True, events)


def disjunction(events: list[Any]) -> str | None:
    return _connected(False, events)


def _connected(is_and: bool, events: list[Any]) -> str | None:
    """As in SQL, a NULL makes the result NULL unless a constant decides it."""
    limits.require_at_most(len(events), MAX_WITNESSES, "events")
    parts = []
    for text in _flat(events, "events"):
        limits.checkpoint()
        if text is not None:
            parts.append(values.load(text))
    value = values.connected(is_and, parts)
    return None if None in events and value is not (not is_and) else _built(values.dump(value))


def negation(text: str) -> str:
    return _built(values.dump(values.opposite(values.load(text))))


class _WitnessState:
    """The rows of one aggregate. Its SQL state is a handle, if it has one yet, and then the latest rows."""

    def __init__(self) -> None:
        self.witnesses = Witnesses()
        self._count = 0

    def add(self, texts: list[str]) -> int:
        """Give the bytes that this takes."""
        size = 0
        for text in texts:
            if self.witnesses.add(values.load(text)):
                self._count += 1
                size += _BYTES_PER_WITNESS + _BYTES_PER_CHARACTER * len(text)
        limits.require_at_most(self._count, MAX_WITNESSES, "distinct witnesses")
        return size


_states = AggregateStates[_WitnessState]("gathering the witnesses of an event")


def flush(state: str) -> str:
    digits, *texts = state.split(SEPARATOR)
    handle = handle_of(digits) if digits else _states.start(_WitnessState())
    _states.grow(handle, _states.find(handle).add(texts))
    return str(handle)


def any_of(state: str) -> str:
    return _built(_result(state, False))


def all_of(state: str) -> str:
    global _warned_statement
    if not state and _warned_statement != backend.statement_start():
        _warned_statement = backend.statement_start()
        hint = "Check the conditions of its query."
        plpy.warning("pgpref: all_of has no rows, so it is true of every ranking", hint=hint)
    return _built(_result(state, True))


def _result(state: str, is_and: bool) -> str:
    """A subquery that runs for each session sees the same few rows again and again."""
    if known := _small_results.get((state, is_and)):
        return known
    digits, *texts = state.split(SEPARATOR)
    gathered = _states.finish(handle_of(digits)) if digits else _WitnessState()
    gathered.add(texts)
    text = values.dump(gathered.witnesses.joined(is_and))
    return text if digits else _small_results.keep((state, is_and), text, len(state) + len(text))
