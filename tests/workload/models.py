from tests.workload.calls import (
    BALLOT,
    GIVEN,
    ITEMS,
    LABELS,
    MALLOWS,
    MIXED_SCORE,
    MIXTURE,
    RIM,
    call,
    numbers,
    reals,
    text,
)

SETUP = """
    CREATE TABLE marks (item, rank) AS VALUES ('a', 1.0), ('B', 2), ('c', 2), ('é', NULL);
"""

CALLS = [
    call("mallows", ITEMS, *reals(1 / 3)),
    call("generalized_mallows", ITEMS, numbers("0,0.1,1,1e-300")),
    call("rim", ITEMS, numbers("{1,0,0,0},{0.3,0.7,0,0},{0,0,1,0},{0.1,0.2,0.3,0.4}")),
    call("plackett_luce", ITEMS, numbers("1,2,3,0.1")),
    call("mixture", f"ARRAY[{RIM}, {GIVEN}]", numbers("1,2")),
    call("given", MIXTURE, BALLOT),
    call("given", RIM, text("x > y or first(z) = 1"), LABELS),
    call("items", MIXTURE),
    *[call("describe", value) for value in (GIVEN, BALLOT, MIXED_SCORE)],
    call("log_likelihood", MIXTURE, BALLOT),
    *[
        each
        for model in (MALLOWS, RIM, GIVEN)
        for each in [
            call("likelihood", model, "'{d,c,a,b}'::text[]"),
            call("sample", model, "3", "1::bigint"),
            call("positions", model),
            call("pairwise", model),
            call("prob", model, text("x > y > 'd', x > z"), LABELS),
            call("prob", model, text("not (last(x) < first(y) + 1 and first('c') >= size - 1)"), LABELS),
            call("top_matchings", model, text("x > y"), LABELS),
            call("joint_positions", model, "'{first(x),last(y)}'::text[]", LABELS, text("z > 'a'")),
        ]
    ],
    call("ballot", "'{b,a}'::text[]", text("last")),
    call("pairs", "'{a,a}'::text[]", "'{b,c}'::text[]"),
    call("ballot_agg", "item", "rank", text("last"), table="marks"),
]

PAIRS = " or ".join(f"l{n} > l{n + 1}" for n in range(0, 60, 2))
LONG = {
    "templates": "SELECT pref.prob(model, 'l0 > l1 > l2', labels(700, 3)) FROM sessions",
    "subsets": """SELECT pref.prob(
        pref.plackett_luce(names(24), names(24)::float8[]), 'l0 > l1 > l2', labels(24, 3))""",
    "automaton": f"SELECT pref.prob(mallows(120), '{PAIRS}', labels(120, 60))",
    "top matchings": "SELECT count(*) FROM pref.top_matchings(mallows(90), 'l0 > l1 > l2', labels(90, 3))",
    "joint positions": """SELECT count(*) FROM pref.joint_positions(
        mallows(150), '{first(l0),last(l1),first(l2)}', labels(150, 3))""",
    "positions": "SELECT count(*) FROM pref.positions(mallows(2000))",
    "pairwise": """SELECT count(*) FROM pref.pairwise(
        pref.generalized_mallows(names(1000), array_fill(0.9, '{1000}')))""",
    "sample": "SELECT count(*) FROM pref.sample(mallows(1000), 100000, 1)",
    "parsing": """SELECT pref.prob(mallows(2), repeat('size > 1 or ', 8000) || 'size = ' || n)
        FROM generate_series(1, 10000) AS n""",
}

TOO_MUCH = {
    "items": "SELECT pref.mallows(names(200000), 0.5)",
    "length": "SELECT pref.prob(mallows(2), repeat('size > 1 or ', 1000000))",
    "nesting": "SELECT pref.prob(mallows(2), repeat('(', 50000))",
    "inference": "SELECT pref.prob(mallows(5000), 'l0 > l1 > l2 > l3 > l4', labels(5000, 5))",
    "subsets": """SELECT pref.prob(
        pref.plackett_luce(names(60), names(60)::float8[]), 'l0 > l1 > l2', labels(60, 3))""",
    "positions": "SELECT count(*) FROM pref.positions(mallows(10000))",
    "pairwise": "SELECT count(*) FROM pref.pairwise(mallows(10000))",
    "matchings": "SELECT count(*) FROM pref.top_matchings(mallows(400), 'l0 > l1 > l2 > l3', labels(400, 4))",
    "samples": "SELECT count(*) FROM pref.sample(mallows(10000), 2000000000, 1)",
    "ballot rows": "SELECT pref.ballot_agg(n::text, n, 'last') FROM generate_series(1, 1000000) AS n",
}
