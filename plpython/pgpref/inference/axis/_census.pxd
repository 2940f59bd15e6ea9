from pgpref._memory cimport Arena, Buffer
from pgpref.inference.axis._grids cimport Wide
from pgpref.scores._types cimport MAX_NODES

cdef enum:
    MAX_PINS = 4
    MAX_FLAGS = 6
    MAX_FACTORS = 2 * MAX_PINS + 1
    LEVEL_STARTS = MAX_PINS + 2

# A function on one panel.
ctypedef struct Curve:
    Wide scale
    double values[MAX_NODES]

ctypedef Curve* Curves

# One row's mass in each zone, then its density at each pin, then its mass after the last pin. Each is given
# for every node that the last pin may take.
ctypedef struct Shares:
    double lanes[MAX_FACTORS][MAX_NODES]

cdef class CensusTable:
    cdef readonly int pins, cells, layers, first_row, stop_row
    cdef readonly double cells_per_row
    cdef CensusTable base
    cdef int* base_cells
    cdef int* strides
    cdef int* raised
    cdef int* saturated
    cdef int* allowed
    cdef unsigned char* flags
    cdef void* table
    cdef bint is_wide
    cdef int size, pins_taken, flags_set
    cdef list sums
    cdef Arena memory
    cdef Buffer table_memory

    cdef void start(self, int size, bint is_wide) except *
    cdef void take(self, int row, Shares* shares, int nonzero) noexcept
    cdef void finish(self, Curves censuses) except *
