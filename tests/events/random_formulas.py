"""Seeded random formulas with quantifiers, their SQL, and their truth in one ranking.

A formula is ("above", terms), ("in_top", term, k), ("not", f), ("and" | "or", fs), or
("any_of" | "all_of", variables, rows, unequal, f): the rows of a table, but for those in which the two terms
of a pair in `unequal` are the same item. A term is an item or a variable.
"""

from itertools import combinations, product

ITEMS = "abcdef"


def some_rows(rng, width):
    def some_product():
        return set(product(*[rng.sample(ITEMS, rng.randint(1, 4)) for _ in range(width)]))

    rows = set().union(*[some_product() for _ in range(rng.choice([0, 1, 1, 1, 1, 1, 2, 2, 3]))])
    kept = rng.choice([1, 1, 1, 0.8, 0.3])
    return [row for row in sorted(rows) if rng.random() < kept]


def some_formula(rng, depth=3, scope=(), quantifiers=2):
    def term():
        return rng.choice(scope) if scope and rng.random() < 0.85 else rng.choice(ITEMS)

    kinds = ["above", "above", "in_top"] if scope or not depth else []
    if depth:
        kinds += ["not", "and", "and", "or"] + ["any_of", "all_of"] * (quantifiers > 0) * (1 if scope else 6)
    kind = rng.choice(kinds)
    if kind == "above":
        terms = [term() for _ in range(rng.choice([1, 2, 2, 2, 2, 2, 3, 3, 4]))]
        return kind, terms if rng.random() < 0.1 else [*dict.fromkeys(terms)]
    if kind == "in_top":
        return kind, term(), rng.choice([0, 1, 2, 2, 3, 9])
    if kind == "not":
        return kind, some_formula(rng, depth - 1, scope, quantifiers)
    if kind in ("and", "or"):
        return kind, [some_formula(rng, depth - 1, scope, quantifiers) for _ in range(rng.randint(2, 3))]
    variables = [f"v{len(scope) + n}" for n in range(rng.randint(1, 2 if scope else 3))]
    scope = (*scope, *variables)
    unequal = list(combinations(scope, 2)) * (rng.random() < 0.4)
    body = some_formula(rng, rng.randint(0, depth - 1), scope, quantifiers - 1)
    if rng.random() < 0.3 and quantifiers > 1:
        inner = f"v{len(scope)}"
        pair = "above", rng.sample([inner, variables[0]], 2)
        apart = [(inner, variables[0])] * rng.randint(0, 1)
        body = rng.choice(["any_of", "all_of"]), [inner], some_rows(rng, 1), apart, pair
    elif rng.random() < 0.25 and len(scope) > 1:
        body = "and", [("above", rng.sample(scope, 2)) for _ in range(2)] + [body] * rng.randint(0, 1)
    return kind, variables, some_rows(rng, len(variables)), unequal, body


def scopes(formula, scope):
    _, variables, rows, unequal, _ = formula
    for row in rows:
        inner = scope | dict(zip(variables, row, strict=True))
        if all(inner[a] != inner[b] for a, b in unequal):
            yield inner


class Unranked(Exception):
    pass


def parts(formula, scope):
    if formula[0] in ("and", "or"):
        return [(part, scope) for part in formula[1]]
    return [(formula[4], inner) for inner in scopes(formula, scope)]


def constant(formula, scope):
    """As in SQL, a constant can decide "and" or "or" whatever their other parts are. None if none does."""
    kind = formula[0]
    if kind in ("above", "in_top"):
        return None
    if kind == "not":
        return {True: False, False: True, None: None}[constant(formula[1], scope)]
    is_and, own = kind in ("and", "all_of"), {constant(*part) for part in parts(formula, scope)}
    return (not is_and) if (not is_and) in own else None if None in own else is_and


def holds(formula, ranking, scope=None, is_witness=False):
    """None if it is a witness that is passed over."""
    kind, scope = formula[0], scope or {}
    if (known := constant(formula, scope)) is not None:
        return known
    if kind in ("above", "in_top"):
        items = [scope.get(term, term) for term in (formula[1] if kind == "above" else [formula[1]])]
        if not set(items) <= set(ranking):
            if is_witness:
                return None
            raise Unranked
        if kind == "in_top":
            return items[0] in ranking[: formula[2]]
        return [item for item in ranking if item in items] == items
    if kind == "not":
        verdict = holds(formula[1], ranking, scope, is_witness)
        return None if verdict is None else not verdict
    is_aggregate, gate = kind in ("any_of", "all_of"), all if kind in ("and", "all_of") else any
    verdicts = [holds(part, ranking, own, is_witness or is_aggregate) for part, own in parts(formula, scope)]
    if not is_aggregate:
        return None if None in verdicts else gate(verdicts)
    if kept := [verdict for verdict in verdicts if verdict is not None]:
        return gate(kept)
    return None if is_witness else False


def sql(formula):
    def term(name):
        return f"'{name}'" if name in ITEMS else name

    kind = formula[0]
    if kind == "above":
        return f"pref.above({', '.join(map(term, formula[1]))})"
    if kind == "in_top":
        return f"pref.in_top({term(formula[1])}, {formula[2]})"
    if kind == "not":
        return f"pref.not({sql(formula[1])})"
    if kind in ("and", "or"):
        return f"pref.{kind}({', '.join(map(sql, formula[1]))})"
    _, variables, rows, unequal, body = formula
    columns = [f"'{{{','.join(row[n] for row in rows)}}}'::text[]" for n in range(len(variables))]
    where = " AND ".join([f"{a} <> {b}" for a, b in unequal] or ["true"])
    # OFFSET keeps the aggregate at this level, even if its argument names only outer variables.
    table = f"SELECT {sql(body)} AS e FROM unnest({', '.join(columns)}) AS t ({', '.join(variables)})"
    return f"(SELECT pref.{kind}(e) FROM ({table} WHERE {where} OFFSET 0) AS witnesses)"
