from tests.workload.calls import call

CALLS = [
    call("fit_mallows", "ballot", table="votes"),
    call("fit_mallows", "ballot", "voters", "2", table="votes"),
    call("fit_plackett_luce", "ballot", "voters", table="votes"),
    call("fit_plackett_luce", "ballot", "voters", "2", table="votes"),
]

LONG = {
    "fit, complete": "SELECT pref.fit_mallows(complete, 1, 8) FROM ballots",
    "fit, partial": "SELECT pref.fit_mallows(partial) FROM ballots",
    "fit, Plackett-Luce": "SELECT pref.fit_plackett_luce(complete) FROM ballots, generate_series(1, 100)",
    "fit, Plackett-Luce mixture": "SELECT pref.fit_plackett_luce(complete, 1, 20) FROM ballots",
}

TOO_MUCH = {
    "components": "SELECT pref.fit_mallows(partial, 1, 1000000) FROM ballots",
    "fitted items": "SELECT pref.fit_mallows(pref.ballot(names(10000), 'last'))",
}
