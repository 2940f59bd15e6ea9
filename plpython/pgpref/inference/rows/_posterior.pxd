from pgpref._memory cimport Buffer
from pgpref.inference.engines.orders._runs cimport MallowsGiven
from pgpref.inference.rows._row cimport StoredRow

cdef class PosteriorRow(StoredRow):
    cdef const double* points
    cdef MallowsGiven given
    cdef object downsets
    cdef int named
    cdef int members[64]
    cdef Buffer scratch
    cdef readonly dict samplers

    cdef bint _finds_ranking(self) except -1
    cdef double* expected_points(self, const double* points) except? NULL
    cdef double answer_part(self, int part, double* values) except? 1
    cdef double _given_order(self, int part, double* values) except? 1
    cdef int _read_order(self) except -1
    cdef int _insertion_points(self, double* points, double* scratch) except -1
    cdef int _luce_points(self, double* points, double* worths) except -1
