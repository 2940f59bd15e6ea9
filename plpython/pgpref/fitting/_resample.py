# mypy: allow-untyped-decorators, no-warn-return-any
"""Weights for the Bayesian bootstrap (Rubin, 1981), each a function of its key and its replicate."""

import cython
from cython.cimports.libc.math import floor, log, log10, pow, sqrt
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.pgpref.models.samplers._sampler import Stream, scrambled

from pgpref.errors import BadValue

_MAX_VOTERS = cython.declare(cython.double, 1e15)
_STRIDE = cython.declare(uint64_t, 0x9E3779B97F4A7C15)
_MULTIPLIER = cython.declare(uint64_t, 0xBF58476D1CE4E5B9)
_stream = cython.declare(Stream, Stream(0))


def weight(voters: cython.double, key: str, replicate: cython.longlong) -> str:
    """As text for SQL, in 15 digits. Python would take longer to print a float than the rest of the call."""
    if not 0 <= voters <= _MAX_VOTERS:
        raise BadValue(f"voters must be from 0 to {_MAX_VOTERS:g}, not {voters:g}")
    encoded: bytes = key.encode()
    value: cython.double = _weight(voters, encoded, len(encoded), replicate)
    if value < 1e-290:
        return "0"
    exponent: cython.int = cython.cast(cython.int, floor(log10(value))) - 14
    digits: cython.longlong = cython.cast(cython.longlong, value * pow(10, -exponent))
    return f"{digits}e{exponent}"


@cython.cfunc
@cython.exceptval(check=False)
def _weight(
    voters: cython.double, key: cython.p_uchar, length: cython.Py_ssize_t, replicate: cython.longlong
) -> cython.double:
    state: uint64_t = scrambled(cython.cast(uint64_t, replicate) + _STRIDE)
    for place in range(length):
        state = (state ^ state >> 32 ^ key[place]) * _MULTIPLIER + _STRIDE
    _stream.state = state
    return _gamma(voters, _stream) if voters else 0


@cython.cfunc
@cython.exceptval(check=False)
def _gamma(voters: cython.double, stream: Stream) -> cython.double:
    """With shape `voters`, by the method of Marsaglia and Tsang (2000)."""
    # A shape below 1 is drawn as that shape plus 1, then scaled down.
    factor: cython.double = pow(stream.uniform(), 1 / voters) if voters < 1 else 1
    mode: cython.double = voters + (voters < 1) - 1.0 / 3
    while True:
        x: cython.double = 2 * stream.uniform() - 1
        y: cython.double = 2 * stream.uniform() - 1
        radius: cython.double = x * x + y * y
        if radius >= 1:
            continue
        normal: cython.double = x * sqrt(-2 * log(radius) / radius)
        root: cython.double = 1 + normal / sqrt(9 * mode)
        cube: cython.double = root * root * root
        square: cython.double = normal * normal
        chance: cython.double = stream.uniform()
        if root > 0 and (
            chance < 1 - 0.0331 * square * square or log(chance) < square / 2 + mode * (1 - cube + log(cube))
        ):
            return factor * mode * cube
