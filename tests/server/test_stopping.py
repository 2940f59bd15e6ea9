"""Long work stops on request. The bound is loose enough for a busy machine; bench/stopping.py measures."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from tests.long_work import SETUP, overrun
from tests.support import value
from tests.workload import LONG

PATIENCE = 2.0


@pytest.fixture(scope="module")
def prepared(server):
    with server.connect() as admin:
        admin.execute("CREATE DATABASE long_work TEMPLATE with_pgpref")
    with server.connect("long_work") as db:
        db.execute(SETUP)


@pytest.fixture
def db(server, prepared):
    with server.connect("long_work") as db:
        yield db


def assert_healthy(db):
    assert value(db, "SELECT pref.prob(pref.mallows('{a,b}', 0.25), $$'a' > 'b'$$)") == pytest.approx(0.8)


def wait_until(db, condition):
    deadline = time.monotonic() + 30
    while not value(db, f"SELECT {condition}"):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("name", LONG)
def test_a_timeout_stops_every_engine(db, name):
    # A fast machine needs a shorter timeout.
    overruns = (overrun(db, LONG[name], timeout) for timeout in (0.7, 0.05, 0.005))
    late = next(late for late in overruns if late is not None)
    assert late < PATIENCE
    assert_healthy(db)


@pytest.mark.parametrize("level", ["debug1", "error", "panic"])
def test_whatever_the_log_level(db, level):
    db.execute(f"SET log_min_messages = {level}; SET client_min_messages = error")
    assert overrun(db, LONG["templates"], 0.3) < PATIENCE
    assert_healthy(db)


@pytest.mark.parametrize("in_workers", [False, True], ids=["serial", "parallel"])
@pytest.mark.parametrize(
    ("signal", "error"),
    [("cancel", psycopg.errors.QueryCanceled), ("terminate", psycopg.errors.AdminShutdown)],
    ids=["cancel", "terminate"],
)
def test_another_session_can_stop_it(server, db, signal, error, in_workers):
    pid = db.info.backend_pid
    if in_workers:
        db.execute("""
            SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
            SET parallel_leader_participation = off; SET log_min_messages = panic""")
    working = f"EXISTS (SELECT FROM pg_stat_activity WHERE {'leader_pid' if in_workers else 'pid'} = {pid}"
    working += " AND state = 'active')"
    with ThreadPoolExecutor() as pool, server.connect() as other:
        running = pool.submit(db.execute, LONG["templates"])
        wait_until(other, working)
        time.sleep(0.5)
        start = time.monotonic()
        other.execute(f"SELECT pg_{signal}_backend({pid})")
        assert isinstance(running.exception(), error)
        wait_until(other, f"NOT {working}")
        assert time.monotonic() - start < PATIENCE
    if signal == "cancel":
        assert_healthy(db)


def test_stopped_work_gives_its_memory_back(db):
    def megabytes_after(count):
        for _ in range(count):
            with pytest.raises(psycopg.errors.QueryCanceled):
                db.execute(f"SET LOCAL statement_timeout = 300; {LONG['sweep']}")
        status = Path(f"/proc/{db.info.backend_pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) / 1024

    # Each run holds about 90 MB when it is stopped, and malloc may keep one run's worth.
    warm = megabytes_after(4)
    assert megabytes_after(12) < warm + 150
