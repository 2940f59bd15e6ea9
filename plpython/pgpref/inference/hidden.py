"""A component of which only some items are shown.

Hidden items change no order among the others, so an event that names no rank is simply asked of the whole. A
rank is an order too: an item is past rank k just if a chain of k shown items is above it.
"""

from collections import Counter
from collections.abc import Sequence, Set
from itertools import chain, pairwise

from pgpref.events import formula as algebra
from pgpref.events.binding import Condition, Problem
from pgpref.events.formula import ORIGIN, Formula, Gap, Match, Negation, RankTerm
from pgpref.events.language import Event, Junction, Label, Not, Operand, Pattern, RankComparison
from pgpref.inference.components import Component
from pgpref.inference.masses import Mass
from pgpref.inference.refusals import NoExactMethod
from pgpref.models.laws.mallows import Mallows
from pgpref.models.protocol import ChanceTable, Items, Law

# Past these, no engine could take the patterns, and writing them out would be slow.
_LONGEST_CHAIN = 64
_MOST_ITEMS_FOR_DISTANCES = 20


class ShownOrder(Law):
    """The order of some items of the `whole` component's law, given its evidence."""

    cause = "ranks among some of this model's items have too many cases for an exact answer"

    def __init__(self, whole: Component, items: Items) -> None:
        self.whole, self.items = whole, items

    def restricted(self, keep: Items) -> Law:
        return ShownOrder(self.whole, keep)

    def in_whole(self, problem: Problem) -> Problem:
        """The same event, together with the evidence of the whole."""
        writer = _EventWriter()
        event = writer.event(algebra.replace_metric_gaps(problem.formula, _RankPatterns(problem).as_order))
        members = [*zip(self.items, problem.word, strict=True)]
        labels = {
            label.name: [item for item, letter in members if letters >> letter & 1]
            for (letters, _), label in writer.labels.items()
        }
        return self.whole.problem(Condition([(event, labels)]))

    def given_evidence(self, joint: Mass) -> Mass:
        return Mass(self.whole.given_evidence(joint), joint.log - self.whole.mass.log)

    def pairs_from(self, table: ChanceTable) -> ChanceTable:
        place_of = {item: place for place, item in enumerate(self.whole.law.items)}
        places = [place_of[item] for item in self.items]
        return [[table[better][worse] for worse in places] for better in places]


def showing(component: Component, shown: Set[str]) -> Component:
    prefix = tuple([item for item in component.prefix if item in shown])
    rest = tuple([item for item in component.law.items if item in shown])
    if len(rest) < 2:
        *leaders, last = prefix + rest
        return Component(Mallows((last,), 1.0).law, component.log_weight, tuple(leaders))
    law = None if _evidence_bears_on(component, shown) else component.law.restricted(rest)
    return Component(law or ShownOrder(component, rest), component.log_weight, prefix)


def _evidence_bears_on(component: Component, shown: Set[str]) -> bool:
    """Where scores are independent, the order of some items says nothing of the order of the others."""
    if not component.evidence:
        return False
    if component.links is None or not (component.law.worths or component.law.scores()):
        return True
    return not shown.isdisjoint(chain(*chain(*component.links)))


class _RankPatterns:
    """Writes comparisons of the ranks among a problem's items as patterns."""

    def __init__(self, problem: Problem) -> None:
        self._size, self._sole = len(problem.word), problem.alphabet.sole
        self._all = (1 << len(problem.alphabet.signatures)) - 1

    def as_order(self, gap: Gap) -> Formula:
        if gap.b == ORIGIN:
            return self._at_most(gap.a, gap.most)
        if self._size > _MOST_ITEMS_FOR_DISTANCES:
            raise NoExactMethod(ShownOrder.cause)
        cases = [
            (algebra.negate(self._at_most(gap.b, rank - 1)), self._at_most(gap.a, rank + gap.most))
            for rank in range(1, self._size + 1)
        ]
        return algebra.gate(False, [algebra.gate(True, case) for case in cases])

    def _at_most(self, term: RankTerm, rank: int) -> Formula:
        if not 0 < rank < self._size:
            return rank > 0
        is_sole, others = algebra.is_sole(term.letters, self._sole), self._all & ~term.letters
        rivals = others if is_sole else self._all
        if term.is_last or (is_sole and 2 * rank <= self._size):
            return algebra.negate(self._chain([*[rivals] * rank, term.letters]))
        if rank == 1:
            return not others or algebra.gap(term, RankTerm(others), -1, self._sole, self._size)
        return self._chain([term.letters, *[rivals] * (self._size - rank)])

    def _chain(self, labels: Sequence[int]) -> Formula:
        if len(labels) > _LONGEST_CHAIN:
            raise NoExactMethod(ShownOrder.cause)
        return algebra.match(labels, pairwise(range(len(labels))), self._sole)


class _EventWriter:
    """Turns a formula without metric gaps back into an event. `labels` are by letters and repetition."""

    def __init__(self) -> None:
        self.labels: dict[tuple[int, int], Label] = {}

    def event(self, formula: Formula) -> Event:
        if isinstance(formula, bool):
            return Junction("and" if formula else "or", ())
        if isinstance(formula, Match):
            nodes = self._labels_for(formula.labels)
            return Pattern(tuple([(nodes[a], nodes[b]) for a, b in algebra.edges_of(formula)]))
        if isinstance(formula, Gap):
            return RankComparison(self._operand(formula.a), "<", self._operand(formula.b))
        if isinstance(formula, Negation):
            return Not(self.event(formula.part))
        return Junction("and" if formula.is_and else "or", tuple(map(self.event, formula.parts)))

    def _operand(self, term: RankTerm) -> Operand:
        return Operand("last" if term.is_last else "first", self._labels_for([term.letters])[0])

    def _labels_for(self, nodes: Sequence[int]) -> list[Label]:
        seen: Counter[int] = Counter()
        labels = []
        for letters in nodes:
            seen[letters] += 1
            labels.append(self.labels.setdefault((letters, seen[letters]), Label(str(len(self.labels)))))
        return labels
