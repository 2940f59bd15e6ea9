"""Exact probabilities of events along the score axis, under independent scores or Plackett-Luce."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial, reduce
from operator import or_
from typing import Generic

from pgpref import costs, limits
from pgpref.events import formula as algebra
from pgpref.events.automata import labels_in
from pgpref.events.binding import Problem
from pgpref.events.formula import ORIGIN, Formula, Gap, Gate, Negation, RankTerm, metric_gaps
from pgpref.inference.engines.axis._races import IntegralKernel, RaceKernel
from pgpref.inference.engines.axis._worth_grid import WorthGrid
from pgpref.inference.engines.axis.distributions import (
    WORTH_AGREEMENT,
    ScoreTimes,
    WorthTimes,
    seconds_and_bytes,
)
from pgpref.inference.engines.axis.graphs import (
    Cohort,
    cohorts_of,
    crowd_integration,
    searched,
    subset_integration,
)
from pgpref.inference.engines.axis.layout import Integration, items_in, members_of
from pgpref.inference.engines.axis.terms import term_integration
from pgpref.inference.engines.axis.trees import LabelTree, label_tree, log_of_races, tree_integration
from pgpref.inference.engines.shared._kernel import RowKernel
from pgpref.inference.engines.shared.rows import MOST_KEPT_BYTES, RowEvent
from pgpref.inference.masses import Mass, mass_from, mass_of
from pgpref.models.protocol import Scores
from pgpref.plans import CLOSED_FORM, Offer, Plan, T, finished, ready

# The subsets of so many items are quicker to plan than their terms.
_FEW_ITEMS, _MOST_ITEMS_BEFORE_TERMS = 10, 16
_FEW_TERMS = 3


class _Axis(Generic[T]):
    """The ways to integrate an event. A subclass makes plans of them, for one law or for many rows."""

    planning = costs.PLAN_AXIS

    def __init__(self, word: Sequence[int], sole: int, kinds: Sequence[Hashable], has_worths: bool) -> None:
        """Items of equal `kinds` have the same distribution."""
        self.members, self.size, self.sole = members_of(word), len(word), sole
        self.word, self.kinds, self.has_worths = tuple(word), kinds, has_worths

    def at_stake(self, rival: float) -> float:
        """The seconds that a better plan could save. A search takes only a fraction of them."""
        raise NotImplementedError

    def by_integral(self, integration: Integration, rival: float) -> Plan[T] | None:
        raise NotImplementedError

    def by_race(self, kernel: RaceKernel, cohorts: list[Cohort]) -> Plan[T]:
        raise NotImplementedError

    def by_closed_form(self, tree: LabelTree) -> Plan[T] | None:
        return None

    def offers(self, formula: Formula) -> Iterator[Offer[T]]:
        """Those that are quickest to plan come first, and bound the planning of the rest."""
        members, sole, kinds = self.members, self.sole, self.kinds
        if tree := label_tree(formula, self.word):
            yield ready(self.by_closed_form(tree))
            yield Offer(0, lambda rival: self.by_integral(tree_integration(tree), rival))
        readings = readings_of(formula, sole, self.size)
        by_terms = [
            self._offer(partial(term_integration, read, members, sole, flipped), 1 / 4)
            for read, flipped in (() if tree else readings)
        ]
        crowds = [
            partial(crowd_integration, read, members, sole, kinds, flipped)
            for read, flipped in (readings if metric_gaps(formula) else ())
        ]
        if not self._has_few_sets(formula):
            if crowds and algebra.size_of(formula) > _FEW_TERMS:
                # A crowd that is soon found bounds the planning of many terms.
                yield self._offer(lambda seconds: crowds[0](min(seconds, 2 * costs.BRIEF)), 1 / 8)
            yield from by_terms
            by_terms = []
        yield from [self._offer(crowd, 1 / 8) for crowd in crowds]
        if self.has_worths:
            yield Offer(self.planning, partial(self._race, formula))
        read, flipped = readings[0]
        yield self._offer(partial(subset_integration, read, members, kinds, flipped), 1 / 8)
        yield from by_terms

    def _has_few_sets(self, formula: Formula) -> bool:
        if metric_gaps(formula):
            # Every item counts towards a distance, and each further term multiplies the orders of the pivots.
            return self.size <= min(4 * algebra.size_of(formula), _MOST_ITEMS_BEFORE_TERMS)
        return len(items_in(reduce(or_, labels_in(formula)), self.members)) <= _FEW_ITEMS

    def _offer(self, search: Callable[[float], Integration | None], share: float) -> Offer[T]:
        def make(rival: float) -> Plan[T] | None:
            integration = search(share * self.at_stake(rival))
            return integration and self.by_integral(integration, rival)

        return Offer(self.planning, make)

    def _race(self, formula: Formula, rival: float) -> Plan[T] | None:
        cohorts = cohorts_of(formula, self.members, self.kinds, False)
        graph = searched(formula, max(self.members) + 1, cohorts, self.at_stake(rival) / 4)
        if graph is None:
            return None
        cohort_of = {item: number for number, cohort in enumerate(cohorts) for item in cohort.items}
        slots = [cohort_of.get(item, -1) for item in range(self.size)]
        return self.by_race(RaceKernel([*map(len, self.members.values())], slots, graph), cohorts)


class LawAxis(_Axis[Mass]):
    """For the scores, or the worths, of the items of `problem.word`."""

    def __init__(self, problem: Problem, law: Scores | Sequence[float], log_scale: float) -> None:
        self._times = ScoreTimes(law.stored, law.ascending) if isinstance(law, Scores) else WorthTimes(law)
        self._log_scale = log_scale
        super().__init__(problem.word, problem.alphabet.sole, self._times.kinds, bool(self._times.worths))

    def at_stake(self, rival: float) -> float:
        return min(max(rival, costs.NEGLIGIBLE), limits.Host.max_seconds())

    def by_integral(self, integration: Integration, rival: float) -> Plan[Mass] | None:
        if integration.integral.is_impossible():
            return finished(integration.name, mass_of(0))
        return self._times.plan(integration, self._log_scale, rival)

    def by_race(self, kernel: RaceKernel, cohorts: list[Cohort]) -> Plan[Mass]:
        own = self._times.worths or ()
        worths = [[own[item] for item in cohort.acting] for cohort in cohorts]
        return Plan(kernel.name, kernel.seconds, lambda: mass_from(kernel.log_chance(worths)), kernel.memory)

    def by_closed_form(self, tree: LabelTree) -> Plan[Mass] | None:
        log = log_of_races(tree, self._times.worths) if self._times.worths else None
        return None if log is None else finished(CLOSED_FORM, mass_from(log))

    def as_order(self, gap: Gap) -> Formula:
        """To hold the top ranks is to be ahead of all the other items. Likewise at the bottom."""
        others = sum([1 << letter for letter in self.members]) & ~gap.a.letters
        if gap.b == ORIGIN and others:
            count = len(items_in(gap.a.letters, self.members))
            top, bottom = (count, self.size - 1) if gap.a.is_last else (1, self.size - count)
            if gap.most in (top, bottom):
                return algebra.gap(gap.a, RankTerm(others, gap.most != top), -1, self.sole, self.size)
        return gap


class RowAxis(_Axis[RowKernel]):
    """For all the Plackett-Luce models that have so many items of each letter."""

    planning = costs.PLAN_AXIS / costs.ROWS

    def __init__(self, event: RowEvent) -> None:
        super().__init__(event.sorted_word(), event.sole, range(event.size), True)
        self._letter_sizes = event.letter_sizes

    def at_stake(self, rival: float) -> float:
        return min(costs.ROWS * rival, 2 * costs.GRAPH_SEARCH)

    def by_integral(self, integration: Integration, rival: float) -> Plan[RowKernel] | None:
        name, rows, groups, integral, _ = integration
        if integral.is_impossible():
            return None
        # The cost grows with the logarithm of the range of the worths. A hundredfold is typical.
        grid = WorthGrid(groups, [100 ** (0.618 * row % 1) for row in rows])
        cost = seconds_and_bytes(integration, grid)
        row_of = {item: row for row, item in enumerate(rows)}
        slots = [row_of.get(item, -1) for item in range(self.size)]
        kernel = IntegralKernel(self._letter_sizes, slots, name, cost, integral, grid, WORTH_AGREEMENT)
        # For a row that takes longer, a plan of its own adds little, and knows its worths.
        is_worth_sharing = kernel.seconds < 10 * costs.PLAN_COMPONENT and kernel.kept_bytes < MOST_KEPT_BYTES
        return kernel.plan() if is_worth_sharing else None

    def by_race(self, kernel: RowKernel, cohorts: list[Cohort]) -> Plan[RowKernel]:
        return kernel.plan()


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
