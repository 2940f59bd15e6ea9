"""segments: the components of a mixture, each as a model of its own."""

from functools import reduce
from typing import Any

from pgpref.inference.conditioning import posterior_weights
from pgpref.models import stored
from pgpref.models.among import Among, among
from pgpref.models.conditioned import given
from pgpref.models.mixture import Mixture
from pgpref.models.protocol import Model


def segments(text: str) -> list[tuple[int, float, str | None, int]]:
    data = stored.decode(text, "model")
    model = stored.from_json(data)
    mixture = model.parts[0][1] if model.evidence else model
    if mixture.law:
        return [(1, 1.0, text, 1)]
    if isinstance(mixture, Among):
        rows = segments(stored.dump(reduce(given, model.evidence, _by_segments(mixture))))
        return [(place, weight, own if weight else None, number) for place, weight, own, number in rows]
    total = sum(weight for weight, _ in mixture.parts)
    weights = posterior_weights(model) or [weight / total for weight, _ in mixture.parts]
    # A replicate's weights vary, but its segments must stay those of the fit.
    order = sorted(range(len(weights)), key=lambda number: 0 if "replicate" in data else -weights[number])
    if "uncertainty" in data or "replicate" in data:
        from pgpref.fitting.ratings.stored import StoredFit

        components: list[Any] = [*map(StoredFit(data).component, range(len(weights)))]
    else:
        pairs = zip(mixture.parts, weights, strict=True)
        components = [
            _alone(part, mixture, model) if weight or not model.evidence else None
            for (_, part), weight in pairs
        ]
    return [
        (place, weights[number], components[number] and stored.encode(components[number]), number + 1)
        for place, number in enumerate(order, 1)
    ]


def _by_segments(model: Among) -> Model:
    """The same as a mixture. A segment that the evidence rules out has no model, but keeps its place."""
    rows = sorted(segments(stored.encode(model.whole.to_json_as_part())), key=lambda row: row[3])
    parts = [among(stored.load(own), set(model.items)) if own else model for _, _, own, _ in rows]
    return Mixture(model.items, tuple(parts), tuple([row[1] for row in rows]))


def _alone(part: Model, mixture: Model, whole: Model) -> dict[str, Any]:
    """It keeps the evidence of the whole, and stays marked as fitted."""
    part.fitted_to = mixture.fitted_to if part.fitted_to is None else part.fitted_to
    for evidence in whole.evidence:
        part = given(part, evidence)
    return part.to_json_as_part()
