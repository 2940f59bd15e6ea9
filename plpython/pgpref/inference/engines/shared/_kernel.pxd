from pgpref.models.reader._remainder cimport Remainder

cdef class RowKernel:
    cdef readonly str name
    cdef readonly double seconds, memory  # of one row
    cdef readonly double kept_bytes
    cdef public object rivals  # the plans that lost to it
    cdef double mass  # the last row's probability of an order among its entrants

    cdef double chance(self, Remainder law, const int* word, double negligible) except? -1
