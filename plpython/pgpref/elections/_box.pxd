# The first entry of a ballot is its kind.
cpdef enum BallotCode:
    REST_LAST = 0
    REST_UNKNOWN = 1
    PAIRS = 2
    END = 0x7FFF
    TIED = 0x8000

cdef inline int length_of(unsigned short* entries) noexcept:
    cdef int length = 0
    while entries[length] != END:
        length += 1
    return length

cdef inline int end_of_rank(unsigned short* entries, int at) noexcept:
    while entries[at] & TIED:
        at += 1
    return at + 1
