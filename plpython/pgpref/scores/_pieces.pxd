from pgpref.scores._types cimport Doubles, Family, PieceRef, Point, Sides

cdef void set_family(PieceRef piece, Family family, double origin, double scale, double a, double b) noexcept
cdef void set_interval(PieceRef piece, Family family, double start, double end) noexcept
cdef double restrict_to(PieceRef piece, double low, double high) noexcept
cdef void mirror(PieceRef piece) noexcept
cdef void translate(PieceRef piece, double shift) noexcept
cdef Sides split_at(PieceRef piece, Point x) noexcept
cdef double log_lower(PieceRef piece, Point x) noexcept
cdef void cut_tails(PieceRef piece, double negligible) except *
cdef Point exact_sum(double a, double b) noexcept
cdef Point near_pole(double pole, double scale, double log_distance) noexcept
cdef double pole_power(PieceRef piece, Point x) noexcept
cdef Point invert(PieceRef piece, double level) noexcept
cdef double piece_mean(PieceRef piece) noexcept
cdef double density_at(PieceRef piece, double x) noexcept
