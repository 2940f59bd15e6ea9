"""Ballots as cast: reading them, the head-to-head table and the tally."""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from graphlib import TopologicalSorter
from itertools import chain, compress
from operator import mul
from typing import Any, NamedTuple

from pgpref import limits
from pgpref.elections._box import BallotBox, BallotCode
from pgpref.elections._count import BY_EARLIER_ROUND, BY_LOT, Count
from pgpref.elections._pairwise import PairwiseCount
from pgpref.elections._reader import BallotReader
from pgpref.elections.rules import VotingRule
from pgpref.errors import BadValue
from pgpref.models import ballots

# Columns: stored ballots or models, how many voters each stands for, the survey weight of each of those
# voters, and perhaps the number of their cluster.
Batch = Sequence[list[Any]]

_BYTES_PER_CLUSTER_ROW = 80
_STATUS = {True: "elected", False: "eliminated", None: "continuing"}
_TIE_BREAKS = {0: None, BY_EARLIER_ROUND: "earlier round", BY_LOT: "lot"}


class ClusterRows(NamedTuple):
    """For each row that has votes: the number of its cluster, its ballot's place in the box, its votes."""

    clusters: Any
    ballots: Any
    votes: Any


class CastBallots(NamedTuple):
    """`votes` sums the weights of each ballot's voters, and `squares` sums their squares."""

    candidates: list[str]
    box: BallotBox
    votes: Any
    squares: Any
    voters: float
    has_unknown: bool
    rows: ClusterRows | None


def read(batches: Iterable[Batch], rule: VotingRule) -> CastBallots:
    reader, voters = BallotReader(lru_cache(256)(_entries)), 0.0
    rows = ClusterRows(array("i"), array("i"), array("d"))
    for texts, counts, weights, *clusters in batches:
        if clusters:
            reader.rows = rows.ballots
            products = [*map(mul, counts, weights)]
            rows.clusters.extend(compress(clusters[0], products))
            rows.votes.extend(filter(None, products))
            limits.require_memory(
                _BYTES_PER_CLUSTER_ROW * len(rows.votes), "a poll with so many rows in clusters"
            )
        reader.add(texts, counts, weights)
        voters += math.fsum(compress(counts, weights))
    candidates = reader.candidates()
    box, votes, squares, has_unknown = reader.finish(rule.depth(len(candidates)))
    if has_unknown and rule.needs_first_choices:
        raise BadValue(
            f"{rule.name} needs first choices, but some ballots leave candidates unknown",
            hint="If those left out are worse than the ranked ones, make the ballots with unranked 'last'. "
            "Otherwise use 'schulze', 'ranked-pairs', 'copeland' or pref.head_to_head.",
        )
    return CastBallots(candidates, box, votes, squares, voters, has_unknown, rows if rows.votes else None)


def _entries(text: str, number_of: Callable[[str], int]) -> Sequence[int]:
    ballot = ballots.load(text)
    for name in ballot.omitted:
        number_of(name)
    if ballot.pairs:
        return _entries_of_pairs([(number_of(better), number_of(worse)) for better, worse in ballot.pairs])
    entries = array("H", [BallotCode.REST_LAST if ballot.unranked == "last" else BallotCode.REST_UNKNOWN])
    for *tied, last in ballot.tiers:
        entries.extend([*[number_of(name) | BallotCode.TIED for name in tied], number_of(last)])
    return entries + array("H", [BallotCode.END])


def _entries_of_pairs(pairs: Sequence[tuple[int, int]]) -> Sequence[int]:
    """With the pairs that follow from them. If they leave no order open, they are a ranking."""
    beaten: dict[int, list[int]] = {}
    for better, worse in pairs:
        beaten.setdefault(better, []).append(worse)
    if not any(worse in beaten for _, worse in pairs):  # nothing follows
        kind = BallotCode.PAIRS if len(pairs) > 1 else BallotCode.REST_UNKNOWN
        return array("H", [kind, *chain(*pairs), BallotCode.END])
    below: dict[int, int] = {}  # as bits, the worst candidate first
    for better in TopologicalSorter(beaten).static_order():
        below[better] = 0
        for worse in beaten.get(better, ()):
            below[better] |= below[worse] | 1 << worse
    if all(bits.bit_count() == place for place, bits in enumerate(below.values())):
        return array("H", [BallotCode.REST_UNKNOWN, *reversed(below), BallotCode.END])
    entries = array("H", [BallotCode.PAIRS])
    for better, bits in below.items():
        limits.checkpoint()
        entries.extend([number for worse in below if bits >> worse & 1 for number in (better, worse)])
    return entries + array("H", [BallotCode.END])


def count_once(count: Count, box: BallotBox, votes: Any) -> list[int]:
    """1 for each candidate who is elected."""
    if not len(votes):
        blank = array("H", [BallotCode.REST_LAST, BallotCode.END])
        box, votes = BallotBox(blank, array("q", [0]), array("H", [0])), array("d", [0])
    return count.run(box, memoryview(votes).cast("B").cast("d", (1, len(votes))))


def head_to_head(batches: Iterable[Batch]) -> Iterator[tuple[str, str, float]]:
    names, box, votes, *_ = read(batches, VotingRule("copeland", 1))
    if not names:
        return
    count = PairwiseCount(len(names), 1, float)
    count_once(count, box, votes)
    for number, better in enumerate(names):
        wins = zip(names, count.last_wins(number), strict=True)
        yield from [(better, worse, voters) for worse, voters in wins if worse is not better]


def tally(
    batches: Iterable[Batch], rule: VotingRule, seed: int, warn: Callable[[str], None]
) -> Iterator[tuple[Any, ...]]:
    """Rows of round, item, votes, status, tie break and quota."""
    names, box, votes, *_ = read(batches, rule)
    if not names:
        if len(votes):
            yield 1, None, math.fsum(votes), None, None, None
        return
    count = rule.new_count(len(names), seed)
    count_once(count, box, votes)
    if count.lots:
        warn(f"pgpref broke {count.lots:,} {'tie' if count.lots == 1 else 'ties'} by lot")
    quota = None if math.isnan(count.quota) else count.quota
    for number, (*standing, (_, exhausted, _, _)) in enumerate(count.last_rounds(), 1):
        standing.sort(key=lambda row: (-row[1], row[2] is not True, row[2] is False))
        for item, held, outcome, tie_break in standing:
            yield number, names[item], held, _STATUS[outcome], _TIE_BREAKS[tie_break], quota
        yield number, None, exhausted, None, None, quota
