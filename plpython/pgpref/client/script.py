"""Build the extension's install script from the numbered files of sql/."""

import re
from pathlib import Path

from pgpref import __version__

# The package's directory comes from the server's own path, never from a setting that a role could change.
_BODY = """$python$
if not SD:
    import ctypes, os, sys
    lib = ctypes.string_at(ctypes.byref(ctypes.c_char.in_dll(ctypes.PyDLL(None), "pkglib_path")))
    home = os.fsdecode(lib) + "/pgpref-{version}"
    if not os.path.isdir(home):
        plpy.error("pgpref {version} is not in " + home, sqlstate="55000", hint="Run pgpref install.")
    if home not in sys.path:
        sys.path.insert(0, home)
    from pgpref.server.bridge import entry
    SD["call"] = entry("{version}", "{target}")
return SD["call"](*args)
$python$"""


def build_script(sources: Path) -> str:
    """Join the sources, turning each `$python$ module.function $python$` into a call of that function."""
    text = "\n".join(path.read_text(encoding="utf-8") for path in sorted(sources.glob("*.sql")))
    return re.sub(
        r"\$python\$ ([\w.]+) \$python\$",
        lambda match: _BODY.format(version=__version__, target=match[1]),
        text,
    )
