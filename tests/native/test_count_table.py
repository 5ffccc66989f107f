"""A CountTable adds up as a Counter does, whichever threads add to it."""

import random
from collections import Counter

import pytest
from keys import random_keys
from support import seeds

from pairsmith.native.count_table import CountTable
from pairsmith.native.parallel import ordered_map
from pairsmith.native.table import Table


def table_of(entries):
    table = Table()
    table.add_all(entries)
    return table


@pytest.mark.parametrize("threads", [1, 3, 200])
@pytest.mark.parametrize("seed", seeds(2))
def test_nothing_is_lost_while_threads_add_and_take_parts(seed, threads):
    rng = random.Random(seed)
    keys = random_keys(rng, 6000)
    shares = [Counter(rng.choices(keys, k=rng.choice([0, 1, 300, 20_000]))) for _ in range(16)]
    table = CountTable(threads)

    def add(number):
        table.absorb(table_of(shares[number].items()))
        return table.take_largest_part() if number % 3 == 0 else Table()

    taken = [Counter(dict(part.counts())) for part in ordered_map(add, range(len(shares)), min(threads, 8))]
    left = dict(table.counts())
    assert sum(taken, Counter(left)) == sum(shares, Counter())
    assert (len(table), table.total_bytes()) == (len(left), sum(len(key) * count for key, count in left.items()))
    for part in range(len(table.parts)):
        table.take_part(part)
    assert table.memory() == 0


@pytest.mark.parametrize("threads", [1, 4])
def test_parts_of_a_twin_and_other_tables_are_adopted(threads):
    rng = random.Random(0)
    keys = random_keys(rng, 6000)
    table, expected = CountTable(threads), Counter()
    for size in (0, 50, 20_000, 300):
        counts, twin = Counter(rng.choices(keys, k=size)), table.empty_twin()
        twin.add_all(counts.items())
        tables = [*map(twin.take_part, range(len(twin.parts))), table_of(counts.items())]
        list(ordered_map(table.adopt, tables, threads))
        expected += counts + counts
        assert (dict(table.counts()), len(table)) == (expected, len(expected))


@pytest.mark.parametrize("factor", [1, 0.5, 0.01, 64 / 3])
def test_a_factor_rounds_as_python_does(factor):
    counts = {b"%d" % count: count for count in [*range(1, 200), 2**53 + 1]}
    table = CountTable()
    table.absorb(table_of(counts.items()), factor)
    assert dict(table.counts()) == {key: round(count * factor) for key, count in counts.items()}


def test_a_factor_cannot_make_a_count_wrap_around():
    with pytest.raises(OverflowError):
        CountTable().absorb(table_of([(b"a", 2**60)]), 16)
