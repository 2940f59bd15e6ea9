"""A preference table that is partitioned over two more servers."""

from random import Random

import psycopg
import pytest
from psycopg.types.json import Jsonb

from pgpref.client.private import Server
from tests.oracles import worlds
from tests.query.random_queries import query_text, random_database, random_params, random_query
from tests.support import value

CHAIN = "Q() :- polls(_, _; l; r), things(l, 'k'), things(r, 'm')"


@pytest.fixture(scope="module")
def shard_servers(server):
    with Server(server.installation) as first, Server(server.installation) as second:
        for shard in (first, second):
            with shard.connect() as admin:
                admin.execute("CREATE EXTENSION pgpref CASCADE")
        yield first, second


def link(db, servers):
    db.execute("CREATE EXTENSION postgres_fdw")
    for number, shard in enumerate(servers):
        db.execute(f"""
            CREATE SERVER shard{number} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                host '{shard.host}', port '{shard.port}', dbname 'postgres',
                extensions 'pgpref', async_capable 'true', batch_size '1000'
            );
            CREATE USER MAPPING FOR PUBLIC SERVER shard{number}
                OPTIONS (user 'postgres', password_required 'false');
        """)


def spread(db, servers, columns, key):
    """Moves polls to the shards, and leaves a copy named local_polls."""
    db.execute("ALTER TABLE polls RENAME TO local_polls")
    db.execute(f"CREATE TABLE polls ({columns}) PARTITION BY HASH ({key})")
    for number, shard in enumerate(servers):
        with shard.connect() as admin:
            admin.execute(f"DROP TABLE IF EXISTS polls; CREATE TABLE polls ({columns})")
        db.execute(f"""
            CREATE FOREIGN TABLE polls_{number} PARTITION OF polls
            FOR VALUES WITH (MODULUS 2, REMAINDER {number})
            SERVER shard{number} OPTIONS (schema_name 'public', table_name 'polls')
        """)
    db.execute("INSERT INTO polls SELECT * FROM local_polls")


@pytest.fixture
def sharded(db, shard_servers):
    link(db, shard_servers)
    db.execute("""
        CREATE TABLE things (item, kind) AS VALUES ('a', 'k'), ('b', 'm'), ('c', 'k'), ('d', 'm');
        CREATE TABLE people AS SELECT id, (ARRAY['k', 'm'])[id % 2 + 1] AS kind, id || '!' AS name
        FROM generate_series(1, 1500) AS id;
        CREATE TABLE polls AS SELECT id, id % 3 || 'th' AS day, pref.mallows('{d,b,c,a}', id / 1e5) AS model
        FROM people;
    """)
    spread(db, shard_servers, "id int, day text, model pref.model", "id")
    return db


def answers(db, query, params=()):
    rows = db.execute("SELECT answer::text, * FROM pref.query(%s, %s)", [query, Jsonb(params)])
    return {answer: numbers for answer, _, *numbers in rows}


def plan(db, query):
    sql = value(db, "SELECT pref.rewrite(%s)", [query])
    return [line for (line,) in db.execute(f"EXPLAIN (VERBOSE, ANALYZE) {sql}")]


@pytest.mark.parametrize(
    "query",
    [
        CHAIN,
        "Q(d) :- polls(_, d; 'a'; 'b'), d <> '0th'",
        "Q(v) :- polls(v, _; 'a'; 'b'), v < 4",
        "Q(p) :- polls(v, _; l; 'd'), things(l, p), v < 100",
        "Q(l) :- polls(_, '1th'; l; 'd'), things(l, _)",
        "Q(d) :- polls(v, d; l; 'd'), people(v, p, _), things(l, p)",
        "Q() :- polls(_, _; l; r), things(l, p), things(r, p), l < r",
        "Q() :- polls(_, _; 'a'; 'b'). Q() :- polls(_, _), first('c') = 1.",
    ],
)
def test_inference_runs_on_all_shards_at_once(sharded, query):
    expected = answers(sharded, query.replace("polls", "local_polls"))
    assert expected
    assert answers(sharded, query) == {
        answer: pytest.approx(row, rel=1e-11) for answer, row in expected.items()
    }
    lines = plan(sharded, query)
    assert sum("Remote SQL" in line and "pref._infer_on_shard" in line for line in lines) == 2
    scans = [line for line in lines if "Foreign Scan" in line and "never executed" not in line]
    assert len(scans) == 2
    assert all(float(line.split("rows=")[2].split()[0]) <= 3 for line in scans), scans
    # PostgreSQL 14 runs the branches of a UNION ALL one after another.
    assert all("Async" in line for line in scans) or sharded.info.server_version < 150000, scans


def test_parameters_are_sent_to_the_shards(sharded):
    sql = value(
        sharded, "SELECT pref.rewrite($$Q() :- polls(v, $1; $2; 'd'), v < $3$$, '[\"1th\", \"a\", 50]')"
    )
    assert (
        sum(
            "_infer_on_shard" in line and "Remote SQL" in line
            for (line,) in sharded.execute(f"EXPLAIN VERBOSE {sql}")
        )
        == 2
    )


def test_many_groups_fetch_the_sessions_instead(sharded):
    query = "Q(name) :- polls(v, _; 'a'; 'b'), people(v, _, name)"
    assert len(answers(sharded, query)) == 1500
    assert sum("Foreign Scan" in line and "never executed" in line for line in plan(sharded, query)) == 2


def test_random_queries_against_all_worlds(db, shard_servers):
    link(db, shard_servers)
    on_shards = 0
    for seed in range(5):
        random = Random(seed)
        db.execute(f"CREATE SCHEMA s{seed}; SET search_path = s{seed}")
        tables, sessions, _ = random_database(random, db)
        spread(db, shard_servers, "c0 text, c1 int, model pref.model, n int", "c0")
        db.execute("SELECT pref.register('polls', voters => 'n')")
        for _ in range(20):
            rules, params = random_query(random), random_params(random)
            text, expected = query_text(rules, params), worlds.answers(rules, tables, sessions, set())
            rows = db.execute("SELECT * FROM pref.query(%s, %s) WHERE probability > 0", [text, Jsonb(params)])
            found = {tuple(answer[v.name] for v in rules[0].head): [p, count] for answer, p, count, _ in rows}
            assert found == {answer: pytest.approx(numbers) for answer, numbers in expected.items()}, text
            on_shards += "_infer_on_shard" in value(db, "SELECT pref.rewrite(%s, %s)", [text, Jsonb(params)])
    assert on_shards > 30


def test_a_shard_that_is_down_is_an_error(sharded, shard_servers):
    answers(sharded, CHAIN)
    shard_servers[1].terminate()
    try:
        with pytest.raises(psycopg.OperationalError):
            answers(sharded, CHAIN)
    finally:
        shard_servers[1].start()


def test_a_view_refuses_to_miss_a_shard(sharded):
    sharded.execute("SELECT pref.create_view('chain', %s)", [CHAIN])
    before = value(sharded, "SELECT expected_sessions FROM pref.query(%s)", [CHAIN])
    sharded.execute("ALTER TABLE polls DETACH PARTITION polls_1")
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState):
        sharded.execute("TABLE chain")
    assert value(sharded, "SELECT expected_sessions FROM pref.query(%s)", [CHAIN]) < 0.7 * before


def test_row_security_of_the_parent_holds(sharded):
    query = "Q(v) :- polls(v, _; 'a'; 'b')"
    sharded.execute("GRANT SELECT ON polls TO pg_monitor; SET ROLE pg_monitor")
    assert len(answers(sharded, query)) == 1500
    sharded.execute("RESET ROLE; GRANT SELECT ON polls_0, polls_1 TO pg_monitor; SET ROLE pg_monitor")
    assert len(answers(sharded, query)) == 1500
    sharded.execute("""
        RESET ROLE; ALTER TABLE polls ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON polls USING (id <= 7);
        SET ROLE pg_monitor
    """)
    assert len(answers(sharded, query)) == 7


def test_weights_are_applied_on_the_shards(db, shard_servers):
    link(db, shard_servers)
    db.execute("""CREATE TABLE polls AS
        SELECT id, nullif(id % 4, 3) / 2.0 AS weight, pref.mallows('{a,b}', 0.25)
        FROM generate_series(1, 8) AS id""")
    spread(db, shard_servers, "id int, weight numeric, model pref.model", "id")
    query = "Q() :- polls(_, _; 'b'; 'a')"
    assert sum("Remote SQL" in line and "_infer_on_shard" in line for line in plan(db, query)) == 2
    assert answers(db, query)["{}"] == pytest.approx([1 - 0.8**8, 0.2 * 3, 0])
