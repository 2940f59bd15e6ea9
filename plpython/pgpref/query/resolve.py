"""Tie a query's names to tables and columns, and find the preference atoms that read one row."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import combinations

from pgpref import limits
from pgpref.errors import BadSyntax, BadValue, PrefError, UnknownColumn
from pgpref.events.language import Event, Label
from pgpref.query import tree
from pgpref.query.catalog import Column, Table
from pgpref.query.tree import AtomTerm, Comparison, Constant, Variable


@dataclass
class TableAtom:
    table: Table
    terms: list[tuple[Column, AtomTerm]]  # without the blanks

    @property
    def variables(self) -> list[str]:
        return [term.name for _, term in self.terms if isinstance(term, Variable)]


@dataclass
class Session(TableAtom):
    """All the preference atoms of a rule that read one row."""

    position: int = 0
    edges: list[tuple[AtomTerm, AtomTerm]] = field(default_factory=list)
    conditions: list[Event] = field(default_factory=list)


@dataclass
class ResolvedSet:
    """The values of `item` that satisfy a body, given the `variables` that it shares with its rule."""

    item: str
    atoms: list[TableAtom]
    comparisons: list[Comparison]
    variables: list[str]


@dataclass
class ResolvedRule:
    head: list[str]
    sessions: list[Session]
    atoms: list[TableAtom]
    comparisons: list[Comparison]
    rank_arguments: dict[Label, AtomTerm | ResolvedSet]

    @property
    def sets(self) -> list[ResolvedSet]:
        return [each for each in self.rank_arguments.values() if isinstance(each, ResolvedSet)]

    @property
    def item_terms(self) -> list[AtomTerm]:
        ranked = [term for term in self.rank_arguments.values() if not isinstance(term, ResolvedSet)]
        return [term for session in self.sessions for edge in session.edges for term in edge] + ranked


def resolve(query: tree.Query, tables: Mapping[tuple[str, ...], Table]) -> list[ResolvedRule]:
    return [_Resolver(query.source, tables, rule).resolve() for rule in query.rules]


def did_you_mean(name: str, names: Iterable[str]) -> str | None:
    by_folded = {other.lower(): other for other in names}
    close = get_close_matches(name.lower(), by_folded, n=1)
    return f'Did you mean "{by_folded[close[0]]}"?' if close else None


class _Resolver:
    def __init__(self, source: str, tables: Mapping[tuple[str, ...], Table], rule: tree.Rule) -> None:
        self._source = source
        self._tables = tables
        self._rule = rule
        self._aliases: dict[str, AtomTerm] = {}
        self._blanks = 0
        ranked = [term for term in rule.rank_arguments.values() if not isinstance(term, tree.ItemSet)]
        items = [term for atom in rule.body.atoms for term in atom.items or ()]
        self._in_columns = _names(argument.term for atom in rule.body.atoms for argument in atom.arguments)
        self._bound = self._in_columns | _names(items + ranked)
        self._ranked = ranked
        self._items = items

    def _error(self, message: str, position: int, hint: str | None, kind: type[PrefError]) -> PrefError:
        return kind(message, hint=hint, source=self._source, position=position)

    def resolve(self) -> ResolvedRule:
        rule = self._rule
        compared = [term for each in rule.body.comparisons for term in (each.left, each.right)]
        # A name that only first() or last() mentions is far more often an unquoted item than a variable.
        self._require_bound(self._ranked, self._in_columns | _names([*self._items, *rule.head, *compared]))
        kept = [comparison for comparison in rule.body.comparisons if not self._substitutes(comparison)]
        comparisons = [_map_terms(comparison, self._aliases) for comparison in kept]
        head = [self._term(variable) for variable in rule.head]
        self._require_bound(head, self._bound)
        self._require_bound([term for each in comparisons for term in (each.left, each.right)], self._bound)

        atoms = [self._atom(atom) for atom in rule.body.atoms]
        sessions = [atom for atom in atoms if isinstance(atom, Session)]
        comparisons += _merge(sessions)
        self._attach_conditions(sessions)
        return ResolvedRule(
            [term.name for term in head if isinstance(term, Variable)],
            sessions,
            [atom for atom in atoms if not isinstance(atom, Session)],
            comparisons,
            {
                label: self._item_set(each, number) if isinstance(each, tree.ItemSet) else self._term(each)
                for number, (label, each) in enumerate(rule.rank_arguments.items(), 1)
            },
        )

    def _require_bound(self, terms: Iterable[AtomTerm], bound: set[str]) -> None:
        for term in terms:
            if isinstance(term, Variable) and (term.name not in bound or term.is_blank):
                hint = did_you_mean(term.name, bound - {"_"}) or f"For the text, write '{term.name}'."
                raise self._error(f'variable "{term.name}" is in no atom', term.position, hint, BadSyntax)

    def _substitutes(self, comparison: Comparison) -> bool:
        """Turn an equality into a renaming where that keeps its meaning."""
        left, right = self._term(comparison.left), self._term(comparison.right)
        if comparison.operator != "=" or left == right:
            return False
        fixed = self._in_columns | _names(map(self._term, self._rule.head))
        for old, new in sorted(
            [(left, right), (right, left)], key=lambda pair: bool(_names(pair[:1]) & self._bound)
        ):
            if isinstance(old, Variable) and (isinstance(new, Variable) or old.name not in fixed):
                self._aliases = {name: new if term == old else term for name, term in self._aliases.items()}
                self._aliases[old.name] = new
                for names in (self._in_columns, self._bound):
                    names.update(_names([new]) if old.name in names else ())
                return True
        return False

    def _term(self, term: AtomTerm) -> AtomTerm:
        return _renamed(term, self._aliases)

    def _item(self, term: AtomTerm) -> AtomTerm:
        if isinstance(term, Variable) and term.is_blank:
            self._blanks += 1
            return Variable(f"_#{self._blanks}", term.position)
        return self._term(term)

    def _atom(self, atom: tree.Atom, aliases: Mapping[str, AtomTerm] | None = None) -> TableAtom:
        limits.checkpoint()
        table = self._tables[atom.table]
        name = table.name.name
        if len(table.models) > 1:
            hint = f"Choose one with pref.register('{name}', model => '{table.models[0]}')."
            raise self._error(f'table "{name}" has several pref.model columns', atom.position, hint, BadValue)
        if atom.items and not table.models:
            hint = 'Only a table with a pref.model column takes items after ";".'
            raise self._error(f'"{name}" is not a preference table', atom.position, hint, BadValue)
        terms = [
            (column, _renamed(term, aliases or self._aliases))
            for column, term in self._columns(atom, table)
            if not (isinstance(term, Variable) and term.is_blank)
        ]
        if not table.models:
            return TableAtom(table, terms)
        edges = [(self._item(atom.items[0]), self._item(atom.items[1]))] if atom.items else []
        return Session(table, terms, atom.position, edges)

    def _columns(self, atom: tree.Atom, table: Table) -> Iterator[tuple[Column, AtomTerm]]:
        by_name = {column.name: column for column in table.columns}
        what = "session column" if table.models else "column"
        listed = f"Its {what}s are {', '.join(by_name)}." if by_name else f"It has no {what}s."
        positional = [argument for argument in atom.arguments if argument.column is None]
        if positional and len(positional) < len(atom.arguments):
            hint = "Name every column of this atom, or none."
            raise self._error(
                "an atom mixes named and positional terms", positional[0].position, hint, BadSyntax
            )
        if (positional or atom.omits_session) and len(positional) != len(by_name):
            wanted = f"{len(by_name)} {what}{'s' * (len(by_name) != 1)}"
            message = f'"{table.name.name}" takes {wanted}, but the atom has {len(positional)}'
            hint = f"{listed} Write _ for one that does not matter, or name those that do, as in column: x."
            if table.models and (atom.omits_session or not atom.items):
                hint = f"{listed} Items follow them after semicolons: {table.name.name}(...; better; worse)."
            raise self._error(message, atom.position, hint, BadSyntax)
        for index, argument in enumerate(atom.arguments):
            if argument.column is None:
                yield table.columns[index], argument.term
            elif argument.column in by_name:
                yield by_name[argument.column], argument.term
            else:
                message = f'"{table.name.name}" has no {what} "{argument.column}"'
                hint = f"{did_you_mean(argument.column, by_name) or ''} {listed}".strip()
                raise self._error(message, argument.position, hint, UnknownColumn)

    def _attach_conditions(self, sessions: list[Session]) -> None:
        candidates = [session for session in sessions if not session.edges] or sessions
        for condition, position in self._rule.conditions:
            if not candidates:
                hint = "Add an atom of a preference table, with or without items."
                raise self._error("a condition on ranks needs a session", position, hint, BadSyntax)
            if len(candidates) > 1:
                hint = (
                    "Give the preference atoms the same session terms, or write only its atom without items."
                )
                raise self._error("this condition could be about several sessions", position, hint, BadSyntax)
            candidates[0].conditions.append(condition)

    def _item_set(self, item_set: tree.ItemSet, number: int) -> ResolvedSet:
        variable, body = item_set.variable, item_set.body
        for atom in body.atoms:
            if self._tables[atom.table].models:
                hint = "A set of items is drawn from ordinary tables."
                raise self._error(
                    "a preference atom cannot be inside first or last", atom.position, hint, BadSyntax
                )
        own = _names(argument.term for atom in body.atoms for argument in atom.arguments)
        self._require_bound([variable], own)
        item = Variable(f"{variable.name}#{number}")
        local = {name: Variable(f"{name}#{number}") for name in own - self._bound - {"_"}}
        aliases = {**local, **self._aliases, variable.name: item}
        atoms = [self._atom(atom, aliases) for atom in body.atoms]
        comparisons = [_map_terms(comparison, aliases) for comparison in body.comparisons]
        compared = [term for each in comparisons for term in (each.left, each.right)]
        used = [name for atom in atoms for name in atom.variables]
        self._require_bound(compared, self._bound | set(used))
        shared = [name for name in dict.fromkeys([*used, *sorted(_names(compared))]) if name in self._bound]
        return ResolvedSet(item.name, atoms, comparisons, shared)


def _names(terms: Iterable[AtomTerm]) -> set[str]:
    return {term.name for term in terms if isinstance(term, Variable)}


def _renamed(term: AtomTerm, aliases: Mapping[str, AtomTerm]) -> AtomTerm:
    if isinstance(term, Constant) or term.name not in aliases:
        return term
    return replace(aliases[term.name], position=term.position)


def _map_terms(comparison: Comparison, aliases: Mapping[str, AtomTerm]) -> Comparison:
    return Comparison(
        _renamed(comparison.left, aliases), comparison.operator, _renamed(comparison.right, aliases)
    )


def _merge(sessions: list[Session]) -> list[Comparison]:
    """Merge, in place, the atoms that read the same row. Returns the comparisons that this implies."""
    implied: list[Comparison] = []
    while pair := next((pair for pair in combinations(sessions, 2) if _read_one_row(*pair)), None):
        limits.checkpoint()
        kept, merged = pair
        shared = [entry for entry in kept.terms if entry in merged.terms]
        if len({column for column, _ in shared}) < len(kept.table.columns):
            # These atoms are joined on a key, and a NULL there joins nothing.
            implied += [Comparison(term, "=", term) for _, term in shared if isinstance(term, Variable)]
        kept.terms += [entry for entry in merged.terms if entry not in kept.terms]
        kept.edges += [edge for edge in merged.edges if edge not in kept.edges]
        sessions[:] = [session for session in sessions if session is not merged]
    return list(dict.fromkeys(implied))


def _read_one_row(first: Session, second: Session) -> bool:
    if first.table.oid != second.table.oid:
        return False
    agreed = {column.name for column, term in first.terms if (column, term) in second.terms}
    return len(agreed) == len(first.table.columns) or first.table.has_key_within(agreed)
