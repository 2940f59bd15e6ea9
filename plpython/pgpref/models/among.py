"""The order of some of a model's items, with ranks counted among them."""

from collections.abc import Set
from typing import Any

from pgpref.errors import BadValue
from pgpref.models.checks import checked_items, nearest_hint
from pgpref.models.conditioned import Conditioned
from pgpref.models.mixture import Mixture
from pgpref.models.protocol import Items, Model


class Among(Model):
    """For a `whole` whose kind cannot say this of itself. `inference.hidden` answers for it."""

    def __init__(self, whole: Model, items: Items) -> None:
        self.items, self.whole = items, whole
        self.parts, self.depth = [(1.0, whole)], 1 + whole.depth

    def to_json(self) -> dict[str, Any]:
        return {"kind": "among", "items": self.items, "model": self.whole.to_json_as_part()}


def from_json(whole: Model, items: Any) -> Among:
    if strangers := set(checked_items(items, "items")).difference(whole.items):
        raise BadValue(f'malformed model: "{min(strangers)}" is not among the items of the whole')
    return Among(whole, tuple(items))


def require_some(model: Model, wanted: Set[str]) -> None:
    if wanted.isdisjoint(model.items):
        hint = nearest_hint(min(wanted, default=""), model.items)
        raise BadValue("the list holds none of the model's items", hint=hint)


def among(model: Model, wanted: Set[str]) -> Model:
    """It is of the model's own kind, if that can be."""
    require_some(model, wanted)
    if wanted >= set(model.items):
        return model
    if isinstance(model, Among):
        return among(model.whole, wanted & set(model.items))
    if fewer := _of_own_kind(model, wanted):
        return fewer
    ordered = _ordered_by_evidence(model)
    whole = (ordered and _of_own_kind(model, ordered.union(wanted))) or model
    return Among(whole, _kept(model, wanted))


def _kept(model: Model, wanted: Set[str]) -> Items:
    return tuple([item for item in model.items if item in wanted])


def _of_own_kind(model: Model, wanted: Set[str]) -> Model | None:
    fewer: Model | None = None
    if isinstance(model, Mixture):
        parts = [part for each in model.components if (part := _of_own_kind(each, wanted))]
        if len(parts) == len(model.components):
            fewer = Mixture(parts[0].items, tuple(parts), model.weights)
    elif isinstance(model, Conditioned):
        if (ordered := _ordered_by_evidence(model)) is not None and ordered <= wanted:
            prior = _of_own_kind(model.prior, wanted)
            fewer = prior and Conditioned(prior, model.evidence)
    else:
        fewer = model.among(_kept(model, wanted))
    if fewer:
        fewer.fitted_to = model.fitted_to
    return fewer


def _ordered_by_evidence(model: Model) -> set[str] | None:
    """The items that its ballots order, if its evidence says nothing of any others."""
    from pgpref.models import ballots

    read = [ballots.from_json(data["ballot"]) for data in model.evidence if "ballot" in data]
    if len(read) < len(model.evidence) or any(ballot.unranked == "last" for ballot in read):
        return None
    return {item for ballot in read for item in ballot.ranked()}
