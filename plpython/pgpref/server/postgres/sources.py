"""Run a source: a query that the caller wrote, as part of a statement of ours, with the caller's rights."""

from collections.abc import Callable, Iterator
from operator import itemgetter, length_hint
from typing import Any, TypeVar

import plpy

from pgpref import limits
from pgpref.errors import BadSyntax, BadValue, PrefError
from pgpref.server.postgres import backend, quick_statements, snapshots, spi

T = TypeVar("T")

_FIRST_BATCH = 16
_MAX_BATCH = 1_000
_BATCH_CHARACTERS = 1 << 18


class SourceText:
    """Each `statement` below has `{source}` where a subquery may stand: `SELECT a FROM {source} AS s (a)`."""

    def __init__(self, text: str | None, example: str) -> None:
        if text is None or not (text := text.rstrip("; \t\r\n")):
            raise BadValue("the source must be a query, not NULL or empty")
        if text.startswith('{"kind":'):
            hint = "If the function takes a model, cast it, as in $1::pref.model."
            raise BadSyntax("this text is a pref.model, but was passed as a source query", hint=hint)
        self._text = text
        self._example = example

    def columns(self) -> list[tuple[str, str]]:
        """Each column's name, and its type under any domains, as in pg_catalog.int4. No row is read."""
        if backend.needs_recoding():
            names, oids = self._columns_of_null_row()
        else:
            empty = self._run(plpy.execute, "SELECT * FROM {source} AS source WHERE false")
            names, oids = empty.colnames(), empty.coltypes()
        types = spi.run("SELECT pref._type_names($1) AS names", ("oid[]",), oids)[0]["names"]
        return list(zip(names, types, strict=True))

    def _columns_of_null_row(self) -> tuple[list[str], list[int]]:
        null_row = "FROM (SELECT) AS one LEFT JOIN {source} AS source %s ON false"
        keys = "pg_catalog.json_object_keys(pg_catalog.to_json(null_row.*))"
        found = self._run(spi.execute, f"SELECT {keys} AS name FROM (SELECT * {null_row % ''}) AS null_row")
        if not (aliases := [f"c{number}" for number in range(len(found))]):
            return [], []
        oids = ", ".join(f"pg_catalog.pg_typeof({alias})::pg_catalog.oid AS {alias}" for alias in aliases)
        [row] = self._run(spi.execute, f"SELECT {oids} " + null_row % f"({', '.join(aliases)})")
        return [each["name"] for each in found], list(row.values())

    def rows(self, statement: str) -> Any:
        """All rows at once, as dictionaries. Only this may use parallel workers."""
        has_quoted_constants = "'" in self._text or "$" in self._text
        execute = spi.execute if has_quoted_constants else quick_statements.execute
        return snapshots.read(lambda: self._run(execute, statement))

    def batches(self, statement: str) -> Iterator[list[list[Any]]]:
        """The rows a few at a time, each batch as a list of columns."""
        return in_batches(snapshots.read(lambda: self._run(spi.cursor, statement)))

    def _run(self, run: Callable[[str], T], statement: str) -> T:
        before, _, after = statement.partition("{source}")
        # The line breaks end a comment, and keep our text out of the line that psql shows.
        before, after = f"{before}(\n", f"\n){after}"
        try:
            return run(before + self._text + after)
        except plpy.SPIError as error:
            _, detail, hint, query, position, *_ = error.spidata
            offset = position - 1 - len(before)
            if query != before + self._text + after or offset < 0:
                raise
            message = str(error).replace(after, "")
            if error.sqlstate == BadSyntax.sqlstate:
                hint = hint or f"The source is one query, such as '{self._example}'."
                if offset >= len(self._text):
                    message = "syntax error at the end of the source"
            raise PrefError(
                message,
                detail=detail,
                hint=hint,
                source=self._text,
                position=min(offset, len(self._text)),
                sqlstate=error.sqlstate,
            ) from None


def in_batches(cursor: Any) -> Iterator[list[list[Any]]]:
    """A cursor's rows as lists of columns, fewer at a time where they are wide."""
    count = _FIRST_BATCH
    while rows := cursor.fetch(count)[:]:
        limits.checkpoint()
        columns = [list(map(itemgetter(name), rows)) for name in rows[0]]
        widest = sum(max(map(length_hint, column)) for column in columns)
        count = min(8 * count, _MAX_BATCH, _BATCH_CHARACTERS // (widest + 1) + 1)
        yield columns
    cursor.close()


def notice_skipped(rows: int, what: str) -> None:
    if rows:
        plpy.notice(f"pgpref skipped {rows:,} {'row' if rows == 1 else 'rows'} with a NULL {what}")
