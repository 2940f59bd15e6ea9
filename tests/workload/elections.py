from tests.workload.calls import BALLOT, GIVEN, MALLOWS, call, numbers, text

SETUP = "CREATE TABLE covering_votes AS SELECT * FROM votes WHERE id < 3;"
CAST = "SELECT ballot, voters FROM covering_votes"
BALLOTS = "ARRAY[pref.ballot('{a,b,c}', 'last'), pref.ballot('{c,b}', 'last'), pref.ballot('{b}', 'last')]"
VOTERS = numbers("4,3,2")
WEIGHTS = numbers("1,0.5,2")
POINTS = numbers("3,1")
SIMULATION = ("2", "0.1::float8", "7::bigint")

CALLS = [
    call("expected_scores", "'camps'::regclass", text("borda")),
    call("expected_scores", "'polls'::regclass", numbers("3,1,0.5,0")),
    call("expected_scores", "'camps'::regclass", text("veto"), "0.1::float8", "7::bigint"),
    call("expected_scores", "'polls'::regclass", POINTS, "0.1::float8", "7::bigint"),
    call("marked_ballot", "'{b,x,\" a\",y,c}'::text[]", "'{x}'::text[]", "'{y}'::text[]", "1"),
    call("head_to_head", text("SELECT ballot, voters FROM votes")),
    call(
        "head_to_head", f"ARRAY[{BALLOT}, pref.pairs('{{a,a}}', '{{b,c}}')]", numbers("2,1"), numbers("1,3")
    ),
    call("tally", text(CAST), text("instant-runoff")),
    call("tally", text(CAST), POINTS, "2", "7::bigint"),
    call("tally", BALLOTS, VOTERS, text("stv"), "2", "7::bigint", WEIGHTS),
    call("tally", BALLOTS, VOTERS, POINTS),
    call("win_chances", text(CAST), text("stv"), "20::bigint", *SIMULATION),
    call("win_chances", text("SELECT model, voters FROM camps"), POINTS, "NULL::bigint", *SIMULATION),
    call("win_chances", BALLOTS, VOTERS, text("copeland"), "NULL::bigint", *SIMULATION, WEIGHTS),
    call(
        "win_chances", BALLOTS, VOTERS, text("stv"), "NULL::bigint", *SIMULATION, WEIGHTS, "'{x,y,y}'::text[]"
    ),
    call("win_chances", BALLOTS, VOTERS, POINTS, "12::bigint", *SIMULATION),
    call(
        "win_chances", f"ARRAY[{MALLOWS}, {GIVEN}]", numbers("50,3"), text("stv"), "53::bigint", *SIMULATION
    ),
    call("win_chances", f"ARRAY[{MALLOWS}]", numbers("3"), POINTS, "NULL::bigint", *SIMULATION),
]

LONG = {
    "tally": "SELECT * FROM pref.tally('SELECT complete FROM ballots, generate_series(1, 10000)', 'stv', 9)",
    "chances, poll": "SELECT * FROM pref.win_chances('SELECT complete FROM ballots', 'instant-runoff')",
    "chances, models": "SELECT * FROM pref.win_chances('SELECT model, 50 AS voters FROM small', 'copeland')",
}

TOO_MUCH = {
    "candidates": "SELECT * FROM pref.tally($$SELECT pref.ballot(names(1001), 'last')$$, 'stv')",
    "simulations": "SELECT * FROM pref.win_chances('SELECT complete FROM ballots', 'stv', tolerance => 1e-6)",
    "voters with models": "SELECT * FROM pref.win_chances('SELECT model, 1e9 AS games FROM small', 'borda')",
}
