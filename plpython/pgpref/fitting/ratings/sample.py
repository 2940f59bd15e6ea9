"""How the observations of a fit were collected: how many of each, their weights, clusters and times."""

from typing import NamedTuple, Protocol

import numpy as np

from pgpref.errors import BadValue
from pgpref.fitting.profile import Flags, Floats
from pgpref.fitting.ratings.matrices import Numbers, Squares

MAX_COUNT = 1e15
MAX_FEATURE = 1e100


class Sample(NamedTuple):
    """Observation o was made `counts[o]` times. Times are in seconds."""

    counts: Floats
    weights: Floats
    clusters: Numbers | None = None
    times: Floats | None = None
    has_fractions: bool = False

    def masses(self) -> Floats:
        return self.counts * self.weights

    def select(self, chosen: Numbers | Flags) -> "Sample":
        clusters = None if self.clusters is None else self.clusters[chosen]
        times = None if self.times is None else self.times[chosen]
        return Sample(self.counts[chosen], self.weights[chosen], clusters, times, self.has_fractions)

    def normalised(self) -> "Sample":
        """Weights sum to Kish's effective size, so that only their ratios matter, also against the prior."""
        weights = self.weights / self.weights.max()
        masses = self.counts * weights
        clusters = None if self.clusters is None else np.unique(self.clusters, return_inverse=True)[1]
        return self._replace(weights=weights * (masses.sum() / (masses @ weights)), clusters=clusters)


class LogsAndSlopes(NamedTuple):
    """Each observation's log-likelihood. Its gradient is its row of `slopes` times that row's weight."""

    logs: Floats
    slopes: Squares


class Likelihood(Protocol):
    """A point holds the ratings, then the coefficients of the features."""

    sample: Sample

    def logs(self, point: Floats, /) -> Floats: ...

    def evaluate(self, point: Floats, /) -> LogsAndSlopes: ...

    def curvature(self, point: Floats, masses: Floats, /) -> list[Squares]:
        """Minus the second derivatives of the log-likelihood, where the observations have these masses."""

    def dispersion(self, point: Floats, /) -> float:
        """How much the results should vary by the model, as a share of the curvature."""

    def drawn_variances(self) -> Floats:
        """By variable, how much less than the curvature the results vary through draws. Empty if none."""

    def curvature_cells(self) -> float:
        """About how many numbers `curvature` must hold."""


def require_within(values: Floats, name: str, high: float, low: float = 0, hint: str | None = None) -> None:
    if not (is_within := (values >= low) & (values <= high)).all():
        shown = f"{values[~is_within][0]:g}".replace("nan", "NaN").replace("inf", "Infinity")
        raise BadValue(f"{name} must be from {low:g} to {high:g}, not {shown}", hint=hint)


def in_canonical_order(*columns: Floats | Numbers | None) -> Numbers:
    """An order of rows that depends only on what they hold. Hashing is quicker than a sort by each column."""
    hashes = np.zeros(len(columns[0]), np.uint64)  # type: ignore[arg-type]
    for column in columns:
        if column is not None:
            hashes ^= (column + 0).view(np.uint64)  # adding makes -0 into 0
            hashes ^= hashes >> np.uint64(32)
            hashes *= np.uint64(0x9E3779B97F4A7C15)
    return hashes.argsort()
