from pgpref.inference.engines.axis._grids cimport ArrivalRef, AxisGrid, RowSamples
from pgpref.scores._types cimport Doubles, Extent

cdef class WorthGrid(AxisGrid):
    cdef Doubles worths
    cdef Doubles cuts

    cdef bint lay_out(self) except -1
    cdef Extent extent(self, int panel, int row) noexcept
    cdef void fill(self, int panel, int row, RowSamples out) except *
    cdef void halve(self) except *
    cdef void arrival(self, int panel, int start, int stop, bint flipped, bint is_last, ArrivalRef out) except *
