"""Conditions on the ranks of a few first and last items, whose labels may be large and may overlap.

Some terms are pins, and all the items are one crowd. For each order of the pins, a table counts the items
between them: a first item bars its label from earlier zones, and a last item from later ones. The table's
flags are the sightings that stand for the other terms.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import accumulate, islice, product
from operator import eq, lt, or_
from typing import NamedTuple

from pgpref import limits
from pgpref.events.automata import labels_in
from pgpref.events.formula import ORIGIN, Formula, Gap, Gate, Match, Negation, RankTerm, metric_gaps
from pgpref.inference.axis._census import CensusTable
from pgpref.inference.axis._states import StateGraph
from pgpref.inference.axis.clocks import bounds_of, cell_of
from pgpref.inference.axis.graphs import graph_plan
from pgpref.inference.axis.layout import AxisPlan, Members, merged_letters
from pgpref.inference.axis.pinnings import Pinning, Sighting, looks_between_terms, pinnings

_MOST_CELLS = 50_000
_SECONDS_PER_VERDICT = 2e-6
_PINNINGS_TO_COMPARE = 4

# For each letter in turn, some of the shares that `_census` numbers.
_LetterShares = tuple[int, ...]
# The counts in the zones, and which flags are set.
_Outcome = tuple[tuple[int, ...], tuple[bool, ...]]


def _holds(formula: Formula, atom_holds: Callable[[Match | Gap], bool]) -> bool:
    if isinstance(formula, Negation):
        return not _holds(formula.part, atom_holds)
    if isinstance(formula, Gate):
        return (all if formula.is_and else any)(_holds(part, atom_holds) for part in formula.parts)
    return formula if isinstance(formula, bool) else atom_holds(formula)


def _placings(terms: Sequence[RankTerm]) -> Iterator[dict[RankTerm, int]]:
    """Each way to give the terms consecutive pins. Terms that share a pin are one item."""
    for pins in product(range(len(terms)), repeat=len(terms)):
        if len(set(pins)) == max(pins) + 1:
            yield dict(zip(terms, pins, strict=True))


def _allowed(letter: int, pin_of: dict[RankTerm, int], pins: int) -> int:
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


def _caps(gaps: Sequence[Gap], pin_of: dict[RankTerm, int], pins: int, size: int) -> list[int]:
    """The count in each zone from which more items change no verdict."""
    caps = [0] * pins
    for gap in gaps:
        a, b = pin_of.get(gap.a, -1), pin_of.get(gap.b, -1)
        decisive = (gap.most + 1 if a > b else -gap.most) - abs(a - b)
        for zone in range(min(a, b) + 1, max(a, b) + 1):
            caps[zone] = max(caps[zone], min(decisive, size))
    return caps


class _Placing(NamedTuple):
    """One order of the pins: the shares open to each letter, those that set each flag, and what satisfies."""

    allowed: _LetterShares
    flags: list[_LetterShares]
    accepted: list[_Outcome]
    sizes: list[int]
    open_ended: list[bool]

    def cells(self) -> int:
        return math.prod(self.sizes) << len(self.sizes) + len(self.flags)

    def most_arrivals(self) -> Iterator[list[float]]:
        ends = [
            size - 1 if is_open else -1 for size, is_open in zip(self.sizes, self.open_ended, strict=True)
        ]
        for counts, _ in self.accepted:
            yield [math.inf if count == end else count for count, end in zip(counts, ends, strict=True)]


def _accepted(
    formula: Formula,
    pinning: Pinning,
    pin_of: dict[RankTerm, int],
    caps: list[int],
    flag_of: dict[Sighting, int],
) -> list[_Outcome]:
    """A sighting without a flag cannot be made."""
    ranks = {ORIGIN: 0}

    def atom_holds(atom: Match | Gap) -> bool:
        gaps, sightings = pinning.atoms[atom]
        return all(ranks[a] - ranks[b] <= most for a, b, most in gaps) and all(
            (each in flag_of and flags[flag_of[each]]) == is_made for each, is_made in sightings
        )

    accepted = []
    for counts in product(*[range(cap + 1) for cap in caps]):
        limits.checkpoint()
        ahead = list(accumulate(counts))
        ranks |= {term: ahead[pin] + pin + 1 for term, pin in pin_of.items()}
        for flags in product((False, True), repeat=len(set(flag_of.values()))):
            if _holds(formula, atom_holds):
                accepted.append((counts, flags))
    return accepted


def _with_fewer_flags(placing: _Placing) -> _Placing:
    """A flag that must stay clear only bars its shares, and one that changes no verdict need not be kept."""
    allowed, kept, accepted = placing.allowed, list(placing.flags), placing.accepted
    for n in reversed(range(len(kept))):
        clear, with_flag = (
            [(counts, flags[:n] + flags[n + 1 :]) for counts, flags in accepted if flags[n] == is_set]
            for is_set in (False, True)
        )
        if not with_flag:
            allowed = tuple([own & ~barred for own, barred in zip(allowed, kept[n], strict=True)])
        if not with_flag or with_flag == clear:
            accepted = clear
            del kept[n]
    return placing._replace(allowed=allowed, flags=kept, accepted=accepted)


def _is_possible(allowed: _LetterShares, pins: int) -> bool:
    return all(allowed) and not ~reduce(or_, allowed) >> pins & (1 << pins) - 1


def _satisfying(
    formula: Formula, pinning: Pinning, letters: Sequence[int], size: int, most_seconds: float
) -> list[_Placing] | None:
    """The placings in which the formula can hold, unless they take too long to find."""
    gaps, sightings = pinning.gaps(), pinning.sightings()
    spare_cells = min(_MOST_CELLS, most_seconds / _SECONDS_PER_VERDICT / (len(gaps) + len(sightings)))
    placings = []
    for pin_of in _placings(pinning.terms):
        pins = max(pin_of.values()) + 1
        allowed = tuple([_allowed(letter, pin_of, pins) for letter in letters])
        if not _is_possible(allowed, pins):
            continue
        flags: dict[_LetterShares, int] = {}
        flag_of = {}
        for sighting in sightings:
            shares = sighting.shares(pin_of, pins)
            setting = [
                own & shares * (sighting.letters >> n & 1) for n, own in zip(letters, allowed, strict=True)
            ]
            if any(setting):
                flag_of[sighting] = flags.setdefault(tuple(setting), len(flags))
        caps = _caps(gaps, pin_of, pins, size)
        if (spare_cells := spare_cells - (math.prod([cap + 1 for cap in caps]) << len(flags))) < 0:
            return None
        if accepted := _accepted(formula, pinning, pin_of, caps, flag_of):
            highest = list(map(max, zip(*[counts for counts, _ in accepted], strict=True)))
            sizes, open_ended = [n + 1 for n in highest], list(map(eq, highest, caps))
            placings.append(_with_fewer_flags(_Placing(allowed, list(flags), accepted, sizes, open_ended)))
    return [placing for placing in placings if _is_possible(placing.allowed, len(placing.sizes))]


def _by_row(shares: _LetterShares, labelled: Members) -> list[int]:
    return [own for own, items in zip(shares, labelled.values(), strict=True) for _ in items]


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
        with_layers = shape + [2] * len(own.flags)
        cells = [cell_of([*counts, *[1] * pins, *flags], with_layers) for counts, flags in own.accepted]
        masks, *setting = [_by_row(shares, labelled) for shares in (own.allowed, *own.flags)]
        tables.append(CensusTable(shape, own.open_ended, unlabelled, masks, {census: cells}, setting))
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
    if not (choices := list(islice(pinnings(formula, sole), _PINNINGS_TO_COMPARE))):
        return None
    labelled, size = merged_letters(formula, members, False), sum(map(len, members.values()))
    found = [
        _satisfying(formula, each, list(labelled), size, most_seconds / len(choices)) for each in choices
    ]
    placings = min(
        [own for own in found if own is not None], key=lambda own: sum(map(_Placing.cells, own)), default=None
    )
    if placings is None:
        return None
    unused = ~reduce(or_, labels_in(formula)) if metric_gaps(formula) else 0
    unlabelled = [item for letter, items in members.items() if unused >> letter & 1 for item in items]

    bounds = bounds_of([counts for placing in placings for counts in placing.most_arrivals()])
    graph, tables = StateGraph(), []
    deeper: list[tuple[int, int]] = []
    for level in reversed(range(len(bounds))):
        closing = {census: each for census, each in enumerate(placings) if len(each.sizes) == level + 1}
        tables += _tables(closing, labelled, len(unlabelled)) if closing else []
        deeper = [(graph.add_pins(level, [(0, census) for census in closing] + deeper), -1)]
    crowds = [unlabelled, *labelled.values()]
    between = looks_between_terms(formula, sole)
    return graph_plan("counts along the score axis", graph, [], crowds, tables, bounds, flipped, between)
