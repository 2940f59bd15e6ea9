"""Sixteen pgbench clients read, write and are cancelled for minutes: `make soak`.

It fails on a wrong answer, a lost connection, or a backend whose memory is still growing at the end.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psycopg

from tests import long_work, workload

CLIENTS = 16
ALLOWED_GROWTH_MB = 8

CHECKS = """
    CREATE TABLE answers (number int PRIMARY KEY, statement text, answer text);
    CREATE TABLE own (client int PRIMARY KEY, model pref.model);
    CREATE TABLE readings (
        untrimmed float8, megabytes float8, pid int DEFAULT pg_backend_pid(), at timestamptz DEFAULT now()
    );

    -- Trimming returns the freed pages that malloc keeps, which come and go with the cancelled work.
    CREATE FUNCTION private_megabytes(trimmed boolean) RETURNS float8 LANGUAGE plpython3u AS $$
        import ctypes
        if trimmed:
            ctypes.pythonapi.malloc_trim(ctypes.c_size_t(0))
        with open("/proc/self/status") as status:
            return int(status.read().split("RssAnon:")[1].split()[0]) / 1024
    $$;

    CREATE FUNCTION answer(statement text, OUT answer text) LANGUAGE plpgsql SET extra_float_digits = -5 AS $$
    BEGIN
        EXECUTE format('SELECT string_agg(t::text, '';'' ORDER BY t::text) FROM (%s) AS t', statement)
            INTO answer;
    END $$;

    CREATE PROCEDURE read(wanted int) LANGUAGE plpgsql AS $$
    BEGIN
        ASSERT (SELECT answer(statement) = answer FROM answers WHERE number = wanted), wanted;
    END $$;

    CREATE PROCEDURE write(me int, phi float8) LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO own VALUES (me, pref.mallows('{a,b,c}', phi))
            ON CONFLICT (client) DO UPDATE SET model = excluded.model;
        ASSERT abs(pref.confidence($q$Q() :- own($1; 'a'; 'b')$q$, jsonb_build_array(me))
            - 1 / (1 + phi)) < 1e-12;
    END $$;

    -- The lock tells the watcher that a cancel will now be caught. Only a cancel ends the loop.
    CREATE PROCEDURE work_until_cancelled(statement text) LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM pg_advisory_xact_lock(txid_current());
        LOOP
            EXECUTE statement;
        END LOOP;
    EXCEPTION WHEN query_canceled THEN
    END $$;
"""
LONG = [workload.LONG[name] for name in ("templates", "query", "fit, partial", "sweep", "Monte Carlo")]
SCRIPTS = {
    ("read", 700): f"\\set n random(1, {len(workload.CALLS)})\nCALL read(:n);",
    ("write", 295): "\\set phi random(1, 999999999) / 1e9\nCALL write(:client_id, :phi);",
    ("cancel", 5): f"\\set n random(1, {len(LONG)})\nCALL work_until_cancelled((long_statements())[:n]);",
    ("measure", 10): "INSERT INTO readings VALUES (private_megabytes(false), private_megabytes(true));",
}
LEAST_BY_THIRD = """
    SELECT min(megabytes) FILTER (WHERE third = 1), min(megabytes) FILTER (WHERE third >= 2)
    FROM (SELECT *, floor(3 * extract(epoch FROM at - min(at) OVER ()) / %s) AS third FROM readings) AS timed
    GROUP BY pid
"""


def prepare(db):
    db.execute(workload.SETUP + long_work.SETUP + CHECKS)
    db.execute(f"CREATE FUNCTION long_statements() RETURNS text[] RETURN {psycopg.sql.quote(LONG)}::text[]")
    for number, call in enumerate(workload.CALLS, 1):
        db.execute("INSERT INTO answers VALUES (%s, %s, answer(%s))", [number, call.sql, call.sql])


def watch(db, pgbench):
    """Cancel each piece of endless work, and return their count."""
    cancelled = set()
    while pgbench.poll() is None:
        time.sleep(0.5)
        for lock in (
            set(db.execute("SELECT pid, objid FROM pg_locks WHERE locktype = 'advisory'")) - cancelled
        ):
            db.execute("SELECT pg_cancel_backend(%s)", lock[:1])
            cancelled.add(lock)
    return len(cancelled)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=300)
    seconds = parser.parse_args().seconds
    with psycopg.connect(autocommit=True) as db, tempfile.TemporaryDirectory() as folder:
        prepare(db)
        command = ["pgbench", "--no-vacuum", f"--client={CLIENTS}", f"--time={seconds}"]
        for (name, weight), script in SCRIPTS.items():
            Path(folder, name).write_text(script)
            command.append(f"--file={name}@{weight}")
        with subprocess.Popen(command, cwd=folder) as pgbench:
            cancels = watch(db, pgbench)
        memory = db.execute(LEAST_BY_THIRD, [seconds]).fetchall()
        [(usual, most)] = db.execute("SELECT avg(untrimmed), max(untrimmed) FROM readings")
    if any(None in thirds for thirds in memory):
        return "a backend was not measured in each third: it was lost, or the run is too short"
    growth = max(last - middle for middle, last in memory)
    print(f"{cancels} cancels; {len(memory)} backends of at most {max(last for _, last in memory):.0f} MB")
    print(f"before malloc is trimmed, a backend holds {usual:.0f} MB on average, and at most {most:.0f} MB")
    print(f"greatest growth from the second third of the run to the last: {growth:.1f} MB")
    return pgbench.returncode or len(memory) != CLIENTS or growth > ALLOWED_GROWTH_MB


if __name__ == "__main__":
    sys.exit(main())
