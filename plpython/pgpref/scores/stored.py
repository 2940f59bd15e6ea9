"""The stored form of scores and locations: a kind and its parameters, as big-endian float8.

`_score_format` checks the values. This module checks the shapes of arrays, and words them.
"""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pgpref import limits
from pgpref.arguments import checked_level
from pgpref.errors import BadValue
from pgpref.scores._score_format import KINDS

_NAMES: dict[float, str] = {number: name for name, (number, _, _) in KINDS.items()}
# The kinds that are only a few numbers, with their keys. A model reads and writes one for each item.
_PLAIN_KEYS = {name: numbers.split() for name, (_, numbers, rest) in KINDS.items() if not rest}
_NUMBER_TYPES = {int, float}


def pack(*words: Any) -> bytes:
    try:
        return struct.pack(f">{len(words)}d", *words)
    except struct.error:
        raise BadValue("an array of numbers must have one dimension and no NULL") from None


def _stored(kind: str, *words: Any) -> bytes:
    return pack(KINDS[kind][0], *words)


def _interleaved(first: Sequence[Any], second: Sequence[Any], names: str, surplus: int = 0) -> list[Any]:
    if len(first) != len(second) + surplus:
        rule = "must differ in length by one" if surplus else "must be equally long"
        raise BadValue(f"{names} {rule}, but have {len(first)} and {len(second)} elements")
    words = [None] * (len(first) + len(second))
    words[::2], words[1::2] = first, second
    return words


def discrete(points: Sequence[float], probabilities: Sequence[float]) -> bytes:
    return _stored("discrete", len(points), *_interleaved(points, probabilities, "points and probabilities"))


def histogram(edges: Sequence[float], weights: Sequence[float]) -> bytes:
    return _stored("histogram", len(weights), *_interleaved(edges, weights, "edges and weights", 1))


def piecewise(breaks: Sequence[float], coefficients: Sequence[Any]) -> bytes:
    if not coefficients or not isinstance(coefficients[0], list):
        raise BadValue("coefficients must be a two-dimensional array, with a row for each piece")
    if len(set(map(len, coefficients))) > 1:
        raise BadValue("each piece must have the same number of coefficients")
    rows = _interleaved([[x] for x in breaks], coefficients, "breaks and coefficients", 1)
    return _stored("piecewise", len(coefficients), len(coefficients[0]), *(x for row in rows for x in row))


def from_interval(estimate: float, low: float, high: float, level: float) -> bytes:
    from statistics import NormalDist

    checked_level(level, least=1e-9)
    if not (low <= estimate <= high and math.isfinite(high - low)):
        raise BadValue(f"the estimate {estimate} must lie in a finite interval, not in [{low}, {high}]")
    z = -NormalDist().inv_cdf((1 - level) / 2)
    return _stored("two_piece_normal", estimate, (estimate - low) / z, (high - estimate) / z)


def mixture(scores: Sequence[bytes], weights: Sequence[float]) -> bytes:
    parts = _interleaved([pack(weight) for weight in weights], scores, "weights and scores")
    return b"".join([_stored("mixture", len(scores)), *parts])


def maybe(score: bytes, p: float) -> bytes:
    return _stored("maybe", p) + score


def point(coordinates: Sequence[float]) -> bytes:
    return _stored("point", len(coordinates), *coordinates)


def _planar(coordinates: Sequence[float], name: str) -> Sequence[float]:
    if len(coordinates) != 2:
        raise BadValue(f"{name} must have 2 coordinates, not {len(coordinates)}")
    return coordinates


def box(low: Sequence[float], high: Sequence[float]) -> bytes:
    return _stored("box", *_interleaved(_planar(low, "low"), _planar(high, "high"), "low and high"))


def disc(center: Sequence[float], radius: float) -> bytes:
    return _stored("disc", *_planar(center, "center"), radius)


def round_gaussian(center: Sequence[float], sd: float) -> bytes:
    return _stored("round_gaussian", *_planar(center, "center"), sd)


def centre(data: bytes) -> list[float] | None:
    """The mean of a location that has passed the check, or None if it is a score."""
    number, *words = struct.unpack(f">{len(data) // 8}d", data)
    if (kind := _NAMES[number]) == "box":
        return [(words[0] + words[1]) / 2, (words[2] + words[3]) / 2]
    return words[1:] if kind == "point" else words[:2] if kind in ("disc", "round_gaussian") else None


def from_description(description: Any, depth: int = 0) -> bytes:
    """The inverse of `describe`. The values are still to be checked."""
    kind = description.get("kind") if isinstance(description, dict) else None
    if not isinstance(kind, str) or kind not in KINDS:
        raise BadValue('a score or a location is an object with a known "kind", as pref.describe shows it')
    if (keys := _PLAIN_KEYS.get(kind)) and len(description) == len(keys) + 1:
        values = [*map(description.get, keys)]
        if _NUMBER_TYPES.issuperset(map(type, values)):
            return pack(KINDS[kind][0], *values)
    limits.require_at_most(depth, 32, "levels of nesting in a score")
    numbers, rest = KINDS[kind][1].split(), KINDS[kind][2].split()
    if description.keys() != {"kind", *numbers, *rest}:
        raise BadValue(f'the kind "{kind}" has the keys {", ".join(numbers + rest)}, and no others')
    fields = dict(description)
    if kind == "truncated":
        fields |= {end: x for end, x in (("low", -math.inf), ("high", math.inf)) if fields[end] is None}
    for key in numbers + rest:
        if not key.startswith("score") and not _are_numbers(
            fields[key], (key in rest) + (key == "coefficients")
        ):
            shape = "a number" if key in numbers else "a list of numbers"
            raise BadValue(f'"{key}" must be {shape}{" for each piece" * (key == "coefficients")}')
    if kind == "mixture":
        if not isinstance(fields["scores"], list):
            raise BadValue('"scores" must be a list')
        return mixture([from_description(part, depth + 1) for part in fields["scores"]], fields["weights"])
    if build := _BUILDERS.get(kind):
        return build(*(fields[key] for key in rest))
    inner = from_description(fields["score"], depth + 1) if rest else b""
    return _stored(kind, *(fields[key] for key in numbers)) + inner


def _are_numbers(value: Any, dimensions: int) -> bool:
    if dimensions == 0:
        return type(value) in (int, float)
    return isinstance(value, list) and all(_are_numbers(each, dimensions - 1) for each in value)


_BUILDERS: dict[str, Callable[..., bytes]] = {f.__name__: f for f in (discrete, histogram, piecewise, point)}


def describe(data: bytes) -> dict[str, Any]:
    """The kind and parameters of a value that has passed the check."""
    return _describe(iter(struct.unpack(f">{len(data) // 8}d", data)))


def _describe(words: Iterator[float]) -> dict[str, Any]:
    def take(count: float) -> list[float]:
        return [next(words) for _ in range(int(count))]

    kind = _NAMES[next(words)]
    result: dict[str, Any] = {"kind": kind}
    if keys := _PLAIN_KEYS.get(kind):
        result.update(zip(keys, words, strict=False))
        return result
    # JSON has no infinity, so an open end of a truncation is null.
    result |= {name: x if math.isfinite(x := next(words)) else None for name in KINDS[kind][1].split()}
    if kind in ("truncated", "maybe"):
        result["score"] = _describe(words)
    elif kind == "point":
        result["coordinates"] = take(next(words))
    elif kind == "discrete":
        pairs = take(2 * next(words))
        result |= {"points": pairs[::2], "probabilities": pairs[1::2]}
    elif kind == "histogram":
        pairs = take(2 * next(words) + 1)
        result |= {"edges": pairs[::2], "weights": pairs[1::2]}
    elif kind == "piecewise":
        count, terms, start = take(3)
        rows = [take(terms + 1) for _ in range(int(count))]
        result |= {"breaks": [start, *(row.pop() for row in rows)], "coefficients": rows}
    elif kind == "mixture":
        parts = [(next(words), _describe(words)) for _ in range(int(next(words)))]
        result |= {"weights": [weight for weight, _ in parts], "scores": [score for _, score in parts]}
    return result
