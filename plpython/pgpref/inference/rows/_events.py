# mypy: allow-untyped-decorators, no-warn-return-any
"""The probability of one event on many rows, by a kernel that all the rows of one outline share.

An item's *kind* numbers its signature. A row's letters number the kinds that its entrants have.
"""

from collections.abc import Callable
from itertools import count
from typing import Any

import cython
from cython.cimports.libc.math import INFINITY, log
from cython.cimports.pgpref._interner import Interner
from cython.cimports.pgpref._memory import Arena, Buffer
from cython.cimports.pgpref.inference.engines.shared._kernel import RowKernel
from cython.cimports.pgpref.inference.rows._row import StoredRow
from cython.cimports.pgpref.models.reader._remainder import leaves_order
from cython.cimports.pgpref.models.reader._stored_model import MALLOWS, PLACKETT_LUCE, RIM

from pgpref import costs
from pgpref.caches import Shelf
from pgpref.events.binding import Condition
from pgpref.inference.methods import rows
from pgpref.inference.refusals import UnsuitedRow
from pgpref.plans import Plan

_MOST_LETTERS = cython.declare(cython.int, 256)
_HEAD = cython.declare(cython.int, 4)  # the numbers of an outline's key that come before its letters
_WORTH_KEEPING = cython.declare(cython.double, costs.WORTH_KEEPING)
_QUICK_SECONDS = cython.declare(cython.double, costs.NEGLIGIBLE)
_QUICK_BYTES = cython.declare(cython.double, 4 << 20)
_FAMILIES = {MALLOWS: rows.MALLOWS, RIM: rows.INSERTION, PLACKETT_LUCE: rows.PLACKETT_LUCE}

_scratch = cython.declare(Buffer, Buffer(True))
_answers: Shelf[tuple[object, str], float] = Shelf()
_alphabets: Shelf[tuple[int, tuple[int, ...]], int] = Shelf()
_kernels: Shelf[bytes, Any] = Shelf()
_known_kernel = cython.declare(object, _kernels.get)
_serial_numbers = count()


@cython.final
@cython.cclass
class EventRow(StoredRow):  # type: ignore[misc]
    union: Any
    signatures: tuple[int, ...]  # of each kind
    names: Interner
    kind_of_name: cython.p_int  # after a 0 for all other items
    tables: Arena
    serial_number: Any
    alphabet_number: cython.longlong  # the same for events whose kinds mean the same
    general: Any
    # Of the row in hand.
    kinds: cython.p_int  # of each item
    letters: cython.p_int  # of each kind
    word: cython.p_int
    by_worths: RowKernel | None
    by_slots: RowKernel | None
    seconds: float
    bytes: float

    def __init__(self, condition: Condition, general: Callable[[Any, str], float]) -> None:
        """`general` answers the rows for which no kernel is quick."""
        own = sorted({0, *condition.signatures.values()})
        self.union, self.general, self.serial_number = condition.union, general, next(_serial_numbers)
        self.signatures = tuple([signature | condition.common for signature in own])
        key, size = (self.union.serial_number, self.signatures), len(own) * (40 + self.union.label_count // 8)
        known = _alphabets.get(key)
        self.alphabet_number = _alphabets.keep(key, self.serial_number, size) if known is None else known
        self.tables, self.names = Arena(True), Interner(0, len(condition.signatures), "items", True)
        for name in condition.signatures:
            self.names.number_of(name)
        kind_of = dict(zip(own, count()))
        self.kind_of_name = self.tables.copy([0, *map(kind_of.__getitem__, condition.signatures.values())])
        self.letters = self.tables.ints(len(own))

    def probability(self, text: str) -> Any:
        chance = self.quick(text)
        return self.general(self, text) if chance is None else chance

    @cython.ccall
    def quick(self, text: str) -> Any:
        """The probability, or None unless the row has kernels that are within any budget."""
        if not (self.pose(text) and self.seconds < _QUICK_SECONDS and self.bytes < _QUICK_BYTES):
            return None
        try:
            if self.seconds < _WORTH_KEEPING:
                return self.answer()
            if (chance := _answers.get((self.serial_number, text))) is None:
                chance = _answers.keep((self.serial_number, text), self.answer(), len(text))
            return chance
        except UnsuitedRow:
            return None

    def plan(self, text: str) -> Plan[float] | None:
        """For the row by its kernels, if it has them. Running it may raise UnsuitedRow."""
        if not self.pose(text):
            return None
        kernel: RowKernel = self.by_worths if self.by_slots is None else self.by_slots
        return Plan(kernel.name, self.seconds, lambda: self.run(text), self.bytes, 0, kernel.rivals)

    def run(self, text: str) -> float:
        self.pose(text)
        return self.answer()

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def pose(self, text: str) -> cython.bint:
        """Read a row, and say whether there are kernels for its laws."""
        model = self.model
        if not model.read(text):
            return False
        self.kinds = cython.cast(
            cython.p_int, _scratch.reserve(4 * (3 * model.size + 2 * _MOST_LETTERS + _HEAD))
        )
        self.word, key = self.kinds + model.size, self.kinds + 2 * model.size
        for item in range(model.size):
            name = model.names[item]
            self.kinds[item] = self.kind_of_name[self.names.find(name.text, name.length) + 1]
        length = self.spell_outline(key)
        if not length:
            return False
        luce_parts: cython.int = 0
        # A ballot's ties leave a Mallows model some other insertion model.
        family: cython.int = MALLOWS if model.tier_count <= model.leader_count + 1 else RIM
        for part in range(model.part_count):
            if model.parts[part].kind == PLACKETT_LUCE:
                luce_parts += 1
            elif model.parts[part].kind != MALLOWS:
                family = RIM
        self.seconds = self.bytes = 0
        self.by_worths = self.kernel(key, length, PLACKETT_LUCE, luce_parts)
        self.by_slots = self.kernel(key, length, family, model.part_count - luce_parts)
        return self.seconds < INFINITY

    @cython.cfunc
    @cython.exceptval(check=False)
    def spell_outline(self, key: cython.p_int) -> cython.int:
        """Number the letters, and write the key of the outline. Give its length, or 0 for too many letters.

        The key has the alphabet's number, the family, and how many letters there are; then each letter's
        kind, each letter's size, and each leader's kind.
        """
        model, kinds, present = self.model, self.kinds, key + _HEAD
        size_of_kind = self.letters
        found: cython.int = 0
        for item in range(model.size):
            size_of_kind[kinds[item]] = 0
        for item in range(model.size):
            kind = kinds[item]
            if model.leader_count and model.tiers[item] < model.leader_count:
                continue
            if not size_of_kind[kind]:
                if found == _MOST_LETTERS:
                    return 0
                at = found
                while at and present[at - 1] > kind:
                    present[at] = present[at - 1]
                    at -= 1
                present[at] = kind
                found += 1
            size_of_kind[kind] += 1
        key[0], key[1], key[3] = self.alphabet_number >> 31, self.alphabet_number & 0x7FFFFFFF, found
        for letter in range(found):
            present[found + letter] = size_of_kind[present[letter]]
            self.letters[present[letter]] = letter
        for rank in range(model.leader_count):
            present[2 * found + rank] = kinds[model.leaders[rank]]
        return _HEAD + 2 * found + model.leader_count

    @cython.cfunc
    def kernel(
        self, key: cython.p_int, length: cython.int, family: cython.int, parts: cython.int
    ) -> RowKernel:
        """For so many of the row's laws, if any. It adds what they take to the row's seconds and bytes."""
        if not parts:
            return None
        has_order = leaves_order(self.model, family)
        key[2] = 2 * family + has_order
        spelled: bytes = cython.cast(cython.p_char, key)[: 4 * length]
        kernel: RowKernel = _known_kernel(spelled)
        if kernel is None:
            found = key[3]
            entrants = {self.signatures[key[_HEAD + n]]: key[_HEAD + found + n] for n in range(found)}
            leaders = [self.signatures[key[n]] for n in range(_HEAD + 2 * found, length)]
            kernel = rows.kernel_for(
                self.union, rows.Outline(_FAMILIES[family], has_order, entrants, leaders)
            )
            _kernels.keep(spelled, kernel, 4 * length + int(kernel.kept_bytes))
        self.seconds, self.bytes = self.seconds + parts * kernel.seconds, max(self.bytes, kernel.memory)
        return kernel

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def answer(self) -> float:
        if self.average(1) == -INFINITY:
            raise UnsuitedRow
        return min(self.means[0], 1)

    @cython.cfunc
    @cython.exceptval(1, check=True)
    def answer_part(self, part: cython.int, values: cython.p_double) -> float:
        law = self.law
        for i in range(law.size):
            self.word[i] = self.letters[self.kinds[law.entrants[i].item]]
        kernel: RowKernel = self.by_worths if law.kind == PLACKETT_LUCE else self.by_slots
        values[0] = kernel.chance(law, self.word, 0)
        return 0 if kernel.mass == 1 else log(kernel.mass)
