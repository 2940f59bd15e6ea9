"""Refuse to take a fitted model for the truth about many voters.

All who draw from one fit share its error. With v of them and a fit to n, that error is v / n of the variance
that a simulation sees, so the fit's favourite would become certain, however small n is.
"""

from collections import Counter
from collections.abc import Iterator, Mapping

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.models import stored
from pgpref.models.protocol import Model

# Of the fit's sample, how many voters it may stand for. Those who each gave a ballot may be that very sample.
_NEGLIGIBLE_PART = 0.1


def require_known(voters: Mapping[tuple[str, float], int]) -> None:
    """`voters` holds how many have each stored model and weight."""
    voters_of: Counter[tuple[str, bool]] = Counter()
    for (text, _), count in voters.items():
        if '"fit"' in text:
            voters_of[_prior_and_whether_given_a_ballot(text)] += count
    drawing: Counter[str] = Counter()
    load: Counter[str] = Counter()
    for (text, has_ballot), count in voters_of.items():
        limits.checkpoint()
        for key, sample in {repr(fit): fit.fitted_to or 0 for fit in _fits(stored.load(text))}.items():
            drawing[key] += count
            load[key] += count if has_ballot else round(count / _NEGLIGIBLE_PART)
            if drawing[key] > 1 and load[key] > sample:
                raise BadValue(
                    f"a model that was fitted to {sample:,.0f} ballots or games cannot stand for "
                    f"{drawing[key]:,} voters",
                    detail="The chances would leave out the error of the fit, and so be too sure.",
                    hint="Pass the ballots themselves. Or call win_chances for each row of "
                    "pref.replicates(model, 200), and average the chances.",
                )


def _prior_and_whether_given_a_ballot(text: str) -> tuple[str, bool]:
    """Many rows share a prior, which then is parsed once."""
    opening, evidence = '{"kind":"conditioned","prior":', ',"evidence":['
    if text.startswith(opening) and text.count(evidence) == 1:
        prior, _, rest = text.removeprefix(opening).partition(evidence)
        return prior, '{"ballot":{' in rest
    return text, False


def _fits(model: Model) -> Iterator[Model]:
    if model.fitted_to is not None:
        yield model
        return
    for weight, part in model.parts:
        yield from _fits(part) if weight else ()
