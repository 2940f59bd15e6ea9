"""Connect to the user's database, and report what it refuses as the command line's own errors."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from pgpref.client.errors import CommandError

Connection = psycopg.Connection[Any]

_CREATE_EXTENSION = "As a superuser, run: CREATE EXTENSION pgpref CASCADE"


@contextmanager
def transaction(dsn: str) -> Iterator[Connection]:
    try:
        with psycopg.connect(dsn, client_encoding="UTF8", fallback_application_name="pgpref") as db:
            db.add_notice_handler(_show)
            yield db
    except psycopg.Error as error:
        # The context of an error in PL/Python is a traceback, which says nothing to a user.
        message = str(error).partition("\nCONTEXT:")[0].removeprefix("pgpref: ")
        if isinstance(error, psycopg.errors.InvalidSchemaName) and '"pref"' in message.partition("\n")[0]:
            message += f"\n{_CREATE_EXTENSION}"
        raise CommandError(message) from None


def _show(notice: psycopg.errors.Diagnostic) -> None:
    """pgpref's own notices, such as that rows were skipped."""
    if (notice.message_primary or "").startswith("pgpref") or notice.source_function == "PLy_output":
        print(f"NOTICE: {notice.message_primary}", file=sys.stderr)


def require_extension(db: Connection) -> None:
    if not db.execute("SELECT FROM pg_catalog.pg_extension WHERE extname = 'pgpref'").rowcount:
        raise CommandError(f'database "{db.info.dbname}" has no pgpref. {_CREATE_EXTENSION}')
