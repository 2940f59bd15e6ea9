"""Every public function gives the same answer whoever calls it, wherever, and under any settings."""

import time

import psycopg
import pytest

from pgpref.client.private import Server
from tests.support import run, value
from tests.workload import CALLS, SETUP, WRITERS, answers, nearly

STATEMENTS = [*(call.sql for call in CALLS), "TABLE a_over_c"]

# A namesake that fails, for every function, operator, type and table of pg_catalog that can have one.
TRAPS = """
CREATE SCHEMA traps;
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('CREATE FUNCTION traps.%I(%s) RETURNS %s %s LANGUAGE plpgsql AS %L',
            proname, oidvectortypes(proargtypes), CASE WHEN proretset THEN 'SETOF' END, prorettype::regtype,
            format('BEGIN RAISE %L; END', 'captured ' || proname))
        FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace
        UNION ALL
        SELECT format('CREATE OPERATOR traps.%s (%s RIGHTARG = %s, FUNCTION = traps.%I)',
            oprname, 'LEFTARG = ' || nullif(oprleft, 0)::regtype || ',', oprright::regtype, proname)
        FROM pg_operator JOIN pg_proc p ON p.oid = oprcode WHERE oprnamespace = 'pg_catalog'::regnamespace
        UNION ALL
        SELECT format('CREATE TABLE traps.%I ()', typname)
        FROM pg_type WHERE typnamespace = 'pg_catalog'::regnamespace AND typname !~ '^_'
    LOOP
        BEGIN
            EXECUTE statement;
        EXCEPTION WHEN feature_not_supported OR invalid_function_definition OR undefined_function THEN
            NULL;  -- PL/pgSQL takes no argument of a pseudo-type
        END;
    END LOOP;
END
$$"""


@pytest.fixture(scope="module")
def expected(server):
    with server.connect() as admin:
        admin.execute("CREATE DATABASE workload TEMPLATE with_pgpref")
    with server.connect("workload") as db:
        db.execute(SETUP)
        return nearly(answers(db, STATEMENTS))


def check(db, expected, statements=STATEMENTS):
    for sql, statement, wanted in zip(STATEMENTS, statements, expected, strict=True):
        assert answers(db, [statement]) == [wanted], sql


def test_the_workload_calls_every_public_function(db):
    query = "SELECT proname FROM pg_proc WHERE pronamespace = 'pref'::regnamespace AND proname !~ '^_'"
    assert {name for (name,) in db.execute(query)} == {call.function for call in CALLS} | WRITERS


def test_an_ordinary_role(server, db, expected):
    db.execute("CREATE ROLE ordinary LOGIN; GRANT CREATE ON SCHEMA public TO ordinary")
    with server.connect(db.info.dbname, user="ordinary") as ordinary:
        ordinary.execute(SETUP)
        check(ordinary, expected)


def test_a_hostile_search_path(server, db, expected):
    db.execute(SETUP)
    # A view binds the names in the test's own statement while the path is still safe.
    for number, statement in enumerate(STATEMENTS):
        db.execute(f"CREATE VIEW call_{number} AS {statement}")
    db.execute(TRAPS)
    with server.connect(db.info.dbname, options="-c search_path=traps,pg_catalog,public") as victim:
        with pytest.raises(psycopg.Error, match="captured int4pl"):
            victim.execute("SELECT 1 + 1")
        victim.execute("SELECT pref.register('camps', '{id}', NULL, 'voters')")
        victim.execute("SELECT pref.create_view('public.again', $$Q(id) :- camps(id; 'a'; 'c')$$)")
        check(victim, expected, [*(f"TABLE call_{number}" for number in range(len(CALLS))), "TABLE again"])


@pytest.mark.parametrize(
    "settings",
    [
        "extra_float_digits=-15 DateStyle=German IntervalStyle=sql_standard TimeZone=Asia/Kathmandu",
        "bytea_output=escape standard_conforming_strings=off array_nulls=off transform_null_equals=on",
        "default_transaction_read_only=on default_transaction_isolation=serializable row_security=off",
        "parallel_setup_cost=0 parallel_tuple_cost=0 min_parallel_table_scan_size=0 {force_parallel}=on",
        "plan_cache_mode=force_generic_plan enable_hashagg=off enable_hashjoin=off work_mem=64kB",
    ],
    ids=["formats", "literals", "read only", "parallel", "plans"],
)
def test_settings(server, db, expected, settings):
    force_parallel = "debug_parallel_query" if db.info.server_version >= 160000 else "force_parallel_mode"
    options = " ".join(f"-c {setting}" for setting in settings.format(force_parallel=force_parallel).split())
    with server.connect("workload", options=options) as other:
        check(other, expected)


def test_a_linguistic_collation(db, expected):
    collation = db.execute("SELECT collname FROM pg_collation WHERE collname = 'en-x-icu'").fetchone()
    if not collation:
        pytest.skip("this server was built without ICU")
    db.execute(SETUP)
    columns = """
        SELECT table_name, column_name FROM information_schema.columns
        JOIN pg_tables ON tablename = table_name
        WHERE table_schema = 'public' AND data_type = 'text'"""
    for table, column in db.execute(columns).fetchall():
        db.execute(f'ALTER TABLE {table} ALTER {column} TYPE text COLLATE "en-x-icu"')
    check(db, expected)


def test_a_database_that_is_not_in_utf8(server, new_db, expected):
    name = new_db("TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'").info.dbname
    with server.connect(name, client_encoding="UTF8") as db:
        db.execute(f"CREATE EXTENSION pgpref CASCADE; {SETUP}")
        # Latin-1 has no bars.
        for statement, wanted in zip(STATEMENTS, expected, strict=True):
            if "sparkline" not in statement:
                assert answers(db, [statement]) == [wanted], statement


def test_a_hot_standby(server, db, expected, tmp_path):
    run(
        server, db, "pg_basebackup", "--checkpoint=fast", "--no-sync", "--write-recovery-conf", "-D", tmp_path
    )
    with (
        Server(server.installation, copy_data_from=tmp_path) as standby,
        standby.connect("workload") as reader,
    ):
        assert value(reader, "SELECT pg_is_in_recovery()")
        check(reader, expected)

        db.execute(SETUP)
        with standby.connect(db.info.dbname) as follower:
            db.execute("UPDATE camps SET model = pref.mallows('{a,c}', 0.25)")
            written, deadline = value(db, "SELECT pg_current_wal_lsn()"), time.monotonic() + 30
            while not value(follower, "SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn", [written]):
                assert time.monotonic() < deadline
            assert value(follower, "SELECT probability FROM a_over_c WHERE id = 4") == pytest.approx(0.8)
