"""Run SQL: the package's own statements, each planned once, and those that hold users' text."""

import json
from functools import cache
from typing import Any

import plpy

from pgpref.errors import PrefError
from pgpref.server import backend

_ROWS_PER_FETCH = 100


def run(sql: str, types: tuple[str, ...] = (), *values: object) -> Any:
    return _prepared(sql, types).execute(values)


@cache
def _prepared(sql: str, types: tuple[str, ...]) -> Any:
    return plpy.prepare(sql, [f"pg_catalog.{name}" for name in types])


def needs_recoding(sql: str) -> bool:
    """plpy sends a statement as UTF-8, whatever the database's encoding."""
    return not sql.isascii() and backend.setting("server_encoding") not in ("UTF8", "SQL_ASCII")


def execute(sql: str) -> Any:
    """As plpy.execute, in any encoding. The names of the result's columns must be ASCII."""
    if not needs_recoding(sql):
        return plpy.execute(sql)
    opened, rows = _RecodedCursor(sql), []
    while batch := opened.fetch(_ROWS_PER_FETCH):
        rows += batch
    opened.close()
    return rows


def cursor(sql: str) -> Any:
    """As plpy.cursor, in any encoding."""
    return _RecodedCursor(sql) if needs_recoding(sql) else plpy.cursor(sql)


class _RecodedCursor:
    def __init__(self, sql: str) -> None:
        self._name = self._run("SELECT pref._open_cursor($1) AS name", ("text",), sql)[0]["name"]

    def fetch(self, count: int) -> list[dict[str, Any]]:
        sql = "SELECT pref._fetch_row($1) AS fetched FROM pg_catalog.generate_series(1, $2)"
        return [
            row["fetched"]
            for row in self._run(sql, ("refcursor", "int4"), self._name, count)
            if row["fetched"]
        ]

    def close(self) -> None:
        run("SELECT pref._close_cursor($1)", ("refcursor",), self._name)

    @staticmethod
    def _run(sql: str, types: tuple[str, ...], *values: object) -> Any:
        try:
            return run(sql, types, *values)
        except plpy.SPIError as error:
            if "hex" not in error.spidata:
                raise
            message, detail, hint = json.loads(bytes.fromhex(str(error)))
            raise PrefError(
                message, detail=detail or None, hint=hint or None, sqlstate=error.sqlstate
            ) from None
