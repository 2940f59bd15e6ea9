"""Stored values, registrations and views survive dumps, COPY and newer versions, bit for bit."""

import os

import pytest

from pgpref.client.postgres import find_installation
from pgpref.client.private import private_server
from tests import stored_kinds
from tests.support import ROOT, psql, run, value
from tests.workload import answers

TABLES = [f"{kind}s" for kind in stored_kinds.READINGS]
CONTENTS = [
    *(f"SELECT id, value::bytea FROM {table}" for table in TABLES),
    "SELECT tbl::text, session, model, voters FROM pref.preference_tables",
]
EMPTY = "TEMPLATE template0"


@pytest.fixture
def original(db):
    stored_kinds.create(db)
    db.execute(f"ALTER DATABASE {db.info.dbname} SET extra_float_digits = -15")
    assert all(value(db, f"SELECT count(*) FROM {table}") >= 3 for table in TABLES)
    return db


def assert_same(copy, original):
    assert answers(copy, CONTENTS) == answers(original, CONTENTS)
    stored_kinds.assert_meanings_are_kept(copy)


@pytest.mark.parametrize("options", [[], ["--inserts"]], ids=["copy", "inserts"])
def test_a_plain_dump(server, original, new_db, options):
    copy = new_db(EMPTY)
    psql(server, copy, input=run(server, original, "pg_dump", *options))
    assert_same(copy, original)


def test_a_parallel_dump_and_restore(server, original, new_db, tmp_path):
    copy = new_db(EMPTY)
    run(server, original, "pg_dump", "--format=directory", "--jobs=3", "--file", tmp_path)
    run(server, copy, "pg_restore", "--exit-on-error", "--jobs=3", "--dbname", copy.info.dbname, tmp_path)
    assert_same(copy, original)


@pytest.mark.parametrize("form", ["text", "csv", "binary"])
def test_copy(original, form):
    before = answers(original, CONTENTS)
    original.execute("SET extra_float_digits = -15; SET bytea_output = escape")
    for table in TABLES:
        with original.cursor().copy(f"COPY {table} TO STDOUT (FORMAT {form})") as out:
            data = b"".join(out)
        original.execute(f"TRUNCATE {table}")
        with original.cursor().copy(f"COPY {table} FROM STDIN (FORMAT {form})") as into:
            into.write(data)
    assert answers(original, CONTENTS) == before


def test_a_dump_opens_in_a_newer_postgresql(server, original):
    if not (pg_config := os.environ.get("PGPREF_NEWER_PG_CONFIG")):
        pytest.skip("set PGPREF_NEWER_PG_CONFIG to a second installation")
    with private_server(find_installation(pg_config)) as newer, newer.connect() as copy:
        psql(newer, copy, input=run(server, original, "pg_dump"))
        assert_same(copy, original)


@pytest.mark.parametrize(
    "fixture", sorted(ROOT.glob("tests/fixtures/stored-*.sql")), ids=lambda path: path.stem
)
def test_what_a_release_stored_still_opens(server, new_db, fixture):
    db = new_db(EMPTY)
    if db.info.server_version < 150000:
        pytest.skip("the fixtures are dumps of PostgreSQL 15")
    psql(server, db, "--file", fixture)
    stored_kinds.assert_meanings_are_kept(db)
