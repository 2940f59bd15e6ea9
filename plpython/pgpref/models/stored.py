"""The stored form of a model: compact JSON whose numbers read back exactly."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.models import rankings
from pgpref.models.rankings import Conditioned, Mixture, Model

MAX_NESTING = 20

# Each simple kind is a class of (items, one parameter) and the constructor that validates it.
_SIMPLE: dict[str, tuple[Any, Callable[..., Model]]] = {
    "mallows": (rankings.Mallows, rankings.mallows),
    "generalized_mallows": (rankings.GeneralizedMallows, rankings.generalized_mallows),
    "rim": (rankings.Rim, rankings.rim),
    "plackett_luce": (rankings.PlackettLuce, rankings.plackett_luce),
}
_KIND_OF = {cls: kind for kind, (cls, _) in _SIMPLE.items()}

encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def dump(model: Model, fit: Mapping[str, Any] | None = None) -> str:
    """`fit` is a report on how the model was fitted; it is kept for `describe` and means nothing else."""
    data = to_json(model)
    return encode({**data, "fit": fit} if fit else data)


def load(text: str) -> Model:
    return from_json(decode(text, "model"))


def decode(text: str, what: str, **options: Any) -> Any:
    try:
        data = json.loads(text, **options)
        # Only an escape can spell what PostgreSQL's text cannot hold: a NUL or half a surrogate pair.
        if "\\u" in text and b"\\u0000" in encode(data).encode().replace(b"\\\\", b""):
            raise ValueError("it holds a NUL character")
    except (ValueError, RecursionError) as error:
        raise BadValue(f"malformed {what}: {error}") from None
    return data


def to_json(model: Model) -> dict[str, Any]:
    if isinstance(model, Mixture):
        return {"kind": "mixture", "weights": model.weights, "components": [*map(to_json, model.components)]}
    if isinstance(model, Conditioned):
        return {"kind": "conditioned", "prior": to_json(model.prior), "evidence": model.evidence}
    return {"kind": _KIND_OF[type(model)], **model._asdict()}


def from_json(data: Any, depth: int = 0) -> Model:
    limits.require_at_most(depth, MAX_NESTING, "levels of models within models")
    match data:
        case {"kind": str(kind)} if kind in _SIMPLE:
            cls, construct = _SIMPLE[kind]
            return construct(*map(data.get, cls._fields))
        case {"kind": "mixture", "components": list(components), "weights": weights}:
            return rankings.mixture([from_json(part, depth + 1) for part in components], weights)
        case {"kind": "conditioned", "prior": prior_data, "evidence": list(evidence)}:
            prior = from_json(prior_data, depth + 1)
            return Conditioned(prior.items, prior, tuple(evidence))
    raise BadValue("malformed model", hint="Build models with pref.mallows and its relatives.")
