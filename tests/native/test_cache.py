"""Whatever a Cache keeps or evicts, it gives each key its own value."""

import functools
import random

import pytest
from compiled import drivers
from generated import seeds
from keys import random_keys

from pairsmith.native.cache import Cache


@functools.cache
def value_of(key):
    """Some values fit in a slot, and some need the arena."""
    rng = random.Random(key)
    return [rng.getrandbits(32) for _ in range(rng.choice([0, 1, 1, 2, 4, 5, 9, 40]))]


def ask(cache, *windows):
    """Look the keys up and check what comes out. Returns the keys that the cache did not know."""
    words, marks = [], []
    for window in windows:
        drivers().look_up(cache, window)
        for key in window:
            if key:
                words += value_of(key)
            else:
                marks.append(len(words))
    asked, *filled = drivers().answer_and_fill(cache, value_of)
    assert filled == [words, marks]
    return asked


@pytest.mark.parametrize("limit", [0, 4096, 1 << 16, 1 << 24])
@pytest.mark.parametrize("seed", seeds(3))
def test_values_are_right_while_it_grows_and_evicts(seed, limit):
    rng = random.Random(seed)
    cache, keys = Cache(limit), random_keys(rng, 3000)
    for _ in range(20):
        frequent = [b"", *keys[: rng.choice([5, 100, 3000])]]
        ask(cache, *(rng.choices(frequent, k=rng.choice([0, 1, 30, 1024])) for _ in range(rng.randint(1, 3))))


@pytest.mark.parametrize("size", [1, 15, 16, 256])
def test_a_key_is_asked_for_once(size):
    cache, key = Cache(1 << 20), b"k" * size
    assert ask(cache, [key, key], [key]) == [key]
    assert ask(cache, [key]) == []


def test_a_very_long_key_is_not_kept():
    cache, key = Cache(1 << 20), b"k" * 257
    assert ask(cache, [key]) == ask(cache, [key]) == [key]


def test_with_room_to_grow_it_comes_to_know_nearly_all_keys():
    cache = Cache(1 << 24)
    windows = [[b"%d" % number for number in range(start, start + 1000)] for start in range(0, 5000, 1000)]
    for _ in range(10):
        asked = [key for window in windows for key in ask(cache, window)]
    assert len(asked) < 2500  # at its first size, it could hold only 2,048 of the 5,000
