"""The aggregates that fit models to ballots.

PostgreSQL copies an aggregate's state at every row unless it is a C pointer, so a state that held the
ballots would cost quadratic time. The state is a ticket instead, and the ballots stay in this module.
"""

import ctypes
import math
import os
import time
from collections.abc import Callable

import plpy

from pgpref import limits
from pgpref.errors import BadValue, OverBudget
from pgpref.fitting.tally import Tally
from pgpref.models import ballots, stored
from pgpref.server import bridge

MAX_COMPONENTS = 100
_MIN_TOTAL = 1e-100
_BYTES_PER_GROUP = 400
_BYTES_BETWEEN_CHECKS = 1 << 18

# Read without SPI, which parallel plans forbid before PostgreSQL 17.
_transaction_start = ctypes.PyDLL(None).GetCurrentTransactionStartTimestamp
_transaction_start.restype = ctypes.c_int64


class _Groups:
    """The groups of this transaction. No aggregate outlives one, so the next drops whatever is left."""

    def __init__(self) -> None:
        self.transaction = 0
        self.clear()

    def clear(self) -> None:
        self.open: dict[int, tuple[Tally, int]] = {}
        # A hash aggregate that is scanned again asks for its results again.
        self.results: dict[int, str | None] = {}
        self._size = self._size_checked = 0

    def start(self, components: int | None) -> int:
        if components is None or components < 1:
            raise BadValue(
                f"components must be at least 1, not {'NULL' if components is None else components}"
            )
        limits.require_at_most(components, MAX_COMPONENTS, "components")
        if self.transaction != (transaction := _transaction_start()):
            self.transaction = transaction
            self.clear()
        # Unguessable, since one role's groups may be open while another role's code runs.
        ticket = int.from_bytes(os.urandom(8), signed=True)
        self.open[ticket] = Tally(), components
        self.grow(_BYTES_PER_GROUP)
        return ticket

    def find(self, ticket: int) -> tuple[Tally, int]:
        try:
            return self.open[ticket]
        except KeyError:
            raise BadValue("no fit is in progress with this state") from None

    def grow(self, size: int) -> None:
        self._size += size
        if abs(self._size - self._size_checked) > _BYTES_BETWEEN_CHECKS:
            self._size_checked = self._size
            try:
                limits.require_memory(self._size, "collecting the ballots to fit")
            except OverBudget:
                self.clear()
                raise


_groups = _Groups()


def step(
    ticket: int | None, ballot: str | None, voters: float | None = 1.0, components: int | None = 1
) -> int | None:
    if ballot is None or voters is None:
        return ticket
    if ticket is None:
        ticket = _groups.start(components)
    tally, expected = _groups.find(ticket)
    if components != expected:
        raise BadValue("components must be the same in every row of a group")
    if added := tally.add(ballot, voters):
        _groups.grow(added)
    return ticket


def mallows(ticket: int) -> str | None:
    return _finish(ticket, "fit_mallows")


def plackett_luce(ticket: int) -> str | None:
    return _finish(ticket, "fit_plackett_luce")


def _finish(ticket: int, aggregate: str) -> str | None:
    if ticket not in _groups.results:
        tally, components = _groups.find(ticket)
        del _groups.open[ticket]
        _groups.grow(-tally.size)
        _groups.results[ticket] = result = _fit(tally, components, aggregate)
        _groups.grow(len(result or ""))
    return _groups.results[ticket]


def _fit(tally: Tally, components: int, aggregate: str) -> str | None:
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
