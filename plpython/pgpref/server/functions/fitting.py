"""The aggregates that fit models to ballots and games. Their state is a handle for a `_FitState`."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import plpy

from pgpref import limits
from pgpref.arguments import checked_count
from pgpref.errors import NOT_IN_PROGRESS, BadValue
from pgpref.fitting._games import DistinctGames
from pgpref.fitting._resample import KeyedRows
from pgpref.fitting.reports import Fitted, Notice, Progress, as_count, checked_total, notices_of, of_null_rows
from pgpref.models import ballots
from pgpref.models.distinct_ballots import DistinctBallots
from pgpref.server.postgres import backend, bridge
from pgpref.server.postgres.aggregate_states import AggregateStates, handle_of

if TYPE_CHECKING:
    from pgpref.fitting.profile import Profile

MAX_COMPONENTS = 100
MAX_REPLICATES = 10_000
_MAX_NOTICES = 10

Rows = TypeVar("Rows", DistinctBallots, DistinctGames)


@dataclass(slots=True)
class _FitState(Generic[Rows]):
    rows: Rows | None
    components: int = 1
    # A hash aggregate that is scanned again asks for its results again.
    result: str | None = None


@dataclass(slots=True)
class _Bootstrap:
    replicates: int
    rows: tuple[DistinctGames, KeyedRows] | None
    result: list[str] | None = None


_bootstraps = AggregateStates[_Bootstrap]("collecting the games to resample")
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


def bootstrap_step(
    handle: int | None,
    a: str | None,
    b: str | None,
    outcome: float | None,
    games: float | None,
    key: str | None,
    replicates: int | None,
    features: Sequence[Any] | None = (),
) -> int:
    if handle is None:
        replicates = checked_count(replicates, "replicates", MAX_REPLICATES)
        handle = _bootstraps.start(_Bootstrap(replicates, (DistinctGames(), KeyedRows())))
    group = _bootstraps.find(handle)
    if group.rows is None:
        raise BadValue(NOT_IN_PROGRESS)
    if replicates != group.replicates:
        raise BadValue("replicates must be the same in every row of a group")
    distinct, keyed = group.rows
    added = distinct.add(a, b, outcome, None if key is None else games, features)
    if games and key is not None and distinct.latest >= 0:
        added += keyed.add(games, key, distinct.latest)
    _bootstraps.grow(handle, added)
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
    from pgpref.fitting.mallows import fit

    return _finish(_ballot_groups, handle, "fit_mallows", partial(_fit_ballots, fit, has_errors=False))


def plackett_luce(handle: int) -> str | None:
    from pgpref.fitting.plackett_luce import fit

    return _finish(_ballot_groups, handle, "fit_plackett_luce", partial(_fit_ballots, fit, has_errors=True))


def bradley_terry(state: str) -> str | None:
    from pgpref.fitting.bradley_terry import fit

    handle, _ = _receive_games(state)
    return _finish(_game_groups, handle, "fit_bradley_terry", lambda rows, _, progress: fit(rows, progress))


def bootstrap(handle: int) -> list[str] | None:
    from pgpref.fitting import bradley_terry

    group, aggregate = _bootstraps.finish(handle), "bootstrap_bradley_terry"
    if group.rows is not None and len(group.rows[0]):
        (distinct, keyed), models = group.rows, []
        for fitted in bradley_terry.bootstrap(distinct, keyed, group.replicates, _progress(aggregate)):
            models.append(_announced(fitted, aggregate))
            # The array is copied on its way out, and no value may pass 1 GB.
            size = group.replicates * len(models[0].encode())
            limits.require_at_most(size, 1 << 29, "bytes of replicates")
            limits.require_memory(3 * size, f"holding {group.replicates:,} replicates")
        group.rows, group.result = None, models
        _bootstraps.grow(handle, sum(map(len, models)) - distinct.size - len(keyed))
    elif group.rows is not None and (skipped := group.rows[0].rows_with_null):
        _announce(of_null_rows(skipped), aggregate)
    return group.result


def _announced(fitted: Fitted, aggregate: str) -> str:
    for notice in notices_of(fitted.report):
        _announce(notice, aggregate)
    return fitted.dump()


def _announce(notice: Notice, aggregate: str) -> None:
    notify(notice._replace(message=f"{aggregate}: {notice.message}"))


def _fit_ballots(
    fit: Callable[[Profile, int, Progress], Fitted],
    rows: DistinctBallots,
    components: int,
    progress: Progress,
    *,
    has_errors: bool,
) -> Fitted | None:
    from pgpref.fitting.profile import from_ballots

    # Squared weights serve only standard errors, and a mixture has none.
    squares = rows.squares() if has_errors and components == 1 and rows.has_fractions else None
    profile = from_ballots(((ballots.load(text), voters) for text, voters in rows), squares)
    if not profile.items or not len(profile.voters()):
        return None
    counts = {"voters": checked_total(math.fsum(profile.voters().data), "voters")}
    if silent := profile.silent_voters():
        counts["silent_voters"] = as_count(silent)
    if rows.rows_with_null:
        counts["rows_with_null"] = rows.rows_with_null
    fitted = fit(profile, components, progress)
    return fitted._replace(report=counts | fitted.report)


def _finish(
    groups: AggregateStates[_FitState[Rows]],
    handle: int,
    aggregate: str,
    fit: Callable[[Rows, int, Progress], Fitted | None],
) -> str | None:
    group = groups.finish(handle)
    if (rows := group.rows) is not None:
        if fitted := fit(rows, group.components, _progress(aggregate)):
            group.result = _announced(fitted, aggregate)
        elif rows.rows_with_null:
            _announce(of_null_rows(rows.rows_with_null), aggregate)
        group.rows = None
        groups.grow(handle, len(group.result or "") - rows.size)
    return group.result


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


def _progress(aggregate: str) -> Progress:
    interval = bridge.setting("pref.progress_seconds", math.inf, bridge.SECONDS)
    due = time.monotonic() + interval

    def report(message: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            plpy.notice(f"{aggregate}: {message}")
            due = time.monotonic() + interval

    return report
