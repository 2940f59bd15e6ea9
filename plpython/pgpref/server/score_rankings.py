"""SQL functions that rank rows by uncertain scores."""

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.scores import functions
from pgpref.scores.functions import Ranker, RankingOptions
from pgpref.server.score_sources import Group, from_arrays, from_query

BYTES_PER_RESULT = 200
BATCH = 64

Row = tuple[Any, ...]


def _ranked_group(group: Group, ranker: Ranker, method: RankingOptions) -> Iterator[Row]:
    name, ids, scores = group
    if method.samples is not None:
        # A seed must give the same draws in whatever order a plan delivers the rows.
        order = sorted(range(len(ids)), key=ids.__getitem__)
        limits.checkpoint()
        ids, scores = [ids[row] for row in order], [scores[row] for row in order]
    order, index_of, columns = ranker(scores)

    def rows(start: int) -> Iterator[Row]:
        # Gathering a batch at a time lets the cache misses of a long table overlap.
        batch = order[start : start + BATCH]
        keys = list(map(ids.__getitem__, map(index_of, batch)))
        return zip(keys, *[list(map(column, batch)) for column in columns], repeat(name))

    return chain.from_iterable(map(rows, range(0, len(order), BATCH)))


def _ranked(groups: list[Group], ranker: Ranker, method: RankingOptions) -> Iterable[Row]:
    """Rank every group now: PL/Python garbles an error that is raised between rows."""
    if len(groups) == 1:
        return _ranked_group(groups[0], ranker, method)
    rows: list[Row] = []
    size, budget = 0, limits.Host.max_memory()
    for group in groups:
        for row in _ranked_group(group, ranker, method):
            rows.append(row)
            size += BYTES_PER_RESULT + sys.getsizeof(row[-2])
            limits.checkpoint()
        if size > budget:
            limits.require_memory(size, "the result of this ranking")
    return rows


def _over_query(make_ranker: Callable[..., Ranker]) -> Callable[..., Iterable[Row]]:
    def rank(source: str | None, *arguments: Any) -> Iterable[Row]:
        method = RankingOptions(*arguments[-3:]).checked()
        ranker = make_ranker(*arguments[:-3], method)
        return _ranked(from_query(source), ranker, method)

    return rank


prf = _over_query(functions.prf)
top_k = _over_query(functions.top_k)
prf_exp = _over_query(functions.prf_exp)
expected_rank = _over_query(functions.expected_rank)
rank_distribution = _over_query(functions.rank_distribution)
rank_summary = _over_query(functions.rank_summary)


def knn(source: str | None, point: list[Any], k: int, *options: Any) -> Iterable[Row]:
    method = RankingOptions(*options).checked()
    ranker = functions.knn(point, k, method)
    return _ranked(from_query(source, "location"), ranker, method)


def over_arrays(
    name: str, ids: Any, scores: Any, numbers: Any, number: Any, count: Any, *options: Any
) -> Iterable[Row]:
    """Any of the rankings, with each id's place in its array, and five columns for the results."""
    method = RankingOptions(*options).checked()
    rankers: dict[str, Callable[[], Ranker]] = {
        "prf": lambda: functions.prf(numbers, method),
        "top_k": lambda: functions.top_k(count, method),
        "prf_exp": lambda: functions.prf_exp(number, method),
        "expected_rank": lambda: functions.expected_rank(method),
        "rank_distribution": lambda: functions.rank_distribution(count, method),
        "rank_summary": lambda: functions.rank_summary(number, method),
        "knn": lambda: functions.knn(numbers, count, method),
    }
    if name not in rankers:
        raise BadValue(f'there is no ranking called "{name}"')
    ranker, groups = rankers[name](), from_arrays(ids, scores, "location" if name == "knn" else "score")
    places = {key: place for place, key in enumerate(ids or (), 1)}
    return ((places[row[0]], *row[1:], None, None, None)[:6] for row in _ranked(groups, ranker, method))
