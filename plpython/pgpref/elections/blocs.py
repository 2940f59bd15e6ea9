"""Chances of winning when each voter draws a ranking from a model: the most probable winner."""

import math
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import permutations
from typing import cast

import numpy as np

from pgpref import limits
from pgpref.elections import simulation
from pgpref.elections._booths import Booths
from pgpref.elections._box import MAX_CANDIDATES, BallotBox, BallotCode
from pgpref.elections.cast import Batch
from pgpref.elections.fitted import require_known
from pgpref.elections.rules import VotingRule
from pgpref.elections.simulation import Chance, Reals, Share
from pgpref.errors import BadValue, OverBudget
from pgpref.inference.questions.draws import sampler_of
from pgpref.inference.questions.likelihood import log_likelihood
from pgpref.inference.rows._posterior import PosteriorRow
from pgpref.models import ballots, stored
from pgpref.models.protocol import Items
from pgpref.models.samplers._sampler import Stream

_BYTES_AT_ONCE = 1 << 25
_BYTES_PER_CHARACTER = 40  # of a stored model, once it is ready to draw
_BYTES_PER_SHARED_CHARACTER = 3  # the same, for one that `PosteriorRow` reads, without its samplers
_BYTES_PER_SAMPLER = 2500
_MOST_LISTED_ITEMS = 8
_VOTERS_PER_LISTED_RANKING = 2
_MOST_KEPT_SHARES = 4_000_000


class Bloc:
    """Voters with one model and one weight, who cast `ballots` ballots in each election.

    If they outnumber the rankings, those are listed, and only how many voters take each is drawn.
    """

    def __init__(self, text: str, weight: float, voters: int, posterior: PosteriorRow) -> None:
        self.weight, self.voters, self.ballots, self.seconds = weight, voters, 0, 0.0
        self.chances: Reals | None = None
        self.sampler = posterior.sampler(text)
        self.items: Items = posterior.model.items() if self.sampler else stored.load(text).items
        size = len(self.items)
        limits.require_at_most(size, MAX_CANDIDATES, "candidates")
        self.bytes = len(text) * (_BYTES_PER_SHARED_CHARACTER if self.sampler else _BYTES_PER_CHARACTER)
        if size <= _MOST_LISTED_ITEMS and voters >= _VOTERS_PER_LISTED_RANKING * math.factorial(size):
            with suppress(OverBudget):
                rankings = (ballots.from_ranking(ranking, "last") for ranking in permutations(self.items))
                chances = np.exp([log_likelihood(text, ballots.dump(ranking)) for ranking in rankings])
                self.chances = chances / chances.sum()
                self.ballots, self.seconds = len(chances), 80e-9 * len(chances)
        if voters and self.chances is None:
            self.sampler = self.sampler or sampler_of(stored.load(text))
            self.ballots, self.seconds = voters, voters * self.sampler.seconds


class Electorate:
    """Draws whole elections, and keeps the shares of first preferences in them."""

    def __init__(self, blocs: list[Bloc], seed: int) -> None:
        self.candidates = sorted({item for bloc in blocs for item in bloc.items})
        limits.require_at_most(len(self.candidates), MAX_CANDIDATES, "candidates")
        number_of = {name: number for number, name in enumerate(self.candidates)}
        self.blocs = [bloc for bloc in blocs if bloc.voters]
        self.ballots = sum(bloc.ballots for bloc in blocs)
        self.width = max([len(bloc.items) for bloc in self.blocs], default=0) + 2
        self.has_unknown = any(len(bloc.items) < len(number_of) for bloc in self.blocs)
        self.memory = self.ballots * (16 * self.width + 64)
        limits.require_memory(
            self.memory, f"an election of {sum(bloc.voters for bloc in blocs):,} voters with models"
        )
        self.shares: list[Reals] = []
        self._kept_shares = 0
        self._booths = Booths()
        self._listed: list[tuple[Bloc, slice]] = []
        # An election's ballots and votes, but for what is drawn.
        self._entries = np.full((self.ballots, self.width), BallotCode.END, np.uint16)
        self._entries[:, 0] = BallotCode.REST_UNKNOWN if self.has_unknown else BallotCode.REST_LAST
        self._votes = np.repeat([bloc.weight for bloc in self.blocs], [bloc.ballots for bloc in self.blocs])
        start = 0
        for bloc in self.blocs:
            limits.checkpoint()
            numbers, own = (
                [number_of[item] for item in bloc.items],
                slice(start, start := start + bloc.ballots),
            )
            if bloc.chances is None:
                self._booths.add(bloc.sampler, numbers, own.start, own.stop)
            else:
                self._entries[own, 1 : len(numbers) + 1] = [*permutations(numbers)]
                self._listed.append((bloc, own))
        self._stream, self._random = Stream(seed), simulation.generator(seed)

    def draw(self, count: int) -> tuple[BallotBox, Reals]:
        size = len(self.candidates)
        entries, votes = np.tile(self._entries, (count, 1, 1)), np.tile(self._votes.astype(float), (count, 1))
        self._booths.fill(self._stream, entries)
        for bloc, own in self._listed:
            limits.checkpoint()
            votes[:, own] *= self._random.multinomial(bloc.voters, cast("Reals", bloc.chances), count)
        if self._kept_shares < _MOST_KEPT_SHARES:
            firsts = entries[:, :, 1] + size * np.arange(count)[:, None]
            sums = np.bincount(firsts.ravel(), votes.ravel(), count * size).reshape(count, size)
            self.shares.append(sums / sums.sum(axis=1, keepdims=True))
            self._kept_shares += count * size
        starts = np.arange(0, entries.size, self.width)
        return BallotBox(entries.ravel(), starts, np.zeros(len(starts), np.uint16)), votes


def win_chances(
    batches: Iterable[Batch], rule: VotingRule, electorate: int | None, tolerance: float, seed: int
) -> list[Chance]:
    voting = Electorate(_blocs(batches), seed)
    size, voters = len(voting.candidates), sum(bloc.voters for bloc in voting.blocs)
    if electorate not in (None, voters):
        raise BadValue(
            f"the electorate is {electorate:,}, but {voters:,} voters have models",
            hint="Voters with models are the whole electorate, not a sample. For a poll, pass its ballots.",
        )
    if not size:
        return []
    if not voters:
        raise BadValue("the source has no voters")
    if voting.has_unknown and rule.needs_first_choices:
        raise BadValue(
            f"{rule.name} needs first choices, but some models do not rank every candidate",
            hint="Give all models the same items, or use 'schulze', 'ranked-pairs' or 'copeland'.",
        )
    entries = voting.ballots * voting.width
    seconds = sum(bloc.seconds for bloc in voting.blocs) + 3e-9 * entries
    seconds += simulation.counting_seconds(rule, size, voting.ballots, entries)
    elections = simulation.Elections(voting.draw, _BYTES_AT_ONCE // (voting.memory + 16 * size) + 1, seconds)
    found = simulation.chances(rule.new_count(size, seed), elections, tolerance, f"{voters:,} voters")
    shares: list[Share] = [
        (None, None) if voting.has_unknown else simulation.central_interval(draws)
        for draws in np.concatenate(voting.shares).T
    ]
    return simulation.likeliest_first(voting.candidates, found, shares)


def _blocs(batches: Iterable[Batch]) -> list[Bloc]:
    """Sorted, so that the order of the rows leaves no trace."""
    voters: Counter[tuple[str, float]] = Counter()
    characters = 0
    for texts, counts, weights in batches:
        for text, count, weight in zip(texts, counts, weights, strict=True):
            characters += 0 if (text, weight) in voters else len(text)
            voters[text, weight] += int(count) if weight else 0
        limits.require_memory(
            _BYTES_PER_SHARED_CHARACTER * characters, f"drawing from {len(voters):,} or more models"
        )
    require_known(voters)
    blocs, posterior, memory = [], PosteriorRow(), 0
    for key in sorted(voters):
        limits.checkpoint()
        blocs.append(Bloc(*key, voters[key], posterior))
        memory += blocs[-1].bytes + _BYTES_PER_SAMPLER
        shared = _BYTES_PER_SAMPLER * len(posterior.samplers)
        limits.require_memory(memory + shared, f"drawing from {len(voters):,} models")
    return blocs
