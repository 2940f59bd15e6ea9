"""Which column of a preference table counts its voters, and which weighs them.

A registration decides, and otherwise the column's name. A view must copy the columns of its rows.
"""

from pgpref.query.view_columns import Change, ColumnOrigin
from pgpref.server.postgres import spi
from pgpref.server.postgres.relations import Relation, Relations, is_model

_NAMES = {"voters": ("voters", "games"), "weight": ("weight",)}
# For each role, the mark of its column and the mark for having none. The first pair that is found decides.
_MARKS = {
    "voters": [("voters", "unweighted"), ("inherited voters", "inherited unweighted")],
    "weight": [("weight", "no weight"), ("", "unweighted"), ("", "inherited unweighted")],
}


class Untraced(Exception):
    """Says why the column of a role cannot be told."""


class RoleColumns:
    """The columns of one role, `voters` or `weight`. No column has both, so `weight` is given the other."""

    def __init__(self, relations: Relations, role: str, voters: "RoleColumns | None" = None) -> None:
        self.role = role
        self._relations = relations
        self._voters = voters
        self._known: dict[tuple[int, str, bool], str | None] = {}
        self._registered: dict[int, list[tuple[int, str]]] = {}

    def column(self, relation: Relation, model: str, with_children: bool = True) -> str | None:
        if (key := (relation.oid, model, with_children)) not in self._known:
            if marked := self._marked(relation):
                column = self._of_marks(relation, marked)
            elif relation.definition:
                column = self._of_view(relation, model)
            elif relation.children and with_children:
                column = self._of_parent(relation, model)
            else:
                column = self._of_table(relation)
            if column and self._voters and column == self._voters.column(relation, model, with_children):
                column = None
            self._known[key] = column
        return self._known[key]

    def _marked(self, relation: Relation) -> set[str | None]:
        """The columns that its own marks choose, or else its parents' marks. None stands for no column."""
        own, *copied = (
            {name if mark == pair[0] else None for name, mark in relation.marks if mark in pair}
            for pair in _MARKS[self.role]
        )
        marks = {mark for _, mark in relation.marks}
        if f"has {self.role}" in marks and not own:
            raise Untraced(
                f'The column that "{relation.name}" registered was dropped, or its comment was replaced.'
            )
        parents = (
            name for parent in self._relations.among(relation.parents) for name in self._marked(parent)
        )
        for chosen in (own, set() if own else set(parents), *copied):
            if chosen:
                return chosen
        if not self._voters and "unknown weights" in marks:
            raise Untraced(f'"{relation.name}" had weights, and their column is no longer marked.')
        return set()

    def _of_marks(self, relation: Relation, marked: set[str | None]) -> str | None:
        if len(marked) > 1:
            raise Untraced(f'"{relation.name}" has more than one registration.')
        if (column := marked.pop()) and column not in relation.numbers:
            raise Untraced(f'The column "{column}" of "{relation.name}" no longer holds numbers.')
        return column

    def _named(self, relation: Relation) -> str | None:
        named = [name for name in _NAMES[self.role] if name in relation.places and name != relation.weight]
        if len(named) > 1:
            raise Untraced(f'"{relation.name}" has both "{named[0]}" and "{named[1]}".')
        if named and named[0] not in relation.numbers:
            raise Untraced(f'The column "{named[0]}" of "{relation.name}" does not hold numbers.')
        return next(iter(named), None)

    def _of_table(self, table: Relation) -> str | None:
        """A copy of registered rows has no mark of that, so a column with the original's name is suspect."""
        named = self._named(table)
        unexplained = set(table.numbers).difference(*_NAMES.values(), [table.voters, table.weight])
        for oid, name in self._registered_for(table.owner) if unexplained else ():
            original = self._relations.get(oid) if name in unexplained else None
            if original and (not named or named in original.places):
                raise Untraced(
                    f'Its column "{name}" may be a copy of the one that "{original.name}" has registered.'
                )
        return named

    def _registered_for(self, owner: int) -> list[tuple[int, str]]:
        if owner not in self._registered:
            rows = spi.run(
                "SELECT * FROM pref._registered_weights($1, $2)", ("oid", "text"), owner, self.role
            )
            self._registered[owner] = [(row["relation"], row["name"]) for row in rows]
        return self._registered[owner]

    def _of_parent(self, parent: Relation, model: str) -> str | None:
        columns = {self.column(child, model) for child in self._relations.among(parent.children)}
        if parent.kind != "p":
            columns.add(self._of_table(parent))
        if len(columns) > 1:
            raise Untraced(f'The tables under "{parent.name}" do not all take it from one column.')
        if (column := columns.pop()) and column not in parent.numbers:
            raise Untraced(f'"{parent.name}" lacks the column "{column}" of the tables under it.')
        return column

    def _of_view(self, view: Relation, model: str) -> str | None:
        """The column that copies that of each row that the model comes from."""
        copies = {
            name: {(origin.scan, origin.column) for origin in view.origins(name) if origin.is_copy}
            for name in view.numbers
        }
        is_of_voters = view.models or view.has_ballots
        named = self._named(view) if is_of_voters or set(_NAMES[self.role]) & set(view.numbers) else None
        needed, overruled, unweighted = {}, set(), None
        origins = view.origins(model)
        for origin in origins:
            if (source := self._relations.get(origin.relation)) is None:
                if not (named or self._voters) and is_model(origin.type):
                    raise Untraced(f'"{view.name}" takes its models from a function, which may hide weights.')
                continue
            try:
                column = self._of_origin(source, origin)
            except Untraced:
                if named:
                    continue
                raise
            if column:
                needed[origin.scan, source.places[column]] = f'"{column}" of "{source.name}"'
            elif origin.is_copy:
                unweighted = source
            if source.models:
                passed_over = set(_NAMES[self.role]).intersection(source.places) - {column}
                overruled |= {(origin.scan, source.places[name]) for name in passed_over}
        # A column is used up if it is aggregated into the model, as in a fit, or made into the voters.
        row_by_row = {origin.scan for origin in origins if origin.change < Change.AGGREGATED}
        used_up = {(origin.scan, origin.column) for origin in origins if origin.scan not in row_by_row}
        if self._voters and (voters := self._voters.column(view, model)):
            used_up |= (counted := {(origin.scan, origin.column) for origin in view.origins(voters)})
            overruled |= counted
        needed = {place: name for place, name in needed.items() if place not in used_up}
        if not (needed or is_of_voters):
            return None
        if named and not overruled.isdisjoint(copies[named]):
            named = None
        traced = [name for name, copied in copies.items() if needed and copied >= needed.keys()]
        if named and traced and named not in traced:
            raise Untraced(f'In "{view.name}", it could be either "{named}" or "{traced[0]}".')
        if needed and not named and not traced:
            missing = " and ".join(sorted(set(needed.values())))
            raise Untraced(f'Its rows are weighed by {missing}, which no column of "{view.name}" copies.')
        if needed and unweighted and not named:
            raise Untraced(f'It mixes weighted rows with those of "{unweighted.name}", which have no weight.')
        return named or next(iter(traced), None)

    def _of_origin(self, source: Relation, origin: ColumnOrigin) -> str | None:
        read = [column for column in source.columns_at(origin.column) if column in source.models]
        if models := read or source.models:
            return self.column(source, models[0], origin.with_children)
        if source.definition:
            # A view without models may carry them in another form, or carry their ballots.
            for name in source.columns_at(origin.column):
                if column := self.column(source, name):
                    return column
        # Other tables may have a column named voters that is about something else, such as a district.
        return self._named(source) if source.has_ballots else None
