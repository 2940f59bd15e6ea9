# In UTF-8, with no escapes.
ctypedef struct StoredName:
    const char* text
    int length

cdef int place_of(StoredName name, StoredName* names, int count) noexcept

cdef class Vocabulary:
    cdef StoredName words[30]
    cdef int count
    cdef list owners

cdef class JsonCursor:
    cdef const char* at
    cdef const char* end
    cdef bint has_failed
    cdef bint has_trusted  # that something which it passed was valid
    # What the names that have been read point into.
    cdef str text
    cdef list unescaped

    cdef int start(self, str text) except -1
    cdef bint fail(self) noexcept
    cdef char peek(self) noexcept
    cdef bint take(self, char expected) noexcept
    cdef bint is_done(self) noexcept
    cdef bint next_element(self, Py_ssize_t count) noexcept
    cdef inline bint _next_member(self, Py_ssize_t count, StoredName* key) except -1
    cdef int next_key(self, Vocabulary known, int* seen) except -2
    cdef inline bint name(self, StoredName* name) except -1
    cdef bint _escaped_name(self, StoredName* name) except -1
    cdef bint _skip_string(self) noexcept
    cdef int choice(self, Vocabulary known) except -2
    cdef double number(self) noexcept
    cdef void skip(self) noexcept
    cdef str _picked(self, dict wanted)
