"""Conditions on the ranks of a few first and last items, whose labels may be large and may overlap.

Some terms are pivots, and all the items are one crowd. For each order of the pivots, a table counts the items
between them: a first item bars its label from earlier zones, and a last item from later ones. The table's
flags are the sightings that stand for the other terms.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import accumulate, islice, product
from operator import eq, lt, or_
from typing import NamedTuple

from pgpref import costs, limits
from pgpref.events.automata import labels_in
from pgpref.events.formula import ORIGIN, Formula, Gap, Gate, Match, Negation, RankTerm, metric_gaps
from pgpref.inference.engines.axis._census import CensusTable
from pgpref.inference.engines.axis.clocks import bounds_of, cell_of
from pgpref.inference.engines.axis.graphs import graph_integration
from pgpref.inference.engines.axis.layout import Integration, Members, merged_letters
from pgpref.inference.engines.axis.pivots import PivotChoice, Sighting, looks_between_terms, pivot_choices
from pgpref.inference.engines.shared._states import StateGraph

_MOST_CELLS = 50_000
_CHOICES_TO_COMPARE = 4

# For each letter in turn, some of the places that `_census` numbers.
_LetterPlaces = tuple[int, ...]
# The counts in the zones, and which flags are set.
_Outcome = tuple[tuple[int, ...], tuple[bool, ...]]


def _holds(formula: Formula, atom_holds: Callable[[Match | Gap], bool]) -> bool:
    if isinstance(formula, Negation):
        return not _holds(formula.part, atom_holds)
    if isinstance(formula, Gate):
        return (all if formula.is_and else any)(_holds(part, atom_holds) for part in formula.parts)
    return formula if isinstance(formula, bool) else atom_holds(formula)


def _placings(terms: Sequence[RankTerm]) -> Iterator[dict[RankTerm, int]]:
    """Each way to give the terms consecutive pivots. Terms that share a pivot are one item."""
    for pivots in product(range(len(terms)), repeat=len(terms)):
        if len(set(pivots)) == max(pivots) + 1:
            yield dict(zip(terms, pivots, strict=True))


def _allowed(letter: int, pivot_of: dict[RankTerm, int], pivots: int) -> int:
    """The places, numbered as in `_census`, in which an item of this letter may lie."""
    zones, at_pivots = (1 << pivots + 1) - 1, (1 << pivots) - 1
    for term, pivot in pivot_of.items():
        if not term.letters >> letter & 1:
            at_pivots &= ~(1 << pivot)
        elif term.is_last:
            zones &= (2 << pivot) - 1
            at_pivots &= (2 << pivot) - 1
        else:
            zones &= -2 << pivot
            at_pivots &= -1 << pivot
    return zones % (1 << pivots) | at_pivots << pivots | zones >> pivots << 2 * pivots


def _caps(gaps: Sequence[Gap], pivot_of: dict[RankTerm, int], pivots: int, size: int) -> list[int]:
    """The count in each zone from which more items change no verdict."""
    caps = [0] * pivots
    for gap in gaps:
        a, b = pivot_of.get(gap.a, -1), pivot_of.get(gap.b, -1)
        decisive = (gap.most + 1 if a > b else -gap.most) - abs(a - b)
        for zone in range(min(a, b) + 1, max(a, b) + 1):
            caps[zone] = max(caps[zone], min(decisive, size))
    return caps


class _Placing(NamedTuple):
    """One order of the pivots: the places open to each letter, those that set each flag, and what passes."""

    allowed: _LetterPlaces
    flags: list[_LetterPlaces]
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
    choice: PivotChoice,
    pivot_of: dict[RankTerm, int],
    caps: list[int],
    flag_of: dict[Sighting, int],
) -> list[_Outcome]:
    """A sighting without a flag cannot be made."""
    ranks = {ORIGIN: 0}

    def atom_holds(atom: Match | Gap) -> bool:
        gaps, sightings = choice.atoms[atom]
        return all(ranks[a] - ranks[b] <= most for a, b, most in gaps) and all(
            (each in flag_of and flags[flag_of[each]]) == is_made for each, is_made in sightings
        )

    accepted = []
    for counts in product(*[range(cap + 1) for cap in caps]):
        limits.checkpoint()
        ahead = list(accumulate(counts))
        ranks |= {term: ahead[pivot] + pivot + 1 for term, pivot in pivot_of.items()}
        for flags in product((False, True), repeat=len(set(flag_of.values()))):
            if _holds(formula, atom_holds):
                accepted.append((counts, flags))
    return accepted


def _with_fewer_flags(placing: _Placing) -> _Placing:
    """A flag that must stay clear only bars its places, and one that changes no verdict need not be kept."""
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


def _is_possible(allowed: _LetterPlaces, pivots: int) -> bool:
    return all(allowed) and not ~reduce(or_, allowed) >> pivots & (1 << pivots) - 1


def _satisfying(
    formula: Formula, choice: PivotChoice, letters: Sequence[int], size: int, most_seconds: float
) -> list[_Placing] | None:
    """The placings in which the formula can hold, unless they take too long to find."""
    gaps, sightings = choice.gaps(), choice.sightings()
    spare_cells = min(_MOST_CELLS, most_seconds / costs.PLAN_AXIS_VERDICT / (len(gaps) + len(sightings)))
    placings = []
    for pivot_of in _placings(choice.terms):
        pivots = max(pivot_of.values()) + 1
        allowed = tuple([_allowed(letter, pivot_of, pivots) for letter in letters])
        if not _is_possible(allowed, pivots):
            continue
        flags: dict[_LetterPlaces, int] = {}
        flag_of = {}
        for sighting in sightings:
            places = sighting.places(pivot_of, pivots)
            setting = [
                own & places * (sighting.letters >> n & 1) for n, own in zip(letters, allowed, strict=True)
            ]
            if any(setting):
                flag_of[sighting] = flags.setdefault(tuple(setting), len(flags))
        caps = _caps(gaps, pivot_of, pivots, size)
        if (spare_cells := spare_cells - (math.prod([cap + 1 for cap in caps]) << len(flags))) < 0:
            return None
        if accepted := _accepted(formula, choice, pivot_of, caps, flag_of):
            highest = list(map(max, zip(*[counts for counts, _ in accepted], strict=True)))
            sizes, open_ended = [n + 1 for n in highest], list(map(eq, highest, caps))
            placings.append(_with_fewer_flags(_Placing(allowed, list(flags), accepted, sizes, open_ended)))
    return [placing for placing in placings if _is_possible(placing.allowed, len(placing.sizes))]


def _by_row(places: _LetterPlaces, labelled: Members) -> list[int]:
    return [own for own, items in zip(places, labelled.values(), strict=True) for _ in items]


def _tables(placings: dict[int, _Placing], labelled: Members, unlabelled: int) -> list[CensusTable]:
    """The placings, by census, have as many pivots each. They share the product over unlabelled rows."""
    pivots = len(next(iter(placings.values())).sizes)
    open_ended = [any(each.open_ended[zone] for each in placings.values()) for zone in range(pivots)]
    sizes = [
        max([each.sizes[zone] + (is_open and not each.open_ended[zone]) for each in placings.values()])
        for zone, is_open in enumerate(open_ended)
    ]
    anywhere = (1 << pivots) - 1 | 1 << 2 * pivots
    tables = [CensusTable(sizes + [1] * pivots, open_ended, 0, [anywhere] * unlabelled, {})]
    base_counts = [counts[::-1] for counts in product(*map(range, reversed(sizes)))]
    for census, own in placings.items():
        own_sizes = own.sizes + [2] * pivots
        with_layers = own_sizes + [2] * len(own.flags)
        cells = [cell_of([*counts, *[1] * pivots, *flags], with_layers) for counts, flags in own.accepted]
        masks, *setting = [_by_row(places, labelled) for places in (own.allowed, *own.flags)]
        tables.append(CensusTable(own_sizes, own.open_ended, unlabelled, masks, {census: cells}, setting))
        tops = [
            size - 1 if is_open else size for size, is_open in zip(own.sizes, own.open_ended, strict=True)
        ]
        capped = [list(map(min, counts, tops)) for counts in base_counts]
        tables[-1].build_on(
            tables[0], [cell_of(each, own.sizes) if all(map(lt, each, own.sizes)) else -1 for each in capped]
        )
    return tables


def term_integration(
    formula: Formula, members: Members, sole: int, flipped: bool, most_seconds: float
) -> Integration | None:
    if not (choices := list(islice(pivot_choices(formula, sole), _CHOICES_TO_COMPARE))):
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
        deeper = [(graph.add_pivots(level, [(0, census) for census in closing] + deeper), -1)]
    crowds = [unlabelled, *labelled.values()]
    between = looks_between_terms(formula, sole)
    return graph_integration(
        "a census along the score axis", graph, [], crowds, tables, bounds, flipped, between
    )
