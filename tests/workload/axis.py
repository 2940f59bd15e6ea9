from tests.workload.calls import call, text

_SCORES = (
    "(SELECT pref.model_agg(n::text, pref.normal(n % 7, 1 + n / 50.0)) FROM generate_series(1, {}) AS n)"
)
_FIFTHS = """(
    SELECT jsonb_object_agg(label, items) FROM (
        SELECT chr(118 + n % 5) AS label, jsonb_agg(n) AS items FROM generate_series(1, {}) AS n GROUP BY 1
    ) AS labels)"""

CALLS = [
    call("prob", _SCORES.format(30), text("x > y > z and first(v) < first(w)"), _FIFTHS.format(30)),
    call("prob", _SCORES.format(30), text("first(x) <= 2 or last(x) = size"), _FIFTHS.format(6)),
]
LONG = {
    "ranks along the axis": f"""SELECT pref.prob({_SCORES.format(60)},
        $$first('1') <= 2 and first('2') <= 5 and first('3') <= 10$$)""",
    "subsets along the axis": f"""SELECT pref.prob({_SCORES.format(18)},
        'v > w > x > y > z or z > x > v > y', {_FIFTHS.format(18)})""",
}
TOO_MUCH = {
    "four ranks among many scores": f"""SELECT pref.prob({_SCORES.format(500)},
        $$first('1') <= 2 and first('2') <= 4 and first('3') <= 6 and first('4') <= 8$$)""",
}
