"""Time one union on a solver of rimppd. Runs in the peer's Python, from the checkout; JSON in and out."""

import contextlib
import io
import json
import sys

import scipy.misc
import scipy.special

# The checkout predates SciPy's move of this function.
scipy.misc.comb = scipy.special.comb
sys.path.insert(0, ".")

from core.mallows import Mallows  # noqa: E402
from core.patterns import BipartitePattern, TwoLabelPattern  # noqa: E402
from inference.infer_bipartite import BipartiteInferencer  # noqa: E402
from inference.infer_two_labels import TwoLabelInferencer  # noqa: E402

task = json.load(sys.stdin)
is_two_label = all(len(edges) == 1 for edges in task["patterns"])
patterns = []
for edges in task["patterns"]:
    children = {a: {worse for better, worse in edges if better == a} for a, _ in edges}
    members = {name: set(task["labels"][name]) for edge in edges for name in edge}
    patterns.append((TwoLabelPattern if is_two_label else BipartitePattern)(children, members))
solver = (TwoLabelInferencer if is_two_label else BipartiteInferencer)(Mallows(task["ranking"], task["phi"]))
with contextlib.redirect_stdout(io.StringIO()):
    result = solver.solve(patterns)
json.dump(result, sys.stdout)
