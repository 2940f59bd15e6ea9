from libc.stdint cimport uint64_t
from pgpref._memory cimport Arena
from pgpref._paced cimport Paced

cdef class Stream:
    cdef uint64_t state

    # SplitMix64, which gives the same numbers in every version of Python.
    cdef inline uint64_t bits(self) noexcept:
        self.state += 0x9E3779B97F4A7C15ULL
        return scrambled(self.state)

    cpdef double uniform(self) noexcept

cdef inline uint64_t scrambled(uint64_t value) noexcept:
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9ULL
    value = (value ^ (value >> 27)) * 0x94D049BB133111EBULL
    return value ^ (value >> 31)

cdef class Sampler(Paced):
    cdef readonly Py_ssize_t size, depth
    cdef public double seconds
    cdef int* ranking
    cdef Arena memory

    cdef int fill(self, Stream stream, int* ranking) except -1
    cdef bint attempt(self, Stream stream) except -1
    cdef int* next(self, Stream stream) except NULL

cdef class RaceSampler(Sampler):
    cdef double[::1] log_worths, worths, times, known_times

    cdef int fill(self, Stream stream, int* ranking) except -1
