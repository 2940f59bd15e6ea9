"""Exact inference for any model and any event over a few dozen items at most."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise, zip_longest

from pgpref import costs, limits
from pgpref.errors import OverBudget
from pgpref.events.automata import automaton_of
from pgpref.events.binding import Problem
from pgpref.events.formula import Formula, Match, atoms, leaves_of, metric_gaps, mirror
from pgpref.inference.components import Component
from pgpref.inference.engines.subsets._early_decision import EarlyDecision
from pgpref.inference.engines.subsets._lattice import Lattice
from pgpref.inference.engines.subsets._leaders import MAX_SIZE, LeaderSets, LeaderWords
from pgpref.inference.masses import ABSOLUTE, RELATIVE, Mass
from pgpref.inference.refusals import WAYS_OUT, NoExactMethod
from pgpref.models.protocol import ChanceTable, Law
from pgpref.models.samplers._sampler import Stream
from pgpref.plans import Offer, Plan

_STEPS_PER_EDGE = 30
_BYTES_PER_SET, _BYTES_PER_ENTRY = 64, 12
_PROBES, _DEEPEST_PROBE = 16, 10
_STEPS_TO_SET_UP_PROBES = 2e6
_PROBING_SHARE = 0.03
# Words take longer to name than sets, so there must be fewer of them.
_WORTHWHILE_SHARE = 0.8


def offers(problem: Problem, law: Law, log_scale: float) -> Iterator[Offer[Mass]]:
    def make(rival: float) -> Plan[Mass] | None:
        own = problem
        # The automaton settles a pattern's leaves early, so it should read towards the end that has more.
        if law.phi is not None and _has_more_roots(own.formula):
            own = own._replace(formula=mirror(own.formula, own.alphabet.sole), word=own.word[::-1])
        return SubsetSearch(own, law).plan(rival, log_scale)

    if takes(law):
        yield Offer(min(_unpruned_seconds(law), costs.PLAN_LATTICE), make)


def table_offers(
    component: Component, want_pairs: bool, most_planning: float
) -> Iterator[Offer[ChanceTable]]:
    """Sending the mass back up the lattice costs as much again."""

    def make(rival: float) -> Plan[Lattice] | None:
        plan = whole_lattice(component.problem(), component.law, rival)
        return plan._replace(seconds=2 * plan.seconds) if plan else None

    if takes(component.law):
        yield Offer(min(_unpruned_seconds(component.law), most_planning), make).then(
            lambda each: each.marginals(want_pairs)
        )


def whole_lattice(problem: Problem, law: Law, rival: float) -> Plan[Lattice] | None:
    """For a lattice that keeps its layers, and so gives marginals and draws."""
    search = SubsetSearch(problem, law, keeps_all=True)
    plan = search.plan(rival, RELATIVE)
    return plan.then(lambda _: search.lattice) if plan else None


def takes(law: Law) -> bool:
    return len(law.items) <= MAX_SIZE and bool(law.steps())


def _unpruned_seconds(law: Law) -> float:
    return costs.LATTICE_STEP * _STEPS_PER_EDGE * len(law.items) * 2.0 ** len(law.items)


def _has_more_roots(formula: Formula) -> bool:
    patterns = [atom for atom in atoms(formula) if isinstance(atom, Match)]
    roots = sum([pattern.parents.count(0) for pattern in patterns])
    return roots > sum([leaves_of(pattern).bit_count() for pattern in patterns]) and not metric_gaps(formula)


def _subwords(word: Sequence[int]) -> list[int]:
    """How many different words of each length are left by deleting letters."""
    counts = [1] + [0] * len(word)
    ending_in: dict[int, list[int]] = {}
    for letter in word:
        known, ending_in[letter] = ending_in.get(letter) or [0] * len(counts), [0, *counts[:-1]]
        counts = [count + new - old for count, new, old in zip(counts, ending_in[letter], known, strict=True)]
    return counts


class SubsetSearch:
    def __init__(self, problem: Problem, law: Law, keeps_all: bool = False) -> None:
        automaton = automaton_of(problem.formula, len(problem.alphabet.signatures))
        self._new_lattice = partial(Lattice, automaton, EarlyDecision(automaton), problem.word)
        self._law, self._size = law.steps(), len(problem.word)
        # The size of each layer if the event and the evidence remove nothing.
        self._widths = [math.comb(self._size, depth) for depth in range(self._size + 1)]
        words = _subwords(problem.word) if law.phi and not keeps_all else self._widths
        if sum(words) < _WORTHWHILE_SHARE * sum(self._widths):
            self._widths = words
            self._leader_sets: LeaderSets = LeaderWords(self._law, problem.word)
        else:
            self._leader_sets = LeaderSets(self._law)
        self.lattice = self._new_lattice(self._leader_sets, keeps_all)
        self._keeps_all = keeps_all

    def plan(self, rival: float, log_scale: float) -> Plan[Mass] | None:
        seconds, memory = self.estimate(min(costs.LATTICE_TRIAL, max(rival / 10, 1e-5)), rival)
        run = partial(self.finish, 10 * max(rival, seconds), log_scale)
        return None if self.lattice.has_lost_digits() else Plan("subsets", seconds, run, memory)

    def estimate(self, trial_seconds: float, rival_seconds: float = math.inf) -> tuple[float, float]:
        """Seconds and bytes. They depend on the event and the evidence, so a short trial shows the growth."""
        trial_steps = trial_seconds / costs.LATTICE_STEP
        if self.lattice.solve(trial_steps) is not None:
            return self.lattice.work * costs.LATTICE_STEP, 0
        sets = self._sets_by_layer()
        states = [entries / count for count, entries in self.lattice.sizes]
        states[-1] = max(states[-1], 1)
        spent, hopeless = 0.0, min(rival_seconds, 10 * limits.Host.max_seconds())
        for depth in range(len(states), min(self._size // 2, _DEEPEST_PROBE) + 1):
            # Work that looks long, and may still be chosen, is worth a closer look.
            seconds = self._cost(sets, states)[0]
            closer_look = _PROBING_SHARE * seconds / costs.LATTICE_STEP if seconds < hopeless else 0
            spare = max(2 * trial_steps, closer_look) - _STEPS_TO_SET_UP_PROBES - spent
            if spare <= 0:
                break
            found, steps = self._probe(depth, max(spare, 4 * trial_steps))
            states.append(max(states[-1], found))
            spent += steps
        return self._cost(sets, states)

    def _sets_by_layer(self) -> list[float]:
        """Assume that each layer keeps the same share of its free growth as the trial's last."""
        sets: list[float] = [count for count, _ in self.lattice.sizes]
        growth = [wider / narrower for narrower, wider in pairwise(self._widths)]
        share = min(sets[-1] / sets[-2] / growth[len(sets) - 2], 1) if len(sets) > 1 else 1
        widest = self._widths.index(max(self._widths))
        to_widest = widest - len(sets) + 1 if isinstance(self._leader_sets, LeaderWords) else 0
        for depth in range(len(sets), self._size + 1):
            # Words grow fastest while the rare letters last, so what holds those back soon matters less.
            fading = max(widest - depth, 0) / to_widest if to_widest > 0 else 1
            sets.append(sets[-1] * share**fading * growth[depth - 1])
        return sets

    def _cost(self, sets: list[float], states: list[float]) -> tuple[float, float]:
        """Seconds and bytes, if the sets of the layers past `states` have as many states as its last."""
        layers = list(zip_longest(sets, states, fillvalue=states[-1]))
        steps = sum([depth * count * (_STEPS_PER_EDGE + each) for depth, (count, each) in enumerate(layers)])
        steps += self._leader_sets.steps_per_item * self._size * sum(sets)
        # Two layers of sets are held at a time, but the older one's entries are freed as the newer's grow.
        overlap = 1 if self._keeps_all else 1.5
        memory = [count * (overlap * _BYTES_PER_SET + _BYTES_PER_ENTRY * each) for count, each in layers]
        return steps * costs.LATTICE_STEP, sum(memory) if self._keeps_all else max(memory)

    def _probe(self, depth: int, most_steps: float) -> tuple[float, float]:
        """The mean number of states of a few random sets in a layer, and the steps spent counting them."""
        stream, sets, entries, steps = Stream(depth), 0, 0, 0.0
        for _ in range(_PROBES):
            shuffled = sorted(range(self._size), key=lambda _: stream.uniform())
            barred = sum([1 << item for item in shuffled[depth:]])
            probe = self._new_lattice(LeaderSets(self._law, barred), False)
            probe.solve(math.inf)
            steps += probe.work
            for reached, states in probe.sizes[depth : depth + 1]:
                sets, entries = sets + reached, entries + states
            if steps > most_steps:
                break
        return entries / max(sets, 1), steps

    def finish(self, most_seconds: float = math.inf, log_scale: float = ABSOLUTE) -> Mass:
        seconds = min(limits.Host.max_seconds(), most_seconds)
        result = self.lattice.solve(seconds / costs.LATTICE_STEP)
        if result is None:
            raise OverBudget(
                f"exact inference outgrew its estimate and pref.max_seconds ({seconds:g})",
                hint=WAYS_OUT,
            )
        if not self.lattice.has_lost_digits():
            return Mass(*result)
        if log_scale < 0 or result[0] > 1e-300:
            raise NoExactMethod("this event is too unlikely to compute exactly under this model")
        return Mass(0.0, -math.inf)
