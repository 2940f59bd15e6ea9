cdef class DrawTable:
    cdef readonly Py_ssize_t size, count
    cdef readonly bytes data
    cdef const unsigned short* ranks
    cdef int[::1] ties

    cdef bint order(self, Py_ssize_t draw, int* ranking) noexcept
