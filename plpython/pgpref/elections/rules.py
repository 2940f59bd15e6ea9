"""The rules by which ballots are counted, by name or by their points."""

from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

from pgpref.arguments import checked_count
from pgpref.elections import positional
from pgpref.elections._count import Count
from pgpref.elections._pairwise import CopelandCount, RankedPairsCount, SchulzeCount
from pgpref.elections._points import PositionalCount
from pgpref.elections._transfers import TransferCount
from pgpref.errors import BadValue

_PAIRWISE = {"schulze": SchulzeCount, "ranked-pairs": RankedPairsCount, "copeland": CopelandCount}
_NOT_POSITIONAL = ("instant-runoff", "stv", *_PAIRWISE)
# Under these, unranked candidates share the points that are left. Under other rules they get none.
_SHARING = ("borda", "veto")


class VotingRule(NamedTuple):
    name: str
    seats: int
    points: positional.PointsRule | None = None

    @property
    def needs_first_choices(self) -> bool:
        return self.name not in _PAIRWISE

    def depth(self, size: int) -> int:
        """How many of a ballot's ranks can matter."""
        if self.points is None:
            return size
        points = self.points(size)
        rest = points[-1] if size and self.name in _SHARING else 0
        return max([rank for rank, each in enumerate(points[:size], 1) if each != rest], default=1)

    def new_count(self, size: int, seed: int) -> Count:
        if self.seats > size:
            raise BadValue(f"there are {self.seats:,} seats but only {size:,} candidate{'s' * (size != 1)}")
        lot: Callable[[], float] = Random(seed % (1 << 64)).random
        if self.points:
            return PositionalCount(size, self.seats, lot, self.points(size), self.name in _SHARING)
        if self.name in _PAIRWISE:
            return _PAIRWISE[self.name](size, self.seats, lot)
        return TransferCount(size, self.seats, lot, self.name == "stv")


def voting_rule(rule: str | list[Any] | None, seats: int | None) -> VotingRule:
    if rule is None:
        raise BadValue("the rule must not be NULL")
    seats = checked_count(seats, "seats")
    if isinstance(rule, list):
        return VotingRule("a positional rule", seats, positional.rule_of(rule))
    name = rule.lower()
    if name not in _NOT_POSITIONAL:
        others = "".join(f"'{other}', " for other in _NOT_POSITIONAL)
        return VotingRule(name, seats, positional.named_rule(rule, others))
    if name == "instant-runoff" and seats > 1:
        raise BadValue("an instant runoff fills one seat", hint="For more seats, use 'stv'.")
    return VotingRule(name, seats)
