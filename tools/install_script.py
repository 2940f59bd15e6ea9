"""Write this version's scripts to extension/. With --for-pgspot, print what pgspot can parse of the first."""

import re
import sys
from pathlib import Path

from pgpref.client.script import build_script, build_scripts

# pgspot stops at a function whose body is not a string. PostgreSQL binds the names in such a body when it
# creates the function, under the extension's own search_path, so there is nothing in it to capture.
BOUND_FUNCTION = r"(?s)CREATE FUNCTION (?:(?!\bAS\s+[$'])[^;])*?\b(?:RETURN\s[^;]*|BEGIN ATOMIC.*?\nEND);"
# The same holds for a view.
VIEW = r"(?<=\n)CREATE VIEW [^;]*;"

if "--for-pgspot" in sys.argv:
    script = re.sub(f"{BOUND_FUNCTION}|{VIEW}", "", build_script(Path("sql")))
    # Nor can it parse the statements that work a cursor.
    sys.stdout.buffer.write(re.sub(r"(?m)^ +(OPEN|FETCH|CLOSE) [^;]*;", "NULL;", script).encode())
else:
    for name, script in build_scripts(Path("sql"), Path("extension")).items():
        Path("extension", name).write_text(script, encoding="utf-8")
