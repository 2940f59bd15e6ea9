"""Work past a limit is refused quickly and by name, by a backend whose memory the system caps."""

import psycopg
import pytest

from tests.long_work import SETUP
from tests.workload import TOO_MUCH

CAP = 1 << 30
BUDGET = "SET pref.max_memory = '128MB'"


@pytest.fixture(scope="module")
def prepared(server):
    with server.connect() as admin:
        admin.execute("CREATE DATABASE refusals TEMPLATE with_pgpref")
    with server.connect("refusals") as db:
        db.execute(SETUP)


@pytest.fixture
def db(server, prepared):
    with server.connect("refusals") as db:
        limit = f"import resource; resource.setrlimit(resource.RLIMIT_DATA, ({CAP}, {CAP}))"
        db.execute(f"DO LANGUAGE plpython3u '{limit}'; {BUDGET}; SET statement_timeout = '20s'")
        yield db


@pytest.mark.parametrize("name", TOO_MUCH)
def test_the_refusal_names_the_limit(db, name):
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=r"limit of|pref\.max_(memory|seconds)"):
        db.execute(TOO_MUCH[name])
