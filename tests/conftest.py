"""Every test that needs SQL gets a scratch database on one private server.

PG_CONFIG chooses the PostgreSQL installation.
"""

import itertools
import os
import re
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress
from types import SimpleNamespace

import psycopg
import pytest
from hypothesis import HealthCheck, settings

from pgpref.client.postgres import find_installation
from pgpref.client.private import private_server
from tests.support import ROOT, value

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

# As in a backend. On a busy machine, BLAS's threads spend most of their time waiting for each other.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

_database_numbers = itertools.count()


def pytest_addoption(parser):
    parser.addoption("--rewrite-docs", action="store_true", help="update the docs' outputs, not check them")
    parser.addoption("--fuzz-rounds", type=int, default=2000, help="how many inputs each fuzz test tries")
    parser.addoption("--fuzz-seed", type=int, default=0)


def pytest_configure():
    # A compiled kernel shadows its source, so a stale one would be tested in its place.
    subprocess.run(["make", "--silent", "-C", ROOT, "build"], check=True)


def pytest_collection_modifyitems(items):
    """The tests of upgrades may have to compile the releases, so they start while others can run beside."""
    items.sort(key=lambda item: item.path.name != "test_upgrade.py")


@pytest.fixture(scope="session")
def server():
    """A `pgpref.client.private.Server`: see `connect`, `conninfo`, `environment` and `installation`."""
    with private_server(find_installation(os.environ.get("PG_CONFIG"))) as server:
        with server.connect() as admin:
            admin.execute("CREATE DATABASE with_pgpref")
        with server.connect("with_pgpref") as template:
            template.execute("CREATE EXTENSION pgpref CASCADE")
        yield server
        if findings := re.findall(
            r"(?m)^.*(?:runtime error:|AddressSanitizer|^ +#\d+ 0x).*", server.read_bootlog()
        ):
            pytest.fail("\n".join(dict.fromkeys(findings)), pytrace=False)


@contextmanager
def scratch_database(server, options="TEMPLATE with_pgpref"):
    name = f"scratch_{next(_database_numbers)}"
    with server.connect() as admin:
        admin.execute(f"CREATE DATABASE {name} {options}")
    try:
        with closing(server.connect(name)) as connection:
            yield connection
    finally:
        with server.connect() as admin:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def new_db(server):
    """Makes scratch databases. Takes the options of CREATE DATABASE, and returns a connection."""
    with ExitStack() as cleanup:
        yield lambda *options: cleanup.enter_context(scratch_database(server, *options))


@pytest.fixture(scope="session")
def last_db(server):
    """The last test's connection, the test function that may use it again, and what drops its database."""
    with ExitStack() as cleanup:
        yield SimpleNamespace(connection=None, function=None, cleanup=cleanup)


@pytest.fixture
def db(server, last_db, request):
    """A superuser's autocommit connection to a scratch database that has the extension.

    A new backend must import its Python again, so the cases of one test share one for as long as none writes.
    """
    if last_db.function is not request.function:
        last_db.cleanup.close()
        last_db.connection = last_db.cleanup.enter_context(scratch_database(server))
    last_db.function, connection = None, last_db.connection
    last_write = "SELECT pg_catalog.pg_snapshot_xmax(pg_catalog.pg_current_snapshot())"
    before = value(connection, last_write)
    yield connection
    with suppress(psycopg.Error):  # the test has closed it, or left a transaction open
        connection.execute("DISCARD ALL")
        if value(connection, last_write) == before:
            last_db.function = request.function
            return
    last_db.cleanup.close()


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets and acceptance cases beside the checkout."""
    path = ROOT.parent / "shared"
    if not path.is_dir():
        pytest.skip("needs the data sets in ../shared")
    return path


@pytest.fixture
def rewrite_docs(request):
    return request.config.getoption("--rewrite-docs")


@pytest.fixture
def notices(db):
    heard = []
    db.add_notice_handler(lambda notice: heard.append(f"{notice.message_primary} {notice.message_hint}"))
    return heard
