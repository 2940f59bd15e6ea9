"""Reading a fitted model as a leaderboard: its ratings, and how sure they are."""

from statistics import NormalDist
from typing import Any

import numpy as np

from pgpref import limits
from pgpref.arguments import checked_level
from pgpref.errors import BadValue
from pgpref.fitting import covariance
from pgpref.fitting.profile import Floats
from pgpref.fitting.reports import REPLICATE
from pgpref.inference.questions.rank_tables import rank_summary
from pgpref.models import stored
from pgpref.models.checks import checked_items, nearest_hint
from pgpref.models.laws.joint_normal import joint_normal
from pgpref.models.protocol import Model

NO_COVARIANCE_HINT = (
    "pref.describe(model) -> 'fit' says why. For intervals, compare fits with weights from pref.resample."
)


class Leaderboard:
    """`factor`, times its transpose, is the covariance of `logs`. It is None if the fit kept none."""

    def __init__(self, text: str) -> None:
        data = stored.decode(text, "model")
        model = stored.from_json(data)
        if model.law is None or model.law.worths is None:
            raise BadValue(
                f"a {data['kind']} model has no ratings",
                hint="Use pref.fit_bradley_terry, or pref.fit_plackett_luce with one component.",
            )
        if not isinstance(data.get("uncertainty"), dict):
            raise BadValue(
                "this model has no covariance",
                detail="It was fitted by pgpref 0.1.0, or built from given worths.",
                hint="Fit it again from its data, with pref.fit_plackett_luce or pref.fit_bradley_terry.",
            )
        self.items, self.logs = model.items, np.log(model.law.worths)
        self.factor = covariance.unpack(data["uncertainty"], len(self.items)) if data["uncertainty"] else None
        self._report = data["fit"] if isinstance(data.get("fit"), dict) else None
        self.is_replicate = self._report is not None and self._report.get("covariance") == REPLICATE

    def centred(self, reference: list[Any] | None = None) -> tuple[Floats, Floats | None]:
        """The ratings and their factor, from the mean of some items or of all."""
        chosen: list[int] | slice = slice(None)
        if reference is not None:
            numbers = {item: number for number, item in enumerate(self.items)}
            for item in checked_items(reference, "reference"):
                if item not in numbers:
                    raise BadValue(f'the model does not rank "{item}"', hint=nearest_hint(item, self.items))
            chosen = [numbers[item] for item in reference]
        factor = None if self.factor is None else self.factor - self.factor[chosen].mean(axis=0)
        return self.logs - self.logs[chosen].mean(), factor

    def estimates(self, level: float, reference: list[Any] | None) -> list[tuple[Any, ...]]:
        """Each item with its rating, standard error and interval."""
        reach, (ratings, factor) = _reach(level), self.centred(reference)
        if factor is None:
            return [(*pair, None, None, None) for pair in zip(self.items, ratings.tolist(), strict=True)]
        errors = np.linalg.norm(factor, axis=1)
        columns = np.array([ratings, errors, ratings - reach * errors, ratings + reach * errors])
        return list(zip(self.items, *columns.tolist(), strict=True))

    def _normal(self) -> tuple[Floats, Floats]:
        ratings, factor = self.centred()
        if factor is None:
            raise BadValue("this model has no covariance", hint=NO_COVARIANCE_HINT)
        limits.checkpoint()
        return ratings, factor @ factor.T

    def strengths(self) -> Model:
        return self._as_model(*self._normal())

    def _as_model(self, ratings: Floats, matrix: Floats) -> Model:
        return joint_normal(self.items, ratings.tolist(), matrix.tolist())

    def ranks(self, level: float, tolerance: float, seed: int) -> list[tuple[float, int, int]]:
        """Each item's chance to be the strongest, and the ends of its interval of ranks.

        Draws about the estimates are spread out by the estimates' own errors. So among items that are close,
        their interval alone misses the true rank one time in five. It is widened to take in every item that
        is not clearly better or worse.
        """
        ratings, matrix = self._normal()
        summaries = rank_summary(self._as_model(ratings, matrix), level, tolerance, seed)
        variances = np.add.outer(matrix.diagonal(), matrix.diagonal()) - 2 * matrix
        is_ahead = np.subtract.outer(ratings, ratings) > _reach(level) * np.sqrt(np.abs(variances))
        lows, highs = (1 + is_ahead.sum(axis=0)).tolist(), (len(ratings) - is_ahead.sum(axis=1)).tolist()
        return [
            (summary.p_first, min(summary.rank_low, low), max(summary.rank_high, high))
            for summary, low, high in zip(summaries, lows, highs, strict=True)
        ]

    def coefficients(self) -> list[tuple[int, float | None, float | None]]:
        rows = self._report.get("coefficients", []) if self._report is not None else None
        if not isinstance(rows, list) or not all(
            isinstance(row, dict) and {type(value) for value in row.values()} <= {float, type(None)}
            for row in rows
        ):
            raise BadValue("malformed coefficients in a fitted model", hint="Fit the model again.")
        return [(number, row.get("coefficient"), row.get("se")) for number, row in enumerate(rows, 1)]


def _reach(level: float) -> float:
    """How many standard errors an interval reaches to either side."""
    return -NormalDist().inv_cdf((1 - checked_level(level)) / 2)
