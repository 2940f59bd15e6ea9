"""Exact inference over a list of rankings: test each one.

Where a tie could change the verdict, the draw is an insertion model that is uniform within its tiers.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from pgpref import limits
from pgpref.events.binding import Problem
from pgpref.inference.engines.shared._judge import judge_for
from pgpref.inference.masses import Mass, mass_of
from pgpref.models.laws.insertion import Insertion
from pgpref.models.protocol import Law
from pgpref.plans import Plan, finished


def by_orders(problem: Problem, chances: Mapping[tuple[int, ...], float]) -> Plan[Mass]:
    judge = judge_for(problem)
    total = math.fsum([chance for order, chance in chances.items() if judge.holds(order)])
    return finished("a closed form for each order", mass_of(total))


class DrawVerdicts:
    """`sure` numbers the draws in which the event holds, and `tied` has those that their ties decide."""

    def __init__(self, problem: Problem, law: Law) -> None:
        table = law.draw_table()
        assert table is not None
        self._problem, self._items, self.table = problem, law.items, table
        self.sure, undecided = judge_for(problem).sift(table)
        self.tied = Counter(map(table.row, undecided))
        self.share: float = len(self.sure) / table.count

    def tied_laws(self) -> Iterator[tuple[float, Insertion, list[int]]]:
        """The share of each distinct tied draw among all draws, its law, and its word."""
        for row, count in self.tied.items():
            limits.checkpoint()
            ordered = sorted(zip(memoryview(row).cast("H"), self._problem.word, self._items, strict=True))
            aheads, word, items = zip(*ordered, strict=True)
            windows = tuple([(ahead, place - ahead + 1) for place, ahead in enumerate(aheads)])
            yield count / self.table.count, Insertion(items, (1.0,) * len(items), windows), list(word)

    def tied_problems(self) -> Iterator[tuple[float, tuple[Problem, Law]]]:
        """Draws that differ only in items of one letter are one problem. So many are held at a time."""
        pending: dict[object, tuple[float, tuple[Problem, Law]]] = {}
        for share, law, word in self.tied_laws():
            known = pending.get(key := (law.windows, *word))
            pending[key] = share + (known[0] if known else 0), (self._problem._replace(word=word), law)
            if len(pending) * len(word) > 100_000:
                yield from pending.values()
                pending = {}
        yield from pending.values()
