"""Exact inference for any model and any event over a few dozen items at most."""

from pgpref import limits
from pgpref.errors import OverBudget
from pgpref.inference.automata import automaton_of
from pgpref.inference.binding import Problem
from pgpref.inference.template_engine import Mass
from pgpref.kernels.subsets import Lattice
from pgpref.models.laws import Law, kernel_form

_SECONDS_PER_STEP = 4e-9
_STEPS_PER_EDGE = 30
_BYTES_PER_SET, _BYTES_PER_ENTRY = 64, 12


class SubsetSearch:
    def __init__(self, problem: Problem, law: Law, keeps_all: bool = False) -> None:
        automaton = automaton_of(problem.formula, len(problem.alphabet.signatures))
        self.lattice = Lattice(automaton, problem.word, kernel_form(law), keeps_all)
        self._size = len(problem.word)
        self._keeps_all = keeps_all

    def estimate(self, trial_seconds: float) -> tuple[float, float]:
        """Seconds and bytes. They depend on the event and the evidence, so a short trial shows the growth."""
        if self.lattice.solve(trial_seconds / _SECONDS_PER_STEP) is not None:
            return self.lattice.work * _SECONDS_PER_STEP, 0
        layers: list[tuple[float, float]] = list(self.lattice.sizes)
        (earlier_sets, _), (sets, entries) = layers[max(len(layers) - 2, 0)], layers[-1]
        # Assume that each layer keeps the same share of the growth that free subsets would have.
        known = len(layers) - 1
        share = min(sets / earlier_sets * known / (self._size - known + 1), 1) if known else 1
        states = max(entries / sets, 1)
        for depth in range(known, self._size):
            sets *= share * (self._size - depth) / (depth + 1)
            layers.append((sets, sets * states))
        steps = sum(
            [depth * (_STEPS_PER_EDGE * sets + entries) for depth, (sets, entries) in enumerate(layers)]
        )
        memory = sorted([_BYTES_PER_SET * sets + _BYTES_PER_ENTRY * entries for sets, entries in layers])
        return steps * _SECONDS_PER_STEP, sum(memory) if self._keeps_all else 1.5 * memory[-1]

    def finish(self) -> Mass:
        seconds = limits.Host.max_seconds()
        result = self.lattice.solve(seconds / _SECONDS_PER_STEP)
        if result is None:
            raise OverBudget(
                f"exact inference outgrew its estimate and pref.max_seconds ({seconds:g})",
                hint="Raise pref.max_seconds, or ask through pref.query with a tolerance.",
            )
        return Mass(*result)
