"""Events with their labels bound to letters, kept simplified.

Items that carry the same labels are one *letter*, and a label is a bit mask of letters. A *sole* letter has
exactly one item.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import count
from operator import or_
from typing import NamedTuple, TypeGuard

from pgpref import limits


class RankTerm(NamedTuple):
    """The rank of the first, or last, item among some letters."""

    letters: int
    is_last: bool = False


ORIGIN = RankTerm(0)  # rank 0


class Match(NamedTuple):
    """A pattern without redundant edges. Its nodes follow their parents, which are bit masks of nodes."""

    labels: tuple[int, ...]
    parents: tuple[int, ...]
    is_item_order: bool


class Gap(NamedTuple):
    """rank(a) - rank(b) <= most."""

    a: RankTerm
    b: RankTerm
    most: int

    @property
    def is_metric(self) -> bool:
        """Whether it depends on distances, and not on order alone."""
        return self.most != -1 or self.b == ORIGIN


class Negation(NamedTuple):
    part: Formula


class Gate(NamedTuple):
    is_and: bool
    parts: tuple[Formula, ...]


Formula = bool | Match | Gap | Negation | Gate
Edge = tuple[int, int]

_BITS_OF_SMALL: list[tuple[int, ...]] = [()]
for _bit in range(10):
    _BITS_OF_SMALL += [(*lower, _bit) for lower in _BITS_OF_SMALL]


def bits(mask: int) -> Iterable[int]:
    return _BITS_OF_SMALL[mask] if mask < 1024 else _each_bit(mask)


def _each_bit(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def is_sole(letters: int, sole: int) -> bool:
    return letters & sole != 0 and letters.bit_count() == 1


def edges_of(pattern: Match) -> list[Edge]:
    return [(parent, node) for node, mask in enumerate(pattern.parents) for parent in bits(mask)]


def leaves_of(pattern: Match) -> int:
    return ~reduce(or_, pattern.parents) % (1 << len(pattern.parents))


def atoms(formula: Formula) -> list[Match | Gap]:
    if isinstance(formula, (Match, Gap)):
        return [formula]
    if isinstance(formula, Negation):
        return atoms(formula.part)
    return [atom for part in formula.parts for atom in atoms(part)] if isinstance(formula, Gate) else []


def size_of(formula: Formula, *_: object) -> int:
    """How many nodes and gaps it has. It ignores further arguments, so can measure a cached call."""
    if isinstance(formula, Match):
        return len(formula.labels)
    return sum([len(atom.labels) if isinstance(atom, Match) else 1 for atom in atoms(formula)])


def metric_gaps(formula: Formula) -> list[Gap]:
    return [atom for atom in atoms(formula) if isinstance(atom, Gap) and atom.is_metric]


def replace_metric_gaps(formula: Formula, replace: Callable[[Gap], Formula]) -> Formula:
    if isinstance(formula, Negation):
        return negate(replace_metric_gaps(formula.part, replace))
    if isinstance(formula, Gate):
        return gate(formula.is_and, [replace_metric_gaps(part, replace) for part in formula.parts])
    return replace(formula) if isinstance(formula, Gap) and formula.is_metric else formula


def match(labels: Sequence[int], edges: Iterable[Edge], sole: int) -> Formula:
    """The pattern with these nodes, split into its independent parts."""
    if not all(labels):
        return False
    # Nodes that can only be the same item are the same node.
    first_with: dict[int, int] = {}
    same = [
        first_with.setdefault(mask, n) if mask & sole and mask.bit_count() == 1 else n
        for n, mask in enumerate(labels)
    ]
    parents: dict[int, set[int]] = {}
    children: dict[int, set[int]] = {}
    for better, worse in edges:
        parents.setdefault(same[worse], set()).add(same[better])
        children.setdefault(same[better], set()).add(same[worse])

    waiting = {node: len(above) for node, above in parents.items()}
    order = [node for node in children if node not in waiting]
    has_one_root = len(order) == 1
    for node in order:
        for child in children.get(node, ()):
            waiting[child] -= 1
            if not waiting[child]:
                order.append(child)
    if any(waiting.values()):
        return False
    if has_one_root:
        return _reduced(order, labels, parents, all(labels[node] in first_with for node in order))

    root_of: dict[int, int] = {}
    groups: dict[int, list[int]] = {}
    for root in order:
        reached = [] if root in root_of else [root]
        for node in reached:
            if node not in root_of:
                root_of[node] = root
                reached += [*parents.get(node, ()), *children.get(node, ())]
        groups.setdefault(root_of[root], []).append(root)
    item_nodes: list[int] = []
    parts = []
    for nodes in groups.values():
        if all(labels[node] in first_with for node in nodes):
            item_nodes += nodes
        else:
            parts.append(_reduced(nodes, labels, parents, False))
    if item_nodes:
        parts.append(_reduced(item_nodes, labels, parents, True))
    return parts[0] if len(parts) == 1 else gate(True, parts)


def _reduced(nodes: list[int], labels: Sequence[int], parents: dict[int, set[int]], is_items: bool) -> Match:
    number = dict(zip(nodes, count()))
    ancestors: list[int] = []
    direct = []
    for node in nodes:
        limits.checkpoint()
        near = far = 0
        for parent in parents.get(node, ()):
            near |= 1 << number[parent]
            far |= ancestors[number[parent]]
        ancestors.append(near | far)
        direct.append(near & ~far)
    return Match(tuple(map(labels.__getitem__, nodes)), tuple(direct), is_items)


def gap(a: RankTerm, b: RankTerm, most: int, sole: int, size: int) -> Formula:
    """rank(a) - rank(b) <= most, as a pattern where it is one."""
    a, b = (RankTerm(term.letters) if is_sole(term.letters, sole) else term for term in (a, b))
    if a == b:
        return most >= 0
    if a == ORIGIN or (b != ORIGIN and (most == 0 or (most != -1 and a > b))):
        return negate(gap(b, a, -most - 1, sole, size))
    if most >= size or most < (1 if b == ORIGIN else 1 - size):
        return most >= size
    if b != ORIGIN and most == -1:
        a_sole, b_sole = is_sole(a.letters, sole), is_sole(b.letters, sole)
        if not a.is_last and (b.is_last or b_sole):
            return match([a.letters, b.letters], [(0, 1)], sole)
        if (a.is_last or a_sole) and not b.is_last:
            return not a.letters & b.letters and negate(match([b.letters, a.letters], [(0, 1)], sole))
    return Gap(a, b, most)


def negate(formula: Formula) -> Formula:
    if isinstance(formula, bool):
        return not formula
    if isinstance(formula, Negation):
        return formula.part
    if _is_item_pair(formula):
        return formula._replace(labels=formula.labels[::-1])
    if isinstance(formula, Gate) and not formula.is_and and all(map(_is_item_pair, formula.parts)):
        return gate(True, map(negate, formula.parts))
    return Negation(formula)


def _is_item_pair(formula: Formula) -> TypeGuard[Match]:
    return isinstance(formula, Match) and formula.is_item_order and len(formula.labels) == 2


def gate(is_and: bool, parts: Iterable[Formula]) -> Formula:
    parts = list(parts)
    if len(parts) == 1 and not isinstance(parts[0], Gate):
        return parts[0]
    flat: dict[Formula, None] = {}
    for part in parts:
        if part is (not is_and):
            return part
        if isinstance(part, Gate) and part.is_and == is_and:
            flat.update(dict.fromkeys(part.parts))
        elif part is not is_and:
            flat[part] = None
    kept = list(flat)
    if len(kept) > 1:
        kept = _merge_item_orders(kept) if is_and else _factor_union(kept)
    if any(part is False for part in kept):
        return False
    return Gate(is_and, tuple(kept)) if len(kept) > 1 else kept[0] if kept else is_and


def split_item_order(parts: Iterable[Formula]) -> tuple[list[Match], list[Formula]]:
    orders: list[Match] = []
    rest: list[Formula] = []
    for part in parts:
        if isinstance(part, Match) and part.is_item_order:
            orders.append(part)
        else:
            rest.append(part)
    return orders, rest


def _merge_item_orders(parts: list[Formula]) -> list[Formula]:
    orders, rest = split_item_order(parts)
    if len(orders) < 2:
        return parts
    labels: list[int] = []
    edges: list[Edge] = []
    for order in orders:
        edges += [(len(labels) + better, len(labels) + worse) for better, worse in edges_of(order)]
        labels += order.labels
    return [match(labels, edges, sole=-1), *rest]


def _factor_union(parts: list[Formula]) -> list[Formula]:
    """Patterns that differ in one label are one pattern, with the union of those labels."""
    patterns = [part for part in parts if isinstance(part, Match)]
    for node in range(max((len(pattern.labels) for pattern in patterns), default=0)):
        limits.checkpoint()
        merged: dict[object, Match] = {}
        for pattern in patterns:
            before, after = pattern.labels[:node], pattern.labels[node + 1 :]
            twin = merged.setdefault((before, after, pattern.parents), pattern)
            if twin.labels != pattern.labels:
                labels = (*before, twin.labels[node] | pattern.labels[node], *after)
                merged[before, after, pattern.parents] = Match(labels, pattern.parents, False)
        patterns = list(merged.values())
    return [*patterns, *(part for part in parts if not isinstance(part, Match))]


def mirror_term(term: RankTerm, sole: int) -> RankTerm:
    return term if is_sole(term.letters, sole) else RankTerm(term.letters, not term.is_last)


def mirror(formula: Formula, sole: int) -> Formula:
    """The same event, for a ranking read from the bottom. It must have no metric gap."""
    if isinstance(formula, Match):
        return match(formula.labels, [edge[::-1] for edge in edges_of(formula)], sole)
    if isinstance(formula, Gap):
        return Gap(mirror_term(formula.b, sole), mirror_term(formula.a, sole), formula.most)
    if isinstance(formula, Negation):
        return negate(mirror(formula.part, sole))
    if isinstance(formula, Gate):
        return gate(formula.is_and, [mirror(part, sole) for part in formula.parts])
    return formula
