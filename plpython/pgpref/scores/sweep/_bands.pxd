from pgpref.scores._score_table cimport ScoreTable
from pgpref.scores._types cimport BandRef, Doubles

cdef void reset(ScoreTable table, BandRef band, int low, int size) except *
cdef void set_constant(ScoreTable table, BandRef band, Doubles values) except *
cdef void trim(BandRef band, int cap) noexcept
cdef void multiply(ScoreTable table, BandRef band, Doubles chances, int cap) except *
cdef void set_binomial(ScoreTable table, BandRef band, Doubles chances, int trials) except *
cdef void convolve(ScoreTable table, BandRef first, BandRef second, BandRef out, int cap) except *
cdef void add_mixed(ScoreTable table, BandRef source, Doubles matrix, int stride, BandRef out) except *
cdef void add_quotients(BandRef band, Doubles chances, Doubles weights, Doubles out) noexcept
cdef double band_roughness(BandRef bands, int blocks, Doubles functional) noexcept
