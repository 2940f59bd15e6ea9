# mypy: allow-untyped-decorators, no-warn-return-any
"""Read a stored Mallows model without making any Python object, for the loops that run once per row."""

import cython
from cython.cimports.libc.stdlib import strtod
from cython.cimports.libc.string import strncmp


@cython.cfunc
@cython.exceptval(check=False)
def scan(
    text: cython.p_const_char, most_items: cython.Py_ssize_t, spans: cython.p_int, phi: cython.p_double
) -> cython.int:
    """Fill in each name's start and length, and phi. Give the number of items.

    Give 0, leaving the text to the JSON parser, unless it is as `stored.dump` writes it, without escapes.
    """
    if strncmp(text, b'{"kind":"mallows","items":[', 27):
        return 0
    at: cython.Py_ssize_t = 26
    size: cython.int = 0
    while text[at] == (ord(",") if size else ord("[")) and text[at + 1] == ord('"') and size < most_items:
        at += 2
        spans[2 * size] = at
        while text[at] and text[at] != ord('"') and text[at] != ord("\\"):
            at += 1
        if text[at] != ord('"'):
            return 0
        spans[2 * size + 1] = at - spans[2 * size]
        size += 1
        at += 1
    if strncmp(text + at, b'],"phi":', 8):
        return 0
    end: cython.p_char = cython.NULL
    phi[0] = strtod(text + at + 8, cython.address(end))
    return size if 0 <= phi[0] <= 1 and end[0] == ord("}") else 0
