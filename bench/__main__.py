"""Run the benchmarks against the server that the PG* variables name, and print Markdown tables."""

import argparse
import importlib
import os
import pkgutil
import secrets
from pathlib import Path

import psycopg

from bench.harness import Bench


def main():
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("topics", nargs="*", help="modules of bench/ (default: all)")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--data", type=Path, help="the real files that docs/performance.md lists")
    parser.add_argument("--ltm", type=Path, help="Lifted Top Matching: inference/ltm/ltm.jar of rimppd")
    parser.add_argument("--rimppd", type=Path, help="a checkout of github.com/haoyueping/rimppd")
    parser.add_argument("--peer-python", help="a Python with the peers that docs/performance.md lists")
    parser.add_argument("--patterns", type=Path, help="a JSON file of cases for Lifted Top Matching")
    options = parser.parse_args()
    print(f"seed {options.seed}")
    for topic in options.topics or [name for name in modules if not name.startswith("_")]:
        if run := getattr(importlib.import_module(f"bench.{topic}"), "run", None):
            print(f"\n## {topic}\n\n| Work | Time | Against | Ratio | Target |\n|---|---|---|---|---|")
            run_topic(run, options)


def run_topic(run, options):
    name = f"pgpref_bench_{os.getpid()}"
    with psycopg.connect(autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8'")
        try:
            given = {key: value for key, value in vars(options).items() if key != "topics"}
            bench = Bench(f"dbname={name}", **given)
            with bench.connect() as db:
                db.execute("CREATE EXTENSION pgpref CASCADE")
            run(bench)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


main()
