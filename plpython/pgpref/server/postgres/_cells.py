# mypy: allow-untyped-decorators, no-warn-return-any
"""Probabilities on their way to SQL, which reads integers many times faster than floats."""

import cython
from cython.cimports.cpython.unicode import PyUnicode_DecodeASCII
from cython.cimports.libc.stdint import uint64_t
from cython.cimports.libc.string import memcpy


def packed(chances: list[float]) -> str:
    """The text of a bigint[]. An element n stands for exactly (n >> 10) / 2 ^ (52 + (n & 1023))."""
    room: cython.Py_ssize_t = 20 * len(chances) + 2
    buffer = bytearray(room)
    end: cython.p_char = buffer
    end += room
    cursor: cython.p_char = end - 1
    cursor[0] = ord("}")
    bits: uint64_t = 0
    one: uint64_t = 1
    chance: cython.double
    for chance in reversed(chances):
        chance = min(chance, 1.0) if chance > 0 else 0.0
        memcpy(cython.address(bits), cython.address(chance), 8)
        if bits >> 52:
            bits = (bits & (one << 52) - 1 | one << 52) << 10 | 1023 - (bits >> 52)
        elif bits:
            bits = bits << 10 | 1022
        while True:
            cursor -= 1
            cursor[0] = ord("0") + bits % 10
            bits //= 10
            if not bits:
                break
        cursor -= 1
        cursor[0] = ord(",")
    cursor[0] = ord("{")
    return PyUnicode_DecodeASCII(cursor, end - cursor, cython.NULL)
