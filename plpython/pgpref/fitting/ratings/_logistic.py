# mypy: allow-untyped-decorators, no-warn-return-any
"""The log-likelihood of games, with its derivatives by their log-odds."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import exp, fabs, log


def logistic(log_odds: cython.double[::1], outcomes: cython.double[::1]) -> tuple[Any, Any, Any]:
    """Each game's log-likelihood, its slope, and the product of the sides' shares, each to full precision."""
    result = np.empty((3, log_odds.shape[0]))
    out: cython.double[:, ::1] = result
    for game in range(log_odds.shape[0]):
        lead: cython.double = log_odds[game]
        odds: cython.double = exp(-min(fabs(lead), 700.0))  # against the favourite, and never 0
        favourite: cython.double = 1 / (1 + odds)
        underdog: cython.double = odds * favourite
        upset: cython.double = outcomes[game] - (lead > 0)
        out[0, game] = log(favourite) + upset * lead
        out[1, game] = upset + (underdog if lead > 0 else -underdog)
        out[2, game] = favourite * underdog
    return result[0], result[1], result[2]
