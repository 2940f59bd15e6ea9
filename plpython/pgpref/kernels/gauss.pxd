from pgpref.kernels.score_types cimport Doubles, RuleRef

cdef RuleRef gauss_rule(int size) noexcept
cdef double integrate(RuleRef rule, Doubles values) noexcept
cdef void accumulate(RuleRef rule, Doubles values, Doubles integrals) noexcept
cdef double roughness(RuleRef rule, Doubles values) noexcept
cdef void lagrange(RuleRef rule, Doubles positions, int count, Doubles basis) noexcept
