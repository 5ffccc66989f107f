"""A hash table from a pair's key to its place among all pairs. It is probed linearly, and at most half full."""

import cython
from cython import NULL, address, cast
from cython.cimports.pairsmith.models.bpe.cells import p_Pair, pair_count, pairs_in
from cython.cimports.pairsmith.models.bpe.pair_index import (
    FIRST_SLOT_COUNT,
    KEYS_AT_ONCE,
    IndexSlot,
    p_IndexSlot,
    p_Loss,
)
from cython.cimports.pairsmith.native.atomics import load_relaxed, replace_relaxed
from cython.cimports.pairsmith.native.buffer import Buffer
from cython.cimports.pairsmith.native.mixing import golden
from cython.cimports.pairsmith.native.types import i64, prefetch, u32, u64

_MOST_PAIRS = cython.declare(i64, 10**9)
"""The slots then stay within what a hash of 32 bits reaches."""


class PairIndex:
    def __init__(self, pairs: Buffer) -> None:
        self.pairs = pairs
        self.memory = Buffer()
        self.entered = self.used = self.slot_count = 0
        self._start_afresh()
        self.enter_new_pairs()

    def find(self, key: u64) -> p_Pair:
        """The pair, or NULL if it is not tracked."""
        hashed: u32 = _hash(key)
        slot: p_IndexSlot = self._home(hashed)
        while slot.place:
            if slot.hashed == hashed:
                pair: p_Pair = pairs_in(self.pairs) + slot.place - 1
                if pair.key == key:
                    return pair if load_relaxed(address(pair.count)) else NULL
            slot = self._after(slot)
        return NULL

    def subtract(self, losses: p_Loss, size: i64, floor: u64) -> i64:
        """Lower the pairs' counts. Stop tracking those that sink below the floor, and return the sum of their sizes.

        Threads may do this at the same time.
        """
        pairs: p_Pair = pairs_in(self.pairs)
        freed: i64 = 0
        first: i64 = 0
        at: i64
        while first < size:
            last: i64 = min(first + KEYS_AT_ONCE, size)
            for at in range(first, last):
                prefetch(self._home(_hash(losses[at].key)))
            for at in range(first, last):
                slot: p_IndexSlot = self._home(_hash(losses[at].key))
                prefetch(pairs + (slot.place if slot.hashed == _hash(losses[at].key) else 0) - 1)
            for at in range(first, last):
                pair: p_Pair = self.find(losses[at].key)
                if pair != NULL and _lower(pair, losses[at].count, floor):
                    freed += pair.size
            first = last
        return freed

    def enter_new_pairs(self) -> cython.int:
        """Enter the pairs that were appended since the last call."""
        if pair_count(self.pairs) > _MOST_PAIRS:
            raise MemoryError("training tracks a billion pairs at most")
        if 2 * (self.used + pair_count(self.pairs) - self.entered) > self.slot_count:
            self._start_afresh()
        pairs: p_Pair = pairs_in(self.pairs)
        count: i64 = pair_count(self.pairs)
        number: i64
        for number in range(self.entered, count):
            prefetch(self._home(_hash(pairs[min(number + KEYS_AT_ONCE, count - 1)].key)))
            if pairs[number].count:
                hashed: u32 = _hash(pairs[number].key)
                slot: p_IndexSlot = self._home(hashed)
                while slot.place:
                    slot = self._after(slot)
                slot.hashed, slot.place = hashed, number + 1
                self.used += 1
        self.entered = count
        return 0

    def _start_afresh(self) -> cython.int:
        """Empty the table, and size it for the pairs that are still tracked."""
        tracked: u64 = 0
        number: i64
        for number in range(pair_count(self.pairs)):
            tracked += pairs_in(self.pairs)[number].count != 0
        self.slot_count = max(self.slot_count, FIRST_SLOT_COUNT + 4 * tracked)
        self.slots = cast(p_IndexSlot, self.memory.zeroed(self.slot_count * cython.sizeof(IndexSlot)))
        self.entered = self.used = 0
        return 0

    def _home(self, hashed: u64) -> p_IndexSlot:
        """The first slot to try: the hash, scaled to the table."""
        return self.slots + (hashed * self.slot_count >> 32)

    def _after(self, slot: p_IndexSlot) -> p_IndexSlot:
        return slot + 1 if slot + 1 < self.slots + self.slot_count else self.slots


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _lower(pair: p_Pair, loss: u64, floor: u64) -> cython.bint:
    """Returns whether it was this loss that ended the pair's tracking."""
    while True:
        count: u64 = load_relaxed(address(pair.count))
        if not count:
            return False
        left: u64 = count - loss if count - loss >= floor else 0
        if replace_relaxed(address(pair.count), count, left):
            return left == 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hash(key: u64) -> u32:
    return key * golden() >> 32
