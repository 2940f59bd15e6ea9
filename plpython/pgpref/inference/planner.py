"""Choose the exact engine by its estimated time and memory, or refuse."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import partial, reduce
from operator import or_

from pgpref import limits
from pgpref.errors import NotExact, OverBudget
from pgpref.events.automata import labels_in
from pgpref.events.binding import Problem
from pgpref.events.formula import Formula, Match, RankTerm, atoms, leaves_of, metric_gaps, mirror
from pgpref.inference.counting import by_counting, judge_for
from pgpref.inference.method import WAYS_OUT, Mass, Method, NoExactMethod, mass_of, no_method
from pgpref.inference.subsets import _leaders
from pgpref.inference.subsets._lattice import Lattice
from pgpref.inference.subsets.engine import SubsetSearch
from pgpref.inference.templates.engine import QUICK, THOROUGH, TemplatePlan, plan_templates
from pgpref.models.laws.insertion import Insertion
from pgpref.models.protocol import Law, Work

# Below this a double has lost digits, so a logarithm must come from extended precision.
TINY = 1e-280

_TRIAL_SECONDS = 0.1


def solve(problem: Problem, law: Law, log_scale: float = 0, most_seconds: float = math.inf) -> Mass:
    """`most_seconds` is the cost of a rival, such as sampling. Slower work is refused."""
    return run_first(planned(problem, law, most_seconds), log_scale)


def run_first(methods: list[Method], log_scale: float) -> Mass:
    *others, last = methods
    # The size of a subset lattice is only an estimate, and a quadrature may fail to settle.
    for method in others:
        with suppress(OverBudget, NotExact):
            return method.run(log_scale)
    try:
        return last.run(log_scale)
    except NotExact as error:
        raise NoExactMethod(error.message, error.detail) from None


def planned(problem: Problem, law: Law, most_seconds: float = math.inf) -> list[Method]:
    """The methods within the budgets, fastest first; at least one."""
    return _affordable(_methods_for(problem, law, most_seconds), law, most_seconds)


def _affordable(methods: list[Method], law: Law, most_seconds: float) -> list[Method]:
    if not methods:
        raise no_method(law)
    methods.sort(key=lambda method: method.seconds)
    if len(methods) == 1 and methods[0].seconds < min(1e-3, most_seconds) and methods[0].memory < 1 << 18:
        return methods
    seconds, memory = limits.Host.max_seconds(), limits.Host.max_memory()
    in_time = [method for method in methods if method.seconds <= min(max(seconds, 1e-3), most_seconds)]
    if fitting := [method for method in in_time if method.memory <= max(memory, 1 << 18)]:
        return fitting
    setting = (
        f"pref.max_memory ({limits.format_bytes(memory)})" if in_time else f"pref.max_seconds ({seconds:g})"
    )
    detail = f"The cheapest method is {(in_time or methods)[0]}."
    raise OverBudget(f"exact inference would exceed {setting}", detail=detail, hint=WAYS_OUT)


def _methods_for(problem: Problem, law: Law, most_seconds: float) -> list[Method]:
    formula, word = problem.formula, problem.word
    if isinstance(formula, bool):
        return [Method("simplification alone", 0, 0, lambda _: mass_of(float(formula)))]
    insertion = law.insertion()
    if insertion is None:
        return _without_templates(*_labelled_only(problem, law), most_seconds)
    plan = plan_templates(problem, insertion, (), QUICK) if len(word) > 6 else None
    rival = plan.seconds if plan else math.inf
    methods = _by_subsets(problem, law, min(rival, most_seconds)) if rival > 2e-3 else []
    methods += [_by_templates(plan)] if plan else []
    # A thorough plan takes up to a second to make.
    if min([most_seconds, *[method.seconds for method in methods]]) > 2:
        plan = plan_templates(problem, insertion, (), THOROUGH)
        methods += [_by_templates(plan)] if plan else []
    return methods


def _without_templates(problem: Problem, law: Law, most_seconds: float) -> list[Method]:
    if (table := law.draw_table()) is not None:
        return [by_counting(problem, law.items, table, solve)]
    if orders := law.order_chances():
        judge = judge_for(problem)
        mass = mass_of(math.fsum([chance for order, chance in orders.items() if judge.holds(order)]))
        return [Method("a closed form for each order", 2e-4, 0, lambda _: mass)]
    methods = _by_axis(problem, law, most_seconds)
    rival = min([most_seconds, *[method.seconds for method in methods]])
    return methods + (
        _by_subsets(problem, law, rival) if law.steps() and (rival > 2e-3 or not methods) else []
    )


def _by_axis(problem: Problem, law: Law, most_seconds: float) -> list[Method]:
    from pgpref.inference.axis import engine

    if law.worths:
        return engine.by_worths(problem, law.worths, most_seconds)
    scores = law.scores()
    return engine.by_scores(problem, scores.stored, scores.ascending, most_seconds) if scores else []


def seconds_for(problem: Problem, law: Law) -> float:
    return planned(problem, law)[0].seconds + planning_seconds(problem)


def planning_seconds(problem: Problem) -> float:
    return 1e-4 + 2e-6 * len(problem.word)


def plan_ranks(problem: Problem, law: Insertion, terms: tuple[RankTerm, ...]) -> TemplatePlan:
    """A plan, within the budgets, for the joint distribution of some ranks."""
    plan = plan_templates(problem, law, terms, QUICK) or plan_templates(problem, law, terms, THOROUGH)
    _affordable([_by_templates(plan)] if plan else [], law, math.inf)
    assert plan is not None
    return plan


def _labelled_only(problem: Problem, law: Law) -> tuple[Problem, Law]:
    """Items without a label matter only to distances."""
    if metric_gaps(problem.formula):
        return problem, law
    used = reduce(or_, labels_in(problem.formula))
    kept = {item: letter for item, letter in zip(law.items, problem.word, strict=True) if used >> letter & 1}
    fewer = law.restricted(tuple(kept)) if len(kept) < len(law.items) else None
    return (problem._replace(word=list(kept.values())), fewer) if fewer else (problem, law)


def _by_templates(plan: TemplatePlan) -> Method:
    def run(log_scale: float) -> Mass:
        mass = plan.run(False).get((), mass_of(0))
        return plan.run(True).get((), mass) if log_scale < 0 and mass.value < TINY else mass

    return Method("templates", plan.seconds, plan.memory, run)


def lattice_plan(problem: Problem, law: Law, rival_seconds: float = math.inf) -> Work[Lattice] | None:
    """For a lattice that is ready to give marginals and draws."""
    if len(problem.word) > _leaders.MAX_SIZE or not law.steps():
        return None
    search = SubsetSearch(problem, law, keeps_all=True)
    method = _by_search(search, rival_seconds)

    def run() -> Lattice:
        _affordable([method], law, math.inf)[0].run(-math.inf)
        return search.lattice

    return None if search.lattice.has_lost_digits() else Work(method.seconds, run)


def _by_subsets(problem: Problem, law: Law, rival_seconds: float) -> list[Method]:
    if len(problem.word) > _leaders.MAX_SIZE:
        return []
    # The automaton settles a pattern's leaves early, so it should read towards the end that has more.
    if law.phi is not None and _has_more_roots(problem.formula):
        problem = problem._replace(
            formula=mirror(problem.formula, problem.alphabet.sole), word=problem.word[::-1]
        )
    method = _by_search(search := SubsetSearch(problem, law), rival_seconds)
    return [] if search.lattice.has_lost_digits() else [method]


def _has_more_roots(formula: Formula) -> bool:
    patterns = [atom for atom in atoms(formula) if isinstance(atom, Match)]
    roots = sum([pattern.parents.count(0) for pattern in patterns])
    return roots > sum([leaves_of(pattern).bit_count() for pattern in patterns]) and not metric_gaps(formula)


def _by_search(search: SubsetSearch, rival_seconds: float) -> Method:
    cost = search.estimate(min(_TRIAL_SECONDS, max(rival_seconds / 10, 1e-5)), rival_seconds)
    return Method("subsets", *cost, partial(search.finish, 10 * max(rival_seconds, cost[0])))
