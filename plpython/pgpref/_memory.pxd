from libc.stdint cimport uint64_t

cdef class Buffer:
    cdef void* data
    cdef Py_ssize_t size
    cdef bint is_cache

    cdef void* reserve(self, Py_ssize_t size) except *
    cdef void* zeros(self, Py_ssize_t size) except *
    cdef void* drop(self, Py_ssize_t size) except *

cdef class Arena:
    cdef list buffers
    cdef bint is_cache

    cdef void* zeros(self, Py_ssize_t size) except NULL
    cdef int* ints(self, Py_ssize_t count) except NULL
    cdef double* doubles(self, Py_ssize_t count) except NULL
    cdef int* copy(self, object integers) except NULL

cdef class HashTable:
    cdef readonly Py_ssize_t count
    cdef Py_ssize_t key_words, width, mask
    cdef uint64_t* records
    cdef uint64_t* slots
    cdef Buffer record_memory, slot_memory

    cdef uint64_t _tag(self, uint64_t* key) noexcept
    cdef Py_ssize_t _probe(self, uint64_t* key, uint64_t tag) noexcept
    cdef Py_ssize_t find(self, uint64_t* key) noexcept
    cdef Py_ssize_t add(self, uint64_t* key) except? -1
    cdef int _resize(self, Py_ssize_t size) except? -1
    cdef int clear(self) except? -1
