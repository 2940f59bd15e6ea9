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
from pgpref.inference.evidence import Component, as_condition, components_of, read_evidence
from pgpref.inference.planner import lattice_plan, seconds_for, solve
from pgpref.inference.sampling._draws import Judge, MixedSampler, RejectingSampler
from pgpref.models._sampler import Sampler, Stream, SuppliedSampler
from pgpref.models.insertion import Insertion, within_slots
from pgpref.models.protocol import Items, Model

QUICK_SECONDS = 0.05
_LIKELY = 1e-3
_SEARCH_SECONDS = 1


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
    """Its rankings number `model.items`. It may draw ahead, so each stream needs a sampler of its own."""
    way = meet_evidence(model)
    return _of_components(way, model.items) if isinstance(way, list) else way


def meet_evidence(model: Model) -> list[Component] | Sampler:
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
    evidence = [as_condition(read_evidence(data, model.items), model.items) for data in model.evidence]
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


def _rejecting(prior: Sampler, judge: Judge, most: int) -> Sampler | None:
    """If the evidence holds in one of this many draws. The pilot has a seed of its own."""
    stream = Stream(0x9110)
    found, first = judge.tries(prior, stream, 1, most)
    hits, draws = judge.tries(prior, stream, 8 if first < 1000 else 1, most) if found else (0, 0)
    return RejectingSampler(prior, judge, (1 + hits) / (first + draws)) if found else None


def _mixed(weights: list[float], parts: list[Sampler], orders: list[Items], items: Items) -> Sampler:
    number_of = {item: number for number, item in enumerate(items)}
    return MixedSampler(weights, parts, [[number_of[item] for item in order] for order in orders])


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
                if narrowed and (log := solve(problem, narrowed, True).log) > -math.inf:
                    chosen = narrowed, half, log
                    point -= math.exp(log_share + log - log_mass)
                if point < 0:
                    break
            law, slots, log_mass = chosen
    return law
