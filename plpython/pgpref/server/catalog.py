"""Read what the query path needs to know about tables. This runs with the caller's rights."""

import json
from collections.abc import Sequence
from typing import Any

from pgpref.errors import BadValue, UnknownColumn, UnknownTable
from pgpref.query.catalog import Column, Name, Table, Type
from pgpref.query.render.sql import quoted
from pgpref.query.resolve import did_you_mean
from pgpref.query.tree import Query
from pgpref.server.spi import run

_TABLE_KINDS = "rpvmf"


def sql_names(query: Query) -> list[str]:
    return [".".join('"' + part.replace('"', '""') + '"' for part in name) for name in query.tables]


def version(names: Sequence[str]) -> tuple[str, bool]:
    """A text that changes whenever the facts about these tables may have, and whether all are small."""
    row = run("SELECT * FROM pref._tables_version($1)", ("text[]",), list(names))[0]
    return row["version"], row["small"]


def tables(query: Query) -> dict[tuple[str, ...], Table]:
    found = {}
    for (name, position), sql_name in zip(query.tables.items(), sql_names(query), strict=True):
        if (table := table_named(sql_name)) is None:
            message = f'table "{".".join(name)}" does not exist'
            raise UnknownTable(message, hint=_similar_table(name), source=query.source, position=position)
        found[name] = table
    return found


def table_named(sql_name: str) -> Table | None:
    row = run("SELECT pref._table_facts(pg_catalog.to_regclass($1)) AS facts", ("text",), sql_name)[0]
    facts = row["facts"] and json.loads(row["facts"])
    return _table(facts) if facts and facts["kind"] in _TABLE_KINDS else None


def _similar_table(name: tuple[str, ...]) -> str:
    rows = run("SELECT * FROM pref._usable_tables()", ())
    names = {
        row["name"] if row["visible"] and len(name) == 1 else f"{row['schema']}.{row['name']}" for row in rows
    }
    elsewhere = sorted(other for other in names if other.endswith(f".{name[-1]}"))
    hint = did_you_mean(elsewhere[0] if elsewhere else ".".join(name), names)
    return hint or "Check the name and the search_path."


def _table(facts: dict[str, Any]) -> Table:
    name = Name(facts["schema"], facts["name"])
    columns = {column: Column(column, Type(*type_facts)) for column, *type_facts in facts["columns"] or ()}
    models = [column.name for column in columns.values() if column.type[:2] == ("pref", "model_text")]
    session, model, voters = facts["registered"] or (None, None, None)
    hint = f"Call pref.register for {quoted(name.name)} again."
    for column in filter(None, [*(session or ()), model, voters]):
        if column not in columns:
            raise UnknownColumn(
                f'the registered column "{column}" of "{name.name}" does not exist', hint=hint
            )
    if (model and model not in models) or (voters and columns[voters].type.category != "N"):
        raise BadValue(f'a registered column of "{name.name}" has changed its type', hint=hint)
    if session is None or not models:
        session = [column for column in columns if not models or column not in (*models, voters)]
    return Table(
        int(facts["oid"]),
        name,
        tuple(columns[column] for column in session),
        tuple(map(frozenset, facts["keys"] or ())),
        (model,) if model else tuple(models),
        voters,
        tuple(Name(*shard) for shard in facts["shards"] or ()),
    )
