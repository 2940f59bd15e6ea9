# mypy: allow-untyped-decorators, no-warn-return-any
"""The sets of a partial order's items that can be left over while a ranking is built from the top.

They form a lattice, which does not depend on the model: it is built once for all orders that are alike.
"""

from array import array
from typing import Any

import cython

from pgpref import limits
from pgpref.caches import Shelf

MAX_NAMED = 64


class Downsets:
    """Node n is the set `left[n]`, as bits; its edges run from `first_edge[n]` to `first_edge[n + 1]`."""

    def __init__(self) -> None:
        self.left, self.first_edge = array("Q"), array("i", [0])
        self.edge_item, self.edge_target = array("i"), array("i")
        self.edges_tried = 0

    def add(self, above: tuple[int, ...], max_edges: cython.Py_ssize_t) -> tuple[int, int]:
        """The first node and the node count for items whose betters are the bits of `above`; 0s if too large.

        Edge targets count from the first node, and always lie after their source.
        """
        size: cython.int = len(above)
        betters: cython.ulonglong[::1] = array("Q", above)
        one: cython.ulonglong = 1
        nodes: list[int] = [(one << size - 1) * 2 - 1]
        numbers: dict[int, int] = {}
        ends: list[int] = []
        items: list[int] = []
        targets: list[int] = []
        left: cython.ulonglong
        for left in nodes:
            for item in range(size):
                if left >> item & 1 and not left & betters[item]:
                    rest = int(left ^ one << item)
                    if rest not in numbers:
                        numbers[rest] = len(nodes)
                        nodes.append(rest)
                    items.append(item)
                    targets.append(numbers[rest])
            ends.append(len(self.edge_item) + len(items))
            if len(ends) % 1024 == 1:
                limits.checkpoint()
            if len(items) > max_edges:
                self.edges_tried += len(items)
                return 0, 0
        self.edges_tried += len(items)
        self.left.extend(nodes)
        self.first_edge.extend(ends)
        self.edge_item.extend(items)
        self.edge_target.extend(targets)
        return len(self.left) - len(nodes), len(nodes)


_MAX_EDGES = 500_000

_lattices: Shelf[tuple[tuple[int, ...], int], Any] = Shelf()


@cython.cclass
class DownsetReader:
    """The base of the kernels that go through the arrays of finished downsets."""

    def use(self, downsets: Downsets) -> cython.int:
        if downsets is not self.downsets:
            self.left, self.first_edge = downsets.left, downsets.first_edge
            self.edge_item, self.edge_target = downsets.edge_item, downsets.edge_target
            self.downsets: Downsets = downsets
        return 0


def downsets_of(betters: tuple[int, ...], max_edges: int = _MAX_EDGES) -> Downsets | None:
    downsets = _lattices.get((betters, max_edges))
    if downsets is None:
        downsets = Downsets()
        downsets.add(betters, max_edges)
        _lattices.keep((betters, max_edges), downsets, 1000 + 20 * len(downsets.edge_item))
    # A cycle keeps its items from being taken.
    return downsets if downsets.left and not downsets.left[len(downsets.left) - 1] else None
