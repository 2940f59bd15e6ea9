"""Models that could be the true one: draws from the normal distribution that a fit's covariance describes."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from pgpref import limits
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings.ascent import MAX_LOG
from pgpref.fitting.ratings.stored import Rated, StoredFit
from pgpref.models.stored import encode

_CELLS_AT_ONCE = 1 << 16
_NUMBER = "%.7g"  # as many digits as the covariance has


def replicates(fit: StoredFit, count: int, seed: int) -> Iterator[str]:
    """Their stored texts. The first few are the same for any count."""
    fit.require_covariance()
    # A feature that the fit left out has no coefficient in a replicate either.
    estimated = [[row["coefficient"] is not None for row in own.get("coefficients", [])] for own in fit.terms]
    factor, template = fit.factor(), _template(fit, estimated)
    chance = np.random.default_rng([seed % 2**64, _mark(fit)])
    limits.require_seconds(count * (1e-6 * fit.height + 1e-10 * factor.size), f"drawing {count:,} replicates")
    for start in range(0, count, step := max(_CELLS_AT_ONCE // fit.height, 16)):
        limits.checkpoint()
        noise = chance.standard_normal((min(step, count - start), len(fit.components) + factor.shape[1]))
        errors, worths, terms = noise[:, len(fit.components) :] @ factor.T, [], []
        if fit.is_mixture:
            worths.append(_shares(np.log(fit.shares.clip(1e-300)) + errors[:, fit.starts[-1] :]))
        for rated, kept, first, draw_error in zip(
            fit.components, estimated, fit.starts, noise.T, strict=False
        ):
            own = errors[:, first : first + rated.width]
            ratings = rated.ratings + own[:, : len(rated.items)]
            worths.append(_shares(ratings))
            terms += [ratings.mean(axis=1), (rated.coefficients + own[:, len(rated.items) :])[:, kept]]
            if rate := rated.draw_rate:
                terms.append(
                    (1 / (1 + (1 - rate) / rate * np.exp(rated.draw_se * draw_error))).clip(0, 1 - 1e-6)
                )
        for numbers in np.column_stack(worths + terms).tolist():
            yield template % tuple(numbers)


def _mark(fit: StoredFit) -> int:
    """Groups that were fitted apart must not share their errors, which would cancel in a difference."""
    ratings = [
        (rated.items, np.round(1_000 * rated.ratings).astype(int).tolist()) for rated in fit.components
    ]
    return zlib.crc32(encode([ratings, *map(fit.report.get, ("games", "voters", "grp"))]).encode())


def _shares(logs: Floats) -> Floats:
    worths = np.exp((logs - logs.max(axis=1, keepdims=True)).clip(-2 * MAX_LOG))
    shares: Floats = worths / worths.sum(axis=1, keepdims=True)
    return shares


def _literal(value: Any) -> str:
    return encode(value).replace("%", "%%")


def _numbers(count: int) -> str:
    return f"[{','.join([_NUMBER] * count)}]"


def _template(fit: StoredFit, estimated: list[list[bool]]) -> str:
    """The text of a replicate, with a place for each number. Encoding each one whole is far slower."""
    laws = [
        f'"kind":"plackett_luce","items":{_literal(rated.items)},"worths":{_numbers(len(rated.items))}'
        for rated in fit.components
    ]
    terms = [*map(_terms, fit.components, estimated)]
    if not fit.is_mixture:
        return f'{{{laws[0]},"replicate":{terms[0]}}}'
    components = ",".join(f"{{{law}}}" for law in laws)
    mixture = f'"kind":"mixture","weights":{_numbers(len(laws))},"components":[{components}]'
    return f'{{{mixture},"replicate":{{"components":[{",".join(terms)}]}}}}'


def _terms(rated: Rated, estimated: list[bool]) -> str:
    terms = [f'"mean_rating":{_NUMBER}']
    if rated.features:
        rows = [
            f'{{"name":{_literal(name)},"coefficient":{_NUMBER if has_value else "null"}}}'
            for name, has_value in zip(rated.features, estimated, strict=True)
        ]
        terms.append(f'"coefficients":[{",".join(rows)}]')
    if rated.draw_rate != 0:
        terms.append(f'"draw_rate":{"null" if rated.draw_rate is None else _NUMBER}')
    return f"{{{','.join(terms)}}}"
