"""A throwaway server with pgpref installed, which touches no other installation or cluster."""

import os
import pwd
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg
import testing.postgresql

from pgpref.client.errors import CommandError
from pgpref.client.install import install, readable_by_all
from pgpref.client.postgres import Installation

# These find the rest of the installation relative to their own real path, so a link would not do.
_COPIED_PROGRAMS = ("initdb", "pg_config", "pg_ctl", "postgres")
# Only names the socket file: nothing listens on TCP.
_PORT = 54329
# All that the server takes from our environment: what a memory checker needs.
_INHERITED = ("LD_PRELOAD", "ASAN_OPTIONS", "UBSAN_OPTIONS", "PYTHONMALLOC")


def copy_installation(source: Installation, prefix: Path) -> Installation:
    """Mirror an installation under `prefix`, mostly as links, so that files can be added to it."""
    folders = {source.bindir, source.pkglibdir, source.sharedir, source.sharedir / "extension"}
    if source.libdir.parent == source.bindir.parent:  # the programs may look for libraries in ../lib
        folders.add(source.libdir)
    with readable_by_all():
        for folder in folders:
            (prefix / folder.relative_to("/")).mkdir(parents=True, exist_ok=True)
    for entry in (entry for folder in folders for entry in folder.iterdir()):
        mirror = prefix / entry.relative_to("/")
        if entry.parent == source.bindir and entry.name in _COPIED_PROGRAMS:
            shutil.copy(entry, mirror)
        elif not mirror.exists() and not entry.name.startswith("pgpref"):
            mirror.symlink_to(entry)
    return Installation.read(prefix / source.bindir.relative_to("/") / "pg_config")


@contextmanager
def private_installation(source: Installation) -> Iterator[Installation]:
    """A temporary copy of an installation, with pgpref added."""
    with tempfile.TemporaryDirectory(prefix="pgpref-") as prefix:
        os.chmod(prefix, 0o755)
        installation = copy_installation(source, Path(prefix))
        install(installation, cached=True)
        yield installation


@contextmanager
def private_server(source: Installation) -> Iterator["Server"]:
    with private_installation(source) as installation, Server(installation) as server:
        yield server


def run_privately(source: Installation, command: list[str], setup: str = "") -> int:
    """Run a command against a new server whose database has the extension, and return its exit status."""
    with private_server(source) as server:
        with server.connect() as db:
            db.execute(f"CREATE EXTENSION pgpref CASCADE; {setup}".encode())
        # Ctrl-C belongs to the command: psql takes it to cancel a query.
        signal.signal(signal.SIGINT, lambda *_: None)
        status = subprocess.run(command, env=server.environment()).returncode
    return status if status >= 0 else 128 - status


class Server(testing.postgresql.Postgresql):  # type: ignore[misc]
    """A new cluster, reached only through a Unix socket in a directory that other users cannot enter.

    It takes the settings of testing.postgresql, such as `copy_data_from`.
    """

    def __init__(self, installation: Installation, **settings: Any) -> None:
        self.installation = installation
        defaults = {
            "initdb_args": "-U postgres -A trust -E UTF8 --locale=C.UTF-8 --no-sync",
            "postgres_args": "-F -c listen_addresses= -c logging_collector=off",
            "port": _PORT,
            "boot_timeout": 60,
        }
        try:
            super().__init__(**defaults | settings)
        except RuntimeError as error:
            hint = '\nUnder root it runs as "nobody", who must be able to read the installation.'
            raise CommandError(
                f"the private server did not start: {error}{hint * (os.geteuid() == 0)}"
            ) from None

    @property
    def host(self) -> str:
        return os.path.join(self.base_dir, "tmp")

    @property
    def port(self) -> int:
        return int(self.settings["port"])

    def conninfo(self, dbname: str = "postgres", **options: Any) -> str:
        # An empty hostaddr keeps PGHOSTADDR from sending us elsewhere.
        ours = {
            "host": self.host,
            "hostaddr": "",
            "port": str(self.port),
            "user": "postgres",
            "dbname": dbname,
        }
        return psycopg.conninfo.make_conninfo("", **ours | options)

    def connect(self, dbname: str = "postgres", **options: Any) -> psycopg.Connection[Any]:
        return psycopg.connect(self.conninfo(dbname, **options), autocommit=True)

    def environment(self, dbname: str = "postgres") -> dict[str, str]:
        """Our own environment, with PG* naming this server and its programs on PATH."""
        return {name: value for name, value in os.environ.items() if not _is_libpq(name)} | {
            "PGHOST": self.host,
            "PGPORT": str(self.port),
            "PGUSER": "postgres",
            "PGDATABASE": dbname,
            "PATH": f"{self.base_dir}/bin:{os.environ['PATH']}",
        }

    def initialize(self) -> None:
        self.initdb = self.launcher("initdb")
        self.postgres = self.launcher("postgres")
        # Only PostgreSQL's own clients: conda's bin holds a python, too.
        clients = Path(self.base_dir, "bin")
        clients.mkdir()
        for program in [*self.installation.bindir.glob("pg*"), self.installation.bindir / "psql"]:
            if program.name != "pgpref":
                (clients / program.name).symlink_to(program)

    def initialize_database(self) -> None:
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            base = Path(self.base_dir)
            for path in [base / "tmp", base / "data", *base.glob("data/**/*")]:
                os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
            base.chmod(0o711)
        super().initialize_database()

    def is_server_available(self) -> bool:
        try:
            self.connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def read_bootlog(self) -> str:
        """Each database writes to the log in its own encoding."""
        return Path(self.base_dir, f"{self.name}.log").read_text("utf-8", errors="replace")

    def poststart(self) -> None:
        """The base class would create a database, over TCP."""

    def launcher(self, program: str) -> str:
        """A script that runs a program unprivileged, deaf to Ctrl-C, and never after we have exited."""
        words = ["setpriv", "--pdeathsig=INT"]
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            user = pwd.getpwnam("nobody")
            words += [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        words += ["setsid", "env", "-i", f"PATH={self.installation.search_path}", "LANG=C.UTF-8"]
        words += [f"{name}={os.environ[name]}" for name in _INHERITED if name in os.environ]
        words.append(str(self.installation.bindir / program))
        script = Path(self.base_dir, program)
        script.write_text(
            f'#!/bin/sh\ncd {shlex.quote(self.host)} && exec {shlex.join(words)} "$@"\n', encoding="utf-8"
        )
        script.chmod(0o700)
        return str(script)


def _is_libpq(variable: str) -> bool:
    return variable.startswith("PG") and not variable.startswith(("PG_", "PGPREF_"))
