"""From the marks on a ballot paper to a ranking."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from pgpref.errors import BadValue


def as_typed(name: str) -> str:
    """A name must match what is typed in a query, however an editor spelt its accents and spaces."""
    return unicodedata.normalize("NFC", name).replace("\N{NO-BREAK SPACE}", " ").strip()


def ranking_of(marks: Sequence[Any], skip: Sequence[Any], stop: Sequence[Any]) -> list[str]:
    skipped, stops = set(_cleaned(skip, "skip")), set(_cleaned(stop, "stop"))
    if both := skipped & stops:
        raise BadValue(f'the mark "{min(both)}" is in both skip and stop')
    ranking: dict[str, None] = {}
    for mark in _cleaned(marks, "marks"):
        if mark in stops:
            break
        if mark and mark not in skipped:
            ranking[mark] = None
    return list(ranking)


def _cleaned(marks: Sequence[Any], what: str) -> list[str]:
    """NULL is a blank."""
    if marks and type(marks[0]) is list:
        raise BadValue(f"{what} must be a one-dimensional array")
    return [as_typed(mark) if mark else "" for mark in marks]
