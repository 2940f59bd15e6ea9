"""Exact inference for insertion models, polynomial in the number of items."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import compress, count
from typing import NamedTuple

from pgpref import limits
from pgpref.caches import cached
from pgpref.events.binding import Problem
from pgpref.events.formula import Match, RankTerm, edges_of, mirror, size_of
from pgpref.inference.method import Mass, log_sum
from pgpref.inference.templates import _arithmetic
from pgpref.inference.templates._cutting import templates_of
from pgpref.inference.templates._schedule import Schedule
from pgpref.inference.templates._scheduler import plan
from pgpref.inference.templates.cases import Case, cases_of
from pgpref.inference.templates.phantoms import with_phantoms
from pgpref.models.laws._insertion import InsertionRows
from pgpref.models.laws.insertion import Insertion

QUICK, THOROUGH = 30_000, 1_000_000
_SECONDS_PER_OPERATION = 0.5e-9
_SECONDS_TO_CUT, _SECONDS_TO_PLAN_A_MOVE = 1e-4, 1.5e-7

quick_templates = cached(256, size_of)(templates_of)
_thorough_templates = lru_cache(maxsize=4)(templates_of)


class _Step(NamedTuple):
    case: Case
    schedule: Schedule
    rows: InsertionRows


class TemplatePlan:
    def __init__(self, steps: list[_Step], reported: int) -> None:
        self._steps = steps
        self._reported = reported
        self.seconds = sum([step.schedule.operations for step in steps]) * _SECONDS_PER_OPERATION
        self.memory = 16 * max([step.schedule.peak_cells for step in steps], default=0)

    def run(self, extended: bool) -> dict[tuple[int, ...], Mass]:
        masses: dict[tuple[int, ...], Mass] = {}
        for case, schedule, rows in self._steps:
            for ranks, (value, log) in _arithmetic.run(
                schedule, rows, case.clauses, self._reported, extended
            ).items():
                limits.checkpoint()
                if known := masses.get(ranks):
                    value, log = value + known.value, log_sum([log, known.log])
                masses[ranks] = Mass(value, log)
        return masses


def plan_templates(
    problem: Problem, law: Insertion, reported: tuple[RankTerm, ...], effort: int
) -> TemplatePlan | None:
    """The cheapest plan that is found with this much effort."""
    if not reported:
        problem, law = with_phantoms(problem, law)
    cases = cases_of(problem.formula, reported)
    if cases is None:
        return None
    steps = []
    for case in cases:
        best: _Step | None = None
        for step in _candidates(case, problem, law, effort // len(cases)):
            if best is None or step.schedule.operations < best.schedule.operations:
                best = step
            # Another plan costs about as much to make as this one, and seldom saves more than a quarter.
            planning = _SECONDS_TO_CUT + step.schedule.move_count * _SECONDS_TO_PLAN_A_MOVE
            if best.schedule.operations * _SECONDS_PER_OPERATION < 4 * planning:
                break
        if best is None:
            return None
        steps.append(best)
    return TemplatePlan(steps, len(reported))


def _candidates(case: Case, problem: Problem, law: Insertion, effort: int) -> Iterator[_Step]:
    """Mallows looks the same upside down, and on any run of its reference order."""
    signatures, sole, _, _ = problem.alphabet
    build = quick_templates if effort <= QUICK else _thorough_templates
    word, is_symmetric = problem.word, law.phi is not None and not case.marks
    if is_symmetric and signatures[0] == 0 and len(signatures) > 1:
        labelled = list(compress(count(), word))
        word = word[labelled[0] : labelled[-1] + 1]
    rows = InsertionRows(law.shapes[: len(word)], law.windows)
    for from_bottom in (False, True):
        for upside_down in (False, True)[: 1 + is_symmetric]:
            formula = mirror(case.formula, sole) if upside_down else case.formula
            templates = build(formula, len(signatures), sole, case.marks, from_bottom != upside_down, effort)
            if templates is None:
                break
            order = word[::-1] if upside_down else word
            above, needed_until = _item_order(case.item_order, order, upside_down)
            if schedule := plan(templates, order, above, needed_until, 3 * effort + 100 * len(word)):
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
