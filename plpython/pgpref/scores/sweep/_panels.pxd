from pgpref.scores._types cimport Doubles, Entry, EntryRef, Extent, PanelRef, PieceRef, Point, QuadratureRef

cdef double distance(Point start, Point end) noexcept
cdef Point midpoint(Point start, Point end) noexcept
cdef bint contains(PanelRef panel, double x) noexcept
cdef bint reaches(PieceRef piece, PanelRef panel, bint with_tail) noexcept
cdef Entry narrowed(PieceRef pieces, EntryRef entry, PanelRef panel, bint with_tail) noexcept
cdef Extent measure(PieceRef pieces, int* starts, EntryRef entry, PanelRef panel, bint with_tail) noexcept
cdef void densities(
    PieceRef pieces, EntryRef entry, PanelRef panel, QuadratureRef rule, bint with_tail, double log_factor, Doubles out
) noexcept
cdef bint ends_within(PieceRef pieces, EntryRef entry, PanelRef panel) noexcept
cdef double span_of(PieceRef piece, PanelRef panel) noexcept
cdef bint is_all_there(double mass, Extent extent) noexcept
