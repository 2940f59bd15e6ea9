"""The functions that a rewritten query calls for each session."""

from collections.abc import Callable

from pgpref.errors import NotExact, OverBudget
from pgpref.query.questions import Questionnaire, SessionQuestion, seed_from

_MAX_STATEMENTS = 32
_MAX_TOKENS = 1000
_MAX_TEXT = 8_000_000  # characters of questions, apart from the newest
_MAX_CHARGE = 1_000_000  # roughly, items in the labels of all the questions that are kept


class _Statement:
    def __init__(self, text: str) -> None:
        self.questions = Questionnaire(text)
        self.bound: dict[str, SessionQuestion] = {}
        self.solvers: dict[str, Callable[[str], float]] = {}
        self._charged = 0
        self._has_overflowed = False

    def bind(self, binding: str) -> SessionQuestion:
        if (question := self.bound.get(binding)) is None:
            self._charge(len(binding))
            question = SessionQuestion(self.questions, binding, self._charge, self._has_overflowed)
            self.bound[binding] = question
        return question

    def _charge(self, size: int) -> None:
        """Make room for one more question, by dropping all that are kept."""
        if sum(statement._charged for statement in _by_text.values()) > _MAX_CHARGE:
            self._has_overflowed |= len(self.bound) > 1 and self._charged > _MAX_CHARGE / 2
            for statement in _by_text.values():
                statement.drop_questions()
        self._charged += size

    def drop_questions(self) -> None:
        self.bound.clear()
        self.solvers.clear()
        self._charged = 0

    def solver(self, binding: str) -> Callable[[str], float]:
        question = self.bind(binding)
        shared = question.for_every_model
        solver = shared.probability if shared else lambda model: question.for_model(model).probability(model)
        self.solvers[binding] = solver
        return solver


# Only a caller that has the whole text, or the random token that came with it, can reach an entry.
_by_text: dict[str, _Statement] = {}
_by_token: dict[str, _Statement] = {}


def remember(token: str, text: str) -> None:
    statement = _by_text.pop(text, None) or _Statement(text)
    while len(_by_text) >= _MAX_STATEMENTS or sum(map(len, _by_text)) > _MAX_TEXT:
        oldest = _by_text.pop(next(iter(_by_text)))
        oldest.drop_questions()  # they refer back to it, and would wait for the collector
        for stale in [token for token, owner in _by_token.items() if owner is oldest]:
            del _by_token[stale]
    if len(_by_token) >= _MAX_TOKENS:
        del _by_token[next(iter(_by_token))]
    _by_text[text] = _by_token[token] = statement


def probability(model: str, token: str, binding: str) -> str | None:
    """None asks for `remember` to be called first. Hexadecimal is faster to write and read than decimal."""
    statement = _by_token.get(token)
    if statement is None:
        return None
    solver = statement.solvers.get(binding) or statement.solver(binding)
    try:
        return solver(model).hex()
    except OverBudget as error:
        raise _refusal(error, statement.bind(binding)) from None


def estimate(
    model: str, token: str, binding: str, voters: float, tolerance: float, seed: int
) -> list[float] | None:
    statement = _by_token.get(token)
    if statement is None:
        return None
    question = statement.bind(binding).for_model(model)
    chance, any_voter, sampled = question.estimate(
        model, int(voters), tolerance, seed_from(seed, binding, model)
    )
    return [any_voter, chance * voters, float(sampled)]


def _refusal(error: OverBudget, question: SessionQuestion) -> Exception:
    hint = "Call pref.query with a tolerance, as in tolerance => 0.01, to sample instead."
    if question.is_itemwise:
        return OverBudget(error.message, detail=error.detail, hint=hint)
    detail = f"{error.detail or ''} pref.explain shows the variables that link its items.".strip()
    return NotExact(f"the query is not itemwise, and {error.message}", detail=detail, hint=hint)
