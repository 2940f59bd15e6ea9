from pgpref._memory cimport Buffer
from pgpref.inference.engines.orders._downsets cimport DownsetReader

cdef class RunLattice(DownsetReader):
    cdef int first, nodes, named, runs
    cdef int places[64]
    cdef int by_place[64]
    cdef int runs_before[64]
    cdef int run_length[65]
    cdef int run_follows[65]
    cdef Py_ssize_t strides[66]
    cdef double ways, total
    cdef bint is_whole, in_logs
    cdef double phi
    cdef int stride
    cdef double* tables
    cdef double* power
    cdef double* mass
    cdef double* share
    cdef Buffer cells, table_memory

    cdef int tabulate(self, double phi, int size) except -1
    cdef double arrange(self, int first, int nodes, int named, int size) noexcept
    cdef void count_named(self, int node, int* before_item, int* before_slot) noexcept
    cdef double log_mass(self) except? 1
    cdef double descend(self) except? 1
    cdef int ascend(self, const double* points, Py_ssize_t width, bint want_pairs, double* out) except -1

cdef class MallowsGiven:
    cdef RunLattice lattice
    cdef Buffer scratch
    cdef int size
    cdef int true_places[64]

    cdef double pose(self, object downsets, int nodes, const int* places, int named, int size, double phi) except -1
    cpdef double log_mass(self) except? 1
    cdef double* per_item(self, const double* points, Py_ssize_t width, bint want_pairs) except NULL
    cdef int to_items(self, double* slots, Py_ssize_t width, double* items) except -1
