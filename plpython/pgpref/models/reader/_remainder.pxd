from pgpref._memory cimport Buffer
from pgpref.models.reader._stored_model cimport StoredModel

# An item of a remainder. It is inserted at one of `width` slots from `start`, with the weights `row` or else
# with the ratio `number` between neighbours. Under Plackett-Luce `number` is its worth.
ctypedef struct Entrant:
    int item, start, width
    double number
    const double* row

cdef bint leaves_order(StoredModel model, int kind) noexcept

cdef class Remainder:
    cdef StoredModel model
    cdef int kind, size
    cdef Entrant* entrants  # in the reference order
    cdef Buffer memory

    cdef double narrow(self, int part) except? 1
    cdef void fill(self, int entrant, double* chances) noexcept
