"""Aggregate states that stay in Python.

PostgreSQL copies an aggregate's state at every row unless it is a C pointer, so a state that grows
would cost quadratic time. SQL holds a handle instead, a bigint, for a state that is kept here.

Nothing tells us when PostgreSQL is done with a handle: a window goes on after its final function, and a
hash aggregate that is scanned again asks for its results again. So a finished state is kept while there
is room, but it is not charged to the aggregates that come after it. Each statement or open cursor has room
of its own, and its states end with it.
"""

import os
from collections import OrderedDict
from dataclasses import dataclass
from typing import Generic, TypeVar

from pgpref import limits
from pgpref.errors import NOT_IN_PROGRESS, BadValue, OverBudget
from pgpref.server.postgres import backend

T = TypeVar("T")

_BYTES_PER_STATE = 500
_BYTES_BETWEEN_CHECKS = 1 << 18
_MAX_FINISHED_BYTES = 32 << 20


def handle_of(digits: str) -> int:
    """For states that are text."""
    try:
        return int(digits)
    except ValueError:
        raise BadValue(NOT_IN_PROGRESS) from None


@dataclass(slots=True)
class _SizedState(Generic[T]):
    state: T
    size: int = 0


class _PortalStates(Generic[T]):
    def __init__(self, task: str) -> None:
        self._task = task
        self.running: dict[int, _SizedState[T]] = {}
        self.finished: OrderedDict[int, _SizedState[T]] = OrderedDict()
        self._running_size = self._finished_size = self._unchecked_size = 0
        self._has_dropped = False

    def resume(self, handle: int) -> T:
        if handle not in self.running:
            self.running[handle] = self._take_finished(handle)
            self._running_size += self.running[handle].size
        return self.running[handle].state

    def finish(self, handle: int) -> T:
        if sized := self.running.pop(handle, None):
            self._running_size -= sized.size
        else:
            sized = self._take_finished(handle)
        self.finished[handle] = sized
        self._finished_size += sized.size
        return sized.state

    def grow(self, handle: int, size: int) -> None:
        if sized := self.running.get(handle):
            sized.size += size
            self._running_size += size
            self._unchecked_size += size
            if abs(self._unchecked_size) > _BYTES_BETWEEN_CHECKS:
                self._make_room()
        else:
            self.finished[handle].size += size
            self._finished_size += size

    def _take_finished(self, handle: int) -> _SizedState[T]:
        if sized := self.finished.pop(handle, None):
            self._finished_size -= sized.size
            return sized
        if self._has_dropped:
            raise OverBudget(
                f"{self._task} has dropped a finished group for lack of room, and is asked for it again",
                hint="Compute the groups once, in WITH ... AS MATERIALIZED, or raise pref.max_memory.",
            )
        raise BadValue(NOT_IN_PROGRESS)

    def _make_room(self) -> None:
        self._unchecked_size = 0
        try:
            limits.require_memory(self._running_size, self._task)
        except OverBudget:
            self.running.clear()
            self._running_size = 0
            raise
        room = min(limits.Host.max_memory() - self._running_size, _MAX_FINISHED_BYTES)
        while self.finished and self._finished_size > room:
            self._take_finished(next(iter(self.finished)))
            self._has_dropped = True


class AggregateStates(Generic[T]):
    """The states of one kind of aggregate."""

    def __init__(self, task: str) -> None:
        self._task = task
        self._by_portal: dict[tuple[backend.Portal, int], _PortalStates[T]] = {}
        self._latest = _PortalStates[T](task)

    def _of_running_portal(self) -> _PortalStates[T]:
        # A procedure has one portal for many transactions.
        key = backend.running_portal(), (transaction := backend.transaction_start())
        if key not in self._by_portal:
            self._by_portal = {
                (portal, own_transaction): states
                for (portal, own_transaction), states in self._by_portal.items()
                if portal.is_open and own_transaction == transaction
            }
            self._by_portal[key] = _PortalStates(self._task)
        self._latest = self._by_portal[key]
        return self._latest

    def _holder(self, handle: int) -> _PortalStates[T]:
        return self._latest if handle in self._latest.running else self._of_running_portal()

    def start(self, state: T) -> int:
        """Keep a new state, and return its handle."""
        # Unguessable, since one role's groups may be open while another role's code runs.
        handle = int.from_bytes(os.urandom(8), signed=True)
        states = self._of_running_portal()
        states.running[handle] = _SizedState(state)
        states.grow(handle, _BYTES_PER_STATE)
        return handle

    def find(self, handle: int) -> T:
        """The state, for a transition function."""
        try:
            return self._latest.running[handle].state
        except KeyError:
            return self._of_running_portal().resume(handle)

    def finish(self, handle: int) -> T:
        """The state, for a final function. From now on it gives way to others."""
        return self._holder(handle).finish(handle)

    def grow(self, handle: int, size: int) -> None:
        """Count the bytes that a state has gained or lost against pref.max_memory."""
        self._holder(handle).grow(handle, size)
