"""The time of each plan against its estimate, which sets the constants in `pgpref.costs`.

It runs in this process. Only ratios matter to the planner, so each line is shown against the median line.
To mend a line that is far from 1, multiply the constants that it names by that ratio.
"""

import math
import statistics
import time
from collections import defaultdict
from contextlib import suppress
from random import Random

from bench.harness import best_time, geometric_mean
from pgpref.errors import PrefError
from pgpref.events.binding import Condition
from pgpref.events.language import parse_event
from pgpref.inference.conditioning import components_of
from pgpref.inference.masses import ABSOLUTE
from pgpref.inference.methods import events, tables
from pgpref.inference.rows._events import EventRow
from pgpref.models import stored
from pgpref.models.conditioned import Conditioned
from pgpref.models.samplers._sampler import Stream

MOST_SECONDS = 0.05
LEAST_SECONDS = 1e-4  # below this, a plan's time is that of calling it
EVENTS = ["x > y > z", "x > y and z > x", "first(x) <= 4 and y > z", "last(x) <= first(y) + 2"]
# By the start of a line's name.
CONSTANTS = {
    "templates as a stencil": "STENCIL_*",
    "templates for each": "PLAN_EVENT",
    "templates": "TEMPLATE_OPERATION",
    "polynomials": "POLYNOMIAL_ITEM",
    "subsets of the labelled": "RACE_JUMP",
    "subsets, for rows": "SET_JUMP",
    "subsets of the opposite": "SET_JUMP",
    "subsets along": "AXIS_*",
    "subsets and": "AXIS_*",
    "subsets": "LATTICE_STEP",
    "a tree": "AXIS_*",
    "a census": "AXIS_*",
    "a sweep": "SWEEP_*",
    "the sets that": "RUN_STEP, LUCE_ORDER_STEP",
    "an event for each": "PLAN_EVENT_ITEM",
    "a closed form": "those of the laws",
    "drawing": "DRAWN_*",
}


def laws(rng, items):
    """Each in its stored form."""
    normals = [{"kind": "normal", "mean": rng.gauss(0, 1), "sd": rng.uniform(0.5, 1.5)} for _ in items]
    for kind, parameters in {
        "mallows": {"phi": rng.uniform(0.5, 0.95)},
        "generalized_mallows": {"phis": [rng.random() for _ in items]},
        "plackett_luce": {"worths": [100 ** rng.random() for _ in items]},
        "scores": {"scores": normals, "ascending": False},
    }.items():
        yield {"kind": kind, "items": rng.sample(items, len(items)), **parameters}


def offers_for(model, condition):
    (plain,) = components_of(model)
    yield from events.offers(plain.problem(condition), plain.law, ABSOLUTE)
    pair = {"ballot": {"pairs": [[model.items[5], model.items[2]]]}}
    for component in plain, *components_of(Conditioned(model, [pair])):
        yield from tables.rank_offers(component, 5)


def measured(rng):
    """The name, estimate and time of each plan that is neither too short to time nor too long to wait for."""
    for size in (8, 12, 20, 40, 100):
        items = [str(n) for n in range(size)]
        labels = {name: rng.sample(items, min(size // 4, 8)) for name in "xyz"}
        for data, event in [(data, event) for event in EVENTS for data in laws(rng, items)]:
            model, condition = stored.from_json(data), Condition([(parse_event(event), labels)])
            for offer in offers_for(model, condition):
                with suppress(PrefError):
                    start = time.perf_counter()
                    plan = offer.make(MOST_SECONDS) if offer.planning < MOST_SECONDS else None
                    if plan and LEAST_SECONDS < plan.seconds < MOST_SECONDS:
                        # A lattice's trial is the start of its work.
                        trial = time.perf_counter() - start if plan.name == "subsets" else 0
                        yield plan.name, plan.seconds, trial + best_time(plan.run, 1)
            plan = EventRow(condition, None).plan(stored.dump(model))
            if plan and 1e-6 < plan.seconds < MOST_SECONDS:
                yield f"{plan.name}, for rows", plan.seconds, best_time(plan.run, 3)
            sampler, start = model.law.sampler(), time.perf_counter()
            sampler.successes(Stream(0), 1000, 1000)
            yield f"drawing {data['kind']}", 1000 * sampler.seconds, time.perf_counter() - start


def run(bench):
    ratios = defaultdict(list)
    for name, estimate, seconds in measured(Random(bench.seed)):
        ratios[name.partition(", in ")[0]].append(seconds / estimate)
    usual = statistics.median(map(geometric_mean, ratios.values()))
    bench.note(f"The median line takes {usual:.2g} times its estimate")
    for name, own in sorted(ratios.items()):
        constants = next((names for start, names in CONSTANTS.items() if name.startswith(start)), "")
        low, middle, high = min(own) / usual, geometric_mean(own) / usual, max(own) / usual
        spread = f"{low:.2g} to {high:.2g} over {len(own)} plans"
        bench.note(
            f"{name} ({constants}): {middle:.2g}, from {spread}" + " FAR" * (abs(math.log2(middle)) > 1)
        )
