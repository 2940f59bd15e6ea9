from pgpref._paced cimport Paced
from pgpref.scores._types cimport Doubles, Piece, PieceRef, Ranked

cdef class ScoreTable(Paced):
    cdef readonly int rows
    cdef PieceRef pieces
    cdef readonly int count
    cdef int capacity
    cdef int* starts  # row i has pieces starts[i] to starts[i + 1] - 1
    cdef Doubles presence
    cdef list original_rows
    cdef Doubles shapes
    cdef Py_ssize_t shapes_used
    cdef double held, approved

    cdef void* resize(self, void* block, Py_ssize_t old_size, Py_ssize_t size) except NULL
    cdef PieceRef add_piece(self) except NULL
    cdef Doubles add_shape(self, int size) noexcept
    cdef double normalise(self, int first) noexcept
    cdef void end_row(self, double presence) noexcept
    cdef void arrange(self, bint reverse, double negligible) except *
    cdef object merge_twins(self, int* copies)

cdef void sort_ranked(ScoreTable table, Ranked* rows, Ranked* spare, int count) except *
