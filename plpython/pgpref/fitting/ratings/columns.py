"""From a source's columns to the games or rankings that a fit takes, with an error for each bad value."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.fitting._design import Design
from pgpref.fitting.profile import BallotRows, Floats, numbered
from pgpref.fitting.ratings import matrices
from pgpref.fitting.ratings.games import Games
from pgpref.fitting.ratings.matrices import Numbers
from pgpref.fitting.ratings.rankings import Rankings
from pgpref.fitting.ratings.sample import MAX_COUNT, MAX_FEATURE, Sample, in_canonical_order, require_within
from pgpref.models import ballots
from pgpref.models.checks import require_names
from pgpref.models.protocol import Items

_RESULTS = {"wins": 1.0, "draws": 0.5, "losses": 0.0}
_MAX_SECONDS = 1e12  # from 1970
_OUTCOME_HINT = "It is a's share: 1 for a win, 0 for a loss and 0.5 for a draw."


class SourceTable:
    """Each row stands for `repeats` equal rows of the source. Texts are in lists, and numbers in arrays."""

    def __init__(
        self, columns: Mapping[str, Any], features: Floats, names: Sequence[str], repeats: Floats
    ) -> None:
        self._columns, self._features, self._repeats = columns, features, repeats
        for name, values in zip(names, features.T, strict=True):
            require_within(values, f'the feature "{name}"', MAX_FEATURE, -MAX_FEATURE)

    def _count(self, name: str) -> Floats:
        counts: Floats = self._columns.get(name, np.ones(len(self._repeats)))
        require_within(counts, "games or voters" if name == "voters" else name, MAX_COUNT)
        return counts

    def _sample(self) -> Sample:
        counts, times = self._count("voters"), self._columns.get("at")
        weights = self._columns.get("weight", np.ones(len(counts)))
        require_within(weights, "weight", 1e300)
        if times is not None and not (np.abs(times) < _MAX_SECONDS).all():
            raise BadValue("at must be a finite date, within 30,000 years of today")
        return Sample(
            counts * self._repeats, weights, self._columns.get("cluster"), times, bool((counts % 1).any())
        )

    def games(self) -> Games:
        (a, sizes_of_a), (b, sizes_of_b) = self._players("a"), self._players("b")
        items, members = _numbered(a + b)
        size, rows = len(items), np.arange(len(self._repeats))
        teams = [
            _teams(members[: len(a)], sizes_of_a, items, 1),
            _teams(members[len(a) :], sizes_of_b, items, -1),
        ]
        both, sample = matrices.beside(teams), self._sample()
        sides = Design(both.starts, both.columns % max(size, 1), both.values, size)
        if "outcome" in self._columns:
            require_within(self._columns["outcome"], "outcome", 1, hint=_OUTCOME_HINT)
            return Games(items, sides, self._columns["outcome"], self._features, sample)
        names = [name for name in _RESULTS if name in self._columns]
        results, rows = np.concatenate([*map(self._count, names)]), np.tile(rows, len(names))
        sample = sample.select(rows)
        sample = sample._replace(
            counts=sample.counts * results, has_fractions=sample.has_fractions or bool((results % 1).any())
        )
        outcomes = np.repeat([_RESULTS[name] for name in names], len(self._repeats))
        return Games(
            items, matrices.picking(rows, sides.height).of(sides), outcomes, self._features[rows], sample
        )

    def _players(self, side: str) -> tuple[list[Any], Numbers]:
        """All the members of one side's teams, and the size of each team."""
        teams = self._columns[side]
        if isinstance(teams[0], str):
            return teams, np.ones(len(teams), np.int64)
        members, sizes = [*chain.from_iterable(teams)], np.array([*map(len, teams)])
        if not sizes.all():
            raise BadValue(f"a team in the column {side} is empty")
        if set(map(type, members)) != {str}:
            hint = "Where a team has fewer members, use array_remove(team, NULL)."
            raise BadValue(
                f"a team in the column {side} must be a one-dimensional array, without NULL", hint=hint
            )
        return members, sizes

    def ballots(self) -> Rankings:
        texts, sample = self._columns["ballot"], self._sample()
        distinct = sorted(set(texts))
        items, rows, rest_is_last = numbered((ballots.load(text), 1.0) for text in distinct)
        chosen = _places(texts, distinct)
        order = in_canonical_order(chosen, *sample[:4])
        rows = rows.take(chosen[order])
        return Rankings(
            items, rows, rest_is_last[chosen[order]], np.empty((len(rows.members), 0)), sample.select(order)
        )

    def contests(self) -> Rankings:
        """An entry without a rank only shows that its item exists."""
        (items, members), contests, ranks = (
            _numbered(self._columns["item"]),
            self._columns["contest"],
            self._columns["rank"],
        )
        contests = np.unique(contests, return_inverse=True)[1]
        cells = np.sort(contests * len(items) + members)
        for repeated in cells[1:][cells[1:] == cells[:-1]] % len(items):
            hint = (
                "If contests are numbered within each respondent or season, write (person, task) AS contest."
            )
            raise BadValue(f'a contest holds "{items[repeated]}" more than once', hint=hint)
        is_ranked = ~self._columns["is_unranked"].astype(bool)
        for odd in np.flatnonzero(is_ranked & ~((ranks > 0) & (ranks < np.inf))):
            message = f'the rank of "{items[members[odd]]}" must be above 0 and finite, not {ranks[odd]:g}'
            raise BadValue(message, hint="Use NULL for an unranked item, as in NULLIF(rank, 0).")
        limits.checkpoint()
        order = np.lexsort((members, ranks, contests))
        sample = self._of_contests(order, contests[order])
        order = order[is_ranked[order]]
        contests, ranks = contests[order], ranks[order]
        tiers = np.cumsum(np.diff(contests, prepend=-1).astype(bool) | np.diff(ranks, prepend=0).astype(bool))
        # A lone tier says nothing, just as a blank ballot does.
        is_kept = np.bincount(tiers)[tiers] < np.bincount(contests)[contests]
        order, contests, tiers = order[is_kept], contests[is_kept], tiers[is_kept]
        below = np.searchsorted(tiers, tiers, "right") - np.arange(len(tiers))
        starts, none = (
            np.searchsorted(contests, np.arange(len(sample.counts) + 1)),
            np.zeros(len(sample.counts), bool),
        )
        rows = BallotRows(
            starts, members[order].astype(np.int32), below.astype(np.int32), none, sample.counts
        )
        return Rankings(items, rows, none, self._features[order], sample)

    def _of_contests(self, order: Numbers, contests: Numbers) -> Sample:
        sample, is_first = self._sample().select(order), np.diff(contests, prepend=-1).astype(bool)
        for name, values in zip(("voters", "weight", "cluster", "at"), sample[:4], strict=True):
            if values is not None and (values[1:] != values[:-1])[~is_first[1:]].any():
                raise BadValue(f"all the entries of a contest must have the same {name}")
        return sample.select(is_first)


def _places(texts: list[str], distinct: Sequence[str]) -> Numbers:
    limits.checkpoint()
    number_of = {text: number for number, text in enumerate(distinct)}
    return np.fromiter(map(number_of.__getitem__, texts), np.int64, len(texts))


def _numbered(names: list[str]) -> tuple[Items, Numbers]:
    distinct = set(names)
    limits.require_at_most(len(distinct), limits.MAX_ITEMS, "items")
    require_names(distinct)
    items = tuple(sorted(distinct))
    return items, _places(names, items)


def _teams(members: Numbers, sizes: Numbers, items: Items, sign: int) -> Design:
    if len(members) > len(sizes):
        cells = np.sort(np.repeat(np.arange(len(sizes)), sizes) * len(items) + members)
        members = cells % len(items)
        for repeated in members[1:][cells[1:] == cells[:-1]]:
            raise BadValue(f'a team holds "{items[repeated]}" more than once')
    return Design(np.append(0, sizes.cumsum()), members, np.full(len(members), float(sign)), len(items))
