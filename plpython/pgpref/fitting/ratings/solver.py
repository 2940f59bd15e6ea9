"""Solving with the curvature of a fit, by a Cholesky factor or by conjugate gradients, whichever is quicker.

The factor is made a block at a time by the frontal method (Irons, 1970): only the variables that have been
met, and are not yet eliminated, are held. So a ladder, or a long history of few teams, stays small. Where
everyone plays everyone nothing is saved, but then conjugate gradients need few steps.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgpref import limits
from pgpref.errors import BadValue, OverBudget
from pgpref.fitting._design import Design
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings import matrices
from pgpref.fitting.ratings._solving import inverse_root, solve_chains
from pgpref.fitting.ratings.matrices import Numbers, Squares

# No game says where the mean rating lies. This share of the diagonal keeps rounding from deciding it.
_RIDGE = 3e-14
_BLOCK = 128
_NONE = np.empty(0, np.int64)
_MAX_UNORDERED = 512
_MAX_FACTOR_BYTES = 400 << 20
_SECONDS_PER_CELL = 1e-8  # of a front, for one block
_SECONDS_PER_SOLVED_CELL = 1.5e-10  # of the factor, for one column
_SECONDS_PER_ENTRY = 1e-9  # of the rows, for one column and one step


class _Elimination(NamedTuple):
    """One block of the factor: the inverse of its triangle, and what it passes to the `rest` of its front."""

    pivots: Numbers | slice
    rest: Numbers
    inverse: Floats
    coupling: Floats


class _Fronts:
    """The order of elimination. A variable is in the fronts from its `entry` to its `exit`."""

    def __init__(self, terms: Sequence[Squares], size: int, stages: Floats) -> None:
        has_stages, is_crowded = (
            np.isfinite(stages[stages > 0]).any(),
            len(terms[0].rows.columns) > 100 * size,
        )
        has_pool = any(term.pool is not None for term in terms)
        self.is_dense = size <= _MAX_UNORDERED or has_pool or (is_crowded and not has_stages)
        if self.is_dense or has_stages:
            self.order = np.argsort(stages, kind="stable")
        else:
            self.order = _by_neighbours(terms[0].rows, int(np.isfinite(stages).sum()))
        self.exit = np.argsort(self.order) // _BLOCK
        self.entry = np.zeros(size, np.int64) if self.is_dense else self.exit.copy()
        for term in () if self.is_dense else terms:
            np.minimum.at(
                self.entry, term.rows.columns, self.blocks_of(term)[matrices.rows_of_entries(term.rows)]
            )
        self.count = (size - 1) // _BLOCK + 1
        entered = np.bincount(self.entry, minlength=self.count).cumsum()
        sizes = entered - _BLOCK * np.arange(self.count, dtype=float)
        self.bytes = 8 * (_BLOCK * sizes.sum() + 3 * sizes.max() ** 2)
        self._cells, self._squares = _BLOCK * sizes.sum(), sizes @ sizes

    def blocks_of(self, term: Squares) -> Numbers:
        """The block at which each row is added."""
        blocks: Numbers = -term.rows.greatest_by_row(-1.0 * self.exit, -len(self.exit)).astype(np.int64)
        return blocks

    def seconds(self, columns: int) -> float:
        return float(_SECONDS_PER_CELL * self._squares + _SECONDS_PER_SOLVED_CELL * self._cells * columns)


def _by_neighbours(rows: Design, count: int) -> Numbers:
    """The first `count` variables in the reverse order of Cuthill and McKee, then the others."""
    from scipy import sparse
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    pattern = sparse.csr_array(
        (np.ones(len(rows.columns)), rows.columns, rows.starts), (rows.height, rows.width)
    )
    pattern = pattern[:, :count]
    return np.append(reverse_cuthill_mckee((pattern.T @ pattern).tocsr(), True), np.arange(count, rows.width))


class CurvatureSolver:
    """`stages` tell when each variable is needed, and are infinite for those that are needed throughout."""

    def __init__(self, stages: Floats) -> None:
        self._stages, self._size = stages, len(stages)
        self._fronts: _Fronts | None = None
        self._steps_needed = 0

    def use(self, terms: Sequence[Squares], links: Floats) -> None:
        """The matrix is the sum of the terms. `links` is its strong part beside the diagonal."""
        self._terms, self._links = terms, links
        self._factor: list[_Elimination] = []
        self._damping, self._diagonal = _RIDGE, np.empty(0)

    @property
    def is_damped(self) -> bool:
        return self._damping > _RIDGE

    def diagonal(self) -> Floats:
        if not len(self._diagonal):
            self._diagonal = matrices.diagonal(self._terms)
        return self._diagonal

    def _ridge(self) -> Floats:
        return self._damping * np.abs(self.diagonal()) + 1e-200

    def solve(self, block: Floats, tolerance: float = 1e-7) -> Floats:
        """A matrix that is not positive definite gets a larger diagonal until it is, and `is_damped`."""
        for power in range(-8, 9):
            try:
                return self._solve(block, tolerance)
            except np.linalg.LinAlgError:
                self._damping = 10.0**power
        raise BadValue("the counts or the features differ too much in size to be fitted")

    def _solve(self, block: Floats, tolerance: float) -> Floats:
        if not self._factor:
            if self._size > _BLOCK and (solved := self._iterate(block, tolerance)) is not None:
                return solved
            self._factor = self._factorise()
        if len(self._factor) == 1:
            return self._factor[0].inverse.T @ (self._factor[0].inverse @ block)
        solved = block.copy()
        for pivots, rest, inverse, coupling in self._factor:
            limits.checkpoint()
            solved[pivots] = scaled = inverse @ solved[pivots]
            solved[rest] -= coupling.T @ scaled
        for pivots, rest, inverse, coupling in reversed(self._factor):
            limits.checkpoint()
            solved[pivots] = inverse.T @ (solved[pivots] - coupling @ solved[rest])
        return solved

    def _factorise(self) -> list[_Elimination]:
        if self._size <= _BLOCK:
            matrix = matrices.dense(self._terms)
            self._diagonal = matrix.diagonal()
            return [_Elimination(slice(None), _NONE, inverse_root(matrix, self._ridge()), matrix[:, :0])]
        # The rows of ballots can change from one point to the next.
        fronts, factor = _Fronts(self._terms, self._size, self._stages), []
        limits.require_memory(fronts.bytes, f"solving for {self._size:,} ratings")
        if fronts.is_dense:
            added, rest = [], fronts.order
            carried = matrices.dense(self._terms)[np.ix_(rest, rest)]
        else:
            added = [
                (term, matrices.summing(fronts.blocks_of(term), term.weights, fronts.count))
                for term in self._terms
            ]
            rest, carried = fronts.order[:0], np.zeros((0, 0))
        ridge = self._ridge()
        entry, place = fronts.entry[fronts.order], np.empty(self._size, np.int64)
        for number in range(fronts.count):
            limits.checkpoint()
            front = fronts.order[number * _BLOCK :][entry[number * _BLOCK :] <= number]
            place[front] = np.arange(len(front))
            matrix = carried
            if len(front) > len(rest):
                matrix = np.zeros((len(front), len(front)))
                matrix[np.ix_(place[rest], place[rest])] = carried
            for term, by_block in added:
                rows = by_block.columns[by_block.starts[number] : by_block.starts[number + 1]]
                term.rows.add_squares(term.weights, matrix, rows, place)
            pivots, rest = front[:_BLOCK], front[_BLOCK:]
            inverse = inverse_root(matrix, ridge[pivots])
            coupling = inverse @ matrix[:_BLOCK, _BLOCK:]
            carried = matrix[_BLOCK:, _BLOCK:] - coupling.T @ coupling
            factor.append(_Elimination(pivots, rest, inverse, coupling))
        return factor

    def _iterate(self, block: Floats, tolerance: float) -> Floats | None:
        """Conjugate gradients, for as long as the factor would take. None if that is not enough."""
        self._fronts = self._fronts or _Fronts(self._terms, self._size, self._stages)
        can_factorise = self._fronts.bytes < _MAX_FACTOR_BYTES
        seconds = self._fronts.seconds(block.shape[1]) if can_factorise else limits.Host.max_seconds()
        entries = sum(len(term.rows.columns) for term in self._terms) + 5 * self._size
        allowed = seconds / (1e-4 + _SECONDS_PER_ENTRY * entries * (block.shape[1] + 3))
        if can_factorise and allowed < max(self._steps_needed, 5):
            return None
        ridge = self._ridge()
        diagonal = self.diagonal() + ridge
        solved, residual = np.zeros(block.shape), block.copy()
        direction = solve_chains(diagonal, self._links, residual)
        energy = _dots(residual, direction)
        goal, self._steps_needed = tolerance**2 * energy, 0
        while (is_open := energy > goal).any():
            self._steps_needed += 1
            if self._steps_needed > allowed:
                self._steps_needed *= 2
                if can_factorise:
                    return None
                raise OverBudget(
                    f"solving for {self._size:,} ratings takes too long", hint="Raise pref.max_seconds."
                )
            pushed = matrices.times(self._terms, direction)
            pushed += ridge[:, None] * direction
            if ((bend := _dots(direction, pushed))[is_open] <= 0).any():
                raise np.linalg.LinAlgError
            length = np.divide(energy, bend, np.zeros(len(bend)), where=is_open)
            solved += length * direction
            residual -= length * pushed
            eased = solve_chains(diagonal, self._links, residual)
            before, energy = energy, _dots(residual, eased)
            direction *= np.divide(energy, before, np.zeros(len(bend)), where=is_open)
            direction += eased
        return solved


def _dots(left: Floats, right: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->j", left, right)
    return dots
