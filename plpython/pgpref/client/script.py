"""Build the extension's install and upgrade scripts from the numbered files of sql/."""

import re
from pathlib import Path

from pgpref import __version__
from pgpref.scores._score_format import KINDS

# The package's directory comes from the server's own path, never from a setting that a role could change.
# Errors that are meant for the user lose their traceback, to which a bare `raise` adds nothing.
_BODY = """$python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-{version}"
    if not os.path.isdir(home):
        plpy.error("pgpref {version} is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref import __version__ as loaded
    if loaded != "{version}":
        plpy.error("this database has pgpref {version}, but this connection has loaded version " + loaded,
            sqlstate="55000", hint="Run pgpref install and ALTER EXTENSION pgpref UPDATE, then reconnect.")
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("{target}")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$"""

# A written step may have renamed the routine already.
_SET_ASIDE = """DO $$ BEGIN
    ALTER ROUTINE {} SET SCHEMA pref_outdated;
EXCEPTION WHEN undefined_function THEN END $$;"""

_SIGNATURE = re.compile(
    r"CREATE (?:FUNCTION|AGGREGATE) (?P<call>[\w.]+ ?\([^()]*\))"
    r"(?P<result> RETURNS (?:TABLE ?\([^()]*\)|(?:SETOF )?\S+))?"
)
_REPLACEABLE = re.compile(r"CREATE (?:FUNCTION|AGGREGATE|VIEW)\s")
_IRREPLACEABLE = re.compile(r"CREATE (?:DOMAIN|TABLE|TRIGGER|EVENT TRIGGER) \S+")


def build_script(*folders: Path) -> str:
    """Join the files by name, turning each `$python$ module.function $python$` into a call of that function,
    and each `$kind$ name $kind$` into the number of that kind of score."""
    files = sorted((file for folder in folders for file in folder.glob("*.sql")), key=lambda file: file.name)
    text = "\n".join(file.read_text(encoding="utf-8") for file in files)
    text = re.sub(r"\$kind\$ (\w+) \$kind\$", lambda match: str(KINDS[match[1]][0]), text)
    return re.sub(
        r"\$python\$ ([\w.]+) \$python\$",
        lambda match: _BODY.format(version=__version__, target=match[1]),
        text,
    )


def _build_upgrade(sources: Path, released: Path, version: str) -> str:
    """The script from a released version to this one.

    It is every statement of the install script that the released one lacks, with routines replaced in place,
    so that users' views and indexes keep their functions. Routines that cannot be replaced are set aside, for
    `upgrade/after/00_outdated.sql`. What cannot be derived so, such as a rename or a change to a table, is
    written in `upgrade/VERSION/`, or in `upgrade/` for every version, to run `before` or `after` the rest.
    """
    old = _statements((released / f"pgpref--{version}.sql").read_text(encoding="utf-8"))
    new = _statements(build_script(sources))
    created = {name[0] for statement in old if (name := _IRREPLACEABLE.match(statement))}

    def written(when: str) -> list[str]:
        return _statements(build_script(sources / "upgrade" / version / when, sources / "upgrade" / when))

    steps = ['\\echo Use "ALTER EXTENSION pgpref UPDATE" to load this file. \\quit', *written("before")]
    steps.append("CREATE SCHEMA pref_outdated;")
    steps += [_SET_ASIDE.format(routine) for routine, _ in sorted(_signatures(old) - _signatures(new))]
    for statement in new:
        if _REPLACEABLE.match(statement):
            steps.append(statement.replace("CREATE", "CREATE OR REPLACE", 1))
        elif statement.startswith("COMMENT") or not (
            statement in old or ((name := _IRREPLACEABLE.match(statement)) and name[0] in created)
        ):
            steps.append(statement)
    return "\n\n".join(steps + written("after")) + "\n"


def build_scripts(sources: Path, released: Path) -> dict[str, str]:
    """This version's install script and the upgrades to it, by file name."""
    versions = {path.stem.split("--")[1] for path in released.glob("pgpref--*.sql")} - {__version__}
    return {f"pgpref--{__version__}.sql": build_script(sources)} | {
        f"pgpref--{version}--{__version__}.sql": _build_upgrade(sources, released, version)
        for version in versions
    }


def _signatures(statements: list[str]) -> set[tuple[str, str]]:
    """What CREATE OR REPLACE cannot change: each routine's name and arguments, and its result."""
    signatures = set()
    for statement in statements:
        flat = re.sub(r"\s+", " ", re.sub(r"'[^']*'", "''", statement.partition("$")[0]))
        flat = re.sub(r" DEFAULT [^,()]+(\([^()]*\))?", "", flat).replace("( ", "(").replace(" )", ")")
        if routine := _SIGNATURE.match(flat):
            signatures.add((routine["call"], routine["result"] or ""))
    return signatures


def _statements(script: str) -> list[str]:
    """A statement starts in the first column, where no line of a body starts with these words."""
    starts = r"(?m)^(?=(?:CREATE|COMMENT|GRANT|REVOKE|ALTER|DROP|DO|SELECT|INSERT|UPDATE|DELETE)\s)"
    return [statement.strip() for statement in re.split(starts, re.sub(r"(?m)^--.*\n", "", script))[1:]]
