"""Events along the score axis, against the budget."""

import json

from pgpref import limits

ITEMS = 1000
MODELS = {
    "normal": "pref.model_agg(i::text, pref.normal(u, 0.2 + v))",
    "uniform": "pref.model_agg(i::text, pref.uniform(u, u + v))",
    "beta": "pref.model_agg(i::text, pref.beta(0.5 + 50 * u, 0.5 + 50 * v))",
    "Plackett-Luce": "pref.plackett_luce(array_agg(i::text), array_agg(100 ^ u))",
}
FIFTHS = {name: list(range(start, ITEMS + 1, 5)) for start, name in enumerate("vwxyz", 1)}
FOURS = {name: list(range(start, 17, 4)) for start, name in enumerate("wxyz", 1)}
EVENTS = {
    "a chain of five labels": ("v > w > x > y > z", FIFTHS),
    "a label in the top ten": ("first(x) <= 10", FIFTHS),
    "a chain and a rank on 16 items": ("w > x > y > z and first(y) <= 10", FOURS),
}


def run(bench):
    with bench.connect() as db:
        db.execute("SELECT setseed(%s)", [bench.seed % 1000 / 1000])
        for kind, model in MODELS.items():
            # Answers are cached, so each is timed once.
            db.execute(f"""
                DROP TABLE IF EXISTS one;
                CREATE TABLE one AS SELECT {model} AS model
                FROM (SELECT i, random() AS u, random() AS v FROM generate_series(1, {ITEMS}) AS i) AS t
            """)
            for name, (event, labels) in EVENTS.items():
                if labels is FOURS and kind == "uniform":
                    continue
                sql = "SELECT pref.prob(model, %s, %s::jsonb) FROM one"
                seconds = bench.time(db, sql, [event, json.dumps(labels)], repeats=1)
                bench.costs(
                    f"{name}, {ITEMS:,} items, {kind}", seconds, "the budget", limits.DEFAULT_SECONDS, 1
                )
