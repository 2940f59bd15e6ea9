"""Aggregate states that stay in Python.

PostgreSQL copies an aggregate's state at every row unless it is a C pointer, so a state that grows
would cost quadratic time. Such a state is a ticket instead, for a value that is kept here.
"""

import ctypes
import os
from typing import Generic, TypeVar

from pgpref import limits
from pgpref.errors import BadValue, OverBudget

T = TypeVar("T")

_BYTES_PER_TICKET = 400
_BYTES_BETWEEN_CHECKS = 1 << 18

# Read without SPI, which parallel plans forbid before PostgreSQL 17.
_transaction_start = ctypes.PyDLL(None).GetCurrentTransactionStartTimestamp
_transaction_start.restype = ctypes.c_int64


class Tickets(Generic[T]):
    """The values of this transaction. No aggregate outlives one, so the next drops whatever is left."""

    def __init__(self, task: str) -> None:
        self._task = task
        self._transaction = 0
        self._clear()

    def _clear(self) -> None:
        self._values: dict[int, T] = {}
        self._size = self._size_checked = 0

    def issue(self, value: T) -> int:
        if self._transaction != (transaction := _transaction_start()):
            self._transaction = transaction
            self._clear()
        # Unguessable, since one role's groups may be open while another role's code runs.
        ticket = int.from_bytes(os.urandom(8), signed=True)
        self._values[ticket] = value
        self.grow(_BYTES_PER_TICKET)
        return ticket

    def find(self, ticket: int) -> T:
        try:
            return self._values[ticket]
        except KeyError:
            raise BadValue("no aggregate is in progress with this state") from None

    def grow(self, size: int) -> None:
        """Count the bytes that the values have gained or lost against pref.max_memory."""
        self._size += size
        if abs(self._size - self._size_checked) > _BYTES_BETWEEN_CHECKS:
            self._size_checked = self._size
            try:
                limits.require_memory(self._size, self._task)
            except OverBudget:
                self._clear()
                raise
