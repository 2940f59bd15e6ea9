"""What a fitted model stores beside its worths, and reading it back.

Under "fit" stand the terms of a forecast. Under "uncertainty" stands a factor of the covariance, with a line
for each component's items and features in turn, and then for the logs of the components' weights.
"""

import base64
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgpref import limits
from pgpref.caches import Shelf
from pgpref.errors import BadValue
from pgpref.fitting.profile import Flags, Floats
from pgpref.fitting.ratings.layout import are_retired
from pgpref.fitting.ratings.matrices import Numbers, product
from pgpref.models import stored
from pgpref.models.checks import nearest_hint
from pgpref.models.protocol import Items

FIT_AGAIN = "Fit it again from its data, with pref.fit_ratings."
_DAMAGE = (KeyError, TypeError, ValueError, IndexError, OverflowError, AttributeError)


class Rated(NamedTuple):
    """One component. A feature without a coefficient has 0, and the `draw_rate` is None if it is unknown."""

    items: Items
    ratings: Floats
    features: tuple[str, ...] = ()
    coefficients: Floats = np.empty(0)
    draw_rate: float | None = 0.0
    draw_se: float = 0.0  # of the log-odds of that rate

    @property
    def width(self) -> int:
        return len(self.items) + len(self.features)


def encoded(cells: Floats | Numbers, dtype: str = "<f4") -> str:
    return base64.b64encode(cells.astype(dtype).tobytes()).decode()


def packed(factor: Floats) -> dict[str, Any]:
    """Lines of length 1 in single precision, and their scales. A rounded covariance could be indefinite."""
    scales = np.linalg.norm(factor, axis=1).clip(1e-300)
    return {"scale": scales.tolist(), "columns": factor.shape[1], "factor": encoded(factor / scales[:, None])}


def packed_matrix(covariance: Floats) -> dict[str, Any]:
    """The same for the lower half of the Cholesky factor. It is empty if rounding has left no covariance."""
    scales = np.sqrt(np.abs(covariance.diagonal())).clip(1e-150)
    covariance /= scales
    covariance /= scales[:, None]
    for allowance in (1e-14, 1e-11, 1e-8, 1e-5) if np.isfinite(covariance).all() else ():
        limits.checkpoint()
        np.fill_diagonal(covariance, 1 + allowance)
        try:
            factor = np.linalg.cholesky(covariance)
        except np.linalg.LinAlgError:
            continue
        return {"scale": scales.tolist(), "factor": encoded(factor[np.tri(len(factor), dtype=bool)])}
    return {}


class StoredFit:
    """A Plackett-Luce model or a mixture of them, fitted or not."""

    def __init__(self, data: Any) -> None:
        model = stored.from_json(data)
        laws = [part.law for _, part in model.parts] if model.parts and not model.evidence else [model.law]
        if not all(law and law.worths for law in laws):
            raise BadValue(f"a {data['kind']} model has no ratings", hint=_hint_for(data["kind"]))
        self.data, self.is_mixture = data, bool(model.parts)
        self.shares = np.array([weight for weight, _ in model.parts] or [1.0])
        self.shares /= self.shares.sum()
        self.is_replicate = "replicate" in data
        self.latest_ranks: tuple[Any, ...] = ()  # a published board is read again and again
        self.report = data.get("fit", data.get("replicate", {}))
        try:
            self.terms = self.report.get("components", [{}] * len(laws)) if self.is_mixture else [self.report]
            self.components = [_rated(*pair) for pair in zip(laws, self.terms, strict=True)]
            self.uncertainty: dict[str, Any] = {**data.get("uncertainty", {})}
            self.has_covariance = "factor" in self.uncertainty
            self.degrees = float(self.uncertainty.get("degrees", np.inf))
            if not self.degrees >= 1:
                raise ValueError
        except _DAMAGE:
            raise malformed("report") from None
        self.starts = np.cumsum([0, *[each.width for each in self.components]])
        self.height = int(self.starts[-1]) + self.is_mixture * len(laws)

    @cached_property
    def _numbers(self) -> list[dict[str, int]]:
        return [{item: number for number, item in enumerate(each.items)} for each in self.components]

    def numbers_of(self, names: Sequence[str], component: int = 0) -> list[int]:
        try:
            return [*map(self._numbers[component].__getitem__, names)]
        except KeyError as error:
            [name], items = error.args, self.components[component].items
            raise BadValue(f'the model does not rank "{name}"', hint=nearest_hint(name, items)) from None

    def single(self) -> Rated:
        if self.is_mixture:
            raise BadValue("a mixture model has no ratings", hint="Each of its pref.segments(model) has.")
        return self.components[0]

    def require_fitted(self) -> None:
        if "uncertainty" not in self.data and not self.is_replicate:
            detail = "It was built from given worths, or fitted by an earlier version of pgpref."
            raise BadValue("this model has no covariance", detail=detail, hint=FIT_AGAIN)

    def why_no_covariance(self) -> str:
        reason = str(self.report.get("covariance", "it is a replicate")).removeprefix("none: ")
        return f"{reason[:1].upper()}{reason[1:500]}."

    def require_covariance(self) -> None:
        self.require_fitted()
        if not self.has_covariance:
            raise BadValue("this model has no covariance", hint=self.why_no_covariance())

    @cached_property
    def _packed(self) -> tuple[NDArray[np.float32], Numbers, Floats]:
        """The factor's cells, where each line starts among them, and its scale."""
        try:
            scales = np.array(self.uncertainty["scale"], float)
            # A single scale goes with a factor that has no lines for the features.
            lines = self.height if scales.ndim else len(self.components[0].items)
            lengths, scales = np.arange(1, lines + 1), np.broadcast_to(scales, lines)
            if "columns" in self.uncertainty:
                lengths[:] = self.uncertainty["columns"]
            cells = np.frombuffer(base64.b64decode(self.uncertainty["factor"]), "<f4")
            if lengths.min() < 1 or len(cells) != lengths.sum(dtype=float):
                raise ValueError
            if not (cells.min() >= -2 and cells.max() <= 2 and ((scales > 0) & (scales < 1e150)).all()):
                raise ValueError
        except _DAMAGE:
            raise malformed("covariance") from None
        missing = np.zeros(self.height - lines, np.int64)
        return cells, np.concatenate([[0], lengths, missing]).cumsum(), np.append(scales, missing)

    def factor(self, lines: Sequence[int] | Numbers | None = None) -> Floats:
        """This, times its transpose, is the covariance of these variables, or of all."""
        cells, starts, scales = self._packed
        lines = range(self.height) if lines is None else lines
        shape = len(lines), int(self.uncertainty.get("columns", self.height))
        if shape[0] * shape[1] > 1 << 16:
            limits.require_memory(
                6 * len(cells) + 24 * shape[0] * shape[1], f"the covariance of {len(lines):,} ratings"
            )
        factor = np.zeros(shape)
        for row, line in zip(factor, lines, strict=True):
            limits.checkpoint()
            start, stop = starts[line], starts[line + 1]
            np.multiply(cells[start:stop], scales[line], out=row[: stop - start])
        return factor

    def with_lines(self, lines: Numbers) -> dict[str, Any]:
        """The uncertainty of some of the variables."""
        if not self.has_covariance:
            return {}
        kept = {"degrees": self.degrees} if self.degrees < np.inf else {}
        factor = self.factor(lines)
        return kept | (
            packed_matrix(product(factor, factor.T)) if len(lines) <= factor.shape[1] else packed(factor)
        )

    def with_report(
        self, model: dict[str, Any], report: dict[str, Any], uncertainty: dict[str, Any]
    ) -> dict[str, Any]:
        """A model that was derived from this one, and is a fit or a replicate as this is."""
        if self.is_replicate:
            return model | {"replicate": report}
        return model | {"fit": report} | ({"uncertainty": uncertainty} if "uncertainty" in self.data else {})

    def component(self, number: int) -> dict[str, Any]:
        """One component of a mixture, as a fit of its own."""
        shared = {key: value for key, value in self.report.items() if key != "components"}
        uncertainty = self.with_lines(np.arange(*self.starts[number : number + 2]))
        return self.with_report(self.data["components"][number], shared | self.terms[number], uncertainty)

    def history(self) -> tuple[Floats, Numbers, Numbers, Floats, Floats]:
        """The dates, and for each point its item, its date's number, its rating and its standard error."""
        if "history" not in self.uncertainty:
            hint = "Give the source of pref.fit_ratings a column named at."
            raise BadValue("this model was not fitted over time", hint=hint)
        try:
            history = self.uncertainty["history"]
            dates = np.array(history["dates"], float).reshape(len(history["dates"]))
            items, stages = (
                np.frombuffer(base64.b64decode(history["points"]), "<u2").reshape(2, -1).astype(np.int64)
            )
            ratings, errors = np.frombuffer(base64.b64decode(history["ratings"]), "<f4").reshape(
                2, len(items)
            )
            if not (np.abs(dates[stages]) < 1e13).all() or items.max(initial=0) >= len(
                self.components[0].items
            ):
                raise ValueError
        except _DAMAGE:
            raise malformed("history") from None
        return dates, items, stages, ratings, errors

    def are_retired(self) -> Flags:
        last_stages = np.zeros(len(self.single().items), np.int64)
        if "history" not in self.uncertainty:
            return last_stages > 0
        dates, items, stages, _, _ = self.history()
        np.maximum.at(last_stages, items, stages)
        return are_retired(dates, last_stages)


def packed_history(
    dates: Floats, items: Numbers, stages: Numbers, ratings: Floats, errors: Floats
) -> dict[str, Any]:
    points, cells = np.append(items, stages), np.append(ratings, errors)
    return {"dates": dates.tolist(), "points": encoded(points, "<u2"), "ratings": encoded(cells)}


def _rated(law: Any, terms: dict[str, Any]) -> Rated:
    logs, rows = np.log(law.worths), terms.get("coefficients", [])
    names = tuple([str(row.get("name", number)) for number, row in enumerate(rows, 1)])
    coefficients = np.array([row["coefficient"] or 0 for row in rows], float).reshape(len(rows))
    rate = terms.get("draw_rate", None if "games" in terms else 0.0)
    level, draw_se = float(terms.get("mean_rating", 0)), float(terms.get("draw_se", 0))
    if not (
        0 <= (rate or 0) < 1
        and 0 <= draw_se < 100
        and abs(level) < 1e3
        and (np.abs(coefficients) < 1e200).all()
    ):
        raise ValueError
    return Rated(law.items, logs + (level - logs.mean()), names, coefficients, rate, draw_se)


def _hint_for(kind: str) -> str:
    if kind in ("conditioned", "among"):
        return "Pass the fitted model itself, and apply pref.given to what comes of it."
    return "Use pref.fit_ratings, pref.fit_bradley_terry or pref.fit_plackett_luce."


def malformed(part: str) -> BadValue:
    return BadValue(f"malformed {part} in a fitted model", hint=FIT_AGAIN)


_fits: Shelf[tuple[int, str, str], tuple[str, StoredFit]] = Shelf()


def load(text: str) -> StoredFit:
    key = len(text), text[:100], text[-100:]  # comparing megabytes is far quicker than hashing them
    if (known := _fits.get(key)) and known[0] == text:
        return known[1]
    if len(text) > 1 << 20:
        limits.require_memory(4 * len(text), "reading this model")
    fit = StoredFit(stored.decode(text, "model"))
    _fits.keep(key, (text, fit), 3 * len(text) + 300 * fit.height + 2_000)
    return fit


def among(data: dict[str, Any], items: Sequence[str]) -> dict[str, Any]:
    """A fitted model's JSON, for those of its items that are in the list."""
    fit, wanted = StoredFit(data), set(items)
    laws, terms, lines = [], [], list[int]()
    for rated, own, first in zip(fit.components, fit.terms, fit.starts, strict=False):
        kept = np.flatnonzero([item in wanted for item in rated.items])
        laws.append(law_of(tuple([rated.items[number] for number in kept]), rated.ratings[kept]))
        terms.append(own | {"mean_rating": float(rated.ratings[kept].mean())})
        lines += [*first + kept, *range(first + len(rated.items), first + rated.width)]
    uncertainty = fit.with_lines(np.array([*lines, *range(fit.starts[-1], fit.height)]))
    if fit.is_mixture:
        model = {"kind": "mixture", "weights": data["weights"], "components": laws}
        return fit.with_report(model, fit.report | {"components": terms}, uncertainty)
    if "history" in fit.uncertainty:
        dates, owners, stages, ratings, errors = fit.history()
        is_kept = np.isin(owners, kept)
        owners = np.searchsorted(kept, owners[is_kept])
        uncertainty["history"] = packed_history(
            dates, owners, stages[is_kept], ratings[is_kept], errors[is_kept]
        )
    return fit.with_report(laws[0], terms[0], uncertainty)


def law_of(items: Items, ratings: Floats) -> dict[str, Any]:
    """The JSON of a Plackett-Luce model whose worths sum to 1."""
    worths = np.exp(ratings - ratings.max())
    return {"kind": "plackett_luce", "items": items, "worths": (worths / worths.sum()).tolist()}
