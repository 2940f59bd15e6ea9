cdef bint satisfies(int* ranks, int* bounds, int length) noexcept
