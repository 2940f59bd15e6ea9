"""Factoring is exact on any ranking, and finds the labels that the witnesses came from."""

import os
from itertools import combinations, permutations, product
from random import Random

import pytest

from pgpref.events import values
from pgpref.events.binding import Condition, UnrankedItem
from pgpref.events.factoring import Witnesses
from pgpref.events.language import parse_event, text_of
from pgpref.events.narrowing import Narrower
from pgpref.events.translation import is_translatable, translated
from pgpref.events.values import Fact, connected, opposite
from pgpref.inference.questions.draws import judge_of
from tests.events import random_formulas as formulas

SEEDS = int(os.environ.get("SEEDS", "40"))


def above(*items):
    return Fact(items)


def both(*parts):
    return connected(True, parts)


def any_of(witnesses):
    return values.load(values.dump(Witnesses(witnesses).joined(False)))


def all_of(witnesses):
    return values.load(values.dump(Witnesses(witnesses).joined(True)))


def built(formula, scope, rng):
    kind = formula[0]
    if kind == "above":
        return above(*[scope.get(term, term) for term in formula[1]])
    if kind == "in_top":
        return Fact((scope.get(formula[1], formula[1]),), formula[2])
    if kind == "not":
        return opposite(built(formula[1], scope, rng))
    if kind in ("and", "or"):
        return connected(kind == "and", [built(part, scope, rng) for part in formula[1]])
    witnesses = [built(formula[4], inner, rng) for inner in formulas.scopes(formula, scope)]
    rng.shuffle(witnesses)
    return (all_of if kind == "all_of" else any_of)(witnesses)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_formulas_keep_their_meaning_whatever_the_order_of_rows(seed):
    rng = Random(seed)
    for _ in range(10):
        formula = formulas.some_formula(rng)
        value = built(formula, {}, rng)
        assert built(formula, {}, rng) == value
        for size in (6, 5, 3, 2, 1):
            require_same_meaning(formula, value, rng.sample(formulas.ITEMS, size), rng)


def require_same_meaning(formula, value, items, rng):
    def as_text():
        event, labels = translated(Narrower(value).within(frozenset(items)))
        return parse_event(text_of(event), is_strict=True), labels

    forms = [as_text, lambda: translated(Narrower(value).within(frozenset(items), may_share=True))]
    forms += [lambda: translated(value)] * is_translatable(value)
    try:
        formulas.holds(formula, items)
    except formulas.Unranked:
        for form in forms:
            with pytest.raises(UnrankedItem):
                judge_of([Condition([form()])], items)
        return
    judges = [judge_of([Condition([form()])], items) for form in forms]
    for _ in range(min(12, len(items) ** 2)):
        order = rng.sample(range(len(items)), len(items))
        expected = formulas.holds(formula, [items[n] for n in order])
        assert {judge.holds(order) for judge in judges} == {expected}, (formula, value, items)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_witness_is_passed_over_just_when_the_model_lacks_one_of_its_items(seed):
    """Within "x or not x", a witness shows whether it was passed over, whatever its truth."""
    rng = Random(seed)
    for _ in range(10):
        inner = formulas.some_formula(rng)
        formula = "any_of", ["w"], [("a",)], [], ("or", [inner, ("not", inner)])
        value = built(formula, {}, rng)
        for size in (4, 3, 3, 2, 2, 1, 1):
            require_same_meaning(formula, value, rng.sample(formulas.ITEMS, size), rng)


def spelled(value):
    event, labels = translated(Narrower(value).within(frozenset("abcdefghijyz")))
    text = text_of(event)
    for name, items in labels.items():
        text = text.replace(name, "".join(sorted(items)))
    return text


A, B, C = "abc", "def", "ghi"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (any_of(above(*row) for row in product(A, B, C)), "abc > def > ghi"),
        (any_of(any_of(above(a, *row) for row in product(B, C)) for a in A), "abc > def > ghi"),
        (any_of(above(*row) for row in permutations(A + B, 3)), "abcdef > abcdef > abcdef"),
        (any_of(above(a, b) for a in A + B for b in B + C if a != b), "abcdef > defghi"),
        (any_of(any_of(above(a, b) for b in A + B if a != b) for a in A), "abc > abcdef"),
        (any_of(above(*row) for row in [*product(A, B), *product(B, C)]), "abc > def or def > ghi"),
        (any_of(above(*row) for row in [*product(A, B), *product("cj", C)]), "abc > def or cj > ghi"),
        (any_of(both(above(a, "y"), above(a, "z")) for a in A), "abc > 'y', abc > 'z'"),
        (any_of(both(above(a, b), above(b, c)) for a, b, c in product(A, B, C)), "abc > def > ghi"),
        (any_of(both(above(a, b), above(a, c)) for a, b, c in product(A, B, "fg")), "abc > def, abc > fg"),
        (
            any_of(both(above(a, b), Fact((a,), 2)) for a, b in product(A, B)),
            "abc > def and first(abc) <= 2",
        ),
        (all_of(above(*row) for row in product(A, B)), "last(abc) < first(def)"),
        (
            all_of(above(*row) for row in product(A, B, C)),
            "last(abc) < first(def) and last(def) < first(ghi)",
        ),
        (
            all_of(above(*row) for row in combinations("abcde", 2)),
            "'a' > 'b' and 'b' > 'c' and 'c' > 'd' and 'd' > 'e'",
        ),
        (any_of(all_of(above(a, b) for b in B) for a in A), "first(abc) < first(def)"),
        (all_of(any_of(above(a, b) for b in B) for a in A), "last(abc) < last(def)"),
        (
            all_of(any_of(above(a, b, c) for a, c in product(A, C)) for b in B),
            "first(abc) < first(def) and last(def) < last(ghi)",
        ),
        (any_of(all_of(above(a, b) for b in A + B if a != b) for a in A), "first(abc) <= first(abcdef)"),
        (all_of(opposite(above(*row)) for row in product(A, B, C)), "not (abc > def > ghi)"),
        (any_of(Fact((a,), 3) for a in A), "first(abc) <= 3"),
        (all_of(Fact((a,), 3) for a in A), "last(abc) <= 3"),
    ],
)
def test_witnesses_become_labels(value, expected):
    assert spelled(value) == expected
