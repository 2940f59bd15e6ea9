import os
import stat
import subprocess

from tests.support import PGPREF


def test_the_server_listens_only_on_a_private_socket(server, db):
    assert db.execute("SHOW listen_addresses").fetchone() == ("",)
    assert stat.S_IMODE(os.stat(server.host).st_mode) == 0o700


def test_the_package_and_its_dependencies_come_from_the_private_copy(server, db):
    db.execute("SELECT pref.mallows('{a,b}', 0.5)")
    db.execute("""
        CREATE FUNCTION origins() RETURNS text[] LANGUAGE plpython3u AS $$
        import os, numpy, pgpref, scipy.special
        return [m.__cached__ for m in (numpy, pgpref, scipy.special) if os.path.exists(m.__cached__)]
        $$""")
    (origins,) = db.execute("SELECT origins()").fetchone()
    assert [path.startswith(str(server.installation.pkglibdir)) for path in origins] == [True] * 3


def test_psql_finds_the_command_that_started_it():
    path = [folder for folder in os.get_exec_path() if not os.path.exists(f"{folder}/pgpref")]
    command = [PGPREF, "psql", "--", "-c", r"\! pgpref --version"]
    done = subprocess.run(command, env=os.environ | {"PATH": ":".join(path)}, capture_output=True, text=True)
    assert done.stdout.startswith("pgpref 0."), done.stderr
