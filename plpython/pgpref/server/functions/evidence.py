"""SQL functions that weigh evidence: they condition a model on it, or give its likelihood."""

from pgpref.caches import memoized
from pgpref.events.binding import Labels
from pgpref.events.labels import read_labels
from pgpref.events.language import Event, parse_event
from pgpref.inference.evidence import ballot_of
from pgpref.inference.questions import given, likelihood
from pgpref.models import ballots
from pgpref.server.functions.event_language import pointing_into, read_event
from pgpref.server.functions.models import built, items, trusted

log_likelihood = likelihood.log_likelihood


def plainly_given(model: str, ballot: str) -> str | None:
    """None if there is no ballot, or if it takes inference to see that it is possible."""
    text = given.given_ballot(model, ballot) if ballot else None
    return text and trusted(text)


def given_ballot(model: str, ballot: str) -> str:
    if text := plainly_given(model, ballot):
        return text
    return built(given.given(model, {"ballot": ballots.to_json(ballots.load(ballot))}))


def common_ballot(event: Event, labels: Labels) -> str:
    """The event as a stored ballot for all the models that rank its items, or else empty."""
    ballot = ballot_of(event, labels)
    return ballots.dump(ballot) if ballot else ""


@memoized(lambda event, labels: 2 * (len(event) + len(labels)))
def _written_ballot(event: str, labels: str) -> str:
    with pointing_into(event):
        return common_ballot(parse_event(event, is_strict=True), read_labels(labels))


def given_event(model: str, event: str, labels: str) -> str:
    if text := plainly_given(model, _written_ballot(event, labels)):
        return text
    with pointing_into(event):
        ranked = items(model)
        parsed, members = read_event(event, ranked), read_labels(labels)
        if ballot := ballot_of(parsed, members, ranked):
            return given_ballot(model, ballots.dump(ballot))
        return built(given.given(model, {"event": event, "labels": members}))
