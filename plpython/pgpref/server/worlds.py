"""The function that a query across sessions calls, once."""

import json
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue, PastLimit
from pgpref.query.questions import Questionnaire, Untrusted
from pgpref.query.worlds import MAX_CLAUSES, Row, estimate_answers


def across_sessions(
    question: str,
    sessions: list[str] | None,
    answers: list[str] | None,
    combinations: int,
    tolerance: float,
    seed: int,
) -> list[tuple[str, float, float]]:
    """Each answer is a line of JSON, followed by a line for each of its combinations."""
    with Untrusted():
        if combinations > MAX_CLAUSES:
            message = f"the query's combinations of sessions exceed the limit of {MAX_CLAUSES:,}"
            raise PastLimit(
                message, hint="Join the preference atoms on more columns, or select fewer sessions."
            )
        if not 0 < tolerance < 1:
            raise BadValue(f"tolerance must be above 0 and below 1, not {tolerance}")
        rows = {row: Row(model, _count(voters)) for row, model, voters in map(_load, sessions or ())}
        lines = (answer.split("\n") for answer in answers or ())
        listed = {answer: [*map(_load, others)] for answer, *others in lines}
        estimates = estimate_answers(Questionnaire(question), rows, list(listed.values()), tolerance, seed)
    return [(answer, estimate, tolerance) for answer, estimate in zip(listed, estimates, strict=True)]


def _load(text: str) -> Any:
    limits.checkpoint()
    return json.loads(text)


def _count(voters: object) -> int:
    if not isinstance(voters, int | float) or voters < 0 or voters % 1:
        raise BadValue(f"voters must be a whole number of at least 0, not {voters}")
    return int(voters)
