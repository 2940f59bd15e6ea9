"""SQL functions that give a distribution over ranks, pairs or matchings.

Each imports its own engines, which keeps a connection's first answer quick.
"""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from pgpref import limits
from pgpref.arguments import checked_count
from pgpref.errors import BadValue
from pgpref.events.labels import read_labels
from pgpref.inference.refusals import without_tolerance
from pgpref.inference.rows._posterior import PosteriorRow
from pgpref.models import stored
from pgpref.server.postgres._cells import packed

MAX_TERMS = 20

_CHANCE = itemgetter(1)
_row = PosteriorRow()


def positions(text: str, max_rank: int | None, tolerance: float, seed: int) -> Iterator[tuple[str, str]]:
    """An array per item: SQL unnests those several times faster than it takes rows from Python."""
    from pgpref.inference.questions import rank_tables

    model = stored.load(text)
    yield from zip(
        model.items, map(packed, rank_tables.positions(model, max_rank, tolerance, seed)), strict=True
    )


def pairwise(text: str, tolerance: float, seed: int) -> Iterator[tuple[str, str]]:
    from pgpref.inference.questions import rank_tables

    model = stored.load(text)
    yield from zip(model.items, map(packed, rank_tables.pairwise(model, tolerance, seed)), strict=True)


def top_k(text: str, k: int, tolerance: float, seed: int) -> list[tuple[str, str]]:
    rows = None if tolerance else _row.top_chances(stored.essence(text), checked_count(k, "k"))
    if rows is None:
        from pgpref.inference.questions import rank_tables

        model = stored.load(text)
        rows = [*zip(model.items, rank_tables.top_k(model, k, tolerance, seed), strict=True)]
    # Hexadecimal is faster to write and read than decimal.
    return [(item, chance.hex()) for item, chance in sorted(rows, key=_CHANCE, reverse=True)]


def rank_summary(text: str, level: float, tolerance: float, seed: int) -> list[tuple[Any, ...]]:
    from pgpref.inference.questions import rank_tables

    model = stored.load(text)
    rows = zip(model.items, rank_tables.rank_summary(model, level, tolerance, seed), strict=True)
    return sorted([(item, *summary) for item, summary in rows], key=lambda row: row[1])


def top_matchings(text: str, pattern: str, labels: str) -> list[tuple[str, float]]:
    from pgpref.inference.questions import joint_ranks
    from pgpref.server.functions.event_language import pointing_into, read_event

    text = stored.essence(text)
    ranked = list(stored.item_set(text))
    with pointing_into(pattern), without_tolerance():
        matchings = joint_ranks.top_matchings(text, ranked, read_event(pattern, ranked), read_labels(labels))
        return [(stored.encode(items), p) for items, p in sorted(matchings, key=lambda row: -row[1])]


def joint_positions(
    model: str | None, terms: list[Any] | None, labels: str | None, event: str | None
) -> Iterator[tuple[list[int | None], float]]:
    from pgpref.inference.questions import joint_ranks
    from pgpref.server.functions.event_language import pointing_into, read_event, read_term

    if model is None or terms is None or labels is None:
        return
    limits.require_at_most(len(terms), MAX_TERMS, "terms")
    if not terms or not all(isinstance(term, str) for term in terms):
        raise BadValue("terms must be a one-dimensional array of at least one term, without NULL")
    loaded = stored.load(model)
    operands = [read_term(term, loaded.items) for term in terms]
    if any(abs(operand.offset) > 10**9 for operand in operands):
        raise BadValue("a term's offset is too large for an integer rank")
    condition = None if event is None else read_event(event, loaded.items)
    with pointing_into(*terms, event or ""), without_tolerance():
        joint = joint_ranks.joint_positions(loaded, operands, condition, read_labels(labels))
    for ranks, probability in joint.items():
        yield list(ranks), probability
