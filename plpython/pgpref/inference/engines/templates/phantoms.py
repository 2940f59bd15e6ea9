"""Turn conditions on absolute ranks into patterns, where that takes fewer dimensions.

A *phantom* is an item that is inserted last, just below rank k. A label has an item in the top k
exactly when it has one above the phantom, so any number of such conditions share one cut.
"""

from pgpref.events.binding import Alphabet, Problem
from pgpref.events.formula import ORIGIN, Formula, Gap, match, metric_gaps, negate, replace_metric_gaps
from pgpref.models.laws.insertion import Insertion


def with_phantoms(problem: Problem, law: Insertion) -> tuple[Problem, Insertion]:
    gaps = metric_gaps(problem.formula)
    # Deepest first, so that no phantom pushes another's slot.
    depths = sorted({gap.most for gap in gaps}, reverse=True)
    if len(depths) >= len({gap.a for gap in gaps}) or any(gap.b != ORIGIN for gap in gaps):
        return problem, law
    signatures, sole, size, _ = problem.alphabet
    letters = range(len(signatures), len(signatures) + len(depths))
    sole |= sum([1 << letter for letter in letters])

    def as_pattern(gap: Gap) -> Formula:
        phantom = 1 << letters[depths.index(gap.most)]
        if gap.a.is_last:
            return negate(match([phantom, gap.a.letters], [(0, 1)], sole))
        return match([gap.a.letters, phantom], [(0, 1)], sole)

    alphabet = Alphabet(signatures + (0,) * len(depths), sole, size + len(depths))
    windows = (*law.all_windows(), *[(depth, 1) for depth in depths])
    return (
        Problem(replace_metric_gaps(problem.formula, as_pattern), alphabet, [*problem.word, *letters]),
        Insertion(law.items, law.weights + (1.0,) * len(depths), windows),
    )
