"""PostgreSQL takes a parameter without a type for text, though it may hold a stored ballot or event."""

from pgpref.errors import BadValue
from pgpref.events.labels import read_labels
from pgpref.events.language import is_stored_value
from pgpref.models import ballots, stored
from pgpref.server.functions import event_questions, evidence


def given(model: str, text: str, labels: str) -> str | None:
    if not is_stored_value(text):
        return evidence.given_event(model, text, labels)
    _refuse_labels(labels)
    data = stored.decode(text, "ballot or event")
    if isinstance(data, dict) and data.keys() & {"ranking", "pairs"}:
        return evidence.given_ballot(model, ballots.dump(ballots.from_json(data)))
    return event_questions.given(model, text)


def prob(model: str, text: str, labels: str, tolerance: float, seed: int) -> str | None:
    _refuse_labels(labels)
    return event_questions.prob(model, text, tolerance, seed)


def _refuse_labels(labels: str) -> None:
    if read_labels(labels):
        raise BadValue(
            "a stored ballot or event takes no labels", hint="Give them to pref.event(text, labels)."
        )
