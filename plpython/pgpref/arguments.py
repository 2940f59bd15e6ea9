"""Checks of the arguments that functions of several subjects take."""

from pgpref import limits
from pgpref.errors import BadValue


def checked_count(count: int | None, name: str, limit: int | None = None) -> int:
    if count is None or count < 1:
        raise BadValue(f"{name} must be at least 1, not {'NULL' if count is None else count}")
    if limit is not None:
        limits.require_at_most(count, limit, name)
    return count


def checked_level(level: float | None, least: float = 0) -> float:
    if level is None or not 0 < level < 1 or level < least:
        shown = "NULL" if level is None else level
        raise BadValue(f"level must be above 0 and below 1, not {shown}", hint="For 95%, write 0.95.")
    return level


def checked_tolerance(tolerance: float) -> float:
    if not 0 <= tolerance < 1:
        raise BadValue(f"tolerance must be at least 0 and below 1, not {tolerance}")
    return tolerance
