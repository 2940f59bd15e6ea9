"""The aggregates over independent sessions."""

import math
from fractions import Fraction

import numpy as np
import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.support import value

CHANCES = st.floats(0, 1) | st.sampled_from([0.0, 1.0, 5e-324, 1e-300, 1e-160, 1e-20, 1 - 2**-53])
ROWS = st.lists(st.tuples(CHANCES, st.integers(0, 4)), max_size=8)
OVER = "FROM unnest(%s::float8[], %s::int[]) AS rows (p, voters)"


def columns(rows):
    return [[p for p, _ in rows], [voters for _, voters in rows]]


def exact_counts(chances):
    counts = [Fraction(1)]
    for p in map(Fraction, chances):
        counts = [stay * (1 - p) + rise * p for stay, rise in zip([*counts, 0], [0, *counts], strict=True)]
    return counts


@given(rows=ROWS)
def test_against_fractions(db, rows):
    for arguments, chances in [
        ("p", columns(rows)[0]),
        ("p, voters", [p for p, n in rows for _ in range(n)]),
    ]:
        sql = f"SELECT pref.any_of({arguments}), pref.count_distribution({arguments}) {OVER}"
        any_of, counts = db.execute(sql, columns(rows)).fetchone()
        exact = exact_counts(chances)
        assert any_of == pytest.approx(float(1 - exact[0]), rel=1e-13, abs=0)
        assert counts == pytest.approx([float(each) for each in exact], rel=1e-13, abs=1e-290)


def test_many_voters_with_a_small_chance(db):
    assert value(db, "SELECT pref.any_of(1e-20, 1e12)") == pytest.approx(-math.expm1(-1e-8), rel=1e-14, abs=0)
    assert value(db, "SELECT pref.any_of(0.5, 1e15)") == 1


def test_null_rows_are_skipped(db):
    sql = f"SELECT pref.any_of(p, voters), pref.count_distribution(p, voters) {OVER}"
    assert db.execute(sql, [[None, 0.25, 0.5], [1, 1, None]]).fetchone() == (0.25, [0.75, 0.25])


@pytest.mark.parametrize("aggregate", ["any_of", "count_distribution"])
@pytest.mark.parametrize("arguments", ["-0.1", "1.1", "'NaN'", "2, 1", "0.5, -1", "0.5, 'inf'", "0.5, 'NaN'"])
def test_bad_values(db, aggregate, arguments):
    with pytest.raises(psycopg.errors.InvalidParameterValue):
        db.execute(f"SELECT pref.{aggregate}({arguments})")


def test_too_many_sessions(db):
    with pytest.raises(psycopg.errors.ProgramLimitExceeded):
        db.execute("SELECT pref.count_distribution(0.5, 1e12)")


def test_a_large_population_keeps_its_tails(db):
    sql = """SELECT pref.count_distribution(0.3, 1 + n % 2) FROM generate_series(1, 100000) AS n"""
    expected = stats.binom.pmf(np.arange(150_001), 150_000, 0.3)
    np.testing.assert_allclose(value(db, sql), expected, rtol=1e-9, atol=1e-280)


@pytest.mark.parametrize("p", [0, 5e-324, 1e-9, 0.001, 0.4, 1 - 1e-12, 1])
def test_rows_of_many_voters(db, p):
    counts = value(db, "SELECT pref.count_distribution(%s, n) FROM unnest('{7,3000,50000}'::int[]) AS n", [p])
    expected = np.exp(stats.binom.logpmf(np.arange(53_008), 53_007, p))
    np.testing.assert_allclose(counts, expected, rtol=1e-8, atol=1e-280)


def test_groups_and_windows(db):
    grouped = (
        "SELECT n % 3, pref.count_distribution(n % 3 / 4.0) FROM generate_series(1, 900) AS n GROUP BY 1"
    )
    for group, counts in db.execute(grouped):
        np.testing.assert_allclose(counts, stats.binom.pmf(np.arange(301), 300, group / 4), atol=1e-14)
    running = "SELECT n, pref.count_distribution(0.5) OVER (ORDER BY n) FROM generate_series(1, 300) AS n"
    for sessions, counts in db.execute(running):
        np.testing.assert_allclose(counts, stats.binom.pmf(np.arange(sessions + 1), sessions, 0.5))


def test_finished_groups_are_not_charged(db):
    db.execute("SET pref.max_memory = '1MB'")
    db.execute("""DO $$ BEGIN FOR k IN 1..200 LOOP
        PERFORM pref.count_distribution(0.5, 9) FROM generate_series(1, 250); END LOOP; END $$""")
    groups = "SELECT pref.count_distribution(0.5, 9) FROM generate_series(1, 250), generate_series(1, 200) g"
    db.execute("SET enable_hashagg = off")
    assert (
        db.execute(f"SELECT FROM ({groups} GROUP BY g) AS s (d) WHERE cardinality(d) = 2251").rowcount == 200
    )
    db.execute("SET enable_hashagg = on; SET enable_sort = off")
    with pytest.raises(psycopg.errors.ProgramLimitExceeded):
        db.execute(f"{groups} GROUP BY g")


@given(p=CHANCES.filter(lambda p: not 1 - 1e-11 < p < 1), voters=st.floats(0, 50) | st.just(1e-300))
def test_fractional_weights(db, p, voters):
    expected = -math.expm1(voters * math.log1p(-p)) if p < 1 else float(voters > 1e-150)
    found = value(db, "SELECT pref.any_of(%s::float8, %s::float8)", [p, voters])
    assert found == pytest.approx(expected, rel=1e-13, abs=1e-140)


def test_a_fraction_of_a_voter_does_not_magnify_rounding(db):
    assert value(db, "SELECT pref.any_of(%s, 0.1)", [1 - 2**-53]) == 1


def test_a_distribution_of_counts_needs_whole_voters(db):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="whole voters"):
        db.execute("SELECT pref.count_distribution(0.5, 1.5)")
