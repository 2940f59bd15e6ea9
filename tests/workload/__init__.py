"""A small call of every public function, for the tests that cover them all.

Each subject's module may hold `SETUP` and `CALLS`, and statements over the tables of `tests.long_work`, by
name: `LONG` ones that must stop on request, and `TOO_MUCH`, which must be refused.
"""

import importlib
import pkgutil
from datetime import datetime
from importlib.resources import files

import pytest

_SUBJECTS = [
    vars(importlib.import_module(f"{__name__}.{module.name}")) for module in pkgutil.iter_modules(__path__)
]

SETUP = (
    (files("pgpref.client") / "example.sql").read_text("utf-8")
    + """
    CREATE TABLE votes (id, voters, p, ballot) AS VALUES
        (1, 5, 0.1::float8, pref.ballot('{a,b,c,d}', 'last')),
        (2, 3, 0.25, pref.ballot('{b,a}', 'last')),
        (3, 2, 1e-20, pref.ballot('{d,c,a}', 'unknown')),
        (4, 1, 0.3, pref.pairs('{c,d}', '{b,b}'));
    CREATE TABLE camps AS
        SELECT id, voters, pref.given(pref.mallows('{a,b,c,d}', 0.6), ballot) AS model FROM votes;
    SELECT pref.register('camps', ARRAY['id'], voters => 'voters');
    SELECT pref.create_view('a_over_c', $$Q(id) :- camps(id; 'a'; 'c')$$);
"""
    + "".join(subject.get("SETUP", "") for subject in _SUBJECTS)
)
CALLS = [call for subject in _SUBJECTS for call in subject.get("CALLS", ())]
LONG = {name: sql for subject in _SUBJECTS for name, sql in subject.get("LONG", {}).items()}
TOO_MUCH = {name: sql for subject in _SUBJECTS for name, sql in subject.get("TOO_MUCH", {}).items()}

# These write, so SETUP makes the calls.
WRITERS = {"register", "create_view"}


def answers(db, statements):
    """The rows of each statement, read in binary so that no setting changes how they are written."""
    return [sorted(db.execute(sql, binary=True).fetchall(), key=_without_reals) for sql in statements]


def _without_reals(row):
    cells = [cell for cell in row if not isinstance(cell, float)]
    return repr([cell.timestamp() if isinstance(cell, datetime) else cell for cell in cells])


def nearly(value):
    """Equal to the same structure, up to rounding."""
    if isinstance(value, list | tuple):
        return type(value)(map(nearly, value))
    return pytest.approx(value, rel=1e-9, abs=1e-13) if isinstance(value, float) else value
