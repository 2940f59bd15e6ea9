"""Items ordered by independent scores."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Any

from pgpref import costs, limits
from pgpref.errors import BadValue
from pgpref.models.checks import checked_ascending, checked_items
from pgpref.models.laws.joint_normal import Normals
from pgpref.models.protocol import ChanceTable, Items, Law, Model, Scores
from pgpref.models.samplers._sampler import Sampler, Stream, SuppliedSampler
from pgpref.plans import CLOSED_FORM, Plan
from pgpref.scores import stored
from pgpref.scores._score_format import read_scores
from pgpref.scores.sweep.exact import NEGLIGIBLE_TAIL, ExactRanking

_FEW_NORMALS = 400  # up to here, the sampler of correlated normals is the faster
_SCORES_PER_BATCH = 1 << 16
_CERTAIN = stored.from_description({"kind": "certain", "x": 0})[:8]
_NORMAL = stored.from_description({"kind": "normal", "mean": 0, "sd": 1})[:8]


class IndependentScores(Law, Model):
    cause = "the event labels too many items, or names too many ranks, for an exact answer"

    def __init__(self, items: Items, scores: list[bytes], ascending: bool) -> None:
        self.items, self._scores = items, Scores(scores, ascending)

    def to_json(self) -> dict[str, Any]:
        scores, ascending = self._scores
        return {
            "kind": "scores",
            "items": self.items,
            "scores": [*map(stored.describe, scores)],
            "ascending": ascending,
        }

    def scores(self) -> Scores:
        return self._scores

    def allows_every_ranking(self) -> bool:
        normals = [score for score in self._scores.stored if score.startswith(_NORMAL)]
        return sum([struct.unpack_from(">d", score, 16)[0] > 0 for score in normals]) == len(self.items)

    def sampler(self) -> Sampler:
        if len(self.items) <= _FEW_NORMALS and (normals := self.normals()):
            return normals.sampler()
        import numpy as np

        from pgpref.scores._draws import ScoreDraws

        size, table, batches = len(self.items), self.score_table(), count(3)
        draws_of = cache(
            lambda stream: ScoreDraws(table, np.random.default_rng(int(stream.uniform() * 2**53)))
        )

        def supply(stream: Stream) -> Any:
            """Batches grow, so that one draw is cheap and so are many."""
            orders = np.empty((min(1 << min(next(batches), 16), _SCORES_PER_BATCH // size), size), np.intc)
            draws_of(stream).fill(orders)
            return orders.ravel()

        return SuppliedSampler(size, costs.DRAWN_SCORE * size, supply)

    def restricted(self, keep: Items) -> IndependentScores:
        score_of = dict(zip(self.items, self._scores.stored, strict=True))
        return IndependentScores(keep, [score_of[item] for item in keep], self._scores.ascending)

    def normals(self) -> Normals | None:
        """Normal and certain scores have closed forms."""
        scores, ascending = self._scores
        if not all(score.startswith((_CERTAIN, _NORMAL)) for score in scores):
            return None
        moments = [struct.unpack_from(">dd", score + bytes(8), 8) for score in scores]
        if not all(sd == 0 or 1e-150 < sd < 1e150 for _, sd in moments):
            return None
        means = [mean if ascending else -mean for mean, _ in moments]
        return Normals(self.items, means, [sd * sd for _, sd in moments])

    def order_chances(self) -> dict[tuple[int, ...], float] | None:
        normals = self.normals() if len(self.items) <= 3 else None
        return normals.order_chances() if normals else None

    def pair_chances(self) -> Plan[ChanceTable]:
        if normals := self.normals():
            return normals.pair_chances()
        return Plan(
            CLOSED_FORM, costs.SWEPT_PAIR * len(set(self._scores.stored)) ** 2 / 2, self._pairs_by_sweeps
        )

    def _pairs_by_sweeps(self) -> ChanceTable:
        scores, ascending = self._scores
        place_of = {score: place for place, score in enumerate(dict.fromkeys(scores))}
        distinct, places = list(place_of), [place_of[score] for score in scores]
        wins = [[0.5] * len(distinct) for _ in distinct]
        for a, first in enumerate(distinct):
            for b, second in enumerate(distinct[:a]):
                limits.checkpoint()
                pair = ExactRanking(read_scores([first, second], not ascending, NEGLIGIBLE_TAIL))
                wins[a][b], wins[b][a] = pair.expected_weights([1.0])
        return [[wins[a][b] * (i != j) for j, b in enumerate(places)] for i, a in enumerate(places)]


def independent_scores(items: Any, scores: Sequence[bytes], ascending: Any) -> IndependentScores:
    if len(checked_items(items, "a model")) != len(scores):
        raise BadValue(f"a model of {len(items)} items needs as many scores, not {len(scores)}")
    for item, presence in zip(items, read_scores(list(scores), False, 0).presences(), strict=True):
        if presence < 1:
            raise BadValue(
                f'the score of "{item}" may not exist, but a model ranks all its items',
                hint="Leave out pref.maybe, or mix the score with a certain one that ranks last.",
            )
    return IndependentScores(tuple(items), list(scores), checked_ascending(ascending))


def from_json(items: Any, scores: Any, ascending: Any) -> IndependentScores:
    if type(scores) is not list:
        raise BadValue("scores must be an array, with a score for each item")
    return independent_scores(items, [*map(stored.from_description, scores)], ascending)
