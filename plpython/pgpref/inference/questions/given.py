"""Give a model evidence, check that it is possible, and describe the result."""

import math
from contextlib import suppress
from typing import Any

from pgpref import costs
from pgpref.caches import memoized
from pgpref.errors import OverBudget
from pgpref.inference import conditioning
from pgpref.inference.evidence import checked_ballot, read_evidence
from pgpref.inference.questions.draws import require_evidence_met
from pgpref.inference.rows._posterior import PosteriorRow
from pgpref.models import ballots, conditioned, stored
from pgpref.models.among import Among
from pgpref.models.protocol import Model
from pgpref.models.reader._cursor import picked

_OPENING = '{"kind":"conditioned","prior":'
_OWN_KEYS = dict.fromkeys(["kind", "prior", "evidence"])

_row = PosteriorRow()


def given_ballot(text: str, ballot: str) -> str | None:
    """The stored result, if it needs no inference to see that the ballot is possible."""
    prior = _without_reports(stored.essence(text)) if '"fit"' in text else text
    # With any further key, the last list need not be the evidence.
    if prior.startswith(_OPENING) and prior.endswith("]}") and picked(prior, _OWN_KEYS) == prior:
        result = f'{prior[:-2]},{{"ballot":{ballot}}}]}}'
    else:
        result = f'{_OPENING}{prior},"evidence":[{{"ballot":{ballot}}}]}}'
    return result if _row.is_surely_possible(result) else None


@memoized(lambda text: 2 * len(text))
def _without_reports(text: str) -> str:
    return stored.encode(stored.load(text).to_json_as_part())


def _allows_all(model: Model) -> bool:
    if law := model.law:
        return law.allows_every_ranking()
    return not model.evidence and any(weight and _allows_all(part) for weight, part in model.parts)


def _is_plainly_possible(model: Model) -> bool:
    """Where the prior allows every ranking, ballots need only agree with each other."""
    are_ballots = model.evidence and all("ballot" in data for data in model.evidence)
    if not (are_ballots and _allows_all(model.parts[0][1])):
        return False
    cast = (ballots.from_json(data["ballot"]) for data in model.evidence)
    return len(model.evidence) == 1 or ballots.can_all_hold(cast, model.items)


def given(text: str, data: dict[str, Any]) -> Model:
    """`data` is evidence in its stored form. Labels keep only the model's items."""
    model = stored.load(text)
    if isinstance(model, Among) and "ballot" in data:
        return _given_in_whole(model, ballots.from_json(data["ballot"]))
    if "labels" in data:
        known = set(model.items)
        data["labels"] = {name: sorted(known.intersection(items)) for name, items in data["labels"].items()}
    result, read = conditioned.given(model, data), read_evidence(data, model.items)
    if _is_plainly_possible(result):
        return result
    try:
        components = conditioning.stored_components(
            text, costs.QUICK_EVIDENCE if conditioning.has_evidence(model) else math.inf
        )
        conditioning.require_possible(conditioning.condition(components, read, costs.QUICK_EVIDENCE)[0])
    except OverBudget:
        require_evidence_met(result)
    return result


def _given_in_whole(model: Among, ballot: ballots.Ballot) -> Among:
    """The engines have quicker ways with a ballot on the whole."""
    ranked = set(checked_ballot(ballot, model.items).ranked())
    if ballot.unranked == "last":
        rest = [item for item in model.items if item not in ranked]
        ballot = ballots.from_tiers([*ballot.tiers, *filter(None, [rest])], "unknown")
    whole = given(stored.encode(model.whole.to_json_as_part()), {"ballot": ballots.to_json(ballot)})
    return Among(whole, model.items)


def check(model: Model) -> None:
    """Evidence that is too hard to judge passes, so that no budget can stop a restore."""
    conditioning.check_evidence(model)
    if conditioning.has_evidence(model) and not _is_plainly_possible(model):
        try:
            conditioning.components_of(model, costs.QUICK_EVIDENCE)
        except OverBudget:
            with suppress(OverBudget):
                require_evidence_met(model)


def describe(text: str) -> dict[str, Any]:
    data = stored.decode(text, "model")
    model = stored.from_json(data)
    extras = {"fit": data.get("fit")}
    with suppress(OverBudget):
        extras["weights"] = conditioning.posterior_weights(model)
    return {**model.to_json(), "items": model.items, **{key: value for key, value in extras.items() if value}}
