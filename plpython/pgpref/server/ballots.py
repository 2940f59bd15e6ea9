"""The SQL functions that build and check ballots."""

from decimal import Context, Decimal
from typing import Any

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.models import ballots

_NAN_FOR_ERRORS = Context(traps=[])


def check(text: str) -> bool:
    ballots.load(text)
    return True


def ballot(ranking: list[Any] | None, unranked: str | None) -> str | None:
    return None if ranking is None else ballots.dump(ballots.from_ranking(ranking, unranked))


def pairs(better: list[Any], worse: list[Any]) -> str:
    return ballots.dump(ballots.from_pairs(better, worse))


def from_rows(state: list[Any]) -> str:
    """The end of ballot_agg. The state holds the item, the rank and `unranked` of one row after another."""
    if not state or len(state) % 3 or list in map(type, state):
        raise BadValue("malformed state of ballot_agg")
    limits.require_at_most(len(state) // 3, limits.MAX_ITEMS, "rows of one ballot")
    meanings = {ballots.checked_unranked(meaning) for meaning in set(state[2::3])}
    if len(meanings) > 1:
        raise BadValue("unranked must be the same in every row of a ballot")
    tiers: dict[Decimal, list[str]] = {}
    omitted: list[str] = []
    for item, text in zip(state[::3], state[1::3], strict=True):
        if item is None:
            raise BadValue("the item of a ballot's row must not be NULL")
        if text is None:
            omitted.append(item)
        elif (rank := Decimal(text, _NAN_FOR_ERRORS)).is_finite() and rank > 0:
            tiers.setdefault(rank, []).append(item)
        else:
            raise BadValue(
                f'the rank of "{item}" must be above 0 and finite, not {text}; use NULL for an unranked item',
                hint="For example, write NULLIF(rank, 0).",
            )
    return ballots.dump(ballots.from_tiers([tiers[rank] for rank in sorted(tiers)], meanings.pop(), omitted))
