"""Events in plain SQL, beside the same questions as rules."""

import math

from bench.harness import best_time, peak_memory

SESSIONS = 200_000
CANDIDATES = """
    CREATE TABLE candidates AS
        SELECT 'item' || n AS cand, (ARRAY['D', 'R', 'G'])[n % 3 + 1] AS party,
            (ARRAY['M', 'F'])[n % 2 + 1] AS sex
        FROM generate_series(0, {catalogue} - 1) AS n;
    ANALYZE candidates;
"""
SESSION_TABLES = f"""
    CREATE UNLOGGED TABLE polls AS SELECT id AS voter, pref.mallows(ARRAY(
        SELECT 'item' || n FROM generate_series(0, 9) AS n WHERE id > 0 ORDER BY random()), random()) AS model
    FROM generate_series(1, {SESSIONS}) AS id;
    CREATE UNLOGGED TABLE voters AS SELECT voter, (ARRAY['BS', 'MS'])[voter % 2 + 1] AS edu FROM polls;
    ALTER TABLE voters ADD PRIMARY KEY (voter);
    CREATE FUNCTION empty(text) RETURNS text LANGUAGE plpython3u AS 'return args[0]';
"""

# The rule, the sessions, the witnesses, and the size of catalogue that gives about 1,000 of those.
QUESTIONS = {
    "Q1": (
        "polls(v; l; r), voters(v, 'BS'), candidates(l, 'D', 'M'), candidates(r, 'D', 'F')",
        "polls JOIN voters USING (voter) WHERE edu = 'BS'",
        """pref.above(l.cand, r.cand)) FROM candidates l, candidates r
            WHERE (l.party, l.sex, r.party, r.sex) = ('D', 'M', 'D', 'F')""",
        192,
    ),
    "Q3": (
        "polls(v; l; 'item0'), polls(v; l; 'item2'), candidates(l, _, 'F')",
        "polls",
        "pref.and(pref.above(cand, 'item0'), pref.above(cand, 'item2'))) FROM candidates WHERE sex = 'F'",
        2000,
    ),
    "chain of 3": (
        "polls(v; a; b), polls(v; b; c), candidates(a, 'D', _), candidates(b, 'R', _), candidates(c, 'G', _)",
        "polls",
        """pref.above(a.cand, b.cand, c.cand)) FROM candidates a, candidates b, candidates c
            WHERE (a.party, b.party, c.party) = ('D', 'R', 'G')""",
        30,
    ),
}


def run(bench):
    with bench.connect() as db:
        db.execute("SELECT setseed(%s)", [bench.seed % 1000 / 1000])
        db.execute(SESSION_TABLES)
        db.execute("VACUUM ANALYZE polls, voters")
        for name, (rule, sessions, witnesses, large) in QUESTIONS.items():
            for catalogue in (10, large):
                set_candidates(db, catalogue)
                against_the_rule(bench, db, f"{name}, {catalogue:,} candidates", rule, sessions, witnesses)
        long_events(bench, db)
        aggregates(bench, db)


def set_candidates(db, count):
    db.execute("DROP TABLE IF EXISTS candidates;" + CANDIDATES.format(catalogue=count))


def against_the_rule(bench, db, name, rule, sessions, witnesses):
    forms = [
        f"SELECT sum(pref.prob(model, (SELECT pref.any_of({witnesses}))) FROM {sessions}",
        f"SELECT expected_sessions FROM pref.query($$Q() :- {rule}$$)",
    ]
    answers = [db.execute(sql).fetchone()[0] for sql in forms]
    assert math.isclose(*answers, rel_tol=1e-9), (name, answers)
    plain, as_rule = (bench.time(db, sql, repeats=2) for sql in forms)
    bench.costs(f"{name}, {SESSIONS:,} sessions", plain, "the rule", as_rule, 1.5)


def long_events(bench, db):
    """The length of an event that all rows share must not show in a row's cost."""
    event = f"SELECT pref.any_of({QUESTIONS['Q3'][2]}"
    times = {}
    for catalogue in (10, 50_000):
        set_candidates(db, catalogue)
        db.execute(f"DROP TABLE IF EXISTS asked; CREATE TABLE asked (event) AS {event}")
        text = db.execute("SELECT event FROM asked").fetchone()[0]
        times[catalogue] = [
            bench.time(db, "SELECT sum(pref.prob(model, %s::pref.event)) FROM polls", [text], 2),
            bench.time(db, "SELECT sum(pref.prob(model, event)) FROM polls, asked", repeats=2),
        ]
    for way, short, long in zip(("as a parameter", "from a table"), *times.values(), strict=True):
        bench.costs(f"an event of {len(text) // 1000} kB, {way}", long, "a short one", short, 1.5)
    sql = "SELECT sum(pref.prob(model, (SELECT pref.any_of(pref.above('item3', 'item0'))))) FROM polls"
    serial = bench.time(db, sql, repeats=2)
    db.execute("SET max_parallel_workers_per_gather = 1")
    assert "Parallel Seq Scan" in str(db.execute(f"EXPLAIN {sql}").fetchall())
    bench.faster("with one worker", bench.time(db, sql, repeats=2), "serial", serial)


def aggregates(bench, db):
    def seconds(aggregate, side):
        rows = ", ".join(f"generate_series({n}, {3 * side}, 3) AS {name}" for n, name in enumerate("abc", 1))
        with bench.connect() as fresh:
            took = best_time(lambda: fresh.execute(f"SELECT {aggregate} FROM {rows}"), 1)
            return took, peak_memory(fresh)

    any_of = "pref.any_of(pref.above(a::text, b::text, c::text))"
    (eighth, _), (whole, memory) = seconds(any_of, 50), seconds(any_of, 100)
    bench.costs(f"any_of, 1,000,000 witnesses (peak {memory:.0f} MB)", whole, "an eighth of them", eighth, 10)
    floor, _ = seconds("count(empty(a::text))", 50)
    bench.costs("any_of, 125,000 witnesses", eighth, "empty calls", floor)
