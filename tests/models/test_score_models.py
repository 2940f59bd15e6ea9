"""Models of independent scores, correlated normals and draws."""

import math
from collections import Counter
from itertools import permutations
from random import Random

import numpy as np
import psycopg
import pytest
from scipy import integrate, special, stats

from pgpref.errors import BadValue
from pgpref.inference.questions import rank_tables
from pgpref.inference.questions.draws import sampler_of
from pgpref.models.laws import _normals
from pgpref.models.laws.joint_normal import joint_normal
from pgpref.models.laws.mallows import mallows
from pgpref.models.samplers._sampler import Stream
from tests.support import value

ARMS = """pref.joint_normal('{A,B,C,D}', '{0,0.5,0.8,1.1}',
    '{{0,0,0,0},{0,0.17,0.03,0.06},{0,0.03,0.06,0.04},{0,0.06,0.04,0.19}}')"""
LEAGUE = """(SELECT pref.model_agg(i, s) FROM (VALUES ('A', pref.certain(0)), ('B', pref.normal(0.5, 1)),
    ('C', pref.uniform(-1, 2)), ('D', pref.discrete('{0,1}', '{0.5,0.5}'))) AS v (i, s))"""
TRIAL = """(SELECT pref.draws_agg(d, i, hashint4(d * 100 + ascii(i)) % 4)
    FROM generate_series(1, 200) AS d, unnest('{A,B,C,D}'::text[]) AS i)"""


def names(size):
    return [str(n) for n in range(size)]


def some_normals(rng, size, rank):
    loadings = rng.normal(size=(size, rank))
    return rng.normal(size=size), loadings, loadings @ loadings.T


def drawn(model, count, seed=1):
    return np.frombuffer(sampler_of(model).draw(Stream(seed), count), np.intc).reshape(count, -1)


@pytest.mark.parametrize("seed", range(4))
def test_two_inequalities_keep_their_digits_in_the_tails(seed):
    rng = Random(seed)
    for _ in range(25):
        h, rho = rng.uniform(-12, 4), rng.choice([rng.uniform(-0.8, 0.9), 0.999])
        k = rng.choice([rng.uniform(-8, 4), h, 1e-5 - h])

        def density(x, k=k, rho=rho):
            return math.exp(-x * x / 2) * special.ndtr((k - rho * x) / math.sqrt(1 - rho * rho))

        steps = [x for x in (k / rho - 0.5, k / rho, k * rho, h - 1) if -30 < x < h]
        expected = integrate.quad(density, -30, h, points=steps, epsabs=0, epsrel=1e-12, limit=300)[0]
        assert _normals.both_below(h, k, rho) == pytest.approx(
            expected / math.sqrt(2 * math.pi), rel=1e-9, abs=0
        )


@pytest.mark.parametrize("rank", [0, 1, 2, 3])
@pytest.mark.parametrize("twins", [False, True])
def test_three_normals_against_numpy_and_their_own_draws(rank, twins):
    rng, count = np.random.default_rng(rank), 100_000
    means, loadings, _ = some_normals(rng, 3, rank)
    if twins:
        means[2], loadings[2] = means[0], loadings[0]
    model = joint_normal(names(3), means.tolist(), (loadings @ loadings.T).tolist())
    scores = means + (rng.normal(size=(count, 1, rank)) * loadings).sum(axis=2)
    expected = np.lexsort((rng.random(scores.shape), -scores))
    chances = model.order_chances()
    assert sum(chances.values()) == pytest.approx(1, abs=1e-9)
    for orders in (expected, drawn(model, count)):
        seen = Counter(map(tuple, orders.tolist()))
        for order in permutations(range(3)):
            assert abs(seen[order] / count - chances[order]) <= 4.5 * math.sqrt(chances[order] / count)


@pytest.mark.parametrize(("size", "rank"), [(2, 2), (7, 3), (16, 16), (17, 40), (65, 65)])
def test_draws_of_normals_meet_the_closed_form_of_every_pair(size, rank):
    means, _, covariance = some_normals(np.random.default_rng(size), size, rank)
    model = joint_normal(names(size), (1e13 + means).tolist(), covariance.tolist(), True)
    variances = np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance + np.eye(size)
    exact = special.ndtr(-np.subtract.outer(model.means, model.means) / np.sqrt(variances)) - np.eye(size) / 2
    assert np.abs(rank_tables.pairwise(model) - exact).max() < 1e-12
    ranks = drawn(model, 20_000).argsort(axis=1).astype(np.int8)
    assert np.abs((ranks[:, :, None] < ranks[:, None, :]).mean(axis=0) - exact).max() < 0.017
    summary = rank_tables.rank_summary(model, 0.9, 0.01)
    assert [row.expected_rank for row in summary] == pytest.approx(size - exact.sum(axis=1), abs=1e-9)


def test_the_noise_is_normal_far_into_its_tails():
    marks, count = [-4, -3.7, -3, -2, -1, -0.2, 0, 0.5, 1.5, 2.5, 3.7, 4], 2_000_000
    covariance = np.diag([1.0] + [0] * len(marks)).tolist()
    sampler = joint_normal(names(13), [0, *marks], covariance, True).sampler()
    orders = np.frombuffer(sampler.draw(Stream(3), count), np.intc).reshape(count, -1)
    expected = count * np.diff(special.ndtr([-np.inf, *marks, np.inf]))
    assert stats.chisquare((orders == 0).sum(axis=0), expected).pvalue > 1e-3


def test_a_singular_covariance_may_be_rounded_but_not_wrong():
    _, _, covariance = some_normals(np.random.default_rng(0), 30, 12)
    factor = np.reshape(joint_normal(names(30), [0] * 30, covariance.astype("f").tolist())._factor, (30, 30))
    assert np.abs(factor @ factor.T - covariance).max() < 1e-4
    with pytest.raises(BadValue, match="semi-definite"):
        joint_normal(names(30), [0] * 30, (covariance - 0.01 * np.eye(30)).tolist())


@pytest.mark.parametrize("model", [ARMS, LEAGUE, TRIAL], ids=["normals", "scores", "draws"])
@pytest.mark.parametrize(
    "form",
    [
        "{0}",
        "pref.given({0}, pref.ballot('{{C}}', 'last'))",
        "pref.mixture(ARRAY[pref.given({0}, $$'B' > 'A'$$), pref.mallows('{{D,C,B,A}}', 0.5)], '{{2,1}}')",
    ],
    ids=["plain", "given", "mixed"],
)
def test_every_reader_agrees_with_the_samples(db, model, form):
    db.execute(f"CREATE TABLE m AS SELECT {form.format(model)} AS model")
    rankings = [ranking for (ranking,) in db.execute("SELECT pref.sample(model, 10000, 5) FROM m")]
    ranks = {item: np.array([ranking.index(item) + 1 for ranking in rankings]) for item in "ABCD"}

    def read(call):
        return db.execute(f"SELECT r.* FROM m, pref.{call} AS r").fetchall()

    def near(shares):
        return pytest.approx(shares.mean(), abs=0.03)

    assert sorted(read("positions(model, 2, 0.01)")) == [
        (i, r, near(ranks[i] == r)) for i in ranks for r in (1, 2)
    ]
    assert dict(read("top_k(model, 2, 0.01)")) == {item: near(own <= 2) for item, own in ranks.items()}
    pairs = [(a, b, near(ranks[a] < ranks[b])) for a, b in permutations("ABCD", 2)]
    assert sorted(read("pairwise(model, 0.01)")) == pairs
    summary = read("rank_summary(model, 0.5, 0.01)")
    assert [row[1] for row in summary] == sorted(row[1] for row in summary)
    for item, mean, sucra, first, low, high in summary:
        own = ranks[item]
        assert (mean / 3, sucra, first) == (near(own / 3), near((4 - own) / 3), near(own == 1))
        assert (own < low).mean() - 0.03 < 0.25 < (own <= low).mean() + 0.03
        assert (own > high).mean() - 0.03 < 0.25 < (own >= high).mean() + 0.03
    [(chance,)] = db.execute(
        "SELECT probability FROM pref.query($$Q() :- m(), first('D') <= 2$$, tolerance => 0.01)"
    )
    assert chance == near(ranks["D"] <= 2)
    borda = (
        db.execute("SELECT item, score / 3 FROM pref.expected_scores('m', 'borda')")
        if "joint" not in model or form == "{0}"
        else None
    )
    assert borda is None or dict(borda.fetchall()) == {
        item: near((4 - own) / 3) for item, own in ranks.items()
    }
    assert value(db, "SELECT model::jsonb::pref.model = model AND to_jsonb(model) ? 'kind' FROM m")


@pytest.mark.parametrize(
    ("call", "state", "words"),
    [
        ("model_agg(i, pref.certain(1)) FROM unnest('{a,a}'::text[]) i", "22023", '"a" more than once'),
        ("model_agg('a', pref.maybe(pref.certain(1), 0.5))", "22023", '"a" may not exist'),
        ("model_agg('a', NULL)", "22023", "is NULL"),
        ("model_agg('', pref.certain(1))", "22023", "empty"),
        ("model_agg(n::text, pref.certain(1), n > 1) FROM generate_series(1, 2) n", "22023", "the same in"),
        (
            "draws_agg(d, i, 0) FROM (VALUES (1, 'a'), (1, 'b'), (7, 'a')) v (d, i)",
            "22023",
            'draw 7 lacks "b"',
        ),
        (
            "draws_agg(d, i, 0) FROM (VALUES (1, 'a'), (1, 'b'), (7, 'a'), (7, 'a')) v (d, i)",
            "22023",
            "than once",
        ),
        ("draws_agg(1, 'a', 'NaN')", "22023", "NaN"),
        ("joint_normal('{a,b}', '{0,0}', '{{1,0.5},{0.2,1}}')", "22023", "not symmetric"),
        ("joint_normal('{a,b}', '{0,0}', '{1,1}')", "22023", "2 x 2"),
        (
            "joint_normal('{a,b,c}', '{0,0,0}', '{{1,-0.9,-0.9},{-0.9,1,-0.9},{-0.9,-0.9,1}}')",
            "22023",
            "definite",
        ),
        (f"top_k({ARMS}, 1)", "0A000", "tolerance => 0.01"),
        (f"log_likelihood({ARMS}, pref.ballot('{{A}}', 'last'))", "0A000", "Give a tolerance"),
        (f"top_k({ARMS}, 1, 1e-6)", "54000", "larger tolerance"),
        (f"top_k({ARMS}, 1, -1)", "22023", "tolerance"),
        (f"given({TRIAL}, $$'A' > 'B' and first('B') = 1$$)", "22023", "impossible"),
        (f"given({ARMS}, $$'A' > 'b'$$)", "22023", 'mean "B"'),
        (f"top_matchings({ARMS}, $$'A' > 'b'$$)", "22023", 'mean "B"'),
        (f"joint_positions({ARMS}, ARRAY[$$first('b')$$])", "22023", 'mean "B"'),
        (
            """items('{"kind":"draws","items":["a","b"],"draws":1,"ranks":"AQABAA=="}')""",
            "22023",
            "malformed",
        ),
    ],
)
def test_mistakes_are_named(db, call, state, words):
    with pytest.raises(psycopg.Error) as caught:
        db.execute(f"SELECT pref.{call}")
    assert caught.value.sqlstate == state
    assert words in str(caught.value)


def test_the_order_of_rows_leaves_no_trace_and_ascending_turns_the_ranking(db):
    db.execute("""CREATE TABLE d AS SELECT n, i, hashint4(n * 100 + ascii(i)) AS v
        FROM generate_series(-5, 5) AS n, unnest('{b,c,a}'::text[]) AS i""")
    assert value(db, "SELECT pref.draws_agg(n, i, v ORDER BY v) = pref.draws_agg(n, i, -v, true) FROM d")
    assert value(db, "SELECT pref.draws_agg(n, i, v) IS NULL FROM d WHERE false")


def test_plackett_luce_tables_at_any_size(db):
    db.execute("""CREATE TABLE race AS
        SELECT pref.plackett_luce(array_agg(n::text), array_agg(1.0 / n)) AS model
        FROM generate_series(1, 300) AS n""")
    shares = 1 / np.arange(1, 301) / (1 / np.arange(1, 301)).sum()
    second = shares * ((shares / (1 - shares)).sum() - shares / (1 - shares))
    rows = db.execute("SELECT probability FROM race, pref.positions(model, 2) ORDER BY rank, item::int")
    assert [p for (p,) in rows] == pytest.approx([*shares, *second], rel=1e-10)
    rows = db.execute("SELECT expected_rank FROM race, pref.rank_summary(model)")
    assert [p for (p,) in rows] == pytest.approx(0.5 + (shares / np.add.outer(shares, shares)).sum(axis=1))


def test_a_long_ballot_is_whole_in_groups_and_windows(db):
    db.execute("CREATE TABLE marks AS SELECT n % 3 AS voter, n FROM generate_series(1, 3000) AS n")
    agg, listed = "pref.ballot_agg(n::text, n, 'last')", "array_agg(n::text ORDER BY n)"
    rows = db.execute(f"SELECT {agg} = pref.ballot({listed}, 'last') FROM marks GROUP BY voter")
    assert rows.fetchall() == [(True,)] * 3
    rows = db.execute(
        f"SELECT jsonb_array_length(to_jsonb({agg} OVER (ORDER BY n / 500)) -> 'ranking')"
        " FROM marks WHERE n < 1500"
    )
    assert {size for (size,) in rows} == {499, 999, 1499}


def test_what_was_stored_with_an_empty_or_unranked_name_still_opens(db):
    prior = """{"kind":"mallows","items":["","b"],"phi":0.25}"""
    model = (
        f"""{{"kind":"conditioned","prior":{prior},"evidence":[{{"event":"not 'z' > 'b'","labels":{{}}}}]}}"""
    )
    rows = db.execute("SELECT * FROM pref.top_k(%s::pref.model, 1)", [model])
    assert dict(rows.fetchall()) == pytest.approx({"": 0.8, "b": 0.2})
    assert value(db, """SELECT '{"ranking":[""],"unranked":"last"}'::pref.ballot::jsonb ? 'ranking'""")


def test_tables_reach_sql_bit_for_bit(db):
    rows = db.execute("SELECT probability FROM pref.positions(pref.mallows('{a,b,c}', 1e-160))")
    expected = [p for row in rank_tables.positions(mallows([*"abc"], 1e-160)) for p in row]
    assert [p for (p,) in rows] == expected and 0 < min(expected) < 1e-310


def test_a_tolerance_opens_likelihoods_and_expected_scores_to_correlated_normals(db):
    db.execute(f"CREATE TABLE arms AS SELECT {ARMS} AS model, 2 AS voters")
    first = dict(db.execute("SELECT item, probability FROM arms, pref.top_k(model, 1, 0.003)"))
    scores = dict(db.execute("SELECT * FROM pref.expected_scores('arms', 'plurality', 0.01)"))
    assert scores == pytest.approx({item: 2 * chance for item, chance in first.items()}, abs=0.026)
    best = max(first, key=first.get)
    sql = "SELECT exp(pref.log_likelihood(model, pref.ballot(ARRAY[%s], 'last'), 0.02)) FROM arms"
    assert db.execute(sql, [best]).fetchone()[0] == pytest.approx(first[best], rel=0.03)


@pytest.mark.parametrize("variance", [0, -1e-17, 1e-33, 1e-17])
def test_rounding_noise_in_the_row_of_a_reference_item_is_ignored(db, variance):
    chance = "SELECT pref.prob(pref.joint_normal('{a,b,ref}', '{0.2,0,0}', %s), $$'a' > 'ref'$$)"
    noisy = [[0.04, 0.0, -2.8e-17], [0.0, 0.04, 6e-18], [-1e-17, 6e-18, float(variance)]]
    assert value(db, chance, [noisy]) == pytest.approx(0.8413447460685429)
    noisy[0][2] = 1e-9
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="not symmetric"):
        db.execute(chance, [noisy])
