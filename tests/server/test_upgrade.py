"""A database of each release goes through ALTER EXTENSION UPDATE, a dump and pg_upgrade."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from psycopg import errors

from pgpref.client.install import install
from pgpref.client.postgres import find_installation
from pgpref.client.private import Server, private_installation
from tests import stored_kinds
from tests.support import ROOT, psql, run, value
from tests.workload import answers, nearly

RELEASES = ["0.1.0", "0.2.0"]
# The versions that a database has had before this one.
HISTORIES = ["0.1.0", "0.2.0", "0.1.0 0.2.0"]
INSTALL_RELEASE = """
import json, sys
from pgpref.client.install import install
from pgpref.client.postgres import Installation
from tests.workload import CALLS
install(Installation.read(sys.argv[1]), cached=True)
print(json.dumps([call.sql for call in CALLS]))
"""
# Their wording, their random draws, their last bits or, as the changelog says, their answers may change.
CHANGED = (
    r"explain|rewrite|describe|approximate_prf|spline|fit_|sample\(|1::bigint|stv|(tally|win_chances).*3,1}"
    r"|FROM pref\.(or|not|strengths)\(|^SELECT pref\.all_of"
)
# The changelog says what replaces these.
REMOVED = r"bootstrap_bradley_terry"

USERS_OBJECTS = """
    CREATE TABLE kept (
        id int PRIMARY KEY, bloc int, model pref.model, score pref.score UNIQUE, scores pref.score[],
        place pref.location, ballot pref.ballot,
        chance float8 GENERATED ALWAYS AS (pref.prob(model, $$'a' > 'b'$$)) STORED,
        CHECK (pref.mean(score) < 100)
    );
    CREATE INDEX kept_by_chance ON kept (pref.prob(model, 'x > y', '{"x": ["b"], "y": ["a"]}'));
    CREATE INDEX ON kept (model);
    CREATE INDEX ON kept USING hash (place);
    SELECT pref.register('kept', ARRAY['id'], voters => 'bloc');
    CREATE VIEW distinct_scores AS SELECT DISTINCT score, place FROM kept;
    CREATE VIEW same_scores AS SELECT a.id FROM kept AS a JOIN kept AS b ON a.score = b.score;
    CREATE MATERIALIZED VIEW ranks AS SELECT id, p.* FROM kept, pref.positions(model) AS p;
    CREATE FUNCTION pairs_in(m pref.model) RETURNS bigint RETURN (SELECT count(*) FROM pref.pairwise(m));
    CREATE FUNCTION add(n int) RETURNS void LANGUAGE sql AS $$
        INSERT INTO kept SELECT n, 10, pref.mallows('{a,b}', 0.25), pref.normal(n, 1), ARRAY[pref.certain(n)],
            pref.point('{1,2}'), pref.ballot('{a}', 'last')
    $$;
    SELECT add(1);
    CREATE TABLE signed (n int, score pref.score, PRIMARY KEY (score, n)) PARTITION BY LIST (n);
    CREATE TABLE signed_all PARTITION OF signed DEFAULT;
    CREATE TABLE cited (LIKE signed, FOREIGN KEY (score, n) REFERENCES signed);
    CREATE INDEX cited_by_hash ON cited USING hash (score);
    CREATE INDEX cited_by_place ON cited (pref.point(ARRAY[n::float8]));
    INSERT INTO signed SELECT n, pref.normal(n, 1) FROM generate_series(-20, 20) AS n;
    INSERT INTO cited TABLE signed;
    CREATE VIEW sorted AS SELECT n FROM signed WHERE score > pref.certain(0) ORDER BY score;
    CREATE TYPE entry AS (score pref.score, n int);
    CREATE DOMAIN entries AS entry[];
    CREATE TABLE nested AS
        SELECT n, score, ARRAY[score] AS list,
            (score, 1)::entry AS entry, ARRAY[(score, 1)::entry]::entries AS entries,
            ARRAY[score] AS bag, ARRAY[score] AS hashed
        FROM generate_series(-200, 200) AS n, pref.normal(n, 1) AS score;
    ALTER TABLE nested ADD UNIQUE (list), ADD UNIQUE (entry), ADD UNIQUE (entries);
    CREATE INDEX ON nested USING gin (bag);
    CREATE INDEX ON nested USING hash (hashed);
    CREATE INDEX ON nested ((ARRAY[score, score]));
    CREATE INDEX ON nested ((score = greatest(score, pref.normal(0, 1))), n);
"""
NESTED_LOOKUPS = [
    *(f"a.{column} = b.{column}" for column in ("list", "entry", "entries", "hashed")),
    "a.bag @> b.bag",
    "ARRAY[a.score, a.score] = ARRAY[b.score, b.score]",
    "(a.score = greatest(a.score, pref.normal(0, 1))) = (b.n >= 0) AND a.n = b.n",
]


@pytest.fixture(scope="module")
def released():
    """A server that has every version, and the calls of each release's own workload."""
    if not (ROOT / ".git").exists():
        pytest.skip("the releases are built from git's history")
    with private_installation(find_installation(os.environ.get("PG_CONFIG"))) as installation:
        calls = {}
        for version in RELEASES:
            folder = f"build/release-{version}"
            subprocess.run(["make", "--silent", "-C", ROOT, folder], check=True)
            command = [sys.executable, "-c", INSTALL_RELEASE, installation.bindir / "pg_config"]
            paths = {"PYTHONPATH": f"{ROOT / folder}/plpython"}
            listed = json.loads(subprocess.check_output(command, cwd=ROOT / folder, env=os.environ | paths))
            calls[version] = [call for call in listed if not re.search(REMOVED, call)]
        install(installation, cached=True)
        with Server(installation) as server:
            yield server, calls


@contextmanager
def without_old_packages(server):
    homes = [server.installation.pkglibdir / f"pgpref-{version}" for version in RELEASES]
    hidden = {home: home.rename(f"{home}.hidden") for home in homes}
    try:
        yield
    finally:
        for home, elsewhere in hidden.items():
            elsewhere.rename(home)


def update(server, name, later_releases=()):
    for version in later_releases:
        with server.connect(name) as db:
            db.execute(f"ALTER EXTENSION pgpref UPDATE TO '{version}'")
    with without_old_packages(server), server.connect(name) as db:
        db.execute("ALTER EXTENSION pgpref UPDATE")


def named(purpose, history):
    return re.sub(r"\W", "_", f"{purpose} {history}")


def new_database(server, name, version=""):
    with server.connect() as admin:
        admin.execute(f"CREATE DATABASE {name}")
    db = server.connect(name)
    if version is not None:
        db.execute(f"CREATE EXTENSION pgpref {version} CASCADE")
    return db


@cache
def upgraded(server, history, calls):
    """Makes a database that holds a view of each call, and returns what those views answered."""
    first, *later = history.split()
    with new_database(server, named("upgraded", history), f"VERSION '{first}'") as db:
        fixture = (ROOT / f"tests/fixtures/stored-{first}.sql").read_text("utf-8")
        if db.info.server_version < 150000:
            fixture = fixture.replace(" WITH (security_invoker='true')", "")
        psql(server, db, input=fixture)
        db.execute(USERS_OBJECTS)
        for number, call in enumerate(calls):
            db.execute(f"CREATE VIEW call_{number} AS {call}")
        views = {f"TABLE call_{number}": call for number, call in enumerate(calls)}
        before = dict(zip(views.items(), answers(db, views), strict=True))
    update(server, named("upgraded", history), later)
    return before


def upgraded_from(released, history):
    server, calls = released
    return server, upgraded(server, history, tuple(calls[history.split()[0]]))


def assert_all_is_kept(db, before):
    stored_kinds.assert_meanings_are_kept(db)
    for (view, call), rows in before.items():
        [now], [typed_anew] = answers(db, [view]), answers(db, [call])
        assert len(now) == len(typed_anew), call
        assert re.search(CHANGED, call) or now == nearly(rows), call
    with db.transaction(force_rollback=True):
        db.execute("SELECT add(2); REFRESH MATERIALIZED VIEW ranks; SET LOCAL enable_seqscan = off")
        assert value(db, "SELECT sum(chance) FROM kept") == pytest.approx(1.6)
        indexed = """SELECT id FROM kept WHERE pref.prob(model, 'x > y', '{"x": ["b"], "y": ["a"]}') < 0.3"""
        assert "kept_by_chance" in str(db.execute(f"EXPLAIN {indexed}").fetchall())
        assert len(db.execute(indexed).fetchall()) == 2
        for index, lookup in [
            ("signed_all_pkey", "signed WHERE score = pref.normal(wanted, 1)"),
            ("cited_by_hash", "cited WHERE score = pref.normal(wanted, 1)"),
            ("cited_by_place", "cited WHERE pref.point(ARRAY[n::float8]) = pref.point(ARRAY[wanted])"),
        ]:
            found = f"SELECT array_agg((SELECT n FROM {lookup})) FROM generate_series(-20, 20) AS wanted"
            assert re.search(f"{index}.*Index Cond", str(db.execute(f"EXPLAIN {found}").fetchall()))
            assert value(db, found) == list(range(-20, 21))
        for lookup in NESTED_LOOKUPS:
            found = f"SELECT count((SELECT n FROM nested AS a WHERE {lookup})) FROM nested AS b"
            assert "Index Cond" in str(db.execute(f"EXPLAIN {found}").fetchall()), lookup
            assert value(db, found) == 401, lookup
        db.execute("INSERT INTO cited TABLE signed; TABLE sorted")
        counts = ["count(*) FROM ranks", "count(*) FROM distinct_scores", "count(*) FROM same_scores"]
        assert [value(db, f"SELECT {count}") for count in counts] == [8, 2, 2]
        assert value(db, "SELECT sum(pairs_in(model)) FROM kept") == 4
        weighed = "SELECT expected_sessions FROM pref.query($$Q() :- kept(_; 'a'; 'b')$$)"
        assert value(db, weighed) == pytest.approx(16)


def members(server, db):
    """The extension's own objects, which only this kind of dump spells out."""
    dump = run(server, db, "pg_dump", "--binary-upgrade", "--schema-only")
    noise = r"(?m)^(--.*|\\.*|SELECT pg_catalog\.binary_upgrade_set_.*|(UPDATE|SET|WHERE oid) .*)\n"
    dump = re.sub(r"(?<=false, '\d\.\d\.\d', )'\{[\d,]*\}'", "tables", re.sub(noise, "", dump))
    return {statement.strip() for statement in re.split(r"(?m)^(?=CREATE|ALTER|COMMENT|GRANT|REVOKE)", dump)}


@pytest.mark.parametrize("history", HISTORIES)
def test_an_upgraded_extension_equals_a_fresh_one(released, history):
    (server, _), (first, *later) = released, history.split()
    with (
        new_database(server, named("old", history), f"VERSION '{first}'") as old,
        new_database(server, named("fresh", history)) as fresh,
    ):
        # With no index of scores, a connection that has loaded the release can run the script.
        old.execute("SELECT pref.gamma(1, 1)")
        for version in later:
            old.execute(f"ALTER EXTENSION pgpref UPDATE TO '{version}'")
        old.execute("ALTER EXTENSION pgpref UPDATE")
        ours, theirs = members(server, old), members(server, fresh)
    assert len(theirs) > 500
    assert (sorted(ours - theirs), sorted(theirs - ours)) == ([], [])


@pytest.mark.parametrize("history", HISTORIES)
def test_an_upgrade_keeps_what_users_made(released, history):
    server, before = upgraded_from(released, history)
    with server.connect(named("upgraded", history)) as db:
        assert_all_is_kept(db, before)


@pytest.mark.parametrize("history", RELEASES)
def test_an_upgraded_database_can_be_dumped_and_restored(released, history):
    server, before = upgraded_from(released, history)
    with (
        server.connect(named("upgraded", history)) as db,
        new_database(server, named("restored", history), None) as copy,
    ):
        psql(server, copy, input=run(server, db, "pg_dump"))
        assert_all_is_kept(copy, before)


@pytest.mark.parametrize("history", HISTORIES)
def test_an_index_on_ranges_of_nested_scores(released, history):
    (server, _), (first, *later) = released, history.split()
    with new_database(server, named("ranges", history), f"VERSION '{first}'") as db:
        db.execute("""
            CREATE TYPE span AS RANGE (SUBTYPE = pref.score);
            CREATE TYPE spans AS RANGE (SUBTYPE = pref.score[]);
            CREATE TABLE t AS SELECT span(s, s, '[]'), spans(ARRAY[s], ARRAY[s], '[]')
                FROM generate_series(-200, 200) AS n, pref.normal(n, 1) AS s;
            ALTER TABLE t ADD UNIQUE (span), ADD UNIQUE (spans)
        """)
    update(server, named("ranges", history), later)
    with server.connect(named("ranges", history), options="-c enable_seqscan=off") as db:
        for column in ("span", "spans"):
            found = f"SELECT count((SELECT 1 FROM t AS a WHERE a.{column} = b.{column})) FROM t AS b"
            assert value(db, found) == 401


def test_what_calls_an_outdated_function_keeps_working(released):
    server, _ = released
    with new_database(server, "outdated", "VERSION '0.2.0'") as db:
        db.execute("""
            CREATE TABLE t AS SELECT 2 AS n, pref.mallows('{a,b}', 0) AS model;
            CREATE PROCEDURE enrol() BEGIN ATOMIC SELECT pref.register('t', voters => 'n'); END
        """)
    update(server, "outdated")
    with server.connect("outdated") as db, new_database(server, "outdated_restored", None) as copy:
        psql(server, copy, input=run(server, db, "pg_dump"))
        for each in (db, copy):
            each.execute("CALL enrol()")
            assert value(each, "SELECT voters FROM pref.preference_tables") == "n"


def test_a_connection_that_has_loaded_the_release_cannot_rebuild_indexes(released):
    with new_database(released[0], "loaded", "VERSION '0.1.0'") as db:
        db.execute("CREATE TABLE t AS SELECT pref.gamma(n, 1) FROM generate_series(1, 2) AS n")
        db.execute("CREATE INDEX ON t (gamma)")
        with pytest.raises(errors.ObjectNotInPrerequisiteState, match="reconnect"):
            db.execute("ALTER EXTENSION pgpref UPDATE")


def test_pg_upgrade(released):
    """To PGPREF_UPGRADE_PG_CONFIG's PostgreSQL, or else to the same one. It ends the server."""
    server, _ = released
    befores = {history: upgraded_from(released, history)[1] for history in RELEASES}
    with server.connect() as admin:
        others = "SELECT datname FROM pg_database WHERE datname !~ '^(upgraded|template|postgres)'"
        for (name,) in admin.execute(others).fetchall():
            admin.execute(f"DROP DATABASE {name}")
    new_database(server, "never_upgraded").close()
    target = find_installation(os.environ.get("PGPREF_UPGRADE_PG_CONFIG") or os.environ.get("PG_CONFIG"))
    with private_installation(target) as installation, Server(installation) as newer:
        server.terminate()
        newer.terminate()
        data = [each.get_data_directory() for each in (server, newer)]
        checksums = "--enable" if server.installation.version >= 18 else "--disable"
        subprocess.run(
            [installation.bindir / "pg_checksums", checksums, "--no-sync", data[1]], capture_output=True
        )
        options = ["-U", "postgres", "-s", newer.host, "-d", data[0], "-D", data[1]]
        options += ["-b", server.installation.bindir, "-B", installation.bindir]
        done = subprocess.run([newer.launcher("pg_upgrade"), *options], capture_output=True, text=True)
        logs = [path.read_text().partition("error:")[2] for path in Path(data[1]).rglob("*_dump_*.log")]
        assert done.returncode == 0, "\n".join([done.stdout, done.stderr, *logs])
        newer.start()
        for history, before in befores.items():
            with newer.connect(named("upgraded", history)) as db:
                assert_all_is_kept(db, before)
