"""The SQL functions that build and check ballots."""

from decimal import Decimal
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.models import ballots


def check(text: str) -> bool:
    ballots.load(text)
    return True


def ballot(ranking: list[Any] | None, unranked: str | None) -> str | None:
    return None if ranking is None else ballots.dump(ballots.from_ranking(ranking, unranked))


def pairs(better: list[Any], worse: list[Any]) -> str:
    return ballots.dump(ballots.from_pairs(better, worse))


def from_rows(items: list[Any], ranks: list[Any], unranked: list[Any]) -> str:
    """The end of ballot_agg: one element per aggregated row."""
    limits.require_at_most(len(items), limits.MAX_ITEMS, "rows of one ballot")
    if not 0 < len(items) == len(ranks) == len(unranked):
        raise BadValue("malformed state of ballot_agg")
    meanings = {ballots.checked_unranked(meaning) for meaning in unranked}
    if len(meanings) > 1:
        raise BadValue("unranked must be the same in every row of a ballot")
    tiers: dict[Decimal | None, list[Any]] = {}
    for item, rank in zip(items, ranks, strict=True):
        if item is None:
            raise BadValue("the item of a ballot's row must not be NULL")
        if rank is not None and not (type(rank) is Decimal and rank.is_finite() and rank > 0):
            raise BadValue(
                f'the rank of "{item}" must be above 0 and finite, not {rank}; use NULL for an unranked item',
                hint="For example, write NULLIF(rank, 0).",
            )
        tiers.setdefault(rank, []).append(item)
    ranked = [tiers[rank] for rank in sorted(filter(None, tiers))]
    return ballots.dump(ballots.from_tiers(ranked, meanings.pop(), tiers.get(None, ())))
