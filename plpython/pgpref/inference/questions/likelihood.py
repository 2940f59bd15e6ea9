"""The probability of a ballot."""

import math
from typing import Any

from pgpref.arguments import checked_tolerance
from pgpref.errors import BadValue
from pgpref.inference import conditioning
from pgpref.inference.evidence import checked_ballot
from pgpref.inference.refusals import without_tolerance
from pgpref.inference.rows._posterior import PosteriorRow
from pgpref.models import ballots, stored
from pgpref.models.checks import checked_items
from pgpref.plans import Plan

_row = PosteriorRow()


def log_likelihood(model: str, ballot: str, tolerance: float = 0, seed: int = 0) -> float:
    checked_tolerance(tolerance)
    known: float | None = _row.log_likelihood(stored.essence(model), ballot)
    if known is not None:
        return known
    if tolerance:
        return _within(model, ballots.load(ballot), tolerance, seed)
    return conditioning.log_likelihood(conditioning.stored_components(model), ballots.load(ballot))


def _within(text: str, ballot: ballots.Ballot, tolerance: float, seed: int) -> float:
    from pgpref.inference.engines.sampling import engine as sampling
    from pgpref.inference.questions.draws import attempts_given, rejecting_by
    from pgpref.inference.questions.tolerance import exact_or_sampled

    model = stored.load(text)
    checked_ballot(ballot, model.items)

    def exact(seconds: float) -> float:
        return conditioning.log_likelihood(conditioning.components_of(model, seconds), ballot, seconds)

    def sampled() -> Plan[float]:
        attempts, log_bound = attempts_given(model, [ballot]) or (rejecting_by(model, ballot), 0.0)
        return sampling.plan_log_likelihood(attempts, log_bound, tolerance, seed)

    return exact_or_sampled(exact, sampled, sampling.successes_for(tolerance) * len(model.items))[0]


@without_tolerance()
def likelihood(model: str, ranking: list[Any]) -> float:
    if missing := stored.item_set(model).difference(checked_items(ranking)):
        raise BadValue(
            f'the ranking lacks "{min(missing)}"', hint="Use pref.log_likelihood for a partial ballot."
        )
    return math.exp(log_likelihood(model, stored.encode({"ranking": ranking, "unranked": "last"})))
