cdef enum:
    LANES = 32
