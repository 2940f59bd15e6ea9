"""Confidence sets for true ranks (Mogstad, Romano, Shaikh and Wilhelm, "Inference for Ranks").

An item's rank is bounded by those that clearly lead it and those that it clearly leads. A lead is clear if it
is beyond what the largest error among the undecided pairs is likely to be.
"""

from statistics import NormalDist

import numpy as np

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.fitting.profile import Floats
from pgpref.fitting.ratings.gaps import DrawnGaps, Gaps, NormalGaps
from pgpref.fitting.ratings.matrices import Numbers
from pgpref.fitting.ratings.scatter import widening
from pgpref.models.protocol import Model

# Among more items, Bonferroni's bound is within a few percent of the simulated one.
MAX_SIMULATED = 200
_DRAWS_IN_THE_TAIL = 250
_MAX_SIMULATED_CELLS = 4e8
_CELLS_AT_ONCE = 1 << 20


def gaps_of(model: Model, level: float) -> Gaps:
    size, law = len(model.items), model.law
    if law and (normals := law.normals()):
        means, spread = map(np.asarray, normals.moments())
        return NormalGaps(-means, np.sqrt(spread) if len(spread) == size else spread.reshape(size, size))
    if law and (table := law.draw_table()) and (pairs := law.pair_chances()):
        limits.require_memory(80 * size**2 + 20 * size * table.count, f"the rank sets of {size:,} items")
        limits.require_seconds(2 * pairs.seconds, f"the rank sets of {size:,} items")
        return DrawnGaps(np.frombuffer(table.data, np.uint16).reshape(-1, size), np.array(pairs.run()), level)
    raise BadValue(
        "rank sets need estimates with errors: normal scores, correlated normals, draws, or a fit of ratings",
        hint="For the ranks in one random ranking from this model, use pref.rank_summary.",
    )


def rank_sets(gaps: Gaps, level: float, simultaneous: bool, seed: int) -> tuple[Numbers, Numbers, Numbers]:
    """Each item's rank by its estimate, and the ends of its set."""
    size = len(gaps.means)
    count = int(_DRAWS_IN_THE_TAIL / (1 - level))
    if (
        isinstance(gaps, NormalGaps)
        and size <= MAX_SIMULATED
        and count * (size + 10) ** 2 < _MAX_SIMULATED_CELLS
    ):
        bounds = _stepwise(gaps, level, simultaneous, count, seed)
    else:
        pairs = (size if simultaneous else 2) * max(size - 1, 1)
        bounds = _for_few_clusters(np.full(size, -NormalDist().inv_cdf((1 - level) / max(pairs, 2))), gaps)
    ahead, behind = clear_gaps(gaps, bounds)
    return 1 + np.searchsorted(np.sort(-gaps.means), -gaps.means), 1 + ahead, size - behind


def clear_gaps(gaps: Gaps, bounds: Floats) -> tuple[Numbers, Numbers]:
    """For each item, how many lead it by more than its bound, and how many it leads so."""
    size = len(bounds)
    ahead, behind = np.empty((2, size), np.int64)
    for start in range(0, size, step := max(_CELLS_AT_ONCE // size // 4, 32)):
        limits.checkpoint()
        rows = slice(start, start + step)
        leads = gaps.leads(rows)
        ahead[rows], behind[rows] = (
            (leads < -bounds[rows, None]).sum(axis=1),
            (leads > bounds[rows, None]).sum(axis=1),
        )
    return ahead, behind


def _stepwise(gaps: NormalGaps, level: float, simultaneous: bool, count: int, seed: int) -> Floats:
    """Each item's bound. A decided pair no longer counts towards the largest error, so it falls in steps."""
    size, everyone = len(gaps.means), slice(None)
    errors = np.vstack([*gaps.errors(count, np.random.default_rng(seed % 2**64))]).T.copy()
    deviations, leads = np.sqrt(gaps.variances(everyone)), gaps.leads(everyone)
    scales = np.divide(1, deviations, np.zeros((size, size)), where=deviations > 0)

    def bound_of(items: range) -> float:
        """For the pairs that hold one of these items. Each counts for each way round that is undecided."""
        bound, decided = np.inf, -1
        while (now := int((np.abs(leads[items]) > bound).sum())) > decided:
            largest, decided = np.zeros(count), now
            for item in items:
                limits.checkpoint()
                others = slice(item + 1 if simultaneous else 0, None)
                missed = (errors[item] - errors[others]) * scales[item, others, None]
                lead = leads[item, others]
                largest = np.maximum(largest, missed[lead <= bound].max(axis=0, initial=0))
                largest = np.maximum(largest, -missed[lead >= -bound].min(axis=0, initial=0))
            bound = min(bound, float(_for_few_clusters(np.quantile(largest, [level]), gaps)[0]))
        return bound

    if simultaneous:
        return np.full(size, bound_of(range(size)))
    return np.array([bound_of(range(item, item + 1)) for item in range(size)])


def _for_few_clusters(bounds: Floats, gaps: Gaps) -> Floats:
    """The errors have the reach of Student's t at 95%, but its tails are longer than the normal's."""
    if gaps.degrees == np.inf:
        return bounds
    level = 1 - 2 * NormalDist().cdf(-float(np.clip(bounds.max(), 0.1, 7.5)))
    return bounds * widening(gaps.degrees, level) / widening(gaps.degrees)
