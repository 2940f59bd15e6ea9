"""win_chances of voters who were sampled in clusters, against Student's t and repeated polls."""

import numpy as np
import psycopg
import pytest
from scipy import stats

from pgpref.elections import polls
from pgpref.elections.rules import voting_rule
from pgpref.models import ballots
from tests.elections.test_win_chances import chances

RULES = ["plurality", "instant-runoff", "stv", "schulze", "ranked-pairs"]


def precincts(for_a, cluster="p", size=1000):
    return f"""$$
        SELECT pref.ballot(ARRAY[name], 'last'), voters, {cluster} AS cluster
        FROM unnest(ARRAY{for_a}) WITH ORDINALITY AS precinct (a, p),
            LATERAL (VALUES ('a', a), ('b', {size} - a)) AS votes (name, voters)$$"""


@pytest.mark.parametrize("for_a", [[500, 560], [480, 530, 590], [450, 500, 520, 540, 560, 600]])
def test_even_clusters_give_the_chance_of_a_t_test(db, for_a):
    expected = stats.ttest_1samp(for_a, 500, alternative="less").pvalue
    for rule in RULES:
        found = chances(db, f"{precincts(for_a)}, '{rule}', tolerance => 0.015")
        assert found["a"][0] == pytest.approx(expected, abs=0.02), rule


def test_few_clusters_that_happen_to_agree_are_not_surer_than_their_voters(db):
    plain = chances(db, precincts([515] * 3).replace(", p AS cluster", "") + ", 'plurality'")["a"]
    chance, low, high = chances(db, f"{precincts([515] * 3)}, 'plurality'")["a"]
    assert 0.5 < chance < plain[0]
    assert low < plain[1] < plain[2] < high


def test_unanimous_clusters_count_as_one_voter_each(db):
    chance, low, _ = chances(db, f"{precincts([1000] * 3)}, 'plurality'")["a"]
    assert chance == pytest.approx(stats.beta(3.5, 0.5).sf(0.5), abs=0.04)
    assert low == pytest.approx(stats.beta(3.5, 0.5).ppf(0.025), abs=0.02)


def test_a_cluster_for_each_voter_changes_little(db):
    each = precincts([1] * 210 + [0] * 190, size=1)
    plain = chances(db, each.replace(", p AS cluster", "") + ", 'plurality'")["a"]
    assert chances(db, f"{each}, 'plurality'")["a"] == pytest.approx(plain, abs=0.012)


def test_counted_precincts_stay_counted(db):
    counted = precincts([300, 900, 600])
    chance, low, high = chances(db, f"{counted}, 'plurality', electorate => 3500")["a"]
    assert chance == 1
    assert 1800 / 3500 <= low < high <= 2300 / 3500
    assert chances(db, f"{counted}, 'plurality', electorate => 3000")["a"] == [1, 0.6, 0.6]


def test_a_key_of_any_type_or_an_array_gives_the_same_chances(db):
    for_a = [480, 530, 590]
    expected = chances(db, f"{precincts(for_a)}, 'stv', tolerance => 0.05")
    for key in ["'ward ' || p", "(p, NULL::int)", "round(p, ascii(name) - 96)"]:
        assert chances(db, f"{precincts(for_a, key)}, 'stv', tolerance => 0.05") == expected
    db.execute(f"CREATE TABLE t AS {precincts(for_a).strip('$')}")
    db.execute("INSERT INTO t VALUES (pref.ballot('{b}', 'last'), 9, NULL)")
    arrays = "ARRAY(SELECT ballot FROM t), ARRAY(SELECT voters FROM t), 'stv', tolerance => 0.05"
    assert chances(db, f"{arrays}, clusters => ARRAY(SELECT cluster::text FROM t)") == expected
    assert chances(db, "'SELECT *, 7 AS weight FROM t', 'stv', tolerance => 0.05")["a"] == pytest.approx(
        expected["a"]
    )
    assert db.execute("SELECT sum(votes) FROM pref.tally('TABLE t', 'plurality')").fetchone() == (3009,)


def test_any_ballots_fill_the_seats_even_from_two_clusters(db):
    db.execute("""CREATE TABLE t AS
        SELECT pref.ballot_agg(item, nullif(hashtext(item || n) & 3, 0), 'last'),
            n % 2 AS cluster
        FROM generate_series(1, 60) AS n, unnest('{a,b,c,d,e,f}'::text[]) AS item GROUP BY n
        UNION ALL SELECT pref.ballot('{}', 'last'), 0""")
    for rule in ["stv", "borda", "schulze", "ranked-pairs"]:
        found = chances(db, f"'TABLE t', '{rule}', seats => 3")
        assert sum(chance for chance, _, _ in found.values()) == pytest.approx(3)
        assert all(0 <= low < high <= 1 for _, low, high in found.values())


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (precincts([500, 600], "1"), "all the voters are in one cluster"),
        ("$$SELECT pref.mallows('{a,b}', 0.5), 1 AS cluster$$", "they have no cluster"),
    ],
)
def test_refusals(db, source, message):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        chances(db, f"{source}, 'plurality'")


@pytest.mark.parametrize(
    ("count", "is_uneven", "is_half"), [(5, False, False), (12, True, False), (10, False, True)]
)
def test_share_intervals_cover(count, is_uneven, is_half):
    """Precincts differ by about ten points. Uneven ones differ in size and in weight."""
    texts = [ballots.dump(ballots.from_ranking([name], "last")) for name in "abc"]
    random, mean, covered = np.random.default_rng(0), np.array([0.45, 0.4, 0.15]), []
    for seed in range(150):
        sizes = np.ceil(200 * random.lognormal(0, 0.8 * is_uneven, count)).astype(int)
        seen, unseen = (random.multinomial(sizes, random.dirichlet(20 * mean, count)) for _ in range(2))
        electorate = 2 * int(sizes.sum()) if is_half else None
        truth = dict(zip("abc", (seen + unseen).sum(axis=0) / electorate if is_half else mean, strict=True))
        weights = np.repeat(1 + is_uneven * random.random(count), 3)
        batch = [texts * count, seen.ravel().tolist(), weights.tolist(), np.repeat(range(count), 3).tolist()]
        found = polls.win_chances([batch], voting_rule("plurality", 1), electorate, 0.5, seed)
        covered += [low <= truth[name] <= high for name, _, low, high in found]
    assert 0.92 <= np.mean(covered) <= 0.98
