from libc.stdint cimport uint64_t

# A set of leading items. Its entries, pairs of a state and a mass, are consecutive in its layer.
cdef struct Leaders:
    uint64_t items
    int first, count
    long double scale

cdef struct Inflow:
    long double weight
    Leaders* source
    int item
