"""What a kind of picture declares, and the checks on its rows."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from pgpref.client.errors import CommandError
from pgpref.client.plot.canvas import Canvas, label

MAX_ITEMS = 300

Row = tuple[Any, ...]
CellReader = Callable[[Any, str], Any]  # takes the value and its column's name


class Picture(NamedTuple):
    """`draw` gets one group's rows: the first column as text if `starts_with_name`, then `columns`.

    Those of the columns that are `optional` read as NULL if the query lacks them.
    """

    source: str
    columns: dict[str, CellReader]
    draw: Callable[[Canvas, Sequence[Row]], Axes]
    starts_with_name: bool = True
    optional: tuple[str, ...] = ()


def text(value: Any, column: str) -> str:
    return str(value)


def number(low: float, high: float, whole: bool = False) -> CellReader:
    def read(value: Any, column: str) -> float:
        if value is None:
            raise CommandError(
                f"column {column} holds NULL. Add WHERE {column} IS NOT NULL to leave such rows out."
            )
        try:
            found = float(value)
        except (TypeError, ValueError):
            found = math.nan
        if not low - 1e-6 <= found <= high + 1e-6 or (whole and not found.is_integer()):
            raise CommandError(
                f"column {column} holds {label(str(value))}; expected {low:,.0f} to {high:,.0f}"
            )
        return found

    return read


def or_null(read: CellReader) -> CellReader:
    return lambda value, column: None if value is None else read(value, column)


def require_distinct(keys: Iterable[tuple[Hashable, ...]]) -> None:
    [(key, count)] = Counter(keys).most_common(1)
    if count > 1:
        raise CommandError(
            f'the rows for "{label(str(key[0]))}" come {count} times. Select one group or one model, or tell '
            "them apart by a column named grp. The item's name must be the first column."
        )


def numbered(names: Iterable[str]) -> dict[str, int]:
    index = {name: place for place, name in enumerate(dict.fromkeys(names))}
    if len(index) > MAX_ITEMS:
        raise CommandError(
            f"{len(index):,} items exceed the limit of {MAX_ITEMS} for a picture. Select fewer."
        )
    return index
