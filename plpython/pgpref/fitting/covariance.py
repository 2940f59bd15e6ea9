"""The covariance of fitted log worths and coefficients, and the form in which a model carries it."""

import base64
from typing import Any

import numpy as np

from pgpref import limits
from pgpref.errors import BadValue
from pgpref.fitting.ascent import equilibrated
from pgpref.fitting.links import PRIOR_SD, Numbers
from pgpref.fitting.profile import Floats

MAX_ITEMS = 2_000
_ADDED_CURVATURE = 0.2  # an even game has 0.25
_ROWS_AT_ONCE = 256


def model_shares(curvatures: Floats) -> Floats:
    """How much of the model's own variance to add to the observed scatter, for items so well observed.

    The scatter allows for draws and for a model that does not quite fit, but a few results understate it,
    down to 0 for an item that only drew. So each item gets the variance of about one more game.
    """
    return _ADDED_CURVATURE / (_ADDED_CURVATURE + np.maximum(curvatures, 0))


def inverse(curvature: Floats) -> Floats:
    matrix, units = equilibrated(curvature)
    bread = np.asarray(np.linalg.inv(matrix), float)
    bread *= units
    bread *= units[:, None]
    return bread


def sandwich(bread: Floats, scatter: Floats, leagues: Numbers) -> Floats:
    """Huber's covariance, with each league's mean log worth known only from the prior."""
    size, counts = len(leagues), np.bincount(leagues)
    means = np.zeros((len(counts), len(bread)))
    np.add.at(means, leagues, bread[:size])
    bread[:size] -= (means / counts[:, None])[leagues]
    covariance = np.empty_like(bread)
    for start in range(0, len(bread), _ROWS_AT_ONCE):
        limits.checkpoint()
        covariance[start : start + _ROWS_AT_ONCE] = bread[start : start + _ROWS_AT_ONCE] @ scatter @ bread.T
    # A lone league's mean drops out of every rating. Any variance for it makes the matrix definite.
    shift = PRIOR_SD**2 if len(counts) > 1 else covariance.diagonal()[:size].mean()
    covariance[:size, :size] += shift * np.equal.outer(leagues, leagues)
    return covariance


def pack(covariance: Floats) -> dict[str, Any]:
    """The Cholesky factor's lower half, in single precision, which a rounded covariance would not survive.

    It is empty if rounding has left no covariance to speak of.
    """
    scale = float(np.sqrt(np.abs(covariance).max())) or 1.0
    for allowance in 10.0 ** np.arange(-14, -1, 2) if np.isfinite(scale) else ():  # for rounding
        limits.checkpoint()
        try:
            factor = np.linalg.cholesky(covariance / scale**2 + allowance * np.eye(len(covariance)))
        except np.linalg.LinAlgError:
            continue
        cells = factor[np.tri(len(factor), dtype=bool)].astype("<f4")
        return {"scale": scale, "factor": base64.b64encode(cells.tobytes()).decode()}
    return {}


def unpack(data: dict[str, Any], size: int) -> Floats:
    """A matrix that, times its transpose, is the covariance."""
    try:
        cells, scale = np.frombuffer(base64.b64decode(data["factor"]), "<f4"), float(data["scale"])
        if len(cells) != size * (size + 1) // 2 or not (np.abs(cells) <= 2).all() or not 0 < scale < 1e150:
            raise ValueError
    except (KeyError, TypeError, ValueError, OverflowError):
        raise BadValue("malformed covariance in a fitted model", hint="Fit the model again.") from None
    factor = np.zeros((size, size))
    factor[np.tri(size, dtype=bool)] = cells
    return factor * scale
