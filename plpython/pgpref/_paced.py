# mypy: allow-untyped-decorators, no-warn-return-any
"""The base of kernels whose loops `spend` their steps, and so look for a cancel now and then."""

import cython

from pgpref import limits


@cython.cclass
class Paced:
    def poll(self) -> cython.int:
        """A kernel with a budget also compares its `work` with that."""
        self.work: float
        self.polled = self.work
        limits.checkpoint()
        return 0
