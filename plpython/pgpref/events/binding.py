"""Bind an event's labels to the items of one model."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count, repeat
from typing import NamedTuple

from pgpref import limits
from pgpref.caches import memoized
from pgpref.errors import BadValue
from pgpref.events import formula as algebra
from pgpref.events.formula import ORIGIN, Formula, RankTerm, bits
from pgpref.events.labels import members_of
from pgpref.events.language import (
    Event,
    Label,
    Not,
    Operand,
    Pattern,
    RankComparison,
    labels_of,
    parts_of,
)
from pgpref.models.checks import nearest_hint

MAX_LABELS = 20_000

_serial_numbers = count()

# Each label's items; None stands for every item.
Labels = Mapping[str, Collection[str] | None]


class UnrankedItem(BadValue):
    """The binder knows only letters, so whoever has the model's items raises this again with them."""

    def __init__(self, item: str, items: Sequence[str] = ()) -> None:
        super().__init__(
            f'the event names "{item}", which is not an item of the model',
            detail="Only the members of a label, and the items of above and in_top within any_of or all_of, "
            "need not be ranked.",
            hint=nearest_hint(item, items),
        )
        self.item = item


def require_ranked(labels: Iterable[Label], items: Sequence[str]) -> None:
    """For those who keep an event's text, or may not bind it."""
    ranked = set(items)
    for label in labels:
        if label.must_be_ranked and label.name not in ranked:
            raise UnrankedItem(label.name, items)


class Union:
    """Events of which one must hold. Each event's labels have bits; an item's bits are its signature."""

    def __init__(self, events: tuple[Event, ...]) -> None:
        self.events = events
        self.parts = sum(map(parts_of, events))
        self.serial_number = next(_serial_numbers)  # for keys that must not keep it alive
        self.bits: list[dict[Label, int]] = []
        self.label_count = 0
        for event in events:
            limits.checkpoint()
            own = dict.fromkeys(labels_of(event))
            self.bits.append(dict(zip(own, count(self.label_count))))
            self.label_count += len(own)
            limits.require_at_most(self.label_count, MAX_LABELS, "labels")


# Conditions with the same events share one Union, and through it their bound formulas.
_union = memoized(lambda events: 1000 + 400 * sum(map(parts_of, events)))(Union)


class Condition:
    """A union of events with the members of their labels."""

    def __init__(self, alternatives: Sequence[tuple[Event, Labels]]) -> None:
        self.union = _union(tuple([event for event, _ in alternatives]))
        self.common = 0
        self.signatures: dict[str, int] = {}
        for label_bits, (_, labels) in zip(self.union.bits, alternatives, strict=True):
            for label, bit in label_bits.items():
                limits.checkpoint()
                members = (label.name,) if label.is_item else members_of(labels, label.name)
                flag = 1 << bit
                if members is None:
                    self.common |= flag
                for item in members or ():
                    self.signatures[item] = self.signatures.get(item, 0) | flag

    def signatures_of(self, items: Sequence[str]) -> list[int]:
        signatures = list(map(self.signatures.get, items, repeat(0)))
        return [signature | self.common for signature in signatures] if self.common else signatures


class Alphabet(NamedTuple):
    """All that a formula needs to know of a model's items.

    `prefix` holds the signatures of items that are known to take the top ranks. Formulas speak of the
    `size` others, whose letters number the `signatures`.
    """

    signatures: tuple[int, ...]
    sole: int
    size: int
    prefix: tuple[int, ...] = ()


class Problem(NamedTuple):
    """A formula and the reference order spelled in its letters."""

    formula: Formula
    alphabet: Alphabet
    word: list[int]


def alphabet_of(counts: Mapping[int, int], prefix: Sequence[int] = ()) -> Alphabet:
    signatures = tuple(sorted(counts))
    sole = sum([1 << letter for letter, signature in enumerate(signatures) if counts[signature] == 1])
    return Alphabet(signatures, sole, sum(counts.values()), tuple(prefix))


def pose(conditions: Sequence[Condition], items: Sequence[str], prefix: Sequence[str] = ()) -> Problem:
    """The problem that all the conditions hold. Their signatures are laid end to end."""
    everything = [*prefix, *items]
    signatures = conditions[-1].signatures_of(everything) if conditions else [0] * len(everything)
    for condition in reversed(conditions[:-1]):
        width = condition.union.label_count
        own = condition.signatures_of(everything)
        signatures = [high << width | low for high, low in zip(signatures, own, strict=True)]
    uncertain = signatures[len(prefix) :]
    counts = dict.fromkeys(uncertain, 0)
    for signature in uncertain:
        counts[signature] += 1
    alphabet = alphabet_of(counts, signatures[: len(prefix)])
    letter_of = dict(zip(alphabet.signatures, count()))
    formula = bind(tuple([condition.union for condition in conditions]), alphabet)
    return Problem(formula, alphabet, list(map(letter_of.__getitem__, uncertain)))


def _formula_bytes(unions: tuple[Union, ...], alphabet: Alphabet) -> int:
    return 1000 + 200 * sum([union.parts for union in unions]) + 50 * len(alphabet.signatures)


@memoized(_formula_bytes)
def bind(unions: tuple[Union, ...], alphabet: Alphabet) -> Formula:
    """Models share a formula whatever their counts of each letter."""
    binder = Binder(alphabet)
    parts = []
    shift = 0
    for union in unions:
        shifted = (
            [{label: bit + shift for label, bit in own.items()} for own in union.bits]
            if shift
            else union.bits
        )
        parts.append(algebra.gate(False, list(map(binder.event, union.events, shifted))))
        shift += union.label_count
    return algebra.gate(True, parts)


class Binder:
    def __init__(self, alphabet: Alphabet) -> None:
        self._alphabet = alphabet
        self._letters: dict[int, int] = {}
        for letter, signature in enumerate(alphabet.signatures):
            limits.checkpoint()
            for bit in bits(signature):
                self._letters[bit] = self._letters.get(bit, 0) | 1 << letter

    def event(self, event: Event, bit_of: Mapping[Label, int]) -> Formula:
        limits.checkpoint()
        if isinstance(event, Pattern):
            return self._pattern([(self._bit(a, bit_of), self._bit(b, bit_of)) for a, b in event.edges])
        if isinstance(event, RankComparison):
            return self._comparison(event, bit_of)
        if isinstance(event, Not):
            return algebra.negate(self.event(event.part, bit_of))
        return algebra.gate(event.operator == "and", [self.event(part, bit_of) for part in event.parts])

    def rank(self, operand: Operand, bit_of: Mapping[Label, int]) -> tuple[RankTerm, float]:
        """The operand as a rank among the uncertain items, plus an offset. An empty label's is infinite."""
        _, sole, size, prefix = self._alphabet
        if operand.label is None:
            return ORIGIN, operand.offset + (size + len(prefix) if operand.base == "size" else 0)
        bit, is_last = self._bit(operand.label, bit_of), operand.base == "last"
        letters = self._letters.get(bit, 0)
        known = [rank for rank, signature in enumerate(prefix, 1) if signature >> bit & 1]
        if letters and (is_last or not known):
            term = RankTerm(letters, is_last and not algebra.is_sole(letters, sole))
            return term, operand.offset + len(prefix)
        fixed = max(known, default=-math.inf) if is_last else min(known, default=math.inf)
        return ORIGIN, operand.offset + fixed

    def _bit(self, label: Label, bit_of: Mapping[Label, int]) -> int:
        """A formula serves every model with its alphabet, so this check costs a row nothing."""
        bit = bit_of[label]
        is_missing = label.must_be_ranked and bit not in self._letters
        if is_missing and not any(signature >> bit & 1 for signature in self._alphabet.prefix):
            raise UnrankedItem(label.name)
        return bit

    def _pattern(self, edges: list[tuple[int, int]]) -> Formula:
        unmatched: set[int] = set().union(*edges)
        for signature in self._alphabet.prefix:
            if ready := unmatched.intersection(bits(signature)):
                limits.checkpoint()
                unmatched -= ready - {worse for _, worse in edges}
                edges = [edge for edge in edges if edge[0] in unmatched]
        node_of = dict(zip(sorted(unmatched), count()))
        return algebra.match(
            list(map(self._letters.get, node_of, repeat(0))),
            [(node_of[better], node_of[worse]) for better, worse in edges],
            self._alphabet.sole,
        )

    def _comparison(self, comparison: RankComparison, bit_of: Mapping[Label, int]) -> Formula:
        left, right = self.rank(comparison.left, bit_of), self.rank(comparison.right, bit_of)
        at_most, at_least = self._at_most(left, right), self._at_most(right, left)
        holds = {"<=": at_most, ">": at_most, ">=": at_least, "<": at_least}.get(comparison.operator)
        if holds is None:
            holds = algebra.gate(True, [at_most, at_least])
        return algebra.negate(holds) if comparison.operator in ("<", ">", "<>") else holds

    def _at_most(self, left: tuple[RankTerm, float], right: tuple[RankTerm, float]) -> Formula:
        if math.isinf(left[1]) or math.isinf(right[1]):
            return left[1] <= right[1]
        return algebra.gap(
            left[0], right[0], int(right[1] - left[1]), self._alphabet.sole, self._alphabet.size
        )
