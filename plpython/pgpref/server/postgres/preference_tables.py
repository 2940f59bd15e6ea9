"""Which columns of a relation are its model, its sessions and its weights, and whose rows it shows."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from pgpref import limits
from pgpref.errors import BadValue, PastLimit, UnknownTable
from pgpref.query.view_columns import Change, ColumnOrigin, ViewColumns
from pgpref.server.postgres import spi

DEFAULT_WEIGHT = "voters"


class Layout(NamedTuple):
    name: str
    sql_name: str
    models: tuple[str, ...]  # none for an ordinary table; several until one is registered
    session: tuple[str, ...]  # the columns that atoms see
    voters: str | None
    stored_in: frozenset[tuple[int, str]]  # the relations and columns that its models come from
    copies: dict[tuple[int, str], str]  # for columns of the stored rows behind a model, those that show them


class _Untraced(Exception):
    """Says why a relation's weights cannot be told."""


class _Facts:
    def __init__(self, oid: int, facts: dict[str, Any]) -> None:
        self.oid = oid
        self.name: str = facts["name"]
        self.sql_name: str = facts["sql_name"]
        self.kind: str = facts["kind"]
        columns = facts["columns"]
        self.places: dict[str, int] = {column["name"]: column["attnum"] for column in columns}
        self.models: list[str] = [column["name"] for column in columns if column["is_model"]]
        self.numbers: list[str] = [column["name"] for column in columns if column["is_number"]]
        self.has_ballots = any(column["is_ballot"] for column in columns)
        self.default_weight = DEFAULT_WEIGHT if DEFAULT_WEIGHT in self.numbers else None
        registered: list[Any] = facts["registered"] or [None] * 3
        self.session, self.model, self.voters = registered
        self.weight_marks: list[list[str]] = facts["weight_marks"]
        self.children: list[int] = facts["children"]
        self.definition: str | None = facts["definition"]

    @cached_property
    def _view(self) -> ViewColumns:
        return ViewColumns(self.definition or "", _row_type_of)

    def origins(self, column: str) -> frozenset[ColumnOrigin]:
        return self._view.origins(self.places[column]) if self.definition else frozenset()

    def columns_at(self, place: int) -> list[str]:
        return [name for name, number in self.places.items() if place in (0, number)]


class Lineage:
    """Answers from one reading of the catalog. They hold while `pref._lineage_version(consulted)` does."""

    def __init__(self) -> None:
        self._relations: dict[int, _Facts | None] = {}
        self._weights: dict[tuple[int, str, bool], str | None] = {}

    @property
    def consulted(self) -> list[int]:
        return list(self._relations)

    def layout(self, oid: int) -> Layout:
        if (relation := self._relation(oid)) is None:
            raise UnknownTable(f"the table or view with the OID {oid} does not exist")
        if relation.model and relation.model not in relation.models:
            raise BadValue(
                f'the registered model of "{relation.name}" has changed its type',
                hint="Call pref.register again.",
            )
        models = [relation.model] if relation.model else relation.models
        hidden = (*relation.models, relation.voters) if models else ()
        session = relation.session if models else None
        if session is None:
            session = [name for name in relation.places if name not in hidden]
        voters, stored_in, copies = None, frozenset[tuple[int, str]](), {}
        if len(models) == 1:
            try:
                voters, stored_in = self._weight(relation, models[0]), self._stored_in(relation, models[0])
                copies = self._copies(relation, models[0])
            except _Untraced as reason:
                register = f"pref.register('{relation.sql_name}', voters => "
                raise BadValue(
                    f'cannot tell how many voters each row of "{relation.name}" stands for',
                    detail=str(reason),
                    hint=f"Select the weight too, and name it with {register}'column'). "
                    f"To count each row once, call {register}'').",
                ) from None
            except RecursionError:
                raise PastLimit(f'the definition of "{relation.name}" is nested too deeply') from None
        return Layout(
            relation.name, relation.sql_name, tuple(models), tuple(session), voters, stored_in, copies
        )

    def marks_of_copy(self, oid: int, locked: list[int], scanned: set[int]) -> list[tuple[str, str]]:
        """Only names can tell which column of a copy is which, so a name must have one meaning."""
        if (copy := self._relation(oid)) is None:
            return []
        is_weighted, is_mixed, kept = False, False, set[str | None]()
        for source in filter(None, map(self._relation, locked)):
            for model in source.models:
                try:
                    if scanned.isdisjoint(table for table, _ in self._stored_in(source, model, True)):
                        continue
                    weight = self._weight(source, model)
                except (_Untraced, RecursionError):
                    is_weighted = True
                    continue
                is_weighted |= weight is not None
                is_mixed |= weight is None
                if weight in copy.numbers or (not weight and source.default_weight and copy.default_weight):
                    kept.add(weight)
                if weight and copy.default_weight and not source.default_weight:
                    kept.add(DEFAULT_WEIGHT)
        if kept == {DEFAULT_WEIGHT} or (not kept and (copy.default_weight or not is_weighted)):
            return []
        if kept == {None} and not is_weighted:
            return [(model, "inherited unweighted") for model in copy.models]
        others = filter(None, map(self._relation, scanned.difference(self._relations)))
        if len(kept) != 1 or is_mixed or any(kept.intersection(other.numbers) for other in others):
            return [(model, "unknown weights") for model in copy.models]
        return [(weight, "inherited voters") for weight in kept if weight]

    def _relation(self, oid: int) -> _Facts | None:
        if oid not in self._relations:
            limits.checkpoint()
            facts = spi.run("SELECT pref._relation_facts($1) AS facts", ("oid",), oid)[0]["facts"]
            self._relations[oid] = facts and _Facts(oid, json.loads(facts))
        return self._relations[oid]

    def _children(self, relation: _Facts) -> Iterable[_Facts]:
        return filter(None, map(self._relation, relation.children))

    def _weight(self, relation: _Facts, model: str, with_children: bool = True) -> str | None:
        if (key := (relation.oid, model, with_children)) not in self._weights:
            if relation.weight_marks:
                self._weights[key] = _marked_weight(relation)
            elif relation.definition:
                self._weights[key] = self._weight_of_view(relation, model)
            elif relation.children and with_children:
                self._weights[key] = self._weight_of_parent(relation, model)
            else:
                self._weights[key] = relation.default_weight
        return self._weights[key]

    def _weight_of_parent(self, parent: _Facts, model: str) -> str | None:
        weights = {self._weight(child, model) for child in self._children(parent)}
        if parent.kind != "p":
            weights.add(parent.default_weight)
        if len(weights) > 1:
            raise _Untraced(
                f'The tables under "{parent.name}" do not all take their weights from one column.'
            )
        if (weight := weights.pop()) and weight not in parent.numbers:
            raise _Untraced(f'"{parent.name}" lacks the column "{weight}" of the tables under it.')
        return weight

    def _weight_of_view(self, view: _Facts, model: str) -> str | None:
        """The column that copies the weight of each row that the model comes from."""
        copies = {
            name: {(origin.scan, origin.column) for origin in view.origins(name) if origin.is_copy}
            for name in view.numbers
        }
        needed, overruled, unweighted = {}, set(), None
        origins = view.origins(model)
        for origin in origins:
            if (source := self._relation(origin.relation)) is None:
                if not view.default_weight and _is_model(origin.type):
                    raise _Untraced(
                        f'"{view.name}" takes its models from a function, which may hide weights.'
                    )
                continue
            try:
                weight = self._weight_of_origin(source, origin)
            except _Untraced:
                if view.default_weight:
                    continue
                raise
            if weight:
                needed[origin.scan, source.places[weight]] = f'"{weight}" of "{source.name}"'
            elif origin.is_copy:
                unweighted = source
            if source.models and source.default_weight not in (None, weight):
                overruled.add((origin.scan, source.places[DEFAULT_WEIGHT]))
        # A weight that is aggregated into the model, as in a fit, is used up.
        row_by_row = {origin.scan for origin in origins if origin.change < Change.AGGREGATED}
        for origin in origins:
            if origin.scan not in row_by_row:
                needed.pop((origin.scan, origin.column), None)
        # A column named voters weighs the rows, unless it is one that pref.register has passed over.
        named = view.default_weight if overruled.isdisjoint(copies.get(DEFAULT_WEIGHT, ())) else None
        if not (needed or view.models or view.has_ballots):
            return None
        traced = [name for name, copied in copies.items() if needed and copied >= needed.keys()]
        if named and traced and named not in traced:
            raise _Untraced(f'In "{view.name}", both "{named}" and "{traced[0]}" could be the weight.')
        if needed and not named and not traced:
            missing = " and ".join(sorted(set(needed.values())))
            raise _Untraced(f'Its rows are weighed by {missing}, which no column of "{view.name}" copies.')
        if needed and unweighted and not named:
            raise _Untraced(
                f'It mixes weighted rows with those of "{unweighted.name}", which have no weight.'
            )
        return named or next(iter(traced), None)

    def _weight_of_origin(self, source: _Facts, origin: ColumnOrigin) -> str | None:
        read = [column for column in source.columns_at(origin.column) if column in source.models]
        if models := read or source.models:
            return self._weight(source, models[0], origin.with_children)
        if source.definition and not source.weight_marks:
            # A view without models may carry them in another form, or carry their ballots.
            for column in source.columns_at(origin.column):
                if weight := self._weight(source, column):
                    return weight
        # Other tables may have a column named voters that is about something else, such as a district.
        return source.default_weight if source.has_ballots else None

    def _stored_in(
        self, relation: _Facts, column: str, through_fits: bool = False
    ) -> frozenset[tuple[int, str]]:
        """A model that is fitted to many rows is a session of its own, not one of theirs."""
        seen, pending = set(), [(relation, column, True)]
        while pending:
            relation, column, with_children = step = pending.pop()
            if step in seen:
                continue
            seen.add(step)
            if with_children:
                pending += [(child, column, True) for child in self._children(relation)]
            for origin in relation.origins(column):
                if source := self._relation(origin.relation):
                    pending += [
                        (source, name, origin.with_children)
                        for name in source.columns_at(origin.column)
                        if through_fits or origin.change < Change.AGGREGATED or name in source.models
                    ]
        return frozenset((relation.oid, column) for relation, column, _ in seen)

    def _copies(self, relation: _Facts, column: str) -> dict[tuple[int, str], str]:
        if relation.kind != "v":
            return {(relation.oid, name): name for name in relation.places}
        scans = {origin.scan: origin for origin in relation.origins(column)}
        if len({origin.relation for origin in scans.values()}) < len(scans):
            return {}
        shown = {
            (origin.scan, origin.column): name
            for name in relation.places
            for origin in relation.origins(name)
            if origin.change is Change.NONE
        }
        return {
            stored: shown[scan, source.places[name]]
            for scan, origin in scans.items()
            if origin.column > 0 and (source := self._relation(origin.relation))
            for read in source.columns_at(origin.column)
            for stored, name in self._copies(source, read).items()
            if (scan, source.places[name]) in shown
        }


def sessions_query(sql_name: str) -> str:
    """A query for the `model` and the `voters` of each row of a preference table."""
    oid = spi.run("SELECT pg_catalog.to_regclass($1)::pg_catalog.oid AS oid", ("text",), sql_name)[0]["oid"]
    if oid is None:
        raise UnknownTable(f'table "{sql_name}" does not exist')
    table = Lineage().layout(oid)
    if not table.models:
        raise BadValue(
            f'"{table.name}" is not a preference table', hint="It needs a column of type pref.model."
        )
    if len(table.models) > 1:
        hint = f"Choose one with pref.register('{table.sql_name}', model => '{table.models[0]}')."
        raise BadValue(f'table "{table.name}" has several pref.model columns', hint=hint)
    voters = f"pref._voters(r.{quoted(table.voters)}::pg_catalog.float8)" if table.voters else "1"
    model = f"r.{quoted(table.models[0])}::pref.model"
    return f"SELECT {model} AS model, {voters} AS voters FROM {table.sql_name} AS r"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def marks_of_copy(copy: Any, locked: list[Any], scanned: list[Any]) -> list[tuple[str, str]]:
    if not all(isinstance(oid, int) for oid in (*locked, *scanned)):
        raise BadValue("relations must be a flat list without NULL")
    return Lineage().marks_of_copy(copy, locked, set(scanned))


def _marked_weight(relation: _Facts) -> str | None:
    weights = {name if mark == "voters" else None for name, mark in relation.weight_marks}
    if any(mark == "unknown weights" for _, mark in relation.weight_marks):
        raise _Untraced(
            f'"{relation.name}" was made from weighted rows, and their weight cannot be found in it.'
        )
    if len(weights) > 1:
        raise _Untraced(f'"{relation.name}" has inherited different weights.')
    if (weight := weights.pop()) and weight not in relation.numbers:
        raise _Untraced(f'The column "{weight}" of "{relation.name}" no longer holds numbers.')
    return weight


def _is_model(type_oid: int) -> bool:
    sql = (
        "SELECT pref._base_type($1) OPERATOR(pg_catalog.=) 'pref.model_text'::pg_catalog.regtype AS is_model"
    )
    return bool(spi.run(sql, ("oid",), type_oid)[0]["is_model"])


def _row_type_of(type_oid: int) -> int:
    sql = "SELECT typrelid FROM pg_catalog.pg_type WHERE oid OPERATOR(pg_catalog.=) $1"
    return int(next((row["typrelid"] for row in spi.run(sql, ("oid",), type_oid)), 0))
