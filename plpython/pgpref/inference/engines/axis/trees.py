"""Recognise a tree of disjoint labels, and write the program that `_trees` runs for it."""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

from pgpref.caches import memoized
from pgpref.events.formula import Formula, Gap, Gate, Match, Negation, edges_of, leaves_of, negate, size_of
from pgpref.inference.engines.axis import _trees
from pgpref.inference.engines.axis._grids import AxisGrid
from pgpref.inference.engines.axis.layout import Integration, RowList, items_in, members_of
from pgpref.inference.masses import log_sum

FIRST, LAST, SOME, EVERY = "first", "last", "some", "every"

# A label, and which of its items is meant: FIRST, LAST, or a key for the one that a pattern's node chooses.
_End = tuple[int, Hashable]
_InstructionFields = tuple[int, int, int, bool, bool]


class TreeNode(NamedTuple):
    """`role` says which of the items must lie between the `better` nodes and the `worse` ones."""

    items: list[int]
    role: str
    better: list[int]
    worse: list[int]


class LabelTree:
    def __init__(self, nodes: dict[int, TreeNode], is_negated: bool) -> None:
        """The nodes are keyed by their labels."""
        self.nodes, self.is_negated = nodes, is_negated

    @property
    def root(self) -> int:
        return next(label for label, node in self.nodes.items() if not node.better)

    @cached_property
    def compiled(self) -> tuple[RowList, list[_InstructionFields]]:
        """The rows of its grid, and the program that reads them."""
        layout = RowList()
        ranges = {label: layout.add(node.items) for label, node in self.nodes.items() if len(node.items) == 1}
        layout.end_group(math.inf)
        for label, node in self.nodes.items():
            if label not in ranges:
                ranges[label] = layout.add(node.items)
                layout.end_group(math.inf if node.role in (SOME, EVERY) else 0)
        return layout, _program(self, ranges)


def _edges(part: Formula, number: int) -> Iterator[tuple[_End, _End] | None]:
    """Pairs of a better and a worse end that all hold just when the part does; None if there are no such."""
    atom = part.part if isinstance(part, Negation) else part
    if isinstance(atom, Match):
        leaves = leaves_of(atom)
        ends: list[_End] = [
            (label, FIRST if not atom.parents[node] else LAST if leaves >> node & 1 else (number, node))
            for node, label in enumerate(atom.labels)
        ]
        pairs = [(ends[better], ends[worse]) for better, worse in edges_of(atom)]
    elif isinstance(atom, Gap) and not atom.is_metric:
        better, worse = [(term.letters, LAST if term.is_last else FIRST) for term in (atom.a, atom.b)]
        pairs = [(better, worse)]
    else:
        pairs = []
    if atom is part and pairs:
        yield from pairs
    else:
        yield (pairs[0][1], pairs[0][0]) if len(pairs) == 1 else None


def _role(as_better: set[Hashable], as_worse: set[Hashable]) -> str | None:
    if as_better == {LAST} and as_worse == {FIRST}:
        return EVERY
    meant, *others = as_better | as_worse
    return None if others else meant if isinstance(meant, str) else SOME


@memoized(lambda formula, word: 2000 + 1000 * size_of(formula) + 100 * len(word))
def label_tree(formula: Formula, word: tuple[int, ...]) -> LabelTree | None:
    """Laws whose items spell the same word share it, whatever their parameters."""
    is_negated = False
    if isinstance(formula, Negation):
        formula, is_negated = formula.part, True
    parts: Sequence[Formula] = formula.parts if isinstance(formula, Gate) else [formula]
    if isinstance(formula, Gate) and not formula.is_and:
        parts, is_negated = list(map(negate, parts)), not is_negated

    uses: dict[int, tuple[set[Hashable], set[Hashable]]] = {}
    links: dict[tuple[int, int], None] = {}
    for number, part in enumerate(parts):
        for edge in _edges(part, number):
            if edge is None:
                return None
            for side, (label, meant) in enumerate(edge):
                uses.setdefault(label, (set(), set()))[side].add(meant)
            links[edge[0][0], edge[1][0]] = None
    if len(links) != len(uses) - 1 or sum(map(int.bit_count, uses)) != reduce(or_, uses).bit_count():
        return None

    nodes, members = {}, members_of(word)
    for label, sides in uses.items():
        items = items_in(label, members)
        role = FIRST if len(items) == 1 else _role(*sides)
        if role is None:
            return None
        nodes[label] = TreeNode(items, role, [], [])
    for better, worse in links:
        nodes[better].worse.append(worse)
        nodes[worse].better.append(better)
    reached, seen = [*nodes][:1], set([*nodes][:1])
    for label in reached:
        fresh = {*nodes[label].better, *nodes[label].worse} - seen
        seen |= fresh
        reached += fresh
    return LabelTree(nodes, is_negated) if len(reached) == len(nodes) else None


def log_of_races(tree: LabelTree, worths: Sequence[float]) -> float | None:
    """Under Plackett-Luce, if each label need only beat all below it: those races are independent."""
    if any(node.role != FIRST or len(node.better) > 1 for node in tree.nodes.values()):
        return None
    order = [tree.root]
    for label in order:
        order += tree.nodes[label].worse
    log_totals: dict[int, float] = {}
    shares = []
    for label in reversed(order):
        node = tree.nodes[label]
        own = log_sum([math.log(worths[item]) for item in node.items])
        lead = own - log_sum([log_totals[worse] for worse in node.worse])
        shares.append(min(lead, 0) - math.log1p(math.exp(-abs(lead))))
        log_totals[label] = own - shares[-1]
    log = math.fsum(shares)
    return log if not tree.is_negated else math.log(-math.expm1(log)) if log else -math.inf


def _program(tree: LabelTree, ranges: dict[int, tuple[int, int]]) -> list[_InstructionFields]:
    """Each subtree is read in the direction in which its parent comes later."""
    program: list[_InstructionFields] = []
    # Instructions, and subtrees to expand: a label, its parent and its direction.
    agenda: list[_InstructionFields | tuple[int, int, bool]] = [(tree.root, 0, False)]
    while agenda:
        task = agenda.pop()
        if len(task) == 5:
            program.append(task)
            continue
        label, parent, flipped = task
        node = tree.nodes[label]
        sooner, later = (node.worse, node.better) if flipped else (node.better, node.worse)
        steps: list[_InstructionFields | tuple[int, int, bool]] = []
        for number, child in enumerate(sooner):
            steps.append((child, label, flipped))
            if number:
                steps.append((_trees.LATEST, 0, 0, False, False))
        if node.role in (SOME, EVERY):
            # They fail if their last, or their first, item comes too soon.
            kind, is_last = (_trees.SOME, True) if node.role == SOME else (_trees.EVERY, False)
        else:
            kind, is_last = _trees.SINGLE if sooner else _trees.START, (node.role == LAST) != flipped
        steps.append((kind, *ranges[label], flipped, is_last))
        for child in later:
            if child != parent:
                steps += [(child, label, not flipped), (_trees.BEFORE, 0, 0, False, False)]
        agenda += reversed(steps)
    return program


def tree_integration(tree: LabelTree) -> Integration:
    layout, program = tree.compiled
    integral = _trees.TreeIntegral(program, tree.is_negated)
    inner = [node for node in tree.nodes.values() if node.role in (SOME, EVERY)]

    def cost(grid: AxisGrid, size: int) -> tuple[float, float]:
        nodes = size * grid.panels
        work = nodes * (25.0 * len(layout.rows) + 20 * len(program))
        memory = 16.0 * nodes * (integral.depth + 3)
        for node in inner:
            count = len(node.items)
            # SOME has stopped waiting after a few dozen arrivals, and so has the threshold before it.
            share = min(1, 40 / count) if node.role == SOME else 1
            work += nodes * nodes * share * min(0.5, share) * (2 + count * (0.35 + 1 / size))
            memory = max(memory, count * (8 * nodes * share + 600))
        return work, memory

    return Integration("a tree along the score axis", layout.rows, layout.groups, integral, cost)
