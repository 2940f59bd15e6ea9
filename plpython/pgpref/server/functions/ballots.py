"""The SQL functions that build and check ballots."""

from decimal import Context, Decimal
from itertools import chain
from typing import Any

from pgpref import limits
from pgpref.elections.marks import ranking_of
from pgpref.errors import BadValue
from pgpref.models import ballots
from pgpref.models.checks import require_names, wanted_items
from pgpref.models.reader._stored_ballot import is_plainly_valid
from pgpref.server.postgres.aggregate_states import AggregateStates
from pgpref.server.postgres.json_casts import json_cast

_NAN_FOR_ERRORS = Context(traps=[])

_set_aside = AggregateStates[list[Any]]("ballot_agg")


def _built(ballot: ballots.Ballot) -> str:
    require_names(chain(*ballot.tiers, *ballot.pairs, ballot.omitted))
    return ballots.dump(ballot)


@json_cast
def from_json(text: str) -> str:
    return ballots.dump(ballots.load(text))


def check(text: str) -> bool:
    if not is_plainly_valid(text):
        ballots.load(text)
    return True


def ballot(ranking: list[Any] | None, unranked: str | None) -> str | None:
    return None if ranking is None else _built(ballots.from_ranking(ranking, unranked))


def pairs(better: list[Any], worse: list[Any]) -> str:
    return _built(ballots.from_pairs(better, worse))


def among(text: str, items: list[Any]) -> str:
    return ballots.dump(ballots.among(ballots.load(text), wanted_items(items)))


def _split(state: list[Any]) -> tuple[int | None, list[Any]]:
    """The state of ballot_agg holds the item, the rank and `unranked` of one row after another.

    Before them may stand the handle of earlier rows that are kept here, since each step copies the state.
    """
    has_handle = len(state) % 3
    if not state or has_handle > 1 or list in map(type, state):
        raise BadValue("malformed state of ballot_agg")
    try:
        return (int(state[0]), state[1:]) if has_handle else (None, state)
    except (TypeError, ValueError):
        raise BadValue("malformed state of ballot_agg") from None


def set_aside(state: list[Any]) -> list[str]:
    handle, rows = _split(state)
    handle = _set_aside.start([]) if handle is None else handle
    kept = _set_aside.find(handle)
    kept += rows
    limits.require_at_most(len(kept) // 3, limits.MAX_ITEMS, "rows of one ballot")
    _set_aside.grow(handle, sum([60 + len(cell or "") for cell in rows]))
    return [str(handle)]


def from_rows(state: list[Any]) -> str:
    handle, state = _split(state)
    if handle is not None:
        state = _set_aside.finish(handle) + state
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
    return _built(ballots.from_tiers([tiers[rank] for rank in sorted(tiers)], meanings.pop(), omitted))


def marked_ballot(
    marks: list[Any] | None, skip: list[Any] | None, stop: list[Any] | None, max_skips: int | None
) -> str | None:
    if marks is None:
        return None
    return ballots.dump(ballots.from_ranking(ranking_of(marks, skip or (), stop or (), max_skips), "last"))
