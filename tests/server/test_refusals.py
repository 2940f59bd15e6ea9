"""Work past a limit is refused quickly and by name, by a backend whose memory the system caps."""

import psycopg
import pytest

from tests.long_work import SETUP

CAP = 1 << 30
BUDGET = "SET pref.max_memory = '128MB'"

TOO_MUCH = {
    "items": "SELECT pref.mallows(names(200000), 0.5)",
    "length": "SELECT pref.prob(mallows(2), repeat('size > 1 or ', 1000000))",
    "nesting": "SELECT pref.prob(mallows(2), repeat('(', 50000))",
    "query length": "SELECT pref.confidence('Q() :- ' || repeat('items(a, _), ', 1000000))",
    "query atoms": "SELECT pref.confidence('Q() :- ' || repeat('items(a, _), ', 5000) || 'small(s; a; b)')",
    "inference": "SELECT pref.prob(mallows(5000), 'l0 > l1 > l2 > l3 > l4', labels(5000, 5))",
    "subsets": """SELECT pref.prob(
        pref.plackett_luce(names(60), names(60)::float8[]), 'l0 > l1 > l2', labels(60, 3))""",
    "positions": "SELECT count(*) FROM pref.positions(mallows(10000))",
    "pairwise": "SELECT count(*) FROM pref.pairwise(mallows(10000))",
    "matchings": "SELECT count(*) FROM pref.top_matchings(mallows(400), 'l0 > l1 > l2 > l3', labels(400, 4))",
    "samples": "SELECT count(*) FROM pref.sample(mallows(10000), 2000000000, 1)",
    "worlds": "SELECT pref.confidence($$Q() :- small(1; a; b), small(2; b; a)$$, tolerance => 1e-7)",
    "counts": "SELECT pref.count_distribution(0.5, 1e15)",
    "components": "SELECT pref.fit_mallows(partial, 1, 1000000) FROM ballots",
    "fitted items": "SELECT pref.fit_mallows(pref.ballot(names(10000), 'last'))",
    "ballot rows": "SELECT pref.ballot_agg(n::text, n, 'last') FROM generate_series(1, 1000000) AS n",
    "pieces": "SELECT pref.spline(pref.normal(0, 1), 2000000000)",
    "ranks": "SELECT count(*) FROM pref.rank_distribution('SELECT id, score FROM scores')",
    "draws": "SELECT count(*) FROM pref.top_k('SELECT id, score FROM scores', 1, samples => 2000000000)",
}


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
