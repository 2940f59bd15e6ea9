# mypy: allow-untyped-decorators, no-warn-return-any
"""How one row meets one panel of the score axis.

`with_tail` counts a piece from the true start of its support, and not from where its tail was cut.
"""

import cython
from cython.cimports.libc.math import INFINITY, exp, fabs, pow
from cython.cimports.pgpref.scores._families import add_densities
from cython.cimports.pgpref.scores._pieces import exact_sum, pole_power, split_at
from cython.cimports.pgpref.scores._types import (
    Doubles,
    Entry,
    EntryRef,
    Extent,
    Family,
    PanelRef,
    PieceRef,
    Point,
    QuadratureRef,
    Sides,
)


def distance(start: Point, end: Point) -> float:
    return (end.anchor - start.anchor) + (end.offset - start.offset)


def midpoint(start: Point, end: Point) -> Point:
    middle = exact_sum(start.anchor / 2, end.anchor / 2)
    return exact_sum(middle.anchor, middle.offset + (start.offset + end.offset) / 2)


@cython.cfunc
@cython.exceptval(check=False)
def _past(x: float, point: Point) -> float:
    return (x - point.anchor) - point.offset


def contains(panel: PanelRef, x: float) -> cython.bint:
    return _past(x, panel.low) > 0 and _past(x, panel.high) < 0


@cython.cfunc
@cython.exceptval(check=False)
def _is_ahead(piece: PieceRef, panel: PanelRef) -> cython.bint:
    gap = _past(piece.back, panel.low)
    return gap < 0 or (gap == 0 and not _is_tied_atom(piece, panel))


@cython.cfunc
@cython.exceptval(check=False)
def _is_behind(piece: PieceRef, panel: PanelRef, with_tail: cython.bint) -> cython.bint:
    gap = _past(piece.low if with_tail else piece.front, panel.high)
    return gap > 0 or (gap == 0 and not _is_tied_atom(piece, panel))


@cython.cfunc
@cython.exceptval(check=False)
def _is_tied_atom(piece: PieceRef, panel: PanelRef) -> cython.bint:
    return panel.tied and panel.pole_power == 0 and piece.family == Family.ATOM


def reaches(piece: PieceRef, panel: PanelRef, with_tail: cython.bint) -> cython.bint:
    return not _is_ahead(piece, panel) and not _is_behind(piece, panel, with_tail)


def ends_within(pieces: PieceRef, entry: EntryRef, panel: PanelRef) -> cython.bint:
    """Whether none of the entry's pieces has mass after the panel."""
    if panel.tied and distance(panel.end, Point(1, 0)) > 0:
        return False
    for i in range(entry.first, entry.stop):
        if _past(pieces[i].back, panel.high) > 0 or _is_behind(pieces + i, panel, False):
            return False
    return True


def narrowed(pieces: PieceRef, entry: EntryRef, panel: PanelRef, with_tail: cython.bint) -> Entry:
    result = entry[0]
    while result.first < result.stop and _is_ahead(pieces + result.first, panel):
        result.first += 1
    while result.first < result.stop and _is_behind(pieces + result.stop - 1, panel, with_tail):
        result.stop -= 1
    return result


@cython.cfunc
@cython.exceptval(check=False)
def _between(start: Sides, end: Sides) -> Extent:
    inside = end.lower - start.lower if end.lower < start.upper else start.upper - end.upper
    return Extent(start.lower, max(inside, 0.0), end.upper, 0)


@cython.cfunc
@cython.exceptval(check=False)
def _extent(piece: PieceRef, panel: PanelRef, with_tail: cython.bint) -> Extent:
    """How a piece that reaches the panel lies about its stretch of the axis."""
    if piece.family == Family.ATOM:
        return Extent(0, 1, 0, 0)
    front = piece.low if with_tail else piece.front
    start = Sides(0, 1) if _past(front, panel.low) >= 0 else split_at(piece, panel.low)
    end = Sides(1, 0) if _past(piece.back, panel.high) <= 0 else split_at(piece, panel.high)
    return _between(start, end)


@cython.cfunc
@cython.exceptval(check=False)
def _exponent(piece: PieceRef, panel: PanelRef) -> float:
    """In a tied panel, mass is released as t^e or, for a negative result, as 1 - (1 - t)^-e."""
    if panel.pole_power > 0:
        power = pole_power(piece, panel.low) - pole_power(piece, panel.high)
        if 0 < fabs(power) < 1:
            return power / panel.pole_power
    return 1


@cython.cfunc
@cython.exceptval(check=False)
def _released(exponent: float, t: Point) -> Sides:
    done, left = t.anchor + t.offset, (1 - t.anchor) - t.offset
    if exponent == 1:
        return Sides(done, left)
    power = pow(done if exponent > 0 else left, fabs(exponent))
    return Sides(power, 1 - power) if exponent > 0 else Sides(1 - power, power)


def measure(
    pieces: PieceRef, starts: cython.p_int, entry: EntryRef, panel: PanelRef, with_tail: cython.bint
) -> Extent:
    total = Extent(1, 0, 1, 0)
    if entry.first < starts[entry.row + 1]:
        total.ahead = pieces[entry.first].before
    if entry.stop > starts[entry.row]:
        total.behind = pieces[entry.stop - 1].after
    for i in range(entry.first, entry.stop):
        piece = pieces + i
        if _is_ahead(piece, panel):
            total.ahead += piece.weight
        elif _is_behind(piece, panel, with_tail):
            total.behind += piece.weight
        else:
            part = _extent(piece, panel, with_tail)
            if panel.tied:
                exponent = _exponent(piece, panel)
                share = _between(_released(exponent, panel.start), _released(exponent, panel.end))
                part.ahead += part.inside * share.ahead
                part.behind += part.inside * share.behind
                part.inside *= share.inside
            total.span = max(total.span, span_of(piece, panel))
            total.ahead += piece.weight * part.ahead
            total.inside += piece.weight * part.inside
            total.behind += piece.weight * part.behind
    return total


def is_all_there(mass: float, extent: Extent) -> cython.bint:
    """Whether the nodes found the mass that the distribution function gives, so no peak hides between them.

    The slack stays above the noise of any distribution function, which no refinement would reduce.
    """
    return fabs(mass - extent.inside) <= 1e-9


def span_of(piece: PieceRef, panel: PanelRef) -> float:
    """The panel's width in units of the scale on which the piece varies: 0 if flat, infinite over a kink."""
    if panel.tied:
        return 0 if fabs(_exponent(piece, panel)) == 1 else 4
    if contains(panel, piece.low) or contains(panel, piece.high):
        return INFINITY
    if piece.family <= Family.POLYNOMIAL:
        return 0 if piece.family == Family.FLAT else 1e-6 if piece.a <= 5 else 4
    away = max(_past(piece.centre, panel.high), -_past(piece.centre, panel.low), 0.0)
    return max(panel.width / (piece.spread + away), 1e-6)


def densities(
    pieces: PieceRef,
    entry: EntryRef,
    panel: PanelRef,
    rule: QuadratureRef,
    with_tail: cython.bint,
    log_factor: float,
    out: Doubles,
) -> cython.void:
    """The row's density at the nodes, times exp(log_factor), on a scale where the panel has width 1."""
    for i in range(rule.size):
        out[i] = 0
    for index in range(entry.first, entry.stop):
        piece = pieces + index
        if not reaches(piece, panel, with_tail):
            continue
        if not panel.tied:
            add_densities(piece, panel.start, panel.width, rule.nodes, rule.size, log_factor, out)
            continue
        mass = piece.weight * _extent(piece, panel, with_tail).inside * panel.width * exp(log_factor)
        exponent = _exponent(piece, panel)
        for i in range(rule.size):
            if fabs(exponent) == 1:
                out[i] += mass
            else:
                t = _released(1, Point(panel.start.anchor, panel.start.offset + panel.width * rule.nodes[i]))
                out[i] += (
                    mass * fabs(exponent) * pow(t.lower if exponent > 0 else t.upper, fabs(exponent) - 1)
                )
