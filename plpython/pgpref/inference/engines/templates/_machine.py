# mypy: allow-untyped-decorators, no-warn-return-any
"""Templates as one machine that takes the items in reference order, whatever their word.

A state is the stages of one template's blocks, and which of its pins are placed. Block j begins with pin j.
"""

from collections.abc import Sequence

import cython
from cython.cimports.pgpref._memory import Arena, Buffer
from cython.cimports.pgpref.inference.engines.templates._machine import (
    MOST_CUTS,
    MOST_STAGES,
    Link,
    Numbering,
    Placement,
    PlaneState,
)
from cython.cimports.pgpref.inference.engines.templates._scheduler import Templates

from pgpref.inference.engines.templates.cases import Case

_MOST_STATES = cython.declare(cython.int, 256)


@cython.final
@cython.cclass
class Machine:
    """Its states are only counted until it is built. If they are too many, `state_count` is -1."""

    def __init__(self, cases: Sequence[tuple[Case, Templates]], letters: int) -> None:
        self.letters, self.cases, self.numbering_memory = letters, list(cases), Buffer(True)
        self.state_count = self.template_count = self.most_cuts = 0
        templates: Templates
        for number, (_, templates) in enumerate(cases):
            template = templates.templates
            for _ in range(templates.count):
                room = self.numbering_memory.reserve(cython.sizeof(Numbering) * (self.template_count + 1))
                self.numberings = cython.cast(cython.pointer[Numbering], room)
                own = self.numberings + self.template_count
                own.case, own.moves, own.is_final = number, templates.moves, templates.is_final
                if not self._number(own, template) or self.state_count + own.states > _MOST_STATES:
                    self.state_count, self.template_count = -1, 0
                    return
                self.state_count += own.states
                self.template_count += 1
                self.most_cuts = max(self.most_cuts, own.cuts)
                template += 2 + 3 * template[0]

    def _number(self, numbering: cython.pointer[Numbering], template: cython.p_int) -> cython.bint:
        """A template without pins gets a cut at the bottom. Stage 0 takes no letter, and is a placed pin."""
        numbering.cuts, numbering.states = max(template[0], 1), 1
        if numbering.cuts > MOST_CUTS:
            return False
        for block in range(numbering.cuts + 1):
            digit, is_real = numbering.digits + block, block <= template[0]
            digit.pin = template[3 * block - 1] if block and is_real else 0
            digit.marks = template[3 * block] if block and is_real else 0
            digit.stages[0], digit.count = template[3 * block + 1] if is_real else 0, 1
            done: cython.int = 0
            while done < digit.count:
                for letter in range(self.letters):
                    after = numbering.moves[digit.stages[done] * self.letters + letter]
                    for known in range(digit.count):
                        after = -1 if digit.stages[known] == after else after
                    if after >= 0:
                        if digit.count == MOST_STAGES:
                            return False
                        digit.stages[digit.count] = after
                        digit.count += 1
                done += 1
            digit.unit = numbering.states
            numbering.states *= digit.count * (2 if digit.pin else 1)
            if numbering.states > _MOST_STATES:
                return False
        return True

    def build(self) -> cython.void:
        self.memory, self.entry_memory, self.link_memory = Arena(True), Buffer(True), Buffer(True)
        room = self.memory.zeros(cython.sizeof(PlaneState) * self.state_count)
        self.states = cython.cast(cython.pointer[PlaneState], room)
        self.is_idle, self.first_entry = self.memory.ints(self.letters), self.memory.ints(self.letters + 1)
        self.first_link = self.memory.ints(self.letters + 1)
        first: cython.int = 0
        for n in range(self.template_count):
            self._list_states(self.numberings + n, self.states + first)
            first += self.numberings[n].states
        is_ranked: cython.bint = sum([len(case.marks) for case, _ in self.cases]) > 0
        for letter in range(self.letters):
            self.first_entry[letter + 1] = self.first_entry[letter]
            self.first_link[letter + 1] = self.first_link[letter]
            self.is_idle[letter], first = not is_ranked, 0
            for n in range(self.template_count):
                self._list_entries(self.numberings + n, first, letter)
                first += self.numberings[n].states

    def _list_states(
        self, numbering: cython.pointer[Numbering], states: cython.pointer[PlaneState]
    ) -> cython.void:
        flat: list[int] = []
        for clause in self.cases[numbering.case][0].clauses:
            flat.append(len(clause))
            for a, b, most in clause:
                flat += [_pin_of(numbering, a), _pin_of(numbering, b), most]
        clauses, length = self.memory.copy(flat), len(flat)
        for state in range(numbering.states):
            accepts: cython.bint = True
            for block in range(numbering.cuts + 1):
                digit = numbering.digits + block
                value = state // digit.unit
                accepts &= numbering.is_final[digit.stages[value % digit.count]]
                accepts &= not digit.pin or value // digit.count % 2
            states[state] = PlaneState(numbering.cuts, state == 0, accepts * length, clauses)

    def _list_entries(
        self, numbering: cython.pointer[Numbering], first: cython.int, letter: cython.int
    ) -> cython.void:
        moves, letters = numbering.moves + letter, self.letters
        for target in range(first, first + numbering.states):
            for block in range(numbering.cuts + 1):
                digit = numbering.digits + block
                value = (target - first) // digit.unit
                stage = value % digit.count
                is_placed: cython.bint = not digit.pin or value // digit.count % 2
                for source in range(digit.count):
                    if moves[digit.stages[source] * letters] == digit.stages[stage]:
                        self._add(
                            letter,
                            Placement(target, target + (source - stage) * digit.unit, block, 0, is_placed),
                        )
                if moves[digit.stages[stage] * letters] != digit.stages[stage]:
                    self.is_idle[letter] = False
                if is_placed and moves[digit.pin * letters] == 0:
                    self._add(letter, Placement(target, target - digit.count * digit.unit, block, 1, 0))
                    self.is_idle[letter] = False

    def _add(self, letter: cython.int, entry: Placement) -> cython.void:
        count = self.first_entry[letter + 1] + 1
        self.entries = cython.cast(
            cython.pointer[Placement], self.entry_memory.reserve(cython.sizeof(Placement) * count)
        )
        self.entries[count - 1], self.first_entry[letter + 1] = entry, count
        count = self.first_link[letter + 1]
        for known in range(count - 1, self.first_link[letter] - 1, -1):
            if self.links[known].target != entry.target:
                break
            if self.links[known].source == entry.source:
                return
        self.links: cython.pointer[Link] = cython.cast(
            cython.pointer[Link], self.link_memory.reserve(8 * count + 8)
        )
        self.links[count], self.first_link[letter + 1] = Link(entry.target, entry.source), count + 1


@cython.cfunc
@cython.exceptval(check=False)
def _pin_of(numbering: cython.pointer[Numbering], mark: cython.int) -> cython.int:
    """From 0. Mark -1, which has rank 0, keeps its number."""
    for block in range(1, numbering.cuts + 1 if mark >= 0 else 0):
        if numbering.digits[block].marks >> mark & 1:
            return block - 1
    return -1
