from pgpref.scores._types cimport MAX_BLOCKS, Band, BandRef, Doubles, EntryRef, LevelRef
from pgpref.scores.sweep._sweep cimport Sweep

cdef class RankSweep(Sweep):
    cdef int limit
    cdef dict twins  # for a row that is not swept, the equal one that is
    cdef Doubles scratch  # one row's share of each rank, at index rank - 1
    cdef Doubles pairs  # the same in two halves, from index -2 on
    cdef Doubles columns
    cdef Band spare[MAX_BLOCKS]
    cdef Band inherited[MAX_BLOCKS]

    cdef void collect(self, int row, int low, int high) except *
    cdef void complete(self, int row) except *
    cdef void require_room(self, double rows, double width) except *
    cdef void visit(self, LevelRef level) except *
    cdef int sort_rows(self, LevelRef level) except -1
    cdef void inherit(self, LevelRef level) except *
    cdef void absorb(self, LevelRef level, int shift, bint smooth_too) except *
    cdef void multiply_row(self, BandRef band, int row, Doubles chances, int cap) except *
    cdef bint is_resolved(self, LevelRef level) noexcept
    cdef void settle(self, LevelRef level) except *
    cdef Doubles samples_of(self, LevelRef level, Py_ssize_t index) except NULL
    cdef void send_up(self, LevelRef level) except *
    cdef double column_error(self) except? -1
