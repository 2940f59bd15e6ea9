"""Read tables that were truncated or rewritten while the statement ran, as plain SQL would.

Plain SQL locks its tables and then takes its snapshot. A stable function is handed a snapshot and locks
afterwards, and a table that was rewritten in between has no row that the snapshot can see.
"""

from collections.abc import Callable
from typing import TypeVar

from pgpref.errors import PrefError
from pgpref.server.postgres import backend, spi

T = TypeVar("T")

_changes_seen = -1
_changes_end = 0  # the transactions that made those changes come before this one
_renewals = 0


def read(work: Callable[[], T]) -> T:
    """Call `work`, and again under a new snapshot if a table that it locked is newer than the old one.

    It must lock all that it reads before it returns, by running a statement or by opening a cursor. A
    cursor keeps the snapshot that it was opened under.
    """
    global _renewals
    try:
        result = work()
    except PrefError as error:
        # A table that looks empty may be the cause. An error of SQL has released its locks.
        if not error.sqlstate.startswith("22") or not (table := _rewritten_table()):
            raise
    else:
        if not (table := _rewritten_table()):
            return result
    if not backend.may_take_snapshot():
        raise PrefError(
            f"could not serialize access: {table} was truncated or rewritten after the snapshot was taken",
            hint="Retry the transaction.",
            sqlstate="40001",
        )
    _renewals += 1
    try:
        with backend.new_snapshot():
            return read(work)
    finally:
        _renewals -= 1


def is_renewed() -> bool:
    """Whether `work` has a new snapshot, which SQL that runs after it has returned will not have."""
    return _renewals > 0


def _rewritten_table() -> str | None:
    global _changes_seen, _changes_end
    if _changes_seen != backend.catalog_changes.value:
        _changes_seen, _changes_end = backend.catalog_changes.value, backend.next_transaction()
    # Nearly always the snapshot sees every change to the catalog that this process has heard of.
    if (backend.oldest_unseen_transaction.value - _changes_end) % (1 << 32) < 1 << 31:
        return None
    # Where a new snapshot can be had, it is cheaper to take one than to ask whether the old one would do.
    sql = "SELECT tbl FROM pref._rewritten_tables() AS tbl WHERE $1 OR NOT pref._keeps_old_rows(tbl) LIMIT 1"
    return next((row["tbl"] for row in spi.run(sql, ("bool",), backend.may_take_snapshot())), None)
