"""The SQL functions that count ballots, from a source query or from arrays."""

from collections.abc import Iterable, Iterator
from typing import Any

import plpy

from pgpref import limits
from pgpref.arguments import checked_tolerance
from pgpref.elections import cast
from pgpref.elections.rules import voting_rule
from pgpref.errors import BadValue
from pgpref.server.postgres.source_columns import BALLOT, KEY, MODEL, NUMBER, SourceColumns
from pgpref.server.postgres.sources import SourceText, notice_skipped

MAX_VOTERS = 1e15
LEAST_WEIGHT = 1e-100

_BATCH = 1_000
_EXAMPLE = "SELECT ballot, voters FROM votes"
# By the equality of the key's own type, and whatever the order of the rows.
_CLUSTER_NUMBER = (
    "CASE WHEN {0} IS DISTINCT FROM NULL THEN pg_catalog.dense_rank() OVER (ORDER BY {0}) END AS cluster"
)

Columns = Iterable[cast.Batch]  # not yet checked
Row = tuple[Any, ...]


def head_to_head(source: str | None) -> Iterator[Row]:
    return cast.head_to_head(_checked(*_from_query(source)))


def head_to_head_of_arrays(ballots: Any, voters: Any, weights: Any) -> Iterator[Row]:
    return cast.head_to_head(_checked("ballot", _from_arrays("ballot", ballots, voters, weights)))


def tally(source: str | None, *options: Any) -> Iterator[Row]:
    return _tally(_from_query(source)[1], *options)


def tally_of_arrays(ballots: Any, voters: Any, *options: Any) -> Iterator[Row]:
    return _tally(_from_arrays("ballot", ballots, voters, options[-1]), *options[:-1])


def win_chances(source: str | None, *options: Any) -> Iterable[Row]:
    return _win_chances(*_from_query(source, for_chances=True), *options)


def win_chances_of_ballots(ballots: Any, voters: Any, *options: Any) -> Iterable[Row]:
    return _win_chances("ballot", _from_arrays("ballot", ballots, voters, *options[-2:]), *options[:-2])


def win_chances_of_models(models: Any, voters: Any, *options: Any) -> Iterable[Row]:
    return _win_chances("model", _from_arrays("model", models, voters, options[-1]), *options[:-1])


def _tally(columns: Columns, rule: Any, seats: int | None, seed: int | None) -> Iterator[Row]:
    def warn(message: str) -> None:
        plpy.notice(message, hint="The column tie_break shows where. Another seed draws other lots.")

    return cast.tally(_checked("ballot", columns), voting_rule(rule, seats), _given(seed, "seed"), warn)


def _win_chances(
    kind: str,
    columns: Columns,
    rule: Any,
    electorate: int | None,
    seats: int | None,
    tolerance: Any,
    seed: Any,
) -> Iterable[Row]:
    # These import numpy, which a tally does without.
    from pgpref.elections import blocs, polls

    checked_tolerance(_given(tolerance, "tolerance"))
    if electorate is not None and not 0 <= electorate <= MAX_VOTERS:
        raise BadValue(f"electorate must be from 0 to {MAX_VOTERS:g}, or NULL for a very large one")
    simulate = polls.win_chances if kind == "ballot" else blocs.win_chances
    batches = _checked(kind, columns, whole_voters=True)
    return simulate(batches, voting_rule(rule, seats), electorate, tolerance, _given(seed, "seed"))


def _given(value: Any, name: str) -> Any:
    if value is None:
        raise BadValue(f"{name} must not be NULL")
    return value


def _from_query(text: str | None, for_chances: bool = False) -> tuple[str, Columns]:
    """Whether the source holds ballots or models, and its rows."""
    source = SourceText(text, _EXAMPLE)
    kinds = {"ballot": BALLOT, "model": MODEL} if for_chances else {"ballot": BALLOT}
    columns = SourceColumns(source, {**kinds, "voters": NUMBER, "weight": NUMBER, "cluster": KEY})
    found = [kind for kind in kinds if kind in columns]
    if len(found) != 1:
        wanted = " or ".join(kind.description for kind in kinds.values())
        raise columns.error(f"the source must have exactly one column that is {wanted}")
    [kind] = found
    types = {kind: f"pref.{kind}", "voters": "pg_catalog.float8", "weight": "pg_catalog.float8"}
    selected = [f"{columns[name]}::{types[name]} AS {name}" for name in types if name in columns]
    if for_chances and "cluster" in columns:  # it has no bearing on a count
        if kind == "model":
            raise columns.error(
                "voters with models draw their rankings independently, so they have no cluster"
            )
        selected.append(_CLUSTER_NUMBER.format(columns["cluster"]))

    def batches() -> Columns:
        for batch in source.batches(f"SELECT {', '.join(selected)} FROM {columns.relation}"):
            ones = [1.0] * len(batch[0])
            yield [batch.pop(0) if name in columns else ones for name in types] + batch

    return kind, batches()


def _from_arrays(kind: str, texts: Any, voters: Any, weights: Any, clusters: Any = None) -> Columns:
    texts = texts or []
    columns = [texts, *([1.0] * len(texts) if column is None else column for column in (voters, weights))]
    columns += [] if clusters is None else [clusters]
    for name, column in zip((f"{kind}s", "voters", "weights", "clusters"), columns, strict=False):
        if column and isinstance(column[0], list):
            raise BadValue(f"{name} must be a one-dimensional array")
        if len(column) != len(texts):
            raise BadValue(f"there are {len(texts):,} {kind}s but {len(column):,} {name}")
    if clusters is not None:
        number_of = {key: number for number, key in enumerate(sorted({*clusters} - {None}))}
        columns[-1] = [*map(number_of.get, clusters)]
    return ([column[start : start + _BATCH] for column in columns] for start in range(0, len(texts), _BATCH))


def _checked(kind: str, batches: Columns, whole_voters: bool = False) -> Iterator[cast.Batch]:
    skipped = 0
    for batch in batches:
        limits.checkpoint()
        if any(None in column for column in batch):
            rows = [row for row in zip(*batch, strict=True) if None not in row]
            skipped += len(batch[0]) - len(rows)
            batch = [[row[place] for row in rows] for place in range(len(batch))]
        _, voters, weights, *_ = batch
        for number in {*voters, *weights}:
            if number and not LEAST_WEIGHT <= number <= MAX_VOTERS:
                allowed = f"0 or from {LEAST_WEIGHT:g} to {MAX_VOTERS:g}"
                raise BadValue(f"voters and weights must be {allowed}, not {number:g}")
        if whole_voters and (fractions := [count for count in set(voters) if not count.is_integer()]):
            raise BadValue(
                f"a count of voters must be a whole number, not {min(fractions):g}",
                hint="It is the size of the sample. Give survey weights in a column named weight.",
            )
        yield batch
    notice_skipped(skipped, "value")
