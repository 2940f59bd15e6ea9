"""Maximum likelihood for Mallows models and their mixtures, and the report on what was achieved."""

import math
import random
from itertools import permutations

import numpy as np

from pgpref import limits
from pgpref.fitting._design import Design
from pgpref.fitting.lattices import LatticeSet
from pgpref.fitting.mallows import mixtures
from pgpref.fitting.mallows.kemeny import Centre
from pgpref.fitting.mallows.likelihood import ByPairs, Covering, Summed, positions
from pgpref.fitting.mallows.mixtures import Em, Estimate
from pgpref.fitting.mallows.objectives import Composite, ExactLikelihood, MallowsPart, Objective
from pgpref.fitting.profile import Flags, Floats, Profile
from pgpref.fitting.reports import MAX_NAMED_IN_REPORT, Fitted, Progress, as_count, checked_total
from pgpref.models.laws.mallows import Mallows
from pgpref.models.mixture import Mixture
from pgpref.models.protocol import Model

MAX_EXHAUSTIVE = 6
_MAX_ROUNDS = 200

# Budgets are in steps of the kernels, not in seconds, so that a fit never depends on the machine.
_STEPS, _STEPS_PER_BALLOT = 2e9, 1e5
_STEPS_PER_CALL = 2e4
_STEPS_PER_SECOND = 1e9

_LIKELIHOOD = "the likelihood"
_PAIRS = "a composite likelihood, which takes each pair that a partial ballot orders as a separate ballot"
_METHODS = {
    (True, True): _LIKELIHOOD,
    (False, True): f"the likelihood, for a centre held fixed; the centre maximises {_PAIRS}",
    (False, False): f"{_PAIRS}; the likelihood itself is too costly for these ballots",
}


def fit(profile: Profile, count: int, progress: Progress = lambda _: None) -> Fitted:
    """Fit `count` components by a cheap objective, then by the exact one as far as that is affordable."""
    size, voters, partial = len(profile.items), profile.voters(), profile.partial
    task = f"fitting {count} component{'s' * (count > 1)} to {len(voters):,} ballots"
    limits.require_memory(64 * count * len(voters), task)
    pass_steps = profile.covering.pair_count() + partial.pair_count() + 10 * len(voters)
    pass_steps += size**2 * (100 if len(partial.voters) else 10) + _STEPS_PER_CALL
    starts = int(min(max(_STEPS / (20 * count * pass_steps), 4), 24))
    limits.require_seconds(pass_steps * (3 if count == 1 else 20 * count * starts) / _STEPS_PER_SECOND, task)

    covering, split = Covering(profile.covering, size, count), len(profile.covering.voters)
    objective = Objective(covering, split)
    if len(partial.voters):
        objective = Composite(covering, split, ByPairs(partial, size))
    estimate = _alternate(objective, MallowsPart(objective.first_order(voters), 1 / size), voters, progress)
    if count > 1:
        em = Em(objective, voters, progress)
        estimate = em.run(em.search(estimate.components[0], count, starts), mixtures.MAX_ITERATIONS, True)

    centre_is_exact = rest_is_exact = bool((np.diff(partial.starts) == 2).all())
    if len(partial.voters):
        exact, passes = (
            (objective, _budget(profile) / pass_steps)
            if rest_is_exact
            else _exact(profile, estimate, covering)
        )
        if exact is not None:
            objective, rest_is_exact = exact, True
            centre_is_exact = not isinstance(exact, ExactLikelihood) or exact.patience > 0
            refined = _refine(objective, estimate, voters, passes, progress)
            estimate = refined if centre_is_exact else refined._replace(centres=estimate.centres)

    phis = _phis(objective, estimate)
    loose = _never_compared(profile) | np.any([centre.loose for centre in estimate.centres], axis=0)
    loose |= size > 1 and 1 in phis
    counts = {"voters": checked_total(math.fsum(voters.data), "voters")}
    if silent := math.fsum(profile.covering.voters[profile.covering.are_silent(size)].data):
        counts["silent_voters"] = as_count(silent)
    report = {
        "maximised": _METHODS[centre_is_exact, rest_is_exact],
        "log_likelihood": estimate.value + 0.0 if rest_is_exact else None,
        **({} if rest_is_exact else {"composite_log_likelihood": estimate.value}),
        "converged": estimate.converged,
        "iterations": estimate.iterations,
        "centre_proven_best": count == 1 and estimate.centres[0].is_proven,
        "order_determined": not loose.any(),
        "undetermined_items": [profile.items[item] for item in np.flatnonzero(loose)[:MAX_NAMED_IN_REPORT]],
        "phi_at_bound": 0 in phis or 1 in phis,
    }
    return Fitted(_model(profile, estimate, phis).to_json(), counts | report)


def _alternate(objective: Objective, start: MallowsPart, voters: Floats, progress: Progress) -> Estimate:
    """One component: improve theta and the centre in turn until the centre stays."""
    order, theta = start.order, objective.best_theta(start, voters, True)
    rounds, converged = 0, False
    while not converged and rounds < _MAX_ROUNDS:
        rounds += 1
        progress(f"round {rounds} of the search for the centre")
        centre = objective.best_centre(MallowsPart(order, theta), voters, True)
        converged = centre.order == order or type(objective) is Objective
        if centre.order != order:
            order, theta = centre.order, objective.best_theta(MallowsPart(centre.order, theta), voters, True)
    value = float(voters @ objective.logs(MallowsPart(order, theta)))
    return Estimate((MallowsPart(order, theta),), np.ones(1), value, rounds, converged, (centre,))


def _budget(profile: Profile) -> float:
    return _STEPS + _STEPS_PER_BALLOT * len(profile.partial.voters)


def _exact(profile: Profile, estimate: Estimate, covering: Covering) -> tuple[ExactLikelihood | None, float]:
    """The exact objective, if at least phi can be fitted to it, and how many passes the budget allows."""
    size, count, lattice_set = len(profile.items), len(estimate.components), LatticeSet()
    if not all(lattice_set.add(*ballot) for ballot in profile.partial.each()):
        return None, 0
    lattices = lattice_set.lattices()
    steps = sum(lattices.mallows_steps(positions(order)) for order, _ in estimate.components)
    passes = _budget(profile) / (steps + count * _STEPS_PER_CALL)
    if passes < (15 if count == 1 else 150):
        return None, 0
    # A swap touches only the ballots that name one of its two items.
    touched = min(1, 2 * len(profile.partial.members) / len(profile.partial.voters) / size)
    patience = min(size, int(passes / (6 * size * touched)))
    summed = Summed(lattices, len(profile.partial.voters), count)
    return ExactLikelihood(covering, len(profile.covering.voters), summed, patience), passes


def _refine(
    objective: Objective, estimate: Estimate, voters: Floats, passes: float, progress: Progress
) -> Estimate:
    """Go on from an estimate by the exact objective, and spend what the budget leaves on other centres."""
    if len(estimate.components) > 1:
        return Em(objective, voters, progress).run(estimate, mixtures.MAX_ITERATIONS, True)
    start = estimate.components[0]
    size = len(start.order)
    if size <= MAX_EXHAUSTIVE and passes > 15 * math.factorial(size):
        return _try_every_centre(objective, size, voters)
    chance = random.Random(0)
    best = _alternate(objective, start, voters, progress)
    for _ in range(min(10, int(passes / (20 * size**2)))):
        order = tuple(sorted(start.order, key=lambda _: chance.random()))
        rival = _alternate(objective, MallowsPart(order, start.theta), voters, progress)
        if rival.value > best.value + 1e-12 * voters.sum():
            best = rival
    return best


def _try_every_centre(objective: Objective, size: int, voters: Floats) -> Estimate:
    values = {}
    for order in permutations(range(size)):
        limits.checkpoint()
        curve = objective.curve(order, voters)
        start = MallowsPart(order, max((0.0, 0.3, 1.0, 3.0), key=curve))
        theta = objective.best_theta(start, voters, True)
        values[MallowsPart(order, theta)] = curve(theta)
    top = max(values.values())
    best, *rivals = (each for each, value in values.items() if value >= top - 1e-11 * (voters.sum() - top))
    loose = np.zeros(size, bool)
    for rival in rivals:
        loose |= positions(rival.order) != positions(best.order)
    return Estimate((best,), np.ones(1), values[best], len(values), True, (Centre(best.order, True, loose),))


def _phis(objective: Objective, estimate: Estimate) -> list[float]:
    """A theta on its way to infinity is a phi of 0, unless some ballot needs what is left of it."""
    _, parts = mixtures.expect(objective, estimate.components, estimate.shares)
    phis = []
    for component, part in zip(estimate.components, parts, strict=True):
        is_zero = component.theta > 25 and not (part[objective.logs(component) < -20] > 1e-9).any()
        phis.append(0.0 if is_zero else math.exp(-component.theta))
    return phis


def _never_compared(profile: Profile) -> Flags:
    """The items that no chain of ballots links, in either direction, with the most compared item."""
    size, (starts, members, _, pairwise, _) = len(profile.items), profile.partial
    if not len(members) or not profile.covering.are_silent(size).all():
        return np.zeros(size, bool)
    places = np.arange(len(members)) - np.repeat(starts[:-1], np.diff(starts))
    begins = (places == 0) | (np.repeat(pairwise, np.diff(starts)) & (places % 2 == 0))
    links = Design(
        np.append(np.flatnonzero(begins), len(members)), members.astype(np.int64), np.ones(len(members)), size
    )
    links.join(np.arange(size), roots := np.arange(size))
    is_apart: Flags = roots != roots[np.bincount(members).argmax()]
    return is_apart


def _model(profile: Profile, estimate: Estimate, phis: list[float]) -> Model:
    models = [
        Mallows(tuple(profile.items[item] for item in component.order), phi)
        for component, phi in zip(estimate.components, phis, strict=True)
    ]
    if len(models) == 1:
        return models[0]
    pairs = zip(estimate.shares.tolist(), models, strict=True)
    shares, largest_first = zip(*sorted(pairs, key=lambda pair: -pair[0]), strict=True)
    return Mixture(largest_first[0].items, largest_first, shares)
