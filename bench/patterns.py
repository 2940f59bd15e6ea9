"""One event on one model, through SQL and with every cache emptied, beside the authors' solvers."""

import json
import math
import statistics
import subprocess
import tempfile
from itertools import combinations
from pathlib import Path
from random import Random
from typing import NamedTuple

from bench.harness import best_time, format_seconds, geometric_mean
from tests.oracles import enumeration, top_prob

PEER_TIMEOUT = 20
EMPTY_CACHES = "DO LANGUAGE plpython3u $$from pgpref import caches; caches.clear()$$"
RANDOM_CASES = 16


class Case(NamedTuple):
    name: str
    ranking: list
    phi: float
    labels: dict
    patterns: list  # of lists of edges; the event is their union


def generated(rng, name, size, patterns, label_size, disjoint=False):
    ranking = [f"item{n}" for n in range(size)]
    names = sorted({label for edges in patterns for edge in edges for label in edge})
    pool = rng.sample(ranking, size)
    labels = {
        label: pool[n * label_size : (n + 1) * label_size] if disjoint else rng.sample(ranking, label_size)
        for n, label in enumerate(names)
    }
    return Case(name, ranking, round(rng.uniform(0.5, 0.9), 3), labels, patterns)


def chain(length):
    return [["abcdefghij"[n : n + 2] for n in range(length - 1)]]


def time_case(db, case, is_cold=True):
    """The least time of one call, and its answer."""
    event = enumeration.text(("or", *[("pattern", edges) for edges in case.patterns]))
    sql = "SELECT pref.prob(pref.mallows(%s::text[], %s), %s, %s::jsonb)"
    parameters = case.ranking, case.phi, event, json.dumps(case.labels)
    times, answers = [], []
    while len(times) < 20 and sum(times) < 2:
        if is_cold:
            db.execute(EMPTY_CACHES)
        times.append(best_time(lambda: answers.append(db.execute(sql, parameters).fetchone()[0]), 1))
    return min(times), answers[0]


def time_ltm(bench, case):
    """The solve time that Lifted Top Matching reports, on two threads, and its answer."""
    number = {item: n for n, item in enumerate(case.ranking)}
    nodes = [
        {
            "name": name,
            "items": [number[item] for item in items],
            "children": [worse for better, worse in case.patterns[0] if better == name],
        }
        for name, items in case.labels.items()
    ]
    with tempfile.TemporaryDirectory() as folder:
        task = Path(folder, "task.json")
        task.write_text(json.dumps({"pattern": nodes, "center": [*number.values()], "phi_list": [case.phi]}))
        command = ["java", "-Xmx12g", "-Xms4g", "-jar", bench.ltm.resolve(), task, "2"]
        try:
            subprocess.run(command, check=True, capture_output=True, timeout=PEER_TIMEOUT, cwd=folder)
        except subprocess.TimeoutExpired:
            return None
        result = json.loads(task.read_text())
    return result["runtime(ms)"] / 1000, result["prob_list"][0]


def time_union_peer(bench, case):
    command = [bench.peer_python, Path(__file__).with_name("_union_peer.py").resolve()]
    task = json.dumps(case._asdict())
    done = subprocess.run(command, input=task, cwd=bench.rimppd, capture_output=True, text=True, check=True)
    answer, milliseconds = json.loads(done.stdout)
    return milliseconds / 1000, answer


def compare(bench, db, case, peer_name, peer, target):
    """Report the case and give (our time, the ratio if the peer finished)."""
    seconds, answer = time_case(db, case)
    if peer is None:
        bench.note(f"{case.name}: {format_seconds(seconds)}; no answer from {peer_name}")
        return seconds, None
    assert math.isclose(answer, peer[1], rel_tol=1e-8), (case.name, answer, peer[1])
    bench.faster(case.name, seconds, peer_name, peer[0], target)
    return seconds, peer[0] / seconds


def published_cases(path):
    for case in json.loads(path.read_text(encoding="utf-8"))["cases"]:
        given = case["pattern"]
        yield Case(case["name"], given["ranking"], given["phi"], given["labels"], [given["edges"]])


def run(bench):
    rng = Random(bench.seed)
    with bench.connect() as db:
        db.execute("SELECT pref.mallows('{a}', 1)")  # puts the package on the path
        against_the_paper(bench, db, rng)
        first_sight(bench, db)
        floor = against_ltm(bench, db, rng) if bench.ltm else None
        if bench.ltm:
            at_random(bench, db, rng)
        reach(bench, db, rng, floor)
        if bench.rimppd and bench.peer_python:
            unions(bench, db, rng)


def against_the_paper(bench, db, rng):
    case = generated(rng, "chain of 3 over 20", 20, chain(3), 3)
    rows = enumeration.mallows_rows([case.phi] * 20)
    answers = []
    arguments = case.ranking, rows, case.patterns[0], case.labels
    seconds = best_time(lambda: answers.append(top_prob.pattern_probability(*arguments)), 1)
    compare(bench, db, case, "TopProb in plain Python", (seconds, answers[0]), None)


def first_sight(bench, db):
    """What parsing, binding and planning cost, where the arithmetic is next to nothing."""
    rng = Random(bench.seed)
    shapes = [chain(2), chain(3), chain(4), [["ab", "ac"]], [["ac", "ad", "bd"]], [["ab", "ac", "bd", "cd"]]]
    cases = [generated(rng, "", 20, patterns, 3) for patterns in shapes]
    cold, known = (
        geometric_mean([time_case(db, case, is_cold)[0] for case in cases]) for is_cold in (True, False)
    )
    bench.costs("a small event over 20 items, seen for the first time", cold, "seen again", known)


def against_ltm(bench, db, rng):
    """Gives that solver's time for a chain of 5 over 20."""
    cases = [*published_cases(bench.patterns)] if bench.patterns else []
    cases = cases or [generated(rng, f"chain{length}-20", 20, chain(length), 3) for length in (2, 3, 4, 5)]
    peers = {case.name: time_ltm(bench, case) for case in cases}
    results = {
        case.name: compare(bench, db, case, "Lifted Top Matching", peers[case.name], 500) for case in cases
    }
    finished = [name for name, peer in peers.items() if peer]
    ours = geometric_mean([results[name][0] for name in finished])
    theirs = geometric_mean([peers[name][0] for name in finished])
    bench.faster(f"geometric mean of {len(finished)}", ours, "Lifted Top Matching", theirs, 3000)
    if quick := [name for name in finished if 0.5 <= peers[name][0] <= 10]:
        ours, theirs = (geometric_mean([times[name][0] for name in quick]) for times in (results, peers))
        bench.faster(
            f"the {len(quick)} that it solves in 0.5 to 10 s", ours, "Lifted Top Matching", theirs, 3000
        )
    if scenarios := [seconds for name, (seconds, _) in results.items() if name.startswith("scenario")]:
        bench.costs("slowest scenario", max(scenarios), "median scenario", statistics.median(scenarios), 10)
    timings = [(name, peers[name][0], results[name][0]) for name in finished]
    plot(timings, Path("build/patterns.png"))
    return peers["chain5-20"] and peers["chain5-20"][0]


def random_case(rng):
    """A connected pattern of any form."""
    names, size, label_size = "abcde"[: rng.randint(2, 5)], rng.randint(10, 40), rng.randint(2, 5)
    edges = {rng.choice(names[:n]) + names[n] for n in range(1, len(names))}
    edges |= {a + b for a, b in combinations(names, 2) if rng.random() < 0.2}
    name = f"{' '.join(sorted(edges))} over {size}, labels of {label_size}"
    return generated(rng, name, size, [sorted(edges)], label_size)


def at_random(bench, db, rng):
    """The range of the gain, on cases that nobody chose."""
    times = []
    for case in [random_case(rng) for _ in range(RANDOM_CASES)]:
        peer = time_ltm(bench, case)
        seconds, _ = compare(bench, db, case, "Lifted Top Matching", peer, None)
        times += [(seconds, peer[0])] if peer and 0.3 <= peer[0] <= 10 else []
    if times:
        ratios = [theirs / ours for ours, theirs in times]
        work = (
            f"the {len(times)} random cases of 0.3 to 10 s, from {min(ratios):,.0f}x to {max(ratios):,.0f}x"
        )
        ours, theirs = map(geometric_mean, zip(*times, strict=True))
        bench.faster(work, ours, "Lifted Top Matching", theirs, 3000)


def plot(timings, path):
    from matplotlib.figure import Figure

    names, theirs, ours = zip(*sorted(timings, key=lambda row: row[1]), strict=True)
    figure = Figure(figsize=(7.5, 1.3 + 0.25 * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.hlines(names, ours, theirs, color="0.85", zorder=0)
    axes.scatter(ours, names, label="pgpref, through SQL, uncached")
    axes.scatter(theirs, names, marker="s", label="Lifted Top Matching")
    axes.set(xscale="log", xlabel="seconds for one pattern")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110, metadata={"Software": None})


def reach(bench, db, rng, floor):
    star = [[f"a{leaf}" for leaf in "bcdef"]]
    cases = [
        *[
            (generated(rng, f"chain of {k} over {size:,}, labels of {n}", size, chain(k), n), 1)
            for k, size in [(3, 1000), (4, 200), (5, 60)]
            for n in (3, size // (k + 1))
        ],
        (generated(rng, "star of 5 leaves over 40", 40, star, 5), None),
        (generated(rng, "chain of 10 items over 100", 100, chain(10), 1, disjoint=True), None),
        (
            generated(rng, "Q2, 4 parties over 40", 40, [["ab"], ["cd"], ["ef"], ["gh"]], 5, disjoint=True),
            None,
        ),
    ]
    for case, target in cases:
        seconds, _ = time_case(db, case)
        if floor:
            bench.faster(case.name, seconds, "its chain of 5 over 20", floor, target)
        else:
            bench.note(f"{case.name}: {format_seconds(seconds)}")


def unions(bench, db, rng):
    two_label, bipartite = "the two-label solver", "the bipartite solver"
    ratios = []
    for peer, size, patterns, label_size in [
        (two_label, 20, [["ab"], ["cd"]], 3),
        (two_label, 30, [["ab"], ["cd"]], 3),
        (two_label, 16, [["ab"], ["cd"], ["ef"]], 2),
        (bipartite, 12, [["ab", "ac"], ["de", "df"]], 2),
        (bipartite, 12, [["ac", "bc"], ["df", "ef"]], 2),
        (bipartite, 12, [["ac", "ad", "bd"], ["ef"]], 2),
    ]:
        name = f"{' or '.join(map('+'.join, patterns))} over {size}"
        case = generated(rng, name, size, patterns, label_size, disjoint=True)
        ratios.append(compare(bench, db, case, peer, time_union_peer(bench, case), None))
    ours = geometric_mean([seconds for seconds, _ in ratios])
    theirs = ours * geometric_mean([ratio for _, ratio in ratios])
    bench.faster(f"geometric mean of {len(ratios)} unions", ours, "those solvers", theirs, 1000)
