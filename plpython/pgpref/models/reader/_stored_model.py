# mypy: allow-untyped-decorators, no-warn-return-any
"""Read a stored model into arrays.

It takes insertion models, Plackett-Luce and mixtures of those, given one ranked ballot and any pairs.
"""

import cython
from cython.cimports.libc.string import memcmp, memset
from cython.cimports.pgpref._interner import Interner
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.models.reader._cursor import JsonCursor, StoredName, Vocabulary, place_of
from cython.cimports.pgpref.models.reader._stored_ballot import NO_TIER, StoredBallot
from cython.cimports.pgpref.models.reader._stored_model import (
    COMPONENTS_KEY,
    CONDITIONED,
    EVIDENCE_KEY,
    ITEMS_KEY,
    KIND_KEY,
    MALLOWS,
    MIXTURE,
    PLACKETT_LUCE,
    PRIOR_KEY,
    RIM,
    StoredLaw,
)

from pgpref import limits

_MOST_BYTES = cython.declare(cython.Py_ssize_t, 4 << 20)
_MOST_ITEMS = cython.declare(cython.int, limits.MAX_ITEMS)
_SEARCHES_PER_INDEX = cython.declare(cython.int, 10)  # which take as long as building it
# Both are in the order of their enumerations.
_KINDS = cython.declare(
    Vocabulary, Vocabulary(b"mallows generalized_mallows rim plackett_luce mixture conditioned")
)
_KEYS = cython.declare(
    Vocabulary, Vocabulary(b"phi phis insertion worths weights kind items components prior evidence")
)
_EVIDENCE_KEYS = cython.declare(Vocabulary, Vocabulary(b"ballot"))


@cython.final
@cython.cclass
class StoredModel:
    """The last model that was read. A step that gives False leaves the text to the `json` module."""

    def __init__(self) -> None:
        self.cursor, self.ballot = JsonCursor(), StoredBallot()
        self.numbers_of_items = Interner(0, _MOST_ITEMS, "items", True)
        self.known_items: frozenset[str] | None = None
        self.size = self.prior_length = self.prior_number = 0
        self.prior_memory, self.pair_memory = Buffer(True), Buffer(True)

    def read(self, model: str) -> cython.bint:
        if len(model) > _MOST_BYTES:
            return False
        self.cursor.start(model)
        start = self.cursor.at
        self.is_conditioned = self._conditioned()
        if not self.is_conditioned:
            if self.cursor.has_failed:
                return False
            self.cursor.at = start
        return (self.is_conditioned or self._prior()) and self.cursor.is_done()

    def add_ballot(self, ballot: str) -> cython.bint:
        """Evidence for a model that has been read and has none. If it gives False, read the model again."""
        if self.is_conditioned or not self.prior_length or len(ballot) > _MOST_BYTES:
            return False
        self.cursor.start(ballot)
        return self._ballot() and self.cursor.is_done()

    def items(self) -> tuple[str, ...]:
        return tuple([self.names[i].text[: self.names[i].length].decode("utf-8") for i in range(self.size)])

    def item_set(self) -> frozenset[str]:
        if self.known_items is None:
            self.known_items = frozenset(self.items())
        return self.known_items

    def ranks_all(self, names: Interner) -> bool:
        found: cython.Py_ssize_t = 0
        for item in range(self.size):
            found += names.find(self.names[item].text, self.names[item].length) >= 0
        return found == names.count

    def _conditioned(self) -> cython.bint:
        """It gives False, and the cursor has not failed, at the first sign of another kind."""
        cursor = self.cursor
        seen: cython.int = 0
        evidence: cython.p_const_char = cython.NULL  # if it must wait for the prior
        while (key := cursor.next_key(_KEYS, cython.address(seen))) >= 0:
            if key == EVIDENCE_KEY and not seen >> PRIOR_KEY & 1:
                evidence = cursor.at
                cursor.skip()
            elif key == PRIOR_KEY or key == EVIDENCE_KEY:
                if not (self._prior() if key == PRIOR_KEY else self._evidence()):
                    return cursor.fail()
            elif key != KIND_KEY or cursor.choice(_KINDS) != CONDITIONED:
                return False
        if cursor.has_failed or seen != 1 << KIND_KEY | 1 << PRIOR_KEY | 1 << EVIDENCE_KEY:
            return False
        if evidence:
            end, cursor.at = cursor.at, evidence
            if not self._evidence():
                return cursor.fail()
            cursor.at = end
        return True

    def _prior(self) -> cython.bint:
        """One that repeats the last is not read again."""
        cursor, length = self.cursor, self.prior_length
        if 0 < length <= cursor.end - cursor.at and not memcmp(cursor.at, self.prior_text, length):
            cursor.at += length
        elif not self._new_prior():
            return False
        memset(self.tiers, 0, 4 * self.size)
        self.tier_count, self.covers, self.has_ranking = 1, True, False
        self.leader_count = self.pair_count = 0
        return True

    def _new_prior(self) -> cython.bint:
        cursor = self.cursor
        length: cython.Py_ssize_t = cursor.end - cursor.at
        # A name takes at least three characters, a number two, and a law more than twenty.
        items, numbers, laws = min(length // 3, _MOST_ITEMS) + 1, length // 2 + 1, length // 20 + 1
        room = (cython.sizeof(StoredName) + 8) * items + cython.sizeof(StoredLaw) * laws + 12 * numbers
        self.names = cython.cast(cython.pointer[StoredName], self.prior_memory.reserve(room))
        self.parts = cython.cast(cython.pointer[StoredLaw], self.names + items)
        self.free_number = cython.cast(cython.p_double, self.parts + laws)
        self.tiers = cython.cast(cython.p_int, self.free_number + numbers)
        self.leaders, self.free_order = self.tiers + items, self.tiers + 2 * items
        self.prior_text, self.prior_length, self.part_count, self.size = cursor.at, 0, 0, 0
        self.prior_number += 1
        self.known_items, self.searches = None, 0
        if self.numbers_of_items.count:
            self.numbers_of_items.clear()
        if not self._model(False):
            return False
        self.prior_length = cursor.at - self.prior_text
        # The names point into these.
        self.prior_source, self.prior_unescaped = cursor.text, cursor.unescaped
        return True

    def _model(self, is_part: cython.bint) -> cython.bint:
        """A law, or a mixture unless it is part of one."""
        cursor = self.cursor
        law = StoredLaw(-1, 1, self.free_order, cython.NULL)
        seen: cython.int = 0
        count: cython.Py_ssize_t = 0
        while (key := cursor.next_key(_KEYS, cython.address(seen))) >= 0:
            if key < KIND_KEY:
                law.numbers = self.free_number
                count = self._numbers()
            elif key == KIND_KEY:
                law.kind = cursor.choice(_KINDS)
            elif key == COMPONENTS_KEY and not is_part:
                while cursor.next_element(self.part_count):
                    if not self._model(True):
                        return False
            elif key != ITEMS_KEY or not self._items():
                return False
        if cursor.has_failed or not 0 <= law.kind <= MIXTURE:
            return False
        if seen != 1 << KIND_KEY | 1 << law.kind | 1 << (
            COMPONENTS_KEY if law.kind == MIXTURE else ITEMS_KEY
        ):
            return False
        if not _are_valid(law, count, self.part_count if law.kind == MIXTURE else self.size):
            return False
        if law.kind == MIXTURE:
            for part in range(count):
                self.parts[part].weight = law.numbers[part]
        else:
            self.parts[self.part_count] = law
            self.part_count += 1
        return True

    def _items(self) -> cython.bint:
        """The first list names the items, and any other must put them in an order."""
        cursor, order = self.cursor, self.free_order
        name = cython.declare(StoredName)
        count: cython.int = 0
        while cursor.next_element(count):
            if count == (self.size or _MOST_ITEMS) or not cursor.name(cython.address(name)):
                return False
            if not self.size:
                self.names[count] = name
            order[count] = self._item(name) if self.size else count
            if order[count] < 0:
                return False
            count += 1
        self.free_order += count
        if self.size:
            return count == self.size and _is_permutation(order, count)
        self.size = count
        return count > 0

    def _item(self, name: StoredName) -> cython.int:
        """Its number, or -1."""
        if self.searches < _SEARCHES_PER_INDEX:
            self.searches += 1
            return place_of(name, self.names, self.size)
        known = self.numbers_of_items
        for item in range(0 if known.count else self.size):
            known.number(self.names[item].text, self.names[item].length)
        return known.find(name.text, name.length) if known.count == self.size else -1

    def _numbers(self) -> cython.Py_ssize_t:
        """Read a number, or arrays of them, and give how many there were."""
        cursor, first = self.cursor, self.free_number
        depth: cython.Py_ssize_t = 0
        while not cursor.has_failed:
            while cursor.take(ord("[")):
                depth += 1
            self.free_number[0] = cursor.number()
            self.free_number += 1
            while depth and not cursor.take(ord(",")):
                depth = depth - 1 if cursor.take(ord("]")) else cursor.fail()
            if not depth:
                break
        return self.free_number - first

    def _evidence(self) -> cython.bint:
        cursor = self.cursor
        count: cython.Py_ssize_t = 0
        while cursor.next_element(count):
            seen: cython.int = 0
            while cursor.next_key(_EVIDENCE_KEYS, cython.address(seen)) >= 0:
                if not self._ballot():
                    return False
            if not seen:
                return False
            count += 1
        return not cursor.has_failed

    def _ballot(self) -> cython.bint:
        return self.ballot.read(self.cursor) and (self._pairs() if self.ballot.is_pairs else self._ranking())

    def _pairs(self) -> cython.bint:
        ballot = self.ballot
        self.pairs = cython.cast(
            cython.p_int, self.pair_memory.reserve(8 * self.pair_count + 4 * ballot.count)
        )
        for number in range(ballot.count // 2):
            pair = self.pairs + 2 * self.pair_count
            pair[0] = self._item(ballot.mentions[2 * number].name)
            pair[1] = self._item(ballot.mentions[2 * number + 1].name)
            if min(pair[0], pair[1]) < 0 or pair[0] == pair[1]:
                return False
            self.pair_count += 1
        return True

    def _ranking(self) -> cython.bint:
        if self.has_ranking:
            return False
        ballot = self.ballot
        memset(self.tiers, 255, 4 * self.size)
        self.has_ranking, self.tier_count = True, ballot.tier_count
        ranked: cython.int = 0
        for number in range(ballot.count):
            tier = ballot.mentions[number].tier
            if tier == NO_TIER:
                continue
            item = self._item(ballot.mentions[number].name)
            if item < 0 or self.tiers[item] >= 0:
                return False
            # An item leads if it is alone in its tier, as all above it are.
            if tier == ranked:
                self.leaders[tier] = item
            self.leader_count = tier + 1 if tier == ranked else min(self.leader_count, tier)
            self.tiers[item] = tier
            ranked += 1
        self.covers = ballot.is_rest_last or ranked == self.size
        self.leader_count = min(self.leader_count, self.size - 1) if self.covers else 0
        if self.covers and ranked < self.size:
            for item in range(self.size):
                if self.tiers[item] < 0:
                    self.tiers[item] = self.tier_count
            self.tier_count += 1
        return True


@cython.cfunc
@cython.exceptval(check=False)
def _are_valid(law: StoredLaw, count: cython.Py_ssize_t, size: cython.Py_ssize_t) -> cython.bint:
    """Whether its `count` numbers suit so many items, or parts of a mixture."""
    most = 1e300 if law.kind == PLACKETT_LUCE or law.kind == MIXTURE else 1.0
    for number in range(count):
        if not law.numbers[number] <= most or (law.kind == PLACKETT_LUCE and not law.numbers[number]):
            return False
    return count == (1 if law.kind == MALLOWS else size * (size + 1) // 2 if law.kind == RIM else size)


@cython.cfunc
@cython.exceptval(check=False)
def _is_permutation(order: cython.p_int, size: cython.int) -> cython.bint:
    """Of numbers below `size`. A high bit marks each number that has been met."""
    met: cython.int = 1 << 30
    for i in range(size):
        order[order[i] & ~met] |= met
    for i in range(size):
        if order[i] < met:
            return False
        order[i] -= met
    return True
