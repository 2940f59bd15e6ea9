"""Events in plain SQL."""

from random import Random

import psycopg
import pytest

from pgpref.models import stored
from tests.events import random_formulas as formulas
from tests.inference import random_cases
from tests.oracles import enumeration
from tests.support import psql, run, value
from tests.workload import SETUP

MODEL = "pref.mallows('{a,b,c}', 0.5)"
NUMBERS = "pref.mallows(ARRAY(SELECT n::text FROM generate_series(1, {}) AS n), 0.9)"
NEGATED = "(SELECT pref.not(pref.any_of(pref.above('é', '1'))))"
WIDE = """(SELECT pref.any_of(pref.above(a::text, b::text))
    FROM generate_series(4, 400) AS a, generate_series(1, 2) AS b)"""


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-13)


def sqlstate(db, sql, params=None):
    with pytest.raises(psycopg.Error) as caught:
        db.execute(sql, params)
    return caught.value.sqlstate


def test_random_formulas_agree_with_enumeration(db):
    for seed in range(80):
        rng = Random(seed)
        formula = formulas.some_formula(rng)
        items = rng.sample(formulas.ITEMS, rng.choice([3, 4, 5]))
        model, distribution = random_cases.some_model(rng, items, depth=1)
        asked = [stored.dump(model), value(db, f"SELECT {formulas.sql(formula)}")]
        try:
            formulas.holds(formula, items)
        except formulas.Unranked:
            assert sqlstate(db, "SELECT pref.prob(%s::pref.model, %s::pref.event)", asked) == "22023", seed
            continue
        agreeing = {r: p for r, p in distribution.items() if formulas.holds(formula, r)}
        expected = sum(agreeing.values())
        assert value(db, "SELECT pref.prob(%s::pref.model, %s::pref.event)", asked) == close(expected), seed
        leading = sum(p for ranking, p in agreeing.items() if ranking[0] == items[0])
        joint = f"""SELECT coalesce(sum(probability), 0) FROM pref.joint_positions(
            %s, '{{first(x1)}}', '{{"x1": ["{items[0]}"]}}', %s::pref.event) WHERE positions[1] = 1"""
        assert value(db, joint, asked) == close(leading), seed
        if expected > 1e-9:
            given = f"SELECT pref.prob(pref.given(%s, %s::pref.event), pref.in_top('{items[0]}', 1))"
            assert value(db, given, asked) == close(leading / expected), seed


def some_rule(rng):
    """A rule over polls and candidates, and the FROM and WHERE of its witnesses."""
    names = "lrm"[: rng.randint(2, 3)]
    edges = [rng.sample([*names, "'Trump'"], 2) for _ in range(rng.randint(1, 3))]
    used = [name for name in names if any(name in edge for edge in edges)]
    atoms = [f"polls(v, d; {a}; {b})" for a, b in edges] + [
        f"candidates({n}, p{n}, s{n}, e{n})" for n in used
    ]
    tests = ["true"]
    for _ in range(rng.randint(0, 3)):
        a, b = rng.choice(used), rng.choice(used)
        column, constant = rng.choice([("party", "'D'"), ("sex", "'M'"), ("edu", "'JD'")])
        operator = rng.choice(["=", "<>", "<"])
        atoms.append(f"{column[0]}{a} {operator} {constant if a == b else column[0] + b}")
        tests.append(f"{a}.{column} {operator} {constant if a == b else f'{b}.{column}'}")
    parts = [f"pref.above({', '.join(t if len(t) > 1 else f'{t}.cand' for t in edge)})" for edge in edges]
    if rng.random() < 0.3:
        atoms.append(f"first({used[0]}) <= 2")
        parts.append(f"pref.in_top({used[0]}.cand, 2)")
    tables = ", ".join(f"candidates AS {name}" for name in used)
    event = f"SELECT pref.any_of(pref.and({', '.join(parts)})) FROM {tables} WHERE {' AND '.join(tests)}"
    return f"Q() :- {', '.join(atoms)}", event


def test_random_rules_agree_with_their_plain_form(db):
    db.execute(SETUP)
    db.execute("""
        INSERT INTO candidates VALUES ('Stein', 'G', 'F', 'MD'), ('Nobody', 'D', 'F', 'JD');
        INSERT INTO polls VALUES
            ('Cat', 'Oct-5', pref.plackett_luce('{Stein,Trump,Clinton,Rubio,Sanders}', '{1,2,3,4,5}')),
            ('Eve', 'Oct-5', pref.mallows('{Stein,Clinton,Rubio}', 0.7))""")
    for seed in range(60):
        rule, event = some_rule(Random(seed))
        expected = db.execute("SELECT probability, expected_sessions FROM pref.query(%s)", [rule]).fetchone()
        plain = f"SELECT pref.any_of(p), sum(p) FROM polls, pref.prob(model, ({event})) AS p"
        assert db.execute(plain).fetchone() == close(expected), rule


def test_all_of_passes_over_the_items_that_each_row_lacks(db):
    rows = db.execute("""
        SELECT pref.prob(pref.mallows(items, 1), (
            SELECT pref.all_of(pref.above(l, 'z')) FROM unnest('{a,b,c}'::text[]) AS l))
        FROM (VALUES ('{a,b,c,z}'::text[]), ('{a,b,z}'), ('{a,b,c,z}'), ('{a,b,c}')) AS t (items)""")
    assert [p for (p,) in rows] == close([0.25, 1 / 3, 0.25, 0])


@pytest.mark.parametrize("call", ["prob", "given", "explain"])
@pytest.mark.parametrize(
    "event",
    [
        "pref.above('a', 'B')",
        "pref.not(pref.in_top('B', 1))",
        "pref.or(VARIADIC ARRAY(SELECT pref.in_top('B', n) FROM generate_series(1, 20) AS n))",
        "pref.and(pref.above('B'), (SELECT pref.all_of(pref.above('a', 'new'))))",
    ],
)
def test_outside_an_aggregate_an_unranked_item_is_a_slip(db, call, event):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match='names "B"') as caught:
        db.execute(f"SELECT pref.{call}({MODEL}, {event})")
    assert 'Did you mean "b"' in caught.value.diag.message_hint


def test_all_of_no_rows_warns_once_in_a_statement(db):
    warnings = []
    db.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
    sql = f"""SELECT sum(pref.prob({MODEL}, (SELECT pref.all_of(pref.above('a', x))
        FROM unnest('{{b}}'::text[]) AS x WHERE n > %s))) FROM generate_series(1, 3) AS n"""
    assert (value(db, sql, [0]), warnings) == (close(2), [])
    assert [value(db, sql, [3]), value(db, sql, [3])] == [3, 3]
    assert warnings == ["pgpref: all_of has no rows, so it is true of every ranking"] * 2


def test_a_stored_union_or_set_keeps_passing_over_unranked_items(db):
    for stored_event, expected in [
        ('{"or":[{"above":["a","b"]},{"above":["new","c"]}]}', 2 / 3),
        ('{"above":[{"some":["a","b"]},"new"]}', 0),
        ('{"not":{"above":[{"some":["x","y"]},"a"]}}', 1),
    ]:
        assert value(db, f"SELECT pref.prob({MODEL}, %s::pref.event)", [stored_event]) == close(expected)


def test_null_follows_sql(db):
    yes, no, maybe = "'true'::pref.event", "'false'::pref.event", "pref.above('a', 'b')"
    for sql, expected in [
        ("pref.above('a', NULL)", None),
        ("pref.in_top(NULL, 1)", None),
        ("pref.not(NULL)", None),
        (f"pref.and({maybe}, NULL)", None),
        (f"pref.or({no}, NULL)", None),
        (f"pref.and({no}, NULL)", "false"),
        (f"pref.or(NULL, {yes})", "true"),
        ("pref.all_of(NULL::pref.event)", "true"),
        (f"pref.any_of(e) FROM (VALUES ({maybe}), (NULL)) AS t (e)", '{"or":[{"above":["a","b"]}]}'),
        (f"pref.prob({MODEL}, NULL::pref.event)", None),
    ]:
        assert value(db, f"SELECT {sql}") == expected, sql


def test_item_names_are_data(db):
    for name in ["O'Neill > x", 'a","b', "\\", "", "x1", "\x1e", "é\n😀"]:
        model = stored.encode({"kind": "mallows", "items": [name or "c", "a", "b"], "phi": 1})
        event = "(SELECT pref.any_of(pref.above(%(name)s, r)) FROM unnest('{a,b}'::text[]) AS r)"
        asked = {"model": model, "name": name}
        assert value(db, f"SELECT pref.prob(%(model)s, {event})", asked) == close(2 / 3 if name else 0)
        if name:
            given = f"SELECT pref.prob(pref.given(%(model)s, {event}), pref.in_top(%(name)s, 1))"
            assert value(db, given, asked) == close(0.5)


def test_untyped_arguments_resolve_as_they_did(db):
    model = value(db, f"SELECT {MODEL}")
    assert value(db, f"""SELECT pref.prob('{model}', 'x > y', '{{"x": ["a"], "y": ["b"]}}')""") == close(
        2 / 3
    )
    assert db.execute("SELECT pref.any_of('0.5'), pref.any_of(NULL)").fetchone() == (0.5, 0)
    assert db.execute(f"SELECT pref.prob({MODEL}, NULL), pref.given({MODEL}, NULL)").fetchone() == (
        None,
        None,
    )
    db.execute(f"CREATE TABLE t AS SELECT {MODEL} AS model")
    for call, types in [
        ("any_of($1)", "double precision"),
        ("prob($1, $2)", "pref.model,text"),
        ("prob($1, $2, $3)", "pref.model,text,jsonb"),
        ("given($1, $2)", "pref.model,text"),
        ("explain($1, $2)", "text,jsonb"),
        ("joint_positions($1, $2, $3)", "pref.model,text[],jsonb"),
        ("joint_positions($1, $2, $3, $4)", "pref.model,text[],jsonb,text"),
    ]:
        db.execute(f"DEALLOCATE ALL; PREPARE p AS SELECT pref.{call}")
        found = "SELECT array_to_string(parameter_types, ',') FROM pg_prepared_statements WHERE name = 'p'"
        assert db.execute(found, prepare=False).fetchone() == (types,)


def test_the_language_inside_a_value_is_as_strict(db):
    for event in ["pref.event($$'a' > 'b'$$)", "pref.event($$'a' > 'b'$$::text)"]:
        assert value(db, f"SELECT pref.prob({MODEL}, pref.not({event}))") == close(1 / 3)
    for call in ["prob", "given", "explain"]:
        assert sqlstate(db, f"SELECT pref.{call}({MODEL}, pref.event($$'a' > 'B'$$))") == "22023"
    assert sqlstate(db, "SELECT pref.event('x > y')") == "22023"
    assert sqlstate(db, "SELECT pref.event('x >', '{}')") == "42601"
    assert sqlstate(db, f"""SELECT pref.prob({MODEL}, pref.above('a'), '{{"x": []}}')""") == "22023"


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        '{"above": [1]}',
        '{"above": ["a"], "or": []}',
        '{"above": ["a", {"some": ["b", "c"]}, {"every": ["d", "e"]}]}',
        '{"above": ["a"], "distinct": 1}',
        '{"above": [{"some": []}]}',
        '{"in_top": ["a", true]}',
        '{"pattern": ["a", "b"], "edges": [[0, 2]]}',
        '{"event": "x > y", "labels": {"x": "a", "y": []}}',
        '{"above":["\\u0000"]}',
    ],
)
def test_a_malformed_value_is_refused(db, text):
    assert sqlstate(db, "SELECT %s::pref.event", [text]) == "22023"


def test_nesting_has_one_limit_for_writing_and_reading(db):
    nested = """WITH RECURSIVE t (n, e) AS (SELECT 0, pref.not(pref.above('b', 'a')) UNION ALL
        SELECT n + 1, CASE n %% 2 WHEN 0 THEN pref.or(e, pref.above('a', 'a'))
        ELSE pref.and(e, pref.above('a')) END FROM t WHERE n < %s)
        SELECT pref.prob(pref.mallows('{a,b}', 0.5), e) FROM t ORDER BY n DESC LIMIT 1"""
    assert value(db, nested, [100]) == close(2 / 3)
    assert sqlstate(db, nested, [101]) == "54000"


def test_an_edited_value_cannot_pass_for_the_one_that_it_was(db):
    text, model = value(db, f"SELECT {WIDE}"), NUMBERS.format(4)
    ask = f"SELECT pref.prob({model}, %s::pref.event)"
    before, edited = value(db, ask, [text]), text.replace('"4"', '"3"')
    assert sqlstate(db, ask, [edited]) == "22023"
    assert value(db, ask, ["{" + edited.split(",", 1)[1]]) > before


def test_a_long_event_reaches_python_once(db):
    db.execute("SET track_functions = 'all'")
    with db.transaction():
        total = value(db, f"SELECT sum(pref.prob({NUMBERS.format(4)}, {WIDE})) FROM generate_series(1, 100)")
        assert value(db, "SELECT calls FROM pg_stat_xact_user_functions WHERE funcname = '_event_prob'") == 1
    assert total == close(
        100 * value(db, f"SELECT pref.prob({NUMBERS.format(4)}, $$'4' > '1' or '4' > '2'$$)")
    )


def test_a_long_event_that_is_known_conditions_and_filters_alike(db):
    model, text = NUMBERS.format(4), "$$'4' > '1' or '4' > '2'$$"
    for sql in [
        f"SELECT pref.prob(pref.given({model}, EVENT), pref.in_top('4', 1))",
        f"SELECT sum(probability) FROM pref.joint_positions({model}, '{{size}}', '{{}}', EVENT)",
    ]:
        answers = [value(db, sql.replace("EVENT", event)) for event in (WIDE, WIDE)]
        assert answers == close([value(db, sql.replace("EVENT", text))] * 2)


def test_workers_and_generic_plans_give_the_same_answers(db):
    db.execute("""CREATE TABLE sessions AS
        SELECT pref.mallows(ARRAY[n % 7 + 4, 1, 2, 3]::text[], n / 3000.0) AS model
        FROM generate_series(1, 3000) AS n""")
    sql = f"SELECT sum(pref.prob(model, {WIDE})) FROM sessions"
    expected = value(db, sql)
    db.execute("""SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
        SET min_parallel_table_scan_size = 0;
        SET parallel_leader_participation = off; SET plan_cache_mode = force_generic_plan""")
    assert "Parallel Seq Scan" in str(db.execute(f"EXPLAIN {sql}").fetchall())
    assert value(db, sql) == close(expected)
    bound = "SELECT sum(pref.prob(model, %s::pref.event, tolerance => %s)) FROM sessions"
    assert db.execute(bound, [value(db, f"SELECT {WIDE}"), 0.0], prepare=True).fetchone() == close(
        (expected,)
    )


def test_a_large_relation_is_narrowed_to_each_model(db):
    event = """(SELECT pref.any_of(pref.above(a::text, b::text))
        FROM generate_series(1, 300) AS a, generate_series(1, 300) AS b WHERE a > b)"""
    rows = db.execute(f"""SELECT pref.prob(pref.mallows(ARRAY[n, n + 5, n + 9, 999]::text[], 1), {event})
        FROM generate_series(1, 20) AS n""")
    assert [p for (p,) in rows] == close([5 / 6] * 20)


def test_groups_and_windows_outlast_their_batches(db):
    rows = db.execute("""
        SELECT pref.any_of(pref.in_top(n::text, 1)) OVER (ORDER BY n / 300),
            pref.all_of(pref.in_top(n::text, 1)) OVER (ORDER BY n / 300)
        FROM generate_series(0, 899) AS n""").fetchall()
    groups = """SELECT pref.any_of(pref.in_top(n::text, 1)), pref.all_of(pref.in_top(n::text, 1))
        FROM generate_series(1, 3) AS g, generate_series(0, 300 * g - 1) AS n GROUP BY g ORDER BY g"""
    assert rows[::300] == db.execute(groups).fetchall()


def test_events_are_stored_and_dumped(server, db, new_db):
    db.execute(f"""CREATE TABLE asked (event) AS
        VALUES ({WIDE}), (pref.event($$'2' > '1'$$)), ({NEGATED}), ({WIDE})""")
    restored = new_db("")
    psql(server, restored, input=run(server, db, "pg_dump"))
    sql = f"SELECT event, pref.prob({NUMBERS.format(5)}, event) FROM asked GROUP BY event ORDER BY 2"
    assert restored.execute(sql).fetchall() == db.execute(sql).fetchall()
    assert len(db.execute(sql).fetchall()) == 3


@pytest.mark.parametrize(
    "event",
    [WIDE, NEGATED, "pref.event($$'2' > '1'$$)", "pref.and(VARIADIC '{}')"],
)
def test_events_cast_to_json_and_back(db, event):
    shown, cast, by_cast, by_record = db.execute(f"""
        SELECT to_jsonb(e), e::jsonb, pref.prob(model, e::jsonb::pref.event) - pref.prob(model, e),
            pref.prob(model, back) - pref.prob(model, e)
        FROM (SELECT {event} AS e, {NUMBERS.format(5)} AS model) AS asked,
            jsonb_to_record(jsonb_build_object('back', e)) AS record (back pref.event)""").fetchone()
    assert isinstance(shown, dict | bool)
    assert (shown, by_cast, by_record) == (cast, 0, 0)
    assert value(db, f"SELECT {WIDE}::jsonb::pref.event = {WIDE}")


@pytest.mark.parametrize("json", ["1", "[]", '{"above": [1, 2]}'])
def test_other_json_is_no_event(db, json):
    assert sqlstate(db, "SELECT %s::jsonb::pref.event", [json]) == "22023"


@pytest.mark.parametrize("event", ["pref.above('b', 'a')", "pref.and(VARIADIC '{}')"])
def test_a_client_can_pass_a_value_back_untyped(db, event):
    asked, passed = (
        f"SELECT pref.prob({MODEL}, %(e)s), pref.given({MODEL}, %(e)s)",
        value(db, f"SELECT {event}"),
    )
    untyped = db.execute(asked, {"e": passed}).fetchone()
    typed = db.execute(asked.replace("%(e)s", "%(e)s::pref.event"), {"e": passed}).fetchone()
    assert untyped == typed


@pytest.mark.parametrize("aggregate", ["any_of", "all_of"])
def test_aggregates_take_distinct(db, aggregate):
    assert value(
        db,
        f"""SELECT pref.{aggregate}(DISTINCT event) = pref.{aggregate}(event)
        FROM unnest('{{b,c,b}}'::text[]) AS item, pref.above(item, 'a') AS event""",
    )


def test_explain_shows_the_labels_and_the_method(db):
    lines = [line for (line,) in db.execute(f"SELECT pref.explain({NUMBERS.format(30)}, {WIDE})")]
    assert (lines[0], lines[2]) == ("event: x1 > x2", "label x2: '1', '2'")
    assert lines[1].endswith("and 17 more")
    assert lines[3].startswith("method: exact, by templates")


def test_a_tolerance_answers_what_is_past_the_budget(db):
    distribution = enumeration.plackett_luce_distribution("abc", [1, 2, 3])
    expected = enumeration.chance(distribution, lambda ranking: ranking.index("a") < ranking.index("b"))
    luce = "pref.plackett_luce('{a,b,c}', '{1,2,3}')"
    for event in ["$$'a' > 'b'$$", "pref.above('a', 'b')"]:
        for arguments in ["tolerance => 0.01, seed => 3", "'{}', 0.01, 3"]:
            assert value(db, f"SELECT pref.prob({luce}, {event}, {arguments})") == pytest.approx(
                expected, abs=0.01
            )
        assert sqlstate(db, f"SELECT pref.prob({luce}, {event}, tolerance => -1)") == "22023"
    # Thirty independent coins, of which at least one must fall.
    uniform = NUMBERS.format(200).replace("0.9", "1")
    coins = """(SELECT pref.any_of(pref.above(VARIADIC ARRAY[n, n + 1, n + 2, n + 3]::text[]))
        FROM generate_series(1, 120, 4) AS n)"""
    db.execute("SET pref.max_seconds = 2")
    assert sqlstate(db, f"SELECT pref.prob({uniform}, {coins})") == "54000"
    first, again, other = (
        value(db, f"SELECT pref.prob({uniform}, {coins}, '{{}}', 0.02, {n})") for n in (1, 1, 2)
    )
    assert first == again != other
    assert first == pytest.approx(1 - (23 / 24) ** 30, abs=0.02)


def test_witnesses_count_against_the_memory_budget(db):
    db.execute("SET pref.max_memory = '4MB'")
    any_of = "SELECT pref.any_of(pref.in_top((n %% %s)::text, 1)) FROM generate_series(1, 10000) AS n"
    assert sqlstate(db, any_of, [10000]) == "54000"
    assert value(db, any_of, [2]) == '{"or":[{"in_top":[{"some":["0","1"]},1]}]}'
