cdef class Paced:
    cdef long long work

    cdef int poll(self) except -1

    cdef inline int spend(self, long long steps) except -1:
        self.work += steps
        return self.poll() if self.work > 200000 else 0
