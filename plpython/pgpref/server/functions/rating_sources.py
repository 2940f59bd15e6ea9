"""fit_ratings: PostgreSQL counts the source's equal rows, and hands over each group's columns whole."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from pgpref import limits
from pgpref.arguments import checked_count
from pgpref.errors import BadValue
from pgpref.fitting.ratings._games import MAX_DISTINCT_GAMES, MAX_FEATURES
from pgpref.fitting.ratings.columns import SourceTable
from pgpref.fitting.ratings.fit import FitOptions, fit
from pgpref.models.checks import checked_items
from pgpref.server.functions.fitting import MAX_COMPONENTS, announced, progress_of
from pgpref.server.postgres.source_columns import BALLOT, KEY, NUMBER, NUMBER_OR_BOOLEAN, TIME, SourceColumns
from pgpref.server.postgres.sources import SourceText

_EXAMPLE = "SELECT home AS a, away AS b, outcome FROM games"
_GAME = {"a": KEY, "b": KEY, "outcome": NUMBER_OR_BOOLEAN, "wins": NUMBER, "losses": NUMBER, "draws": NUMBER}
_ENTRY = {"contest": KEY, "item": KEY, "rank": NUMBER}
_OPTIONAL = {"voters": NUMBER, "weight": NUMBER, "cluster": KEY, "grp": KEY, "at": TIME}
_KNOWN = {**_GAME, "ballot": BALLOT, **_ENTRY, **_OPTIONAL}
_SHAPES = {
    frozenset({"a", "b", "outcome"}): SourceTable.games,
    frozenset({"a", "b", "wins", "losses"}): SourceTable.games,
    frozenset({"a", "b", "wins", "losses", "draws"}): SourceTable.games,
    frozenset({"ballot"}): SourceTable.ballots,
    frozenset(_ENTRY): SourceTable.contests,
}
_INTEGERS = ("int2", "int4", "int8")
_BYTES_PER_ROW, _BYTES_PER_FEATURE = 400, 80
_LEAST_WIDTH, _MOST_WIDTH = 1e-6, 1e6


def fit_ratings(
    text: str | None,
    names: list[Any] | None,
    prior_sd: float | None,
    drift: float | None,
    components: int | None,
) -> Iterator[tuple[str, str | None]]:
    features = _checked_features(names or [])
    options = FitOptions(features, prior_sd, drift, checked_count(components, "components", MAX_COMPONENTS))
    source = SourceText(text, _EXAMPLE)
    columns = SourceColumns(source, _KNOWN | dict.fromkeys(features, NUMBER_OR_BOOLEAN))
    shape = _checked_shape(columns, options)
    row_bytes = _BYTES_PER_ROW + _BYTES_PER_FEATURE * len(features)
    most_rows = min(limits.Host.max_memory() // row_bytes, MAX_DISTINCT_GAMES)
    statement = _SourceQuery(columns, features)
    groups = source.rows(statement.text(most_rows + 1))
    limits.require_at_most(
        total := sum(group["distinct_rows"] for group in groups), MAX_DISTINCT_GAMES, "distinct rows"
    )
    if total > most_rows:
        limits.require_memory(total * row_bytes, f"fitting more than {most_rows:,} distinct rows")
    progress = progress_of("fit_ratings")
    for group in groups:
        fitted = fit(shape(statement.table(group)), options, progress) if group["repeats"] else None
        if fitted and group["grp"] is not None:
            fitted.report["grp"] = group["grp"]  # groups with equal results need replicates of their own
        if model := announced(fitted, int(group["rows_with_null"] or 0), "fit_ratings"):
            yield model, group["grp"]


def _checked_features(names: list[Any]) -> tuple[str, ...]:
    limits.require_at_most(len(names), MAX_FEATURES, "features")
    for name in checked_items(names, "features") if names else ():
        if name in _KNOWN or name in ("games", "model"):
            raise BadValue(
                f'a feature cannot be named "{name}", which has another meaning', hint="Rename it with AS."
            )
    return tuple(names)


def _checked_shape(columns: SourceColumns, options: FitOptions) -> Any:
    """What turns a table of these columns into data for the fit."""
    features, prior_sd, drift, _ = options
    if missing := [name for name in features if name not in columns]:
        raise columns.error(f'the source has no column for the feature "{missing[0]}"')
    if not (shape := _SHAPES.get(frozenset(columns.types) - {*_OPTIONAL, *features})):
        raise columns.error(
            "a row of the source must be a game (a, b and outcome, or a, b, wins, losses and perhaps draws), "
            "a ballot, or an entry (contest, item and rank)"
        )
    if features and "ballot" in columns:
        raise BadValue(
            "a ballot has no features", hint="Give a row for each entry, with contest, item and rank."
        )
    if columns.types.get("item", "").endswith("[]"):
        raise BadValue(
            "an entry is one item, and cannot be a team", hint="Teams play games, in the columns a and b."
        )
    if prior_sd is not None and not (_LEAST_WIDTH <= prior_sd <= _MOST_WIDTH or prior_sd == math.inf):
        raise BadValue(
            f"prior_sd must be from {_LEAST_WIDTH:g} to {_MOST_WIDTH:g}, Infinity or NULL, not {prior_sd:g}"
        )
    if drift is not None and not (_LEAST_WIDTH <= drift <= _MOST_WIDTH or drift == 0):
        raise BadValue(f"drift must be from {_LEAST_WIDTH:g} to {_MOST_WIDTH:g}, 0 or NULL, not {drift:g}")
    if drift and "at" not in columns:
        raise columns.error("drift needs a column named at")
    return shape


class _SourceQuery:
    """The query that reads a source, and the reading of its result. Numbers travel in binary."""

    def __init__(self, columns: SourceColumns, features: tuple[str, ...]) -> None:
        self._columns, self._features = columns, features
        self._names = [name for name in columns.types if name != "grp"]

    def _grouped(self, name: str) -> str:
        """Items are equal if their texts are. Most types say so more quickly themselves."""
        column, type_name = self._columns[name], self._columns.types[name]
        member, brackets = type_name.removesuffix("[]"), "[]" * type_name.endswith("[]")
        if name not in ("a", "b", "item") or member in (*_INTEGERS, "uuid"):
            return column
        if member not in ("text", "varchar"):
            column = f"pref._item_text({column})"
        return f'{column}::pg_catalog.text{brackets} COLLATE pg_catalog."C"'

    def _value(self, name: str) -> str:
        column, type_name = self._columns[name], self._columns.types[name]
        if name in ("a", "b", "item", "ballot"):
            return f"{column}::pg_catalog.text{'[]' * type_name.endswith('[]')}"
        if name in ("cluster", "contest"):
            key = column if type_name in _INTEGERS else f"pg_catalog.dense_rank() OVER (ORDER BY {column})"
            return f"pg_catalog.int8send({key})"
        if name == "at":
            column = f"pg_catalog.date_part('epoch', {column}::pg_catalog.timestamptz)"
        elif name == "rank":
            column = f"coalesce({column}, 0)"
        return (
            f"pg_catalog.float8send({column}{'::pg_catalog.int4' * (type_name == 'bool')}::pg_catalog.float8)"
        )

    def _gathered(self, name: str) -> str:
        column = self._columns[name]
        if name not in ("a", "b", "item", "ballot"):
            return f"pg_catalog.string_agg({column}, '')"
        return f"pg_catalog.{'json' if self._columns.types[name].endswith('[]') else 'array'}_agg({column})"

    def text(self, limit: int) -> str:
        columns, names = self._columns, self._names
        grouped = ", ".join(f"{self._grouped(name)} AS {columns[name]}" for name in columns.types)
        places = ", ".join(str(place + 1) for place in range(len(columns.types)))
        # Equal entries are a mistake, so there is nothing to gain by counting them.
        count, by_all = ("1", "") if "rank" in columns else ("pg_catalog.count(*)", f"GROUP BY {places}")
        values = [f"{self._value(name)} AS {columns[name]}" for name in names]
        gathered = {columns[name]: self._gathered(name) for name in names}
        gathered["repeats"] = "pg_catalog.string_agg(pg_catalog.float8send(repeats), '')"
        if "rank" in columns:
            values.append(f"{columns['rank']} IS NULL AS is_unranked")
            gathered["is_unranked"] = "pg_catalog.string_agg(pg_catalog.boolsend(is_unranked), '')"
        needed = ", ".join(columns[name] for name in names if name != "rank")
        grp, by_group = (columns["grp"], "GROUP BY 1 ORDER BY 1") if "grp" in columns else ("NULL", "")
        return f"""
            SELECT {"grp AS key, pref._item_text(grp)" if by_group else "NULL"} AS grp,
                pg_catalog.count(*) AS distinct_rows,
                pg_catalog.sum(repeats) FILTER (WHERE NOT is_whole) AS rows_with_null,
                {", ".join(f"{value} FILTER (WHERE is_whole) AS {name}" for name, value in gathered.items())}
            FROM (
                SELECT {", ".join(values)}, {grp} AS grp, repeats,
                    pg_catalog.num_nulls({needed}) OPERATOR(pg_catalog.=) 0 AS is_whole
                FROM (
                    SELECT {grouped}, {count} AS repeats FROM {columns.relation}
                    {by_all} LIMIT {limit}
                ) AS counted
            ) AS encoded {by_group}"""

    def table(self, group: dict[str, Any]) -> SourceTable:
        def column(name: str) -> Any:
            value = group[self._columns[name]]
            if isinstance(value, bytes):
                kind = "i8" if name in ("cluster", "contest") else "f8"
                return np.frombuffer(value, f">{kind}").astype(kind)
            return json.loads(value) if isinstance(value, str) else value

        columns, repeats = (
            {name: column(name) for name in self._names},
            np.frombuffer(group["repeats"], ">f8"),
        )
        features = np.array([columns.pop(name) for name in self._features]).reshape(-1, len(repeats)).T
        if "rank" in columns:
            columns["is_unranked"] = np.frombuffer(group["is_unranked"], np.uint8)
        return SourceTable(columns, features, self._features, repeats.astype(float))
