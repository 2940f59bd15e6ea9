cdef class InsertionRows:
    cdef readonly Py_ssize_t size
    cdef object weights, windows

    cdef int fill(self, Py_ssize_t item, long double* row) except? -1

cdef void step_back(Py_ssize_t item, double* chances, double* worth) noexcept
cdef void fill_upsets(double* out, Py_ssize_t size, double phi, bint is_scaled) noexcept
