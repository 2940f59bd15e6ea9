from pgpref.scores._score_table cimport ScoreTable
from pgpref.scores._types cimport PieceRef

cdef class ScoreReader:
    cdef ScoreTable table
    cdef unsigned char* cursor
    cdef Py_ssize_t remaining

    cdef void read(self, list[bytes] values) except *
    cdef double value(self) except? -1
    cdef void finish(self, double presence) except *
    cdef double word(self) except? -1
    cdef int kind(self) except -1
    cdef double within(self, str name, double low, double high) except? -1
    cdef double number(self, str name) except? -1
    cdef double amount(self, str name) except? -1
    cdef double onward(self, str name, str least_name, double least) except? -1
    cdef int length(self, str name, int limit) except -1
    cdef double weigh(self, int first, str name) except? -1
    cdef double score(self, int depth) except? -1
    cdef double score_of(self, int kind, int depth) except? -1
    cdef void single(self, int kind, PieceRef piece) except *
    cdef void ramp(self, double foot, double top, double weight) except *
    cdef void triangular(self) except *
    cdef void two_piece_normal(self) except *
    cdef void discrete(self) except *
    cdef void histogram(self) except *
    cdef void piecewise(self) except *
    cdef double truncated(self, int depth) except? -1
    cdef double mixture(self, int depth) except? -1
