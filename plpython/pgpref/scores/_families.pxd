from pgpref.scores._types cimport Doubles, PieceRef, Point, Sides

cdef Sides log_tails(PieceRef piece, Point x) noexcept
cdef void add_densities(
    PieceRef piece, Point start, double width, Doubles nodes, int count, double log_factor, Doubles out
) noexcept
cdef bint dips_below_zero(Doubles coefficients, int count) noexcept
