from pgpref._memory cimport Buffer
from pgpref.models.reader._cursor cimport JsonCursor, StoredName

cdef enum:
    NO_TIER = -1

# Tiers count from 0. An omitted item has none.
ctypedef struct Mention:
    StoredName name
    int tier

cdef class StoredBallot:
    # Ranked items come best first. Pairs are better, worse, better, worse, ...
    cdef Mention* mentions
    cdef int count, tier_count
    cdef bint is_pairs, is_rest_last
    cdef Buffer memory

    cdef bint read(self, JsonCursor cursor) except -1
    cdef int _mention(self, JsonCursor cursor, int tier) except -1
    cdef int _mentions(self, JsonCursor cursor, int tier) except -1
