"""The SQL functions that take a query."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import plpy

from pgpref import limits
from pgpref.arguments import checked_tolerance
from pgpref.caches import Shelf, memoized
from pgpref.errors import BadValue, NotExact, PrefError
from pgpref.query import explain as explanation
from pgpref.query.catalog import Type
from pgpref.query.parse import parse_query
from pgpref.query.plan import RulePlan, plan_rules
from pgpref.query.render.rewriter import Rewriter
from pgpref.query.render.sql import Writer, literal, parameter_type
from pgpref.query.resolve import resolve
from pgpref.query.slips import Check, checks_of
from pgpref.query.tree import Query
from pgpref.server.postgres import backend, catalog, slips, snapshots, spi, statements
from pgpref.server.postgres.overlaps import Overlap, overlaps_of
from pgpref.server.postgres.preference_tables import Lineage
from pgpref.server.postgres.statements import CheckQuery, joining_as_written, plain_errors

_EXPLAINED_SESSIONS = 100
_KEPT_CHECKS = 20


class _Compiled:
    """The statement for one query text, good while the version of its tables stays the same."""

    def __init__(self, source: str, params: str, values: list[Any], sampling: bool) -> None:
        self.query = query = parse_query(source, values)
        _require_values(query, values)
        self.params = params
        self._types = _types(values)
        self._sampling = sampling
        self.names = catalog.sql_names(query)
        lineage = Lineage()
        self.plans, self.overlaps = _plans(query, lineage)
        self.consulted = lineage.relations.consulted
        self.version, _ = catalog.version(self.names, self.consulted)
        self.named_items = slips.named_items(self.plans)
        writer = Writer(source, _from_jsonb, self._types)
        self.sql = self._statement(writer)
        self.is_plain = not (backend.needs_recoding() or statements.has_many_joins(self.plans))
        self._casts = writer.casts
        self.check_constants(params)

    def _statement(self, writer: Writer) -> str:
        rewriter = _rewriter(self.query, self.plans, writer, statements.has_many_joins(self.plans))
        if not _compares_sessions(self.plans):
            return rewriter.sampled() if self._sampling else rewriter.exact()
        if not self._sampling:
            raise _across_sessions(self.query, self.plans)
        from pgpref.query.worlds import MAX_CLAUSES

        return rewriter.across_sessions(MAX_CLAUSES)

    def _writer_for_kept_plans(self) -> Writer:
        return Writer(self.query.source, _from_jsonb, self._types, is_kept=True)

    @cached_property
    def prepared(self) -> Any:
        return statements.prepare(self._statement(self._writer_for_kept_plans()))

    @cached_property
    def checks(self) -> list[tuple[Check, CheckQuery]]:
        checks = checks_of(self.plans, self._writer_for_kept_plans())
        return [(check, CheckQuery(check.sql, number < _KEPT_CHECKS)) for number, check in enumerate(checks)]

    def check_constants(self, params: str) -> None:
        _check_constants(self.query, self._casts, params)

    def warnings(self, params: str, has_answers: bool) -> slips.Warnings:
        checks = [each for each in self.checks if not (has_answers and each[0].is_implied)]
        return slips.found(checks, params) if checks else []


_compiled: Shelf[tuple[object, ...], _Compiled] = Shelf()


def _compile(source: str, params: str, sampling: bool) -> tuple[_Compiled, bool]:
    """The statement, and whether it has been asked before and reads only small tables."""
    values, types = _values_and_types(params)
    compiled = _compiled.get(key := (source, types, sampling))
    version, small = catalog.version(compiled.names, compiled.consulted) if compiled else (None, False)
    if (
        compiled is None
        or version != compiled.version
        or (compiled.query.has_inlined_parameters and params != compiled.params)
    ):
        compiled, small = _Compiled(source, params, values, sampling), False
        _compiled.keep(key, compiled, 200_000 + 100 * len(compiled.sql))
    slips.refuse_empty_names(compiled.query, compiled.named_items, values)
    return compiled, small


def run(source: str, params: str, tolerance: float, seed: int, boolean: bool) -> list[tuple[Any, ...]]:
    """The answers of a query. If they may be many, then instead one row with the SQL to execute."""
    checked_tolerance(tolerance)
    rows, warnings = snapshots.read(lambda: _run(source, params, tolerance, seed, boolean))
    slips.warn(warnings)
    return rows


def _run(
    source: str, params: str, tolerance: float, seed: int, boolean: bool
) -> tuple[list[tuple[Any, ...]], slips.Warnings]:
    compiled, small = _compile(source, params, tolerance > 0)
    if (head := compiled.query.rules[0].head) and boolean:
        hint = "Empty the head, as in Q(), or call pref.query."
        raise BadValue(
            "confidence needs a Boolean query", hint=hint, source=source, position=head[0].position
        )
    warnings, arguments = slips.missing_quotes(compiled.query), [params, tolerance, seed]
    try:
        with plain_errors():
            for overlap in compiled.overlaps:
                overlap.require_none_now()
            if small and compiled.is_plain:
                rows = compiled.prepared.execute(arguments)
            elif head and compiled.is_plain and not snapshots.is_renewed():
                statements.prepare(compiled.sql).cursor(arguments).close()  # this locks what it reads
                if params != compiled.params:
                    compiled.check_constants(params)
                return [(None, None, None, None, compiled.sql)], warnings + compiled.warnings(params, True)
            else:  # PL/Python's own plans are never parallel
                with joining_as_written(compiled.plans):
                    types = ("text", *statements.ARGUMENT_TYPES)
                    rows = spi.call("pref._execute", types, compiled.sql, *arguments)
            warnings += compiled.warnings(params, bool(rows) and rows[0]["probability"] > 0)
    except PrefError as error:
        if error.sqlstate.startswith("22"):
            compiled.check_constants(params)
        raise
    return [(*row.values(), None) for row in rows], warnings


def warn_of_no_answers(source: str, params: str, sampling: bool) -> None:
    compiled, _ = _compile(source, params, sampling)
    slips.warn(slips.found([each for each in compiled.checks if each[0].is_implied], params))


def rewrite(source: str | None, params: str | None, for_view: bool = False) -> str | None:
    if source is None:
        return None
    values = None if params is None else _values_and_types(params)[0]
    query = parse_query(source, values)
    if values is not None:
        _require_values(query, values)
    for variable in query.rules[0].head:
        if variable.name in ("probability", "expected_sessions")[: 1 + for_view]:
            message = f'a head variable cannot be named "{variable.name}"'
            raise BadValue(message, hint="Rename it.", source=source, position=variable.position)
    plans, overlaps = _plans(query, Lineage())
    if overlaps:  # the statement will be run over other rows than today's
        raise overlaps[0].refusal()
    if _compares_sessions(plans):
        raise _across_sessions(query, plans)
    slips.refuse_empty_names(query, slips.named_items(plans), values or [])
    if statements.has_many_joins(plans):
        hint = "Call pref.query, which plans such a query in less, or raise pref.max_memory."
        limits.require_memory(statements.planning_bytes(plans), "planning the rewritten query", hint)
    slips.warn(slips.missing_quotes(query))
    writer = Writer(source, _parameter_sql(params), _types(values or []))
    sql = _rewriter(query, plans, writer).view(counts_sessions=for_view)
    if values is not None or not query.parameters:
        _check_constants(query, writer.casts, "[]")
        # Its author may lack the right to read what its readers will.
        try:
            slips.warn(
                slips.found([(check, CheckQuery(check.sql)) for check in checks_of(plans, writer)], "[]")
            )
        except (PrefError, plpy.SPIError) as error:
            if error.sqlstate != "42501":
                raise
    return sql


def view_definition(source: str, params: str) -> str | None:
    return rewrite(source, params, for_view=True)


def explain(source: str | None, params: str | None) -> list[str]:
    return [] if source is None else snapshots.read(lambda: list(_explain(source, params)))


def _explain(source: str, params: str | None) -> Iterator[str]:
    values = None if params is None else _values_and_types(params)[0]
    query = parse_query(source, values)
    plans, overlaps = _plans(query, Lineage())
    for overlap in overlaps:
        overlap.require_none_now()
    slips.refuse_empty_names(query, slips.named_items(plans), values or [])
    yield from explanation.describe_rules(plans)
    if _compares_sessions(plans):
        yield explanation.ACROSS_SESSIONS
    elif values is None and query.parameters:
        yield explanation.NEEDS_PARAMETERS
    else:
        _require_values(query, values or [])
        writer = Writer(source, _parameter_sql(params), _types(values or []))
        sql = _rewriter(query, plans, writer, statements.has_many_joins(plans)).first_sessions(
            _EXPLAINED_SESSIONS
        )
        _check_constants(query, writer.casts, "[]")
        with plain_errors(), joining_as_written(plans):
            question, sessions = json.loads(CheckQuery(sql).rows("[]")[0] or "")
        yield from explanation.describe_methods(question, sessions or [])


def _compares_sessions(plans: list[RulePlan]) -> bool:
    return any(len(plan.rule.sessions) > 1 for plan in plans)


def _plans(query: Query, lineage: Lineage) -> tuple[list[RulePlan], list[Overlap]]:
    tables = catalog.tables(query, lineage)
    overlaps = overlaps_of(query, tables, lineage)
    return plan_rules(resolve(query, tables)), overlaps


def _rewriter(query: Query, plans: list[RulePlan], writer: Writer, in_steps: bool = False) -> Rewriter:
    return Rewriter(plans, [variable.name for variable in query.rules[0].head], writer, in_steps)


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


@memoized(lambda params: 300 + 20 * len(params))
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
            CheckQuery(f"SELECT ({sql} IS NULL)::pg_catalog.text").rows(params)
        except (PrefError, plpy.SPIError) as error:
            if not error.sqlstate.startswith(("22", "42")):
                raise
            hint = "Check the value, and the order of the terms in its atom."
            raise BadValue(str(error), hint=hint, source=query.source, position=position) from None


def _across_sessions(query: Query, plans: list[RulePlan]) -> NotExact:
    sessions = next(plan.rule.sessions for plan in plans if len(plan.rule.sessions) > 1)
    return NotExact(
        "the query is not sessionwise, so it cannot be answered exactly",
        detail=explanation.why_not_sessionwise(sessions),
        hint="To read one session, repeat the same variables without _ in each preference atom. "
        "To compare sessions, call pref.query with a tolerance, as in tolerance => 0.01.",
        source=query.source,
        position=sessions[1].position,
    )
