"""Weights follow their rows through views, partitions and copies."""

import re

import psycopg
import pytest

from tests.support import value

MODEL = "pref.mallows('{a,b}', 0)"
REFUSED = None


@pytest.fixture
def blocs(db):
    """Each table has one row, of ten voters, who all put a first."""
    db.execute(f"""
        CREATE TABLE blocs AS SELECT 1 AS id, 10 AS size, {MODEL} AS model;
        CREATE TABLE loaded AS SELECT 1 AS id, 10 AS voters, {MODEL} AS model;
        CREATE TABLE overruled AS SELECT 1 AS id, 10 AS size, 99 AS voters, {MODEL} AS model;
        CREATE TABLE ballots AS SELECT 1 AS id, 10 AS voters, pref.ballot('{{a,b}}', 'last') AS ballot;
        CREATE TABLE plain AS SELECT 1 AS id, 99 AS size, {MODEL} AS model;
        CREATE TABLE districts AS SELECT 1 AS id, 99 AS size, 99 AS voters, 0 AS phi;
        SELECT pref.register('blocs', voters => 'size'), pref.register('overruled', voters => 'size');
        SELECT pref.register('plain', voters => '');
        CREATE TABLE survey AS SELECT 1 AS id, 4 AS voters, 2.5 AS weight, {MODEL} AS model;
        CREATE VIEW renamed (":odd {{name", m) AS SELECT size, model FROM blocs;
        CREATE VIEW as_text AS SELECT size, model::text FROM blocs;
        CREATE VIEW counted AS SELECT ballot, voters AS n FROM ballots;
        CREATE FUNCTION all_blocs() RETURNS SETOF blocs LANGUAGE sql AS 'TABLE public.blocs';
        CREATE FUNCTION hidden(OUT n int, OUT m pref.model) RETURNS SETOF record
            LANGUAGE sql AS 'TABLE public.renamed';
    """)
    return db


def voters_of(db, table):
    """The total weight, or REFUSED. A query and expected_scores must agree on it."""
    found = _read(db, "SELECT max(score) FROM pref.expected_scores(%s::regclass, 'plurality')", table)
    query = f"Q() :- {table}(), first('a') = 1"
    assert _read(db, "SELECT expected_sessions FROM pref.query(%s)", query) == pytest.approx(found)
    return found


def _read(db, statement, argument):
    try:
        with db.transaction():
            return value(db, statement, [argument])
    except psycopg.errors.InvalidParameterValue as error:
        assert re.search("(voters|weight) =>", error.diag.message_hint), error
        return REFUSED


COPIES = {
    "TABLE blocs": REFUSED,
    "TABLE overruled": REFUSED,
    "SELECT size, model::pref.model FROM as_text": REFUSED,
    "TABLE loaded": 10,
    "TABLE survey": 10,
    "SELECT size, size AS voters, model FROM blocs": REFUSED,
    "SELECT size AS voters, model FROM blocs": 10,
    "SELECT size AS games, model FROM blocs": 10,
    "SELECT size AS voters, size AS games, model FROM blocs": REFUSED,
    "SELECT size::text AS voters, model FROM blocs": REFUSED,
    "SELECT size::text AS weight, model FROM blocs": REFUSED,
    'SELECT 7 AS age, 7 AS weights, 7 AS n_voters, 7 AS "Weight", model FROM blocs': 1,
}
VIEWS = {
    "TABLE blocs": 10,
    "TABLE loaded": 10,
    "TABLE overruled": 10,
    "TABLE renamed": 10,
    "TABLE plain": 1,
    "SELECT b.* FROM blocs b JOIN ballots USING (id)": 10,
    "SELECT d.size, model FROM blocs JOIN districts d USING (id)": REFUSED,
    "SELECT * FROM blocs WHERE ctid = '(0,1)'": 10,
    "SELECT size, CASE WHEN size > 5 THEN model END AS model FROM blocs": 10,
    "SELECT CASE WHEN size > 5 THEN model END AS model FROM blocs": REFUSED,
    "TABLE blocs UNION ALL TABLE plain": REFUSED,
    "SELECT size AS voters, model FROM blocs UNION ALL SELECT 1, model FROM plain": 11,
    "SELECT size, model::pref.model FROM as_text": 10,
    "SELECT model::pref.model FROM as_text": REFUSED,
    "SELECT (hidden()).*": REFUSED,
    "SELECT n, pref.given(m, pref.ballot('{a}', 'last')) FROM hidden()": REFUSED,
    "SELECT * FROM ROWS FROM (hidden(), generate_series(1, 1))": REFUSED,
    "SELECT b.*, d.voters FROM blocs b, districts d": REFUSED,
    "SELECT size, pref.given(model, pref.ballot('{a}', 'last')) FROM blocs": 10,
    "SELECT voters, pref.given(model, ballot) FROM blocs, ballots": 10,
    "SELECT id, model FROM blocs": REFUSED,
    "SELECT id, model FROM loaded": REFUSED,
    "SELECT m FROM renamed": REFUSED,
    "SELECT size * 2 AS voters, model FROM blocs": 20,
    "SELECT sum(size) AS voters, model FROM blocs GROUP BY model": 10,
    "TABLE blocs UNION ALL TABLE blocs": 20,
    "SELECT * FROM all_blocs()": 10,
    "SELECT * FROM hidden()": REFUSED,
    "SELECT n AS voters, m FROM hidden()": 10,
    "TABLE survey": 10,
    "SELECT voters AS n, weight AS w, model FROM survey": 10,
    "SELECT voters, model FROM survey": REFUSED,
    "SELECT weight, model FROM survey": REFUSED,
    "SELECT voters, 2 * weight AS weight, model FROM survey": 20,
    "SELECT voters * weight AS voters, model FROM survey": 10,
    "SELECT voters * weight AS voters, weight, model FROM survey": 10,
    "SELECT size, 3 AS weight, model FROM blocs": 30,
    "SELECT model, size AS n FROM blocs": 10,
    "SELECT b.* FROM blocs b JOIN districts USING (id)": 10,
    "SELECT v.* FROM blocs, LATERAL (VALUES (size, model)) AS v": REFUSED,
    "SELECT CASE WHEN size >= avg(size) OVER () THEN model END AS model FROM blocs": REFUSED,
    "SELECT n, pref.given(model, ballot) FROM plain, counted": 10,
    "SELECT pref.mallows('{a,b}', n * 0) FROM hidden()": 1,
    "SELECT pref.mixture(array_agg(model), array_agg(size)) FROM blocs": 1,
    "SELECT size, pref.given(model, ballot) FROM blocs, ballots": REFUSED,
    "SELECT model, voters AS n FROM loaded": 10,
    "SELECT m, n::float8 FROM (SELECT * FROM renamed) AS s (n)": 10,
    "SELECT d.size, b.size AS n, model FROM districts d LEFT JOIN blocs b USING (id)": 10,
    "SELECT * FROM (blocs JOIN (SELECT id FROM districts) d USING (id)) AS j (i, n, m)": 10,
    "SELECT a.size, b.model FROM blocs a, blocs b": REFUSED,
    "SELECT b.size, p.model FROM blocs b, plain p": 1,
    "SELECT voters, model FROM overruled": REFUSED,
    "SELECT size * 2 AS size, model FROM blocs": REFUSED,
    "SELECT size, model FROM blocs GROUP BY size, model": 10,
    "WITH w AS MATERIALIZED (TABLE blocs) SELECT (SELECT 1), x.* FROM (SELECT size AS n, model FROM w) x": 10,
    "WITH w AS (TABLE blocs) SELECT a.size, b.model FROM w a, w b": REFUSED,
    "WITH RECURSIVE w AS (TABLE blocs UNION SELECT 2, size, model FROM w) TABLE w": 20,
    "SELECT l.* FROM blocs, LATERAL (SELECT size AS n, model AS m) l": 10,
    "SELECT (SELECT model FROM blocs)": REFUSED,
    "SELECT (b).model FROM (SELECT blocs AS b FROM blocs) s": REFUSED,
    "TABLE blocs UNION ALL TABLE loaded": 20,
    "TABLE blocs UNION ALL SELECT size, id, model FROM blocs": REFUSED,
    "SELECT voters AS n, pref.given(model, ballot) FROM plain, ballots": 10,
    "SELECT pref.given(model, ballot) FROM plain, ballots": REFUSED,
    "SELECT pref.fit_mallows(ballot, voters) FROM ballots": pytest.approx(1, abs=0.1),
    "SELECT pref.mallows('{a,b}', phi) FROM districts": 1,
}


@pytest.mark.parametrize(
    ("kind", "cases"), [("VIEW", VIEWS), ("MATERIALIZED VIEW", VIEWS), ("TABLE", COPIES)]
)
def test_weights_follow_a_query(blocs, kind, cases):
    found = {}
    for number, query in enumerate(cases):
        blocs.execute(f"CREATE {kind} made_{number} AS {query}")
        found[query] = voters_of(blocs, f"made_{number}")
    assert found == cases


@pytest.mark.parametrize("kind", ["VIEW", "TABLE"])
def test_the_ways_out_of_a_refusal(blocs, kind):
    blocs.execute(f"CREATE {kind} lost AS SELECT id, size + 1 AS size, model FROM blocs")
    blocs.execute("SELECT pref.register('lost', '{id}')")
    assert voters_of(blocs, "lost") is REFUSED
    for voters, total in [("size", 11), ("", 1)]:
        blocs.execute("SELECT pref.register('lost', voters => %s)", [voters])
        assert voters_of(blocs, "lost") == total


@pytest.mark.parametrize(
    ("arguments", "total"),
    [
        ("voters => ''", 1),
        ("weight => ''", 4),
        ("voters => '', weight => 'weight'", 2.5),
        ("voters => 'weight'", 2.5),
        ("weight => 'voters'", 4),
        ("weight => 'id'", 4),
        ("voters => 'id'", 2.5),
    ],
)
def test_a_registration_overrides_the_names(blocs, arguments, total):
    blocs.execute(f"SELECT pref.register('survey', {arguments}); CREATE VIEW seen AS TABLE survey")
    assert [voters_of(blocs, table) for table in ("survey", "seen")] == [total] * 2
    blocs.execute("SELECT pref.register('survey')")
    assert [voters_of(blocs, table) for table in ("survey", "seen")] == [10, 10]


def test_rows_that_are_inserted_elsewhere(blocs):
    blocs.execute(f"""
        CREATE TABLE sampled AS SELECT 2.5 AS pw, {MODEL} AS model;
        SELECT pref.register('sampled', weight => 'pw');
        CREATE TABLE bare (LIKE blocs); CREATE TABLE alike (LIKE blocs INCLUDING CONSTRAINTS);
        INSERT INTO bare TABLE blocs; INSERT INTO alike TABLE blocs; SELECT * INTO resampled FROM sampled;
    """)
    totals = {"bare": REFUSED, "alike": 10, "sampled": 2.5, "resampled": REFUSED}
    assert {table: voters_of(blocs, table) for table in totals} == totals


def test_a_table_that_its_owner_cannot_read_casts_no_suspicion(blocs):
    blocs.execute(f"""
        BEGIN; CREATE ROLE tenant; SET LOCAL ROLE tenant;
        CREATE TEMP TABLE own AS SELECT 5 AS size, {MODEL} AS model
    """)
    assert voters_of(blocs, "own") == 1
    blocs.execute("ROLLBACK")


def test_an_audit_trigger_sees_plain_statements(blocs):
    blocs.execute("""
        CREATE TABLE ddl_log (tag text);
        CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO ddl_log VALUES (tg_tag); END';
        CREATE EVENT TRIGGER audit ON ddl_command_end EXECUTE FUNCTION audit();
        CREATE TABLE copied AS TABLE blocs;
        SELECT pref.register('copied', '{id}', voters => 'size'), pref.register('renamed', model => 'm');
        SELECT pref.register('copied', '{id}', voters => 'size'), pref.register('renamed', model => 'm');
    """)
    assert value(blocs, "SELECT array_agg(tag) FROM ddl_log") == ["CREATE TABLE AS", "ALTER TABLE", "COMMENT"]


def test_a_role_that_may_not_use_the_extension_can_make_tables(db):
    db.execute("""
        BEGIN; CREATE ROLE outsider; REVOKE ALL ON SCHEMA pref FROM PUBLIC; SET LOCAL ROLE outsider;
        CREATE TEMP TABLE a (n int); CREATE TEMP TABLE b AS TABLE a; COMMENT ON COLUMN b.n IS 'Mine'
    """)
    assert value(db, "SELECT col_description('b'::regclass, 1)") == "Mine"
    db.execute("ROLLBACK")


def test_partitions_and_children(blocs):
    blocs.execute("""
        CREATE TABLE parts (LIKE plain) PARTITION BY LIST (id);
        CREATE TABLE early PARTITION OF parts FOR VALUES IN (1) PARTITION BY LIST (id);
        CREATE TABLE deep PARTITION OF early DEFAULT;
        SELECT pref.register('parts', voters => 'size');
        CREATE TABLE late PARTITION OF parts FOR VALUES IN (2);
        CREATE TABLE attached (model pref.model, size int, id int);
        SELECT pref.register('attached', voters => 'size');
        ALTER TABLE parts ATTACH PARTITION attached FOR VALUES IN (3);
        INSERT INTO parts SELECT n, 10, model FROM plain, generate_series(1, 3) AS n;
        CREATE TABLE child () INHERITS (blocs); INSERT INTO child TABLE blocs;
    """)
    totals = {"parts": 30, "early": 10, "deep": 10, "late": 10, "attached": 10, "child": 10}
    assert {table: voters_of(blocs, table) for table in totals} == totals
    blocs.execute("ALTER TABLE parts DETACH PARTITION late; SELECT pref.register('parts')")
    assert [voters_of(blocs, table) for table in ("late", "deep", "parts")] == [10, REFUSED, REFUSED]
    blocs.execute("SELECT pref.register('early', voters => 'size')")
    assert voters_of(blocs, "parts") is REFUSED
    blocs.execute("SELECT pref.register('attached', voters => 'size')")
    assert voters_of(blocs, "parts") == 20
    blocs.execute("SELECT pref.register('parts', voters => 'id')")
    assert [voters_of(blocs, table) for table in ("parts", "deep")] == [4, 10]
    blocs.execute("SELECT pref.register('early'), pref.register('attached', voters => '')")
    assert [voters_of(blocs, table) for table in ("parts", "deep", "attached")] == [4, 1, 1]


@pytest.mark.parametrize("kind", ["real", "float8", "numeric"])
def test_weights_may_be_fractions(blocs, kind):
    blocs.execute(f"ALTER TABLE loaded ALTER voters TYPE {kind} USING 0.25")
    assert voters_of(blocs, "loaded") == 0.25
    sql = "SELECT probability, expected_sessions FROM pref.query($$Q() :- halves(_; 'a'; 'b')$$)"
    blocs.execute(f"CREATE TABLE halves AS SELECT 1 AS id, 0.5::{kind} AS w, pref.mallows('{{a,b}}', 0.25)")
    blocs.execute("SELECT pref.register('halves', voters => 'w')")
    assert blocs.execute(sql).fetchone() == pytest.approx((1 - 0.2**0.5, 0.4))


def test_comments_leave_a_tables_registration_alone(blocs):
    for text in ("'Heads'", "'see [pgpref: docs]'", "NULL"):
        blocs.execute(f"COMMENT ON COLUMN blocs.size IS {text}")
        assert voters_of(blocs, "blocs") == 10


def test_a_view_keeps_its_registration_in_its_comments(blocs):
    blocs.execute(f"""
        CREATE VIEW made AS SELECT 3 AS n, {MODEL} AS model; COMMENT ON COLUMN made.n IS 'It''s [1]';
        SELECT pref.register('made', '{{n}}', voters => 'n')
    """)
    assert (
        value(blocs, "SELECT col_description('made'::regclass, 1)") == "It's [1] [pgpref: voters, session 1]"
    )
    assert voters_of(blocs, "made") == 3
    blocs.execute("COMMENT ON COLUMN made.n IS 'Heads'")
    assert voters_of(blocs, "made") is REFUSED
    blocs.execute("SELECT pref.register('made')")
    assert voters_of(blocs, "made") == 1


@pytest.mark.parametrize("column", ["n", "w"])
@pytest.mark.parametrize(
    ("kind", "loss"),
    [("VIEW", "COMMENT ON COLUMN made.{} IS 'Mine'"), ("TABLE", "ALTER TABLE made DROP {}")],
)
def test_the_loss_of_either_registered_column_is_noticed(db, kind, loss, column):
    db.execute(f"""
        CREATE {kind} made AS SELECT 3 AS n, 2 AS w, {MODEL} AS model;
        SELECT pref.register('made', voters => 'n', weight => 'w')
    """)
    assert voters_of(db, "made") == 6
    db.execute(loss.format(column))
    assert voters_of(db, "made") is REFUSED
    db.execute("SELECT pref.register('made')")
    assert voters_of(db, "made") == 1


@pytest.mark.parametrize("role", ["voters", "weight"])
@pytest.mark.parametrize(
    ("before", "change"),
    [
        ("SELECT", "SELECT pref.register('original', {} => 'n')"),
        ("SELECT pref.register('original', {} => 'other')", "SELECT pref.register('original', {} => 'n')"),
        (
            "SELECT pref.register('original', {} => 'other')",
            "ALTER TABLE original DROP n; ALTER TABLE original RENAME other TO n",
        ),
    ],
    ids=["first", "again", "renamed"],
)
def test_a_copy_is_suspect_once_its_original_is_registered(db, role, before, change):
    db.execute(f"""
        CREATE TABLE original AS SELECT 3 AS n, 2 AS other, {MODEL} AS model;
        CREATE TABLE copied AS SELECT n, model FROM original; {before.format(role)}
    """)
    assert voters_of(db, "copied") == 1
    db.execute(change.format(role))
    assert voters_of(db, "copied") is REFUSED


WEIGHTED = """
    CREATE TABLE s (id, voters, weight, model) AS SELECT id, voters, weight, pref.mallows('{a,b}', phi)
    FROM (VALUES (1, 2, 0.5, 0.25), (2, 1, 3, 1), (3, 1, 0, 1), (4, 1, NULL, 1), (5, 0, 9, 1))
        AS given (id, voters, weight, phi);
    CREATE TABLE unweighted AS SELECT 1 AS id, pref.mallows('{a,b}', 1) AS model;
"""


@pytest.mark.parametrize(
    ("query", "none", "expected"),
    [
        ("Q() :- s(_, _, _; 'a'; 'b').", 0.04 / 8, 0.8 + 1.5),
        ("Q() :- s(1, _, _; 'a'; 'b'). Q() :- s(2, _, _; 'a'; 'b').", 0.04 / 2, 0.8 + 1.5),
        ("Q() :- s(_, _, _; 'a'; 'b'). Q() :- unweighted(_; 'a'; 'b').", 0.04 / 16, 0.8 + 1.5 + 0.5),
    ],
)
def test_a_weight_multiplies_the_expected_sessions_and_makes_none(db, query, none, expected):
    db.execute(WEIGHTED)
    db.execute("SELECT pref.create_view('v', %s)", [query])
    for source in ("v", f"pref.query($${query}$$)", f"pref.query($${query}$$, tolerance => 0.01)"):
        found = db.execute(f"SELECT probability, expected_sessions FROM {source}").fetchone()
        assert found == pytest.approx((1 - none, expected))
    assert value(db, value(db, "SELECT pref.rewrite(%s)", [query])) == pytest.approx(1 - none)


@pytest.mark.parametrize("weight", ["-1", "NaN", "Infinity"])
def test_bad_weights(db, weight):
    db.execute(f"CREATE TABLE s AS SELECT '{weight}'::float8 AS weight, {MODEL} AS model")
    for call in ("expected_scores('s', 'borda')", "query($$Q() :- s(_; 'a'; 'b')$$)"):
        with pytest.raises(psycopg.errors.InvalidParameterValue, match="weight must be at least 0"):
            db.execute(f"SELECT pref.{call}")


def test_weights_keep_their_place_in_atoms_unless_they_are_registered(blocs):
    blocs.execute("CREATE VIEW seen AS TABLE blocs")
    for atom in ("blocs(1;", "loaded(1, 10;", "seen(1, 10;", "survey(1, 4, 2.5;"):
        assert (
            value(blocs, "SELECT expected_sessions FROM pref.query(%s)", [f"Q() :- {atom} 'a'; 'b')"]) == 10
        )


def test_a_repeated_query_notices_a_change_under_its_view(blocs):
    blocs.execute("CREATE VIEW inner_view AS TABLE blocs; CREATE VIEW outer_view AS TABLE inner_view")
    for change, total in [
        ("SELECT", 10),
        ("SELECT pref.register('blocs', voters => 'id')", 1),
        ("CREATE OR REPLACE VIEW inner_view AS SELECT id, size, model FROM overruled", 10),
        ("SELECT pref.register('overruled')", REFUSED),
    ]:
        blocs.execute(change)
        assert [voters_of(blocs, "outer_view") for _ in range(3)] == [total] * 3


def test_one_row_is_never_two_sessions(db):
    db.execute("""
        CREATE TABLE t AS SELECT 1 AS id, pref.mallows('{a,b}', 0.25) AS model;
        CREATE TABLE copied AS TABLE t;
        CREATE TABLE child () INHERITS (t); CREATE TABLE sibling () INHERITS (t);
        INSERT INTO child TABLE copied; INSERT INTO sibling TABLE copied;
        CREATE VIEW v AS TABLE t; CREATE VIEW w AS SELECT * FROM v JOIN (VALUES (1)) AS o (id) USING (id);
        CREATE MATERIALIZED VIEW m AS TABLE t; CREATE VIEW only_t AS TABLE ONLY t;
        CREATE VIEW joined AS SELECT copied.* FROM copied JOIN ONLY t USING (id);
        CREATE TABLE lists AS SELECT 1 AS id, '{a,b}'::text[] AS list;
        CREATE VIEW built AS SELECT id, pref.mallows(list, 0.25) FROM lists;
        CREATE VIEW rebuilt AS SELECT id, pref.mallows(list, 0.25) FROM lists;
    """)
    shapes = ["Q() :- {}(_; 'a'; 'b'). Q() :- {}(_; 'a'; 'b').", "Q() :- {}(x; 'a'; 'b'), {}(x; 'b'; 'a')"]
    for pair in ["t v", "v w", "t m", "t child", "w child", "built rebuilt"]:
        for shape in shapes:
            with pytest.raises(psycopg.errors.FeatureNotSupported, match="same rows"):
                db.execute("SELECT pref.confidence(%s, tolerance => 0.1)", [shape.format(*pair.split())])
    for pair in ["child sibling", "only_t child", "only_t copied", "only_t joined"]:
        assert value(db, "SELECT pref.confidence(%s)", [shapes[0].format(*pair.split())]) == pytest.approx(
            0.96
        )


def test_views_of_different_rows_are_different_sessions(db):
    db.execute("""
        CREATE TABLE t AS
            SELECT n AS id, n AS sex, pref.mallows('{a,b}', 0.25) AS model FROM generate_series(1, 2) AS n;
        CREATE VIEW men AS SELECT * FROM t WHERE sex = 1;
        CREATE VIEW others (m, n, s) AS SELECT model, id, sex FROM t WHERE sex > 1 OR id > 2;
        CREATE VIEW women AS SELECT n, m FROM others;
        CREATE VIEW rounded AS SELECT id::numeric(3, 1), model FROM men;
        CREATE VIEW padded AS SELECT 7 AS id, model FROM men UNION ALL SELECT id, model FROM t WHERE false;
        CREATE TABLE votes AS SELECT n % 2 AS year, pref.ballot(
            CASE WHEN n <= 8 THEN ARRAY['a', 'b'] ELSE ARRAY['b', 'a'] END, 'last'
        ) FROM generate_series(1, 10) AS n;
        CREATE VIEW earlier AS SELECT pref.fit_mallows(ballot) FROM votes WHERE year = 0;
        CREATE VIEW later AS SELECT pref.fit_mallows(ballot) FROM votes WHERE year = 1;
    """)
    either = "Q() :- {}(), first('a') = 1. Q() :- {}(), first('a') = 1.".format
    confidence = "SELECT pref.confidence(%s)"
    for pair in [("men", "women"), ("others", "men"), ("earlier", "later")] * 2:
        assert value(db, confidence, [either(*pair)]) == pytest.approx(0.96, abs=1e-6)
    for statement, pair in [
        (confidence, ("men", "rounded")),
        (confidence, ("men", "padded")),
        ("SELECT pref.create_view('v', %s)", ("men", "women")),
    ]:
        with pytest.raises(psycopg.errors.FeatureNotSupported, match="same rows") as raised:
            db.execute(statement, [either(*pair)])
        assert "CREATE VIEW" not in raised.value.diag.context
    db.execute("INSERT INTO t SELECT 3, sex, model FROM men")
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="same rows"):
        db.execute(confidence, [either("men", "women")])
