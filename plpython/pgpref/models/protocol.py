"""What every kind of model offers to the rest of the package.

A new kind is one module, with a class that is listed in `stored`. It must draw rankings; whatever else it
offers makes some answers exact.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pgpref.models._insertion import InsertionRows
    from pgpref.models._sampler import Sampler
    from pgpref.models.insertion import Insertion

Items = tuple[str, ...]
Tiers = Sequence[Sequence[str]]
Table = list[list[float]]


class Model:
    """What is stored: a `law`, or else weighted `parts` that are conditioned on `evidence`."""

    items: Items
    parts: Sequence[tuple[float, Model]] = ()
    evidence: Sequence[Mapping[str, Any]] = ()

    @property
    def law(self) -> Law | None:
        return None

    def to_json(self) -> dict[str, Any]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self.to_json())


class Narrowed(NamedTuple):
    """`leaders` take the top ranks, and `law` ranks the rest, on which `tiers` must still be imposed."""

    leaders: Items
    law: Law
    log_mass: float
    tiers: Tiers = ()


class Law:
    """A distribution over rankings that is not made of others. None means that it has no such form."""

    items: Items
    phi: float | None = None  # if it is Mallows
    worths: tuple[float, ...] | None = None  # if it is Plackett-Luce

    def sampler(self) -> Sampler:
        raise NotImplementedError

    def insertion(self) -> Insertion | None:
        """For the templates."""
        return None

    def steps(self) -> InsertionRows | tuple[float, ...] | None:
        """For the subset engine: the weights with which items take the next rank."""
        return None

    def restricted(self, keep: Items) -> Law | None:
        """The law of the order of some items."""
        return None

    def within_tiers(self, tiers: Tiers) -> Narrowed | None:
        """The law given tiers, best first, that hold all its items. None if that is impossible."""
        return Narrowed((), self, 0.0, tiers)

    def rank_chances(self) -> Table | None:
        """`[item][rank - 1]`."""
        return None

    def pair_chances(self) -> Table | None:
        """`[better][worse]`."""
        return None

    def expected_points(self, points: Sequence[float]) -> list[float] | None:
        """Each item's, given the points of each rank, if that costs less than `rank_chances`."""
        return None


def leaders_of(tiers: Tiers) -> Items:
    """The items whose ranks the first tiers fix. The last tier stays out, so that no law is empty."""
    count = next((number for number, tier in enumerate(tiers) if len(tier) > 1), len(tiers) - 1)
    return tuple([tier[0] for tier in tiers[:count]])
