"""Exact inference for any model and any event over a few dozen items at most."""

import math
from functools import partial

from pgpref import limits
from pgpref.errors import OverBudget
from pgpref.inference.automata import automaton_of
from pgpref.inference.binding import Problem
from pgpref.inference.template_engine import Mass
from pgpref.kernels.draws import Stream
from pgpref.kernels.foresight import Foresight
from pgpref.kernels.subsets import Lattice
from pgpref.models.laws import Law, kernel_form

_SECONDS_PER_STEP = 4e-9
_STEPS_PER_EDGE = 30
_BYTES_PER_SET, _BYTES_PER_ENTRY = 64, 12
_PROBES, _DEEPEST_PROBE = 16, 10
_STEPS_TO_SET_UP_PROBES = 2e6


class SubsetSearch:
    def __init__(self, problem: Problem, law: Law, keeps_all: bool = False) -> None:
        automaton = automaton_of(problem.formula, len(problem.alphabet.signatures))
        self._new_lattice = partial(Lattice, automaton, Foresight(automaton), problem.word, kernel_form(law))
        self.lattice = self._new_lattice(keeps_all)
        self._size = len(problem.word)
        self._keeps_all = keeps_all

    def estimate(self, trial_seconds: float) -> tuple[float, float]:
        """Seconds and bytes. They depend on the event and the evidence, so a short trial shows the growth."""
        trial_steps = trial_seconds / _SECONDS_PER_STEP
        if self.lattice.solve(trial_steps) is not None:
            return self.lattice.work * _SECONDS_PER_STEP, 0
        layers: list[tuple[float, float]] = list(self.lattice.sizes)
        (earlier_sets, _), (sets, entries) = layers[max(len(layers) - 2, 0)], layers[-1]
        # Assume that each layer keeps the same share of the growth that free subsets would have.
        known = len(layers) - 1
        share = min(sets / earlier_sets * known / (self._size - known + 1), 1) if known else 1
        states, spare_steps = max(entries / sets, 1), 2 * trial_steps - _STEPS_TO_SET_UP_PROBES
        for depth in range(known + 1, self._size + 1):
            sets *= share * (self._size - depth + 1) / depth
            if spare_steps > 0 and depth <= min(self._size // 2, _DEEPEST_PROBE):
                found, spent = self._probe(depth)
                states, spare_steps = max(states, found), spare_steps - spent
            layers.append((sets, sets * states))
        steps = sum(
            [depth * (_STEPS_PER_EDGE * sets + entries) for depth, (sets, entries) in enumerate(layers)]
        )
        # Two layers of sets are held at a time, but the older one's entries are freed as the newer's grow.
        overlap = 1 if self._keeps_all else 1.5
        memory = [overlap * _BYTES_PER_SET * sets + _BYTES_PER_ENTRY * entries for sets, entries in layers]
        return steps * _SECONDS_PER_STEP, sum(memory) if self._keeps_all else max(memory)

    def _probe(self, depth: int) -> tuple[float, float]:
        """The mean number of states of a few random sets in a layer, and the steps spent counting them."""
        stream, sets, entries, steps = Stream(depth), 0, 0, 0.0
        for _ in range(_PROBES):
            probe = self._new_lattice(False)
            shuffled = sorted(range(self._size), key=lambda _: stream.uniform())
            probe.barred = sum([1 << item for item in shuffled[depth:]])
            probe.solve(math.inf)
            steps += probe.work
            for reached, states in probe.sizes[depth : depth + 1]:
                sets, entries = sets + reached, entries + states
        return entries / max(sets, 1), steps

    def finish(self) -> Mass:
        seconds = limits.Host.max_seconds()
        result = self.lattice.solve(seconds / _SECONDS_PER_STEP)
        if result is None:
            raise OverBudget(
                f"exact inference outgrew its estimate and pref.max_seconds ({seconds:g})",
                hint="Raise pref.max_seconds, or ask through pref.query with a tolerance.",
            )
        return Mass(*result)
