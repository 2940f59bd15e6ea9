"""Keep the plan of a statement that is so quick that planning is most of its cost.

PostgreSQL plans again when a table, the role or the search_path changes. It does not when a new object hides
another of the same name, so a plan serves only until the next change to the catalog.
"""

from time import perf_counter
from typing import Any, NamedTuple

import plpy

from pgpref.caches import Shelf
from pgpref.server.postgres import backend, spi

# A kept plan is never parallel, so a statement that takes longer is planned afresh.
_QUICK_SECONDS = 0.01
_PLAN_BYTES = 200_000


class _LastRun(NamedTuple):
    changes: int  # to the catalog, as counted before it
    was_quick: bool
    plan: Any


_last_runs: Shelf[str, _LastRun] = Shelf()


def execute(sql: str) -> Any:
    """As `spi.execute`. A plan would freeze a constant such as 'today', so `sql` must have none."""
    if backend.needs_recoding() or backend.has_written():
        return spi.execute(sql)
    changes, start = backend.catalog_changes.value, perf_counter()
    last = _last_runs.get(sql)
    plan = (last.plan or plpy.prepare(sql)) if last and last.was_quick and last.changes == changes else None
    rows = plpy.execute(plan or sql)
    if (run := _LastRun(changes, perf_counter() - start < _QUICK_SECONDS, plan)) != last:
        _last_runs.keep(sql, run, _PLAN_BYTES + 100 * len(sql) if plan else len(sql))
    return rows
