"""Which engines serve a table of one component: the chances of its ranks or pairs, or its expected points."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter, mul

from pgpref import costs, limits
from pgpref.errors import OverBudget
from pgpref.events.binding import Condition
from pgpref.events.formula import RankTerm
from pgpref.events.language import Label, Operand, Pattern, RankComparison
from pgpref.inference.components import Component
from pgpref.inference.engines import sweep
from pgpref.inference.engines.orders import engine as orders
from pgpref.inference.engines.subsets import engine as subsets
from pgpref.inference.engines.templates import engine as templates
from pgpref.inference.hidden import ShownOrder
from pgpref.inference.masses import Mass
from pgpref.inference.methods import events
from pgpref.inference.planner import choose
from pgpref.inference.refusals import WAYS_OUT
from pgpref.models.protocol import ChanceTable, is_evenly_spaced
from pgpref.plans import Offer, Offers, Plan, T, ready

_MAX_TABLED_ITEMS = 200  # past this, points come quicker from the sweep than from a law's own table
_MAX_PAIRED_ITEMS = 2_000
_TRIED_EVENTS = 3
_BY_EVENTS = "an event for each entry"
_ONE, _OTHER = Label("one"), Label("other")
_RANK = Operand("first", _ONE)


def rank_chances(component: Component, limit: int, most_seconds: float) -> ChanceTable:
    return _run(rank_offers(component, limit), component, most_seconds)


def pair_chances(component: Component, most_seconds: float) -> ChanceTable:
    return _run(_pair_offers(component, with_lattice=True), component, most_seconds)


def expected_points(component: Component, points: Sequence[float], most_seconds: float) -> list[float]:
    if min(points) == max(points):
        return list(points)
    known = None if component.evidence else component.law.expected_points(points)
    return known or _run(_point_offers(component, points), component, most_seconds)


def _run(offers: Offers[T], component: Component, most_seconds: float) -> T:
    return choose(sorted(offers, key=attrgetter("planning")), most_seconds, component.law).run()


def rank_offers(component: Component, limit: int) -> Iterator[Offer[ChanceTable]]:
    law = component.law
    if not component.evidence and (own := law.rank_chances(limit) or sweep.rank_chances(law, limit)):
        yield ready(own)
        return
    yield Offer(costs.PLAN_ORDER, lambda _: orders.rank_chances(component, limit))
    yield (by_events := _ranks_by_templates(component, limit) or _ranks_by_events(component, limit))
    for offer in subsets.table_offers(component, False, by_events.planning):
        yield offer.then(lambda table: [row[:limit] for row in table])


def _pair_offers(component: Component, with_lattice: bool) -> Iterator[Offer[ChanceTable]]:
    if not component.evidence and (own := component.law.pair_chances()):
        yield ready(own)
        return
    law = component.law
    if isinstance(law, ShownOrder) and not component.evidence and len(law.whole.items) <= _MAX_PAIRED_ITEMS:
        yield from [offer.then(law.pairs_from) for offer in _pair_offers(law.whole, with_lattice)]
    yield Offer(costs.PLAN_ORDER, lambda _: orders.pair_chances(component))
    yield (by_events := _pairs_by_events(component))
    yield from subsets.table_offers(component, True, by_events.planning) if with_lattice else ()


def _point_offers(component: Component, points: Sequence[float]) -> Iterator[Offer[list[float]]]:
    """Only the points above those of the last rank, `extra`, need any chances."""
    law, size, least = component.law, len(points), points[-1]
    limit = max([rank for rank, point in enumerate(points, 1) if point != least])
    extra = [point - least for point in points[:limit]]

    def from_ranks(table: ChanceTable) -> list[float]:
        return [least + math.fsum(map(mul, row, extra)) for row in table]

    if not component.evidence:
        # The sweep loses the digits of tiny chances, which a law's own table keeps.
        if size <= _MAX_TABLED_ITEMS and (own := law.rank_chances(limit)):
            yield ready(own.then(from_ranks))
            return
        if by_sweep := sweep.expected_points(law, extra):
            yield ready(by_sweep.then(lambda values: [least + value for value in values]))
            return
    yield Offer(0, lambda _: orders.expected_points(component, points))
    if len(set(extra)) == 1:
        top = RankComparison(_RANK, "<=", Operand("zero", offset=len(component.prefix) + limit))
        in_top = _by_events(component, size, lambda number: Condition([(top, {"one": [law.items[number]]})]))
        yield in_top.then(lambda chances: [least + extra[0] * chance for chance in chances])
    if is_evenly_spaced(points) and size <= _MAX_PAIRED_ITEMS:
        for offer in _pair_offers(component, with_lattice=False):
            yield offer.then(lambda table: [least + extra[-1] * math.fsum(wins) for wins in table])
    if size * limit <= _MAX_PAIRED_ITEMS**2:
        yield from [offer.then(from_ranks) for offer in rank_offers(component, limit)]


def _has_rank(item: str, rank: Operand) -> Condition:
    return Condition([(RankComparison(_RANK, "=", rank), {"one": [item]})])


def _ranks_by_templates(component: Component, limit: int) -> Offer[ChanceTable] | None:
    """Templates follow one item to all its ranks at once. Comparing it with itself gives it a letter."""
    if (law := component.law.insertion()) is None:
        return None
    size = len(law.items)

    def row_of(masses: dict[tuple[int, ...], Mass]) -> list[float]:
        ranks = [masses.get((rank,)) for rank in range(1, limit + 1)]
        return [component.given_evidence(mass) if mass else 0.0 for mass in ranks]

    def plan_row(number: int) -> Plan[list[float]]:
        problem = component.problem(_has_rank(law.items[number], _RANK))
        marks = (RankTerm(1 << problem.word[number]),)
        return choose(templates.rank_offers(problem, law, marks, component.mass), law=law).then(row_of)

    def make(_: float) -> Plan[ChanceTable]:
        seconds = size * (plan_row(size // 2).seconds + costs.PLAN_EVENT)
        return Plan("templates for each item", seconds, lambda: [plan_row(n).run() for n in range(size)])

    return Offer(size * costs.PLAN_EVENT, make)


def _ranks_by_events(component: Component, limit: int) -> Offer[ChanceTable]:
    items = component.law.items
    ranks = [Operand("zero", offset=len(component.prefix) + rank) for rank in range(1, limit + 1)]
    cells = _by_events(
        component, len(items) * limit, lambda n: _has_rank(items[n // limit], ranks[n % limit])
    )
    return cells.then(lambda chances: [chances[n : n + limit] for n in range(0, len(chances), limit)])


def _pairs_by_events(component: Component) -> Offer[ChanceTable]:
    items, pair = component.law.items, Pattern(((_ONE, _OTHER),))

    def pair_at(number: int) -> tuple[int, int]:
        a = (1 + math.isqrt(1 + 8 * number)) // 2
        return a, number - a * (a - 1) // 2

    def above(a: int, b: int) -> Condition:
        return Condition([(pair, {"one": [items[a]], "other": [items[b]]})])

    def table_of(chances: list[float]) -> ChanceTable:
        table = [[0.0] * len(items) for _ in items]
        for (a, b), chance in zip(map(pair_at, range(len(chances))), chances, strict=True):
            table[a][b] = chance
            # A complement near 0 would have lost its digits.
            table[b][a] = 1 - chance if chance < 0.999 else events.probability(component, above(b, a))
        return table

    return _by_events(component, math.comb(len(items), 2), lambda n: above(*pair_at(n))).then(table_of)


def _by_events(component: Component, count: int, event_of: Callable[[int], Condition]) -> Offer[list[float]]:
    """Ask `count` events. A few give the estimate, which the plans of all may then exceed only by so much."""
    # Unlikely evidence on scores takes passes deeper into their tails, which no plan foresees.
    passes = 1 - component.mass.log / 2 if component.evidence and component.law.scores() else 1

    def plan_one(number: int, most_seconds: float) -> tuple[Plan[Mass], float]:
        problem = component.problem(event_of(number))
        plan = events.plan_event(problem, component.law, component.mass.log, most_seconds)
        return plan, passes * plan.seconds + events.planning_seconds(problem)

    def run(allowed: float, may_read_clock: bool) -> list[float]:
        left, chances, start = allowed, [], time.monotonic()
        for number in range(count):
            plan, seconds = plan_one(number, min(left, 20 * allowed / count))
            if (left := left - seconds) < 0 and count > _TRIED_EVENTS:
                raise _outgrown((allowed - left) * count / (number + 1))
            if may_read_clock and (spent := time.monotonic() - start) > allowed:
                raise _outgrown(spent * count / max(number, 1))
            chances.append(component.given_evidence(plan.run()))
        return chances

    def make(rival: float) -> Plan[list[float]]:
        allowed = min(limits.Host.max_seconds(), 2 * max(rival, costs.NEGLIGIBLE))
        # Multiples of the golden ratio spread over both the rows and the columns of a table.
        tried = {int(n * 0.618034 % 1 * count) for n in range(1, _TRIED_EVENTS + 1) if count}
        seconds = count * sum([plan_one(n, 3 * allowed / count)[1] / len(tried) for n in tried])
        # Estimates can be low. Only a refusal may rest on the clock, never a choice among rivals.
        return Plan(_BY_EVENTS, seconds, lambda: run(allowed, rival == math.inf))

    return Offer(count * costs.PLAN_EVENT, make)


def _outgrown(seconds: float) -> OverBudget:
    budget = limits.Host.max_seconds()
    message = f"an exact table would take about {seconds:.3g} s, and pref.max_seconds is {budget:g}"
    return OverBudget(message, hint=WAYS_OUT)
