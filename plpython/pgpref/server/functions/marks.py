"""pref.marked_ballot, apart from the counts so that a first call imports little."""

from typing import Any

from pgpref.elections.marks import ranking_of
from pgpref.models import ballots


def marked_ballot(
    marks: list[Any] | None, skip: list[Any] | None, stop: list[Any] | None, max_skips: int | None
) -> str | None:
    if marks is None:
        return None
    return ballots.dump(ballots.from_ranking(ranking_of(marks, skip or (), stop or (), max_skips), "last"))
