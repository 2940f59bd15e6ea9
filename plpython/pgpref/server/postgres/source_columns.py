"""What a source's columns mean: a ballot or a model is found by its type, and all else by its exact name."""

from collections.abc import Mapping
from typing import NamedTuple

from pgpref.errors import BadValue
from pgpref.server.postgres.sources import SourceText


class ColumnKind(NamedTuple):
    """The types that a column may have, as `SourceColumns.types` spells them. None allows any."""

    description: str
    types: tuple[str, ...] | None


NUMBER = ColumnKind("a number", ("int2", "int4", "int8", "float4", "float8", "numeric"))
NUMBER_OR_BOOLEAN = ColumnKind("a number or a Boolean", (*(NUMBER.types or ()), "bool"))
TIME = ColumnKind("a date or a timestamp", ("date", "timestamp", "timestamptz"))
KEY = ColumnKind("a key", None)
BALLOT = ColumnKind("a pref.ballot", ("pref.ballot",))
MODEL = ColumnKind("a pref.model", ("pref.model",))

_FOUND_BY_TYPE = {"pref.ballot": "ballot", "pref.model": "model"}
_SYNONYMS = {"games": "voters"}
# `pgpref load` writes these. They only name or restate the row's ballot, so they may stand beside one unread.
_BESIDE_A_BALLOT = {
    "id": KEY,
    "ranking": ColumnKind("text[]", ("text[]",)),
    "categories": ColumnKind("jsonb", ("jsonb",)),
}


class SourceColumns:
    """The columns of a source, checked against the `known` ones. None of those is required.

    `types` holds the type of each known column that is present, such as int4, text[] or pref.ballot.
    A statement for the source reads `columns["voters"]` from `columns.relation`.
    """

    def __init__(self, source: SourceText, known: Mapping[str, ColumnKind]) -> None:
        self.types: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        self._known = known
        self._columns = [(name, _plain(type_name)) for name, type_name in source.columns()]
        has_ballot = any(type_name == "pref.ballot" for _, type_name in self._columns)
        allowed = {**_BESIDE_A_BALLOT, **known} if has_ballot and "ballot" in known else known
        for place, (name, type_name) in enumerate(self._columns):
            role = _FOUND_BY_TYPE.get(type_name) or (name if name in allowed else _SYNONYMS.get(name, name))
            if role not in allowed:
                what = f"a {type_name}" if type_name in _FOUND_BY_TYPE else "unknown"
                raise self.error(f'the source\'s column "{name}" is {what}, and cannot be used here')
            if role in self._aliases:
                raise self.error(f"the source has more than one column for the {role}")
            description, types = allowed[role]
            if types is not None and type_name not in types:
                raise self.error(f'the source\'s column "{name}" must be {description}, not {type_name}')
            self._aliases[role] = f"c{place}"
            if role in known:
                self.types[role] = type_name
        self.relation = f"{{source}} AS source ({', '.join(self._aliases.values())})"

    def __contains__(self, name: str) -> bool:
        return name in self.types

    def __getitem__(self, name: str) -> str:
        return self._aliases[name]

    def error(self, message: str) -> BadValue:
        """An error that shows the source's columns and the known ones."""
        found = ", ".join(f"{name} {type_name}" for name, type_name in self._columns)
        synonyms = {name: f"{name} (or {synonym})" for synonym, name in _SYNONYMS.items()}
        known = [
            f"{kind.description} of any name" if kind in (BALLOT, MODEL) else synonyms.get(name, name)
            for name, kind in self._known.items()
        ]
        return BadValue(
            message,
            detail=f"The source's columns are: {found or 'none'}.",
            hint=f"The known columns are: {', '.join(known)}. Name a column with AS, or leave it out.",
        )


def _plain(type_name: str) -> str:
    """From the catalog's pg_catalog._text or pref.ballot_text to text[] or pref.ballot."""
    schema, _, name = type_name.rpartition(".")
    if name.startswith("_"):
        return _plain(f"{schema}.{name[1:]}") + "[]"
    if schema == "pref":
        return type_name.removesuffix("_text")
    return name if schema == "pg_catalog" else type_name
