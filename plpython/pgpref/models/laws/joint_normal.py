"""Items ordered by correlated normal scores."""

from __future__ import annotations

import math
from array import array
from collections.abc import Sequence
from functools import cached_property
from itertools import permutations
from typing import Any

from pgpref import costs, limits
from pgpref.errors import BadValue
from pgpref.models.checks import checked_ascending, checked_items
from pgpref.models.laws import _normals
from pgpref.models.protocol import ChanceTable, Items, Law, Model, Scores
from pgpref.models.samplers._normal_sampler import NormalSampler
from pgpref.plans import CLOSED_FORM, Plan
from pgpref.scores.stored import from_description

MAX_CORRELATED_ITEMS = 2_000
_NOISE = 1e-12  # of the largest variance


class Normals(Law):
    """The lower score wins. `covariance` is row after row, or only the variances if the rest is 0."""

    cause = "correlated normals have closed forms only for the order of two or three items"

    def __init__(self, items: Items, means: Sequence[float], covariance: Sequence[float]) -> None:
        self.items, self._means, self._covariance = items, means, covariance
        self._is_diagonal = len(covariance) == len(items)

    def _between(self, a: int, b: int) -> float:
        if self._is_diagonal:
            return self._covariance[a] if a == b else 0.0
        return self._covariance[a * len(self.items) + b]

    def normals(self) -> Normals:
        return self

    def moments(self) -> tuple[Sequence[float], Sequence[float]]:
        """The means, and the variances if the scores are independent, or else the covariance's factor."""
        return self._means, self._covariance if self._is_diagonal else self._factor

    def sampler(self) -> NormalSampler:
        return NormalSampler(self._means, self._factor)

    @cached_property
    def _factor(self) -> Any:
        if not self._is_diagonal:
            return _normals.factor(self._covariance, self.items)
        factor = array("d", [0]) * len(self.items) ** 2
        factor[:: len(self.items) + 1] = array("d", map(math.sqrt, self._covariance))
        return factor

    def restricted(self, keep: Items) -> Normals:
        number_of = {item: number for number, item in enumerate(self.items)}
        kept = [number_of[item] for item in keep]
        covariance = [self._between(a, b) for a in kept for b in ([a] if self._is_diagonal else kept)]
        return Normals(keep, [self._means[number] for number in kept], covariance)

    def scores(self) -> Scores | None:
        size = len(self.items)
        variances = [self._between(number, number) for number in range(size)]
        if not self._is_diagonal and any(any(self._covariance[n * size : n * size + n]) for n in range(size)):
            return None
        stored = [
            from_description(
                {"kind": "normal", "mean": mean, "sd": math.sqrt(variance)}
                if variance
                else {"kind": "certain", "x": mean}
            )
            for mean, variance in zip(self._means, variances, strict=True)
        ]
        return Scores(stored, True)

    def _lead(self, a: int, b: int) -> tuple[float, float]:
        """The mean and deviation of the amount by which a beats b."""
        variance = _normals.difference_variance(self._between(a, a), self._between(b, b), self._between(a, b))
        return self._means[b] - self._means[a], math.sqrt(variance)

    def _beats(self, a: int, b: int) -> float:
        return _normals.lead_chance(*self._lead(a, b))  # type: ignore[no-any-return]

    def _in_order(self, a: int, b: int, c: int) -> float:
        (upper, upper_sd), (lower, lower_sd) = self._lead(a, b), self._lead(b, c)
        if not (upper_sd and lower_sd):
            all_tie = not (upper or upper_sd or lower or lower_sd)
            return 1 / 6 if all_tie else self._beats(a, b) * self._beats(b, c)
        shared = (self._between(b, c) - self._between(b, b)) + (self._between(a, b) - self._between(a, c))
        rho = shared / upper_sd / lower_sd if self._lead(a, c)[1] else -1.0
        # Near 1 or -1, a rounding error in rho would count by its square root.
        rho = math.copysign(1, rho) if abs(rho) > 1 - 1e-15 else rho
        return _normals.both_below(upper / upper_sd, lower / lower_sd, rho)

    def order_chances(self) -> dict[tuple[int, ...], float] | None:
        if len(self.items) == 1:
            return {(0,): 1.0}
        chance = {2: self._beats, 3: self._in_order}.get(len(self.items))
        return chance and {order: chance(*order) for order in permutations(range(len(self.items)))}  # type: ignore[operator]

    def pair_chances(self) -> Plan[ChanceTable]:
        size = len(self.items)

        def row(a: int) -> list[float]:
            limits.checkpoint()
            chances: list[float] = _normals.wins(a, self._means, self._covariance)
            return chances

        return Plan(CLOSED_FORM, costs.CLOSED_PAIR * size * size, lambda: [*map(row, range(size))])


class JointNormal(Normals, Model):
    def __init__(self, items: Items, means: Sequence[float], covariance: Any, ascending: bool) -> None:
        Normals.__init__(self, items, [mean if ascending else -mean for mean in means], covariance)
        self.means, self.ascending = means, ascending
        _ = self._factor  # which checks the covariance

    def among(self, keep: Items) -> JointNormal:
        fewer = self.restricted(keep)
        means = [mean if self.ascending else -mean for mean in fewer._means]
        return JointNormal(keep, means, array("d", fewer._covariance), self.ascending)

    def to_json(self) -> dict[str, Any]:
        size = len(self.items)
        return {
            "kind": "joint_normal",
            "items": self.items,
            "means": self.means,
            "covariance": [self._covariance[row * size : row * size + row + 1] for row in range(size)],
            "ascending": self.ascending,
        }


def joint_normal(items: Any, means: Any, covariance: Any, ascending: Any = False) -> JointNormal:
    """The rows of the covariance may end at the diagonal."""
    size = len(checked_items(items, "items"))
    limits.require_at_most(size, MAX_CORRELATED_ITEMS, "correlated items")
    if not isinstance(means, list | tuple) or not set(map(type, means)) <= {float, int}:
        raise BadValue("means must be a one-dimensional array of numbers, without NULL")
    if len(means) != size or not all(abs(mean) <= 1e300 for mean in means):
        raise BadValue(f"means must hold {size} finite numbers, one per item")
    if not isinstance(covariance, list | tuple) or len(covariance) != size:
        raise BadValue(f"covariance must be a {size} x {size} array, one row per item")
    if size > 100:
        limits.require_memory(80 * size * size, "a covariance of this size")

    def without(noise: float) -> JointNormal:
        matrix = _normals.symmetric(covariance, items, noise)
        return JointNormal(tuple(items), [mean + 0.0 for mean in means], matrix, checked_ascending(ascending))

    try:
        return without(0)
    except BadValue:
        # Where an item's variance is 0, as a reference item's is, its row holds only rounding errors.
        return without(_NOISE * _largest_variance(covariance))


def _largest_variance(rows: Sequence[Any]) -> float:
    """Of a covariance that may be malformed."""
    diagonal = [row[n] for n, row in enumerate(rows) if isinstance(row, list | tuple) and n < len(row)]
    return max([cell for cell in diagonal if type(cell) in (float, int) and 0 < cell <= 1e300], default=0)
