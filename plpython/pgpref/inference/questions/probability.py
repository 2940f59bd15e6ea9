"""One event, or a union of them, asked of many stored models.

What rows cannot share is imported when it is first needed, which keeps a connection's first answer quick.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any

from pgpref import costs
from pgpref.caches import Shelf
from pgpref.errors import OverBudget
from pgpref.events.binding import Condition, Labels
from pgpref.events.language import Event
from pgpref.inference.planner import allowance, choose
from pgpref.inference.refusals import UnsuitedRow
from pgpref.inference.rows._events import EventRow
from pgpref.models import stored
from pgpref.plans import LAST_RESORT, Offer, Plan, finished, ready

if TYPE_CHECKING:
    from pgpref.inference.components import Component

_answers: Shelf[tuple[object, ...], float] = Shelf()
_serial_numbers = count()


class Question:
    """It holds when any of its alternatives does. `probability(stored_model)` is the per-row path."""

    def __init__(self, alternatives: Sequence[tuple[Event, Labels]]) -> None:
        self.condition = Condition(alternatives)
        self._solver = _Solver(self.condition)
        self._row = EventRow(self.condition, self._solver.exact)
        self.probability: Callable[[str], float] = self._row.probability

    def within(self, model: str, tolerance: float, seed: int) -> float:
        """The probability, sampled if the tolerance allows that and it is cheaper."""
        from pgpref.inference.engines.sampling.engine import trials_for_one

        return self._estimate(model, 1, tolerance, trials_for_one(tolerance), seed)[0]

    def estimate(self, model: str, voters: int, tolerance: float, seed: int) -> tuple[float, float, bool]:
        """The probability for one voter and for any of them, and whether they come from sampling."""
        from pgpref.inference.engines.sampling.engine import trials_for

        return self._estimate(model, voters, tolerance, trials_for(tolerance) if tolerance else 0, seed)

    def _estimate(
        self, text: str, voters: int, tolerance: float, trials: int, seed: int
    ) -> tuple[float, float, bool]:
        from pgpref.inference.engines.sampling import engine as sampling

        if (known := self._row.quick(text) if tolerance else self.probability(text)) is not None:
            return known, sampling.any_of(known, voters), False
        from pgpref.inference.questions.draws import sampler_of
        from pgpref.inference.questions.tolerance import exact_or_sampled

        model = stored.load(text)

        def exact(most_seconds: float) -> tuple[float, float]:
            chance = self._solver.exact(self._row, text, most_seconds)
            return chance, sampling.any_of(chance, voters)

        def sampled() -> Plan[tuple[float, float]]:
            sampler = sampler_of(model)
            return sampling.plan_event(sampler, self.condition, model.items, voters, trials, tolerance, seed)

        chances, is_sampled = exact_or_sampled(exact, sampled, trials * len(model.items))
        return *chances, is_sampled

    def explain(self, model: str) -> list[str]:
        """How the model, or its likeliest component, is answered; and then the plans that lost."""
        from pgpref.inference.conditioning import stored_components
        from pgpref.inference.methods.events import plan_event

        def own_plan(rival: float) -> Plan[Any]:
            component = max(stored_components(model), key=lambda component: component.log_weight)
            return plan_event(component.problem(self.condition), component.law, component.mass.log, rival)

        shared = self._row.plan(model)
        try:
            best = choose([ready(shared), Offer(_own_planning(self._row, shared), own_plan)])
        except OverBudget as refusal:
            return [f"sampling, which needs a tolerance: {refusal.message}. {refusal.detail or ''}".strip()]
        losers = sorted(best.rivals, key=lambda plan: plan.seconds)
        return [f"exact, by {best}", *[f"not by {loser}" for loser in losers]]


def _own_planning(row: EventRow, shared: Plan[float] | None) -> float:
    """Only a stencil can lose to a plan for this very row, whose schedule drops needless cuts."""
    if shared and shared.name.startswith("templates"):
        return costs.PLAN_COMPONENT * int(row.model.part_count)
    return LAST_RESORT


class _Solver:
    """For rows that no shared plan answers quickly. It is apart from Question so that they make no cycle."""

    def __init__(self, condition: Condition) -> None:
        self._condition = condition
        self._serial_number = next(_serial_numbers)

    def exact(self, row: EventRow, model: str, most_seconds: float = math.inf) -> float:
        essence = stored.essence(model)
        key = self._serial_number, essence, allowance(most_seconds)
        if (chance := _answers.get(key)) is not None:
            return chance
        shared = row.plan(model)
        own = Offer(_own_planning(row, shared), lambda rival: finished("", self._by_parts(essence, rival)))
        try:
            chance = choose([ready(shared), own], most_seconds).run()
        except UnsuitedRow:
            chance = self._by_parts(essence, most_seconds)
        return _answers.keep(key, chance, len(essence))

    def _by_parts(self, model: str, most_seconds: float) -> float:
        from pgpref.inference.conditioning import stored_components

        components = stored_components(model, most_seconds)
        share = most_seconds / len(components)
        parts = [math.exp(part.log_weight) * self._of_component(part, share) for part in components]
        return min(math.fsum(parts), 1.0)

    def _of_component(self, component: Component, most_seconds: float) -> float:
        """Sessions that differ only in items with the same labels have the same answer."""
        from pgpref.inference.methods.events import probability

        phi, condition = component.law.phi, self._condition
        if phi is None or component.evidence:
            return probability(component, condition, most_seconds)
        word = condition.signatures_of(component.items)
        key = condition.union.serial_number, allowance(most_seconds), phi, len(component.prefix), *word
        if (chance := _answers.get(key)) is not None:
            return chance
        return _answers.keep(key, probability(component, condition, most_seconds), 40 * len(key))
