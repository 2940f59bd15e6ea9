"""What stands between a PL/Python body and the package: errors, cancels and settings."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from types import GeneratorType
from typing import Any

import plpy

from pgpref import __version__, limits
from pgpref.errors import BadValue, PrefError

_backend = ctypes.PyDLL(None)
_backend.GetConfigOption.restype = ctypes.c_char_p
_interrupt_pending = ctypes.c_int.in_dll(_backend, "InterruptPending")
_GUC_UNIT_KB = 0x01000000 if int(_backend.GetConfigOption(b"server_version_num", 0, 0)) >= 160000 else 0x1000

# PL/Python prints an exception's qualified class name before its message.
_SqlError = type("pgpref", (plpy.SPIError,), {"__module__": "builtins"})


def entry(version: str, target: str) -> Callable[..., Any]:
    """The function `module.name` of this package, raising errors in the form that PL/Python reports."""
    if version != __version__:
        mismatch = PrefError(
            f"this database has pgpref {version}, but this connection has loaded version {__version__}",
            hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.",
        )
        mismatch.sqlstate = "55000"
        raise _sql_error(mismatch)
    module, _, name = f"pgpref.server.{target}".rpartition(".")
    __import__(module)
    function = getattr(sys.modules[module], name)

    def call(*arguments: Any) -> Any:
        try:
            result = function(*arguments)
        except PrefError as error:
            raise _sql_error(error) from None
        return _guarded(result) if type(result) is GeneratorType else result

    return call


def _guarded(rows: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from rows
    except PrefError as error:
        raise _sql_error(error) from None


def _sql_error(error: PrefError) -> Exception:
    code = sum((ord(char) - ord("0")) << 6 * place for place, char in enumerate(error.sqlstate))
    position = error.position + 1 if error.source is not None else 0
    converted: Exception = _SqlError(error.message)
    vars(converted)["spidata"] = (code, error.detail, error.hint, error.source, position, *[None] * 5)
    return converted


def _poll() -> None:
    # Emitting any message makes the server act on the interrupt, and plpy raises the outcome. INFO is
    # the one level that no setting suppresses, but it reaches the client, so it is the second resort.
    if _interrupt_pending.value:
        plpy.log("pgpref is checking for a cancel")
        if _interrupt_pending.value:
            plpy.info("pgpref is checking for a cancel")


def _setting(name: str, flags: int, default: float, unit: int = 1) -> float:
    """Read a setting without SPI, which parallel plans forbid before PostgreSQL 17."""
    text = _backend.GetConfigOption(name.encode(), True, False)
    if not text:
        return default
    value = ctypes.c_double()
    _backend.parse_real.restype = ctypes.c_bool
    if not _backend.parse_real(text, ctypes.byref(value), flags, None) or value.value <= 0:
        raise BadValue(f'invalid value for {name}: "{text.decode(errors="replace")}"')
    return value.value * unit


# Threads have no place in a backend, and numpy's BLAS would start some.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
limits.Host.poll = _poll
limits.Host.max_memory = lambda: int(_setting("pref.max_memory", _GUC_UNIT_KB, limits.DEFAULT_MEMORY, 1024))
limits.Host.max_seconds = lambda: _setting("pref.max_seconds", 0, limits.DEFAULT_SECONDS)
