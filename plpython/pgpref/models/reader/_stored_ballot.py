# mypy: allow-untyped-decorators, no-warn-return-any
"""Read a stored ballot into an array of the names that it mentions."""

import cython
from cython.cimports.pgpref._interner import Interner
from cython.cimports.pgpref._memory import Buffer
from cython.cimports.pgpref.models.reader._cursor import JsonCursor, Vocabulary
from cython.cimports.pgpref.models.reader._stored_ballot import NO_TIER, Mention

from pgpref import limits

_KEYS = cython.declare(Vocabulary, Vocabulary(b"ranking unranked omitted pairs"))
_RANKING = cython.declare(cython.int, 0)
_UNRANKED = cython.declare(cython.int, 1)
_OMITTED = cython.declare(cython.int, 2)
_PAIRS = cython.declare(cython.int, 3)
_MEANINGS = cython.declare(Vocabulary, Vocabulary(b"unknown last"))


@cython.final
@cython.cclass
class StoredBallot:
    """The last ballot that was read. Its names last until the cursor starts again."""

    def __init__(self) -> None:
        self.memory = Buffer(True)

    def read(self, cursor: JsonCursor) -> cython.bint:
        seen: cython.int = 0
        self.count = self.tier_count = 0
        while (key := cursor.next_key(_KEYS, cython.address(seen))) >= 0:
            if key == _RANKING:
                while cursor.next_element(self.tier_count):
                    if cursor.peek() == ord("["):
                        self._mentions(cursor, self.tier_count)
                    else:
                        self._mention(cursor, self.tier_count)
                    self.tier_count += 1
            elif key == _UNRANKED:
                self.is_rest_last = cursor.choice(_MEANINGS) == 1
            elif key == _OMITTED:
                self._mentions(cursor, NO_TIER)
            else:
                while cursor.next_element(self.count):
                    if self._mentions(cursor, NO_TIER) != 2:
                        cursor.fail()
        self.is_pairs = seen == 1 << _PAIRS
        is_ranking: cython.bint = seen & ~(1 << _OMITTED) == 1 << _RANKING | 1 << _UNRANKED
        return not cursor.has_failed and (self.is_pairs or is_ranking)

    def _mention(self, cursor: JsonCursor, tier: cython.int) -> cython.int:
        room: cython.Py_ssize_t = cython.sizeof(Mention) * (self.count + 1)
        if room > self.memory.size:
            self.mentions = cython.cast(cython.pointer[Mention], self.memory.reserve(room))
        self.mentions[self.count].tier = tier
        self.count += cursor.name(cython.address(self.mentions[self.count].name))
        return 0

    def _mentions(self, cursor: JsonCursor, tier: cython.int) -> cython.int:
        """Read an array of names, and give their number. A tier must have some."""
        first = self.count
        while cursor.next_element(self.count - first):
            self._mention(cursor, tier)
        if self.count == first and tier != NO_TIER:
            cursor.fail()
        return self.count - first


_LONGEST_CHECKED = cython.declare(cython.Py_ssize_t, 2 * limits.MAX_ITEMS)  # too short for too many items
_cursor = cython.declare(JsonCursor, JsonCursor())
_ballot = cython.declare(StoredBallot, StoredBallot())
_names = cython.declare(Interner, Interner(0, limits.MAX_ITEMS, "items", True))


def is_plainly_valid(text: str) -> bool:
    """Whether it is a ballot that names no item twice. Any other text may be valid too."""
    if len(text) > _LONGEST_CHECKED:
        return False
    _cursor.start(text)
    if not (_ballot.read(_cursor) and _cursor.is_done()) or _cursor.has_trusted:
        return False
    _names.clear()
    for number in range(_ballot.count):
        name = _ballot.mentions[number].name
        if _names.number(name.text, name.length) != number:
            return False
    return True
