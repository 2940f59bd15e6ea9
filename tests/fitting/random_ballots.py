"""Random ballots of every kind."""

import random
from itertools import combinations, pairwise

from hypothesis import strategies as st

from pgpref.models.ballots import from_pairs, from_ranking, from_tiers


@st.composite
def any_ballot(draw, items):
    ranking = draw(st.permutations(items))
    kind = draw(st.sampled_from(["last", "unknown", "pairs"]))
    if kind == "pairs":
        pairs = draw(st.lists(st.sampled_from(list(combinations(ranking, 2))), min_size=1, max_size=5))
        return from_pairs(*zip(*pairs, strict=True))
    ends = sorted(draw(st.sets(st.integers(1, len(items)))))
    return from_tiers([ranking[begin:end] for begin, end in pairwise([0, *ends])], kind)


@st.composite
def elections(draw, most_items):
    items = "abcdefg"[: draw(st.integers(2, most_items))]
    votes = draw(
        st.lists(st.tuples(any_ballot(items), st.sampled_from([1, 2, 7, 0.5])), min_size=1, max_size=8)
    )
    return items, [*votes, (from_tiers([list(items)], "last"), 0)]


def names(count):
    """Names whose alphabetical order says nothing."""
    return random.Random(count).sample([f"item {number:03}" for number in range(count)], count)


def observed(kind, chance, ranking):
    if kind == "complete":
        return from_ranking(ranking, "unknown")
    if kind == "top":
        return from_ranking(ranking[: chance.randint(1, 5)], "last")
    if kind == "subset":
        seen = chance.sample(ranking, 4)
        return from_ranking([item for item in ranking if item in seen], "unknown")
    if kind == "ties":
        return from_tiers([ranking[:1], ranking[1:4], ranking[4:6]], "last")
    pairs = [sorted(chance.sample(ranking, 2), key=ranking.index) for _ in range(1 if kind == "pair" else 4)]
    return from_pairs(*zip(*pairs, strict=True))


KINDS = ["complete", "top", "subset", "ties", "pair", "pairs"]
