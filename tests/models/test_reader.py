"""The compiled reader takes any spelling of a stored value, and agrees with the `json` module."""

import json
from random import Random

import pytest

from pgpref.elections import cast
from pgpref.elections.rules import VotingRule
from pgpref.inference.questions.likelihood import log_likelihood
from pgpref.models import ballots, stored
from pgpref.models.reader._stored_ballot import is_plainly_valid
from tests.inference import random_cases as cases
from tests.inference.test_rows import path_of, some_row

NAMES = ["a", 'b"', "c\\", "é", "\t", "😀"]
UNKNOWN_KEYS = {"fit": {"items": ["]"], "phi": [{}, '"}']}, "replicate": -1.5e3, "note": None}


def respelled(data, rng):
    def shuffled(part):
        if isinstance(part, list):
            return [*map(shuffled, part)]
        if not isinstance(part, dict):
            return part
        members = [(key, shuffled(value)) for key, value in part.items()]
        members += UNKNOWN_KEYS.items() if "kind" in part and rng.random() < 0.5 else ()
        return dict(rng.sample(members, len(members)))

    return json.dumps(shuffled(data), ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1]))


@pytest.mark.parametrize("seed", range(3))
def test_every_spelling_of_a_model_is_read(seed):
    rng = Random(seed)
    for _ in range(40):
        items = rng.sample(NAMES, rng.randint(1, 5))
        text = stored.dump(some_row(rng, items)[0])
        by_kernels = path_of("x > y", {"x": items[:2], "y": items[2:]})
        expected, ballot = by_kernels(text), ballots.dump(ballots.from_ranking(items[:2], "unknown"))
        for _ in range(3):
            other = respelled(json.loads(text), rng)
            assert by_kernels(other) == pytest.approx(expected), other
            assert stored.item_set(other) == set(items)
            if expected is not None:
                assert log_likelihood(other, ballot) == pytest.approx(log_likelihood(text, ballot))


def counted(texts):
    ones = [1.0] * len(texts)
    names, box, votes, *_ = cast.read([(texts, ones, ones)], VotingRule("copeland", 1))
    return names, bytes(box.entries), list(votes)


def test_every_spelling_of_a_ballot_counts_alike():
    rng = Random(0)
    data = [ballots.to_json(cases.some_ballot(rng, NAMES[:5])[0]) for _ in range(100)]
    data.append({"ranking": ["a", ["é", "\t"]], "unranked": "last", "omitted": ["😀"]})
    assert counted([respelled(each, rng) for each in data]) == counted([*map(stored.encode, data)])


@pytest.mark.parametrize(
    "text",
    [
        '{"ranking":["ghost","a"],"unranked":"last","ranking":["a","b"]}',
        '{"ranking":["a","b"],"unranked":"last","omitted":["ghost"],"omitted":[]}',
        '{"ranking":["a","b"],"unranked":"unknown","unr\\u0061nked":"last"}',
        '{"pairs":[["ghost","a"]],"pairs":[["a","b"]]}',
    ],
)
def test_a_ballot_keeps_only_the_last_of_a_repeated_key(text):
    assert counted([text]) == counted(['{"ranking":["a","b"],"unranked":"last"}'])


@pytest.mark.parametrize(
    "text",
    [
        '{"kind":"mallows","items":["ghost"],"phi":0,"items":["a","b"]}',
        '{"kind":"conditioned","prior":{"kind":"mallows","items":["ghost"],"phi":1},"evidence":[],'
        '"prior":{"kind":"mallows","items":["a","b"],"phi":0}}',
        '{"kind":"plackett_luce","items":["ghost"],"worths":[1],"fit":{"note":"%s"},'
        '"kind":"mallows","items":["a","b"],"phi":0}' % ("x" * 3000),
    ],
    ids=["law", "prior", "fit"],
)
def test_a_model_keeps_only_the_last_of_a_repeated_key(text):
    assert stored.item_set(text) == {"a", "b"}
    assert stored.load(text).items == ("a", "b")
    assert path_of("'a' > 'b'", {})(text) is None


def test_the_essence_of_a_fit_keeps_the_size_of_its_sample():
    law = {"kind": "plackett_luce", "items": ["é", "fit"], "worths": [1, 2]}
    text = json.dumps({"fit": {"note": "x" * 3000, "voters": 7}, "uncertainty": [1] * 1000, **law})
    assert json.loads(stored.essence(text)) == {"fit": {"voters": 7}, **law}


def test_a_ballot_that_passes_the_quick_check_is_valid():
    rng, passed = Random(0), 0
    for _ in range(100):
        text = ballots.dump(cases.some_ballot(rng, [*"aéxy"])[0])
        for _ in range(100):
            at = rng.randrange(len(text))
            patch = rng.choice(["", *'[]{}",: \t\x0b\\x', "\\u0000", '"a",', '"more":1,', text[at : at + 9]])
            damaged = text[:at] + patch + text[at + rng.choice([0, 0, 1, 4]) :]
            if is_plainly_valid(damaged):
                ballots.load(damaged)
                passed += 1
    assert passed > 500
