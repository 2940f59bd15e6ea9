from pgpref._interner cimport Interner
from pgpref._memory cimport Buffer
from pgpref.models.reader._cursor cimport JsonCursor, StoredName
from pgpref.models.reader._stored_ballot cimport StoredBallot

cdef enum:
    MALLOWS, GENERALIZED_MALLOWS, RIM, PLACKETT_LUCE, MIXTURE, CONDITIONED

# A kind's numbers have the key with its own number.
cdef enum:
    KIND_KEY = 5, ITEMS_KEY, COMPONENTS_KEY, PRIOR_KEY, EVIDENCE_KEY

# `order` lists its items by number. `numbers` has one phi; or, in that order, phis, worths or insertion rows.
ctypedef struct StoredLaw:
    int kind
    double weight
    int* order
    double* numbers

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

    cdef JsonCursor cursor
    cdef StoredBallot ballot
    cdef const char* prior_text
    cdef Py_ssize_t prior_length
    cdef str prior_source
    cdef list prior_unescaped
    cdef int* free_order
    cdef double* free_number
    cdef bint has_ranking, is_conditioned
    cdef Interner numbers_of_items
    cdef int searches
    cdef frozenset known_items
    cdef Buffer prior_memory, pair_memory

    cpdef bint read(self, str model) except -1
    cpdef bint add_ballot(self, str ballot) except -1
    cdef bint _conditioned(self) except -1
    cdef bint _prior(self) except -1
    cdef bint _new_prior(self) except -1
    cdef bint _model(self, bint is_part) except -1
    cdef bint _items(self) except -1
    cdef int _item(self, StoredName name) except -2
    cdef Py_ssize_t _numbers(self) noexcept
    cdef bint _evidence(self) except -1
    cdef bint _ballot(self) except -1
    cdef bint _pairs(self) except -1
    cdef bint _ranking(self) except -1
