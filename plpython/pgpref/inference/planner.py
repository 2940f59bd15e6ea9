"""Choose the exact engine by its estimated time and memory, or refuse."""

from __future__ import annotations

import math
from collections import Counter

from pgpref import limits
from pgpref.caches import cached
from pgpref.errors import OverBudget
from pgpref.events.automata import automaton_of
from pgpref.events.binding import Problem
from pgpref.events.formula import Formula, Match, Term, atoms, leaves_of, metric_gaps, mirror, size_of
from pgpref.inference.method import Mass, Method, mass_of
from pgpref.inference.polynomials import _polynomials
from pgpref.inference.subsets import _leaders
from pgpref.inference.subsets._lattice import Lattice
from pgpref.inference.subsets.engine import SubsetSearch
from pgpref.inference.templates.engine import QUICK, THOROUGH, TemplatePlan, plan_templates
from pgpref.models.insertion import Insertion
from pgpref.models.protocol import Law

# Below this a double has lost digits, so a logarithm must come from extended precision.
TINY = 1e-280

_TRIAL_SECONDS = 0.1
_PLANNING_SECONDS = 1e-4


def solve(problem: Problem, law: Law, want_log: bool = False) -> Mass:
    methods = affordable(methods_for(problem, law))
    try:
        return methods[0].run(want_log)
    except OverBudget:
        # The size of a subset lattice is only an estimate.
        if len(methods) == 1:
            raise
        return methods[1].run(want_log)


def affordable(methods: list[Method]) -> list[Method]:
    """Those within the budgets, fastest first; at least one."""
    methods.sort(key=lambda method: method.seconds)
    if methods and methods[0].seconds < 1e-3 and methods[0].memory < 1 << 18:
        return methods[:1]
    seconds, memory = limits.Host.max_seconds(), limits.Host.max_memory()
    if fitting := [method for method in methods if method.seconds <= seconds and method.memory <= memory]:
        return fitting
    raise OverBudget(
        f"exact inference would exceed pref.max_seconds ({seconds:g})"
        f" or pref.max_memory ({limits.format_bytes(memory)})",
        detail=f"The cheapest method is {methods[0]}."
        if methods
        else "The event has too many cases to plan.",
        hint="Use fewer labels or items, raise those settings, or ask through pref.query with a tolerance.",
    )


@cached(256, size_of)
def family_of(formula: Formula, letters: int) -> _polynomials.Family:
    return _polynomials.Family(automaton_of(formula, letters))


def methods_for(problem: Problem, law: Law) -> list[Method]:
    formula, word = problem.formula, problem.word
    if isinstance(formula, bool):
        return [Method("simplification alone", 0, 0, lambda _: mass_of(float(formula)))]
    insertion = law.insertion()
    if insertion is None:
        return _by_subsets(*_labelled_only(problem, law), math.inf)
    if (
        law.phi is not None
        and (law.phi == 0 or law.phi > 1e-4)
        and _polynomials.is_shared(Counter(word).values())
    ):
        family, phi = family_of(formula, len(problem.alphabet.signatures)), law.phi
        return [
            Method("polynomials in phi, shared by sessions", 1e-6, 0, lambda _: mass_of(family.at(word, phi)))
        ]

    plan = plan_templates(problem, insertion, (), QUICK) if len(word) > 6 else None
    rival = plan.seconds if plan else math.inf
    methods = _by_subsets(problem, law, rival) if rival > 2e-3 else []
    methods += [_by_templates(plan)] if plan else []
    if all(method.seconds > 2 for method in methods) and (
        plan := plan_templates(problem, insertion, (), THOROUGH)
    ):
        methods.append(_by_templates(plan))
    return methods


def seconds_for(problem: Problem, law: Law) -> float:
    return affordable(methods_for(problem, law))[0].seconds + _PLANNING_SECONDS


def plan_ranks(problem: Problem, law: Insertion, terms: tuple[Term, ...]) -> TemplatePlan:
    """A plan, within the budgets, for the joint distribution of some ranks."""
    plan = plan_templates(problem, law, terms, QUICK) or plan_templates(problem, law, terms, THOROUGH)
    affordable([_by_templates(plan)] if plan else [])
    assert plan is not None
    return plan


def _labelled_only(problem: Problem, law: Law) -> tuple[Problem, Law]:
    """Items without a label matter only to distances."""
    signatures = problem.alphabet.signatures
    kept = {item: letter for item, letter in zip(law.items, problem.word, strict=True) if signatures[letter]}
    fewer = None if metric_gaps(problem.formula) else law.restricted(tuple(kept))
    return (problem._replace(word=list(kept.values())), fewer) if fewer else (problem, law)


def _by_templates(plan: TemplatePlan) -> Method:
    def run(want_log: bool) -> Mass:
        mass = plan.run(False).get((), mass_of(0))
        return plan.run(True).get((), mass) if want_log and mass.value < TINY else mass

    return Method("templates", plan.seconds, plan.memory, run)


def solved_lattice(problem: Problem, law: Law, most_seconds: float = math.inf) -> Lattice:
    """A lattice that is ready to give marginals and draws."""
    if len(problem.word) > _leaders.MAX_SIZE:
        raise OverBudget(f"this needs the subset engine, whose limit is {_leaders.MAX_SIZE} items")
    search = SubsetSearch(problem, law, keeps_all=True)
    method = affordable([_by_search(search, most_seconds)])[0]
    if method.seconds > most_seconds:
        raise OverBudget(f"too slow: {method}")
    method.run(False)
    return search.lattice


def _by_subsets(problem: Problem, law: Law, rival_seconds: float) -> list[Method]:
    if len(problem.word) > _leaders.MAX_SIZE:
        return []
    # The automaton settles a pattern's leaves early, so it should read towards the end that has more.
    if law.phi is not None and _has_more_roots(problem.formula):
        problem = problem._replace(
            formula=mirror(problem.formula, problem.alphabet.sole), word=problem.word[::-1]
        )
    return [_by_search(SubsetSearch(problem, law), rival_seconds)]


def _has_more_roots(formula: Formula) -> bool:
    patterns = [atom for atom in atoms(formula) if isinstance(atom, Match)]
    roots = sum([pattern.parents.count(0) for pattern in patterns])
    return roots > sum([leaves_of(pattern).bit_count() for pattern in patterns]) and not metric_gaps(formula)


def _by_search(search: SubsetSearch, rival_seconds: float) -> Method:
    cost = search.estimate(min(_TRIAL_SECONDS, rival_seconds / 10), rival_seconds)
    return Method("subsets", *cost, lambda _: search.finish())
