"""A small call of every public function, for the tests that cover them all."""

from importlib.resources import files
from typing import NamedTuple

import pytest

SETUP = (
    (files("pgpref.client") / "example.sql").read_text("utf-8")
    + """
    CREATE TABLE votes (id, voters, p, ballot) AS VALUES
        (1, 5, 0.1::float8, pref.ballot('{a,b,c,d}', 'last')),
        (2, 3, 0.25, pref.ballot('{b,a}', 'last')),
        (3, 2, 1e-20, pref.ballot('{d,c,a}', 'unknown')),
        (4, 1, 0.3, pref.pairs('{c,d}', '{b,b}'));
    CREATE TABLE marks (item, rank) AS VALUES ('a', 1.0), ('B', 2), ('c', 2), ('é', NULL);
    CREATE TABLE teams (team, score, league) AS VALUES
        ('a', pref.normal(1, 1 / 3.0), 'x'),
        ('B', pref.uniform(0, 2.1), 'x'),
        ('é', pref.maybe(pref.gamma(2, 0.7), 0.9), 'y'),
        ('d', pref.discrete('{0,1.5}', '{0.3,0.7}'), 'y');
    CREATE TABLE places (name, location) AS VALUES
        ('a', pref.disc('{0,1}', 1)),
        ('b', pref.box('{0,0}', '{1,2}')),
        ('c', pref.round_gaussian('{1,1}', 0.5));
    CREATE TABLE camps AS
        SELECT id, voters, pref.given(pref.mallows('{a,b,c,d}', 0.6), ballot) AS model FROM votes;
    SELECT pref.register('camps', ARRAY['id'], voters => 'voters');
    SELECT pref.create_view('a_over_c', $$Q(id) :- camps(id; 'a'; 'c')$$);
"""
)


class Call(NamedTuple):
    """`arguments` are SQL expressions, over `table` for an aggregate."""

    function: str
    arguments: tuple[str, ...]
    table: str | None = None

    @property
    def sql(self):
        call = f"pref.{self.function}({', '.join(self.arguments)})"
        return f"SELECT {call} FROM {self.table}" if self.table else f"SELECT * FROM {call}"


def call(function, *arguments, table=None):
    return Call(function, arguments, table)


def text(value):
    return f"$text${value}$text$::text"


def numbers(values):
    return f"'{{{values}}}'::float8[]"


def reals(*values):
    return [f"({value})::float8" for value in values]


ITEMS = "'{a,b,c,d}'::text[]"
MALLOWS = f"pref.mallows({ITEMS}, 0.3)"
LUCE = f"pref.plackett_luce({ITEMS}, '{{4,3,2,1.5}}')"
RIM = f"pref.rim({ITEMS}, '{{{{1,0,0,0}},{{0.3,0.7,0,0}},{{0.1,0.2,0.7,0}},{{0.1,0.2,0.3,0.4}}}}')"
MIXTURE = f"pref.mixture(ARRAY[{MALLOWS}, {LUCE}], '{{1,2}}')"
BALLOT = "pref.ballot('{c,a}', 'unknown')"
GIVEN = f"pref.given({MIXTURE}, {BALLOT})"
LABELS = """'{"x": ["a", "d"], "y": ["b", "c"], "z": ["c"]}'::jsonb"""
SCORE = "pref.normal(1, 2)"
MIXED_SCORE = (
    f"pref.truncated(pref.mixture(ARRAY[{SCORE}, pref.certain(1), pref.beta(2, 3)], '{{1,2,3}}'), 0, 2)"
)
SOURCE = text("SELECT team, score, league FROM teams")
IDS = "'{7,8,9}'::int[]"
ARRAYS = IDS, f"ARRAY[{SCORE}, {MIXED_SCORE}, pref.maybe(pref.histogram('{{0,1,3}}', '{{2,1}}'), 0.5)]"
SAMPLED = "true", "1000", "1::bigint"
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
    *[call(function, query) for function in ("query", "explain") for query in (ITEMWISE, LINKED, UNION)],
    call("query", *WITH_PARAMETER),
    call("query", ACROSS, "'[]'::jsonb", *reals(0.05), "1::bigint"),
    call("confidence", LINKED),
    call("rewrite", *WITH_PARAMETER),
    call("any_of", "p", table="votes"),
    call("any_of", "p", "voters", table="votes"),
    call("count_distribution", "p", table="votes"),
    call("count_distribution", "p", "voters", table="votes"),
    call("ballot", "'{b,a}'::text[]", text("last")),
    call("pairs", "'{a,a}'::text[]", "'{b,c}'::text[]"),
    call("ballot_agg", "item", "rank", text("last"), table="marks"),
    call("fit_mallows", "ballot", table="votes"),
    call("fit_mallows", "ballot", "voters", "2", table="votes"),
    call("fit_plackett_luce", "ballot", "voters", table="votes"),
    call("expected_scores", "'camps'::regclass", text("borda")),
    call("expected_scores", "'polls'::regclass", numbers("3,1,0.5,0")),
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
    call("fit_prf", text("SELECT team, score FROM teams"), "'{a,d,B}'::text[]", "3"),
    call("fit_prf_exp", text("SELECT team, score FROM teams"), "'{a,d,B}'::text[]"),
    call("approximate_prf", numbers("1,0.5,0.3,0.1"), "2"),
    call("knn", text("TABLE places"), numbers("0,0"), "1"),
    call("knn", IDS, "ARRAY(SELECT location FROM places ORDER BY name)", numbers("1,0"), "2"),
    call("sparkline", numbers("0,1,0.5,2"), "2"),
]

# These write, so SETUP makes the calls.
WRITERS = {"register", "create_view"}


def answers(db, statements):
    """The rows of each statement, read in binary so that no setting changes how they are written."""
    return [sorted(db.execute(sql, binary=True).fetchall(), key=_without_reals) for sql in statements]


def _without_reals(row):
    return repr([cell for cell in row if not isinstance(cell, float)])


def nearly(value):
    """Equal to the same structure, up to rounding."""
    if isinstance(value, list | tuple):
        return type(value)(map(nearly, value))
    return pytest.approx(value, rel=1e-9, abs=1e-13) if isinstance(value, float) else value
