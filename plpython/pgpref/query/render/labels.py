"""The SQL that computes one rule's potential matches and joins them to its sessions.

Labels that are the same for every session go into the *question*, a JSON value that is computed once.
The others go into each row's *binding*: short ones as they are, long ones as a digest under which the
question lists them. So no row is as wide as a catalogue, unless its label is its own.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pgpref import limits
from pgpref.query.catalog import TEXT
from pgpref.query.conditions import RuleEvents, conditions_of, items_of
from pgpref.query.equalities import Equalities, common_type
from pgpref.query.plan import Block, ComparedPlace, RulePlan
from pgpref.query.questionnaire import SMALL_TEXT
from pgpref.query.render.sql import (
    Join,
    Value,
    Writer,
    attribute,
    concatenation,
    group_by,
    indented,
    literal,
    nested,
    operator,
    qualified,
    quoted,
    select,
)
from pgpref.query.resolve import Session, TableAtom
from pgpref.query.tree import AtomTerm, Comparison, Constant, Variable

# Labels that may differ for every session travel with it up to this size, to keep the question small.
_INLINE_BYTES = 1000
_SORTED = 'COLLATE pg_catalog."C"'


class SqlStatement:
    """The common table expressions of one statement."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.may_outlive_keys = False
        self.is_in_steps = False  # fixed labels are statements of their own, whose plans are freed in turn
        self.long_labels: list[str] = []  # the expressions whose rows are referred to by digest
        self._expressions: dict[str, str] = {}

    def define(self, stem: str, sql: str, materialized: bool = False) -> str:
        definition = f"AS {'' if materialized else 'NOT '}MATERIALIZED {nested(sql)}"
        if definition not in self._expressions:
            self._expressions[definition] = _fresh(stem, self._expressions.values())
        return self._expressions[definition]

    def finish(self, sql: str) -> str:
        definitions = ",\n".join(f"{name} {definition}" for definition, name in self._expressions.items())
        return f"WITH {definitions}\n{sql}"


class _KeyedRows(NamedTuple):
    name: str
    keys: list[tuple[str, Value]]  # each variable, with its column


class RuleSql:
    """`fixed` and `varying` gather the SQL of each label as `join_blocks` meets them."""

    def __init__(self, statement: SqlStatement, plan: RulePlan, conditions: RuleEvents | None = None) -> None:
        self.statement = statement
        self.plan = plan
        self.conditions = conditions or conditions_of(plan)
        self.fixed: dict[str, str] = {}
        self.varying: dict[str, str] = {}  # as arguments of concat
        self._aliases: list[str] = []
        rule = plan.rule
        uses = Counter(name for atom in [*rule.sessions, *rule.atoms] for name in atom.variables)
        self._nullable = {name for item_set in rule.sets for name in item_set.variables if uses[name] == 1}

    def alias(self, stem: str) -> str:
        """A letter and a number, which no keyword is."""
        letter = stem[0].lower() if re.match("[A-Za-z]", stem) else "t"
        self._aliases.append(letter)
        return f"{letter}{self._aliases.count(letter)}"

    def add_atom(self, join: Join, atom: TableAtom, relation: str | None = None) -> str:
        limits.checkpoint()
        alias = self.alias(atom.table.name.name)
        join.add(
            f"{relation or qualified(atom.table.name)} AS {alias}",
            column_values(atom, alias, self.plan.equalities),
        )
        return alias

    def join_blocks(self, join: Join, models: Sequence[str]) -> None:
        """Complete a join that holds the sessions, whose `models` supply the items in the head."""
        plan = self.plan
        items = {name for session in plan.rule.sessions for name in items_of(plan, session)}
        lone = [
            block for block in plan.blocks if block.kind == "filter" and set(block.keys) <= set(join.bound)
        ]
        for block in plan.blocks:
            if block.kind != "set" and block not in lone:
                # Before version 18, a parallel cross join computes its inner side again for every row. A
                # hash join does not, so a label that depends only on the head gets a condition that is true.
                crossed = models and block.labels and not set(block.keys) & {*join.bound, *items}
                self._add_block(join, block, models[0] if crossed else None)
        # Taking head items from the model keeps the work independent of the size of a catalogue.
        listed = set(plan.session_variables)
        for session, model in sorted(zip(plan.rule.sessions, models, strict=False), key=_lacks_conditions):
            for name in items_of(plan, session):
                if name in plan.rule.head and name not in listed:
                    listed.add(name)
                    alias = self.alias("item")
                    ranked = f"LATERAL pg_catalog.unnest(pref.items({model})) AS {alias} (item)"
                    join.add(ranked, [(Value(f"{alias}.item", TEXT), Variable(name))])
        for block in plan.blocks:
            if block.kind == "set":
                self._add_block(join, block)
        join.conditions += [f"EXISTS {nested(select([], self._join(block, join).sql))}" for block in lone]

    def supply_items(self, join: Join) -> None:
        for name, term in self.conditions.supplied.items():
            if isinstance(term, Constant):
                item = join.writer.item(term)
                self.fixed[name] = f"pg_catalog.json_build_array({item})"
            else:
                item = join.bound[name].text
                self.varying[name] = f"'[', pg_catalog.to_json({item}), ']'"
            if isinstance(term, Variable) or term.kind in ("null", "parameter"):
                join.conditions.append(f"{item} IS NOT NULL")

    def question(self) -> str:
        """The rule's entry in the question."""
        static = {
            name: getattr(self.conditions, name)
            for name in ("events", "each", "distinct", "unjoined", "compared", "hard")
        }
        entries = [
            f"{literal(name)}, {literal(json.dumps(value, ensure_ascii=False))}::pg_catalog.json"
            for name, value in static.items()
            if value
        ]
        if self.fixed:
            names = ", ".join(map(literal, self.fixed))
            entries.append(f"'labels', ARRAY[{names}]")
            entries.append("'items', ARRAY[\n" + indented(",\n".join(self.fixed.values())) + "\n]")
        return "pg_catalog.json_build_object" + nested(",\n".join(entries))

    def binding(self, number: int) -> str:
        """The text `[rule number, {label: [items or digest, ...]}]` for one row."""
        texts, opening = [], f"[{number},{{"
        for name, sql in self.varying.items():
            texts += [literal(f"{opening}{json.dumps(name, ensure_ascii=False)}:["), sql]
            opening = "],"
        if not texts:
            return literal(f"{opening}}}]") + "::pg_catalog.text"
        return concatenation([*texts, "']}]'"])

    def _add_block(self, join: Join, block: Block, hashed_with: str | None = None) -> None:
        names = [*block.labels, *(place.name for place in block.places)]
        name = names[0] if block.source.kind in ("label", "set") else f"({','.join(names)})"
        if name in self.fixed or name in self.varying:
            name += str(len(self.fixed) + len(self.varying))
        if block.keys or block.kind == "filter":
            alias = self._add_relation(join, block, self._relation(block, referenced=True))
            if block.kind != "filter":
                self.varying[name] = f"{alias}._reference"
            if hashed_with:
                join.conditions.append(
                    f"({alias}._reference IS NULL) {operator('=')} ({hashed_with} IS NULL)"
                )
        elif self.statement.is_in_steps:
            step = RuleSql(SqlStatement(self.statement.writer), self.plan, self.conditions)
            sql = f"SELECT _items::pg_catalog.text FROM {step._relation(block, referenced=False).name}"
            self.fixed[name] = (
                f"(SELECT pref._evaluate({literal(step.statement.finish(sql))}, $1)::pg_catalog.json)"
            )
        else:
            self.fixed[name] = f"(SELECT _items FROM {self._relation(block, referenced=False).name})"

    def _add_relation(self, join: Join, block: Block, relation: _KeyedRows) -> str:
        alias = self.alias(relation.name)
        terms = [(key.named(f"{alias}.{key.sql}"), Variable(name)) for name, key in relation.keys]
        if block.kind == "set":
            self._bind(join, block.keys)
            if not join.relations:
                join.add(f"(SELECT) AS {self.alias('once')}", [])
        keeping_null = self._nullable if block.kind != "set" else ()
        join.add(
            f"{relation.name} AS {alias}", terms, optional=block.kind == "set", keeping_null=keeping_null
        )
        return alias

    def _join(self, block: Block, outer: Join | None = None) -> Join:
        join = Join(self.statement.writer, outer.bound if outer else None)
        waiting = list(block.atoms)
        while waiting:  # each is joined to those before it, in case the planner keeps this order
            atom = next(
                (each for each in waiting if not join.bound.keys().isdisjoint(each.variables)), waiting[0]
            )
            waiting.remove(atom)
            self.add_atom(join, atom)
        if not block.inner:
            self._compare(join, block)
        return join

    def _compare(self, join: Join, block: Block) -> None:
        self._bind(join, [name for comparison in block.comparisons for name in comparison.variables])
        join.compare(block.comparisons)

    def _bind(self, join: Join, names: Iterable[str]) -> None:
        """Let each variable that this join only compares range over all the values that it may take."""
        for name in (name for name in names if name not in join.bound):
            domain, value = self._domain(name)
            alias = self.alias("domain")
            join.add(f"{domain} AS {alias}", [(value.named(f"{alias}.value"), Variable(name))])

    def _domain(self, name: str) -> tuple[str, Value]:
        """A relation whose column `value` has each value that a variable may take, and that column."""
        rule, join = self.plan.rule, Join(self.statement.writer)
        if atom := next((atom for atom in [*rule.atoms, *rule.sessions] if name in atom.variables), None):
            own = [entry for entry in atom.terms if isinstance(entry[1], Constant)]
            own.append(next(entry for entry in atom.terms if entry[1] == Variable(name)))
            values = column_values(TableAtom(atom.table, own), "r", self.plan.equalities)
            join.add(f"{qualified(atom.table.name)} AS r", values)
            value = join.bound[name]
        else:
            table = next(each.table for each in rule.sessions if name in items_of(self.plan, each))
            join.add(f"{qualified(table.name)} AS r", [])
            value = Value(f"pg_catalog.unnest(pref.items(r.{attribute(table.models[0])}))", TEXT)
        sql = select([f"{value.sql} AS value"], join.sql, distinct=True)
        return self.statement.define("domain", sql, materialized=atom is None), value.named("value")

    def _place(self, join: Join, place: ComparedPlace) -> str:
        """Join a variable's value to its place. Each variable's values are in a column of their own."""
        domains, values = zip(*map(self._domain, place.among), strict=True)
        keys = list(values)
        for left, symbol, right in self.plan.compared:
            if place in (left, right):
                comparison = Comparison(Variable(left.variable), symbol, Variable(right.variable))
                join.writer.comparison(comparison, dict(zip(place.among, values, strict=True)))  # may refuse
                keys = [value if symbol == "<>" else value.typed for value in values]
        common = common_type([key.type for key in keys])
        sort_keys = [key.text if common and common.category == "S" else key.under(common).sql for key in keys]
        columns = [f"value_{number}" for number in range(len(keys))]
        rows = "\nUNION ALL ".join(
            select([*("value" if each == own else "NULL" for each in columns), key], f"FROM {domain}")
            for own, key, domain in zip(columns, sort_keys, domains, strict=True)
        )
        numbered = select(
            [*columns, "pg_catalog.dense_rank() OVER (ORDER BY key) AS place"],
            f"FROM {nested(rows)} AS every ({', '.join(columns)}, key)",
        )
        alias, own = self.alias("places"), place.among.index(place.variable)
        value = values[own].named(f"{alias}.{columns[own]}")
        join.add(
            f"{self.statement.define('places', numbered)} AS {alias}", [(value, Variable(place.variable))]
        )
        return f"pg_catalog.to_json({alias}.place)"

    def _relation(self, block: Block, referenced: bool, shared: bool = False) -> _KeyedRows:
        """Define the block. Its labels are in the column `_reference` if `referenced`, or else `_items`."""
        join = self._join(block)
        is_keyed = block.kind in ("filter", "lookup") and self._is_keyed(block)
        columns, is_held, is_listed = [], False, False
        if block.kind == "lookup":
            inner = block.inner[0]
            alias = self._add_relation(join, inner, self._relation(inner, referenced=True, shared=True))
            self._compare(join, block)
            reference = f"{alias}._reference"
            columns = [f"{reference if is_keyed else _distinct_list(reference)} AS _reference"]
        elif block.kind != "filter":
            items = (
                self._groundings(join, block) if block.inner or block.grounded else self._items(join, block)
            )
            columns = [f"{items} AS _items"]
            is_held = not referenced or shared or not self._serves_one_row(block)
            if not is_held:
                columns = [f"{items}::pg_catalog.text AS _reference"]
            elif referenced:
                is_listed = True
                by_session = not shared and set(block.keys) & set(self.plan.session_variables)
                columns.append(
                    f"pref._reference({items}, {_INLINE_BYTES if by_session else 0}) AS _reference"
                )
        keys = [(name, join.bound[name]) for name in block.keys]
        columns = [*(f"{value.sql} AS {_column(name)}" for name, value in keys), *columns]
        grouping = "" if is_keyed else group_by(value.sql for _, value in keys)
        if block.kind == "filter" and not keys:
            grouping = "LIMIT 1"
        sql = select(columns, join.sql, grouping)
        if keys and is_held and any(len(each.variables) == 2 for each in block.comparisons):
            sql = _within_budget(sql)
        name = self.statement.define("_".join([block.kind, *block.labels]), sql)
        if is_listed:
            self.statement.long_labels.append(name)
        return _KeyedRows(name, [(key, value.named(_column(key))) for key, value in keys])

    def _is_keyed(self, block: Block) -> bool:
        """Whether a unique key gives the block one row for each session. It then needs no GROUP BY, which
        lets it be joined through the index, or in parallel."""
        if self.statement.may_outlive_keys or len(block.atoms) != 1:
            return False
        atom = block.atoms[0]
        compared = {name for comparison in block.comparisons for name in comparison.variables}
        return compared <= set(atom.variables) and self._has_one_row(atom, self.plan.session_variables)

    def _serves_one_row(self, block: Block) -> bool:
        """Whether each of the block's labels is for one session and answer, so has nothing to share."""
        rule = self.plan.rule
        has_one_answer = set(rule.head) <= {*block.keys, *self.plan.session_variables}
        return has_one_answer and [self._has_one_row(each, block.keys) for each in rule.sessions] == [True]

    def _has_one_row(self, atom: TableAtom, given: Iterable[str]) -> bool:
        """Whether the atom's constants and these variables fill a unique key, under its own equality."""
        equalities = self.plan.equalities
        terms: set[AtomTerm] = {
            term for _, term in atom.terms if isinstance(term, Constant) and not term.cast
        }
        terms |= {Variable(name) for name in given if equalities.get(name, TEXT) == TEXT}
        return atom.table.has_key_within({column.name for column, term in atom.terms if term in terms})

    def _items(self, join: Join, block: Block) -> str:
        return f"pg_catalog.json_agg(DISTINCT {join.bound[block.labels[0]].text} {_SORTED})"

    def _groundings(self, join: Join, block: Block) -> str:
        labels = {}
        for inner in sorted(block.inner, key=lambda inner: inner.kind == "set"):
            alias = self._add_relation(join, inner, self._relation(inner, referenced=False))
            labels.update(dict.fromkeys(inner.labels, f"{alias}._items"))
        self._bind(join, block.grounded)
        self._compare(join, block)
        row = [
            labels.get(name) or f"pg_catalog.array_to_json(ARRAY[{join.bound[name].text}])"
            for name in block.labels
        ]
        row += [self._place(join, place) for place in block.places]
        grounding = f"pg_catalog.array_to_json(ARRAY[{', '.join(row)}]::pg_catalog.json[])::pg_catalog.text"
        return f"pg_catalog.concat('[', {_distinct_list(grounding)}, ']')::pg_catalog.json"


def column_values(atom: TableAtom, alias: str, equalities: Equalities) -> list[tuple[Value, AtomTerm]]:
    values = [(Value(f"{alias}.{attribute(column.name)}", column.type), term) for column, term in atom.terms]
    return [
        (value.under(equalities.get(term.name)) if isinstance(term, Variable) else value, term)
        for value, term in values
    ]


def constant_conditions(atom: TableAtom, alias: str, writer: Writer) -> list[str]:
    join = Join(writer)
    join.add("", [entry for entry in column_values(atom, alias, {}) if isinstance(entry[1], Constant)])
    return join.conditions


def _within_budget(labels: str) -> str:
    """A comparison can give each of many keys most of a catalogue, so labels are measured as they come."""
    total = "pg_catalog.sum(pg_catalog.octet_length(_items::pg_catalog.text)) OVER (ROWS UNBOUNDED PRECEDING)"
    measured = select(["*", f"{total} AS _characters"], f"FROM {nested(labels)} AS labels")
    fits = f"_characters {operator('<=')} {SMALL_TEXT} OR pref._has_room(_characters)"
    return select(["*"], f"FROM {nested(measured)} AS measured", f"WHERE {fits}")


def _distinct_list(text: str) -> str:
    return f"pg_catalog.string_agg(DISTINCT {text} {_SORTED}, ',')"


def _lacks_conditions(pair: tuple[Session, str]) -> bool:
    return not pair[0].conditions


def _column(variable: str) -> str:
    return (
        quoted(f"{variable}#") if variable in ("_items", "_reference", "_characters") else attribute(variable)
    )


def _fresh(stem: str, taken: Iterable[str]) -> str:
    stem = re.sub(r"[^a-z0-9]+", "_", stem.lower()).strip("_")[:40]
    used = set(taken)
    return next(
        name for n in range(1, len(used) + 2) if (name := f"{stem}_{n}" if n > 1 else stem) not in used
    )
