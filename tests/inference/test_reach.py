"""What docs/limits.md says is within the default budgets, and what it says is not."""

import json
import math
from itertools import count
from random import Random

import numpy as np
import pytest

from pgpref.errors import OverBudget
from pgpref.events.language import parse_event
from pgpref.inference.questions.probability import Question
from pgpref.models import stored


def model_of(kind, size):
    rng = Random(size)
    normals = [{"kind": "normal", "mean": rng.gauss(0, 1), "sd": rng.uniform(0.5, 1.5)} for _ in range(size)]
    parameters = {
        "mallows": {"phi": 0.9},
        "plackett_luce": {"worths": [math.exp(score["mean"]) for score in normals]},
        "scores": {"scores": normals, "ascending": False},
    }
    items = [str(n) for n in rng.sample(range(size), size)]
    return stored.encode({"kind": kind, "items": items, **parameters[kind]})


def question_of(event, label_size):
    numbers = count()
    labels = {name: [str(next(numbers)) for _ in range(label_size)] for name in "abcdefghij"}
    return Question([(parse_event(event), labels)])


def three_ranks(*ranks):
    return " and ".join(f"first({label}) <= {rank}" for label, rank in zip("abc", ranks, strict=True))


SCORED = [
    (1000, "a > b > c > d > e", 200),
    (1000, "first(a) <= 10 and last(b) < first(c)", 50),
    (1000, "a > b > c > d and first(c) <= 10", 4),
    *[(200, three_ranks(*ranks), 10) for ranks in [(1, 3, 5), (3, 4, 5)]],
    *[(200, three_ranks(*ranks), 1) for ranks in [(1, 5, 10), (4, 7, 10), (6, 8, 10), (8, 9, 10)]],
]


@pytest.mark.parametrize(
    ("kind", "size", "event", "label_size"),
    [
        ("mallows", 1000, "a > b > c", 250),
        ("mallows", 200, "a > b > c > d", 40),
        ("mallows", 60, "a > b > c > d > e", 10),
        ("mallows", 40, "a > b, a > c, a > d, a > e, a > f", 5),
        ("mallows", 40, "a > b or c > d or e > f or g > h", 5),
        ("mallows", 100, " > ".join("abcdefghij"), 1),
        *[(kind, *case) for kind in ("scores", "plackett_luce") for case in SCORED],
    ],
)
def test_within_reach(kind, size, event, label_size):
    assert question_of(event, label_size).explain(model_of(kind, size))[0].startswith("exact")


def test_three_deep_ranks_are_refused_and_a_tolerance_answers_them():
    question, model = question_of(three_ranks(5, 10, 20), 10), model_of("scores", 200)
    with pytest.raises(OverBudget, match="max_seconds") as refusal:
        question.probability(model)
    assert "tolerance" in refusal.value.hint
    data, numbers = json.loads(model), np.random.default_rng(0)
    means, deviations = np.array([[score["mean"], score["sd"]] for score in data["scores"]]).T
    labels = (np.array(data["items"], int) // 10)[
        np.argsort(-numbers.normal(means, deviations, (10_000, 200)))
    ]
    holds = np.all([(labels[:, :rank] == n).any(axis=1) for n, rank in enumerate((5, 10, 20))], axis=0)
    assert question.within(model, 0.01, 0) == pytest.approx(holds.mean(), abs=0.02)
