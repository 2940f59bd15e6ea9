"""Print the install script. With --for-pgspot, leave out what pgspot cannot parse."""

import re
import sys
from pathlib import Path

from pgpref.client.script import build_script

# pgspot stops at a function whose body is not a string. PostgreSQL binds the names in such a body when it
# creates the function, under the extension's own search_path, so there is nothing in it to capture.
BOUND_FUNCTION = r"(?s)CREATE FUNCTION (?:(?!\bAS\s+[$'])[^;])*?\b(?:RETURN\s[^;]*|BEGIN ATOMIC.*?\nEND);"

script = build_script(Path("sql"))
sys.stdout.buffer.write(
    (re.sub(BOUND_FUNCTION, "", script) if "--for-pgspot" in sys.argv else script).encode()
)
