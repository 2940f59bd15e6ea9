"""By how much each item's score is expected to fall short of the best, in a model that has scores."""

import math

from pgpref import limits
from pgpref.errors import BadValue, NotExact
from pgpref.models.laws.joint_normal import JointNormal
from pgpref.models.protocol import Model, Scores
from pgpref.scores.functions import RankingOptions, expected_loss
from pgpref.scores.stored import from_description

_FAILURE_CHANCE = 0.001
_SECONDS_PER_SCORE, _SECONDS_PER_PRODUCT = 2e-8, 2e-10
_SCORES_PER_BATCH = 1 << 16


def expected_losses(model: Model, tolerance: float, seed: int) -> dict[str, float]:
    if model.parts and not model.evidence:
        total, losses = sum(weight for weight, _ in model.parts), dict.fromkeys(model.items, 0.0)
        for number, (weight, part) in enumerate(model.parts):
            for item, loss in expected_losses(part, tolerance, seed + number).items():
                losses[item] += weight / total * loss
        return losses
    if scores := model.law and model.law.scores():
        return dict(zip(model.items, _of_independent(scores), strict=True))
    if isinstance(model, JointNormal):
        return dict(zip(model.items, _of_correlated(model, tolerance, seed), strict=True))
    raise BadValue(
        "expected_loss needs scores, and this model "
        + ("is conditioned" if model.evidence else "has only ranks"),
        hint="Build the model with pref.model_agg or pref.joint_normal, or pass pref.strengths of a fit.",
    )


def _of_independent(scores: Scores) -> list[float]:
    order, index_of, [loss_of] = expected_loss(RankingOptions(scores.ascending))(scores.stored)
    return [loss_of(row) for row in sorted(order, key=index_of)]


def _of_correlated(model: JointNormal, tolerance: float, seed: int) -> list[float]:
    """Subtracting one score from all changes no loss, and takes out the noise that they share."""
    import numpy as np

    size, covariance = len(model.items), np.zeros((len(model.items),) * 2)
    for row, entries in enumerate(model.to_json()["covariance"]):
        covariance[row, : row + 1] = covariance[: row + 1, row] = entries
    means = np.array(model.means) * (-1 if model.ascending else 1)
    best = means.argmax()
    means -= means[best]
    covariance += covariance[best, best] - covariance[best] - covariance[:, [best]]
    if size == 2:
        sds = np.sqrt(covariance.diagonal().clip(0))
        leads = [
            {"kind": "normal", "mean": float(mean), "sd": float(sd)}
            for mean, sd in zip(means, sds, strict=True)
        ]
        leads = [lead if lead["sd"] else {"kind": "certain", "x": lead["mean"]} for lead in leads]
        return _of_independent(Scores([*map(from_description, leads)], False))
    if not tolerance:
        raise NotExact(
            "the expected losses of three or more correlated scores must be sampled",
            hint="Give a tolerance, as in tolerance => 0.01.",
        )
    # The greatest of some normals has tails no wider than the widest of them (Borell's inequality).
    draws = 2 * math.log(2 / _FAILURE_CHANCE) / max(tolerance, 1e-9) ** 2
    seconds = draws * size * (_SECONDS_PER_SCORE + _SECONDS_PER_PRODUCT * size) + 1e-9 * size**3
    limits.require_seconds(seconds, f"sampling to a tolerance of {tolerance:g}")
    variances, axes = np.linalg.eigh(covariance)
    factor, random = (axes * np.sqrt(variances.clip(0))).T, np.random.default_rng(seed % 2**64)
    batch, greatest = _SCORES_PER_BATCH // size + 1, []
    for _ in range(math.ceil(draws / batch)):
        limits.checkpoint()
        greatest.append((random.standard_normal((batch, size)) @ factor + means).max(axis=1).mean())
    losses: list[float] = (np.mean(greatest) - means).clip(0).tolist()
    return losses
