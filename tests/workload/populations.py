from tests.workload.calls import call

CALLS = [
    call("any_of", "p", table="votes"),
    call("any_of", "p", "voters", table="votes"),
    call("count_distribution", "p", table="votes"),
    call("count_distribution", "p", "voters", table="votes"),
]

LONG = {
    "count distribution": """SELECT pref.count_distribution(0.5 + n / 1e6, 500)
        FROM generate_series(1, 20000) AS n""",
}

TOO_MUCH = {
    "counts": "SELECT pref.count_distribution(0.5, 1e15)",
}
