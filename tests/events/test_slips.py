"""Slips in the text of an event that would give 0% or 100%."""

import psycopg
import pytest

from tests.support import value

MODELS = [
    "pref.mallows('{Ann,Bob,Cy}', 0.5)",
    "pref.plackett_luce('{Ann,Bob,Cy}', '{1,2,3}')",
    "pref.given(pref.mallows('{Ann,Bob,Cy}', 0.5), pref.ballot('{Bob}', 'last'))",
]


def refusal(db, sql, params=None):
    with pytest.raises(psycopg.Error) as caught:
        db.execute(sql, params)
    return caught.value.diag


def test_a_quoted_item_must_be_ranked(db):
    for model in MODELS:
        for event in ["'Ann' > 'Bobb'", "first('Ann') < first('Bobb')", "size > 0 or not last('Bobb') = 1"]:
            diag = refusal(db, f"SELECT pref.prob({model}, %s)", [event])
            assert (diag.sqlstate, '"Bobb"' in diag.message_primary) == ("22023", True)
            assert '"Bob"' in diag.message_hint
        assert value(db, f"""SELECT pref.prob({model}, 'x > y', '{{"x": ["Bob"], "y": ["Bobb"]}}')""") == 0
    assert value(db, f"SELECT pref.prob({MODELS[2]}, $$'Bob' > 'Ann'$$)") == 1


def test_each_row_is_checked(db):
    rows = "(VALUES (pref.mallows('{a,b}', 1)), (pref.mallows('{a,c}', 1))) AS t (model)"
    assert '"b"' in refusal(db, f"SELECT pref.prob(model, $$'a' > 'b'$$) FROM {rows}").message_primary


def test_constants_and_empty_names_are_refused(db):
    for event, sqlstate in [("1 > 2", "42601"), ("1 <= 2 <= first('Ann')", "42601"), ("'' > 'Ann'", "22023")]:
        assert refusal(db, f"SELECT pref.prob({MODELS[0]}, %s)", [event]).sqlstate == sqlstate
    assert value(db, f"SELECT pref.prob({MODELS[0]}, $$1 <= first('Ann') <= 3 and size = 3$$)") == 1


def test_stored_evidence_is_taken_as_it_is(db):
    model = """{"kind":"conditioned","prior":{"kind":"mallows","items":["a","b"],"phi":0.25},
        "evidence":[{"event":"'z' > '' or 1 > 2 or 'b' > 'a'","labels":{}}]}"""
    assert value(db, "SELECT pref.prob(%s::pref.model, $$'b' > 'a'$$)", [model]) == 1
