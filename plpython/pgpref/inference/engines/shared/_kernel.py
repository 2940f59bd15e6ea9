# mypy: allow-untyped-decorators, no-warn-return-any
"""An event that is planned once, for all the laws of one family that have so many items of each letter."""

from collections.abc import Callable
from typing import Any

import cython
from cython.cimports.libc.math import INFINITY
from cython.cimports.pgpref.models.reader._remainder import Remainder

from pgpref.inference.refusals import UnsuitedRow
from pgpref.plans import Plan

# Past this, one less the chance of the opposite event would lose more than two digits.
_MOST_OPPOSITE = cython.declare(cython.double, 0.99)
# One less this is 1.
_UNSEEN_BESIDE_ONE = cython.declare(cython.double, 5e-17)


@cython.cclass
class RowKernel:
    """The base class suits no row."""

    def __cinit__(self) -> None:
        self.name, self.seconds, self.memory, self.kept_bytes = "", INFINITY, 0.0, 0.0
        self.rivals: Any = ()
        self.mass = 1.0

    def plan(self) -> Plan[Any]:
        return Plan(self.name, self.seconds, lambda: self, self.memory)

    def chance(self, law: Remainder, word: cython.p_const_int, negligible: float) -> float:
        """`word` has each entrant's letter. A chance below `negligible` may be given as 0."""
        raise UnsuitedRow


@cython.final
@cython.cclass
class ConstantKernel(RowKernel):
    holds: cython.bint

    def __init__(self, holds: bool) -> None:
        self.name, self.seconds, self.holds = "simplification alone", 0, holds

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def chance(self, law: Remainder, word: cython.p_const_int, negligible: float) -> float:
        return self.holds


@cython.final
@cython.cclass
class OppositeKernel(RowKernel):
    """Goes by the opposite event. The event itself is planned for the first row in which it is rare."""

    opposite: RowKernel
    event: RowKernel | None
    plan_event: Any

    def __init__(self, opposite: RowKernel, plan_event: Callable[[], Any]) -> None:
        self.name, self.opposite, self.plan_event = f"{opposite.name} of the opposite", opposite, plan_event
        self.seconds, self.memory, self.kept_bytes = (
            opposite.seconds,
            opposite.memory,
            3 * opposite.kept_bytes,
        )

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def chance(self, law: Remainder, word: cython.p_const_int, negligible: float) -> float:
        failure = self.opposite.chance(law, word, _UNSEEN_BESIDE_ONE)
        if failure <= _MOST_OPPOSITE:
            return 1 - failure
        if self.event is None:
            self.event = self.plan_event()
        return self.event.chance(law, word, negligible)
