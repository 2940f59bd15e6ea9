"""PostgreSQL takes a parameter without a type for text, though it may hold a stored ballot or event."""

from pgpref.caches import memoized
from pgpref.errors import BadValue
from pgpref.events.labels import read_labels
from pgpref.events.language import is_stored_value
from pgpref.models import ballots, stored
from pgpref.server.functions import event_questions, evidence


def given(model: str, text: str, labels: str) -> str | None:
    if not is_stored_value(text):
        return evidence.given_event(model, text, labels)
    _refuse_labels(labels)
    if ballot := _as_ballot(text):
        return evidence.given_ballot(model, ballot)
    return event_questions.given(model, text)


@memoized(lambda text: 300 + 2 * len(text))
def _as_ballot(text: str) -> str:
    """Empty if the text is no ballot."""
    data = stored.decode(text, "ballot or event")
    is_ballot = isinstance(data, dict) and data.keys() & {"ranking", "pairs"}
    return ballots.dump(ballots.from_json(data)) if is_ballot else ""


def prob(model: str, text: str, labels: str, tolerance: float, seed: int) -> str | None:
    _refuse_labels(labels)
    return event_questions.prob(model, text, tolerance, seed)


def _refuse_labels(labels: str) -> None:
    if labels != "{}" and read_labels(labels):
        raise BadValue(
            "a stored ballot or event takes no labels", hint="Give them to pref.event(text, labels)."
        )
