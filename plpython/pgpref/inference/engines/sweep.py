"""Tables of independent scores, and of Plackett-Luce as such scores, by the sweep of `scores`."""

from collections.abc import Callable

from pgpref import costs
from pgpref.models.protocol import ChanceTable, Law
from pgpref.plans import Plan, T

# The subsets of so few worths keep the digits of tiny chances, which the sweep loses.
_FEW_WORTHS = 12

# An item's expected rank, its chance of being first, and the ends of its interval.
Summary = tuple[float, float, int, int]


def _plan(law: Law, ranks: int, run: Callable[[], T]) -> Plan[T] | None:
    if not (len(law.items) > _FEW_WORTHS if law.worths else law.scores()):
        return None
    seconds = costs.SWEEP_START + len(law.items) * (costs.SWEEP_ITEM + costs.SWEEP_CELL * ranks)
    return Plan("a sweep along the score axis", seconds, run)


def rank_chances(law: Law, limit: int) -> Plan[ChanceTable] | None:
    return _plan(law, limit, lambda: [*map(law.sweep().chances(limit).chances, range(len(law.items)))])


def expected_points(law: Law, points: list[float]) -> Plan[list[float]] | None:
    """Ranks past the end of `points` get none."""
    return _plan(law, len(points), lambda: law.sweep().expected_weights(points))


def summaries(law: Law, level: float) -> Plan[list[Summary]] | None:
    def run() -> list[Summary]:
        sweep = law.sweep()
        result = sweep.summaries(level)
        means, rows = result.mean_ranks(), sorted(range(len(law.items)), key=sweep.table.original_row)
        return [(means[n], result.first_chance(n), result.first_rank(n), result.last_rank(n)) for n in rows]

    return _plan(law, len(law.items), run)
