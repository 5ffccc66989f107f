"""Merges that can be made at once, with the same result as one after another.

    in the order of their counts    (t, h)  (i, n)  (t, o)  |  (n, g)  ...
                                    ------ a batch ------      it overlaps (i, n), as in "ing", and so it must wait

A merge takes nothing from the count of a pair that it does not overlap. And each pair that it makes, such as (in, g),
comes after the overlapping pair that it grew from, here (n, g): its count is no higher, and its ids are. So up to the
first pair that overlaps, nothing can change the order.

That needs the overlapping pair to be still in line. It is not if it is the merge itself, as with (a, a), or if it was
passed over. Then the merge is the last of its batch.
"""

import cython
from cython.cimports.pairsmith.models.bpe.batch import (
    MERGED_AS_LEFT,
    MERGED_AS_RIGHT,
    PASSED,
    PASSED_AS_LEFT,
    PASSED_AS_RIGHT,
)
from cython.cimports.pairsmith.models.bpe.cells import left_of, right_of
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u8, u32, u64


class MergeBatch:
    def __init__(self, id_count: u32) -> None:
        self.keys, self.first_token, self.is_closed = Buffer(), id_count, False
        self.flags = Buffer()
        self.flags.zeroed(id_count)

    def admits(self, key: u64) -> cython.bint:
        """Whether the pair that is next in line is sure to stay so."""
        flags: p_u8 = self.flags.data
        overlaps: cython.bint = flags[left_of(key)] & MERGED_AS_RIGHT or flags[right_of(key)] & MERGED_AS_LEFT
        return not overlaps and not self.is_closed

    def add(self, key: u64) -> cython.int:
        self.keys.push_u64(key)
        self.flags.extend(1)[0] = 0  # those of the new token
        flags: p_u8 = self.flags.data
        left: u32 = left_of(key)
        right: u32 = right_of(key)
        flags[left] |= MERGED_AS_LEFT
        flags[right] |= MERGED_AS_RIGHT
        if left == right or flags[left] & PASSED_AS_RIGHT or flags[right] & PASSED_AS_LEFT:
            self.is_closed = True
        return 0

    def pass_over(self, key: u64) -> cython.void:
        flags: p_u8 = self.flags.data
        flags[left_of(key)] |= PASSED_AS_LEFT
        flags[right_of(key)] |= PASSED_AS_RIGHT

    def clear(self) -> cython.void:
        """Begin the next batch."""
        flags: p_u8 = self.flags.data
        at: i64
        for at in range(self.keys.count_u64()):
            key: u64 = self.keys.as_u64()[at]
            flags[left_of(key)] &= PASSED
            flags[right_of(key)] &= PASSED
        self.first_token += self.keys.count_u64()
        self.keys.clear()
        self.is_closed = False
