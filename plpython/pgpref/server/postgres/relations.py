"""What the catalog says about relations: their columns, marks, relatives and definitions."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pgpref import limits
from pgpref.query.view_columns import ColumnOrigin, ViewColumns
from pgpref.server.postgres import spi


class Relation:
    def __init__(self, oid: int, facts: dict[str, Any]) -> None:
        self.oid = oid
        self.name: str = facts["name"]
        self.sql_name: str = facts["sql_name"]
        self.kind: str = facts["kind"]
        self.owner: int = facts["owner"]
        columns = facts["columns"]
        self.places: dict[str, int] = {column["name"]: column["attnum"] for column in columns}
        self.models: list[str] = [column["name"] for column in columns if column["is_model"]]
        self.numbers: list[str] = [column["name"] for column in columns if column["is_number"]]
        self.has_ballots = any(column["is_ballot"] for column in columns)
        registered: list[Any] = facts["registered"] or [None] * 4
        self.session, self.model, self.voters, self.weight = registered
        self.marks: list[list[str]] = facts["marks"]  # each with its column first; see sql/42_catalog.sql
        self.parents: list[int] = facts["parents"]
        self.children: list[int] = facts["children"]
        self.definition: str | None = facts["definition"]

    @cached_property
    def _view(self) -> ViewColumns:
        return ViewColumns(self.definition or "", _row_type_of)

    def origins(self, column: str) -> frozenset[ColumnOrigin]:
        return self._view.origins(self.places[column]) if self.definition else frozenset()

    def columns_at(self, place: int) -> list[str]:
        return [name for name, number in self.places.items() if place in (0, number)]


class Relations:
    """One reading of the catalog. It holds while `pref._lineage_version(consulted)` stays the same."""

    def __init__(self) -> None:
        self._known: dict[int, Relation | None] = {}

    @property
    def consulted(self) -> list[int]:
        return list(self._known)

    def get(self, oid: int) -> Relation | None:
        if oid not in self._known:
            limits.checkpoint()
            facts = spi.run("SELECT pref._relation_facts($1) AS facts", ("oid",), oid)[0]["facts"]
            self._known[oid] = facts and Relation(oid, json.loads(facts))
        return self._known[oid]

    def among(self, oids: list[int]) -> Iterator[Relation]:
        return filter(None, map(self.get, oids))


def is_model(type_oid: int) -> bool:
    sql = (
        "SELECT pref._base_type($1) OPERATOR(pg_catalog.=) 'pref.model_text'::pg_catalog.regtype AS is_model"
    )
    return bool(spi.run(sql, ("oid",), type_oid)[0]["is_model"])


def _row_type_of(type_oid: int) -> int:
    sql = "SELECT typrelid FROM pg_catalog.pg_type WHERE oid OPERATOR(pg_catalog.=) $1"
    return int(next((row["typrelid"] for row in spi.run(sql, ("oid",), type_oid)), 0))
