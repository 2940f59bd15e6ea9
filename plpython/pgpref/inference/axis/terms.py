"""Conditions on the ranks of a few first and last items, whose labels may be large and may overlap.

Each term is a pin, and all the items are one crowd. For each order of the terms, a table counts the items
between them: a first item bars its label from earlier zones, and a last item from later ones.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, product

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
from pgpref.inference.axis._census import CensusTable
from pgpref.inference.axis._states import StateGraph
from pgpref.inference.axis.clocks import cell_of
from pgpref.inference.axis.graphs import graph_plan
from pgpref.inference.axis.layout import AxisPlan, Members, merged_letters

_MOST_TERMS = 3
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
    if len(terms) > _MOST_TERMS:
        return None
    merged = merged_letters(formula, members, any(gap.is_metric for gap in gaps))
    size = sum(map(len, merged.values()))
    ranks = {ORIGIN: 0}

    def atom_holds(atom: Match | Gap) -> bool:
        return all(ranks[gap.a] - ranks[gap.b] <= gap.most for gap in gaps_of[atom])

    tables: list[CensusTable] = []
    most_arrivals: list[float] = []
    spare_cells = min(_MOST_CELLS, most_seconds / _SECONDS_PER_VERDICT / len(gaps))
    for pin_of in _placings(terms):
        pins = max(pin_of.values()) + 1
        allowed = {letter: _allowed(letter, pin_of, pins) for letter in merged}
        takers = [
            sum([len(merged[n]) for n, mask in allowed.items() if mask >> pins + p & 1]) for p in range(pins)
        ]
        if not (all(takers) and all(allowed.values())):
            continue
        caps = _caps(gaps, pin_of, pins, size)
        if (spare_cells := spare_cells - math.prod([cap + 1 for cap in caps])) < 0:
            return None
        accepted = []
        for counts in product(*[range(cap + 1) for cap in caps]):
            ahead = list(accumulate(counts))
            ranks |= {term: ahead[pin] + pin + 1 for term, pin in pin_of.items()}
            if _holds(formula, atom_holds):
                accepted.append(counts)
        if not accepted:
            continue
        highest = list(map(max, zip(*accepted, strict=True)))
        open_ended = [high == cap for high, cap in zip(highest, caps, strict=True)]
        sizes = [high + 1 for high in highest] + [2] * pins
        cells = [cell_of([*counts, *[1] * pins], sizes) for counts in accepted]
        masks = [allowed[letter] for letter, items in merged.items() for _ in items]
        tables.append(CensusTable(sizes, open_ended, masks, {len(tables): cells}))
        most_arrivals += [0] * (pins - len(most_arrivals))
        for zone, high in enumerate(highest):
            most_arrivals[zone] = max(most_arrivals[zone], math.inf if open_ended[zone] else high)

    graph = StateGraph()
    deeper: list[tuple[int, int]] = []
    for level in reversed(range(len(most_arrivals))):
        closing = [(0, census) for census, table in enumerate(tables) if table.pins == level + 1]
        deeper = [(graph.add_pins(level, closing + deeper), -1)]
    return graph_plan(
        "counts along the score axis", graph, [], [*merged.values()], tables, most_arrivals, flipped
    )
