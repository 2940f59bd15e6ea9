"""The function that a query across sessions calls, once."""

import json

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.query.questions import Questions, Untrusted
from pgpref.query.worlds import MAX_CLAUSES, Row, estimate_answers


def across_sessions(
    question: str, sessions: str | None, answers: str | None, tolerance: float, seed: int
) -> list[tuple[str, float, float]]:
    with Untrusted():
        if not 0 < tolerance < 1:
            raise BadValue(f"tolerance must be above 0 and below 1, not {tolerance}")
        rows = {row: Row(model, _count(voters)) for row, model, voters in json.loads(sessions or "[]")}
        listed = {answer: combinations or [] for answer, combinations in json.loads(answers or "[]")}
        limits.require_at_most(sum(map(len, listed.values())), MAX_CLAUSES, "combinations of sessions")
        estimates = estimate_answers(Questions(question), rows, list(listed.values()), tolerance, seed)
    return [(answer, estimate, tolerance) for answer, estimate in zip(listed, estimates, strict=True)]


def _count(voters: object) -> int:
    if not isinstance(voters, int | float) or voters < 0 or voters % 1:
        raise BadValue(f"voters must be a whole number of at least 0, not {voters}")
    return int(voters)
