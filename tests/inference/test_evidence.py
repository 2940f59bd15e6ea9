"""An event that is a ballot in disguise is taken as that ballot."""

import pytest

from pgpref.events.language import parse_event
from pgpref.inference.evidence import ballot_of
from pgpref.models.ballots import from_pairs, from_ranking

LABELS = {"one": ["a", "stranger"], "two": ["a", "b"], "none": ["stranger"]}


@pytest.mark.parametrize(
    ("event", "ballot"),
    [
        ("'a' > 'b' > 'c'", from_pairs("ab", "bc")),
        ("one > 'b' and not 'c' > 'd'", from_pairs("ad", "bc")),
        ("not ('a' > 'b' or 'c' > 'd')", from_pairs("bd", "ac")),
        ("first('c') <= 1", from_ranking(["c"], "last")),
        ("last('b') <= 2 and first(one) = 1", from_ranking(["a", "b"], "last")),
        ("two > 'c'", None),
        ("none > 'c'", None),
        ("not 'a' > 'b' > 'c'", None),
        ("not one > 'a'", None),
        ("'a' > 'b' or 'c' > 'd'", None),
        ("'a' > 'b' and 'b' > 'a'", None),
        ("first('a') <= 2", None),
        ("first('a') + 1 <= 1", None),
        ("not first('a') <= 1", None),
        ("first('a') <= 1 and first('b') <= 1", None),
        ("first('a') <= 1 and first('a') <= 2", None),
        ("first('a') <= 1 and 'b' > 'c'", None),
    ],
)
def test_which_events_are_ballots(event, ballot):
    assert ballot_of(parse_event(event), LABELS, "abcd") == ballot
