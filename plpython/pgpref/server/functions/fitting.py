"""The aggregates that fit models to ballots and games. Their state is a handle for a `_FitState`."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import plpy

from pgpref.arguments import checked_count
from pgpref.errors import NOT_IN_PROGRESS, BadValue
from pgpref.fitting.ratings._games import DistinctGames
from pgpref.fitting.reports import Fitted, Notice, Progress, notices_of, of_null_rows
from pgpref.models import ballots
from pgpref.models.distinct_ballots import DistinctBallots
from pgpref.server.functions.models import trusted
from pgpref.server.postgres import backend, bridge
from pgpref.server.postgres.aggregate_states import AggregateStates, handle_of

MAX_COMPONENTS = 100
_MAX_NOTICES = 10

Rows = TypeVar("Rows", DistinctBallots, DistinctGames)


@dataclass(slots=True)
class _FitState(Generic[Rows]):
    rows: Rows | None
    components: int = 1
    # A hash aggregate that is scanned again asks for its results again.
    result: str | None = None


_ballot_groups = AggregateStates[_FitState[DistinctBallots]]("collecting the ballots to fit")
_game_groups = AggregateStates[_FitState[DistinctGames]]("collecting the games to fit")


def step(
    handle: int | None, ballot: str | None, voters: float | None = 1.0, components: int | None = 1
) -> int | None:
    if handle is None:
        handle = _ballot_groups.start(_FitState(DistinctBallots()))
    group = _ballot_groups.find(handle)
    if group.rows is None:
        raise BadValue(NOT_IN_PROGRESS)
    if ballot is None or voters is None:
        group.rows.rows_with_null += 1
        return handle
    if not group.rows.size:
        group.components = checked_count(components, "components", MAX_COMPONENTS)
    elif components != group.components:
        raise BadValue("components must be the same in every row of a group")
    if added := group.rows.add(ballot, voters):
        _ballot_groups.grow(handle, added)
    return handle


def send_games(
    state: str | None,
    a: str | None,
    b: str | None,
    outcome: float | None,
    games: float | None,
    features: list[Any] | None,
) -> str:
    handle, rows = _receive_games(state or "")
    if rows is None:
        raise BadValue(NOT_IN_PROGRESS)
    if added := rows.add(a, b, outcome, games, features):
        _game_groups.grow(handle, added)
    return str(handle)


def _receive_games(state: str) -> tuple[int, DistinctGames | None]:
    """The state's first line is its handle, or empty if no games were sent yet."""
    first, _, waiting = state.partition("\n")
    handle = handle_of(first) if first else _game_groups.start(_FitState(DistinctGames()))
    rows = _game_groups.find(handle).rows
    if waiting and rows is not None and (added := rows.add_lines(waiting)):
        _game_groups.grow(handle, added)
    return handle, rows


# The fits load numpy, which a connection should pay for only when it fits something.
def mallows(handle: int) -> str | None:
    from pgpref.fitting.mallows.fit import fit
    from pgpref.fitting.profile import from_ballots

    def fit_rows(rows: DistinctBallots, components: int, progress: Progress) -> Fitted | None:
        profile = from_ballots(_loaded(rows))
        return fit(profile, components, progress) if profile.items and len(profile.voters()) else None

    return _finish(_ballot_groups, handle, "fit_mallows", fit_rows)


def plackett_luce(handle: int) -> str | None:
    from pgpref.fitting.ratings.fit import FitOptions, fit
    from pgpref.fitting.ratings.rankings import Rankings

    def fit_rows(rows: DistinctBallots, components: int, progress: Progress) -> Fitted | None:
        return fit(
            Rankings.of_ballots(_loaded(rows), rows.has_fractions),
            FitOptions(components=components),
            progress,
        )

    return _finish(_ballot_groups, handle, "fit_plackett_luce", fit_rows)


def bradley_terry(state: str) -> str | None:
    from pgpref.fitting.ratings.fit import FitOptions, fit
    from pgpref.fitting.ratings.games import Games

    def fit_rows(rows: DistinctGames, _: int, progress: Progress) -> Fitted | None:
        numbers = tuple([str(number + 1) for number in range(rows.width - 3)])
        return fit(Games.of_aggregate(rows), FitOptions(numbers), progress)

    return _finish(_game_groups, _receive_games(state)[0], "fit_bradley_terry", fit_rows)


def _loaded(rows: DistinctBallots) -> Iterator[tuple[ballots.Ballot, float]]:
    return ((ballots.load(text), voters) for text, voters in rows)


def _finish(
    groups: AggregateStates[_FitState[Rows]],
    handle: int,
    aggregate: str,
    fit: Callable[[Rows, int, Progress], Fitted | None],
) -> str | None:
    group = groups.finish(handle)
    if (rows := group.rows) is not None:
        fitted = fit(rows, group.components, progress_of(aggregate))
        group.result, group.rows = announced(fitted, rows.rows_with_null, aggregate), None
        groups.grow(handle, len(group.result or "") - rows.size)
    return group.result


def announced(fitted: Fitted | None, rows_with_null: int, function: str) -> str | None:
    """The stored model, once the user has heard what they must."""
    notices = [of_null_rows(rows_with_null)] if rows_with_null else []
    for notice in [*notices, *notices_of(fitted.report)] if fitted else notices:
        notify(notice._replace(message=f"{function}: {notice.message}"))
    if fitted and rows_with_null:
        fitted.report["rows_with_null"] = rows_with_null
    return trusted(fitted.dump()) if fitted else None


_sent: dict[int, set[Notice]] = {}


def notify(notice: Notice) -> None:
    """A statement that fits many groups sends each notice once, and only the first few."""
    if (statement := backend.statement_start()) not in _sent:
        _sent.clear()
    sent = _sent.setdefault(statement, set())
    if notice not in sent and len(sent) <= _MAX_NOTICES:
        sent.add(notice)
        if len(sent) > _MAX_NOTICES:
            notice = Notice(
                "further notices of fits are not shown", "pref.describe(model) -> 'fit' has them all."
            )
        plpy.notice(notice.message, hint=notice.hint)


def progress_of(function: str) -> Progress:
    interval = bridge.setting("pref.progress_seconds", math.inf, bridge.SECONDS)
    due = time.monotonic() + interval

    def report(message: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            plpy.notice(f"{function}: {message}")
            due = time.monotonic() + interval

    return report
