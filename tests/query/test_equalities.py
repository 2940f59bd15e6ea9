"""Keys of every type are joined, grouped and printed under one equality: that of a join in plain SQL."""

from itertools import product

import pytest

from tests.query.random_queries import ODD_SETUP
from tests.query.test_queries import answers, confidence
from tests.support import value

SPELLINGS = "'ann', 'Ann', 'ANN', 'bob'"
NUMBERS = "'1', '1.0', '1.00', '0.1', '0.10000000000000000001', '9007199254740992', '9007199254740993'"
# In Berlin there was no 02:30 on that day, so it is read as 03:30.
TIMES = "'2020-03-29 02:30', '2020-03-29 03:30', '2020-03-29 00:00'"
FAMILIES = {
    "strings": dict.fromkeys(["text", "citext", "text COLLATE ci", 'text COLLATE "C"'], SPELLINGS),
    "numbers": dict.fromkeys(["numeric", "float8", "real"], NUMBERS)
    | {"int8": "'1', '9007199254740992', '9007199254740993'"},
    "times": dict.fromkeys(["timestamp", "timestamptz", "date"], TIMES),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_join_of_keys_agrees_with_plain_sql(db, family):
    db.execute(f"{ODD_SETUP}; SET TimeZone = 'Europe/Berlin'")
    for (left, lefts), (right, rights) in product(FAMILIES[family].items(), repeat=2):
        if left != right and "COLLATE" in left and "COLLATE" in right:
            continue
        db.execute(f"""
            DROP TABLE IF EXISTS p, seen;
            CREATE TABLE p (id serial, key {left}, model pref.model);
            CREATE TABLE seen (id serial, key {right});
            INSERT INTO p (key) SELECT k::{left} FROM unnest(ARRAY[{lefts}]) AS k;
            INSERT INTO seen (key) SELECT k::{right} FROM unnest(ARRAY[{rights}]) AS k;
            UPDATE p SET model = pref.mallows('{{0,1,2,3,4,5,6,7}}', 1);
        """)
        matches = db.execute("SELECT p.id, count(*) FROM p JOIN seen ON p.key = seen.key GROUP BY 1")
        expected = {(session,): count / (count + 1) for session, count in matches}
        by_session = "Q(s) :- p(s, k; l; '0'), seen(l, k)"
        assert answers(db, by_session) == pytest.approx(expected), (left, right)
        for head in ("", "k"):
            query = by_session.replace("Q(s)", f"Q({head})")
            total = value(db, "SELECT sum(expected_sessions) FROM pref.query(%s)", [query])
            assert total == pytest.approx(sum(expected.values())), (left, right)


@pytest.mark.parametrize(
    ("column", "spellings"),
    [
        ("citext", ["a", "A"]),
        ("text COLLATE ci", ["a", "A"]),
        ("numeric", ["1.0", "1.00"]),
        ("float8", ["0", "-0"]),
        ("interval", ["1 day", "24:00:00"]),
    ],
)
def test_items_that_are_equal_in_their_type_stay_apart(db, column, spellings):
    db.execute(f"{ODD_SETUP}; CREATE TABLE names (name {column})")
    db.cursor().executemany("INSERT INTO names VALUES (%s)", [[each] for each in spellings])
    for ranked in ([spellings[0]], [spellings[1]], spellings):
        db.execute("DROP TABLE IF EXISTS p")
        db.execute("CREATE TABLE p AS SELECT pref.mallows(%s, 1) AS model", [[*ranked, "b"]])
        query = "Q(l) :- p(l; 'b'), names(l)"
        rows = db.execute(
            f"SELECT l::text, probability FROM ({value(db, 'SELECT pref.rewrite(%s)', [query])}) q"
        )
        assert sorted(rows) == [(name, 0.5) for name in sorted(ranked)]
        assert confidence(db, query.replace("Q(l)", "Q()")) == pytest.approx(len(ranked) / (len(ranked) + 1))


def test_a_numeric_item_is_still_ordered_as_a_number(db):
    db.execute("""
        CREATE TABLE prices (price) AS VALUES (9.50), (10.0);
        CREATE TABLE p AS SELECT pref.mallows('{9.50,10.0,b}', 1) AS model;
    """)
    assert answers(db, "Q(l) :- p(l; 'b'), prices(l), l > 9.6") == {(10,): 0.5}
    assert answers(db, "Q(l, r) :- p(l; r), prices(l), prices(r), l < r") == {(9.5, 10): 0.5}
    assert confidence(
        db, "Q() :- p(l; r), p(l; 'b'), p('b'; r), prices(l), prices(r), l < r"
    ) == pytest.approx(1 / 6)


def test_a_union_of_other_collations_counts_no_session_twice(db):
    db.execute(f"""{ODD_SETUP};
        CREATE TABLE p AS SELECT pref.mallows('{{a,b,c}}', 1) AS model;
        CREATE TABLE q AS SELECT text 'x' COLLATE ci AS tag, pref.mallows('{{a,b}}', 1) AS model;
        CREATE TABLE tags (item, tag) AS VALUES ('a', 'k'), ('c', 'K');
    """)
    found = answers(db, "Q(t) :- p(l; 'b'), tags(l, t). Q(t) :- q(t; 'a'; 'b').")
    assert found == pytest.approx({("k",): 0.5, ("K",): 0.5, ("x",): 0.5})


def test_a_union_of_other_numbers_counts_no_session_twice(db):
    db.execute("""
        CREATE TABLE p AS SELECT pref.mallows('{a,b,c}', 1) AS model;
        CREATE TABLE q AS SELECT float8 '2' AS tag, pref.mallows('{a,b}', 1) AS model;
        CREATE TABLE tags (item, tag) AS VALUES ('a', 1), ('c', 1.00000000000000000001);
    """)
    found = answers(db, "Q(t) :- p(l; 'b'), tags(l, t). Q(t) :- q(t; 'a'; 'b').")
    assert found == pytest.approx({(1,): 2 / 3, (2,): 1 / 2})


@pytest.mark.parametrize(
    ("sessions", "people"),
    [
        ("text COLLATE ci", "CREATE TABLE people (who text PRIMARY KEY)"),
        ("citext", "CREATE TABLE people (who citext); CREATE UNIQUE INDEX ON people (who text_ops)"),
    ],
)
def test_a_key_under_a_finer_equality_is_no_key(db, sessions, people):
    db.execute(f"""{ODD_SETUP}; {people};
        INSERT INTO people VALUES ('ann'), ('ANN');
        CREATE TABLE p AS SELECT 'ann'::{sessions} AS who, pref.mallows('{{a,b}}', 1) AS model;
    """)
    assert answers(db, "Q(v) :- p(v; 'a'; 'b'), people(v)") == {("ann",): 0.5}


@pytest.mark.parametrize(
    ("key", "item"),
    [
        ("timestamp '2020-01-02 10:00'", "2020-01-02 10:00:00"),
        ("timestamptz '2020-01-02 10:00+01'", "2020-01-02 09:00:00+00"),
        ("interval '1 day'", "1 day"),
        ("float8 '0.1234567890123456'", "0.1234567890123456"),
        ("bytea 'a'", "\\x61"),
    ],
)
def test_an_item_is_spelt_the_same_under_any_settings(db, key, item):
    db.execute(f"CREATE TABLE keys AS SELECT {key} AS key")
    db.execute("CREATE TABLE p AS SELECT pref.mallows(%s, 0.25) AS model", [[item, "b"]])
    db.execute("SELECT pref.create_view('v', $$Q() :- p(l; 'b'), keys(l)$$)")
    db.execute("""SET DateStyle = German; SET TimeZone = 'Asia/Tokyo'; SET IntervalStyle = iso_8601;
        SET extra_float_digits = -3; SET bytea_output = escape""")
    assert value(db, "SELECT probability FROM v") == pytest.approx(0.8)
    assert confidence(db, f"Q() :- p({key}; 'b')") == pytest.approx(0.8)
    assert list(answers(db, "Q(l) :- p(l; 'b'), keys(l)").values()) == [pytest.approx(0.8)]


@pytest.mark.parametrize(("test", "expected"), [("x = {}", 0.8), ("x > {}", 0), ("reals({}, _)", 0.8)])
def test_a_number_beside_a_real_is_a_real(db, test, expected):
    db.execute("""
        CREATE TABLE reals AS SELECT real '0.1' AS x, text 'a' AS item;
        CREATE TABLE p AS SELECT pref.mallows('{a,b}', 0.25) AS model;
    """)
    for number in ("0.1", "'0.1'", "$1") * 2:
        query = f"Q() :- p(l; 'b'), reals(x, l), {test.format(number)}"
        assert confidence(db, query, [0.1]) == pytest.approx(expected)
