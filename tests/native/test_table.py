"""A Table behaves as a dict does."""

import random
from collections import Counter

import pytest
from compiled import drivers
from keys import random_keys
from support import seeds

from pairsmith.native.buffer import Buffer
from pairsmith.native.table import Table


@pytest.mark.parametrize("seed", seeds(10))
def test_it_finds_what_was_inserted_and_nothing_else(seed):
    rng = random.Random(seed)
    keys = [b"", *random_keys(rng, rng.choice([10, 3000]))]
    wanted = {key: [rng.getrandbits(32) for _ in range(rng.randint(0, 5))] for key in keys if rng.random() < 0.5}
    table = Table()
    for key, words in wanted.items():
        drivers().insert(table, Buffer(key), words)
    assert [drivers().find(table, Buffer(key)) for key in keys] == [wanted.get(key) for key in keys]
    assert (len(table), table.longest) == (len(wanted), max(map(len, wanted), default=0))


@pytest.mark.parametrize("seed", seeds(10))
def test_counts_add_up_and_keep_their_order_however_they_come(seed):
    rng = random.Random(seed)
    keys = [b"", *random_keys(rng, rng.choice([10, 3000]))]
    table, wanted = Table(), Counter()
    for way in rng.sample(["one by one", "in batches"] * 3, 6):
        entries = [(rng.choice(keys), rng.choice([1, 2**40])) for _ in range(rng.choice([1, 256, 257, 2000]))]
        if way == "one by one":
            table.add_all(entries)
        else:
            drivers().add_in_batches(table, [(Buffer(key), amount) for key, amount in entries])
        for key, amount in entries:
            wanted[key] += amount
        assert list(table.counts()) == list(wanted.items()), way


def test_trimming_empties_only_a_table_that_is_too_large():
    table, keys = Table(), random_keys(random.Random(0), 5000)
    table.put_all((key, 7) for key in keys)
    drivers().trim(table, table.memory())
    assert drivers().find(table, Buffer(keys[0])) == [7]
    drivers().trim(table, 20_000)
    assert (len(table), drivers().find(table, Buffer(keys[0]))) == (0, None)
    assert table.memory() < 20_000
    table.put_all([(keys[0], 8)])
    assert drivers().find(table, Buffer(keys[0])) == [8]
