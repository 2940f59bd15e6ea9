from pgpref._memory cimport Buffer

# Levels other than a number of pivots: the crowd no longer matters, or the event already holds.
cdef enum:
    FREE = -1
    HOLDS = -2

# One of `copies` items of a cohort arrives; or, if `cohort` is -1, the item that a census chooses.
ctypedef struct Jump:
    int target, cohort, copies, census

# Its jumps are consecutive, and lead to earlier vertices.
ctypedef struct Vertex:
    int first, count, level

cdef class StateGraph:
    cdef Vertex* vertices
    cdef Jump* jumps
    cdef readonly int vertex_count, jump_count
    cdef Buffer vertex_memory, jump_memory

    cdef int append(self, int level, Jump* jumps, int count) except -1
