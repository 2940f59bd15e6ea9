"""One event, or a union of them, asked of many stored models."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import count

from pgpref.caches import SizedCache
from pgpref.errors import OverBudget
from pgpref.events.binding import Condition, Labels
from pgpref.events.language import Event
from pgpref.inference.evidence import Component, components_of
from pgpref.inference.planner import affordable, family_of, methods_for
from pgpref.inference.polynomials import _polynomials
from pgpref.models import stored

_answers: SizedCache[tuple[int, str], float] = SizedCache(16 << 20)
_answers_by_word: SizedCache[tuple[object, ...], float] = SizedCache(16 << 20)
_components: SizedCache[str, list[Component]] = SizedCache(16 << 20)
_serial_numbers = count()


def stored_components(model: str) -> list[Component]:
    return _components.get(model) or _components.keep(
        model, components_of(stored.load(model)), 12 * len(model)
    )


class Question:
    """It holds when any of its alternatives does. `probability(stored_model)` is the per-row path."""

    def __init__(self, alternatives: Sequence[tuple[Event, Labels]]) -> None:
        self.condition = Condition(alternatives)
        self.probability: Callable[[str], float] = _Answerer(self.condition).per_row()

    def estimate(self, model: str, voters: int, tolerance: float, seed: int) -> tuple[float, float, bool]:
        """The probability for one voter and for any of them, and whether they come from sampling."""
        from pgpref.inference.sampling.estimates import any_of, estimate

        try:
            exact = self.probability(model)
        except OverBudget:
            if not tolerance:
                raise
            return (*estimate(stored.load(model), self.condition, voters, tolerance, seed), True)
        return exact, any_of(exact, voters), False

    def method(self, model: str) -> str:
        """How the likeliest component is answered."""
        component = max(stored_components(model), key=lambda component: component.log_weight)
        try:
            return f"exact, by {affordable(methods_for(component.problem(self.condition), component.law))[0]}"
        except OverBudget as refusal:
            return f"sampling, which needs a tolerance: {refusal.message}. {refusal.detail or ''}".strip()


class _Answerer:
    """Apart from Question so that the two make no cycle, which would keep large labels alive."""

    def __init__(self, condition: Condition) -> None:
        self._condition = condition
        self._serial_number = next(_serial_numbers)
        self._signatures = sorted({0, *condition.signatures.values()})

    def per_row(self) -> Callable[[str], float]:
        kind_of = {signature: kind for kind, signature in enumerate(self._signatures)}
        kinds = {item: kind_of[signature] for item, signature in self._condition.signatures.items()}
        if not _polynomials.can_scan(kinds):
            return self._general
        return _polynomials.MallowsScanner(kinds, self._family, self._general).probability

    def _family(self, counts: list[int]) -> _polynomials.Family:
        common = self._condition.common
        present = {signature | common: n for signature, n in zip(self._signatures, counts, strict=False) if n}
        return family_of(self._condition.formula(present), len(present))

    def _general(self, model: str) -> float:
        key = self._serial_number, model
        known = _answers.get(key)
        if known is not None:
            return known
        parts = [math.exp(part.log_weight) * self._of_component(part) for part in stored_components(model)]
        return _answers.keep(key, min(math.fsum(parts), 1.0), len(model))

    def _of_component(self, component: Component) -> float:
        """Sessions that differ only in items with the same labels have the same answer."""
        phi = component.law.phi
        if phi is None or component.evidence:
            return component.probability(self._condition)
        signatures = self._condition.signatures_of(component.items)
        key = self._condition.union.serial_number, phi, len(component.prefix), *signatures
        known = _answers_by_word.get(key)
        if known is not None:
            return known
        return _answers_by_word.keep(key, component.probability(self._condition), 40 * len(key))
