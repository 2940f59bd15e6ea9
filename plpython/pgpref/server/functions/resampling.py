"""The per-row weight of a bootstrap. It needs no numpy."""

from pgpref.fitting._resample import weight

__all__ = ["weight"]
