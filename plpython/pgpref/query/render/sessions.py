"""SQL for the columns of a session."""

from collections.abc import Sequence

from pgpref.query.catalog import Table
from pgpref.query.render.sql import attribute, concatenation


def has_voters(table: Table, alias: str) -> list[str]:
    """A row without a count of voters holds no session. Nor does one without a model, but the aggregate
    skips that, because a test here would make a view compute the model twice."""
    return [f"{alias}.{attribute(table.voters)} IS NOT NULL"] if table.voters else []


def model_of(table: Table, alias: str) -> str:
    return f"{alias}.{attribute(table.models[0])}::pref.model_text"


def voters_of(table: Table, alias: str) -> str:
    return _number(table.voters, alias)


def weight_of(table: Table, alias: str) -> str:
    return _number(table.weight, alias)


def _number(column: str | None, alias: str) -> str:
    return f"{f'{alias}.{attribute(column)}' if column else 1}::pg_catalog.float8"


def joined_bindings(bindings: Sequence[str]) -> str:
    texts = [text for binding in bindings for text in ("','", binding)][1:]
    return concatenation(texts) if len(texts) > 1 else texts[0]
