"""What work takes, in seconds: all that the engines know of the machine.

Engines count their operations and multiply by these, so a call goes the same way on any machine and under
any load. Only the ratios matter to a choice. `make bench ARGS=costs` measures them again.
"""

# The arithmetic of the engines.
TEMPLATE_OPERATION = 0.5e-9  # one cell of one update in a schedule
STENCIL_CELL = 0.3e-9
STENCIL_LINE = 2e-9
STENCIL_PLANE = 1e-8
STENCIL_ITEM = 5e-8
LATTICE_STEP = 4e-9
LATTICE_DRAWN_ITEM = 5e-7
SET_JUMP = 1.5e-9  # one edge of a graph of sets, for one row
RACE_JUMP = 2e-9  # the same under Plackett-Luce
POLYNOMIAL_ITEM = 5e-8  # of a row whose polynomial is known
NEW_POLYNOMIAL = 1.5e-7
AXIS_STEP = 1e-9
AXIS_START = 2e-5
RUN_STEP = 1.5e-9  # Mallows given a partial order
RUN_STEP_IN_LOGS = 6e-9
LUCE_ORDER_STEP = 1e-9  # Plackett-Luce given a partial order
SWEEP_START = 1e-4
SWEEP_ITEM = 1e-5
SWEEP_CELL = 1e-7
SWEPT_CHANCE = 3e-8  # of one rank for one row, where rows overlap
TIE_STEP = 3e-8  # one item of one way to break the ties of a draw

# The closed forms of the laws.
INSERTED_SLOT = 3e-9
INSERTED_RANK = 3e-10  # for each slot
RACED_RANK = 1.2e-8  # under Plackett-Luce, for each item and node
CLOSED_PAIR = 5e-8
COPIED_CELL = 1e-8
SWEPT_PAIR = 5e-5
DRAW_BYTE = 2e-9  # of a list of draws

# Sampling.
DRAWN_ITEM = 25e-9
DRAWN_SCORE = 4e-8
RANKED_DRAW = 5e-8  # of one row of scores, with its place in the sample
DRAWN_NORMAL = 5e-9
NORMAL_PRODUCT = 7e-11
DRAWN_COMPONENT = 1e-8
RETURNED_ITEM = 1e-6  # draws that are quicker than returning them are not held to the budget
JUDGED_ITEM = 2e-9  # for each label of the event
TALLIED_PAIR = 1e-10
ATTEMPTED_ITEM = 5e-9
ATTEMPTED_NAMED_ITEM = 4e-8
BOXED_ITEM = 1e-7
BOXED_SIDE = 2e-6

# Planning. An offer is passed over if the best plan so far takes less than this.
PLAN_TEMPLATES = 1e-4
PLAN_TEMPLATE_MOVE = 1.5e-7
PLAN_TEMPLATES_THOROUGHLY = 2.0
PLAN_LATTICE = 2e-3
PLAN_AXIS = 3e-4
PLAN_AXIS_VERDICT = 2e-6
PLAN_ORDER = 1e-4
PLAN_EVENT = 3e-4  # all of it, for a small event on one component
PLAN_EVENT_ITEM = 2e-6
PLAN_EVIDENCE = 2e-3  # a partial order, as an event
PLAN_COMPONENT = 1e-3  # from a row's text to the plan for one of its components

# Policy.
NEGLIGIBLE = 1e-3  # work that is within any budget
BRIEF = 5e-3  # planning that is worth doing, and exact work that is never sampled
WORTH_KEEPING = 2e-5  # an answer that takes fifty times as long as putting it in the cache
QUICK_EVIDENCE = 0.05  # past this, draws show that evidence is possible
LATTICE_TRIAL = 0.1
GRAPH_SEARCH = 0.1  # for a graph that is probably too large
PILOT = 1.0  # a search for draws that agree with the evidence
SLOWEST_ROW = 1.0
ROWS = 100  # that are expected to share a plan
ROWS_PER_TABLE = 10_000  # that are expected to share polynomials
DRAWS = 10_000  # that are expected of a sampler
