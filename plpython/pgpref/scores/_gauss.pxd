from pgpref.scores._types cimport Doubles, QuadratureRef

cdef QuadratureRef gauss_rule(int size) noexcept
cdef double integrate(QuadratureRef rule, Doubles values) noexcept
cdef void accumulate(QuadratureRef rule, Doubles values, Doubles integrals) noexcept
cdef double roughness(QuadratureRef rule, Doubles values) noexcept
cdef void lagrange(QuadratureRef rule, Doubles positions, int count, Doubles basis) noexcept
