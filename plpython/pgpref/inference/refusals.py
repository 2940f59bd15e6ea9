"""The errors by which exact work gives up, and their hints."""

from collections.abc import Iterator
from contextlib import contextmanager

from pgpref.errors import OverBudget

BY_SAMPLING = "Give a tolerance, as in tolerance => 0.01, to sample instead"
WAYS_OUT = f"{BY_SAMPLING}, or raise the setting."


class NoExactMethod(OverBudget):
    """No budget would do. Whoever samples when past a budget samples here too."""

    sqlstate = "0A000"

    def __init__(self, message: str, detail: str | None = None) -> None:
        super().__init__(message, detail=detail, hint=f"{BY_SAMPLING}.")


class UnsuitedRow(Exception):
    """A plan that rows share cannot answer this one, so it needs a plan of its own. No user sees it."""


@contextmanager
def without_tolerance() -> Iterator[None]:
    """Correct the hint of a refusal, for a function that cannot sample."""
    try:
        yield
    except OverBudget as refusal:
        if refusal.hint and refusal.hint.startswith(BY_SAMPLING):
            instead = "Estimate it by pref.prob with a tolerance, or over the rankings of pref.sample"
            refusal.hint = refusal.hint.replace(BY_SAMPLING, instead)
        raise
