"""The command line, each run in a new process, and sparklines."""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.harness import best_time


def write_ballots(path, count, rng):
    header = [f"# ALTERNATIVE NAME {number}: Candidate {number}" for number in range(1, 13)]
    orders = (rng.sample(range(1, 13), rng.randint(1, 12)) for _ in range(count))
    lines = [f"{rng.randint(1, 9)}: {','.join(map(str, order))}" for order in orders]
    path.write_text("\n".join(header + lines))


def process_time(*command):
    return best_time(lambda: subprocess.run(command, check=True, capture_output=True), repeats=3)


def run(bench):
    python = sys.executable
    bench.costs(
        "pgpref --version", process_time("pgpref", "--version"), "python", process_time(python, "-c", "")
    )
    with tempfile.TemporaryDirectory() as folder:
        loading(bench, Path(folder))
        plotting(bench, Path(folder))
    for size in (10, 1_000_000):
        values = f"ARRAY(SELECT random() FROM generate_series(1, {size}))"
        floor = f"SELECT length({values}::text)"
        bench.profile(
            f"sparkline of {size:,}", f"SELECT pref.sparkline({values}, 40)", floor, "array as text"
        )


def loading(bench, folder):
    times = {}
    for count in (100, 20_000, 200_000):
        file, copied = folder / "ballots.soi", folder / "ballots.copy"
        write_ballots(file, count, random.Random(bench.seed))
        options = "--table=t", "--unranked=last", "--replace", f"--dsn={bench.dsn}"
        times[count] = process_time("pgpref", "load", file, *options)
        psql = "psql", "-X", bench.dsn, "-c"
        subprocess.run([*psql, f"\\copy t TO '{copied}'"], check=True, capture_output=True)
        floor = process_time(*psql, "TRUNCATE t", "-c", f"\\copy t FROM '{copied}'")
        bench.costs(f"pgpref load, {count:,} ballots", times[count], "\\copy of the finished rows", floor)
    bench.costs("pgpref load, ten times the ballots", times[200_000], "20,000", times[20_000], 13)


def plotting(bench, folder):
    empty = (
        f"from matplotlib.figure import Figure; f = Figure(); f.add_subplot(); f.savefig('{folder}/0.png')"
    )
    floor = process_time(sys.executable, "-c", empty)
    for size in (4, 60):
        scores = f"'SELECT n, pref.normal(n, 3) FROM generate_series(1, {size}) AS n'"
        model = f"pref.mallows(ARRAY(SELECT generate_series(1, {size})::text), 0.8)"
        sources = {
            "ranks": f"rank_distribution({scores})",
            "pairwise": f"pairwise({model})",
            "intervals": f"rank_summary({scores})",
        }
        for kind, source in sources.items():
            options = f"--output={folder}/plot.png", f"--dsn={bench.dsn}"
            seconds = process_time("pgpref", "plot", kind, f"SELECT * FROM pref.{source}", *options)
            bench.costs(f"pgpref plot {kind}, {size} items", seconds, "an empty figure", floor)
