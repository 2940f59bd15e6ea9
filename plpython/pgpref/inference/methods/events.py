"""Which engines serve an event on one law. Each is imported when it is first needed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial, reduce
from operator import attrgetter, or_
from typing import TYPE_CHECKING

from pgpref import costs, limits
from pgpref.events import formula as algebra
from pgpref.events.automata import labels_in
from pgpref.events.binding import Condition, Problem
from pgpref.events.formula import Formula, Gate, Match, Negation, metric_gaps
from pgpref.inference.components import Component
from pgpref.inference.engines.subsets import engine as subsets
from pgpref.inference.engines.templates import engine as templates
from pgpref.inference.hidden import ShownOrder
from pgpref.inference.masses import ABSOLUTE, RELATIVE, Mass, log_sum, mass_from, mass_of
from pgpref.inference.planner import choose
from pgpref.models.protocol import Law
from pgpref.plans import Offer, Offers, Plan, finished, ready

if TYPE_CHECKING:
    from pgpref.inference.engines.axis.engine import LawAxis

SIMPLIFICATION = "simplification alone"


def probability(component: Component, condition: Condition, most_seconds: float = math.inf) -> float:
    """Given the component's evidence."""
    plan = plan_event(component.problem(condition), component.law, component.mass.log, most_seconds)
    return component.given_evidence(plan.run())


def plan_event(
    problem: Problem, law: Law, log_scale: float = ABSOLUTE, most_seconds: float = math.inf
) -> Plan[Mass]:
    return choose(offers(problem, law, log_scale), most_seconds, law)


def plan_evidence(component: Component, most_seconds: float) -> Plan[Mass]:
    """For the probability of the component's evidence."""

    def as_event(rival: float) -> Plan[Mass]:
        return plan_event(component.problem(), component.law, RELATIVE, rival)

    from pgpref.inference.engines.orders import engine as orders

    if by_order := orders.mass(component):
        return choose([ready(by_order), Offer(costs.PLAN_EVIDENCE, as_event)], most_seconds, component.law)
    return as_event(most_seconds)


def planning_seconds(problem: Problem) -> float:
    return costs.PLAN_TEMPLATES + costs.PLAN_EVENT_ITEM * len(problem.word)


def offers(problem: Problem, law: Law, log_scale: float) -> Iterator[Offer[Mass]]:
    if isinstance(problem.formula, bool):
        yield _constant(problem.formula)
    elif isinstance(law, ShownOrder):
        for offer in offers(law.in_whole(problem), law.whole.law, log_scale + law.whole.mass.log):
            yield offer.then(law.given_evidence)
    elif insertion := law.insertion():
        both = *templates.offers(problem, insertion, log_scale), *subsets.offers(problem, law, log_scale)
        yield from sorted(both, key=attrgetter("planning"))
    else:
        yield from _without_templates(*_labelled_only(problem, law), log_scale)


def _constant(holds: bool) -> Offer[Mass]:
    return ready(finished(SIMPLIFICATION, mass_of(float(holds))))


def _labelled_only(problem: Problem, law: Law) -> tuple[Problem, Law]:
    """Items without a label matter only to distances."""
    if metric_gaps(problem.formula):
        return problem, law
    used = reduce(or_, labels_in(problem.formula))
    kept = {item: letter for item, letter in zip(law.items, problem.word, strict=True) if used >> letter & 1}
    fewer = law.restricted(tuple(kept)) if len(kept) < len(law.items) else None
    return (problem._replace(word=list(kept.values())), fewer) if fewer else (problem, law)


def _without_templates(problem: Problem, law: Law, log_scale: float) -> Iterator[Offer[Mass]]:
    if law.draw_table() is not None:
        yield ready(_by_draws(problem, law))
    elif chances := law.order_chances():
        from pgpref.inference.engines.draws.engine import by_orders

        yield ready(by_orders(problem, chances))
    elif (scores := law.scores()) or law.worths:
        from pgpref.inference.engines.axis.engine import LawAxis

        yield from along_axis(LawAxis(problem, scores or law.worths or (), log_scale), problem.formula)
        yield from subsets.offers(problem, law, log_scale)


def _by_draws(problem: Problem, law: Law) -> Plan[Mass]:
    """A draw with too many ties is an insertion model, and so a problem of its own."""
    from pgpref.inference.engines.draws.engine import DrawVerdicts

    verdicts = DrawVerdicts(problem, law, keeps_draws=False)

    def run() -> Mass:
        tied = [share * plan_event(*own).run().value for share, own in verdicts.hard_problems()]
        return mass_of(math.fsum([verdicts.share, *tied]))

    return Plan("testing each draw", costs.PLAN_EVENT * verdicts.hard_kinds, run)


def along_axis(axis: LawAxis, formula: Formula) -> Offers[Mass]:
    """Scores are independent, so parts of an event that share no item are too."""
    if isinstance(formula, bool):
        return [_constant(formula)]
    if metric_gaps(formula):
        by_order = algebra.replace_metric_gaps(formula, axis.as_order)
        return [*(() if metric_gaps(by_order) else along_axis(axis, by_order)), *axis.offers(formula)]
    is_negated = isinstance(formula, Negation)
    whole = formula.part if isinstance(formula, Negation) else formula
    is_and = not isinstance(whole, Gate) or whole.is_and
    if len(groups := _independent_groups(whole, is_and)) < 2:
        return axis.offers(formula)

    def by_parts(rival: float) -> Plan[Mass]:
        parts = [algebra.gate(is_and, group) for group in groups]
        plans = [
            choose(along_axis(axis, algebra.negate(part) if is_negated else part), rival) for part in parts
        ]
        name = f"{max(plans, key=attrgetter('seconds')).name}, in {len(plans)} independent parts"
        run = partial(_all_of if is_and != is_negated else _any_of, plans)
        return Plan(name, sum([plan.seconds for plan in plans]), run, max([plan.memory for plan in plans]))

    return [Offer(0, by_parts)]


def _independent_groups(formula: Formula, is_and: bool) -> list[list[Formula]]:
    parts = list(formula.parts) if isinstance(formula, Gate) else [formula]
    if is_and:
        orders, parts = algebra.split_item_order(parts)
        for order in orders:
            pairs = [(order.labels[better], order.labels[worse]) for better, worse in algebra.edges_of(order)]
            parts += [Match(pair, (0, 1), True) for pair in pairs]
    # By their letters.
    groups: dict[int, list[Formula]] = {}
    seen = 0
    for part in parts:
        limits.checkpoint()
        letters = reduce(or_, labels_in(part))
        joined: list[Formula] = []
        for shared in [known for known in groups if known & letters] if seen & letters else ():
            letters |= shared
            shorter, joined = sorted([joined, groups.pop(shared)], key=len)
            joined += shorter
        joined.append(part)
        seen |= letters
        groups[letters] = joined
    return list(groups.values())


def _all_of(plans: list[Plan[Mass]]) -> Mass:
    return mass_from(math.fsum([plan.run().log for plan in plans]))


def _any_of(plans: list[Plan[Mass]]) -> Mass:
    """The sum of the chances that each is the first to hold."""
    logs, log_none = [], 0.0
    for plan in plans:
        mass = plan.run()
        logs.append(log_none + mass.log)
        log_none += math.log1p(-mass.value) if mass.value < 1 else -math.inf
    return mass_from(min(log_sum(logs), 0))
