"""What can be asked of one stored model, apart from events and tables."""

import math
from typing import Any

from pgpref.errors import BadValue
from pgpref.inference import evidence
from pgpref.inference.question import stored_components
from pgpref.models import ballots, conditioned, stored
from pgpref.models.checks import checked_items
from pgpref.models.protocol import Model


def given(text: str, data: dict[str, Any]) -> Model:
    """`data` is evidence in its stored form. Labels keep only the model's items."""
    model = stored.load(text)
    if "labels" in data:
        known = set(model.items)
        data["labels"] = {name: sorted(known.intersection(items)) for name, items in data["labels"].items()}
    evidence.require_possible(
        evidence.condition(stored_components(text), evidence.read_evidence(data, model.items))[0]
    )
    return conditioned.given(model, data)


def describe(text: str) -> dict[str, Any]:
    data = stored.decode(text, "model")
    model = stored.from_json(data)
    extras = {"weights": evidence.posterior_weights(model), "fit": data.get("fit")}
    return {**model.to_json(), "items": model.items, **{key: value for key, value in extras.items() if value}}


def likelihood(model: str, ranking: list[Any]) -> float:
    components = stored_components(model)
    if missing := set(components[0].items).difference(checked_items(ranking)):
        raise BadValue(
            f'the ranking lacks "{min(missing)}"', hint="Use pref.log_likelihood for a partial ballot."
        )
    return math.exp(evidence.log_likelihood(components, ballots.from_ranking(ranking, "last")))
