from tests.workload.calls import call, reals, text

ITEMWISE = text(
    """Q(v) :- polls(v, _; l; r), voters(v, e, s, age), age >= 20,
    candidates(l, _, s, _), candidates(r, _, _, e)"""
)
LINKED = text(
    "Q() :- polls(_, _; l; r), candidates(l, p, 'M', _), candidates(cand: r, party: p, sex: 'F'), l <> r"
)
UNION = text("""Q() :- polls(v, d), last(x: candidates(x, 'D', _, _)) < first(y: candidates(y, 'R', _, _)).
    Q() :- polls(v, d), first('Trump') <= 1.""")
ACROSS = text("Q() :- polls('Ann', _; l; r), polls('Bob', _; l; r), candidates(l, 'R', _, _)")
WITH_PARAMETER = text("Q(r) :- camps(_; $1; r)"), """'["b"]'::jsonb"""


CALLS = [
    *[call(function, query) for function in ("query", "explain") for query in (ITEMWISE, LINKED, UNION)],
    call("query", *WITH_PARAMETER),
    call("query", ACROSS, "'[]'::jsonb", *reals(0.05), "1::bigint"),
    call("confidence", LINKED),
    call("rewrite", *WITH_PARAMETER),
]

LONG = {
    "query": """SELECT pref.confidence($$Q() :- sessions(s; a; b), sessions(s; b; c),
        items(a, 0), items(b, 1), items(c, 2)$$)""",
    "query across sessions": """SELECT pref.confidence($$Q() :- small(1; a; b), small(2; b; a), items(a, 0)$$,
        tolerance => 0.01)""",
}

TOO_MUCH = {
    "query length": "SELECT pref.confidence('Q() :- ' || repeat('items(a, _), ', 1000000))",
    "query atoms": "SELECT pref.confidence('Q() :- ' || repeat('items(a, _), ', 5000) || 'small(s; a; b)')",
    "query planning": """SELECT pref.rewrite(
        repeat('Q() :- small(s; a; b)' || repeat(', items(a, _)', 60) || '.', 100))""",
    "worlds": "SELECT pref.confidence($$Q() :- small(1; a; b), small(2; b; a)$$, tolerance => 1e-7)",
}
