"""Slips that would give 0% or 100%, and answers that would go stale."""

import psycopg
import pytest

from tests.query.test_queries import answers, confidence, polls  # noqa: F401
from tests.support import value


def warnings_of(db, sql, params):
    found = []
    db.add_notice_handler(handler := lambda note: found.append(f"{note.message_primary} {note.message_hint}"))
    db.execute(sql, params)
    db.remove_notice_handler(handler)
    return found


@pytest.fixture
def fans(db):
    db.execute("CREATE TABLE fans AS SELECT text 'z' AS favourite, pref.mallows('{a,b}', 0.25) AS model")
    return db


@pytest.mark.parametrize("item", ["'z'", "$1", "x", "7"])
def test_a_condition_on_an_unranked_item_is_false(fans, item):
    for condition, expected in [
        ("first({}) > 1", 0),
        ("last({}) < 1", 0),
        ("first('a') < first({})", 0),
        ("not first({}) = 1", 0),
        ("first({}) > 1 or first('a') = 1", 0.8),
        ("not (first({}) = 1 and first('a') = 1)", 0.2),
    ]:
        assert confidence(fans, f"Q() :- fans(x), {condition.format(item)}", ["z"]) == pytest.approx(expected)


def test_a_question_of_the_first_version_gets_the_right_answer(fans):
    ask = "SELECT (pref._infer(model, 1, gen_random_uuid(), %s, '[0,{}]'))[0] FROM fans"
    assert value(fans, ask, ["""{"rules": [{"events": ["first('a') < first('z')"]}]}"""]) == 0
    empty_set = (
        r"""{"rules": [{"events": ["first('a') < first(\"x#1\")"], "labels": ["x#1"], "items": [null]}]}"""
    )
    assert value(fans, ask, [empty_set]) == 1
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match="later pgpref"):
        fans.execute(ask, ['{"version": 3}'])


@pytest.mark.parametrize(
    ("query", "says"),
    [
        ("Q() :- polls(_, _; 'Trupm'; 'Rubio')", "ranks 'Trupm' Did you mean \"Trump\"?"),
        ("Q(v) :- polls(v, _; $1; 'Rubio')", "ranks 'trump' Did you mean \"Trump\"?"),
        ("Q(v) :- polls(v, _), first('Trump') = 1 or first('Rubi') = 1", "'Rubi'"),
        ("Q(v) :- polls(v, _; 'Trump'; _). Q(v) :- polls(v, _; 7; _).", "'7'"),
        ("Q(v) :- polls(v, _; l; _), candidates(l, 'd', _, _)", "l: candidates(cand: l, party: 'd')"),
        ("Q(l) :- polls(_, _; l; _), candidates(l, p, _, _), p > 'Z'", "p > 'Z'"),
        ("Q(v) :- polls(v, _), last(x: candidates(x, 'G', _, _)) <= 2", "x: candidates(cand: x, party: 'G')"),
        ("Q() :- polls(_, _; l; r), candidates(l, p, 'X', _), candidates(r, p, _, _)", "sex: 'X'"),
        (
            "Q() :- polls(_, _; 'Trump'; 'Rubio'), polls(_, _), voters(_, 'PhD', _, _), first('Trump') = 9",
            None,
        ),
        ("Q(v) :- polls(v, _), first('Trump') = 1 or first(x: candidates(x, 'D', _, _)) = 1", None),
    ],
)
def test_a_name_that_matches_nothing_draws_one_warning(polls, query, says):  # noqa: F811
    calls = ["pref.query(%s, %s, 0.1)"] * 3
    if says:
        calls += ["pref.query(%s, %s)", "pref.rewrite(%s, %s)", "pref.create_view('v', %s, %s)"]
    for call in calls:
        found = warnings_of(polls, f"SELECT * FROM {call}", [query, '["trump"]'])
        assert [says in each for each in found] == [True] * bool(says), found


def test_an_item_that_few_sessions_rank_draws_no_warning(db):
    db.execute(r"""
        CREATE TABLE p AS SELECT pref.mallows('{a,b}', 1) AS model FROM generate_series(1, 5);
        INSERT INTO p VALUES ('{"kind":"mallows","items":["\u00e9","c\"d"],"phi":1}');
    """)
    assert warnings_of(db, "SELECT pref.confidence(%s)", ["""Q() :- p('é'; 'a'), p('c"d'; 'a')"""]) == []


def test_an_empty_parameter_is_no_item(fans):
    for _ in range(2):
        assert confidence(fans, "Q() :- fans(_; $1; 'b')", ["a"]) == pytest.approx(0.8)
        with pytest.raises(psycopg.errors.InvalidParameterValue, match="must not be empty"):
            confidence(fans, "Q() :- fans(_; $1; 'b')", [""])


@pytest.mark.parametrize("head", ["", "x"])
@pytest.mark.parametrize("body", ["fans(x; $1; 'b')", "fans(x; l; 'b'), names(l), l = $1"])
def test_an_inlined_rewrite_answers_each_call(fans, head, body):
    fans.execute("CREATE TABLE names (name) AS VALUES ('a'), ('b')")
    sql = value(fans, "SELECT pref.rewrite(%s)", [f"Q({head}) :- {body}"])
    fans.execute(f"""CREATE FUNCTION above_b(text) RETURNS SETOF float8 LANGUAGE sql STABLE
        AS $body$ SELECT probability FROM ({sql}) AS q $body$""")
    calls = (
        "SELECT (SELECT coalesce(sum(p), 0) FROM above_b(item) AS p) FROM unnest('{a,b,a}'::text[]) AS item"
    )
    assert [p for (p,) in fans.execute(calls)] == pytest.approx([0.8, 0, 0.8])


@pytest.mark.parametrize(
    ("test", "change"),
    [
        ("t < '2020-01-02 15:00'", "SET TimeZone = 'Asia/Tokyo'"),
        ("t < timestamptz '2020-01-02 15:00'", "SET TimeZone = 'Asia/Tokyo'"),
        ("d = '01/02/2020'", "SET DateStyle = 'ISO, DMY'"),
        ("d = '01/02/2020'::date", "SET DateStyle = 'ISO, DMY'"),
        ("later > 'now'", "UPDATE timed SET later = now()"),
        (
            "m = 'calm'",
            "ALTER TYPE mood RENAME VALUE 'calm' TO 'was'; ALTER TYPE mood RENAME VALUE 'wild' TO 'calm'",
        ),
    ],
)
def test_a_constant_is_read_at_each_call(db, test, change):
    db.execute("""
        SET TimeZone = 'UTC'; SET DateStyle = 'ISO, MDY'; CREATE TYPE mood AS ENUM ('calm', 'wild');
        CREATE TABLE timed AS SELECT timestamptz '2020-01-02 12:00' AS t, date '2020-01-02' AS d,
            now() + '1 day' AS later, mood 'calm' AS m, pref.mallows('{a,b}', 0.25) AS model;
    """)
    query = f"Q() :- timed(t, d, later, m; 'a'; 'b'), {test}"
    assert [confidence(db, query) for _ in range(3)] == pytest.approx([0.8] * 3)
    db.execute(change)
    assert confidence(db, query) == 0


@pytest.mark.parametrize(("encoding", "name"), [("LATIN1", "é"), ("EUC_JP", "漢")])
def test_names_in_another_encoding(new_db, encoding, name):
    db = new_db(f"TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'")
    db.execute(f"""
        CREATE EXTENSION pgpref CASCADE; SET log_min_messages = panic;
        CREATE TABLE {name} AS SELECT varchar '{name}' AS {name}, pref.mallows('{{{name},b}}', 0.25) AS model;
    """)
    query = f"Q(x) :- {name}({name}: x; '{name}'; 'b'), x = '{name}'"
    for _ in range(3):
        rows = db.execute("SELECT answer->>'x', probability FROM pref.query(%s)", [query]).fetchall()
        assert rows == [(name, pytest.approx(0.8))]
    assert "method: exact" in value(db, "SELECT string_agg(line, ' ') FROM pref.explain(%s) line", [query])
    [warning] = warnings_of(db, "SELECT pref.query(%s)", [query.replace("'b'", f"'{name}s'")])
    assert f"'{name}s' Did you mean \"{name}\"" in warning


def test_fractional_voters(db):
    db.execute("""CREATE TABLE survey AS
        SELECT id, id * 0.85 AS voters, pref.mallows('{a,b}', 0.25) AS model
        FROM generate_series(1, 2) AS id""")
    query = "Q() :- survey(id: _; 'a'; 'b')"
    for tolerance in (0, 0.1):
        row = db.execute("SELECT * FROM pref.query(%s, '[]', %s)", [query, tolerance]).fetchone()
        assert row[1:] == pytest.approx((1 - 0.2**2.55, 0.8 * 2.55, 0))
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="Count whole voters"):
        confidence(db, "Q() :- survey(id: 1; 'a'; 'b'), survey(id: 2; 'b'; 'a')", tolerance=0.1)
