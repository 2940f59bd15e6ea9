"""Look for the slips that make a query answer 0% or 100% without an error, such as a misspelt name."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pgpref.events.language import RankComparison, labels_of
from pgpref.query.conditions import written
from pgpref.query.plan import Block, RulePlan
from pgpref.query.render.labels import column_values, constant_conditions
from pgpref.query.render.sql import Join, Writer, attribute, literal, nested, operator, qualified, select
from pgpref.query.resolve import Session, TableAtom
from pgpref.query.tree import Constant, Variable

# If these have no rows in common, the whole label has none. Planning more would cost as much as the query.
_MAX_ATOMS = 5


class Check(NamedTuple):
    """`sql` gives a row if the slip was made: NULL for a label, or an item and a session's items."""

    sql: str
    subject: str
    is_implied: bool  # any answer shows that it was not made


def checks_of(plans: Sequence[RulePlan], writer: Writer) -> list[Check]:
    checks = [check for plan in plans for check in (*_of_items(plan, writer), *_of_labels(plan, writer))]
    return list(
        dict.fromkeys(check._replace(is_implied=check.is_implied and len(plans) == 1) for check in checks)
    )


def _of_items(plan: RulePlan, writer: Writer) -> Iterator[Check]:
    for session in plan.rule.sessions:
        terms = {term: True for edge in session.edges for term in edge}
        for condition in session.conditions:
            for label in labels_of(condition):
                if isinstance(term := plan.rule.rank_arguments[label], Constant):
                    terms[term] = terms.get(term) or isinstance(condition, RankComparison)
        for term, is_implied in terms.items():
            if isinstance(term, Constant):
                yield Check(
                    _unranked(session, writer.item(term), writer), session.table.name.name, is_implied
                )


def _unranked(session: Session, item: str, writer: Writer) -> str:
    model = f"r.{attribute(session.table.models[0])}"
    rows = f"FROM {qualified(session.table.name)} AS r WHERE "
    rows += "".join(f"{condition} AND " for condition in constant_conditions(session, "r", writer))
    # Searching the stored text, where only an escape can hide a name, is far faster than reading the model.
    may_rank = " OR ".join(
        f"pg_catalog.strpos({model}::pg_catalog.text, {text}) {operator('>')} 0"
        for text in (f"(SELECT pg_catalog.to_json({item})::pg_catalog.text)", literal("\\"))
    )
    ranks = f"CASE WHEN {may_rank} THEN {item} {operator('=')} ANY (pref.items({model})) END"
    return select(
        [f"pg_catalog.json_build_array({item}, pref.items({model}))::pg_catalog.text"],
        f"{rows}{model} IS NOT NULL AND {item} IS NOT NULL AND NOT EXISTS {nested(select([], rows + ranks))}",
        "LIMIT 1",
    )


def _of_labels(plan: RulePlan, writer: Writer) -> Iterator[Check]:
    items = {term.name for term in plan.rule.item_terms if isinstance(term, Variable)}
    for block in (block for outer in plan.blocks for block in outer.with_inner()):
        names = block.labels or [name for name in block.keys if name in items]
        if names and block.atoms and not block.inner:
            yield _of_block(block, names[0], plan, writer)


def _of_block(block: Block, name: str, plan: RulePlan, writer: Writer) -> Check:
    join, atoms = Join(writer), block.atoms[:_MAX_ATOMS]
    for number, atom in enumerate(atoms):
        join.add(
            f"{qualified(atom.table.name)} AS r{number}", column_values(atom, f"r{number}", plan.equalities)
        )
    comparisons = [each for each in block.comparisons if set(each.variables) <= set(join.bound)]
    join.compare(comparisons)
    body = [
        *map(_atom_text, atoms),
        *(f"{_shown(c.left)} {c.operator} {_shown(c.right)}" for c in comparisons),
    ]
    sql = f"SELECT NULL::pg_catalog.text WHERE NOT EXISTS {nested(select([], join.sql))}"
    return Check(sql, f"{_shown(Variable(name))}: {', '.join(body)}", block.kind != "set")


def _atom_text(atom: TableAtom) -> str:
    terms = ", ".join(f"{column.name}: {_shown(term)}" for column, term in atom.terms)
    return f"{atom.table.name.name}({terms})"


def _shown(term: Variable | Constant) -> str:
    return term.name.partition("#")[0] if isinstance(term, Variable) else written(term)
