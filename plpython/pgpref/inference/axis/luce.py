"""Plan an event once for all the Plackett-Luce models that have so many items of each letter."""

from collections.abc import Iterator, Sequence

from pgpref.events.formula import Formula, metric_gaps
from pgpref.inference.axis._luce import LuceKernel
from pgpref.inference.axis._worth_grid import WorthGrid
from pgpref.inference.axis.distributions import WORTH_AGREEMENT, seconds_and_bytes
from pgpref.inference.axis.engine import readings_of
from pgpref.inference.axis.graphs import FEW_SETS, cohorts_of, crowd_plan, race_bytes, searched, subset_plan
from pgpref.inference.axis.layout import AxisPlan, Members, members_of
from pgpref.inference.axis.terms import term_plan
from pgpref.inference.axis.trees import label_tree, tree_plan

_SECONDS_PER_JUMP = 5.5e-9
# Finding a jump takes about this many times as long as following it.
_SEARCH_RATIO = 30
_MOST_SEARCH_SECONDS = 0.1
# For a row that takes more, planning adds little.
_MOST_SECONDS, _MOST_BYTES = 0.01, 4 << 20
# The subsets of so many items are quicker than any count along the axis.
_FEW_ITEMS = 13


def luce_kernel(formula: Formula, counts: Sequence[int], sole: int) -> LuceKernel | None:
    """By subsets or along the axis, whichever is quicker. None if each model needs planning for itself."""
    if isinstance(formula, bool):
        return None
    word = [letter for letter, count in enumerate(counts) for _ in range(count)]
    members, distinct = members_of(word), range(len(word))
    kernels = [_by_integral(plan, counts) for plan in _axis_plans(formula, members, sole) if plan]
    kernel = min(filter(None, kernels), key=lambda kernel: kernel.seconds, default=None)

    cohorts = cohorts_of(formula, members, distinct, False)
    # A rank condition leaves few of very many sets, but `searched` gives those only a tenth of the time.
    effort = 30 if metric_gaps(formula) and 1 << len(word) > FEW_SETS else 1
    patience = effort * _SEARCH_RATIO * kernel.seconds if kernel else _MOST_SEARCH_SECONDS
    graph = searched(formula, len(counts), cohorts, min(patience, _MOST_SEARCH_SECONDS))
    if graph is None or (kernel and kernel.seconds < _SECONDS_PER_JUMP * graph.jump_count):
        return kernel
    cohort_of = {item: number for number, cohort in enumerate(cohorts) for item in cohort.items}
    slots = [cohort_of.get(item, -1) for item in distinct]
    memory = race_bytes(graph)
    return LuceKernel(counts, slots, _SECONDS_PER_JUMP * graph.jump_count, memory, graph, None, None, 0)


def _axis_plans(formula: Formula, members: Members, sole: int) -> Iterator[AxisPlan | None]:
    distinct = range(sum(map(len, members.values())))
    if not metric_gaps(formula):
        tree = label_tree(formula, members)
        plan = tree_plan(tree) if tree else None
        yield plan or subset_plan(formula, members, distinct, False, _MOST_SEARCH_SECONDS)
    elif len(distinct) > _FEW_ITEMS:
        for read, flipped in readings_of(formula, sole, len(distinct)):
            yield term_plan(read, members, sole, flipped, _MOST_SECONDS)
            yield crowd_plan(read, members, sole, distinct, flipped, _MOST_SECONDS / 4)


def _by_integral(plan: AxisPlan, counts: Sequence[int]) -> LuceKernel | None:
    if plan.integral.is_impossible():
        return None
    # The cost grows with the logarithm of the range of the worths. A hundredfold is typical.
    grid = WorthGrid(plan.groups, [100 ** (0.618 * row % 1) for row in plan.rows])
    seconds, memory = seconds_and_bytes(plan, grid)
    if seconds >= _MOST_SECONDS or memory >= _MOST_BYTES:
        return None
    row_of = {item: row for row, item in enumerate(plan.rows)}
    slots = [row_of.get(item, -1) for item in range(sum(counts))]
    return LuceKernel(counts, slots, seconds, memory, None, plan.integral, grid, WORTH_AGREEMENT)
