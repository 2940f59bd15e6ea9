from tests.workload.calls import call, numbers, text

CALLS = [
    call("expected_scores", "'camps'::regclass", text("borda")),
    call("expected_scores", "'polls'::regclass", numbers("3,1,0.5,0")),
]
