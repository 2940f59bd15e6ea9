"""A database with every kind of stored value, and what each means. `make release` dumps it as a fixture."""

import re
import subprocess

import psycopg

from tests.workload import CALLS, SETUP, answers, nearly

# What a value means must outlive its release, so the answers are stored beside it.
READINGS = {
    "model": """pref.prob(value, $$'a' > 'b'$$), pref.prob(value, pref.above('c', 'b', 'a')),
        CASE WHEN value::text !~ 'joint_normal' THEN pref.prob(value, pref.above('d', 'c', 'a', 'b')) END""",
    "ballot": "pref.log_likelihood(pref.mallows('{a,b,B,c,d,é}', 0.5), value)",
    "score": "pref.cdf(value, 0.4), pref.quantile(value, 0.3)",
    "event": "pref.prob(pref.mallows('{a,b,c,d}', 0.5), value)",
    "location": """(SELECT sum(probability) FROM pref.knn(
        '{1,2}'::int[], ARRAY[value, pref.point('{1.5,0}')], '{0,0}', 1) WHERE id = 1)""",
}
VIEWS = {
    "itemwise": """Q(v) :- polls(v, _; l; r), voters(v, e, s, _),
        candidates(l, _, s, _), candidates(r, _, _, e)""",
    "linked": "Q() :- polls(_, _; l; r), candidates(l, p, 'M', _), candidates(r, p, 'F', _)",
    "ranks": """Q(v) :- polls(v, d), last(x: candidates(x, 'D', _, _)) <= 2.
        Q(v) :- polls(v, d), first('Trump') = 1.""",
}


def create(db):
    """Afterwards each view `reading_X` has its rows in the table `reading_X_then`."""
    db.execute(SETUP)
    for kind, readings in READINGS.items():
        db.execute(f"CREATE TABLE {kind}s (id serial PRIMARY KEY, value pref.{kind})")
        db.execute(f"CREATE VIEW reading_{kind} AS SELECT id, ARRAY[{readings}] AS answers FROM {kind}s")
    for call in CALLS:
        result = db.execute(f"{call.sql} LIMIT 0").description
        if len(result) == 1 and result[0].type_code >= 16384:
            kind = db.execute(f"SELECT pg_typeof(v)::text FROM ({call.sql}) AS t (v)").fetchone()[0]
            db.execute(f"INSERT INTO {kind.removeprefix('pref.')}s (value) {call.sql}")
    # The readings name items, which the models that were built from integer keys lack.
    db.execute("DELETE FROM models WHERE NOT pref.items(value) @> '{a,b,c,d}'")
    for name, query in VIEWS.items():
        db.execute("SELECT pref.create_view(%s, %s)", [f"reading_{name}", query])
    db.execute("""CREATE VIEW reading_registration AS
        SELECT expected_sessions FROM pref.query($$Q() :- camps(_; 'a'; 'c')$$)""")
    db.execute("""CREATE VIEW reading_covariance AS
        SELECT id, item, rating, se FROM (
            SELECT * FROM models WHERE pref.describe(value) -> 'fit' ->> 'covariance' = 'full' OFFSET 0
        ) AS fitted, pref.ratings(value)""")
    for view in readings_of(db):
        db.execute(f"CREATE TABLE {view}_then AS TABLE {view}")


def readings_of(db):
    return [
        name
        for (name,) in db.execute("SELECT viewname FROM pg_views WHERE viewname ~ '^reading_' ORDER BY 1")
    ]


def assert_meanings_are_kept(db):
    views = readings_of(db)
    assert len(views) >= 8
    for view in views:
        assert answers(db, [f"TABLE {view}"]) == nearly(answers(db, [f"TABLE {view}_then"])), view


if __name__ == "__main__":
    with psycopg.connect(autocommit=True) as connection:
        create(connection)
    dump = subprocess.check_output(["pg_dump", "--no-owner"], encoding="utf-8")
    print(re.sub(r"(?m)^(--.*|\\(un)?restrict .*|SET transaction_timeout.*|)\n", "", dump), end="")
