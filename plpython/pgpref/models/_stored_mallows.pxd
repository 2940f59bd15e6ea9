cdef int scan(const char* text, Py_ssize_t most_items, int* spans, double* phi) noexcept
