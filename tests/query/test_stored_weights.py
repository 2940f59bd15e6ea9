"""Registered weights last through dumps, replication and updates of the extension."""

import pytest

from tests.query.test_weights import MODEL, REFUSED, blocs, voters_of  # noqa: F401
from tests.server.test_upgrade import new_database, released, update  # noqa: F401
from tests.support import psql, run, value

EMPTY = "TEMPLATE template0"


def test_dumps_of_some_tables(server, blocs, new_db):  # noqa: F811
    blocs.execute("""
        ALTER TABLE plain ADD PRIMARY KEY (id);
        CREATE MATERIALIZED VIEW grouped AS SELECT id, size, model FROM plain GROUP BY id;
        CREATE TABLE child () INHERITS (overruled); INSERT INTO child TABLE overruled;
        CREATE TEMP TABLE scratch AS TABLE plain;
        SELECT pref.register(name::regclass, voters => 'size')
        FROM unnest('{grouped,scratch}'::text[]) AS name;
        SELECT pref.register('child', voters => 'id');
    """)
    alone, rest = new_db(), new_db(EMPTY)
    psql(server, alone, input=run(server, blocs, "pg_dump", "-t", "blocs", "--no-comments"))
    assert voters_of(alone, "blocs") == 10
    blocs.execute("DROP VIEW renamed, as_text; DROP FUNCTION all_blocs, hidden")
    psql(server, rest, input=run(server, blocs, "pg_dump", "-T", "blocs"))
    assert [voters_of(rest, table) for table in ("overruled", "grouped", "child")] == [20, 99, 1]


def test_registrations_give_logical_replication_nothing_to_send(blocs):  # noqa: F811
    blocs.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    assert value(blocs, "SELECT count(*) FROM pg_publication_tables WHERE schemaname = 'pref'") == 0


def test_an_upgrade_keeps_registrations_and_the_views_of_them(released):  # noqa: F811
    with new_database(released[0], "registered", "VERSION '0.1.0'") as db:
        db.execute(f"""
            CREATE TABLE parts (id int, size int, model pref.model) PARTITION BY LIST (id);
            CREATE TABLE part PARTITION OF parts DEFAULT; INSERT INTO parts VALUES (1, 10, {MODEL});
            COMMENT ON COLUMN parts.size IS 'Heads';
            CREATE MATERIALIZED VIEW two AS SELECT *, model AS other FROM parts;
            CREATE TABLE retyped AS TABLE parts; CREATE TEMP TABLE scratch AS TABLE parts;
            SELECT pref.register(name::regclass, voters => 'size')
            FROM unnest('{{parts,retyped,scratch}}'::text[]) AS name;
            SELECT pref.register('two', '{{size,id}}', 'other', 'id');
            ALTER TABLE retyped ALTER size TYPE text; DISCARD TEMP;
            CREATE VIEW entries WITH (security_barrier) AS
                SELECT * FROM pref.preference_tables WHERE tbl::text IN ('parts', 'two') ORDER BY tbl;
        """)
        before = db.execute("TABLE entries").fetchall()
        db.execute("ALTER EXTENSION pgpref UPDATE")
    with released[0].connect("registered") as db:
        assert db.execute("TABLE entries").fetchall() == before
        assert [voters_of(db, table) for table in ("parts", "part", "two", "retyped")] == [10, 10, 1, REFUSED]
        assert value(db, "SELECT col_description('parts'::regclass, 2)") == "Heads"
        assert value(db, "SELECT reloptions FROM pg_class WHERE relname = 'entries'") == [
            "security_barrier=true"
        ]


@pytest.mark.parametrize("way", ["update", "dump"])
def test_the_marks_of_0_2_0_keep_working(released, way):  # noqa: F811
    server, _ = released
    totals = {"parts": 20, "part": 10, "copied": 10, "lost": REFUSED, "ignored": 1, "seen": 5, "late": 10}
    with new_database(server, f"marked_{way}", "VERSION '0.2.0'") as db:
        db.execute(f"""
            CREATE TABLE parts (id int, size int, model pref.model) PARTITION BY LIST (id);
            CREATE TABLE part PARTITION OF parts FOR VALUES IN (2); INSERT INTO parts VALUES (2, 10, {MODEL});
            SELECT pref.register('parts', '{{id}}', voters => 'size');
            COMMENT ON COLUMN parts.size IS 'Heads';
            CREATE TABLE copied AS TABLE parts; CREATE TABLE lost AS SELECT model FROM parts;
            CREATE TABLE ignored AS SELECT 5 AS voters, 5 AS weight, model FROM parts;
            CREATE VIEW seen AS TABLE parts;
            SELECT pref.register('ignored', voters => ''), pref.register('seen', voters => 'id');
        """)
        dump = run(server, db, "pg_dump")
    if way == "update":
        update(server, "marked_update")
    else:
        with new_database(server, "marks_restored", None) as db:
            psql(server, db, input=dump)
    with server.connect("marked_update" if way == "update" else "marks_restored") as db:
        if way == "dump":
            assert [voters_of(db, table) for table in ("parts", "part", "seen")] == [10, 10, 2]
            db.execute("SELECT pref.register(tbl, session, model, voters) FROM pref.preference_tables")
        db.execute(f"""
            COMMENT ON COLUMN parts.size IS NULL;
            CREATE TABLE late PARTITION OF parts DEFAULT; INSERT INTO late VALUES (3, 10, {MODEL})
        """)
        assert {table: voters_of(db, table) for table in totals} == totals
        for atom in ("parts(2;", "part(2, 10;", "copied(2, 10;"):
            assert value(db, "SELECT pref.confidence(%s)", [f"Q() :- {atom} 'a'; 'b')"]) == 1
        db.execute("COMMENT ON COLUMN seen.id IS NULL")
        assert voters_of(db, "seen") is REFUSED
