from pgpref._memory cimport Arena, Buffer

cdef enum:
    MOST_CUTS = 6
    MOST_STAGES = 64

# A state's number has a digit for each block: its stage and then, if it has a pin, whether that is placed.
ctypedef struct Digit:
    int pin, marks, unit, count
    int stages[MOST_STAGES]

ctypedef struct Numbering:
    int cuts, states, case
    int* moves
    int* is_final
    Digit digits[MOST_CUTS + 1]

# Its clauses, as `satisfies` takes them, bound the ranks of its pins. With none it fails.
ctypedef struct PlaneState:
    int cuts, is_start, clause_length
    int* clauses

# An item goes into a block, as its pin or not. A pin that is placed takes the top slot, which is `skipped`.
ctypedef struct Placement:
    int target, source, block, is_pin, skipped

# One for all the entries from one state to another.
ctypedef struct Link:
    int target, source

cdef class Machine:
    cdef int letters, state_count, template_count, most_cuts
    cdef Numbering* numberings
    cdef PlaneState* states
    cdef int* first_entry  # per letter. Its entries are in the order of their targets
    cdef Placement* entries
    cdef int* first_link  # likewise
    cdef Link* links
    cdef int* is_idle  # per letter: it changes nothing, wherever it goes
    cdef list cases
    cdef Arena memory
    cdef Buffer numbering_memory, entry_memory, link_memory

    cdef bint _number(self, Numbering* numbering, int* template) noexcept
    cdef void _list_states(self, Numbering* numbering, PlaneState* states) except *
    cdef void _list_entries(self, Numbering* numbering, int first, int letter) except *
    cdef void _add(self, int letter, Placement entry) except *
    cdef void build(self) except *
