from pgpref._memory cimport Buffer
from pgpref.models.reader._remainder cimport Remainder
from pgpref.models.reader._stored_model cimport StoredModel

cdef class StoredRow:
    cdef readonly StoredModel model
    cdef Remainder law
    cdef Buffer memory
    cdef double* means

    cdef double average(self, Py_ssize_t width) except? 1
    cdef double answer_part(self, int part, double* values) except? 1
