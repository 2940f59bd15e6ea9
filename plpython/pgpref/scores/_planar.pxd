from pgpref.scores._types cimport Doubles

cdef double box_distance(Doubles box, double excess, bint cumulative) noexcept
cdef double disc_distance(double apart, double radius, double excess, bint cumulative) noexcept
cdef double gaussian_distance(double apart, double radius, double excess, bint cumulative) noexcept
