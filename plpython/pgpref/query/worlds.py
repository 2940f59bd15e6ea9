"""Queries that compare sessions, answered over sampled possible worlds.

An answer holds when any of its clauses does, and a clause when each of its events holds in its row.
The worlds in which an event holds are the bits of one integer, so clauses cost an AND each.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import and_
from typing import NamedTuple

from pgpref import limits
from pgpref.errors import OverBudget
from pgpref.inference.estimates import any_of, trials_for
from pgpref.inference.events import Event, Junction
from pgpref.inference.question import Question
from pgpref.inference.sampling import judge_of, sample
from pgpref.models import stored
from pgpref.query.questions import Items, Questions, require_few, seed_from

MAX_CLAUSES = 1_000_000
_SECONDS_PER_DRAW, _SECONDS_PER_ITEM, _SECONDS_PER_TEST = 2e-6, 1e-7, 3e-7


class Row(NamedTuple):
    model: str
    voters: int


class _Asked(NamedTuple):
    event: Event
    labels: tuple[tuple[str, Items | None], ...]


# Each of its parts is a row's id and the number of what is asked of it.
_Clause = tuple[tuple[str, int], ...]
Combination = tuple[str, Sequence[str]]  # a binding, and the row of each of its rule's sessions


def estimate_answers(
    questions: Questions,
    rows: dict[str, Row],
    answers: Sequence[Sequence[Combination]],
    tolerance: float,
    seed: int,
) -> list[float]:
    """Each estimate is within `tolerance` of its answer's probability, with 99.9% confidence."""
    events = _Events(questions, rows)
    clauses = [events.clauses(combinations) for combinations in answers]
    bounds = [_bounds(each) for each in clauses]
    undecided = [number for number, (low, high) in enumerate(bounds) if high - low > tolerance / 100]
    trials = trials_for(tolerance)
    worlds = events.sample([clause for number in undecided for clause in clauses[number]], trials, seed)
    estimates = [low for low, _ in bounds]
    for number in undecided:
        holding = 0
        for clause in clauses[number]:
            limits.checkpoint()
            holding |= reduce(and_, map(worlds.__getitem__, clause))
        # The bounds are certain, so this only moves an estimate closer, and keeps a rare answer above 0.
        low, high = bounds[number]
        estimates[number] = min(max(holding.bit_count() / trials, low), high)
    return estimates


def _bounds(clauses: dict[_Clause, tuple[float, float]]) -> tuple[float, float]:
    """From below, clauses that share no row and so are independent; from above, the sum of all."""
    low, used = 0.0, set[str]()
    for clause, (least, _) in sorted(clauses.items(), key=lambda entry: -entry[1][0]):
        limits.checkpoint()
        if used.isdisjoint(row for row, _ in clause):
            used.update(row for row, _ in clause)
            low += least * (1 - low)
    return low, min(math.fsum(most for _, most in clauses.values()), 1.0)


class _Events:
    def __init__(self, questions: Questions, rows: dict[str, Row]) -> None:
        self._questions = questions
        self._rows = rows
        self._numbers: dict[_Asked, int] = {}
        self._asked: list[_Asked] = []
        self._clause_count = 0
        self._items = cache(lambda model: frozenset(stored.load(model).items))
        self._groundings = cache(self._ground)
        self._question = cache(self._conjunction)
        self._row_bounds = cache(self._bound_row)

    def clauses(self, combinations: Sequence[Combination]) -> dict[_Clause, tuple[float, float]]:
        """Those that are possible, with bounds on their probabilities."""
        found = {}
        for binding, ids in sorted(combinations):
            items = tuple(self._items(self._rows[row].model) for row in ids)
            groundings = self._groundings(binding, items)
            self._clause_count += len(groundings) or 1
            limits.require_at_most(self._clause_count, MAX_CLAUSES, "combinations of sessions and items")
            for numbers in groundings:
                limits.checkpoint()
                clause = tuple(sorted(set(zip(ids, numbers, strict=True))))
                low = high = 1.0
                for row in set(ids):
                    least, most = self._row_bounds(
                        row, tuple(number for other, number in clause if other == row)
                    )
                    low, high = low * least, high * most
                if high:
                    found[clause] = low, high
        return found

    def _ground(self, binding: str, items: tuple[Items, ...]) -> list[tuple[int, ...]]:
        (bound,), _ = self._questions.bind(binding)
        rule, groundings = bound.rule, []
        for labels in bound.alternatives(items or None):
            pairs = zip(rule.events, rule.names, strict=True)
            asked = [
                _Asked(event, tuple((name, labels[name]) for name in sorted(names))) for event, names in pairs
            ]
            groundings.append(tuple(map(self._number, asked)))
            require_few(len(groundings))
        return groundings

    def _number(self, asked: _Asked) -> int:
        if asked not in self._numbers:
            self._numbers[asked] = len(self._asked)
            self._asked.append(asked)
        return self._numbers[asked]

    def _conjunction(self, numbers: tuple[int, ...]) -> Question:
        parts = [self._asked[number] for number in numbers]
        event = Junction("and", tuple(part.event for part in parts))
        return Question([(event, {name: items for part in parts for name, items in part.labels})])

    def _bound_row(self, row: str, numbers: tuple[int, ...]) -> tuple[float, float]:
        """Bounds on the chance that each event holds for some voter of the row."""
        model, voters = self._rows[row]
        try:
            together = any_of(self._question(numbers).probability(model), voters)
            if voters < 2 or len(numbers) == 1:
                return together, together
            apart = [self._question((number,)).probability(model) for number in numbers]
        except OverBudget:
            return 0.0, 1.0
        by_different_voters = math.prod(any_of(chance, voters // len(numbers)) for chance in apart)
        return max(together, by_different_voters), any_of(min(apart), voters)

    def sample(self, clauses: Sequence[_Clause], trials: int, seed: int) -> dict[tuple[str, int], int]:
        """For each part of these clauses, the worlds in which it holds."""
        asked: dict[str, dict[int, None]] = {}
        for clause in clauses:
            limits.checkpoint()
            for row, number in clause:
                asked.setdefault(row, {})[number] = None
        seconds = len(clauses) * trials * 1e-10
        for row, numbers in asked.items():
            model, voters = self._rows[row]
            size = len(self._items(model))
            per_draw = (
                _SECONDS_PER_DRAW
                + size * _SECONDS_PER_ITEM
                + len(numbers) * _SECONDS_PER_TEST * (1 + size / 20)
            )
            seconds += trials * voters * per_draw
        task = f"sampling {trials:,} worlds of {len(asked):,} rows"
        counts = [len(numbers) for numbers in asked.values()]
        try:
            limits.require_seconds(seconds, task)
            limits.require_memory(trials * (sum(counts) / 8 + max(counts, default=0)), task)
        except OverBudget as error:
            raise OverBudget(
                error.message, hint=f"Give a larger tolerance or fewer sessions. {error.hint}"
            ) from None
        worlds, repeats = {}, Counter[Row]()
        for row in sorted(asked):
            repeats[self._rows[row]] += 1
            row_seed = seed_from(seed, self._rows[row], repeats[self._rows[row]])
            bits = self._sample_row(self._rows[row], list(asked[row]), trials, row_seed)
            worlds.update({(row, number): each for number, each in zip(asked[row], bits, strict=True)})
        return worlds

    def _sample_row(self, row: Row, numbers: list[int], trials: int, seed: int) -> Iterator[int]:
        model = stored.load(row.model)
        index = {item: number for number, item in enumerate(model.items)}.__getitem__
        tests = [judge_of([self._question((number,)).condition], model.items).holds for number in numbers]
        digits = [bytearray(b"0" * trials) for _ in numbers]
        for draw, ranking in enumerate(sample(model, trials * row.voters, seed)):
            numbered = list(map(index, ranking))
            for holds, worlds in zip(tests, digits, strict=True):
                if holds(numbered):
                    worlds[draw % trials] = ord("1")
        return (int(worlds, 2) for worlds in digits)
