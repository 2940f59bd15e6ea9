"""Random queries of every class, on random databases, against all possible worlds."""

import os
from collections import Counter
from random import Random

import pytest
from psycopg.types.json import Jsonb

from tests.oracles import worlds
from tests.query.random_queries import (
    ODD_SETUP,
    disguise,
    query_text,
    random_database,
    random_params,
    random_query,
    undisguised,
)
from tests.support import value

DATABASES = int(os.environ.get("PGPREF_QUERY_DATABASES", "12"))
SETTINGS = [
    "SET extra_float_digits = 0; SET DateStyle = German",
    "SET enable_hashjoin = off; SET enable_hashagg = off",
    "SET enable_hashjoin = on; SET enable_hashagg = on; SET enable_nestloop = off",
    "SET standard_conforming_strings = off; SET array_nulls = off; SET transform_null_equals = on",
]


def cases(db, count, across=False):
    db.execute(f"SET jit = off; {ODD_SETUP}")
    for seed in range(DATABASES):
        random = Random(f"{seed} {across}")
        db.execute(f"CREATE SCHEMA s{seed}; SET search_path = s{seed}")
        database = random_database(random, db)
        if seed % 2:
            disguise(random, db)
            db.execute(random.choice(SETTINGS))
        for _ in range(count):
            rules, params = random_query(random, across), random_params(random)
            yield rules, query_text(rules, params), Jsonb(params), worlds.answers(rules, *database)


def answers(db, rules, text, params, tolerance=0):
    rows = db.execute("SELECT * FROM pref.query(%s, %s, %s)", [text, params, tolerance]).fetchall()
    found = {
        tuple(undisguised(answer[variable.name]) for variable in rules[0].head): rest
        for answer, *rest in rows
    }
    assert len(found) == len(rows), text
    return found


def test_sessionwise_queries_are_exact(db):
    classes = Counter()
    for rules, text, params, expected in cases(db, 20):
        expected = expected or ({} if rules[0].head else {(): [0, 0]})
        wanted = {answer: pytest.approx([*numbers, 0], abs=1e-12) for answer, numbers in expected.items()}
        assert answers(db, rules, text, params) == wanted, (text, params.obj)
        assert answers(db, rules, text, params) == wanted, "from the cached plan"
        assert answers(db, rules, text, params, tolerance=0.1) == wanted, "what is cheap is never sampled"
        rows = db.execute(value(db, "SELECT pref.rewrite(%s, %s)", [text, params])).fetchall()
        assert {tuple(map(undisguised, row[:-1])): row[-1] for row in rows} == pytest.approx(
            {a: p for a, (p, _) in expected.items()}
        )
        explained = db.execute("SELECT pref.explain(%s, %s)", [text, params]).fetchall()
        classes[explained[0][0].split(" of ")[0]] += any(0 < p < 0.999 for p, _ in expected.values())
    assert set(classes) == {"class: itemwise", "class: sessionwise, not itemwise", "class: union"}
    assert min(classes.values()) >= 5


def test_queries_across_sessions_keep_their_bound(db):
    uncertain = 0
    for rules, text, params, expected in cases(db, 8, across=True):
        found = answers(db, rules, text, params, tolerance=0.04)
        assert {answer for answer, (p, *_) in found.items() if p} == set(expected), (text, params.obj)
        for answer, (probability, _) in expected.items():
            assert found[answer][0] == pytest.approx(probability, abs=found[answer][2] + 1e-12), text
            uncertain += probability < 0.9
    assert uncertain >= 10
