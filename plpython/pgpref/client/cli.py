"""The `pgpref` command. Each subcommand imports what it needs, to keep the others quick to start."""

import argparse
import os
import signal
import subprocess
import sys
from typing import TYPE_CHECKING

from pgpref import __version__
from pgpref.client.errors import CommandError

if TYPE_CHECKING:
    from pgpref.client.postgres import Installation


def main() -> int:
    options = _parser().parse_args()
    try:
        return options.action(options) or 0
    except (CommandError, OSError) as error:
        print(f"pgpref: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pgpref", description="Exact queries over uncertain rankings.")
    parser.add_argument("--version", action="version", version=f"pgpref {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, action, purpose in [
        ("install", _install, "put the extension into a PostgreSQL installation"),
        ("uninstall", _uninstall, "remove the extension's files from a PostgreSQL installation"),
        ("psql", _psql, "open psql on a private server"),
        ("run", _run, "run a command with PG* naming a private server"),
    ]:
        command = commands.add_parser(name, help=purpose, description=purpose)
        command.set_defaults(action=action)
        command.add_argument("--pg-config", metavar="PATH", default=os.environ.get("PG_CONFIG"))
        if name in ("psql", "run"):
            command.add_argument("words", nargs="*" if name == "psql" else "+", metavar="ARGUMENT")
    return parser


def _installation(options: argparse.Namespace) -> "Installation":
    from pgpref.client.postgres import find_installation

    return find_installation(options.pg_config)


def _install(options: argparse.Namespace) -> None:
    from pgpref.client.install import install

    target = _installation(options)
    home = install(target)
    print(f"Installed pgpref {__version__} for PostgreSQL {target.version} in {home}")
    print("In each database, as a superuser: CREATE EXTENSION pgpref CASCADE;")


def _uninstall(options: argparse.Namespace) -> None:
    from pgpref.client.install import uninstall

    removed = uninstall(_installation(options))
    print("\n".join(f"Removed {path}" for path in removed) or "pgpref is not installed there")


def _psql(options: argparse.Namespace) -> int:
    options.words.insert(0, "psql")
    return _run(options)


def _run(options: argparse.Namespace) -> int:
    from pgpref.client.private import private_server

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with private_server(_installation(options)) as server:
        with server.connect() as db:
            db.execute("CREATE EXTENSION pgpref CASCADE")
        # Ctrl-C belongs to the command: psql takes it to cancel a query.
        signal.signal(signal.SIGINT, lambda *_: None)
        return subprocess.run(options.words, env=server.environment()).returncode
