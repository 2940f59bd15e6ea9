"""Split a rule into the relations that give each label's potential matches.

Once the session and head variables are fixed, the ordinary atoms fall into connected components. The
rule is itemwise when none holds two item variables (Kenig et al., Definition 1). One that does is
grounded: some of its variables are fixed in turn, and each of their values gives one alternative.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from pgpref import limits
from pgpref.query.equalities import Equalities, equalities_of
from pgpref.query.resolve import ResolvedRule, ResolvedSet, TableAtom
from pgpref.query.tree import AtomTerm, Comparison, Variable

Part = TableAtom | Comparison | ResolvedSet
_Node = TypeVar("_Node")


class ComparedPlace(NamedTuple):
    """Where the value of `variable` stands among all the values of the variables `among`."""

    name: str
    variable: str
    among: tuple[str, ...]


@dataclass(eq=False)
class Block:
    """A relation with one row for each value of its `keys`: the join of its atoms and inner blocks.

    The row holds, by `kind`:
    - "filter": nothing more;
    - "label": the potential matches of one item variable;
    - "set": the same for an argument of first or last, where a missing row means no items;
    - "groundings": a label for each of `labels`, and the `places`, under each value of `grounded`;
    - "lookup": references to the rows of its one inner block, which depends on fewer values.
    """

    kind: str
    keys: list[str]
    atoms: list[TableAtom]
    comparisons: list[Comparison]
    labels: list[str] = field(default_factory=list)
    inner: list[Block] = field(default_factory=list)
    grounded: list[str] = field(default_factory=list)
    places: list[ComparedPlace] = field(default_factory=list)

    @property
    def source(self) -> Block:
        """The block that computes the labels."""
        return self.inner[0].source if self.kind == "lookup" else self

    def with_inner(self) -> Iterator[Block]:
        yield self
        for block in self.inner:
            yield from block.with_inner()


@dataclass
class RulePlan:
    rule: ResolvedRule
    session_variables: list[str]
    free_items: list[str]  # item variables that are neither session nor head variables
    blocks: list[Block]
    comparisons: list[Comparison]  # between session variables, head variables and constants
    distinct: list[tuple[AtomTerm, AtomTerm]]  # items that must differ, which is settled for each model
    links: list[list[str]]  # paths of variables that join one item variable to another
    equalities: Equalities
    unjoined: bool = False  # some blocks are joined for each model, by their places and grounded items
    # These too are settled for each model.
    compared: list[tuple[ComparedPlace, str, ComparedPlace]] = field(default_factory=list)


def plan_rules(rules: Sequence[ResolvedRule]) -> list[RulePlan]:
    return list(map(_plan_rule, rules, equalities_of(rules)))


def _plan_rule(rule: ResolvedRule, equalities: Equalities) -> RulePlan:
    session_variables = _variables(rule.sessions)
    outer = {*session_variables, *rule.head}
    items = unique(term.name for term in rule.item_terms if isinstance(term, Variable))
    free_items = [name for name in items if name not in outer]
    in_columns = set(_variables(rule.atoms))

    def is_distinctness(comparison: Comparison) -> bool:
        names = set(comparison.variables)
        between_items = len(names) == 2 and names <= {*free_items, *outer} and not names <= outer
        of_any_item = len(names) == 1 and names <= set(free_items) - in_columns
        return comparison.operator == "<>" and (between_items or of_any_item)

    distinct = [(each.left, each.right) for each in rule.comparisons if is_distinctness(each)]
    distinct = [pair for pair in distinct if not _ordered_by_edges(rule, *pair)]
    parts: list[Part] = [
        *rule.atoms,
        *(comparison for comparison in rule.comparisons if not is_distinctness(comparison)),
        *rule.sets,
    ]
    # Head variables that are items, or attributes of items, take about as many values as the catalogue has.
    of_items = {*items, *_variables(atom for atom in rule.atoms if set(atom.variables) & set(items))}
    of_items &= outer - set(session_variables)
    plan = RulePlan(rule, session_variables, free_items, [], [], distinct, [], equalities)
    for component in _components(parts, outer):
        limits.checkpoint()
        if isinstance(component[0], Comparison) and set(_variables(component)) <= outer:
            plan.comparisons.append(component[0])
            continue
        if linking := _linking_comparisons(component, outer, items, of_items):
            _add_unjoined(plan, component, linking, outer)
        else:
            plan.blocks.append(_block(component, outer, set(session_variables), free_items))
        plan.links += filter(None, [_link(component, outer, free_items)])
    plan.links += [
        [left.name, right.name]
        for left, right in distinct
        if isinstance(left, Variable) and isinstance(right, Variable) and not {left.name, right.name} & outer
    ]
    return plan


def unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _variables(parts: Iterable[Part]) -> list[str]:
    return unique(name for part in parts for name in part.variables)


def _components(parts: Sequence[Part], fixed: Collection[str]) -> list[list[Part]]:
    """Group the parts that are connected by variables which are not fixed, keeping their order."""
    groups: list[tuple[set[str], list[int]]] = []
    for index, part in enumerate(parts):
        names, members = {name for name in part.variables if name not in fixed}, [index]
        touched = [group for group in groups if group[0] & names]
        groups = [group for group in groups if not group[0] & names]
        for other_names, other_members in touched:
            names |= other_names
            members += other_members
        groups.append((names, sorted(members)))
    return [[parts[index] for index in members] for members in sorted(members for _, members in groups)]


def _items_of(parts: Sequence[Part], fixed: Collection[str], items: list[str]) -> list[str]:
    return [name for name in _variables(parts) if name in items and name not in fixed]


def _has_labels(parts: Sequence[Part], fixed: Collection[str], items: list[str]) -> bool:
    return bool(_items_of(parts, fixed, items)) or any(isinstance(part, ResolvedSet) for part in parts)


def _joined(kind: str, parts: Sequence[Part], keys: list[str], labels: list[str]) -> Block:
    atoms = [part for part in parts if isinstance(part, TableAtom)]
    return Block(kind, keys, atoms, [part for part in parts if isinstance(part, Comparison)], labels)


def _block(parts: list[Part], fixed: set[str], anchors: set[str], items: list[str]) -> Block:
    """`anchors` are the fixed variables that may take as many values as there are sessions."""
    keys = [name for name in _variables(parts) if name in fixed]
    own = _items_of(parts, fixed, items)
    if not _has_labels(parts, fixed, items):
        return _joined("filter", parts, keys, [])
    if isinstance(item_set := parts[0], ResolvedSet) and len(keys) == len(_variables(parts)):
        return Block("set", keys, item_set.atoms, item_set.comparisons, [item_set.item])
    near: list[Part] = [
        part for part in parts if isinstance(part, TableAtom) and anchors & set(part.variables)
    ]
    if near and not _items_of(near, fixed, items):
        return _lookup(parts, near, fixed, anchors, items)
    if len(own) == 1 and not any(isinstance(part, ResolvedSet) for part in parts):
        return _joined("label", parts, keys, own)
    return _groundings(parts, fixed, items)


def _lookup(
    parts: list[Part], near: list[Part], fixed: set[str], anchors: set[str], items: list[str]
) -> Block:
    """Compute labels once for each value that sessions reach them by, such as the voter's sex."""
    reached = fixed | set(_variables(near))
    far: list[Part] = []
    for component in _components([part for part in parts if not any(part is atom for atom in near)], reached):
        (far if _has_labels(component, reached, items) else near).extend(component)
    if any(isinstance(part, ResolvedSet) for part in far):  # sets that several values reach must stay apart
        inner = _groundings(far, reached, items)
    else:
        inner = _block(far, reached, reached - fixed | anchors, items)
    block = _joined("lookup", near, [name for name in _variables(parts) if name in fixed], inner.labels)
    block.inner = [inner]
    return block


def _groundings(parts: list[Part], fixed: set[str], items: list[str]) -> Block:
    grounded = _separator(parts, fixed, items)
    known = fixed | set(grounded)
    keys = [name for name in _variables(parts) if name in fixed]
    block = Block("groundings", keys, [], [], [name for name in grounded if name in items], grounded=grounded)
    for component in _components(parts, known):
        if isinstance(component[0], Comparison) and set(_variables(component)) <= known:
            block.comparisons.append(component[0])
        else:
            block.inner.append(_block(component, known, set(), items))
            block.labels += block.inner[-1].labels
    return block


def _linking_comparisons(
    parts: list[Part], fixed: set[str], items: list[str], of_items: set[str]
) -> list[Comparison]:
    """Those between two items, or their attributes. SQL would test them on every pair in the catalogue."""
    comparisons = [
        part
        for part in parts
        if isinstance(part, Comparison) and len(set(part.variables) - (fixed - of_items)) == 2
    ]
    if not comparisons or any(isinstance(part, ResolvedSet) for part in parts):
        return []
    atoms: list[Part] = [part for part in parts if isinstance(part, TableAtom)]
    known = fixed | set(_separator(atoms, fixed, items))
    owners: dict[str, set[str]] = {}
    for component in _components(atoms, known):
        for name in _variables(component):
            owners.setdefault(name, set()).update(_items_of(component, (), items))
    owners = {name: {name} for name in of_items} | owners | {name: {name} for name in items}
    return [
        each
        for each in comparisons
        if all(sides := [owners[name] for name in each.variables]) and len(sides[0] | sides[1]) > 1
    ]


def _add_unjoined(plan: RulePlan, parts: list[Part], linking: list[Comparison], fixed: set[str]) -> None:
    """Give each item's part of a component a block of its own, to be joined by places for each model."""
    items, uses = plan.free_items, Counter(name for part in parts for name in part.variables)
    near = [
        part
        for part in parts
        if isinstance(part, TableAtom)
        and set(plan.session_variables) & set(part.variables)
        and not _items_of([part], fixed, items)
    ]
    known = fixed | set(_variables(linking)) | {name for name in _variables(near) if uses[name] > 1}
    known |= set(_separator(parts, known, items))
    blocks, comparisons = [], []
    for component in _components(parts, known):
        grounded = [name for name in _variables(component) if name in known - fixed]
        if isinstance(component[0], Comparison) and set(_variables(component)) <= known:
            comparisons.append(component[0])
        else:
            inner = _block(component, known, set(), items)
            keys = [name for name in inner.keys if name in fixed]
            blocks.append(Block("groundings", keys, [], [], list(inner.labels), [inner], grounded))
    for name in _variables(linking) + [name for name in _variables(comparisons) if name not in fixed]:
        if not any(name in block.grounded for block in blocks):
            blocks.append(Block("groundings", [name] * (name in fixed), [], [], grounded=[name]))
    for block in blocks:
        block.labels += [name for name in block.grounded if name in items]
        shared = [name for name in block.grounded if sum(name in other.grounded for other in blocks) > 1]
        block.places += [ComparedPlace(f"#{name}", name, (name,)) for name in shared if name not in items]

    for comparison in comparisons:
        names = [name for name in comparison.variables if name not in fixed or comparison in linking]
        if holder := next((block for block in blocks if set(names) <= set(block.grounded)), None):
            holder.comparisons.append(comparison)
            holder.keys = unique([*holder.keys, *(name for name in comparison.variables if name in fixed)])
            continue
        left, right = (ComparedPlace(f"#{len(plan.compared)}#{name}", name, tuple(names)) for name in names)
        plan.compared.append((left, comparison.operator, right))
        for place in (left, right):
            next(block for block in blocks if place.variable in block.grounded).places.append(place)
    plan.blocks += blocks
    plan.unjoined = True


def _separator(parts: list[Part], fixed: set[str], items: list[str]) -> list[str]:
    """A minimal set of variables that separates the items. Attributes have fewer values, so are kept."""
    grounded = [name for name in _variables(parts) if name not in fixed]
    of_sets = _variables(part for part in parts if isinstance(part, ResolvedSet))
    uses = Counter(name for part in parts for name in part.variables)
    for name in sorted(grounded, key=lambda name: (name not in items, uses[name])):
        if name in of_sets:
            continue
        limits.checkpoint()
        known = fixed | set(grounded) - {name}
        links_nothing = uses[name] == 1 and name not in items
        if links_nothing or all(len(_items_of(each, known, items)) < 2 for each in _components(parts, known)):
            grounded.remove(name)
    return grounded


def _link(parts: list[Part], fixed: set[str], items: list[str]) -> list[str] | None:
    """A shortest path from the component's first item variable to another, in the Gaifman graph."""
    paths = [[name] for name in _items_of(parts, fixed, items)[:1]]
    seen = fixed | {path[0] for path in paths}
    for path in paths:
        limits.checkpoint()
        for name in _variables(part for part in parts if path[-1] in part.variables):
            if name not in seen:
                if name in items:
                    return [*path, name]
                seen.add(name)
                paths.append([*path, name])
    return None


def _ordered_by_edges(rule: ResolvedRule, first: AtomTerm, second: AtomTerm) -> bool:
    """Whether one session's pattern puts one term above the other, which makes them differ."""
    return any(
        is_above(each.edges, first, second) or is_above(each.edges, second, first) for each in rule.sessions
    )


def is_above(edges: Sequence[tuple[_Node, _Node]], top: _Node, bottom: _Node) -> bool:
    below: set[_Node] = set()
    latest = {top}
    while latest := {worse for better, worse in edges if better in latest} - below:
        limits.checkpoint()
        below |= latest
    return bottom in below
