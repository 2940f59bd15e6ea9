# A residual is an array of these: a cut and the block below it. Entry 0 has only a block, and its `pin`
# holds the number of cuts. `pin` and `block` are pieces, the states of small automata over letters.
cdef struct Cut:
    int pin, marks, item, block
