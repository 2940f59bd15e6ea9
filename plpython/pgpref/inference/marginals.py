"""The distributions of each item's rank, of each pair's order, and of several ranks together."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import product

from pgpref import limits
from pgpref.errors import BadValue, OverBudget
from pgpref.events.binding import Binder, Condition, Labels
from pgpref.events.formula import ORIGIN
from pgpref.events.language import Event, Junction, Label, Not, Operand, Pattern, RankComparison, labels_of
from pgpref.inference.evidence import Component, components_of
from pgpref.inference.planner import plan_ranks, seconds_for, solved_lattice
from pgpref.models.protocol import Model, Table

MAX_TABLE_ITEMS = 2_000
MAX_MATCHINGS = 100_000
# Past this, asking about one item or pair at a time is the better way.
LATTICE_SECONDS = 2

Ranks = tuple[int | None, ...]
_ALWAYS = Junction("and", ())
_ONE, _OTHER = Label("one"), Label("other")


def positions(model: Model) -> Table:
    """`[item][rank - 1]`, with items in the model's order."""
    return _table(model, want_pairs=False)


def pairwise(model: Model) -> Table:
    """`[better][worse]`, with items in the model's order; the diagonal is 0."""
    return _table(model, want_pairs=True)


def _table(model: Model, want_pairs: bool) -> Table:
    size = len(model.items)
    limits.require_at_most(size, MAX_TABLE_ITEMS, "items in a table of ranks or pairs")
    limits.require_memory(100 * size * size, "a table of ranks or pairs")
    number_of = {item: number for number, item in enumerate(model.items)}
    total = [[0.0] * size for _ in range(size)]
    for component in components_of(model):
        weight, known = math.exp(component.log_weight), len(component.prefix)
        order = [number_of[item] for item in component.items]
        columns = order if want_pairs else list(range(size))
        for rank, number in enumerate(order[:known]):
            for column in columns[rank + 1 :] if want_pairs else [rank]:
                total[number][column] += weight
        for number, row in zip(order[known:], _uncertain_table(component, want_pairs), strict=True):
            limits.checkpoint()
            for column, probability in zip(columns[known:], row, strict=True):
                total[number][column] += weight * probability
    return total


def _uncertain_table(component: Component, want_pairs: bool) -> Table:
    law = component.law
    if not component.evidence and (table := law.pair_chances() if want_pairs else law.rank_chances()):
        return table
    try:
        is_only_way = not (law.insertion() or want_pairs)
        lattice = solved_lattice(
            component.problem(),
            law,
            most_seconds=math.inf if is_only_way else LATTICE_SECONDS,
        )
        return lattice.marginals(want_pairs)
    except OverBudget:
        if is_only_way:
            raise
    # Following one more item multiplies the work by about the number of its places.
    size = len(law.items)
    limits.require_seconds(size**2 * seconds_for(component.problem(), law), "a table given this evidence")
    if want_pairs:
        pair = Pattern(((_ONE, _OTHER),))
        return [
            [component.probability(Condition([(pair, {"one": [a], "other": [b]})])) for b in law.items]
            for a in law.items
        ]
    ranks = range(len(component.prefix) + 1, len(component.prefix) + size + 1)
    joints = (_joint(component, [Operand("first", _ONE)], _ALWAYS, {"one": [item]}) for item in law.items)
    return [[joint.get((rank,), 0.0) for rank in ranks] for joint in joints]


def joint_positions(
    model: Model, terms: Sequence[Operand], event: Event | None, labels: Labels
) -> dict[Ranks, float]:
    """The probability of each value of the terms together with the event. An empty label's rank is None."""
    total: dict[Ranks, float] = {}
    for component in components_of(model):
        for ranks, probability in _joint(component, terms, event or _ALWAYS, labels).items():
            limits.checkpoint()
            total[ranks] = total.get(ranks, 0.0) + math.exp(component.log_weight) * probability
    return total


def _joint(
    component: Component, terms: Sequence[Operand], event: Event, labels: Labels
) -> dict[Ranks, float]:
    # Comparing each term with itself brings its label into the condition, and changes nothing else.
    mentioned = Junction("and", (event, *[RankComparison(term, "=", term) for term in terms]))
    condition = Condition([(mentioned, labels)])
    problem = component.problem(condition)
    binder = Binder(problem.alphabet)
    bound = [binder.rank(term, condition.union.bits[0]) for term in terms]
    marks = tuple(dict.fromkeys([mark for mark, _ in bound if mark != ORIGIN]))

    joint: dict[tuple[int, ...], float] = {}
    if insertion := component.law.insertion():
        masses = plan_ranks(problem, insertion, marks).run(extended=component.mass.value < 1e-100)
        joint = {ranks: component.given_evidence(mass) for ranks, mass in masses.items()}
    else:
        size = len(component.law.items)
        limits.require_at_most(size ** len(marks), MAX_MATCHINGS, "joint ranks under Plackett-Luce")
        for ranks in product(range(1, size + 1), repeat=len(marks)):
            fixed = [
                RankComparison(term, "=", Operand("zero", offset=ranks[marks.index(mark)] + int(offset)))
                for term, (mark, offset) in zip(terms, bound, strict=True)
                if mark != ORIGIN
            ]
            joint[ranks] = component.probability(Condition([(Junction("and", (event, *fixed)), labels)]))

    places = [([ORIGIN, *marks].index(mark), offset) for mark, offset in bound]
    values: dict[Ranks, float] = {}
    for ranks, probability in joint.items():
        limits.checkpoint()
        if probability:
            padded = (0, *ranks)
            values[
                tuple([None if math.isinf(shift) else padded[at] + int(shift) for at, shift in places])
            ] = probability
    return values


def top_matchings(model: Model, pattern: Event, labels: Labels) -> Iterator[tuple[dict[str, str], float]]:
    """Each choice of items, with the probability that it is the pattern's top matching (Kenig et al., 5.1).

    It is, when its items are ordered as the edges say, and no item of a node's label comes after all of the
    node's parents but before the chosen one. That is an event, so the engines need know nothing of matchings.
    """
    if not isinstance(pattern, Pattern):
        raise BadValue("top_matchings takes a pattern, without comparisons, and, or or not")
    nodes = list(dict.fromkeys(labels_of(pattern)))
    condition = Condition([(pattern, labels)])
    signatures = condition.signatures_of(model.items)
    members = [
        [item for item, signature in zip(model.items, signatures, strict=True) if signature >> bit & 1]
        for bit in condition.union.bits[0].values()
    ]
    limits.require_at_most(math.prod(map(len, members)), MAX_MATCHINGS, "possible matchings")

    chosen = {node: Label(f"chosen {n}") for n, node in enumerate(nodes)}
    rivals = {node: Label(f"rivals {n}") for n, node in enumerate(nodes)}
    parts: list[Event] = [
        Pattern(tuple([(chosen[better], chosen[worse]) for better, worse in pattern.edges]))
    ]
    for node in nodes:
        after_parents = [(chosen[better], rivals[node]) for better, worse in pattern.edges if worse == node]
        parts.append(Not(Pattern((*after_parents, (rivals[node], chosen[node])))))
    is_top = Junction("and", tuple(parts))

    components = components_of(model)
    for choice in product(*members):
        sets: dict[str, list[str]] = {}
        for node, own, item in zip(nodes, members, choice, strict=True):
            sets[chosen[node].name], sets[rivals[node].name] = (
                [item],
                [other for other in own if other != item],
            )
        top = Condition([(is_top, sets)])
        if probability := math.fsum(
            [math.exp(part.log_weight) * part.probability(top) for part in components]
        ):
            yield {_key(node, nodes): item for node, item in zip(nodes, choice, strict=True)}, probability


def _key(node: Label, nodes: list[Label]) -> str:
    """An item keeps its quotes only where a label has the same name."""
    return f"'{node.name}'" if node.is_item and Label(node.name) in nodes else node.name
