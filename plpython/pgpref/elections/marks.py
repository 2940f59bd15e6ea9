"""From the marks on a ballot paper to a ranking."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from pgpref.errors import BadValue


def as_typed(name: str) -> str:
    """A name must match what is typed in a query, however an editor spelt its accents and spaces."""
    return unicodedata.normalize("NFC", name).replace("\N{NO-BREAK SPACE}", " ").strip()


def ranking_of(
    marks: Sequence[Any], skip: Sequence[Any], stop: Sequence[Any], max_skips: int | None
) -> list[str]:
    """A blank or a mark in `skip` is a skipped rank. A repeat is passed over, but is no skipped rank."""
    skipped, stops = set(_cleaned(skip, "skip")), set(_cleaned(stop, "stop"))
    if both := skipped & stops:
        raise BadValue(f'the mark "{min(both)}" is in both skip and stop')
    if max_skips is not None and max_skips < 0:
        raise BadValue(f"max_skips must be at least 0, or NULL for no limit, not {max_skips}")
    ranking: dict[str, None] = {}
    skips = 0
    for mark in _cleaned(marks, "marks"):
        skips = skips + 1 if not mark or mark in skipped else 0
        if mark in stops or (max_skips is not None and skips > max_skips):
            break
        if not skips:
            ranking[mark] = None
    return list(ranking)


def _cleaned(marks: Sequence[Any], what: str) -> list[str]:
    """NULL is a blank."""
    if marks and type(marks[0]) is list:
        raise BadValue(f"{what} must be a one-dimensional array")
    return [as_typed(mark) if mark else "" for mark in marks]
