"""Exact inference over a list of rankings: test each one.

A draw whose ties can be broken in too many ways is an insertion model that is uniform within its tiers.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from pgpref import limits
from pgpref.events.automata import automaton_of
from pgpref.events.binding import Problem
from pgpref.inference.engines.draws._sieve import Sieve
from pgpref.inference.engines.shared._judge import judge_for
from pgpref.inference.masses import Mass, mass_of
from pgpref.inference.refusals import WAYS_OUT
from pgpref.models.laws._draw_table import DrawTable
from pgpref.models.laws.draws import Draws
from pgpref.models.laws.insertion import Insertion
from pgpref.models.protocol import Law
from pgpref.plans import Plan, finished


def by_orders(problem: Problem, chances: Mapping[tuple[int, ...], float]) -> Plan[Mass]:
    judge = judge_for(problem)
    total = math.fsum([chance for order, chance in chances.items() if judge.holds(order)])
    return finished("a closed form for each order", mass_of(total))


class DrawVerdicts:
    """An event on each draw. Only with `keeps_draws` can it give the laws of the draws in which it holds."""

    def __init__(self, problem: Problem, law: Law, keeps_draws: bool) -> None:
        table = law.draw_table()
        assert table is not None
        self._problem, self._items, self._table = problem, law.items, table
        automaton = automaton_of(problem.formula, len(problem.alphabet.signatures))
        self._sieve = Sieve(automaton, problem.word, table, keeps_draws)
        self.share: float = self._sieve.share  # leaves out the hard draws
        self.hard_kinds = len(self._sieve.hard)

    def kept_laws(self) -> Iterator[tuple[float, Law]]:
        """Lists of draws in which the event holds, each with its share of all the draws."""
        for ways, data in self._sieve.kept.items():
            table = DrawTable(bytes(data), len(self._items))
            yield table.count / ways / self._table.count, Draws(self._items, table)

    def hard_laws(self) -> Iterator[tuple[float, Law]]:
        """Each distinct hard draw, with its share."""
        rows = Counter([self._table.row(draw) for draws in self._sieve.hard.values() for draw in draws])
        limits.require_memory(len(rows) * (500 + 100 * len(self._items)), "evidence on tied draws", WAYS_OUT)
        for row, count in rows.items():
            yield count / self._table.count, self._as_insertion(row)[1]

    def hard_problems(self) -> Iterator[tuple[float, tuple[Problem, Law]]]:
        """Hard draws that differ only in items of one letter are one problem."""
        for draws in self._sieve.hard.values():
            yield len(draws) / self._table.count, self._as_insertion(self._table.row(draws[0]))

    def _as_insertion(self, row: bytes) -> tuple[Problem, Law]:
        limits.checkpoint()
        ordered = sorted(zip(memoryview(row).cast("H"), self._problem.word, self._items, strict=True))
        aheads, word, items = zip(*ordered, strict=True)
        windows = tuple([(ahead, place - ahead + 1) for place, ahead in enumerate(aheads)])
        return self._problem._replace(word=list(word)), Insertion(items, (1.0,) * len(items), windows)
