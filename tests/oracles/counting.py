"""A plain count in exact fractions. A paper is (ranking, weight), and a ranking is a tuple without ties."""

from collections import Counter
from fractions import Fraction
from itertools import chain, permutations, product
from math import floor


def untied(tiers, weight):
    """One paper for each way of breaking the ties."""
    ways = list(product(*map(permutations, tiers)))
    return [(tuple(chain(*way)), Fraction(weight) / len(ways)) for way in ways]


def positional(papers, candidates, points):
    scores = Counter(dict.fromkeys([*candidates, None], 0))
    points = [*map(Fraction, points), *[Fraction(0)] * len(candidates)][: len(candidates)]
    for ranking, weight in papers:
        if not ranking:
            scores[None] += weight
            continue
        rest = [name for name in candidates if name not in ranking]
        for name, each in zip(ranking, points, strict=False):
            scores[name] += weight * each
        for name in rest:
            scores[name] += weight * sum(points[len(ranking) :]) / len(rest)
    return dict(scores)


def head_to_head(ballots, candidates):
    """A ballot is (tiers, unranked, weight)."""
    wins = dict.fromkeys(permutations(candidates, 2), 0)
    for tiers, unranked, weight in ballots:
        rank = {name: place for place, tier in enumerate(tiers) for name in tier}
        for better, worse in wins:
            if better in rank and (rank[better] < rank[worse] if worse in rank else unranked == "last"):
                wins[better, worse] += Fraction(weight)
    return wins


def copeland(wins, candidates):
    scores = dict.fromkeys(candidates, 0)
    for (one, other), votes in wins.items():
        scores[one] += Fraction(1, 2) if votes == wins[other, one] else int(votes > wins[other, one])
    return scores


def rounds(papers, candidates, seats, droop, lot):
    """Each round as (votes, the decided candidate, whether elected, tie breaks).

    `droop` is None for an instant runoff, else "whole" or "exact". `lot(round, names)` picks a name.
    """
    continuing, kept, history = set(candidates), {}, []
    quota = sum(weight for ranking, weight in papers if ranking) / Fraction(seats + 1)
    quota = floor(quota) + 1 if droop == "whole" else quota
    while len(kept) < seats:
        tops = [next((name for name in ranking if name in continuing), None) for ranking, _ in papers]
        votes = dict.fromkeys([*continuing, None], 0) | kept
        for top, (_, weight) in zip(tops, papers, strict=True):
            votes[top] += weight
        history.append(votes)
        most = max(votes[name] for name in continuing)
        elects = len(continuing) <= (seats - len(kept) if droop else 2)
        elects |= (droop == "whole" and most >= quota) or (droop == "exact" and most > quota)
        tied, tie_breaks = continuing, {}
        for earlier in reversed(history):
            extreme = (max if elects else min)(earlier[name] for name in tied)
            tied = {name for name in tied if earlier[name] == extreme}
            if len(tied) > 1 and earlier is votes:
                tie_breaks = dict.fromkeys(tied, "earlier round")
        if len(tied) > 1:
            tie_breaks |= dict.fromkeys(tied, "lot")
        chosen = lot(len(history), tied)
        yield votes, chosen, elects, tie_breaks
        continuing = continuing - {chosen}
        if elects:
            kept[chosen] = min(votes[chosen], quota)
            part = 1 - kept[chosen] / Fraction(votes[chosen] or 1)
            papers = [(r, w * part if top == chosen else w) for top, (r, w) in zip(tops, papers, strict=True)]
