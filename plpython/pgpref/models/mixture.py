"""Mixtures of any models."""

from collections.abc import Sequence
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.models.checks import checked_numbers
from pgpref.models.protocol import Items, Model

MAX_COMPONENTS = 1_000


class Mixture(Model):
    """`items` are in the order of the first component; every component ranks the same set."""

    def __init__(self, items: Items, components: tuple[Model, ...], weights: tuple[float, ...]) -> None:
        self.items, self.components, self.weights = items, components, weights
        self.parts = list(zip(weights, components, strict=True))
        self.depth = 1 + max([component.depth for component in components])

    def to_json(self) -> dict[str, Any]:
        components = [component.to_json_as_part() for component in self.components]
        return {"kind": "mixture", "weights": self.weights, "components": components}


def mixture(components: Sequence[Model], weights: Any) -> Mixture:
    """Weights are relative: they are rescaled to sum to 1 where they are used."""
    limits.require_at_most(len(components), MAX_COMPONENTS, "components")
    shares = checked_numbers(weights, len(components), "weights")
    if not any(shares):
        raise BadValue("a mixture needs a component whose weight is above 0")
    items = components[0].items
    for component in components:
        if odd := set(component.items).symmetric_difference(items):
            raise BadValue(f'the components of a mixture must rank the same items; not all rank "{min(odd)}"')
    return Mixture(items, tuple(components), shares)
