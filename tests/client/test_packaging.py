"""Install pgpref as users do, in a clean environment outside the checkout. Run by `make test-packaging`."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from pgpref.client.postgres import find_installation
from pgpref.client.private import Server, copy_installation
from tests.support import ROOT, value

pytestmark = pytest.mark.packaging


def output(*command, **options):
    return subprocess.check_output(command, text=True, cwd="/", **options)


@pytest.fixture(scope="module")
def distributions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    output(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    [wheel], [sdist] = folder.glob("*-abi3-*.whl"), folder.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{ROOT.as_uri()}"}


@pytest.fixture
def target():
    with tempfile.TemporaryDirectory() as prefix:
        os.chmod(prefix, 0o755)
        yield copy_installation(find_installation(os.environ.get("PG_CONFIG")), Path(prefix))


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_install_demo_and_uninstall(source, distributions, target, tmp_path):
    output(sys.executable, "-m", "venv", tmp_path)
    output(tmp_path / "bin/pip", "install", distributions[source])
    command, chosen = tmp_path / "bin/pgpref", f"--pg-config={target.bindir}/pg_config"

    def contents():
        return {*target.pkglibdir.iterdir(), *(target.sharedir / "extension").iterdir()}

    before = contents()
    assert "CREATE EXTENSION" in output(command, "install", chosen, umask=0o077)
    with Server(target) as server, server.connect() as db:
        db.execute("CREATE EXTENSION pgpref CASCADE")
        assert value(db, "SELECT pref.prob(pref.mallows('{a,b}', 0.25), $$'a' > 'b'$$)") == pytest.approx(0.8)
        assert value(db, "SELECT pref.quantile(pref.beta(3, 3), 0.5)") == pytest.approx(0.5)
    assert re.search(r"Birch \| +0\.78", output(command, "demo", chosen))
    output(command, "uninstall", chosen)
    assert contents() == before
