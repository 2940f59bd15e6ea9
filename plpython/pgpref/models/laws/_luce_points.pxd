cdef bint luce_points(const double* worths, int size, double* points) except -1
