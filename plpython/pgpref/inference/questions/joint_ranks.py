"""The distributions of several ranks together, and of a pattern's top matching."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import product

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.events.binding import Binder, Condition, Labels
from pgpref.events.formula import ORIGIN
from pgpref.events.language import Event, Junction, Label, Not, Operand, Pattern, RankComparison, labels_of
from pgpref.inference.components import Component
from pgpref.inference.conditioning import components_of
from pgpref.inference.engines.templates.engine import rank_offers
from pgpref.inference.methods import events
from pgpref.inference.planner import choose
from pgpref.models.protocol import Model

MAX_MATCHINGS = 100_000

Ranks = tuple[int | None, ...]
_ALWAYS = Junction("and", ())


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
        masses = choose(rank_offers(problem, insertion, marks, component.mass), law=insertion).run()
        joint = {ranks: component.given_evidence(mass) for ranks, mass in masses.items()}
    else:
        size = len(component.law.items)
        limits.require_at_most(
            size ** len(marks), MAX_MATCHINGS, "joint ranks of a model that is not an insertion model"
        )
        for ranks in product(range(1, size + 1), repeat=len(marks)):
            fixed = [
                RankComparison(term, "=", Operand("zero", offset=ranks[marks.index(mark)] + int(offset)))
                for term, (mark, offset) in zip(terms, bound, strict=True)
                if mark != ORIGIN
            ]
            joint[ranks] = events.probability(
                component, Condition([(Junction("and", (event, *fixed)), labels)])
            )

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
            [math.exp(part.log_weight) * events.probability(part, top) for part in components]
        ):
            yield {_key(node, nodes): item for node, item in zip(nodes, choice, strict=True)}, probability


def _key(node: Label, nodes: list[Label]) -> str:
    """An item keeps its quotes only where a label has the same name."""
    return f"'{node.name}'" if node.is_item and Label(node.name) in nodes else node.name
