# Plain data shared by the kernels that rank scores.

cdef enum:
    LANES = 8  # nodes that the inner loops treat together
    MAX_BLOCKS = 3
    MAX_NODES = 24
    MAX_COEFFICIENTS = 16
    KEPT_SAMPLES = 32768  # rows whose samples a panel keeps for its way back up; it evaluates the rest again
    FEW_MARKS = 12  # a panel with no more kinks is cut at all of them at once
    WIDEST_SPAN = 6  # on a wider panel, no rule resolves a row

cdef enum Family:
    ATOM, FLAT, POLYNOMIAL, NORMAL, LOGNORMAL, GAMMA, BETA, STUDENT, GUMBEL, TO_BOX, TO_DISC, TO_GAUSSIAN

# The first word of a stored value. These numbers are on users' disks.
cdef enum Kind:
    KIND_CERTAIN = 1, KIND_UNIFORM, KIND_NORMAL, KIND_TRIANGULAR, KIND_EXPONENTIAL, KIND_LOGNORMAL
    KIND_GAMMA, KIND_BETA, KIND_STUDENT_T, KIND_DISCRETE, KIND_HISTOGRAM, KIND_PIECEWISE
    KIND_TWO_PIECE_NORMAL, KIND_TRUNCATED, KIND_MIXTURE, KIND_MAYBE
    KIND_POINT = 32, KIND_BOX, KIND_DISC, KIND_ROUND_GAUSSIAN

ctypedef double* Doubles

# An unevaluated sum, which resolves a width of 1e-9 beside 1e9, or a pole at 1.
ctypedef struct Point:
    double anchor, offset

# A row to be sorted by `key`, and then by `second_key`.
ctypedef struct Ranked:
    double key, second_key
    int row

# The mass on either side of a point, or its logarithm.
ctypedef struct Sides:
    double lower, upper

# One family on one interval. A score is a weighted list of pieces.
ctypedef struct Piece:
    Family family
    bint sliver  # so little of the family is kept that a difference of its tails would cancel
    double weight
    double before, after  # the weight of the row's earlier and later pieces
    double low, high  # the support
    double front, back  # the support without its negligible tails
    double origin, pivot, scale  # families see (x - origin) / scale and (x - pivot) / scale; scale may be < 0
    double centre, spread
    double a, b, log_constant
    Doubles shape  # further parameters
    double log_mass  # what the support keeps of the family
    Sides at_low, at_high  # the family's log tails

ctypedef Piece* PieceRef

# A Gauss-Legendre rule on [0, 1].
ctypedef struct Quadrature:
    int size
    double nodes[MAX_NODES]
    double weights[MAX_NODES]
    double barycentric[MAX_NODES]
    double highest[2][MAX_NODES]  # give the last two Legendre coefficients of the interpolant
    double integral[MAX_NODES][MAX_NODES]  # [j][i]: the j-th Lagrange polynomial, integrated up to node i

ctypedef Quadrature* QuadratureRef

# LANES polynomials, interleaved, kept only where they are not negligible: powers low to low + size - 1.
ctypedef struct Band:
    Doubles block, terms
    int low, size, capacity

ctypedef Band* BandRef

# The open interval of the axis from `low` to `high`, which `start` and `end` repeat. If it is `tied`, that
# interval is one point or the last stretch before a pole, and `start` and `end` lie on a coordinate
# from 0 to 1 along which its mass is released.
ctypedef struct Panel:
    Point start, end
    double width
    bint tied
    Point low, high
    double pole_power

ctypedef Panel* PanelRef

# A row, and the range of its pieces that can still reach a panel.
ctypedef struct Entry:
    int row, first, stop
    bint stubborn  # has failed a test of smoothness

ctypedef Entry* EntryRef

ctypedef struct Entries:
    EntryRef items
    Py_ssize_t count, capacity

ctypedef Entries* EntriesRef

# How a row's mass lies about a panel, given that the row exists.
ctypedef struct Extent:
    double ahead, inside, behind
    double span  # the panel's width in units of the row's own scale: 0 if flat, infinite over a kink

ctypedef Extent* ExtentRef

# The state of one panel on the path from the root to the panel in hand.
ctypedef struct Level:
    Level* parent
    Level* child
    Panel panel
    QuadratureRef rule
    double offset, fraction  # its start and width, where the parent runs from 0 to 1
    double transfer[MAX_NODES][MAX_NODES]  # [j][i]: the parent's j-th Lagrange polynomial at node i
    Entries rough  # rows that the field leaves to the children
    Entries owed  # rows whose integral is left to the children, where that is a different set
    Entries taken  # rows that this panel integrates
    Doubles samples
    Py_ssize_t sample_capacity
    bint varies  # the field is not constant
    bint awaited  # this panel or one above it needs the moments
    double reach  # the length over which the field is smooth
    int least_nodes
    # A scalar field, less `base`, and its moments.
    double base, top
    double field[MAX_NODES]
    double moments[MAX_NODES]
    # A polynomial field, the factor that this panel added to it, and its moments.
    Band product[MAX_BLOCKS]
    Band factor[MAX_BLOCKS]
    Band below[MAX_BLOCKS]
    double drift, variance
    int cap

ctypedef Level* LevelRef
