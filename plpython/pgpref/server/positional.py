"""pref.expected_scores, which reads a preference table with the caller's rights."""

from collections.abc import Iterator
from typing import Any

import plpy

from pgpref.elections import positional
from pgpref.errors import BadValue, UnknownTable
from pgpref.query.render.sql import attribute, qualified
from pgpref.server import catalog

_BATCH_CHARACTERS = 1 << 17
_MAX_BATCH = 1_000


def by_rule(tbl: str, rule: str) -> list[tuple[str, float]]:
    return positional.expected_scores(_sessions(tbl), positional.named_rule(rule))


def by_points(tbl: str, points: list[Any]) -> list[tuple[str, float]]:
    return positional.expected_scores(_sessions(tbl), positional.rule_of(points))


def _sessions(tbl: str) -> Iterator[tuple[str, float]]:
    if (table := catalog.table_named(tbl)) is None:
        raise UnknownTable(f'table "{tbl}" does not exist')
    name = table.name.name
    if not table.models:
        raise BadValue(f'"{name}" is not a preference table', hint="It needs a column of type pref.model.")
    if len(table.models) > 1:
        hint = f"Choose one with pref.register('{name}', model => '{table.models[0]}')."
        raise BadValue(f'table "{name}" has several pref.model columns', hint=hint)
    voters = f"pref._voters(r.{attribute(table.voters)}::pg_catalog.float8)" if table.voters else "1"
    cursor = plpy.cursor(
        f"SELECT r.{attribute(table.models[0])}::pref.model AS model, {voters} AS voters"
        f" FROM {qualified(table.name)} AS r"
    )
    batch = 16
    while rows := cursor.fetch(batch):
        sessions = [(row["model"], row["voters"]) for row in rows if row["model"] and row["voters"]]
        yield from sessions
        longest = max([len(model) for model, _ in sessions], default=1)
        batch = min(8 * batch, _MAX_BATCH, _BATCH_CHARACTERS // longest + 1)
    cursor.close()
