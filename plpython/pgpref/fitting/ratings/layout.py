"""What the numbers in a point stand for: each item's rating at each time, then the features' coefficients."""

import math

import numpy as np

from pgpref.fitting.profile import Flags, Floats
from pgpref.fitting.ratings.matrices import Numbers
from pgpref.fitting.ratings.sample import Sample

SECONDS_PER_YEAR = 365.25 * 86_400
_MAX_DATES = 1_000
_MAX_NODES = 400_000


class PointLayout:
    """A *node* is one item's rating on one of the `dates`. Nodes are in the order of items, then of dates.

    `items` and `observations` say, for each entry of the data, whose it is and where it was seen.
    """

    def __init__(
        self,
        size: int,
        features: int,
        sample: Sample,
        items: Numbers,
        observations: Numbers,
        drift: float | None,
    ) -> None:
        self.size, self.features = size, features
        self.dates, self.span, self._last_lag = np.zeros(1), 0.0, 0.0
        self.owners, self.stages, self.nodes_of_entries = np.arange(size), np.zeros(size, np.int64), items
        if sample.times is not None:
            busiest = np.bincount(items, sample.counts[observations]).max(initial=1)
            self.dates = _dates(sample.times, busiest, size, drift)
            self.span = float(self.dates[-1] - self.dates[0]) / SECONDS_PER_YEAR
            count = len(self.dates)
            nearest = np.searchsorted((self.dates[1:] + self.dates[:-1]) / 2, sample.times)
            self._last_lag = float((self.dates[-1] - sample.times[nearest == count - 1]).mean())
            idle = np.flatnonzero(np.bincount(items, minlength=size) == 0)
            cells = np.append(items * count + nearest[observations], idle * count + count - 1)
            cells, nodes = np.unique(cells, return_inverse=True)
            (self.owners, self.stages), self.nodes_of_entries = np.divmod(cells, count), nodes[: len(items)]
        self.nodes = len(self.owners)
        self.width = self.nodes + features
        self.last_nodes = np.searchsorted(self.owners, np.arange(size), "right") - 1
        self.first_nodes = np.append(0, self.last_nodes[:-1] + 1)
        # Each node's item, and after those each feature's own number.
        self.subjects = np.append(self.owners, size + np.arange(features))

    def idle_years(self) -> Floats:
        """From each item's last games to the end. Those of the last date were played a little before it."""
        dates = np.append(self.dates[:-1], self.dates[-1] - self._last_lag)
        years: Floats = (self.dates[-1] - dates[self.stages[self.last_nodes]]) / SECONDS_PER_YEAR
        return years

    def are_retired(self) -> Flags:
        return are_retired(self.dates, self.stages[self.last_nodes])

    def elimination_stages(self) -> Floats:
        return np.append(self.stages, np.full(self.features, np.inf))


def are_retired(dates: Floats, last_stages: Numbers) -> Flags:
    """Which items have had no result for over two years, and for a quarter of the time that the data span."""
    retired: Flags = dates[-1] - dates[last_stages] > max(2 * SECONDS_PER_YEAR, (dates[-1] - dates[0]) / 4)
    return retired


def _dates(times: Floats, busiest: float, size: int, drift: float | None) -> Floats:
    """The dates on which ratings are kept. Each observation counts as made on the nearest.

    A rating is known no better than it wanders while the games that measure it are played. So finer dates
    than these add nothing, and their number need only grow as the root of the busiest item's games.
    """
    distinct = np.unique(times)
    if drift == 0:
        return distinct[-1:]
    wander = (drift or 0) * math.sqrt((distinct[-1] - distinct[0]) / SECONDS_PER_YEAR)
    wanted = max(3, wander) * math.sqrt(busiest)
    count = int(min(max(wanted, 12), _MAX_DATES, _MAX_NODES // size))
    if len(distinct) <= count:
        return distinct
    # Evenly by time and by observations together, so that neither a burst nor a lull is lost.
    progress = (distinct - distinct[0]) / (distinct[-1] - distinct[0]) + np.linspace(0, 1, len(distinct))
    chosen: Floats = distinct[np.unique(np.searchsorted(progress, np.linspace(0, progress[-1], count)))]
    return chosen
