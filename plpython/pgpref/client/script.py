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
    from pgpref.server.postgres.bridge import entry
    SD["call"] = entry("{version}", "{target}")
try:
    return SD["call"](*args)
except (plpy.SPIError, plpy.Error) as error:
    error.__traceback__ = None
    raise
$python$"""

_ROUTINE = re.compile(r"CREATE (?:FUNCTION|AGGREGATE)\s")
_IRREPLACEABLE = re.compile(r"CREATE (?:DOMAIN|TABLE|TRIGGER|EVENT TRIGGER) \S+")


def build_script(sources: Path) -> str:
    """Join the sources, turning each `$python$ module.function $python$` into a call of that function, and
    each `$kind$ name $kind$` into the number of that kind of score."""
    text = "\n".join(path.read_text(encoding="utf-8") for path in sorted(sources.glob("*.sql")))
    text = re.sub(r"\$kind\$ (\w+) \$kind\$", lambda match: str(KINDS[match[1]][0]), text)
    return re.sub(
        r"\$python\$ ([\w.]+) \$python\$",
        lambda match: _BODY.format(version=__version__, target=match[1]),
        text,
    )


def _build_upgrade(sources: Path, released: Path, version: str) -> str:
    """The script from a released version to this one.

    It is every statement of the install script that the released one lacks, with routines replaced in place,
    so that users' views and indexes keep their functions. What cannot be derived so, such as a rename or a
    change to a table, is written in `upgrade/VERSION/`, to run `before` or `after` those statements.
    """
    old = set(_statements((released / f"pgpref--{version}.sql").read_text(encoding="utf-8")))
    created = {name[0] for statement in old if (name := _IRREPLACEABLE.match(statement))}
    steps = ['\\echo Use "ALTER EXTENSION pgpref UPDATE" to load this file. \\quit']
    steps += _statements(build_script(sources / "upgrade" / version / "before"))
    for statement in _statements(build_script(sources)):
        if _ROUTINE.match(statement):
            steps.append(statement.replace("CREATE", "CREATE OR REPLACE", 1))
        elif statement.startswith("COMMENT") or not (
            statement in old or ((name := _IRREPLACEABLE.match(statement)) and name[0] in created)
        ):
            steps.append(statement)
    steps += _statements(build_script(sources / "upgrade" / version / "after"))
    return "\n\n".join(steps) + "\n"


def build_scripts(sources: Path, released: Path) -> dict[str, str]:
    """This version's install script and the upgrades to it, by file name."""
    return {f"pgpref--{__version__}.sql": build_script(sources)} | {
        f"pgpref--{folder.name}--{__version__}.sql": _build_upgrade(sources, released, folder.name)
        for folder in (sources / "upgrade").iterdir()
    }


def _statements(script: str) -> list[str]:
    """A statement starts in the first column, where no line of a body starts with these words."""
    starts = r"(?m)^(?=(?:CREATE|COMMENT|GRANT|REVOKE|ALTER|DROP|DO|SELECT|INSERT|UPDATE|DELETE)\s)"
    return [statement.strip() for statement in re.split(starts, re.sub(r"(?m)^--.*\n", "", script))[1:]]
