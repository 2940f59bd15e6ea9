"""Warn of a query's slips, and refuse those that can mean nothing."""

import json
from collections.abc import Iterable, Sequence

import plpy

from pgpref.errors import BadValue
from pgpref.models.checks import nearest_hint
from pgpref.query.plan import RulePlan
from pgpref.query.slips import Check
from pgpref.query.tree import Constant, Query
from pgpref.server.postgres.statements import CheckQuery

Warnings = list[tuple[str, str]]  # each a message and a hint


def warn(warnings: Warnings) -> None:
    for message, hint in dict(warnings).items():
        plpy.warning(f"pgpref: {message}", hint=hint)


def missing_quotes(query: Query) -> Warnings:
    return [
        (
            f"{each.name} at character {each.position + 1} is a variable that is used once, "
            "so it matches anything",
            f"For the text, write '{each.name}'. For any value, write _.",
        )
        for each in query.maybe_unquoted
    ]


def found(checks: Iterable[tuple[Check, CheckQuery]], params: str) -> Warnings:
    return [_warning(check, row) for check, evaluation in checks for row in evaluation.rows(params)]


def _warning(check: Check, row: str | None) -> tuple[str, str]:
    if row is None:
        return f"no row matches the label {check.subject}", "Check its values, and the order of its terms."
    item, ranked = json.loads(row)
    return f"no session that the query reads from {check.subject} ranks '{item}'", nearest_hint(item, ranked)


def named_items(plans: Sequence[RulePlan]) -> list[Constant]:
    return [term for plan in plans for term in plan.rule.item_terms if isinstance(term, Constant)]


def refuse_empty_names(query: Query, items: list[Constant], values: Sequence[object]) -> None:
    for item in items:
        is_given = item.kind == "parameter" and int(item.text) <= len(values)
        if (values[int(item.text) - 1] if is_given else item.text) == "":
            raise BadValue("an item's name must not be empty", source=query.source, position=item.position)
