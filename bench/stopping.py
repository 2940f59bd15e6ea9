"""How long each engine runs on after its statement_timeout, at the worst of several moments."""

from tests.long_work import SETUP, overrun
from tests.workload import LONG

ALLOWED = 0.25


def run(bench):
    with bench.connect() as db:
        db.execute(SETUP)
    for name, statement in LONG.items():
        with bench.connect() as db:
            overruns = [overrun(db, statement, timeout) for timeout in (0.02, 0.1, 0.3, 0.7, 1.3, 2.5)]
        worst = max(late for late in overruns if late is not None)
        bench.costs(f"Stopping: {name}", worst, "a quarter of a second", ALLOWED, 1)
