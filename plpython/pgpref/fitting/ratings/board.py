"""Reading a fitted model as a leaderboard: its ratings, and how sure they are."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from pgpref import limits
from pgpref.arguments import checked_level, checked_tolerance
from pgpref.errors import NotExact
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings import rank_sets
from pgpref.fitting.ratings.gaps import NormalGaps
from pgpref.fitting.ratings.matrices import Numbers, product
from pgpref.fitting.ratings.scatter import widening
from pgpref.fitting.ratings.stored import StoredFit
from pgpref.models.checks import checked_items
from pgpref.models.laws.joint_normal import MAX_CORRELATED_ITEMS, JointNormal, joint_normal

# A share of draws misses its chance by this many standard errors once in a thousand times.
_SURE = 3.3
_FEWEST_DRAWS = 256
_NEVER = 20  # standard errors that no draw makes up


def estimates(fit: StoredFit, level: float, reference: list[Any] | None) -> list[tuple[Any, ...]]:
    """Each item with its rating, standard error and interval, from the mean of some items or of all."""
    rated, reach = fit.single(), _reach(fit, level)
    chosen = slice(None) if reference is None else fit.numbers_of(checked_items(reference, "reference"))
    ratings = rated.ratings - rated.ratings[chosen].mean()
    if not fit.has_covariance:
        return [(*pair, None, None, None) for pair in zip(rated.items, ratings.tolist(), strict=True)]
    factor = fit.factor(range(len(ratings)))
    factor -= factor[chosen].mean(axis=0)
    errors = np.sqrt(np.einsum("ij,ij->i", factor, factor))
    columns = np.array([ratings, errors, ratings - reach * errors, ratings + reach * errors])
    return list(zip(rated.items, *columns.tolist(), strict=True))


def _reach(fit: StoredFit, level: float) -> float:
    """How many standard errors an interval reaches. Under few clusters, the errors were scaled for 95%."""
    reach = -NormalDist().inv_cdf((1 - checked_level(level)) / 2)
    if fit.degrees == math.inf or level == 0.95:
        return reach
    return reach * float(widening(fit.degrees, level) / widening(fit.degrees))


def gaps_of(fit: StoredFit) -> NormalGaps:
    ratings = fit.single().ratings
    fit.require_covariance()
    factor = fit.factor(range(len(ratings)))
    factor -= factor.mean(axis=0)
    return NormalGaps(ratings - ratings.mean(), factor, fit.degrees)


def standings(fit: StoredFit) -> NormalGaps:
    """For ranks. An item that has retired is ever less certain, but stands below all that still play."""
    gaps = gaps_of(fit)
    if (are_retired := fit.are_retired()).any():
        reach = np.ptp(gaps.means) + _NEVER * np.linalg.norm(gaps.spread, axis=1).max()
        gaps.means -= reach * are_retired
    return gaps


def strengths(fit: StoredFit) -> JointNormal:
    """A model of the true order, among the items that have not retired, unless all of them have."""
    playing = np.flatnonzero(~fit.are_retired() | fit.are_retired().all())
    items = [fit.single().items[number] for number in playing.tolist()]
    fit.require_covariance()
    limits.require_at_most(
        len(items), MAX_CORRELATED_ITEMS, "correlated items", "Choose some with pref.among."
    )
    limits.require_memory(100 * len(items) ** 2, f"the strengths of {len(items):,} items")
    gaps = gaps_of(fit).among(playing)
    rows = [row[: number + 1].tolist() for number, row in enumerate(product(gaps.spread, gaps.spread.T))]
    return joint_normal(items, gaps.means.tolist(), rows)


def ranks(fit: StoredFit, level: float, tolerance: float, seed: int) -> tuple[Floats, Numbers, Numbers]:
    """Each item's chance to be the strongest, and the ends of its interval of ranks."""
    if fit.latest_ranks[:3] != (level, tolerance, seed):
        fit.latest_ranks = level, tolerance, seed, _ranks(fit, level, tolerance, seed)
    drawn: tuple[Floats, Numbers, Numbers] = fit.latest_ranks[3]
    return drawn


def _ranks(fit: StoredFit, level: float, tolerance: float, seed: int) -> tuple[Floats, Numbers, Numbers]:
    tail = (1 - checked_level(level)) / 2
    if not checked_tolerance(tolerance):
        raise NotExact("the ranks of a fitted model are drawn at random", hint="Give a tolerance above 0.")
    gaps, chance = standings(fit), np.random.default_rng(seed % 2**64)
    lows, highs = _rank_intervals(gaps, tail, _draws_for(tail, tolerance, gaps), chance)
    if not fit.report.get("prior_estimated"):
        # Nothing has shrunk the estimates, so their own errors spread them out, and draws part them too well.
        ahead, behind = rank_sets.clear_gaps(gaps, np.full(len(lows), _reach(fit, level)))
        lows, highs = np.minimum(lows, 1 + ahead), np.maximum(highs, len(lows) - behind)
    return _first_chances(gaps, tolerance, chance), lows, highs


def _draws_for(share: float, tolerance: float, gaps: NormalGaps) -> int:
    count = max(
        share * (1 - share) * (_SURE / max(tolerance, 1e-9)) ** 2, 1 / max(tolerance, 1e-18), _FEWEST_DRAWS
    )
    limits.require_seconds(count * gaps.seconds_per_draw, f"drawing the ranks of {len(gaps.means):,} items")
    return 2 * math.ceil(count / 2)


def _rank_intervals(
    gaps: NormalGaps, tail: float, count: int, chance: np.random.Generator
) -> tuple[Numbers, Numbers]:
    size = len(gaps.means)
    limits.require_memory(2 * size * count + 16 * gaps.spread.size, f"drawing the ranks of {size:,} items")
    places, done = np.empty((size, count), np.uint16), 0
    for scores in gaps.draws(count, chance):
        places[scores.argsort(axis=1), np.arange(done, done + len(scores))[:, None]] = np.arange(size, 0, -1)
        done += len(scores)
    for start in range(0, size, 100):
        limits.checkpoint()
        places[start : start + 100].sort(axis=1)
    outside = int(tail * count)
    return places[:, outside].astype(np.int64), places[:, -1 - outside].astype(np.int64)


def _first_chances(gaps: NormalGaps, tolerance: float, chance: np.random.Generator) -> Floats:
    """No item is first more often than it beats the leader, so only those that might are drawn."""
    size, leader = len(gaps.means), int(gaps.means.argmax())
    leads = gaps.leads(slice(leader, leader + 1))[0]
    contenders = np.flatnonzero(leads < -NormalDist().inv_cdf(min(tolerance, 0.01) / 100 / size))
    field, chances = gaps.among(contenders), np.zeros(size)
    upsets = sum(math.erfc(lead / math.sqrt(2)) / 2 for lead in leads[contenders]) - 0.5
    count = _draws_for(min(upsets, 0.5), tolerance, field)
    wins = sum(
        np.bincount(scores.argmax(axis=1), minlength=len(contenders)) for scores in field.draws(count, chance)
    )
    chances[contenders] = wins / count
    return chances


def coefficients(fit: StoredFit) -> list[tuple[int, float | None, float | None, str]]:
    rated = fit.single()
    rows = fit.terms[0].get("coefficients", [])
    return [
        (number, row["coefficient"] and value, row["se"] if isinstance(row.get("se"), float) else None, name)
        for number, (row, value, name) in enumerate(
            zip(rows, rated.coefficients.tolist(), rated.features, strict=True), 1
        )
    ]
