"""Run a source: a query that the caller wrote, as part of a statement of ours, with the caller's rights."""

from collections.abc import Callable, Iterator
from operator import itemgetter, length_hint
from typing import Any, TypeVar

import plpy

from pgpref import limits
from pgpref.errors import BadSyntax, BadValue, PrefError
from pgpref.server import snapshots, spi

T = TypeVar("T")

_FIRST_BATCH = 16
_MAX_BATCH = 1_000
_BATCH_CHARACTERS = 1 << 18


class SourceText:
    """Each `statement` below has `{source}` where a subquery may stand: `SELECT a FROM {source} AS s (a)`."""

    def __init__(self, text: str | None, example: str) -> None:
        if text is None or not (text := text.rstrip("; \t\r\n")):
            raise BadValue("the source must be a query, not NULL or empty")
        self._text = text
        self._example = example

    def columns(self) -> list[tuple[str, str]]:
        """Each column's name, and its type under any domains, as in pg_catalog.int4. No row is read."""
        empty = self._run(plpy.execute, "SELECT * FROM {source} AS source WHERE false")
        types = spi.run("SELECT pref._type_names($1) AS names", ("oid[]",), empty.coltypes())[0]["names"]
        return list(zip(empty.colnames(), types, strict=True))

    def rows(self, statement: str) -> Any:
        """All rows at once, as dictionaries. Only this may use parallel workers."""
        return snapshots.read(lambda: self._run(plpy.execute, statement))

    def batches(self, statement: str) -> Iterator[list[list[Any]]]:
        """The rows a few at a time, each batch as a list of columns."""
        return in_batches(snapshots.read(lambda: self._run(plpy.cursor, statement)))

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
