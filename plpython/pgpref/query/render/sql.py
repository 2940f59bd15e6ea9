"""Fragments of SQL. They run under the caller's search_path, so every name in them is qualified."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from typing import NamedTuple

from pgpref.errors import BadValue
from pgpref.query.catalog import BIGINT, BOOLEAN, DOUBLE, NUMERIC, TEXT, TIMESTAMPTZ, Name, Type
from pgpref.query.tree import AtomTerm, Comparison, Constant, Variable

_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_]*")
_INTEGER_TYPES = ("int2", "int4", "int8")
# Values of these types are equal just if they print alike.
_ONE_SPELLING = (
    *_INTEGER_TYPES,
    "text",
    "varchar",
    "bpchar",
    "name",
    "bool",
    "uuid",
    "date",
    "timestamp",
    "timestamptz",
)
_SAME_UNDER_ANY_SETTINGS = (*_INTEGER_TYPES, "numeric", "bool", "uuid")


class Value(NamedTuple):
    sql: str
    type: Type
    origin: Type | None = None  # the type that it is the text form of

    @property
    def text(self) -> str:
        """The text form, in which items are compared."""
        if self.type[:2] == TEXT[:2]:
            return self.sql
        if self.type[:2] == ("pg_catalog", "date"):  # faster than the general way
            return f"pg_catalog.to_char({self.sql}::pg_catalog.timestamp, 'YYYY-MM-DD')"
        if self.type.category in "SE" or _is_among(self.type, _SAME_UNDER_ANY_SETTINGS):
            return f"{self.sql}::pg_catalog.text"
        return f"pref._item_text({self.sql})"

    @property
    def typed(self) -> Value:
        """In the type of its column, in which it is ordered and shown."""
        return Value(f"{self.sql}::{qualified(self.origin)}", self.origin) if self.origin else self

    def named(self, sql: str) -> Value:
        return self._replace(sql=sql)

    def under(self, equality: Type | None) -> Value:
        """The value in a form that groups as it joins with values of that type."""
        own = self.type
        if equality is None or own == equality:
            return self
        if equality in (DOUBLE, TIMESTAMPTZ):
            converts_exactly = _is_among(own, ("int2", "int4", "date", "time", "timetz"))
            return self if converts_exactly else Value(f"{self.sql}::{qualified(equality)}", equality)
        has_one_spelling = own.category == "E" or _is_among(own, _ONE_SPELLING)
        if has_one_spelling and not own.collation and not (equality.collation and own.category == "S"):
            return self
        collation = qualified(equality.collation) if equality.collation else 'pg_catalog."default"'
        return Value(f"({self.text} COLLATE {collation})", equality, None if own.category == "S" else own)


def _is_among(own: Type, names: Sequence[str]) -> bool:
    return own.schema == "pg_catalog" and own.name in names


def quoted(name: str) -> str:
    body = name.replace('"', '""')
    if "\n" in name:
        return 'U&"' + body.replace("\\", "\\\\").replace("\n", "\\000A") + '"'
    return f'"{body}"'


def attribute(name: str) -> str:
    """A name after a dot or AS, where even a reserved word needs no quotes."""
    return name if _PLAIN_NAME.fullmatch(name) else quoted(name)


def qualified(name: Name | Type) -> str:
    schema = name.schema if name.schema in ("pg_catalog", "public", "pref") else quoted(name.schema)
    return f"{schema}.{attribute(name.name)}"


def literal(text: str) -> str:
    """A string constant that reads the same under any standard_conforming_strings."""
    body = text.replace("'", "''")
    escaped = body.replace("\\", "\\\\").replace("\n", "\\n")
    return f"'{body}'" if escaped == body else f"E'{escaped}'"


def operator(symbol: str, schema: str = "pg_catalog") -> str:
    return f"OPERATOR({'pg_catalog' if schema == 'pg_catalog' else quoted(schema)}.{symbol})"


def indented(sql: str) -> str:
    """This changes no name or constant, because their line breaks are written as escapes."""
    return "    " + sql.replace("\n", "\n    ")


def nested(sql: str) -> str:
    return f"(\n{indented(sql)}\n)"


def select(columns: Iterable[str], *clauses: str, distinct: bool = False) -> str:
    head = "SELECT DISTINCT" if distinct else "SELECT"
    listed = list(columns)
    if sum(map(len, listed)) > 80:
        head += "\n" + indented(",\n".join(listed))
    elif listed:
        head += " " + ", ".join(listed)
    return "\n".join([head, *filter(None, clauses)])


def group_by(expressions: Iterable[str]) -> str:
    listed = ", ".join(dict.fromkeys(expressions))
    return listed and f"GROUP BY {listed}"


def concatenation(texts: Sequence[str]) -> str:
    """NULL texts add nothing. The list is nested where it would pass the limit on arguments."""
    if len(texts) > 30:
        texts = [concatenation(texts[start : start + 30]) for start in range(0, len(texts), 30)]
    return f"pg_catalog.concat({', '.join(texts)})"


def parameter_type(value: object) -> Type | None:
    if isinstance(value, bool):
        return BOOLEAN
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return BIGINT
    return NUMERIC if isinstance(value, int | float) else None


class Writer:
    """Writes constants and comparisons.

    `parameter` gives the SQL of $n, which is then cast. `parameter_types` has the JSON type of each
    value, if they are known: None for a string or null, which take the type of what they are compared with.

    PostgreSQL reads a constant such as 'now' when it parses a statement. With `is_kept`, for a plan that
    outlives its statement, constants are read at each execution.
    """

    def __init__(
        self,
        source: str,
        parameter: Callable[[int], str],
        parameter_types: Sequence[Type | None],
        is_kept: bool = False,
    ) -> None:
        self.source = source
        self._parameter = parameter
        self._parameter_types = parameter_types
        self._is_kept = is_kept
        self._evaluates_here = False
        self.casts: dict[str, int] = {}  # constants that their type may reject, with their positions

    def for_shards(self) -> Writer:
        """A writer whose parameters are subqueries, evaluated here, as their casts cannot be shipped."""
        writer = copy(self)
        writer._evaluates_here = True
        return writer

    def error(self, message: str, position: int, hint: str | None = None) -> BadValue:
        return BadValue(message, hint=hint, source=self.source, position=position)

    def _own_type(self, constant: Constant) -> Type | None:
        if constant.kind == "parameter":
            index = int(constant.text) - 1
            return self._parameter_types[index] if index < len(self._parameter_types) else None
        return {"number": NUMERIC, "boolean": BOOLEAN}.get(constant.kind)

    def constant(self, constant: Constant, beside: Type | None = None) -> Value:
        """A constant, typed to be compared with a value of type `beside`."""
        own = self._own_type(constant)
        target = beside or own or TEXT
        is_number = own is not None and own.category == target.category == "N"
        if own and is_number and target.name in _INTEGER_TYPES:
            target = own  # 29.5 is compared with an integer, not cast to one
        is_text = target[:2] == TEXT[:2]
        is_read_late = self._is_kept and constant.kind != "parameter" and bool(constant.cast or not is_text)
        if constant.kind == "parameter":
            sql = self._parameter(int(constant.text))
        elif constant.kind == "string" or (own and own != target and not constant.cast):
            sql = literal(constant.text) + "::pg_catalog.text" * is_read_late
        elif constant.cast:
            sql = f"({constant.text})"
        else:
            return Value(constant.text.upper() if beside or own is None else f"({constant.text})", target)
        if constant.cast:
            sql = f"CAST({sql} AS {constant.cast})"
            if target.category == "S":
                sql = f"pref._item_text({sql})"
            if target.category not in "ND":  # numbers and times are compared across types
                sql += f"::{qualified(target)}"
        elif not is_text or constant.kind == "parameter" or not beside:
            sql += f"::{qualified(target)}"
        if not is_text or constant.cast:
            check = (
                f"({sql} {operator('=')} NULL::{qualified(target)})"
                if constant.cast and target.category in "ND"
                else sql
            )
            self.casts.setdefault(check, constant.position)
        is_sent = self._evaluates_here and constant.kind == "parameter"
        return Value(f"(SELECT {sql})" if is_read_late or is_sent else sql, target)

    def item(self, constant: Constant) -> str:
        return self.constant(constant, TEXT if constant.cast else None).text

    def equality(self, left: Value, right: Value, position: int) -> str:
        return self._compare(left, "=", right, position)

    def comparison(self, comparison: Comparison, bound: Mapping[str, Value]) -> str:
        terms, symbol = (comparison.left, comparison.right), comparison.operator
        if terms[0] == terms[1] and symbol == "=" and isinstance(terms[0], Variable):
            return f"{bound[terms[0].name].sql} IS NOT NULL"
        as_spelled = symbol in ("=", "<>") and len(comparison.variables) == 2
        bound = {name: bound[name] if as_spelled else bound[name].typed for name in comparison.variables}
        types = [value.type for value in bound.values()]
        own = [self._own_type(term) for term in terms if isinstance(term, Constant) and not term.cast]
        beside = types[0] if types else NUMERIC if {NUMERIC, BIGINT} & set(own) else None
        if symbol not in ("=", "<>") and beside and beside.category == "S" and {NUMERIC, BIGINT} & set(own):
            hint = "Quote the number to compare it as text. For an item's rank, write first(...)."
            raise self.error("text cannot be ordered against a number", terms[0].position, hint)

        def value(term: AtomTerm) -> Value:
            if isinstance(term, Variable):
                return bound[term.name]
            return self.constant(term, NUMERIC if term.cast and not types else beside)

        return self._compare(value(terms[0]), symbol, value(terms[1]), terms[0].position)

    def _compare(self, left: Value, symbol: str, right: Value, position: int) -> str:
        if left.type == right.type:
            return f"{left.sql} {operator(symbol, left.type.operator_schema)} {right.sql}"
        categories = {left.type.category, right.type.category}
        if categories in ({"N"}, {"D"}):
            return f"{left.sql} {operator(symbol)} {right.sql}"
        if categories == {"S"} or ("S" in categories and symbol in ("=", "<>")):
            return f"{left.text} {operator(symbol)} {right.text}"
        hint = "Check the order of the terms in each atom."
        raise self.error(f"cannot compare {left.type.name} with {right.type.name}", position, hint)


class Join:
    """FROM and WHERE clauses, built one relation at a time. `bound` has the value of each variable."""

    def __init__(self, writer: Writer, bound: Mapping[str, Value] | None = None) -> None:
        self.writer = writer
        self.bound = dict(bound or {})
        self.relations: list[str] = []
        self.conditions: list[str] = []

    def add(
        self,
        relation: str,
        terms: Iterable[tuple[Value, AtomTerm]],
        *,
        optional: bool = False,
        keeping_null: Iterable[str] = (),
    ) -> None:
        """`keeping_null` names variables that a NULL must not drop, since both sides copy one column."""
        on: list[str] = []
        for value, term in terms:
            if isinstance(term, Constant):
                on.append(self.writer.equality(value, self.writer.constant(term, value.type), term.position))
            elif term.name not in self.bound:
                self.bound[term.name] = value
            elif term.name in keeping_null:  # unlike IS NOT DISTINCT FROM, this can be hashed
                on.append(f"ARRAY[{value.sql}] {operator('=')} ARRAY[{self.bound[term.name].sql}]")
            else:
                on.append(self.writer.equality(value, self.bound[term.name], term.position))
        if not self.relations:
            self.relations.append(f"FROM {relation}")
            self.conditions += on
        elif on or optional:
            self.relations.append(f"{'LEFT ' * optional}JOIN {relation} ON {' AND '.join(on) or 'true'}")
        else:
            self.relations.append(f"CROSS JOIN {relation}")

    def compare(self, comparisons: Iterable[Comparison]) -> None:
        self.conditions += [self.writer.comparison(comparison, self.bound) for comparison in comparisons]

    @property
    def sql(self) -> str:
        where = "\n  AND ".join(dict.fromkeys(self.conditions))
        return "\n".join([*self.relations, *([f"WHERE {where}"] if where else [])])
