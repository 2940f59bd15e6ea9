"""The functions that a rewritten query calls for each session."""

import math
from collections.abc import Callable
from itertools import count
from weakref import ref

from pgpref.caches import MAX_BYTES, Shelf
from pgpref.errors import BadValue, NotExact, OverBudget, PrefError
from pgpref.inference.questions.probability import Question
from pgpref.models import stored
from pgpref.query.groundings import FrozenItems
from pgpref.query.questionnaire import BYTES_PER_CHARACTER, Questionnaire, require, require_room
from pgpref.query.questions import SessionQuestion, seed_from

_BYTES_PER_ITEM = 80
_MAX_TOKENS = 1000

_serial_numbers = count()


class _Statement:
    def __init__(self, text: str) -> None:
        self.questions = Questionnaire(text)
        self.serial_number = next(_serial_numbers)  # for keys that must not keep it alive
        self.built_bytes = 0


class _SessionSolver:
    """Answers one binding of one statement."""

    def __init__(self, statement: _Statement, binding: str, is_fleeting: bool) -> None:
        self.asked = SessionQuestion(statement.questions, binding, is_fleeting)
        self.serial_number = next(_serial_numbers)
        shared = self.asked.for_any_items
        self.probability: Callable[[str], float] | None = shared.probability if shared else None

    def question(self, model: str) -> Question:
        if self.asked.for_any_items:
            return self.asked.for_any_items
        key = self.serial_number, stored.item_set(model)
        if (question := _by_items.get(key)) is None:
            question, size = self.asked.for_items(key[1])
            _by_items.keep(key, question, _BYTES_PER_ITEM * (size + len(key[1])))
        return question


# Only a caller that has the whole text, or the random token that came with it, can reach an entry.
_by_text: Shelf[str, _Statement] = Shelf()
_by_token: dict[int, ref[_Statement]] = {}
_solvers: Shelf[tuple[object, ...], _SessionSolver] = Shelf()
_by_items: Shelf[tuple[int, FrozenItems], Question] = Shelf()


def has_room(characters: int) -> bool:
    require_room(characters)
    return True


def remember(token: int, text: str) -> None:
    size = 5000 + BYTES_PER_CHARACTER * len(text)
    statement = _by_text.get(text) or _by_text.keep(text, _Statement(text), size)
    statement.built_bytes = 0
    # A token dies with its statement, of which nothing tells us.
    if len(_by_token) >= _MAX_TOKENS:
        _by_token.clear()
    _by_token[token] = ref(statement)


def _solver(statement: _Statement, binding: str, is_fleeting: bool) -> _SessionSolver:
    if (solver := _solvers.get(key := (statement.serial_number, binding, is_fleeting))) is None:
        solver = _SessionSolver(statement, binding, is_fleeting)
        size = len(binding) + _BYTES_PER_ITEM * solver.asked.size
        statement.built_bytes += size
        _solvers.keep(key, solver, size)
    return solver


def probability(model: str, token: int, binding: str) -> str | None:
    """None asks for `remember` to be called first. Hexadecimal is faster to write and read than decimal."""
    if not ((known := _by_token.get(token)) and (statement := known())):
        return None
    solver = _solvers.get((statement.serial_number, binding, False)) or _solver(
        statement, binding, is_fleeting=statement.built_bytes > MAX_BYTES // 2
    )
    try:
        return (solver.probability or solver.question(model).probability)(model).hex()
    except OverBudget as error:
        raise _refusal(error, solver.asked) from None


def estimate(
    model: str, token: int, binding: str, voters: float, tolerance: float, seed: int
) -> list[float] | None:
    """The chance for one voter and, if that was sampled, for any of them."""
    if not ((known := _by_token.get(token)) and (statement := known())):
        return None
    require(0 <= voters < math.inf and 0 <= tolerance < 1)
    # It is never fleeting, so that neither the method nor the draws depend on what else is cached.
    question = _solver(statement, binding, is_fleeting=False).question(model)
    if not voters % 1:
        own_seed = seed_from(seed, binding, model)
        chance, any_voter, sampled = question.estimate(model, int(voters), tolerance, own_seed)
        return [chance, any_voter] if sampled else [chance]
    try:
        return [question.probability(model)]
    except OverBudget:
        raise fraction_refusal(voters) from None


def fraction_refusal(voters: float) -> BadValue:
    return BadValue(
        f"this query is sampled, which draws a ranking for each voter, and a row has {voters:g} voters",
        hint="Count whole voters, and put a survey's weights in a column named weight.",
    )


def _refusal(error: OverBudget, question: SessionQuestion) -> Exception:
    hint = "Call pref.query with a tolerance, as in tolerance => 0.01, to sample instead."
    if question.is_itemwise:
        return PrefError(error.message, detail=error.detail, hint=hint, sqlstate=error.sqlstate)
    detail = f"{error.detail or ''} pref.explain shows the variables that link its items.".strip()
    return NotExact(f"the query is not itemwise, and {error.message}", detail=detail, hint=hint)
