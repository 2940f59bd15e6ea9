"""Run the SQL that a query is rewritten to, with the caller's rights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import plpy

from pgpref import limits
from pgpref.errors import PrefError
from pgpref.query.plan import Block, RulePlan
from pgpref.server.postgres import backend, spi

ARGUMENT_TYPES = ("jsonb", "float8", "int8")  # params, tolerance and seed

# What PostgreSQL's planner and executor take, as measured on its worst case, where all join on one key.
_BYTES_PER_JOIN_ORDER = 1500
_BYTES_PER_RELATION = 85_000
_BYTES_PER_JOINED_PAIR = 1500  # of a variable in one atom, and another atom
_BYTES_PER_STEP = 50_000
_BYTES_PER_ATOM = 6000
_SMALL_PLAN_BYTES = 30 << 20


class CheckQuery:
    """A statement that gives at most one text, and may use params as $1."""

    def __init__(self, sql: str, is_kept: bool = False) -> None:
        self._sql = sql
        self._is_kept = is_kept and not backend.needs_recoding()
        self._plan: Any = None

    def rows(self, params: str) -> list[str | None]:
        if self._is_kept:
            self._plan = self._plan or prepare(self._sql)
            rows = self._plan.execute([params, None, None])
        else:
            rows = spi.call("pref._evaluate", ("text", "jsonb"), self._sql, params)
        return [value for row in rows for value in row.values()]


def prepare(sql: str) -> Any:
    return plpy.prepare(sql, [f"pg_catalog.{name}" for name in ARGUMENT_TYPES])


def _joins(plans: Sequence[RulePlan], blocks: Sequence[Block]) -> list[tuple[int, int]]:
    """For each join, its relations and the uses of variables in them."""
    joins = []
    for plan in plans:
        keyed = [block for block in plan.blocks if not _is_fixed(block)]
        joins.append((len(plan.rule.sessions) + len(keyed), sum(len(block.keys) for block in keyed)))
    for outer in blocks:
        # A label that depends on the session is computed for the question as well.
        copies = 2 if outer.keys and outer.kind != "filter" else 1
        joins += [
            (len(each.atoms) + len(each.inner), sum(len(atom.variables) for atom in each.atoms))
            for each in outer.with_inner()
        ] * copies
    return joins


def _bytes_as_written(joins: Sequence[tuple[int, int]]) -> int:
    return sum(size * (_BYTES_PER_RELATION + _BYTES_PER_JOINED_PAIR * uses) for size, uses in joins)


def _is_fixed(block: Block) -> bool:
    return not block.keys and block.kind != "filter"


def planning_bytes(plans: Sequence[RulePlan]) -> int:
    """The planner tries every order of eight relations at a time, and frees nothing until it is done."""
    joins = _joins(plans, [block for plan in plans for block in plan.blocks])
    orders = sum(-(-size // 8) * 3 ** min(size, 8) for size, _ in joins)
    return _BYTES_PER_JOIN_ORDER * orders + _bytes_as_written(joins) + _BYTES_PER_RELATION * len(joins)


def has_many_joins(plans: Sequence[RulePlan]) -> bool:
    return planning_bytes(plans) > _SMALL_PLAN_BYTES


@contextmanager
def joining_as_written(plans: Sequence[RulePlan]) -> Iterator[None]:
    """Stop that search where it would take much memory. After an error, the rollback undoes this."""
    if not has_many_joins(plans):
        yield
        return
    blocks = [block for plan in plans for block in plan.blocks]
    joined = [block for block in blocks if not _is_fixed(block)]
    size = _bytes_as_written(_joins(plans, joined)) + _BYTES_PER_STEP * (len(blocks) - len(joined))
    size += _BYTES_PER_ATOM * sum(len(each.atoms) for block in blocks for each in block.with_inner())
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
