from pgpref._memory cimport Arena, Buffer, HashTable

# The states that no symbol leaves.
cdef enum:
    REJECT, ACCEPT

cdef class Automaton:
    cdef readonly int start, letters, labels, settle
    cdef int* code
    cdef const unsigned char* member
    cdef int* label_lists
    cdef int* unread
    cdef short* scratch
    cdef Py_ssize_t state_bytes, capacity
    cdef int* transitions
    cdef readonly HashTable states
    cdef bytes member_bytes
    cdef Arena memory
    cdef Buffer transition_memory

    cdef bint _fires(self, int term, int symbol) noexcept
    cdef int _advance_match(self, int* gate, int symbol) noexcept
    cdef int _advance_gap(self, int* gate, int symbol) noexcept
    cdef void _share_progress(self, int* gate) noexcept
    cdef bint _has_progress(self, int* pattern) noexcept
    cdef bint _can_follow(self, int* twin, int* leader) noexcept
    cdef int _advance(self, int* gate, int symbol) noexcept
    cdef bint _at_end(self, int* gate, short* slots) noexcept
    cdef int _intern(self) except? -1
    cdef int _widen(self, Py_ssize_t capacity) except? -1
    cpdef int step(self, int state, int symbol) except? -1
    cpdef bint accepts(self, int state) noexcept
    cdef int last_edges(self, int state, int* labels, int most) noexcept
    cdef void reset_unread(self) noexcept
    cdef void count_unread(self, int letter, int change) noexcept
    cdef int read(self, int state, int letter) except? -1
    cdef bint matches(self, int* word, Py_ssize_t size) noexcept
