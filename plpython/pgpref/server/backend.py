"""Every symbol of the PostgreSQL backend that pgpref reads. SPI would do, but it is slow, and parallel plans
forbid it before PostgreSQL 17."""

import ctypes

_process = ctypes.PyDLL(None)
_process.GetConfigOption.restype = ctypes.c_char_p
_process.GetCurrentTransactionStartTimestamp.restype = ctypes.c_int64

interrupt_pending = ctypes.c_int.in_dll(_process, "InterruptPending")
transaction_start = _process.GetCurrentTransactionStartTimestamp


def setting(name: str) -> str:
    """Empty if it is not set."""
    return bytes(_process.GetConfigOption(name.encode(), True, False) or b"").decode(errors="replace")
