"""Expected positional scores against the probability of every ranking."""

from itertools import permutations

import psycopg
import pytest

from tests.support import value

MALLOWS = "pref.mallows('{c,a,d,b}', 0.6)"
WORTHS = "pref.plackett_luce('{a,b,c,d}', '{1,5,2,0.5}')"
MIXTURE = f"pref.mixture(ARRAY[{MALLOWS}, {WORTHS}], '{{1,3}}')"
MODELS = [
    MALLOWS,
    "pref.mallows('{e,b,a}', 0)",
    "pref.mallows('{a,f,b,c,e}', 1)",
    "pref.mallows('{a}', 0.3)",
    """pref.mallows(ARRAY[',', '],', 'Ó', ' ', '}'], 0.2)""",
    r"""pref.mallows(ARRAY['a","b', 'c\'], 0.2)""",
    """'{"kind":"mallows","items":["a", "b"],"phi":0.5}'::pref.model""",
    """'{"kind":"mallows","items":["a","b"],"phi":0.5} '::pref.model""",
    "(SELECT pref.fit_mallows(pref.ballot(r, 'last')) FROM (VALUES (ARRAY['a', 'b']), ('{c}')) v(r))",
    "pref.generalized_mallows('{d,c,b,a}', '{0.1,0.9,0,0.5}')",
    "pref.rim('{b,a,c}', '{{1,0,0},{0.3,0.7,0},{0.5,0.1,0.4}}')",
    WORTHS,
    MIXTURE,
    f"pref.given({MIXTURE}, pref.ballot('{{d}}', 'last'))",
    f"pref.given({MIXTURE}, pref.pairs('{{d,b}}', '{{a,c}}'))",
    f"pref.given({MALLOWS}, (SELECT pref.ballot_agg(i, 1, 'last') FROM unnest(ARRAY['a', 'b']) i))",
    f"pref.given({MALLOWS}, pref.ballot('{{a,b,c,d}}', 'last'))",
]
RULES = {
    "'borda'": lambda rank, size: size - rank,
    "'Plurality'": lambda rank, size: rank == 1,
    "'veto'": lambda rank, size: rank < size,
    "'3-approval'": lambda rank, size: rank <= 3,
    "ARRAY[2.5, 0, -1, 7]": lambda rank, size: [2.5, 0, -1, 7, 0][rank - 1],
}


def scores(db, arguments):
    return db.execute(f"SELECT * FROM pref.expected_scores({arguments})").fetchall()


def test_every_rule_on_every_kind_of_model(db):
    db.execute('CREATE TABLE "Odd ""name" (id int, "the model" pref.model, "n%" bigint)')
    for number, model in enumerate([*MODELS, MALLOWS, MIXTURE, "NULL"], 1):
        db.execute(f'INSERT INTO "Odd ""name" VALUES ({number}, {model}, {number})')
    db.execute(f'INSERT INTO "Odd ""name" VALUES (0, {MALLOWS}, NULL), (0, {MALLOWS}, 0)')
    table = """'"Odd ""name"'"""
    db.execute(f"SELECT pref.register({table}, voters => 'n%')")
    sessions = db.execute('SELECT "the model", pref.items("the model"), id FROM "Odd ""name"').fetchall()
    worlds = [
        (ranking, voters * value(db, "SELECT pref.likelihood(%s, %s)", [model, list(ranking)]))
        for model, items, voters in sessions
        for ranking in (permutations(items) if items else ())
    ]
    for rule, points in RULES.items():
        expected = {}
        for ranking, weight in worlds:
            for rank, item in enumerate(ranking, 1):
                expected[item] = expected.get(item, 0) + weight * points(rank, len(ranking))
        found = scores(db, f"{table}, {rule}")
        assert dict(found) == pytest.approx(expected, abs=1e-11), rule
        assert found == sorted(found, key=lambda row: (-row[1], row[0]))


def test_models_of_scores(db):
    db.execute("""CREATE TABLE t AS
        SELECT pref.joint_normal('{a,b}', '{1,0}', '{{1,0.5},{0.5,1}}') AS model
        UNION ALL SELECT pref.model_agg(item, pref.uniform(0, top))
            FROM (VALUES ('c', 1), ('d', 2)) v (item, top)
        UNION ALL SELECT pref.draws_agg(draw, item, x) FROM generate_series(1, 4) AS draw,
            LATERAL (VALUES ('e', draw), ('f', 1.5)) v (item, x)""")
    expected = {"a": 0.841344746, "b": 0.158655254, "c": 0.25, "d": 0.75, "e": 0.75, "f": 0.25}
    for rule in ["borda", "plurality"]:
        assert dict(scores(db, f"'t', '{rule}'")) == pytest.approx(expected)


def test_borda_by_gaps_agrees_with_its_points_over_many_items_and_batches(db):
    db.execute("""
        CREATE VIEW polls AS SELECT pref.mallows(
            ARRAY(SELECT i::text FROM generate_series(1, 80) i ORDER BY md5(i || ' ' || v)), v / 1500.0
        ) FROM generate_series(0, 1500) v
    """)
    borda = dict(scores(db, "'polls', 'borda'"))
    assert sum(borda.values()) == pytest.approx(1501 * 80 * 79 / 2)
    assert borda == pytest.approx(dict(scores(db, f"'polls', ARRAY{list(range(79, 0, -1))}")), rel=1e-12)


def test_borda_and_plurality_reach_large_plackett_luce_models(db):
    db.execute("""
        CREATE TABLE big AS SELECT pref.plackett_luce(array_agg(i::text), array_agg(i::float8))
        FROM generate_series(1, 200) i
    """)
    assert scores(db, "'big', 'plurality'")[0] == ("200", pytest.approx(200 / 20100))
    assert scores(db, "'big', 'borda'")[-1] == ("1", pytest.approx(sum(1 / (1 + i) for i in range(2, 201))))


@pytest.mark.parametrize(
    ("arguments", "sqlstate", "message"),
    [
        ("'one', 'approval'", "22023", "unknown rule"),
        ("'one', '0-approval'", "22023", "unknown rule"),
        ("'one', ARRAY[1, NULL]", "22023", "without NULL"),
        ("'one', ARRAY['NaN'::float8]", "22023", "finite"),
        ("'one', ARRAY[[1], [2]]", "22023", "one-dimensional"),
        ("'one', '{}'::float8[]", "22023", "at least one"),
        ("'plain', 'borda'", "22023", "not a preference table"),
        ("'two', 'borda'", "22023", "several pref.model columns"),
        ("'owed', 'borda'", "22023", "voters must be"),
        ("'missing', 'borda'", "42P01", "does not exist"),
        ("1::regclass, 'borda'", "42P01", "does not exist"),
    ],
)
def test_bad_arguments_name_their_cause(db, arguments, sqlstate, message):
    db.execute(f"""
        CREATE TABLE one AS SELECT {MALLOWS} AS model;
        CREATE TABLE two AS SELECT model AS a, model AS b FROM one;
        CREATE TABLE plain (id int);
        CREATE TABLE owed AS SELECT model, -1 AS voters FROM one;
        SELECT pref.register('owed', voters => 'voters');
    """)
    with pytest.raises(psycopg.Error, match=message) as raised:
        scores(db, arguments)
    assert raised.value.sqlstate == sqlstate


def test_the_caller_sees_only_what_privileges_and_row_security_allow(db):
    with db.transaction(force_rollback=True):
        db.execute("""
            CREATE ROLE scorer;
            CREATE TABLE polls AS SELECT id, pref.mallows(ARRAY['item ' || id], 0) AS model
            FROM generate_series(1, 2) id;
            ALTER TABLE polls ENABLE ROW LEVEL SECURITY;
            CREATE POLICY first_only ON polls USING (id = 1);
        """)
        with pytest.raises(psycopg.errors.InsufficientPrivilege), db.transaction():
            db.execute("SET ROLE scorer")
            scores(db, "'polls', 'plurality'")
        db.execute("GRANT SELECT (model) ON polls TO scorer; SET ROLE scorer; SET search_path = ''")
        assert scores(db, "'public.polls', 'plurality'") == [("item 1", 1)]
