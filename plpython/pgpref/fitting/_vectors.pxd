cdef inline void add_multiple(double* out, double factor, const double* other, Py_ssize_t count) noexcept:
    for at in range(count):
        out[at] += factor * other[at]
