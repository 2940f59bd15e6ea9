"""Run SQL: the package's own statements, each planned once, and those that hold users' text."""

import json
from functools import cache
from typing import Any

import plpy

from pgpref.errors import PrefError
from pgpref.server.postgres.backend import needs_recoding

_ROWS_PER_FETCH = 100


def run(sql: str, types: tuple[str, ...] = (), *values: object) -> Any:
    return _prepared(sql, types).execute(values)


@cache
def _prepared(sql: str, types: tuple[str, ...]) -> Any:
    return plpy.prepare(sql, [f"pg_catalog.{name}" for name in types])


def execute(sql: str) -> Any:
    """As plpy.execute, in any encoding. The names of the result's columns must be ASCII."""
    return _RecodedCursor(sql).rest() if needs_recoding() else plpy.execute(sql)


def call(function: str, types: tuple[str, ...], *values: object) -> Any:
    """The rows of a function that runs a user's statement, whose errors may quote any text."""
    if not needs_recoding():
        arguments = ", ".join(f"${place + 1}" for place in range(len(types)))
        return run(f"SELECT * FROM {function}({arguments})", types, *values)
    arguments = ", ".join(f"$1[{place + 1}]::pg_catalog.{name}" for place, name in enumerate(types))
    return _RecodedCursor(f"SELECT * FROM {function}({arguments})", *values).rest()


def cursor(sql: str) -> Any:
    """As plpy.cursor, in any encoding."""
    return _RecodedCursor(sql) if needs_recoding() else plpy.cursor(sql)


class _RecodedCursor:
    def __init__(self, sql: str, *values: object) -> None:
        try:
            opened = self._run("SELECT pref._open_cursor($1, $2) AS name", ("text", "text[]"), sql, values)
        except PrefError as error:
            if not values and f"{sql}{error.message}{error.detail}{error.hint}".isascii():
                plpy.prepare(sql)  # this raises a mistake in the text again, with its position
            raise
        self._name = opened[0]["name"]

    def rest(self) -> list[dict[str, Any]]:
        rows = self.fetch(2)
        while len(rows) > 1 and (batch := self.fetch(_ROWS_PER_FETCH)):
            rows += batch
        self.close()
        return rows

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
                message.removeprefix("pgpref: "),
                detail=detail or None,
                hint=hint or None,
                sqlstate=error.sqlstate,
            ) from None
