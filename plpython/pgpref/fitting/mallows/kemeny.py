"""The order that agrees best with a matrix of pairwise margins (Kemeny, 1959)."""

import random
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pgpref import limits
from pgpref.fitting.mallows import _consensus
from pgpref.fitting.profile import Flags, Floats, Ints

MAX_EXACT = 22
_QUICKLY_EXACT = 10
_WINDOW = 60

Order = tuple[int, ...]


class Centre(NamedTuple):
    """`loose` marks the items that were seen to have another place, just as good."""

    order: Order
    is_proven: bool
    loose: Flags


def by_score(margins: Floats) -> Order:
    return tuple(np.argsort(-margins.sum(axis=1), kind="stable").tolist())


def solve(margins: Floats, start: Order, tolerance: float, thorough: bool) -> Centre:
    """An order no worse than `start`. Differences up to `tolerance` are taken for rounding.

    Where no majority points back across a cut, the two sides can be ordered apart. That leaves blocks, of
    which the small are solved exactly.
    """
    order, loose = np.array(start, np.int32), np.zeros(len(start), np.uint8)
    _consensus.improve_by_moves(margins, order, tolerance, loose)
    if thorough and _longest_block(margins, order, tolerance) > MAX_EXACT:
        _reshuffle_windows(margins, order, tolerance)
        _consensus.improve_by_moves(margins, order, tolerance, loose)

    is_proven, has_rival = True, np.zeros(len(start), bool)
    for begin, end in pairwise(_consensus.cut_points(margins, order, tolerance)):
        if end - begin > (MAX_EXACT if thorough else _QUICKLY_EXACT):
            is_proven = False
        elif end - begin > 1:
            block = np.sort(order[begin:end])
            first, last = block[_extreme_optima(margins[np.ix_(block, block)], tolerance)]
            order[begin:end] = first
            has_rival[first[first != last]] = True
    _consensus.improve_by_moves(margins, order, tolerance, loose)
    return Centre(tuple(order.tolist()), is_proven, has_rival | loose.view(bool))


def _longest_block(margins: Floats, order: Ints, tolerance: float) -> int:
    return int(np.diff(_consensus.cut_points(margins, order, tolerance)).max())


def _extreme_optima(margins: Floats, tolerance: float) -> Ints:
    size = len(margins)
    limits.require_memory(8 << size, f"the best order of {size} items")
    halves = np.empty(((1 << size // 2) + (1 << size - size // 2), size))
    orders = np.empty((2, size), np.int32)
    _consensus.best_by_subsets(margins, tolerance, np.full(1 << size, -np.inf), halves, orders)
    return orders


def _reshuffle_windows(margins: Floats, order: Ints, tolerance: float) -> None:
    """Iterated local search: disturb a stretch of the order, descend again, and keep what is no worse."""
    chance, size = random.Random(0), len(order)
    loose = np.zeros(size, np.uint8)
    for attempt in range(1000 + 4 * size):
        limits.checkpoint()
        width = min(size, 8 + int(chance.random() * _WINDOW))
        begin = min(max(int(chance.random() * (size + width)) - width, 0), size - width)
        window = order[begin : begin + width]
        trial = window.copy()
        for _ in range(2 + width // 4):
            a, b = int(chance.random() * width), int(chance.random() * width)
            trial[a], trial[b] = trial[b], trial[a]
        _consensus.improve_by_moves(margins, trial, tolerance, loose)
        if _consensus.agreement(margins, trial) >= _consensus.agreement(margins, window):
            window[:] = trial
        if attempt % size == size - 1:
            _consensus.improve_by_moves(margins, order, tolerance, loose)
