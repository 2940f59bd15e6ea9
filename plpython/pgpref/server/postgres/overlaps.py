"""Two relations of one query must not show the same row, which would count as two sessions."""

from itertools import combinations

import plpy

from pgpref.errors import NotExact, PrefError
from pgpref.query.catalog import Table
from pgpref.query.tree import Query
from pgpref.server.postgres.preference_tables import Lineage, TableLayout, quoted
from pgpref.server.postgres.statements import CheckQuery


class Overlap:
    """Two relations whose models come from one table. A row that both show agrees in all that both copy."""

    def __init__(self, first: TableLayout, second: TableLayout, source: str, position: int) -> None:
        self._names = f'"{first.name}" and "{second.name}"'
        self._source, self._position = source, position
        if not (common := sorted(first.copies.keys() & second.copies.keys())):
            raise self.refusal()
        rows = [_hashes(table, [table.copies[column] for column in common]) for table in (first, second)]
        self._shared = CheckQuery(f"SELECT '' FROM ({' INTERSECT '.join(rows)}) AS shared LIMIT 1")

    def require_none_now(self) -> None:
        try:
            if not self._shared.rows("[]"):
                return
        except (PrefError, plpy.SPIError) as error:
            if error.sqlstate != "42501":  # the caller may not read all the columns
                raise
        raise self.refusal()

    def refusal(self) -> NotExact:
        return NotExact(
            f"{self._names} may show the same rows",
            detail="A row that is read through both would count as two independent sessions.",
            hint="Read one table or view that has all the rows, and put the conditions in the query. "
            "If they are meant as different voters, copy one with CREATE TABLE AS.",
            source=self._source,
            position=self._position,
        )


def overlaps_of(query: Query, tables: dict[tuple[str, ...], Table], lineage: Lineage) -> list[Overlap]:
    layouts = [
        (lineage.layout(table.oid), query.tables[name]) for name, table in tables.items() if table.models
    ]
    return [
        Overlap(first, second, query.source, position)
        for (first, _), (second, position) in combinations(layouts, 2)
        if first.sql_name != second.sql_name and not first.stored_in.isdisjoint(second.stored_in)
    ]


def _hashes(table: TableLayout, columns: list[str]) -> str:
    row = f"ROW({', '.join(map(quoted, columns))})::pg_catalog.text"
    return f"SELECT pg_catalog.hashtextextended({row}, 0) FROM {table.sql_name}"
