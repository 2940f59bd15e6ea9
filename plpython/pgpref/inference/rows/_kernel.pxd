from pgpref.models.reader._remainder cimport Remainder

cdef class RowKernel:
    cdef readonly str name
    cdef readonly double seconds, memory  # of one row
    cdef readonly double kept_bytes
    # The last row's probability of an order among its entrants.
    cdef double mass

    cdef double chance(self, Remainder law, const int* word) except? -2
