"""Seeded random models, labels and events, each beside its form for the enumeration oracle."""

from itertools import combinations, pairwise

from pgpref.models import ballots
from pgpref.models.conditioned import Conditioned
from pgpref.models.laws.draws import DrawRows
from pgpref.models.laws.independent_scores import independent_scores
from pgpref.models.laws.mallows import generalized_mallows, mallows
from pgpref.models.laws.plackett_luce import plackett_luce
from pgpref.models.laws.rim import rim
from pgpref.models.mixture import mixture
from pgpref.scores.stored import discrete
from tests.oracles import enumeration

LABELS = "wxyz"


def some_items(rng, low=1, high=6):
    return rng.sample("abcdefghijklmnopqrstuv"[: high + 1], rng.randint(low, high))


def some_labels(rng, items):
    """They overlap, may be empty, and may hold items that no model ranks."""
    return {
        n: rng.sample([*items, "nobody"], min(rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 4]), len(items)))
        for n in LABELS
    }


def some_label(rng, items):
    return f"'{rng.choice(items)}'" if rng.random() < 0.25 else rng.choice(LABELS)


def some_pattern(rng, items):
    nodes = [*dict.fromkeys(some_label(rng, items) for _ in range(rng.randint(2, 5)))]
    if rng.random() < 0.15:
        nodes = [f"'{item}'" for item in rng.sample(items, min(len(items), rng.randint(2, 5)))]
    edges = [edge for edge in combinations(nodes, 2) if rng.random() < 0.5] or [(nodes[0], nodes[-1])]
    return "pattern", edges + [edges[0][::-1]] * (rng.random() < 0.03)


def some_term(rng, items):
    return rng.choice(["first", "last"]), some_label(rng, items), rng.choice([0, 0, 0, 0, 1, -1, 2])


def some_event(rng, items, depth=2):
    kind = rng.choice(["pattern", "comparison"] + ["not", "and", "or"] * (depth > 0))
    if kind == "pattern":
        return some_pattern(rng, items)
    if kind == "comparison":
        fixed = rng.choice(
            [("zero", None, rng.randint(0, len(items) + 1)), ("size", None, -rng.randint(0, 2))]
        )
        sides = [some_term(rng, items), some_term(rng, items) if rng.random() < 0.6 else fixed]
        return rng.choice([*enumeration.COMPARE]), *rng.sample(sides, 2)
    return kind, *[
        some_event(rng, items, depth - 1) for _ in range(1 if kind == "not" else rng.randint(2, 3))
    ]


def some_phi(rng):
    return rng.choice([0.0, 1.0, 1e-6, 1 - 1e-12]) if rng.random() < 0.2 else rng.random()


def some_insertion_model(rng, items):
    """The model and its insertion rows."""
    order = rng.sample(items, len(items))
    kind = rng.choice(["mallows", "mallows", "generalized", "rim"])
    if kind == "mallows":
        phi = some_phi(rng)
        return mallows(order, phi), enumeration.mallows_rows([phi] * len(order))
    if kind == "generalized":
        phis = [some_phi(rng) for _ in order]
        return generalized_mallows(order, phis), enumeration.mallows_rows(phis)
    weights = [[rng.random() * (rng.random() < 0.8) for _ in range(i + 1)] for i in range(len(order))]
    rows = [[weight / sum(row) if any(row) else 1 / len(row) for weight in row] for row in weights]
    return rim(order, rows), rows


def some_ballot(rng, items):
    """The ballot and a test of whether a ranking agrees with it."""
    shown = rng.sample(items, rng.randint(1, len(items)))
    if len(shown) > 1 and rng.random() < 0.3:
        pairs = [pair for pair in combinations(shown, 2) if rng.random() < 0.4] or [tuple(shown[:2])]
        ballot = ballots.from_pairs(*zip(*pairs, strict=True))
    else:
        cuts = [0, *[n for n in range(1, len(shown)) if rng.random() < 0.75], len(shown)]
        tiers = [shown[start:end] for start, end in pairwise(cuts)]
        ballot = ballots.from_tiers(tiers, rng.choice(["last", "unknown"]))
        tiers += [[item for item in items if item not in shown]] * (ballot.unranked == "last")
        pairs = [(a, b) for high, low in pairwise(tiers) for a in high for b in low]
    return ballot, lambda ranking: all(ranking.index(a) < ranking.index(b) for a, b in pairs)


def draws_of(items, values):
    """The lowest value wins."""
    rows = DrawRows()
    rows.numbers = {item: number for number, item in enumerate(items)}
    for draw, row in enumerate(values):
        rows.draws.extend([draw] * len(items))
        rows.items.extend(range(len(items)))
        rows.values.extend(row)
    return rows.model(True)


def some_model(rng, items, depth=2, extra=("draws",)):
    """A model of any kind, and its distribution."""
    kind = rng.choice(
        ["insertion", "insertion", "luce", *extra] + ["mixture", "ballot", "ballot", "event"] * (depth > 0)
    )
    if kind == "draws":
        spread = rng.choice([2, 5, 1000])
        values = [[rng.randrange(spread) for _ in items] for _ in range(rng.randint(1, 6))]
        distributions = [enumeration.sorted_distribution(items, [[(v, 1)] for v in row]) for row in values]
        return draws_of(items, values), enumeration.mixed(distributions, [1] * len(values))
    if kind == "scores":
        atoms = [
            [(value, share) for value, share in zip(sorted(rng.sample(range(4), 2)), (p, 1 - p), strict=True)]
            for p in [rng.uniform(0.1, 0.9) for _ in items]
        ]
        scores = [discrete(*map(list, zip(*own, strict=True))) for own in atoms]
        return independent_scores(items, scores, True), enumeration.sorted_distribution(items, atoms)
    if kind == "insertion":
        model, rows = some_insertion_model(rng, items)
        return model, enumeration.insertion_distribution(model.items, rows)
    if kind == "luce":
        worths = [10 ** rng.uniform(-2, 2) for _ in items]
        return plackett_luce(items, worths), enumeration.plackett_luce_distribution(items, worths)
    if kind == "mixture":
        parts, distributions = zip(*[some_model(rng, items, depth - 1, extra) for _ in range(3)], strict=True)
        weights = [rng.random(), rng.random(), rng.choice([0, 2])]
        return mixture(parts, weights), enumeration.mixed(distributions, weights)
    prior, distribution = some_model(rng, items, depth - 1, extra)
    if kind == "ballot":
        ballot, agrees = some_ballot(rng, items)
        evidence = {"ballot": ballots.to_json(ballot)}
    else:
        event, labels = some_event(rng, items, 1), some_labels(rng, items)
        evidence = {"event": enumeration.text(event), "labels": labels}

        def agrees(ranking):
            return enumeration.holds(event, ranking, labels)

    if not enumeration.chance(distribution, agrees):
        return prior, distribution
    return Conditioned(prior, (evidence,)), enumeration.conditioned(distribution, agrees)
