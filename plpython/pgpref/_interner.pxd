from libc.stdint cimport uint64_t

from pgpref._memory cimport Buffer, HashTable

cdef class Interner:
    cdef readonly Py_ssize_t count
    cdef Py_ssize_t used, limit
    cdef str what
    cdef HashTable table
    cdef Buffer strings

    cdef Py_ssize_t _search(self, const char* string, Py_ssize_t length, uint64_t* key) noexcept
    cdef Py_ssize_t find(self, const char* string, Py_ssize_t length) noexcept
    cdef Py_ssize_t number(self, const char* string, Py_ssize_t length) except -1
    cpdef Py_ssize_t number_of(self, str text) except -1
    cdef int clear(self) except -1
    cdef char* string(self, Py_ssize_t number) noexcept
    cdef Py_ssize_t length(self, Py_ssize_t number) noexcept
    cdef double* values(self, Py_ssize_t number) noexcept
    cpdef str text(self, Py_ssize_t number)
