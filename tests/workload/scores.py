from tests.workload.calls import MIXED_SCORE, SCORE, call, numbers, reals, text

SETUP = """
    CREATE TABLE teams (team, score, league) AS VALUES
        ('a', pref.normal(1, 1 / 3.0), 'x'),
        ('B', pref.uniform(0, 2.1), 'x'),
        ('é', pref.maybe(pref.gamma(2, 0.7), 0.9), 'y'),
        ('d', pref.discrete('{0,1.5}', '{0.3,0.7}'), 'y');
    CREATE TABLE places (name, location) AS VALUES
        ('a', pref.disc('{0,1}', 1)),
        ('b', pref.box('{0,0}', '{1,2}')),
        ('c', pref.round_gaussian('{1,1}', 0.5));
"""
SOURCE = text("SELECT team, score, league FROM teams")
IDS = "'{7,8,9}'::int[]"
ARRAYS = IDS, f"ARRAY[{SCORE}, {MIXED_SCORE}, pref.maybe(pref.histogram('{{0,1,3}}', '{{2,1}}'), 0.5)]"
SAMPLED = "true", "1000", "1::bigint"

CALLS = [
    call("certain", *reals(1 / 3)),
    call("uniform", *reals(-1, 0.1)),
    call("normal", *reals(0.1, 1 / 3)),
    call("triangular", *reals(0, 1, 3)),
    call("exponential", *reals(2)),
    call("lognormal", *reals(0, 1)),
    call("gamma", *reals(0.5, 2)),
    call("beta", *reals(2, 0.5)),
    call("student_t", *reals(3, 0, 1)),
    call("discrete", numbers("0,1"), numbers("0.1,0.9")),
    call("histogram", numbers("0,1,3"), numbers("1,2")),
    call("piecewise", numbers("0,1,2"), numbers("{0,1},{1,-1}")),
    call("from_interval", *reals(1, 0, 3, 0.9)),
    call("truncated", SCORE, *reals(0, 5)),
    call("mixture", ARRAYS[1], numbers("1,2,3")),
    call("maybe", SCORE, *reals(0.3)),
    call("spline", SCORE, "8"),
    call("discretize", SCORE, "5"),
    call("cdf", MIXED_SCORE, *reals(0.5)),
    call("quantile", MIXED_SCORE, *reals(0.2)),
    call("mean", MIXED_SCORE),
    call("point", numbers("1,0.1")),
    call("box", numbers("0,0"), numbers("1,2")),
    call("disc", numbers("0,1"), *reals(2)),
    call("round_gaussian", numbers("0,1"), *reals(0.5)),
    *[
        each
        for source in ([SOURCE], ARRAYS)
        for each in [
            call("prf", *source, numbers("1,-0.5")),
            call("top_k", *source, "1"),
            call("top_k", *source, "1", *SAMPLED),
            call("prf_exp", *source, *reals(0.9)),
            call("expected_rank", *source, "true"),
            call("rank_distribution", *source, "2"),
            call("rank_summary", *source, *reals(0.9)),
        ]
    ],
    call("expected_loss", text("SELECT team, score FROM teams LIMIT 2")),
    call("expected_loss", IDS, f"ARRAY[{SCORE}, pref.beta(2, 0.5), pref.student_t(2, 0, 1)]", "true"),
    call(
        "expected_loss", "pref.joint_normal('{a,b,c}', '{0,1,2}', '{{2,1,0},{1,2,0},{0,0,1}}')", *reals(0.05)
    ),
    call("fit_prf", text("SELECT team, score FROM teams"), "'{a,d,B}'::text[]", "3"),
    call("fit_prf_exp", text("SELECT team, score FROM teams"), "'{a,d,B}'::text[]"),
    call("approximate_prf", numbers("1,0.5,0.3,0.1"), "2"),
    call("approximate_prf", numbers("1,0.5,0.3,0.1"), "2", "6"),
    call("knn", text("TABLE places"), numbers("0,0"), "1"),
    call("knn", IDS, "ARRAY(SELECT location FROM places ORDER BY name)", numbers("1,0"), "2"),
    call("sparkline", numbers("0,1,0.5,2"), "2"),
]

LONG = {
    "sweep": "SELECT count(*) FROM pref.rank_summary('SELECT id, score FROM scores LIMIT 20000')",
    "sweep, uniform": "SELECT count(*) FROM pref.top_k('SELECT id, flat FROM scores LIMIT 20000', 5000)",
    "expected rank": """SELECT count(*) FROM pref.expected_rank(
        'SELECT id * 10 + n, score FROM scores, generate_series(0, 9) AS n')""",
    "expected loss": """SELECT count(*) FROM pref.expected_loss(
        'SELECT id, pref.beta(1000 + sin(id), 1000) FROM scores')""",
    "Monte Carlo": """SELECT count(*) FROM pref.top_k(
        'SELECT id, score FROM scores LIMIT 2000', 10, samples => 1000000)""",
}

TOO_MUCH = {
    "pieces": "SELECT pref.spline(pref.normal(0, 1), 2000000000)",
    "ranks": "SELECT count(*) FROM pref.rank_distribution('SELECT id, score FROM scores')",
    "draws": "SELECT count(*) FROM pref.top_k('SELECT id, score FROM scores', 1, samples => 2000000000)",
}
