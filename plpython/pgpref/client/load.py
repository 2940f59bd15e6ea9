"""Load a PrefLib or BLT file into two new tables, in one transaction."""

from collections.abc import Iterable
from pathlib import Path

import psycopg
from psycopg.sql import SQL, Identifier

from pgpref.client.ballot_files import BallotFile, FormatError, OrderLine, significant_lines
from pgpref.client.blt import read_blt, starts_blt
from pgpref.client.database import Connection, require_extension, transaction
from pgpref.client.errors import CommandError
from pgpref.client.preflib import read_preflib
from pgpref.client.progress import progress
from pgpref.models import ballots

_MAX_IDENTIFIER_BYTES = 63


def load(path: Path, table: str, unranked: ballots.Unranked | None, dsn: str, replace: bool) -> BallotFile:
    try:
        with (
            open(path, encoding="utf-8-sig", errors="surrogateescape") as file,
            progress(file, "Reading line") as lines,
        ):
            profile = read_profile(lines, path.suffix)
        if unranked is None and profile.seats:
            unranked = "last"
        if unranked is None:
            _require_complete(profile)
    except FormatError as error:
        raise CommandError(f"{path}, {error}") from None
    with transaction(dsn) as db:
        require_extension(db)
        orders, items = _table_names(db, table)
        _create_tables(db, orders, items, replace)
        if profile.categories:
            db.execute(SQL("ALTER TABLE {} ADD categories jsonb").format(orders))
        if profile.parties:
            db.execute(SQL("ALTER TABLE {} ADD party text").format(items))
        with db.cursor().copy(SQL("COPY {} FROM STDIN").format(items)) as copy:
            for row in profile.names.items():
                copy.write_row((*row, profile.parties.get(row[0])) if profile.parties else row)
        _copy_orders(db, orders, profile, unranked or "unknown")
        db.execute(SQL("ALTER TABLE {0} ADD PRIMARY KEY (id); ANALYZE {0}, {1}").format(orders, items))
    return profile


def read_profile(file: Iterable[str], suffix: str = "") -> BallotFile:
    lines = significant_lines(file)
    first = next(lines, None)
    if first is None:
        raise FormatError(1, "the file is empty")
    return (read_blt if suffix.lower() == ".blt" or starts_blt(first) else read_preflib)(first, lines)


def _require_complete(profile: BallotFile) -> None:
    for order in profile.orders:
        if len(order.items) < len(profile.names):
            raise FormatError(
                order.line,
                f"this ballot ranks {len(order.items)} of {len(profile.names)} items, "
                "and the file does not say what that means. Add one of:\n"
                "  --unranked last     items left out are worse than the ranked ones, as in an election\n"
                "  --unranked unknown  items left out were not seen, as in a race or a survey of subsets",
            )


def _table_names(db: Connection, table: str) -> tuple[Identifier, Identifier]:
    """Read the name as SQL would: folded to lower case unless quoted, with an optional schema."""
    try:
        [([*schema, name],)] = db.execute("SELECT pg_catalog.parse_ident(%s)", [table])
    except psycopg.errors.InvalidParameterValue:
        raise CommandError(f"{table} is not a table name. Put an unusual name in double quotes.") from None
    if len(f"{name}_items".encode()) > _MAX_IDENTIFIER_BYTES:
        raise CommandError(f"the name {name}_items exceeds PostgreSQL's {_MAX_IDENTIFIER_BYTES} bytes")
    if not schema:  # where CREATE TABLE puts it, so that --replace drops nothing further down the path
        [(schema,)] = db.execute("SELECT (pg_catalog.current_schemas(false))[:1]")
    return Identifier(*schema, name), Identifier(*schema, f"{name}_items")


def _create_tables(db: Connection, orders: Identifier, items: Identifier, replace: bool) -> None:
    if replace:
        db.execute(SQL("DROP TABLE IF EXISTS {}, {}").format(orders, items))
    definitions = SQL("""
        CREATE TABLE {} (id integer NOT NULL, voters integer NOT NULL, ranking text[], ballot pref.ballot);
        CREATE TABLE {} (id bigint PRIMARY KEY, name text NOT NULL UNIQUE)""")
    try:
        db.execute(definitions.format(orders, items))
    except psycopg.errors.DuplicateTable as error:
        raise CommandError(
            f"{error.diag.message_primary}. Choose another --table, or add --replace."
        ) from None


def _copy_orders(db: Connection, table: Identifier, profile: BallotFile, unranked: ballots.Unranked) -> None:
    # A candidate whom nobody ranks still stood, and a fit can learn that only from the ballots.
    ranked = {item for order in profile.orders for item in order.items}
    ignored = sorted(set(profile.names.values()) - ranked) if unranked == "last" else []

    def stored_ballot(order: OrderLine) -> str:
        if order.tiers or ignored:
            return ballots.dump(ballots.from_tiers(order.tiers or [*zip(order.items)], unranked, ignored))
        return ballots.dump(ballots.from_ranking(order.items, unranked))

    with (
        db.cursor().copy(SQL("COPY {} FROM STDIN (FORMAT binary)").format(table)) as copy,
        progress(profile.orders, "Loading ballot", len(profile.orders)) as orders,
    ):
        copy.set_types(["int4", "int4", "text[]", "text", *(["jsonb"] if profile.categories else [])])
        for number, order in enumerate(orders, 1):
            row = (number, order.voters, None if order.tiers else order.items, stored_ballot(order))
            copy.write_row((*row, order.categories) if profile.categories else row)
