"""SQL functions that build and read ranking models."""

from typing import Any

from pgpref.models import rankings, stored


def check(text: str) -> bool:
    stored.load(text)
    return True


def mallows(ranking: list[Any], phi: float) -> str:
    return stored.dump(rankings.mallows(ranking, phi))


def generalized_mallows(ranking: list[Any], phis: list[Any]) -> str:
    return stored.dump(rankings.generalized_mallows(ranking, phis))


def rim(ranking: list[Any], insertion: list[Any]) -> str:
    return stored.dump(rankings.rim(ranking, insertion))


def plackett_luce(items: list[Any], worths: list[Any]) -> str:
    return stored.dump(rankings.plackett_luce(items, worths))


def items(model: str) -> list[str]:
    return list(stored.load(model).items)
