"""Plan an event once for all the Plackett-Luce models that have so many items of each letter."""

from collections.abc import Sequence

from pgpref.events.formula import Formula, metric_gaps
from pgpref.inference.axis._luce import LuceKernel
from pgpref.inference.axis._worth_grid import WorthGrid
from pgpref.inference.axis.distributions import WORTH_AGREEMENT, seconds_and_bytes
from pgpref.inference.axis.graphs import cohorts_of, searched, subset_plan
from pgpref.inference.axis.layout import members_of
from pgpref.inference.axis.trees import label_tree, tree_plan

_SECONDS_PER_JUMP = 5.5e-9
# Finding a jump takes about this many times as long as following it.
_SEARCH_RATIO = 30
_MOST_SEARCH_SECONDS = 0.1
# For a row that takes more, planning adds little.
_MOST_SECONDS, _MOST_BYTES = 0.01, 4 << 20


def luce_kernel(formula: Formula, counts: Sequence[int]) -> LuceKernel | None:
    """By subsets or along the axis, whichever is quicker. None if each model needs planning for itself."""
    if isinstance(formula, bool):
        return None
    word = [letter for letter, count in enumerate(counts) for _ in range(count)]
    members, distinct = members_of(word), range(len(word))
    tree = label_tree(formula, members)
    plan = tree_plan(tree) if tree else None
    if plan is None and not metric_gaps(formula):
        plan = subset_plan(formula, members, distinct, False, _MOST_SEARCH_SECONDS)
    kernel = None
    if plan and not plan.integral.is_impossible():
        # The cost grows with the logarithm of the range of the worths. A hundredfold is typical.
        grid = WorthGrid(plan.groups, [100 ** (0.618 * row % 1) for row in plan.rows])
        row_of = {item: row for row, item in enumerate(plan.rows)}
        slots, (seconds, memory) = [row_of.get(item, -1) for item in distinct], seconds_and_bytes(plan, grid)
        if seconds < _MOST_SECONDS and memory < _MOST_BYTES:
            kernel = LuceKernel(counts, slots, seconds, memory, None, plan.integral, grid, WORTH_AGREEMENT)

    cohorts = cohorts_of(formula, members, distinct, False)
    patience = min(_SEARCH_RATIO * kernel.seconds, _MOST_SEARCH_SECONDS) if kernel else _MOST_SEARCH_SECONDS
    graph = searched(formula, len(counts), cohorts, patience)
    if graph is None or (kernel and kernel.seconds < _SECONDS_PER_JUMP * graph.jump_count):
        return kernel
    cohort_of = {item: number for number, cohort in enumerate(cohorts) for item in cohort.items}
    slots = [cohort_of.get(item, -1) for item in distinct]
    memory = 44 * graph.vertex_count + 16 * graph.jump_count
    return LuceKernel(counts, slots, _SECONDS_PER_JUMP * graph.jump_count, memory, graph, None, None, 0)
