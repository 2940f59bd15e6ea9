"""Which columns of a relation are its model, its sessions and its weights, and whose rows it shows."""

from typing import NamedTuple

from pgpref.caches import Shelf
from pgpref.errors import BadValue, PastLimit, UnknownTable
from pgpref.query.view_columns import Change
from pgpref.server.postgres import spi
from pgpref.server.postgres.relations import Relation, Relations
from pgpref.server.postgres.weights import RoleColumns, Untraced

_QUESTIONS = {
    "voters": 'how many voters each row of "{}" stands for',
    "weight": 'which column of "{}" is its weight',
}


class TableLayout(NamedTuple):
    name: str
    sql_name: str
    models: tuple[str, ...]  # none for an ordinary table; several until one is registered
    session: tuple[str, ...]  # the columns that atoms see
    voters: str | None
    weight: str | None
    stored_in: frozenset[tuple[int, str]]  # the relations and columns that its models come from
    copies: dict[tuple[int, str], str]  # for columns of the stored rows behind a model, those that show them


class Lineage:
    """Layouts from one reading of the catalog."""

    def __init__(self) -> None:
        self.relations = Relations()
        self._voters = RoleColumns(self.relations, "voters")
        self._weight = RoleColumns(self.relations, "weight", self._voters)

    def layout(self, oid: int) -> TableLayout:
        if (relation := self.relations.get(oid)) is None:
            raise UnknownTable(f"the table or view with the OID {oid} does not exist")
        if relation.model and relation.model not in relation.models:
            raise BadValue(
                f'the registered model of "{relation.name}" has changed its type',
                hint="Call pref.register again.",
            )
        models = [relation.model] if relation.model else relation.models
        hidden = (*relation.models, relation.voters, relation.weight) if models else ()
        session = relation.session if models else None
        if session is None:
            session = [name for name in relation.places if name not in hidden]
        voters, weight, stored_in, copies = None, None, frozenset[tuple[int, str]](), {}
        if len(models) == 1:
            try:
                voters, weight = (_column(role, relation, models[0]) for role in (self._voters, self._weight))
                stored_in, copies = self._stored_in(relation, models[0]), self._copies(relation, models[0])
            except RecursionError:
                raise PastLimit(f'the definition of "{relation.name}" is nested too deeply') from None
        return TableLayout(
            relation.name, relation.sql_name, tuple(models), tuple(session), voters, weight, stored_in, copies
        )

    def _stored_in(self, relation: Relation, column: str) -> frozenset[tuple[int, str]]:
        """A model that is fitted to many rows is a session of its own, not one of theirs."""
        seen, pending = set(), [(relation, column, True)]
        while pending:
            relation, column, with_children = step = pending.pop()
            if step in seen:
                continue
            seen.add(step)
            if with_children:
                pending += [(child, column, True) for child in self.relations.among(relation.children)]
            for origin in relation.origins(column):
                if source := self.relations.get(origin.relation):
                    pending += [
                        (source, name, origin.with_children)
                        for name in source.columns_at(origin.column)
                        if origin.change < Change.AGGREGATED or name in source.models
                    ]
        return frozenset((relation.oid, column) for relation, column, _ in seen)

    def _copies(self, relation: Relation, column: str) -> dict[tuple[int, str], str]:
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
            if origin.column > 0 and (source := self.relations.get(origin.relation))
            for read in source.columns_at(origin.column)
            for stored, name in self._copies(source, read).items()
            if (scan, source.places[name]) in shown
        }


def _column(weights: RoleColumns, relation: Relation, model: str) -> str | None:
    try:
        return weights.column(relation, model)
    except Untraced as reason:
        register = f"pref.register('{relation.sql_name}', {weights.role} => "
        raise BadValue(
            f"cannot tell {_QUESTIONS[weights.role].format(relation.name)}",
            detail=str(reason),
            hint=f"Name the column with {register}'column'). If there is none, call {register}'').",
        ) from None


_layouts: Shelf[int, tuple[TableLayout, list[int], str]] = Shelf()


def _current_layout(oid: int) -> TableLayout:
    """Tracing a layout costs more than reading a small table, so it is kept while its lineage is the same."""
    if known := _layouts.get(oid):
        layout, consulted, version = known
        if version == _version(consulted):
            return layout
    lineage = Lineage()
    layout, consulted = lineage.layout(oid), lineage.relations.consulted
    if len(layout.models) == 1:
        version = _version(consulted)
        _layouts.keep(oid, (layout, consulted, version), 2000 + 20 * len(version))
    return layout


def _version(relations: list[int]) -> str:
    return str(spi.run("SELECT pref._lineage_version($1) AS version", ("oid[]",), relations)[0]["version"])


def sessions_query(sql_name: str) -> str:
    """A query for the `model` of each row of a preference table, and its `voters` times its weight."""
    oid = spi.run("SELECT pg_catalog.to_regclass($1)::pg_catalog.oid AS oid", ("text",), sql_name)[0]["oid"]
    if oid is None:
        raise UnknownTable(f'table "{sql_name}" does not exist')
    table = _current_layout(oid)
    if not table.models:
        raise BadValue(
            f'"{table.name}" is not a preference table', hint="It needs a column of type pref.model."
        )
    if len(table.models) > 1:
        hint = f"Choose one with pref.register('{table.sql_name}', model => '{table.models[0]}')."
        raise BadValue(f'table "{table.name}" has several pref.model columns', hint=hint)
    voters = f"pref._voters(r.{quoted(table.voters)}::pg_catalog.float8)" if table.voters else "1"
    if table.weight:
        voters = f"pref._times_weight({voters}, r.{quoted(table.weight)}::pg_catalog.float8)"
    model = f"r.{quoted(table.models[0])}::pref.model"
    return f"SELECT {model} AS model, {voters} AS voters FROM {sql_name} AS r"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
