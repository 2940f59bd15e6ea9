"""The aggregates that build a model from rows."""

from typing import Generic, TypeVar

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.models.checks import checked_ascending
from pgpref.models.laws.draws import MAX_VALUES, DrawRows
from pgpref.models.laws.independent_scores import independent_scores
from pgpref.server.functions.models import built
from pgpref.server.postgres.aggregate_states import AggregateStates

Rows = TypeVar("Rows")

_BYTES_PER_ITEM = 200
_ROWS_PER_CHARGE = 64


class _ModelRows(Generic[Rows]):
    __slots__ = ("ascending", "rows")

    def __init__(self, rows: Rows, ascending: bool | None) -> None:
        self.rows, self.ascending = rows, checked_ascending(ascending)


_scores = AggregateStates[_ModelRows[dict[str, bytes]]]("model_agg")
_draws = AggregateStates[_ModelRows[DrawRows]]("draws_agg")


def _mixed_directions() -> BadValue:
    return BadValue("ascending must be the same in every row of a model")


def add_score(
    handle: int | None, item: str | None, score: bytes | None, ascending: bool | None = False
) -> int:
    if handle is None:
        handle = _scores.start(_ModelRows({}, ascending))
    state = _scores.find(handle)
    if item is None:
        raise BadValue("the item of a model's row must not be NULL")
    if score is None:
        raise BadValue(f'the score of "{item}" is NULL', hint="Leave such rows out with WHERE or FILTER.")
    if item in state.rows:
        raise BadValue(f'a model holds "{item}" more than once', hint="Is a GROUP BY missing?")
    if ascending is not state.ascending:
        raise _mixed_directions()
    limits.require_at_most(len(state.rows) + 1, limits.MAX_ITEMS, "items")
    state.rows[item] = score
    _scores.grow(handle, _BYTES_PER_ITEM + len(item) + len(score))
    return handle


def of_scores(handle: int) -> str:
    """Items are sorted, so the order of the rows leaves no trace."""
    state = _scores.finish(handle)
    items = sorted(state.rows)
    return built(independent_scores(items, [state.rows[item] for item in items], state.ascending))


def add_value(
    handle: int | None,
    draw: int | None,
    item: str | None,
    value: float | None,
    ascending: bool | None = False,
) -> int:
    if handle is None:
        handle = _draws.start(_ModelRows(DrawRows(), ascending))
    state = _draws.find(handle)
    rows = state.rows
    if draw is None or item is None:
        raise BadValue("the draw and the item of a row must not be NULL")
    if value is None or value != value:
        raise BadValue(f'the value of "{item}" in draw {draw} is {"NULL" if value is None else "NaN"}')
    if ascending is not state.ascending:
        raise _mixed_directions()
    if not len(rows.values) % _ROWS_PER_CHARGE:
        limits.require_at_most(len(rows.values) + 1, MAX_VALUES, "values in draws")
        _draws.grow(handle, _ROWS_PER_CHARGE * rows.BYTES_PER_ROW)
    if (number := rows.numbers.get(item)) is None:
        limits.require_at_most(len(rows.numbers) + 1, limits.MAX_ITEMS, "items")
        _draws.grow(handle, _BYTES_PER_ITEM + len(item))
        number = rows.numbers[item] = len(rows.numbers)
    rows.draws.append(draw)
    rows.items.append(number)
    rows.values.append(value)
    return handle


def of_draws(handle: int) -> str:
    state = _draws.finish(handle)
    return built(state.rows.model(state.ascending))
