"""The groups of an open cursor outlast whatever other statements do."""

import psycopg
import pytest

from tests.support import value

AGGREGATES = [
    "pref.any_of(pref.above(i::text, 'b'))",
    "pref.ballot_agg(i::text, i, 'last')",
    "pref.model_agg(i::text, pref.normal(i, 1))",
    "pref.draws_agg(1, i::text, i)",
]
GROUPS = "SELECT md5({}::text) FROM generate_series(1, {}) AS g, generate_series(1, 400) AS i GROUP BY g"
WINDOW = "SELECT md5(({} OVER (ORDER BY i / 300))::text) FROM generate_series(1, 899) AS i"


@pytest.mark.parametrize("aggregate", AGGREGATES)
@pytest.mark.parametrize("query", [GROUPS, WINDOW], ids=["groups", "window"])
def test_other_statements_leave_a_cursor_its_groups(db, aggregate, query):
    db.execute("SET enable_sort = off; SET pref.max_memory = '2MB'")
    sql = query.format(aggregate, 3)
    expected = db.execute(sql).fetchall()
    with db.transaction():
        db.execute(f"DECLARE c CURSOR FOR {sql}")
        first = db.execute("FETCH 1 FROM c").fetchall()
        db.execute(
            f"SELECT (SELECT {aggregate} FROM generate_series(g, g + 400) AS i) IS NULL"
            " FROM generate_series(1, 50) AS g"
        )
        with pytest.raises(psycopg.errors.ProgramLimitExceeded), db.transaction():
            db.execute(f"SELECT {aggregate} FROM generate_series(1, 100000) AS i")
        assert first + db.execute("FETCH ALL FROM c").fetchall() == expected


def test_the_groups_of_a_closed_cursor_are_not_charged_to_the_next(db):
    db.execute("SET enable_sort = off; SET pref.max_memory = '2MB'")
    with db.transaction():
        answers = set()
        for _ in range(10):
            db.execute(f"DECLARE c CURSOR FOR {GROUPS.format(AGGREGATES[0], 3)}")
            answers.add(value(db, "FETCH 1 FROM c"))
            db.execute("CLOSE c")
    assert len(answers) == 1
