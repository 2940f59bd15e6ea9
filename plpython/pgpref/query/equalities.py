"""The one equality under which each variable is joined, grouped and printed.

The rewrite groups a table by a variable and then joins the groups to the sessions. Were the join coarser
than the grouping, a session would be counted twice; were it finer, a group would hide rows. So all the
columns of a variable are read as the type that PostgreSQL would compare them in.
"""

from collections.abc import Collection, Sequence

from pgpref.query.catalog import DOUBLE, TEXT, TIMESTAMPTZ, Type
from pgpref.query.resolve import ResolvedRule
from pgpref.query.tree import Variable

Equalities = dict[str, Type]  # a variable without an entry keeps the types of its columns


def equalities_of(rules: Sequence[ResolvedRule]) -> list[Equalities]:
    types = [_column_types(rule) for rule in rules]
    spelled = [_spelled(rule, own) for rule, own in zip(rules, types, strict=True)]
    # A union converts numbers and times, which must not merge two answers that one rule has kept apart.
    for names in zip(*(rule.head for rule in rules), strict=True):
        in_all = {each for name, own in zip(names, types, strict=True) for each in own.get(name, [TEXT])}
        if common_type(in_all) in (DOUBLE, TIMESTAMPTZ):
            for name, own in zip(names, types, strict=True):
                own[name] = in_all
    return [
        {name: common for name in own if (common := TEXT if name in exact else common_type(own[name]))}
        for own, exact in zip(types, spelled, strict=True)
    ]


def common_type(types: Collection[Type]) -> Type | None:
    """None where each type's own equality agrees with that between them."""
    categories = {each.category for each in types}
    if len(set(types)) < 2:
        return None
    if categories == {"N"}:
        return DOUBLE if any(each.name in ("float4", "float8") for each in types) else None
    if categories == {"D"}:
        return TIMESTAMPTZ if TIMESTAMPTZ in types else None
    return TEXT._replace(collation=min((each.collation for each in types if each.collation), default=None))


def _column_types(rule: ResolvedRule) -> dict[str, set[Type]]:
    types: dict[str, set[Type]] = {}
    for atom in [*rule.sessions, *rule.atoms, *(atom for each in rule.sets for atom in each.atoms)]:
        for column, term in atom.terms:
            if isinstance(term, Variable):
                types.setdefault(term.name, set()).add(column.type)
    return types


def _spelled(rule: ResolvedRule, types: dict[str, set[Type]]) -> set[str]:
    """The variables whose exact text matters: items, and those that are compared as text."""
    items = {term.name for term in rule.item_terms if isinstance(term, Variable)}
    items |= {each.item for each in rule.sets}
    spelled = set(items)
    for comparison in [*rule.comparisons, *(each for body in rule.sets for each in body.comparisons)]:
        names = comparison.variables
        compared = {each for name in names for each in types.get(name, [TEXT])}
        as_text = comparison.operator in ("=", "<>") or {each.category for each in compared} == {"S"}
        if len(names) == 2 and as_text and (items & set(names) or common_type(compared) == TEXT):
            spelled.update(names)
    return spelled
