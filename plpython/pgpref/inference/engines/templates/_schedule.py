# mypy: allow-untyped-decorators, no-warn-return-any
"""The template engine's array updates for each inserted item, listed and costed before any is run."""

from collections.abc import Sequence

import cython
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.inference.engines.templates._schedule import Move, Node


def cell_count(dimensions: cython.int, span: cython.int) -> cython.double:
    count: cython.double = 1
    d: cython.int
    for d in range(1, dimensions + 1):
        count = count * (span + d) / d
    return count


@cython.final
@cython.cclass
class Schedule:
    """Layer i holds the arrays after i items. `endings` has the marks at each cut of each last array."""

    def __init__(self) -> None:
        self.node_memory = Buffer()
        self.move_memory = Buffer()
        self.node_count = self.move_count = self.dimensions = 0
        self.operations = self.peak_cells = 0.0
        self.first_node = [0]
        self.first_move: list[int] = []

    def add_node(self, dimensions: cython.int, span: cython.int) -> cython.int:
        if not self.node_count & 255:
            size: cython.Py_ssize_t = (self.node_count + 256) * cython.sizeof(Node)
            self.nodes = cython.cast(cython.pointer[Node], self.node_memory.reserve(size))
        self.nodes[self.node_count] = Node(dimensions, span, False, 0)
        self.node_count += 1
        return 0

    def add_move(self, move: cython.pointer[Move]) -> cython.int:
        if not self.move_count & 255:
            size: cython.Py_ssize_t = (self.move_count + 256) * cython.sizeof(Move)
            self.moves = cython.cast(cython.pointer[Move], self.move_memory.reserve(size))
        self.moves[self.move_count] = move[0]
        self.move_count += 1
        return 0

    def end_layer(self) -> cython.int:
        self.first_node.append(self.node_count)
        self.first_move.append(self.move_count)
        return 0

    def finish(self, endings: Sequence[Sequence[int]]) -> cython.int:
        """Drop what cannot reach the end, and count the work and the memory."""
        i: cython.int
        self.endings = endings
        for i in range(self.node_count - len(endings), self.node_count):
            self.nodes[i].is_useful = True
        # The moves from one array stand together, and mostly have as many cuts.
        span: cython.int = -1
        cuts: cython.int = -1
        work: cython.double = 0
        for i in range(self.move_count - 1, -1, -1):
            move: cython.pointer[Move] = self.moves + i
            if self.nodes[move.target].is_useful:
                self.nodes[move.source].is_useful = True
                self.dimensions = max(self.dimensions, move.cuts)
                if span != self.nodes[move.source].span or cuts != move.cuts:
                    span, cuts = self.nodes[move.source].span, move.cuts
                    # Starting a run of adjacent cells costs as much as several cells.
                    work = cell_count(cuts, span) + 8 * cell_count(cuts - 1, span) + 30
                self.operations += work
        for layer in range(len(self.first_move)):
            cells: cython.double = 0
            for i in range(self.first_node[layer], self.first_node[layer + 1]):
                if self.nodes[i].is_useful:
                    self.nodes[i].offset = cython.cast(cython.Py_ssize_t, min(cells, 1e18))
                    cells += cell_count(self.nodes[i].dimensions, self.nodes[i].span)
            self.peak_cells = max(self.peak_cells, cells)
            self.operations += cells
        return 0
