# mypy: allow-untyped-decorators, no-warn-return-any
"""An event that is planned once, for all the laws of one family that have so many items of each letter."""

from typing import Any

import cython
from cython.cimports.pgpref.models.reader._remainder import Remainder

# Past this, one less the chance of the opposite event would lose more than two digits.
_MOST_OPPOSITE = cython.declare(cython.double, 0.99)


@cython.cclass
class RowKernel:
    def __cinit__(self) -> None:
        self.name, self.seconds, self.memory, self.kept_bytes = "", 0.0, 0.0, 0.0

    def chance(self, law: Remainder, word: cython.p_const_int) -> float:
        """`word` has each entrant's letter. -1 leaves this row to the planner."""
        return -1


@cython.final
@cython.cclass
class ConstantKernel(RowKernel):
    holds: cython.bint

    def __init__(self, holds: bool) -> None:
        self.name, self.holds = "simplification alone", holds

    @cython.cfunc
    @cython.exceptval(-2, check=True)
    def chance(self, law: Remainder, word: cython.p_const_int) -> float:
        return self.holds


@cython.final
@cython.cclass
class OppositeKernel(RowKernel):
    """Goes by the opposite event, unless the event itself is rare. A quick one may be planned only then."""

    opposite: RowKernel
    event: RowKernel | None
    plan_event: Any

    def __init__(self, opposite: RowKernel, event: RowKernel | None, plan_event: Any = None) -> None:
        self.name, self.opposite, self.event, self.seconds = opposite.name, opposite, event, opposite.seconds
        self.memory, self.plan_event = max(opposite.memory, event.memory if event else 0), plan_event
        self.kept_bytes = opposite.kept_bytes * (3 if plan_event else 1) + (event.kept_bytes if event else 0)

    @cython.cfunc
    @cython.exceptval(-2, check=True)
    def chance(self, law: Remainder, word: cython.p_const_int) -> float:
        failure = self.opposite.chance(law, word)
        if 0 <= failure <= _MOST_OPPOSITE:
            return 1 - failure
        if self.plan_event is not None:
            self.event, self.plan_event = self.plan_event(), None
        return -1 if self.event is None else self.event.chance(law, word)
