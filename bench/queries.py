"""Queries and the aggregates over sessions, beside an empty PL/Python function over the same rows."""

import os
from contextlib import ExitStack
from itertools import combinations

import psycopg

from bench.harness import best_time, peak_memory
from pgpref.client.postgres import find_installation
from pgpref.client.private import Server, private_installation

SESSIONS = 200_000
CHAIN = "Q({}) :- {t}(v; a; b), {t}(v; b; c), things(a, 0, _), things(b, {}, _), things(c, 2, _)"
Q4 = "Q() :- polls(v; l; r), {t}(v, s, _), {t}(v, _, e), things(l, s, _), things(r, _, e)"
Q2 = "Q() :- polls(v; l; r), things(l, p, 0), things(r, p, 1)"
EMPTY = "SELECT sum(empty(ranking, phi)) FROM {}"


def chain(table="polls", head="", middle="1"):
    return CHAIN.format(head, middle, t=table)


def ask(query):
    return f"SELECT count(*), sum(expected_sessions) FROM pref.query($${query}$$)"


def add_sessions(db, name, count, size, items):
    """Makes `name` and `name_raw`, where each session has its own phi and order of `size` items."""
    db.execute(f"""
        CREATE UNLOGGED TABLE {name}_raw AS SELECT id, random() AS phi, ARRAY(
            SELECT 'item' || (first + n) % {items} FROM generate_series(1, {size}) AS n ORDER BY random()
        ) AS ranking
        FROM (SELECT id, (random() * {items})::int AS first FROM generate_series(1, {count}) AS id) AS ids;
        CREATE UNLOGGED TABLE {name} AS SELECT id, pref.mallows(ranking, phi) AS model FROM {name}_raw;
    """)
    db.execute(f"VACUUM ANALYZE {name}, {name}_raw")


def set_things(db, count):
    db.execute(f"""
        DROP TABLE IF EXISTS things CASCADE;
        CREATE TABLE things AS SELECT 'item' || n AS item, n % 3 AS kind, n % 2 AS sex
        FROM generate_series(0, {count - 1}) AS n;
        ANALYZE things;
    """)


def run(bench):
    with bench.connect() as db:
        db.execute("SELECT setseed(%s)", [bench.seed % 1000 / 1000])
        db.execute("""
            CREATE FUNCTION empty(text[], float8) RETURNS float8 LANGUAGE plpython3u IMMUTABLE PARALLEL SAFE
                AS 'return 0.0';
            CREATE FUNCTION one() RETURNS int LANGUAGE plpython3u AS 'return 1';
        """)
        set_things(db, 10)
        small(bench, db)
        add_sessions(db, "polls", SESSIONS, 10, 10)
        many_sessions(bench, db)
        populations(bench, db)
        on_shards(bench, db)
        shared_models(bench, db)
        hard(bench, db)
        catalogue(bench, db)
        cliffs(bench, db)


def small(bench, db):
    add_sessions(db, "few", 3, 4, 4)
    floor = bench.time(db, "SELECT one()", repeats=300)
    query = chain("few")
    for work, sql, target in [
        ("query, 3 sessions", f"SELECT * FROM pref.query($${query}$$)", 10),
        ("confidence, 3 sessions", f"SELECT pref.confidence($${query}$$)", 10),
        ("query with a parameter", f"SELECT * FROM pref.query($${chain('few', middle='$1')}$$, '[1]')", 10),
        ("rewrite", f"SELECT pref.rewrite($${query}$$)", None),
        ("explain", f"SELECT pref.explain($${query}$$)", None),
        ("register", "SELECT pref.register('few', '{id}')", None),
    ]:
        bench.costs(
            work, bench.time(db, sql, repeats=300 if target else 20), "SELECT 1 in PL/Python", floor, target
        )
    db.execute("SELECT pref.create_view('few_chain', %s)", [query])
    bench.costs(
        "a created view", bench.time(db, "TABLE few_chain", repeats=300), "SELECT 1 in PL/Python", floor
    )
    bench.profile("query, 3 sessions", ask(query), "SELECT one()", "SELECT 1 in PL/Python")
    across = "Q() :- few(1; a; b), few(2; b; a), things(a, 0, _)"
    sampled = bench.time(db, f"SELECT pref.confidence($${across}$$, tolerance => 0.01)")
    draws = bench.time(db, "SELECT count(*) FROM few, pref.sample(model, 38005, 1) WHERE id < 3")
    bench.costs("across two sessions, tolerance 0.01", sampled, "drawing as many rankings", draws)


def many_sessions(bench, db):
    db.execute("""
        CREATE UNLOGGED TABLE people AS SELECT id, (random() * 2)::int AS kind, random()::int AS sex
        FROM polls;
        CREATE UNLOGGED TABLE keyed AS TABLE people; ALTER TABLE keyed ADD PRIMARY KEY (id);
    """)
    db.execute(f"CREATE UNLOGGED TABLE tenth AS SELECT * FROM polls LIMIT {SESSIONS // 10}")
    db.execute("VACUUM ANALYZE people, keyed, tenth")
    floor = bench.time(db, EMPTY.format("polls_raw"), repeats=2)
    times, memory = {}, {}
    for table in ("tenth", "polls"):
        with bench.connect() as fresh:
            times[table], memory[table] = bench.time(fresh, ask(chain(table)), repeats=2), peak_memory(fresh)
    bench.costs(f"chain, {SESSIONS:,} sessions of 10 items", times["polls"], "empty calls", floor, 3)
    peaks = f"peak {memory['polls']:.0f} MB against {memory['tenth']:.0f} MB"
    bench.costs(f"the same ({peaks})", times["polls"], "a tenth of the sessions", times["tenth"], 13)
    db.execute("SET max_parallel_workers_per_gather = 1")
    bench.faster(
        "the same on two cores", bench.time(db, ask(chain()), repeats=2), "one core", times["polls"], 1.6
    )
    db.execute("RESET max_parallel_workers_per_gather")
    for work, query, answers, target in [
        ("Q4, voters with a key", Q4.format(t="keyed"), 1, 6),
        ("Q4, voters without a key", Q4.format(t="people"), 1, 6),
        ("chain by a label's variable, 3 answers", chain(head="p", middle="p"), 3, 6),
        ("chain by session", chain(head="v"), 1, 6),
        ("Q2, not itemwise", Q2, 1, None),
    ]:
        bench.costs(work, bench.time(db, ask(query), repeats=1), "empty calls", floor * answers, target)
    union = f"{chain('tenth')}. Q() :- tenth(v; 'item1'; 'item2'), keyed(v, 0, _)."
    bench.costs(
        "a union of rules over different voters", bench.time(db, ask(union)), "empty calls", floor / 10
    )
    db.execute("""
        CREATE TABLE seen AS SELECT id, 'item' || n AS item
        FROM tenth, generate_series(0, 9) AS n WHERE random() < 0.3 + 0 * (id + n)
    """)
    db.execute("ANALYZE seen")
    own = ask("Q() :- tenth(v; l; r), seen(v, l), things(r, 0, _)")
    for key in ("without", "with"):
        if key == "with":
            db.execute("ALTER TABLE tenth ADD PRIMARY KEY (id)")
        with bench.connect() as fresh:
            seconds = bench.time(fresh, own, repeats=2)
        work = f"a label for each session, from three rows each, sessions {key} a key"
        bench.costs(work, seconds, "empty calls", floor / 10, 6)
    by_item = "Q(l) :- tenth(v; l; 'item1'), things(l, 0, _)"
    bench.costs(
        "by an item, 4 answers", bench.time(db, ask(by_item), repeats=2), "empty calls", floor * 0.4, 6
    )


def populations(bench, db):
    floor = bench.time(db, EMPTY.format("polls_raw"), repeats=1)
    for aggregate in ("any_of", "count_distribution"):
        sql = f"SELECT pref.{aggregate}(phi) IS NULL FROM (SELECT phi FROM polls_raw LIMIT {{}}) AS rows"
        whole, tenth = (bench.time(db, sql.format(count), repeats=2) for count in (SESSIONS, SESSIONS // 10))
        bench.costs(f"{aggregate}, {SESSIONS:,} sessions", whole, "empty calls", floor)
        bench.costs("the same", whole, "a tenth of the sessions", tenth, 13)


def on_shards(bench, db):
    db.execute("CREATE EXTENSION postgres_fdw")
    with ExitStack() as stack:
        installation = stack.enter_context(
            private_installation(find_installation(os.environ.get("PG_CONFIG")))
        )
        for number in range(2):
            shard = stack.enter_context(Server(installation))
            with shard.connect() as admin:
                admin.execute("CREATE EXTENSION pgpref CASCADE")
                admin.execute("CREATE UNLOGGED TABLE polls (id int, model pref.model_text)")
                rows = f"COPY (SELECT * FROM polls WHERE id % 2 = {number}) TO STDOUT"
                with db.cursor().copy(rows) as source, admin.cursor().copy("COPY polls FROM STDIN") as target:
                    for block in source:
                        target.write(block)
                admin.execute("CREATE VIEW twice AS TABLE polls UNION ALL TABLE polls")
                admin.execute("VACUUM ANALYZE polls")
            db.execute(f"""
                CREATE SERVER shard{number} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                    host '{shard.host}', port '{shard.port}', dbname 'postgres',
                    extensions 'pgpref', async_capable 'true'
                );
                CREATE USER MAPPING FOR CURRENT_USER SERVER shard{number} OPTIONS (user 'postgres');
                CREATE TABLE IF NOT EXISTS spread (id int, model pref.model) PARTITION BY LIST ((id % 2));
                CREATE FOREIGN TABLE spread{number} PARTITION OF spread FOR VALUES IN ({number})
                    SERVER shard{number} OPTIONS (table_name 'polls');
            """)
        db.execute(
            "CREATE FOREIGN TABLE whole (id int, model pref.model) SERVER shard0 OPTIONS (table_name 'twice')"
        )
        two, one = (bench.time(db, ask(chain(table)), repeats=2) for table in ("spread", "whole"))
        bench.faster(f"chain, {SESSIONS:,} sessions on two shards", two, "as many on one shard", one, 1.6)


def shared_models(bench, db):
    add_sessions(db, "ten", 10, 100, 100)
    set_things(db, 100)
    db.execute(f"""
        CREATE UNLOGGED TABLE crowd AS SELECT n AS id, model
        FROM generate_series(1, {SESSIONS}) AS n JOIN ten ON ten.id = 1 + n % 10
    """)
    db.execute("VACUUM ANALYZE crowd")
    db.execute("CREATE FUNCTION empty(pref.model) RETURNS float8 LANGUAGE plpython3u AS 'return 0.0'")
    scan = bench.time(db, "SELECT sum(empty(model)) FROM crowd", repeats=2)
    with bench.connect() as first, bench.connect() as second:
        ten = bench.time(first, ask(chain("ten")), repeats=1)
        crowd = bench.time(second, ask(chain("crowd")), repeats=1)
    work = f"{SESSIONS:,} sessions that share 10 models of 100 items"
    bench.costs(work, crowd, "ten inferences and an empty call per row", ten + scan)


def hard(bench, db):
    add_sessions(db, "twenty", 1, 20, 20)
    add_sessions(db, "forty", 1, 40, 40)
    db.execute("""
        CREATE TABLE traits AS
        SELECT 'item' || n AS item, n % 4 AS party, n / 4 % 2 AS sex, (random() * 2)::int AS genre
        FROM generate_series(0, 39) AS n;
        CREATE TABLE three_parties (item, party, sex, genre) AS
        SELECT item, substr(item, 5)::int % 3, sex, genre FROM traits;
        CREATE TABLE r AS SELECT 'item' || x AS x, 'item' || y AS y
        FROM generate_series(0, 19) AS x, generate_series(0, x - 1) AS y WHERE random() < 0.06;
    """)
    five = ", ".join(f"twenty(v; {better}; {worse})" for better, worse in ["ab", "bc", "cd", "ae", "ef"])
    in_line = five.replace("a; e", "d; e")
    alternating = ", ".join(f"traits({x}, p, _, _), traits({y}, _, _, g)" for x, y in ["ab", "cd", "ef"])
    for work, query in [
        ("Q_h, 20 items", "Q() :- r(x, y), twenty(_; x; y)"),
        ("Q2, 4 parties, 40 items", "Q() :- forty(_; l; r), traits(l, p, 0, _), traits(r, p, 1, _)"),
        (
            "a <> b, 40 items",
            "Q() :- forty(v; a; 'item1'), forty(v; b; 'item1'), "
            "traits(a, 0, _, _), traits(b, _, 0, _), a <> b",
        ),
        (
            "5 atoms, 2 linking variables, 20 items",
            f"Q() :- {five}, traits(a, p, 0, _), traits(b, _, 1, g), traits(c, _, 1, _), traits(d, _, 0, g), "
            "traits(e, p, _, _), traits(f, _, 0, _)",
        ),
        ("the same with every item linked", f"Q() :- {five}, {alternating}"),
        (
            "a chain of 5 atoms with nested links and no other condition",
            f"Q() :- {in_line}, "
            "traits(a, p, _, _), traits(f, p, _, _), traits(b, _, _, g), traits(e, _, _, g)",
        ),
        (
            "a chain of 5 atoms with every item linked",
            f"Q() :- {in_line}, {alternating}",
        ),
        (
            "the same with 3 parties",
            f"Q() :- {in_line}, {alternating.replace('traits', 'three_parties')}",
        ),
    ]:
        with bench.connect() as fresh:
            fresh.execute("SELECT pref.confidence('Q() :- few(_; a; b)', tolerance => 0.1)")
            try:
                exact = bench.time(fresh, ask(query), repeats=1)
            except psycopg.errors.FeatureNotSupported:
                bench.note(f"{work}: MISSED, refused under the default budgets")
                continue
            table = "forty" if "forty" in query else "twenty"
            draws = bench.time(
                fresh, f"SELECT count(*) FROM {table}, pref.sample(model, 38005, 1)", repeats=1
            )
        bench.costs(f"{work}, exact", exact, "drawing rankings for a tolerance of 0.01", draws)


def cliffs(bench, db):
    add_sessions(db, "near", 1000, 10, 10)
    db.execute("CREATE TABLE ages (item text, party int, age int)")
    for work, atoms in [
        ("an item above a younger one", "ages(l, _, a), ages(r, _, b)"),
        ("the same, of one party", "ages(l, p, a), ages(r, p, b)"),
    ]:
        times = {}
        for size in (3000, 30_000):
            rows = f"SELECT 'item' || n, n % 2, n FROM generate_series(0, {size}) AS n"
            db.execute(f"TRUNCATE ages; INSERT INTO ages {rows}; ANALYZE ages")
            with bench.connect() as fresh:
                times[size] = bench.time(fresh, ask(f"Q() :- near(_; l; r), {atoms}, a > b"), repeats=1)
                peak = peak_memory(fresh)
        work = f"{work}, 10 ranked of 30,000 (peak {peak:.0f} MB)"
        bench.costs(work, times[30_000], "of 3,000", times[3000], 10)

    add_sessions(db, "lone", 1, 20, 20)
    db.execute("""CREATE TABLE tags AS SELECT 'item' || n AS item, tag
        FROM generate_series(0, 19) AS n, generate_series(0, 4) AS tag
        WHERE random() < 0.4 + 0 * (n + tag)""")
    for work, label in [
        ("any items", ""),
        ("one label", ", tags({}, 0)"),
        ("overlapping labels", ", tags({}, {})"),
    ]:
        times = {}
        for names in ("abcd", "abcde"):
            atoms = [f"lone(v; {name}; 'item1'){label.format(name, n)}" for n, name in enumerate(names)]
            atoms += [f"{a} <> {b}" for a, b in combinations(names, 2)]
            with bench.connect() as fresh:
                fresh.execute(ask("Q() :- lone(_; a; b), tags(a, 0)"))
                times[len(names)] = bench.time(fresh, ask(f"Q() :- {', '.join(atoms)}"), repeats=1)
        bench.costs(f"five distinct variables, {work}", times[5], "four", times[4], 2)


def catalogue(bench, db):
    """The cost of 25,000 more sessions, which leaves out the one pass over the catalogue."""
    times = {}
    for size in (1000, 100_000):
        add_sessions(db, f"films{size}", 30_000, 20, size)
        db.execute(f"CREATE TABLE some{size} AS SELECT * FROM films{size} LIMIT 5000")
        set_things(db, size)
        query = "Q() :- {}(v; a; b), things(a, 0, _), things(b, 1, _)"
        some, more = (
            best_time(lambda table=table, query=query: db.execute(ask(query.format(table))), repeats=2)
            for table in (f"some{size}", f"films{size}")
        )
        times[size] = more - some
    by_group = "Q(g) :- some100000(v; a; b), things(a, 0, _), grouped(b, g), v <= 1000"
    db.execute("CREATE TABLE grouped AS SELECT item, (random() * 49)::int AS g FROM things")
    seconds = bench.time(db, ask(by_group), repeats=1)
    bench.costs("1,000 sessions by 50 groups of a catalogue", seconds, "25,000 sessions", times[100_000])
    bench.costs(
        "25,000 sessions of 20 from 100,000 items", times[100_000], "from 1,000 items", times[1000], 1.5
    )
