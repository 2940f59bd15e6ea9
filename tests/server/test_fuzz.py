"""Call every function with damaged arguments. This run is short and seeded; `make fuzz` is long and fresh."""

import contextlib
import random
import re
import time
from collections import defaultdict

import psycopg
import pytest
from psycopg.sql import quote

from pgpref.client.ballot_files import FormatError
from pgpref.client.load import read_profile
from tests.client import test_blt, test_load
from tests.server import mutations
from tests.support import value
from tests.workload import CALLS, SETUP

# An uncaught Python exception, a value that PL/Python could not convert, or an internal error.
UNCLEAR_ERRORS = ("38", "39", "XX")
TIMEOUT, PATIENCE = 0.5, 10
LEAST_ANSWERED = 0.1


@pytest.fixture
def rounds(request):
    return request.config.getoption("--fuzz-rounds")


@pytest.fixture
def rng(request):
    return random.Random(request.config.getoption("--fuzz-seed"))


@pytest.fixture
def seeds(db):
    """Each call of the workload, with its rows of arguments as (type, text) pairs."""
    db.execute(SETUP)

    def rows_of(call):
        pairs = ", ".join(f"ARRAY[pg_typeof({each})::text, ({each})::text]" for each in call.arguments)
        return db.execute(f"SELECT {pairs} {'FROM ' + call.table if call.table else ''}").fetchall()

    return [(call, rows_of(call)) for call in CALLS]


def literal(type_name, text):
    return f"{quote(text)}::{type_name}"


def damaged(rng, arguments, forge=False):
    arguments = [list(argument) for argument in arguments]
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        argument = rng.choice(arguments)
        argument[1] = mutations.of_type(rng, *argument)
    return [
        f"forged({literal('bytea', text)}, '')"
        if forge and type_name == "pref.score"
        else literal(type_name, text)
        for type_name, text in arguments
    ]


def statement(rng, call, rows, forge=False):
    if not call.table:
        return f"SELECT * FROM pref.{call.function}({', '.join(damaged(rng, rows[0], forge))})"
    chosen = rng.randrange(len(rows))
    values = [damaged(rng, row) if n == chosen else [literal(*a) for a in row] for n, row in enumerate(rows)]
    columns = ", ".join(f"column{n + 1}" for n in range(len(call.arguments)))
    return (
        f"SELECT pref.{call.function}({columns}) FROM (VALUES ({'), ('.join(map(', '.join, values))})) AS t"
    )


def faults(db, statements, *, needs_clear_errors):
    """One statement for each distinct way of going wrong."""
    db.execute(f"SET statement_timeout = '{TIMEOUT}s'; SET pref.max_memory = '256MB'")
    found = {}
    statements, answered = list(statements), 0
    for sql in statements:
        start = time.monotonic()
        try:
            gives_nan = value(db, f"SELECT bool_or(t::text ~ '[(,{{]NaN') FROM ({sql}) AS t")
            answered += 1
            if gives_nan and needs_clear_errors and "nan" not in sql.lower():
                found.setdefault(f"NaN from {re.findall(r'pref.([a-z_]+)', sql)[0]}", sql)
        except psycopg.Error as error:
            assert not db.broken, f"the backend died: {sql}"
            if needs_clear_errors and (error.sqlstate or "").startswith(UNCLEAR_ERRORS):
                place = re.findall(r"line \d+, in \w+", error.diag.context or "")[-1:]
                found.setdefault(f"{error.diag.message_primary:.70} {place}", sql)
        if time.monotonic() - start > PATIENCE:
            found[f"deaf to the timeout ({len(found)})"] = sql
    # Statements that are all refused at the door would test nothing behind it.
    assert answered >= LEAST_ANSWERED * len(statements) > 0
    return "\n".join(f"{fault}\n    {sql:.1000}" for fault, sql in found.items())


def test_every_seed_is_answered_while_it_is_whole(db, seeds):
    for call, rows in seeds:
        if not call.table:
            arguments = ", ".join(literal(*argument) for argument in rows[0])
            assert db.execute(f"SELECT * FROM pref.{call.function}({arguments})").fetchall(), call.sql


def test_public_functions_answer_or_refuse_clearly(db, seeds, rng, rounds):
    statements = (statement(rng, *rng.choice(seeds)) for _ in range(rounds))
    assert not (found := faults(db, statements, needs_clear_errors=True)), found


def test_queries_are_answered_or_refused_clearly(db, seeds, rng, rounds):
    queries = [seed for seed in seeds if seed[0].function in ("query", "explain", "rewrite")]
    statements = (statement(rng, *rng.choice(queries)) for _ in range(rounds // 2))
    assert not (found := faults(db, statements, needs_clear_errors=True)), found


def test_scores_that_skipped_their_check_crash_nothing(db, seeds, rng, rounds):
    """0.1.0 let any role store one."""
    db.execute(
        "CREATE FUNCTION forged(bytea, bytea) RETURNS pref.score LANGUAGE internal STRICT AS 'byteacat'"
    )

    def statements():
        scores = [a for _, rows in seeds for a in rows[0] if a[0] == "pref.score"]
        scores += db.execute("SELECT 'pref.score', location::text FROM places").fetchall()
        for _ in range(rounds // 2):
            [forged] = damaged(rng, [rng.choice(scores)], forge=True)
            rows = f"'{{1,2}}'::int[], ARRAY[{forged}, pref.normal(0, 1)]"
            calls = [f"quantile({forged}, 0.3)", f"rank_summary({rows})", f"knn({rows}, '{{0,0}}', 1)"]
            yield f"SELECT * FROM pref.{rng.choice([*calls, f'prf_exp({rows}, 0.5)'])}"

    assert not (found := faults(db, statements(), needs_clear_errors=False)), found


def test_internal_functions_crash_nothing(db, seeds, rng, rounds):
    pools = defaultdict(set, {"uuid": {"0" * 32}, "point": {"(0,0)"}, "bigint": {"1"}, "oid": {"25"}})
    for type_name, text in (argument for _, rows in seeds for row in rows for argument in row):
        base = re.sub(
            r"(score|location)\b", "score_bytes", re.sub(r"(model|ballot)\b", r"\1_text", type_name)
        )
        for name in {type_name, base, base.replace("pref.score_bytes", "bytea")}:
            pools[name].add(text)
    pools["text"] |= {"[]"}
    pools["json"] = pools["jsonb"] | {"[]"}
    for (rewritten,) in db.execute("SELECT pg_get_viewdef('a_over_c')"):
        pools["json"] |= {text for text in re.findall(r"'((?:[^']|'')*)'", rewritten) if text.startswith("{")}
    functions = db.execute("""
        SELECT proname, ARRAY(SELECT unnest(proargtypes)::regtype::text) FROM pg_proc
        WHERE pronamespace = 'pref'::regnamespace AND proname ~ '^_' AND pronargs > 0 AND prokind = 'f'
          AND NOT proargtypes::regtype[] && '{internal,cstring}' ORDER BY oid""").fetchall()

    def statements():
        for _ in range(rounds):
            name, types = rng.choice(functions)
            types = [type_name.replace("anyarray", "integer[]") for type_name in types]
            arguments = [(each, rng.choice(sorted(pools[each], key=str) or [None])) for each in types]
            yield f"SELECT * FROM pref.{name}({', '.join(damaged(rng, arguments))})"

    assert not (found := faults(db, statements(), needs_clear_errors=False)), found


def test_a_damaged_ballot_file_is_refused_or_read_whole(rng, rounds):
    accepted = 0
    for _ in range(rounds * 3):
        text = rng.choice([test_load.CURRENT, test_load.OLD, test_load.CATEGORIES, test_blt.WITH_PARTIES])
        for _ in range(rng.randint(1, 3)):
            text = mutations.words(rng, text)
        with contextlib.suppress(FormatError):
            names, orders, *_ = read_profile(text.split("\n"))
            accepted += 1
            for order in orders:
                assert len(set(order.items) & set(names.values())) == len(order.items), text
    assert accepted
