"""Running programs against a test server."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PGPREF = Path(sys.executable).with_name("pgpref")


def environment(server, db):
    variables = server.environment(db.info.dbname)
    return variables | {"PATH": f"{PGPREF.parent}:{variables['PATH']}", "LC_ALL": "C.UTF-8"}


def run(server, db, *command, **options):
    """Run a program that must succeed, and return all that it printed."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, env=environment(server, db), encoding="utf-8", **pipes, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def psql(server, db, *arguments, **options):
    return run(server, db, "psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", *arguments, **options)


def pgpref(server, db, *arguments):
    """Run the command line, which may fail but never with a traceback."""
    done = subprocess.run([PGPREF, *arguments], env=environment(server, db), capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def value(db, sql, params=None):
    [(only,)] = db.execute(sql, params)
    return only
