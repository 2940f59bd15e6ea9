"""Read the rows to be ranked from a query or from arrays, and split them into groups."""

from collections import defaultdict
from typing import Any, NamedTuple, cast

import plpy

from pgpref import limits
from pgpref.errors import BadSyntax, BadValue, PrefError
from pgpref.server.scores import stored_bytes
from pgpref.server.source_plans import gather

MAX_ROWS = 20_000_000
BYTES_PER_ROW = 500
CHUNK = 100_000

# Padding the source with NULL columns makes the group optional without a second look at the query.
_GATHER = """\
SELECT pg_catalog.array_agg(id::pg_catalog.text) AS ids, pg_catalog.array_agg(score) AS scores, \
pg_catalog.array_agg(grp::pg_catalog.text) AS groups, pg_catalog.count(surplus) AS surplus, \
pg_catalog.pg_typeof(pg_catalog.array_agg(score)) AS type \
FROM (SELECT *, NULL::pg_catalog.tid, NULL::pg_catalog.tid, NULL::pg_catalog.tid FROM (
{source}
) AS source LIMIT {limit}) AS padded (id, score, grp, surplus)"""


class Group(NamedTuple):
    name: str | None
    ids: list[str]
    scores: list[bytes]


def from_query(source: str | None, kind: str = "score") -> list[Group]:
    if source is None or not (source := source.rstrip("; \t\r\n")):
        raise BadValue("the source must be a query, not NULL or empty")
    limit = min(MAX_ROWS, limits.Host.max_memory() // BYTES_PER_ROW) + 1
    statement = _GATHER.format(source=source, limit=limit)
    try:
        found = gather(statement, source)
    except plpy.SPIError as error:
        raise _pointing_into(source, statement, error) from None
    ids, scores, type_name = found["ids"] or [], found["scores"] or [], found["type"].removesuffix("[]")
    if found["surplus"] or type_name == "tid":
        raise BadValue(f"the source must have two or three columns: an id, a pref.{kind} and perhaps a group")
    is_stored = type_name.removeprefix("pref.") in ("score", "location", "score_bytes")
    if not is_stored and scores.count(None) < len(scores):
        example = "pref.normal(estimate, standard_error)" if kind == "score" else "pref.point(ARRAY[x, y])"
        raise BadValue(
            f"the source's second column must be a pref.{kind}, not {type_name}",
            hint=f"Build one, as in {example}.",
        )
    return _grouped(ids, scores, found["groups"] or [], kind)


def _pointing_into(source: str, statement: str, error: Any) -> Exception:
    """Make an error point into the source as the caller wrote it, rather than the statement around it."""
    _, detail, hint, query, position, *_ = error.spidata
    start = _GATHER.index("{source}")
    if query != statement or position <= start:
        return cast(Exception, error)
    offset = position - 1 - start
    message = str(error).replace(statement[start + len(source) :], "")
    if error.sqlstate == BadSyntax.sqlstate:
        hint = hint or "The source is one query, such as 'SELECT id, score FROM results' or 'TABLE results'."
        if offset >= len(source):
            message = "syntax error at the end of the source"
    offset = min(offset, len(source))
    return PrefError(
        message, detail=detail, hint=hint, source=source, position=offset, sqlstate=error.sqlstate
    )


def from_arrays(ids: list[Any] | None, scores: list[Any] | None, kind: str = "score") -> list[Group]:
    ids, scores = ids or [], scores or []
    if any(isinstance(array[0], list) for array in (ids, scores) if array):
        raise BadValue(f"ids and {kind}s must be one-dimensional arrays")
    if len(ids) != len(scores):
        raise BadValue(f"there are {len(ids)} ids but {len(scores)} {kind}s")
    return _grouped(ids, scores, [], kind)


def _grouped(ids: list[Any], scores: list[Any], names: list[Any], kind: str) -> list[Group]:
    limits.require_at_most(len(ids), MAX_ROWS, "or more rows")
    limits.require_memory(BYTES_PER_ROW * len(ids), f"ranking {len(ids):,} or more rows")
    if skipped := scores.count(None):
        plpy.notice(f"pgpref skipped {skipped:,} {'row' if skipped == 1 else 'rows'} with a NULL {kind}")
    if names.count(None) == len(names):
        groups = [_checked(None, ids, scores)]
    else:
        members: dict[str | None, list[int]] = defaultdict(list)
        for row, name in enumerate(names):
            members[name].append(row)
            limits.checkpoint()
        groups = [
            _checked(name, [ids[row] for row in members[name]], [scores[row] for row in members[name]])
            for name in sorted(members, key=lambda name: (name is None, name))
        ]
    return [group for group in groups if group.ids]


def _checked(name: str | None, ids: list[Any], scores: list[Any]) -> Group:
    """Check the ids, and drop the rows without a score."""
    seen: set[str | None] = set()
    group = Group(name, [], [])
    for start in range(0, len(ids), CHUNK):
        limits.checkpoint()
        some_ids, some_scores = ids[start : start + CHUNK], scores[start : start + CHUNK]
        seen.update(some_ids)
        if None in seen:
            raise BadValue("an id is NULL")
        if len(seen) < start + len(some_ids):
            where = "" if name is None else f' in group "{name}"'
            raise BadValue(f'the id "{_first_repeat(ids)}" appears more than once{where}')
        group.ids.extend([key for key, score in zip(some_ids, some_scores, strict=True) if score is not None])
        group.scores.extend([stored_bytes(score) for score in some_scores if score is not None])
    return group


def _first_repeat(ids: list[str]) -> str:
    seen = set()
    for key in ids:
        if key in seen:
            break
        seen.add(key)
    return key
