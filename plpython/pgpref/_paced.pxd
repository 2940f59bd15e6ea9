cdef class Paced:
    cdef readonly double work
    cdef double polled

    cdef int poll(self) except -1

    # A step takes about a nanosecond.
    cdef inline int spend(self, double steps) except -1:
        self.work += steps
        return self.poll() if self.work > self.polled + 1e5 else 0
