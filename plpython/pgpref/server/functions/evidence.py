"""SQL functions that weigh evidence: they condition a model on it, or give its likelihood."""

from pgpref.events.labels import read_labels
from pgpref.inference.evidence import ballot_of
from pgpref.inference.questions import given, likelihood
from pgpref.models import ballots
from pgpref.server.functions.event_language import pointing_into, read_event
from pgpref.server.functions.models import built, items, trusted

log_likelihood = likelihood.log_likelihood


def given_ballot(model: str, ballot: str) -> str:
    if text := given.given_ballot(model, ballot):
        return trusted(text)
    return built(given.given(model, {"ballot": ballots.to_json(ballots.load(ballot))}))


def given_event(model: str, event: str, labels: str) -> str:
    with pointing_into(event):
        ranked = items(model)
        parsed, members = read_event(event, ranked), read_labels(labels)
        if ballot := ballot_of(parsed, members, ranked):
            return given_ballot(model, ballots.dump(ballot))
        return built(given.given(model, {"event": event, "labels": members}))
