"""Lanes on threads give what one loop gives, side by side and in bounded memory."""

import itertools
import random
import threading
import time

import pytest

from pairsmith.native.lanes import ALONE, flattened, map_lanes
from pairsmith.native.parallel import Workers, as_it_is, ordered_map

PATIENCE = 60
"""Seconds after which a wait counts as endless."""


def random_tree(rng, numbers, depth=3):
    kinds = rng.choices(["item", "lane", "alone"], [6, 3 if depth else 0, 0.3], k=rng.randrange(9))
    made = {"item": lambda: next(numbers), "lane": lambda: random_tree(rng, numbers, depth - 1), "alone": lambda: ALONE}
    return [made[kind]() for kind in kinds]


def lane_of(tree, broken=()):
    for branch in tree:
        time.sleep(0)  # lets another thread run
        if branch in broken:
            raise LookupError(branch)
        yield lane_of(branch, broken) if isinstance(branch, list) else branch


def until_error(results):
    found = []
    try:
        for result in results:
            found.append(result)
    except LookupError as error:
        found.append(repr(error))
    return found


@pytest.mark.parametrize("seed", range(150))
def test_results_and_the_first_error_come_in_order(seed):
    rng = random.Random(seed)
    tree = random_tree(rng, itertools.count())
    undrawable, unworkable = (rng.sample(range(150), seed % 3) for _ in range(2))

    def work(number):
        time.sleep(0.002 if number % 17 == 0 else 0)
        if number in unworkable:
            raise KeyError(number)
        return number * 2

    expected = until_error(map(work, flattened(lane_of(tree, undrawable))))
    with Workers(rng.choice([1, 2, 3, 16])) as workers:
        results = map_lanes(work, lane_of(tree, undrawable), workers, rng.choice([None, as_it_is]))
        assert until_error(workers.map(as_it_is, results)) == expected
        assert until_error(ordered_map(work, flattened(lane_of(tree, undrawable)), workers))[-1:] == expected[-1:]


def test_lanes_are_drawn_from_side_by_side():
    all_have_begun = threading.Barrier(4, timeout=PATIENCE)

    def lane(number):
        all_have_begun.wait()
        yield number

    with Workers(4) as workers:
        assert list(map_lanes(as_it_is, (lane(number) for number in range(4)), workers)) == [0, 1, 2, 3]


def test_only_a_few_results_wait():
    drawn = []

    def lane():
        for number in range(50):
            time.sleep(0)
            drawn.append(number)
            yield number

    with Workers(4) as workers:
        for taken, _ in enumerate(map_lanes(as_it_is, (lane() for _ in range(20)), workers), 1):
            assert len(drawn) - taken <= 2 * workers.ahead


def test_a_slow_lane_holds_up_no_results_that_can_be_set_aside():
    second_is_over = threading.Event()

    def first():
        yield second_is_over.wait(PATIENCE)

    def second():
        yield from range(1, 500)
        second_is_over.set()

    with Workers(2) as workers:
        results = list(map_lanes(as_it_is, (lane() for lane in (first, second)), workers, lambda result: -result))
    assert list(map(abs, results)) == [True, *range(1, 500)]
    assert sum(result > 0 for result in results) <= 2 * workers.ahead


def test_lanes_that_go_alone_do_not_overlap():
    running = []

    def lane():
        yield ALONE
        running.append(None)
        time.sleep(0.001)
        yield len(running)
        running.pop()

    with Workers(8) as workers:
        assert list(map_lanes(as_it_is, (lane() for _ in range(30)), workers)) == [1] * 30


def test_leaving_early_leaves_no_thread():
    before = threading.active_count()
    with Workers(4) as workers:
        assert next(map_lanes(as_it_is, (number for number in itertools.count()), workers)) == 0
    assert threading.active_count() == before
