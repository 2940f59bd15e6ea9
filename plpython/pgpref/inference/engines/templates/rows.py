"""Templates as one stencil for all the rows that have so many items."""

from pgpref import costs
from pgpref.caches import Shelf
from pgpref.events.formula import Formula, gate
from pgpref.inference.engines.shared._kernel import RowKernel
from pgpref.inference.engines.shared.rows import MOST_KEPT_BYTES, RowEvent
from pgpref.inference.engines.templates._machine import Machine
from pgpref.inference.engines.templates._stencil import Stencil
from pgpref.inference.engines.templates.cases import cases_of, templates_for
from pgpref.plans import Offer, Plan

_MOST_CASES = 20

_stencils: Shelf[tuple[Formula, int, int, int, int], RowKernel] = Shelf()


def offer(event: RowEvent, effort: int) -> Offer[RowKernel]:
    def make(_: float) -> Plan[RowKernel] | None:
        # Rows share it whatever the sizes of their letters.
        key = event.formula, len(event.letter_sizes), event.sole, event.size, effort
        if (stencil := _stencils.get(key)) is None:
            stencil = _stencil(*key) or RowKernel()
            _stencils.keep(key, stencil, 1000 + int(stencil.kept_bytes))
        return stencil.plan() if stencil.seconds < costs.SLOWEST_ROW else None

    return Offer(costs.PLAN_TEMPLATES / costs.ROWS, make)


def _stencil(formula: Formula, letters: int, sole: int, size: int, effort: int) -> RowKernel | None:
    """A schedule would ask for the same templates first, so a stencil that fails wastes little."""
    cases = cases_of(formula, ())
    if cases is None or len(cases) > _MOST_CASES:
        return None
    found = []
    for case in cases:
        whole = gate(True, [case.formula, case.item_order]) if case.item_order else case.formula
        templates = templates_for(whole, letters, sole, case.marks, False, effort // len(cases))
        if templates is None:
            return None
        found.append((case, templates))
    stencil = Stencil(Machine(found, letters), size)
    return stencil if stencil.kept_bytes < MOST_KEPT_BYTES else None
