"""Read the rows to be ranked from a query or from arrays, and split them into groups."""

from contextlib import suppress
from typing import Any, NamedTuple

import plpy

from pgpref import limits
from pgpref.errors import BadValue, PrefError
from pgpref.server.functions.scores import stored_bytes
from pgpref.server.postgres import spi
from pgpref.server.postgres.sources import SourceText, notice_skipped

MAX_ROWS = 20_000_000
BYTES_PER_ROW = 500
CHUNK = 100_000

# A value is in the aggregate's state, in its result, in the row that SPI returns, and in Python.
_COPIES = 4
_MAX_ARRAY_BYTES = 900 << 20

# Padding the source with NULL columns makes the group optional without a second look at the query.
# The running size keeps a source that is too large out of memory, but for the row that shows it.
_GATHER = """\
SELECT pg_catalog.min(grp::pg_catalog.text COLLATE pg_catalog."C") AS name, pg_catalog.array_agg(id) AS ids, \
pg_catalog.array_agg(score) AS scores, \
pg_catalog.max(size) AS size, pg_catalog.count(surplus) AS surplus, pg_catalog.min(id_type) AS id_type, \
pg_catalog.pg_collation_for(pg_catalog.array_agg(id)) AS id_collation, \
pg_catalog.pg_typeof(grp)::pg_catalog.oid AS group_type \
FROM (SELECT *, pg_catalog.sum(width) OVER (ROWS UNBOUNDED PRECEDING) AS size \
FROM (SELECT *, coalesce(pg_catalog.octet_length(score), 0) \
OPERATOR(pg_catalog.+) coalesce(pg_catalog.octet_length(id), 0) \
OPERATOR(pg_catalog.+) coalesce(pg_catalog.octet_length(grp::pg_catalog.text), 0) AS width \
FROM (SELECT id::pg_catalog.text, pg_catalog.pg_typeof(id)::pg_catalog.oid AS id_type, \
pref._score_send(score) AS score, grp, surplus \
FROM (SELECT *, NULL::pg_catalog.tid, NULL::pg_catalog.tid FROM {source} AS source) \
AS padded (id, score, grp, surplus) LIMIT %d) AS limited) AS measured) AS sized \
WHERE size OPERATOR(pg_catalog.-) width OPERATOR(pg_catalog.<=) %d GROUP BY grp"""

# An error between the two notes comes from that row's score.
_TRACE = """\
SELECT pref._note_id(id::pg_catalog.text) AS before, score IS NULL AS built, pref._note_id(NULL) AS after \
FROM {source} AS source (id, score)"""
_noted: list[str | None] = [None]

# Booleans, names, integers, texts, the padding, dates, timestamps and UUIDs: equal values print alike.
_PLAIN_TYPES = {16, 19, 20, 21, 23, 25, 27, 1043, 1082, 1114, 1184, 2950}
_PLAIN_COLLATIONS = {None, '"default"', '"C"'}
_FLOATS = {"pg_catalog.float4", "pg_catalog.float8"}


class Group(NamedTuple):
    name: str | None
    ids: list[str]
    scores: list[bytes]


def from_query(text: str | None, kind: str = "score") -> list[Group]:
    source = SourceText(text, "SELECT id, score FROM results")
    budget = limits.Host.max_memory()
    max_size, max_rows = min(budget // _COPIES, _MAX_ARRAY_BYTES), min(MAX_ROWS, budget // BYTES_PER_ROW)
    try:
        found = source.rows(_GATHER % (max_rows + 1, max_size))[:]
    except (PrefError, plpy.SPIError) as error:
        # Columns of the wrong number or type are the likely cause of these.
        if error.sqlstate in ("42883", "42P10", "42702"):
            _check_columns(source, kind)
        if error.sqlstate == BadValue.sqlstate and (key := _failing_id(source)) is not None:
            message = str(error).removeprefix("pgpref: ")
            detail, hint = (error.detail, error.hint) if isinstance(error, PrefError) else error.spidata[1:3]
            raise BadValue(f'{message} (id "{key}")', detail=detail, hint=hint) from None
        raise
    if any(group["surplus"] or group["group_type"] not in _PLAIN_TYPES for group in found):
        _check_columns(source, kind)
    rows, size = sum(len(group["ids"]) for group in found), max([0, *(group["size"] or 0 for group in found)])
    _require_room(rows, size)
    _require_distinct_ids(found)
    notice_skipped(sum(group["scores"].count(None) for group in found), kind)
    if 1 < len(found) == rows:
        hint = "Rows are ranked within the group that the third column names. Perhaps leave it out."
        plpy.notice("every row of the source is alone in its group", hint=hint)
    found.sort(key=lambda group: (group["name"] is None, group["name"]))
    groups = [_checked(group["name"], group["ids"], group["scores"]) for group in found]
    return [group for group in groups if group.ids]


def note_id(key: str | None) -> None:
    _noted[:] = [key]


def _failing_id(source: SourceText) -> str | None:
    """Run a source that failed again. There is no id if it builds its scores before it returns rows."""
    note_id(None)
    with suppress(PrefError, plpy.SPIError):
        for _ in source.batches(_TRACE):
            pass
    return _noted[0]


def _check_columns(source: SourceText, kind: str) -> None:
    types = [type_name for _, type_name in source.columns()]
    if len(types) not in (2, 3):
        raise BadValue(f"the source must have two or three columns: an id, a pref.{kind} and perhaps a group")
    if types[1] != "pref.score_bytes":
        example = "pref.normal(estimate, standard_error)" if kind == "score" else "pref.point(ARRAY[x, y])"
        raise BadValue(
            f"the source's second column must be a pref.{kind}, not {types[1].removeprefix('pg_catalog.')}",
            hint=f"Build one, as in {example}.",
        )
    if _FLOATS.intersection(types[2:]):
        raise BadValue(
            "the source's third column is the group, which cannot be a floating-point number",
            detail="Rows are ranked only against those of the same group.",
            hint="Leave the column out. If it is meant as a group, cast it to numeric or text.",
        )


def _require_distinct_ids(found: list[dict[str, Any]]) -> None:
    """Look for ids that are equal though they print differently, as 1.0 and 1.00 do."""
    if not found or (found[0]["id_type"] in _PLAIN_TYPES and found[0]["id_collation"] in _PLAIN_COLLATIONS):
        return
    equal = spi.run(
        "SELECT pref._equal_ids($1, $2, $3, $4::pg_catalog.regcollation) AS ids",
        ("text[]", "int4[]", "oid", "text"),
        [key for group in found for key in group["ids"]],
        [number for number, group in enumerate(found) for _ in group["ids"]],
        found[0]["id_type"],
        found[0]["id_collation"] or '"default"',
    )[0]["ids"]
    if equal:
        raise BadValue(f'the id "{equal[0]}" appears more than once, also as "{equal[1]}"')


def from_arrays(ids: list[Any] | None, scores: list[Any] | None, kind: str = "score") -> list[Group]:
    ids, scores = ids or [], scores or []
    if any(isinstance(array[0], list) for array in (ids, scores) if array):
        raise BadValue(f"ids and {kind}s must be one-dimensional arrays")
    if len(ids) != len(scores):
        raise BadValue(f"there are {len(ids)} ids but {len(scores)} {kind}s")
    _require_room(len(ids), sum(map(len, filter(None, scores))) // 2)
    notice_skipped(scores.count(None), kind)
    stored: list[bytes | None] = []
    for start in range(0, len(scores), CHUNK):
        limits.checkpoint()
        stored += [score and stored_bytes(score) for score in scores[start : start + CHUNK]]
    group = _checked(None, ids, stored)
    return [group] if group.ids else []


def _require_room(rows: int, size: int) -> None:
    limits.require_at_most(rows, MAX_ROWS, "or more rows")
    limits.require_memory(max(BYTES_PER_ROW * rows, _COPIES * size), f"ranking {rows:,} or more rows")
    limits.require_at_most(size, _MAX_ARRAY_BYTES, "bytes of ids, scores and groups")


def _checked(name: str | None, ids: list[Any], scores: list[Any]) -> Group:
    """Check the ids, and drop the rows without a score."""
    seen: set[str | None] = set()
    for start in range(0, len(ids), CHUNK):
        limits.checkpoint()
        seen.update(ids[start : start + CHUNK])
    if None in seen:
        raise BadValue("an id is NULL")
    if len(seen) < len(ids):
        where = "" if name is None else f' in group "{name}"'
        raise BadValue(f'the id "{_first_repeat(ids)}" appears more than once{where}')
    if None in scores:
        ids = [key for key, score in zip(ids, scores, strict=True) if score is not None]
        scores = [score for score in scores if score is not None]
    return Group(name, ids, scores)


def _first_repeat(ids: list[str]) -> str:
    seen = set()
    for key in ids:
        if key in seen:
            break
        seen.add(key)
    return key
