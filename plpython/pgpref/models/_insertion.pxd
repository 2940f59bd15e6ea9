cdef class InsertionRows:
    cdef readonly Py_ssize_t size
    cdef object shapes, windows

    cdef int fill(self, Py_ssize_t item, long double* row) except? -1
