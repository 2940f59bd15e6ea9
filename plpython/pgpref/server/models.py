"""SQL functions that build and read ranking models."""

from collections.abc import Iterator
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.inference import evidence, reading
from pgpref.inference.question import stored_components
from pgpref.models import ballots, rankings, stored
from pgpref.server.events import pointing_into, read_labels

MAX_SAMPLED_ITEMS = 1_000_000_000


_last_built = ""


def _dump(model: rankings.Model) -> str:
    """The domain checks each result at once, and need not parse a simple model that was just validated."""
    global _last_built
    _last_built = stored.dump(model)
    return _last_built


def check(text: str) -> bool:
    if text and text == _last_built:
        return True
    evidence.check_evidence(stored.load(text))
    return True


def mallows(ranking: list[Any], phi: float) -> str:
    return _dump(rankings.mallows(ranking, phi))


def generalized_mallows(ranking: list[Any], phis: list[Any]) -> str:
    return _dump(rankings.generalized_mallows(ranking, phis))


def rim(ranking: list[Any], insertion: list[Any]) -> str:
    return _dump(rankings.rim(ranking, insertion))


def plackett_luce(items: list[Any], worths: list[Any]) -> str:
    return _dump(rankings.plackett_luce(items, worths))


def items(model: str) -> list[str]:
    # The domain has checked the model, and queries call this for every session.
    data = stored.decode(model, "model")
    return list(data["items"] if data["kind"] == "mallows" else stored.from_json(data).items)


def mixture(models: list[Any], weights: list[Any]) -> str:
    if not all(isinstance(model, str) for model in models):
        raise BadValue("models must be a one-dimensional array, without NULL")
    return stored.dump(rankings.mixture([*map(stored.load, models)], weights))


def given_ballot(model: str, ballot: str) -> str:
    return stored.dump(reading.given(model, {"ballot": ballots.to_json(ballots.load(ballot))}))


def given_event(model: str, event: str, labels: str) -> str:
    with pointing_into(event):
        return stored.dump(reading.given(model, {"event": event, "labels": read_labels(labels)}))


def describe(model: str) -> str:
    return stored.encode(reading.describe(model))


def log_likelihood(model: str, ballot: str) -> float:
    return evidence.log_likelihood(stored_components(model), ballots.load(ballot))


likelihood = reading.likelihood


def sample(text: str, count: int, seed: int) -> Iterator[list[str]]:
    from pgpref.inference.sampling import sources

    model = stored.load(text)
    if count < 0:
        raise BadValue(f"n must not be negative, not {count}")
    limits.require_at_most(count * len(model.items), MAX_SAMPLED_ITEMS, "sampled items")
    return sources.sample(model, count, seed)
