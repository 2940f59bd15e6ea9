import os
import pty
import re
import subprocess

import pytest

from pgpref.client.ballot_files import FormatError
from pgpref.client.load import read_profile
from tests.support import PGPREF, environment, pgpref, value

CURRENT = """\
# DATA TYPE: toi
# NUMBER ALTERNATIVES: 3
# NUMBER VOTERS: 10
# ALTERNATIVE NAME 1: Zoë O'Neil: "Z", {x} \\ y
# ALTERNATIVE NAME 2: NULL
# ALTERNATIVE NAME 3: 200
5: 1,2,3
3: 3
2: {3,2},1
"""
OLD = """\
3
1,Zoë O'Neil: "Z", {x} \\ y
2,NULL
3,200
10,10,3
5,1,2,3
3,3
2,{3,2},1
"""
CATEGORIES = """\
# DATA TYPE: cat
# NUMBER CATEGORIES: 3
# CATEGORY NAME 1: Good
# CATEGORY NAME 2: Fair
# CATEGORY NAME 3: Poor
# ALTERNATIVE NAME 1: a
# ALTERNATIVE NAME 2: b
# ALTERNATIVE NAME 3: c
4: {},{1,3},2
3: 2,{},1
2: 3,2,1
1: {},{},{}
"""
ZOE = 'Zoë O\'Neil: "Z", {x} \\ y'
ROWS = [
    (1, 5, [ZOE, "NULL", "200"], {"ranking": [ZOE, "NULL", "200"], "unranked": "last"}),
    (2, 3, ["200"], {"ranking": ["200"], "unranked": "last"}),
    (3, 2, None, {"ranking": [["200", "NULL"], ZOE], "unranked": "last"}),
]


@pytest.fixture
def load(server, db, tmp_path):
    def load(content, *options, table="t"):
        path = tmp_path / "votes.toi"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return pgpref(server, db, "load", path, "--table", table, *options)

    return load


def rows(db, table="t"):
    return db.execute(
        f"SELECT id, voters, ranking, pref.describe(ballot) FROM {table} ORDER BY id"
    ).fetchall()


def tables(db):
    return db.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1").fetchall()


@pytest.mark.parametrize(
    "content",
    [
        CURRENT,
        OLD,
        "\ufeff" + CURRENT.replace("\n", " \r\n\r\n") + "\x1a",
        OLD.replace("\n", "\r").rstrip(),
        CURRENT.replace("1,2,3", " 1 , {2},\t03").replace("{3,2}", "{ 3, 2 }") + "# a note\n",
        CURRENT.replace("ë", "e\u0308").replace(" ", "\u00a0"),
        OLD.replace("3,3\n", "3,{},3,{ }\n").replace("{3,2},1", "{3,2},{},1").replace("5,1,", "5,{},1,"),
    ],
    ids=["current", "old", "windows", "old mac", "typed", "pasted", "empty tiers"],
)
def test_every_spelling_of_a_file_gives_the_same_tables(load, db, content):
    assert "3 ballots (10 voters, 3 items)" in load(content, "--unranked", "last").stdout
    assert rows(db) == ROWS
    assert db.execute("TABLE t_items ORDER BY id").fetchall() == [(1, ZOE), (2, "NULL"), (3, "200")]
    assert value(db, "SELECT bool_and(ballot = pref.ballot(ranking, 'last')) FROM t")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: the file is empty"),
        ("voter,item,rank\n", "line 1: a PrefLib file starts with"),
        (CURRENT.replace("toi", "wmd"), "line 1: the data type is"),
        (CURRENT.replace("3: 3\n", ""), "line 3: the header gives 10 voters, but the file holds 7"),
        (OLD.replace("3,3\n", ""), "line 5: the header gives 10 voters"),
        (CURRENT.replace("ES: 3", "ES: 4"), "line 2: the header gives 4 alternatives"),
        (CURRENT.replace("NULL", "200"), 'line 6: alternatives 2 and 3 are both named "200"'),
        (CURRENT.replace("NAME 2", "NAME 1"), "line 5: alternative 1 is named twice"),
        (CURRENT.replace("NULL", ""), "line 5: alternative 2 has no name"),
        (CURRENT.replace("3: 3", "3: 4"), "line 8: the header names no alternative 4"),
        (CURRENT.replace("3: 3", "3: 3,{2,3}"), 'line 8: "200" is ranked more than once'),
        (CURRENT.replace("3: 3", "3: {3,2"), "line 8: expected ranks"),
        (CURRENT.replace("3: 3", "3: 3 2"), "line 8: expected ranks"),
        (CURRENT.replace("3: 3", "-3: 3"), "line 8: expected the number of voters"),
        (CURRENT.replace("3: 3", "3,3"), "line 8: expected an order"),
        (CURRENT.replace("3: 3", "3000000000: 3"), "line 8: 3,000,000,000 voters exceed the limit"),
        (OLD.replace("3\n", "2\n", 1), "line 4: expected three totals"),
        (CATEGORIES.replace("2,{},1", "2,{},1,3"), "line 10: this order has 4 categories"),
        (CATEGORIES.replace("Fair", "Good"), 'line 4: two categories are named "Good"'),
        (CATEGORIES.replace("Y NAME 2", "Y NAME 3"), "line 4: expected category 2"),
        (CATEGORIES.replace("ES: 3", "ES: 2"), "line 2: the header gives 2 categories"),
        (CURRENT.replace("3: 3", "3: {,}"), "line 8: expected ranks"),
        ("3\n1,a\n", "line 2: the file ends within its header"),
    ],
    ids=lambda argument: argument if argument.startswith("line") else "",
)
def test_a_fault_is_reported_with_its_line(text, message):
    with pytest.raises(FormatError) as caught:
        read_profile(text.splitlines())
    assert str(caught.value).startswith(message)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 4), ("utf-16", 1), ("utf-16-le", 1)])
def test_another_encoding_is_named_as_the_cause(load, encoding, line):
    assert f"line {line}: this is not UTF-8" in load(CURRENT.encode(encoding), "--unranked", "last").stderr


def test_incomplete_ballots_need_a_meaning(load, db):
    refused = load(CURRENT)
    assert refused.returncode == 1
    assert "line 8: this ballot ranks 1 of 3 items" in refused.stderr
    assert tables(db) == []
    assert load(CURRENT.replace("3: 3", "3: 3,2,1")).returncode == 0


def test_a_candidate_without_votes_and_a_blank_ballot_are_kept(load, db):
    load("3\n1,a\n2,b\n3,c\n3,3,2\n2,2,1\n1\n", "--unranked", "last")
    assert [row[2:] for row in rows(db)] == [
        (["b", "a"], {"ranking": ["b", "a"], "unranked": "last", "omitted": ["c"]}),
        ([], {"ranking": [], "unranked": "last", "omitted": ["c"]}),
    ]


@pytest.mark.parametrize("first", [0, 1])
def test_categories_are_tiers_and_keep_their_names(load, db, first):
    numbered = re.sub(r"(?<=CATEGORY NAME )\d", lambda number: str(int(number[0]) - 1 + first), CATEGORIES)
    load(numbered, "--unranked", "unknown")
    found = db.execute("SELECT ranking, pref.describe(ballot) -> 'ranking', categories FROM t ORDER BY id")
    assert found.fetchall() == [
        (None, [["a", "c"], "b"], {"Good": [], "Fair": ["a", "c"], "Poor": ["b"]}),
        (["b", "a"], ["b", "a"], {"Good": ["b"], "Fair": [], "Poor": ["a"]}),
        (["c", "b", "a"], ["c", "b", "a"], {"Good": ["c"], "Fair": ["b"], "Poor": ["a"]}),
        ([], [], {"Good": [], "Fair": [], "Poor": []}),
    ]


def test_an_existing_table_is_replaced_only_on_request(load, db):
    db.execute("CREATE TABLE t_items AS SELECT 'mine' AS note")
    assert '"t_items" already exists' in load(CURRENT, "--unranked", "last").stderr
    assert tables(db) == [("t_items",)]
    assert load("nonsense", "--replace").returncode == 1
    assert value(db, "TABLE t_items") == "mine"
    load(CURRENT, "--unranked", "last", "--replace")
    assert rows(db) == ROWS


def test_replace_leaves_a_namesake_in_a_later_schema(load, db):
    db.execute("CREATE SCHEMA postgres; CREATE TABLE public.t AS SELECT 'mine' AS note")
    load(CURRENT, "--unranked", "last", "--replace")
    assert value(db, "TABLE public.t") == "mine"
    assert rows(db, "postgres.t") == ROWS


def test_table_names_follow_sql(load, db):
    db.execute("CREATE SCHEMA s")
    for name in ["Folded", 's."a.b; %s ""é"""']:
        assert load(CURRENT, "--unranked", "last", table=name).returncode == 0
        assert rows(db, name) == ROWS
    assert "is not a table name" in load(CURRENT, "--unranked", "last", table="a; b").stderr
    assert "exceeds PostgreSQL's 63 bytes" in load(CURRENT, "--unranked", "last", table="x" * 60).stderr


def test_an_ordinary_role_can_load(load, server, db):
    db.execute("CREATE ROLE loader LOGIN; CREATE SCHEMA AUTHORIZATION loader")
    load(CURRENT, "--unranked", "last", "--dsn", server.conninfo(db.info.dbname, user="loader"))
    assert rows(db, "loader.t") == ROWS


def test_a_missing_extension_is_named(load):
    refused = load(CURRENT, "--unranked", "last", "--dsn", "dbname=postgres")
    assert "CREATE EXTENSION pgpref CASCADE" in refused.stderr


def test_progress_shows_on_a_terminal_only(load, server, db, tmp_path):
    assert load(CURRENT, "--unranked", "last").stderr == ""
    ours, theirs = pty.openpty()
    command = [PGPREF, "load", tmp_path / "votes.toi", "--table", "u", "--unranked", "last"]
    subprocess.run(command, env=environment(server, db), stderr=theirs, check=True)
    assert b"Loading ballot 1 of 3" in os.read(ours, 1000)
    os.close(ours)
    os.close(theirs)


def test_a_killed_load_leaves_nothing(server, db, tmp_path):
    path = tmp_path / "large.soc"
    path.write_text("2\n1,a\n2,b\n100000,100000,2\n" + "1,1,2\n" * 100_000)
    copying = "SELECT EXISTS (SELECT FROM pg_stat_progress_copy WHERE tuples_processed > 2)"
    with subprocess.Popen([PGPREF, "load", path, "--table", "t"], env=environment(server, db)) as loader:
        while not value(db, copying):
            assert loader.poll() is None
        loader.kill()
    # This waits for the loader's transaction, and would fail had that committed.
    db.execute("CREATE TABLE t (); DROP TABLE t")
    assert tables(db) == []


def test_public_files_load_alike_in_both_formats(server, db, shared):
    for old in sorted((shared / "data/preflib-old").iterdir()):
        [current] = (shared / "data/preflib").glob(f"{old.stem}.*")
        for table, path in [("a", old), ("b", current)]:
            done = pgpref(server, db, "load", path, "--table", table, "--unranked", "last", "--replace")
            assert done.returncode == 0, done.stderr
        matches = value(db, "SELECT count(*) FROM a JOIN b USING (voters, ballot)")
        assert matches == value(db, "SELECT count(*) FROM a") == value(db, "SELECT count(*) FROM b") > 200
