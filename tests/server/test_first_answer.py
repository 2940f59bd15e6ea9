"""A connection's first answer is mostly imports, so it must do without the slow ones."""

from tests.support import value


def test_the_first_answers_need_no_slow_import(db):
    db.execute("""
        CREATE FUNCTION imported() RETURNS text[] LANGUAGE plpython3u
        AS 'import sys; return list(sys.modules)'
    """)
    before = set(value(db, "SELECT imported()"))
    db.execute("""
        SELECT pref.prob(model, 'x > y', '{"x": ["a"], "y": ["b", "c"]}'), pref.top_k(model, 1)
        FROM pref.mallows('{a,b,c}', 0.5) AS model
    """)
    fresh = set(value(db, "SELECT imported()")) - before
    assert "pgpref._runtime" in fresh
    assert fresh.isdisjoint({"numpy"})
