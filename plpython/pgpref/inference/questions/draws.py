"""Seeded, exact draws from any model."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial

from pgpref import costs, limits
from pgpref.errors import OverBudget
from pgpref.events.binding import Condition, Problem, pose
from pgpref.inference.components import Component
from pgpref.inference.conditioning import after_ballot, components_of
from pgpref.inference.engines.orders import engine as orders
from pgpref.inference.engines.sampling._mixed import MixedSampler, ShownSampler
from pgpref.inference.engines.shared._judge import Judge, RejectingSampler, judge_for
from pgpref.inference.engines.subsets import engine as subsets
from pgpref.inference.evidence import Evidence, as_condition, read_evidence
from pgpref.inference.hidden import ShownOrder
from pgpref.inference.masses import RELATIVE, log_sum
from pgpref.inference.methods.events import plan_event, planning_seconds
from pgpref.inference.planner import choose
from pgpref.models.among import Among
from pgpref.models.ballots import Ballot
from pgpref.models.laws.insertion import Insertion, within_slots
from pgpref.models.protocol import Items, Law, Model
from pgpref.models.samplers._sampler import Sampler, Stream, SuppliedSampler
from pgpref.plans import LAST_RESORT, Offer, Plan, finished, ready

# Rejection that succeeds this often needs no rival.
_LIKELY = 1e-3
_PILOT_SEED, _PILOT_SUCCESSES = 0x9110, 10


def sample(model: Model, count: int, seed: int) -> Iterator[list[str]]:
    """A larger count with the same seed extends the same sequence."""
    sampler, stream, items = sampler_of(model), Stream(seed), model.items
    if sampler.seconds > costs.RETURNED_ITEM * len(items):
        limits.require_seconds(count * sampler.seconds, f"drawing {count:,} rankings")
    for _ in range(count):
        yield [items[number] for number in sampler.draw(stream, 1)]


def judge_of(conditions: Sequence[Condition], items: Sequence[str]) -> Judge:
    judge: Judge = judge_for(pose(conditions, items))
    return judge


def sampler_of(model: Model) -> Sampler:
    """Its rankings number `model.items`."""

    def of_components(components: list[Component]) -> Plan[Sampler]:
        weights, lists = (
            [math.exp(each.log_weight) for each in components],
            [each.items for each in components],
        )
        return _plan("components", _mixed(weights, [*map(_of_component, components)], lists, model.items))

    # Whoever draws holds the time of all the draws to the budget.
    return choose(_offers(model, of_components), has_budgets=False).run()


def require_evidence_met(model: Model) -> None:
    choose(_offers(model, lambda _: finished("components", Sampler(1, 0))), has_budgets=False)


def _plan(name: str, sampler: Sampler) -> Plan[Sampler]:
    return Plan(name, sampler.seconds, lambda: sampler)


def _offers(
    model: Model, of_components: Callable[[list[Component]], Plan[Sampler]]
) -> Iterator[Offer[Sampler]]:
    """Evidence is met by attempts that are made for it, by exact inference, or by rejection.

    Each is tried briefly before any is tried at length.
    """
    if isinstance(model, Among):
        yield ready(_plan("the whole", ShownSampler(sampler_of(model.whole), model.whole.items, model.items)))
        return
    found = attempts_given(model.parts[0][1], _evidence_of(model)) if model.evidence else None
    attempts, brief = found[0] if found else None, round(_PILOT_SUCCESSES / _LIKELY)
    rejecting = cache(lambda: _rejecting(model))

    def quickly(_: float) -> Plan[Sampler] | None:
        with suppress(OverBudget):
            return of_components(components_of(model, costs.QUICK_EVIDENCE))
        return None

    def at_length(_: float) -> Plan[Sampler]:
        try:
            return of_components(components_of(model))
        except OverBudget as refusal:
            hint = "Condition on less, or check that the evidence can happen."
            raise OverBudget(
                f"the evidence is too unlikely to sample, and {refusal.message}", hint=hint
            ) from None

    def rarely(name: str, sampler: Sampler, rival: float) -> Plan[Sampler] | None:
        most = math.ceil(min(_PILOT_SUCCESSES * rival, 2 * costs.PILOT) / sampler.seconds)
        return _piloted(name, sampler, most, 1 if rival == math.inf else _PILOT_SUCCESSES)

    if attempts:
        worth_a_search = attempts.seconds / _LIKELY
        yield Offer(0, lambda _: _piloted("attempts", attempts, brief, _PILOT_SUCCESSES))
    yield Offer(LAST_RESORT, quickly)
    yield Offer(LAST_RESORT, lambda _: _piloted("rejection", rejecting(), brief, _PILOT_SUCCESSES // 2))
    yield Offer(LAST_RESORT, at_length)
    yield Offer(LAST_RESORT, lambda rival: rarely("rejection", rejecting(), rival))
    if attempts:
        yield Offer(worth_a_search, lambda rival: rarely("attempts", attempts, rival))


def _piloted(name: str, sampler: Sampler, most: int, least_successes: int) -> Plan[Sampler] | None:
    """If enough of so many attempts succeed, the sampler's time becomes that of a success."""
    hits, attempts = sampler.successes(Stream(_PILOT_SEED), _PILOT_SUCCESSES, most)
    if hits < least_successes:
        return None
    # Attempts give up early, but rejection draws a whole ranking.
    sampler.seconds *= attempts / hits if isinstance(sampler, RejectingSampler) else (1 + attempts / hits) / 2
    return _plan(name, sampler)


def _rejecting(model: Model) -> Sampler:
    """Draws from the model's parts, each with its own evidence, of which the model's evidence keeps some."""
    weights, parts = zip(*[(weight, part) for weight, part in model.parts if weight], strict=True)
    shares = [weight / math.fsum(weights) for weight in weights]
    prior = _mixed(shares, [*map(sampler_of, parts)], [part.items for part in parts], model.items)
    evidence = [as_condition(each, model.items) for each in _evidence_of(model)]
    return RejectingSampler(prior, judge_of(evidence, model.items), 1) if evidence else prior


def _evidence_of(model: Model) -> list[Evidence]:
    return [read_evidence(data, model.items) for data in model.evidence]


def attempts_given(prior: Model, evidence: Sequence[Evidence]) -> tuple[Sampler, float] | None:
    """A sampler, and the log of the evidence's probability over the chance that an attempt succeeds.

    It needs no component's mass, but only serves where each is left with a partial order or with nothing.
    """
    ballots = [each for each in evidence if isinstance(each, Ballot)]
    try:
        components = components_of(prior, costs.QUICK_EVIDENCE) if len(ballots) == len(evidence) else []
    except OverBudget:
        return None
    for ballot in ballots:
        components = [after for component in components if (after := after_ballot(component, ballot))]
    logs, parts, lists = [], [], []
    for component in components:
        limits.checkpoint()
        log = component.log_weight - component.mass.log
        if not component.evidence:
            part = _of_law(component.law)
        elif own := orders.attempts(component):
            part, log = own, log + own.log_bound
        elif covered := _within_cover(component):
            part, log = covered[0], log + covered[1]
        else:
            return None
        if log > -math.inf:
            logs.append(log)
            parts.append(part)
            lists.append(component.items)
    if not parts:
        return None
    total = log_sum(logs)
    return _mixed([math.exp(log - total) for log in logs], parts, lists, prior.items, True), total


def _within_cover(component: Component) -> tuple[Sampler, float] | None:
    """Attempts for independent scores, and the log of their bound."""
    law, scores = component.law, component.law.scores()
    if not (scores and component.links and not component.prefix):
        return None
    judge = judge_for(component.problem())
    plain = RejectingSampler(law.sampler(), judge, 1)
    if plain.successes(Stream(_PILOT_SEED), 3, 100)[0] == 3:
        return RejectingSampler(law.sampler(), judge, 1), 0.0
    from pgpref.inference.engines.sampling.boxes import covering_sampler

    found = covering_sampler(law.items, scores, component.links)
    return found and (RejectingSampler(found[0], judge, 1), found[1])


def rejecting_by(model: Model, ballot: Ballot) -> Sampler:
    return RejectingSampler(sampler_of(model), judge_of([as_condition(ballot, model.items)], model.items), 1)


def _mixed(
    weights: list[float], parts: list[Sampler], lists: list[Items], items: Items, by_attempts: bool = False
) -> Sampler:
    number_of = {item: number for number, item in enumerate(items)}
    return MixedSampler(weights, parts, [[number_of[item] for item in own] for own in lists], by_attempts)


def _of_law(law: Law) -> Sampler:
    if isinstance(law, ShownOrder):
        return ShownSampler(_of_component(law.whole), law.whole.law.items, law.items)
    return law.sampler()


def _of_component(component: Component) -> Sampler:
    """Evidence is met by rejection where it is likely; else by walking its lattice, or by exact inference."""
    limits.checkpoint()
    law, mass = component.law, component.mass
    if not component.evidence:
        return _of_law(law)
    problem, size, prior = component.problem(), len(law.items), _of_law(law)
    judge = judge_for(problem)

    def by_lattice(rival: float) -> Plan[Sampler]:
        lattice = choose([Offer(0, partial(subsets.whole_lattice, problem, law))], costs.DRAWS * rival).run()

        def walk(stream: Stream) -> array[int]:
            return array("i", lattice.draw([stream.uniform() for _ in range(size)]))

        return _plan("subsets", SuppliedSampler(size, costs.LATTICE_DRAWN_ITEM * size, walk))

    def by_inference(insertion: Insertion, rival: float) -> Plan[Sampler]:
        def guided(stream: Stream) -> array[int]:
            likely = _made_likely(problem, insertion, mass.log, stream)
            return RejectingSampler(likely.sampler(), judge, _LIKELY).draw(stream, 1)  # type: ignore[no-any-return]

        each = plan_event(problem, insertion, RELATIVE, rival).seconds + planning_seconds(problem)
        return _plan("inference for each item", SuppliedSampler(size, size * math.log2(size) * each, guided))

    offers = [ready(_plan("rejection", RejectingSampler(prior, judge, mass.value)))]
    worth_a_rival = RejectingSampler(prior, judge, _LIKELY).seconds
    if subsets.takes(law):
        offers.append(Offer(worth_a_rival, by_lattice))
    if insertion := law.insertion():
        offers.append(Offer(worth_a_rival, partial(by_inference, insertion)))
    return choose(offers, has_budgets=False).run()


def _made_likely(problem: Problem, law: Insertion, log_mass: float, stream: Stream) -> Insertion:
    """Halve each item's slots in turn, by their exact chances given the evidence, until it is likely."""
    for number, (start, width) in enumerate(law.all_windows()):
        slots = range(start, start + width)
        while len(slots) > 1 and log_mass < math.log(_LIKELY):
            point = stream.uniform()
            for half in (slots[len(slots) // 2 :], slots[: len(slots) // 2]):
                narrowed, log_share = within_slots(law, {number: half})
                if narrowed and (log := plan_event(problem, narrowed, RELATIVE).run().log) > -math.inf:
                    chosen = narrowed, half, log
                    point -= math.exp(log_share + log - log_mass)
                if point < 0:
                    break
            law, slots, log_mass = chosen
    return law
