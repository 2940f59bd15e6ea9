from pgpref._memory cimport Buffer

cdef enum:
    MALLOWS, GENERALIZED_MALLOWS, RIM, PLACKETT_LUCE

# As it stands between its quotes, so a quote or backslash in it is still escaped.
ctypedef struct StoredName:
    const char* text
    int length

# `order` lists its items by number. `numbers` has one phi; or, in that order, phis, worths or insertion rows.
ctypedef struct StoredLaw:
    int kind
    double weight
    int* order
    double* numbers

cdef class NameIndex:
    cdef StoredName* names
    cdef int* slots
    cdef size_t mask
    cdef Buffer memory

    cdef bint index(self, StoredName* names, int count) except -1
    cdef int* _slot(self, StoredName name) noexcept
    cdef int find(self, StoredName name) noexcept

cdef class StoredModel:
    # The prior: a law, or a mixture of laws. Items are numbered in the order of the first.
    cdef readonly int size, part_count
    cdef readonly long long prior_number  # changes whenever the prior does
    cdef StoredName* names
    cdef StoredLaw* parts

    # The evidence. `tiers` has each item's, from 0, or -1 if the ballot says nothing of it.
    cdef int* tiers
    cdef int tier_count
    cdef bint covers  # every item has a tier, as it does without a ballot
    cdef int* leaders  # the items whose ranks that fixes, from the top; never all of them
    cdef int leader_count
    cdef int* pairs  # better, worse, better, worse, ...
    cdef int pair_count

    cdef const char* at
    cdef Py_ssize_t prior_length
    cdef int* free_order
    cdef double* free_number
    cdef bint is_indexed, has_ranking
    cdef NameIndex index
    cdef frozenset known_items
    cdef Buffer text_memory, prior_memory, pair_memory

    cpdef bint read(self, str model) except -1
    cpdef bint add_ballot(self, str ballot) except -1
    cdef bint _take(self, const char* expected) noexcept
    cdef bint _name(self, StoredName* name) noexcept
    cdef int _item(self) except -2
    cdef bint _number(self, double most) noexcept
    cdef bint _numbers(self, int count, double most) noexcept
    cdef bint _end(self) noexcept
    cdef bint _law(self, double weight) except -1
    cdef bint _prior(self, Py_ssize_t length) except -1
    cdef bint _ballot(self) except -1
    cdef bint _pairs(self) except -1
    cdef bint _ranking(self) except -1
