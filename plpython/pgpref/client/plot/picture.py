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


class Subplot(NamedTuple):
    """One group's rows, and its names in the order that all groups share. Scales come from all groups."""

    rows: Sequence[Row]
    names: list[Any]
    all_rows: Sequence[Row]
    all_names: list[Any]

    def columns(self) -> Iterable[tuple[Any, ...]]:
        """Of rows that are one for each name, in the names' order."""
        row_of = {row[0]: row for row in self.rows}
        return zip(*[row_of[name] for name in self.names], strict=True)


class Picture(NamedTuple):
    """A row holds the first column as text if `starts_with_name`, then `columns`.

    Those of the columns that are `optional` read as NULL if the query lacks them.
    `best_first` checks one group's rows, and gives the names to draw.
    """

    source: str
    columns: dict[str, CellReader]
    best_first: Callable[[Sequence[Row]], list[Any]]
    draw: Callable[[Canvas, Subplot], Axes]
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


def names_by(key: Callable[[Row], Any]) -> Callable[[Sequence[Row]], list[str]]:
    """The `best_first` of a picture with one row for each name."""

    def best_first(rows: Sequence[Row]) -> list[str]:
        require_distinct(row[:1] for row in rows)
        return [*numbered(row[0] for row in sorted(rows, key=key))]

    return best_first


def numbered(names: Iterable[str]) -> dict[str, int]:
    index = {name: place for place, name in enumerate(dict.fromkeys(names))}
    if len(index) > MAX_ITEMS:
        raise CommandError(
            f"{len(index):,} items exceed the limit of {MAX_ITEMS} for a picture. Select fewer."
        )
    return index
