# mypy: allow-untyped-decorators, no-warn-return-any
"""Tests of an event on single rankings, and the sampler that keeps those which pass."""

from array import array
from collections.abc import Sequence
from typing import Any

import cython
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref._memory import Arena
from cython.cimports.pgpref.events._automaton import Automaton
from cython.cimports.pgpref.models.samplers._sampler import Sampler, Stream

from pgpref.events.automata import automaton_of
from pgpref.events.binding import Problem


def judge_for(problem: Problem) -> Any:
    return Judge(automaton_of(problem.formula, len(problem.alphabet.signatures)), problem.word)


@cython.final
@cython.cclass
class Judge:
    """Tests rankings of one word against an automaton."""

    automaton: Automaton
    size: cython.Py_ssize_t
    word: cython.p_int
    spelled: cython.p_int  # the ranking in hand, in letters
    memory: Arena

    def __init__(self, automaton: Automaton, word: Sequence[int]) -> None:
        if max(word) >= automaton.letters:
            raise ValueError("the word does not fit the automaton")
        self.automaton, self.size, self.memory = automaton, len(word), Arena()
        self.word, self.spelled = self.memory.copy(word), self.memory.ints(self.size)

    @cython.cfunc
    @cython.exceptval(check=False)
    def test(self, ranking: cython.p_int) -> cython.bint:
        for i in range(self.size):
            self.spelled[i] = self.word[ranking[i]]
        return self.automaton.matches(self.spelled, self.size)

    def holds(self, ranking: Sequence[int]) -> bool:
        numbers: cython.int[::1] = array("i", [ranking[rank] % self.size for rank in range(self.size)])
        return bool(self.test(cython.address(numbers[0])))

    def verdicts(self, sampler: Sampler, stream: Stream, count: cython.Py_ssize_t) -> bytearray:
        """For each of `count` fresh draws, the character 1 if the event holds, or else 0."""
        if sampler.size != self.size:
            raise ValueError("the sampler does not fit the word")
        verdicts = bytearray(count)
        characters: cython.p_char = verdicts
        for number in range(count):
            characters[number] = ord("0") + self.test(sampler.next(stream))
        return verdicts

    def tries(
        self, sampler: Sampler, stream: Stream, trials: cython.longlong, most: cython.longlong
    ) -> tuple[int, int]:
        """Each trial draws until the event holds, at most `most` times. Give the hits and the draws."""
        if sampler.size != self.size:
            raise ValueError("the sampler does not fit the word")
        hits: cython.longlong = 0
        draws: cython.longlong = 0
        _trial: cython.longlong
        _draw: cython.longlong
        for _trial in range(trials):
            for _draw in range(most):
                draws += 1
                if self.test(sampler.next(stream)):
                    hits += 1
                    break
        return hits, draws


@cython.final
@cython.cclass
class RejectingSampler(Sampler):  # type: ignore[misc]
    """Keeps the draws in which the evidence holds, which has about this `chance`."""

    prior: Sampler
    evidence: Judge

    def __init__(self, prior: Sampler, evidence: Judge, chance: float) -> None:
        if prior.size != evidence.size:
            raise ValueError("the sampler does not fit the word")
        Sampler.__init__(self, prior.size, 1.5 * prior.seconds / max(chance, 1e-300))
        self.prior, self.evidence = prior, evidence

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def fill(self, stream: Stream, ranking: cython.p_int) -> cython.int:
        memcpy(ranking, self.prior.next(stream), 4 * self.size)
        return not self.evidence.test(ranking)
