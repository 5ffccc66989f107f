"""A Buffer behaves as a bytearray does."""

import random

import numpy as np
import pytest
from compiled import drivers
from support import seeds

from pairsmith.native.buffer import Buffer


@pytest.mark.parametrize("seed", seeds(20))
def test_any_series_of_changes(seed):
    rng = random.Random(seed)
    buffer, wanted = Buffer(), bytearray()
    for _ in range(200):
        data = rng.randbytes(rng.choice([0, 1, 7, 47, 48, 49, 65, 1000]))
        change = rng.choices(["append", "append_padded", "zeroed", "set_capacity", "write"], [5, 5, 1, 2, 2])[0]
        if change == "zeroed":
            drivers().zeroed(buffer, len(data))
            wanted = bytearray(len(data))
        elif change == "set_capacity":
            buffer.set_capacity(rng.randint(0, 2 * len(wanted)))
        elif change == "write":
            data = data[: len(wanted)]
            offset = rng.randint(0, len(wanted) - len(data))
            buffer.write(offset, Buffer(data))
            wanted[offset : offset + len(data)] = data
        else:
            getattr(drivers(), change)(buffer, Buffer(data))
            wanted += data
        assert bytes(buffer) == wanted, change
        assert buffer.size <= buffer.capacity


@pytest.mark.parametrize("kind", ["u4", "i8", "u8"])
def test_typed_items_are_those_that_numpy_sees(kind):
    rng, limits = random.Random(0), np.iinfo(kind)
    values = [limits.min, limits.max, *(rng.randint(limits.min, limits.max) for _ in range(1000))]
    buffer = Buffer()
    for value in values:
        drivers().push(buffer, kind, value)
    assert drivers().items(buffer, kind) == buffer.array(kind).tolist() == values


@pytest.mark.parametrize(("size", "alignment"), [(0, 64), (1000, 64), (2 << 20, 2 << 20)])
def test_fresh_memory_is_zeroed_and_aligned(size, alignment):
    address, content = drivers().fresh(Buffer(b"\xff" * 5000), size)
    assert (address % alignment, content) == (0, bytes(size))


def test_it_does_not_move_while_it_is_viewed():
    buffer = Buffer(b"abcd")
    view = buffer.array("u1")
    with pytest.raises(BufferError):
        drivers().append(buffer, Buffer(bytes(100)))
    assert view.tobytes() == b"abcd"
    del view
    drivers().append(buffer, Buffer(bytes(100)))
    assert bytes(buffer) == b"abcd" + bytes(100)


@pytest.mark.parametrize("offset", [-1, 3])
def test_a_write_outside_is_refused(offset):
    with pytest.raises(IndexError):
        Buffer(b"abcd").write(offset, Buffer(b"xy"))
