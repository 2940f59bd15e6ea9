"""docs/managed.md, against a second server that has neither pgpref nor PL/Python."""

import re

import pytest

from pgpref.client.private import Server
from tests.support import ROOT, psql, value

SERVICE = """
    CREATE ROLE reporter LOGIN;
    CREATE TABLE battles AS
        SELECT text 'x' AS a, text 'y' AS b, (n % 4 > 0)::int::float8 AS outcome
        FROM generate_series(1, 400) AS n;
    CREATE TABLE records AS
        SELECT rank1, rank2 FROM (VALUES ('a', NULL, 4), ('b', 'c', 3), ('c', 'b', 2)) AS v (rank1, rank2, n),
        generate_series(1, n);
    CREATE TABLE leaderboard (item text, rating float8, low float8, high float8);
    CREATE TABLE tastes (town text, voters int, model text);
    GRANT SELECT ON battles, records TO reporter;
    GRANT ALL ON leaderboard, tastes TO reporter;
"""


def test_the_page_works_as_written(server, new_db):
    script = "".join(re.findall(r"(?s)```psql\n(.*?)```", (ROOT / "docs/managed.md").read_text("utf-8")))
    db = new_db("TEMPLATE template0")
    with Server(server.installation) as service, service.connect() as remote:
        remote.execute(SERVICE)
        address = f"host '{service.host}', port '{service.port}', dbname 'postgres'"
        script, found = re.subn(r"host 'db.example'.*'verify-full'", address, script)
        assert found == 1
        psql(server, db, input=script)

        gap = value(remote, "SELECT exp(max(rating) - min(rating)) FROM leaderboard WHERE low < high")
        assert gap == pytest.approx(3, rel=0.01)
        assert value(db, "SELECT item FROM result WHERE status = 'elected'") == "b"
        assert value(db, "SELECT expected_sessions FROM tea_first") == pytest.approx(24)
        assert value(remote, "SELECT model::jsonb ->> 'kind' FROM tastes") == "mallows"
        fit = re.search(r"SELECT \* FROM pref.ratings[^;]*", script)[0]
        assert re.search(r"Remote SQL: [^']*GROUP BY", str(db.execute(f"EXPLAIN VERBOSE {fit}").fetchall()))
