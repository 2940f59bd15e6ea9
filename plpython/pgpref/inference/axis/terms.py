"""Conditions on the ranks of a few first and last items, whose labels may be large and may overlap.

Each term is a pin, and all the items are one crowd. For each order of the terms, a table counts the items
between them: a first item bars its label from earlier zones, and a last item from later ones.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import accumulate, product
from operator import eq, lt, or_
from typing import NamedTuple

from pgpref import limits
from pgpref.events.formula import (
    ORIGIN,
    Formula,
    Gap,
    Gate,
    Match,
    Negation,
    Term,
    atoms,
    edges_of,
    is_sole,
    leaves_of,
)
from pgpref.inference.axis._census import MOST_PINS, CensusTable
from pgpref.inference.axis._states import StateGraph
from pgpref.inference.axis.clocks import bounds_of, cell_of
from pgpref.inference.axis.graphs import graph_plan
from pgpref.inference.axis.layout import AxisPlan, Members, merged_letters

_MOST_CELLS = 50_000
_SECONDS_PER_VERDICT = 2e-6


def _gaps(atom: Match | Gap, sole: int) -> list[Gap] | None:
    """In a pattern of two layers, the upper nodes may as well be first and the lower ones last."""
    if isinstance(atom, Gap):
        return [atom]
    leaves = leaves_of(atom)
    terms = []
    for node, label in enumerate(atom.labels):
        if atom.parents[node] and not leaves >> node & 1 and not is_sole(label, sole):
            return None
        terms.append(Term(label, bool(atom.parents[node]) and not is_sole(label, sole)))
    return [Gap(terms[better], terms[worse], -1) for better, worse in edges_of(atom)]


def _holds(formula: Formula, atom_holds: Callable[[Match | Gap], bool]) -> bool:
    if isinstance(formula, Negation):
        return not _holds(formula.part, atom_holds)
    if isinstance(formula, Gate):
        return (all if formula.is_and else any)(_holds(part, atom_holds) for part in formula.parts)
    return formula if isinstance(formula, bool) else atom_holds(formula)


def _placings(terms: Sequence[Term]) -> Iterator[dict[Term, int]]:
    """Each way to give the terms consecutive pins. Terms that share a pin are one item."""
    for pins in product(range(len(terms)), repeat=len(terms)):
        if len(set(pins)) == max(pins) + 1:
            yield dict(zip(terms, pins, strict=True))


def _allowed(letter: int, pin_of: dict[Term, int], pins: int) -> int:
    """The shares, numbered as in `_census`, in which an item of this letter may lie."""
    zones, at_pins = (1 << pins + 1) - 1, (1 << pins) - 1
    for term, pin in pin_of.items():
        if not term.letters >> letter & 1:
            at_pins &= ~(1 << pin)
        elif term.is_last:
            zones &= (2 << pin) - 1
            at_pins &= (2 << pin) - 1
        else:
            zones &= -2 << pin
            at_pins &= -1 << pin
    return zones % (1 << pins) | at_pins << pins | zones >> pins << 2 * pins


def _caps(gaps: Sequence[Gap], pin_of: dict[Term, int], pins: int, size: int) -> list[int]:
    """The count in each zone from which more items change no verdict."""
    caps = [0] * pins
    for gap in gaps:
        a, b = pin_of.get(gap.a, -1), pin_of.get(gap.b, -1)
        decisive = (gap.most + 1 if a > b else -gap.most) - abs(a - b)
        for zone in range(min(a, b) + 1, max(a, b) + 1):
            caps[zone] = max(caps[zone], min(decisive, size))
    return caps


class _Placing(NamedTuple):
    """One order of the terms: the shares open to each letter, and the counts in its zones that satisfy."""

    allowed: dict[int, int]
    accepted: list[tuple[int, ...]]
    sizes: list[int]
    open_ended: list[bool]

    def most_arrivals(self) -> Iterator[list[float]]:
        ends = [
            size - 1 if is_open else -1 for size, is_open in zip(self.sizes, self.open_ended, strict=True)
        ]
        for counts in self.accepted:
            yield [math.inf if count == end else count for count, end in zip(counts, ends, strict=True)]


def _accepted(
    formula: Formula, gaps_of: dict[Match | Gap, list[Gap]], pin_of: dict[Term, int], caps: list[int]
) -> list[tuple[int, ...]]:
    ranks = {ORIGIN: 0}

    def atom_holds(atom: Match | Gap) -> bool:
        return all(ranks[a] - ranks[b] <= most for a, b, most in gaps_of[atom])

    accepted = []
    for counts in product(*[range(cap + 1) for cap in caps]):
        limits.checkpoint()
        ahead = list(accumulate(counts))
        ranks |= {term: ahead[pin] + pin + 1 for term, pin in pin_of.items()}
        if _holds(formula, atom_holds):
            accepted.append(counts)
    return accepted


def _tables(placings: dict[int, _Placing], labelled: Members, unlabelled: int) -> list[CensusTable]:
    """The placings, by census, have as many pins each. They share the product over unlabelled rows."""
    pins = len(next(iter(placings.values())).sizes)
    open_ended = [any(each.open_ended[zone] for each in placings.values()) for zone in range(pins)]
    sizes = [
        max([each.sizes[zone] + (is_open and not each.open_ended[zone]) for each in placings.values()])
        for zone, is_open in enumerate(open_ended)
    ]
    anywhere = (1 << pins) - 1 | 1 << 2 * pins
    tables = [CensusTable(sizes + [1] * pins, open_ended, 0, [anywhere] * unlabelled, {})]
    base_counts = [counts[::-1] for counts in product(*map(range, reversed(sizes)))]
    for census, own in placings.items():
        shape = own.sizes + [2] * pins
        cells = [cell_of([*counts, *[1] * pins], shape) for counts in own.accepted]
        masks = [own.allowed[letter] for letter, items in labelled.items() for _ in items]
        tables.append(CensusTable(shape, own.open_ended, unlabelled, masks, {census: cells}))
        tops = [
            size - 1 if is_open else size for size, is_open in zip(own.sizes, own.open_ended, strict=True)
        ]
        capped = [list(map(min, counts, tops)) for counts in base_counts]
        tables[-1].build_on(
            tables[0], [cell_of(each, own.sizes) if all(map(lt, each, own.sizes)) else -1 for each in capped]
        )
    return tables


def term_plan(
    formula: Formula, members: Members, sole: int, flipped: bool, most_seconds: float
) -> AxisPlan | None:
    gaps_of: dict[Match | Gap, list[Gap]] = {}
    for atom in atoms(formula):
        if (own := _gaps(atom, sole)) is None:
            return None
        gaps_of[atom] = own
    gaps = [gap for own in gaps_of.values() for gap in own]
    terms = list(dict.fromkeys([term for gap in gaps for term in (gap.a, gap.b) if term != ORIGIN]))
    if len(terms) > MOST_PINS:
        return None
    labelled = merged_letters(formula, members, False)
    used = reduce(or_, [term.letters for term in terms])
    is_metric = any(gap.is_metric for gap in gaps)
    unlabelled = [item for n, items in members.items() if is_metric and not used >> n & 1 for item in items]

    placings: list[_Placing] = []
    spare_cells = min(_MOST_CELLS, most_seconds / _SECONDS_PER_VERDICT / len(gaps))
    for pin_of in _placings(terms):
        pins = max(pin_of.values()) + 1
        allowed = {letter: _allowed(letter, pin_of, pins) for letter in labelled}
        if ~reduce(or_, allowed.values()) >> pins & (1 << pins) - 1 or not all(allowed.values()):
            continue
        caps = _caps(gaps, pin_of, pins, sum(map(len, members.values())))
        if (spare_cells := spare_cells - math.prod([cap + 1 for cap in caps])) < 0:
            return None
        if accepted := _accepted(formula, gaps_of, pin_of, caps):
            highest = list(map(max, zip(*accepted, strict=True)))
            placings.append(
                _Placing(allowed, accepted, [n + 1 for n in highest], list(map(eq, highest, caps)))
            )

    bounds = bounds_of([counts for placing in placings for counts in placing.most_arrivals()])
    graph, tables = StateGraph(), []
    deeper: list[tuple[int, int]] = []
    for level in reversed(range(len(bounds))):
        closing = {census: each for census, each in enumerate(placings) if len(each.sizes) == level + 1}
        tables += _tables(closing, labelled, len(unlabelled)) if closing else []
        deeper = [(graph.add_pins(level, [(0, census) for census in closing] + deeper), -1)]
    crowds = [unlabelled, *labelled.values()]
    return graph_plan("counts along the score axis", graph, [], crowds, tables, bounds, flipped)
