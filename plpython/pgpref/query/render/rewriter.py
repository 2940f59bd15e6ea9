"""Whole statements: join each session to its labels, infer, and combine the sessions of each answer."""

from collections.abc import Sequence
from typing import NamedTuple

from pgpref.query.catalog import TEXT, Table
from pgpref.query.plan import RulePlan, unique
from pgpref.query.questionnaire import VERSION
from pgpref.query.render.labels import RuleSql, SqlStatement, constant_conditions
from pgpref.query.render.sessions import has_voters, joined_bindings, model_of, voters_of, weight_of
from pgpref.query.render.shards import OnShards, can_run_on_shards
from pgpref.query.render.sql import (
    Join,
    Value,
    Writer,
    attribute,
    group_by,
    indented,
    literal,
    nested,
    operator,
    qualified,
    select,
)

# Python keeps the question under a random token, so that it is read once and no other role can ask for it.
# The token is drawn from the question's row, so that a rescan under new parameters draws another. Being
# volatile, it also keeps the planner from copying the aggregate into a HAVING clause.
_QUESTION = "(SELECT pg_catalog.gen_random_uuid() FROM question), (SELECT question FROM question)"
_TOLERANCE_AND_SEED = "$2, $3"


class _Branch(NamedTuple):
    """The rows that one rule gives."""

    table: Table | None
    head: list[Value]
    binding: str
    clauses: str
    aliases: list[str]  # of its sessions


class Rewriter:
    """Makes one statement. Those for `pref.query` take its params, tolerance and seed as $1 to $3."""

    def __init__(
        self, plans: Sequence[RulePlan], names: Sequence[str], writer: Writer, in_steps: bool = False
    ) -> None:
        self._plans = plans
        self._names = names
        self._writer = writer
        self._statement = SqlStatement(writer)
        self._statement.is_in_steps = in_steps
        self._rules: dict[int, RuleSql] = {}
        self._head = [f"answer_{number}" for number in range(1, len(names) + 1)]
        self._shown = self._head  # in the types of their columns, once those are known
        self._has_certain_rules = any(not plan.rule.sessions for plan in plans)
        self._has_weights = any(session.table.weight for plan in plans for session in plan.rule.sessions)
        self._session_columns = ["model", "voters", *["weight"] * self._has_weights]

    def view(self, counts_sessions: bool) -> str:
        """A column for each head variable, then the probability, and perhaps the expected sessions."""
        self._statement.may_outlive_keys = True
        tallies = self._tallies()
        head = [f"{sql} AS {attribute(name)}" for sql, name in zip(self._shown, self._names, strict=True)]
        return self._finish([*head, *self._figures()[: 1 + counts_sessions]], tallies)

    def exact(self) -> str:
        return self._answers(self._tallies(), "0::pg_catalog.float8")

    def sampled(self) -> str:
        # Equal rows become one row of several voters, so that the rows of an answer get different seeds.
        keys = [*self._head, "model", "binding"]
        sums, expected = ["pg_catalog.sum(pref._voters(voters)) AS voters"], "e.expected_sessions"
        if self._has_weights:
            sums.append("pg_catalog.sum(pref._times_weight(voters, weight)) AS weight")
            share = f"{expected} {operator('/')} voters"
            expected = f"CASE WHEN voters {operator('>')} 0 THEN pref._weighted({share}, weight) ELSE 0 END"
        pooled = select([*keys, *sums], f"FROM {self._sessions()}", group_by(keys))
        self._define_question()
        estimate = f"pref._session_estimate(model, {_QUESTION}, binding, voters, {_TOLERANCE_AND_SEED})"
        columns = [
            *self._head,
            f"pref._pool(pg_catalog.point(e.probability, {expected})) AS tally",
            "pg_catalog.bool_or(e.sampled) AS sampled",
        ]
        tallies = select(
            columns, f"FROM {nested(pooled)} AS pooled, LATERAL {estimate} AS e", group_by(self._head)
        )
        return self._answers(tallies, "CASE WHEN sampled THEN $2 ELSE 0 END")

    def across_sessions(self, limit: int) -> str:
        """Lists every combination of rows that some rule may match, and samples worlds over those rows."""
        tables = {session.table.oid: session.table for plan in self._plans for session in plan.rule.sessions}
        rows = {oid: self._numbered_rows(table, self._plans) for oid, table in tables.items()}
        branches = self._with_common_types([self._branch(number, rows) for number in range(len(self._plans))])
        selects = []
        for plan, branch in zip(self._plans, branches, strict=True):
            ids = [
                f"pg_catalog.concat('{list(tables).index(session.table.oid)}.', {alias}.pgpref_row)"
                for session, alias in zip(plan.rule.sessions, branch.aliases, strict=True)
            ]
            columns = [f"{branch.binding} AS binding", f"ARRAY[{', '.join(ids)}]::pg_catalog.text[] AS ids"]
            selects.append(select([*self._named(branch.head), *columns], branch.clauses))
        limited = "\nUNION ALL\n".join(selects) + f"\nLIMIT {limit + 1}"
        combinations = self._statement.define("combinations", limited, materialized=True)
        self._define_question()
        sessions = "\nUNION ALL\n".join(
            f"SELECT pg_catalog.concat('{number}.', r.pgpref_row) AS id, {model_of(table, 'r')} AS model, "
            f"{voters_of(table, 'r')} AS voters FROM {rows[oid]} AS r"
            for number, (oid, table) in enumerate(tables.items())
        )
        used = select(
            ["pg_catalog.json_build_array(id, model::pg_catalog.text, voters)::pg_catalog.text"],
            f"FROM {nested(sessions)} AS sessions",
            f"WHERE id {operator('=')} ANY (SELECT pg_catalog.unnest(ids) FROM {combinations})",
        )
        lines = "pg_catalog.string_agg(pg_catalog.json_build_array(binding, ids)::pg_catalog.text, E'\\n')"
        answer = f"pg_catalog.concat_ws(E'\\n', {self._answer()}, {lines})"
        answers = select([answer], f"FROM {combinations}", group_by(self._head))
        count = f"(SELECT pg_catalog.count(*) FROM {combinations})"
        lists = [
            f"CASE WHEN {count} {operator('<=')} {limit} THEN ARRAY{nested(each)} END"
            for each in (used, answers)
        ]
        arguments = ["(SELECT question FROM question)", *lists, count, _TOLERANCE_AND_SEED]
        call = "pref._across_sessions" + nested(",\n".join(arguments))
        columns = ["answer", "probability", "NULL::pg_catalog.float8 AS expected_sessions", "error"]
        where = f"WHERE probability {operator('>')} 0" if self._head else ""
        return self._statement.finish(select(columns, f"FROM {call}", where))

    def first_sessions(self, limit: int) -> str:
        """JSON with the question, and the model and binding of a few sessions, for `explain`."""
        sessions = self._sessions()
        self._define_question()
        question = "(SELECT question::pg_catalog.text FROM question)"
        listed = "pg_catalog.json_agg(ARRAY[model::pg_catalog.text, binding])"
        columns = [f"pg_catalog.json_build_array({question}, {listed})::pg_catalog.text"]
        return self._statement.finish(
            select(columns, f"FROM (SELECT * FROM {sessions} WHERE model IS NOT NULL LIMIT {limit}) AS first")
        )

    def _answers(self, tallies: str, error: str) -> str:
        return self._finish([f"{self._answer()} AS answer", *self._figures(), f"{error} AS error"], tallies)

    def _figures(self) -> list[str]:
        expected = "NULL::pg_catalog.float8" if self._has_certain_rules else "(tally)[1]"
        return ["(tally)[0] AS probability", f"{expected} AS expected_sessions"]

    def _answer(self) -> str:
        pairs = [f"{literal(name)}, {column}" for name, column in zip(self._names, self._shown, strict=True)]
        return f"pg_catalog.jsonb_build_object({', '.join(pairs)})"

    def _finish(self, columns: list[str], tallies: str) -> str:
        where = f"WHERE (tally)[0] {operator('>')} 0" if self._head else ""
        return self._statement.finish(select(columns, f"FROM {nested(tallies)} AS answers", where))

    def _tallies(self) -> str:
        """For each answer, the point (chance that any session matches, expected number that do)."""
        sessions = self._sessions()
        self._define_question()
        tally = f"pref._infer({', '.join(self._session_columns)}, {_QUESTION}, binding) AS tally"
        scan, grouping = select([*self._head, tally], f"FROM {sessions}"), group_by(self._head)
        if can_run_on_shards(self._plans):
            rules = [RuleSql(self._statement, plan) for plan in self._plans]
            if (shards := OnShards(self._statement, rules, self._head)).is_one_scan:
                return shards.tallies([scan, grouping])
        return f"{scan}\n{grouping}".strip()

    def _define_question(self) -> None:
        rules = [self._rules[number].question() for number in range(len(self._plans))]
        entries = [f"'version', {VERSION}", "'rules', ARRAY[\n" + indented(",\n".join(rules)) + "\n]"]
        if long_labels := unique(self._statement.long_labels):
            labels = "\nUNION ALL ".join(f"SELECT _reference, _items FROM {name}" for name in long_labels)
            by_digest = select(
                ["pg_catalog.json_object_agg(_reference, _items)"],
                f"FROM {nested(labels)} AS labels",
                "WHERE pg_catalog.starts_with(_reference, '\"')",
            )
            entries.append(f"'by_digest', {nested(by_digest)}")
        question = "pg_catalog.json_build_object" + nested(",\n".join(entries))
        self._statement.define("question", f"SELECT {question} AS question", materialized=True)

    def _sessions(self) -> str:
        """Define a row for each session and answer, with all the rules that read that session."""
        numbers: dict[int, list[int]] = {}
        for number, plan in enumerate(self._plans):
            numbers.setdefault(plan.rule.sessions[0].table.oid if plan.rule.sessions else 0, []).append(
                number
            )
        groups = [self._branches_of_table(group) for group in numbers.values()]
        typed = iter(self._with_common_types([branch for group in groups for branch in group]))
        selects = [self._rows([next(typed) for _ in group]) for group in groups]
        return self._statement.define("sessions", "\nUNION ALL\n".join(selects))

    def _branches_of_table(self, numbers: list[int]) -> list[_Branch]:
        """Rules that select the same rows share one scan; otherwise the rows are numbered and regrouped."""
        first, *others = branches = [self._branch(number, {}) for number in numbers]
        if all((other.head, other.clauses) == (first.head, first.clauses) for other in others):
            return [first._replace(binding=joined_bindings([branch.binding for branch in branches]))]
        if first.table is None:
            return branches
        rows = {
            first.table.oid: self._numbered_rows(first.table, [self._plans[number] for number in numbers])
        }
        return [self._branch(number, rows) for number in numbers]

    def _rows(self, branches: list[_Branch]) -> str:
        selects = []
        regrouped = len(branches) > 1 and branches[0].table is not None
        for branch in branches:
            values = ["NULL::pref.model_text", "NULL::pg_catalog.float8", "NULL::pg_catalog.float8"]
            if branch.table:
                values = [of(branch.table, branch.aliases[0]) for of in (model_of, voters_of, weight_of)]
            columns = [f"{sql} AS {name}" for sql, name in zip(values, self._session_columns, strict=False)]
            if regrouped:
                columns.append(f"{branch.aliases[0]}.pgpref_row")
            selects.append(
                select([*self._named(branch.head), *columns, f"{branch.binding} AS binding"], branch.clauses)
            )
        union = "\nUNION ALL\n".join(selects)
        if not regrouped:
            return union
        columns = [*self._head, *self._session_columns]
        bindings = "pg_catalog.string_agg(binding, ',' ORDER BY binding COLLATE pg_catalog.\"C\") AS binding"
        return select(
            [*columns, bindings], f"FROM {nested(union)} AS rules", group_by(["pgpref_row", *columns])
        )

    def _named(self, head: list[Value]) -> list[str]:
        return [f"{value.sql} AS {column}" for value, column in zip(head, self._head, strict=True)]

    def _branch(self, number: int, numbered_rows: dict[int, str]) -> _Branch:
        plan = self._plans[number]
        rule = self._rules[number] = RuleSql(self._statement, plan)
        join = Join(self._writer)
        aliases, models = [], []
        for session in plan.rule.sessions:
            aliases.append(rule.add_atom(join, session, numbered_rows.get(session.table.oid)))
            models.append(f"{aliases[-1]}.{attribute(session.table.models[0])}")
            join.conditions += has_voters(session.table, aliases[-1])
            join.conditions += [f"{models[-1]} IS NOT NULL"] if numbered_rows else []
        rule.join_blocks(join, models)
        join.compare(plan.comparisons)
        rule.supply_items(join)
        table = plan.rule.sessions[0].table if plan.rule.sessions else None
        head = [join.bound[name] for name in plan.rule.head]
        return _Branch(table, head, rule.binding(number), join.sql, aliases)

    def _numbered_rows(self, table: Table, plans: Sequence[RulePlan]) -> str:
        """Give rows an identity, which neither views nor tables without a key have."""
        sessions = [each for plan in plans for each in plan.rule.sessions if each.table.oid == table.oid]
        names = [column.name for session in sessions for column, _ in session.terms]
        names += filter(None, [*table.models, table.voters, table.weight])
        columns = [f"r.{attribute(name)}" for name in unique(names)]
        filters = [" AND ".join(constant_conditions(session, "r", self._writer)) for session in sessions]
        where = "WHERE " + " OR ".join(unique(f"({each})" for each in filters)) if all(filters) else ""
        numbered = ["pg_catalog.row_number() OVER () AS pgpref_row", *columns]
        sql = select(numbered, f"FROM {qualified(table.name)} AS r", where)
        return self._statement.define("numbered_rows", sql, materialized=True)

    def _with_common_types(self, branches: list[_Branch]) -> list[_Branch]:
        """Where the rules disagree on the type of a head variable, use its exact text."""
        columns = []
        for values in zip(*(branch.head for branch in branches), strict=True):
            kinds = {(value.type, value.origin) for value in values}
            is_typed = len(kinds) == 1 or {value.type.category for value in values} in ({"N"}, {"D"})
            columns.append([value if is_typed else Value(value.under(TEXT).text, TEXT) for value in values])
        self._shown = [
            column[0].named(name).typed.sql for column, name in zip(columns, self._head, strict=True)
        ]
        return [branch._replace(head=[each[n] for each in columns]) for n, branch in enumerate(branches)]
