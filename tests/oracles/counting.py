"""A plain count in exact fractions. A paper is (ranking, weight), and a ranking is a tuple without ties."""

from collections import Counter
from fractions import Fraction
from itertools import chain, permutations, product
from math import floor


def untied(tiers, weight):
    """One paper for each way of breaking the ties."""
    ways = list(product(*map(permutations, tiers)))
    return [(tuple(chain(*way)), Fraction(weight) / len(ways)) for way in ways]


def positional(papers, candidates, points, shares_rest=True):
    scores = Counter(dict.fromkeys([*candidates, None], 0))
    points = [*map(Fraction, points), *[Fraction(0)] * len(candidates)][: len(candidates)]
    for ranking, weight in papers:
        if not ranking:
            scores[None] += weight
            continue
        rest = [name for name in candidates if name not in ranking]
        for name, each in zip(ranking, points, strict=False):
            scores[name] += weight * each
        for name in rest if shares_rest else ():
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


def margins(wins):
    return {
        (one, other): votes - wins[other, one]
        for (one, other), votes in wins.items()
        if votes > wins[other, one]
    }


def paths(edges, start, end, seen=()):
    """Every path without a loop, as a list of its edges."""
    if start == end:
        yield []
        return
    for one, other in edges:
        if one == start and other not in seen:
            yield from ([(one, other), *rest] for rest in paths(edges, other, end, (*seen, start)))


def schulze(wins, candidates):
    """How many rivals are not above each candidate."""
    edges = margins(wins)
    strength = {
        pair: max((min(map(edges.get, path)) for path in paths(edges, *pair)), default=0) for pair in wins
    }
    return {
        one: sum(strength[rival, one] <= strength[one, rival] for rival in candidates if rival != one)
        for one in candidates
    }


def ranked_pairs(wins, candidates):
    """The same, for every way in which equal margins can be ordered."""
    edges, outcomes = margins(wins), {frozenset()}
    for margin in sorted(set(edges.values()), reverse=True):
        equals = frozenset(edge for edge in edges if edges[edge] == margin)
        states = {(locked, equals) for locked in outcomes}
        for _ in equals:
            states = {
                (locked if any(paths(locked, *edge[::-1])) else locked | {edge}, left - {edge})
                for locked, left in states
                for edge in left
            }
        outcomes = {locked for locked, _ in states}
    return [
        {
            one: sum(not any(paths(locked, rival, one)) for rival in candidates if rival != one)
            for one in candidates
        }
        for locked in outcomes
    ]


def rounds(papers, candidates, seats, droop, lot):
    """Each round as (votes, the statuses that it decided, tie breaks), by the Scottish rule if `droop`.

    `droop` is None for an instant runoff, else "whole" or "exact". `lot(round, names)` picks a name.
    """
    continuing, elected, kept, history = set(candidates), set(), {}, []
    quota = sum(weight for ranking, weight in papers if ranking) / Fraction(seats + 1)
    quota = floor(quota) + 1 if droop == "whole" else quota

    def holder(ranking):
        return next((name for name in ranking if name in continuing), None)

    def choose(tied, extreme):
        tie_breaks = {}
        for earlier in reversed(history):
            tied = {name for name in tied if earlier[name] == extreme(map(earlier.get, tied))}
            if len(tied) > 1 and earlier is history[-1]:
                tie_breaks = dict.fromkeys(tied, "earlier round")
        if len(tied) == 1:
            return min(tied), tie_breaks
        return lot(len(history), tied), tie_breaks | dict.fromkeys(tied, "lot")

    held = [(holder(ranking), ranking, weight) for ranking, weight in papers]
    while True:
        votes = dict.fromkeys([*continuing, *elected, None], 0) | kept
        for name, _, weight in held:
            votes[name] += weight
        history.append(votes)
        if not droop and len(continuing) <= 2:
            chosen, tie_breaks = choose(continuing, max)
            yield votes, {chosen: "elected"}, tie_breaks
            return
        new = {
            name
            for name in continuing
            if droop and (votes[name] > quota or (droop == "whole" and votes[name] == quota))
        }
        new = continuing if len(continuing) + len(elected) == seats else new
        continuing, elected, decided = continuing - new, elected | new, dict.fromkeys(new, "elected")
        if len(elected) == seats:
            yield votes, decided, {}
            return
        if surpluses := {name for name in elected if votes[name] > quota}:
            chosen, tie_breaks = choose(surpluses, max)
            kept[chosen], part = quota, 1 - quota / Fraction(votes[chosen])
        else:
            chosen, tie_breaks = choose(continuing, min)
            decided[chosen], part, continuing = "eliminated", 1, continuing - {chosen}
        yield votes, decided, tie_breaks
        held = [(holder(r), r, w * part) if name == chosen else (name, r, w) for name, r, w in held]
