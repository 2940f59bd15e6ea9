# mypy: allow-untyped-decorators, no-warn-return-any
"""Cut an event into disjoint templates, `block, pin, block, ..., block`, whose probabilities add.

Each accepting path of the minimal automaton is a template, and each step on it a *pin*: one item, whose
place costs the engine a dimension. So steps whose order does not matter are not pinned. They happen inside
a block, which is a small automaton of its own: a star with any number of leaves has one pin.

A *mark* is a first or last item whose rank is wanted afterwards; it is always a pin. An automaton cannot see
that an item is a label's last, so such items are read as separate, flagged symbols, and words that are
flagged wrongly are rejected.
"""

from collections.abc import Sequence

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref._memory import Arena, Buffer, HashTable
from cython.cimports.pgpref._paced import Paced
from cython.cimports.pgpref.events._automaton import Automaton

from pgpref import limits
from pgpref.events.automata import automaton_of, labels_in
from pgpref.events.formula import Formula, Gap, RankTerm, atoms, bits, mirror, mirror_term
from pgpref.inference.engines.templates._scheduler import Templates

_DEAD = cython.declare(cython.int, -1)
_SELF = cython.declare(cython.int, -2)
_MAX_DEPTH = cython.declare(cython.int, 200)


class _OutOfEffort(Exception):
    pass


def templates_of(
    formula: Formula, letters: int, sole: int, marks: Sequence[RankTerm], from_bottom: bool, effort: int
) -> Templates | None:
    """None if that takes more than about `effort` steps. Reading from the bottom may need fewer pins."""
    if from_bottom:
        formula, marks = mirror(formula, sole), [mirror_term(mark, sole) for mark in marks]
    try:
        minimal: _Minimal = _Minimal(formula, letters, sole, marks, effort)
        builder: _Builder = _Builder(minimal)
        templates = [] if minimal.start == _DEAD else builder.templates_from(minimal.start)
    except _OutOfEffort:
        return None
    if from_bottom:
        templates = [_reversed(template) for template in templates]
    return Templates(builder.moves, builder.is_final, templates)


def _reversed(template: tuple[int, ...]) -> tuple[int, ...]:
    flipped = list(reversed(template))
    flipped[1::3], flipped[2::3] = flipped[2::3], flipped[1::3]
    return tuple(flipped)


@cython.final
@cython.cclass
class _Minimal:
    """The minimal automaton over letters and flagged letters. Its states follow their successors.

    A set of terms goes by its number in `term_sets`.
    """

    letters: cython.int
    width: cython.int  # how many symbols there are
    start: cython.int
    effort: cython.Py_ssize_t
    automaton: Automaton
    # Per symbol: its letter, the terms that must not have been seen, those it sees, the labels it ends.
    symbols: list[tuple[int, int, int, list[int]]]
    is_plain: bytearray  # per symbol: it is only its letter
    all_terms: int
    term_sets: list[int]
    all_marks: int
    mark_sets: list[int]
    numbers: dict[object, int]
    # Per state: a target for each symbol, whether it accepts, and the number of the marks that it has seen.
    rows: cython.p_int
    stride: cython.int
    states: cython.int
    row_memory: Buffer
    drafts: list[Buffer]  # the row that is being made at each depth
    visited: HashTable

    def __init__(
        self, formula: Formula, letters: int, sole: int, marks: Sequence[RankTerm], effort: int
    ) -> None:
        self.letters = letters
        self.effort = effort
        self.automaton = automaton_of(formula, letters)
        gaps = [atom for atom in atoms(formula) if isinstance(atom, Gap)]
        terms = list(dict.fromkeys([*marks, *[term for gap in gaps for term in gap[:2] if term.is_last]]))
        self.all_terms = _bit(len(terms)) - 1
        self.all_marks = _bit(len(marks)) - 1
        labels = labels_in(formula) if terms or sole else []
        self._list_symbols(terms, {mask: letters + n for n, mask in enumerate(labels)}, sole)
        self.width = len(self.symbols)
        self.is_plain = bytearray([not (last or sees or ends) for _, last, sees, ends in self.symbols])
        self.stride = self.width + 2
        self.term_sets, self.mark_sets, self.numbers = [0], [0], {("terms", 0): 0, ("marks", 0): 0}
        self.row_memory, self.drafts = Buffer(), []
        self.visited = HashTable(1, 1)
        self.start = self._visit(self.automaton.start, 0, 0)

    def _list_symbols(self, terms: list[RankTerm], end_of: dict[int, int], sole: int) -> None:
        self.symbols = []
        flagged = []
        for letter in range(self.letters):
            own = _bit(letter)
            firsts: int = 0
            lasts: int = 0
            for n, term in enumerate(terms):
                if term.letters & own and term.is_last:
                    lasts |= _bit(n)
                elif term.letters & own:
                    firsts |= _bit(n)
            ends = [end_of[own]] if own in end_of and own & sole else []
            self.symbols.append((letter, lasts, firsts, ends))
            flags = lasts
            while flags:
                self.spend(10)
                ended = [end_of[terms[n].letters] for n in bits(flags) if terms[n].letters in end_of]
                flagged.append((letter, lasts, firsts | flags, ends + ended))
                flags = (flags - 1) & lasts
        self.symbols += flagged

    @cython.cfunc
    def spend(self, steps: cython.Py_ssize_t) -> cython.int:
        if (self.effort - steps) >> 10 != self.effort >> 10:
            limits.checkpoint()
        self.effort -= steps
        if self.effort < 0:
            raise _OutOfEffort
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def row(self, state: cython.int) -> cython.p_int:
        return self.rows + state * self.stride

    @cython.cfunc
    def _numbered(self, masks: list[int], mask: int, kind: str) -> cython.int:
        number = self.numbers.setdefault((kind, mask), len(masks))
        if number == len(masks):
            masks.append(mask)
        return number

    @cython.cfunc
    @cython.exceptval(-9, check=True)
    def _visit(self, state: cython.int, seen: cython.int, depth: cython.int) -> cython.int:
        """The minimal state for a state of the automaton and a set of terms that have been seen."""
        key = cython.declare(uint64_t, cython.cast(uint64_t, seen) << 32 | state)
        entry: cython.Py_ssize_t = self.visited.find(cython.address(key))
        if entry >= 0:
            return cython.cast(cython.int, self.visited.records[2 * entry + 1])
        if depth > _MAX_DEPTH:
            raise _OutOfEffort
        self.spend(self.width * (1 + self.automaton.labels // 12))
        if depth == len(self.drafts):
            self.drafts.append(Buffer())
        memory: Buffer = self.drafts[depth]
        row: cython.p_int = cython.cast(cython.p_int, memory.reserve(4 * self.stride))
        terms = self.term_sets[seen]
        for symbol in range(self.width):
            after: cython.int
            now: cython.int = seen
            if self.is_plain[symbol]:
                after = self.automaton.step(state, symbol)
            else:
                letter, forbidden, sees, ends = self.symbols[symbol]
                after = 0 if terms & forbidden else self.automaton.step(state, letter)
                for end in ends:
                    after = self.automaton.step(after, end)
                if after and sees:
                    now = self._numbered(self.term_sets, terms | sees, "terms")
            if not after:
                row[symbol] = _DEAD
                continue
            row[symbol] = _SELF if after == state and now == seen else self._visit(after, now, depth + 1)
        row[self.width] = terms == self.all_terms and self.automaton.accepts(state)
        row[self.width + 1] = self._numbered(self.mark_sets, terms & self.all_marks, "marks") if seen else 0
        number: cython.int = self._number(row)
        entry = self.visited.add(cython.address(key))
        self.visited.records[2 * entry + 1] = number
        return number

    @cython.cfunc
    @cython.exceptval(-9, check=True)
    def _number(self, row: cython.p_int) -> cython.int:
        """The only cycles are loops, so a state can only equal a successor or a state with the same row."""
        # Of its successors it can equal only the latest, which has all the others as successors too.
        latest: cython.int = _DEAD
        i: cython.int
        for i in range(self.width):
            latest = max(latest, row[i])
        if latest == _DEAD and not row[self.width]:
            return _DEAD
        if latest != _DEAD:
            other: cython.p_int = self.row(latest)
            i = 0
            while i < self.stride and other[i] == (latest if row[i] == _SELF else row[i]):
                i += 1
            if i == self.stride:
                return latest
        spelled: bytes = cython.cast(cython.p_char, row)[: 4 * self.stride]
        number: cython.int = self.numbers.setdefault(spelled, self.states)
        if number == self.states:
            self.states += 1
            self.rows = cython.cast(cython.p_int, self.row_memory.reserve(4 * self.stride * self.states))
            for i in range(self.stride):
                self.row(number)[i] = number if row[i] == _SELF else row[i]
        return number


@cython.cfunc
def _bit(number: int) -> int:
    return 1 << number


@cython.final
@cython.cclass
class _Builder(Paced):  # type: ignore[misc]
    """A set of symbols is a byte for each."""

    minimal: _Minimal
    moves: list[list[int]]
    is_final: list[bool]
    stages: dict[object, int]
    from_state: dict[int, list[tuple[int, ...]]]
    # Per state and symbol: where its conflicts start in `conflict_memory`, or 0 before they are known.
    conflicts_at: cython.p_int
    conflicts_end: cython.int
    conflict_memory: Buffer
    # The symbols and states of the block that is being tried.
    free: cython.p_char
    reached: cython.p_int
    trial_of: cython.p_int  # per state: the last trial that reached it
    trial: cython.int
    memory: Arena

    def __init__(self, minimal: _Minimal) -> None:
        self.minimal = minimal
        # Stage 0 is a pin that has been placed.
        self.moves = [[_DEAD] * minimal.letters]
        self.is_final = [True]
        self.stages, self.from_state = {}, {}
        self.memory, self.conflict_memory, self.conflicts_end = Arena(), Buffer(), 1
        self.reached, self.trial_of = self.memory.ints(minimal.states), self.memory.ints(minimal.states)
        self.conflicts_at = self.memory.ints(minimal.states * minimal.width)
        self.free = cython.cast(cython.p_char, self.memory.zeros(minimal.width))

    @cython.cfunc
    def templates_from(self, entry: cython.int) -> list[tuple[int, ...]]:
        if entry in self.from_state:
            return self.from_state[entry]
        minimal: _Minimal = self.minimal
        free, states = self._widest_block(entry)
        templates: list[tuple[int, ...]] = []
        state: cython.int
        accepting = frozenset([state for state in states if minimal.row(state)[minimal.width]])
        if accepting:
            templates.append((self._block(entry, free, accepting),))
        exits: dict[tuple[int, int], list[int]] = {}
        for state in states:
            for way_out in self._exits(state, free).items():
                exits.setdefault(way_out, []).append(state)
        for (target, letters), ends in exits.items():
            marks = self._marks(target) ^ self._marks(entry)
            head = self._block(entry, free, frozenset(ends)), self._pin(letters), marks
            tails = self.templates_from(target)
            minimal.spend(5 * len(tails))
            templates += [head + tail for tail in tails]
        self.from_state[entry] = templates
        return templates

    @cython.cfunc
    def _marks(self, state: cython.int) -> int:
        return self.minimal.mark_sets[self.minimal.row(state)[self.minimal.width + 1]]

    @cython.cfunc
    def _exits(self, state: cython.int, free: cython.p_const_char) -> dict[int, int]:
        """Each state that a pin leads to, with the letters that lead there."""
        letters: dict[int, int] = {}
        row: cython.p_int = self.minimal.row(state)
        for symbol in range(self.minimal.width):
            if row[symbol] != state and row[symbol] != _DEAD and not free[symbol]:
                letters[row[symbol]] = letters.get(row[symbol], 0) | _bit(self.minimal.symbols[symbol][0])
        return letters

    @cython.cfunc
    def _widest_block(self, entry: cython.int) -> tuple[bytes, list[int]]:
        """Greedily, the symbols that can come in any order from this state, and the states they reach."""
        width: cython.int = self.minimal.width
        row: cython.p_int = self.minimal.row(entry)
        for symbol in range(width):
            self.free[symbol] = row[symbol] == entry
        free: bytes = self.free[:width]
        states = [entry]
        for symbol in range(width):
            if row[symbol] != _DEAD and not cython.cast(cython.p_char, free)[symbol]:
                memcpy(self.free, cython.cast(cython.p_char, free), width)
                self.free[symbol] = True
                count: cython.int = self._close_block(entry)
                if count:
                    free, states = self.free[:width], [self.reached[n] for n in range(count)]
        return free, states

    @cython.cfunc
    def _close_block(self, entry: cython.int) -> cython.int:
        """Count the states that the free symbols reach, or give 0 if they make no block.

        A pin must be a step, so a block takes every symbol that loops on any of its states.
        """
        minimal: _Minimal = self.minimal
        marks: cython.int = minimal.row(entry)[minimal.width + 1]
        self.trial += 1
        self.reached[0] = entry
        count: cython.int = 1
        done: cython.int = 0
        while done < count:
            state: cython.int = self.reached[done]
            row: cython.p_int = minimal.row(state)
            done += 1
            has_grown: cython.bint = False
            for symbol in range(minimal.width):
                if row[symbol] == state and not self.free[symbol]:
                    self.free[symbol] = has_grown = True
            if has_grown:
                self.trial += 1
                count, done = 1, 0
                continue
            for symbol in range(minimal.width):
                target: cython.int = row[symbol]
                if target == state or target == _DEAD or not self.free[symbol]:
                    continue
                is_marked: cython.bint = (
                    symbol >= minimal.letters or minimal.row(target)[minimal.width + 1] != marks
                )
                if is_marked or self._conflicts(state, symbol):
                    return 0
                if self.trial_of[target] != self.trial:
                    self.trial_of[target] = self.trial
                    self.reached[count] = target
                    count += 1
        minimal.spend(count)
        return count

    @cython.cfunc
    def _conflicts(self, state: cython.int, symbol: cython.int) -> cython.bint:
        """Whether a free symbol leads elsewhere when it comes before this one than after it."""
        minimal: _Minimal = self.minimal
        width: cython.int = minimal.width
        at: cython.p_int = self.conflicts_at + state * width + symbol
        conflicts: cython.p_char
        if not at[0]:
            minimal.spend(width // 4)
            conflicts = cython.cast(cython.p_char, self.conflict_memory.reserve(self.conflicts_end + width))
            at[0] = self.conflicts_end
            self.conflicts_end += width
            row: cython.p_int = minimal.row(state)
            after: cython.p_int = minimal.row(row[symbol])
            for other in range(width):
                end: cython.int = _DEAD if row[other] == _DEAD else minimal.row(row[other])[symbol]
                conflicts[at[0] + other] = end != after[other]
        self.spend(width // 16)
        conflicts = cython.cast(cython.p_char, self.conflict_memory.data) + at[0]
        free: cython.p_char = self.free
        found: cython.char = 0
        for other in range(width):
            found |= conflicts[other] & free[other]
        return found

    @cython.cfunc
    def _block(self, state: cython.int, free: bytes, ends: frozenset[int]) -> cython.int:
        """The stage that takes the free letters from this state and must stop at one of the ends."""
        key = state, free, ends
        known = self.stages.get(key)
        if known is not None:
            return known
        letters: cython.int = self.minimal.letters
        self.minimal.spend(letters // 4 + 1)
        row: cython.p_int = self.minimal.row(state)
        is_free: cython.p_const_char = free
        moves = [_DEAD] * letters
        for letter in range(letters):
            if is_free[letter] and row[letter] != state and row[letter] != _DEAD:
                moves[letter] = self._block(row[letter], free, ends)
        for letter in range(letters):
            if row[letter] == state:
                moves[letter] = len(self.moves)
        return self._add_stage(key, moves, state in ends)

    @cython.cfunc
    def _pin(self, letters: int) -> cython.int:
        known = self.stages.get(letters)
        if known is not None:
            return known
        moves = [_DEAD] * self.minimal.letters
        for letter in bits(letters):
            moves[letter] = 0
        return self._add_stage(letters, moves, False)

    @cython.cfunc
    def _add_stage(self, key: object, moves: list[int], is_final: bool) -> cython.int:
        self.stages[key] = len(self.moves)
        self.moves.append(moves)
        self.is_final.append(is_final)
        return len(self.moves) - 1
