"""Budgets for time and memory, and the hook by which long loops notice a cancel."""

from collections.abc import Callable

from pgpref.errors import OverBudget, PastLimit

MAX_ITEMS = 10_000
DEFAULT_MEMORY = 2 << 30
DEFAULT_SECONDS = 120.0


class Host:
    """What the surrounding process decides. The server replaces these when it loads the package."""

    poll: Callable[[], None] = lambda: None
    statement: Callable[[], int] = lambda: 0  # differs from one statement of the client to the next
    max_memory: Callable[[], int] = lambda: DEFAULT_MEMORY
    max_seconds: Callable[[], float] = lambda: DEFAULT_SECONDS


def checkpoint() -> None:
    """Raise if the statement was cancelled. Costs about 0.1 microseconds."""
    Host.poll()


def require_at_most(count: int, limit: int, what: str, hint: str | None = None) -> None:
    if count > limit:
        raise PastLimit(f"{count:,} {what} exceed the limit of {limit:,}", hint=hint)


def require_memory(size: float, task: str, hint: str = "Raise pref.max_memory.") -> None:
    budget = Host.max_memory()
    if size > budget:
        raise OverBudget(
            f"{task} needs about {format_bytes(size)}, and pref.max_memory is {format_bytes(budget)}",
            hint=hint,
        )


def require_seconds(estimate: float, task: str) -> None:
    budget = Host.max_seconds()
    if estimate > budget:
        raise OverBudget(
            f"{task} would take about {estimate:.3g} s, and pref.max_seconds is {budget:g}",
            hint="Raise pref.max_seconds.",
        )


def format_bytes(size: float) -> str:
    for unit in ("kB", "MB", "GB"):
        size /= 1024
        if size < 1000:
            return f"{size:.3g} {unit}"
    return f"{size / 1024:.3g} TB"
