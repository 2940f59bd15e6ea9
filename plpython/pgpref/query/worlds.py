"""Queries that compare sessions, answered over sampled possible worlds.

An answer holds when any of its clauses does, and a clause when each of its events holds in its row.
The worlds in which an event holds are the bits of one integer, so clauses cost an AND each.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache, reduce
from operator import and_
from typing import NamedTuple

from pgpref import limits
from pgpref.errors import OverBudget
from pgpref.events.language import Event, Junction
from pgpref.inference.engines.sampling.engine import any_of, trials_for
from pgpref.inference.questions.draws import judge_of, sampler_of
from pgpref.inference.questions.probability import Question
from pgpref.models import stored
from pgpref.models.samplers._sampler import Stream
from pgpref.query.groundings import FrozenItems, require_few
from pgpref.query.questionnaire import Questionnaire, require
from pgpref.query.questions import alternatives, seed_from

MAX_CLAUSES = 250_000
_SECONDS_PER_VERDICT = 5e-8
_SECONDS_PER_VOTER = 1e-5
_QUICK_SECONDS = 1


class SessionRow(NamedTuple):
    model: str
    voters: int


class _Asked(NamedTuple):
    event: Event
    labels: tuple[tuple[str, FrozenItems | None], ...]


_SessionPart = tuple[str, int]  # a row's id, and the number of what is asked of it
_Conjunction = tuple[_SessionPart, ...]
Combination = tuple[str, Sequence[str]]  # a binding, and the row of each of its rule's sessions


def estimate_answers(
    questions: Questionnaire,
    rows: dict[str, SessionRow],
    answers: Sequence[Sequence[Combination]],
    tolerance: float,
    seed: int,
) -> list[float]:
    """Each estimate is within `tolerance` of its answer's probability, with 99.9% confidence."""
    events = _Events(questions, rows)
    clauses = [events.clauses(combinations) for combinations in answers]
    bounds = [_bounds(each) for each in clauses]
    trials = trials_for(tolerance)
    # Where sampling would be slow, bounds that are close enough settle an answer.
    is_quick = events.seconds([clause for each in clauses for clause in each], trials) < _QUICK_SECONDS
    close = tolerance / 100 if is_quick else tolerance
    undecided = [number for number, (low, high) in enumerate(bounds) if high - low > close]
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


def _bounds(clauses: dict[_Conjunction, tuple[float, float]]) -> tuple[float, float]:
    """From below, clauses that share no row and so are independent; from above, the sum of all."""
    low, used = 0.0, set[str]()
    for clause, (least, _) in sorted(clauses.items(), key=lambda entry: -entry[1][0]):
        limits.checkpoint()
        if used.isdisjoint(row for row, _ in clause):
            used.update(row for row, _ in clause)
            low += least * (1 - low)
    return low, min(math.fsum(most for _, most in clauses.values()), 1.0)


class _Events:
    def __init__(self, questions: Questionnaire, rows: dict[str, SessionRow]) -> None:
        self._questions = questions
        self._rows = rows
        self._numbers: dict[_Asked, int] = {}
        self._asked: list[_Asked] = []
        self._clause_count = 0
        self._items = cache(lambda model: frozenset(stored.load(model).items))
        self._draw_seconds = cache(lambda model: sampler_of(stored.load(model)).seconds)
        self._groundings = cache(self._ground)
        self._question = cache(self._conjunction)
        self._row_bounds = cache(self._bound_row)

    def clauses(self, combinations: Sequence[Combination]) -> dict[_Conjunction, tuple[float, float]]:
        """Those that are possible, with bounds on their probabilities."""
        found = {}
        for binding, ids in combinations:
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

    def _ground(self, binding: str, items: tuple[FrozenItems, ...]) -> list[tuple[int, ...]]:
        rules, _ = self._questions.bind(binding)
        require([len(rule.events) for rule, _ in rules] == [len(items)])
        (rule, choices), groundings = rules[0], []
        for events, labels in alternatives(rule, choices, items):
            pairs = zip(events, rule.names, strict=True)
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

    def seconds(self, clauses: Sequence[_Conjunction], trials: int) -> float:
        rows = [self._rows[row] for row, _ in _parts(clauses)]
        draws = sum(row.voters * (_SECONDS_PER_VERDICT + self._draw_seconds(row.model)) for row in rows)
        return trials * (1e-10 * len(clauses) + draws) + _SECONDS_PER_VOTER * sum(row.voters for row in rows)

    def sample(self, clauses: Sequence[_Conjunction], trials: int, seed: int) -> dict[_SessionPart, int]:
        """For each part of these clauses, the worlds in which it holds."""
        parts = _parts(clauses)
        ids = sorted({row for row, _ in parts})
        task = f"sampling {trials:,} worlds of {len(ids):,} rows"
        try:
            limits.require_seconds(self.seconds(clauses, trials), task)
            limits.require_memory(trials * (len(parts) / 8 + 9 * bool(parts)), task)
        except OverBudget as error:
            hint = f"Give a larger tolerance or fewer sessions. {error.hint}"
            raise OverBudget(error.message, hint=hint) from None
        seeds, repeats = {}, Counter[SessionRow]()
        for row in ids:
            repeats[self._rows[row]] += 1
            seeds[row] = seed_from(seed, self._rows[row], repeats[self._rows[row]])
        return {
            (row, number): self._worlds(self._rows[row], number, trials, seeds[row]) for row, number in parts
        }

    def _worlds(self, row: SessionRow, number: int, trials: int, seed: int) -> int:
        """The events of one row share its seed, so they see the same rankings."""
        model = stored.load(row.model)
        judge = judge_of([self._question((number,)).condition], model.items)
        sampler, stream = sampler_of(model), Stream(seed)
        worlds = 0
        for _ in range(row.voters):
            limits.checkpoint()
            worlds |= int(judge.verdicts(sampler, stream, trials), 2)
        return worlds


def _parts(clauses: Sequence[_Conjunction]) -> set[_SessionPart]:
    parts: set[_SessionPart] = set()
    for clause in clauses:
        limits.checkpoint()
        parts.update(clause)
    return parts
