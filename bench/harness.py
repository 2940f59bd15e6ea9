"""Timing and reporting shared by the benchmarks. Every figure is a ratio of two times from one run."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import psycopg


def best_time(action, repeats=5, budget=5.0):
    """The least of up to `repeats` timings, stopping early once they have taken `budget` seconds."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def geometric_mean(values):
    return math.exp(sum(map(math.log, values)) / len(values))


def format_seconds(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def peak_memory(db):
    """The most memory that this connection's backend has held, in MB."""
    status = db.execute("SELECT pg_read_file('/proc/self/status', 0, 10000)").fetchone()[0]
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


@dataclass
class Bench:
    """One topic's scratch database, the paths given on the command line, and the report."""

    dsn: str
    seed: int
    data: Path | None = None  # the real files
    ltm: Path | None = None  # the jar of Lifted Top Matching
    rimppd: Path | None = None  # a checkout of github.com/haoyueping/rimppd
    peer_python: str | None = None  # an interpreter that can import the peer packages
    patterns: Path | None = None  # a JSON file of pattern cases

    def connect(self):
        """A new connection, serial and without JIT so that ratios compare like with like."""
        options = "-c max_parallel_workers_per_gather=0 -c jit=off"
        return psycopg.connect(self.dsn, autocommit=True, options=options)

    def time(self, db, sql, params=None, repeats=5):
        return best_time(lambda: db.execute(sql, params).fetchall(), repeats)

    def faster(self, work, seconds, peer, peer_seconds, target=None):
        """Report how many times faster than a peer; the target is a least ratio."""
        self._row(work, seconds, peer, peer_seconds, peer_seconds / seconds, "faster", target, 1)

    def costs(self, work, seconds, floor, floor_seconds, target=None):
        """Report how many times the cost of a floor; the target is a greatest ratio."""
        self._row(work, seconds, floor, floor_seconds, seconds / floor_seconds, "the cost", target, -1)

    def profile(self, work, sql, floor_sql, floor="floor"):
        """Report a statement cold and warm on a new connection, with peak memory, beside a floor."""
        with self.connect() as db:
            cold = self.time(db, sql, repeats=1)
            warm = self.time(db, sql)
            memory = peak_memory(db)
            label = f"{work} (cold {format_seconds(cold)}, peak {memory:.0f} MB)"
            self.costs(label, warm, floor, self.time(db, floor_sql))

    def note(self, text):
        print(f"| {text} | | | | |", flush=True)

    def _row(self, work, seconds, other, other_seconds, ratio, sense, target, sign):
        verdict = (
            "" if target is None else f"{target:,g}: {'met' if sign * (ratio - target) >= 0 else 'MISSED'}"
        )
        shown = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
        cells = (
            work,
            format_seconds(seconds),
            f"{other}, {format_seconds(other_seconds)}",
            f"{shown}x {sense}",
        )
        print("| " + " | ".join([*cells, verdict]) + " |", flush=True)
