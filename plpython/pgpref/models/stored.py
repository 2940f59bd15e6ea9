"""The stored form of a model: compact JSON whose numbers read back exactly."""

import json
import sys
from array import array
from collections.abc import Callable, Sequence
from typing import Any

from pgpref import limits
from pgpref._interner import Interner
from pgpref.caches import Shelf
from pgpref.errors import BadValue
from pgpref.models import among
from pgpref.models.conditioned import Conditioned
from pgpref.models.laws.mallows import generalized_mallows, mallows
from pgpref.models.laws.plackett_luce import plackett_luce
from pgpref.models.laws.rim import rim
from pgpref.models.mixture import mixture
from pgpref.models.protocol import Model
from pgpref.models.reader._cursor import picked
from pgpref.models.reader._stored_model import StoredModel

MAX_NESTING = 20

LARGE = 10_000  # characters
_large_models: Shelf[str, Model] = Shelf()
_last_read = StoredModel()


def _later(module: str, name: str) -> Callable[..., Model]:
    """Import a kind when it is first met, so that a connection's first answer does not wait for all."""

    def construct(*arguments: Any) -> Model:
        __import__(module)
        return getattr(sys.modules[module], name)(*arguments)  # type: ignore[no-any-return]

    return construct


# For each kind with a law: what checks and builds it, and the keys of its arguments after "items".
_KINDS: dict[str, tuple[Callable[..., Model], tuple[str, ...]]] = {
    "mallows": (mallows, ("phi",)),
    "generalized_mallows": (generalized_mallows, ("phis",)),
    "rim": (rim, ("insertion",)),
    "plackett_luce": (plackett_luce, ("worths",)),
    "scores": (_later("pgpref.models.laws.independent_scores", "from_json"), ("scores", "ascending")),
    "joint_normal": (
        _later("pgpref.models.laws.joint_normal", "joint_normal"),
        ("means", "covariance", "ascending"),
    ),
    "draws": (_later("pgpref.models.laws.draws", "from_json"), ("draws", "ranks")),
}
# All that a fitted model's rankings depend on, and the size of its sample.
_ESSENTIAL: dict[str, Any] = {
    **dict.fromkeys(["kind", "items", "weights", "components", "prior", "evidence", "model"]),
    **dict.fromkeys([key for _, keys in _KINDS.values() for key in keys]),
    "fit": dict.fromkeys(["voters", "games"]),
}
_LEADING_TO_ITEMS = dict.fromkeys(["kind", "items", "prior", "components"])


def _listed(row: "array[float]") -> list[float]:
    """A large matrix comes as arrays, so that encoding it holds one row as a list, and can be cancelled."""
    limits.checkpoint()
    return row.tolist()


encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_listed).encode


def build(kind: str, *arguments: Any) -> Model:
    """A checked model from its items and parameters."""
    return _KINDS[kind][0](*arguments)


def dump(model: Model) -> str:
    return encode(model.to_json())


def compacted(text: str) -> str:
    """Any spelling of a model as `dump` writes it, followed by its other keys, such as a fit's report."""
    data = decode(text, "model")
    own = from_json(data).to_json()
    return encode(
        own | {key: data[key] for key in data if key not in own and key not in ("items", "weights")}
    )


def essence(text: str) -> str:
    """The text without most of the report of a fit, which can be far longer than the model."""
    return picked(text, _ESSENTIAL) if len(text) > 2000 and '"fit"' in text else text


def has_report(text: str) -> bool:
    """Whether it is a fit, or a replicate of one."""
    return bool(picked(text, {"fit": {"voters": None}, "replicate": None}) != "{}")


def load(text: str) -> Model:
    text = essence(text)
    if len(text) < LARGE:
        return from_json(decode(text, "model"))
    return _large_models.get(text) or keep(text, from_json(decode(text, "model")))


def item_list(text: str) -> Sequence[str]:
    """Of a valid model, without building it. This is quick enough for every row, as is `item_set`."""
    if _last_read.read(text):
        return _last_read.items()
    if model := _large_models.get(text) if len(text) >= LARGE else None:
        return model.items
    data = json.loads(picked(text, _LEADING_TO_ITEMS))
    while data["kind"] in ("conditioned", "mixture"):
        data = data["prior"] if data["kind"] == "conditioned" else data["components"][0]
    return data["items"]  # type: ignore[no-any-return]


def item_set(text: str) -> frozenset[str]:
    return _last_read.item_set() if _last_read.read(text) else frozenset(item_list(text))


def is_seen_to_rank(text: str, names: Interner) -> bool:
    """Whether the compiled reader finds all of them in the model. It is far quicker than `item_set`."""
    return bool(_last_read.read(text) and _last_read.ranks_all(names))


def keep(text: str, model: Model) -> Model:
    """Spare `load` the work for this text."""
    return _large_models.keep(text, model, 12 * len(text)) if len(text) >= LARGE else model


def decode(text: str, what: str, **options: Any) -> Any:
    try:
        data = json.loads(text, **options)
        # Only an escape can spell what PostgreSQL's text cannot hold: a NUL or half a surrogate pair.
        if "\\u" in text and b"\\u0000" in encode(data).encode().replace(b"\\\\", b""):
            raise ValueError("it holds a NUL character")
    except (ValueError, RecursionError) as error:
        is_query = text[:100].lstrip().upper().startswith(("SELECT", "TABLE", "WITH", "VALUES"))
        hint = f"This looks like a query, but with these arguments the function takes a {what}."
        raise BadValue(f"malformed {what}: {error}", hint=hint if is_query else None) from None
    return data


def from_json(data: Any, depth: int = 0) -> Model:
    model = _without_report(data, depth)
    if isinstance(report := data.get("fit"), dict):
        size = report.get("voters", report.get("games"))
        model.fitted_to = size if isinstance(size, int | float) and 0 <= size < 1e300 else 0
    return model


def _without_report(data: Any, depth: int) -> Model:
    limits.require_at_most(depth, MAX_NESTING, "levels of models within models")
    match data:
        case {"kind": str(kind)} if kind in _KINDS:
            return build(kind, data.get("items"), *map(data.get, _KINDS[kind][1]))
        case {"kind": "mixture", "components": list(components), "weights": weights}:
            return mixture([from_json(part, depth + 1) for part in components], weights)
        case {"kind": "conditioned", "prior": prior, "evidence": list(evidence)}:
            return Conditioned(from_json(prior, depth + 1), evidence)
        case {"kind": "among", "model": whole, "items": items}:
            return among.from_json(from_json(whole, depth + 1), items)
    raise BadValue("malformed model", hint="Build models with pref.mallows and its relatives.")
