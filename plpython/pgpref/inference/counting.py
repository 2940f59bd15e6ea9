"""Exact inference over a list of draws: test each one.

Where a tie could change the verdict, the draw is an insertion model that is uniform within its tiers.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pgpref import limits
from pgpref.events.automata import automaton_of
from pgpref.events.binding import Problem
from pgpref.inference.method import Mass, Method, mass_of
from pgpref.inference.sampling._draws import Judge
from pgpref.models.laws.insertion import Insertion
from pgpref.models.protocol import Items, Law

if TYPE_CHECKING:
    from pgpref.models.laws._draw_table import DrawTable

_SECONDS_PER_TIED_DRAW = 3e-4


def judge_for(problem: Problem) -> Judge:
    return Judge(automaton_of(problem.formula, len(problem.alphabet.signatures)), problem.word)


def sift(problem: Problem, table: "DrawTable") -> tuple[Sequence[int], Counter[bytes]]:
    """The numbers of the draws in which the event is sure, and the rows that it leaves to their ties."""
    sure, undecided = judge_for(problem).sift(table)
    return sure, Counter(map(table.row, undecided))


def law_of_row(row: bytes, items: Items, word: Sequence[int]) -> tuple[Insertion, list[int]]:
    """The law of one draw, and its word."""
    limits.checkpoint()
    ordered = sorted(zip(memoryview(row).cast("H"), word, items, strict=True))
    windows = tuple([(ahead, place - ahead + 1) for place, (ahead, _, _) in enumerate(ordered)])
    law = Insertion(tuple([item for _, _, item in ordered]), (1.0,) * len(items), windows)
    return law, [letter for _, letter, _ in ordered]


def by_counting(
    problem: Problem, items: Items, table: "DrawTable", solve: Callable[[Problem, Law], Mass]
) -> Method:
    sure, undecided = sift(problem, table)

    def run(_: float) -> Mass:
        known: dict[object, float] = {}
        parts = [float(len(sure))]
        for row, count in undecided.items():
            law, word = law_of_row(row, items, problem.word)
            key = (law.windows, *word)
            if key not in known:
                if len(known) * len(word) > 100_000:
                    known.clear()
                known[key] = solve(problem._replace(word=word), law).value
            parts.append(count * known[key])
        return mass_of(math.fsum(parts) / table.count)

    return Method("counting the draws", _SECONDS_PER_TIED_DRAW * len(undecided), 0, run)
