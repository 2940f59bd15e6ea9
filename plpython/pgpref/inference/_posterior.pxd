from pgpref._memory cimport Buffer
from pgpref.inference.orders._runs cimport MallowsGiven
from pgpref.models.reader._remainder cimport Remainder
from pgpref.models.reader._stored_model cimport StoredModel

cdef class Posterior:
    cdef readonly StoredModel model
    cdef Remainder rest
    cdef MallowsGiven given
    cdef object downsets
    cdef int named
    cdef int members[64]
    cdef Buffer memory
    cdef object known_scores
    cdef readonly dict samplers

    cdef bint _read_order(self) except -1
    cdef double _weigh(self, int part, bint is_whole) except? 2
    cdef int _insertion_points(self, double* points, double* scratch) except -1
    cdef int _luce_points(self, double* points, double* worths) except -1
    cdef double* expected_points(self, const double* points) except? NULL
