"""The `pgpref` command. Each subcommand imports what it needs, to keep the others quick to start."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from pgpref import __version__
from pgpref.client.errors import CommandError

if TYPE_CHECKING:
    from pgpref.client.postgres import Installation

Options = argparse.Namespace

_CLIENT = Path(__file__).parent
# The modules of pgpref.client.plot.
_PICTURES = ("ranks", "pairwise", "intervals", "ratings", "history", "rounds", "chances")


def main() -> int:
    options = _parser().parse_args()
    # Leave through the same clean-up as on Ctrl-C.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        return options.action(options) or 0
    except (CommandError, OSError) as error:
        print(f"pgpref: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pgpref", description="Exact queries over uncertain rankings.")
    parser.add_argument("--version", action="version", version=f"pgpref {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    installation = argparse.ArgumentParser(add_help=False)
    installation.add_argument(
        "--pg-config",
        metavar="PATH",
        default=os.environ.get("PG_CONFIG"),
        help="the PostgreSQL installation (default: $PG_CONFIG, else the first found that has PL/Python)",
    )
    database = argparse.ArgumentParser(add_help=False)
    database.add_argument("--dsn", default="", help="a connection string or URL (default: the PG* variables)")

    def add(
        action: Callable[[Options], int | None], parent: argparse.ArgumentParser, purpose: str
    ) -> argparse.ArgumentParser:
        name = action.__name__.lstrip("_")
        command = commands.add_parser(name, help=purpose, description=purpose, parents=[parent])
        command.set_defaults(action=action)
        return command

    add(_install, installation, "put the extension into a PostgreSQL installation")
    add(_uninstall, installation, "remove the extension's files from a PostgreSQL installation")
    add(_demo, installation, "run example queries on a private server")
    psql = add(_psql, installation, "open psql on a private server that holds the example tables")
    psql.add_argument("words", nargs="*", metavar="ARGUMENT", help="for psql, after --")
    run = add(_run, installation, "run a command with the PG* variables naming a private server")
    run.add_argument("words", nargs="+", metavar="COMMAND", help="with its arguments, after --")

    load = add(_load, database, "load a PrefLib or BLT file of rankings into new tables")
    load.add_argument("file", type=Path, metavar="FILE", help="a .soc, .soi, .toc, .toi, .cat or .blt file")
    load.add_argument("--table", required=True, metavar="NAME", help="creates NAME and NAME_items")
    load.add_argument(
        "--unranked",
        choices=["last", "unknown"],
        help="whether items that a ballot leaves out are worse or unseen; needed if a PrefLib ballot does",
    )
    load.add_argument("--replace", action="store_true", help="drop the two tables if they exist")

    plot = add(_plot, database, "draw the rows of a query")
    plot.add_argument("kind", choices=_PICTURES)
    plot.add_argument("query", metavar="SQL")
    plot.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help="a .png or .svg file")
    plot.add_argument("--title")
    return parser


def _installation(options: Options) -> "Installation":
    from pgpref.client.postgres import find_installation

    return find_installation(options.pg_config)


def _install(options: Options) -> None:
    from pgpref.client.install import install

    target = _installation(options)
    home = install(target)
    print(f"Installed pgpref {__version__} for PostgreSQL {target.version} in {home}")
    print("In each database, as a superuser: CREATE EXTENSION pgpref CASCADE;")


def _uninstall(options: Options) -> None:
    from pgpref.client.install import uninstall

    removed = uninstall(_installation(options))
    print("\n".join(f"Removed {path}" for path in removed) or "pgpref is not installed there")


def _demo(options: Options) -> int:
    options.words = [
        "--no-psqlrc",
        "--quiet",
        "--pset=pager=off",
        "--pset=footer=off",
        "--set=ON_ERROR_STOP=1",
    ]
    options.words.append(f"--file={_CLIENT / 'demo.sql'}")
    return _psql(options)


def _psql(options: Options) -> int:
    from pgpref.client.private import run_privately

    # So that `\! pgpref load` finds this command, in a virtual environment that is not active.
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), str(Path(sys.argv[0]).absolute().parent)])
    example = (_CLIENT / "example.sql").read_text(encoding="utf-8")
    return run_privately(_installation(options), ["psql", *options.words], example)


def _run(options: Options) -> int:
    from pgpref.client.private import run_privately

    return run_privately(_installation(options), options.words)


def _load(options: Options) -> None:
    from pgpref.client.load import load

    profile = load(options.file, options.table, options.unranked, options.dsn, options.replace)
    orders, items = profile.orders, len(profile.names)
    voters = sum(order.voters for order in orders)
    print(f"Loaded {len(orders):,} ballots ({voters:,} voters, {items:,} items) into {options.table}")
    if profile.withdrawn:
        print(f"Withdrawn, and left off the ballots: {', '.join(profile.withdrawn)}", file=sys.stderr)
    if profile.seats:
        source = f"TABLE {options.table}".replace("'", "''")
        print(f"The file gives {profile.seats} seat{'s' * (profile.seats > 1)}. To count them:")
        print(f"  SELECT * FROM pref.tally('{source}', 'stv', seats => {profile.seats});")
    if tied := sum(order.tiers is not None for order in orders):
        print(f"Ballots with ties: {tied:,}. Their ranking is NULL, and their ballot column keeps the ties.")


def _plot(options: Options) -> None:
    try:
        from pgpref.client.plot import plot
    except ModuleNotFoundError as error:
        raise CommandError(f"{error}. To plot, run: {sys.executable} -m pip install matplotlib") from None
    plot(options.kind, options.query, options.output, options.dsn, options.title)
