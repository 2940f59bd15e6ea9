"""One of a list of draws, each equally likely, such as the output of MCMC or of a bootstrap."""

from __future__ import annotations

import sys
from array import array
from binascii import a2b_base64, b2a_base64
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pgpref import costs, limits
from pgpref.errors import BadValue
from pgpref.models.checks import checked_items
from pgpref.models.laws._draw_table import DrawSampler, DrawTable, of_values
from pgpref.models.protocol import ChanceTable, Items, Law, Model
from pgpref.plans import CLOSED_FORM, Plan

MAX_VALUES = 10_000_000
_ROWS_AT_ONCE = 1 << 18


class Draws(Law, Model):
    """Only the order within each draw is kept."""

    def __init__(self, items: Items, table: DrawTable) -> None:
        self.items, self._table = items, table

    def to_json(self) -> dict[str, Any]:
        ranks = b2a_base64(_little_endian(self._table.data), newline=False).decode()
        return {"kind": "draws", "items": self.items, "draws": self._table.count, "ranks": ranks}

    def sampler(self) -> DrawSampler:
        return DrawSampler(self._table)

    def draw_table(self) -> DrawTable:
        return self._table

    def restricted(self, keep: Items) -> Draws:
        number_of = {item: number for number, item in enumerate(self.items)}
        return Draws(keep, self._table.restricted([number_of[item] for item in keep]))

    def rank_chances(self, limit: int) -> Plan[ChanceTable]:
        return Plan(
            CLOSED_FORM, costs.DRAW_BYTE * len(self._table.data), lambda: self._table.rank_chances(limit)
        )

    def pair_chances(self) -> Plan[ChanceTable]:
        return Plan(
            CLOSED_FORM,
            costs.TALLIED_PAIR * len(self._table.data) * len(self.items),
            self._table.pair_chances,
        )

    def expected_points(self, points: Sequence[float]) -> list[float]:
        return self._table.expected_points(points)


def _little_endian(data: bytes) -> bytes:
    if sys.byteorder == "little":
        return data
    numbers = array("H", data[: len(data) // 2 * 2])
    numbers.byteswap()
    return numbers.tobytes()


def from_json(items: Any, count: Any, ranks: Any) -> Draws:
    size = len(checked_items(items, "items"))
    try:
        data = a2b_base64(ranks, strict_mode=True)
    except (TypeError, ValueError):
        raise BadValue("malformed draws: ranks must be in base64") from None
    limits.require_at_most(len(data) // 2, MAX_VALUES, "values in draws")
    table = DrawTable(_little_endian(data), size)
    if count != table.count:
        raise BadValue(f"malformed draws: ranks holds {table.count} of them")
    return Draws(tuple(items), table)


class DrawRows:
    """Rows of (draw, item, value), as they arrive in an aggregate, in any order."""

    BYTES_PER_ROW = 40  # with the room that `model` needs

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.draws, self.items, self.values = array("q"), array("H"), array("d")

    def model(self, ascending: bool) -> Draws:
        """Items and draws are sorted, so the order of the rows leaves no trace."""
        import numpy as np

        items = checked_items(sorted(self.numbers), "items")
        columns = np.argsort([self.numbers[item] for item in items])
        ids = np.sort(self.draws)
        starts = np.flatnonzero(np.r_[True, ids[1:] != ids[:-1]])
        ids, is_odd = ids[starts], np.diff(starts, append=len(ids)) != len(items)
        if not is_odd.any():
            table = np.full((len(ids), len(items)), np.nan)
            for start in range(0, len(self.draws), _ROWS_AT_ONCE):
                limits.checkpoint()
                rows = slice(start, start + _ROWS_AT_ONCE)
                table[np.searchsorted(ids, self.draws[rows]), columns[self.items[rows]]] = self.values[rows]
            is_odd = np.isnan(table).any(axis=1)
        if is_odd.any():
            odd = ids[is_odd.argmax()]
            held = Counter(np.array(self.items)[np.array(self.draws) == odd].tolist())
            item = next(item for item in items if held[self.numbers[item]] != 1)
            if held[self.numbers[item]]:
                hint = "Number the draws of several chains apart."
                raise BadValue(f'draw {odd} holds "{item}" more than once', hint=hint)
            raise BadValue(f'draw {odd} lacks "{item}"', hint="Each draw needs a value for every item.")
        return Draws(items, of_values(table if ascending else np.negative(table, out=table)))
