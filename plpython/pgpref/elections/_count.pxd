from pgpref._memory cimport Arena
from pgpref._paced cimport Paced

cdef enum:
    CONTINUING = 1 << 30

cdef class Count(Paced):
    cdef readonly int size, seats
    cdef readonly double quota
    cdef readonly long long lots
    cdef object lot
    cdef Arena memory

    # The ballots in hand.
    cdef unsigned short* entries
    cdef long long* starts
    cdef unsigned short* shared
    cdef double* weights
    cdef int ballots
    cdef double total
    cdef double slack  # votes that differ by no more than this differ only by rounding

    cdef double* votes  # of each candidate, and last of the blank and exhausted ballots
    cdef int* decided_in
    cdef unsigned char* is_elected
    cdef int rounds
    cdef double* history  # `votes` in each round
    cdef unsigned char* tie_breaks  # laid out like `history`
    cdef int* contenders

    cdef int count(self) except -1
    cdef void begin_round(self) noexcept
    cdef void decide(self, int item, bint is_elected) noexcept
    cdef int choose(self, int sign, int room) except -1
    cdef int choose_among(self, int count, int sign, int room) except -1
    cdef int elect_the_best(self) except -1
    cdef int _narrow(self, int count, int turn, int sign) noexcept
    cdef void _report_tie(self, int count, unsigned char how) noexcept

# Far above the rounding of sums of that size, and always far below one vote.
cdef inline double slack_at(double scale) noexcept:
    return min(1e-12 * scale, 1e-3)
