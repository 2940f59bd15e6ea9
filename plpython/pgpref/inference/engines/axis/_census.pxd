from pgpref._memory cimport Arena, Buffer
from pgpref.inference.engines.axis._grids cimport Wide
from pgpref.scores._types cimport MAX_NODES

cdef enum:
    MAX_PIVOTS = 4
    MAX_FLAGS = 6
    MAX_PLACES = 2 * MAX_PIVOTS + 1
    LEVEL_STARTS = MAX_PIVOTS + 2

# A function on one panel.
ctypedef struct Curve:
    Wide scale
    double values[MAX_NODES]

ctypedef Curve* Curves

# One row's mass in each zone, then its density at each pivot, then its mass after the last pivot. Each is given
# for every node that the last pivot may take.
ctypedef struct Shares:
    double by_node[MAX_PLACES][MAX_NODES]

cdef class CensusTable:
    cdef readonly int pivots, cells, layers, first_row, stop_row
    cdef readonly double cells_per_row
    cdef CensusTable base
    cdef int* base_cells
    cdef int* strides
    cdef int* positive  # per cell, a bit for each variable whose power is above 0
    cdef int* saturated  # and for each open-ended zone that is at its last power
    cdef int* allowed
    cdef unsigned char* flags
    cdef void* table
    cdef bint is_wide
    cdef int nodes, pivots_taken, flags_set
    cdef list sums
    cdef Arena memory
    cdef Buffer table_memory

    cdef void start(self, int nodes, bint is_wide) except *
    cdef void take(self, int row, Shares* shares, int nonzero) noexcept
    cdef void finish(self, Curves censuses) except *
