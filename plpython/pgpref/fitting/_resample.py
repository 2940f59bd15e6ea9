# mypy: allow-untyped-decorators, no-warn-return-any
"""Weights for the Bayesian bootstrap (Rubin, 1981), each a function of its key and its replicate."""

from struct import pack, unpack_from

import cython
from cython.cimports.libc.math import floor, log, log10, pow, sqrt
from cython.cimports.libc.stdint import uint32_t, uint64_t
from cython.cimports.libc.string import memcpy
from cython.cimports.pgpref._numbers import add_exactly
from cython.cimports.pgpref.models.samplers._sampler import Stream, scrambled

from pgpref import limits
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


@cython.final
@cython.cclass
class KeyedRows:
    """Rows to weigh for many replicates. A record is voters, a group, the key's length and the key."""

    records: bytearray
    groups: cython.Py_ssize_t
    has_counts: cython.bint

    def __init__(self) -> None:
        self.records, self.groups, self.has_counts = bytearray(), 0, False

    def add(self, voters: float, key: str, group: cython.Py_ssize_t) -> int:
        """Returns the bytes gained."""
        encoded: bytes = key.encode()
        self.records += pack("=dII", voters, group, len(encoded)) + encoded
        self.groups = max(self.groups, group + 1)
        self.has_counts |= voters != 1
        return 16 + len(encoded)

    def __len__(self) -> int:
        return len(self.records)

    def require_one_meaning(self) -> None:
        """A count stands for independent games, and a shared key for games that stand or fall together."""
        is_plain: dict[bytes, bool] = {}
        place: cython.Py_ssize_t = 0
        while self.has_counts and place < len(self.records):
            if not len(is_plain) & 0xFFF:
                limits.require_memory(2 * place + 120 * len(is_plain), "comparing the keys")
            limits.checkpoint()
            voters, _, length = unpack_from("=dII", self.records, place)
            place += 16 + length
            key = bytes(self.records[place - length : place])
            if key in is_plain and not (is_plain[key] and voters == 1):
                raise BadValue(
                    f'several rows have the key "{key.decode()[:100]}", and their games are not all 1',
                    hint="Give rows of independent games each its own key. For games that belong together, "
                    "pass a row for each, or give fit_bradley_terry games * pref.resample(1, key, r).",
                )
            is_plain[key] = voters == 1

    def sum_weights(self, replicate: cython.longlong, sums: cython.double[:, ::1]) -> None:
        """Each group's sum and what rounding has left out of it, so that the rows' order leaves no trace."""
        if sums.shape[0] != self.groups or sums.shape[1] != 2:
            raise ValueError("there must be two cells for each group")
        sums[:, :] = 0
        records: cython.p_uchar = self.records
        voters = cython.declare(cython.double, 0)
        group_and_length = cython.declare(uint32_t[2])
        place: cython.Py_ssize_t = 0
        end: cython.Py_ssize_t = len(self.records)
        next_check: cython.Py_ssize_t = 0
        while place < end:
            if place >= next_check:
                limits.checkpoint()
                next_check = place + (1 << 20)
            memcpy(cython.address(voters), records + place, 8)
            memcpy(group_and_length, records + place + 8, 8)
            value: cython.double = _weight(voters, records + place + 16, group_and_length[1], replicate)
            add_exactly(cython.address(sums[group_and_length[0], 0]), value)
            place += 16 + group_and_length[1]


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
