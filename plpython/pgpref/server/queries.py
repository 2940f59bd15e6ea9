"""The SQL functions that take a query."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import plpy

from pgpref.errors import BadValue, NotExact, PrefError
from pgpref.query import explain as explanation
from pgpref.query.catalog import Type
from pgpref.query.parse import parse_query
from pgpref.query.plan import Plan, plan_rule
from pgpref.query.render.sql import Writer, literal, parameter_type
from pgpref.query.render.statement import Rewriter
from pgpref.query.resolve import resolve
from pgpref.query.tree import Query
from pgpref.server import catalog

_MAX_CACHED = 64
_ARGUMENT_TYPES = ["pg_catalog.jsonb", "pg_catalog.float8", "pg_catalog.int8"]
_EXPLAINED_SESSIONS = 100


class _Compiled:
    """The statement for one query text, good while the version of its tables stays the same."""

    def __init__(self, source: str, params: str, values: list[Any], sampling: bool) -> None:
        self.query = query = parse_query(source, values)
        _require_values(query, values)
        self.params = params
        self.names = catalog.sql_names(query)
        self.version, _ = catalog.version(self.names)
        plans = _plans(query)
        writer = Writer(source, _from_jsonb, _types(values))
        rewriter = _rewriter(query, plans, writer)
        if any(len(plan.rule.sessions) > 1 for plan in plans):
            if not sampling:
                raise _across_sessions(query, plans)
            from pgpref.query.worlds import MAX_CLAUSES

            self.sql = rewriter.across_sessions(MAX_CLAUSES)
        else:
            self.sql = rewriter.sampled() if sampling else rewriter.exact()
        self.casts = writer.casts
        self.check_constants(params)
        self.prepared: Any = None

    def check_constants(self, params: str) -> None:
        _check_constants(self.query, self.casts, params)


_compiled: dict[tuple[object, ...], _Compiled] = {}


def run(source: str, params: str, tolerance: float, seed: int, boolean: bool) -> list[tuple[Any, ...]]:
    """The answers of a query over small tables, from a prepared plan. Otherwise one row with the SQL to
    execute, since PL/Python's plans are never parallel."""
    if not 0 <= tolerance < 1:
        raise BadValue(f"tolerance must be at least 0 and below 1, not {tolerance}")
    values, types = _values_and_types(params)
    key = (source, types, tolerance > 0)
    compiled = _compiled.pop(key, None)
    version, small = catalog.version(compiled.names) if compiled else (None, False)
    if (
        compiled is None
        or version != compiled.version
        or (compiled.query.has_inlined_parameters and params != compiled.params)
    ):
        compiled, small = _Compiled(source, params, values, tolerance > 0), False
    if len(_compiled) >= _MAX_CACHED:
        del _compiled[next(iter(_compiled))]
    _compiled[key] = compiled
    if boolean and (head := compiled.query.rules[0].head):
        hint = "Empty the head, as in Q(), or call pref.query."
        raise BadValue(
            "confidence needs a Boolean query", hint=hint, source=source, position=head[0].position
        )
    _warn_of_missing_quotes(compiled.query)
    if not small:
        if params != compiled.params:
            compiled.check_constants(params)
        return [(None, None, None, None, compiled.sql)]
    try:
        with _plain_errors():
            compiled.prepared = compiled.prepared or plpy.prepare(compiled.sql, _ARGUMENT_TYPES)
            return [(*row.values(), None) for row in compiled.prepared.execute([params, tolerance, seed])]
    except PrefError as error:
        if error.sqlstate.startswith("22"):
            compiled.check_constants(params)
        raise


def rewrite(source: str | None, params: str | None) -> str | None:
    if source is None:
        return None
    values = None if params is None else _values_and_types(params)[0]
    query = parse_query(source, values)
    if values is not None:
        _require_values(query, values)
    for variable in query.rules[0].head:
        if variable.name == "probability":
            message = 'a head variable cannot be named "probability"'
            raise BadValue(message, hint="Rename it.", source=source, position=variable.position)
    plans = _plans(query)
    if any(len(plan.rule.sessions) > 1 for plan in plans):
        raise _across_sessions(query, plans)
    _warn_of_missing_quotes(query)
    writer = Writer(source, _parameter_sql(params), _types(values or []))
    sql = _rewriter(query, plans, writer).view()
    if values is not None or not query.parameters:
        _check_constants(query, writer.casts, "[]")
    return sql


def explain(source: str | None, params: str | None) -> Iterator[str]:
    if source is None:
        return
    values = None if params is None else _values_and_types(params)[0]
    query = parse_query(source, values)
    plans = _plans(query)
    yield from explanation.describe_rules(plans)
    if any(len(plan.rule.sessions) > 1 for plan in plans):
        yield explanation.ACROSS_SESSIONS
    elif values is None and query.parameters:
        yield explanation.NEEDS_PARAMETERS
    else:
        _require_values(query, values or [])
        writer = Writer(source, _parameter_sql(params), _types(values or []))
        sql = _rewriter(query, plans, writer).first_sessions(_EXPLAINED_SESSIONS)
        _check_constants(query, writer.casts, "[]")
        with _plain_errors():
            row = plpy.execute(sql)[0]
        yield from explanation.describe_methods(row["question"], json.loads(row["sessions"] or "[]"))


def _warn_of_missing_quotes(query: Query) -> None:
    for variable in query.maybe_unquoted:
        plpy.warning(
            f"pgpref: {variable.name} at character {variable.position + 1} is a variable that is used once, "
            "so it matches anything",
            hint=f"For the text, write '{variable.name}'. For any value, write _.",
        )


def _plans(query: Query) -> list[Plan]:
    return [plan_rule(rule) for rule in resolve(query, catalog.tables(query))]


def _rewriter(query: Query, plans: list[Plan], writer: Writer) -> Rewriter:
    return Rewriter(plans, [variable.name for variable in query.rules[0].head], writer)


def _from_jsonb(number: int) -> str:
    return f"pg_catalog.jsonb_array_element_text($1, {number - 1})"


def _parameter_sql(params: str | None) -> Callable[[int], str]:
    """Values become constants. Without them the statement keeps its $n, for PREPARE."""
    if params is None:
        return "${}".format
    texts = json.loads(params, parse_int=str, parse_float=str)
    return lambda number: (
        "NULL"
        if (text := texts[number - 1]) is None
        else literal(text if isinstance(text, str) else json.dumps(text))
    )


def _types(values: Sequence[object]) -> tuple[Type | None, ...]:
    return tuple(map(parameter_type, values))


@lru_cache(maxsize=1)
def _values_and_types(params: str) -> tuple[list[Any], tuple[Type | None, ...]]:
    try:
        values = json.loads(
            params, parse_int=lambda digits: int(digits) if len(digits) < 30 else float(digits)
        )
    except RecursionError:
        values = None
    if not isinstance(values, list) or any(isinstance(value, list | dict) for value in values):
        hint = """Write them as in '["BS", 30]', or use jsonb_build_array."""
        raise BadValue("params must be a JSON array of strings, numbers, Booleans and nulls", hint=hint)
    return values, _types(values)


def _require_values(query: Query, values: Sequence[object]) -> None:
    for number, position in query.parameters.items():
        if number > len(values):
            hint = """Pass the values as a JSON array, as in params => '["BS", 30]'."""
            raise BadValue(
                f"no value was given for ${number}", hint=hint, source=query.source, position=position
            )


def _check_constants(query: Query, casts: dict[str, int], params: str) -> None:
    """Point at a constant that its column's type rejects, rather than into the rewritten SQL."""
    for sql, position in casts.items():
        try:
            plpy.prepare(f"SELECT {sql} IS NULL", _ARGUMENT_TYPES[:1]).execute([params])
        except plpy.SPIError as error:
            if not error.sqlstate.startswith(("22", "42")):
                raise
            hint = "Check the value, and the order of the terms in its atom."
            raise BadValue(str(error), hint=hint, source=query.source, position=position) from None


def _across_sessions(query: Query, plans: list[Plan]) -> NotExact:
    sessions = next(plan.rule.sessions for plan in plans if len(plan.rule.sessions) > 1)
    return NotExact(
        "the query is not sessionwise, so it cannot be answered exactly",
        detail=explanation.why_not_sessionwise(sessions),
        hint="To read one session, repeat the same variables without _ in each preference atom. "
        "To compare sessions, call pref.query with a tolerance, as in tolerance => 0.01.",
        source=query.source,
        position=sessions[1].position,
    )


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Pass on an error of the rewritten SQL without its position, which the caller's text does not have."""
    try:
        yield
    except plpy.SPIError as error:
        _, detail, hint, *_ = error.spidata
        message = str(error).removeprefix("pgpref: ")
        raise PrefError(message, detail=detail, hint=hint, sqlstate=error.sqlstate) from None
