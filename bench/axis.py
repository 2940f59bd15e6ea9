"""Events along the score axis: large ones against the budget, and Plackett-Luce's cost for each row."""

import json
import math
from array import array
from random import Random

from bench.harness import best_time
from pgpref import limits
from pgpref.events.binding import Condition, pose
from pgpref.events.language import parse_event
from pgpref.inference.axis.luce import luce_kernel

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
# In empty calls, by the number of items.
ROW_TARGETS = {10: 5, 20: 125}


def seconds_per_row(size, rng):
    items = [str(number) for number in range(size)]
    labels = {name: items[start::4] for start, name in enumerate("xyz")}
    problem = pose([Condition([(parse_event("x > y > z"), labels)])], items)
    kernel = luce_kernel(problem.formula, [problem.word.count(letter) for letter in range(4)])
    rows = [
        (array("d", [math.exp(rng.gauss(0, 1)) for _ in items]), array("i", rng.sample(problem.word, size)))
        for _ in range(50)
    ]
    return best_time(lambda: [kernel.of(*row) for row in rows], budget=0.3) / len(rows)


def run(bench):
    with bench.connect() as db:
        db.execute("CREATE FUNCTION empty(int) RETURNS float8 LANGUAGE plpython3u AS 'return 0.0'")
        empty = bench.time(db, "SELECT count(empty(n)) FROM generate_series(1, 200000) AS n") / 200_000
        rng = Random(bench.seed)
        for size in (10, 14, 20, 24, 28, 32, 40, 64, 200):
            work = f"Plackett-Luce kernel, a chain of three labels on {size} items"
            bench.costs(work, seconds_per_row(size, rng), "an empty call", empty, ROW_TARGETS.get(size))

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
