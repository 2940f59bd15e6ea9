"""Split a formula into disjoint cases in the terms of the template engine.

Automata handle order. Distances become bounds on the ranks of marks, which filter the engine's last cells,
and an order among particular items is followed item by item, which needs no templates.
"""

from typing import NamedTuple

from pgpref import limits
from pgpref.caches import Shelf, memoized
from pgpref.events.formula import (
    ORIGIN,
    Formula,
    Gap,
    Gate,
    Match,
    Negation,
    RankTerm,
    gate,
    metric_gaps,
    replace_metric_gaps,
    size_of,
    split_item_order,
)
from pgpref.inference.engines.templates._cutting import templates_of
from pgpref.inference.engines.templates._scheduler import Templates

# Steps of cutting an event into templates.
SLIGHT_EFFORT, USUAL_EFFORT, THOROUGH_EFFORT = 3_000, 30_000, 1_000_000
_MAX_CLAUSES = 2_000
_MAX_MARKS = 24

_templates: Shelf[tuple[object, ...], tuple[Templates | None]] = Shelf()


class Case(NamedTuple):
    """`formula` and `item_order` hold, and so does a clause: bounds (a, b, most) on rank[a] - rank[b]."""

    formula: Formula
    item_order: Match | None
    marks: tuple[RankTerm, ...]
    clauses: tuple[tuple[tuple[int, int, int], ...], ...]


@memoized(lambda formula, _: 1000 + 1000 * size_of(formula))
def cases_of(formula: Formula, reported: tuple[RankTerm, ...]) -> list[Case] | None:
    """The marks of each case start with `reported`. None if there would be too many."""
    pattern = formula.part if isinstance(formula, Negation) else formula
    if isinstance(pattern, Match) and not pattern.is_item_order and not reported:
        return [Case(formula, None, (), ((),))]
    clauses_for: dict[Formula, list[tuple[Gap, ...]]] = {}
    open_cases: list[tuple[Formula, tuple[Gap, ...]]] = [(formula, ())]
    for visited, (rest, clause) in enumerate(open_cases):
        if visited > _MAX_CLAUSES:
            return None
        limits.checkpoint()
        gaps = metric_gaps(rest)
        if not gaps:
            clauses_for.setdefault(rest, []).append(clause)
            continue
        a, b, _ = gaps[0]
        steps = sorted({gap.most for gap in gaps if gap[:2] == (a, b)})
        for low, high in zip([None, *steps], [*steps, None], strict=True):
            bounds = [] if high is None else [Gap(a, b, high)]
            bounds += [] if low is None else [Gap(b, a, -low - 1)]
            open_cases.append((_assume(rest, a, b, high), (*clause, *bounds)))
    clauses_for.pop(False, None)
    cases = [_case(rest, clauses, reported) for rest, clauses in clauses_for.items()]
    return None if any(len(case.marks) > _MAX_MARKS for case in cases) else cases


def templates_for(
    formula: Formula, letters: int, sole: int, marks: tuple[RankTerm, ...], from_bottom: bool, effort: int
) -> Templates | None:
    """`templates_of`, which is kept even if it gave up."""
    key = formula, letters, sole, marks, from_bottom, effort
    if (known := _templates.get(key)) is None:
        found = templates_of(*key)
        known = _templates.keep(key, (found,), 200 * size_of(formula) + (found.kept_bytes() if found else 0))
    return known[0]


def _assume(formula: Formula, a: RankTerm, b: RankTerm, high: int | None) -> Formula:
    """Decide the metric gaps from a to b, given the tightest of them that holds."""
    return replace_metric_gaps(
        formula, lambda gap: high is not None and high <= gap.most if gap[:2] == (a, b) else gap
    )


def _case(formula: Formula, clauses: list[tuple[Gap, ...]], reported: tuple[RankTerm, ...]) -> Case:
    bounded = (term for clause in clauses for bound in clause for term in (bound.a, bound.b))
    number = {term: n for n, term in enumerate(dict.fromkeys([ORIGIN, *reported, *bounded]), -1)}
    orders, rest = split_item_order(
        formula.parts if isinstance(formula, Gate) and formula.is_and else [formula]
    )
    return Case(
        gate(True, rest),
        orders[0] if orders else None,
        tuple(number)[1:],
        tuple([tuple([(number[a], number[b], most) for a, b, most in clause]) for clause in clauses]),
    )
