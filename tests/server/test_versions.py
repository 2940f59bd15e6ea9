import json
import re

import psycopg
import pytest

from pgpref import __version__
from pgpref.client.script import build_scripts
from tests.support import ROOT, value


def test_the_version_is_the_same_everywhere(db):
    meta = json.loads((ROOT / "META.json").read_text())
    assert value(db, "SELECT extversion FROM pg_extension WHERE extname = 'pgpref'") == __version__
    assert meta["version"] == meta["provides"]["pgpref"]["version"] == __version__
    assert meta["provides"]["pgpref"]["file"] == f"extension/pgpref--{__version__}.sql"
    assert re.findall(r"(?m)^## (\S+)", (ROOT / "CHANGELOG.md").read_text())[0] == __version__


def test_the_released_scripts_match_their_sources():
    released = ROOT / f"extension/pgpref--{__version__}.sql"
    if not released.exists():
        pytest.skip(f"{__version__} is not released yet")
    scripts = build_scripts(ROOT / "sql", released.parent)
    matches = all(released.with_name(name).read_text("utf-8") == script for name, script in scripts.items())
    assert matches, "sql/ has changed: raise the version or, if this one is unpublished, run make release"


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (
            r'(?<=loaded != ")[\d.]+|(?<=has pgpref )[\d.]+',
            f"has pgpref 9.9.9, but this connection has loaded version {__version__}",
        ),
        (re.escape(__version__), "pgpref 9.9.9 is not in /"),
    ],
    ids=["another version loaded", "files missing"],
)
def test_sql_of_another_version_gets_a_clear_error(db, pattern, message):
    definition = value(db, "SELECT pg_get_functiondef('pref.mallows'::regproc)")
    db.execute(re.sub(pattern, "9.9.9", definition))
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState, match=message) as caught:
        db.execute("SELECT pref.mallows('{a}', 1)")
    assert "pgpref install" in caught.value.diag.message_hint
