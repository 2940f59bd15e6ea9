from pgpref._memory cimport Arena, Buffer
from pgpref._paced cimport Paced
from pgpref.scores._types cimport MAX_NODES, Doubles, Extent, QuadratureRef

cdef enum:
    ARRIVALS_PER_PANEL = 5

# Its range holds the likelihood of a long ballot.
ctypedef long double Wide
ctypedef long double* Wides

# One row on one panel, which is scaled to width 1. `head` and `tail` split the mass inside at each node.
ctypedef struct RowSample:
    double ahead, inside, behind
    double density[MAX_NODES]
    double head[MAX_NODES]
    double tail[MAX_NODES]

ctypedef RowSample* RowSamples

# The time at which the first, or last, of some rows arrives: at each node, and on either side of it.
ctypedef struct Arrival:
    Wide density[MAX_NODES]
    Wide ahead[MAX_NODES]
    Wide behind[MAX_NODES]

ctypedef Arrival* ArrivalRef

cdef Wide narrow(Wides values, int count, Doubles out) noexcept

cdef class AxisGrid(Paced):
    cdef readonly int panels, rows
    cdef QuadratureRef rule
    cdef public double most_work
    cdef int groups
    cdef int* stops
    cdef Doubles horizons
    cdef Arena memory
    cdef Buffer panel_memory

    cdef int poll(self) except -1
    cdef double capacity(self, int group, double ahead, double variance) noexcept
    cdef Extent extent(self, int panel, int row) noexcept
    cdef void fill(self, int panel, int row, RowSamples out) except *
    cdef void halve(self) except *
    cdef void refine(self) except *
    cdef void read(self, int panel, int row, bint flipped, RowSamples out) except *
    cdef void arrival(self, int panel, int start, int stop, bint flipped, bint is_last, ArrivalRef out) except *

cdef class AxisIntegral:
    cdef double logarithm(self, AxisGrid grid, Wide floor) except? 1
    cpdef double settled(self, AxisGrid grid, double agreement, double log_scale) except? 1
