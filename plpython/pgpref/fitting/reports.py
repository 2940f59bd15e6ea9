"""What a fit returns, and what in its report the user must hear of at once."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from pgpref.errors import BadValue
from pgpref.models import stored

MAX_NAMED_IN_REPORT = 100
FRACTIONS = (
    "some counts are not whole numbers. For survey weights, importance or decay, give pref.fit_ratings a "
    "column named weight"
)
_MIN_TOTAL = 1e-100
_MAX_NAMED = 10

Progress = Callable[[str], None]


class Fitted(NamedTuple):
    """`model` is its JSON. `report` is kept for `describe`, and means nothing to the model.

    `uncertainty` is for `fitting.ratings`. It is stored last, where other readers can stop short of it.
    """

    model: dict[str, Any]
    report: dict[str, Any]
    uncertainty: dict[str, Any] | None = None

    def dump(self) -> str:
        extra = {} if self.uncertainty is None else {"uncertainty": self.uncertainty}
        return stored.encode({**self.model, "fit": self.report, **extra})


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
    if items := report.get("not_connected"):
        yield Notice(
            f"no chain of results joins some items to the rest ({named(items)})",
            "Their ratings can be compared only within their own league, so their intervals are wide.",
        )
    if items := report.get("retired"):
        yield Notice(
            f"some items have had no result for years ({named(items)})",
            "They keep their ratings, ever less certain, but are ranked below all the others.",
        )
    if report.get("compressed"):
        yield Notice(
            "the ratings lie too far apart to be stored, so they were drawn together",
            "Their intervals do not allow for that. Fit a part of the items at a time.",
        )
    if subjects := report.get("too_few_clusters"):
        yield Notice(
            f"there are too few clusters to judge some errors ({named(subjects)})",
            "Each of their clusters counts as about one observation, so their intervals are wide.",
        )
    if "composite" in report["maximised"]:
        yield Notice(
            "the likelihood of some ballots costs too much, so their pairs were fitted as separate ballots",
            "That can overstate how far voters agree. pref.describe(model) -> 'fit' says what was maximised.",
        )
    if voters := report.get("silent_voters"):
        yield Notice(
            f"ballots that are blank or all tied say nothing of the order ({voters:,.10g} of "
            f"{report['voters']:,.10g} voters)",
            "If they are drawn games, use pref.fit_bradley_terry, with an outcome of 0.5.",
        )
    if games := report.get("self_play"):
        yield Notice(
            f"games of an item against itself say nothing of its rating ({games:,.10g})",
            "Filter them out, or give each version of the item its own name.",
        )
    if games := report.get("draws_among_shares"):
        yield Notice(
            f"an outcome of exactly 0.5 is a draw, though others are shares ({games:,.10g} games)",
            "If it is an average too, fit columns of wins and losses, or the intervals are too narrow.",
        )
    if features := report.get("redundant_features"):
        yield Notice(
            f"some features cannot be told from the ratings and the earlier features ({named(features)})",
            "They were left out, and their coefficients are NULL.",
        )
    if not report.get("converged") and "prior_sd" in report:
        yield Notice(
            "the fit did not converge",
            "Counts of very different sizes, or more components than the data hold, can cause this.",
        )


def named(values: list[str]) -> str:
    return ", ".join(f'"{value[:100]}"' for value in values[:_MAX_NAMED]) + " and more" * (
        len(values) > _MAX_NAMED
    )
