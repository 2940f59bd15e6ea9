"""SQL functions that learn or approximate a ranking function."""

from collections.abc import Callable
from typing import Any

from pgpref.errors import BadValue
from pgpref.scores import learning
from pgpref.scores.functions import RankingOptions
from pgpref.server.functions.score_rankings import naming_rows
from pgpref.server.functions.score_sources import from_query


def _learnt(source: str | None, preferred_ids: Any, learn: Callable[..., Any], *arguments: Any) -> Any:
    groups = from_query(source)
    if len(groups) != 1:
        raise BadValue(f"the source must have one group of rows to learn from, not {len(groups)}")
    [(name, ids, scores)] = groups
    with naming_rows(ids, name):
        return learn(scores, learning.preferred_rows(ids, preferred_ids), *arguments)


def fit_prf(source: str | None, ids: Any, max_rank: int | None, ascending: bool) -> Any:
    return _learnt(source, ids, learning.fit_weights, max_rank, RankingOptions(ascending).checked())


def fit_prf_exp(source: str | None, ids: Any, ascending: bool) -> Any:
    return _learnt(source, ids, learning.fit_alpha, RankingOptions(ascending).checked())


approximate_prf = learning.approximate
