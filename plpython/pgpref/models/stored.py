"""The stored form of a model: compact JSON whose numbers read back exactly."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.models.conditioned import Conditioned
from pgpref.models.mallows import generalized_mallows, mallows
from pgpref.models.mixture import mixture
from pgpref.models.plackett_luce import plackett_luce
from pgpref.models.protocol import Model
from pgpref.models.rim import rim

MAX_NESTING = 20

# For each kind with a law: what checks and builds it, and the keys of its arguments after "items".
_KINDS: dict[str, tuple[Callable[..., Model], tuple[str, ...]]] = {
    "mallows": (mallows, ("phi",)),
    "generalized_mallows": (generalized_mallows, ("phis",)),
    "rim": (rim, ("insertion",)),
    "plackett_luce": (plackett_luce, ("worths",)),
}

encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def dump(model: Model, fit: Mapping[str, Any] | None = None) -> str:
    """`fit` is a report on how the model was fitted; it is kept for `describe` and means nothing else."""
    data = model.to_json()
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


def from_json(data: Any, depth: int = 0) -> Model:
    limits.require_at_most(depth, MAX_NESTING, "levels of models within models")
    match data:
        case {"kind": str(kind)} if kind in _KINDS:
            construct, keys = _KINDS[kind]
            return construct(data.get("items"), *map(data.get, keys))
        case {"kind": "mixture", "components": list(components), "weights": weights}:
            return mixture([from_json(part, depth + 1) for part in components], weights)
        case {"kind": "conditioned", "prior": prior, "evidence": list(evidence)}:
            return Conditioned(from_json(prior, depth + 1), evidence)
    raise BadValue("malformed model", hint="Build models with pref.mallows and its relatives.")
