"""Exact tables for the uncertain items of one component: each way to make one is a plan with a cost."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import mul

from pgpref import limits
from pgpref.errors import NotExact, OverBudget
from pgpref.events.binding import Condition
from pgpref.events.formula import RankTerm
from pgpref.events.language import Label, Operand, Pattern, RankComparison
from pgpref.inference.evidence import Component
from pgpref.inference.method import WAYS_OUT, Method, NoExactMethod, no_method
from pgpref.inference.orders import engine as orders
from pgpref.inference.planner import lattice_plan, plan_ranks, planned, planning_seconds, run_first
from pgpref.models.protocol import ChanceTable, Law, T, Work, is_evenly_spaced

_QUICK_SECONDS = 1e-3
_FEW_ITEMS = 12  # a lattice of these takes less time than planning the events of a table
_MAX_TABLED_ITEMS = 200  # past this, points come quicker from the sweep than from a table
_LEAST_EVENT_SECONDS = 3e-4
_TRIED_EVENTS = 3
_MAX_PAIRED_ITEMS = 2_000
_ONE, _OTHER = Label("one"), Label("other")
_RANK = Operand("first", _ONE)


def rank_chances(component: Component, limit: int, most_seconds: float) -> ChanceTable:
    return run_cheapest(_rank_plans(component, limit, most_seconds), component.law, most_seconds)


def pair_chances(component: Component, most_seconds: float) -> ChanceTable:
    return run_cheapest(_pair_plans(component, most_seconds), component.law, most_seconds)


def expected_points(component: Component, points: Sequence[float], most_seconds: float) -> list[float]:
    known = None if component.evidence else component.law.expected_points(points)
    return known or run_cheapest(_point_plans(component, points, most_seconds), component.law, most_seconds)


def run_cheapest(plans: Iterable[Work[T] | None], law: Law, most_seconds: float) -> T:
    """Plans are made one by one, until one is too quick to be worth a rival."""
    found: list[Work[T]] = []
    for plan in filter(None, plans):
        found.append(plan)
        if plan.seconds < _QUICK_SECONDS:
            break
    refusal: OverBudget = no_method(law)
    for plan in sorted(found, key=lambda plan: plan.seconds):
        if plan.seconds > _QUICK_SECONDS and plan.seconds > min(most_seconds, limits.Host.max_seconds()):
            raise _too_slow(plan.seconds)
        try:
            return plan.run()
        except OverBudget as error:
            refusal = error
        except NotExact as error:
            refusal = NoExactMethod(error.message, error.detail)
    raise refusal


def _then(plan: Work[ChanceTable] | None, finish: Callable[[list[float]], T]) -> Work[list[T]] | None:
    return plan and Work(plan.seconds, lambda: [*map(finish, plan.run())])


def _rank_plans(component: Component, limit: int, most_seconds: float) -> Iterator[Work[ChanceTable] | None]:
    law = component.law
    if not component.evidence and (own := law.rank_chances(limit) or _ranks_by_sweep(law, limit)):
        yield own
        return
    by_events = partial(_ranks_by_events, component, limit, most_seconds)
    if by_order := orders.rank_chances(component.order(), limit):
        yield by_order
        events = len(law.items) * (1 if law.insertion() else limit)
        yield by_events() if by_order.seconds > events * _LEAST_EVENT_SECONDS else None
        return
    for plan in _lattice_or(by_events, component, False, most_seconds):
        yield _then(plan, lambda row: row[:limit])


def _pair_plans(component: Component, most_seconds: float) -> Iterator[Work[ChanceTable] | None]:
    law, size = component.law, len(component.law.items)
    if not component.evidence and (own := law.pair_chances()):
        yield own
        return
    pair = Pattern(((_ONE, _OTHER),))

    def pair_at(number: int) -> tuple[int, int]:
        a = (1 + math.isqrt(1 + 8 * number)) // 2
        return a, number - a * (a - 1) // 2

    def above(a: int, b: int) -> Condition:
        return Condition([(pair, {"one": [law.items[a]], "other": [law.items[b]]})])

    def table_of(chances: list[float]) -> ChanceTable:
        table = [[0.0] * size for _ in range(size)]
        for (a, b), chance in zip(map(pair_at, range(len(chances))), chances, strict=True):
            # A complement near 0 would have lost its digits.
            table[a][b], table[b][a] = (
                chance,
                1 - chance if chance < 0.999 else component.probability(above(b, a)),
            )
        return table

    def plan() -> Work[ChanceTable] | None:
        return _by_events(component, math.comb(size, 2), lambda n: above(*pair_at(n)), table_of, most_seconds)

    if by_order := orders.pair_chances(component.order()):
        yield by_order
        yield plan() if by_order.seconds > math.comb(size, 2) * _LEAST_EVENT_SECONDS else None
    else:
        yield from _lattice_or(plan, component, True, most_seconds)


def _point_plans(
    component: Component, points: Sequence[float], most_seconds: float
) -> Iterator[Work[list[float]] | None]:
    law, size, least = component.law, len(points), points[-1]
    limit = max([rank for rank, point in enumerate(points, 1) if point != least], default=0)
    if not limit:
        yield Work(0, lambda: [least] * size)
        return
    extra = [point - least for point in points[:limit]]
    # The sweep loses the digits of tiny chances, which a law's own table keeps.
    if not component.evidence and size <= _MAX_TABLED_ITEMS and (own := law.rank_chances(limit)):
        yield _then(own, lambda chances: least + math.fsum(map(mul, chances, extra)))
        return
    if not component.evidence and _has_sweep(law):
        yield Work(_sweep_seconds(size, limit), partial(_points_by_sweep, law, extra, least))
        return
    if by_order := orders.expected_points(component.order(), points):
        yield by_order
        if by_order.seconds < size * _LEAST_EVENT_SECONDS:
            return
    if len(set(extra)) == 1 and not _is_small(law) and not (law.worths and component.order()):
        top = RankComparison(_RANK, "<=", Operand("zero", offset=len(component.prefix) + limit))
        yield _by_events(
            component,
            size,
            lambda number: Condition([(top, {"one": [law.items[number]]})]),
            lambda chances: [least + extra[0] * chance for chance in chances],
            most_seconds,
        )
    ways: list[
        tuple[Callable[[float], Iterator[Work[ChanceTable] | None]], Callable[[list[float]], float]]
    ] = []
    if is_evenly_spaced(points) and size <= _MAX_PAIRED_ITEMS and not _is_small(law):
        ways.append((partial(_pair_plans, component), lambda wins: least + extra[-1] * math.fsum(wins)))
    if size * limit <= _MAX_PAIRED_ITEMS**2:
        ways.append(
            (partial(_rank_plans, component, limit), lambda row: least + math.fsum(map(mul, row, extra)))
        )
    # The way that is likelier to be cheap goes first, so that little is spent on planning the other.
    for plans, finish in reversed(ways) if law.insertion() else ways:
        for plan in filter(None, plans(most_seconds)):
            yield _then(plan, finish)
            most_seconds = min(most_seconds, plan.seconds)


def _is_small(law: Law) -> bool:
    """Events of Plackett-Luce take longer to plan than those of insertion models."""
    return len(law.items) <= _FEW_ITEMS + 3 * bool(law.worths) and bool(law.steps())


def _lattice_or(
    by_events: Callable[[], Work[ChanceTable] | None],
    component: Component,
    want_pairs: bool,
    most_seconds: float,
) -> Iterator[Work[ChanceTable] | None]:
    law = component.law
    is_small = _is_small(law)
    rival = None if is_small else by_events()
    lattice = lattice_plan(
        component.problem(), law, min(rival.seconds, most_seconds) if rival else most_seconds
    )
    # Sending the mass back up costs as much again.
    yield lattice and Work(2 * lattice.seconds, lambda: lattice.run().marginals(want_pairs))
    yield by_events() if is_small and not lattice else rival


def _by_events(
    component: Component,
    count: int,
    event_of: Callable[[int], Condition],
    finish: Callable[[list[float]], T],
    most_seconds: float,
) -> Work[T] | None:
    """Ask `count` events. A few give the estimate, which the plans of all may then exceed only by so much."""
    allowed = min(limits.Host.max_seconds(), 2 * most_seconds)
    # Unlikely evidence on scores takes passes deeper into their tails, which no method foresees.
    passes = 1 - component.mass.log / 2 if component.law.scores() else 1

    def methods_of(number: int, seconds: float) -> tuple[list[Method], float]:
        problem = component.problem(event_of(number))
        methods = planned(problem, component.law, max(seconds, _QUICK_SECONDS))
        return methods, passes * methods[0].seconds + planning_seconds(problem)

    def run() -> T:
        left, chances, start = allowed, [], time.monotonic()
        for number in range(count):
            methods, seconds = methods_of(number, min(left, 20 * allowed / count))
            if (left := left - seconds) < 0 and count > _TRIED_EVENTS:
                raise _too_slow((allowed - left) * count / (number + 1))
            # Estimates can be low. Only a refusal may rest on the clock, never a choice of method.
            if most_seconds == math.inf and (spent := time.monotonic() - start) > allowed:
                raise _too_slow(spent * count / max(number, 1))
            chances.append(component.given_evidence(run_first(methods, component.mass.log)))
        return finish(chances)

    if count * _LEAST_EVENT_SECONDS > max(most_seconds, _QUICK_SECONDS):
        return Work(count * _LEAST_EVENT_SECONDS, run)
    # Multiples of the golden ratio spread over both the rows and the columns of a table.
    tried = {int(n * 0.618034 % 1 * count) for n in range(1, _TRIED_EVENTS + 1) if count}
    try:
        return Work(count * sum([methods_of(n, 3 * allowed / count)[1] / len(tried) for n in tried]), run)
    except NoExactMethod:
        return None
    except OverBudget:
        return Work(math.inf, run)


def _too_slow(seconds: float) -> OverBudget:
    estimate = f"about {seconds:.3g} s" if seconds < math.inf else "too long"
    message = f"an exact table would take {estimate}, and pref.max_seconds is {limits.Host.max_seconds():g}"
    return OverBudget(message, hint=WAYS_OUT)


def _ranks_by_events(component: Component, limit: int, most_seconds: float) -> Work[ChanceTable] | None:
    law, known, size = component.law, len(component.prefix), len(component.law.items)

    def at(item: str, operand: Operand) -> Condition:
        return Condition([(RankComparison(_RANK, "=", operand), {"one": [item]})])

    if (insertion := law.insertion()) is None:
        ranks = [Operand("zero", offset=known + rank) for rank in range(1, limit + 1)]
        return _by_events(
            component,
            size * limit,
            lambda cell: at(law.items[cell // limit], ranks[cell % limit]),
            lambda cells: [cells[start : start + limit] for start in range(0, size * limit, limit)],
            most_seconds,
        )

    if size * _LEAST_EVENT_SECONDS > most_seconds:
        return None

    def plan_for(number: int) -> Work[list[float]]:
        """Templates follow one item to all its ranks at once. Comparing it with itself gives it a letter."""
        problem = component.problem(at(law.items[number], _RANK))
        plan = plan_ranks(problem, insertion, (RankTerm(1 << problem.word[number]),))

        def run() -> list[float]:
            masses = plan.run(extended=component.mass.value < 1e-100)
            ranks = [masses.get((rank,)) for rank in range(1, limit + 1)]
            return [component.given_evidence(mass) if mass else 0.0 for mass in ranks]

        return Work(plan.seconds + _LEAST_EVENT_SECONDS, run)

    try:
        seconds = size * plan_for(size // 2).seconds
    except OverBudget:
        return None
    return Work(seconds, lambda: [plan_for(number).run() for number in range(size)])


def _has_sweep(law: Law) -> bool:
    return len(law.items) > _FEW_ITEMS if law.worths else law.scores() is not None


def _sweep_seconds(size: int, limit: int) -> float:
    return 1e-4 + size * (1e-5 + 1e-7 * limit)


def _ranks_by_sweep(law: Law, limit: int) -> Work[ChanceTable] | None:
    def run() -> ChanceTable:
        return [*map(law.sweep().chances(limit).chances, range(len(law.items)))]

    return Work(_sweep_seconds(len(law.items), limit), run) if _has_sweep(law) else None


def _points_by_sweep(law: Law, extra: list[float], least: float) -> list[float]:
    return [least + value for value in law.sweep().expected_weights(extra)]


def summaries_by_sweep(law: Law, level: float) -> Work[list[tuple[float, float, int, int]]] | None:
    """For each item: its expected rank, its chance of being first, and the ends of its interval."""
    size = len(law.items)

    def run() -> list[tuple[float, float, int, int]]:
        sweep = law.sweep()
        result = sweep.summaries(level)
        means, rows = result.mean_ranks(), sorted(range(size), key=sweep.table.original_row)
        return [(means[n], result.first_chance(n), result.first_rank(n), result.last_rank(n)) for n in rows]

    return Work(_sweep_seconds(size, size), run) if _has_sweep(law) else None
