"""Choose which first and last items of an event are pivots, since each pivot is one more nested integral.

A term that is only ordered against pivots needs none of its own: it is enough to know whether some item of
its label lies on one side of them. The same goes for a pattern's node whose neighbours are all pivots.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

from pgpref.events.formula import ORIGIN, Formula, Gap, Match, RankTerm, atoms, edges_of, is_sole, leaves_of
from pgpref.inference.engines.axis._census import MOST_FLAGS, MOST_PIVOTS


class Sighting(NamedTuple):
    """Some item of these letters lies between the terms. If `is_closed`, it may be one of them."""

    letters: int
    after: tuple[RankTerm, ...]
    before: tuple[RankTerm, ...]
    is_closed: bool = False

    def places(self, pivot_of: Mapping[RankTerm, int], pivots: int) -> int:
        """Where that item may lie, numbered as in `_census`."""
        in_order = [place for pivot in range(pivots) for place in (pivot, pivots + pivot)] + [2 * pivots]
        start = max([2 * pivot_of[term] + 2 - self.is_closed for term in self.after], default=0)
        stop = min([2 * pivot_of[term] + 1 + self.is_closed for term in self.before], default=len(in_order))
        return sum([1 << place for place in in_order[start:stop]])


class PivotedAtom(NamedTuple):
    """An atom holds just when its gaps do, and each sighting is made or missed as it says."""

    gaps: list[Gap]
    sightings: list[tuple[Sighting, bool]]


class PivotChoice(NamedTuple):
    terms: list[RankTerm]
    atoms: dict[Match | Gap, PivotedAtom]

    def gaps(self) -> list[Gap]:
        return [gap for atom in self.atoms.values() for gap in atom.gaps]

    def sightings(self) -> list[Sighting]:
        return list(dict.fromkeys([each for atom in self.atoms.values() for each, _ in atom.sightings]))


def pivot_choices(formula: Formula, sole: int) -> Iterator[PivotChoice]:
    """Those with the fewest pivots."""
    read = {}
    for atom in atoms(formula):
        if (own := _by_terms(atom, sole)) is None:
            return
        read[atom] = own
    whole = PivotChoice([], read)
    gaps = whole.gaps()
    needed = [term for gap in gaps if gap.is_metric for term in (gap.a, gap.b) if term != ORIGIN]
    needed += [term for sighting in whole.sightings() for term in sighting.after + sighting.before]
    needed = list(dict.fromkeys(needed))
    spare = list(
        dict.fromkeys([t for gap in gaps for t in (gap.a, gap.b) if t != ORIGIN and t not in needed])
    )
    if len(spare) > MOST_PIVOTS + MOST_FLAGS:
        return
    for count in range(MOST_PIVOTS - len(needed) + 1):
        found = False
        for chosen in combinations(spare, count):
            terms = [*needed, *chosen]
            if all(gap.a in terms or gap.b in terms for gap in gaps):
                choice = PivotChoice(terms, {atom: _with_pivots(own, terms) for atom, own in read.items()})
                # The last pivot is too dear for any but the plainest tables.
                if len(choice.sightings()) <= (MOST_FLAGS if len(terms) < MOST_PIVOTS else 0):
                    found = True
                    yield choice
        if found:
            return


def looks_between_terms(formula: Formula, sole: int) -> bool:
    """Whether it can matter that no item at all comes between two terms."""
    read = filter(None, [_by_terms(atom, sole) for atom in atoms(formula)])
    return any(atom.sightings or any(gap.is_metric for gap in atom.gaps) for atom in read)


def _by_terms(atom: Match | Gap, sole: int) -> PivotedAtom | None:
    """A pattern's top nodes may as well be first items, and its bottom ones last."""
    if isinstance(atom, Gap):
        return PivotedAtom([atom], [])
    leaves, edges = leaves_of(atom), edges_of(atom)
    terms: dict[int, RankTerm] = {}
    for node, label in enumerate(atom.labels):
        if not atom.parents[node] or is_sole(label, sole):
            terms[node] = RankTerm(label)
        elif leaves >> node & 1:
            terms[node] = RankTerm(label, True)
    if any(better not in terms and worse not in terms for better, worse in edges):
        return None
    sightings = [
        Sighting(
            label,
            tuple([terms[better] for better, worse in edges if worse == node]),
            tuple([terms[worse] for better, worse in edges if better == node]),
        )
        for node, label in enumerate(atom.labels)
        if node not in terms
    ]
    gaps = [
        Gap(terms[better], terms[worse], -1) for better, worse in edges if {better, worse} <= terms.keys()
    ]
    return PivotedAtom(gaps, [(sighting, True) for sighting in sightings])


def _with_pivots(atom: PivotedAtom, terms: Collection[RankTerm]) -> PivotedAtom:
    gaps, sightings = [], list(atom.sightings)
    for gap in atom.gaps:
        if gap.is_metric or (gap.a in terms and gap.b in terms):
            gaps.append(gap)
            continue
        # "Every item is on this side" is "none is on the other".
        loose, pivot = (gap.b, gap.a) if gap.a in terms else (gap.a, gap.b)
        is_every = loose.is_last == (loose == gap.a)
        after, before = ((pivot,), ()) if loose.is_last else ((), (pivot,))
        sightings.append((Sighting(loose.letters, after, before, is_every), not is_every))
    return PivotedAtom(gaps, sightings)
