"""The package's own statements, each planned once for a connection."""

from functools import cache
from typing import Any

import plpy


def run(sql: str, types: tuple[str, ...] = (), *values: object) -> Any:
    return _prepared(sql, types).execute(values)


@cache
def _prepared(sql: str, types: tuple[str, ...]) -> Any:
    return plpy.prepare(sql, [f"pg_catalog.{name}" for name in types])
