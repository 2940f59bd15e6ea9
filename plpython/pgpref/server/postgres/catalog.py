"""Read what the query path needs to know about tables. This runs with the caller's rights."""

import json
from typing import Any

from pgpref.errors import UnknownTable
from pgpref.query.catalog import Column, Name, Table, Type
from pgpref.query.resolve import did_you_mean
from pgpref.query.tree import Query
from pgpref.server.postgres.preference_tables import Lineage, TableLayout, quoted
from pgpref.server.postgres.spi import run

_TABLE_KINDS = "rpvmf"


def sql_names(query: Query) -> list[str]:
    return [".".join(map(quoted, name)) for name in query.tables]


def version(names: list[str], lineage: list[int]) -> tuple[str, bool]:
    """A text that changes whenever the facts about these tables may have, and whether all are small."""
    sql = "SELECT * FROM pref._tables_version($1), pref._lineage_version($2) AS lineage"
    row = run(sql, ("text[]", "oid[]"), names, lineage)[0]
    return f"{row['version']} {row['lineage']}", row["small"]


def tables(query: Query, lineage: Lineage) -> dict[tuple[str, ...], Table]:
    found: dict[tuple[str, ...], Table] = {}
    for (name, position), sql_name in zip(query.tables.items(), sql_names(query), strict=True):
        row = run("SELECT pref._table_facts(pg_catalog.to_regclass($1)) AS facts", ("text",), sql_name)[0]
        facts = row["facts"] and json.loads(row["facts"])
        if not facts or facts["kind"] not in _TABLE_KINDS:
            message = f'table "{".".join(name)}" does not exist'
            raise UnknownTable(message, hint=_similar_table(name), source=query.source, position=position)
        # An ordinary table's layout is just its columns, so the version of its lineage need not be read.
        has_models = any(column[1:3] == ["pref", "model_text"] for column in facts["columns"] or ())
        layout = (lineage if has_models else Lineage()).layout(int(facts["oid"]))
        found[name] = _table(facts, layout)
    return found


def _similar_table(name: tuple[str, ...]) -> str:
    rows = run("SELECT * FROM pref._usable_tables()", ())
    names = {
        row["name"] if row["visible"] and len(name) == 1 else f"{row['schema']}.{row['name']}" for row in rows
    }
    elsewhere = sorted(other for other in names if other.endswith(f".{name[-1]}"))
    hint = did_you_mean(elsewhere[0] if elsewhere else ".".join(name), names)
    return hint or "Check the name and the search_path."


def _table(facts: dict[str, Any], layout: TableLayout) -> Table:
    columns = {
        column: Column(column, Type(*type_facts)._replace(collation=collation and Name(*collation)))
        for column, *type_facts, collation in facts["columns"] or ()
    }
    return Table(
        int(facts["oid"]),
        Name(facts["schema"], facts["name"]),
        tuple(columns[column] for column in layout.session),
        tuple(map(frozenset, facts["keys"] or ())),
        layout.models,
        layout.voters,
        layout.weight,
        tuple(Name(*shard) for shard in facts["shards"] or ()),
    )
