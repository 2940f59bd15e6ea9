# Small pieces of arithmetic that kernels of several subjects compile in.
from libc.math cimport INFINITY, exp, log1p
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

cdef inline double sum_of(const double* values, int count) noexcept:
    cdef double total = 0
    for at in range(count):
        total += values[at]
    return total

cdef inline double log_add(double a, double b) noexcept:
    if a < b:
        a, b = b, a
    return a if b == -INFINITY else a + log1p(exp(b - a))

# total[1] keeps what rounding has left out of total[0], so that the order of the terms leaves no trace.
cdef inline void add_exactly(double* total, double term) noexcept:
    cdef double larger = max(total[0], term), smaller = min(total[0], term)
    total[0] = larger + smaller
    total[1] += smaller - (total[0] - larger)

cdef inline double from_big_endian(const unsigned char* digits) noexcept:
    cdef uint64_t bits = 0
    cdef double value
    for at in range(8):
        bits = bits << 8 | digits[at]
    memcpy(&value, &bits, 8)
    return value
