"""TopProb as published (Kenig, Kimelfeld, Ping and Stoyanovich, PODS 2017, figure 5)."""

from collections import defaultdict
from itertools import permutations, product


def pattern_probability(items, rows, edges, labels):
    nodes = sorted({label for edge in edges for label in edge})
    choices = product(*[[item for item in items if item in labels[node]] for node in nodes])
    return sum(top_prob(items, rows, edges, labels, dict(zip(nodes, c, strict=True))) for c in choices)


def top_prob(items, rows, edges, labels, matching):
    """The probability that `matching` is the top matching. A state is the position of each matched item."""
    image = sorted(set(matching.values()))
    index = {node: image.index(item) for node, item in matching.items()}

    def is_legal(item, slot, state):
        """Whether the item, just above the one now at `slot`, would be no better match for any node."""
        return not any(
            max((state[index[a]] for a, b in edges if b == node), default=-1) < slot <= state[index[node]]
            for node in matching
            if item in labels[node] and item != matching[node]
        )

    states = {
        state: 1.0
        for state in permutations(range(len(image)))
        if all(state[index[a]] < state[index[b]] for a, b in edges)
        and all(is_legal(item, slot, state) for item, slot in zip(image, state, strict=True))
    }
    for i, item in enumerate(items):
        later = [n for n, other in enumerate(image) if items.index(other) > i]
        following = defaultdict(float)
        for state, p in states.items():
            slots = [state[image.index(item)]] if item in image else range(i + len(later) + 1)
            for slot in slots:
                if item in image or is_legal(item, slot, state):
                    moved = state if item in image else tuple(at + (at >= slot) for at in state)
                    following[moved] += p * rows[i][slot - sum(state[n] < slot for n in later)]
        states = following
    return sum(states.values())
