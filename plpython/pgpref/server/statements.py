"""Run the SQL that a query is rewritten to, with the caller's rights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import plpy

from pgpref import limits
from pgpref.errors import PrefError
from pgpref.query.plan import Plan
from pgpref.server import backend, spi

ARGUMENT_TYPES = ("jsonb", "float8", "int8")  # params, tolerance and seed

# What PostgreSQL's planner and executor take, as measured on its worst case, where all join on one key.
_BYTES_PER_JOIN_ORDER = 1500
_BYTES_PER_RELATION = 30_000
_SMALL_SEARCH_BYTES = 30 << 20


class Evaluation:
    """A statement that gives at most one text, and may use params as $1."""

    def __init__(self, sql: str, is_kept: bool = False) -> None:
        self._sql = sql
        self._is_kept = is_kept and not spi.needs_recoding(sql)
        self._plan: Any = None

    def rows(self, params: str) -> list[str | None]:
        if self._is_kept:
            self._plan = self._plan or prepare(self._sql)
            rows = self._plan.execute([params, None, None])
        else:
            rows = spi.run("SELECT * FROM pref._evaluate($1, $2)", ("text", "jsonb"), self._sql, params)
        return [value for row in rows for value in row.values()]


def prepare(sql: str) -> Any:
    return plpy.prepare(sql, [f"pg_catalog.{name}" for name in ARGUMENT_TYPES])


def _join_sizes(plans: Sequence[Plan]) -> list[int]:
    sizes = [len(plan.rule.sessions) + len(plan.blocks) for plan in plans]
    for outer in (block for plan in plans for block in plan.blocks):
        # A label that depends on the session is computed for the question as well.
        sizes += [len(each.atoms) + len(each.inner) for each in outer.with_inner()] * (1 + bool(outer.keys))
    return sizes


def search_bytes(plans: Sequence[Plan]) -> int:
    """The planner tries every order of eight relations at a time, and frees nothing until it is done."""
    return sum(-(-size // 8) * 3 ** min(size, 8) * _BYTES_PER_JOIN_ORDER for size in _join_sizes(plans))


def has_many_joins(plans: Sequence[Plan]) -> bool:
    return search_bytes(plans) > _SMALL_SEARCH_BYTES or sum(_join_sizes(plans)) > 200


@contextmanager
def joining_as_written(plans: Sequence[Plan]) -> Iterator[None]:
    """Stop that search where it would take much memory. After an error, the rollback undoes this."""
    if not has_many_joins(plans):
        yield
        return
    size = _BYTES_PER_RELATION * sum(_join_sizes(plans))
    limits.require_memory(size, "planning the query", "Use fewer rules or atoms, or raise pref.max_memory.")
    change = "SELECT pg_catalog.set_config('join_collapse_limit', $1, true)"
    before = backend.setting("join_collapse_limit")
    spi.run(change, ("text",), "1")
    yield
    spi.run(change, ("text",), before)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Pass on an error of the rewritten SQL without its position, which the caller's text does not have."""
    try:
        yield
    except plpy.SPIError as error:
        _, detail, hint, *_ = error.spidata
        message = str(error).removeprefix("pgpref: ")
        raise PrefError(message, detail=detail, hint=hint, sqlstate=error.sqlstate) from None
