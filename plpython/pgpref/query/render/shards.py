"""Answer a query on the shards of a foreign or partitioned table, which return one tally per answer.

postgres_fdw ships an aggregate over one foreign table, with values from outer rows as its parameters.
So the ordinary tables are joined here, without the sessions, into a few *groups*: a binding with the
keys of the sessions that have it. For each group, all the shards run at once under UNION ALL.
"""

from collections.abc import Sequence
from typing import NamedTuple

from pgpref.query.catalog import TEXT, Table
from pgpref.query.conditions import conditions_of, items_of
from pgpref.query.plan import RulePlan
from pgpref.query.render.labels import RuleSql, SqlStatement, column_values
from pgpref.query.render.sessions import has_voters, joined_bindings, model_of, voters_of, weight_of
from pgpref.query.render.sql import Join, Value, group_by, literal, nested, operator, qualified, select

# Each group scans the shards once. Past this many, fetching the sessions is the cheaper way.
MAX_GROUPS = 1000


class _Split(NamedTuple):
    """A rule, apart from its binding, as a part for this server and a part for each shard."""

    group_columns: list[str]
    group_keys: str  # the aggregate of one session column, or empty
    group_clauses: str
    head: list[str]  # over the groups `g` and the shards' rows `partial`
    shard_columns: list[str]
    shard_clauses: list[str]
    alias: str
    may_have_many_groups: bool


def can_run_on_shards(plans: Sequence[RulePlan]) -> bool:
    tables = {plan.rule.sessions[0].table.oid if plan.rule.sessions else 0 for plan in plans}
    return len(tables) == 1 and all(obstacle(plan) is None for plan in plans)


def obstacle(plan: RulePlan) -> str | None:
    """What keeps a rule from running on the shards, if anything does."""
    rule = plan.rule
    if len(rule.sessions) != 1 or not rule.sessions[0].table.shards:
        return "it does not read one sharded table"
    of_session = set(plan.session_variables)
    joined = {name for block in plan.blocks if block.kind != "set" for name in block.keys}
    in_sets = {name for each in rule.sets for name in each.variables}
    if of_session & {*conditions_of(plan).supplied, *in_sets}:
        return "a session variable stands for an item, or is used inside first or last"
    head_items = set(rule.head) & set(items_of(plan, rule.sessions[0]))
    if head_items - joined or (head_items and rule.sessions[0].conditions):
        return "the items in its head come from the models"
    if not all(
        set(each.variables) <= of_session or set(each.variables) <= joined for each in plan.comparisons
    ):
        return "it compares a session column with a head variable"
    if any(column.type.category == "A" for column, _ in rule.sessions[0].terms):
        return "it uses a session column of arrays"
    return None


class OnShards:
    def __init__(self, statement: SqlStatement, rules: Sequence[RuleSql], head: Sequence[str]) -> None:
        self._statement = statement
        self._head = head
        self._table: Table = rules[0].plan.rule.sessions[0].table
        self._splits = [self._split(rule) for rule in rules]
        self._binding = joined_bindings([rule.binding(number) for number, rule in enumerate(rules)])

    @property
    def is_one_scan(self) -> bool:
        return all(split == self._splits[0] for split in self._splits)

    def tallies(self, fetched_tallies: Sequence[str]) -> str:
        """`fetched_tallies` gives the same rows without the shards' help, before and after a WHERE clause."""
        split, define = self._splits[0], self._statement.define
        named = [f"{sql} AS key_{number}" for number, sql in enumerate(split.group_columns)]
        binding = f"pg_catalog.convert_to({self._binding}, 'UTF8') AS binding"
        columns = [binding, *named, *filter(None, [split.group_keys])]
        grouping = group_by(map(str, range(1, len(named) + 2))) if split.group_keys else ""
        groups = define("groups", select(columns, split.group_clauses, grouping), materialized=True)
        shards = ", ".join(literal(qualified(shard)) for shard in self._table.shards)
        table = literal(qualified(self._table.name))
        check = f"WHERE pref._require_shards({table}, ARRAY[{shards}]::pg_catalog.regclass[])"
        few = f"(SELECT pg_catalog.count(*) FROM {groups}) {operator('<=')} {MAX_GROUPS}"
        asked = select(["pg_catalog.gen_random_uuid() AS token", "question"], "FROM question", check)
        session = f"{model_of(self._table, split.alias)}, {voters_of(self._table, split.alias)}"
        session += f", {weight_of(self._table, split.alias)}" if self._table.weight else ""
        tally = f"pref._infer_on_shard({session}, q.token, q.question, g.binding)"
        # Without this filter the planner sees no gain in shipping a GROUP BY that has many groups.
        possible = f"HAVING ({tally})[0] {operator('>')} 0" if split.shard_columns else ""
        shard_columns = [f"{sql} AS key_{number}" for number, sql in enumerate(split.shard_columns)]
        partials = "\nUNION ALL\n".join(
            select([*shard_columns, f"{tally} AS tally"], clauses, group_by(split.shard_columns), possible)
            for clauses in split.shard_clauses
        )
        rows = select(
            [
                *(f"{sql} AS {name}" for sql, name in zip(split.head, self._head, strict=True)),
                "partial.tally",
            ],
            f"FROM {define('asked', asked, materialized=True)} AS q CROSS JOIN {groups} AS g",
            f"CROSS JOIN LATERAL {nested(partials)} AS partial",
            f"WHERE {few}" if split.may_have_many_groups else "",
        )
        if split.may_have_many_groups:
            before, after = fetched_tallies
            rows += "\nUNION ALL\n" + "\n".join(filter(None, [before, f"WHERE NOT {few}", after]))
        columns = [*self._head, "pref._pool(tally) AS tally"]
        return select(columns, f"FROM {nested(rows)} AS partials", group_by(self._head))

    def _split(self, rule: RuleSql) -> _Split:
        plan, writer = rule.plan, self._statement.writer
        session, of_session = plan.rule.sessions[0], set(plan.session_variables)
        local = Join(writer)
        rule.join_blocks(local, [])
        local.compare(each for each in plan.comparisons if not set(each.variables) <= of_session)
        rule.supply_items(local)
        keys = [name for name in plan.session_variables if name in local.bound]
        heads = [name for name in plan.rule.head if name not in of_session]
        group_values = [local.bound[name].sql for name in heads]
        group_keys, clauses, alias = "", [], rule.alias("shard")
        for shard in self._table.shards:
            remote = Join(writer.for_shards())
            remote.add(f"{qualified(shard)} AS {alias}", column_values(session, alias, plan.equalities))
            remote.conditions += has_voters(self._table, alias)
            remote.compare(each for each in plan.comparisons if set(each.variables) <= of_session)
            del group_values[len(heads) :]
            for name in keys:
                column, key = remote.bound[name], local.bound[name]
                if column.type != key.type and {column.type.category, key.type.category} not in (
                    {"N"},
                    {"D"},
                ):
                    key = Value(key.text, TEXT)
                if name == keys[0]:
                    group_keys, sent = f"pg_catalog.array_agg({key.sql}) AS keys", "ANY (g.keys)"
                else:
                    sent = f"g.key_{len(group_values)}"
                    group_values.append(key.sql)
                remote.conditions.append(writer.equality(column, Value(sent, key.type), session.position))
            clauses.append(remote.sql)
        shard_heads = [name for name in plan.rule.head if name in of_session]
        head = [
            f"partial.key_{shard_heads.index(name)}" if name in of_session else f"g.key_{heads.index(name)}"
            for name in plan.rule.head
        ]
        shard_columns = [remote.bound[name].sql for name in shard_heads]
        many = bool(keys or set(heads) & set(items_of(plan, session)))
        return _Split(group_values, group_keys, local.sql, head, shard_columns, clauses, alias, many)
