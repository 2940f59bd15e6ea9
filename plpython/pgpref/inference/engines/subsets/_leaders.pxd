from libc.stdint cimport uint64_t

from pgpref._memory cimport Arena

cdef extern from "strings.h":
    int ffsll(long long) nogil

# The leaders once `item` has joined them.
cdef struct Growth:
    uint64_t leaders
    int item

cdef class LeaderSets:
    cdef int size
    cdef bint by_worth
    cdef bint is_open  # `rest` is never 0
    cdef readonly int steps_per_item  # of finding one set's neighbours
    cdef uint64_t barred
    cdef long double* weights  # [item][slot], then the sums from each slot down; or the worths
    cdef Growth* growths
    cdef Arena memory

    cdef uint64_t without(self, uint64_t leaders, int item) noexcept
    cdef long double weight(self, int item, int slot, int depth) noexcept
    cdef long double rest(self, uint64_t leaders) noexcept
    cdef int grow(self, uint64_t leaders) noexcept

cdef class LeaderWords(LeaderSets):
    cdef uint64_t[64] alike  # per item: the items of its letter
    cdef long double[64] spread  # per row: the inverse of its last weight

    cdef uint64_t _moved(self, uint64_t items, uint64_t allowed) noexcept
