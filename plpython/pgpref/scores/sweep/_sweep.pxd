from pgpref.scores._score_table cimport ScoreTable
from pgpref.scores._types cimport (
    Doubles, EntriesRef, Entry, EntryRef, Extent, ExtentRef, LevelRef, PanelRef, PieceRef, Point
)

cdef class Sweep:
    cdef ScoreTable table
    cdef PieceRef pieces
    cdef LevelRef root
    cdef ExtentRef extents  # of the rough rows of the panel in hand
    cdef Doubles values
    cdef int* copies  # how many rows each stands for; 0 if another stands for it
    cdef readonly double tolerance
    cdef double rate_8, rate_16
    cdef bint careful, has_atoms, backwards, finished
    cdef readonly long long panels

    cdef void visit(self, LevelRef level) except *
    cdef void run(self) except *
    cdef void append(self, EntriesRef entries, Entry entry) except *
    cdef Doubles sample_room(self, LevelRef level, Py_ssize_t size) except NULL
    cdef Doubles sample_slot(self, LevelRef level, Py_ssize_t index, int size) except NULL
    cdef void rebase(self, LevelRef level) noexcept
    cdef Extent extent(self, LevelRef level, EntryRef entry, bint with_tail) except *
    cdef int nodes_for(self, double span, bint stubborn) noexcept
    cdef int inherited_nodes(self, LevelRef level, bint is_leaf) noexcept
    cdef void choose_rule(self, LevelRef level, int nodes) noexcept
    cdef void set_reach(self, LevelRef level, bint grew) noexcept
    cdef bint sample(
        self, LevelRef level, EntryRef entry, Extent extent, double tolerance, Doubles density, Doubles ahead
    ) except -1
    cdef void inherit_field(self, LevelRef level) noexcept
    cdef void return_moments(self, LevelRef level, double factor) noexcept
    cdef void descend(self, LevelRef level) except *
    cdef void enter(self, LevelRef level, Point start, Point end, bint tied, double power) except *
    cdef void enter_parts(self, LevelRef level, Point* cuts, int count) except *
    cdef int choose_cuts(self, LevelRef level, Point* cuts) except -1
    cdef bint has_atom(self, LevelRef level, double x) except -1
    cdef double least_pole(self, LevelRef level) except? -1
