# mypy: allow-untyped-decorators, no-warn-return-any
"""The symbolic half of the template engine: which arrays exist after each item is inserted.

A template is `block, pin, block, ..., block`. A residual is what a template still asks of the items to come.
Equal residuals share one array, whichever templates they came from, and a cut between two blocks costs a
dimension only while it matters:

- it starts *virtual*, every place for it being equally likely, until an item tells its sides apart;
- it dissolves once its pin is placed and no later item can tell its sides apart.

An item that must rank above or below particular others adds a cut of its own, until the last of them comes.
"""

from collections.abc import Sequence
from itertools import chain

import cython
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memcpy, memset
from cython.cimports.pgpref._memory import Arena, HashTable
from cython.cimports.pgpref.inference.engines.templates._schedule import MAX_DIMENSIONS, Move, Schedule
from cython.cimports.pgpref.inference.engines.templates._scheduler import Cut, Residual

from pgpref import limits

_PLACED = cython.declare(cython.int, -1)  # as a pin
_CONTINUED = cython.declare(cython.int, -2)  # as a block: the rest of the one above
_DEAD = cython.declare(cython.int, -1)  # as a stage
_NO_ITEM = cython.declare(cython.int, -1)
_VIRTUAL = cython.declare(cython.int, -2)  # as an item


@cython.final
@cython.cclass
class Templates:
    """Each is (block, pin, marks, block, ...). `moves[stage][letter]` is -1 or a stage numbered no higher."""

    def __init__(
        self, moves: Sequence[Sequence[int]], is_final: Sequence[bool], templates: Sequence[Sequence[int]]
    ) -> None:
        self.stages = len(moves)
        self.letters = len(moves[0])
        self.count = len(templates)
        self.most_pins = max(map(len, templates), default=1) // 3
        self.memory = Arena(True)
        self.moves, self.is_final = self.memory.copy([*chain(*moves)]), self.memory.copy(is_final)
        self.templates = self.memory.copy([number for own in templates for number in (len(own) // 3, *own)])

    def kept_bytes(self) -> int:
        return 500 + 4 * (self.stages * (self.letters + 1) + self.count * (3 * self.most_pins + 2))


def schedule_of(
    templates: Templates,
    word: Sequence[int],
    above: dict[int, int],
    needed_until: dict[int, int],
    most_moves: int,
) -> Schedule | None:
    """Plan the insertion of a word, or give up past `most_moves`.

    `above[i]` has a bit for each item that must rank above item i, which keeps its cut until item
    `needed_until[i]` is inserted.
    """
    return _Scheduler(templates, word, above, needed_until).plan(most_moves)


@cython.final
@cython.cclass
class _Scheduler:
    templates: Templates
    size: cython.int
    step: cython.int
    most_cuts: cython.int
    residual_bytes: cython.Py_ssize_t
    overflowed: cython.bint
    above: dict[int, int]
    word: cython.p_int
    needed_until: cython.p_int
    side: cython.p_int  # per tracked item: 1 if it must be above the new item, -1 if below
    last_use: cython.p_int  # per letter
    same_as: cython.p_int  # per stage: the first that treats the letters to come alike, or _DEAD
    is_plain: cython.p_int  # per stage: it is satisfied, and no letter to come changes it
    current: cython.pointer[Residual]
    draft: cython.pointer[Residual]
    source: cython.int
    first_target: cython.int
    old: HashTable
    new: HashTable
    signatures: HashTable
    signature: cython.p_int
    schedule: Schedule
    memory: Arena

    def __init__(
        self, templates: Templates, word: Sequence[int], above: dict[int, int], needed_until: dict[int, int]
    ) -> None:
        if not word or max(word) >= templates.letters:
            raise ValueError("the word does not fit the templates")
        self.templates = templates
        self.size = len(word)
        self.above = above
        self.most_cuts = templates.most_pins + min(len(above), MAX_DIMENSIONS)
        self.residual_bytes = cython.sizeof(Residual) + self.most_cuts * cython.sizeof(Cut)
        self.memory = memory = Arena()
        self.word, self.last_use = memory.copy(word), memory.ints(templates.letters)
        self.current = cython.cast(cython.pointer[Residual], memory.zeros(self.residual_bytes))
        self.draft = cython.cast(cython.pointer[Residual], memory.zeros(self.residual_bytes))
        self.needed_until, self.side = memory.ints(self.size), memory.ints(self.size)
        self.same_as, self.is_plain = memory.ints(templates.stages), memory.ints(templates.stages)
        signature_words: cython.int = templates.letters // 2 + 1
        self.signature = memory.ints(2 * signature_words)
        for i in range(self.size):
            self.last_use[self.word[i]] = i + 1
            self.needed_until[i] = needed_until.get(i, 0) if needed_until else 0
        self.old = HashTable(self.residual_bytes // 8)
        self.new = HashTable(self.residual_bytes // 8)
        self.signatures = HashTable(signature_words, 1)
        self.schedule = Schedule()

    def plan(self, most_moves: cython.double) -> Schedule | None:
        number: cython.int
        self.step = -1
        self._compare_stages()
        self._start()
        for step in range(self.size):
            self.step = step
            self.schedule.end_layer()
            self.old, self.new = self.new, self.old
            self.new.clear()
            self.first_target = self.schedule.node_count
            if self.last_use[self.word[step]] == step + 1:
                self._compare_stages()
            is_ordered: cython.bint = step in self.above
            if is_ordered:
                self._find_sides(step)
            for number in range(self.old.count):
                self.source = self.first_target - self.old.count + number
                if self.source & 4095 == 4095:
                    limits.checkpoint()
                memcpy(self.current, self.old.records + number * self.old.width, self.residual_bytes)
                self._insert(is_ordered)
                if self.overflowed or self.schedule.move_count > most_moves:
                    return None
        self.schedule.end_layer()
        endings = []
        for number in range(self.new.count):
            memcpy(self.current, self.new.records + number * self.new.width, self.residual_bytes)
            endings.append([self.current.cuts[i + 1].marks for i in range(self.current.length)])
        self.schedule.finish(endings)
        return self.schedule

    def _find_sides(self, item: int) -> None:
        limits.checkpoint()
        for other, betters in self.above.items():
            self.side[other] = (self.above[item] >> other & 1) - (betters >> item & 1)

    @cython.cfunc
    def _compare_stages(self) -> cython.int:
        templates: Templates = self.templates
        self.signatures.clear()
        for stage in range(templates.stages):
            self.signature[templates.letters] = templates.is_final[stage]
            can_change: cython.bint = False
            for letter in range(templates.letters):
                target: cython.int = templates.moves[stage * templates.letters + letter]
                if target == _DEAD or self.last_use[letter] <= self.step + 1:
                    self.signature[letter] = _DEAD
                elif target == stage:
                    self.signature[letter] = _CONTINUED
                else:
                    self.signature[letter] = self.same_as[target]
                    can_change |= self.same_as[target] != _DEAD
            self.is_plain[stage] = not can_change
            self.same_as[stage] = _DEAD
            if can_change or templates.is_final[stage]:
                known: cython.Py_ssize_t = self.signatures.count
                entry: cython.Py_ssize_t = self.signatures.add(
                    cython.cast(cython.pointer[uint64_t], self.signature)
                )
                first: cython.pointer[uint64_t] = (
                    self.signatures.records + (entry + 1) * self.signatures.width - 1
                )
                if entry == known:
                    first[0] = stage
                self.same_as[stage] = first[0]
        if templates.stages * templates.letters > 10_000:
            limits.checkpoint()
        return 0

    @cython.cfunc
    def _start(self) -> cython.int:
        """Templates are disjoint, so none of those that can be met starts out equal to another."""
        at: cython.p_int = self.templates.templates
        i: cython.int
        for _ in range(self.templates.count):
            memset(self.draft, 0, self.residual_bytes)
            self.draft.length = at[0]
            self.draft.cuts[0] = Cut(_PLACED, 0, _NO_ITEM, at[1])
            for i in range(1, at[0] + 1):
                self.draft.cuts[i] = Cut(at[3 * i - 1], at[3 * i], _VIRTUAL, at[3 * i + 1])
            at += 2 + 3 * at[0]
            if self._canonical():
                self._node(0, 0)
        return 0

    @cython.cfunc
    def _node(self, dimensions: cython.int, span: cython.int) -> cython.int:
        number: cython.int = self.first_target + self.new.add(
            cython.cast(cython.pointer[uint64_t], self.draft)
        )
        if number == self.schedule.node_count:
            self.schedule.add_node(dimensions, span)
        return number

    @cython.cfunc
    @cython.exceptval(check=False)
    def _canonical(self) -> cython.bint:
        """Rename the draft's stages, and say whether the items to come can still satisfy each."""
        i: cython.int
        for i in range(self.draft.length + 1):
            cut: cython.pointer[Cut] = self.draft.cuts + i
            if cut.pin != _PLACED:
                cut.pin = self.same_as[cut.pin]
                if cut.pin == _DEAD:
                    return False
            if cut.block != _CONTINUED:
                cut.block = self.same_as[cut.block]
                if cut.block == _DEAD:
                    return False
        return True

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _after(self, stage: cython.int) -> cython.int:
        """The stage once it has taken the new item, if the items to come can still satisfy it."""
        target: cython.int = self.templates.moves[stage * self.templates.letters + self.word[self.step]]
        return _DEAD if target == _DEAD or self.same_as[target] == _DEAD else target

    @cython.cfunc
    @cython.exceptval(check=False)
    def _absorbs(self, stage: cython.int) -> cython.bint:
        """Whether the stage takes the new item and is none the different for it."""
        return self._after(stage) != _DEAD and self.same_as[self._after(stage)] == self.same_as[stage]

    @cython.cfunc
    def _insert(self, is_ordered: cython.bint) -> cython.int:
        """Try the new item as each pin, and in each run of blocks that it cannot tell apart."""
        cuts: cython.pointer[Cut] = self.current.cuts
        length: cython.int = self.current.length
        top: cython.int = 0
        bottom: cython.int = length
        i: cython.int
        for i in range(1, length + 1):
            if is_ordered and cuts[i].item >= 0:
                if self.side[cuts[i].item] > 0:
                    top = i
                elif self.side[cuts[i].item] < 0:
                    bottom = min(bottom, i - 1)
        is_tracked: cython.bint = self.needed_until[self.step] > self.step
        for i in range(top + 1, bottom + 1):
            if cuts[i].pin != _PLACED and self._after(cuts[i].pin) != _DEAD:
                memcpy(self.draft, self.current, self.residual_bytes)
                self.draft.cuts[i].pin = _PLACED
                self.draft.cuts[i].item = self.step
                self._emit(i, i)

        i = top
        while i <= bottom:
            first: cython.int = i
            owner: cython.int = i
            while cuts[owner].block == _CONTINUED:
                owner -= 1
            if not is_tracked and self._absorbs(cuts[owner].block):
                while i < bottom and cuts[i + 1].item == _VIRTUAL and self._absorbs(cuts[i + 1].block):
                    i += 1
            i += 1
            if self._after(cuts[owner].block) == _DEAD:
                continue
            memcpy(self.draft, self.current, self.residual_bytes)
            self.draft.cuts[owner].block = self._after(cuts[owner].block)
            if not is_tracked:
                self._emit(first, i)
            elif length == self.most_cuts:
                self.overflowed = True
            else:
                memcpy(self.draft.cuts + i + 1, cuts + i, (length + 1 - i) * cython.sizeof(Cut))
                self.draft.cuts[i] = Cut(_PLACED, 0, self.step, _CONTINUED)
                self.draft.length += 1
                self._emit(i, i)
        return 0

    @cython.cfunc
    def _emit(self, upper: cython.int, lower: cython.int) -> cython.int:
        """Record the move to the draft, in which the item lies between two cuts, or is the pin of one.

        The move numbers the real cuts alone. The draft loses the cuts that dissolve.
        """
        if not self._canonical():
            return 0
        cuts: cython.pointer[Cut] = self.draft.cuts
        length: cython.int = self.draft.length
        is_new_cut: cython.bint = length > self.current.length
        move = cython.declare(Move)
        memset(cython.address(move), 0, cython.sizeof(Move))
        move.source, move.is_pin = self.source, upper == lower
        kept: cython.int = 0
        dimensions: cython.int = 0
        placed_pins: cython.int = 0
        block_above: cython.int = cuts[0].block
        i: cython.int
        for i in range(1, length + 1):
            cut: Cut = cuts[i]
            was_real: cython.bint = cut.item != _VIRTUAL
            if upper == lower == i:
                was_real = not is_new_cut and self.current.cuts[i].item != _VIRTUAL
            elif i in (upper, lower) and not was_real:
                cut.item = _NO_ITEM  # the item tells its sides apart
            if cut.item >= 0 and self.needed_until[cut.item] <= self.step:
                cut.item = _NO_ITEM  # its item's last neighbour has come
            if cut.item != _VIRTUAL:
                move.cuts += 1
                if move.cuts > MAX_DIMENSIONS:
                    self.overflowed = True
                    return 0
                move.in_source |= was_real << move.cuts
                move.grows |= (upper < lower <= i) << move.cuts
                move.pins_above += cut.pin == _PLACED and i < lower
                if i == upper:
                    move.at = move.cuts
                # Beside a cut that dissolved, a virtual one would no longer be equally likely everywhere.
                has_real_neighbours: cython.bint = cuts[kept].item != _VIRTUAL and (
                    i == length or cuts[i + 1].item != _VIRTUAL or i + 1 in (upper, lower)
                )
                if has_real_neighbours and self._is_spent(cut, block_above):
                    move.dissolves |= 1 << move.cuts
                    continue
                move.in_target |= 1 << move.cuts
                dimensions += 1
                placed_pins += cut.pin == _PLACED
            if cut.block != _CONTINUED:
                block_above = cut.block
            kept += 1
            cuts[kept] = cut
        # Residuals are compared as bytes.
        memset(cuts + kept + 1, 0, (length - kept) * cython.sizeof(Cut))
        self.draft.length = kept
        move.target = self._node(dimensions, self.step + 1 - placed_pins)
        return self.schedule.add_move(cython.address(move))

    @cython.cfunc
    @cython.exceptval(check=False)
    def _is_spent(self, cut: Cut, block_above: cython.int) -> cython.bint:
        """Whether nobody will ask where the cut is, and no item to come can tell its sides apart."""
        if cut.pin != _PLACED or cut.item != _NO_ITEM or cut.marks:
            return False
        return cut.block == _CONTINUED or (cut.block == block_above and self.is_plain[block_above])
