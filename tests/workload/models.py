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
    CREATE TABLE posterior AS
    SELECT draw::bigint, item, (draw * ascii(item) % 5)::float8 AS value,
        pref.normal(ascii(item), draw) AS score
    FROM generate_series(1, 6) AS draw, unnest('{a,b,c,d}'::text[]) AS item;
    CREATE TABLE estimates AS SELECT item, score FROM posterior WHERE draw = 2;
"""

COVARIANCE = numbers("{0,0,0,0},{0,2,1,0.5},{0,1,2,0.5},{0,0.5,0.5,1}")
NORMALS = f"pref.joint_normal({ITEMS}, '{{0,1,0.5,-1}}', {COVARIANCE})"
SCORES = f"(SELECT pref.model_agg(i, pref.gamma(ascii(i) - 96, 1)) FROM unnest({ITEMS}) AS i)"
DRAWS = (
    f"(SELECT pref.draws_agg(d, i, d * ascii(i) % 5) FROM generate_series(1, 6) AS d, unnest({ITEMS}) AS i)"
)

CALLS = [
    call("mallows", ITEMS, *reals(1 / 3)),
    call("generalized_mallows", ITEMS, numbers("0,0.1,1,1e-300")),
    call("rim", ITEMS, numbers("{1,0,0,0},{0.3,0.7,0,0},{0,0,1,0},{0.1,0.2,0.3,0.4}")),
    call("plackett_luce", ITEMS, numbers("1,2,3,0.1")),
    call("mixture", f"ARRAY[{RIM}, {GIVEN}]", numbers("1,2")),
    call("given", MIXTURE, BALLOT),
    call("given", RIM, text("x > y or first(z) = 1"), LABELS),
    call("items", MIXTURE),
    *[call("among", value, ITEMS) for value in ("pref.mallows('{a,x,b,c,d}', 0.5)", BALLOT)],
    call("top_k", f"pref.among({GIVEN}, '{{d,a,c}}')", "2", *reals(0.05), "1::bigint"),
    *[call("describe", value) for value in (GIVEN, BALLOT, MIXED_SCORE)],
    call("log_likelihood", MIXTURE, BALLOT),
    *[call("log_likelihood", model, BALLOT, *reals(0.5), "1::bigint") for model in (MIXTURE, NORMALS)],
    *[
        each
        for model in (MALLOWS, RIM, GIVEN)
        for each in [
            call("likelihood", model, "'{d,c,a,b}'::text[]"),
            call("sample", model, "3", "1::bigint"),
            call("prob", model, text("x > y > 'd', x > z"), LABELS),
            call("prob", model, text("not (last(x) < first(y) + 1 and first('c') >= size - 1)"), LABELS),
            call("top_matchings", model, text("x > y"), LABELS),
            call("joint_positions", model, "'{first(x),last(y)}'::text[]", LABELS, text("z > 'a'")),
        ]
    ],
    *[
        each
        for model in (MALLOWS, RIM, GIVEN, NORMALS, SCORES, DRAWS)
        for each in [
            call("positions", model, "3", *reals(0.05), "1::bigint"),
            call("pairwise", model, *reals(0.05), "1::bigint"),
            call("top_k", model, "2", *reals(0.05), "1::bigint"),
            call("rank_summary", model, *reals(0.9, 0.05), "1::bigint"),
        ]
    ],
    *[call("given", model, BALLOT) for model in (NORMALS, SCORES, DRAWS)],
    call("joint_normal", ITEMS, numbers("0,1,0.5,-1"), COVARIANCE, "true"),
    call("model_agg", "item", "score", table="estimates"),
    call("model_agg", "item", "score", "true", table="estimates"),
    call("draws_agg", "draw", "item", "value", table="posterior"),
    call("draws_agg", "draw", "item", "value", "true", table="posterior"),
    call("ballot", "'{b,a}'::text[]", text("last")),
    call("pairs", "'{a,a}'::text[]", "'{b,c}'::text[]"),
    call("ballot_agg", "item", "rank", text("last"), table="marks"),
]

PAIRS = " or ".join(f"l{n} > l{n + 1}" for n in range(0, 60, 2))
CYCLE = " or ".join(f"l{n} > l{(n + 1) % 12} > l{(n + 5) % 12} > l{(n + 7) % 12}" for n in range(12))
WALK = """pref.joint_normal(names(100), array_fill(0, '{100}'),
    ARRAY(SELECT ARRAY(SELECT least(a, b) FROM generate_series(1, 100) AS b)
        FROM generate_series(1, 100) AS a))"""
LONG = {
    "templates": """SELECT pref.prob(model, 'l0 > l1 > l2', labels(700, count))
        FROM sessions, generate_series(3, 30) AS count""",
    "subsets": f"""SELECT pref.prob(
        pref.generalized_mallows(names(24), array_fill(0.9, '{{24}}')), '{CYCLE}', labels(24, 12))""",
    "correlated normals": f"SELECT count(*) FROM pref.top_k({WALK}, 1, 0.0005)",
    "draws": """SELECT pref.draws_agg(a, b::text, a * b % 101)
        FROM generate_series(1, 5000) AS a, generate_series(1, 1000) AS b""",
    "automaton": f"""SELECT pref.prob(mallows(120 + n), '{PAIRS}', labels(120 + n, 60), tolerance => 0.001)
        FROM generate_series(1, 100) AS n""",
    "top matchings": "SELECT count(*) FROM pref.top_matchings(mallows(90), 'l0 > l1 > l2', labels(90, 3))",
    "joint positions": """SELECT count(*) FROM pref.joint_positions(
        mallows(150), '{first(l0),last(l1),first(l2)}', labels(150, 3))""",
    "positions": "SELECT count(*) FROM pref.positions(mallows(2000))",
    "pairwise": """SELECT count(*) FROM pref.pairwise(
        pref.generalized_mallows(names(1000), array_fill(0.9, '{1000}')))""",
    "sample": "SELECT count(*) FROM pref.sample(mallows(1000), 100000, 1)",
    "attempts": """SELECT pref.log_likelihood(
        pref.mallows(names(300), 0.99), pref.ballot('{290,9,200,50,250,120,80,160,30}', 'unknown'), 0.005)""",
    "runs": """SELECT count(*) FROM pref.pairwise(
        pref.given(mallows(100), pref.ballot('{50,10,90,30,70}', 'unknown')))""",
    "ranks given an order": """SELECT count(*) FROM pref.positions(pref.given(
        pref.plackett_luce(names(1000), array_fill(1, '{1000}')), pref.pairs('{5,7}', '{1,2}')))""",
    "parsing": """SELECT pref.prob(mallows(2), repeat('size > 1 or ', 8000) || 'size = ' || n)
        FROM generate_series(1, 10000) AS n""",
}

TOO_MUCH = {
    "items": "SELECT pref.mallows(names(200000), 0.5)",
    "length": "SELECT pref.prob(mallows(2), repeat('size > 1 or ', 1000000))",
    "nesting": "SELECT pref.prob(mallows(2), repeat('(', 50000))",
    "inference": "SELECT pref.prob(mallows(5000), 'l0 > l1 > l2 > l3 > l4', labels(5000, 5))",
    "subsets": f"""SELECT pref.prob(
        pref.plackett_luce(names(600), names(600)::float8[]), '{CYCLE}', labels(600, 12))""",
    "tolerance": f"SELECT count(*) FROM pref.positions({WALK}, tolerance => 1e-6)",
    "likelihood": """SELECT pref.log_likelihood(pref.mallows(names(300), 0.99),
        pref.ballot('{290,9,200,50,250,120,80,160,30,270,100,220,140,180}', 'unknown'), 1e-6)""",
    "correlated items": "SELECT pref.joint_normal(names(2001), array_fill(0, '{2001}'), '{}')",
    "scored items": "SELECT pref.model_agg(n::text, pref.normal(n, 1)) FROM generate_series(1, 1000000) AS n",
    "positions": "SELECT count(*) FROM pref.positions(mallows(10000))",
    "pairwise": "SELECT count(*) FROM pref.pairwise(mallows(10000))",
    "matchings": "SELECT count(*) FROM pref.top_matchings(mallows(400), 'l0 > l1 > l2 > l3', labels(400, 4))",
    "samples": "SELECT count(*) FROM pref.sample(mallows(10000), 2000000000, 1)",
    "ballot rows": "SELECT pref.ballot_agg(n::text, n, 'last') FROM generate_series(1, 1000000) AS n",
}
