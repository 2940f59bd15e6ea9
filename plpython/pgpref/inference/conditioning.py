"""Reduce any model to weighted components, by conditioning on its evidence."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pgpref import limits
from pgpref.caches import Shelf
from pgpref.errors import BadValue
from pgpref.inference.components import Component
from pgpref.inference.evidence import Evidence, as_condition, checked_ballot, order_of_tiers, read_evidence
from pgpref.inference.hidden import showing
from pgpref.inference.masses import log_sum
from pgpref.inference.methods.events import plan_evidence
from pgpref.inference.planner import allowance
from pgpref.models import stored
from pgpref.models.among import Among
from pgpref.models.ballots import Ballot
from pgpref.models.protocol import Items, Model

_components: Shelf[object, list[Component]] = Shelf()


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
    if isinstance(model, Among):
        return [showing(each, set(model.items)) for each in components_of(model.whole, most_seconds)]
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


def stored_components(model: str, most_seconds: float = math.inf) -> list[Component]:
    model = stored.essence(model)
    key = model, allowance(most_seconds)
    return _components.get(key) or _components.keep(
        key, components_of(stored.load(model), most_seconds), 12 * len(model)
    )


def require_possible(survivors: Sequence[Component]) -> None:
    if not survivors:
        raise BadValue("the evidence is impossible under this model")


def posterior_weights(model: Model) -> list[float] | None:
    """The weights of the prior's components, given the evidence, if the prior is a mixture."""
    prior = model.parts[0][1] if model.evidence else None
    if prior is None or prior.law or prior.evidence or isinstance(prior, Among):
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
                mass = plan_evidence(after, most_seconds / len(components)).run()
                after = after._replace(mass=mass, log_weight=after.log_weight + mass.log - component.mass.log)
            if after.log_weight > -math.inf:
                survivors.append(after)
    total = log_sum([component.log_weight for component in survivors])
    return [component._replace(log_weight=component.log_weight - total) for component in survivors], total


def _sifted(component: Component) -> Iterator[Component]:
    """Of a list of draws, keep those that agree. One with too many ties is a component of its own."""
    if component.law.draw_table() is None or not component.evidence:
        yield component
        return
    from pgpref.inference.engines.draws.engine import DrawVerdicts

    verdicts = DrawVerdicts(component.problem(), component.law, keeps_draws=True)
    for share, law in verdicts.kept_laws():
        yield Component(law, component.log_weight + math.log(share))
    for share, law in verdicts.hard_laws():
        yield Component(law, component.log_weight + math.log(share), evidence=component.evidence, links=None)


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
    return component.with_evidence(order_of_tiers(tiers), tuple(pairwise(tiers))) if tiers[1:] else component
