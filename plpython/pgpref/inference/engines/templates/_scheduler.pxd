from pgpref._memory cimport Arena

# In `templates`, each begins with its number of pins.
cdef class Templates:
    cdef int stages, letters, most_pins
    cdef Py_ssize_t count
    cdef int* moves
    cdef int* is_final
    cdef int* templates
    cdef Arena memory

# A cut and the block below it. `pin` and `block` are stages, the states of small automata over letters.
cdef struct Cut:
    int pin, marks, item, block

# The cuts count from 1, and run past the end of the struct. Cut 0 is the top, and has only a block.
cdef struct Residual:
    Py_ssize_t length
    Cut cuts[1]
