"""Put the extension's files, this package and its dependencies into a PostgreSQL installation."""

import contextlib
import hashlib
import importlib.metadata
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pgpref import __version__
from pgpref.client.errors import CommandError
from pgpref.client.postgres import Installation
from pgpref.client.script import build_scripts

_CLIENT = Path(__file__).parent
_PACKAGE = _CLIENT.parent


def install(target: Installation, *, cached: bool = False) -> Path:
    """Install, and return the package's directory. `cached` reuses dependencies fetched before."""
    _require_kernels()
    home = target.pkglibdir / f"pgpref-{__version__}"
    extension = target.sharedir / "extension"
    _require_writable(target)
    with readable_by_all():
        with _staged(home) as staging:
            shutil.copytree(
                _PACKAGE,
                staging / "pgpref",
                ignore=shutil.ignore_patterns("client", "__pycache__"),
                copy_function=shutil.copyfile,
            )
            for folder, _, _ in os.walk(staging):
                os.chmod(folder, 0o755)
            _compile(target, staging)
            if cached:
                shutil.copytree(
                    _cached_dependencies(target), staging, copy_function=_link, dirs_exist_ok=True
                )
            else:
                _fetch_dependencies(target, staging)
        for file in (_CLIENT / "extension").iterdir():
            shutil.copyfile(file, extension / file.name)
        for name, script in build_scripts(_CLIENT / "sql", _CLIENT / "extension").items():
            (extension / name).write_text(script, encoding="utf-8")
    return home


def uninstall(target: Installation) -> list[Path]:
    """Remove every version, and return what was removed."""
    _require_writable(target)
    extension = target.sharedir / "extension"
    files = [*extension.glob("pgpref.control"), *extension.glob("pgpref--*.sql")]
    homes = [path for path in target.pkglibdir.glob("pgpref-[0-9]*") if (path / "pgpref").is_dir()]
    for file in files:
        file.unlink()
    for home in homes:
        shutil.rmtree(home)
    return files + homes


@contextlib.contextmanager
def readable_by_all() -> Iterator[None]:
    """The server runs as another user, who must be able to read what we create."""
    previous = os.umask(0o022)
    try:
        yield
    finally:
        os.umask(previous)


def _require_kernels() -> None:
    for source in _PACKAGE.rglob("_[a-z]*.py"):
        if not source.with_suffix(".abi3.so").exists():
            raise CommandError(f"the kernel {source} is not compiled. Run make build.")


def _require_writable(target: Installation) -> None:
    for folder in (target.pkglibdir, target.sharedir / "extension"):
        if not os.access(folder, os.W_OK):
            raise CommandError(f"cannot write to {folder}. Run this as its owner, for example with sudo.")


@contextlib.contextmanager
def _staged(folder: Path) -> Iterator[Path]:
    """A new directory that replaces `folder` once it is complete."""
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".pgpref-") as scratch:
        staging = Path(scratch, "new")
        staging.mkdir()
        yield staging
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        staging.rename(folder)


def _requirements() -> list[str]:
    declared = importlib.metadata.requires("pgpref") or []
    return [line.partition(";")[0] for line in declared if line.endswith('extra == "server"')]


def _fetch_dependencies(target: Installation, folder: Path) -> None:
    python = "{}.{}".format(*target.python_version)
    print(f"Fetching {', '.join(_requirements())} for the server's Python {python}", file=sys.stderr)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--root-user-action=ignore"]
    wheels = ["--only-binary=:all:", f"--python-version={python}", "--no-warn-conflicts"]
    if subprocess.run([*pip, *wheels, "--target", str(folder), *_requirements()]).returncode:
        raise CommandError("pip could not fetch the server's dependencies; nothing was installed")
    _compile(target, folder)


def _cached_dependencies(target: Installation) -> Path:
    key = hashlib.sha256(repr((target.python_version, _requirements())).encode()).hexdigest()[:12]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pgpref")
    folder = cache / f"dependencies-{key}"
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / "lock", "w") as lock:
        os.lockf(lock.fileno(), os.F_LOCK, 0)
        if not folder.exists():
            with _staged(folder) as staging:
                _fetch_dependencies(target, staging)
    return folder


def _link(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:  # another file system
        shutil.copy2(source, destination)


def _compile(target: Installation, folder: Path) -> None:
    """The server cannot write bytecode here, and would compile the sources anew in every connection."""
    if python := target.python():
        subprocess.run([python, "-I", "-m", "compileall", "-qj0", "-x/tests/", folder], check=True)
    else:
        version = "{}.{}".format(*target.python_version)
        raise CommandError(f"python{version} is needed to compile for this server. Install it and try again.")
