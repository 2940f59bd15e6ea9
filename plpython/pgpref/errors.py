"""The errors that users see, each with its SQLSTATE."""

NOT_IN_PROGRESS = "no aggregate is in progress with this state"


class PrefError(Exception):
    """`source` and `position` (an offset into it, from 0) make psql point at the place."""

    sqlstate = "XX000"

    def __init__(
        self,
        message: str,
        *,
        detail: str | None = None,
        hint: str | None = None,
        source: str | None = None,
        position: int = 0,
        sqlstate: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.detail = detail
        self.hint = hint
        self.source = source
        self.position = position
        self.sqlstate = sqlstate or self.sqlstate


class BadValue(PrefError):
    sqlstate = "22023"


class UndefinedLabel(BadValue):
    def __init__(self, label: str, hint: str) -> None:
        super().__init__(f'label "{label}" is not defined', hint=hint)
        self.label = label


class BadSyntax(PrefError):
    sqlstate = "42601"


class UnknownTable(PrefError):
    sqlstate = "42P01"


class UnknownColumn(PrefError):
    sqlstate = "42703"


class NotExact(PrefError):
    sqlstate = "0A000"


class PastLimit(PrefError):
    sqlstate = "54000"


class OverBudget(PastLimit):
    """The work would take more than pref.max_memory or pref.max_seconds."""
