"""The Plackett-Luce likelihood: an entry's log worth is its rating plus its features' effects."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pgpref import limits
from pgpref.fitting._design import Design
from pgpref.fitting.lattices import LatticeSet
from pgpref.fitting.profile import BallotRows, Flags, Floats, numbered
from pgpref.fitting.ratings import matrices
from pgpref.fitting.ratings._rankings import LuceRankings
from pgpref.fitting.ratings.ascent import MAX_LOG
from pgpref.fitting.ratings.layout import PointLayout
from pgpref.fitting.ratings.matrices import Numbers, Squares
from pgpref.fitting.ratings.sample import LogsAndSlopes, Sample
from pgpref.fitting.reports import as_count
from pgpref.models.ballots import Ballot
from pgpref.models.protocol import Items

_NUDGE = 1e-6


class Rankings(NamedTuple):
    """`features` has a line for each entry of the rows."""

    items: Items
    rows: BallotRows
    rest_is_last: Flags
    features: Floats
    sample: Sample

    @staticmethod
    def of_ballots(ballots: Iterable[tuple[Ballot, float]], has_fractions: bool) -> "Rankings":
        items, rows, rest_is_last = numbered(ballots)
        sample = Sample(rows.voters, np.ones(len(rows.voters)), has_fractions=has_fractions)
        return Rankings(items, rows, rest_is_last, np.empty((len(rows.members), 0)), sample)

    def take(self, chosen: Numbers) -> "Rankings":
        features, sample = self.features[self.rows.entries_of(chosen)], self.sample.select(chosen)
        return Rankings(self.items, self.rows.take(chosen), self.rest_is_last[chosen], features, sample)

    def tidied(self) -> "Rankings":
        """Ballots of several pairs come last, and features count from those of a contest's first entry."""
        tidy, counted, is_last = self, self.sample.counts * self.sample.weights > 0, _have_pairs(self.rows)
        if is_last.any() or not counted.all():
            tidy = self.take(np.append(np.flatnonzero(counted & ~is_last), np.flatnonzero(counted & is_last)))
        starts = tidy.rows.starts
        return tidy._replace(features=tidy.features - tidy.features[np.repeat(starts[:-1], np.diff(starts))])

    def decisions(self, masses: Floats) -> float:
        """How many choices of one entry among others the rankings hold."""
        return float(masses @ (np.diff(self.rows.starts) - 1).clip(0))

    def idle_counts(self) -> dict[str, float]:
        return {"silent_voters": as_count(float(self.sample.counts @ self.rows.are_silent(len(self.items))))}

    def likelihood(self, drift: float | None) -> tuple["RankingLikelihood", PointLayout]:
        size, rows, sample = len(self.items), self.rows, self.sample.normalised()
        lengths = np.diff(rows.starts)
        has_rest = self.rest_is_last & (lengths > 0) & (lengths < size)
        if sample.times is not None and has_rest.any():
            # The pool of unranked items has another worth on each date, so they are listed.
            rows, has_rest = _with_rest_listed(rows, has_rest, size), np.zeros(len(lengths), bool)
        ballots = np.repeat(np.arange(len(lengths)), np.diff(rows.starts))
        layout = PointLayout(
            size, self.features.shape[1], sample, rows.members.astype(np.int64), ballots, drift
        )
        slots, members = None, layout.nodes_of_entries
        if layout.features:
            slots = matrices.beside(
                [matrices.picking(members, layout.nodes), matrices.from_dense(self.features)]
            )
            members = np.arange(len(members))
        rows = rows._replace(members=members.astype(np.int32))
        return RankingLikelihood(rows, has_rest, slots, layout.width, sample), layout


def _have_pairs(rows: BallotRows) -> Flags:
    return rows.pairwise & (np.diff(rows.starts) > 2)


def _with_rest_listed(rows: BallotRows, has_rest: Flags, size: int) -> BallotRows:
    limits.require_memory(80 * len(has_rest) * size, "listing the unranked items of ballots over time")
    ballots = np.repeat(np.arange(len(has_rest)), np.diff(rows.starts))
    is_left_out = np.repeat(has_rest[:, None], size, axis=1)
    is_left_out[ballots, rows.members] = False
    owners, items = np.nonzero(is_left_out)
    below = np.searchsorted(owners, owners, "right") - np.arange(len(owners))
    ends = rows.starts[owners + 1]
    return rows._replace(
        starts=rows.starts + np.searchsorted(owners, np.arange(len(rows.starts))),
        members=np.insert(rows.members, ends, items),
        below=np.insert(rows.below, ends, below),
    )


class RankingLikelihood:
    """The rows name *slots*, which each have one worth. With no matrix of `slots`, they are the point."""

    def __init__(
        self, rows: BallotRows, has_rest: Flags, slots: Design | None, width: int, sample: Sample
    ) -> None:
        have_pairs = _have_pairs(rows)
        self._rows, self._pairs = rows.select(~have_pairs), _PairBallots(rows.select(have_pairs))
        self._has_rest, self._slots, self.sample = has_rest.view(np.uint8), slots, sample
        self._has_pool, self._size = bool(has_rest.any()), width if slots is None else slots.height
        self.split_ballots = self._pairs.split_ballots
        self._contrasts = (
            np.array([-1]),
            matrices.picking(np.empty(0, np.int64), width),
        )  # of the latest pairs

    def _log_worths(self, point: Floats) -> Floats:
        if self._slots is None:
            return point.clip(-MAX_LOG, MAX_LOG)
        logs, lengths = self._slots.times(point), np.diff(self._rows.starts)
        logs -= np.repeat(
            np.maximum.reduceat(logs, self._rows.starts[:-1][lengths > 0]), lengths[lengths > 0]
        )
        lifted: Floats = np.maximum(logs, -MAX_LOG)
        return lifted

    def _kernel(self, worths: Floats) -> LuceRankings:
        return LuceRankings(self._rows.starts, self._rows.members, self._rows.below, self._has_rest, worths)

    def _of_point(self, of_slots: Design) -> Design:
        return of_slots if self._slots is None else of_slots.of(self._slots)

    def logs(self, point: Floats) -> Floats:
        return self.evaluate(point).logs

    def evaluate(self, point: Floats) -> LogsAndSlopes:
        log_worths = self._log_worths(point)
        worths = np.exp(log_worths)
        logs, starts, columns, values = self._kernel(worths).slopes()
        slopes = Design(starts, columns, values, self._size + self._has_pool)
        if self._pairs.count:
            more_logs, more_slopes = self._pairs.evaluate(log_worths)
            logs, slopes = np.append(logs, more_logs), matrices.stacked([slopes, more_slopes])
        pool = worths / worths.sum() if self._has_pool else None
        return LogsAndSlopes(logs, Squares(self._of_point(slopes), np.ones(len(logs)), pool))

    def curvature(self, point: Floats, masses: Floats) -> list[Squares]:
        size, ranked, log_worths = self._size, len(self._rows.pairwise), self._log_worths(point)
        worths, in_square = np.exp(log_worths), size**2 < max(20 * self._rows.pair_count(), 1e4)
        most_listed = 0 if self._slots is None else 2 * int(self._rows.pair_count())
        pairs, weights, with_pool = self._kernel(worths).pair_curvatures(
            masses[:ranked], in_square, most_listed
        )
        if not np.array_equal(pairs, self._contrasts[0]):
            self._contrasts = pairs, self._of_point(matrices.differences(pairs // size, pairs % size, size))
        terms = [Squares(self._contrasts[1], np.ascontiguousarray(weights))]
        if with_pool.any():
            star = matrices.differences(np.arange(size), np.full(size, size), size + 1)
            terms.append(Squares(star, with_pool, worths / worths.sum()))
        if self._pairs.count:
            terms.append(self._pairs.curvature(log_worths, masses[ranked:]))
        return terms

    def curvature_cells(self) -> float:
        return min(self._rows.pair_count(), self._size**2 / 2) * (1 if self._slots is None else 3)

    def drawn_variances(self) -> Floats:
        return np.empty(0)

    def dispersion(self, point: Floats) -> float:
        return 1.0


class _PairBallots:
    """Ballots of several pairs. Parts of a ballot that no chain of its pairs joins are independent."""

    def __init__(self, rows: BallotRows) -> None:
        self.count, self.split_ballots = len(rows.pairwise), 0
        if not self.count:
            return
        parts, owners = LatticeSet(), list[int]()
        for ballot, (members, _, _) in enumerate(rows.each()):
            is_split = False
            for part in _connected_parts(members):
                if not parts.add(part, [], True):
                    is_split = True
                    for first in range(0, len(part), 2):
                        parts.add(part[first : first + 2], [], True)
            self.split_ballots += is_split
            owners += [ballot] * (len(parts.starts) - 1 - len(owners))
        self._lattices, self._members = parts.lattices(apart=True), np.asarray(parts.members).astype(np.int64)
        self._owners, lengths = np.array(owners), np.diff(parts.starts)
        self._ballots = np.repeat(self._owners, lengths)
        self._places = np.arange(len(self._members)) - np.repeat(parts.starts[:-1], lengths)

    def _of_entries(self, logs: Floats) -> tuple[Floats, Floats]:
        """Each part's log-likelihood, and its slope in each of its entries."""
        values, slopes = np.empty(len(self._owners)), np.zeros(len(logs))
        self._lattices.plackett_luce(logs, np.exp(logs), slopes, values)
        return values, slopes

    def evaluate(self, log_worths: Floats) -> tuple[Floats, Design]:
        values, slopes = self._of_entries(log_worths[self._members])
        by_entry = matrices.summing(self._ballots, slopes, self.count)
        return matrices.sums_by(self._owners, values), by_entry.of(
            matrices.picking(self._members, len(log_worths))
        )

    def curvature(self, log_worths: Floats, masses: Floats) -> Squares:
        """A nudge to one entry of every part shows how the slopes of its later entries change."""
        logs, edges = log_worths[self._members], []
        _, slopes = self._of_entries(logs)
        for place in range(self._places.max()):
            changes = (self._of_entries(logs + _NUDGE * (self._places == place))[1] - slopes) / _NUDGE
            later = np.flatnonzero(self._places > place)
            edges.append(
                (later - self._places[later] + place, later, masses[self._ballots[later]] * changes[later])
            )
        first, second, weights = map(np.concatenate, zip(*edges, strict=True))
        return Squares(
            matrices.differences(self._members[first], self._members[second], len(log_worths)), weights
        )


def _connected_parts(members: list[int]) -> Iterator[list[int]]:
    pairs = list(zip(members[::2], members[1::2], strict=True))
    groups = {item: [item] for item in members}
    for better, worse in pairs:
        small, large = sorted((groups[better], groups[worse]), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
    parts: dict[int, list[int]] = {}
    for pair in pairs:
        parts.setdefault(groups[pair[0]][0], []).extend(pair)
    yield from parts.values()
