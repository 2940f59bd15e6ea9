cdef class DownsetReader:
    cdef unsigned long long[::1] left
    cdef int[::1] first_edge, edge_item, edge_target
    cdef object downsets

    cdef int use(self, object downsets) except -1
