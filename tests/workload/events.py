from tests.workload.calls import GIVEN, LABELS, MALLOWS, call, reals, text

SETUP = """
    CREATE TABLE witnesses (event) AS VALUES
        (pref.above('a', 'b')), (pref.above('a', 'c')), (pref.above('d', 'b')), (pref.above('d', 'c')),
        (pref.and(pref.above('b', 'a'), pref.in_top('b', 2))), (pref.not(pref.in_top('c', 1)));
"""

ABOVE = "pref.above('c', 'a')"
EVENT = """'{"or":[{"above":[{"some":["a","d"]},{"every":["b","c"]}]},{"not":{"in_top":["c",2]}},
    {"pattern":["a","b",{"some":["c","d"]}],"edges":[[1,0],[1,2]]},
    {"event":"last(x) = 3","labels":{"x":["a","b"]}}]}'::pref.event"""

CALLS = [
    call("above", text("a"), text("b")),
    call("in_top", text("a"), "2"),
    call("event", text("x > y or first('a') = 1"), LABELS),
    call("and", ABOVE, EVENT),
    call("or", ABOVE, EVENT),
    call("not", EVENT),
    call("any_of", "event", table="witnesses"),
    call("all_of", "event", table="witnesses"),
    call("prob", MALLOWS, EVENT),
    call("prob", GIVEN, EVENT, "'{}'::jsonb", *reals(0.05), "1::bigint"),
    call("prob", GIVEN, text("x > y"), LABELS, *reals(0.05), "1::bigint"),
    call("given", MALLOWS, EVENT),
    call("joint_positions", MALLOWS, "'{first(x)}'::text[]", LABELS, EVENT),
    call("explain", MALLOWS, EVENT),
]

LONG = {
    "witnesses": """SELECT pref.any_of(pref.above(n::text, (n * 79 % 100003)::text, (n % 977)::text))
        FROM generate_series(1, 250000) AS n""",
}

TOO_MUCH = {
    "levels of events": """SELECT (repeat('{"not":', 200) || 'true' || repeat('}', 200))::pref.event""",
}
