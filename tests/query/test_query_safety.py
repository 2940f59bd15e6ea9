"""Privileges, the catalog, caches and odd names, as they bear on queries and views."""

import json
from contextlib import suppress
from random import Random

import psycopg
import pytest
from psycopg import errors, sql

from tests.query.random_queries import query_text, random_database, random_query
from tests.query.test_queries import Q1, Q2, Q4, answers, confidence, polls  # noqa: F401
from tests.support import value

WHO = "Q(v) :- polls(v, _; l; 'Trump'), candidates(l, 'D', _, _)"


@pytest.fixture
def reader(polls):  # noqa: F811
    """The example's connection, with an ordinary role that may read it and create objects."""
    polls.execute("""
        DO $$ BEGIN CREATE ROLE reader; EXCEPTION WHEN duplicate_object THEN END $$;
        GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader;
        GRANT CREATE ON SCHEMA public TO reader;
    """)
    return polls


def test_table_and_column_privileges_hold(reader):
    reader.execute("SELECT pref.create_view('q1', %s)", [Q1])
    reader.execute("GRANT SELECT ON q1 TO reader; REVOKE SELECT ON voters FROM reader")
    expected = [confidence(reader, Q1) for _ in range(3)][-1]
    reader.execute("SET ROLE reader")
    statements = [f"SELECT pref.confidence($${Q1}$$)", f"SELECT pref.explain($${Q1}$$)"]
    for statement in statements + ["TABLE q1"] * (reader.info.server_version >= 150000):
        with pytest.raises(errors.InsufficientPrivilege):
            reader.execute(statement)
    reader.execute("RESET ROLE; GRANT SELECT (voter, edu) ON voters TO reader; SET ROLE reader")
    assert confidence(reader, Q1) == value(reader, "SELECT probability FROM q1") == expected
    with pytest.raises(errors.InsufficientPrivilege):
        answers(reader, Q4)


def test_row_security_holds_whatever_is_cached(reader):
    reader.execute("SELECT pref.create_view('who', %s)", [WHO])
    reader.execute("""
        GRANT SELECT ON who TO reader;
        ALTER TABLE polls ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON polls USING (voter = 'Bob');
        ALTER TABLE candidates ENABLE ROW LEVEL SECURITY;
        CREATE POLICY some_of ON candidates USING (sex = 'M');
    """)
    expected = confidence(reader, "Q() :- polls('Bob', _; 'Sanders'; 'Trump')")
    for _ in range(3):
        reader.execute("RESET ROLE")
        assert len(answers(reader, WHO)) == 3
        reader.execute("SET ROLE reader")
        assert answers(reader, WHO) == {("Bob",): pytest.approx(expected)}
    if reader.info.server_version >= 150000:
        assert reader.execute("SELECT v, probability FROM who").fetchall() == [
            ("Bob", pytest.approx(expected))
        ]


def test_a_hostile_search_path_captures_nothing(reader):
    queries = [Q1, Q2, Q4, f"{WHO}. Q(v) :- polls(v, d), voters(v, _, _, a), a > 30, first(v) > 1."]
    across = "Q() :- polls(v, _; l; 'Rubio'), polls(w, _; 'Rubio'; l), v < w"
    expected = [answers(reader, query) for query in queries], confidence(reader, across, tolerance=0.1)
    reader.execute("CREATE SCHEMA trap")
    overloads = reader.execute("""
        SELECT format('CREATE FUNCTION trap.%I(%s) RETURNS int LANGUAGE plpgsql
                       AS $f$BEGIN RAISE ''captured''; END$f$',
                      proname, oidvectortypes(proargtypes))
        FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace
          AND NOT proargtypes::oid[]
              && ARRAY(SELECT oid FROM pg_type WHERE typtype = 'p' AND typname !~ '^any(?!compatiblemulti).')
        UNION ALL
        SELECT format('CREATE OPERATOR trap.%s (FUNCTION = trap.%I, LEFTARG = %s, RIGHTARG = %s)',
                      oprname, proname, oprleft::regtype, oprright::regtype)
        FROM pg_operator JOIN pg_proc ON pg_proc.oid = oprcode
        WHERE pronamespace = 'pg_catalog'::regnamespace AND oprkind = 'b'
          AND 'record'::regtype NOT IN (oprleft, oprright)
        UNION ALL
        SELECT format('CREATE DOMAIN trap.%I AS int CHECK (false)', name)
        FROM unnest('{text,json,jsonb,float8,int8,int4,point,regclass,uuid,bytea,record}'::text[]) AS name
    """).fetchall()
    reader.execute(";".join(statement for (statement,) in overloads))
    with psycopg.connect(
        reader.info.dsn, autocommit=True, options="-c search_path=trap,public,pg_catalog"
    ) as db:
        for _ in range(2):
            assert (
                [answers(db, query) for query in queries],
                confidence(db, across, tolerance=0.1),
            ) == expected
        db.execute(
            "SELECT pref.register('polls', '{voter}'), pref.create_view('public.v', 'Q(v) :- polls(v)')"
        )
        assert len(db.execute("TABLE v").fetchall()) == 3
        assert (
            len(db.execute("SELECT * FROM pref.query('Q(v) :- polls(v)', tolerance => 0.1)").fetchall()) == 3
        )
        assert db.execute("SELECT pref.explain('Q(v) :- polls(v)')").fetchall()
        totals = "SELECT pref.any_of(0.5), pref.any_of(0.5, 2), pref.count_distribution(0.5)"
        assert db.execute(totals).fetchone() == (0.5, pytest.approx(0.75), [0.5, 0.5])


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE candidates SET party = 'R' WHERE cand = 'Sanders'",
        "UPDATE polls SET model = pref.mallows('{Trump,Clinton}', 0.5)",
        "ALTER TABLE polls RENAME voter TO who",
        "ALTER TABLE polls ADD n int DEFAULT 2; SELECT pref.register('polls', voters => 'n')",
        "SELECT pref.register('polls', '{date,voter}')",
        "CREATE TEMP TABLE candidates AS SELECT * FROM candidates WHERE sex = 'M'",
        "CREATE SCHEMA s; CREATE TABLE s.polls AS TABLE polls LIMIT 1; SET search_path = s, public",
        "ALTER SCHEMA public RENAME TO other; SET search_path = other",
        "ALTER TABLE candidates DROP CONSTRAINT candidates_pkey; INSERT INTO candidates TABLE candidates",
        "ALTER TABLE voters DROP CONSTRAINT voters_pkey; INSERT INTO voters TABLE voters",
        "CREATE TABLE more () INHERITS (voters); INSERT INTO more TABLE voters",
    ],
)
def test_no_cache_goes_stale(polls, change):  # noqa: F811
    query = f"{WHO}. {Q4}."
    for _ in range(8):
        answers(polls, WHO), answers(polls, Q4), answers(polls, query)
    polls.execute(change)
    for each in (WHO, Q4, query):
        assert answers(polls, each) == pytest.approx(answers(polls, f"{each} -- never seen before"))


def test_a_view_outlives_the_keys_of_its_tables(polls):  # noqa: F811
    polls.execute("SELECT pref.create_view('q4', %s)", [Q4])
    before = polls.execute("TABLE q4 ORDER BY 1").fetchall()
    polls.execute("ALTER TABLE voters DROP CONSTRAINT voters_pkey; INSERT INTO voters TABLE voters")
    assert polls.execute("TABLE q4 ORDER BY 1").fetchall() == before


def test_odd_names_and_values_stay_what_they_are(db):
    odd = ["a'b", 'c"d', "e\\", "{f,g}", "h.i", "Ünï 漢", "j\n k", "%s $1", "NULL", "); DROP TABLE x; --"]
    name = sql.Identifier("O'd\"d\n.\\é")
    db.execute(sql.SQL("CREATE SCHEMA {0}; CREATE TABLE {0}.{0} ({0} text, model pref.model)").format(name))
    db.execute(sql.SQL('CREATE TABLE "select" ("from" text, "_items" text)'))
    db.cursor().executemany('INSERT INTO "select" VALUES (%s, %s)', [(text, text) for text in odd])
    db.execute(sql.SQL("INSERT INTO {0}.{0} VALUES (%s, pref.mallows(%s, 0))").format(name), [odd[0], odd])
    db.execute("SET standard_conforming_strings = off")
    table = sql.SQL("{0}.{0}({0}: ").format(name).as_string(db)
    for text in odd[:-1]:
        quoted = "'" + text.replace("'", "''") + "'"
        query = f"""Q(_items, Où) :- {table}Où; order; $1), {table}Où; {quoted}; _),
                    "select"(order, _items), _items = {quoted}"""
        [(answer,)] = db.execute(
            "SELECT answer FROM pref.query(%s, jsonb_build_array(%s::text))", [query, odd[-1]]
        )
        assert answer == {"_items": text, "Où": odd[0]}
        rewritten = value(db, "SELECT pref.rewrite(%s, jsonb_build_array(%s::text))", [query, odd[-1]])
        assert db.execute(rewritten).fetchall() == [(text, odd[0], 1)]


def test_mangled_queries_give_an_answer_or_a_clear_error(db):
    random = Random(0)
    random_database(random, db)
    pieces = [
        *"(),;:.'\"_$<>=- \\",
        ":-",
        "::",
        "first(",
        "not ",
        "$1",
        "$9",
        "1e999",
        "size",
        "null",
        "x: ",
        "polls",
        "v",
    ]
    for _ in range(600):
        text = query_text(random_query(random, random.random() < 0.1), [])
        for _ in range(random.randint(1, 2)):
            start = random.randrange(len(text))
            text = text[:start] + random.choice(["", *pieces]) + text[start + random.choice([0, 1, 1, 3]) :]
        try:
            db.execute("SELECT * FROM pref.query(%s, '[2]', 0.3)", [text])
        except psycopg.Error as error:
            assert error.sqlstate in ("22023", "42601", "42703", "42P01"), (text, error)
            assert error.diag.internal_query == text, (text, error)


@pytest.mark.parametrize(
    ("question", "binding"),
    [
        ("1", "[0,{}]"),
        ('{"rules": [{"events": [1]}]}', "[0,{}]"),
        ('{"rules": [{}]}', "[0,{}]"),
        ('{"rules": [{"events": ["a > b"]}]}', "[1,{}]"),
        ('{"rules": [{"events": ["a > b"]}]}', '[0,{"a":["unknown digest"]}]'),
        ('{"rules": [{"events": ["a > b"]}]}', '[0,{"(a,b)":[[[["x"]]]]}]'),
        ('{"rules": [{"events": ["a > b"], "each": ["c"]}]}', "[0,{}]"),
        ('{"rules": [{"events": ["a > b"]}]}', "[" * 100_000),
    ],
    ids=range(8),
)
def test_forged_questions_are_refused(db, question, binding):
    call = "SELECT pref._infer(pref.mallows('{x,y}', 1), 1, gen_random_uuid(), %s, %s)"
    with pytest.raises(errors.InvalidParameterValue):
        db.execute(call, [question, binding])


def damaged(value):
    """Each copy of a JSON value that has one part replaced or left out."""
    yield from (None, 7, -1, 0.5, "a", "#0#m", "(a,#x)", [], {}, [[]])
    if isinstance(value, list):
        for n, part in enumerate(value):
            yield value[:n] + value[n + 1 :]
            yield from ([*value[:n], other, *value[n + 1 :]] for other in damaged(part))
    elif isinstance(value, dict):
        for key, part in value.items():
            yield {name: each for name, each in value.items() if name != key}
            yield from (value | {key: other} for other in damaged(part))


def test_decoding_catches_all_damage_to_a_question(db):
    rule = {
        "events": ["a > b and first(c) = 2"],
        "each": ["c"],
        "distinct": [["a", "c"]],
        "unjoined": True,
        "compared": [["#0#m", "<", "#0#n"]],
        "labels": ["(a,#0#m)"],
        "items": [[[["x"], 1]]],
    }
    whole = [
        {"version": 2, "rules": [rule], "by_digest": {'"d"': ["y"]}},
        [0, {"(b,#0#n)": [[[["y"], 2]]], "c": ["d"]}],
    ]
    call = "SELECT (pref._infer(pref.mallows('{x,y,z}', 1), 1, gen_random_uuid(), %s, %s))[0]"
    assert value(db, call, [*map(json.dumps, whole)]) == pytest.approx(1 / 6)
    for parts in damaged(whole):
        if isinstance(parts, list) and len(parts) == 2:
            with suppress(
                errors.InvalidParameterValue, errors.SyntaxError, errors.ObjectNotInPrerequisiteState
            ):
                assert 0 <= value(db, call, [*map(json.dumps, parts)]) <= 1


@pytest.mark.parametrize(
    "query",
    [
        "Q() :- polls(v, d; a; b). " * 101,
        "Q() :- " + ", ".join(["polls(v, d; a; b)"] * 101),
        "Q() :- polls(v, d), " + "(" * 101 + "size = 1" + ")" * 101,
        "Q() :- polls(v, d)" + " " * 100_000,
    ],
    ids=["rules", "atoms", "nesting", "length"],
)
def test_limits(polls, query):  # noqa: F811
    with pytest.raises(errors.ProgramLimitExceeded):
        confidence(polls, query)
