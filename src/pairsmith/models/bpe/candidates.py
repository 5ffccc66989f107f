"""The pairs in the order in which they are to be merged, while their counts fall.

Only the best are kept in order, in a heap that is small enough for the processor's cache. The others wait in tiers,
each for a narrow range of counts, and a tier is opened when the heap runs out.

    heap       131  130  130  128
    tiers      126-127: 3 pairs    124-125: 2 pairs    122-123: 5 pairs    ...

Nothing moves when a count falls. The pair is put in its right place when its old place comes up.

A tier is a list of chunks. Each is a cache line, with the place of the chunk before it and then pairs' numbers.
"""

from typing import Any

import cython
from cython import NULL, address, cast
from cython.cimports.pairsmith.models.bpe.candidates import (
    CHUNK,
    PAIRS_AHEAD,
    TIER_BITS,
    TIER_COUNT,
    Candidate,
    count_leading_zeros,
    p_Candidate,
)
from cython.cimports.pairsmith.models.bpe.cells import p_Pair, pair_count, pairs_in
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.types import i64, p_u32, prefetch, u32, u64


class Candidates:
    tier_ends: Any

    def __init__(self, pairs: Buffer) -> None:
        """It starts with all of `pairs`, and reads their counts there."""
        self.pairs = pairs
        tier: i64
        for tier in range(TIER_COUNT):
            self.tier_ends[tier] = 0
        self.chunks, self.opened, self.taken = Buffer(), Buffer(), 0
        self.open_tier = TIER_COUNT
        self.heap, self.heap_size = Buffer(), 0
        self.add_new_pairs()

    def add_new_pairs(self) -> cython.int:
        """Take the pairs that were appended since the last call."""
        number: i64
        for number in range(self.taken, pair_count(self.pairs)):
            self._place(number)
        self.taken = pair_count(self.pairs)
        return 0

    def pop(self) -> p_Pair:
        """Take the best pair out, or return NULL."""
        while self.heap_size or self.open_tier:
            if not self.heap_size:
                self._open_next_tier()
                continue
            top: Candidate = self._heap_pop()
            pair: p_Pair = pairs_in(self.pairs) + top.number
            if pair.count == top.count:
                return pair
            self._place(top.number)
        return NULL

    def put_back(self, pair: p_Pair) -> cython.int:
        return self._place(pair - pairs_in(self.pairs))

    def _place(self, number: i64) -> cython.int:
        """Put a pair where its count belongs. One that is no longer tracked is dropped."""
        pair: p_Pair = pairs_in(self.pairs) + number
        if not pair.count:
            return 0
        tier: i64 = _tier_of(pair.count)
        if tier >= self.open_tier:
            return self._heap_push(Candidate(count=pair.count, key=pair.key, number=number))
        end: i64 = self.tier_ends[tier]
        if end % CHUNK == 0:
            self.chunks.extend_u32(CHUNK)[0] = end // CHUNK
            end = self.chunks.count_u32() - CHUNK + 1
        self.chunks.as_u32()[end] = number
        self.tier_ends[tier] = end + 1
        return 0

    def _open_next_tier(self) -> cython.int:
        self.open_tier -= 1
        self.opened.clear()
        chunks: p_u32 = self.chunks.as_u32()
        end: i64 = self.tier_ends[self.open_tier]
        while end:
            start: i64 = (end - 1) // CHUNK * CHUNK
            self.opened.append(chunks + start + 1, (end - start - 1) * cython.sizeof(u32))
            end = cast(i64, chunks[start]) * CHUNK
        numbers: p_u32 = self.opened.as_u32()
        count: i64 = self.opened.count_u32()
        at: i64
        for at in range(count):
            prefetch(pairs_in(self.pairs) + numbers[min(at + PAIRS_AHEAD, count - 1)])
            self._place(numbers[at])
        return 0

    def _heap_push(self, new: Candidate) -> cython.int:
        self.heap.size = self.heap_size * cython.sizeof(Candidate)
        self.heap.reserve(cython.sizeof(Candidate))
        items: p_Candidate = cast(p_Candidate, self.heap.data)
        at: i64 = self.heap_size
        while at > 0:
            parent: i64 = (at - 1) // 2
            if not _is_better(address(new), items + parent):
                break
            items[at] = items[parent]
            at = parent
        items[at] = new
        self.heap_size += 1
        return 0

    def _heap_pop(self) -> Candidate:
        items: p_Candidate = cast(p_Candidate, self.heap.data)
        self.heap_size -= 1
        size: i64 = self.heap_size
        top: Candidate = items[0]
        last: Candidate = items[size]  # it sinks from the top to its place
        at: i64 = 0
        while 2 * at + 1 < size:
            child: i64 = 2 * at + 1
            child += _is_better(items + child + 1, items + child)  # the better of the two, with no branch
            if not _is_better(items + child, address(last)):
                break
            items[at] = items[child]
            at = child
        items[at] = last
        return top


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _tier_of(count: u64) -> i64:
    """Small counts have a tier each. Above them, each doubling of the count has the same number of tiers."""
    bits_after_first: i64 = 63 - count_leading_zeros(count)
    dropped_bits: i64 = max(bits_after_first - TIER_BITS, 0)
    return (dropped_bits << TIER_BITS) + (count >> dropped_bits)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_better(one: p_Candidate, other: p_Candidate) -> cython.bint:
    """The higher count wins; then the lower left id; then the lower right id. `|` and `&` need no branch."""
    return (one.count > other.count) | ((one.count == other.count) & (one.key < other.key))
