"""Keep item variables apart: by ordering them in the pattern if that takes few cases, else item by item."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from pgpref import limits
from pgpref.caches import memoized
from pgpref.events.language import Event, Junction, Label, Pattern, parts_of
from pgpref.query.groundings import FrozenItems
from pgpref.query.plan import is_above

_MAX_CASES = 720

LabelSets = dict[str, FrozenItems | None]  # None is every item
Pair = tuple[str, str]
Conjuncts = tuple[Event, ...]  # one for each session of a rule


def ordered(
    events: Conjuncts, labels: LabelSets, distinct: Sequence[Pair], each: Collection[str]
) -> tuple[Conjuncts, LabelSets, list[Pair]]:
    """Two items differ when one is above the other. Returns also the pairs that are still to be kept apart.

    The variables in `each` have other uses than in a pattern.
    """
    labels = dict(labels)
    for one, other in [*distinct, *(pair[::-1] for pair in distinct)]:
        if (only := labels[one]) is not None and len(only) == 1 and (rest := labels[other]) is not None:
            if rest == only:  # the alternative fails, though only one of the two may be in an event
                labels[one] = labels[other] = frozenset()
            elif only < rest:
                labels[other] = rest - only
    pairs = tuple(pair for pair in distinct if _overlap(labels[pair[0]], labels[pair[1]]))
    alike = tuple((a, b) for a, b in pairs if labels[a] == labels[b] and a not in each and b not in each)
    events, left = _ordered(events, pairs, alike)
    return events, labels, left


def _overlap(first: FrozenItems | None, second: FrozenItems | None) -> bool:
    return first is None or second is None or not first.isdisjoint(second)


@memoized(
    lambda events, pairs, _: 500 * (sum(map(parts_of, events)) + _MAX_CASES * (len(pairs) > 3) * len(pairs))
)
def _ordered(
    events: Conjuncts, pairs: tuple[Pair, ...], alike: tuple[Pair, ...]
) -> tuple[Conjuncts, list[Pair]]:
    left, results = list(pairs), []
    for event in events:
        is_conjunction = isinstance(event, Junction) and event.operator == "and" and event.parts
        pattern, *conditions = event.parts if isinstance(event, Junction) and is_conjunction else [event]
        if isinstance(pattern, Pattern):
            cases = [[*pattern.edges, *_twin_edges(pattern, pairs, alike)]]
            nodes = {label for edge in pattern.edges for label in edge}
            for a, b in [(a, b) for a, b in left if a != b and {Label(a), Label(b)} <= nodes]:
                longer = [each for case in cases for each in _orders(case, Label(a), Label(b))]
                if len(longer) > _MAX_CASES:
                    break
                cases = longer
                left.remove((a, b))
            event = Junction(
                "and", (Junction("or", tuple(Pattern(tuple(case)) for case in cases)), *conditions)
            )
        results.append(event)
    return tuple(results), left


def _twin_edges(pattern: Pattern, pairs: Sequence[Pair], alike: Sequence[Pair]) -> list[tuple[Label, Label]]:
    """Variables that can swap their items in any match may as well be ranked in the order of their names."""

    def role(name: str) -> tuple[set[Label], set[Label], set[str]]:
        limits.checkpoint()
        return (
            {better for better, worse in pattern.edges if worse == Label(name)},
            {worse for better, worse in pattern.edges if better == Label(name)},
            {other for pair in pairs if name in pair for other in pair},
        )

    twins = [sorted(pair) for pair in alike if pair[0] != pair[1] and role(pair[0]) == role(pair[1])]
    return [(Label(a), Label(b)) for a, b in twins if any(role(a)[:2])]


def _orders(edges: list[tuple[Label, Label]], a: Label, b: Label) -> list[list[tuple[Label, Label]]]:
    if is_above(edges, a, b) or is_above(edges, b, a):
        return [edges]
    return [[*edges, (a, b)], [*edges, (b, a)]]


def item_by_item(
    labels: Mapping[str, FrozenItems],
    distinct: Sequence[Pair],
    each: Sequence[str],
    required: Collection[str],
) -> Iterator[LabelSets]:
    """Fix variables to single items: those in `each`, and others until no distinct pair has one in common."""
    limits.checkpoint()
    if not all(labels[name] for name in required):
        return
    clashes = [pair for pair in distinct if not labels[pair[0]].isdisjoint(labels[pair[1]])]
    undecided = Counter([name for name in each if len(labels[name]) > 1])
    undecided.update(name for pair in clashes for name in pair)
    if not undecided:
        yield dict(labels)
        return
    name = min(undecided, key=lambda name: (len(labels[name]) > 1, -undecided[name], len(labels[name])))
    others = [second if first == name else first for first, second in clashes if name in (first, second)]
    for item in sorted(labels[name]):
        only = frozenset([item])
        rest = {other: labels[other] - only for other in others}
        if all(rest.values()) and name not in rest:
            yield from item_by_item({**labels, **rest, name: only}, distinct, each, required)
