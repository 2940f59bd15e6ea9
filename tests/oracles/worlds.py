"""Answer a query by trying every assignment of its variables in every possible world.

A term is a Var, "_" or a constant. Ranks are ("first" | "last", term or Set), "size" or an integer.
Conditions are (rank, operator, rank), ("not", condition) and ("and" | "or", condition, condition).
"""

import math
import operator
from collections import defaultdict
from itertools import combinations, permutations, product
from typing import NamedTuple

OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


class Var(NamedTuple):
    name: str


class Atom(NamedTuple):
    table: str
    terms: tuple
    items: tuple = ()


class Set(NamedTuple):
    item: Var
    atoms: list
    comparisons: list


class Rule(NamedTuple):
    head: list
    preferences: list
    atoms: list
    comparisons: list
    conditions: list  # about the session of the first preference atom


class Session(NamedTuple):
    table: str
    values: tuple
    reference: tuple
    phi: float


def mallows(reference, phi):
    weights = {
        ranking: phi ** sum(reference.index(a) > reference.index(b) for a, b in combinations(ranking, 2))
        for ranking in permutations(reference)
    }
    return {ranking: weight / sum(weights.values()) for ranking, weight in weights.items() if weight}


def unify(terms, values, binding):
    binding = dict(binding)
    for term, value in zip(terms, values, strict=True):
        if isinstance(term, Var) and term not in binding:
            binding[term] = value
        elif term != "_" and (value is None or binding.get(term, term) != value):
            return None
    return binding


def homomorphisms(atoms, tables, binding):
    if not atoms:
        yield binding
        return
    for row in tables[atoms[0].table]:
        if (extended := unify(atoms[0].terms, row, binding)) is not None:
            yield from homomorphisms(atoms[1:], tables, extended)


def compare(comparisons, binding):
    pairs = [
        (binding.get(left, left), symbol, binding.get(right, right)) for left, symbol, right in comparisons
    ]
    return all(None not in (left, right) and OPERATORS[symbol](left, right) for left, symbol, right in pairs)


def rank(operand, ranking, binding, tables):
    if isinstance(operand, int | str):
        return len(ranking) if operand == "size" else operand
    end, argument = operand
    if isinstance(argument, Set):
        matches = homomorphisms(argument.atoms, tables, binding)
        items = {each[argument.item] for each in matches if compare(argument.comparisons, each)}
    else:
        items = {binding.get(argument, argument)}
        if not items <= set(ranking):
            return None
    ranks = [place for place, item in enumerate(ranking, 1) if item in items]
    return min(ranks, default=math.inf) if end == "first" else max(ranks, default=-math.inf)


def holds(condition, *context):
    """True, False, or None where it turns on an unranked item."""
    if condition[0] == "not":
        return {True: False, False: True, None: None}[holds(condition[1], *context)]
    if condition[0] in ("and", "or"):
        truths = [holds(part, *context) for part in condition[1:]]
        return (min if condition[0] == "and" else max)(truths, key=[False, None, True].index)
    left, right = rank(condition[0], *context), rank(condition[2], *context)
    return None if None in (left, right) else OPERATORS[condition[1]](left, right)


def ranked_variables(condition):
    if isinstance(condition, tuple) and not isinstance(condition, Var | Set):
        return {variable for part in condition for variable in ranked_variables(part)}
    return {condition} if isinstance(condition, Var) else set()


def row_groups(preferences, keyed):
    """The preference atoms that must read one row. In a table that is `keyed`, the first column is unique."""
    groups = defaultdict(list)
    for number, atom in enumerate(preferences):
        deciding = atom.terms[:1] if atom.table in keyed else atom.terms
        groups[number if "_" in deciding else (atom.table, deciding)].append(atom)
    return list(groups.values())


def demands(rule, tables, sessions, keyed):
    """For each way to match the rule: its answer, and the rankings that each chosen session may have."""
    groups = row_groups(rule.preferences, keyed)
    ranked = ranked_variables(tuple(rule.conditions))
    in_sessions = {term for atom in rule.preferences for term in atom.terms}
    choices = [
        [n for n, session in enumerate(sessions) if session.table == group[0].table] for group in groups
    ]
    for chosen in product(*choices):
        binding = {}
        for group, number in zip(groups, chosen, strict=True):
            for terms in {atom.terms for atom in group}:
                binding = None if binding is None else unify(terms, sessions[number].values, binding)
        for partial in [] if binding is None else homomorphisms(rule.atoms, tables, binding):
            items = {
                term for atom in rule.preferences for term in atom.items if isinstance(term, Var)
            } | ranked
            free = sorted(items - set(partial))
            every_item = sorted({item for number in chosen for item in sessions[number].reference})
            for values in product(every_item, repeat=len(free)):
                full = partial | dict(zip(free, values, strict=True))
                own = sessions[chosen[0]].reference
                if not compare(rule.comparisons, full) or any(
                    full[name] is None or (full[name] not in own and name not in in_sessions)
                    for name in ranked
                ):
                    continue
                allowed = [
                    (
                        number,
                        allowed_rankings(sessions[number], group, rule.conditions * (n == 0), full, tables),
                    )
                    for n, (group, number) in enumerate(zip(groups, chosen, strict=True))
                ]
                yield tuple(full[variable] for variable in rule.head), tuple(allowed)


def allowed_rankings(session, atoms, conditions, binding, tables):
    edges = [tuple(binding.get(term, term) for term in atom.items) for atom in atoms if atom.items]
    return frozenset(
        ranking
        for ranking in permutations(session.reference)
        if set(edges) <= set(combinations(ranking, 2))
        and all(holds(condition, ranking, binding, tables) for condition in conditions)
    )


def answers(rules, tables, sessions, keyed):
    """Each possible answer's probability, and its expected number of sessions."""
    ways = defaultdict(set)
    for rule in rules:
        for answer, allowed in demands(rule, tables, sessions, keyed):
            if all(rankings for _, rankings in allowed):
                ways[answer].add(allowed)
    results = defaultdict(lambda: [0.0, 0.0])
    for world in product(*(mallows(session.reference, session.phi).items() for session in sessions)):
        weight = math.prod(chance for _, chance in world)
        for answer, options in ways.items():
            matched = {way[0][0] for way in options if all(world[n][0] in rankings for n, rankings in way)}
            if matched:
                results[answer][0] += weight
                results[answer][1] += weight * len(matched)
    return dict(results)
