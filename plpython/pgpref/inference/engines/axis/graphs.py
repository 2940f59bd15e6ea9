"""Integrations that follow some items one by one: any event, at a cost that doubles with each such item."""

import math
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from itertools import accumulate
from typing import NamedTuple

from pgpref import costs
from pgpref.events.automata import automaton_of
from pgpref.events.formula import (
    Formula,
    Gap,
    Gate,
    atoms,
    edges_of,
    leaves_of,
    metric_gaps,
    split_item_order,
)
from pgpref.inference.engines.axis._census import MOST_PIVOTS, CensusTable
from pgpref.inference.engines.axis._flows import GraphIntegral
from pgpref.inference.engines.axis._grids import AxisGrid
from pgpref.inference.engines.axis.clocks import Bound, RankClock, deciding_letters
from pgpref.inference.engines.axis.layout import Integration, Members, RowList, merged_letters
from pgpref.inference.engines.shared._states import StateGraph, state_graph

# Past so many sets of items, only an event that rules most of them out is worth more than a short search.
_FEW_SETS = 1 << 22


class Cohort(NamedTuple):
    """Items with one letter and one distribution; or a letter that acts as its first or last item."""

    letter: int
    items: list[int]
    is_one: bool = False
    is_last: bool = False

    @property
    def acting(self) -> list[int]:
        """The items whose first or last time is that of one arrival."""
        return self.items if self.is_one else self.items[:1]


def _uses(formula: Formula) -> tuple[int, int]:
    """The letters of which more matters than the last item, and those where more than the first does."""
    early = late = 0
    for atom in atoms(formula):
        if isinstance(atom, Gap):
            for term in (atom.a, atom.b):
                early |= 0 if term.is_last else term.letters
                late |= term.letters if term.is_last else 0
            continue
        leaves = leaves_of(atom)
        for node, label in enumerate(atom.labels):
            early |= 0 if leaves >> node & 1 else label
            late |= label if atom.parents[node] else 0
    return early, late


def _alike(letter: int, items: list[int], kinds: Sequence[Hashable]) -> list[Cohort]:
    by_kind: dict[Hashable, list[int]] = {}
    for item in items:
        by_kind.setdefault(kinds[item], []).append(item)
    return [Cohort(letter, alike) for alike in by_kind.values()]


def cohorts_of(
    formula: Formula, members: Members, kinds: Sequence[Hashable], with_lasts: bool
) -> list[Cohort]:
    """Items of equal `kinds` have one distribution. Where distances matter, every item counts."""
    is_metric = bool(metric_gaps(formula))
    early, late = (-1, -1) if is_metric else _uses(formula)
    cohorts = []
    for letter, items in merged_letters(formula, members, is_metric).items():
        if len(items) > 1 and not late >> letter & 1:
            cohorts.append(Cohort(letter, items, True))
        elif len(items) > 1 and with_lasts and not early >> letter & 1:
            cohorts.append(Cohort(letter, items, True, True))
        else:
            cohorts += _alike(letter, items, kinds)
    return cohorts


def searched(
    formula: Formula, letters: int, cohorts: list[Cohort], most_seconds: float, clock: RankClock | None = None
) -> StateGraph | None:
    # An order among single items spares the automaton most of the arrivals that it would reject.
    number = {1 << cohort.letter: n for n, cohort in enumerate(cohorts)}
    parts = formula.parts if isinstance(formula, Gate) and formula.is_and else [formula]
    waits_for = {
        number[order.labels[worse]]: number[order.labels[better]]
        for order in split_item_order(parts)[0]
        for better, worse in edges_of(order)
        if order.labels[better] in number and order.labels[worse] in number
    }
    arrivals = [1 if cohort.is_one else len(cohort.items) for cohort in cohorts]
    awaited = set(waits_for.values())
    if math.prod([count + 1 for n, count in enumerate(arrivals) if n not in awaited]) > _FEW_SETS:
        most_seconds = min(most_seconds / 10, costs.GRAPH_SEARCH)
    table = [(cohort.letter, arrivals[n], waits_for.get(n, -1)) for n, cohort in enumerate(cohorts)]
    return state_graph(automaton_of(formula, letters), table, clock, most_seconds)


def subset_integration(
    formula: Formula, members: Members, kinds: Sequence[Hashable], flipped: bool, most_seconds: float
) -> Integration | None:
    cohorts = cohorts_of(formula, members, kinds, True)
    graph = searched(formula, max(members) + 1, cohorts, most_seconds)
    return (
        graph_integration("subsets along the score axis", graph, cohorts, [], [], [], flipped)
        if graph
        else None
    )


def crowd_integration(
    formula: Formula,
    members: Members,
    sole: int,
    kinds: Sequence[Hashable],
    flipped: bool,
    most_seconds: float,
) -> Integration | None:
    """For a formula about distances: the largest letter that can be is only counted."""
    early, late = _uses(formula)
    for gap in metric_gaps(formula):
        late |= (gap.b if gap.most >= 0 else gap.a).letters
    merged = merged_letters(formula, members, True)
    countable = [letter for letter in merged if not late >> letter & 1 and len(merged[letter]) > 1]
    if not countable:
        return None
    deciding = deciding_letters(formula) & ~late
    # A crowd without a label also lets each deciding letter act as one item.
    spared = sum([len(items) - 1 for letter, items in merged.items() if deciding >> letter & 1])
    gains = {letter: len(merged[letter]) + (0 if early >> letter & 1 else spared) for letter in countable}
    letter = max(countable, key=lambda letter: (not deciding >> letter & 1, gains[letter]))
    crowd, is_labelled = merged.pop(letter), early >> letter & 1 == 1
    clock = RankClock(formula, sole, max(members) + 1, letter, len(crowd), is_labelled)
    if len(clock.anchors) > MOST_PIVOTS or isinstance(clock.formula, bool):
        return None
    cohorts: list[Cohort] = []
    for letter, items in merged.items():
        # Once its first item has stopped the clock, the rest of a letter need no counting.
        is_one = deciding >> letter & 1 and len(items) > 1 and not is_labelled
        cohorts += [Cohort(letter, items, True)] if is_one else _alike(letter, items, kinds)
    graph = searched(clock.formula, clock.letters, cohorts, most_seconds, clock)
    if graph is None or not (counting := clock.tables(graph.censuses()) if graph.jump_count else ([], [])):
        return None
    return graph_integration(
        "subsets and a census along the score axis", graph, cohorts, [crowd], *counting, flipped
    )


def _reach(most: float) -> float:
    """The expected arrivals past which there are surely more than `most`."""
    return most + 37 + 8 * math.sqrt(most)


def graph_integration(
    name: str,
    graph: StateGraph,
    cohorts: list[Cohort],
    crowds: list[list[int]],
    tables: list[CensusTable],
    most_arrivals: list[Bound],
    flipped: bool,
    looks_between_pivots: bool = True,
) -> Integration:
    layout = RowList()
    starts = {n: layout.add(cohort.items)[0] for n, cohort in enumerate(cohorts) if not cohort.is_one}
    layout.end_group(math.inf)
    for number, cohort in enumerate(cohorts):
        if cohort.is_one:
            starts[number] = layout.add(cohort.items)[0]
            layout.end_group(0)
    tracked = len(layout.rows)
    # Between two pivots, each arrival counts. Horizons are measured from the top.
    horizon = (
        0
        if len(most_arrivals) < 2 or not looks_between_pivots
        else math.inf
        if flipped
        else max([total for _, total in most_arrivals]) + 10
    )
    for crowd in crowds:
        layout.add(crowd)
        layout.end_group(horizon)
    signals = [
        (starts[n], starts[n] + len(cohort.acting), cohort.is_last) for n, cohort in enumerate(cohorts)
    ]
    jumps, counted = graph.jumps_by_level(), len(layout.rows) - tracked
    per_jump = 0.7 + 5 * graph.vertex_count / max(graph.jump_count, 1)

    def cost(grid: AxisGrid, size: int) -> tuple[float, float]:
        work = size * grid.panels * (25.0 * tracked + per_jump * jumps.get(-1, 0) + 3 * counted)
        expected = grid.expected(tracked, flipped) if most_arrivals else []
        # The panels on which each level's pivot may lie, with the number of ways to get there.
        ways = [1.0]
        for level, (in_zone, in_all) in enumerate(most_arrivals):
            changes = [0.0] * (grid.panels + 1)
            for panel, count in enumerate(ways):
                since = expected[panel + 1] if level else 0
                end = bisect_right(expected, min(since + _reach(in_zone), _reach(in_all)))
                changes[panel] += count
                changes[min(max(end, panel), grid.panels)] -= count
            ways = [size * count for count in accumulate(changes[:-1])]
            counting = [
                (table.stop_row - table.first_row) * (0.5 + table.cells_per_row / 6)
                for table in tables
                if table.pivots == level + 1
            ]
            work += sum(ways) * (per_jump * jumps.get(level, 0) + (level + 2) * sum(counting))
        panels = sum(map(bool, ways)) if most_arrivals else 0
        work += 25.0 * size * panels * counted
        kept = panels if len(most_arrivals) > 1 else 0
        memory = graph.vertex_count * (208 * kept + (620 if kept else 240)) + 16 * graph.jump_count
        return work, memory + 600 * counted * (kept + 1)

    integral = GraphIntegral(graph, signals, tables, most_arrivals, tracked, flipped)
    return Integration(name, layout.rows, layout.groups, integral, cost)
