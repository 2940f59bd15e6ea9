"""What stands between a PL/Python body and the package: errors, cancels and settings."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from itertools import chain, islice
from types import GeneratorType
from typing import Any

import plpy

from pgpref import limits
from pgpref.errors import BadValue, PrefError
from pgpref.server.postgres import backend
from pgpref.server.postgres.backend import interrupt_pending

# As for work_mem, a bare number is in kB.
_BYTES: dict[str, float] = {"": 1 << 10, "kB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30, "TB": 1 << 40}
SECONDS: dict[str, float] = {"": 1, "ms": 0.001, "s": 1, "min": 60, "h": 3600}

# PL/Python prints an exception's qualified class name before its message.
_PointingError = type("pgpref", (plpy.SPIError,), {"__module__": "builtins"})
_RecodedError = type("pgpref", (plpy.Error,), {"__module__": "builtins"})


def entry(target: str) -> Callable[..., Any]:
    """The function `module.name` of this package, raising errors in the form that PL/Python reports."""
    module, _, name = f"pgpref.server.functions.{target}".rpartition(".")
    __import__(module)
    function = getattr(sys.modules[module], name)

    def call(*arguments: Any) -> Any:
        try:
            result = function(*arguments)
            # PL/Python hides the message of an error that it meets while iterating, so start here.
            return chain([*islice(result, 1)], _guarded(result)) if type(result) is GeneratorType else result
        except Exception as error:
            raise _reported(error) from None

    return call


def _guarded(rows: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from rows
    except Exception as error:
        raise _reported(error) from None


def _reported(error: Exception) -> Exception:
    # A traceback can outlive its statement, and would keep the arrays of the failed work with it.
    from traceback import clear_frames

    clear_frames(error.__traceback__)
    if isinstance(error, PrefError):
        return _sql_error(error)
    if isinstance(error, plpy.SPIError):
        # An error of the caller's own SQL would start with "spiexceptions.UndefinedTable:" or the like.
        return _with_fields(str(error).removeprefix("pgpref: "), error.spidata)
    return error


def _sql_error(error: PrefError) -> Exception:
    code = sum((ord(char) - ord("0")) << 6 * place for place, char in enumerate(error.sqlstate))
    position = error.position + 1 if error.source is not None else 0
    return _with_fields(error.message, (code, error.detail, error.hint, error.source, position, *[None] * 5))


def _with_fields(message: str, fields: tuple[Any, ...]) -> Exception:
    """Only an SPIError can point into a text, but PL/Python sends its fields as UTF-8 in any database."""
    code, detail, hint, source, *_ = fields
    can_point = f"{detail}{hint}{source}".isascii() or not backend.needs_recoding()
    error: Exception = (_PointingError if can_point else _RecodedError)(message)
    sqlstate = "".join([chr(ord("0") + (code >> 6 * place & 63)) for place in range(5)])
    vars(error).update(spidata=fields, sqlstate=sqlstate, detail=detail, hint=hint)
    return error


def _poll() -> None:
    # Emitting any message makes the server act on the interrupt, and plpy raises the outcome. INFO is
    # the one level that no setting suppresses, but it reaches the client, so it is the second resort.
    if interrupt_pending.value:
        try:
            plpy.log("pgpref is checking for a cancel")
            if interrupt_pending.value:
                plpy.info("pgpref is checking for a cancel")
        except plpy.Error as outcome:
            cancel = PrefError(
                str(outcome), detail=outcome.detail, hint=outcome.hint, sqlstate=outcome.sqlstate
            )
            raise _sql_error(cancel) from None


def setting(name: str, default: float, units: dict[str, float]) -> float:
    text = backend.setting(name)
    if not text:
        return default
    parts = re.fullmatch(r"\s*([0-9]*\.?[0-9]+(?:e[-+]?[0-9]{1,2})?)\s*([A-Za-z]*)\s*", text)
    if not parts or parts[2] not in units or not float(parts[1]):
        hint = f"Give a number above 0, with one of the units {', '.join(filter(None, units))}."
        raise BadValue(f'invalid value for {name}: "{text}"', hint=hint)
    return min(float(parts[1]) * units[parts[2]], 1e18)


# Threads have no place in a backend, and numpy's BLAS would start some.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
limits.Host.poll = _poll
limits.Host.statement = backend.statement_start
limits.Host.max_memory = lambda: int(setting("pref.max_memory", limits.DEFAULT_MEMORY, _BYTES))
limits.Host.max_seconds = lambda: setting("pref.max_seconds", limits.DEFAULT_SECONDS, SECONDS)
