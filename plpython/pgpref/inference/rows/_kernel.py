# mypy: allow-untyped-decorators, no-warn-return-any
"""An event that is planned once, for all the laws of one family that have so many items of each letter."""

import cython
from cython.cimports.pgpref.models._remainder import Remainder


@cython.cclass
class RowKernel:
    def __cinit__(self) -> None:
        self.seconds = self.memory = self.kept_bytes = 0.0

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
