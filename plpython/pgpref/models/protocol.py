"""What every kind of model offers to the rest of the package.

A new kind is one module, with a class that is listed in `stored`. It must draw rankings; whatever else it
offers makes some answers exact.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pgpref.models.laws._draw_table import DrawTable
    from pgpref.models.laws._insertion import InsertionRows
    from pgpref.models.laws.insertion import Insertion
    from pgpref.models.laws.joint_normal import Normals
    from pgpref.models.samplers._sampler import Sampler
    from pgpref.plans import Plan
    from pgpref.scores._score_table import ScoreTable
    from pgpref.scores.sweep.exact import ExactRanking

Items = tuple[str, ...]
Tiers = Sequence[Sequence[str]]
ChanceTable = list[list[float]]


class Scores(NamedTuple):
    """An independent score for each item. The highest wins, unless they are `ascending`."""

    stored: list[bytes]
    ascending: bool


class Model:
    """What is stored: a `law`, or else weighted `parts` that are conditioned on `evidence`."""

    items: Items
    parts: Sequence[tuple[float, Model]] = ()
    evidence: Sequence[Mapping[str, Any]] = ()
    depth = 0  # of models within models
    fitted_to: float | None = None  # how many voters or games, if it came from a fit

    @property
    def law(self) -> Law | None:
        return None

    def among(self, keep: Items) -> Model | None:
        """The order of some items, given in its own order, if that is a model of the same kind."""
        fewer = self.law and self.law.restricted(keep)
        return fewer if isinstance(fewer, Model) else None

    def to_json(self) -> dict[str, Any]:
        raise NotImplementedError

    def to_json_as_part(self) -> dict[str, Any]:
        """Within another model, a fit keeps only the size of its sample."""
        return self.to_json() | ({} if self.fitted_to is None else {"fit": {"voters": self.fitted_to}})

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
    cause = "the event has too many cases for an exact answer"  # why no engine may take one

    @property
    def law(self) -> Law:
        """For a kind that is a `Model` too."""
        return self

    def sampler(self) -> Sampler:
        raise NotImplementedError

    def allows_every_ranking(self) -> bool:
        """False also where that is not plain to see."""
        return bool(self.phi or self.worths)

    def insertion(self) -> Insertion | None:
        """For the templates."""
        return None

    def steps(self) -> InsertionRows | tuple[float, ...] | None:
        """For the subset engine: the weights with which items take the next rank."""
        return None

    def scores(self) -> Scores | None:
        """For the engine along the score axis."""
        return None

    def score_table(self) -> ScoreTable:
        """Only if it has `scores` or `worths`."""
        from pgpref.scores._score_format import read_scores
        from pgpref.scores.sweep.exact import NEGLIGIBLE_TAIL

        scores = self.scores()
        assert scores is not None
        return read_scores(scores.stored, not scores.ascending, NEGLIGIBLE_TAIL)  # type: ignore[no-any-return]

    def sweep(self) -> ExactRanking:
        from pgpref.scores.sweep.exact import ExactRanking

        return ExactRanking(self.score_table())

    def normals(self) -> Normals | None:
        """If its scores are all normal or certain."""
        return None

    def draw_table(self) -> DrawTable | None:
        """For counting: all its rankings, which are equally likely."""
        return None

    def order_chances(self) -> dict[tuple[int, ...], float] | None:
        """The chance of every ranking, if there are few and each has a closed form."""
        return None

    def restricted(self, keep: Items) -> Law | None:
        """The law of the order of some items."""
        return None

    def within_tiers(self, tiers: Tiers) -> Narrowed | None:
        """The law given tiers, best first, that hold all its items. None if that is impossible."""
        return Narrowed((), self, 0.0, tiers)

    def rank_chances(self, limit: int) -> Plan[ChanceTable] | None:
        """`[item][rank - 1]`, for the first `limit` ranks."""
        return None

    def pair_chances(self) -> Plan[ChanceTable] | None:
        """`[better][worse]`."""
        return None

    def expected_points(self, points: Sequence[float]) -> list[float] | None:
        """Each item's, given the points of each rank, if that is always cheap."""
        return None


def is_evenly_spaced(points: Sequence[float]) -> bool:
    """Such points, of at least two ranks, are a sum over pairs."""
    step = points[-2] - points[-1]
    return all(point == points[-1] + step * wins for wins, point in enumerate(reversed(points)))


def leaders_of(tiers: Tiers) -> Items:
    """The items whose ranks the first tiers fix. The last tier stays out, so that no law is empty."""
    count = next((number for number, tier in enumerate(tiers) if len(tier) > 1), len(tiers) - 1)
    return tuple([tier[0] for tier in tiers[:count]])
