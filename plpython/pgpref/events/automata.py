"""Compile a formula to the gates of `_automaton`."""

from itertools import count

from pgpref import limits
from pgpref.events import _automaton as kernel
from pgpref.events._automaton import Automaton
from pgpref.events.formula import (
    ORIGIN,
    Formula,
    Gap,
    Gate,
    Match,
    Negation,
    RankTerm,
    atoms,
    bits,
    leaves_of,
)

_FEW_CELLS = 10_000


def labels_in(formula: Formula) -> list[int]:
    """The automaton's labels, in its order."""
    masks: list[int] = []
    for atom in atoms(formula):
        masks += atom.labels if isinstance(atom, Match) else (atom.a.letters, atom.b.letters)
    return list(filter(None, dict.fromkeys(masks)))


def automaton_of(formula: Formula, letters: int) -> Automaton:
    labels = labels_in(formula)
    if letters * len(labels) > _FEW_CELLS:
        limits.require_memory(5 * letters * len(labels), "the event's automaton")
    member = bytearray(letters * len(labels))
    for label, mask in enumerate(labels):
        limits.checkpoint()
        for letter in bits(mask):
            member[letter * len(labels) + label] = 1
    code: list[int] = []
    _encode(formula, dict(zip(labels, count())), code, 0)
    return Automaton(code, bytes(member), letters)


def _encode(formula: Formula, label_of: dict[int, int], code: list[int], slot: int) -> int:
    """Append a gate whose slots start at `slot`, and give the next free slot."""
    start, free = len(code), slot + 1
    code += [0, 0, slot, 0]
    if isinstance(formula, Match):
        kind = kernel.MATCH
        free += len(formula.labels)
        leaves = leaves_of(formula)
        for node in reversed(range(len(formula.labels))):
            parents = formula.parents[node]
            code += [label_of[formula.labels[node]], leaves >> node & 1, parents.bit_count()]
            for parent in bits(parents):
                code.append(free - 1 - parent)
    elif isinstance(formula, Gap):
        kind = kernel.GAP
        free += 1
        code += [_term(formula.a, label_of), _term(formula.b, label_of), formula.most]
    elif isinstance(formula, Negation):
        kind = kernel.NOT
        free = _encode(formula.part, label_of, code, free)
    else:
        is_and, parts = formula if isinstance(formula, Gate) else (formula, ())
        kind = kernel.AND if is_and else kernel.OR
        for part in parts:
            free = _encode(part, label_of, code, free)
    code[start : start + 4] = kind, len(code) - start, slot, free - slot
    return free


def _term(term: RankTerm, label_of: dict[int, int]) -> int:
    return kernel.ORIGIN_TERM if term == ORIGIN else label_of[term.letters] + term.is_last * len(label_of)
