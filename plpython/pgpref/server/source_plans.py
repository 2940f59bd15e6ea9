"""Keep the plans of small source queries, for which planning costs more than ranking.

PostgreSQL replans when a table, the role or search_path changes. It does not when a new object shadows a
name, and it never reads a literal such as 'today' again; a plan is used only where neither can matter.
"""

import ctypes
import re
from typing import Any

import plpy

MAX_PLANS = 32
MAX_LENGTH = 10_000
# PL/Python's prepared plans are never parallel, so only queries this small get one.
MAX_ROWS = 1_000

_backend = ctypes.PyDLL(None)
_catalog_changes = ctypes.c_uint64.in_dll(_backend, "SharedInvalidMessageCounter")
_READ_BY_SETTINGS = re.compile(r"\d|now|today|tomorrow|yesterday|null", re.IGNORECASE)

# For each statement, the count of catalog changes when it was last run, and its plan if it has one yet.
_plans: dict[str, tuple[int, Any]] = {}


def gather(statement: str, source: str) -> Any:
    """Run a statement that aggregates `source` into one row, with an array `ids`."""
    changes, plan = _plans.pop(statement, (None, None))
    # The counter learns of this transaction's own changes only at commit, but they give it an id.
    is_current = changes == _catalog_changes.value and not _backend.GetTopTransactionIdIfAny()
    changes = _catalog_changes.value
    plan = (plan or plpy.prepare(statement)) if is_current else None
    row = plpy.execute(plan or statement)[0]
    has_fixed_meaning = not (("'" in source or "$" in source) and _READ_BY_SETTINGS.search(source))
    if has_fixed_meaning and len(source) <= MAX_LENGTH and len(row["ids"] or ()) <= MAX_ROWS:
        if len(_plans) >= MAX_PLANS:
            del _plans[next(iter(_plans))]
        _plans[statement] = changes, plan
    return row
