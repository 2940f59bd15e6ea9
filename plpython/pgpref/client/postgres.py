"""Find a PostgreSQL installation that has PL/Python, and the Python that it embeds."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from pgpref.client.errors import CommandError

OLDEST_POSTGRES = 14
OLDEST_PYTHON = (3, 11)

_HOW_TO_GET = """Install one, or name it with --pg-config:
  Debian, Ubuntu   apt-get install postgresql-plpython3-VERSION
  Fedora, RHEL     dnf install postgresql-server postgresql-plpython3
  without root     micromamba create -p DIR -c conda-forge postgresql postgresql-plpython"""


class Installation(NamedTuple):
    bindir: Path
    libdir: Path
    pkglibdir: Path
    sharedir: Path
    version: int

    @classmethod
    def read(cls, pg_config: Path | str) -> "Installation":
        command = [pg_config, "--bindir", "--libdir", "--pkglibdir", "--sharedir", "--version"]
        *paths, title = subprocess.check_output(command, text=True).splitlines()
        bindir, libdir, pkglibdir, sharedir = map(Path, paths)
        return cls(bindir, libdir, pkglibdir, sharedir, int(re.findall(r"\d+", title)[0]))

    @property
    def plpython(self) -> Path:
        return self.pkglibdir / "plpython3.so"

    @property
    def python_version(self) -> tuple[int, int]:
        """Read from the name of the library that PL/Python links to."""
        match = re.search(rb"libpython(3)\.(\d+)", self.plpython.read_bytes())
        if not match:
            raise CommandError(f"cannot tell which Python {self.plpython} is linked to")
        return int(match[1]), int(match[2])

    def python(self) -> str | None:
        """An interpreter whose bytecode the server can load."""
        if sys.version_info[:2] == self.python_version:
            return sys.executable
        return shutil.which("python{}.{}".format(*self.python_version), path=self.search_path)

    @property
    def search_path(self) -> str:
        """A PATH without virtual environments, one of which PL/Python would take for its home."""
        return f"{self.bindir}:/usr/bin:/bin:/usr/local/bin"

    def objection(self) -> str | None:
        name = f"PostgreSQL {self.version} in {self.bindir}"
        if self.version < OLDEST_POSTGRES:
            return f"{name} is older than {OLDEST_POSTGRES}"
        if not self.plpython.exists():
            return f"{name} has no PL/Python"
        if self.python_version < OLDEST_PYTHON:
            return "{} embeds Python {}.{}, older than {}.{}".format(
                name, *self.python_version, *OLDEST_PYTHON
            )
        return None


def find_installation(pg_config: str | None = None) -> Installation:
    """The one named, else the first that suits: the one on PATH, then the system's, newest first."""
    objections = []
    for candidate in [pg_config] if pg_config else _candidates():
        installation = Installation.read(candidate)
        if not (objection := installation.objection()):
            return installation
        objections.append(objection)
    reasons = "".join(f"{objection}.\n" for objection in dict.fromkeys(objections))
    raise CommandError(f"found no PostgreSQL with a suitable PL/Python.\n{reasons}{_HOW_TO_GET}")


def _candidates() -> list[str]:
    packaged = [
        *Path("/usr").glob("lib/postgresql/*/bin/pg_config"),
        *Path("/usr").glob("pgsql-*/bin/pg_config"),
    ]
    found = [shutil.which("pg_config"), *map(str, sorted(packaged, reverse=True))]
    # Debian's pg_config is a script that fails where no server is installed.
    return [path for path in found if path and not subprocess.run(path, capture_output=True).returncode]


if __name__ == "__main__":
    try:
        find_installation(sys.argv[1])
    except (CommandError, OSError) as error:
        sys.exit(f"pgpref: {error}")
