"""Which items the results tie together, and the weak prior that stands in where they do not.

The likelihood has a single maximum just when every item beats every other through some chain (Ford, 1957).
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pgpref import limits
from pgpref.fitting.profile import Flags, Floats

PRIOR_SD = 5.0

Numbers = NDArray[np.intp]


def flood(starts: Iterable[int], *graphs: Flags) -> Numbers:
    """Number the sets that each start in turn newly reaches, along any of the graphs. The rest get -1."""
    sets, is_free, count = np.full(len(graphs[0]), -1), np.ones(len(graphs[0]), bool), 0
    for start in starts:
        if not is_free[start]:
            continue
        sets[start], is_free[start], waiting = count, False, [start]
        while waiting and is_free.any():
            limits.checkpoint()
            item = waiting.pop()
            for graph in graphs:
                found = (graph[item] & is_free).nonzero()[0]
                sets[found], is_free[found] = count, False
                waiting += found.tolist()
        count += 1
    return sets


def _last_finished_first(graph: Flags) -> list[int]:
    """The order of a depth-first search, in which Kosaraju's algorithm floods the reversed graph."""
    is_free, finished = np.ones(len(graph), bool), []
    while is_free.any():
        path = [int(is_free.argmax())]
        while path:
            limits.checkpoint()
            is_free[path[-1]] = False
            onward = graph[path[-1]] & is_free
            if onward[item := int(onward.argmax())]:
                path.append(item)
            else:
                finished.append(path.pop())
    return finished[::-1]


class Links:
    """In a *block*, each item beats each other through some chain. A *league* is all that results join."""

    def __init__(self, beats: Flags) -> None:
        self.blocks = flood(_last_finished_first(beats), beats.T)
        self.leagues = flood(range(len(beats)), beats, beats.T) if self.blocks.any() else self.blocks
        self._beats = beats

    def doubts(self) -> dict[str, Numbers]:
        """The items outside the largest block, by what is wrong with their results."""
        if not self.blocks.any():
            return {}
        has_won, has_lost = self._beats.any(axis=1), self._beats.any(axis=0)
        in_main_league = self.leagues == np.bincount(self.leagues).argmax()
        sizes = np.bincount(self.blocks[in_main_league])
        in_main_block = (self.blocks == sizes.argmax()) & (sizes.max() > 1)
        kinds = {
            "never_lost": has_won & ~has_lost,
            "never_won": has_lost & ~has_won,
            "not_connected": ~in_main_league | ~(has_won | has_lost),
            "one_sided": in_main_league & ~in_main_block & has_won & has_lost,
        }
        return {kind: np.flatnonzero(items) for kind, items in kinds.items() if items.any()}


class WeakPrior:
    """A normal prior on each block's mean log worth, about the average of the blocks of its league.

    It has no say on differences within a block, and none at all in a league of one block. `precisions` are
    those of independent priors, about 0, on the coefficients that follow the log worths.
    """

    def __init__(self, blocks: Numbers, leagues: Numbers, sd: float, precisions: Floats) -> None:
        self._blocks, self._leagues, self.sd, self._precisions = blocks, leagues, sd, precisions
        self._in_block = 1 / np.bincount(blocks)[blocks]
        self._in_league = self._in_block / np.bincount(leagues, self._in_block).round()[leagues]

    def pull(self, point: Floats) -> Floats:
        """The precision matrix times a point."""
        logs = point[: len(self._blocks)]
        block_means = np.bincount(self._blocks, self._in_block * logs)[self._blocks]
        league_means = np.bincount(self._leagues, self._in_league * logs)[self._leagues]
        on_logs = self._in_block * (block_means - league_means) / self.sd**2
        return np.concatenate([on_logs, self._precisions * point[len(logs) :]])

    def diagonal(self) -> Floats:
        on_logs = self._in_block * (self._in_block - self._in_league) / self.sd**2
        return np.concatenate([on_logs, self._precisions])

    def precision(self) -> Floats:
        matrix, size = np.diag(self.diagonal()), len(self._blocks)
        if matrix[:size].any():
            within = np.equal.outer(self._blocks, self._blocks) * self._in_block
            within -= np.equal.outer(self._leagues, self._leagues) * self._in_league
            matrix[:size, :size] = self._in_block[:, None] * within / self.sd**2
        return matrix
