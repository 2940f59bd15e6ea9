cdef enum:
    LANES = 16
