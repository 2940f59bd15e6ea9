"""Models as explicit distributions over all rankings, and events as tests on one ranking."""

import math
import operator
from itertools import pairwise, permutations, product

COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


def mallows_rows(phis):
    weights = [[phi ** (i - slot) for slot in range(i + 1)] for i, phi in enumerate(phis)]
    return [[weight / sum(row) for weight in row] for row in weights]


def insertion_distribution(items, rows):
    rankings = {(): 1}
    for item, row in zip(items, rows, strict=True):
        rankings = {
            (*ranking[:slot], item, *ranking[slot:]): p * row[slot]
            for ranking, p in rankings.items()
            for slot in range(len(ranking) + 1)
        }
    return rankings


def plackett_luce_distribution(items, worths):
    worth = dict(zip(items, worths, strict=True))
    return {
        ranking: math.prod(worth[item] / sum(map(worth.get, ranking[n:])) for n, item in enumerate(ranking))
        for ranking in permutations(items)
    }


def sorted_distribution(items, atoms):
    """Each item takes one of its (value, probability) atoms. The lowest wins, and ties fall at random."""
    chances = dict.fromkeys(permutations(items), 0)
    for choice in product(*atoms):
        value_of = {item: value for item, (value, _) in zip(items, choice, strict=True)}
        fitting = [r for r in chances if all(value_of[a] <= value_of[b] for a, b in pairwise(r))]
        for ranking in fitting:
            chances[ranking] += math.prod(p for _, p in choice) / len(fitting)
    return chances


def mixed(distributions, weights):
    shares = [weight / sum(weights) for weight in weights]
    return {r: sum(s * d[r] for s, d in zip(shares, distributions, strict=True)) for r in distributions[0]}


def chance(distribution, test):
    return math.fsum(p for ranking, p in distribution.items() if p and test(ranking))


def conditioned(distribution, test):
    total = chance(distribution, test)
    return {ranking: p / total if test(ranking) else 0 for ranking, p in distribution.items()}


def members(label, labels):
    return [label.strip("'")] if label.startswith("'") else labels[label]


def matchings(edges, ranking, labels):
    """Every choice of an item per label under which all edges hold."""
    nodes = sorted({label for edge in edges for label in edge})
    for choice in product(*[[item for item in ranking if item in members(n, labels)] for n in nodes]):
        chosen = dict(zip(nodes, choice, strict=True))
        if all(ranking.index(chosen[a]) < ranking.index(chosen[b]) for a, b in edges):
            yield chosen


def value(operand, ranking, labels):
    base, label, offset = operand
    if label is None:
        return offset + (len(ranking) if base == "size" else 0)
    ranks = [rank for rank, item in enumerate(ranking, 1) if item in members(label, labels)]
    return offset + (min(ranks, default=math.inf) if base == "first" else max(ranks, default=-math.inf))


def holds(event, ranking, labels):
    """An event is ("pattern", edges), (comparison, operand, operand), or ("not" | "and" | "or", *events)."""
    kind, *parts = event
    if kind == "pattern":
        return any(True for _ in matchings(parts[0], ranking, labels))
    if kind in COMPARE:
        return COMPARE[kind](*[value(part, ranking, labels) for part in parts])
    verdicts = (holds(part, ranking, labels) for part in parts)
    return not next(verdicts) if kind == "not" else all(verdicts) if kind == "and" else any(verdicts)


def operand_text(operand):
    base, label, offset = operand
    return str(offset) if base == "zero" else f"{base}{f'({label})' if label else ''} {offset:+}"


def text(event):
    kind, *parts = event
    if kind == "pattern":
        return ", ".join(f"{a} > {b}" for a, b in parts[0])
    if kind in COMPARE:
        return f" {kind} ".join(map(operand_text, parts))
    return f"not ({text(parts[0])})" if kind == "not" else f" {kind} ".join(f"({text(p)})" for p in parts)
