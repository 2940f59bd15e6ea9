"""Each exact engine, alone, against enumeration, the paper's algorithm and closed forms."""

import gc
import math
import os
from fractions import Fraction
from functools import partial
from itertools import combinations, pairwise
from random import Random

import pytest

from pgpref.events.binding import Condition, Union, pose
from pgpref.events.language import parse_event
from pgpref.inference.engines.subsets.engine import SubsetSearch, whole_lattice
from pgpref.inference.engines.templates import engine as template_engine
from pgpref.inference.engines.templates.cases import THOROUGH_EFFORT, cases_of
from pgpref.inference.engines.templates.phantoms import with_phantoms
from pgpref.inference.questions.draws import judge_of
from pgpref.inference.questions.probability import Question
from pgpref.models import stored
from pgpref.models.laws.mallows import generalized_mallows, mallows
from tests.inference import random_cases as cases
from tests.oracles import enumeration, top_prob

SEEDS = range(int(os.environ.get("SEEDS", 8)))
untemplated = []


def close(value):
    return pytest.approx(value, rel=1e-11, abs=1e-300)


def search_of(event, labels, model):
    return SubsetSearch(pose([Condition([(parse_event(event), labels)])], model.items), model.law)


def chance_in_order(phi, apart):
    """Under Mallows, for two items this far apart in the reference order."""
    return (apart + 1) / (1 - phi ** (apart + 1)) - apart / (1 - phi**apart)


@pytest.fixture(autouse=True)
def templates_take_nearly_every_event():
    """They give up on an event with too many cases, which must not hide that they are never checked."""
    untemplated.clear()
    yield
    assert len(untemplated) <= 1, untemplated


def answers_of_all_engines(model, event, labels):
    """Every way to the answer, including the plans that the planner would pass over."""
    question = Question([(parse_event(event), labels)])
    problem, law = pose([question.condition], model.items), model.law
    yield question.probability(stored.dump(model))
    yield whole_lattice(problem, law, math.inf).run().solve(math.inf)[0]
    yield SubsetSearch(problem, law).finish().value
    problem, law = with_phantoms(problem, law)
    plans = [
        [*template_engine._candidates(case, problem, law, THOROUGH_EFFORT)]
        for case in cases_of(problem.formula, ())
    ]
    if not all(plans):
        untemplated.append(event)
        return
    for variant in range(4):
        chosen = [steps[variant % len(steps)] for steps in plans]
        yield template_engine._run(chosen, 0, extended=variant == 1).get((), [0])[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_events_against_enumeration(seed):
    rng = Random(seed)
    for _ in range(60):
        items = cases.some_items(rng)
        model, rows = cases.some_insertion_model(rng, items)
        event, labels = cases.some_event(rng, items), cases.some_labels(rng, items)
        distribution = enumeration.insertion_distribution(model.items, rows)
        verdicts = {ranking: enumeration.holds(event, ranking, labels) for ranking in distribution}
        text = enumeration.text(event)
        for answer in answers_of_all_engines(model, text, labels):
            assert answer == close(enumeration.chance(distribution, verdicts.get)), (model, text, labels)
        judge = judge_of([Condition([(parse_event(text), labels)])], items)
        assert {r: judge.holds([*map(items.index, r)]) for r in verdicts} == verdicts, (text, labels)


@pytest.mark.parametrize("seed", SEEDS)
def test_engines_agree_past_the_reach_of_enumeration(seed):
    rng = Random(seed)
    for _ in range(15):
        items = cases.some_items(rng, 9, 13)
        model, _ = cases.some_insertion_model(rng, items)
        event, labels = enumeration.text(cases.some_event(rng, items, 1)), cases.some_labels(rng, items)
        first, *others = answers_of_all_engines(model, event, labels)
        assert others == close([first] * len(others)), (model, event, labels)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_patterns_against_the_papers_algorithm(seed):
    rng = Random(seed)
    items = cases.some_items(rng, 8, 10)
    model, rows = cases.some_insertion_model(rng, items)
    labels = {name: rng.sample(items, 2) for name in "xyz"}
    edges = rng.choice([["xy", "yz"], ["xy", "xz"], ["xz", "yz"]])
    expected = top_prob.pattern_probability(model.items, rows, edges, labels)
    for answer in answers_of_all_engines(model, enumeration.text(("pattern", edges)), labels):
        assert answer == close(expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_unions_that_are_sure_before_any_pattern_matches(seed):
    rng = Random(seed)
    for _ in range(20):
        items = cases.some_items(rng, 4, 6)
        model, rows = cases.some_insertion_model(rng, items)
        labels = {name: rng.sample(items, rng.randint(1, 3)) for name in "uvwxyz"}
        chains = [("pattern", [*pairwise(rng.sample("uvwxyz", rng.randint(2, 4)))]) for _ in range(5)]
        event = "or", *chains, cases.some_pattern(rng, items)
        distribution = enumeration.insertion_distribution(model.items, rows)
        expected = enumeration.chance(distribution, partial(enumeration.holds, event, labels=labels))
        assert search_of(enumeration.text(event), labels, model).finish().value == close(expected), (
            event,
            labels,
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_under_mallows_a_layer_holds_each_word_once(seed):
    rng = Random(seed)
    word = "".join(rng.sample("aaaabbbbcccc", 12))
    items = [str(n) for n in range(12)]
    labels = {name: [item for item in items if word[int(item)] == name] for name in "abc"}
    # Open until the last rank, unless a letter runs out.
    event, phi = "last(a) > last(b) and last(a) > last(c) and last(b) > last(c)", rng.uniform(0.1, 1)
    by_words = search_of(event, labels, mallows(items, phi))
    by_sets = search_of(event, labels, generalized_mallows(items, [phi] * 12))
    assert by_words.finish().value == close(by_sets.finish().value)
    for depth in range(4):
        assert by_words.lattice.sizes[depth][0] == len({*combinations(word, depth)})
        assert by_sets.lattice.sizes[depth][0] == math.comb(12, depth)


@pytest.mark.parametrize("places", [(0, 63), (63, 0), (62, 63), (20, 41)])
def test_words_reach_sixty_four_items(places):
    items = [str(n) for n in range(64)]
    in_order = chance_in_order(Fraction(9, 10), abs(places[0] - places[1]))
    search = search_of("'{}' > '{}'".format(*places), {}, mallows(items, 0.9))
    assert search.finish().value == close(float(in_order if places[0] < places[1] else 1 - in_order))


def linked_chains(size, length):
    """Chains whose items are by turns of one of four parties and of one of three genres."""
    items = [str(n) for n in range(size)]
    labels = {f"{name}{p}": items[p::4] for name in "ace" for p in range(4)}
    labels |= {f"{name}{g}": items[g::3] for name in "bdf" for g in range(3)}
    chains = [
        " > ".join(f"{name}{(p, g)[place % 2]}" for place, name in enumerate("abcdef"[:length]))
        for p in range(4)
        for g in range(3)
    ]
    return search_of(" or ".join(chains), labels, mallows(items, 0.7))


def test_the_estimate_sees_states_multiply_past_the_trial():
    search = linked_chains(16, 5)
    _, estimated_bytes = search.estimate(0.02)
    search.finish()
    used_bytes = max(96 * sets + 12 * entries for sets, entries in search.lattice.sizes)
    assert used_bytes / 2 < estimated_bytes < 2 * used_bytes


def test_long_work_gets_a_closer_look_unless_a_rival_is_faster():
    glance, look = (linked_chains(19, 6).estimate(0.02, rival)[1] for rival in (0.2, math.inf))
    assert look > 2 * glance


def test_a_pin_that_shares_its_piece_with_a_block_takes_only_its_own_letters():
    labels = {"w": "ec", "x": "cd", "y": "dc", "z": "cdef"}
    event = "z > w and not (y > z, y > x, 'f' > z)"
    assert {round(p, 12) for p in answers_of_all_engines(mallows([*"cdef"], 1), event, labels)} == {0.25}


def ask(size, phi, event, labels=None):
    model = stored.dump(mallows([str(n) for n in range(size)], phi))
    labels = {name: [*map(str, members)] for name, members in (labels or {}).items()}
    return Question([(parse_event(event), labels)]).probability(model)


def test_large_events_are_not_kept_for_long():
    for offset in range(20):
        ask(14, 0.5, "size < 1 or " * 8000 + f"first('0') = 1 or size < -{offset}")
    gc.collect()
    kept = [each for each in gc.get_objects() if type(each) is Union and each.parts > 8000]
    assert 0 < len(kept) < 15


def test_a_tiny_probability_keeps_its_digits():
    in_order = chance_in_order(Fraction(1, 10), 250)
    assert ask(300, 0.1, "'270' > '20'") == close(float(1 - in_order))


def test_a_chain_of_ten_items_among_a_hundred():
    chain = Random(1).sample(range(100), 10)
    assert ask(100, 1, " > ".join(f"'{item}'" for item in chain)) == close(1 / math.factorial(10))


@pytest.mark.parametrize("event", ["a > b, a > c, a > d, a > e, a > f", "b > a, c > a, d > a, e > a, f > a"])
def test_a_star_of_five_leaves_among_forty(event):
    labels = {name: range(n, 36, 6) for n, name in enumerate("abcdef")}
    # By inclusion and exclusion over the leaves that lie wholly beyond the root's items.
    expected = sum((-1) ** k * math.comb(5, k) / math.comb(6 * k + 6, 6) for k in range(6))
    assert ask(40, 1, event, labels) == close(expected)


def test_four_parties_among_forty():
    labels = {f"{sex}{p}": range(p + 4 * (sex == "f"), 40, 8) for p in range(4) for sex in "mf"}
    event = " or ".join(f"m{p} > f{p}" for p in range(4))
    assert ask(40, 1, f"not ({event})", labels) == close(math.comb(10, 5) ** -4)
    assert ask(40, 1, event, labels) == close(1 - math.comb(10, 5) ** -4)


def test_a_relation_over_twenty_items_counts_linear_extensions():
    # The linear extensions of a 2 x 10 grid are counted by the tenth Catalan number.
    cell = Random(2).sample(range(20), 20)
    edges = [*pairwise(cell[:10]), *pairwise(cell[10:]), *zip(cell[:10], cell[10:], strict=True)]
    violated = " or ".join(f"'{b}' > '{a}'" for a, b in edges)
    assert ask(20, 1, f"not ({violated})") == close(16796 / math.factorial(20))


def test_top_ranks_among_hundreds():
    expected = 3 / 500 * 2 / 499
    assert ask(500, 1, "first('7') <= 3 and first('400') <= 3") == close(expected)


def test_many_conditions_on_one_top_list():
    labels = {name: range(n, 500, 25) for n, name in enumerate("abcdef")}
    event = " and ".join(f"first({name}) <= 10" for name in labels)
    hits = sum((-1) ** k * math.comb(6, k) * math.comb(500 - 20 * k, 10) for k in range(7))
    assert ask(500, 1, event, labels) == close(hits / math.comb(500, 10))


@pytest.mark.parametrize("seed", SEEDS)
def test_conditions_on_shared_ranks_against_enumeration(seed):
    rng = Random(seed)
    for _ in range(15):
        items = cases.some_items(rng, 4, 6)
        model, rows = cases.some_insertion_model(rng, items)
        labels, ranks = cases.some_labels(rng, items), rng.sample(range(1, 5), 2)
        tests = [
            (
                rng.choice(["<=", ">"]),
                (*cases.some_term(rng, items)[:2], 0),
                ("zero", None, rng.choice(ranks)),
            )
            for _ in range(4)
        ]
        event = "and", ("or", *tests[:2], cases.some_pattern(rng, items)), *tests[2:]
        distribution = enumeration.insertion_distribution(model.items, rows)
        expected = enumeration.chance(distribution, partial(enumeration.holds, event, labels=labels))
        for answer in answers_of_all_engines(model, enumeration.text(event), labels):
            assert answer == close(expected), (model, event, labels)
