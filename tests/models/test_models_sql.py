"""Models and events as users meet them, in SQL."""

import json

import psycopg
import pytest

from tests.support import value

ABC = "pref.mallows('{a,b,c}', 0.5)"


def many(size, phi=0.9):
    return f"pref.mallows(ARRAY(SELECT n::text FROM generate_series(1, {size}) n), {phi})"


def failure(db, sql):
    with pytest.raises(psycopg.Error) as caught:
        db.execute(sql)
    return caught.value


BAD_VALUES = [
    ("pref.mallows('{}', 0.5)", "at least one item"),
    ("pref.mallows('{{a,b},{c,d}}', 0.5)", "one-dimensional"),
    ("pref.mallows('{a,b,a}', 0.5)", '"a" more than once'),
    ("pref.mallows('{a}', -0.1)", "between 0 and 1"),
    ("pref.generalized_mallows('{a,b}', '{1}')", "2 elements"),
    ("pref.generalized_mallows('{a,b}', '{1,NULL}')", "without NULL"),
    ("pref.generalized_mallows('{a,b}', '{1,NaN}')", "between 0 and 1"),
    ("pref.rim('{a,b}', '{{0.5,0.5},{0.5,0.5}}')", "must be 0 after"),
    ("pref.rim('{a,b}', '{1,1}')", "row 1"),
    ("pref.rim('{a,b}', '{{1,0},{1.5,-0.5}}')", "between 0 and 1"),
    ("pref.plackett_luce('{a,b}', '{1,0}')", "above 0"),
    ("pref.plackett_luce('{a,b}', '{1,Infinity}')", "finite"),
    (f"pref.mixture(ARRAY[{ABC}, NULL], '{{1,1}}')", "without NULL"),
    (f"pref.mixture(ARRAY[{ABC}], '{{0}}')", "above 0"),
    (f"pref.mixture(ARRAY[{ABC}, pref.mallows('{{a,b}}', 1)], '{{1,1}}')", "same items"),
    (f"pref.likelihood({ABC}, '{{a,b}}')", 'lacks "c"'),
    (f"pref.likelihood({ABC}, '{{a,b,c,d}}')", '"d", which is not an item'),
    (f"pref.sample({ABC}, -1, 0)", "negative"),
    (f"pref.prob({ABC}, 'x > y', '[]')", "JSON object"),
    (f"""pref.prob({ABC}, 'x > y', '{{"x": "a", "y": []}}')""", '"x" must be an array'),
    (f"""pref.prob({ABC}, 'x > Y', '{{"x": [], "y": []}}')""", '"Y" is not defined'),
    (f"pref.top_matchings({ABC}, $$not 'a' > 'b'$$)", "takes a pattern"),
    (f"pref.joint_positions({ABC}, '{{NULL}}')", "without NULL"),
    (f"pref.given({ABC}, $$'a' > 'b' > 'a'$$)", "impossible"),
    ("pref.given(pref.mallows('{a,b}', 0), pref.ballot('{b}', 'last'))", "impossible"),
    (f"pref.given({ABC}, pref.ballot('{{z}}', 'last'))", '"z", which is not an item'),
    ("'mallows'::pref.model", "malformed model"),
    ("""'{"kind": "mallows", "items": ["a"]}'::pref.model""", "phi"),
    (
        f"""('{{"kind": "conditioned", "evidence": [1], "prior": ' || {ABC}::text || '}}')::pref.model""",
        "malformed",
    ),
]


def test_bad_values_name_their_cause(db):
    for sql, cause in BAD_VALUES:
        error = failure(db, f"SELECT {sql}")
        assert (error.sqlstate, cause in error.diag.message_primary) == ("22023", True), (sql, str(error))


def test_syntax_errors_point_at_the_place(db):
    places = {"a >": 4, "a < b": 3, "a > 'b": 5, "first(a) 3": 10, "(a > b": 7, "a > b c": 7, "": 1, "a": 2}
    for event, position in places.items():
        error = failure(db, f"SELECT pref.prob({ABC}, $${event}$$)")
        assert (error.sqlstate, error.diag.internal_position) == ("42601", str(position)), event


def test_limits_are_named(db):
    labels = {name: [str(n) for n in range(start, 3000, 7)] for start, name in enumerate("abcdef")}
    for sql, cause in [
        (many(10_001), "items"),
        (f"pref.prob({ABC}, repeat('not ', 101) || 'a > b')", "nesting"),
        (f"pref.prob({ABC}, repeat(' ', 100001))", "characters"),
        (f"pref.positions({many(2001)})", "table"),
        (f"pref.prob({many(3000)}, 'a > b > c > d > e > f', '{json.dumps(labels)}')", "too many cases"),
    ]:
        error = failure(db, f"SELECT {sql}")
        assert (error.sqlstate, cause in error.diag.message_primary) == ("54000", True), sql


def test_the_memory_budget_is_a_setting(db):
    labels = json.dumps({name: [str(n) for n in range(start, 100, 4)] for start, name in enumerate("abcd")})
    sql = f"SELECT pref.prob({many(100)}, 'a > b > c > d', '{labels}')"
    db.execute("SET pref.max_memory = '1MB'")
    assert "pref.max_memory" in failure(db, sql).diag.message_primary
    db.execute("SET pref.max_memory = 'lots'")
    assert failure(db, sql).sqlstate == "22023"
    db.execute("RESET pref.max_memory")
    assert value(db, sql) == pytest.approx(1)


def test_null_gives_null_or_no_rows(db):
    for sql in [
        "prob(NULL, 'a > b')",
        "mallows(NULL, 1)",
        "items(NULL::pref.model)",
        "likelihood(NULL, '{a}')",
    ]:
        assert value(db, f"SELECT pref.{sql}") is None
    for sql in ["positions(NULL)", "pairwise(NULL)", "sample(NULL, 1, 1)", "joint_positions(NULL, '{size}')"]:
        assert value(db, f"SELECT count(*) FROM pref.{sql}") == 0


def test_items_stay_text_whatever_they_hold(db):
    names = ['say "hi"', "back\\slash", "it's", " ", "NULL", "Ünï", "],", "tab\t", "x" * 300]
    for name in names:
        model = "pref.mallows(ARRAY[%(name)s, 'other'], 0.5)"
        given = {
            "name": name,
            "labels": json.dumps({"a b": [name]}),
            "event": "'other' > '" + name.replace("'", "''") + "'",
        }
        assert value(db, f"SELECT pref.items({model})", given) == [name, "other"]
        assert value(
            db, f"""SELECT pref.prob({model}, $$"a b" > 'other'$$, %(labels)s)""", given
        ) == pytest.approx(2 / 3)
        assert value(db, f"SELECT pref.prob({model}, %(event)s)", given) == pytest.approx(1 / 3)


def test_keys_of_other_types_are_compared_as_text(db):
    labels = '{"a": [1, null], "b": [2.50], "c": [true]}'
    assert value(db, "SELECT pref.prob(pref.mallows('{1,2.50,true}', 0), 'a > b > c', %s)", [labels]) == 1


def test_a_model_typed_by_hand_equals_a_built_one(db):
    typed = """'{ "phi": 0.5, "items": ["a", "\\u0062", "c"], "kind": "mallows" }'"""
    overridden = """'{"kind":"mallows","items":["a","b","c"],"phi":0.1,"fit":{},"phi":0.5}'"""
    for model in (typed, overridden):
        assert value(db, f"SELECT pref.prob({model}, $$'b' > 'c'$$)") == pytest.approx(2 / 3)


def test_models_can_be_grouped_and_compared(db):
    assert value(db, f"SELECT count(DISTINCT m) FROM (VALUES ({ABC}), ({ABC}), ({many(3)})) v (m)") == 2


def test_a_seed_fixes_the_sample(db):
    def drawn(count, seed):
        return [row for (row,) in db.execute(f"SELECT * FROM pref.sample({many(8)}, {count}, {seed})")]

    assert drawn(20, -5)[:10] == drawn(10, -5) != drawn(10, 5)


def test_conditioning_updates_the_weights_of_a_mixture(db):
    mixture = "pref.mixture(ARRAY[pref.mallows('{a,b}', 0.5), pref.mallows('{b,a}', 0.25)], '{1,1}')"
    weights = value(
        db, f"SELECT pref.describe(pref.given({mixture}, pref.ballot('{{a}}', 'last'))) -> 'weights'"
    )
    assert weights == pytest.approx([10 / 13, 3 / 13])


def test_a_top_k_ballot_over_many_items_is_cheap(db):
    db.execute("SET pref.max_seconds = 0.01")
    top = "ARRAY(SELECT n::text FROM generate_series(600, 4, -1) n)"
    model = f"pref.given({many(600)}, pref.ballot({top}, 'last'))"
    assert value(db, f"SELECT pref.prob({model}, $$'9' > '5' > '1' > '2' > '3'$$)") == pytest.approx(
        1 / 1.9 / 2.71
    )
