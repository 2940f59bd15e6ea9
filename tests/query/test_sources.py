"""Source texts: equality of groups and ids, fresh constants, and tables that change under a call."""

import threading
import time

import psycopg
import pytest

from tests.support import value

CASELESS = "CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
EQUAL = [
    ("1.0", "1.00"),
    ("citext 'ann'", "citext 'Ann'"),
    ("text 'ann' COLLATE ci", "text 'Ann'"),
    ("interval '1 day'", "interval '24 hours'"),
    ("timestamptz '2020-01-02 12:00+00'", "timestamptz '2020-01-02 13:00+01'"),
    ("jsonb '[1.0]'", "jsonb '[1]'"),
    ("ARRAY[1.0]", "ARRAY[1]::numeric[]"),
]


@pytest.fixture
def odd_types(db):
    if not value(db, "SELECT count(*) FROM pg_collation WHERE collname = 'en-x-icu'"):
        pytest.skip("this server was built without ICU")
    db.execute(f"CREATE EXTENSION citext; {CASELESS}")
    return db


def first(db, source):
    return db.execute(
        "SELECT id, round(probability::numeric, 6)::float8, grp FROM pref.top_k(%s, 1)", [source]
    )


def test_equal_values_are_one_group_with_one_name(odd_types):
    for a, b in [*EQUAL, ("(1.0, 2)", "(1.00, 2)")]:
        rows = [f"(1, pref.normal(0, 1), {a})", f"(2, pref.normal(0, 1), {b})"]
        found = [row for order in (1, -1) for row in first(odd_types, "VALUES " + ", ".join(rows[::order]))]
        assert [chance for _, chance, _ in found] == [0.5] * 4, a
        assert len({name for _, _, name in found}) == 1, a


def test_equal_values_are_one_id(odd_types):
    for a, b in [*EQUAL, ("float8 '0'", "float8 '-0'")]:
        with pytest.raises(psycopg.errors.InvalidParameterValue, match="more than once"):
            first(odd_types, f"VALUES ({a}, pref.certain(1)), ({b}, pref.certain(2))")
        assert first(odd_types, f"VALUES ({a}, pref.certain(1), 1), ({b}, pref.certain(2), 2)").rowcount == 2


@pytest.mark.parametrize(
    "ids", [("json '1'", "json '2'"), ("(1, 2)", "(1, 3)"), ("'ab'::char(3)", "'ac'::char(3)")]
)
def test_ids_of_other_types(db, ids):
    rows = first(db, "VALUES ({}, pref.certain(1)), ({}, pref.certain(2))".format(*ids))
    assert [chance for _, chance, _ in rows] == [1, 0]


@pytest.mark.parametrize("kind", ["real", "float8", "spread"])
def test_a_float_is_no_group(db, kind):
    db.execute("CREATE DOMAIN spread AS float8")
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="floating-point"):
        first(db, f"SELECT n, pref.certain(n), n::{kind} FROM generate_series(1, 2) AS n")


def test_constants_are_read_at_each_call(db):
    source = "SELECT 1, pref.certain(1) WHERE timestamptz '2020-01-02 12:00+00' < '2020-01-02 15:00'"
    for zone, rows in [("UTC", 1)] * 3 + [("Asia/Tokyo", 0)]:
        db.execute(f"SET TimeZone = '{zone}'")
        assert first(db, source).rowcount == rows


def test_a_bad_score_names_its_row(db):
    db.execute(
        "CREATE TABLE t AS SELECT 'row ' || n AS id, abs(n - 40) - 0.5 AS sd FROM generate_series(1, 99) n"
    )
    for source, ending in [
        ("SELECT id, pref.normal(0, sd) FROM t", '(id "row 40")'),
        ("SELECT id, pref.from_interval(0, -sd, sd), 1 FROM t", '(id "row 40")'),
        ("SELECT id, pref.normal(0, sd) FROM t OFFSET 0", "-0.5"),
    ]:
        with pytest.raises(psycopg.errors.InvalidParameterValue) as raised:
            first(db, source)
        assert raised.value.diag.message_primary.endswith(ending)


def test_wide_rows_count_against_the_budget(db):
    db.execute("SET pref.max_memory = '4MB'")
    wide = "pref.discrete(ARRAY(SELECT generate_series(1, 200)), array_fill(0.005, '{200}'))"
    long = "repeat('x', 2000) || n"
    for columns in (f"n, (SELECT {wide})", f"{long}, pref.certain(n)", f"n, pref.certain(n), {long}"):
        with pytest.raises(psycopg.errors.ProgramLimitExceeded):
            first(db, f"SELECT {columns} FROM generate_series(1, 2000) AS n")


TABLES = """
    CREATE TABLE parts (id int, score pref.score, model pref.model) PARTITION BY LIST (id);
    CREATE TABLE part PARTITION OF parts FOR VALUES IN (1);
    CREATE VIEW seen AS TABLE parts;
    INSERT INTO parts VALUES (1, pref.certain(1), pref.mallows('{a,b}', 0.25))
"""
RELOAD = "TRUNCATE part; INSERT INTO part VALUES (1, pref.certain(1), pref.mallows('{a,b}', 0.25))"
REWRITE = "ALTER TABLE parts ADD COLUMN noise float8 DEFAULT random()"
READERS = {
    "top_k": "(SELECT 0.8 * sum(probability) FROM pref.top_k('SELECT id, score FROM {}', 1))",
    "confidence": "pref.confidence($$Q() :- {}(id: 1; 'a'; 'b')$$)",
    "expected_scores": "(SELECT max(score) FROM pref.expected_scores('{}', 'plurality'))",
    "query": "(SELECT sum(probability) FROM pref.query($$Q(n) :- {}(id: n; 'a'; 'b')$$))",
    "head_to_head": """(SELECT 0.4 * count(*)::float8 FROM pref.head_to_head(
        $$SELECT pref.ballot(ARRAY['a', 'b'], 'last') FROM {}$$))""",
    "tally": """(SELECT 0.8 * max(votes) FROM pref.tally(
        $$SELECT pref.ballot(ARRAY['a', 'b'], 'last') FROM {}$$, 'plurality'))""",
    "win_chances": "(SELECT count(*) / float8 '2.5' FROM pref.win_chances('SELECT model FROM {}', 'borda'))",
}


def behind(server, db, change, statement):
    """Run a statement that has to wait for a change, which commits once it is waiting."""
    with server.connect(db.info.dbname) as other:
        other.execute(f"BEGIN; {change}")

        def commit():
            deadline = time.monotonic() + 30
            while time.monotonic() < deadline and not value(
                other, "SELECT bool_or(NOT granted) FROM pg_locks"
            ):
                time.sleep(0.01)
            other.execute("COMMIT")

        committer = threading.Thread(target=commit)
        committer.start()
        try:
            return db.execute(statement).fetchone()
        finally:
            committer.join()


@pytest.mark.parametrize("reader", READERS.values(), ids=READERS)
def test_a_call_that_waits_sees_the_new_rows(server, db, reader):
    db.execute(TABLES)
    for table, change in [("part", RELOAD), ("parts", RELOAD), ("seen", RELOAD), ("parts", REWRITE)]:
        # The second call does not wait, but its snapshot is as old.
        twice = f"SELECT {reader}, {reader}".format(table, table)
        assert behind(server, db, change, twice) == pytest.approx((0.8, 0.8)), (table, change)


@pytest.mark.parametrize("reader", READERS.values(), ids=READERS)
def test_repeatable_read_fails_to_serialize(server, db, reader):
    db.execute(TABLES)
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    with pytest.raises(psycopg.errors.SerializationFailure):
        behind(server, db, RELOAD, "SELECT " + reader.format("parts"))
    db.execute("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    with server.connect(db.info.dbname) as other:
        other.execute("CREATE TABLE unrelated (n int); CREATE INDEX ON part (id); DELETE FROM parts")
    assert value(db, "SELECT " + reader.format("parts")) == pytest.approx(0.8)
    db.execute(RELOAD)
    assert value(db, "SELECT " + reader.format("parts")) == pytest.approx(0.8)


@pytest.mark.parametrize("isolation", ["REPEATABLE READ", "SERIALIZABLE"])
def test_an_old_snapshot_fails_only_where_it_would_lose_rows(server, db, isolation):
    db.execute(f"{TABLES}; CREATE MATERIALIZED VIEW kept AS TABLE parts; CREATE TABLE whole AS TABLE parts")
    swap = "CREATE TABLE new AS TABLE {0}; DROP TABLE {0}; ALTER TABLE new RENAME TO {0}"
    with server.connect(db.info.dbname) as other:
        for table, change, own, is_lost in [
            ("parts", "VACUUM FULL part", "", False),
            ("seen", "CREATE TABLE added PARTITION OF parts FOR VALUES IN (2)", "", False),
            ("kept", "REFRESH MATERIALIZED VIEW kept", "", False),
            ("parts", RELOAD, "INSERT INTO part (id) VALUES (1)", True),
            ("parts", swap.format("part") + "; ALTER TABLE parts ATTACH PARTITION part DEFAULT", "", True),
            ("whole", swap.format("whole"), "", True),
        ]:
            db.execute(f"BEGIN ISOLATION LEVEL {isolation}; SELECT 1")
            other.execute(change)
            db.execute(own)
            statement = "SELECT " + READERS["top_k"].format(table)
            if is_lost:
                with pytest.raises(psycopg.errors.SerializationFailure):
                    db.execute(statement)
            else:
                assert value(db, statement) == pytest.approx(0.8), change
            db.execute("ROLLBACK")


@pytest.mark.parametrize("encoding", ["LATIN1", "EUC_JP"])
def test_names_and_constants_in_other_encodings(server, new_db, encoding):
    name = new_db(f"TEMPLATE template0 ENCODING {encoding} LOCALE 'C'").info.dbname
    with server.connect(name, client_encoding="UTF8") as db:
        db.execute("""
            SET log_min_messages = panic;  -- the server's log is read as UTF-8
            CREATE EXTENSION pgpref CASCADE;
            CREATE TABLE café AS
                SELECT 'thé' AS né, 10 AS pesé, pref.certain(1) AS score,
                    pref.mallows('{a,b}', 0.25) AS modèle;
            SELECT pref.register('café', voters => 'pesé');
            CREATE TABLE plain AS SELECT 'thé' AS name, 0 AS n, 0 AS nés;
            CREATE VIEW cafés AS SELECT pesé AS à, modèle FROM café;
        """)
        assert first(db, "SELECT né, score, né FROM café WHERE né = 'thé'").fetchall() == [("thé", 1, "thé")]
        assert value(db, "SELECT max(score) FROM pref.expected_scores('cafés', 'borda')") == pytest.approx(8)
        for source, sqlstate, message in [
            ("SELECT né, scoré FROM café", "42703", "scoré"),
            ("SELECT né::int, score FROM café", "22P02", "thé"),
            ("SELECT né, pesé FROM café", "22023", "must be a pref.score, not int4"),
            ("SELECT name::int, pref.certain(1) FROM plain", "22P02", "thé"),
            ("SELECT name, pref.normal(0, -1 + n) FROM plain", "22023", 'id "thé"'),
            ("SELECT nes, pref.certain(1) FROM plain", "42703", "nes"),
        ]:
            with pytest.raises(psycopg.Error, match=message) as raised:
                first(db, source)
            assert raised.value.sqlstate == sqlstate
        with pytest.raises(psycopg.errors.UndefinedTable) as raised:
            first(db, "TABLE nothing")
        assert raised.value.diag.internal_position == "7"
        for call in [
            "tally('SELECT pref.ballot(ARRAY[name], ''last''), name::int AS voters FROM plain', 'plurality')",
            "query($$Q() :- broken(_; 'a'; 'b')$$)",
            "query($$Q(n) :- broken(n; 'a'; 'b')$$)",
            "expected_scores('broken', 'borda')",
        ] * 2:
            db.execute("""CREATE OR REPLACE VIEW broken AS
                SELECT n, pref.mallows('{a,b}', name::float8) AS model FROM plain""")
            with pytest.raises(psycopg.errors.InvalidTextRepresentation, match="thé"):
                db.execute(f"SELECT * FROM pref.{call}")


@pytest.mark.parametrize("isolation", ["REPEATABLE READ", "SERIALIZABLE"])
@pytest.mark.parametrize(
    "call",
    [
        "expected_scores('public.t', 'borda')",
        "query($$Q() :- public.t(_; 'a'; 'b')$$)",
        "top_k('SELECT id, pref.normal(id, 1) AS score FROM public.t', 1)",
    ],
)
def test_the_table_that_a_statement_fills_is_not_one_that_it_lost(db, isolation, call):
    db.execute("CREATE TABLE t AS SELECT 1 AS id, pref.mallows('{a,b}', 0.5) AS model")
    db.execute(f"SET default_transaction_isolation = '{isolation}'")
    rows = f"SELECT * FROM pref.{call}"
    db.execute(f"CREATE TABLE made AS {rows}")
    db.execute(f"CREATE MATERIALIZED VIEW kept AS SELECT row_number() OVER () AS n, * FROM ({rows}) AS r")
    db.execute("CREATE UNIQUE INDEX ON kept (n)")
    for manner in ("", "CONCURRENTLY"):
        db.execute(f"REFRESH MATERIALIZED VIEW {manner} kept")
    assert db.execute("TABLE made").fetchall() == db.execute(rows).fetchall()
