from libc.stdint cimport uint64_t

from pgpref.events._automaton cimport Automaton
from pgpref._memory cimport Buffer

cdef struct Verdict:
    uint64_t edges, remaining
    bint is_sure

cdef class EarlyDecision:
    cdef Automaton automaton
    cdef Py_ssize_t known
    cdef int edge_count
    cdef uint64_t[64] betters, worses
    cdef Verdict[256] recent
    cdef uint64_t* edges_of
    cdef Buffer memory

    cdef int catch_up(self, uint64_t* holders) except? -1
    cdef uint64_t _edge_bit(self, uint64_t betters, uint64_t worses) noexcept
    cdef bint is_sure(self, int state, uint64_t remaining) noexcept
    cdef bint _has_cycle(self, uint64_t edges, uint64_t remaining) noexcept
