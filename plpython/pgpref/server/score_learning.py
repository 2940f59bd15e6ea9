"""SQL functions that learn or approximate a ranking function."""

from typing import Any

from pgpref.errors import BadValue
from pgpref.scores import learning
from pgpref.scores.functions import RankingOptions
from pgpref.server.score_sources import from_query


def _training_set(source: str | None, preferred_ids: list[Any] | None) -> tuple[list[bytes], list[int]]:
    groups = from_query(source)
    if len(groups) != 1:
        raise BadValue(f"the source must have one group of rows to learn from, not {len(groups)}")
    return groups[0].scores, learning.preferred_rows(groups[0].ids, preferred_ids)


def fit_prf(source: str | None, ids: Any, max_rank: int | None, ascending: bool) -> tuple[list[float], float]:
    method = RankingOptions(ascending).checked()
    return learning.fit_weights(*_training_set(source, ids), max_rank, method)


def fit_prf_exp(source: str | None, ids: Any, ascending: bool) -> tuple[float, float]:
    method = RankingOptions(ascending).checked()
    return learning.fit_alpha(*_training_set(source, ids), method)


approximate_prf = learning.approximate
