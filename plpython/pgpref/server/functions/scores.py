"""SQL functions that build and read scores."""

import codecs
import math
from collections.abc import Callable
from typing import Any

from pgpref.errors import BadValue
from pgpref.scores import stored
from pgpref.scores._distribution import Distribution
from pgpref.scores._location_format import read_distances
from pgpref.scores._score_format import read_scores
from pgpref.server.postgres.json_casts import json_cast


def stored_bytes(text: str) -> bytes:
    """A stored value arrives as bytea's text, in either setting of bytea_output."""
    return bytes.fromhex(text[2:]) if text.startswith("\\x") else codecs.escape_decode(text)[0]


def returning_text(build: Callable[..., bytes]) -> Callable[..., str]:
    return lambda *arguments: "\\x" + build(*arguments).hex()


def _refuse_json(data: bytes) -> None:
    """The type's input function cannot be Python's, so text is always taken as bytes."""
    if data.startswith(b"{"):
        raise BadValue("JSON text is not a score or a location", hint="Cast it to jsonb first.")


def check_score(data: bytes) -> bool:
    _refuse_json(data)
    read_scores([data], False, 0)
    return True


def check_any(data: bytes) -> bool:
    """A score or a location: every score is a location on a line."""
    _refuse_json(data)
    read_distances([data], None, 0)
    return True


discrete = returning_text(stored.discrete)
histogram = returning_text(stored.histogram)
piecewise = returning_text(stored.piecewise)
from_interval = returning_text(stored.from_interval)


@returning_text
def mixture(components: list[Any], weights: list[Any]) -> bytes:
    if not all(isinstance(component, str) for component in components):
        raise BadValue("the scores of a mixture must be a one-dimensional array with no NULL")
    return stored.mixture(list(map(stored_bytes, components)), weights)


@returning_text
def spline(score: str, pieces: int) -> bytes:
    from pgpref.scores import transforms

    return transforms.spline(stored_bytes(score), pieces)


@returning_text
def discretize(score: str, points: int) -> bytes:
    from pgpref.scores import transforms

    return transforms.discretize(stored_bytes(score), points)


def describe(value: str) -> str:
    import json

    data = stored_bytes(value)
    check_any(data)
    return json.dumps(stored.describe(data))


@json_cast
def from_json(text: str) -> str:
    import json

    try:
        description = json.loads(text, parse_int=float)
    except RecursionError:
        raise BadValue("this JSON is nested too deeply to be a score") from None
    return "\\x" + stored.from_description(description).hex()


def cdf(score: str, x: float) -> float:
    if math.isnan(x):
        raise BadValue("x must not be NaN")
    return Distribution(stored_bytes(score)).cdf(x)


def quantile(score: str, p: float) -> float:
    if not 0 <= p <= 1:
        raise BadValue(f"p must be between 0 and 1, not {p}")
    return Distribution(stored_bytes(score)).quantile(p)


def mean(score: str) -> float:
    value = Distribution(stored_bytes(score)).mean()
    if math.isnan(value):
        raise BadValue(
            "this score has no mean: both its tails are too heavy", hint="Use pref.quantile(score, 0.5)."
        )
    return value
