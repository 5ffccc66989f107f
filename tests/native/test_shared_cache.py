"""Whatever a SharedCache keeps or forgets, and however many threads use it, each key gets its own value."""

import functools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from compiled import drivers
from keys import random_keys
from support import seeds

from pairsmith.native.draft import Draft
from pairsmith.native.shared_cache import CacheHandle, SharedCache


@functools.cache
def value_of(kind, key):
    """Some values fit in a slot, and some need the arena."""
    rng = random.Random(bytes([kind]) + key)
    return [rng.getrandbits(32) for _ in range(rng.choice([0, 1, 1, 2, 4, 5, 9, 40]))]


def asker(cache, kind=0):
    """A function that looks keys up, checks what comes out, and returns those that the cache did not know."""
    draft, look_up_and_fill = Draft(CacheHandle(cache), kind), drivers().look_up_and_fill

    def ask(*windows):
        words, marks = [], []
        for key in (key for window in windows for key in window):
            if key:
                words += value_of(kind, key)
            else:
                marks.append(len(words))
        asked, *filled = look_up_and_fill(draft, windows, functools.partial(value_of, kind))
        assert filled == [words, marks]
        return asked

    return ask


def ask_at_random(ask, keys, seed):
    rng = random.Random(seed)
    for _ in range(20):
        frequent = [b"", *keys[: rng.choice([5, 100, len(keys)])]]
        ask(*(rng.choices(frequent, k=rng.choice([0, 1, 30, 1024])) for _ in range(rng.randint(1, 3))))


@pytest.mark.parametrize("limit", [0, 4096, 1 << 16, 1 << 20, 1 << 24])
@pytest.mark.parametrize("seed", seeds(2))
def test_values_are_right_while_threads_fill_and_replace_it(seed, limit):
    cache, keys = SharedCache(limit), random_keys(random.Random(seed), 3000)
    askers = [asker(cache, kind) for kind in (0, 0, 0, 1, 1)]
    with ThreadPoolExecutor(len(askers)) as pool:
        list(pool.map(ask_at_random, askers, [keys] * len(askers), range(seed, seed + len(askers))))
    assert drivers().cache_bytes(cache) <= max(limit, 64)


@pytest.mark.parametrize("size", [1, 15, 16, 256])
def test_a_key_is_asked_for_once_by_one_thread(size):
    cache, key = SharedCache(1 << 20), b"k" * size
    assert asker(cache)([key, key], [key]) == [key]
    assert asker(cache)([key]) == []
    assert asker(cache, kind=1)([key]) == [key]


def test_a_very_long_key_is_not_kept():
    ask, key = asker(SharedCache(1 << 20)), b"k" * 257
    assert ask([key]) == ask([key]) == [key]


def windows_of_numbers(start, stop):
    return [[b"%d" % number for number in range(first, first + 1000)] for first in range(start, stop, 1000)]


def test_with_room_to_grow_it_comes_to_know_nearly_all_keys():
    ask = asker(SharedCache(1 << 24))
    for _ in range(3):
        asked = [key for window in windows_of_numbers(0, 30_000) for key in ask(window)]
    assert len(asked) < 600


def test_when_it_is_full_it_makes_room_for_new_keys():
    ask = asker(SharedCache(1 << 20))
    for window in windows_of_numbers(0, 30_000):
        ask(window)
    (new,) = windows_of_numbers(50_000, 51_000)
    assert min(len(ask(new)) for _ in range(3)) < 100
