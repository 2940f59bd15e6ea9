"""A mixture of any likelihood, in which all the observations of a cluster come from one component."""

import random
from collections.abc import Callable

import numpy as np

from pgpref import limits
from pgpref.fitting._design import Design
from pgpref.fitting.memberships import parts_of
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings import matrices
from pgpref.fitting.ratings.ascent import Climber, Summit
from pgpref.fitting.ratings.matrices import Squares
from pgpref.fitting.ratings.prior import WEAK_SD, Prior
from pgpref.fitting.ratings.sample import Likelihood, LogsAndSlopes, Sample
from pgpref.fitting.ratings.scatter import ENOUGH_CLUSTERS, widening
from pgpref.fitting.reports import Progress

_FIRST_ITERATIONS = 25
_MAX_ITERATIONS = 2_000
_TOLERANCE = 1e-4
# Budgets are in entries of ballots visited, not in seconds, so that a fit never depends on the machine.
_STEPS_FOR_STARTS = 1e8
_STEPS_PER_CALL = 5e3
_STEPS_PER_SECOND = 1e8


class MixedLikelihood:
    """A point holds the point of each component, then the logs of their weights.

    Its own observations are *members*: the clusters or, without any, the single voters.
    """

    def __init__(self, single: Likelihood, count: int, width: int) -> None:
        self._single, self._count, self._width = single, count, width
        counts, weights, clusters, _, has_fractions = single.sample
        if clusters is None:
            self._members, self._repeats, self.sample = (
                np.arange(len(counts)),
                np.ones(len(counts)),
                single.sample,
            )
        else:
            means = np.bincount(clusters, counts * weights) / np.bincount(clusters, counts)
            self._members, self._repeats = clusters, counts * weights / means[clusters]
            self.sample = Sample(np.ones(len(means)), means, has_fractions=has_fractions).normalised()
        self._masses = self.sample.counts * self.sample.weights
        self._entries = len(single.evaluate(np.zeros(width)).slopes.rows.columns)
        self._latest: tuple[Floats, LogsAndSlopes, list[Design], Floats] | None = None

    def split(self, point: Floats) -> tuple[Floats, Floats]:
        """A line for each component, and their weights."""
        logs = point[-self._count :]
        return point[: -self._count].reshape(self._count, -1), np.exp(logs - np.logaddexp.reduce(logs))

    def _expect(self, point: Floats) -> tuple[Floats, Floats, list[Squares]]:
        """Each member's log-likelihood, each component's part in it, and the components' slopes."""
        lines, shares = self.split(point)
        each = [self._single.evaluate(line) for line in lines]
        logs, parts = parts_of(
            np.bincount(self._members, self._repeats * own.logs) + np.log(share)
            for own, share in zip(each, shares, strict=True)
        )
        return logs, parts, [own.slopes.scaled(self._repeats) for own in each]

    def _by_member(self, point: Floats) -> tuple[Floats, LogsAndSlopes, list[Design], Floats]:
        """With each component's slopes for each member, and its parts."""
        if self._latest is None or self._latest[0] is not point:
            logs, parts, slopes = self._expect(point)
            own = [
                _unpooled(matrices.summing(self._members, each.weights, len(logs)).of(each.rows), each)
                for each in slopes
            ]
            blocks = [_with_rows_scaled(rows, part) for rows, part in zip(own, parts, strict=True)]
            rows = matrices.beside([*blocks, matrices.from_dense(parts.T - self.split(point)[1])])
            self._latest = point, LogsAndSlopes(logs, Squares(rows, np.ones(len(logs)))), own, parts
        return self._latest

    def logs(self, point: Floats) -> Floats:
        return self._expect(point)[0]

    def logs_and_parts(self, point: Floats) -> tuple[Floats, Floats]:
        return self._expect(point)[:2]

    def evaluate(self, point: Floats) -> LogsAndSlopes:
        return self._by_member(point)[1]

    def curvature(self, point: Floats, masses: Floats) -> list[Squares]:
        """What it would be if the members' components were known, less the loss by not knowing (Louis)."""
        (lines, shares), (_, evaluation, own, parts) = self.split(point), self._by_member(point)
        count, width, weighed = self._count, self._width, len(point) - self._count
        matrix = evaluation.slopes.scaled(masses).dense()
        towards = np.eye(count) - shares
        matrix[weighed:, weighed:] += masses.sum() * (np.diag(shares) - np.outer(shares, shares))
        matrix[weighed:, weighed:] -= towards.T * (parts @ masses) @ towards
        for number, (line, rows, held) in enumerate(zip(lines, own, parts * masses, strict=True)):
            block = slice(number * width, (number + 1) * width)
            terms = self._single.curvature(line, held[self._members] * self._repeats)
            matrix[block, block] += matrices.dense([*terms, Squares(rows, -held)])
            crossed = np.outer(rows.sum_of_rows(held), towards[number])
            matrix[block, weighed:] -= crossed
            matrix[weighed:, block] -= crossed.T
        limits.checkpoint()
        weights, axes = np.linalg.eigh(matrix)
        return [Squares(matrices.from_dense(axes.T), weights)]

    def curvature_cells(self) -> float:
        size = self._count * (self._width + 1)
        return max(len(self._masses) * size / 4, 2.0 * size**2, self._single.curvature_cells())

    def drawn_variances(self) -> Floats:
        return np.empty(0)

    def dispersion(self, point: Floats) -> float:
        return 0.0  # the curvature of a mixture is no variance, so only the observed scatter counts

    def widenings(self, point: Floats) -> Floats:
        """By variable: a component's scatter comes from its own members, who may be few."""
        parts = np.vstack([self._by_member(point)[3], np.ones(len(self._masses))])
        members = (parts @ self._masses) ** 2 / (parts @ (self._masses * self.sample.weights)).clip(1e-300)
        degrees = members.clip(ENOUGH_CLUSTERS) - 1
        factors = np.sqrt(1 + 1 / degrees) * widening(degrees)
        return np.repeat(factors, [self._width] * self._count + [self._count])

    def search(
        self, pooled: Floats, scales: Floats, prior: Prior, progress: Progress
    ) -> tuple[list[Summit], Callable[[Summit], Summit]]:
        """Short climbs from seeded starts near the `pooled` fit, and a function that finishes one.

        `scales` is the diagonal of that fit's curvature.
        """
        count, chance, precisions = self._count, random.Random(0), prior.penalty().diagonal()
        task = f"fitting {count} components to {len(self._members):,} observations"
        limits.require_memory(
            count * (40 * len(self._members) + 16 * self._entries + 400 * self._width), task
        )
        steps = 2 * count * (self._entries + self._width + _STEPS_PER_CALL)
        starts = int(min(max(_STEPS_FOR_STARTS / (_FIRST_ITERATIONS * steps), 3), 12))
        limits.require_seconds(steps * (starts * _FIRST_ITERATIONS + 100) / _STEPS_PER_SECOND, task)

        def objective(point: Floats) -> tuple[float, Floats]:
            logs, parts, slopes = self._expect(point)
            parts *= self._masses
            totals = [
                each.scaled(part[self._members]).total() for each, part in zip(slopes, parts, strict=True)
            ]
            slope = np.concatenate([*totals, parts.sum(axis=1) - self.split(point)[1] * self._masses.sum()])
            return float(self._masses @ logs - precisions @ point**2 / 2), slope - precisions * point

        def seeded() -> Summit:
            nudges = np.array([[0.6 * chance.random() - 0.3 for _ in pooled] for _ in range(count)])
            lines = pooled.clip(-4 * WEAK_SD, 4 * WEAK_SD) + nudges * (precisions[: len(pooled)] < 1e6)
            return Summit(np.append(lines, np.zeros(count)))

        scales = np.append(np.tile(2 * scales, count), np.full(count, self._masses.sum())) / count
        climber = Climber(objective, scales + precisions, progress)

        def finish(start: Summit) -> Summit:
            summit = climber.climb(start, _MAX_ITERATIONS, _TOLERANCE)
            return summit._replace(point=prior.centred(summit.point))

        return [climber.climb(seeded(), _FIRST_ITERATIONS, _TOLERANCE) for _ in range(starts)], finish


def _unpooled(rows: Design, like: Squares) -> Design:
    if like.pool is None:
        return rows
    size = len(like.pool)
    return rows.of(
        matrices.stacked([matrices.picking(np.arange(size), size), matrices.from_dense(like.pool[None])])
    )


def _with_rows_scaled(rows: Design, factors: Floats) -> Design:
    return Design(
        rows.starts, rows.columns, rows.values * np.repeat(factors, np.diff(rows.starts)), rows.width
    )
