"""SQL functions that build and read ranking models."""

from collections.abc import Iterator
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.inference.questions import draws, given
from pgpref.inference.questions import likelihood as likelihoods
from pgpref.models import stored
from pgpref.models.among import among as model_among
from pgpref.models.among import require_some
from pgpref.models.checks import require_names, wanted_items
from pgpref.models.mixture import Mixture
from pgpref.models.mixture import mixture as mixture_of
from pgpref.models.protocol import Model
from pgpref.server.postgres.json_casts import json_cast

MAX_SAMPLED_ITEMS = 1_000_000_000

_last_built = ""


def trusted(text: str) -> str:
    """The domain checks a new model at once, and need not do so for one that pgpref has just written."""
    global _last_built
    _last_built = text
    return text


def built(model: Model) -> str:
    """The text of a new model."""
    if model.parts:
        limits.require_at_most(model.depth, stored.MAX_NESTING, "levels of models within models")
    else:
        require_names(model.items)
    text = stored.dump(model)
    stored.keep(text, model)
    return trusted(text)


def check(text: str) -> bool:
    global _last_built
    is_new, _last_built = text == _last_built, ""
    if not (text and is_new):
        given.check(stored.keep(text, stored.from_json(stored.decode(text, "model"))))
    return True


@json_cast
def from_json(text: str) -> str:
    return stored.compacted(text)


def mallows(ranking: list[Any], phi: float) -> str:
    return built(stored.build("mallows", ranking, phi))


def generalized_mallows(ranking: list[Any], phis: list[Any]) -> str:
    return built(stored.build("generalized_mallows", ranking, phis))


def rim(ranking: list[Any], insertion: list[Any]) -> str:
    return built(stored.build("rim", ranking, insertion))


def plackett_luce(items: list[Any], worths: list[Any]) -> str:
    return built(stored.build("plackett_luce", items, worths))


def joint_normal(items: list[Any], means: list[Any], covariance: list[Any], ascending: bool) -> str:
    return built(stored.build("joint_normal", items, means, covariance, ascending))


def items(model: str) -> list[str]:
    return list(stored.item_list(model))


def mixture(models: list[Any], weights: list[Any]) -> str:
    if not all(isinstance(model, str) for model in models):
        raise BadValue("models must be a one-dimensional array, without NULL")
    return built(mixture_of([*map(stored.load, models)], weights))


def among(text: str, items: list[Any]) -> str:
    model, wanted = stored.load(text), wanted_items(items)
    if _is_rated(text, model):
        from pgpref.fitting.ratings import stored as fits

        require_some(model, wanted)
        return trusted(stored.encode(fits.among(fits.load(text).data, [*wanted])))
    fewer = model_among(model, wanted)
    limits.require_at_most(fewer.depth, stored.MAX_NESTING, "levels of models within models")
    return trusted(stored.encode(fewer.to_json_as_part()))


def _is_rated(text: str, model: Model) -> bool:
    """Whether it is a fit of ratings, or a replicate of one, which stores more than its worths."""
    laws = [part.law for _, part in model.parts] if isinstance(model, Mixture) else [model.law]
    return all(law and law.worths for law in laws) and stored.has_report(text)


def describe(model: str) -> str:
    return stored.encode(given.describe(model))


likelihood = likelihoods.likelihood


def sample(text: str, count: int, seed: int) -> Iterator[list[str]]:
    model = stored.load(text)
    if count < 0:
        raise BadValue(f"n must not be negative, not {count}")
    limits.require_at_most(count * len(model.items), MAX_SAMPLED_ITEMS, "sampled items")
    return draws.sample(model, count, seed)
