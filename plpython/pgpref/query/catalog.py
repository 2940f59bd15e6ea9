"""What the query path knows about tables, as plain data."""

from dataclasses import dataclass
from typing import NamedTuple


class Name(NamedTuple):
    schema: str
    name: str


class Type(NamedTuple):
    """A base type: domains are looked through."""

    schema: str
    name: str
    category: str  # as in pg_type: S for strings, N for numbers
    operator_schema: str = "pg_catalog"
    collation: Name | None = None  # only if it is not deterministic, so changes what is equal


TEXT = Type("pg_catalog", "text", "S")
BIGINT = Type("pg_catalog", "int8", "N")
NUMERIC = Type("pg_catalog", "numeric", "N")
DOUBLE = Type("pg_catalog", "float8", "N")
TIMESTAMPTZ = Type("pg_catalog", "timestamptz", "D")
BOOLEAN = Type("pg_catalog", "bool", "B")


class Column(NamedTuple):
    name: str
    type: Type


@dataclass(frozen=True, eq=False)
class Table:
    oid: int
    name: Name
    columns: tuple[Column, ...]  # those that atoms see: for a preference table, its session columns
    keys: tuple[frozenset[str], ...] = ()
    models: tuple[str, ...] = ()  # one for a preference table; several until one is registered
    voters: str | None = None
    weight: str | None = None
    shards: tuple[Name, ...] = ()  # its leaves, if any is foreign and the caller may read them directly

    def has_key_within(self, columns: set[str]) -> bool:
        return any(key <= columns for key in self.keys)
