"""Mallows models, with one phi or with one for each item."""

from typing import Any

from pgpref.errors import BadValue
from pgpref.models.checks import checked_items, checked_numbers
from pgpref.models.laws.insertion import Insertion
from pgpref.models.protocol import Items, Model


class Mallows(Model):
    def __init__(self, items: Items, phi: float) -> None:
        self.items, self.phi = items, phi

    @property
    def law(self) -> Insertion:
        return Insertion(self.items, (self.phi,) * len(self.items), phi=self.phi)

    def among(self, keep: Items) -> Model | None:
        start = self.items.index(keep[0])
        is_closed = self.phi in (0, 1) or self.items[start : start + len(keep)] == keep
        return Mallows(keep, self.phi) if is_closed else None

    def to_json(self) -> dict[str, Any]:
        return {"kind": "mallows", "items": self.items, "phi": self.phi}


class GeneralizedMallows(Model):
    def __init__(self, items: Items, phis: tuple[float, ...]) -> None:
        self.items, self.phis = items, phis

    @property
    def law(self) -> Insertion:
        return Insertion(self.items, self.phis)

    def to_json(self) -> dict[str, Any]:
        return {"kind": "generalized_mallows", "items": self.items, "phis": self.phis}


def mallows(items: Any, phi: Any) -> Mallows:
    if type(phi) not in (float, int) or not 0 <= phi <= 1:
        raise BadValue(f"phi must be between 0 and 1, not {phi}")
    return Mallows(checked_items(items), phi + 0.0)


def generalized_mallows(items: Any, phis: Any) -> GeneralizedMallows:
    return GeneralizedMallows(checked_items(items), checked_numbers(phis, len(items), "phis", 1))
