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

# What a fit stores beside its worths, a registered weight, and a model that hides some of its items.
FITS = """
    CREATE TABLE seasons AS SELECT model FROM pref.fit_ratings($$
        SELECT a, b, outcome, games, features[1] AS home, n AS cluster, make_date(2020 + n, 1, 1) AS at
        FROM games, generate_series(1, 6) AS n
    $$, features => '{home}');
    INSERT INTO seasons SELECT pref.among(model, '{a,b,c}') FROM seasons;
    CREATE TABLE tastes AS SELECT model FROM pref.fit_ratings('TABLE responses', components => 2);
    INSERT INTO tastes SELECT r.model FROM tastes, pref.replicates(model, 1) AS r;
    CREATE TABLE panel AS SELECT id, voters / 2.0 AS importance, model FROM camps;
    SELECT pref.register('panel', '{id}', weight => 'importance');
    INSERT INTO models (value)
        SELECT pref.among(pref.mallows('{a,x,b,c,y,d}', 0.6), '{a,b,c,d}');

    CREATE VIEW reading_history AS SELECT item, at::date, rating, se FROM seasons, pref.history(model);
    CREATE VIEW reading_coefficients AS SELECT name, coefficient, se FROM seasons, pref.coefficients(model);
    CREATE VIEW reading_forecast AS
        SELECT win, draw, loss FROM seasons, pref.forecast(model, 'a', 'b', '{"home": 1}');
    CREATE VIEW reading_segments AS
        SELECT segment, weight, item, rating, se
        FROM tastes, pref.segments(model) AS s, pref.ratings(s.model);
    CREATE VIEW reading_weight AS SELECT expected_sessions FROM pref.query($$Q() :- panel(_; 'a'; 'c')$$);
"""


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
    db.execute(FITS)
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
