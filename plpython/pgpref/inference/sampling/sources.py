"""Seeded, exact draws from any model."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate

from pgpref import limits
from pgpref.errors import OverBudget
from pgpref.events.automata import automaton_of
from pgpref.events.binding import Condition, Problem, pose
from pgpref.inference.evidence import Component, components_of
from pgpref.inference.planner import seconds_for, solve, solved_lattice
from pgpref.inference.sampling._draws import Judge, Sampler, Stream
from pgpref.models.laws import Insertion, kernel_form, windows_of, within_slots
from pgpref.models.rankings import Model

SECONDS_PER_DRAWN_ITEM = 40e-9
_LIKELY = 1e-3


def sample(model: Model, count: int, seed: int) -> Iterator[list[str]]:
    """A larger count with the same seed extends the same sequence."""
    source, stream = Source(components_of(model), count), Stream(seed)
    for _ in range(count):
        yield source.draw(stream)


def judge_of(conditions: Sequence[Condition], items: Sequence[str]) -> Judge:
    return _judge(pose(conditions, items))


def _judge(problem: Problem) -> Judge:
    return Judge(automaton_of(problem.formula, len(problem.alphabet.signatures)), problem.word)


class Source:
    """Draws from weighted components. About `count` draws are to come, which decides how."""

    def __init__(
        self, components: Sequence[Component], count: int, condition: Condition | None = None
    ) -> None:
        weights = [math.exp(component.log_weight) for component in components]
        self._running_weights = list(accumulate(weights))[:-1]
        self._drawers = [
            _Drawer(component, count * weight, condition)
            for component, weight in zip(components, weights, strict=True)
        ]

    def draw(self, stream: Stream) -> list[str]:
        return self._choose(stream).draw(stream)

    def holds_next(self, stream: Stream) -> bool:
        """Whether the condition holds in a fresh draw."""
        return self._choose(stream).holds_next(stream)

    def _choose(self, stream: Stream) -> _Drawer:
        limits.checkpoint()
        return self._drawers[bisect_left(self._running_weights, stream.uniform())]


class _Drawer:
    """Evidence is met by rejection where it is likely; else by walking its lattice, or by exact inference."""

    def __init__(self, component: Component, count: float, condition: Condition | None) -> None:
        self._component = component
        self._size = len(component.law.items)
        self._sampler = Sampler(kernel_form(component.law))
        self._judge = _judge(pose([condition] if condition else [], component.law.items, component.prefix))
        self._problem = component.problem()
        self._evidence = _judge(self._problem) if component.evidence else None
        self._lattice = None
        self._is_guided = False
        if component.mass.value < _LIKELY:
            try:
                self._lattice = solved_lattice(self._problem, component.law)
            except OverBudget:
                rejecting = self._size * SECONDS_PER_DRAWN_ITEM / max(component.mass.value, 1e-300)
                guiding = math.inf
                if isinstance(component.law, Insertion):
                    guiding = self._size * math.log2(self._size) * seconds_for(self._problem, component.law)
                self._is_guided = guiding < rejecting
                limits.require_seconds(count * min(guiding, rejecting), "sampling given this evidence")

    def draw(self, stream: Stream) -> list[str]:
        items = self._component.law.items
        return [*self._component.prefix, *[items[number] for number in self._numbers(stream)]]

    def holds_next(self, stream: Stream) -> bool:
        if self._evidence is None:
            return self._judge.holds_next(self._sampler, stream)
        return self._judge.holds(self._numbers(stream))

    def _numbers(self, stream: Stream) -> list[int]:
        if self._lattice is not None:
            return self._lattice.draw([stream.uniform() for _ in range(self._size)])
        sampler, law = self._sampler, self._component.law
        if self._is_guided and isinstance(law, Insertion):
            sampler = Sampler(kernel_form(self._made_likely(law, stream)))
        while True:
            ranking = sampler.draw(stream)
            if self._evidence is None or self._evidence.holds(ranking):
                return ranking
            limits.checkpoint()

    def _made_likely(self, law: Insertion, stream: Stream) -> Insertion:
        """Halve each item's slots in turn, by their exact chances given the evidence, until it is likely."""
        log_mass = self._component.mass.log
        for number, (start, width) in enumerate(windows_of(law)):
            slots = range(start, start + width)
            while len(slots) > 1 and log_mass < math.log(_LIKELY):
                point = stream.uniform()
                for half in (slots[len(slots) // 2 :], slots[: len(slots) // 2]):
                    narrowed, log_share = within_slots(law, {number: half})
                    if narrowed and (log := solve(self._problem, narrowed, True).log) > -math.inf:
                        chosen = narrowed, half, log
                        point -= math.exp(log_share + log - log_mass)
                    if point < 0:
                        break
                law, slots, log_mass = chosen
        return law
