"""One event, or a union of them, asked of many stored models."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from pgpref import limits
from pgpref.caches import SizedCache
from pgpref.errors import OverBudget
from pgpref.events.binding import Condition, Labels
from pgpref.events.language import Event
from pgpref.inference.evidence import Component, components_of
from pgpref.inference.method import summary
from pgpref.inference.planner import planned
from pgpref.inference.rows._path import RowPath
from pgpref.inference.rows.plans import path_for
from pgpref.models import stored

_answers: SizedCache[tuple[object, ...], float] = SizedCache(16 << 20)
_components: SizedCache[object, list[Component]] = SizedCache(16 << 20)
_serial_numbers = count()


class _Allowance(NamedTuple):
    """All that decides whether exact work gives way to sampling.

    It is part of the key of what such work keeps, so that no answer is exact only because it was cached.
    """

    seconds: float
    max_seconds: float
    max_memory: int


def stored_components(model: str, most_seconds: float = math.inf) -> list[Component]:
    model = stored.essence(model)
    key = model if most_seconds == math.inf else (model, _allowance(most_seconds))
    return _components.get(key) or _components.keep(
        key, components_of(stored.load(model), most_seconds), 12 * len(model)
    )


def _allowance(seconds: float) -> _Allowance | None:
    if seconds == math.inf:
        return None
    return _Allowance(seconds, limits.Host.max_seconds(), limits.Host.max_memory())


def _is_affordable(path: RowPath, most_seconds: float) -> bool:
    """Whether the row that it has just passed over has kernels that are within the budgets."""
    seconds, memory = float(path.seconds), float(path.memory)
    return seconds <= min(most_seconds, limits.Host.max_seconds()) and memory <= limits.Host.max_memory()


class Question:
    """It holds when any of its alternatives does. `probability(stored_model)` is the per-row path."""

    def __init__(self, alternatives: Sequence[tuple[Event, Labels]]) -> None:
        self.condition = Condition(alternatives)
        self._answerer = _Answerer(self.condition)
        self._path = path_for(self.condition, self._answerer.general)
        self.probability: Callable[[str], float] = self._path.probability

    def within(self, model: str, tolerance: float, seed: int) -> float:
        """The probability, sampled if the tolerance allows that and it is cheaper."""
        from pgpref.inference.sampling.estimates import trials_for_one

        return self._estimate(model, 1, tolerance, trials_for_one(tolerance), seed)[0]

    def estimate(self, model: str, voters: int, tolerance: float, seed: int) -> tuple[float, float, bool]:
        """The probability for one voter and for any of them, and whether they come from sampling."""
        from pgpref.inference.sampling.estimates import trials_for

        return self._estimate(model, voters, tolerance, trials_for(tolerance) if tolerance else 0, seed)

    def _estimate(
        self, text: str, voters: int, tolerance: float, trials: int, seed: int
    ) -> tuple[float, float, bool]:
        from pgpref.inference.sampling.estimates import any_of, exact_or_sampled, plan_estimate

        if (known := self._path.known(text, False)) >= 0:
            return known, any_of(known, voters), False
        model = stored.load(text)

        def exact(most_seconds: float) -> tuple[float, float]:
            chance = self._answerer.general(self._path, text, most_seconds)
            return chance, any_of(chance, voters)

        chances, is_sampled = exact_or_sampled(
            model,
            tolerance,
            exact,
            lambda sampler: plan_estimate(sampler, self.condition, model.items, voters, trials, seed),
        )
        return *chances, is_sampled

    def method(self, model: str) -> str:
        """How the likeliest component is answered."""
        path = path_for(self.condition, self._answerer.general)
        if path.known(model, False) >= 0 or _is_affordable(path, math.inf):
            return f"exact, by {summary(path.method, path.seconds, path.memory)}"
        try:
            component = max(stored_components(model), key=lambda component: component.log_weight)
            return f"exact, by {planned(component.problem(self.condition), component.law)[0]}"
        except OverBudget as refusal:
            return f"sampling, which needs a tolerance: {refusal.message}. {refusal.detail or ''}".strip()


class _Answerer:
    """Apart from Question so that the two make no cycle, which would keep large labels alive."""

    def __init__(self, condition: Condition) -> None:
        self._condition = condition
        self._serial_number = next(_serial_numbers)

    def general(self, path: RowPath, model: str, most_seconds: float = math.inf) -> float:
        """For the row that the path has just passed over."""
        essence = stored.essence(model)
        key = self._serial_number, essence, _allowance(most_seconds)
        known = _answers.get(key)
        if known is not None:
            return known
        chance = -1.0
        if _is_affordable(path, most_seconds):
            # A schedule for this very word drops cuts that a stencil keeps, most of all for small labels.
            if path.method == "templates":
                with suppress(OverBudget):
                    chance = self._by_planner(essence, path.seconds / 2)
            chance = path.known(model, True) if chance < 0 else chance
        chance = self._by_planner(essence, most_seconds) if chance < 0 else chance
        return _answers.keep(key, chance, len(essence))

    def _by_planner(self, model: str, most_seconds: float) -> float:
        components = stored_components(model, most_seconds)
        share = most_seconds / len(components)
        parts = [math.exp(part.log_weight) * self._of_component(part, share) for part in components]
        return min(math.fsum(parts), 1.0)

    def _of_component(self, component: Component, most_seconds: float) -> float:
        """Sessions that differ only in items with the same labels have the same answer."""
        phi, condition = component.law.phi, self._condition
        if phi is None or component.evidence:
            return component.probability(condition, most_seconds)
        word = condition.signatures_of(component.items)
        key = condition.union.serial_number, _allowance(most_seconds), phi, len(component.prefix), *word
        known = _answers.get(key)
        if known is not None:
            return known
        return _answers.keep(key, component.probability(condition, most_seconds), 40 * len(key))
