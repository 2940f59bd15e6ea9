"""The usual mistakes: each message points at the place in what the user wrote."""

import psycopg
import pytest

from tests.support import pgpref, value

MODEL = "pref.mallows('{a,b}', 0.5)"


def failure(db, sql, *params):
    with pytest.raises(psycopg.Error) as raised:
        db.execute(sql, params)
    return raised.value.diag


def pointed_at(diagnosis):
    return diagnosis.internal_query[int(diagnosis.internal_position) - 1 :]


@pytest.mark.parametrize(
    "call",
    [
        "prob({}, %s, %s)",
        "top_matchings({}, %s, %s)",
        "given({}, %s, %s)",
        "joint_positions({}, '{{size}}', event => %s, labels => %s)",
    ],
)
def test_a_misspelt_label(db, call):
    diagnosis = failure(db, f"SELECT pref.{call.format(MODEL)}", "'b' > rep > b", '{"dem": [], "rep": []}')
    assert (diagnosis.sqlstate, pointed_at(diagnosis)) == ("22023", "b")
    assert "dem, rep" in diagnosis.message_hint


@pytest.mark.parametrize(
    ("source", "sqlstate", "rest"),
    [
        ("SELECT 'é', scor FROM results", "42703", "scor FROM results"),
        ("SELECT id, score FROM reslts", "42P01", "reslts"),
        ("SELECT 'id, score FROM results", "42601", "'id, score FROM results"),
        ("results", "42601", ""),
    ],
)
def test_a_mistake_in_a_source(db, source, sqlstate, rest):
    db.execute("CREATE TABLE results AS SELECT 1 AS id, pref.certain(1) AS score")
    diagnosis = failure(db, "SELECT pref.top_k(%s, 1)", source)
    assert (diagnosis.sqlstate, diagnosis.internal_query, pointed_at(diagnosis)) == (sqlstate, source, rest)
    assert ")" not in diagnosis.message_primary


def test_an_item_without_its_quotes_draws_a_warning(db):
    db.execute(f"CREATE TABLE p AS SELECT 1 AS id, {MODEL} AS model")
    hints = []
    db.add_notice_handler(lambda notice: hints.append(notice.message_hint))
    value(db, "SELECT pref.confidence('Q() :- p(V; x; y), p(V; y; Trump)')")
    assert hints == ["For the text, write 'Trump'. For any value, write _."]


@pytest.mark.parametrize(
    "literal",
    [r"E'a\\b''c\'\n'", r"e'\101\x42\u00e9\U0001F600\xc3\xa9\q\é'", "$$it's$$", "$a$ $$ $a$", r"'a\b'"],
)
def test_text_is_quoted_as_in_sql(db, literal):
    db.execute(f"CREATE TABLE p AS SELECT pref.mallows(ARRAY[{literal}, 'z'], 0) AS model")
    assert value(db, "SELECT pref.prob(model, %s) FROM p", [f"{literal} > 'z'"]) == 1
    assert value(db, "SELECT pref.confidence(%s)", [f"Q() :- p({literal}; 'z')"]) == 1


@pytest.mark.parametrize("literal", [r"E'\0'", r"E'\xff'", r"E'\u12'", r"E'\ud800'", r"E'\777'", "$a$z"])
def test_text_that_sql_would_refuse(db, literal):
    diagnosis = failure(db, f"SELECT pref.prob({MODEL}, %s)", f"'a' > {literal}")
    assert (diagnosis.sqlstate, pointed_at(diagnosis)) == ("42601", literal)


def test_a_misspelt_item_of_a_ballot(db):
    diagnosis = failure(
        db, "SELECT pref.given(pref.mallows('{Heist,Chase}', 1), pref.ballot('{Hiest}', 'last'))"
    )
    assert 'Did you mean "Heist"?' in diagnosis.message_hint


def test_plotting_without_the_extension(server, db, tmp_path):
    query = f"SELECT * FROM pref.positions({MODEL})"
    refused = pgpref(
        server, db, "plot", "ranks", query, "-o", tmp_path / "out.png", "--dsn", "dbname=postgres"
    )
    assert "CREATE EXTENSION pgpref CASCADE" in refused.stderr


def test_an_error_carries_no_python_frames(db):
    diagnosis = failure(db, "SELECT pref.mallows('{a,a}', 0.5)")
    assert "line " not in diagnosis.context


@pytest.mark.parametrize(("encoding", "name"), [("LATIN1", "café"), ("EUC_JP", "東京都"), ("UTF8", "café")])
def test_an_error_reads_the_same_in_any_encoding(server, new_db, encoding, name):
    dbname = new_db(f"TEMPLATE template0 ENCODING {encoding} LOCALE 'C'").info.dbname
    with server.connect(dbname, client_encoding="UTF8") as db:
        db.execute("CREATE EXTENSION pgpref CASCADE")
        misspelt = "SELECT pref.given(pref.mallows(%s, 0.5), pref.ballot(%s, 'last'))"
        diagnosis = failure(db, misspelt, [name, "b"], [f"{name}x"])
        assert (diagnosis.sqlstate, f'"{name}"' in diagnosis.message_hint) == ("22023", True)

        diagnosis = failure(db, f"SELECT pref.prob({MODEL}, %s)", f"'a' > > '{name}'")
        assert (diagnosis.sqlstate, diagnosis.internal_query) in [
            ("42601", f"'a' > > '{name}'"),
            ("42601", None),
        ]
