"""The normal prior on ratings, their drift and the coefficients, and how its widths are estimated."""

import copy
from collections.abc import Sequence

import numpy as np

from pgpref.fitting._design import Design
from pgpref.fitting.profile import Flags, Floats
from pgpref.fitting.ratings import matrices
from pgpref.fitting.ratings.layout import PointLayout
from pgpref.fitting.ratings.matrices import Numbers, Squares

WEAK_SD = 5.0
HELD = 1e40  # the precision that keeps a coefficient at 0
# Groups of deviations. Each league has one more, and the largest league comes first.
WEAK, FIXED, DRIFT, MAIN_LEAGUE = range(4)

_LEAST_GAP = 1e-6
# A wider prior makes the same draws seem to scatter still less, which must stop somewhere.
_LEAST_DISPERSION = 0.25
# Of an expectation. With all of it, the mean rating would run off if the larger team always won.
_SHARE_IF_UNEVEN = 0.999


class Prior:
    """Variable j has the *deviation* `own[j] * point[j] + previous[j] * point[j - 1]`, of variance by group.

    A first rating deviates from 0, a later one from the one before, and a coefficient from 0. `shifts`
    numbers the sets of variables that can move together with no change to the likelihood, and is -1 for the
    others.
    """

    def __init__(
        self,
        own: Floats,
        previous: Floats,
        groups: Numbers,
        precisions: Floats,
        is_open: Flags,
        shifts: Numbers,
    ) -> None:
        self.own, self.previous, self.groups, self.shifts = own, previous, groups, shifts
        self.precisions, self.is_open, self.is_plain = precisions, is_open, True
        size = len(own)
        self.rows = Design(np.arange(size + 1), np.arange(size), own, size)
        self._is_walk = bool(previous.any())
        if self._is_walk:
            columns = np.column_stack([np.arange(size), np.arange(-1, size - 1).clip(0)])
            unmerged = matrices.with_rows(columns, np.column_stack([own, previous]), size)
            self.rows = unmerged.of(matrices.picking(np.arange(size), size))
        self.sizes = np.bincount(groups, minlength=len(precisions))
        # What centres a point: its mean over the first ratings of each set.
        firsts = (shifts >= 0) & (previous == 0)
        counts = np.bincount(shifts[firsts], minlength=shifts.max() + 2)
        self._mean_weights, self._sets = firsts / np.maximum(counts, 1)[shifts], shifts % len(counts)

    def has_open_league(self) -> bool:
        return bool(self.is_open[MAIN_LEAGUE:].any())

    def penalty(self) -> Squares:
        return Squares(self.rows, self.precisions[self.groups])

    def links(self) -> Floats:
        """The cells beside the diagonal of the precision matrix."""
        return self.precisions[self.groups] * self.own * self.previous if self._is_walk else self.previous

    def centred(self, point: Floats) -> Floats:
        """Of the points that the likelihood cannot tell from this one, that which the prior likes best."""
        centred: Floats = point - np.bincount(self._sets, self._mean_weights * point)[self._sets]
        return centred

    def dispersions(self, curvatures: Floats, drawn: Floats) -> Floats:
        """For each open group, how much the results vary, as a share of the curvature. Both are by variable.

        A league's is that of the items on which the prior bears, and not of a few busy ones.
        """
        firsts, is_rating = np.flatnonzero(self.groups >= MAIN_LEAGUE), self.groups >= DRIFT
        curvatures, drawn = (np.add.reduceat(each * is_rating, firsts) for each in (curvatures, drawn))
        groups, weights, count = self.groups[firsts], (curvatures + 1) ** -2.0, len(self.sizes)
        # A league counts as if it had two more decided games.
        totals = np.bincount(groups, weights * (curvatures + 1 / self.sizes[groups]), count)
        shares = np.bincount(groups, weights * drawn, count) / totals.clip(1e-300)
        shares[DRIFT] = drawn.sum() / (curvatures.sum() + 1)
        dispersions: Floats = np.maximum(1 - shares * self.is_open, _LEAST_DISPERSION)
        return dispersions

    def close(self, width: float) -> None:
        """Give this width to the groups whose own would be estimated."""
        self.precisions[self.is_open], self.is_open[:] = width**-2, False

    def at_least(self, width: float) -> "Prior":
        """The prior with all its widths fixed, and no league's below this one."""
        other = copy.copy(self)
        other.precisions, other.is_open = self.precisions.copy(), np.zeros_like(self.is_open)
        other.precisions[MAIN_LEAGUE:] = self.precisions[MAIN_LEAGUE:].clip(0, width**-2)
        return other

    def about(self, expectations: Design, are_strays: Flags) -> "Prior":
        """The prior in which ratings deviate from these expectations, and not from 0.

        Leagues that `are_strays` stay about 0. They keep their widths, if those are at least 1.
        """
        other, size = copy.copy(self), len(self.own)
        is_stray = np.append(np.zeros(MAIN_LEAGUE, bool), are_strays)
        shares = np.where(self.shifts < 0, _SHARE_IF_UNEVEN, 1) * ~is_stray[self.groups]
        less = Design(
            np.arange(2 * size + 1), np.tile(np.arange(size), 2), np.append(np.ones(size), -shares), size
        )
        other.rows = matrices.beside([self.rows, expectations]).of(less)
        of_leagues = np.where(are_strays, self.precisions[MAIN_LEAGUE:].clip(0, 1), 1)
        other.precisions = np.append(self.precisions[:MAIN_LEAGUE], of_leagues)
        other.is_open, other.is_plain = self.is_open & ~is_stray, False
        return other

    def for_mixture(self, count: int) -> "Prior":
        """For that many components, one after the other, and then the logs of their weights."""
        apart = self.shifts.max() + 1
        shifts = [np.where(self.shifts < 0, -1, self.shifts + number * apart) for number in range(count)]
        own, groups = np.append(np.tile(self.own, count), np.ones(count)), np.tile(self.groups, count)
        shifts.append(np.full(count, count * apart))
        precisions = self.precisions.copy()
        precisions[WEAK] = WEAK_SD**-2
        groups = np.append(groups, np.full(count, WEAK))
        return Prior(own, np.zeros(len(own)), groups, precisions, self.is_open, np.concatenate(shifts))


def leagues_of(layout: PointLayout, contrasts: Sequence[Squares]) -> Numbers:
    """Each item's league: all that a chain of results joins. They are numbered from the largest."""
    size = layout.size
    labels = np.concatenate([layout.owners, np.full(layout.features, -1), [size]])
    roots = np.arange(size + 1)
    for term in contrasts:
        term.rows.join(labels, roots)
    if not roots[:size].any():
        return roots[:size]
    by_size = np.argsort(-np.bincount(roots[:size]), kind="stable")
    return np.argsort(by_size)[roots[:size]]


def for_ratings(
    layout: PointLayout,
    leagues: Numbers,
    contrasts: Sequence[Squares],
    effects: Floats,
    prior_sd: float | None,
    drift: float | None,
) -> Prior:
    """`effects` holds each feature's typical size, or 0 if it is to have no coefficient."""
    nodes, count = layout.nodes, MAIN_LEAGUE + leagues.max() + 1
    own = np.append(np.ones(nodes), np.where(effects > 0, effects, 1))
    previous, shifts = np.zeros(layout.width), np.append(leagues[layout.owners], np.full(layout.features, -1))
    groups = np.append(MAIN_LEAGUE + shifts[:nodes], np.where(effects > 0, WEAK, FIXED))
    precisions = np.full(count, 1.0 if prior_sd is None else prior_sd**-2)
    precisions[WEAK], precisions[FIXED] = (0 if prior_sd == np.inf else WEAK_SD**-2), HELD
    is_open = np.full(count, prior_sd is None)
    is_open[:MAIN_LEAGUE] = False
    if nodes > layout.size:
        # A step of the walk is scaled to the whole span of the data.
        later = np.flatnonzero(layout.owners[1:] == layout.owners[:-1]) + 1
        gaps = np.diff(layout.dates[layout.stages])[later - 1] / np.ptp(layout.dates)
        own[later] = gaps.clip(_LEAST_GAP) ** -0.5
        previous[later], groups[later] = -own[later], DRIFT
        precisions[DRIFT], is_open[DRIFT] = (2.0, True) if drift is None else (drift**-2 / layout.span, False)
    # Where teams differ in size, the games say where the mean lies.
    rows = contrasts[0].rows
    if (is_uneven := rows.times(1.0 * (shifts >= 0)) != 0).any():
        shifts[np.isin(shifts, rows.greatest_by_row(1.0 * shifts)[is_uneven])] = -1
    return Prior(own, previous, groups, precisions, is_open, shifts)
