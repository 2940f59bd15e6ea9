"""Every symbol of the PostgreSQL backend that pgpref reads. SPI would do, but it is slow, and parallel plans
forbid it before PostgreSQL 17."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_process = ctypes.PyDLL(None)
_process.GetConfigOption.restype = ctypes.c_char_p
_process.GetCurrentTransactionStartTimestamp.restype = ctypes.c_int64
_process.GetCurrentStatementStartTimestamp.restype = ctypes.c_int64
_process.GetTransactionSnapshot.restype = ctypes.c_void_p
_process.IsInParallelMode.restype = ctypes.c_bool
_process.ReadNextFullTransactionId.restype = ctypes.c_uint64
_isolation_level = ctypes.c_int.in_dll(_process, "XactIsoLevel")
_REPEATABLE_READ = 2

interrupt_pending = ctypes.c_int.in_dll(_process, "InterruptPending")
transaction_start = _process.GetCurrentTransactionStartTimestamp
statement_start = _process.GetCurrentStatementStartTimestamp
# How many notices of committed changes to the catalog this process has received.
catalog_changes = ctypes.c_uint64.in_dll(_process, "SharedInvalidMessageCounter")
# Every snapshot of this process takes all transactions before this one as ended.
oldest_unseen_transaction = ctypes.c_uint32.in_dll(_process, "TransactionXmin")
next_transaction = _process.ReadNextFullTransactionId


class Portal:
    """A statement or a cursor, as the server runs it. It ends when its memory context does."""

    def __init__(self, context: int) -> None:
        self._ended_at = ctypes.c_int64()
        # A MemoryContextCallback. It calls time(), since no Python should run while the server cleans up.
        self._callback = (ctypes.c_void_p * 3)(
            ctypes.cast(_process.time, ctypes.c_void_p), ctypes.addressof(self._ended_at)
        )
        _process.MemoryContextRegisterResetCallback(ctypes.c_void_p(context), self._callback)

    @property
    def is_open(self) -> bool:
        return not self._ended_at.value


_portal_context = ctypes.c_void_p.in_dll(_process, "PortalContext")
_transaction_context = ctypes.c_void_p.in_dll(_process, "TopTransactionContext")
# The server points into each, so it must stay here while it is open.
_portals: dict[int, Portal] = {}


def running_portal() -> Portal:
    """Where there is none, as in a parallel worker, the transaction stands in."""
    global _portals
    context = _portal_context.value or _transaction_context.value or 0
    if not (context in _portals and _portals[context].is_open):
        _portals = {address: portal for address, portal in _portals.items() if portal.is_open}
        _portals[context] = Portal(context)
    return _portals[context]


def setting(name: str) -> str:
    """Empty if it is not set."""
    return bytes(_process.GetConfigOption(name.encode(), True, False) or b"").decode(errors="replace")


@cache
def needs_recoding() -> bool:
    """plpy takes statements and errors to be UTF-8, whatever the database's encoding."""
    return setting("server_encoding") not in ("UTF8", "SQL_ASCII")


def has_written() -> bool:
    """If so, this transaction may have changed the catalog, which `catalog_changes` counts only later."""
    return bool(_process.GetTopTransactionIdIfAny())


def may_take_snapshot() -> bool:
    return _isolation_level.value < _REPEATABLE_READ and not _process.IsInParallelMode()


@contextmanager
def new_snapshot() -> Iterator[None]:
    """Let a stable function's queries see what has been committed by now. Ask `may_take_snapshot` first."""
    _process.PushActiveSnapshot(ctypes.c_void_p(_process.GetTransactionSnapshot()))
    try:
        yield
    finally:
        _process.PopActiveSnapshot()
