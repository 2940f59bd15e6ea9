"""Plan an event once for all the rows of one shape. Plans rest on counted work, never on a clock."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any

from pgpref._memory import for_cache
from pgpref.caches import SizedCache
from pgpref.events.automata import automaton_of
from pgpref.events.binding import Alphabet, Condition, Union, alphabet_of, formula_of
from pgpref.events.formula import Formula, Gate, Match, Negation, gate, is_sole, metric_gaps, negate, size_of
from pgpref.inference.rows._kernel import ConstantKernel, OppositeKernel, RowKernel
from pgpref.inference.rows._machine import Machine
from pgpref.inference.rows._path import RowPath
from pgpref.inference.rows._polynomials import MOST_ITEMS, Polynomials
from pgpref.inference.rows._stencil import Stencil
from pgpref.inference.templates.cases import cases_of
from pgpref.inference.templates.engine import QUICK, quick_templates

# Past these, an event is too large for its plan to pay.
_MOST_PARTS, _MOST_CASES = 200, 20
_MOST_SECONDS, _MOST_KEPT_BYTES = 1.0, 8 << 20
# A row this quick is not worth the search for a quicker plan.
_QUICK = 1e-6
# About the least that the planner takes for an event that has no quick stencil.
_PLANNED = 3e-4
# The search for a graph of sets takes about 20 times as long as a row does on it.
_SEARCH_RATIO, _MOST_SEARCH = 20, 0.025
# Given an order, every set has a mass. Without one, only an early verdict keeps the graph small.
_MOST_ITEMS_IN_ORDER, _MOST_ITEMS_IN_SETS = 15, 24
# With more words than this, rows would share too few polynomials.
_MOST_WORDS, _MOST_ITEMS_FOR_ANY_EVENT = 5000, 8

# By shape, and by what shapes share. It also numbers the alphabets, for the keys of shapes.
_kernels: SizedCache[Any, Any] = SizedCache(32 << 20)
_alphabet_numbers = count()


def path_for(condition: Condition, fallback: Callable[[RowPath, str], float]) -> RowPath:
    signatures = sorted({0, *condition.signatures.values()})
    kind_of = dict(zip(signatures, count()))
    kinds = {item: kind_of[signature] for item, signature in condition.signatures.items()}
    whole = tuple([signature | condition.common for signature in signatures])
    key = condition.union.serial_number, whole
    if (number := _kernels.get(key)) is None:
        size = len(whole) * (40 + condition.union.label_count // 8)
        number = _kernels.keep(key, next(_alphabet_numbers), size)
    return RowPath(kinds, number, _kernels, partial(_plan, condition.union, whole), fallback)


def _plan(
    union: Union,
    signatures: Sequence[int],
    shape: bytes,
    family: str,
    has_order: bool,
    kinds: list[int],
    counts: list[int],
    leaders: list[int],
) -> RowKernel | None:
    by_signature = dict(zip(map(signatures.__getitem__, kinds), counts, strict=True))
    alphabet = alphabet_of(by_signature, [signatures[kind] for kind in leaders])
    formula = formula_of((union,), alphabet, by_signature)
    kernel = None
    if size_of(formula) <= _MOST_PARTS:
        key = formula, family, has_order, *counts
        kernel = _kept(key, lambda: _kernel(formula, counts, alphabet, family, has_order))
    _kernels.keep(shape, kernel, len(shape))
    return kernel


def _kept(key: object, make: Callable[[], RowKernel | None]) -> RowKernel | None:
    if key not in _kernels:
        kernel = for_cache(make)
        _kernels.keep(key, kernel, 1000 + int(kernel.kept_bytes if kernel else 0))
    return _kernels[key]  # type: ignore[no-any-return]


def _kernel(
    formula: Formula, counts: list[int], alphabet: Alphabet, family: str, has_order: bool
) -> RowKernel | None:
    if has_order:
        # Such a row would cost the planner 2 ms, as much as the sets of three more items.
        is_dear = family == "luce" and bool(metric_gaps(formula))
        is_small = sum(counts) <= _MOST_ITEMS_IN_ORDER + 2 * is_dear
        return _by_sets(formula, counts, True, _MOST_SEARCH) if is_small else None
    if isinstance(formula, bool):
        return ConstantKernel(formula)
    if family == "luce":
        from pgpref.inference.axis.luce import luce_kernel

        return luce_kernel(formula, counts, alphabet.sole)
    if family == "mallows" and _suits_polynomials(formula, counts):
        return Polynomials(automaton_of(formula, len(counts)), alphabet.size, _kernels.charge)
    return _for_insertion(formula, counts, alphabet)


def _suits_polynomials(formula: Formula, counts: list[int]) -> bool:
    """They stop where the other kernels are still quick, so that one more item is no cliff."""
    pattern = formula.part if isinstance(formula, Negation) else formula
    is_light = isinstance(pattern, Match) and len(pattern.labels) <= 3
    if (size := sum(counts)) > (MOST_ITEMS if is_light else _MOST_ITEMS_FOR_ANY_EVENT):
        return False
    return math.factorial(size) // math.prod(map(math.factorial, counts)) <= _MOST_WORDS


def _for_insertion(formula: Formula, counts: list[int], alphabet: Alphabet) -> RowKernel | None:
    plan_event = partial(_quickest, formula, counts, alphabet, QUICK)
    # A chain fails in a template of half as many states, and few sets leave a union undecided.
    if isinstance(formula, Match) and _is_chain(formula) and not _names_an_item(formula, alphabet):
        opposite = _quickest(negate(formula), counts, alphabet, QUICK // 10, _PLANNED)
        if opposite and opposite.seconds < max(2 * _QUICK, _guess_by_sets(formula, counts, alphabet)):
            return OppositeKernel(opposite, None, partial(for_cache, partial(plan_event, 3 * _PLANNED)))
    event = plan_event(math.inf)
    seconds = event.seconds if event else math.inf
    if seconds > _QUICK and (not isinstance(formula, Match) or _is_chain(formula)):
        opposite = _quickest(negate(formula), counts, alphabet, QUICK // 10, 0.7 * seconds)
        if opposite:
            # The event may be needed after all, and a row must not take far longer than was said.
            return OppositeKernel(opposite, event if seconds < 10 * opposite.seconds + _PLANNED else None)
    return event


def _names_an_item(pattern: Match, alphabet: Alphabet) -> bool:
    return any(is_sole(label, alphabet.sole) for label in pattern.labels)


def _is_chain(pattern: Match) -> bool:
    return all(parents == 1 << node >> 1 for node, parents in enumerate(pattern.parents))


def _quickest(
    formula: Formula, counts: list[int], alphabet: Alphabet, effort: int, most_seconds: float
) -> RowKernel | None:
    # A stencil does not depend on the counts.
    arguments = formula, len(counts), alphabet.sole, alphabet.size, effort
    kernel = _kept((_stencil, *arguments), lambda: _stencil(*arguments))
    seconds = min(kernel.seconds if kernel else math.inf, most_seconds)
    if max(2 * _QUICK, _guess_by_sets(formula, counts, alphabet)) < min(seconds, _PLANNED):
        by_sets = _by_sets(formula, counts, False, min(_SEARCH_RATIO * seconds, _MOST_SEARCH))
        kernel = by_sets if by_sets and by_sets.seconds < seconds else kernel
    return kernel if kernel and kernel.seconds < most_seconds else None


def _guess_by_sets(formula: Formula, counts: list[int], alphabet: Alphabet) -> float:
    """Most events leave nearly all the sets undecided. One that forbids several patterns leaves few."""
    size, unlabelled = alphabet.size, 0 if alphabet.signatures[0] else counts[0]
    forbids = isinstance(formula, Negation) and isinstance(formula.part, Gate)
    if isinstance(formula, Gate) and formula.is_and:
        forbids = any(isinstance(part, Negation) for part in formula.parts)
    doublings = (size + unlabelled) // 2 if forbids else size
    return 2e-9 * (size << doublings) if size <= _MOST_ITEMS_IN_SETS else math.inf


def _by_sets(formula: Formula, counts: list[int], has_order: bool, most_seconds: float) -> RowKernel | None:
    from pgpref.inference.axis._states import state_graph
    from pgpref.inference.rows._sets import SetKernel

    cohorts = [(letter, 1, -1) for letter, own in enumerate(counts) for _ in range(own)]
    graph = state_graph(automaton_of(formula, len(counts)), cohorts, None, most_seconds)
    return SetKernel(graph, counts, has_order) if graph else None


def _stencil(formula: Formula, letters: int, sole: int, size: int, effort: int) -> RowKernel | None:
    """The templates are those that the planner would ask for first, so a stencil that fails costs little."""
    cases = cases_of(formula, ())
    if cases is None or len(cases) > _MOST_CASES:
        return None
    found = []
    for case in cases:
        whole = gate(True, [case.formula, case.item_order]) if case.item_order else case.formula
        templates = quick_templates(whole, letters, sole, case.marks, False, effort // len(cases))
        if templates is None:
            return None
        found.append((case, templates))
    stencil = Stencil(Machine(found, letters), size)
    is_worth_it = stencil.seconds < _MOST_SECONDS and stencil.kept_bytes < _MOST_KEPT_BYTES
    return stencil if is_worth_it else None
