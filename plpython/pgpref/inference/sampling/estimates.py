"""Estimates by sampling, with a bound that holds however many sessions feed an answer.

A session's estimate is a mean of N independent trials. The product of such means over sessions is an average,
over all ways of lining the trials up, of means of N independent worlds. So Hoeffding's bound for N worlds
holds for 1 - prod(1 - estimate), and N does not grow with the sessions.
"""

import math
from collections.abc import Sequence

from pgpref import limits
from pgpref.events.binding import Condition
from pgpref.inference.evidence import Component, components_of, log_likelihood
from pgpref.inference.sampling._draws import Judge, Sampler, Stream
from pgpref.inference.sampling.sources import SECONDS_PER_DRAWN_ITEM, Source, judge_of
from pgpref.models.ballots import from_ranking
from pgpref.models.laws import kernel_form, law_of
from pgpref.models.rankings import Items, Mallows, Mixture, PlackettLuce

FAILURE_CHANCE = 0.001
_GUIDED_DRAWS = 1_000
_WITNESSES = 8


def any_of(probability: float, voters: int) -> float:
    return float(voters > 0) if probability >= 1 else -math.expm1(voters * math.log1p(-probability))


def trials_for(tolerance: float) -> int:
    return math.ceil(min(math.log(2 / FAILURE_CHANCE) / 2 / tolerance / tolerance, 1e18))


def estimate(
    components: Sequence[Component], condition: Condition, voters: int, tolerance: float, seed: int
) -> tuple[float, float]:
    """The probability for one voter, and for any of the voters."""
    trials, stream = trials_for(tolerance), Stream(seed)
    size = len(components[0].law.items)
    seconds_per_draw = 1e-6 + SECONDS_PER_DRAWN_ITEM * size * (1 + condition.union.label_count / 20)
    task = f"sampling to a tolerance of {tolerance:g}"
    limits.require_seconds(2 * trials * seconds_per_draw, task)
    source = Source(components, 2 * trials, condition)

    # The pilot only picks the method, so that either estimate is unbiased.
    pilot = next((draws for draws in range(1, trials + 1) if source.holds_next(stream)), None)
    if pilot is None or pilot > trials / 4:
        limits.require_seconds(3 * trials * voters * seconds_per_draw, task)
        rare = _estimate_rare(components, condition, source, trials * max(voters, 1), stream)
        return rare, any_of(rare, voters)
    limits.require_seconds(trials * min(voters, pilot) * seconds_per_draw, task)
    hits = draws = 0
    for _ in range(trials):
        for _ in range(max(voters, 1)):
            draws += 1
            if source.holds_next(stream):
                hits += 1
                break
    return hits / draws, hits / trials if voters else 0.0


def _estimate_rare(
    components: Sequence[Component], condition: Condition, source: Source, draws: int, stream: Stream
) -> float:
    """Importance sampling, from the model and from Mallows models around rankings that satisfy the event.

    Under the balance heuristic no ranking adds more than 1 / draws, so plain sampling's bound still holds.
    """
    heaviest = max(components, key=lambda component: component.log_weight)
    law = heaviest.law
    by_worth = isinstance(law, PlackettLuce)
    likeliest = (
        sorted(law.items, key=dict(zip(*law, strict=True)).__getitem__)[::-1] if by_worth else law.items
    )
    centre = (*heaviest.prefix, *likeliest)
    judge = judge_of([condition], centre)
    number_of = {item: number for number, item in enumerate(centre)}
    phi = min(max(getattr(law, "phi", None) or 0.3, 0.01), 0.9)
    parts = [Mallows(witness, phi) for witness in _witnesses(judge, centre, stream)]
    guide = components_of(Mixture(centre, tuple(parts), (1.0,) * len(parts))) if parts else []

    total = 0.0
    for origin, count in [(source, draws), (Source(guide, _GUIDED_DRAWS), _GUIDED_DRAWS if guide else 0)]:
        for _ in range(count):
            ranking = origin.draw(stream)
            if judge.holds([number_of[item] for item in ranking]):
                ballot = from_ranking(ranking, "last")
                odds = (log_likelihood(guide, ballot) if guide else -math.inf) - log_likelihood(
                    components, ballot
                )
                total += (
                    math.exp(-odds) / _GUIDED_DRAWS
                    if odds > 600
                    else 1 / (draws + _GUIDED_DRAWS * math.exp(odds))
                )
    return min(total, 1.0)


def _witnesses(judge: Judge, centre: Items, stream: Stream) -> list[Items]:
    """Rankings near the centre in which the event holds, found by spreading out until some do."""
    found: list[tuple[int, ...]] = []
    for step in range(1, 21):
        sampler = Sampler(kernel_form(law_of(Mallows(centre, 1 - 0.75**step if step < 20 else 1.0))))
        for _ in range(_GUIDED_DRAWS):
            limits.checkpoint()
            ranking = sampler.draw(stream)
            if judge.holds(ranking):
                found.append(_sorted_while_it_holds(ranking, judge))
                if len(found) == 3 * _WITNESSES:
                    return _nearest(found, centre)
    return _nearest(found, centre)


def _nearest(rankings: list[tuple[int, ...]], centre: Items) -> list[Items]:
    by_distance = sorted(
        set(rankings), key=lambda ranking: sum(abs(n - rank) for rank, n in enumerate(ranking))
    )
    return [tuple([centre[number] for number in ranking]) for ranking in by_distance[:_WITNESSES]]


def _sorted_while_it_holds(ranking: list[int], judge: Judge) -> tuple[int, ...]:
    moved = True
    while moved:
        moved = False
        for rank in range(len(ranking) - 1):
            limits.checkpoint()
            if ranking[rank] > ranking[rank + 1]:
                swapped = [*ranking[:rank], ranking[rank + 1], ranking[rank], *ranking[rank + 2 :]]
                if judge.holds(swapped):
                    ranking, moved = swapped, True
    return tuple(ranking)
