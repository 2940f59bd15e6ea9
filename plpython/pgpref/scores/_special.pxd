from pgpref.scores._types cimport Sides

cdef Sides from_lower(double log_lower) noexcept
cdef Sides swapped(Sides sides) noexcept
cdef double log_normal_cdf(double z) noexcept
cdef Sides normal_tails(double z) noexcept
cdef double stirling(double a) noexcept
cdef double deviance(double a, double x) noexcept
cdef Sides gamma_tails(double a, double x, double log_constant) noexcept
cdef Sides beta_tails(double a, double b, double x, double y, double log_constant) noexcept
cdef double scaled_bessel(double x) noexcept
