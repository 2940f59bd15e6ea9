"""SQL functions that rank rows by uncertain scores."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import repeat
from typing import Any

from pgpref import limits
from pgpref.arguments import checked_tolerance
from pgpref.errors import BadValue, NotExact, OverBudget, PrefError
from pgpref.scores import functions
from pgpref.scores.functions import Ranker, RankingOptions
from pgpref.server.functions.score_sources import Group, from_arrays, from_query

BYTES_PER_RESULT = 200

Row = tuple[Any, ...]
Form = Callable[..., Iterable[Row]]


@contextmanager
def naming_rows(ids: list[str], group: str | None) -> Iterator[None]:
    """Give an error about one row the id of that row."""
    try:
        yield
    except PrefError as error:
        if (row := vars(error).get("row")) is not None:
            error.message += f' (id "{ids[row]}"' + (")" if group is None else f', in group "{group}")')
        raise


def _ranked_group(group: Group, ranker: Ranker, method: RankingOptions) -> Iterator[Row]:
    name, ids, scores = group
    if method.samples is not None:
        # A seed must give the same draws in whatever order a plan delivers the rows.
        order = sorted(range(len(ids)), key=ids.__getitem__)
        limits.checkpoint()
        ids, scores = [ids[row] for row in order], [scores[row] for row in order]
    with naming_rows(ids, name):
        order, index_of, columns = ranker(scores)
    keys = map(ids.__getitem__, map(index_of, order))
    return zip(keys, *[map(column, order) for column in columns], repeat(name))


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


def _forms(make_ranker: Callable[..., Ranker], kind: str = "score") -> tuple[Form, Form]:
    """A ranking over a query, and the same over arrays."""

    def ranked(read: Callable[[], list[Group]], arguments: tuple[Any, ...]) -> Iterable[Row]:
        *own, ascending, samples, seed, tolerance = arguments
        method = RankingOptions(ascending, samples, seed).checked()
        if tolerance is None or (checked_tolerance(tolerance) and samples):
            raise BadValue("tolerance must not be NULL, nor come with samples")
        ranker, groups = make_ranker(*own, method), read()
        try:
            return _ranked(groups, ranker, method)
        except (NotExact, OverBudget):
            if not tolerance:
                raise
        from pgpref.inference.engines.sampling.engine import trials_for_one

        # Where a sweep is possible at all, it is nearly always the faster.
        method = method._replace(samples=trials_for_one(tolerance))
        return _ranked(groups, make_ranker(*own, method), method)

    def of_query(source: str | None, *arguments: Any) -> Iterable[Row]:
        return ranked(lambda: from_query(source, kind), arguments)

    def of_arrays(ids: Any, scores: Any, *arguments: Any) -> Iterable[Row]:
        rows = ranked(lambda: from_arrays(ids, scores, kind), arguments)
        places = {key: place for place, key in enumerate(ids or ())}
        return ((places[row[0]], *row[1:-1]) for row in rows)

    return of_query, of_arrays


def _never_sampled(form: Form) -> Form:
    samples, seed, tolerance = None, 0, 0.0
    return lambda *arguments: form(*arguments, samples, seed, tolerance)


prf, prf_of_arrays = _forms(functions.prf)
top_k, top_k_of_arrays = _forms(functions.top_k)
prf_exp, prf_exp_of_arrays = _forms(functions.prf_exp)
expected_rank, expected_rank_of_arrays = _forms(functions.expected_rank)
expected_loss, expected_loss_of_arrays = map(_never_sampled, _forms(functions.expected_loss))
rank_distribution, rank_distribution_of_arrays = _forms(functions.rank_distribution)
rank_summary, rank_summary_of_arrays = _forms(functions.rank_summary)
knn, knn_of_arrays = _forms(functions.knn, "location")


def expected_loss_of_model(text: str, tolerance: float, seed: int) -> list[tuple[str, float]]:
    from pgpref.models import losses, stored

    found = losses.expected_losses(stored.load(text), checked_tolerance(tolerance), seed)
    return sorted(found.items(), key=lambda row: (row[1], row[0]))
