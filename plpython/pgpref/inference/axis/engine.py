"""Exact probabilities of events along the score axis, under independent scores or Plackett-Luce."""

import math
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from operator import or_

from pgpref import limits
from pgpref.events import formula as algebra
from pgpref.events.automata import labels_in
from pgpref.events.binding import Problem
from pgpref.events.formula import ORIGIN, Formula, Gap, Gate, Match, Negation, RankTerm, metric_gaps
from pgpref.inference.axis.distributions import ItemTimes, ScoreTimes, WorthTimes
from pgpref.inference.axis.graphs import cohorts_of, crowd_plan, race_bytes, searched, subset_plan
from pgpref.inference.axis.layout import AxisPlan, items_in, members_of
from pgpref.inference.axis.terms import term_plan
from pgpref.inference.axis.trees import label_tree, log_of_races, tree_plan
from pgpref.inference.method import Mass, Method, log_sum, mass_from

# A method this quick is not worth the planning of another.
_QUICK = 3e-4
# The subsets of so many items are quicker to plan than their terms.
_FEW_ITEMS, _MOST_ITEMS_BEFORE_TERMS = 10, 16
_FEW_TERMS, _BRIEF_SEARCH = 3, 0.01


def by_worths(problem: Problem, worths: Sequence[float], rival_seconds: float = math.inf) -> list[Method]:
    """The worths are those of the items of `problem.word`. Planning takes a fraction of `rival_seconds`."""
    return _AxisPlanner(problem, WorthTimes(worths), rival_seconds).methods(problem.formula)


def by_scores(
    problem: Problem, scores: Sequence[bytes], ascending: bool, rival_seconds: float = math.inf
) -> list[Method]:
    """Likewise for stored scores."""
    return _AxisPlanner(problem, ScoreTimes(scores, ascending), rival_seconds).methods(problem.formula)


def _known(name: str, log: float) -> Method:
    return Method(name, 0, 0, lambda _: mass_from(log))


class _AxisPlanner:
    def __init__(self, problem: Problem, times: ItemTimes, rival_seconds: float) -> None:
        self._members, self._sole = members_of(problem.word), problem.alphabet.sole
        self._size, self._times = len(problem.word), times
        self._rival_seconds = min(rival_seconds, limits.Host.max_seconds())

    def methods(self, formula: Formula) -> list[Method]:
        """The fastest first."""
        if isinstance(formula, bool):
            return [_known("simplification alone", 0 if formula else -math.inf)]
        if not metric_gaps(formula):
            return self._by_parts(formula) or self._searched(formula, [])
        by_order = algebra.replace_metric_gaps(formula, self._as_order)
        return self._searched(formula, [] if metric_gaps(by_order) else self.methods(by_order))

    def _as_order(self, gap: Gap) -> Formula:
        """To hold the top ranks is to be ahead of all the other items. Likewise at the bottom."""
        others = sum([1 << letter for letter in self._members]) & ~gap.a.letters
        if gap.b == ORIGIN and others:
            count = len(items_in(gap.a.letters, self._members))
            top, bottom = (count, self._size - 1) if gap.a.is_last else (1, self._size - count)
            if gap.most in (top, bottom):
                return algebra.gap(gap.a, RankTerm(others, gap.most != top), -1, self._sole, self._size)
        return gap

    def _by_parts(self, formula: Formula) -> list[Method]:
        """Parts that share no item are independent."""
        is_negated = isinstance(formula, Negation)
        whole = formula.part if isinstance(formula, Negation) else formula
        is_and = not isinstance(whole, Gate) or whole.is_and
        if len(groups := _independent_groups(whole, is_and)) < 2:
            return []
        parts = [algebra.gate(is_and, group) for group in groups]
        chosen = []
        for part in parts:
            if not (methods := self.methods(algebra.negate(part) if is_negated else part)):
                return []
            chosen.append(methods[0])
        name = max(chosen, key=lambda method: method.seconds).name
        seconds, memory = sum([each.seconds for each in chosen]), max([each.memory for each in chosen])
        run = partial(_all_of if is_and != is_negated else _any_of, chosen)
        return [Method(f"{name}, in {len(parts)} independent parts", seconds, memory, run)]

    def _searched(self, formula: Formula, found: list[Method]) -> list[Method]:
        candidates = self._candidates(formula, found)
        while self._to_beat(found) > _QUICK or not found:
            if (candidate := next(candidates, False)) is False:
                break
            if isinstance(candidate, AxisPlan):
                candidate = self._method(candidate, self._to_beat(found))
            if isinstance(candidate, Method):
                found.append(candidate)
        return sorted(found, key=lambda method: method.seconds)

    def _to_beat(self, found: list[Method]) -> float:
        memory = limits.Host.max_memory()
        return min([self._rival_seconds, *[method.seconds for method in found if method.memory <= memory]])

    def _method(self, plan: AxisPlan, rival_seconds: float) -> Method | None:
        if plan.integral.is_impossible():
            return _known(plan.name, -math.inf)
        return self._times.method(plan, rival_seconds)

    def _candidates(self, formula: Formula, found: list[Method]) -> Iterator[AxisPlan | Method | None]:
        """Those that are quickest to plan come first, and bound the planning of the rest."""
        members, kinds, worths = self._members, self._times.kinds, self._times.worths
        if tree := label_tree(formula, members):
            if worths and (log := log_of_races(tree, worths)) is not None:
                yield _known("a closed form", log)
            yield tree_plan(tree)
        readings = readings_of(formula, self._sole, self._size)
        by_terms = (
            term_plan(read, members, self._sole, flipped, self._to_beat(found) / 4)
            for read, flipped in (readings if not tree else ())
        )
        is_metric = bool(metric_gaps(formula))
        if is_metric:
            # Every item counts towards a distance, and each further term multiplies the orders of the pins.
            has_few_sets = self._size <= min(4 * algebra.size_of(formula), _MOST_ITEMS_BEFORE_TERMS)
        else:
            has_few_sets = len(items_in(reduce(or_, labels_in(formula)), members)) <= _FEW_ITEMS
        crowded = readings if is_metric else []
        if not has_few_sets:
            # A crowd that is soon found bounds the planning of many terms.
            if is_metric and algebra.size_of(formula) > _FEW_TERMS:
                read, flipped = readings[0]
                if plan := crowd_plan(read, members, self._sole, kinds, flipped, _BRIEF_SEARCH):
                    crowded = readings[1:]
                    yield plan
            yield from by_terms
        for read, flipped in crowded:
            yield crowd_plan(read, members, self._sole, kinds, flipped, self._to_beat(found) / 8)
        if worths:
            yield self._race(formula, worths, self._to_beat(found) / 4)
        yield subset_plan(readings[0][0], members, kinds, readings[0][1], self._to_beat(found) / 8)
        yield from by_terms

    def _race(self, formula: Formula, worths: Sequence[float], most_seconds: float) -> Method | None:
        cohorts = cohorts_of(formula, self._members, worths, False)
        graph = searched(formula, max(self._members) + 1, cohorts, most_seconds)
        if graph is None:
            return None
        rates = [[worths[item] for item in cohort.acting] for cohort in cohorts]
        seconds, memory = 3e-9 * graph.jump_count, race_bytes(graph)
        return Method(
            "subsets of the labelled items", seconds, memory, lambda _: mass_from(graph.log_race(rates))
        )


def readings_of(formula: Formula, sole: int, size: int) -> list[tuple[Formula, bool]]:
    """Formulas, and whether each is for the reversed ranking. That comes first, if it names smaller ranks."""
    if _depth(formula) and _depth(mirrored := _mirrored(formula, sole, size)) < _depth(formula):
        return [(mirrored, True), (formula, False)]
    return [(formula, False)]


def _mirrored(formula: Formula, sole: int, size: int) -> Formula:
    if isinstance(formula, Negation):
        return algebra.negate(_mirrored(formula.part, sole, size))
    if isinstance(formula, Gate):
        return algebra.gate(formula.is_and, [_mirrored(part, sole, size) for part in formula.parts])
    if isinstance(formula, Gap) and formula.b == ORIGIN:
        return Negation(Gap(algebra.mirror_term(formula.a, sole), ORIGIN, size - formula.most))
    return algebra.mirror(formula, sole)


def _depth(formula: Formula) -> int:
    """The largest rank that it names."""
    return max([gap.most for gap in metric_gaps(formula) if gap.b == ORIGIN], default=0)


def _independent_groups(formula: Formula, is_and: bool) -> list[list[Formula]]:
    parts = list(formula.parts) if isinstance(formula, Gate) else [formula]
    if is_and:
        orders, parts = algebra.split_item_order(parts)
        for order in orders:
            pairs = [(order.labels[better], order.labels[worse]) for better, worse in algebra.edges_of(order)]
            parts += [Match(pair, (0, 1), True) for pair in pairs]
    # By their letters.
    groups: dict[int, list[Formula]] = {}
    seen = 0
    for part in parts:
        limits.checkpoint()
        letters = reduce(or_, labels_in(part))
        joined: list[Formula] = []
        for shared in [known for known in groups if known & letters] if seen & letters else ():
            letters |= shared
            shorter, joined = sorted([joined, groups.pop(shared)], key=len)
            joined += shorter
        joined.append(part)
        seen |= letters
        groups[letters] = joined
    return list(groups.values())


def _all_of(methods: list[Method], log_scale: float) -> Mass:
    return mass_from(math.fsum([method.run(log_scale).log for method in methods]))


def _any_of(methods: list[Method], log_scale: float) -> Mass:
    """The sum of the chances that each is the first to hold."""
    logs, log_none = [], 0.0
    for method in methods:
        mass = method.run(log_scale)
        logs.append(log_none + mass.log)
        log_none += math.log1p(-mass.value) if mass.value < 1 else -math.inf
    return mass_from(min(log_sum(logs), 0))
