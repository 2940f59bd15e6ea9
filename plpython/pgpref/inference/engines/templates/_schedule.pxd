from pgpref._memory cimport Buffer

ctypedef fused real:
    double
    long double

cdef enum:
    MAX_DIMENSIONS = 24

# One array of probabilities: a cell per way of setting `dimensions` ordered cuts among `span` items.
cdef struct Node:
    int dimensions, span
    bint is_useful
    Py_ssize_t offset

# Adds source * weight into target, over every setting of the working cuts, which count from 1.
cdef struct Move:
    int source, target
    int cuts
    # The item takes the slot at this working cut, or else any slot from it (0 is the top) to the next.
    int at
    bint is_pin
    int pins_above
    unsigned int in_source, in_target
    # The cut has one item more above it afterwards; a placed pin there turns into an ordinary item.
    unsigned int grows, dissolves

cdef double cell_count(int dimensions, int span) noexcept

cdef class Schedule:
    cdef readonly double operations, peak_cells
    cdef readonly object endings
    cdef Node* nodes
    cdef Move* moves
    cdef readonly int node_count, move_count, dimensions
    cdef list first_node, first_move
    cdef Buffer node_memory, move_memory

    cdef int add_node(self, int dimensions, int span) except? -1
    cdef int add_move(self, Move* move) except? -1
    cdef int end_layer(self) except? -1
    cdef int finish(self, endings) except? -1
