"""The function that a query across sessions calls, once."""

import math
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue, PastLimit
from pgpref.models import stored
from pgpref.query.questionnaire import Questionnaire, malformed, require
from pgpref.query.worlds import MAX_CLAUSES, Combination, SessionRow, estimate_answers
from pgpref.server.functions.sessions import fraction_refusal


def across_sessions(
    question: str | None,
    sessions: list[Any] | None,
    answers: list[Any] | None,
    combinations: int | None,
    tolerance: float | None,
    seed: int | None,
) -> list[tuple[str, float, float]]:
    """Each answer is a line of JSON, followed by a line for each of its combinations."""
    if question is None or combinations is None or tolerance is None or seed is None:
        return []
    if combinations > MAX_CLAUSES:
        message = f"the query's combinations of sessions exceed the limit of {MAX_CLAUSES:,}"
        raise PastLimit(message, hint="Join the preference atoms on more columns, or select fewer sessions.")
    if not 0 < tolerance < 1:
        raise BadValue(f"tolerance must be above 0 and below 1, not {tolerance}")
    require(all(type(text) is str for text in [*(sessions or ()), *(answers or ())]))
    rows = dict(map(_row, sessions or ()))
    lines = (answer.split("\n") for answer in answers or ())
    listed = {answer: [_combination(line, rows) for line in others] for answer, *others in lines}
    estimates = estimate_answers(Questionnaire(question), rows, list(listed.values()), tolerance, seed)
    return [(answer, estimate, tolerance) for answer, estimate in zip(listed, estimates, strict=True)]


def _row(text: str) -> tuple[str, SessionRow]:
    limits.checkpoint()
    match stored.decode(text, "question", parse_int=float):
        case [str(row), str(model), float(voters)] if 0 <= voters < math.inf:
            if voters % 1:
                raise fraction_refusal(voters)
            return row, SessionRow(model, int(min(voters, 1e19)))
        case [_, _, voters]:
            raise BadValue(f"voters must be a finite number of at least 0, not {voters}")
    raise malformed()


def _combination(text: str, rows: dict[str, SessionRow]) -> Combination:
    limits.checkpoint()
    match stored.decode(text, "question"):
        case [str(binding), list(ids)] if all(type(row) is str and row in rows for row in ids):
            return binding, ids
    raise malformed()
