"""pref.expected_scores, which reads a preference table with the caller's rights."""

from collections.abc import Iterator
from typing import Any

from pgpref.elections import positional
from pgpref.server.postgres import preference_tables, snapshots, sources, spi


def by_rule(tbl: str, rule: str, tolerance: float = 0, seed: int = 0) -> list[tuple[str, float]]:
    return positional.expected_scores(_sessions(tbl), positional.named_rule(rule), tolerance, seed)


def by_points(tbl: str, points: list[Any], tolerance: float = 0, seed: int = 0) -> list[tuple[str, float]]:
    return positional.expected_scores(_sessions(tbl), positional.rule_of(points), tolerance, seed)


def _sessions(tbl: str) -> Iterator[tuple[str, float]]:
    cursor = snapshots.read(lambda: spi.cursor(preference_tables.sessions_query(tbl)))
    for models, weights in sources.in_batches(cursor):
        yield from [session for session in zip(models, weights, strict=True) if all(session)]
