"""What drivers and ORMs send: parameters without a type, or with that of a plain column."""

import re
import subprocess
import sys
import uuid

import psycopg
import pytest
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

from tests.support import ROOT, environment, value

MODEL = "pref.mallows('{a,b,c}', 0.5)"
AUTOGENERATE = """
from alembic.autogenerate import compare_metadata
with engine.connect() as connection:
    changes = compare_metadata(MigrationContext.configure(connection), Base.metadata)
    assert changes == [], changes
"""
VALUES = {
    "model": MODEL,
    "ballot": "pref.ballot('{b,a}', 'last')",
    "event": "pref.above('b', 'a')",
    "score": "pref.gamma(2, 1)",
}


@pytest.mark.parametrize("kind", VALUES)
def test_plain_columns_are_stored_and_checked(db, kind):
    db.execute(f"CREATE TABLE t (v pref.{kind})")
    [(text, json)] = db.execute(f"SELECT v::text, to_json(v)::text FROM (SELECT {VALUES[kind]} AS v) AS s")
    for plain, sent in [("text", text), ("varchar", text), ("json", json), ("jsonb", json)]:
        assert value(
            db, f"INSERT INTO t VALUES (%s::{plain}) RETURNING to_jsonb(v) = %s::jsonb", [sent, json]
        )
        with pytest.raises(psycopg.errors.InvalidParameterValue):
            db.execute(f"INSERT INTO t VALUES (%s::{plain})", ['{"kind": "nonsense"}'])


@pytest.mark.parametrize("column", [sa.Text, sa.JSON, JSONB])
def test_sqlalchemy_writes_what_it_has_read(server, db, column):
    built = ", ".join(f"{sql} AS {kind}" for kind, sql in VALUES.items())
    db.execute(f"CREATE TABLE t AS SELECT {built}")
    table = sa.table("t", *(sa.column(kind, column) for kind in VALUES))
    engine = sa.create_engine(
        "postgresql+psycopg://", creator=lambda: server.connect(db.info.dbname), poolclass=sa.NullPool
    )
    with engine.connect() as connection:
        fetched = dict(connection.execute(sa.select(table)).mappings().one())
        connection.execute(sa.insert(table), [fetched, dict.fromkeys(VALUES)])
        with pytest.raises(sa.exc.DataError):
            connection.execute(sa.insert(table), {"model": '{"kind": "nonsense"}'})
    assert db.execute("TABLE t").fetchall() == [(*fetched.values(),)] * 2 + [(None,) * 4]


@pytest.mark.parametrize("evidence", [VALUES["ballot"], VALUES["event"], "pref.pairs('{c}', '{a}')"])
def test_a_parameter_may_hold_any_evidence(db, evidence):
    expected = value(db, f"SELECT pref.prob(pref.given({MODEL}, {evidence}), pref.in_top('b', 1))")
    model, event = value(db, f"SELECT {MODEL}"), value(db, "SELECT pref.in_top('b', 1)")
    for form in (evidence, f"{evidence}::jsonb::text"):
        sent = [model, value(db, f"SELECT {form}"), event]
        assert value(db, "SELECT pref.prob(pref.given(%s, %s), %s)", sent) == pytest.approx(expected)
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="no labels"):
        db.execute("SELECT pref.given(%s, %s, %s)", [*sent[:2], '{"x": ["a"]}'])


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("int", [7, 12]),
        ("bigint", [7, 2**60]),
        ("uuid", [uuid.UUID(int=1), uuid.UUID(int=2)]),
        ("varchar", ["a b", "NULL"]),
    ],
)
def test_a_key_of_any_type_is_its_text(db, kind, keys):
    db.execute(f"CREATE TABLE t AS SELECT * FROM unnest(%s::{kind}[]) WITH ORDINALITY AS t (key, n)", [keys])
    for call in [
        "ballot_agg({key}, n, 'last')",
        "ballot_agg({key}, n::float8, 'unknown')",
        "model_agg({key}, pref.normal(n, 1))",
        "model_agg({key}, pref.normal(n, 1), true)",
        "draws_agg(1, {key}, n)",
        "draws_agg(1, {key}, n, true)",
        "any_of(pref.in_top({key}, 1))",
        "any_of(pref.above({key}, (SELECT {key} FROM t WHERE n = 1))) FILTER (WHERE n = 2)",
    ]:
        own, as_text = (
            value(db, f"SELECT pref.{call.format(key=key)} FROM t") for key in ("key", "key::text")
        )
        assert own == as_text, call
    as_text = value(db, "SELECT pref.above(VARIADIC %s)", [[*map(str, keys)]])
    assert value(db, "SELECT pref.above(%s, %s)", keys) == as_text


def test_the_text_of_a_key_ignores_the_settings(db):
    db.execute("SET DateStyle = German")
    dates = "date '2020-01-02', date '2020-01-03'"
    assert value(db, f"SELECT pref.above({dates}) = pref.above('2020-01-02', '2020-01-03')")
    model = "pref.model_agg(date '2020-01-02', pref.certain(1))"
    assert value(db, f"SELECT pref.items({model})") == ["2020-01-02"]


def test_the_programs_of_the_manual(server, db, tmp_path):
    page = (ROOT / "docs/applications.md").read_text("utf-8")
    for sql in re.findall(r"(?s)```sql\n(.*?)```", page):
        db.execute(sql)
    (tmp_path / "program.py").write_text("".join(re.findall(r"(?s)```python\n(.*?)```", page)) + AUTOGENERATE)
    subprocess.run([sys.executable, tmp_path / "program.py"], env=environment(server, db), check=True)
    assert value(db, "SELECT count(*) FROM tastes WHERE pref.prob(model, pref.above(2, 1)) = 1") == 3
    assert value(db, "SELECT voters FROM pref.preference_tables") == "size"
