"""The stored form of scores and locations: a kind and its parameters, as big-endian float8.

`_score_format` checks the values. This module checks the shapes of arrays, and words them.
"""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue


class Kind(IntEnum):
    CERTAIN = 1
    UNIFORM = 2
    NORMAL = 3
    TRIANGULAR = 4
    EXPONENTIAL = 5
    LOGNORMAL = 6
    GAMMA = 7
    BETA = 8
    STUDENT_T = 9
    DISCRETE = 10
    HISTOGRAM = 11
    PIECEWISE = 12
    TWO_PIECE_NORMAL = 13
    TRUNCATED = 14
    MIXTURE = 15
    MAYBE = 16
    POINT = 32
    BOX = 33
    DISC = 34
    ROUND_GAUSSIAN = 35


_PARAMETERS = {
    Kind.CERTAIN: ("x",),
    Kind.UNIFORM: ("low", "high"),
    Kind.NORMAL: ("mean", "sd"),
    Kind.TRIANGULAR: ("low", "mode", "high"),
    Kind.EXPONENTIAL: ("rate",),
    Kind.LOGNORMAL: ("mu", "sigma"),
    Kind.GAMMA: ("shape", "scale"),
    Kind.BETA: ("a", "b"),
    Kind.STUDENT_T: ("df", "location", "scale"),
    Kind.TWO_PIECE_NORMAL: ("median", "sd_below", "sd_above"),
    Kind.TRUNCATED: ("low", "high"),
    Kind.MAYBE: ("p",),
    Kind.BOX: ("x_low", "x_high", "y_low", "y_high"),
    Kind.DISC: ("x", "y", "radius"),
    Kind.ROUND_GAUSSIAN: ("x", "y", "sd"),
}
_OTHER_FIELDS = {
    Kind.DISCRETE: ("points", "probabilities"),
    Kind.HISTOGRAM: ("edges", "weights"),
    Kind.PIECEWISE: ("breaks", "coefficients"),
    Kind.TRUNCATED: ("score",),
    Kind.MIXTURE: ("scores", "weights"),
    Kind.MAYBE: ("score",),
    Kind.POINT: ("coordinates",),
}


def pack(*words: Any) -> bytes:
    try:
        return struct.pack(f">{len(words)}d", *words)
    except struct.error:
        raise BadValue("an array of numbers must have one dimension and no NULL") from None


def _interleaved(first: Sequence[Any], second: Sequence[Any], names: str, surplus: int = 0) -> list[Any]:
    if len(first) != len(second) + surplus:
        rule = "must differ in length by one" if surplus else "must be equally long"
        raise BadValue(f"{names} {rule}, but have {len(first)} and {len(second)} elements")
    words = [None] * (len(first) + len(second))
    words[::2], words[1::2] = first, second
    return words


def discrete(points: Sequence[float], probabilities: Sequence[float]) -> bytes:
    return pack(Kind.DISCRETE, len(points), *_interleaved(points, probabilities, "points and probabilities"))


def histogram(edges: Sequence[float], weights: Sequence[float]) -> bytes:
    return pack(Kind.HISTOGRAM, len(weights), *_interleaved(edges, weights, "edges and weights", 1))


def piecewise(breaks: Sequence[float], coefficients: Sequence[Any]) -> bytes:
    if not coefficients or not isinstance(coefficients[0], list):
        raise BadValue("coefficients must be a two-dimensional array, with a row for each piece")
    if len(set(map(len, coefficients))) > 1:
        raise BadValue("each piece must have the same number of coefficients")
    rows = _interleaved([[x] for x in breaks], coefficients, "breaks and coefficients", 1)
    return pack(Kind.PIECEWISE, len(coefficients), len(coefficients[0]), *(x for row in rows for x in row))


def from_interval(estimate: float, low: float, high: float, level: float) -> bytes:
    from statistics import NormalDist

    if not 1e-9 <= level < 1:
        raise BadValue(f"level must be above 0 and below 1, not {level}", hint="For 95%, write 0.95.")
    if not (low <= estimate <= high and math.isfinite(high - low)):
        raise BadValue(f"the estimate {estimate} must lie in a finite interval, not in [{low}, {high}]")
    z = -NormalDist().inv_cdf((1 - level) / 2)
    return pack(Kind.TWO_PIECE_NORMAL, estimate, (estimate - low) / z, (high - estimate) / z)


def mixture(scores: Sequence[bytes], weights: Sequence[float]) -> bytes:
    parts = _interleaved([pack(weight) for weight in weights], scores, "weights and scores")
    return b"".join([pack(Kind.MIXTURE, len(scores)), *parts])


def maybe(score: bytes, p: float) -> bytes:
    return pack(Kind.MAYBE, p) + score


def point(coordinates: Sequence[float]) -> bytes:
    return pack(Kind.POINT, len(coordinates), *coordinates)


def _planar(coordinates: Sequence[float], name: str) -> Sequence[float]:
    if len(coordinates) != 2:
        raise BadValue(f"{name} must have 2 coordinates, not {len(coordinates)}")
    return coordinates


def box(low: Sequence[float], high: Sequence[float]) -> bytes:
    return pack(Kind.BOX, *_interleaved(_planar(low, "low"), _planar(high, "high"), "low and high"))


def disc(center: Sequence[float], radius: float) -> bytes:
    return pack(Kind.DISC, *_planar(center, "center"), radius)


def round_gaussian(center: Sequence[float], sd: float) -> bytes:
    return pack(Kind.ROUND_GAUSSIAN, *_planar(center, "center"), sd)


def centre(data: bytes) -> list[float] | None:
    """The mean of a location that has passed the check, or None if it is a score."""
    kind, *words = struct.unpack(f">{len(data) // 8}d", data)
    if kind == Kind.BOX:
        return [(words[0] + words[1]) / 2, (words[2] + words[3]) / 2]
    return words[1:] if kind == Kind.POINT else words[:2] if kind > Kind.POINT else None


def from_description(description: Any) -> bytes:
    """The inverse of `describe`. The values are still to be checked."""
    return _from_description(description, 0)


def _from_description(description: Any, depth: int) -> bytes:
    limits.require_at_most(depth, 32, "levels of nesting in a score")
    name = description.get("kind") if isinstance(description, dict) else None
    if not isinstance(name, str) or name.upper() not in Kind.__members__:
        raise BadValue('a score or a location is an object with a known "kind", as pref.describe shows it')
    kind = Kind[name.upper()]
    numbers, rest = _PARAMETERS.get(kind, ()), _OTHER_FIELDS.get(kind, ())
    if description.keys() != {"kind", *numbers, *rest}:
        raise BadValue(f'the kind "{name}" has the keys {", ".join(numbers + rest)}, and no others')
    fields = dict(description)
    if kind == Kind.TRUNCATED:
        fields |= {end: x for end, x in (("low", -math.inf), ("high", math.inf)) if fields[end] is None}
    for key in numbers + rest:
        if not key.startswith("score") and not _are_numbers(
            fields[key], (key in rest) + (key == "coefficients")
        ):
            shape = "a number" if key in numbers else "a list of numbers"
            raise BadValue(f'"{key}" must be {shape}{" for each piece" * (key == "coefficients")}')
    if kind == Kind.MIXTURE:
        if not isinstance(fields["scores"], list):
            raise BadValue('"scores" must be a list')
        return mixture([_from_description(part, depth + 1) for part in fields["scores"]], fields["weights"])
    if build := _BUILDERS.get(kind):
        return build(*(fields[key] for key in rest))
    inner = _from_description(fields["score"], depth + 1) if rest else b""
    return pack(kind, *(fields[key] for key in numbers)) + inner


def _are_numbers(value: Any, dimensions: int) -> bool:
    if dimensions == 0:
        return type(value) in (int, float)
    return isinstance(value, list) and all(_are_numbers(each, dimensions - 1) for each in value)


_BUILDERS: dict[Kind, Callable[..., bytes]] = {
    Kind.DISCRETE: discrete,
    Kind.HISTOGRAM: histogram,
    Kind.PIECEWISE: piecewise,
    Kind.POINT: point,
}


def describe(data: bytes) -> dict[str, Any]:
    """The kind and parameters of a value that has passed the check."""
    return _describe(iter(struct.unpack(f">{len(data) // 8}d", data)))


def _describe(words: Iterator[float]) -> dict[str, Any]:
    def take(count: float) -> list[float]:
        return [next(words) for _ in range(int(count))]

    kind = Kind(int(next(words)))
    result: dict[str, Any] = {"kind": kind.name.lower()}
    # JSON has no infinity, so an open end of a truncation is null.
    result |= {name: x if math.isfinite(x := next(words)) else None for name in _PARAMETERS.get(kind, ())}
    if kind in (Kind.TRUNCATED, Kind.MAYBE):
        result["score"] = _describe(words)
    elif kind == Kind.POINT:
        result["coordinates"] = take(next(words))
    elif kind == Kind.DISCRETE:
        pairs = take(2 * next(words))
        result |= {"points": pairs[::2], "probabilities": pairs[1::2]}
    elif kind == Kind.HISTOGRAM:
        pairs = take(2 * next(words) + 1)
        result |= {"edges": pairs[::2], "weights": pairs[1::2]}
    elif kind == Kind.PIECEWISE:
        count, terms, start = take(3)
        rows = [take(terms + 1) for _ in range(int(count))]
        result |= {"breaks": [start, *(row.pop() for row in rows)], "coefficients": rows}
    elif kind == Kind.MIXTURE:
        parts = [(next(words), _describe(words)) for _ in range(int(next(words)))]
        result |= {"weights": [weight for weight, _ in parts], "scores": [score for _, score in parts]}
    return result
