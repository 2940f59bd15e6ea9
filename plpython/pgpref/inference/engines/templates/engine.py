"""Exact inference for insertion models, polynomial in the number of items."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import compress, count
from typing import NamedTuple

from pgpref import costs, limits
from pgpref.events.binding import Problem
from pgpref.events.formula import Match, RankTerm, edges_of, mirror
from pgpref.inference.engines.templates import _arithmetic
from pgpref.inference.engines.templates._schedule import Schedule
from pgpref.inference.engines.templates._scheduler import schedule_of
from pgpref.inference.engines.templates.cases import (
    THOROUGH_EFFORT,
    USUAL_EFFORT,
    Case,
    cases_of,
    templates_for,
)
from pgpref.inference.engines.templates.phantoms import with_phantoms
from pgpref.inference.masses import TINY, Mass, log_sum, mass_of
from pgpref.models.laws._insertion import InsertionRows
from pgpref.models.laws.insertion import Insertion
from pgpref.plans import LAST_RESORT, Offer, Plan, T

RankMasses = dict[tuple[int, ...], Mass]


class _Step(NamedTuple):
    case: Case
    schedule: Schedule
    rows: InsertionRows


def offers(problem: Problem, law: Insertion, log_scale: float) -> list[Offer[Mass]]:
    def make(effort: int) -> Plan[Mass] | None:
        steps = _cheapest_steps(*with_phantoms(problem, law), (), effort)

        def run() -> Mass:
            mass = _run(steps or [], 0, False).get((), mass_of(0))
            return _run(steps or [], 0, True).get((), mass) if log_scale < 0 and mass.value < TINY else mass

        return None if steps is None else _plan(steps, run)

    return [
        Offer(costs.PLAN_TEMPLATES, lambda _: make(USUAL_EFFORT)),
        Offer(costs.PLAN_TEMPLATES_THOROUGHLY, lambda _: make(THOROUGH_EFFORT)),
    ]


def rank_offers(
    problem: Problem, law: Insertion, terms: tuple[RankTerm, ...], evidence: Mass
) -> list[Offer[RankMasses]]:
    """For the joint distribution of some ranks, which will be divided by the mass of the evidence."""

    def make(effort: int) -> Plan[RankMasses] | None:
        steps = _cheapest_steps(problem, law, terms, effort)
        return (
            None if steps is None else _plan(steps, lambda: _run(steps, len(terms), evidence.value < 1e-100))
        )

    return [Offer(0, lambda _: make(USUAL_EFFORT)), Offer(LAST_RESORT, lambda _: make(THOROUGH_EFFORT))]


def _plan(steps: list[_Step], run: Callable[[], T]) -> Plan[T]:
    seconds = costs.TEMPLATE_OPERATION * sum([step.schedule.operations for step in steps])
    return Plan("templates", seconds, run, 16 * max([step.schedule.peak_cells for step in steps], default=0))


def _run(steps: list[_Step], reported: int, extended: bool) -> RankMasses:
    masses: RankMasses = {}
    for case, schedule, rows in steps:
        for ranks, (value, log) in _arithmetic.run(schedule, rows, case.clauses, reported, extended).items():
            limits.checkpoint()
            if known := masses.get(ranks):
                value, log = value + known.value, log_sum([log, known.log])
            masses[ranks] = Mass(value, log)
    return masses


def _cheapest_steps(
    problem: Problem, law: Insertion, reported: tuple[RankTerm, ...], effort: int
) -> list[_Step] | None:
    """A schedule for each case of the event, if this much effort finds them."""
    cases = cases_of(problem.formula, reported)
    if cases is None:
        return None
    steps = []
    for case in cases:
        best: _Step | None = None
        for step in _candidates(case, problem, law, effort // len(cases)):
            if best is None or step.schedule.operations < best.schedule.operations:
                best = step
            # Another schedule costs about as much to make as this one, and seldom saves more than a quarter.
            planning = costs.PLAN_TEMPLATES + step.schedule.move_count * costs.PLAN_TEMPLATE_MOVE
            if best.schedule.operations * costs.TEMPLATE_OPERATION < 4 * planning:
                break
        if best is None:
            return None
        steps.append(best)
    return steps


def _candidates(case: Case, problem: Problem, law: Insertion, effort: int) -> Iterator[_Step]:
    """Mallows looks the same upside down, and on any run of its reference order."""
    signatures, sole, _, _ = problem.alphabet
    word, is_symmetric = problem.word, law.phi is not None and not case.marks
    if is_symmetric and signatures[0] == 0 and len(signatures) > 1:
        labelled = list(compress(count(), word))
        word = word[labelled[0] : labelled[-1] + 1]
    rows = InsertionRows(law.weights[: len(word)], law.windows)
    for from_bottom in (False, True):
        for upside_down in (False, True)[: 1 + is_symmetric]:
            formula = mirror(case.formula, sole) if upside_down else case.formula
            templates = templates_for(
                formula, len(signatures), sole, case.marks, from_bottom != upside_down, effort
            )
            if templates is None:
                break
            order = word[::-1] if upside_down else word
            above, needed_until = _item_order(case.item_order, order, upside_down)
            if schedule := schedule_of(templates, order, above, needed_until, 3 * effort + 100 * len(word)):
                yield _Step(case, schedule, rows)
        if case.formula is True and not case.marks:
            return


def _item_order(
    order: Match | None, word: list[int], upside_down: bool
) -> tuple[dict[int, int], dict[int, int]]:
    """Per item: a mask of those that must be above it, and its last neighbour in the order."""
    if order is None:
        return {}, {}
    item_of = {1 << letter: item for item, letter in enumerate(word)}
    items = [item_of[label] for label in order.labels]
    edges = [(items[parent], items[node]) for parent, node in edges_of(order)]
    if upside_down:
        edges = [(worse, better) for better, worse in reversed(edges)]
    above = dict.fromkeys(items, 0)
    needed_until: dict[int, int] = {}
    for better, worse in edges:
        above[worse] |= above[better] | 1 << better
        first, second = sorted((better, worse))
        needed_until[first] = max(needed_until.get(first, 0), second)
    return above, needed_until
