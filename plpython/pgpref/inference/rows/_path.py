# mypy: allow-untyped-decorators, no-warn-return-any
"""From a model's stored text to the probability of one event, with a plan that rows share.

A row's *shape* is all that a plan depends on: how many entrants there are of each kind, the kinds of the
leaders, and the family of the law. An item's *kind* numbers its signature.
"""

from collections.abc import Callable, Mapping
from typing import Any

import cython
from cython.cimports.cpython.dict import PyDict_GetItem
from cython.cimports.cpython.unicode import PyUnicode_AsUTF8AndSize
from cython.cimports.libc.math import INFINITY, exp, log
from cython.cimports.pgpref._memory import Arena, Buffer
from cython.cimports.pgpref.inference.rows._kernel import RowKernel
from cython.cimports.pgpref.models.reader._remainder import Remainder, leaves_order
from cython.cimports.pgpref.models.reader._stored_model import (
    MALLOWS,
    PLACKETT_LUCE,
    RIM,
    NameIndex,
    StoredModel,
    StoredName,
)

from pgpref import limits
from pgpref.caches import SizedCache

_MOST_LETTERS = cython.declare(cython.int, 256)
# Keeping an answer costs about a fiftieth of this.
_WORTH_KEEPING = cython.declare(cython.double, 2e-5)
# As in the planner, the least work is within any budget.
_LEAST_SECONDS = cython.declare(cython.double, 1e-3)
_LEAST_BYTES = cython.declare(cython.double, 4 << 20)

_model = cython.declare(StoredModel, StoredModel())
_law = cython.declare(Remainder, Remainder(_model))
_scratch = cython.declare(Buffer, Buffer(True))
_answers: SizedCache[tuple[int, str], float] = SizedCache(16 << 20)
_paths = cython.declare(cython.longlong, 0)

# Takes a shape, its family, whether it has an order, its kinds, their counts, and the leaders.
Planner = Callable[[bytes, str, bool, list[int], list[int], list[int]], Any]


@cython.final
@cython.cclass
class RowPath:
    names: NameIndex
    kinds: cython.p_int  # of each name, after a 0 for all other items
    letters: cython.p_int  # of each kind, in the present row
    spellings: list[str]
    tables: Arena
    number: cython.longlong
    alphabet_number: cython.longlong
    kernels: Any
    plan: Any
    fallback: Any
    is_slow: cython.bint
    # Of the last row: what its kernels take, which is infinite without them, and the name of one.
    seconds = cython.declare(cython.double, visibility="readonly")
    memory = cython.declare(cython.double, visibility="readonly")
    method = cython.declare(str, visibility="readonly")

    def __init__(
        self,
        kinds: Mapping[str, int],
        alphabet_number: int,
        kernels: Mapping[bytes, Any],
        plan: Planner,
        fallback: Callable[["RowPath", str], float],
    ) -> None:
        """`kernels` has what `plan` has given. Paths whose kinds mean the same share an `alphabet_number`."""
        global _paths
        _paths += 1
        self.number, self.alphabet_number = _paths, alphabet_number
        self.kernels, self.plan, self.fallback = kernels, plan, fallback
        self.spellings = [name.replace("\\", "\\\\").replace('"', '\\"') for name in kinds]
        count: cython.int = len(kinds)
        self.tables, self.names = Arena(True), NameIndex()
        names = cython.cast(cython.pointer[StoredName], self.tables.zeros(cython.sizeof(StoredName) * count))
        self.kinds = self.tables.copy([0, *kinds.values()])
        self.letters = self.tables.ints(max(kinds.values(), default=0) + 1)
        length: cython.Py_ssize_t = 0
        for i in range(count):
            names[i].text = PyUnicode_AsUTF8AndSize(self.spellings[i], cython.address(length))
            names[i].length = length
        self.names.index(names, count)

    def probability(self, model: str) -> float:
        answer = self.known(model, False)
        return answer if answer >= 0 else self.fallback(self, model)

    @cython.ccall
    @cython.exceptval(-2, check=True)
    def known(self, model: str, is_patient: cython.bint) -> float:
        """-1 if the row has no kernel or, unless it `is_patient`, if that is not quick under any budget."""
        if self.is_slow and (kept := _answers.get((self.number, model))) is not None:
            return kept
        self.seconds = INFINITY
        if not _model.read(model):
            return -1
        size = _model.size
        kinds = cython.cast(cython.p_int, _scratch.reserve(4 * (3 * size + 2 * _MOST_LETTERS + 4)))
        word = kinds + size
        for item in range(size):
            kinds[item] = self.kinds[self.names.find(_model.names[item]) + 1]

        shape = word + size
        length = self.spell_shape(kinds, shape)
        luce_parts: cython.int = 0
        # A ballot's ties leave a Mallows model some other insertion model.
        family: cython.int = MALLOWS if _model.tier_count <= _model.leader_count + 1 else RIM
        for part in range(_model.part_count):
            if _model.parts[part].kind == PLACKETT_LUCE:
                luce_parts += 1
            elif _model.parts[part].kind != MALLOWS:
                family = RIM
        by_worths: RowKernel = self.kernel(shape, length, PLACKETT_LUCE) if luce_parts else None
        by_slots: RowKernel = self.kernel(shape, length, family) if luce_parts < _model.part_count else None
        seconds, memory = 0.0, 0.0
        kernel: RowKernel
        for part in range(_model.part_count):
            kernel = by_worths if _model.parts[part].kind == PLACKETT_LUCE else by_slots
            if kernel is None:
                return -1
            seconds, memory = seconds + kernel.seconds, max(memory, kernel.memory)
        self.seconds, self.memory, self.method = seconds, memory, kernel.name
        is_quick = seconds < _LEAST_SECONDS and memory < _LEAST_BYTES
        if not (is_quick or is_patient):
            return -1
        if is_quick and seconds > _WORTH_KEEPING and not self.is_slow:
            self.is_slow = True
            return self.known(model, is_patient)
        answer = self.mixed(kinds, word, by_worths, by_slots)
        self.is_slow = is_quick and seconds > _WORTH_KEEPING
        if answer < 0:
            self.seconds = INFINITY
        elif self.is_slow:
            _answers.keep((self.number, model), answer, len(model))
        return answer

    @cython.cfunc
    @cython.exceptval(check=False)
    def spell_shape(self, kinds: cython.p_int, shape: cython.p_int) -> cython.int:
        """Give its length, or 0 if there are too many letters. Number those.

        It is the alphabet's number, the family, how many letters, their kinds and counts, and the leaders.
        """
        present, letters = shape + 4, self.letters
        count: cython.int = 0
        for item in range(_model.size):
            letters[kinds[item]] = 0
        for item in range(_model.size):
            kind = kinds[item]
            if _model.leader_count and _model.tiers[item] < _model.leader_count:
                continue
            if not letters[kind]:
                if count == _MOST_LETTERS:
                    return 0
                at = count
                while at and present[at - 1] > kind:
                    present[at] = present[at - 1]
                    at -= 1
                present[at] = kind
                count += 1
            letters[kind] += 1
        shape[0], shape[1], shape[3] = self.alphabet_number >> 31, self.alphabet_number & 0x7FFFFFFF, count
        for letter in range(count):
            present[count + letter], letters[present[letter]] = letters[present[letter]], letter
        for rank in range(_model.leader_count):
            present[2 * count + rank] = kinds[_model.leaders[rank]]
        return 4 + 2 * count + _model.leader_count

    @cython.cfunc
    def kernel(self, shape: cython.p_int, length: cython.int, kind: cython.int) -> RowKernel:
        if not length:
            return None
        has_order = leaves_order(_model, kind)
        shape[2] = 2 * kind + has_order
        key: bytes = cython.cast(cython.p_char, shape)[: 4 * length]
        known = PyDict_GetItem(self.kernels, key)
        if known:
            return cython.cast(RowKernel, known)
        count, rest = shape[3], [shape[i] for i in range(4, length)]
        family = "luce" if kind == PLACKETT_LUCE else "mallows" if kind == MALLOWS else "insertion"
        return self.plan(key, family, has_order, rest[:count], rest[count : 2 * count], rest[2 * count :])

    @cython.cfunc
    @cython.exceptval(-2, check=True)
    def mixed(
        self, kinds: cython.p_int, word: cython.p_int, by_worths: RowKernel | None, by_slots: RowKernel | None
    ) -> float:
        """Each part weighs its prior weight times the probability of the evidence."""
        top, joint, total = -INFINITY, 0.0, 0.0
        for part in range(_model.part_count):
            weight = _model.parts[part].weight
            log_weight = _law.narrow(part) + (0 if weight == 1 else log(weight))
            if log_weight == -INFINITY:
                continue
            for i in range(_law.size):
                word[i] = self.letters[kinds[_law.entrants[i].item]]
            kernel: RowKernel = by_worths if _law.kind == PLACKETT_LUCE else by_slots
            kernel.mass = 1
            chance = kernel.chance(_law, word)
            if chance < 0 or _model.part_count == 1:
                return chance
            limits.checkpoint()
            log_weight += log(kernel.mass)
            if log_weight > top:
                scale = exp(top - log_weight)
                top, joint, total = log_weight, scale * joint, scale * total
            weight = exp(log_weight - top)
            joint, total = joint + weight * chance, total + weight
        return joint / total if total > 0 else -1
