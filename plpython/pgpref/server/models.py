"""SQL functions that build and read ranking models."""

import math
from collections.abc import Iterator
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.inference import evidence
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
    model = stored.load(text)
    if isinstance(model, rankings.Mixture | rankings.Conditioned):
        evidence.check_evidence(model)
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
    return _given(model, {"ballot": ballots.to_json(ballots.load(ballot))})


def given_event(model: str, event: str, labels: str) -> str:
    with pointing_into(event):
        return _given(model, {"event": event, "labels": read_labels(labels)})


def _given(text: str, data: dict[str, Any]) -> str:
    model = stored.load(text)
    if "labels" in data:
        known = set(model.items)
        data["labels"] = {name: sorted(known.intersection(items)) for name, items in data["labels"].items()}
    evidence.require_possible(
        evidence.condition(stored_components(text), evidence.read_evidence(data, model.items))[0]
    )
    if isinstance(model, rankings.Conditioned):
        return stored.dump(model._replace(evidence=(*model.evidence, data)))
    return stored.dump(rankings.Conditioned(model.items, model, (data,)))


def describe(text: str) -> str:
    model = stored.load(text)
    description = {**stored.to_json(model), "items": model.items}
    if isinstance(model, rankings.Conditioned) and (weights := evidence.posterior_weights(model)):
        description["weights"] = weights
    if fit := stored.decode(text, "model").get("fit"):
        description["fit"] = fit
    return stored.encode(description)


def log_likelihood(model: str, ballot: str) -> float:
    return evidence.log_likelihood(stored_components(model), ballots.load(ballot))


def likelihood(model: str, ranking: list[Any]) -> float:
    components = stored_components(model)
    if missing := set(components[0].items).difference(rankings.checked_items(ranking)):
        raise BadValue(
            f'the ranking lacks "{min(missing)}"', hint="Use pref.log_likelihood for a partial ballot."
        )
    return math.exp(evidence.log_likelihood(components, ballots.from_ranking(ranking, "last")))


def sample(text: str, count: int, seed: int) -> Iterator[list[str]]:
    from pgpref.inference.sampling import sources

    model = stored.load(text)
    if count < 0:
        raise BadValue(f"n must not be negative, not {count}")
    limits.require_at_most(count * len(model.items), MAX_SAMPLED_ITEMS, "sampled items")
    return sources.sample(model, count, seed)
