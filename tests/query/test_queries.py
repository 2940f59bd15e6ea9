"""The query functions on the paper's example: the language, the ways to call them, and their errors."""

import math
from importlib.resources import files
from itertools import combinations, permutations
from random import Random

import psycopg
import pytest
from psycopg.types.json import Jsonb
from scipy import integrate

from tests.support import value

Q1 = """Q() :- polls(v, _; l; r), voters(v, 'BS', _, _),
               candidates(l, 'D', 'M', _), candidates(r, 'D', 'F', _)"""
Q2 = "Q() :- polls(_, _; l; r), candidates(l, p, 'M', _), candidates(r, p, 'F', _)"
Q4 = """Q(v) :- polls(v, _; l; r), voters(v, _, s, _), voters(v, e, _, _),
                candidates(l, _, s, _), candidates(r, _, _, e)"""
ACROSS = "Q() :- polls('Ann', _; l; 'Clinton'), polls('Dave', _; l; 'Sanders'), candidates(l, 'R', _, _)"
# From all 13,824 possible worlds.
Q1_PROBABILITY, ACROSS_PROBABILITY = 0.8224852071005914, 0.04691889194562282


@pytest.fixture
def polls(db):
    db.execute((files("pgpref.client") / "example.sql").read_text("utf-8"))
    return db


def confidence(db, query, params=(), **options):
    named = "".join(f", {name} => {setting}" for name, setting in options.items())
    return value(db, f"SELECT pref.confidence(%s, %s{named})", [query, Jsonb(params)])


def answers(db, query, params=()):
    rows = db.execute("SELECT answer, probability FROM pref.query(%s, %s)", [query, Jsonb(params)])
    return {tuple(answer.values()): probability for answer, probability in rows}


def explain(db, query):
    return "\n".join(line for (line,) in db.execute("SELECT pref.explain(%s)", [query]))


def uniform(db, size):
    db.execute("CREATE TABLE p AS SELECT pref.mallows(%s, 1) AS model", [[str(n) for n in range(size)]])


@pytest.mark.parametrize(
    "query",
    [
        """q() :- PUBLIC.Polls(VOTER: v; l; r), "voters"(edu: 'BS', voter: v), -- a comment
           candidates(cand: l, party: 'D', sex: 'M'), candidates("cand": r, party: 'D', sex: 'F').""",
        "Q() :- polls(v, _; l; r), voters(w, e, _, a), v = w, e = 'BS', "
        "l = 'Sanders', 'Clinton' = r, -1 < a <= 35.5",
        "Q() :- polls(v, _; 'Sanders'; 'Clinton'), voters(v, text 'BS', _, size), size < '36'::int",
        "Q() :- polls(v, _), voters(v, 'BS', _, _), not (first('Sanders') > first('Clinton'), size = 4)",
        "Q() :- polls(v, _), voters(v, 'BS', _, _), "
        "first(x: candidates(x, 'D', 'M', _)) + 1 <= last('Clinton')",
        "Q() :- polls('Ann', _; 'Sanders'; 'Clinton'). Q() :- polls('Bob', _; 'Sanders'; 'Clinton').",
    ],
)
def test_ways_to_write_one_query(polls, query):
    assert confidence(polls, query) == pytest.approx(Q1_PROBABILITY)


def test_parameters_of_each_type(polls):
    query = "Q(v) :- polls(v, _), voters(v, _, _, a), a >= $1, first($2) <= $3"
    assert set(answers(polls, query, [25, "Trump", 1])) == {("Ann",), ("Bob",), ("Dave",)}
    assert set(answers(polls, query, [25.5, "Trump", 1])) == {("Bob",), ("Dave",)}
    assert answers(polls, query, ["40", "Trump", 4]) == {("Dave",): pytest.approx(1)}
    assert answers(polls, query, ["40", "Trump", 1]) == {("Dave",): pytest.approx(1 / 15)}
    assert answers(polls, query, [None, "Trump", 1]) == answers(polls, query, [0, None, 1]) == {}
    assert answers(polls, query, [10**25, "Trump", 1]) == {}


def test_prepared_statement_procedure_and_read_only_transaction(polls):
    polls.execute("""
        PREPARE ask (text) AS SELECT pref.confidence($1);
        CREATE PROCEDURE ask(query text, INOUT p float8 DEFAULT NULL) LANGUAGE plpgsql AS $$
        BEGIN SELECT probability INTO p FROM pref.query(query); END $$;
        SET default_transaction_read_only = on;
    """)
    for statement in ["EXECUTE ask($${}$$)", "CALL ask($${}$$)"] * 4:
        assert value(polls, statement.format(Q1)) == pytest.approx(Q1_PROBABILITY)


def test_a_rewrite_keeps_its_parameters_for_prepare(polls):
    sql = value(polls, "SELECT pref.rewrite(%s)", [Q1.replace("'BS'", "$1")])
    polls.execute(f"PREPARE q1 AS {sql}")
    assert value(polls, "EXECUTE q1('BS')") == pytest.approx(Q1_PROBABILITY)


def test_a_view_has_typed_columns_and_follows_its_tables(polls):
    polls.execute(
        """SELECT pref.create_view('public."By age"', $$Q(age) :- polls(v, _), voters(v, _, _, age)$$)"""
    )
    polls.execute("DELETE FROM voters WHERE age > 30")
    cursor = polls.execute('TABLE "By age"')
    assert [(column.name, column.type_display) for column in cursor.description] == [
        ("age", "int4"),
        ("probability", "float8"),
        ("expected_sessions", "float8"),
    ]
    assert cursor.fetchall() == [(25, 1.0, 1.0)]


def test_keys_of_other_types_are_items_in_their_text_form(db):
    db.execute("""
        CREATE DOMAIN code AS varchar(3);
        CREATE TABLE p AS SELECT 1::int2 AS id, pref.mallows('{7,2020-01-31,ab}', 0) AS model;
        CREATE TABLE t (n int, d date, c char(5), k code, id text);
        INSERT INTO t VALUES (7, '2020-01-31', 'ab', 'ab', '1');
        SET DateStyle = German;
    """)
    assert answers(db, "Q(d, n) :- p(s; n; d), p(s; d; c), t(n, d, c, _, s)") == {("2020-01-31", 7): 1}
    assert answers(db, "Q(k) :- p(_; 7; k), t(k: k, d: date '2020-01-31', id: 1)") == {("ab",): 1}
    assert answers(db, "Q(k) :- p(_; 7; k), t(k: k), k = $1", ["ab too long"]) == {}


def test_a_view_computes_each_model_once(db):
    db.execute("""
        CREATE SEQUENCE calls;
        CREATE FUNCTION phi(n int) RETURNS float8 LANGUAGE plpgsql STABLE
            AS $$BEGIN PERFORM nextval('calls'); RETURN nullif(n, 3) / 4.0; END$$;
        CREATE VIEW p AS SELECT n, pref.mallows('{a,b}', phi(n)) AS model FROM generate_series(2, 4) AS n;
    """)
    assert answers(db, "Q(n) :- p(n; 'b'; 'a')") == pytest.approx({(2,): 1 / 3, (4,): 1 / 2})
    assert value(db, "SELECT last_value FROM calls") == 3


def test_a_rule_without_preferences_is_certain(polls):
    query = "Q(c) :- candidates(c, 'D', _, _), voters(_, _, _, _). Q(c) :- polls('Ann', _; c; 'Rubio')."
    expected = {("Clinton",): 1, ("Sanders",): 1, ("Trump",): pytest.approx(0.3 / 1.3)}
    assert answers(polls, query) == expected
    assert confidence(polls, "Q() :- voters(_, 'PhD', _, _)") == 0


def test_a_condition_on_some_item_of_a_kind(polls):
    some = "Q() :- polls('Ann', _), candidates(c, 'R', _, _), first(c) {}"
    the = "Q() :- polls('Ann', _), {}(x: candidates(x, 'R', _, _)) {}"
    assert confidence(polls, some.format(">= 3")) == pytest.approx(
        confidence(polls, the.format("last", ">= 3"))
    )
    assert confidence(polls, some.format("= 1")) == pytest.approx(
        confidence(polls, the.format("first", "= 1"))
    )


@pytest.mark.parametrize(
    ("query", "sqlstate", "place", "says"),
    [
        ("Q() :- pols(v, d; a; b)", "42P01", "pols", 'Did you mean "polls"?'),
        ("Q() :- nowhere.polls(v, d; a; b)", "42P01", "nowhere", 'Did you mean "public.polls"?'),
        ("Q() :- polls_pkey(v, d)", "42P01", "polls_pkey", "does not exist"),
        ("Q() :- polls(votr: v; a; b)", "42703", "votr", 'Did you mean "voter"?'),
        ("Q() :- polls(v; a; b)", "42601", "polls", "takes 2 session columns, but the atom has 1"),
        ("Q() :- polls(a; b)", "42601", "polls", "Items follow them after semicolons"),
        ("Q() :- polls(v, d, a, b)", "42601", "polls", "Items follow them after semicolons"),
        ("Q() :- polls(v, d; a)", "42601", ")", "table(session; better; worse)"),
        ("Q() :- voters(v, _, _)", "42601", "voters", "voter, edu, sex, age"),
        ("Q() :- voters(v, age: 3)", "42601", "v,", "Name every column"),
        ("Q() :- voters(v, _, _, _; a; b)", "22023", "voters", "not a preference table"),
        ("Q() :- polls(v, d; a; 'Trump)", "42601", "'Trump", "never closed"),
        ('Q() :- polls(v, d; a; "Trump")', "42601", '"Trump', "single quotes"),
        ("Q() :- polls(v, d), first(Trump) = 1", "42601", "Trump", "write 'Trump'"),
        ("Q(who) :- polls(v, d; a; b)", "42601", "who", "is in no atom"),
        ("Q() :- polls(v, _; a; b), voters(v, _, _, age), aeg > 3", "42601", "aeg", 'Did you mean "age"?'),
        ("Q() :- polls(v, d; a; b) and voters(v, _, _, _)", "42601", "and", "Commas join atoms"),
        ("Q() :- polls(v, d), not voters(v, _, _, _)", "42601", "voters", "comparisons of ranks"),
        ("Q() :- polls(v, d), first(candidates(x)) = 1", "42601", "candidates", "first(x: candidates(x"),
        ("Q() :- polls(v, d),", "42601", "", "expected an atom"),
        ("polls(v, d; a; b)", "42601", ";", 'expected ")"'),
        ("polls", "42601", "polls", "A query looks like"),
        ("SELECT 1", "42601", "SELECT", "pref.any_of(pref.above("),
        ("WITH t AS (TABLE polls) SELECT * FROM t", "42601", "*", "pref.any_of(pref.above("),
        ("Q() :- polls(v, _), v IN ('Ann', 'Bob')", "42601", "IN", "pref.any_of(pref.above("),
        ("Q() :- polls(v, _), v not like 'A%'", "42601", "not", "pref.any_of(pref.above("),
        ("Q() :- polls(v, _), lower(v) = 'ann'", "42601", "= 'ann'", "pref.any_of(pref.above("),
        ("Q() :- polls(voter: LIKE 'A%')", "42601", "LIKE", "pref.any_of(pref.above("),
        ("Q() :- polls(v, _), first('Trump') in (1, 2)", "42601", "in", "pref.any_of(pref.above("),
        ("Q() :- polls(v, _), 'Trump' > 'Rubio'", "42601", "'Trump'", "first('a') < first('b')"),
        ("Q() :- polls(v, _), $1 > 'Rubio'", "42601", "$1", "are constants"),
        ("Q() :- polls(v, _), not 2 < 1", "42601", "2", "are constants"),
        ("Q() :- polls(v, _; ''; 'Rubio')", "22023", "''", "must not be empty"),
        ("Q() :- polls(v, _), first('') = 1", "22023", "''", "must not be empty"),
        ("Q() :- polls(v, d). R() :- polls(v, d).", "42601", "R()", "same name"),
        ("Q() :- first('Trump') = 1", "42601", "first", "needs a session"),
        (
            "Q() :- polls(v, _), voters(v, _, _, 'old')",
            "22023",
            "'old'",
            "invalid input syntax for type integer",
        ),
        (
            "Q() :- polls(v, _; a; b), voters(v, e, _, n), e < n",
            "22023",
            "e < n",
            "cannot compare text with int4",
        ),
        ("Q() :- polls(v, _; a; b), a < 3", "22023", "a < 3", "write first(...)"),
        ("Q() :- voters(_, _, _, date '2020-01-01')", "22023", "date", "date pg_catalog.= integer"),
        ("Q() :- polls($1, _; a; b)", "22023", "$1", "no value was given for $1"),
        ("Q(v) :- polls(v, _; a; b)", "22023", "v)", "needs a Boolean query"),
        ("Q() :- polls(_, d; a; b), polls(_, d; b; c)", "0A000", "polls(_, d; b", "need not agree on voter"),
    ],
)
def test_a_mistake_is_pointed_at(polls, query, sqlstate, place, says):
    with pytest.raises(psycopg.Error) as caught:
        confidence(polls, query)
    report = caught.value.diag
    assert (report.sqlstate, report.internal_query) == (sqlstate, query)
    assert query[int(report.internal_position) - 1 :].startswith(place)
    assert says in f"{report.message_primary} {report.message_detail} {report.message_hint}"


@pytest.mark.parametrize(
    "arguments", ["'{}'", "'[[1]]'", "'[\"x\"]'", "'[1]', -1", "'[1]', 1", "'[1]', 'NaN'"]
)
def test_bad_arguments(polls, arguments):
    query = "Q() :- polls(v, _), voters(v, _, _, $1)"
    for _ in range(2):
        assert confidence(polls, query, ["25"]) == 1
        with pytest.raises(psycopg.errors.InvalidParameterValue):
            polls.execute(f"SELECT * FROM pref.query(%s, {arguments})", [query])


def test_explain_gives_the_class_the_reason_the_pattern_and_the_method(polls):
    assert explain(polls, Q4).startswith("class: itemwise\nwhy: ")
    assert "pattern: l > r\nlabel l: from voters, candidates, for each s\n" in explain(polls, Q4)
    assert "method: exact" in explain(polls, Q4)
    assert "not itemwise\nwhy: the path l - p - r links" in explain(polls, Q2)
    assert "each value of p" in explain(polls, Q2)
    assert "class: not sessionwise" in explain(polls, ACROSS)


def test_q_h_counts_linear_extensions(db):
    random = Random(1)
    order = [pair for pair in combinations(range(7), 2) if random.random() < 0.3]
    extensions = sum(all(ranking[a] < ranking[b] for a, b in order) for ranking in permutations(range(7)))
    uniform(db, 7)
    db.execute("CREATE TABLE r (x int, y int)")
    db.cursor().executemany("INSERT INTO r VALUES (%s, %s)", order)
    assert confidence(db, "Q() :- r(x, y), p(x; y)") == pytest.approx(1 - extensions / math.factorial(7))


def test_q_h_over_twenty_items(db):
    uniform(db, 20)
    db.execute("CREATE TABLE r AS SELECT n AS x, n / 2 AS y FROM generate_series(2, 7) AS n")
    db.execute("INSERT INTO r SELECT n, n + 1 FROM generate_series(8, 18, 2) AS n")
    heaps, pairs = 80 / math.factorial(7), 0.5**6
    assert 1 - confidence(db, "Q() :- r(x, y), p(x; y)") == pytest.approx(heaps * pairs)


def test_two_distinct_items_above_one_of_many(db):
    uniform(db, 60)
    assert confidence(db, "Q() :- p(a; '5'), p(b; '5'), a <> b") == pytest.approx(58 / 60)
    assert confidence(db, "Q() :- p(a; '5'), p(b; '5'), p(c; '5'), a <> b <> c <> a") == pytest.approx(
        57 / 60
    )
    assert confidence(db, "Q() :- p(a; '5'), a <> '6', a <> 7") == pytest.approx(57 / 58)


def test_past_the_budget_a_hard_query_is_refused_or_sampled(db):
    items = [str(n) for n in range(200)]
    db.execute("CREATE TABLE p AS SELECT pref.plackett_luce(%s, %s) AS model", [items, [1.0] * 200])
    db.execute("CREATE TABLE r AS SELECT n AS x, n + 1 AS y FROM generate_series(0, 58, 2) AS n")
    query = "Q() :- r(x, y), p(x; '199'), p('199'; '198'), p('198'; y)"
    with pytest.raises(psycopg.errors.FeatureNotSupported, match=r"(?s)not itemwise.*tolerance"):
        confidence(db, query)
    sql = "SELECT probability, error FROM pref.query(%s, tolerance => 0.02, seed => %s)"
    rows = [db.execute(sql, [query, seed]).fetchone() for seed in (1, 1, 2)]
    assert rows[0] == rows[1] != rows[2]
    # With '199' a share s from the top and '198' t from the bottom, a pair matches with chance s t.
    missed, _ = integrate.dblquad(lambda s, t: (1 - s * t) ** 30, 0, 1, 0, lambda t: 1 - t)
    assert rows[0] == (pytest.approx(0.5 - missed, abs=0.02), 0.02)


def test_a_sampled_bound_covers_an_answer_that_many_sessions_feed(db):
    db.execute("CREATE TABLE p (id int, model pref.model)")
    for session in range(12):
        covariance = [[1.0 + (session % 4 + 1) * (a == b) for a in range(4)] for b in range(4)]
        model = "pref.joint_normal('{a,b,c,d}', '{0,0,0,0}', %s)"
        db.execute(f"INSERT INTO p VALUES (%s, {model})", [session, covariance])
    query = "Q() :- p(s; 'a'; 'b'), p(s; 'b'; 'c'), p(s; 'c'; 'd')"
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="tolerance"):
        confidence(db, query)
    for seed in range(5):
        row = db.execute("SELECT * FROM pref.query(%s, '[]', 0.03, %s)", [query, seed]).fetchone()
        assert row[1:] == (pytest.approx(1 - (23 / 24) ** 12, abs=0.03), pytest.approx(0.5, rel=0.2), 0.03)


def test_a_query_across_sessions_is_seeded(polls):
    estimates = [confidence(polls, ACROSS, tolerance=0.01, seed=seed) for seed in (1, 1, 2)]
    assert estimates[0] == estimates[1] != estimates[2]
    assert estimates == pytest.approx([ACROSS_PROBABILITY] * 3, abs=0.01)
    assert value(polls, "SELECT expected_sessions FROM pref.query(%s, tolerance => 0.1)", [ACROSS]) is None
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="larger tolerance"):
        confidence(polls, ACROSS, tolerance=1e-7)


def test_too_many_combinations_of_sessions(db):
    db.execute("CREATE TABLE p AS SELECT id, pref.mallows('{a,b}', 1) FROM generate_series(1, 5000) AS id")
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="combinations of sessions"):
        confidence(db, "Q() :- p(_; 'a'; 'b'), p(_; 'b'; 'a')", tolerance=0.1)


def test_a_rare_answer_across_sessions_is_not_zero(db):
    db.execute(
        "CREATE TABLE p AS SELECT id, pref.mallows('{a,b}', 1e-9) AS model FROM generate_series(1, 2) AS id"
    )
    assert confidence(db, "Q() :- p(1; x; 'a'), p(2; x; 'a')", tolerance=0.01) == pytest.approx(
        1e-18, rel=1e-6, abs=0
    )


def test_a_large_catalogue_with_labels_of_every_kind(db):
    db.execute("""
        CREATE TABLE films AS SELECT n AS film, n % 2 AS genre, n % 500 AS director
        FROM generate_series(1, 3000) AS n;
        CREATE TABLE p AS
        SELECT id, id % 2 AS taste, pref.mallows(ARRAY[id, id + 1, id + 500]::text[], 0.5) AS model
        FROM generate_series(1, 40) AS id;
    """)
    total = "SELECT sum(expected_sessions) FROM pref.query(%s)"
    like_above_unlike = 1 - (0.5 + 0.25) / 2.625
    assert value(
        db, total, ["Q() :- p(_, t; a; b), films(a, t, _), films(b, g, _), g <> t"]
    ) == pytest.approx(40 * like_above_unlike)
    assert value(db, total, ["Q(a) :- p(_, _; a; b), films(a, _, _), films(b, _, _)"]) == pytest.approx(80)
    assert value(
        db, total, ["Q() :- p(s, _; a; b), films(a, _, d), films(b, _, d), b <> s"]
    ) == pytest.approx(40 * 2 / 2.625)


@pytest.mark.parametrize("label", ["seen(v, a)", "first(x: seen(v, x)) = first(a)"])
def test_long_labels_of_keyed_sessions_are_never_held_together(db, label):
    db.execute("""
        CREATE TABLE p AS
        SELECT id, pref.mallows(ARRAY[id, 0]::text[], 0.25) AS model FROM generate_series(1, 300) AS id;
        CREATE TABLE seen AS SELECT id, id + n AS film FROM p, generate_series(0, 299) AS n;
        SET pref.max_memory = '4MB';
    """)
    query = f"Q() :- p(v; a; '0'), {label}"
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="give the sessions a key"):
        confidence(db, query)
    db.execute("ALTER TABLE p ADD PRIMARY KEY (id)")
    assert value(db, "SELECT expected_sessions FROM pref.query(%s)", [query]) == pytest.approx(300 / 1.25)


def test_each_session_is_inferred_once_and_in_workers(db):
    db.execute("""
        CREATE TABLE candidates (cand, party, sex, edu)
        AS VALUES ('a', 'D', 'M', 'BS'), ('b', 'D', 'F', 'BS');
        CREATE TABLE voters AS SELECT n AS voter, 'BS' AS edu, 'F' AS sex, 1 AS age
        FROM generate_series(1, 2000) AS n;
        CREATE TABLE polls AS SELECT voter, 1 AS date, pref.mallows('{a,b}', voter / 2e3) AS model
        FROM voters;
        ANALYZE;
        SET track_functions = 'pl';
    """)
    calls = "SELECT calls FROM pg_stat_xact_user_functions WHERE funcname = '_remembered_probability'"
    with db.transaction():
        serial = answers(db, Q4)
        assert value(db, calls) == 2001, "one more than the sessions, to find that the question is new"
    db.execute(
        "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0"
    )
    assert answers(db, Q4) == serial
    db.execute("ALTER TABLE voters ADD UNIQUE (voter); ALTER TABLE candidates SET (parallel_workers = 0)")
    assert "Partial Aggregate" in str(
        db.execute("EXPLAIN " + value(db, "SELECT pref.rewrite(%s)", [Q1])).fetchall()
    )
    for query in (Q1, Q2, Q2.replace("Q()", "Q(p)"), Q4.replace("Q(v)", "Q()")):
        with db.transaction():
            before = value(db, f"SELECT coalesce(({calls}), 0)")
            db.execute("SET LOCAL parallel_leader_participation = off")
            assert [*answers(db, query).values(), *answers(db, query).values()] == [1, 1]
            assert value(db, f"SELECT coalesce(({calls}), 0)") == before
