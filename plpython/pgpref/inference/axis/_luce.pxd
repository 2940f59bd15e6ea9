from pgpref._memory cimport Buffer
from pgpref.inference.axis._grids cimport AxisIntegral, Wides
from pgpref.inference.axis._states cimport StateGraph
from pgpref.inference.axis._worth_grid cimport WorthGrid

cdef class LuceKernel:
    cdef readonly int size, letters
    cdef readonly double seconds
    cdef StateGraph graph
    cdef AxisIntegral integral
    cdef WorthGrid grid
    cdef double agreement
    cdef int cohorts
    cdef int* slots
    cdef int* starts
    cdef int* cursors
    cdef Wides rates
    cdef Buffer memory

    cdef double probability(self, const double* worths, const int* word) except? -2
