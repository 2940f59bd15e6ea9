"""What a fit returns, and what in its report the user must hear of at once."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from pgpref.errors import BadValue
from pgpref.models import stored
from pgpref.models.protocol import Model

MAX_NAMED_IN_REPORT = 100
REPLICATE = "none: it is a replicate of a bootstrap"
_MIN_TOTAL = 1e-100
_MAX_NAMED = 10
_DOUBTS = {
    "never_lost": "never lost",
    "never_won": "never won",
    "not_connected": "not connected to the rest",
    "one_sided": "only one-sided results against the rest",
}

Progress = Callable[[str], None]


class Fitted(NamedTuple):
    """`report` is kept for `describe`, and means nothing to the model.

    `uncertainty` is for `fitting.ratings`. It is stored last, where other readers can stop short of it.
    """

    model: Model
    report: dict[str, Any]
    uncertainty: dict[str, Any] | None = None

    def dump(self) -> str:
        extra = {} if self.uncertainty is None else {"uncertainty": self.uncertainty}
        return stored.encode({**self.model.to_json(), "fit": self.report, **extra})


def as_count(total: float) -> float:
    return int(total) if total.is_integer() else total


def checked_total(total: float, what: str) -> float:
    if total < _MIN_TOTAL:
        raise BadValue(
            f"{what} must sum to 0 or at least {_MIN_TOTAL:g}, not {total:g}", hint="Scale them up."
        )
    return as_count(total)


class Notice(NamedTuple):
    message: str
    hint: str


def of_null_rows(rows: int) -> Notice:
    return Notice(f"rows that hold a NULL were left out ({rows:,})", "Filter them out, or fill them in.")


def notices_of(report: Mapping[str, Any]) -> Iterator[Notice]:
    if doubts := [f"{words}: {_named(report[key])}" for key, words in _DOUBTS.items() if key in report]:
        yield Notice(
            f"the results leave some ratings open ({'; '.join(doubts)})",
            "A weak prior places these items, and their intervals are wide.",
        )
    if voters := report.get("silent_voters"):
        yield Notice(
            f"ballots that are blank or all tied say nothing of the order ({voters:,.10g} of "
            f"{report['voters']:,.10g} voters)",
            "If they are drawn games, use pref.fit_bradley_terry, with an outcome of 0.5.",
        )
    if rows := report.get("rows_with_null"):
        yield of_null_rows(rows)
    if games := report.get("self_play"):
        yield Notice(
            f"games of an item against itself say nothing of its rating ({games:,.10g})",
            "Filter them out, or give each version of the item its own name.",
        )
    if report.get("outcomes_look_averaged"):
        yield Notice(
            "the outcomes look like averages over games, which make the intervals far too narrow",
            "Give the wins, the draws and the losses a row each, with outcomes 1, 0.5 and 0.",
        )
    if features := report.get("redundant_features"):
        yield Notice(
            f"some features cannot be told from the ratings and the earlier features ({_named(features)})",
            "They were left out, and their coefficients are NULL.",
        )
    if features := report.get("unbounded_features"):
        yield Notice(
            f"some features foretell their games without fail ({_named(features)})",
            "A weak prior bounds their coefficients, and their standard errors are large.",
        )
    if not report.get("converged") and "worths_determined" in report:
        yield Notice(
            "the fit did not converge",
            "Very long chains of items, or counts of very different sizes, can cause this.",
        )


def _named(values: list[str] | list[int]) -> str:
    shown = [f'"{value[:100]}"' if isinstance(value, str) else str(value) for value in values[:_MAX_NAMED]]
    return ", ".join(shown) + " and more" * (len(values) > _MAX_NAMED)
