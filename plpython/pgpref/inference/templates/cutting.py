"""Cut an event into disjoint templates, `block, pin, block, ..., block`, whose probabilities add.

Each accepting path of the minimal automaton is a template, and each step on it a *pin*: one item, whose
place costs the engine a dimension. So steps whose order does not matter are not pinned. They happen inside
a block, which is a small automaton of its own: a star with any number of leaves has one pin.

A *mark* is a first or last item whose rank is wanted afterwards; it is always a pin. An automaton cannot see
that an item is a label's last, so such items are read as separate, flagged symbols, and words that are
flagged wrongly are rejected.
"""

from collections.abc import Iterator, Sequence

from pgpref import limits
from pgpref.events._automaton import REJECT
from pgpref.events.automata import automaton_of, labels_in
from pgpref.events.formula import Formula, Gap, Term, atoms, bits, is_sole, mirror, mirror_term
from pgpref.inference.templates._scheduler import Templates

_DEAD, _SELF = -1, -2
_MAX_DEPTH = 200


class _OutOfEffort(Exception):
    pass


def templates_of(
    formula: Formula, letters: int, sole: int, marks: Sequence[Term], from_bottom: bool, effort: int
) -> Templates | None:
    """None if that takes more than about `effort` steps. Reading from the bottom may need fewer pins."""
    if from_bottom:
        formula, marks = mirror(formula, sole), [mirror_term(mark, sole) for mark in marks]
    try:
        builder = _Builder(_Minimal(formula, letters, sole, marks, effort))
        templates = builder.templates()
    except _OutOfEffort:
        return None
    if from_bottom:
        templates = [_reversed(template) for template in templates]
    return Templates(builder.moves, builder.is_final, templates)


def _reversed(template: tuple[int, ...]) -> tuple[int, ...]:
    flipped = list(template[::-1])
    flipped[1::3], flipped[2::3] = flipped[2::3], flipped[1::3]
    return tuple(flipped)


class _Minimal:
    """The minimal automaton over letters and flagged letters. Its states follow their successors."""

    def __init__(self, formula: Formula, letters: int, sole: int, marks: Sequence[Term], effort: int) -> None:
        self.letters = letters
        self.rows: list[list[int]] = []
        self.accepts: list[bool] = []
        self.marks_seen: list[int] = []
        self._effort = effort
        self._automaton = automaton_of(formula, letters)
        self._numbers: dict[object, int] = {}
        self._visited: dict[tuple[int, int], int] = {}

        gaps = [atom for atom in atoms(formula) if isinstance(atom, Gap)]
        terms = list(dict.fromkeys([*marks, *(term for gap in gaps for term in gap[:2] if term.is_last)]))
        self._all_terms = (1 << len(terms)) - 1
        self._all_marks = (1 << len(marks)) - 1
        end_of = {mask: letters + label for label, mask in enumerate(labels_in(formula))}
        # Per symbol: its letter, the terms that must not have been seen, those it sees, the labels it ends.
        self.symbols: list[tuple[int, int, int, list[int]]] = []
        flagged = []
        for letter in range(letters):
            own = [n for n, term in enumerate(terms) if term.letters >> letter & 1]
            lasts = sum([1 << n for n in own if terms[n].is_last])
            firsts = sum([1 << n for n in own]) - lasts
            ends = [end_of[1 << letter]] if 1 << letter in end_of and is_sole(1 << letter, sole) else []
            self.symbols.append((letter, lasts, firsts, ends))
            flags = lasts
            while flags:
                self.spend(10)
                ended = [end_of[terms[n].letters] for n in bits(flags) if terms[n].letters in end_of]
                flagged.append((letter, lasts, firsts | flags, ends + ended))
                flags = (flags - 1) & lasts
        self.symbols += flagged
        self.start = self._visit(self._automaton.start, 0, 0)
        self.rows.append([_DEAD] * len(self.symbols))

    def spend(self, steps: int) -> None:
        self._effort -= steps
        if self._effort < 0:
            raise _OutOfEffort
        limits.checkpoint()

    def _visit(self, state: int, seen: int, depth: int) -> int:
        if depth > _MAX_DEPTH:
            raise _OutOfEffort
        self.spend(len(self.symbols) * (1 + self._automaton.labels // 12))
        step = self._automaton.step
        row = []
        for letter, forbidden, sees, ends in self.symbols:
            after = REJECT if seen & forbidden else step(state, letter)
            for end in ends:
                after = step(after, end)
            target = after, seen | sees
            if after == REJECT:
                row.append(_DEAD)
            elif target == (state, seen):
                row.append(_SELF)
            else:
                row.append(
                    self._visited[target] if target in self._visited else self._visit(*target, depth + 1)
                )
        accepts = seen == self._all_terms and self._automaton.accepts(state)
        number = self._visited[state, seen] = self._number(row, accepts, seen & self._all_marks)
        return number

    def _number(self, row: list[int], accepts: bool, marks: int) -> int:
        """The only cycles are loops, so a state can only equal a successor or a state with the same row."""
        successors = set(row) - {_DEAD, _SELF}
        if not accepts and not successors:
            return _DEAD
        for other in successors:
            if (
                self.accepts[other] == accepts
                and self.marks_seen[other] == marks
                and self.rows[other] == [other if target == _SELF else target for target in row]
            ):
                return other
        number = self._numbers.setdefault((accepts, marks, *row), len(self.rows))
        if number == len(self.rows):
            self.rows.append([number if target == _SELF else target for target in row])
            self.accepts.append(accepts)
            self.marks_seen.append(marks)
        return number


class _Builder:
    def __init__(self, minimal: _Minimal) -> None:
        self._minimal = minimal
        # Stage 0 is a pin that has been placed.
        self.moves: list[list[int]] = [[_DEAD] * minimal.letters]
        self.is_final = [True]
        self._stages: dict[object, int] = {}
        self._from_state: dict[int, list[tuple[int, ...]]] = {}
        self._conflicts: dict[tuple[int, int], int] = {}
        self._loops: list[int] = []
        self._steps: list[int] = []
        for state, row in enumerate(minimal.rows[:-1]):
            loops = steps = 0
            for symbol, target in enumerate(row):
                if target == state:
                    loops |= 1 << symbol
                elif target != _DEAD:
                    steps |= 1 << symbol
            self._loops.append(loops)
            self._steps.append(steps)

    def templates(self) -> list[tuple[int, ...]]:
        return [] if self._minimal.start == _DEAD else self._templates_from(self._minimal.start)

    def _templates_from(self, entry: int) -> list[tuple[int, ...]]:
        if entry in self._from_state:
            return self._from_state[entry]
        minimal = self._minimal
        free, states = self._widest_block(entry)
        templates: list[tuple[int, ...]] = []
        if accepting := frozenset([state for state in states if minimal.accepts[state]]):
            templates.append((self._block(entry, free, accepting),))
        exits: dict[tuple[int, int], list[int]] = {}
        for state in states:
            for way_out in self._exits(state, free):
                exits.setdefault(way_out, []).append(state)
        for (target, letters), ends in exits.items():
            marks = minimal.marks_seen[target] ^ minimal.marks_seen[entry]
            head = self._block(entry, free, frozenset(ends)), self._pin(letters), marks
            tails = self._templates_from(target)
            minimal.spend(5 * len(tails))
            templates += [head + tail for tail in tails]
        self._from_state[entry] = templates
        return templates

    def _exits(self, state: int, free: int) -> Iterator[tuple[int, int]]:
        """Each state that a pin leads to, with the letters that lead there."""
        letters: dict[int, int] = {}
        for symbol in bits(self._steps[state] & ~free):
            target = self._minimal.rows[state][symbol]
            letters[target] = letters.get(target, 0) | 1 << self._minimal.symbols[symbol][0]
        yield from letters.items()

    def _widest_block(self, entry: int) -> tuple[int, list[int]]:
        """Greedily, the symbols that can come in any order from this state, and the states they reach."""
        block = self._loops[entry], [entry]
        for symbol in bits(self._steps[entry]):
            if not block[0] >> symbol & 1:
                block = self._closed_block(entry, block[0] | 1 << symbol) or block
        return block

    def _closed_block(self, entry: int, free: int) -> tuple[int, list[int]] | None:
        """A pin must be a step, so a block takes every symbol that loops on any of its states."""
        minimal = self._minimal
        states, known = [entry], {entry}
        for state in states:
            if self._loops[state] & ~free:
                return self._closed_block(entry, free | self._loops[state])
            for symbol in bits(self._steps[state] & free):
                target = minimal.rows[state][symbol]
                is_marked = (
                    symbol >= minimal.letters or minimal.marks_seen[target] != minimal.marks_seen[state]
                )
                if is_marked or self._conflicting(state, symbol) & free:
                    return None
                if target not in known:
                    known.add(target)
                    states.append(target)
        minimal.spend(len(states))
        return free, states

    def _conflicting(self, state: int, symbol: int) -> int:
        """The symbols that lead elsewhere when they come before this one than after it."""
        if (state, symbol) not in self._conflicts:
            rows = self._minimal.rows
            self._minimal.spend(len(rows[state]) // 4)
            pairs = enumerate(zip(rows[state], rows[rows[state][symbol]], strict=True))
            self._conflicts[state, symbol] = sum(
                [1 << n for n, (lead, end) in pairs if rows[lead][symbol] != end]
            )
        return self._conflicts[state, symbol]

    def _block(self, state: int, free: int, ends: frozenset[int]) -> int:
        """The stage that takes the free letters from this state and must stop at one of the ends."""
        key = state, free, ends
        if key not in self._stages:
            self._minimal.spend(self._minimal.letters // 4 + 1)
            row = self._minimal.rows[state][: self._minimal.letters]
            moves = [_DEAD] * len(row)
            for letter in bits(self._steps[state] & free):
                moves[letter] = self._block(row[letter], free, ends)
            for letter in bits(self._loops[state]):
                moves[letter] = len(self.moves)
            self._add_stage(key, moves, state in ends)
        return self._stages[key]

    def _pin(self, letters: int) -> int:
        if letters not in self._stages:
            self._add_stage(letters, [(letters >> n & 1) - 1 for n in range(self._minimal.letters)], False)
        return self._stages[letters]

    def _add_stage(self, key: object, moves: list[int], is_final: bool) -> None:
        self._stages[key] = len(self.moves)
        self.moves.append(moves)
        self.is_final.append(is_final)
