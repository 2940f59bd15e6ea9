"""pref.register: who may call it, with what, and what it lasts through."""

import psycopg
import pytest
from psycopg import errors

from tests.query.test_queries import Q1, Q2, Q4, confidence, polls  # noqa: F401
from tests.query.test_query_safety import reader  # noqa: F401
from tests.support import psql, run, value


def registered(db):
    return db.execute("SELECT tbl::text, session, model, voters FROM pref.preference_tables").fetchall()


def test_only_the_owner_registers(reader):  # noqa: F811
    reader.execute("SELECT pref.register('polls', '{voter}'); SET ROLE reader")
    for statement in [
        "SELECT pref.register('polls')",
        "INSERT INTO pref.preference_tables VALUES ('polls', '{date}')",
    ]:
        with pytest.raises(errors.InsufficientPrivilege):
            reader.execute(statement)
    reader.execute("CREATE TABLE mine AS TABLE polls; SELECT pref.register('mine', '{}')")
    assert sorted(registered(reader)) == [("mine", [], None, None), ("polls", ["voter"], None, None)]
    assert confidence(reader, "Q() :- mine('Trump'; 'Rubio')") > 0
    reader.execute("DROP TABLE mine; RESET ROLE; SELECT pref.register('polls')")
    assert registered(reader) == []


@pytest.mark.parametrize(
    ("arguments", "sqlstate"),
    [
        ("'voters'", "22023"),
        ("'polls_pkey'", "42P01"),
        ("'polls', '{votr}'", "42703"),
        ("'polls', '{voter,voter}'", "22023"),
        ("'polls', '{voter,NULL}'", "22023"),
        ("'polls', '{{voter},{date}}'", "22023"),
        ("'polls', '{model}'", "22023"),
        ("'polls', model => 'date'", "22023"),
        ("'polls', voters => 'date'", "22023"),
        ("'polls', weight => 'date'", "22023"),
        ("'polls', weight => 'wieght'", "42703"),
    ],
)
def test_bad_registrations(polls, arguments, sqlstate):  # noqa: F811
    with pytest.raises(psycopg.Error) as caught:
        polls.execute(f"SELECT pref.register({arguments})")
    assert caught.value.sqlstate == sqlstate


def test_the_catalog_follows_renames_and_drops(db):
    db.execute("CREATE TABLE t (a int, b int, n int, m1 pref.model, m2 pref.model)")
    with pytest.raises(errors.InvalidParameterValue, match=r"pref\.register"):
        confidence(db, "Q() :- t(_, _, _; x; y)")
    db.execute("""
        SELECT pref.register('t', '{b,a}', 'm2', 'n');
        ALTER TABLE t RENAME TO u; ALTER TABLE u RENAME n TO voters; ALTER TABLE u RENAME m2 TO n;
        ALTER TABLE u RENAME a TO c; ALTER TABLE u ADD a int; ALTER TABLE u DROP b; CREATE TABLE t (a int);
    """)
    assert registered(db) == [("u", ["c"], "n", "voters")]
    db.execute("ALTER TABLE u DROP voters")
    assert registered(db) == [("u", ["c"], "n", None)]
    db.execute("ALTER TABLE u DROP n, DROP c")
    assert registered(db) == []


def test_the_extension_leaves_no_code_on_other_peoples_statements(polls):  # noqa: F811
    assert value(polls, "SELECT count(*) FROM pg_event_trigger") == 0
    assert value(polls, "SELECT count(*) FROM pg_proc WHERE prosecdef AND oid >= 16384") == 0


@pytest.mark.parametrize("parallel", [False, True])
def test_the_catalog_and_views_survive_a_dump(server, polls, new_db, tmp_path, parallel):  # noqa: F811
    polls.execute("""
        ALTER TABLE polls ADD gone int, ADD n int DEFAULT 3; ALTER TABLE polls DROP gone;
        SELECT pref.register('polls', voters => 'n');
        CREATE TEMP TABLE scratch AS TABLE polls; SELECT pref.register('scratch', '{voter}');
    """)
    for number, query in enumerate([Q1, Q2, Q4]):
        polls.execute("SELECT pref.create_view(%s, %s)", [f"v{number}", query])
    restored = new_db("TEMPLATE template0")
    if parallel:
        run(server, polls, "pg_dump", "--format=directory", "--jobs=2", f"--file={tmp_path}/dump")
        run(
            server,
            restored,
            "pg_restore",
            "--jobs=2",
            "--exit-on-error",
            "-d",
            restored.info.dbname,
            tmp_path / "dump",
        )
    else:
        psql(server, restored, input=run(server, polls, "pg_dump"))
    assert registered(restored) == [("polls", None, None, "n")]
    for statement in ["TABLE v0", "TABLE v1", "TABLE v2 ORDER BY 1", f"SELECT pref.confidence($${Q1}$$)"]:
        assert restored.execute(statement).fetchall() == polls.execute(statement).fetchall()
