"""The distributions of several ranks together, and of a pattern's top matching."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import product

from pgpref import limits
from pgpref.caches import memoized
from pgpref.errors import BadValue
from pgpref.events.binding import Binder, Condition, Labels
from pgpref.events.formula import ORIGIN
from pgpref.events.language import Event, Junction, Label, Not, Operand, Pattern, RankComparison, labels_of
from pgpref.inference.components import Component
from pgpref.inference.conditioning import components_of
from pgpref.inference.engines.templates.engine import rank_offers
from pgpref.inference.methods import events
from pgpref.inference.planner import choose
from pgpref.inference.questions.probability import Question
from pgpref.models.protocol import Items, Model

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


def top_matchings(
    text: str, items: Sequence[str], pattern: Event, labels: Labels
) -> Iterator[tuple[dict[str, str], float]]:
    """Each choice of a stored model's items, with the chance that it is the top matching (Kenig et al., 5.1).

    It is, when its items are ordered as the edges say, and no item of a node's label comes after all of the
    node's parents but before the chosen one. That is an event, so the engines need know nothing of matchings.
    """
    if not isinstance(pattern, Pattern):
        raise BadValue("top_matchings takes a pattern, without comparisons, and, or or not")
    nodes, condition = list(dict.fromkeys(labels_of(pattern))), Condition([(pattern, labels)])
    ordered = sorted(items)
    signatures = condition.signatures_of(ordered)
    members = tuple(
        tuple([item for item, signature in zip(ordered, signatures, strict=True) if signature >> bit & 1])
        for bit in condition.union.bits[0].values()
    )
    limits.require_at_most(math.prod(map(len, members)), MAX_MATCHINGS, "possible matchings")
    keys = [_key(node, nodes) for node in nodes]
    for choice in product(*members):
        limits.checkpoint()
        if probability := _is_top(pattern, members, choice).probability(text):
            yield dict(zip(keys, choice, strict=True)), probability


@memoized(lambda _, members, __: 5000 + 200 * sum(map(len, members)))
def _is_top(pattern: Pattern, members: tuple[Items, ...], choice: Items) -> Question:
    sets: dict[str, list[str]] = {}
    for number, (own, item) in enumerate(zip(members, choice, strict=True)):
        sets[f"chosen {number}"], sets[f"rivals {number}"] = [item], [other for other in own if other != item]
    return Question([(_top_event(pattern), sets)])


@memoized(lambda pattern: 1000 + 1000 * len(pattern.edges))
def _top_event(pattern: Pattern) -> Event:
    nodes = list(dict.fromkeys(labels_of(pattern)))
    chosen = {node: Label(f"chosen {n}") for n, node in enumerate(nodes)}
    rivals = {node: Label(f"rivals {n}") for n, node in enumerate(nodes)}
    parts: list[Event] = [
        Pattern(tuple([(chosen[better], chosen[worse]) for better, worse in pattern.edges]))
    ]
    for node in nodes:
        after_parents = [(chosen[better], rivals[node]) for better, worse in pattern.edges if worse == node]
        parts.append(Not(Pattern((*after_parents, (rivals[node], chosen[node])))))
    return Junction("and", tuple(parts))


def _key(node: Label, nodes: list[Label]) -> str:
    """An item keeps its quotes only where a label has the same name."""
    return f"'{node.name}'" if node.is_item and Label(node.name) in nodes else node.name
