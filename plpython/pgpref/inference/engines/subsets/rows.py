"""Sums over sets of items that rows can share: one graph of sets, or one table of polynomials."""

import math
from collections.abc import Iterator
from functools import partial

from pgpref import costs
from pgpref.events.automata import automaton_of, labels_in
from pgpref.events.formula import Gate, Match, Negation, metric_gaps, size_of
from pgpref.inference.engines.shared._kernel import RowKernel
from pgpref.inference.engines.shared.rows import MOST_KEPT_BYTES, RowEvent
from pgpref.plans import Offer, Plan

# What the kernels' integers can hold.
MOST_ITEMS_IN_SETS, MOST_ITEMS_IN_POLYNOMIALS = 24, 12
# The shorter words of a word, for each node of the event, and the bytes that each takes.
_POLYNOMIALS_PER_WORD, _BYTES_PER_POLYNOMIAL = 1.2, 240


def polynomial_offers(event: RowEvent) -> Iterator[Offer[RowKernel]]:
    """For plain Mallows. The fewer words the rows can have, the more of the table they share."""
    if (size := event.size) > MOST_ITEMS_IN_POLYNOMIALS:
        return
    words = math.factorial(size) // math.prod(map(math.factorial, event.letter_sizes))
    polynomials = (
        _POLYNOMIALS_PER_WORD * words * size_of(event.formula) * (1 + len(metric_gaps(event.formula)))
    )
    seconds = costs.POLYNOMIAL_ITEM * size + costs.NEW_POLYNOMIAL * polynomials / costs.ROWS_PER_TABLE

    def make(_: float) -> Plan[RowKernel]:
        from pgpref.inference.engines.subsets._polynomials import Polynomials

        kernel: RowKernel = Polynomials(
            partial(automaton_of, event.formula, len(event.letter_sizes)), size, seconds
        )
        return kernel.plan()

    if polynomials * _BYTES_PER_POLYNOMIAL < MOST_KEPT_BYTES:
        yield Offer(0, make)


def offers(event: RowEvent) -> Iterator[Offer[RowKernel]]:
    """Most events leave nearly all the sets undecided. One that forbids several patterns leaves few.

    An order of particular items forbids the reversal of each of its pairs.
    """
    formula, size = event.formula, event.size
    if size > MOST_ITEMS_IN_SETS:
        return
    doublings = size
    if isinstance(formula, Match):
        forbids = formula.is_item_order
    elif isinstance(formula, Gate) and formula.is_and:
        forbids = any(isinstance(part, Negation) for part in formula.parts)
    else:
        forbids = isinstance(formula, Negation) and isinstance(formula.part, Gate)
    if forbids:
        is_labelled = any(label & 1 for label in labels_in(formula))
        doublings = (size + (0 if is_labelled else event.letter_sizes[0])) // 2
    if (guess := costs.SET_JUMP * (size << doublings)) < costs.PLAN_EVENT:
        yield Offer(max(guess, costs.PLAN_AXIS / costs.ROWS), partial(_by_sets, event, False))


def offers_given_order(event: RowEvent) -> Iterator[Offer[RowKernel]]:
    """Every set then has a mass, so the event rules none out."""
    if (
        event.size <= MOST_ITEMS_IN_SETS
        and costs.SET_JUMP * (event.size << event.size) < costs.PLAN_COMPONENT
    ):
        yield Offer(0, partial(_by_sets, event, True))


def _by_sets(event: RowEvent, has_order: bool, rival: float) -> Plan[RowKernel] | None:
    from pgpref.inference.engines.shared._states import state_graph
    from pgpref.inference.engines.subsets._sets import SetKernel

    automaton = automaton_of(event.formula, len(event.letter_sizes))
    cohorts = [(letter, 1, -1) for letter in event.sorted_word()]
    graph = state_graph(automaton, cohorts, None, min(costs.ROWS * rival, costs.GRAPH_SEARCH) / 4)
    return SetKernel(graph, event.letter_sizes, has_order).plan() if graph else None
