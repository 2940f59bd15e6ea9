"""Seeded, exact draws from any model."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pgpref import limits
from pgpref.errors import OverBudget
from pgpref.events.binding import Condition, Problem, pose
from pgpref.inference.counting import judge_for
from pgpref.inference.evidence import (
    Component,
    Evidence,
    after_ballot,
    as_condition,
    components_of,
    read_evidence,
)
from pgpref.inference.method import log_sum
from pgpref.inference.orders import engine as orders
from pgpref.inference.planner import lattice_plan, seconds_for, solve
from pgpref.inference.sampling._draws import Judge, MixedSampler, RejectingSampler
from pgpref.models.ballots import Ballot
from pgpref.models.laws.insertion import Insertion, within_slots
from pgpref.models.protocol import Items, Model
from pgpref.models.samplers._sampler import Sampler, Stream, SuppliedSampler

QUICK_SECONDS = 0.05
_LIKELY = 1e-3
_SEARCH_SECONDS = 1
_PILOT_SEED = 0x9110


def sample(model: Model, count: int, seed: int) -> Iterator[list[str]]:
    """A larger count with the same seed extends the same sequence."""
    sampler, stream, items = sampler_of(model), Stream(seed), model.items
    if sampler.seconds > 1e-6 * len(items):
        limits.require_seconds(count * sampler.seconds, f"drawing {count:,} rankings")
    for _ in range(count):
        yield [items[number] for number in sampler.draw(stream, 1)]


def judge_of(conditions: Sequence[Condition], items: Sequence[str]) -> Judge:
    return judge_for(pose(conditions, items))


def sampler_of(model: Model) -> Sampler:
    """Its rankings number `model.items`."""
    attempts = _attempts_at(model)
    way = _way_to_meet(model, attempts)
    sampler = _of_components(way, model.items) if isinstance(way, list) else way
    if attempts and sampler is not attempts and sampler.seconds * _LIKELY > attempts.seconds:
        # Attempts that seldom succeed can still be the quicker, and ten draws of the rival will show it.
        most = math.ceil(min(10 * sampler.seconds, 3 * _SEARCH_SECONDS) / attempts.seconds)
        return attempts if _is_likely(attempts, most, 10) else sampler
    return sampler


def require_evidence_met(model: Model) -> None:
    _way_to_meet(model, _attempts_at(model))


def _attempts_at(model: Model) -> Sampler | None:
    found = attempts_given(model.parts[0][1], _evidence_of(model)) if model.evidence else None
    return found[0] if found else None


def _way_to_meet(model: Model, attempts: Sampler | None) -> list[Component] | Sampler:
    """By attempts that are made for the evidence, if enough of them succeed or nothing else will do."""
    if attempts and _is_likely(attempts, round(10 / _LIKELY), 10):
        return attempts
    try:
        return _meet_any_evidence(model)
    except OverBudget:
        if attempts and _is_likely(attempts, math.ceil(3 * _SEARCH_SECONDS / attempts.seconds), 1):
            return attempts
        raise


def _evidence_of(model: Model) -> list[Evidence]:
    return [read_evidence(data, model.items) for data in model.evidence]


def attempts_given(prior: Model, evidence: Sequence[Evidence]) -> tuple[Sampler, float] | None:
    """A sampler, and the log of the evidence's probability over the chance that an attempt succeeds.

    It needs no component's mass, but only serves where each is left with a partial order or with nothing.
    """
    ballots = [each for each in evidence if isinstance(each, Ballot)]
    try:
        components = components_of(prior, QUICK_SECONDS) if len(ballots) == len(evidence) else []
    except OverBudget:
        return None
    for ballot in ballots:
        components = [after for component in components if (after := after_ballot(component, ballot))]
    logs, parts, lists = [], [], []
    for component in components:
        limits.checkpoint()
        log = component.log_weight - component.mass.log
        if not component.evidence:
            part = component.law.sampler()
        elif (order := component.order()) and (own := orders.attempts(order)):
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
    from pgpref.inference.orders.boxes import covering_sampler

    found = covering_sampler(law.items, scores, component.links)
    return found and (RejectingSampler(found[0], judge, 1), found[1])


def _is_likely(sampler: Sampler, most: int, wanted: int) -> bool:
    """If so many attempts succeed, the sampler's time becomes that of a success. Most failures come early."""
    hits, attempts = sampler.successes(Stream(_PILOT_SEED), wanted, most)
    if hits == wanted:
        sampler.seconds *= (1 + attempts / hits) / 2
    return bool(hits == wanted)


def _meet_any_evidence(model: Model) -> list[Component] | Sampler:
    """Exactly if that is quick, else by rejection if it is likely, else by whichever can be done at all."""
    with suppress(OverBudget):
        return components_of(model, QUICK_SECONDS)
    weights, parts = zip(*[(weight, part) for weight, part in model.parts if weight], strict=True)
    prior = _mixed(
        [weight / math.fsum(weights) for weight in weights],
        [*map(sampler_of, parts)],
        [part.items for part in parts],
        model.items,
    )
    if not model.evidence:
        return prior
    evidence = [as_condition(each, model.items) for each in _evidence_of(model)]
    judge = judge_of(evidence, model.items)
    if likely := _rejecting(prior, judge, round(1 / _LIKELY)):
        return likely
    try:
        return components_of(model)
    except OverBudget as refusal:
        most = math.ceil(min(_SEARCH_SECONDS / prior.seconds, 1e6))
        if rare := _rejecting(prior, judge, most):
            return rare
        raise OverBudget(
            f"the evidence is too unlikely to sample, and {refusal.message}",
            detail=f"None of {most:,} draws agrees with it.",
            hint="Condition on less, or check that the evidence can happen.",
        ) from None


def rejecting_by(model: Model, ballot: Ballot) -> Sampler:
    return RejectingSampler(sampler_of(model), judge_of([as_condition(ballot, model.items)], model.items), 1)


def _rejecting(prior: Sampler, judge: Judge, most: int) -> Sampler | None:
    """If the evidence holds in one of this many draws. The pilot has a seed of its own."""
    stream = Stream(_PILOT_SEED)
    found, first = judge.tries(prior, stream, 1, most)
    hits, draws = judge.tries(prior, stream, 8 if first < 1000 else 1, most) if found else (0, 0)
    return RejectingSampler(prior, judge, (1 + hits) / (first + draws)) if found else None


def _mixed(
    weights: list[float], parts: list[Sampler], lists: list[Items], items: Items, by_attempts: bool = False
) -> Sampler:
    number_of = {item: number for number, item in enumerate(items)}
    return MixedSampler(weights, parts, [[number_of[item] for item in own] for own in lists], by_attempts)


def _of_components(components: Sequence[Component], items: Items) -> Sampler:
    weights = [math.exp(component.log_weight) for component in components]
    return _mixed(weights, [*map(_of_component, components)], [each.items for each in components], items)


def _of_component(component: Component) -> Sampler:
    """Evidence is met by rejection where it is likely; else by walking its lattice, or by exact inference."""
    limits.checkpoint()
    if not component.evidence:
        return component.law.sampler()
    problem, size, mass = component.problem(), len(component.law.items), component.mass
    judge = judge_for(problem)
    rejecting = RejectingSampler(component.law.sampler(), judge, mass.value)
    if mass.value >= _LIKELY:
        return rejecting
    if plan := lattice_plan(problem, component.law):
        with suppress(OverBudget):
            walk = plan.run().draw
            return SuppliedSampler(
                size, 5e-7 * size, lambda stream: array("i", walk([stream.uniform() for _ in range(size)]))
            )
    law = component.law.insertion()
    if law is None or (seconds := size * math.log2(size) * seconds_for(problem, law)) >= rejecting.seconds:
        return rejecting

    def guided(stream: Stream) -> array[int]:
        likely = _made_likely(problem, law, mass.log, stream)
        return RejectingSampler(likely.sampler(), judge, _LIKELY).draw(stream, 1)  # type: ignore[no-any-return]

    return SuppliedSampler(size, seconds, guided)


def _made_likely(problem: Problem, law: Insertion, log_mass: float, stream: Stream) -> Insertion:
    """Halve each item's slots in turn, by their exact chances given the evidence, until it is likely."""
    for number, (start, width) in enumerate(law.all_windows()):
        slots = range(start, start + width)
        while len(slots) > 1 and log_mass < math.log(_LIKELY):
            point = stream.uniform()
            for half in (slots[len(slots) // 2 :], slots[: len(slots) // 2]):
                narrowed, log_share = within_slots(law, {number: half})
                if narrowed and (log := solve(problem, narrowed, -math.inf).log) > -math.inf:
                    chosen = narrowed, half, log
                    point -= math.exp(log_share + log - log_mass)
                if point < 0:
                    break
            law, slots, log_mass = chosen
    return law
