"""Split a rule into the relations that give each label's potential matches.

Once the session and head variables are fixed, the ordinary atoms fall into connected components. The
rule is itemwise when none holds two item variables (Kenig et al., Definition 1). One that does is
grounded: some of its variables are fixed in turn, and each of their values gives one alternative.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from pgpref import limits
from pgpref.query.resolve import ResolvedRule, ResolvedSet, TableAtom
from pgpref.query.tree import Comparison, Term, Variable

Part = TableAtom | Comparison | ResolvedSet


@dataclass(eq=False)
class Block:
    """A relation with one row for each value of its `keys`: the join of its atoms and inner blocks.

    The row holds, by `kind`:
    - "filter": nothing more;
    - "label": the potential matches of one item variable;
    - "set": the same for an argument of first or last, where a missing row means no items;
    - "groundings": a label for each of `labels`, under each value of the variables `grounded`;
    - "lookup": references to the rows of its one inner block, which depends on fewer values.
    """

    kind: str
    keys: list[str]
    atoms: list[TableAtom]
    comparisons: list[Comparison]
    labels: list[str] = field(default_factory=list)
    inner: list[Block] = field(default_factory=list)
    grounded: list[str] = field(default_factory=list)

    @property
    def source(self) -> Block:
        """The block that computes the labels."""
        return self.inner[0].source if self.kind == "lookup" else self


@dataclass
class Plan:
    rule: ResolvedRule
    session_variables: list[str]
    free_items: list[str]  # item variables that are neither session nor head variables
    blocks: list[Block]
    comparisons: list[Comparison]  # between session variables, head variables and constants
    distinct: list[tuple[Term, Term]]  # items that must differ, which is settled for each model
    links: list[list[str]]  # paths of variables that join one item variable to another


def plan_rule(rule: ResolvedRule) -> Plan:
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
    plan = Plan(rule, session_variables, free_items, [], [], distinct, [])
    for component in _components(parts, outer):
        limits.checkpoint()
        if isinstance(component[0], Comparison) and set(_variables(component)) <= outer:
            plan.comparisons.append(component[0])
            continue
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


def _ordered_by_edges(rule: ResolvedRule, first: Term, second: Term) -> bool:
    """Whether one session's pattern puts one term above the other, which makes them differ."""
    return any(
        is_above(each.edges, first, second) or is_above(each.edges, second, first) for each in rule.sessions
    )


def is_above(edges: Sequence[tuple[Term, Term]], top: Term, bottom: Term) -> bool:
    below: set[Term] = set()
    latest = {top}
    while latest := {worse for better, worse in edges if better in latest} - below:
        limits.checkpoint()
        below |= latest
    return bottom in below
