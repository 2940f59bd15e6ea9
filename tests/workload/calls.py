"""How a call is written, and the values that several subjects use."""

from typing import NamedTuple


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
