"""Which engines serve an event on all the rows of one outline.

A row's *outline* is all that a shared plan depends on: the family of its law, whether its evidence leaves an
order among the entrants, how many entrants each letter has, and the letters of the leaders.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from pgpref import costs
from pgpref._memory import for_cache
from pgpref.caches import Shelf
from pgpref.errors import OverBudget
from pgpref.events.binding import Union, alphabet_of, bind
from pgpref.events.formula import Match, is_sole, negate, size_of
from pgpref.inference.engines.shared._kernel import ConstantKernel, OppositeKernel, RowKernel
from pgpref.inference.engines.shared.rows import RowEvent
from pgpref.inference.engines.subsets import rows as subsets
from pgpref.inference.engines.templates import rows as templates
from pgpref.inference.engines.templates.cases import SLIGHT_EFFORT, USUAL_EFFORT
from pgpref.inference.planner import choose
from pgpref.plans import LAST_RESORT, Offer, Offers, Plan, ready

MALLOWS, INSERTION, PLACKETT_LUCE = "Mallows", "insertion", "Plackett-Luce"

_MOST_PARTS = 200  # of an event whose plan is worth keeping
# A rare event cannot go by its opposite, and is then done twice. This allows for such rows.
_OPPOSITE_SURCHARGE = 1.4
# Such a row may take this many times as long as the plan said.
_MOST_OVERRUN = 10

_NO_KERNEL = RowKernel()
_kernels: Shelf[tuple[RowEvent, str, bool], RowKernel] = Shelf()


class Outline(NamedTuple):
    family: str
    has_order: bool
    entrants: dict[int, int]  # how many have each signature, in increasing order of those
    leaders: Sequence[int]  # their signatures


def kernel_for(union: Union, outline: Outline) -> RowKernel:
    """Its seconds are infinite if the rows need plans of their own."""
    alphabet = alphabet_of(outline.entrants, outline.leaders)
    formula = bind((union,), alphabet)
    if size_of(formula) > _MOST_PARTS:
        return _NO_KERNEL
    event = RowEvent(formula, tuple(outline.entrants.values()), alphabet.sole)
    key = event, outline.family, outline.has_order
    if (kernel := _kernels.get(key)) is None:
        kernel = _quickest(offers(*key), costs.SLOWEST_ROW)
        _kernels.keep(key, kernel, 1000 + int(kernel.kept_bytes))
    return kernel


def _quickest(offers: Offers[RowKernel], most_seconds: float) -> RowKernel:
    try:
        plan = for_cache(lambda: choose(offers, most_seconds, has_budgets=False))
    except OverBudget:
        return _NO_KERNEL
    kernel = plan.run()
    kernel.rivals = [rival._replace(run=RowKernel) for rival in plan.rivals]  # without their memory
    return kernel


def offers(event: RowEvent, family: str, has_order: bool) -> Iterator[Offer[RowKernel]]:
    if has_order:
        yield from subsets.offers_given_order(event)
    elif isinstance(event.formula, bool):
        yield ready(ConstantKernel(event.formula).plan())
    elif family == PLACKETT_LUCE:
        from pgpref.inference.engines.axis.engine import RowAxis

        yield from RowAxis(event).offers(event.formula)
    else:
        yield from subsets.polynomial_offers(event) if family == MALLOWS else ()
        yield from _either_side(event)


def _either_side(event: RowEvent) -> Iterator[Offer[RowKernel]]:
    """The opposite of a chain has half its states, and few sets leave the opposite of a union undecided."""
    formula = event.formula
    if not isinstance(formula, Match):
        yield from (*_direct(event), *_by_opposite(event))
    elif not _is_chain(formula):
        yield from _direct(event)
    elif any(is_sole(label, event.sole) for label in formula.labels):
        yield from (*_direct(event), *_by_opposite(event))
    else:
        yield from _by_opposite(event)
        yield Offer(LAST_RESORT, lambda rival: choose(_direct(event), rival, has_budgets=False))


def _is_chain(pattern: Match) -> bool:
    return all(parents == 1 << node >> 1 for node, parents in enumerate(pattern.parents))


def _direct(event: RowEvent, effort: int = USUAL_EFFORT) -> list[Offer[RowKernel]]:
    return [templates.offer(event, effort), *subsets.offers(event)]


def _by_opposite(event: RowEvent) -> Iterator[Offer[RowKernel]]:
    def make(offer: Offer[RowKernel], rival: float) -> Plan[RowKernel] | None:
        if (plan := offer.make(rival / _OPPOSITE_SURCHARGE)) is None:
            return None
        most_seconds = _MOST_OVERRUN * plan.seconds + costs.PLAN_COMPONENT
        kernel = OppositeKernel(plan.run(), lambda: _quickest(_direct(event), most_seconds))
        return kernel.plan()._replace(seconds=_OPPOSITE_SURCHARGE * plan.seconds)

    for offer in _direct(event._replace(formula=negate(event.formula)), SLIGHT_EFFORT):
        yield Offer(offer.planning, partial(make, offer))
