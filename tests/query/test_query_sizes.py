"""Queries whose cost must follow the items that are ranked, and stay within the memory budget."""

import math
from itertools import combinations, permutations
from pathlib import Path

import psycopg
import pytest

from tests.query.test_queries import answers, confidence, uniform
from tests.support import value

needs_proc = pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads the peak from /proc")


def peak_megabytes(db):
    status = value(db, "SELECT pg_read_file('/proc/self/status', 0, 10000)")
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


@needs_proc
def test_comparing_two_items_costs_by_the_items_ranked(db):
    uniform(db, 10)
    db.execute("""
        CREATE TABLE k AS SELECT n AS item, n AS age, n % 2 AS party FROM generate_series(0, 2999) AS n;
        SET pref.max_memory = '64MB';
    """)
    for body, expected in [
        ("k(l, a, _), k(r, b, _), a > b", 1 - 1 / math.factorial(10)),
        ("k(l, a, p), k(r, b, p), a > b", 1 - 1 / math.factorial(5) ** 2),
        ("k(l, _, _), k(l, 9, _), k(l, _, 1), k(r, _, _), l > r", 9 / 10),
        ("k(l, _, _), k(r, _, _), l > r", 1 - 1 / math.factorial(10)),
        # The rankings without an increasing run of three are counted by a Catalan number.
        ("p(r; s), k(l, a, _), k(r, b, _), k(s, c, _), a < b < c", 1 - 16796 / math.factorial(10)),
    ]:
        assert confidence(db, f"Q() :- p(l; r), {body}") == pytest.approx(expected, abs=1e-12)
    by_item = answers(db, "Q(l) :- p(l; r), k(l, a, _), k(r, b, _), a > b")
    assert by_item == pytest.approx({(n,): n / (n + 1) for n in range(1, 10)})
    by_age = answers(db, "Q(a) :- p(l; r), k(l, a, _), k(r, b, _), a > b")
    assert by_age == pytest.approx(by_item)
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="holding the query's labels"):
        confidence(db, "Q() :- p(), k(l, a, _), first(l) < first(x: k(x, b, _), b > a)")
    assert peak_megabytes(db) < 64 + 200


@needs_proc
def test_a_large_union_keeps_to_the_budget(db):
    db.execute("""
        CREATE TABLE p AS SELECT 1 AS id, pref.mallows('{a,b}', 0.25) AS model;
        CREATE TABLE k AS SELECT text 'a' AS item, 1 AS id, n FROM generate_series(5400, 5499) AS n;
        SET pref.max_memory = '200MB';
    """)

    def union(atom):
        bodies = (", ".join(atom.format(55 * rule + n) for n in range(55)) for rule in range(100))
        return " ".join(f"Q() :- p(v; l; 'b'), {body}." for body in bodies)

    with db.transaction():
        assert confidence(db, union("k(l, _, {})")) == pytest.approx(0.8)
        assert value(db, "SHOW join_collapse_limit") == "8"
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="planning the query"):
        confidence(db, union("k(_, v, {})"))
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=r"Call pref\.query"):
        db.execute("SELECT pref.create_view('v', %s)", [union("k(l, _, {})")])
    assert peak_megabytes(db) < 200 + 200


@needs_proc
@pytest.mark.parametrize(("atom", "rules"), [("k(l, _, {})", 100), ("k(l, v, {})", 4)])
def test_planning_a_union_takes_about_its_estimate(db, atom, rules):
    db.execute("""
        CREATE TABLE p AS SELECT 1 AS id, pref.mallows('{a,b}', 0.25) AS model;
        CREATE TABLE k AS SELECT text 'a' AS item, 1 AS id, n FROM generate_series(0, 54) AS n;
    """)
    confidence(db, "Q() :- p(v; l; 'b'), k(l, v, _)")
    bodies = (", ".join(atom.format(55 * rule + n) for n in range(55)) for rule in range(rules))
    union, before = " ".join(f"Q() :- p(v; l; 'b'), {body}." for body in bodies), peak_megabytes(db)
    db.execute("SET pref.max_memory = '20MB'")
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="planning the query") as refusal:
        confidence(db, union)
    estimate = float(str(refusal.value).split("about ")[1].split()[0])
    db.execute("RESET pref.max_memory")
    assert confidence(db, union) == pytest.approx(0.8)
    assert 0.4 < (peak_megabytes(db) - before) / estimate < 1.2


def distinct_above(names, label=""):
    atoms = [f"p({name}; '0'){label.format(name, n)}" for n, name in enumerate(names)]
    return "Q() :- " + ", ".join([*atoms, *(f"{a} <> {b}" for a, b in combinations(names, 2))])


def test_many_distinct_variables(db):
    uniform(db, 40)
    db.execute("CREATE TABLE tags AS SELECT n AS item, n % 8 AS tag FROM generate_series(1, 39) AS n")
    assert confidence(db, distinct_above("abcdefgh")) == pytest.approx(32 / 40)
    assert confidence(db, distinct_above("abcde", ", tags({}, 1)")) == pytest.approx(1 / 6)
    disjoint = distinct_above("abcde", ", tags({}, {})")
    assert confidence(db, disjoint) == pytest.approx(confidence(db, disjoint.split(", a <>")[0]))


def test_a_variable_that_must_differ_from_its_only_item(db):
    uniform(db, 3)
    assert confidence(db, "Q() :- p(a; b), a < b, a <> '1', b <> '1'") == pytest.approx(0.5)


def test_distinct_variables_with_overlapping_labels(db):
    labels = [{1, 2}, {1, 2}, {2, 3, 4}, {3, 4, 5, 6}, {1, 5, 6}]
    uniform(db, 7)
    db.execute("CREATE TABLE tags (item int, tag int)")
    rows = [(item, tag) for tag, items in enumerate(labels) for item in items]
    db.cursor().executemany("INSERT INTO tags VALUES (%s, %s)", rows)
    expected = sum(
        any(all(map(set.__contains__, labels, chosen)) for chosen in permutations(above, 5))
        / math.comb(6, size)
        for size in (5, 6)
        for above in combinations(range(1, 7), size)
    )
    assert confidence(db, distinct_above("abcde", ", tags({}, {})")) == pytest.approx(expected / 7)


@pytest.mark.parametrize(
    "model",
    [
        "pref.plackett_luce('{a,b}', '{3,1}')",
        "pref.joint_normal('{a,b}', '{0.6744897501960817,0}', '{{0.5,0},{0,0.5}}')",
        "(SELECT pref.draws_agg(draw, item, x) FROM generate_series(1, 4) AS draw,"
        " LATERAL (VALUES ('a', draw), ('b', 1.5)) AS v (item, x))",
    ],
)
def test_every_kind_of_model_is_sampled_across_sessions(db, model):
    db.execute(f"CREATE TABLE p AS SELECT id, {model} AS model FROM generate_series(1, 2) AS id")
    disagree = confidence(db, "Q() :- p(1; x; y), p(2; y; x)", tolerance=0.02)
    assert disagree == pytest.approx(2 * 0.75 * 0.25, abs=0.02)


def test_repeating_a_query_keeps_nothing_for_each_call(db):
    db.execute("CREATE TABLE p AS SELECT pref.mallows('{a,b,c,d}', 0.5) AS model")
    db.execute(
        "CREATE FUNCTION blocks() RETURNS bigint LANGUAGE plpython3u"
        " AS 'import gc, sys; gc.collect(); return sys.getallocatedblocks()'"
    )
    calls = (
        "DO $do$ BEGIN FOR n IN 1..3000 LOOP PERFORM pref.query($$Q(r) :- p('a'; r)$$); END LOOP; END $do$"
    )
    counts = []
    for _ in range(2):
        db.execute(calls)
        counts += db.execute("SELECT blocks()").fetchone()
    assert counts[1] - counts[0] < 3000
