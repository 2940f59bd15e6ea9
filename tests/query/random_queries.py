"""Small random databases and queries, with NULLs, duplicate rows and models over different items."""

from decimal import Decimal

from tests.oracles.worlds import OPERATORS, Atom, Rule, Session, Set, Var, ranked_variables

# Voters are named like items, so that a variable can be both.
ITEMS = ["a", "b", "c", "d"]
VALUES = {"item": ITEMS, "voter": ["a", "b", "x"], "day": [1, 2], "kind": ["k", "m"], "age": [1, 2, 3]}
VARIABLES = {"item": "lrst", "voter": "vw", "day": "de", "kind": "pq", "age": "mn"}
TABLES = {
    "things": ("item", "kind", "age"),
    "people": ("voter", "kind", "age"),
    "links": ("item", "item"),
    "seen": ("voter", "item"),
    "moods": ("day", "kind"),
    "kin": ("kind", "kind"),
}
SESSION = ("voter", "day")


# Types whose columns hold the same values in other spellings. Each column takes one of its sort's list.
_NUMBERS = [["int"], ["numeric"], ["numeric", "int8"], ["numeric", "float8", "real", "int2"]]
_NAMES = [["text"], ["text", "varchar(9)", "char(7)", "citext", "text COLLATE public.ci"]]
ODD_TYPES = {
    "item": _NAMES,
    "voter": _NAMES,
    "day": _NUMBERS,
    "age": _NUMBERS,
    "kind": [["citext"], ["text COLLATE public.ci"], ["text", "varchar COLLATE public.ci"]],
}
ODD_SETUP = """
    CREATE EXTENSION citext;
    DO $$ BEGIN
        CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    EXCEPTION WHEN feature_not_supported THEN
        CREATE COLLATION ci FROM "C";  -- a server without ICU
    END $$;
"""


def disguise(random, db):
    """Respell the values in other types, and put tables behind views and partitions. No answer changes."""
    types = {sort: random.choice(options) for sort, options in ODD_TYPES.items()}
    if db.execute("SELECT WHERE 'a' COLLATE public.ci <> 'A'").rowcount:
        types["kind"] = ["citext"]
    db.execute("SELECT setseed(%s)", [random.random()])
    for name, sorts in (TABLES | {"polls": SESSION, "exits": SESSION}).items():
        for number, sort in enumerate(sorts):
            own, value = random.choice(types[sort]), f"c{number}"
            if own == "numeric":
                value = f"round({value}, (random() * 2)::int)"
            elif sort == "kind" and own != "text":
                value = f"CASE WHEN random() < 0.5 THEN upper({value}) ELSE {value} END"
            own = own.replace("citext", "public.citext")
            db.execute(f"ALTER TABLE {name} ALTER c{number} TYPE {own} USING {value}")
        has_key = db.execute("SELECT FROM pg_index WHERE indrelid = %s::regclass", [name]).rowcount
        cover = "" if has_key else random.choice(["", "view", "partitions"])
        if cover:
            db.execute(f"ALTER TABLE {name} RENAME TO {name}_rows")
        if cover == "view":
            db.execute(f"CREATE VIEW {name} AS TABLE {name}_rows")
        elif cover:
            db.execute(f"""
                CREATE TABLE {name} (LIKE {name}_rows) PARTITION BY LIST ((c1 IS NULL));
                CREATE TABLE {name}_1 PARTITION OF {name} FOR VALUES IN (true);
                CREATE TABLE {name}_2 PARTITION OF {name} DEFAULT;
                INSERT INTO {name} TABLE {name}_rows;
            """)
        if name == "polls":
            db.execute("SELECT pref.register('polls', voters => 'n')")


def undisguised(value):
    if isinstance(value, str):
        return int(Decimal(value)) if value[0].isdigit() else value.lower().strip()
    return value and int(value)


def random_database(random, db):
    """Fills the current schema, and returns the arguments that the oracle takes after the rules."""
    tables = {}
    for name, sorts in TABLES.items():
        rows = [tuple(_value(random, sort) for sort in sorts) for _ in range(random.randint(4, 9))]
        key = random.choice(["", "", "UNIQUE", "PRIMARY KEY"]) if name in ("things", "people") else ""
        if key:
            rows = list({row[0]: row for row in rows if row[0]}.values()) + [(None, "k", 1)] * (
                2 * (key == "UNIQUE")
            )
        columns = [f"c{n} {'int' if sort in ('day', 'age') else 'text'}" for n, sort in enumerate(sorts)]
        db.execute(f"CREATE TABLE {name} ({columns[0]} {key}, {', '.join(columns[1:])})")
        db.cursor().executemany(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(sorts))})", rows)
        tables[name] = rows
    keyed = {"polls"} if random.random() < 0.3 else set()
    db.execute(f"CREATE TABLE polls (c0 text {'PRIMARY KEY' * len(keyed)}, c1 int, model pref.model, n int)")
    db.execute("CREATE TABLE exits (c0 text, c1 int, model pref.model)")
    db.execute("SELECT pref.register('polls', voters => 'n')")
    db.execute("INSERT INTO polls VALUES ('nobody', 1, NULL, 1)")
    sessions = []
    voters = random.sample(VALUES["voter"], 3) if keyed else [_value(random, "voter") for _ in range(3)]
    for voter, size in zip(voters, random.choice([(3, 3, 3), (4, 3, 2), (4, 2, 1)]), strict=True):
        table = "exits" if random.random() < 0.1 else "polls"
        reference, phi = random.sample(ITEMS, size), random.choice([0, 0.3, 0.7, 1])
        copies = random.choice([0, 1, 2, 2]) if size < 3 and table == "polls" else 1
        row = [voter, _value(random, "day"), reference, phi]
        db.execute(
            f"INSERT INTO {table} VALUES (%s, %s, pref.mallows(%s, %s){f', {copies}' * (table == 'polls')})",
            row,
        )
        sessions += [Session(table, tuple(row[:2]), tuple(reference), phi)] * copies
    return tables, sessions, keyed


def _value(random, sort):
    return None if random.random() < 0.07 else random.choice(VALUES[sort])


def _term(random, sort, blank=0.25, constant=0.15):
    draw = random.random()
    if draw < constant:
        return random.choice(VALUES[sort])
    names = VARIABLES[sort]
    return "_" if draw < constant + blank else Var(names[min(random.randrange(len(names)) for _ in range(2))])


def _item(random):
    return Var("v") if random.random() < 0.05 else _term(random, "item", blank=0)


def _atom(random, name):
    return Atom(name, tuple(_term(random, sort) for sort in TABLES[name]))


def _variables(atoms):
    return sorted({term for atom in atoms for term in (*atom.terms, *atom.items) if isinstance(term, Var)})


def _comparison(random, variables):
    left = random.choice(variables)
    sort = next(sort for sort, names in VARIABLES.items() if left.name in names or left.name == "x")
    names = VARIABLES[sort] + "v" * (sort == "item")
    right = random.choice(
        [other for other in variables if other.name in names and other != left] * 4 + VALUES[sort]
    )
    # An equality between variables could make two atoms read one row, which the oracle does not model.
    symbols = [symbol for symbol in OPERATORS if symbol != "=" or sort not in SESSION]
    return left, random.choice(symbols + ["<>"] * 3 * (sort == "item")), right


def _rank(random, variables):
    draw = random.random()
    if draw < 0.45:
        x = Var("x")
        other = random.choice(
            [("things", (x, _term(random, "kind"), "_")), ("links", (_item(random), x))] * 2
            + [("seen", (Var("v"), x))]
        )
        comparisons = [_comparison(random, [x, *variables])] if random.random() < 0.2 else []
        return random.choice(["first", "last"]), Set(x, [Atom(*other)], comparisons)
    items = [variable for variable in variables if variable.name in VARIABLES["item"]]
    return random.choice(["first", "last"]), random.choice(ITEMS + items * 3)


def _condition(random, variables, depth=0):
    draw = random.random()
    if depth < 2 and draw < 0.3:
        parts = [_condition(random, variables, depth + 1) for _ in range(1 if draw < 0.1 else 2)]
        return "not" if len(parts) == 1 else random.choice(["and", "or"]), *parts
    right = _rank(random, variables) if random.random() < 0.4 else random.choice([1, 2, 2, 3, "size"])
    return _rank(random, variables), random.choice(list(OPERATORS)), right


def _link(random, left, right):
    """Atoms and comparisons that make a query hard, by joining two item variables."""
    p, q, m, n, v = map(Var, "pqmnv")
    things = [Atom("things", (left, p, m)), Atom("things", (right, q, n))]
    return random.choice(
        [
            ([Atom("things", (left, p, "_")), Atom("things", (right, p, "_"))], []),
            ([Atom("links", random.choice([(left, right), (right, left)]))], []),
            ([*things, Atom("kin", (p, q))], []),
            (things, [(m, random.choice(list(OPERATORS)), n)]),
            ([*things, Atom("people", (v, p, n))], []),
            ([things[0], Atom("things", (right, p, n))], [(m, random.choice(["<", ">=", "<>"]), n)]),
            ([*things, Atom("people", (v, p, "_"))], [(m, "<=", n), (p, "<>", q)]),
            ([], [(left, random.choice(["<>", "<>", "<"]), right)]),
        ]
    )


def random_rule(random, arity, across=False):
    table = "exits" if random.random() < 0.08 else "polls"
    count = random.choice([2, 2, 3] if across else [0, 1, 1, 2, 2, 3])
    session = tuple(_term(random, sort, blank=0.3 * (count < 2), constant=0.08) for sort in SESSION)
    preferences = []
    for _ in range(count):
        better = _item(random)
        worse = next(term for term in iter(lambda: _item(random), None) if term != better)
        preferences.append(Atom(table, session, (better, worse)))
    if across:
        other = (random.choice([Var("w"), "_", "b"]), _term(random, "day"))
        preferences[-1] = preferences[-1]._replace(terms=other)
    preferences = preferences or [Atom(table, session)]
    items = sorted({term for atom in preferences for term in atom.items if isinstance(term, Var)})
    is_linked = len(items) > 1 and random.random() < 0.7
    atoms, comparisons = _link(random, *random.sample(items, 2)) if is_linked else ([], [])
    names = random.choices(list(TABLES), [6, 3, 1, 1, 1, 1], k=random.randint(0, 1 if is_linked else 4))
    atoms += [_atom(random, name) for name in names]
    variables = _variables(preferences + atoms)
    comparisons += [_comparison(random, variables) for _ in variables[:2] if random.random() < 0.25]
    wanted = 0 if across else random.choice([0, 0, 1]) if count else random.choice([1, 2])
    conditions = [_condition(random, variables) for _ in range(wanted)]
    if len(variables) < arity or not ranked_variables(tuple(conditions)) <= set(variables):
        return random_rule(random, arity, across)
    return Rule(random.sample(variables, arity), preferences, atoms, comparisons, conditions)


def random_query(random, across=False):
    """Rules whose heads agree on which variables are integers, and which are kinds."""
    arity = random.choice([0, 0, 1, 1, 2])
    rules = [random_rule(random, arity, across)]
    while len(rules) < 3 and random.random() < 0.3:
        rule = random_rule(random, arity)
        if _sorts(rule) == _sorts(rules[0]):
            rules.append(rule)
    return rules


def _sorts(rule):
    return [
        (each.name in VARIABLES["day"] + VARIABLES["age"], each.name in VARIABLES["kind"])
        for each in rule.head
    ]


def random_params(random):
    return random.sample([*ITEMS, "k", "x", 1, 2], random.randint(0, 2))


def query_text(rules, params):
    """Constants that are among `params` are written as parameters."""

    def text(node):
        match node:
            case Var(name):
                return name
            case Atom(table, terms, items):
                return f"{table}({'; '.join([listed(terms), *map(text, items)])})"
            case Set(item, atoms, comparisons):
                return f"{item.name}: {listed(atoms + comparisons)}"
            case ("first" | "last" as end, argument):
                return f"{end}({text(argument)})"
            case ("not", part):
                return f"(not {text(part)})"
            case ("and" | "or" as word, left, right):
                return f"({text(left)} {word} {text(right)})"
            case (left, symbol, right):
                return f"{text(left)} {symbol} {text(right)}"
            case "_" | "size":
                return node
        return f"${params.index(node) + 1}" if node in params else repr(node)

    def listed(nodes):
        return ", ".join(map(text, nodes))

    bodies = [[*rule.preferences, *rule.atoms, *rule.comparisons, *rule.conditions] for rule in rules]
    return " ".join(
        f"Q({listed(rule.head)}) :- {listed(body)}." for rule, body in zip(rules, bodies, strict=True)
    )
