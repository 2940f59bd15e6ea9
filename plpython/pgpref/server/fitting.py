"""The aggregates that fit models to ballots. Their state is a ticket for a `_Group`."""

import math
import time
from collections.abc import Callable

import plpy

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.models import ballots, stored
from pgpref.models.distinct_ballots import DistinctBallots
from pgpref.server import bridge
from pgpref.server.aggregate_states import Tickets

MAX_COMPONENTS = 100
_MIN_TOTAL = 1e-100


class _Group:
    def __init__(self, components: int | None) -> None:
        if components is None or components < 1:
            raise BadValue(
                f"components must be at least 1, not {'NULL' if components is None else components}"
            )
        limits.require_at_most(components, MAX_COMPONENTS, "components")
        self.components = components
        self.tally: DistinctBallots | None = DistinctBallots()
        # A hash aggregate that is scanned again asks for its results again.
        self.result: str | None = None


_groups = Tickets[_Group]("collecting the ballots to fit")


def step(
    ticket: int | None, ballot: str | None, voters: float | None = 1.0, components: int | None = 1
) -> int | None:
    if ballot is None or voters is None:
        return ticket
    if ticket is None:
        ticket = _groups.issue(_Group(components))
    group = _groups.find(ticket)
    if group.tally is None:
        raise BadValue("no aggregate is in progress with this state")
    if components != group.components:
        raise BadValue("components must be the same in every row of a group")
    if added := group.tally.add(ballot, voters):
        _groups.grow(added)
    return ticket


def mallows(ticket: int) -> str | None:
    return _finish(ticket, "fit_mallows")


def plackett_luce(ticket: int) -> str | None:
    return _finish(ticket, "fit_plackett_luce")


def _finish(ticket: int, aggregate: str) -> str | None:
    group = _groups.find(ticket)
    if (tally := group.tally) is not None:
        group.result, group.tally = _fit(tally, group.components, aggregate), None
        _groups.grow(len(group.result or "") - tally.size)
    return group.result


def _fit(tally: DistinctBallots, components: int, aggregate: str) -> str | None:
    # These load numpy, which a connection should pay for only when it fits something.
    from pgpref.fitting import mallows, plackett_luce, profile

    data = profile.from_ballots((ballots.load(text), voters) for text, voters in tally)
    voters, progress = data.voters(), _progress(aggregate)
    if not data.items or not len(voters):
        return None
    if (total := math.fsum(voters.data)) < _MIN_TOTAL:
        raise BadValue(
            f"voters must sum to 0 or at least {_MIN_TOTAL:g}, not {total:g}", hint="Scale them up."
        )
    if aggregate == "fit_mallows":
        model, report = mallows.fit(data, components, progress)
    else:
        model, report = plackett_luce.fit(data, progress)
    return stored.dump(model, {"voters": int(total) if total.is_integer() else total, **report})


def _progress(aggregate: str) -> Callable[[str], None]:
    interval = bridge.setting("pref.progress_seconds", math.inf, bridge.SECONDS)
    due = time.monotonic() + interval

    def report(message: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            plpy.notice(f"{aggregate}: {message}")
            due = time.monotonic() + interval

    return report
