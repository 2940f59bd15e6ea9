"""What can be asked of one stored model, apart from events and tables."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from pgpref.arguments import checked_tolerance
from pgpref.caches import SizedCache
from pgpref.errors import BadValue, OverBudget
from pgpref.inference import evidence
from pgpref.inference.method import BY_SAMPLING
from pgpref.inference.question import stored_components
from pgpref.inference.sampling import sources
from pgpref.models import ballots, conditioned, stored
from pgpref.models.checks import checked_items
from pgpref.models.protocol import Items, Model

_priors: SizedCache[str, tuple[Items, str]] = SizedCache(8 << 20)


def given_ballot(text: str, ballot: str) -> str | None:
    """The stored result, where the model allows every ranking, so that any ballot is possible."""
    text = stored.essence(text)
    items, opening = _priors.get(text) or _priors.keep(text, _as_prior(stored.load(text)), 12 * len(text))
    if not opening:
        return None
    read = evidence.checked_ballot(ballots.load(ballot), items)
    return f'{opening}{{"ballot":{ballots.dump(read)}}}]}}'


def _as_prior(model: Model) -> tuple[Items, str]:
    is_open = _allows_all(model) and model.depth < stored.MAX_NESTING
    return model.items, stored.dump(conditioned.Conditioned(model, [])).removesuffix("]}") if is_open else ""


def _allows_all(model: Model) -> bool:
    if law := model.law:
        return bool(law.phi or law.worths)
    return not model.evidence and any(weight and _allows_all(part) for weight, part in model.parts)


def given(text: str, data: dict[str, Any]) -> Model:
    """`data` is evidence in its stored form. Labels keep only the model's items."""
    model = stored.load(text)
    if "labels" in data:
        known = set(model.items)
        data["labels"] = {name: sorted(known.intersection(items)) for name, items in data["labels"].items()}
    result, read = conditioned.given(model, data), evidence.read_evidence(data, model.items)
    try:
        components = stored_components(
            text, sources.QUICK_SECONDS if evidence.has_evidence(model) else math.inf
        )
        evidence.require_possible(evidence.condition(components, read, sources.QUICK_SECONDS)[0])
    except OverBudget:
        sources.require_evidence_met(result)
    return result


def check(model: Model) -> None:
    """Evidence that is too hard to judge passes, so that no budget can stop a restore."""
    evidence.check_evidence(model)
    is_one_ballot = len(model.evidence) == 1 and "ballot" in model.evidence[0]
    prior = model.parts[0][1] if is_one_ballot else model
    if evidence.has_evidence(prior) or (is_one_ballot and not _allows_all(prior)):
        try:
            evidence.components_of(model, sources.QUICK_SECONDS)
        except OverBudget:
            with suppress(OverBudget):
                sources.require_evidence_met(model)


@contextmanager
def without_tolerance() -> Iterator[None]:
    """Correct the hint of a refusal, for a function that cannot sample."""
    try:
        yield
    except OverBudget as refusal:
        if refusal.hint and refusal.hint.startswith(BY_SAMPLING):
            instead = "Estimate it by pref.prob with a tolerance, or over the rankings of pref.sample"
            refusal.hint = refusal.hint.replace(BY_SAMPLING, instead)
        raise


@cache
def _posterior() -> Any:
    from pgpref.inference._posterior import Posterior

    return Posterior()


def log_likelihood(model: str, ballot: str, tolerance: float = 0, seed: int = 0) -> float:
    checked_tolerance(tolerance)
    known: float | None = _posterior().log_likelihood(stored.essence(model), ballot)
    if known is not None:
        return known
    if tolerance:
        from pgpref.inference.sampling.estimates import log_likelihood_within

        return log_likelihood_within(stored.load(model), ballots.load(ballot), tolerance, seed)
    return evidence.log_likelihood(stored_components(model), ballots.load(ballot))


def describe(text: str) -> dict[str, Any]:
    data = stored.decode(text, "model")
    model = stored.from_json(data)
    extras = {"fit": data.get("fit")}
    with suppress(OverBudget):
        extras["weights"] = evidence.posterior_weights(model)
    return {**model.to_json(), "items": model.items, **{key: value for key, value in extras.items() if value}}


@without_tolerance()
def likelihood(model: str, ranking: list[Any]) -> float:
    components = stored_components(model)
    if missing := set(components[0].items).difference(checked_items(ranking)):
        raise BadValue(
            f'the ranking lacks "{min(missing)}"', hint="Use pref.log_likelihood for a partial ballot."
        )
    return math.exp(evidence.log_likelihood(components, ballots.from_ranking(ranking, "last")))
