"""Running programs against a test server."""

import io
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from pgpref.client import cli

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
    """Run the command line in this process, where matplotlib is imported only once. It may fail."""
    with (
        patch.dict(os.environ, environment(server, db), clear=True),
        patch("sys.argv", [*map(str, (PGPREF, *arguments))]),
        patch("signal.signal"),
        redirect_stdout(io.StringIO()) as stdout,
        redirect_stderr(io.StringIO()) as stderr,
    ):
        try:
            status = cli.main()
        except SystemExit as ending:
            status = ending.code
    return subprocess.CompletedProcess(arguments, status, stdout.getvalue(), stderr.getvalue())


def value(db, sql, params=None):
    [(only,)] = db.execute(sql, params)
    return only
