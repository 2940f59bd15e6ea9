"""Evidence that needs no inference is stored by the compiled reader, just as the general path stores it."""

from itertools import permutations
from random import Random

import pytest

from pgpref.inference.questions.given import given, given_ballot
from pgpref.models import ballots, stored
from pgpref.models.laws.mallows import mallows

ITEMS = list("abcde")


def some_pairs(random):
    order = random.sample(ITEMS, 5)
    pairs = [sorted(random.sample(ITEMS, 2), key=order.index) for _ in range(random.randint(1, 2))]
    return ballots.from_pairs(*zip(*pairs, strict=True))


def some_tiers(random):
    order, cut = random.sample(ITEMS, 4), random.randint(1, 2)
    tiers = [order[:cut], order[cut:3], order[3:]][: random.randint(1, 3)]
    return ballots.from_tiers(tiers, random.choice(["last", "unknown"]))


def agrees(ranking, ballot):
    rest = [item for item in ITEMS if ballot.unranked == "last" and item not in ballot.ranked()]
    tiers = [*ballot.tiers, rest]
    pairs = [(a, b) for n, tier in enumerate(tiers[1:]) for a in tiers[n] for b in tier]
    return all(ranking.index(a) < ranking.index(b) for a, b in [*pairs, *ballot.pairs])


def test_further_ballots_are_taken_exactly_when_some_ranking_agrees_with_all():
    random, verdicts = Random(1), set()
    for _ in range(300):
        text, rankings = stored.dump(mallows(ITEMS, 0.5)), [*permutations(ITEMS)]
        for ballot in random.sample([some_tiers(random), *[some_pairs(random) for _ in range(3)]], 4):
            rankings = [ranking for ranking in rankings if agrees(ranking, ballot)]
            result = given_ballot(text, ballots.dump(ballot))
            verdicts.add(bool(rankings))
            if not rankings:
                assert result is None
                break
            assert result == stored.dump(given(text, {"ballot": ballots.to_json(ballot)}))
            text = result
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("event", "ballot"),
    [
        ("pref.above('c', 'a')", "pref.pairs('{c}', '{a}')"),
        ("pref.in_top('c', 1)", "pref.ballot('{c}', 'last')"),
        ("""'x > y', '{"x": ["c"], "y": ["a"]}'""", "pref.pairs('{c}', '{a}')"),
        ("""'x > y', '{"x": ["c", "z"], "y": ["a"]}'""", "pref.pairs('{c}', '{a}')"),
        (
            "(SELECT pref.any_of(pref.above(x, 'a')) FROM unnest('{c,z}'::text[]) x)",
            "pref.pairs('{c}', '{a}')",
        ),
    ],
)
def test_an_event_is_stored_as_the_ballot_that_says_the_same(db, event, ballot):
    calls = [f"pref.given(pref.mallows('{{a,b,c}}', 0.5), {each})::text" for each in (event, ballot)]
    as_event, as_ballot = db.execute(f"SELECT {', '.join(calls)}").fetchone()
    assert as_event == as_ballot


@pytest.mark.parametrize("note", ["[1]", '[{"ballot":{"pairs":[["a","c"]]}}]', '"]"', "{}"])
def test_a_further_key_of_the_model_does_not_take_the_ballot(db, note):
    once = db.execute("SELECT pref.given(pref.mallows('{a,b,c}', 0.5), pref.above('b', 'a'))::text")
    noted = f'{once.fetchone()[0][:-1]},"note":{note}}}'
    sql = "SELECT pref.prob(pref.given(%s::pref.model, pref.pairs('{c}', '{b}')), pref.above('c', 'b', 'a'))"
    assert db.execute(sql, [noted]).fetchone()[0] == pytest.approx(1)
