"""Mallows and Plackett-Luce given a partial order on some items: a ballot of pairs, ties or a subset."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from pgpref import costs
from pgpref.events.formula import bits
from pgpref.inference.components import Component
from pgpref.inference.engines.orders._attempts import Anchors, LuceDraws, LuceWalk, MallowsAttempts
from pgpref.inference.engines.orders._downsets import MAX_NAMED, downsets_of
from pgpref.inference.engines.orders._luce_tables import LuceGiven
from pgpref.inference.engines.orders._runs import MallowsGiven
from pgpref.inference.masses import Mass, mass_from
from pgpref.models.protocol import ChanceTable, Law
from pgpref.plans import Plan, T, finished

_NAME = "the sets that a partial order can leave"
_MAX_ANCHOR_STEPS = 3_000_000
_RAREST_IN_DOUBLES = 1e-150  # below this, `MallowsGiven` does its sums again in logarithms


class PartialOrder(NamedTuple):
    """Some of a law's items, by their places in it, with the bits of all those that are above each."""

    law: Law
    places: list[int]
    betters: tuple[int, ...]

    def among(self, numbers: Sequence[int]) -> PartialOrder:
        betters = [
            sum([(self.betters[number] >> old & 1) << new for new, old in enumerate(numbers)])
            for number in numbers
        ]
        return PartialOrder(self.law, [self.places[number] for number in numbers], tuple(betters))


def _order_of(component: Component) -> PartialOrder | None:
    """None leaves it to the engines for events: another law, too many items, or a contradiction."""
    links, law, prefix = component.links, component.law, component.prefix
    if not links or (law.phi is None and not law.worths):
        return None
    rank_of = {item: rank for rank, item in enumerate(prefix)}
    number_of: dict[str, int] = {}
    direct = [0] * MAX_NAMED
    for better, worse in links:
        if prefix:
            last = max([rank_of.get(item, math.inf) for item in better])
            if any(rank_of[item] < last for item in worse if item in rank_of):
                return None
            better, worse = ([item for item in side if item not in rank_of] for side in (better, worse))
        if better and worse:
            above = sum([1 << number_of.setdefault(item, len(number_of)) for item in better])
            below = [number_of.setdefault(item, len(number_of)) for item in worse]
            if len(number_of) > MAX_NAMED:
                return None
            for number in below:
                direct[number] |= above
    betters = direct[: len(number_of)]
    for middle in range(len(betters)):
        own = betters[middle]
        betters = [above | own if above >> middle & 1 else above for above in betters] if own else betters
    if not betters or any(above >> number & 1 for number, above in enumerate(betters)):
        return None
    return PartialOrder(law, [*map(law.items.index, number_of)], tuple(betters))


def mass(component: Component) -> Plan[Mass] | None:
    """For the probability of its evidence."""
    if (order := _order_of(component)) and order.law.worths:
        draws = _luce_draws(order, order.law.worths)
        return draws and finished(_NAME, mass_from(draws.log_bound))
    return _by_runs(order, 0, 0, lambda _, log: mass_from(log))


def rank_chances(component: Component, limit: int) -> Plan[ChanceTable] | None:
    if luce := _luce_given(order := _order_of(component)):
        return Plan(_NAME, costs.LUCE_ORDER_STEP * luce.rank_steps(limit), lambda: luce.rank_chances(limit))
    return _by_runs(order, 1, limit, lambda given, _: given.rank_chances(limit))


def pair_chances(component: Component) -> Plan[ChanceTable] | None:
    if luce := _luce_given(order := _order_of(component)):
        return Plan(_NAME, costs.LUCE_ORDER_STEP * luce.pair_steps(), luce.pair_chances)
    width = 2 * len(component.law.items)  # both rows and columns are mixed
    return order and _by_runs(order, 2 * len(order.places), width, lambda given, _: given.pair_chances())


def expected_points(component: Component, points: Sequence[float]) -> Plan[list[float]] | None:
    return _by_runs(_order_of(component), 1, 1, lambda given, _: given.expected_points(points))


def _luce_given(order: PartialOrder | None) -> LuceGiven | None:
    if order and order.law.worths and (downsets := downsets_of(order.betters)):
        return LuceGiven(downsets, order.places, order.law.worths)
    return None


def _by_runs(
    order: PartialOrder | None, columns: int, width: int, read: Callable[[MallowsGiven, float], T]
) -> Plan[T] | None:
    """Under Mallows. `read` is given the log of the mass.

    Each move adds to so many columns of a table. Then rows of this width are mixed within each run.
    """
    if order is None or order.law.phi is None or (downsets := downsets_of(order.betters)) is None:
        return None
    given = MallowsGiven()
    steps, cells = given.steps_and_cells(
        downsets, order.places, len(order.law.items), order.law.phi, columns > 0
    )
    cuts = [-1, *(sorted(order.places) if order.law.phi < 1 else ()), len(order.law.items)]
    mixing = width * sum([(end - start) ** 2 for start, end in pairwise(cuts)]) / 2
    step = costs.RUN_STEP_IN_LOGS if _may_need_logs(order, order.law.phi) else costs.RUN_STEP
    seconds = step * steps * (2 + columns / 3 if columns else 1) + costs.RUN_STEP * mixing
    return Plan(_NAME, seconds, lambda: read(given, given.log_mass()), 8 * cells)


def _may_need_logs(order: PartialOrder, phi: float) -> bool:
    """Whether the order can be too rare for doubles. It holds once each item falls below all its betters."""
    places = order.places
    falls = [
        max([places[better] - place for better in bits(above)], default=0)
        for place, above in zip(places, order.betters, strict=True)
    ]
    return phi ** sum([fall for fall in falls if fall > 0]) < _RAREST_IN_DOUBLES


def attempts(component: Component) -> MallowsAttempts | LuceDraws | None:
    law, order = component.law, _order_of(component)
    if order is None:
        return None
    if law.worths:
        return _luce_draws(order, law.worths)
    return MallowsAttempts(len(law.items), law.phi, order.places, order.betters, _best_anchors(order))


def _best_anchors(order: PartialOrder) -> Anchors | None:
    """Those with the least bound. Items join in the order of how far their pairs go against the reference."""
    law, places = order.law, order.places
    pairs = [(better, worse) for worse, above in enumerate(order.betters) for better in bits(above)]
    best, least, size = None, 0.0, len(law.items)
    numbers: list[int] = []
    for pair in sorted(pairs, key=lambda pair: places[pair[1]] - places[pair[0]]):
        if joining := [number for number in pair if number not in numbers]:
            numbers += joining
            part = order.among(numbers)
            if (downsets := downsets_of(part.betters, _MAX_ANCHOR_STEPS // size)) is None:
                break
            anchors = Anchors(downsets, part.places, size, law.phi)
            # An anchor costs time in each attempt, so it must be worth something.
            if anchors.log_mass < least - 0.1:
                best, least = anchors, anchors.log_mass
    return best


def _luce_draws(order: PartialOrder, worths: Sequence[float]) -> LuceDraws | None:
    groups: list[int] = []
    for number, above in enumerate(order.betters):
        own = above | 1 << number
        joined = sum([group for group in groups if group & own]) | own
        groups = [*[group for group in groups if not group & own], joined]
    walks = []
    for part in [order.among([*bits(group)]) for group in groups] if len(groups) > 1 else [order]:
        if (downsets := downsets_of(part.betters)) is None:
            return None
        walks.append(LuceWalk(downsets, part.places, worths))
    return LuceDraws(worths, walks)
