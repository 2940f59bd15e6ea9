"""Maximum likelihood for the Plackett-Luce model. The log-likelihood is concave in the log worths."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from pgpref import limits
from pgpref.fitting._plackett_luce import add_rankings
from pgpref.fitting.lattices import LatticeSet
from pgpref.fitting.profile import BallotRows, Floats, Profile, RowsBuilder, reached
from pgpref.models.rankings import PlackettLuce

MAX_ITERATIONS = 5_000
PRIOR_SD = 5.0
# Log worths within this bound leave room for every sum and ratio of worths in a double.
_MAX_LOG = 300.0
_MAX_STEP = 4.0
_TOLERANCE = 1e-10
_REMEMBERED_STEPS = 20

Function = Callable[[Floats], tuple[float, Floats]]


class _Likelihood:
    """Items that a ballot does not mention drop out of it, and unconnected sets of pairs are independent."""

    def __init__(self, profile: Profile) -> None:
        lone_pairs, lattice_set = RowsBuilder(), LatticeSet()
        pairwise = profile.partial.select(profile.partial.pairwise)
        lattice_voters, self.split_ballots = [], 0
        for (members, _, _), voters in zip(pairwise.each(), pairwise.voters.data, strict=True):
            is_split = False
            for piece in _connected_pieces(members):
                if len(piece) > 2 and lattice_set.add(piece, [], True):
                    lattice_voters.append(voters)
                else:
                    is_split |= len(piece) > 2
                    for first in range(0, len(piece), 2):
                        lone_pairs.add(piece[first : first + 2], voters)
            self.split_ballots += is_split
        self._lattices, self._lattice_voters = lattice_set.lattices(), np.array(lattice_voters)
        self._rankings: list[tuple[BallotRows, bool]] = [
            (profile.covering, True),
            (profile.partial.select(~profile.partial.pairwise), False),
            (lone_pairs.rows(), False),
        ]

    def __call__(self, logs: Floats) -> tuple[float, Floats]:
        worths, slope = np.exp(logs), np.zeros(len(logs))
        value = self._lattices.plackett_luce(logs, worths, self._lattice_voters, slope)
        for (starts, members, below, _, voters), rest_is_last in self._rankings:
            scratch = np.zeros((5, len(logs)))
            value += add_rankings(starts, members, below, voters, rest_is_last, logs, worths, slope, scratch)
        return value, slope


def _connected_pieces(members: list[int]) -> Iterator[list[int]]:
    if len(members) == 2:
        yield members
        return
    pairs = list(zip(members[::2], members[1::2], strict=True))
    groups = {item: [item] for item in members}
    for better, worse in pairs:
        small, large = sorted((groups[better], groups[worse]), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
    pieces: dict[int, list[int]] = {}
    for pair in pairs:
        pieces.setdefault(groups[pair[0]][0], []).extend(pair)
    yield from pieces.values()


def fit(
    profile: Profile, progress: Callable[[str], None] = lambda _: None
) -> tuple[PlackettLuce, dict[str, Any]]:
    """The worths sum to 1. Where the likelihood has no maximum, a weak prior supplies one."""
    size, likelihood, beats = len(profile.items), _Likelihood(profile), profile.beats()
    # The curvature in an item's log worth is of the order of the voters who name it.
    named = sum(
        np.bincount(rows.members, np.repeat(rows.voters, np.diff(rows.starts)), size)
        for rows in (profile.covering, profile.partial)
    ) + np.full(size, 1e-9 * profile.voters().sum())

    # A maximum exists just when every item beats every other through some chain (Ford, 1957).
    is_linked = bool((reached(0, beats) & reached(0, beats.T)).all())
    sd = math.inf if is_linked else PRIOR_SD
    while True:
        logs, iterations, converged = _maximise(
            partial(_with_prior, likelihood, sd), named + sd**-2, progress
        )
        if np.abs(logs).max() <= _MAX_LOG:
            break
        sd = min(sd / 2, PRIOR_SD)

    maximised, value = "the likelihood", likelihood(logs)[0] + 0.0
    if split := likelihood.split_ballots:
        maximised = (
            f"a composite likelihood, which takes the pairs of large ballots ({split:,}) as separate ballots"
        )
    if sd < math.inf:
        maximised += f", times a normal prior with sd {sd:g} on each log worth, because " + (
            "the best worths are too far apart to be stored"
            if is_linked
            else "some items are never beaten by the others, which leaves no single maximum"
        )
    report = {
        "maximised": maximised,
        "log_likelihood": None if split else value,
        **({"composite_log_likelihood": value} if split else {}),
        "converged": converged,
        "iterations": iterations,
        "worths_determined": sd == math.inf,
    }
    order = np.argsort(-logs.round(9), kind="stable")
    worths = np.exp(logs[order])
    return PlackettLuce(
        tuple(profile.items[item] for item in order), tuple((worths / worths.sum()).tolist())
    ), report


def _with_prior(likelihood: Function, sd: float, logs: Floats) -> tuple[float, Floats]:
    value, slope = likelihood(logs)
    return value - float(logs @ logs) / (2 * sd**2), slope - logs / sd**2


def _maximise(
    function: Function, curvature: Floats, progress: Callable[[str], None]
) -> tuple[Floats, int, bool]:
    """L-BFGS, written out because importing scipy.optimize takes longer than most fits.

    It stops early if the point leaves the range of log worths.
    """
    point = np.zeros(len(curvature))
    value, slope = function(point)
    history: deque[tuple[Floats, Floats]] = deque(maxlen=_REMEMBERED_STEPS)
    for iteration in range(MAX_ITERATIONS):
        converged = bool((np.abs(slope) <= _TOLERANCE * curvature).all())
        if converged or np.abs(point).max() > _MAX_LOG:
            return point, iteration, converged
        progress(f"iteration {iteration + 1}, log-likelihood {value:.10g}")
        step = _direction(slope, curvature, history)
        step *= min(1, _MAX_STEP / np.abs(step).max())
        for _ in range(40):
            limits.checkpoint()
            new_value, new_slope = function(point + step)
            # Near the top a gain is lost in rounding, but a slope that still rises proves one.
            if new_slope @ step >= 0 or new_value >= value + 1e-4 * (slope @ step):
                break
            step /= 2
        else:
            return point, iteration, False
        if (slope - new_slope) @ step > 0:
            history.append((step, slope - new_slope))
        point, value, slope = point + step, new_value, new_slope
    return point, MAX_ITERATIONS, False


def _direction(slope: Floats, curvature: Floats, history: deque[tuple[Floats, Floats]]) -> Floats:
    direction, factors = slope.copy(), []
    for step, change in reversed(history):
        factors.append(step @ direction / (step @ change))
        direction -= factors[-1] * change
    direction /= curvature
    if history:
        step, change = history[-1]
        direction *= step @ change / (change @ (change / curvature))
    for step, change in history:
        direction += (factors.pop() - change @ direction / (step @ change)) * step
    return direction
