"""The one cache: its bound, and the order in which values leave."""

import random
from collections import OrderedDict

import pytest

from pgpref import _cache, caches, limits
from pgpref.caches import MAX_BYTES, Shelf, memoized


@pytest.fixture(autouse=True)
def empty_cache():
    caches.clear()
    yield
    caches.clear()


def test_shelves_share_one_bound_and_the_least_recently_used_value_leaves():
    rng, shelves, size = random.Random(1), [Shelf(), Shelf(), Shelf()], MAX_BYTES // 20 - 1000
    expected = OrderedDict()
    for step in range(3000):
        number, key = name = rng.randrange(3), rng.randrange(12)
        assert shelves[number].get(key) == expected.get(name)
        if name not in expected or rng.random() < 0.01:
            expected[name] = shelves[number].keep(key, step, size)
        expected.move_to_end(name)
        if len(expected) > 20:
            expected.popitem(last=False)
        assert _cache.held_bytes() <= MAX_BYTES


def test_an_oversize_value_stays_while_statements_use_it_and_displaces_nothing(monkeypatch):
    large, small = Shelf(), Shelf()

    def begin(statement):
        monkeypatch.setattr(limits.Host, "statement", lambda: statement)
        small.keep(statement, True, 0)

    begin(1)
    large.keep("first", 1, 10 * MAX_BYTES)
    large.keep("second", 2, 10 * MAX_BYTES)
    assert (large.get("first"), small.get(1)) == (None, True)
    for statement in (2, 3, 4):
        begin(statement)
        for row in range(100):
            small.keep((statement, row), row, MAX_BYTES // 10)
        assert large.get("second") == 2
    begin(5)
    begin(6)
    assert large.get("second") is None


def test_a_memoized_function_runs_once_until_the_cache_is_cleared():
    calls = []
    doubled = memoized(len)(lambda text: calls.append(text) or 2 * text)
    assert [doubled("a"), doubled("b"), doubled("a")] == ["aa", "bb", "aa"]
    caches.clear()
    assert doubled("a") == "aa"
    assert calls == ["a", "b", "a"]
