"""Seeded, exact draws from any model."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterator, Sequence

from pgpref import limits
from pgpref.errors import OverBudget
from pgpref.events.automata import automaton_of
from pgpref.events.binding import Condition, Problem, pose
from pgpref.inference.evidence import Component, components_of
from pgpref.inference.planner import seconds_for, solve, solved_lattice
from pgpref.inference.sampling._draws import Judge, MixedSampler, RejectingSampler
from pgpref.models._sampler import SECONDS_PER_DRAWN_ITEM as SECONDS_PER_DRAWN_ITEM
from pgpref.models._sampler import Sampler, Stream, SuppliedSampler
from pgpref.models.insertion import Insertion, within_slots
from pgpref.models.protocol import Items, Model

_LIKELY = 1e-3


def sample(model: Model, count: int, seed: int) -> Iterator[list[str]]:
    """A larger count with the same seed extends the same sequence."""
    sampler, stream, items = sampler_of(model), Stream(seed), model.items
    if sampler.seconds > 1e-6 * len(items):
        limits.require_seconds(count * sampler.seconds, "sampling given this evidence")
    for _ in range(count):
        yield [items[number] for number in sampler.draw(stream, 1)]


def judge_of(conditions: Sequence[Condition], items: Sequence[str]) -> Judge:
    return _judge(pose(conditions, items))


def _judge(problem: Problem) -> Judge:
    return Judge(automaton_of(problem.formula, len(problem.alphabet.signatures)), problem.word)


def sampler_of(model: Model) -> Sampler:
    """Its rankings number `model.items`. It may draw ahead, so each stream needs a sampler of its own."""
    return _of_components(components_of(model), model.items)


def _of_components(components: Sequence[Component], items: Items) -> Sampler:
    number_of = {item: number for number, item in enumerate(items)}
    return MixedSampler(
        [math.exp(component.log_weight) for component in components],
        [*map(_of_component, components)],
        [[number_of[item] for item in component.items] for component in components],
    )


def _of_component(component: Component) -> Sampler:
    """Evidence is met by rejection where it is likely; else by walking its lattice, or by exact inference."""
    limits.checkpoint()
    if not component.evidence:
        return component.law.sampler()
    problem, size, mass = component.problem(), len(component.law.items), component.mass
    judge = _judge(problem)
    rejecting = RejectingSampler(component.law.sampler(), judge, mass.value)
    if mass.value >= _LIKELY:
        return rejecting
    try:
        walk = solved_lattice(problem, component.law).draw
        return SuppliedSampler(
            size, 5e-7 * size, lambda stream: array("i", walk([stream.uniform() for _ in range(size)]))
        )
    except OverBudget:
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


class Source:
    """One verdict at a time, for `query.worlds`."""

    def __init__(self, components: Sequence[Component], count: int, condition: Condition) -> None:
        self._sampler = _of_components(components, components[0].items)
        self._judge = judge_of([condition], components[0].items)

    def holds_next(self, stream: Stream) -> bool:
        return self._judge.verdicts(self._sampler, stream, 1) == b"1"
