"""Reduce any model to weighted components, by conditioning on its evidence."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from pgpref import limits
from pgpref.errors import BadValue, OverBudget
from pgpref.events.binding import Condition, Problem, pose
from pgpref.events.labels import checked_labels
from pgpref.events.language import Event, Junction, Label, Not, Pattern, parse_event
from pgpref.inference.counting import law_of_row, sift
from pgpref.inference.method import WAYS_OUT, Mass, log_sum, mass_from
from pgpref.inference.orders import engine as orders
from pgpref.inference.planner import solve
from pgpref.models import ballots
from pgpref.models.ballots import Ballot
from pgpref.models.checks import nearest_hint
from pgpref.models.protocol import Items, Law, Model

# Less than it takes to plan an event.
_UNRIVALLED_SECONDS = 2e-3


class Component(NamedTuple):
    """`prefix` takes the top ranks. `law` ranks the rest, given `evidence`, whose probability is `mass`.

    `links` say the same as the evidence, or are None if some of it is an event.
    """

    law: Law
    log_weight: float = 0.0
    prefix: Items = ()
    evidence: tuple[Condition, ...] = ()
    mass: Mass = Mass(1.0, 0.0)
    links: orders.Precedences | None = ()

    @property
    def items(self) -> Items:
        return self.prefix + self.law.items

    def order(self) -> orders.PartialOrder | None:
        return orders.order_of(self.links, self.law, self.prefix) if self.links else None

    def with_evidence(self, evidence: Condition, links: orders.Precedences | None) -> Component:
        both = None if links is None or self.links is None else self.links + links
        return self._replace(evidence=(*self.evidence, evidence), links=both)

    def problem(self, *conditions: Condition) -> Problem:
        return pose([*conditions, *self.evidence], self.law.items, self.prefix)

    def given_evidence(self, joint: Mass) -> float:
        """Turn the probability of something together with the evidence into a conditional one."""
        if not self.evidence:
            return joint.value
        return joint.value / self.mass.value if joint.value > 1e-280 else math.exp(joint.log - self.mass.log)

    def probability(self, condition: Condition, most_seconds: float = math.inf) -> float:
        return self.given_evidence(solve(self.problem(condition), self.law, self.mass.log, most_seconds))


Evidence = Ballot | Condition


def read_evidence(data: Any, items: Items) -> Evidence:
    """One entry of a conditioned model's stored evidence."""
    match data:
        case {"ballot": ballot}:
            return checked_ballot(ballots.from_json(ballot), items)
        case {"event": str(event), "labels": labels}:
            return Condition([(parse_event(event), checked_labels(labels))])
    raise BadValue("malformed evidence in a model")


def checked_ballot(ballot: Ballot, items: Items) -> Ballot:
    if strangers := set(ballot.ranked()).difference(items):
        raise BadValue(
            f'the ballot ranks "{min(strangers)}", which is not an item of the model',
            hint=nearest_hint(min(strangers), items),
        )
    return ballot


def check_evidence(model: Model) -> None:
    for _, part in model.parts:
        check_evidence(part)
    for data in model.evidence:
        read_evidence(data, model.items)


def has_evidence(model: Model) -> bool:
    return bool(model.evidence) or any(has_evidence(part) for _, part in model.parts)


def components_of(model: Model, most_seconds: float = math.inf) -> list[Component]:
    """Their weights sum to 1, and none is 0. Evidence that takes longer than `most_seconds` is refused."""
    if law := model.law:
        return [Component(law)]
    total = math.log(math.fsum([weight for weight, _ in model.parts]))
    components = [
        component._replace(log_weight=component.log_weight + math.log(weight) - total)
        for weight, part in model.parts
        if weight
        for component in components_of(part, most_seconds / len(model.parts))
    ]
    for data in model.evidence:
        components, _ = condition(components, read_evidence(data, model.items), most_seconds)
        require_possible(components)
    return components


def require_possible(survivors: Sequence[Component]) -> None:
    if not survivors:
        raise BadValue("the evidence is impossible under this model")


def posterior_weights(model: Model) -> list[float] | None:
    """The weights of the prior's components, given the evidence, if the prior is a mixture."""
    prior = model.parts[0][1] if model.evidence else None
    if prior is None or prior.law or prior.evidence:
        return None
    logs = []
    for weight, part in prior.parts:
        components, log = components_of(part), math.log(weight) if weight else -math.inf
        for data in model.evidence:
            components, log_mass = condition(components, read_evidence(data, model.items))
            log += log_mass
        logs.append(log)
    return [math.exp(log - log_sum(logs)) for log in logs]


def log_likelihood(components: Sequence[Component], ballot: Ballot, most_seconds: float = math.inf) -> float:
    checked_ballot(ballot, components[0].items)
    if ballot.unranked == "unknown" and ballot.tiers:
        components = [_shown_only(component, ballot.ranked()) for component in components]
    return min(condition(components, ballot, most_seconds)[1], 0.0)


def _shown_only(component: Component, shown: Items) -> Component:
    law = None if component.prefix or component.evidence else component.law.restricted(shown)
    return component._replace(law=law) if law else component


def condition(
    components: Sequence[Component], evidence: Evidence, most_seconds: float = math.inf
) -> tuple[list[Component], float]:
    """The components that survive, and the log-probability of the evidence."""
    survivors = []
    for component in components:
        limits.checkpoint()
        if isinstance(evidence, Ballot):
            narrowed = after_ballot(component, evidence)
        else:
            narrowed = component.with_evidence(evidence, None)
        for after in _sifted(narrowed) if narrowed else ():
            if after.evidence:
                mass = _mass_of(after, most_seconds / len(components))
                after = after._replace(mass=mass, log_weight=after.log_weight + mass.log - component.mass.log)
            if after.log_weight > -math.inf:
                survivors.append(after)
    total = log_sum([component.log_weight for component in survivors])
    return [component._replace(log_weight=component.log_weight - total) for component in survivors], total


def _mass_of(component: Component, most_seconds: float) -> Mass:
    order = component.order()
    own = orders.log_mass(order) if order else None
    if own and own.seconds > _UNRIVALLED_SECONDS:
        if own.seconds > min(most_seconds, limits.Host.max_seconds()):
            own = None
        else:
            with suppress(OverBudget):
                return solve(component.problem(), component.law, -math.inf, own.seconds)
    if own:
        with suppress(OverBudget):
            return mass_from(own.run())
    return solve(component.problem(), component.law, -math.inf, most_seconds)


def _sifted(component: Component) -> Iterator[Component]:
    """Of a list of draws, keep those that agree. One whose ties decide that is a component of its own."""
    table, items = component.law.draw_table(), component.law.items
    if table is None or not component.evidence:
        yield component
        return
    from pgpref.models.laws.draws import Draws

    problem, log_share = component.problem(), component.log_weight - math.log(table.count)
    sure, undecided = sift(problem, table)
    if sure:
        yield Component(Draws(items, table.subset(sure)), log_share + math.log(len(sure)))
    limits.require_memory(len(undecided) * (500 + 100 * len(items)), "evidence on tied draws", WAYS_OUT)
    for row, count in undecided.items():
        law, _ = law_of_row(row, items, problem.word)
        yield Component(law, log_share + math.log(count), evidence=component.evidence, links=None)


def as_condition(evidence: Evidence, items: Items) -> Condition:
    if not isinstance(evidence, Ballot):
        return evidence
    if evidence.pairs:
        return _order_of_items(evidence.pairs)
    ranked = set(evidence.ranked())
    unranked = [item for item in items if item not in ranked and evidence.unranked == "last"]
    return _order_of_tiers([*evidence.tiers, *filter(None, [unranked])])


def after_ballot(component: Component, ballot: Ballot) -> Component | None:
    """The weight is multiplied by the probability of whatever does not remain as evidence."""
    law, prefix = component.law, component.prefix
    ranked = set(ballot.ranked())
    unranked = tuple([item for item in component.items if item not in ranked])
    if ballot.pairs or (unranked and ballot.unranked == "unknown"):
        links = [((better,), (worse,)) for better, worse in ballot.pairs] or pairwise(ballot.tiers)
        says_nothing = not ballot.pairs and len(ballot.tiers) < 2
        return component if says_nothing else component.with_evidence(as_condition(ballot, ()), tuple(links))

    tier_of = {item: number for number, tier in enumerate((*ballot.tiers, unranked)) for item in tier}
    members: dict[int, list[str]] = {}
    for item in law.items:
        members.setdefault(tier_of[item], []).append(item)
    numbers = sorted(members)
    if any(high > low for high, low in pairwise([*map(tier_of.__getitem__, prefix), *numbers[:1]])):
        return None
    narrowed = law.within_tiers([members[number] for number in numbers])
    if narrowed is None:
        return None
    leaders, law, log_mass, tiers = narrowed
    component = Component(law, component.log_weight + log_mass, prefix + leaders, *component[3:])
    return component.with_evidence(_order_of_tiers(tiers), tuple(pairwise(tiers))) if tiers[1:] else component


def _order_of_items(pairs: Sequence[tuple[str, str]]) -> Condition:
    # Numbered labels make ballots of the same shape share their formula.
    names = dict.fromkeys([item for pair in pairs for item in pair])
    label = {item: Label(str(number)) for number, item in enumerate(names)}
    pattern = Pattern(tuple([(label[better], label[worse]) for better, worse in pairs]))
    return Condition([(pattern, {label[item].name: [item] for item in names})])


def _order_of_tiers(tiers: Sequence[Sequence[str]]) -> Condition:
    labels: Mapping[str, Sequence[str]] = {str(number): tier for number, tier in enumerate(tiers)}
    overtakings: list[Event] = [
        Pattern(((Label(worse), Label(better)),)) for better, worse in pairwise(labels)
    ]
    return Condition([(Junction("and", tuple(map(Not, overtakings))), labels)])
